//! The clock, deadlines, and the long jobs that go in steps between notifications.

use super::Broker;
use super::routes::CLEARING_STEPS;
use crate::link::{Breakage, Destination, Link, Sleep};
use crate::time::{Duration, Instant};
use crate::wire::Fault;

/// Deadlines are rounded up to a multiple of this many microseconds. Any deadline has every link
/// looked at, and this bounds how often that happens.
const TICK: u64 = 1 << 14;
/// Misses collect for this long before they are reported.
const MISSED_DELAY: Duration = Duration::from_millis(100);

pub(super) struct Timers {
    /// No deadline is earlier.
    next: Instant,
    report_missed: Instant,
}

impl Default for Timers {
    fn default() -> Self {
        Self { next: Instant::NEVER, report_missed: Instant::NEVER }
    }
}

fn tick_after(instant: Instant) -> Instant {
    Instant::from_micros((instant.as_micros() | (TICK - 1)).saturating_add(1))
}

impl Timers {
    #[cfg_attr(target_os = "none", inline(never))]
    pub(super) fn schedule(&mut self, deadline: Instant) {
        self.next = self.next.min(tick_after(deadline));
    }

    /// Has every deadline looked at again at once.
    pub(super) fn recompute(&mut self, now: Instant) {
        self.next = now;
    }

    pub(super) fn schedule_missed(&mut self, now: Instant) {
        self.report_missed = self.report_missed.min(now + MISSED_DELAY);
        self.schedule(self.report_missed);
    }
}

impl Broker<'_> {
    /// Tells the broker the monotonic time, which holds for the calls that follow. An earlier time
    /// than the last is ignored.
    #[inline]
    pub fn set_time(&mut self, now: Instant) {
        self.now = self.now.max(now);
        self.arm_sweep();
    }

    /// The time that it was last told.
    pub fn now(&self) -> Instant {
        self.now
    }

    /// Tells the broker the wall time, in microseconds since 1970, as of the last `set_time`.
    pub fn set_wall_time(&mut self, micros: i64) {
        self.wall_offset = Some(micros.wrapping_sub(self.now.as_micros() as i64));
    }

    /// When to call [`handle_timeout`](Self::handle_timeout) next. It may be now.
    pub fn poll_timeout(&mut self) -> Option<Instant> {
        self.arm_sweep();
        let has_steps = !self.paused.is_empty()
            || !self.clearing.is_empty()
            || self.routing.has_steps()
            || self.sessions.has_steps();
        #[cfg(feature = "transactions")]
        let has_steps = has_steps || self.transactions.is_due();
        if has_steps {
            Some(self.now)
        } else {
            let next = self.timers.next.min(self.plugins_deadline()).min(self.qos.alarm());
            #[cfg(feature = "transactions")]
            let next = next.min(self.transactions.deadline());
            Some(next).filter(|&next| next != Instant::NEVER)
        }
    }

    /// Acts on the deadlines that have passed, and takes a step in each long job.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn handle_timeout(&mut self) {
        if self.now >= self.timers.next {
            self.timers.next = Instant::NEVER;
            self.handle_deadlines();
        }
        while let Some(slot) = self.paused.pop() {
            self.routing.ready.insert(slot);
        }
        self.clear_links(CLEARING_STEPS);
        self.routing.take_steps();
        self.wake_plugins();
        self.wake_for_store();
        self.wake_qos();
        self.settle();
        #[cfg(feature = "transactions")]
        self.tend_transactions();
    }

    #[inline]
    fn arm_sweep(&mut self) {
        if self.routing.needs_tick() {
            self.timers.schedule(self.now);
        }
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn handle_deadlines(&mut self) {
        let reports_missed = self.now >= self.timers.report_missed;
        if reports_missed {
            self.timers.report_missed = Instant::NEVER;
            self.subscriptions.release_missed();
        }
        for slot in 0..self.links.len() {
            self.handle_link_deadlines(slot, reports_missed);
        }
        for slot in 0..self.queues.len() {
            self.handle_patience(Destination::Queue(slot as u16));
        }

        self.handle_access_deadlines();
        self.handle_tree_deadlines();
        self.handle_scope_deadlines();
        self.handle_session_deadlines();
        let mut overdue = self.routing.handle_deadlines(self.now);
        // A refresh is no reason for a device to wake.
        let rests = |link: &Link<'_>| !link.is_live() || matches!(link.sleep, Sleep::Asleep { .. });
        if cfg!(feature = "leases") && !self.links.iter().all(rests) {
            overdue = overdue.min(self.routing.next_refresh());
        }
        let partial = self.subscriptions.handle_timeout(self.now);
        self.timers.schedule(self.timers.report_missed.min(overdue).min(partial));
    }

    fn handle_link_deadlines(&mut self, slot: usize, reports_missed: bool) {
        if self.links[slot].state.is_some() && self.links[slot].port.is_in_use() {
            self.handle_port_deadline(slot);
        }
        let link = &mut self.links[slot];
        if !link.is_live() {
            return;
        }
        match link.sleep {
            Sleep::Asleep { until } if until > self.now => return self.timers.schedule(until),
            Sleep::Asleep { .. } => self.wake(slot),
            _ => {}
        }
        let link = &mut self.links[slot];
        if self.now >= link.silence_deadline() {
            return self.break_link(slot, Breakage { fault: Fault::Silent, by_neighbor: false });
        }
        link.owed.missed |= reports_missed && link.is_routed() && self.routing.has_missed(slot);
        // Over a port, a neighbor that is heard also hears us. Only a broker without wall time
        // sends heartbeats regardless, because they carry its clock, and one with a key, because
        // acknowledgements prove nothing.
        let lately = Duration::from_micros(link.timeout.as_micros() / 8 * 3);
        let is_needless = link.port.is_in_use()
            && self.wall_offset.is_some()
            && self.now - link.heard < lately
            && !self.seals.has(slot);
        link.owed.heartbeat |= self.now >= link.next_heartbeat && !is_needless;
        if link.owed.missed || link.owed.heartbeat {
            self.routing.ready.insert(slot);
        }
        self.timers.schedule(link.silence_deadline());
        match link.next_heartbeat {
            later if later > self.now => self.timers.schedule(later),
            _ => self.schedule_heartbeat(slot),
        }
        self.wake_letters(slot);
        self.handle_patience(Destination::Link(slot as u16));
    }

    pub(super) fn schedule_heartbeat(&mut self, slot: usize) {
        let link = &mut self.links[slot];
        link.next_heartbeat = self.now + Duration::from_micros(link.timeout.as_micros() / 4);
        self.timers.schedule(link.next_heartbeat);
    }

    fn handle_patience(&mut self, destination: Destination) {
        self.relieve(destination);
        let deadline = self.outlet(destination).deadline();
        self.timers.schedule(deadline);
    }
}
