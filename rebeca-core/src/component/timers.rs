//! Handlers that are called when their period has passed (Definition 35 of the thesis).

use super::class::{Handler, Trigger};
use super::instance::{Instance, Work};
use crate::notification::Value;
use crate::time::{Duration, Instant};

impl<'m> Instance<'m> {
    fn period_of(&self, timer: &Handler<'_>) -> Duration {
        let field = Some(timer.period_field).filter(|it| !it.is_empty());
        match field.and_then(|it| self.class.field(it)).map(|it| it.read(&self.body)) {
            None => timer.period,
            Some(Ok(Value::Integer(millis @ 1..))) => {
                Duration::from_micros((millis as u64).saturating_mul(1000))
            }
            Some(_) => Duration::FOREVER,
        }
    }

    fn end_of(&self, at: usize) -> Instant {
        self.timers[at].1 + self.period_of(self.timers[at].0)
    }

    pub(super) fn next_timer(&self) -> Instant {
        let ends = (0..self.timers.len()).map(|at| self.end_of(at));
        ends.min().filter(|_| self.is_active()).unwrap_or(Instant::NEVER)
    }

    /// Runs those that are due, the earliest first. Periods that have passed unseen are skipped.
    pub(super) fn run_timers(&mut self, work: &mut Work<'_, 'm>) {
        let now = work.bench.now;
        for _ in 0..self.timers.len() {
            let due = self.next_timer();
            if due > now {
                break;
            }
            // A bit for each. Their handlers may change the periods.
            let mut round = 0u64;
            for at in 0..self.timers.len() {
                if self.end_of(at) == due {
                    let is_late = due + self.period_of(self.timers[at].0) <= now;
                    self.timers[at].1 = if is_late { now } else { due };
                    round |= 1 << at;
                }
            }
            let _ = self.exchange(work);
            if self.is_behind {
                self.publish_due(work);
            }
            self.save(work);
            let timers = self.handlers.iter().filter(|it| it.trigger == Trigger::Timer);
            let callees = timers.enumerate().filter(|it| round >> it.0 & 1 == 1);
            let occasion = self.occasion(Trigger::Timer);
            if self.run(work, callees.map(|it| it.1.callee), &occasion).is_ok() {
                self.finish(work, true);
            }
        }
        work.bench.alarm = work.bench.alarm.min(self.next_timer());
    }
}

/// In one class.
pub(super) const MOST_TIMERS: usize = u64::BITS as usize;
