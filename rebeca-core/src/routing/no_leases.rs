//! Stands in for `leases` in builds that trust their tables for as long as a link lasts.

use core::marker::PhantomData;

use super::{Pause, Routing, Setup, Turn};
use crate::limits::Limits;
use crate::memory::{Block, Size};
use crate::time::Instant;
use crate::wire::Fault;

pub(super) struct Leases<'m>(PhantomData<&'m ()>);

impl<'m> Leases<'m> {
    pub(super) fn size(_: &Limits) -> Size {
        Size::bytes(0)
    }

    pub(super) fn new(_: &mut Block<'m>, _: &Limits, _: &Setup) -> Self {
        Self(PhantomData)
    }

    pub(super) fn are_on(&self) -> bool {
        false
    }

    pub(super) fn open(&mut self, _link: usize, _is_agreed: bool) {}

    pub(super) fn close(&mut self, _link: usize) {}

    pub(super) fn next(&self) -> Instant {
        Instant::NEVER
    }

    pub(super) fn is_auditing(&self) -> bool {
        false
    }

    pub(super) fn repairs(&self, _link: usize) -> u32 {
        0
    }

    pub(super) fn excuses_unknown(&self, _link: usize, _unstored: u32) -> bool {
        false
    }
}

impl Routing<'_> {
    pub(super) fn start_refresh(&mut self, _: Instant) {}

    pub(crate) fn handle_lease(&mut self, _link: usize, _: &[u8]) -> Result<(), Fault> {
        Err(Fault::Unsupported)
    }

    pub(super) fn handle_restated(
        &mut self,
        _link: usize,
        _entry: u32,
        _: &[u8],
    ) -> Result<bool, Fault> {
        Err(Fault::Malformed)
    }

    pub(super) fn note_stored(&mut self, _link: usize, _slot: u32) {}

    pub(super) fn note_unstored(&mut self, _link: usize, _slot: u32) {}

    pub(super) fn audit_all(&mut self) {}

    pub(super) fn note_stated(&mut self, _: &Turn<'_, '_, '_>, _relay: u32) {}

    pub(super) fn note_withdrawn(&mut self, _link: usize, _relay: u32) {}

    pub(super) fn write_lease(&mut self, _: &mut Turn<'_, '_, '_>) -> Result<(), Pause> {
        Ok(())
    }
}
