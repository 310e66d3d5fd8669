//! Stands in for `grouping` in builds without perfect merging.

use core::marker::PhantomData;

use super::{Pause, Routing, Setup, Turn};
use crate::limits::Limits;
use crate::memory::{Block, Size};

pub(super) struct Groups<'m>(PhantomData<&'m ()>);

impl<'m> Groups<'m> {
    pub(super) fn size(_: &Limits) -> Size {
        Size::bytes(0)
    }

    pub(super) fn new(_: &mut Block<'m>, _: &Limits, _: &Setup) -> Self {
        Self(PhantomData)
    }

    pub(super) fn is_group(&self, _relay: u32) -> bool {
        false
    }

    pub(super) fn group_of(&self, _relay: u32) -> Option<u32> {
        None
    }

    pub(super) fn forget(&mut self, _relay: u32) {}

    pub(super) fn needs_tick(&self) -> bool {
        false
    }
}

impl Routing<'_> {
    pub(super) fn hold_for_merging(&mut self, _link: usize, _relay: u32) -> bool {
        false
    }

    pub(super) fn offer(&mut self, _link: usize, _relay: u32) {}

    pub(super) fn leave_group(&mut self, _link: usize, _relay: u32) {}

    pub(super) fn work_off_backlog(&mut self) {}

    pub(super) fn drop_merger(&mut self, _relay: u32) {}

    pub(super) fn next_formed(&mut self, _: &mut Turn<'_, '_, '_>) -> Result<Option<u32>, Pause> {
        Ok(None)
    }
}
