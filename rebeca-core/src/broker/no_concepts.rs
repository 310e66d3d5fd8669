//! Stands in for `concepts` in builds without them, and compiles to nothing.

use core::marker::PhantomData;

use super::{Broker, Event};
use crate::filter::Filter;
use crate::limits::{Limit, Limits};
use crate::memory::{Block, Size};
use crate::routing::Revision;

#[derive(Default)]
pub(super) struct Concepts<'m>(PhantomData<&'m ()>);

impl Concepts<'_> {
    #[inline(always)]
    pub(super) fn size(_: &Limits) -> Size {
        Size::bytes(0)
    }

    #[inline(always)]
    pub(super) fn start(&mut self, _: &mut Block<'_>, _: &Limits) {}

    #[cfg(all(feature = "streaks", not(target_os = "none")))]
    #[inline(always)]
    pub(super) fn is_on(&self) -> bool {
        false
    }

    #[inline(always)]
    pub(super) fn has_news(&self) -> bool {
        false
    }

    #[inline(always)]
    pub(super) fn poll_event(&mut self) -> Option<Event> {
        None
    }
}

impl Broker<'_> {
    #[inline(always)]
    pub(super) fn add_own_entry(
        &mut self,
        queue: u16,
        slot: u32,
        filter: Filter<'_>,
    ) -> Result<(u32, Revision), Limit> {
        self.routing.subscribe(queue, slot, filter)
    }

    #[inline(always)]
    pub(super) fn remove_own_entry(&mut self, entry: u32) {
        self.routing.remove(entry);
    }

    #[inline(always)]
    pub(super) fn settle_concepts(&mut self) {}
}
