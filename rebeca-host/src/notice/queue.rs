//! Keeps notices for the handler, and bounds how many there are.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use rebeca_core::{Custody, Denied};

use super::Notice;

/// The notices that the handler has not seen.
pub(crate) struct Notices {
    queue: VecDeque<Notice>,
    capacity: usize,
    overflow: u64,
    // These two say nothing new the second time.
    demand_changed: bool,
    writable: bool,
    /// The handler is to be called, also without a notice.
    pub(crate) is_alarmed: bool,
    /// Only the latest counts.
    custody: Custody,
    is_custody_new: bool,
    /// Each notice that strangers can cause puts this off by `PAUSE`.
    calm_at: Instant,
    unreported: u64,
}

impl Notices {
    /// There is room for every subscription to come into force at once.
    pub(crate) fn new(subscriptions: u32) -> Self {
        let capacity = subscriptions as usize + (1 << 16);
        Self {
            queue: VecDeque::new(),
            capacity,
            overflow: 0,
            demand_changed: false,
            writable: false,
            is_alarmed: false,
            custody: Custody::default(),
            is_custody_new: false,
            calm_at: Instant::now(),
            unreported: 0,
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.queue.is_empty()
            && !(self.demand_changed || self.writable || self.is_custody_new || self.is_alarmed)
    }

    /// Lets ten in a second pass, after a hundred at once.
    fn may_report(&mut self, now: Instant) -> bool {
        const PAUSE: Duration = Duration::from_millis(100);
        if self.calm_at.saturating_duration_since(now) >= 100 * PAUSE {
            self.unreported += 1;
            return false;
        }
        self.calm_at = self.calm_at.max(now) + PAUSE;
        if let count @ 1.. = std::mem::take(&mut self.unreported) {
            self.push(Notice::Unreported(count));
        }
        true
    }

    pub(crate) fn push(&mut self, notice: Notice) {
        let is_caused = matches!(
            notice,
            Notice::LinkFailed { .. }
                | Notice::Denied { denied: Denied { by_neighbor: false, .. }, .. }
        );
        if is_caused && !self.may_report(Instant::now()) {
            return;
        }
        match notice {
            Notice::DemandChanged => self.demand_changed = true,
            Notice::Writable => self.writable = true,
            Notice::Custody(custody) => {
                // The program knows what it has published, and is not woken for that.
                let news = |it: Custody| (it.stored, it.safe, it.hindrance);
                self.is_custody_new |=
                    news(std::mem::replace(&mut self.custody, custody)) != news(custody);
            }
            _ if self.queue.len() == self.capacity => self.overflow += 1,
            _ => self.queue.push_back(notice),
        }
    }

    pub(crate) fn extend(&mut self, notice: Option<Notice>) {
        notice.into_iter().for_each(|notice| self.push(notice));
    }

    pub(crate) fn take(&mut self) -> VecDeque<Notice> {
        use std::mem::take;
        self.is_alarmed = false;
        let mut all = take(&mut self.queue);
        all.extend(Some(take(&mut self.overflow)).filter(|&count| count > 0).map(Notice::Overflow));
        all.extend(take(&mut self.is_custody_new).then_some(Notice::Custody(self.custody)));
        all.extend(take(&mut self.demand_changed).then_some(Notice::DemandChanged));
        all.extend(take(&mut self.writable).then_some(Notice::Writable));
        all
    }
}
