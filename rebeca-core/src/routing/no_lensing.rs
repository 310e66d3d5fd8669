//! Stands in for `lensing` in builds without scopes: an entry is its own cast.

use super::table::Entry;
use super::{Routing, Turn};
use crate::scope::{Cast, CastBuffer, Lens};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Form {}

impl Form {
    #[cfg(feature = "covering")]
    pub(super) fn may_compare_with(self, _: Self) -> bool {
        true
    }

    #[cfg(feature = "strategies")]
    pub(super) fn merge_class(self, entry: &Entry<'_>) -> Option<u32> {
        entry.extensions().is_empty().then_some(0)
    }
}

#[inline(always)]
pub(super) fn cast<'b>(
    _: Option<Lens<'_, '_>>,
    _link: usize,
    entry: &'b Entry<'_>,
    _: &'b mut CastBuffer,
) -> Option<Cast<'b>> {
    Some(Cast::plain(entry.filter(), entry.extensions()))
}

pub(super) fn is_doubted(_: &Turn<'_, '_, '_>, _: &Entry<'_>) -> bool {
    false
}

impl Routing<'_> {
    pub(crate) fn is_lensed(&self) -> bool {
        false
    }

    pub(super) fn hide(&mut self, _: &mut Turn<'_, '_, '_>, _relay: u32) -> bool {
        false
    }

    pub(super) fn rejudge(&mut self, _: &Turn<'_, '_, '_>, _relay: u32) -> Option<u32> {
        None
    }

    pub(super) fn is_unseen(&self, _relay: u32) -> bool {
        false
    }
}
