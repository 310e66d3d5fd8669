//! A link that one end puts to sleep, to save its battery.
//!
//! The sleeper says for how long. Its neighbor sends what it has queued, answers `Rest`, and is then
//! quiet until the sleeper says that it is awake.

use crate::time::{Duration, Instant};

/// Our own sleep.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Sleep {
    #[default]
    Awake,
    /// To be announced when our notifications have gone.
    Wanted {
        millis: u32,
    },
    Announced {
        millis: u32,
    },
    Asleep {
        until: Instant,
    },
}

/// The neighbor's.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Vigil {
    #[default]
    Awake,
    /// This many bytes of notifications go out before `Rest`.
    Draining {
        millis: u32,
        bytes: u32,
    },
    Quiet {
        millis: u32,
    },
}

impl Vigil {
    /// How much longer the neighbor may be silent. A sleeping device's clock is not exact.
    pub(crate) fn allowance(self) -> Duration {
        match self {
            Self::Awake => Duration::ZERO,
            Self::Draining { millis, .. } | Self::Quiet { millis } => {
                Duration::from_millis(millis) + Duration::from_millis(millis / 8)
            }
        }
    }

    pub(super) fn note_sent(&mut self, sent: usize) {
        if let Self::Draining { bytes, .. } = self {
            *bytes = bytes.saturating_sub(sent as u32);
        }
    }
}
