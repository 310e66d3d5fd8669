//! The hash table from anchors to trees of postings. A group is the trees with one anchor.

use core::cell::Cell;
use core::ops::ControlFlow::{self, Break, Continue};

use super::census::Census;
use super::key::{Anchor, Axis, Interval, Kind, MAX_PREFIX, Name};
use super::postings::{Extent, MAX_POSTINGS, Postings};
use crate::memory::{Block, Buckets, Keyed, NIL, Size, Slab};
use crate::notification::{Attributes, Value};

/// A group with this many trees is full, since a notification that reaches it looks at them all.
const MAX_TREES: u32 = 8;
/// Company is counted up to this.
pub(super) const CROWD: u32 = 32;

type Axes = [Axis; 3];
const NO_AXES: Axes = [Axis::UNUSED; 3];

/// Where a posting goes.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) anchor: Anchor,
    pub(super) axes: Axes,
    pub(super) extent: Extent,
}

/// Never empty, so there are no more trees than postings.
struct Tree {
    anchor: Anchor,
    axes: Axes,
    root: u32,
    len: u32,
    next: u32,
    /// The latest search that reached it. A name that repeats must not repeat the work.
    search: Cell<u32>,
}

impl Keyed for Slab<'_, Tree> {
    #[inline]
    fn hash(&self, tree: u32) -> u32 {
        self[tree].anchor.hash
    }

    #[inline]
    fn next(&self, tree: u32) -> u32 {
        self[tree].next
    }

    fn set_next(&mut self, tree: u32, next: u32) {
        self[tree].next = next;
    }
}

pub(super) struct Groups<'m> {
    buckets: Buckets<'m>,
    trees: Slab<'m, Tree>,
    pub(super) postings: Postings<'m>,
    census: Census<'m>,
    pub(super) seed: u64,
}

impl<'m> Groups<'m> {
    pub(super) fn size(postings: u32) -> Size {
        let capacity = postings.min(MAX_POSTINGS);
        Buckets::size(capacity)
            + Slab::<Tree>::size(capacity)
            + Postings::size(capacity)
            + Census::SIZE
    }

    pub(super) fn new(block: &mut Block<'m>, postings: u32, seed: u64) -> Self {
        let capacity = postings.min(MAX_POSTINGS);
        Self {
            buckets: Buckets::new(block, capacity),
            trees: Slab::new(block, capacity),
            postings: Postings::new(block, capacity, seed),
            census: Census::new(block),
            seed,
        }
    }

    /// The first tree of a group that `is_wanted` accepts.
    #[inline]
    fn find(&self, anchor: Anchor, mut is_wanted: impl FnMut(&Tree) -> bool) -> Option<u32> {
        self.buckets.find(&self.trees, anchor.hash, |tree| {
            let tree = &self.trees[tree];
            tree.anchor == anchor && is_wanted(tree)
        })
    }

    fn tree_at(&self, place: &Place) -> Option<u32> {
        self.find(place.anchor, |tree| tree.axes == place.axes)
    }

    fn sum(&self, anchor: Anchor, count: fn(&Tree) -> u32) -> u32 {
        let mut sum = 0;
        self.find(anchor, |tree| {
            sum += count(tree);
            false
        });
        sum
    }

    /// The postings in a group.
    pub(super) fn population(&self, anchor: Anchor) -> u32 {
        self.sum(anchor, |tree| tree.len)
    }

    pub(super) fn has_room(&self, place: &Place) -> bool {
        self.tree_at(place).is_some() || self.sum(place.anchor, |_| 1) < MAX_TREES
    }

    /// The postings that a search would pass along with one at this place. From `CROWD` on they
    /// are not counted, and the answer is the size of the whole tree.
    pub(super) fn company(&self, place: &Place) -> u32 {
        let Some(tree) = self.tree_at(place).map(|tree| &self.trees[tree]) else { return 0 };
        let [first, second, _] = place.extent;
        let mut company = 0;
        let counted = self.postings.search(tree.root, &[first, second, Interval::ALL], |_| {
            company += 1;
            if company < CROWD { Continue(()) } else { Break(()) }
        });
        if counted.is_continue() { company } else { tree.len }
    }

    /// Gives the new posting, or changes nothing if there is none left.
    pub(super) fn post(&mut self, place: &Place, slot: u32, sibling: u32) -> Option<u32> {
        let posting = self.postings.create(slot, sibling, &place.extent)?;
        let number = self.tree_at(place).or_else(|| self.plant(place))?;
        let tree = &mut self.trees[number];
        tree.len += 1;
        self.postings.attach(number, &mut tree.root, posting);
        Some(posting)
    }

