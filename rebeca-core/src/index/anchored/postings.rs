//! Postings, and the interval trees that they form.
//!
//! A tree is a treap, in which each posting knows the highest end at or below it. Parent links
//! let every walk do without a stack. The order is by tag, then the tightest first: the greatest
//! `low`, the least `high`, the latest inserted.

use core::num::NonZeroU32;
use core::ops::ControlFlow;

use super::key::Interval;
use crate::memory::{Block, NIL, Size, Slab, mix};

/// Marks the `parent` of a root, which is the number of its tree.
const TREE: u32 = 1 << 31;
pub(super) const MAX_POSTINGS: u32 = TREE - 1;

const LEFT: usize = 0;
const RIGHT: usize = 1;

/// An interval on each axis of a tree. In a posting, the first is a point or the axis is unused.
pub(super) type Extent = [Interval; 3];

/// The upper half of a key, which is all that is kept on the first and the third axis.
#[inline]
fn coarse(key: u64) -> u32 {
    (key >> 32) as u32
}

/// Never zero, which leaves the slab a place for its own mark.
#[inline]
fn tag(key: u64) -> NonZeroU32 {
    NonZeroU32::MIN | coarse(key)
}

struct Posting {
    tag: NonZeroU32,
    low: u64,
    high: u64,
    third: [u32; 2],
    /// The greatest `high` of this posting and those below it.
    reach: u64,
    children: [u32; 2],
    parent: u32,
    slot: u32,
    /// The next posting of the same filter.
    sibling: u32,
}

impl Posting {
    fn order(&self) -> impl Ord + use<> {
        (self.tag, !self.low, self.high)
    }
}

pub(super) struct Postings<'m> {
    all: Slab<'m, Posting>,
    seed: u64,
}

impl<'m> Postings<'m> {
    pub(super) const fn size(capacity: u32) -> Size {
        Slab::<Posting>::size(capacity)
    }

    pub(super) fn new(block: &mut Block<'m>, capacity: u32, seed: u64) -> Self {
        Self { all: Slab::new(block, capacity), seed }
    }

    pub(super) fn len(&self) -> u32 {
        self.all.len()
    }

    pub(super) fn capacity(&self) -> u32 {
        self.all.capacity()
    }

    /// A posting that is in no tree yet, if there is room.
    pub(super) fn create(&mut self, slot: u32, sibling: u32, extent: &Extent) -> Option<u32> {
        let &[first, Interval { low, high }, third] = extent;
        let (tag, third) = (tag(first.low), [third.low, third.high].map(coarse));
        let (reach, children, parent) = (high, [NIL; 2], NIL);
        let posting = Posting { tag, low, high, third, reach, children, parent, slot, sibling };
        self.all.insert(posting).ok()
    }

    pub(super) fn attach(&mut self, tree: u32, root: &mut u32, new: u32) {
        let (order, high) = (self.all[new].order(), self.all[new].high);
        let (mut parent, mut side, mut below) = (TREE | tree, LEFT, *root);
        while below != NIL {
            let posting = &mut self.all[below];
            posting.reach = posting.reach.max(high);
            side = usize::from(order > posting.order());
            (parent, below) = (below, posting.children[side]);
        }
        self.adopt(root, parent, side, new);
        while parent & TREE == 0 && self.priority(new) > self.priority(parent) {
            self.lift(root, new);
            parent = self.all[new].parent;
        }
    }

    pub(super) fn tree_of(&self, mut at: u32) -> u32 {
        while at & TREE == 0 {
            at = self.all[at].parent;
        }
        at & !TREE
    }

    /// Takes a posting out of its tree and frees it. Gives its sibling.
    pub(super) fn remove(&mut self, root: &mut u32, old: u32) -> u32 {
        let heir = loop {
            match self.all[old].children {
                [NIL, only] | [only, NIL] => break only,
                [left, right] if self.priority(left) > self.priority(right) => {
                    self.lift(root, left)
                }
                [_, right] => self.lift(root, right),
            }
        };
        let Posting { mut parent, sibling, .. } = self.all[old];
        self.adopt(root, parent, self.side(old), heir);
        while parent & TREE == 0 && self.refresh(parent) {
            parent = self.all[parent].parent;
        }
        self.all.remove(old);
        sibling
    }

    fn priority(&self, at: u32) -> u64 {
        mix(self.seed, at.into())
    }

    /// Which child of its parent a posting is.
    #[inline]
    fn side(&self, at: u32) -> usize {
        let parent = self.all.get(self.all[at].parent);
        usize::from(parent.is_some_and(|parent| parent.children[RIGHT] == at))
    }

    fn adopt(&mut self, root: &mut u32, parent: u32, side: usize, child: u32) {
        *self.all.get_mut(parent).map_or(root, |parent| &mut parent.children[side]) = child;
        if let Some(child) = self.all.get_mut(child) {
            child.parent = parent;
        }
    }

    /// Rotates a posting into the place of its parent.
    fn lift(&mut self, root: &mut u32, at: u32) {
        let (parent, side) = (self.all[at].parent, self.side(at));
        self.adopt(root, self.all[parent].parent, self.side(parent), at);
        self.adopt(root, parent, side, self.all[at].children[side ^ 1]);
        self.adopt(root, at, side ^ 1, parent);
        self.all[at].reach = self.all[parent].reach;
        self.refresh(parent);
    }

