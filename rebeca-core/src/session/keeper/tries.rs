//! How often each notification in a session has been delivered. They go in order and are acknowledged
//! in order, so that is a staircase that falls from the head of the queue.

use serde::{Deserialize, Serialize};

/// Each step says that all up to a position has been delivered so many more times.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Tries([(u64, u32); 5]);

impl Tries {
    pub(super) fn of(&self, position: u64) -> u32 {
        self.0.iter().filter(|it| it.0 >= position).fold(0, |sum, it| sum.saturating_add(it.1))
    }

    /// Counts a delivery of all from `head` through a position. With too many steps, the later ones
    /// are counted short.
    pub(super) fn add(&mut self, head: u64, through: u64) {
        self.0.iter_mut().filter(|it| it.0 < head).for_each(|it| *it = (0, 0));
        self.0.sort_unstable();
        let same = self.0.iter().position(|it| it.0 == through);
        let at = same.unwrap_or_else(|| {
            if self.0[0].0 != 0 {
                self.0[3].1 = self.0[3].1.saturating_add(self.0[4].1);
                self.0.rotate_right(1);
            }
            self.0[0] = (through, 0);
            0
        });
        self.0[at].1 = self.0[at].1.saturating_add(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_head_is_always_counted_right_and_nothing_too_often() {
        let mut tries = Tries::default();
        (1..=9).for_each(|through| tries.add(1, through));
        assert_eq!([1, 2, 3, 4].map(|position| tries.of(position)), [9, 8, 7, 6]);
        assert!((5..=10).all(|position| u64::from(tries.of(position)) <= 10 - position));
    }
}
