//! Virtual time.

use std::fmt;

/// A time since the start of a run, or a span, in microseconds.
pub(crate) type Micros = u64;

pub(crate) const MILLI: Micros = 1_000;
pub(crate) const SECOND: Micros = 1_000_000;
/// Later than any run, and small enough to add to.
pub(crate) const NEVER: Micros = u64::MAX / 4;

pub(crate) fn in_seconds(time: Micros) -> f64 {
    time as f64 / SECOND as f64
}

/// Displays a time in seconds, to the microsecond.
pub(crate) struct Seconds(pub(crate) Micros);

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:06} s", self.0 / SECOND, self.0 % SECOND)
    }
}
