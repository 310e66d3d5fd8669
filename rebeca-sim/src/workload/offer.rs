//! What a publisher keeps to.

use super::{FilterShape, Reading, Selector};
use crate::random::Random;

/// After so many readings that do not match, a narrow offer repeats its sample.
const TRIES: usize = 50;

pub(crate) struct Offer {
    pub(crate) selector: Selector,
    /// It matches.
    sample: Reading,
}

impl Offer {
    pub(crate) fn draw(shape: FilterShape, random: &mut Random, kind: u32, kinds: u32) -> Self {
        loop {
            let (selector, sample) =
                (shape.draw(random, kind, kinds, 0), Reading::draw(random, kind));
            if selector.matches(&sample) {
                return Self { selector, sample };
            }
        }
    }

    pub(crate) fn reading(&self, random: &mut Random, serial: u32, payload_bytes: u32) -> Reading {
        let mut readings = (0..TRIES).map(|_| Reading::draw(random, self.sample.kind));
        let reading = readings.find(|reading| self.selector.matches(reading));
        Reading { serial, payload_bytes, ..reading.unwrap_or(self.sample) }
    }
}
