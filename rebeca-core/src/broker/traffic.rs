//! What has crossed all of a broker's links, also those that have ended. Firmware counts it only for
//! `management`.

use super::Broker;
use crate::link::LinkCounters;

/// The sums of the [`LinkCounters`] of these names. They never fall.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Notifications queued for a neighbor, once for each.
    pub sent: u64,
    /// Notifications from neighbors.
    pub received: u64,
    /// Bytes transmitted, control messages included.
    pub bytes_sent: u64,
    /// Bytes received, control messages included.
    pub bytes_received: u64,
}

impl Traffic {
    pub(super) fn with(self, link: &LinkCounters) -> Self {
        Self {
            sent: self.sent + link.sent,
            received: self.received + link.received,
            bytes_sent: self.bytes_sent + link.bytes_sent,
            bytes_received: self.bytes_received + link.bytes_received,
        }
    }
}

impl Broker<'_> {
    /// What has crossed its links since it started.
    pub fn traffic(&self) -> Traffic {
        // A link that has ended keeps its counters until its slot is used again.
        self.links.iter().fold(self.earlier_traffic, |sum, link| sum.with(&link.counters))
    }
}
