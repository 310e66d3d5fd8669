//! Stands in for `tree` in builds without the feature `topology`: every link is open in routing.

use core::marker::PhantomData;

use super::{Broker, Config, Event};
use crate::limits::Limits;
use crate::link::DEFAULT_COST;
use crate::memory::{Block, Size};
use crate::routing::Revision;
use crate::time::Instant;
use crate::wire::{Carried, Fault};

pub(super) struct Tree<'m>(PhantomData<&'m ()>);

impl<'m> Tree<'m> {
    pub(super) fn size(_: &Limits) -> Size {
        Size::bytes(0)
    }

    pub(super) fn new(_: &mut Block<'m>, _: &Config<'_>, _: Instant) -> Self {
        Self(PhantomData)
    }

    pub(super) fn has_news(&self) -> bool {
        false
    }
}

impl Broker<'_> {
    pub(super) fn is_in_tree(&self, _: usize) -> bool {
        false
    }

    pub(super) fn join_tree(&mut self, slot: usize) {
        self.open_routes(slot);
    }

    pub(super) fn leave_tree(&mut self, slot: usize) {
        self.close_routes(slot);
    }

    pub(super) fn handle_tree_frame(&mut self, _: usize, _: &[u8]) -> Result<(), Fault> {
        Err(Fault::Unsupported)
    }

    pub(super) fn note_sync_in_tree(&mut self, _: usize) {}

    pub(super) fn note_synced_in_tree(&mut self, _: usize) {}

    pub(super) fn note_bye_in_tree(&mut self, _: Fault) {}

    pub(super) fn handle_tree_deadlines(&mut self) {}

    pub(super) fn settle_tree(&mut self) {}

    pub(super) fn pause_for_switch(&mut self, _: usize) {}

    #[cfg(feature = "qos")]
    pub(super) fn is_switching(&self) -> bool {
        false
    }

    pub(super) fn withholds_withdrawals(&self, _: usize) -> bool {
        false
    }

    pub(super) fn withholds_answers(&self, _: usize) -> bool {
        false
    }

    #[cfg(feature = "sessions")]
    pub(super) fn is_tree_settled(&self) -> bool {
        true
    }

    pub(super) fn vouch(&mut self, confirmed: Option<Revision>) -> Option<Revision> {
        confirmed
    }

    pub(super) fn has_no_routes(&self) -> bool {
        self.greeted.is_empty()
    }

    pub(super) fn write_tree(&mut self, _: usize) -> bool {
        true
    }

    pub(super) fn has_tree_frames(&mut self, _: usize) -> bool {
        false
    }

    pub(super) fn poll_tree_event(&mut self) -> Option<Event> {
        None
    }

    pub(super) fn cost_of(&self, _: usize) -> u32 {
        DEFAULT_COST
    }

    /// Counts a notification's hop, and says whether it may go on.
    #[inline(always)]
    pub(super) fn admit(&mut self, _: usize, carried: &mut Carried<'_>) -> bool {
        let (id, hops) = (carried.envelope.id, carried.envelope.hops);
        if (id.origin, id.incarnation) == (self.id, self.incarnation) || hops == u8::MAX {
            self.counters.circled += 1;
            return false;
        }
        carried.envelope.hops = hops + 1;
        true
    }
}
