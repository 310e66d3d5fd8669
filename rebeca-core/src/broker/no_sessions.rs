//! Stands in for `sessions` in builds without them.

use core::marker::PhantomData;

use super::{Broker, Config, Event};
use crate::delivery::SubscriptionId;
use crate::limits::Limits;
use crate::link::Wait;
use crate::memory::{Block, Size};
use crate::wire::{Carried, Fault};
#[cfg(feature = "reliable")]
use crate::{SetStoreError, link::Source, reliable::Kept, reliable::Offer, store::Store};

#[derive(Default)]
pub(super) struct Sessions<'m>(PhantomData<&'m ()>);

impl Sessions<'_> {
    pub(super) fn size(_: &Limits) -> Size {
        Size::bytes(0)
    }

    pub(super) fn is_on(&self) -> bool {
        false
    }

    pub(super) fn has_keeper(&self) -> bool {
        false
    }

    pub(super) fn has_routes(&self) -> bool {
        false
    }

    pub(super) fn has_steps(&self) -> bool {
        false
    }

    pub(super) fn has_news(&self) -> bool {
        false
    }

    pub(super) fn poll_event(&mut self) -> Option<Event> {
        None
    }

    pub(super) fn usage(&self) -> u32 {
        0
    }

    pub(super) fn withholds_answers(&self) -> bool {
        false
    }

    pub(super) fn note_room(&mut self) {}

    pub(super) fn greet(&mut self, _slot: usize) {}

    pub(super) fn note_unreadable(&mut self, _slot: usize) {}

    pub(super) fn note_arrival(&mut self, _slot: usize, _: &Carried<'_>, _is_new: bool) -> bool {
        false
    }
}

impl<'m> Broker<'m> {
    pub(super) fn start_sessions(&mut self, _: &mut Block<'m>, _: &Config<'_>) {}

    pub(super) fn open_for_sessions(&mut self, _slot: usize) {}

    pub(super) fn note_sync_in_sessions(&mut self, _slot: usize) {}

    #[cfg(feature = "scopes")]
    pub(super) fn attach_anew(&mut self) {}

    pub(super) fn handle_session_deadlines(&mut self) {}

    pub(super) fn handle_session_frame(&mut self, _slot: usize, _: &[u8]) -> Result<(), Fault> {
        Err(Fault::Unsupported)
    }

    pub(super) fn write_sessions(&mut self, _slot: usize) -> bool {
        true
    }

    pub(super) fn is_for_sessions(&self, _slot: usize, _record: &[u8]) -> bool {
        false
    }

    pub(super) fn take_for_sessions(
        &mut self,
        _slot: usize,
        _: &[u8],
    ) -> Result<Option<Wait>, Fault> {
        Ok(None)
    }

    pub(super) fn leave_session(&mut self, _: SubscriptionId) -> bool {
        false
    }

    pub(super) fn skip_recovered(&mut self, _queue: u16, _is_given: bool) -> bool {
        false
    }

    pub(super) fn note_completion(&mut self, _queue: u16) {}
}

#[cfg(feature = "reliable")]
impl<'m> Broker<'m> {
    pub(super) fn start_keeper(&mut self, _: &'m mut dyn Store) -> Result<u32, SetStoreError> {
        Err(SetStoreError::NoUse)
    }

    pub(super) fn settle_sessions(&mut self) {}

    pub(super) fn is_repeat(&self, _: Source) -> bool {
        false
    }

    pub(super) fn keep_for_sessions(&mut self, _: Source, _: &Carried<'_>) -> bool {
        true
    }

    pub(super) fn offer_to_own_keeper(&mut self, _: &Offer) {}

    pub(super) fn take_own_news(&mut self) -> Option<Kept> {
        None
    }

    pub(super) fn keep_own(&mut self, _: &Carried<'_>) -> bool {
        false
    }
}
