//! Stands in for `plugins` in builds without them, and compiles to nothing.

use core::marker::PhantomData;

use super::{Outcome, Passage};
use crate::limits::Limits;
use crate::link::LinkId;
use crate::memory::{Block, Size};
use crate::wire::Carried;

pub(crate) struct Pipeline<'m>(PhantomData<&'m ()>);

impl<'m> Pipeline<'m> {
    pub(crate) fn size(_: &Limits) -> Size {
        Size::bytes(0)
    }

    pub(crate) fn new(_: &mut Block<'m>, _: &Limits) -> Self {
        Self(PhantomData)
    }

    pub(crate) fn len(&self) -> u32 {
        0
    }

    pub(crate) fn link_changed(&mut self, _: LinkId, _is_up: bool) {}

    pub(crate) fn run(&mut self, _: Passage, _: &Carried<'_>) -> Outcome {
        Outcome::Unchanged
    }

    pub(crate) fn replacement(&self) -> Option<&[u8]> {
        None
    }
}
