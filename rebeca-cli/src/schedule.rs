//! When each row of a replay is due. All count from the first, so delays do not add up.

use std::str::FromStr;
use std::time::{Duration, Instant};

/// How many times as fast as the rows' own time, or `None` for no pauses.
#[derive(Clone, Copy)]
pub(crate) struct Speed(Option<f64>);

impl FromStr for Speed {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().to_ascii_lowercase().as_str() {
            "max" => Ok(Self(None)),
            text => match text.strip_suffix('x').unwrap_or(text).parse::<f64>() {
                Ok(factor) if factor > 0.0 && factor.is_finite() => Ok(Self(Some(factor))),
                _ => Err("expected a number above 0, such as 10 or 0.5, or max"),
            },
        }
    }
}

pub(crate) struct Schedule {
    factor: f64,
    /// When the first row was due, and its time.
    start: Option<(Instant, i64)>,
    /// The latest time of any row. One with an earlier time follows at once, and is not late for that.
    latest: i64,
    lag: Duration,
}

impl Schedule {
    pub(crate) fn new(speed: Speed) -> Option<Self> {
        speed.0.map(|factor| Self { factor, start: None, latest: i64::MIN, lag: Duration::ZERO })
    }

    /// How long the next row has to wait, if at all. Its `time` is in microseconds.
    pub(crate) fn wait_for(&mut self, time: i64, now: Instant) -> Option<Duration> {
        let (started, first) = *self.start.get_or_insert((now, time));
        self.latest = self.latest.max(time);
        let seconds = self.latest.abs_diff(first) as f64 / 1e6 / self.factor;
        let (due, elapsed) =
            (Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX), now - started);
        self.lag = self.lag.max(elapsed.saturating_sub(due));
        (due > elapsed).then(|| due - elapsed)
    }

    /// The longest that a row was overdue.
    pub(crate) fn lag(&self) -> Duration {
        self.lag
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    fn at(speed: &str) -> Schedule {
        Schedule::new(speed.parse().unwrap()).unwrap()
    }

    #[test]
    fn oversleeping_for_every_row_does_not_add_up() {
        let (mut schedule, start) = (at("2x"), Instant::now());
        let mut now = start;
        for row in 0..=100_000 {
            if let Some(left) = schedule.wait_for(5_000_000 + row * 20_000, now) {
                now += left + MS;
            }
        }
        assert_eq!(now - start, 1_000_000 * MS + MS);
    }

    #[test]
    fn a_row_from_the_past_follows_at_once_and_is_not_late() {
        let (mut schedule, start) = (at("0.5"), Instant::now());
        assert_eq!(schedule.wait_for(0, start), None);
        assert_eq!(schedule.wait_for(1000, start), Some(2 * MS));
        assert_eq!(schedule.wait_for(-9_000_000, start + 3 * MS), None);
        assert_eq!(schedule.wait_for(2000, start + 3 * MS), Some(MS));
        assert_eq!(schedule.lag(), MS);
    }

    #[test]
    fn only_a_factor_above_zero_is_a_speed() {
        assert!(["0", "-1", "nan", "inf", "1,5", ""].iter().all(|it| it.parse::<Speed>().is_err()));
        let mut slowest = at("1e-300");
        let waits = [0, 1].map(|time| slowest.wait_for(time, Instant::now()));
        assert!(waits[1] > Some(Duration::MAX / 2));
    }
}
