//! Counts the anchors in use by rough classes, so that few are looked for in vain.

use super::key::{Anchor, Kind, Name};
use crate::memory::{Block, Size, Table};

/// Prefix lengths are counted modulo this.
const LENGTHS: usize = 64;
const COUNTERS: usize = LENGTHS + 3 * Name::CLASSES;

/// The trees with each length of prefix, then those of each kind and class of names.
pub(super) struct Census<'m>(Table<'m, u32>);

impl<'m> Census<'m> {
    pub(super) const SIZE: Size = Size::table::<u32>(COUNTERS as u32);

    pub(super) fn new(block: &mut Block<'m>) -> Self {
        let counters = block.table(COUNTERS as u32);
        counters.resize(COUNTERS, 0).expect("the size that was taken");
        Self(counters)
    }

    #[inline]
    fn counter(kind: Kind, class: u8) -> usize {
        LENGTHS + kind as usize * Name::CLASSES + usize::from(class)
    }

    pub(super) fn count(&mut self, anchor: Anchor, change: i32) {
        let length = (anchor.kind == Kind::Prefix).then_some(usize::from(anchor.length) % LENGTHS);
        for counter in length.into_iter().chain([Self::counter(anchor.kind, anchor.class)]) {
            self.0[counter] = self.0[counter].wrapping_add_signed(change);
        }
    }

    #[inline]
    pub(super) fn may_have(&self, kind: Kind, name: Name) -> bool {
        self.0[Self::counter(kind, name.class())] != 0
    }

    #[inline]
    pub(super) fn may_have_prefix(&self, length: usize) -> bool {
        self.0[length % LENGTHS] != 0
    }

    #[cfg(test)]
    pub(super) fn is_empty(&self) -> bool {
        self.0.iter().all(|&count| count == 0)
    }
}
