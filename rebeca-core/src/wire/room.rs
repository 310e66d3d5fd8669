//! The part of a broker's table that one neighbor's filters may take.

use serde::{Deserialize, Serialize};

use crate::limits::Limits;
use crate::memory::Heap;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Room {
    pub(crate) filters: u32,
    pub(crate) bytes: u32,
    /// A filter takes its length and half a unit, rounded up to whole units.
    pub(crate) unit: u8,
}

/// A table with this many entries serves links that come and go, and that differ too much for
/// equal shares.
const LARGE_TABLE: u32 = 1024;

impl Room {
    /// What a broker with these limits offers each neighbor.
    pub(crate) fn offered(limits: &Limits) -> Self {
        // The rest is for the broker's own filters, and for the gaps that come with churn.
        let bytes = limits.filter_bytes / 3 * 2;
        let (filters, bytes) = if limits.entries >= LARGE_TABLE {
            (limits.entries - limits.entries / 8, bytes)
        } else {
            let shares = limits.links.min(limits.entries).max(1);
            (limits.entries / shares, bytes / shares)
        };
        Self { filters, bytes, unit: Heap::UNIT }
    }

    /// The bytes that a filter of this length takes, its extensions included.
    pub(crate) fn cost(self, length: usize) -> u32 {
        let unit = u32::from(self.unit.max(1));
        (length as u32 + unit / 2).div_ceil(unit) * unit
    }

    /// The longest filter that takes at most so many bytes.
    #[cfg(feature = "merging")]
    pub(crate) fn longest(self, bytes: u32) -> usize {
        let unit = u32::from(self.unit.max(1));
        (bytes / unit * unit).saturating_sub(unit / 2) as usize
    }
}
