//! Tells a wall clock that has been set from one that was only read a little late.

use std::time::Duration;

const JITTER: Duration = Duration::from_micros(500);

/// The wall time less the uptime, in microseconds, as the broker was last told.
#[derive(Default)]
pub(crate) struct WallOffset(Option<i64>);

impl WallOffset {
    /// Whether the broker is to be told of a new reading. `pause` is the most that lay between the two
    /// clocks. Following each difference would let a later notification get an earlier time.
    pub(crate) fn follow(&mut self, offset: i64, pause: impl FnOnce() -> Duration) -> bool {
        let is_new = self.0.is_none_or(|known| {
            Duration::from_micros(offset.abs_diff(known)) > 2 * JITTER && pause() < JITTER
        });
        if is_new {
            self.0 = Some(offset);
        }
        is_new
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each reading is a true offset and a pause, which adds to it. Gives the offsets that are told.
    fn told(readings: &[(i64, u64)]) -> Vec<i64> {
        let mut known = WallOffset::default();
        let all = readings.iter().map(|&(offset, pause)| (offset + pause as i64, pause));
        all.filter(|it| known.follow(it.0, || Duration::from_micros(it.1))).map(|it| it.0).collect()
    }

    #[test]
    fn no_pause_between_the_two_clocks_moves_the_time() {
        assert_eq!(told(&[(0, 499), (0, 0), (0, 499), (0, 500), (0, 80_000), (0, 1)]), [499]);
    }

    #[test]
    fn a_clock_that_is_set_either_way_is_followed_at_the_next_prompt_reading() {
        let readings = [(0, 1), (-9000, 700), (-9000, 2), (-8500, 2), (-7000, 3)];
        assert_eq!(told(&readings), [1, -8998, -6997]);
    }

    #[test]
    fn a_first_reading_that_was_held_up_is_put_right() {
        assert_eq!(told(&[(0, 80_000), (0, 5), (0, 9)]), [80_000, 5]);
    }
}