    /// Works out a posting's `reach`, and says whether it changed.
    fn refresh(&mut self, at: u32) -> bool {
        let Posting { high, children, .. } = self.all[at];
        let below = children.iter().filter_map(|&child| self.all.get(child));
        let reach = below.fold(high, |reach, child| reach.max(child.reach));
        core::mem::replace(&mut self.all[at].reach, reach) != reach
    }

    /// Visits, in order, the slots of the postings that overlap `wanted` on every axis.
    #[inline]
    pub(super) fn search(
        &self,
        root: u32,
        wanted: &Extent,
        mut visit: impl FnMut(u32) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let &[tags, Interval { low, high }, third] = wanted;
        let (start, last_tag) = ((tag(tags.low), !high), tag(tags.high));
        let has_started = |posting: &Posting| (posting.tag, !posting.low) >= start;
        let reaching = |at| Some((at, self.all.get(at).filter(|posting| posting.reach >= low)?));
        let leftmost = |at| {
            let mut found = reaching(at)?;
            while has_started(found.1)
                && let Some(left) = reaching(found.1.children[LEFT])
            {
                found = left;
            }
            Some(found)
        };
        let mut next = leftmost(root);
        while let Some((at, posting)) = next.filter(|(_, posting)| posting.tag <= last_tag) {
            if (posting.third[0] <= coarse(third.high)) & (posting.third[1] >= coarse(third.low))
                && posting.high >= low
                && posting.low <= high
                && has_started(posting)
            {
                visit(posting.slot)?;
            }
            next = leftmost(posting.children[RIGHT]).or_else(|| self.after(at, posting));
        }
        ControlFlow::Continue(())
    }

    /// The posting that follows all of those at or below `at`.
    #[inline]
    fn after<'a>(&'a self, mut at: u32, mut posting: &'a Posting) -> Option<(u32, &'a Posting)> {
        loop {
            let child = at;
            (at, posting) = (posting.parent, self.all.get(posting.parent)?);
            if posting.children[LEFT] == child {
                return Some((at, posting));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::memory::test_block;

    fn extent(tag: u64, low: u64, high: u64) -> Extent {
        [Interval::point(tag << 40), Interval { low, high }, Interval::ALL]
    }

    fn postings(capacity: u32) -> Postings<'static> {
        Postings::new(&mut test_block(Postings::size(capacity)), capacity, 1)
    }

    /// The height below `at`, having checked the links, the priorities and the reaches.
    fn height(postings: &Postings, parent: u32, at: u32) -> u32 {
        let Some(posting) = postings.all.get(at) else { return 0 };
        let below = posting.children.iter().filter_map(|&child| postings.all.get(child));
        assert_eq!(posting.reach, below.map(|child| child.reach).fold(posting.high, u64::max));
        assert_eq!(posting.parent, parent);
        assert!(parent == TREE || postings.priority(parent) > postings.priority(at));
        let [left, right] = posting.children.map(|child| height(postings, at, child));
        1 + left.max(right)
    }

    proptest! {
        #![proptest_config(crate::seeded::config(256))]

        #[test]
        fn a_search_gives_what_a_sorted_list_does(
            steps in prop::collection::vec((0..48u32, 0..3u64, 0..12u64, 0..6u64), 0..200),
        ) {
            let (mut postings, mut root) = (postings(48), NIL);
            let mut list: Vec<(u32, u32, [u64; 3])> = Vec::new();
            for (slot, tag, low, width) in steps {
                if let Some(place) = list.iter().position(|item| item.0 == slot) {
                    postings.remove(&mut root, list.remove(place).1);
                } else {
                    let new = postings.create(slot, NIL, &extent(tag, low, low + width)).unwrap();
                    postings.attach(0, &mut root, new);
                    list.insert(0, (slot, new, [tag, low, low + width]));
                    list.sort_by_key(|&(.., [tag, low, high])| (tag, !low, high));
                }
                height(&postings, TREE, root);
                let mut found = Vec::new();
                let _ = postings.search(root, &extent(tag, low, low), |slot| {
                    found.push(slot);
                    ControlFlow::Continue(())
                });
                list.iter().for_each(|item| assert_eq!(postings.tree_of(item.1), 0));
                let hits = list.iter().filter(|(.., at)| at[0] == tag && at[1] <= low && low <= at[2]);
                prop_assert_eq!(found, hits.map(|item| item.0).collect::<Vec<_>>());
            }
        }
    }

    #[test]
    fn a_tree_stays_shallow_when_its_postings_come_sorted_or_equal() {
        for step in [0, 1] {
            let (mut postings, mut root) = (postings(1 << 14), NIL);
            for slot in 0..1 << 14 {
                let new = postings.create(slot, NIL, &extent(0, step * u64::from(slot), !0));
                postings.attach(0, &mut root, new.unwrap());
            }
            assert!(height(&postings, TREE, root) <= 3 * 14);
        }
    }

    #[test]
    fn a_posting_takes_56_bytes() {
        assert_eq!(Postings::size(100), Size::table::<[u64; 7]>(100));
    }
}
