//! Where notifications enter a broker: from a link, or from its own publishers.

use super::Destination;
use crate::limits::Limits;
use crate::memory::{Bits, Block, Fifo, Size};
use crate::time::Timestamp;
use crate::wire::{Assembler, max_parcel};

/// Why the record in `Inlet::records` is still there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wait {
    /// An outlet had no room. The record's header may be the neighbor's; these are ours.
    Room { at: Destination, hops: u8, time: Timestamp },
    /// It has been routed, and a store or the outbox has no room for it.
    #[cfg(feature = "reliable")]
    Store { hops: u8, time: Timestamp },
    /// It is a status, which the caller has yet to read.
    Reader,
    /// The plugins have not let it pass yet.
    #[cfg(feature = "plugins")]
    Plugin,
    /// The tree is being switched. No record has been taken.
    #[cfg(feature = "topology")]
    Switch,
    /// Its component is being assigned its scopes. No record has been taken.
    #[cfg(feature = "scopes")]
    Admission,
}

/// While one record waits, those behind it collect in the backlog, which credit keeps from
/// overflowing. An inlet waits for outlets and never for another inlet, so a tree cannot deadlock.
pub(crate) struct Inlet<'m> {
    pub(crate) records: Assembler<'m>,
    pub(crate) backlog: Fifo<'m>,
    pub(crate) wait: Option<Wait>,
    /// The outlets that the waiting record has reached.
    pub(crate) served: Bits<'m>,
}

impl<'m> Inlet<'m> {
    const fn outlets(limits: &Limits) -> u32 {
        limits.links + limits.queues + 1
    }

    pub(crate) fn size(limits: &Limits, backlog: usize) -> Size {
        Size::bytes(max_parcel(limits)) + Size::bytes(backlog) + Bits::size(Self::outlets(limits))
    }

    pub(crate) fn new(block: &mut Block<'m>, limits: &Limits, backlog: usize) -> Self {
        Self {
            records: Assembler::new(block, max_parcel(limits)),
            backlog: Fifo::new(block, backlog),
            wait: None,
            served: Bits::new(block, Self::outlets(limits)),
        }
    }

    /// One that nothing enters, and that takes no memory.
    #[cfg(feature = "qos")]
    pub(crate) fn unused(block: &mut Block<'m>) -> Self {
        let (records, backlog) = Default::default();
        Self { records, backlog, wait: None, served: Bits::new(block, 0) }
    }

    pub(crate) fn clear(&mut self) {
        self.records.clear();
        self.backlog.clear();
        self.served.clear();
        self.wait = None;
    }
}
