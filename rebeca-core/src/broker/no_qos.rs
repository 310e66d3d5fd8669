//! Stands in for `qos` in builds without that feature, and compiles to nothing.

use core::marker::PhantomData;

use super::{Broker, Config, Event};
use crate::delivery::SubscriptionId;
use crate::limits::Limits;
use crate::memory::{Block, Size};
use crate::time::Instant;

pub(super) struct Qos<'m>(PhantomData<&'m ()>);

impl<'m> Qos<'m> {
    pub(super) fn size(_: &Limits) -> Size {
        Size::bytes(0)
    }

    pub(super) fn new(_: &mut Block<'m>, _: &Config<'_>) -> Self {
        Self(PhantomData)
    }

    pub(super) fn alarm(&self) -> Instant {
        Instant::NEVER
    }

    pub(super) fn holds(&self, _position: usize) -> bool {
        false
    }

    pub(super) fn holds_any(&self) -> bool {
        false
    }
}

impl Broker<'_> {
    pub(super) fn resume_urgent(&mut self) {}

    pub(super) fn settle_qos(&mut self) {}

    pub(super) fn wake_qos(&mut self) {}

    pub(super) fn exclude_from_urgent(&mut self, _outlet: usize) {}

    pub(super) fn discard_urgent(&mut self, _slot: usize) {}

    #[cfg(feature = "topology")]
    pub(super) fn swap_earlier_inlets(&mut self, _: usize, _: usize, _: &crate::wire::Carried<'_>) {
    }

    #[cfg(all(feature = "streaks", not(target_os = "none")))]
    pub(super) fn has_watches(&self) -> bool {
        false
    }

    pub(super) fn end_watch(&mut self, _: SubscriptionId) {}

    pub(super) fn skip_unwanted(&mut self, _queue: u16) -> bool {
        false
    }

    pub(super) fn note_completed(&mut self, _queue: u16) {}

    pub(super) fn has_qos_events(&self) -> bool {
        false
    }

    pub(super) fn poll_qos_event(&mut self) -> Option<Event> {
        None
    }

    #[inline(always)]
    pub(super) fn write_data(&mut self, slot: usize) {
        self.links[slot].write_data(usize::MAX);
    }
}
