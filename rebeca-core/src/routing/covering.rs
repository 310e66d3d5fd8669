//! Finds, among a neighbor's relays, one that covers a given relay.
//!
//! A filter that covers another matches whatever that one matches. So one such notification, a
//! witness, is looked up in the matching index, and only its few hits are compared.

use core::ops::ControlFlow;

use super::forest::Forest;
use super::grouping::Groups;
use super::lensing::cast;
use super::table::Entry;
use super::{Method, Neighbor, Routing, Turn};
use crate::filter::{Allowance, Filter, Witness};
use crate::index::Index;
use crate::memory::{NIL, Packed, Slab};
use crate::notification::Attributes;
use crate::scope::Lens;

const WITNESS_BYTES: usize = if cfg!(target_os = "none") { 128 } else { 1024 };

// Giving up is safe: the neighbor gets a filter that it could have done without.
const MOST_VISITS: u32 = 256;
/// Past this many, only sent relays are compared, since each covers all below it. Past twice as
/// many, none is.
const MOST_COMPARISONS: u32 = 16;
/// A relay with more below it goes only under a sent one.
const MOST_BELOW: usize = 64;

/// The search for a relay under which `relay` may go.
struct Search<'s, 'm, 'l> {
    entries: &'s Slab<'m, Entry<'m>>,
    forest: &'s Forest<'m>,
    groups: &'s Groups<'m>,
    lens: Option<Lens<'s, 'l>>,
    link: usize,
    relay: u32,
    /// Its tag and its filter, as the neighbor gets them.
    tag: &'s [u8],
    own: Filter<'s>,
    /// One that matches more will not do.
    is_identical: bool,
    work: &'s Allowance,
}

impl Search<'_, '_, '_> {
    fn is_other_root(&self, root: u32) -> bool {
        root != self.relay && self.forest.is_sent(self.link, root)
    }

    /// The members of a group that was sent are as good as roots.
    fn is_on_top(&self, parent: u32) -> bool {
        self.is_other_root(self.groups.group_of(parent).unwrap_or(parent))
    }

    /// A relay must not end up below itself. That is not left to the filters, which may be damaged.
    fn is_outside(&self, parent: u32) -> bool {
        let Self { forest, relay, .. } = *self;
        let mut below = core::iter::successors(Some(relay), |&it| forest.next_below(relay, it));
        self.is_on_top(parent)
            || (below.by_ref().take(MOST_BELOW).all(|it| it != parent) && below.next().is_none())
    }

    fn fits(&self, parent: u32) -> bool {
        let (entry, buffer) = (&self.entries[self.forest.relays[parent].entry], &mut None);
        cast(self.lens, self.link, entry, buffer).is_some_and(|it| {
            it.tag() == self.tag
                && it.filter.covers_within(self.own, self.work)
                && (!self.is_identical || self.own.covers_within(it.filter, self.work))
        }) && self.is_outside(parent)
    }

    /// If it is cut short by a crowd of overlapping filters, or has no sure witness to go by, those of
    /// the `likely` that are still sent are tried.
    fn run(&self, index: &mut Index<'_>, likely: [u32; 2]) -> Option<u32> {
        // A new filter that covers one sent relay often covers many, and then spares them the search.
        if let [_, last] = likely
            && cfg!(feature = "index")
            && !self.is_identical
            && self.forest.is_sent(self.link, self.relay)
            && self.is_other_root(last)
            && !self.groups.is_group(last)
            && self.fits(last)
        {
            return Some(last);
        }
        let (found, is_thorough) = self.by_witness(index);
        if found.is_some() || is_thorough {
            return found;
        }
        likely.into_iter().filter(|&it| self.is_other_root(it)).find_map(|it| self.at_root(it))
    }

    /// Also says whether every relay that could cover it was looked at.
    fn by_witness(&self, index: &mut Index<'_>) -> (Option<u32>, bool) {
        let Self { entries, forest, link, relay, .. } = *self;
        let mut buffer = [0; WITNESS_BYTES];
        let (witness, is_sure) = match self.own.witness(&mut buffer, self.work) {
            Witness::Found(attributes) => (attributes, true),
            Witness::Guess(attributes) => (attributes, false),
            Witness::Unsatisfiable | Witness::Unknown => (Attributes::default(), false),
        };
        let (mut visits, mut comparisons, mut found) = (0, 0, None);
        let mut is_cut_short = false;
        let visit = |slot| {
            visits += 1;
            if let Some(parent) =
                forest.find(link, slot).filter(|&parent| forest.can_cover(parent, relay))
                && (comparisons < MOST_COMPARISONS || self.is_on_top(parent))
                && (!is_sure || entries[forest.relays[parent].entry].filter().matches(witness))
            {
                comparisons += 1;
                found = self.fits(parent).then_some(parent);
            }
            is_cut_short = visits == MOST_VISITS || comparisons == 2 * MOST_COMPARISONS;
            if found.is_some() || is_cut_short {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        #[cfg(not(feature = "index"))]
        index.candidates(witness, visit);
        #[cfg(feature = "index")]
        index.candidates_ahead(witness, visit, |slot| {
            crate::memory::prefetch(entries[slot].filter().code().as_ptr());
            forest.prefetch(link, slot);
        });
        (found, is_sure && !is_cut_short)
    }

    fn at_root(&self, root: u32) -> Option<u32> {
        // Only its members are below a group.
        #[cfg(feature = "strategies")]
        if self.groups.is_group(root) {
            return self.forest.children_of(root).find(|&member| self.fits(member));
        }
        self.fits(root).then_some(root)
    }
}

impl Routing<'_> {
    /// A relay under which `relay` may go, and whether that is its twin. Filters that are hard to
    /// compare end the turn sooner.
    pub(super) fn seek_cover(
        &mut self,
        turn: &mut Turn<'_, '_, '_>,
        relay: u32,
    ) -> Option<(u32, bool)> {
        let work = &Allowance::ample();
        let found = self.find_cover(turn.lens, turn.link, relay, work);
        turn.toil += work.turn_steps();
        found
    }

    /// Whether a slight search, without a lens, finds such a relay.
    pub(super) fn is_plainly_covered(&mut self, link: usize, relay: u32) -> bool {
        self.find_cover(None, link, relay, &Allowance::slight()).is_some()
    }

    fn find_cover(
        &mut self,
        lens: Option<Lens<'_, '_>>,
        link: usize,
        relay: u32,
        work: &Allowance,
    ) -> Option<(u32, bool)> {
        let Neighbor { method, likely_covers, .. } = self.neighbors[link];
        let (forest, groups, entry) = (&self.forest, &self.groups, self.forest.relays[relay].entry);
        if method < Method::Identity || entry == NIL {
            return None;
        }
        let ((index, entries), buffer) = (self.table.split(), &mut None);
        let own = cast(lens, link, &entries[entry], buffer)?;
        let (tag, own, is_identical) = (own.tag(), own.filter, method == Method::Identity);
        let search =
            Search { entries, forest, groups, lens, link, relay, tag, own, is_identical, work };
        let parent = search.run(index, likely_covers.map(Packed::get))?;
        let root = groups.group_of(parent).unwrap_or(parent);
        if forest.is_sent(link, root) {
            self.neighbors[link].likely_covers[1] = Packed::new(root);
        }
        Some((parent, self.are_twins(relay, parent)))
    }
}
