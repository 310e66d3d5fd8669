//! How much a subscriber asks for at a time. What is on its way when a round ends is sent in vain, and
//! goes first. So that is kept to what the way carries in a moment, however slow it is.

use crate::time::{Duration, Instant};

const PERIOD: Duration = Duration::from_millis(250);
const LEAST: u64 = 1024;

/// The bytes that have come in the present period, and in the one before.
#[derive(Default)]
pub(super) struct Pace {
    since: Instant,
    bytes: [u64; 2],
}

impl Pace {
    fn turn(&mut self, now: Instant) {
        if now - self.since >= PERIOD {
            let before = if now - self.since < PERIOD + PERIOD { self.bytes[0] } else { 0 };
            (self.since, self.bytes) = (now, [0, before]);
        }
    }

    pub(super) fn note(&mut self, bytes: u64, now: Instant) {
        self.turn(now);
        self.bytes[0] += bytes;
    }

    /// It doubles with each round trip, however long, for as long as the way keeps up.
    pub(super) fn window(&mut self, now: Instant) -> u64 {
        self.turn(now);
        LEAST + 2 * (self.bytes[0] + self.bytes[1])
    }
}
