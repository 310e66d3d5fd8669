//! Stands in for `custody` in builds without the feature `reliable`.

use core::marker::PhantomData;

use super::{Broker, Config, Event, PublishError};
use crate::limits::Limits;
use crate::link::{Source, Wait};
use crate::memory::{Block, Size};
use crate::notification::NotificationId;
use crate::wire::{Carried, Fault};

#[derive(Default)]
pub(super) struct Custodian<'m>(PhantomData<&'m ()>);

impl Custodian<'_> {
    pub(super) fn size(_: &Limits) -> Size {
        Size::bytes(0)
    }

    pub(super) fn is_offered(&self) -> bool {
        false
    }

    pub(super) fn takes_turn(&mut self) -> bool {
        false
    }

    pub(super) fn has_news(&self) -> bool {
        false
    }

    pub(super) fn poll_event(&mut self) -> Option<Event> {
        None
    }
}

impl<'m> Broker<'m> {
    pub(super) fn start_custody(&mut self, _: &mut Block<'m>, _: &Config<'_>) {}

    pub(super) fn next_reliable_id(&mut self) -> Result<NotificationId, PublishError> {
        Err(PublishError::NoOutbox)
    }

    pub(super) fn count_reliable(&mut self) -> Result<(), PublishError> {
        Ok(())
    }

    #[inline(always)]
    pub(super) fn is_outboxed(&self, _: &Carried<'_>) -> bool {
        false
    }

    #[inline(always)]
    pub(super) fn may_keep(&self, _: &Carried<'_>) -> bool {
        false
    }

    pub(super) fn route_and_keep(&mut self, _: Source, _: &Carried<'_>, _: bool) -> Option<Wait> {
        None
    }

    pub(super) fn choose_uplink(&mut self, _closed: Option<usize>) {}

    pub(super) fn handle_kept(&mut self, _slot: usize, _: &[u8]) -> Result<(), Fault> {
        Err(Fault::Unsupported)
    }

    pub(super) fn wake_for_store(&mut self) {}

    pub(super) fn settle_reliable(&mut self) {}
}
