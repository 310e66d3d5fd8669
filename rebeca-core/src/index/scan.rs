//! The index of a tiny device: a byte for each slot, and every filter is a candidate.

use core::ops::ControlFlow;

use crate::filter::Filter;
use crate::memory::{Block, Size, Table, grow_to};
use crate::notification::Attributes;

pub(crate) struct Index<'m> {
    used: Table<'m, bool>,
}

impl<'m> Index<'m> {
    pub(crate) const fn size(slots: u32, _postings: u32) -> Size {
        Size::table::<bool>(slots)
    }

    pub(crate) fn new(block: &mut Block<'m>, slots: u32, _postings: u32, _seed: u64) -> Self {
        Self { used: block.table(slots) }
    }

    pub(crate) fn insert(&mut self, slot: u32, _filter: Filter<'_>) {
        grow_to(self.used, slot as usize);
        self.used[slot as usize] = true;
    }

    #[cfg(feature = "scopes")]
    #[cfg_attr(feature = "index", expect(dead_code))]
    #[inline(always)]
    pub(crate) fn file(&mut self, slot: u32, filter: Filter<'_>, _is_exact: bool) {
        self.insert(slot, filter);
    }

    pub(crate) fn remove(&mut self, slot: u32) {
        if let Some(used) = self.used.get_mut(slot as usize) {
            *used = false;
        }
    }

    pub(crate) fn candidates(
        &mut self,
        _attributes: Attributes<'_>,
        visit: impl FnMut(u32) -> ControlFlow<()>,
    ) {
        let _ = self.slots().rev().try_for_each(visit);
    }

    pub(crate) fn postings_used(&self) -> u32 {
        0
    }

    #[cfg(test)]
    pub(crate) fn scanned(&self) -> u32 {
        self.slots().count() as u32
    }

    fn slots(&self) -> impl DoubleEndedIterator<Item = u32> {
        self.used.iter().enumerate().filter(|(_, used)| **used).map(|(slot, _)| slot as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::test_block;

    #[test]
    fn every_filter_in_place_is_a_candidate_until_the_visitor_stops() {
        let mut index = Index::new(&mut test_block(Index::size(4, 0)), 4, 0, 0);
        let first = |index: &mut Index, wanted| {
            let mut slots = Vec::new();
            index.candidates(Attributes::default(), |slot| {
                slots.push(slot);
                if slots.len() < wanted {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            });
            slots
        };
        index.remove(0);
        (0..4).for_each(|slot| index.insert(slot, Filter::TRUE));
        index.remove(2);
        assert_eq!((first(&mut index, 9), index.scanned()), (vec![3, 1, 0], 3));
        index.insert(2, Filter::TRUE);
        assert_eq!((first(&mut index, 2), index.postings_used()), (vec![3, 2], 0));
    }
}