    fn plant(&mut self, &Place { anchor, axes, .. }: &Place) -> Option<u32> {
        let tree = Tree { anchor, axes, root: NIL, len: 0, next: NIL, search: Cell::new(0) };
        let tree = self.trees.insert(tree).ok()?;
        self.buckets.insert(&mut self.trees, tree);
        self.census.count(anchor, 1);
        Some(tree)
    }

    /// Removes a posting and the siblings that follow it.
    pub(super) fn withdraw(&mut self, mut posting: u32) {
        while posting != NIL {
            let number = self.postings.tree_of(posting);
            let tree = &mut self.trees[number];
            posting = self.postings.remove(&mut tree.root, posting);
            tree.len -= 1;
            if tree.len == 0 {
                self.census.count(tree.anchor, -1);
                self.buckets.remove(&mut self.trees, number);
                self.trees.remove(number);
            }
        }
    }

    /// Lets the numbers of searches start again from 1.
    pub(super) fn forget_searches(&mut self) {
        self.trees.iter().for_each(|(_, tree)| tree.search.set(0));
    }

    /// Visits the slots of the postings that these attributes reach: by equalities first, then
    /// by prefixes from the longest, then by presence. Each search has a new `number`.
    #[inline]
    pub(super) fn search(
        &self,
        number: u32,
        attributes: Attributes<'_>,
        visit: &mut impl FnMut(u32) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let named = || attributes.iter().map(|item| (Name::new(self.seed, item.name), item.value));
        let mut search = |anchor| self.search_group(number, anchor, attributes, visit);
        let (mut by_prefix, mut by_presence) = (false, false);
        for (name, value) in named() {
            if self.census.may_have(Kind::Equal, name) {
                search(Anchor::equal(name, name.identity(value)))?;
            }
            by_prefix |= self.census.may_have(Kind::Prefix, name);
            by_presence |= self.census.may_have(Kind::Present, name);
        }
        if by_prefix {
            for (name, value) in named() {
                if let (true, Value::Text(text)) = (self.census.may_have(Kind::Prefix, name), value)
                {
                    self.prefixes(name, text.0, &mut search)?;
                }
            }
        }
        if by_presence {
            let mut names = named().filter(|&(name, _)| self.census.may_have(Kind::Present, name));
            names.try_for_each(|(name, _)| search(Anchor::present(name)))?;
        }
        Continue(())
    }

    fn prefixes(
        &self,
        name: Name,
        text: &[u8],
        search: &mut impl FnMut(Anchor) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let lengths = (1..text.len().min(MAX_PREFIX) + 1).rev();
        for length in lengths.filter(|&length| self.census.may_have_prefix(length)) {
            if text.get(length).is_none_or(|&next| next == b'/') {
                search(Anchor::prefix(name, &text[..length], true))?;
            }
            search(Anchor::prefix(name, &text[..length], false))?;
        }
        Continue(())
    }

    fn search_group(
        &self,
        number: u32,
        anchor: Anchor,
        attributes: Attributes<'_>,
        visit: &mut impl FnMut(u32) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        // The tree without axes has the widest filters, and comes last.
        let mut widest = NIL;
        let stopped = self.find(anchor, |tree| {
            if tree.search.replace(number) == number {
                return false;
            }
            if tree.axes == NO_AXES {
                widest = tree.root;
                return false;
            }
            self.locate(tree.axes, attributes)
                .is_some_and(|at| self.postings.search(tree.root, &at, &mut *visit).is_break())
        });
        match (stopped, widest) {
            (Some(_), _) => Break(()),
            (None, NIL) => Continue(()),
            (None, root) => self.postings.search(root, &[Interval::ALL; 3], visit),
        }
    }

    /// Where the attributes lie on these axes, unless one is missing.
    #[inline]
    fn locate(&self, axes: Axes, attributes: Attributes<'_>) -> Option<Extent> {
        let mut extent = [Interval::ALL; 3];
        let mut missing = axes.map(|axis| axis != Axis::UNUSED);
        for attribute in attributes {
            let name = Name::new(self.seed, attribute.name);
            for (at, axis) in axes.into_iter().enumerate() {
                if axis.name() == name {
                    // Of two names with one hash, either may be the one that a filter means.
                    let is_first = core::mem::take(&mut missing[at]);
                    extent[at] = if is_first { axis.keys(attribute.value) } else { Interval::ALL };
                }
            }
        }
        (missing == [false; 3]).then_some(extent)
    }

    #[cfg(test)]
    pub(super) fn is_empty(&self) -> bool {
        self.trees.len() == 0 && self.postings.len() == 0 && self.census.is_empty()
    }
}
