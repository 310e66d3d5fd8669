//! Stands in for `merging` in builds that send every filter as it is. A neighbor that cannot take
//! one widens the link itself.

use core::marker::PhantomData;

use super::lensing::cast;
use super::{Pause, Routing, Turn};
use crate::filter::Filter;
use crate::limits::{Limit, Limits};
use crate::link::Peer;
use crate::memory::{Block, Size};
use crate::time::Instant;

pub(super) struct Merging<'m>(PhantomData<&'m ()>);

impl<'m> Merging<'m> {
    pub(super) fn size(_: &Limits) -> Size {
        Size::bytes(0)
    }

    pub(super) fn new(_: &mut Block<'m>, _: &Limits) -> Self {
        Self(PhantomData)
    }

    pub(super) fn open(&mut self, _link: usize, _: &Peer, _max_filter: usize) {}

    #[cfg(feature = "advertisements")]
    pub(super) fn open_boundless(&mut self, _link: usize, _: &Peer, _max_filter: usize) {}

    #[cfg(feature = "leases")]
    pub(super) fn summary_of(&self, _link: usize) -> impl Iterator<Item = (u32, &[u8])> {
        core::iter::empty()
    }

    #[cfg(feature = "leases")]
    pub(super) fn doubt(&mut self, _link: usize) {}

    pub(super) fn counts(&self, _link: usize) -> (u32, u32) {
        (0, 0)
    }

    pub(super) fn is_refit_due(&mut self, _link: usize, _: Instant) -> bool {
        false
    }
}

impl Routing<'_> {
    pub(super) fn obstacle(&self, link: usize, entry: u32) -> Option<Limit> {
        let length = self.table.entries()[entry].length();
        (length > self.neighbors[link].max_filter).then_some(Limit::FrameBytes)
    }

    pub(super) fn send_root(
        &mut self,
        turn: &mut Turn<'_, '_, '_>,
        relay: u32,
    ) -> Result<bool, Pause> {
        self.write_root(turn, relay).map(|()| true)
    }

    pub(super) fn write_root(&self, turn: &mut Turn<'_, '_, '_>, relay: u32) -> Result<(), Pause> {
        let entry = &self.table.entries()[self.forest.relays[relay].entry];
        let (buffer, most) = (&mut None, self.neighbors[turn.link].max_filter);
        let (filter, extensions) = match cast(turn.lens, turn.link, entry, buffer) {
            None => (Filter::FALSE, &[][..]),
            Some(it)
                if cfg!(feature = "scopes")
                    && it.filter.code().len() + it.extensions.len() > most =>
            {
                (Filter::TRUE, it.tag())
            }
            Some(it) => (it.filter, it.extensions),
        };
        turn.subscribe(self.forest.wire_id(relay), filter, extensions)
    }

    pub(super) fn uproot(&mut self, link: usize, _relay: u32) {
        self.neighbors[link].sent -= 1;
    }

    pub(super) fn note_unsubscribed(&mut self, link: usize, relay: u32) {
        self.note_withdrawn(link, relay);
    }

    pub(super) fn refit(&mut self, _: &mut Turn<'_, '_, '_>) -> Result<(), Pause> {
        Ok(())
    }

    pub(super) fn grow_summary(&mut self, _: &mut Turn<'_, '_, '_>) -> Result<(), Pause> {
        Ok(())
    }

    pub(super) fn shrink_summary(&mut self, _: &mut Turn<'_, '_, '_>) -> Result<(), Pause> {
        Ok(())
    }
}
