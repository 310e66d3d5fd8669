//! Stands in for `advertising` in builds that send subscriptions to every neighbor.

use core::marker::PhantomData;

use super::{Pause, Routing, Setup, Terms, Turn};
use crate::filter::Filter;
use crate::limits::Limits;
use crate::link::Peer;
use crate::memory::{Block, Size};
use crate::notification::Attributes;
use crate::wire::{Fault, Features};

#[derive(Default)]
pub(crate) struct Advertising<'m>(PhantomData<&'m ()>);

impl<'m> Advertising<'m> {
    pub(super) fn size(_: &Limits) -> Size {
        Size::bytes(0)
    }

    pub(crate) fn start(&mut self, _: &mut Block<'m>, _: &Limits, _: &Setup) {}

    pub(crate) fn engine(&self) -> Option<&Routing<'m>> {
        None
    }

    pub(crate) fn engine_mut(&mut self) -> Option<&mut Routing<'m>> {
        None
    }

    pub(crate) fn unanswered(&self) -> impl Iterator<Item = usize> {
        core::iter::empty()
    }

    pub(crate) fn holds_back(&self, _link: usize) -> bool {
        false
    }

    pub(crate) fn allows<'a>(&mut self, _: impl FnOnce() -> Option<Attributes<'a>>) -> bool {
        true
    }

    pub(crate) fn used(&self) -> u32 {
        0
    }

    pub(super) fn overlaps(&mut self, _link: usize, _: Filter<'_>, _newest: u32) -> (bool, u32) {
        (true, 0)
    }

    #[cfg(feature = "scopes")]
    pub(super) fn reaches(
        &mut self,
        _link: usize,
        _: (crate::scope::Lens<'_, '_>, &crate::scope::Cast<'_>),
        _newest: u32,
    ) -> (bool, u32) {
        (true, 0)
    }

    pub(super) fn doubted(&self, _link: usize, _has_relay: bool) -> u32 {
        u32::MAX
    }

    pub(super) fn bears_on(&self, _link: usize, _: Filter<'_>) -> bool {
        false
    }

    pub(super) fn asks_for_recount(&mut self, _link: usize) -> bool {
        false
    }

    pub(crate) fn withholds_answers(&self) -> bool {
        false
    }

    pub(super) fn may_sync(&self, _link: usize) -> bool {
        true
    }

    pub(super) fn retry_withdrawals(&mut self) {}
}

impl Routing<'_> {
    pub(super) fn open_advertising(&mut self, _link: usize, _: &Peer, _: Terms) {}

    pub(super) fn close_advertising(&mut self, _link: usize) {}

    pub(crate) fn handle_advertising(
        &mut self,
        _: usize,
        _: Features,
        _: &[u8],
    ) -> Result<(), Fault> {
        Err(Fault::Unsupported)
    }

    pub(super) fn settle_advertising(&mut self) {}

    pub(crate) fn write(
        &mut self,
        turn: &mut Turn<'_, '_, '_>,
        _is_drained: bool,
    ) -> Result<(), Pause> {
        self.write_updates(turn)
    }

    pub(super) fn answer_advertisements(&mut self, _: &mut Turn<'_, '_, '_>) -> Result<(), Pause> {
        Ok(())
    }

    #[cfg(feature = "scopes")]
    pub(super) fn ask_about_advertisements(&mut self) {}

    #[cfg(feature = "leases")]
    pub(super) fn doubt_advertised(&mut self, _link: usize) {}

    #[cfg(feature = "scopes")]
    pub(super) fn doubt_stale(&mut self, _link: usize, _: crate::scope::Lens<'_, '_>) {}

    #[cfg(feature = "leases")]
    pub(super) fn reassume_advertised(&mut self, _link: usize) {}
}
