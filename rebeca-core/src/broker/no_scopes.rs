//! Stands in for `scopes` in builds without them.

use core::marker::PhantomData;

use super::targets::Target;
use super::{Broker, Config, Event};
use crate::limits::Limits;
use crate::link::{Admission, Source, Wait};
use crate::memory::{Block, Size};
use crate::routing::Revision;
use crate::scope::Lens;
use crate::wire::{Carried, Fault, Message};
#[cfg(feature = "sessions")]
use crate::{encoding::Writer, session::Sight, session::Verdict, wire::Passport};

#[derive(Default)]
pub(super) struct Scoping<'m>(PhantomData<&'m ()>);

impl<'m> Scoping<'m> {
    pub(super) fn size(_: &Limits) -> Size {
        Size::bytes(0)
    }

    pub(super) fn is_offered(&self) -> bool {
        false
    }

    pub(super) fn is_at_work(&self) -> bool {
        false
    }

    pub(super) fn is_active(&self) -> bool {
        true
    }

    pub(super) fn has_mappings(&self) -> bool {
        false
    }

    pub(super) fn has_news(&self) -> bool {
        false
    }

    pub(super) fn usage(&self) -> (u32, u32) {
        (0, 0)
    }

    pub(super) fn lens(&self) -> Option<Lens<'_, 'm>> {
        None
    }

    pub(super) fn withholds_answers(&self, _slot: usize) -> bool {
        false
    }

    pub(super) fn note_up_to_date(&mut self, _slot: usize) {}

    pub(super) fn poll_event(&mut self) -> Option<Event> {
        None
    }
}

impl<'m> Broker<'m> {
    pub(super) fn start_scopes(&mut self, _: &mut Block<'m>, _: &Config<'_>) {}

    pub(super) fn open_for_scopes(&mut self, _slot: usize) {}

    pub(super) fn close_for_scopes(&mut self, _slot: usize) {}

    pub(super) fn handle_scope_frame(&mut self, _slot: usize, _: &[u8]) -> Result<(), Fault> {
        Err(Fault::Unsupported)
    }

    pub(super) fn handle_scope_deadlines(&mut self) {}

    pub(super) fn is_mistagged(&self, _slot: usize, _extensions: &[u8]) -> bool {
        false
    }

    pub(super) fn note_update_in_scopes(&mut self, _slot: usize, _: &Message<'_>, _: &[u8]) {}

    pub(super) fn note_entry_in_scopes(&mut self, _entry: u32) {}

    pub(super) fn pause_for_admission(&mut self, _slot: usize) {}

    pub(super) fn settle_scopes(&mut self, confirmed: Option<Revision>) -> Option<Revision> {
        confirmed
    }

    pub(super) fn write_scopes(&mut self, _slot: usize) -> bool {
        true
    }

    #[inline(always)]
    pub(super) fn is_scoped(&self, _: &Carried<'_>) -> bool {
        false
    }

    pub(super) fn route_in_scopes(&mut self, _: Source, _: &Carried<'_>, _: bool) -> Option<Wait> {
        None
    }

    pub(super) fn serve_across(&mut self, _: Source, _: Target, _: &Carried<'_>) -> Admission {
        Admission::Take
    }
}

#[cfg(feature = "sessions")]
impl Scoping<'_> {
    pub(super) fn stamp(&self, _party: usize, _: &mut Writer<'_>) -> Result<(), Verdict> {
        Ok(())
    }

    pub(super) fn is_due(&self, _: usize) -> bool {
        false
    }

    pub(super) fn may_map(&self, _party: usize) -> Option<bool> {
        Some(false)
    }

    pub(super) fn present<'a>(
        &self,
        _party: usize,
        carried: &Carried<'a>,
        passport: Passport<'_>,
    ) -> Sight<'a> {
        Sight::without_scopes(carried, passport)
    }
}
