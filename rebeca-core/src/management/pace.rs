//! When a letter may take a narrow link that has notifications to carry.

use crate::time::{Duration, Instant};

/// For each byte of a letter, so many of notifications have gone since the last one.
const SHARE: u64 = 64;
/// A link on which no notification has moved for this long is held up by its reader, not by its line.
const STALL: Duration = Duration::from_secs(1);

/// Positions count the bytes of notifications that a link has carried.
#[derive(Clone, Copy, Default)]
pub(crate) struct Pace {
    /// The position at the last letter.
    mark: u64,
    /// The position at the last look, and since when it is known to be that.
    seen: Option<(u64, Instant)>,
}

impl Pace {
    /// When a letter of this length may go, if no more notifications do.
    pub(crate) fn due(&mut self, position: u64, length: usize, now: Instant) -> Instant {
        if position - self.mark >= SHARE * length as u64 {
            return now;
        }
        self.seen.take_if(|seen| seen.0 != position);
        self.seen.get_or_insert((position, now)).1 + STALL
    }

    pub(crate) fn note_letter(&mut self, position: u64) {
        *self = Self { mark: position, seen: None };
    }
}
