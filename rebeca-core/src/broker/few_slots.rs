//! Stands in for `slots` in firmware and in builds without the index. It looks at every link.

use core::marker::PhantomData;

use crate::limits::Limits;
use crate::link::Link;
use crate::memory::{Block, Size};
use crate::notification::BrokerId;

pub(super) struct Slots<'m>(PhantomData<&'m ()>);

impl<'m> Slots<'m> {
    pub(super) fn size(_: &Limits) -> Size {
        Size::bytes(0)
    }

    pub(super) fn new(_: &mut Block<'m>, _: &Limits, _seed: u64) -> Self {
        Self(PhantomData)
    }

    #[inline(always)]
    pub(super) fn closed(&self, links: &[Link<'_>]) -> impl Iterator<Item = usize> {
        (0..links.len()).filter(|&slot| links[slot].state.is_none())
    }

    pub(super) fn note_opening(&mut self, _slot: usize, _: &[Link<'_>]) {}

    pub(super) fn note_closed(&mut self, _slot: usize) {}

    pub(super) fn note_greeting(&mut self, _slot: usize, _: BrokerId) {}

    #[inline(always)]
    pub(super) fn near(
        &self,
        _: BrokerId,
        after: Option<usize>,
        links: &[Link<'_>],
    ) -> Option<usize> {
        Some(after.map_or(0, |slot| slot + 1)).filter(|&slot| slot < links.len())
    }
}
