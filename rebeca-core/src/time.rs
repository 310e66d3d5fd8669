//! Instants and durations in microseconds. The caller reads the clock; the core only counts.

use core::ops::{Add, Sub};

/// A point on the caller's monotonic clock, whose start is of the caller's choosing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(u64);

impl Instant {
    /// The start of the clock.
    pub const ZERO: Self = Self(0);
    /// Later than every deadline.
    pub(crate) const NEVER: Self = Self(u64::MAX);

    /// The instant this many microseconds after the start of the clock.
    pub const fn from_micros(micros: u64) -> Self {
        Self(micros)
    }

    /// Microseconds since the start of the clock.
    pub const fn as_micros(self) -> u64 {
        self.0
    }
}

/// A span of time. Sums and differences saturate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Duration(u64);

impl Duration {
    /// No time.
    pub const ZERO: Self = Self(0);
    /// A span that never ends.
    pub const FOREVER: Self = Self(u64::MAX);

    /// A span of this many microseconds.
    pub const fn from_micros(micros: u64) -> Self {
        Self(micros)
    }

    /// A span of this many milliseconds.
    pub const fn from_millis(millis: u32) -> Self {
        Self(millis as u64 * 1_000)
    }

    /// A span of this many seconds.
    pub const fn from_secs(seconds: u32) -> Self {
        Self(seconds as u64 * 1_000_000)
    }

    /// The span in whole milliseconds, or `u32::MAX` if it has more.
    pub(crate) fn saturating_millis(self) -> u32 {
        // In two steps of 32 bits, which spare a small processor the routine for long division.
        let micros = self.0.min(u32::MAX as u64 * 1_000);
        let (high, low) = ((micros >> 16) as u32, micros as u32 & 0xffff);
        ((high / 1_000) << 16) + (((high % 1_000) << 16) | low) / 1_000
    }

    /// The span in microseconds.
    pub const fn as_micros(self) -> u64 {
        self.0
    }
}

impl From<core::time::Duration> for Duration {
    fn from(span: core::time::Duration) -> Self {
        Self(span.as_micros().try_into().unwrap_or(u64::MAX))
    }
}

impl From<Duration> for core::time::Duration {
    fn from(span: Duration) -> Self {
        Self::from_micros(span.0)
    }
}

impl Add<Duration> for Instant {
    type Output = Self;
    #[cfg_attr(target_os = "none", inline(never))]
    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(span.0))
    }
}

impl Sub for Instant {
    type Output = Duration;
    #[cfg_attr(target_os = "none", inline(never))]
    fn sub(self, earlier: Self) -> Duration {
        Duration(self.0.saturating_sub(earlier.0))
    }
}

impl Add for Duration {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Duration {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

/// When a notification was published.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
// A tag of one word takes a small processor the least code.
#[repr(u32)]
pub enum Timestamp {
    /// Microseconds since 1970-01-01 UTC.
    Wall(i64),
    /// Microseconds on the monotonic clock of the broker that holds the notification. It has this
    /// form until it reaches a broker that knows the wall time.
    Monotonic(i64),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn milliseconds_are_those_of_a_long_division() {
        for micros in (0..64).flat_map(|bits| [1 << bits, u64::MAX >> bits, 999 << (bits / 2)]) {
            let expected = u32::try_from(micros / 1_000).unwrap_or(u32::MAX);
            assert_eq!(Duration(micros).saturating_millis(), expected);
        }
    }
}
