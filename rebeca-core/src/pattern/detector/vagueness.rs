//! How far off the notifications are whose own accuracy is worse than the rule's, and for how long that
//! matters. All others wait for them, so one must not count for ever.

use super::EARLIEST;

#[derive(Clone, Copy)]
struct Bound {
    accuracy: i64,
    until: i64,
}

/// The worst, and one for all that are better.
pub(super) struct Vagueness([Bound; 2]);

impl Vagueness {
    pub(super) const NONE: Self = Self([Bound { accuracy: 0, until: EARLIEST }; 2]);

    pub(super) fn add(&mut self, accuracy: i64, until: i64) {
        let it = &mut self.0[usize::from(accuracy < self.0[0].accuracy)];
        (it.accuracy, it.until) = (it.accuracy.max(accuracy), it.until.max(until));
    }

    /// No accuracy that matters from this time on is worse.
    pub(super) fn worst_from(&mut self, time: i64) -> i64 {
        while self.0[0].accuracy > 0 && self.0[0].until < time {
            self.0 = [self.0[1], Self::NONE.0[0]];
        }
        self.0[0].accuracy
    }
}
