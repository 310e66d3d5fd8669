//! Stands in for `plugins` in builds without them, and compiles to nothing.

use core::marker::PhantomData;

use crate::filter::{Call, Filter};
use crate::limits::Limits;
use crate::memory::{Block, Size};
use crate::notification::Attributes;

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

    pub(crate) fn holds_own(&self) -> bool {
        false
    }

    #[inline(always)]
    pub(crate) fn matches(&self, filter: Filter<'_>, attributes: Attributes<'_>) -> bool {
        filter.matches(attributes)
    }

    pub(crate) fn can_answer(&self, _: &Call<'_>) -> bool {
        false
    }

    pub(crate) fn can_evaluate(&self, filter: Filter<'_>) -> bool {
        !filter.has_calls()
    }
}
