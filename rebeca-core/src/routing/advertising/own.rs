//! The broker's own advertisements, and what they let it publish.

use core::ops::ControlFlow;

use super::Advertising;
use crate::filter::Filter;
use crate::link::Destination;
use crate::notification::Attributes;
use crate::routing::Routing;

/// Names an advertisement while it lasts, and never another one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AdvertisementId {
    slot: u32,
    serial: u32,
}

impl AdvertisementId {
    /// The id as a number, which is never 0.
    pub const fn to_bits(self) -> u64 {
        (self.serial as u64) << 32 | self.slot as u64
    }

    /// Reads back [`to_bits`](Self::to_bits). Any other number names no advertisement.
    pub const fn from_bits(bits: u64) -> Self {
        Self { slot: bits as u32, serial: (bits >> 32) as u32 }
    }
}

/// The destination of the broker's own advertisements.
const OWN: Destination = Destination::Queue(0);

impl Advertising<'_> {
    /// Whether the broker may publish this.
    #[inline]
    pub(crate) fn allows<'a>(&mut self, read: impl FnOnce() -> Option<Attributes<'a>>) -> bool {
        self.engine_mut().is_none_or(|engine| {
            let (attributes, mut is_found) = (read().unwrap_or_default(), false);
            engine.table.candidates(attributes, |_, entry| {
                is_found = entry.destination == OWN && entry.filter().matches(attributes);
                if is_found { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            is_found
        })
    }
}

impl Routing<'_> {
    pub(crate) fn advertise(&mut self, filter: Filter<'_>) -> Option<AdvertisementId> {
        let state = self.advertising.0.as_mut().filter(|state| state.own < state.most_own)?;
        // A merger has the last number.
        state.serial = state.serial % (u32::MAX - 1) + 1;
        let (slot, _) = state.engine.subscribe(0, state.serial, filter).ok()?;
        state.own += 1;
        Some(AdvertisementId { slot, serial: state.serial })
    }

    pub(crate) fn unadvertise(&mut self, id: AdvertisementId) -> Option<()> {
        let state = self.advertising.0.as_mut()?;
        let entry = state.engine.table.entries().get(id.slot)?;
        (entry.destination == OWN && entry.id == id.serial && !entry.is_merger()).then(|| {
            state.engine.remove(id.slot);
            state.own -= 1;
        })
    }
}
