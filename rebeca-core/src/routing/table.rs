//! The routing table: which destination wants what, and the index over it.

use core::ops::ControlFlow;

use crate::filter::Filter;
use crate::index::Index;
#[cfg(all(feature = "advertisements", feature = "index"))]
use crate::index::Pivots;
use crate::limits::{Limit, Limits};
use crate::link::Destination;
use crate::memory::{Blob, Block, Buckets, Chains, Heap, Keyed, NIL, Packed, Size, Slab, mix};
use crate::notification::Attributes;

/// The destination and the id of a merger: a filter that stands for a group of others at one
/// neighbor. It is not in the index, so it matches nothing here. No subscription has this slot.
const MERGER: (Destination, u32) = (Destination::Queue(0), u32::MAX);

/// Trying this many filters takes less than a search in the index.
#[cfg(feature = "index")]
const FEW_ENTRIES: u32 = 4;

pub(crate) struct Entry<'m> {
    /// The filter's code, then the extensions that came with it. `None` in a link's match-all
    /// entry, which has to fit when nothing else does.
    bytes: Option<Blob<'m>>,
    code_length: u16,
    pub(crate) destination: Destination,
    /// The neighbor's id for it, or the slot of the local subscription.
    pub(crate) id: u32,
    /// Dropped notifications that the neighbor has not been told of.
    pub(super) missed: u32,
    /// While a notification is matched: the next entry of this destination that it matched.
    pub(crate) next_hit: u32,
    next_in_bucket: Packed,
    /// The neighbor's restatement of its filters in or since which this one came.
    #[cfg(feature = "leases")]
    pub(super) epoch: u8,
}

impl Entry<'_> {
    #[inline]
    pub(crate) fn filter(&self) -> Filter<'_> {
        self.bytes.as_ref().map_or(Filter::TRUE, |bytes| Filter(&bytes[..self.code_length.into()]))
    }

    pub(crate) fn extensions(&self) -> &[u8] {
        self.bytes.as_ref().map_or(&[], |bytes| &bytes[self.code_length.into()..])
    }

    /// Its code and extensions.
    pub(super) fn bytes(&self) -> &[u8] {
        self.bytes.as_deref().unwrap_or(Filter::TRUE.code())
    }

    pub(super) fn length(&self) -> usize {
        self.bytes().len()
    }

    pub(crate) fn is_merger(&self) -> bool {
        cfg!(feature = "strategies") && (self.destination, self.id) == MERGER
    }

    pub(crate) fn is_match_all(&self) -> bool {
        self.bytes.is_none()
    }
}

struct Entries<'m> {
    slab: Slab<'m, Entry<'m>>,
    seed: u64,
}

impl Entries<'_> {
    fn hash_of(&self, destination: Destination, id: u32) -> u32 {
        let (Destination::Link(slot) | Destination::Queue(slot)) = destination;
        mix(self.seed, u64::from(slot) << 32 | u64::from(id)) as u32
    }
}

impl Keyed for Entries<'_> {
    fn hash(&self, slot: u32) -> u32 {
        self.hash_of(self.slab[slot].destination, self.slab[slot].id)
    }
    fn next(&self, slot: u32) -> u32 {
        self.slab[slot].next_in_bucket.get()
    }
    fn set_next(&mut self, slot: u32, next: u32) {
        self.slab[slot].next_in_bucket = Packed::new(next);
    }
}

pub(crate) struct RoutingTable<'m> {
    entries: Entries<'m>,
    index: Index<'m>,
    heap: Heap<'m>,
    /// Finds the entries that neighbors sent by their ids.
    by_id: Buckets<'m>,
    /// Each link's entries, those with unreported misses first. The first hooks are the heads.
    by_link: Chains<'m>,
    /// Only a table of advertisements has them.
    #[cfg(all(feature = "advertisements", feature = "index"))]
    pub(super) pivots: Option<Pivots<'m>>,
    links: u32,
    /// How many entries neighbors sent, and may send.
    remote: u32,
    max_remote: u32,
}

impl<'m> RoutingTable<'m> {
    /// Local subscriptions, match-all entries, mergers and routes have room of their own.
    pub(super) const fn slots(limits: &Limits) -> u32 {
        // A route that changes has two for a moment.
        let routes =
            if cfg!(feature = "sessions") && limits.sessions > 0 { limits.sessions + 1 } else { 0 };
        limits.entries + limits.subscriptions + limits.links + Self::most_mergers(limits) + routes
    }

    pub(super) const fn most_mergers(limits: &Limits) -> u32 {
        if cfg!(feature = "strategies") { limits.entries } else { 0 }
    }

    pub(crate) fn size(limits: &Limits) -> Size {
        let slots = Self::slots(limits);
        Slab::<Entry<'_>>::size(slots)
            + Index::size(slots, limits.postings)
            + Size::bytes(limits.filter_bytes as usize)
            + Buckets::size(limits.entries)
            + Chains::size(limits.links + slots)
    }

    pub(crate) fn new(block: &mut Block<'m>, limits: &Limits, seed: u64) -> Self {
        let slots = Self::slots(limits);
        let mut by_link = Chains::new(block, limits.links + slots);
        (0..limits.links).for_each(|head| by_link.grow(head));
        Self {
            entries: Entries { slab: Slab::new(block, slots), seed },
            index: Index::new(block, slots, limits.postings, seed),
            heap: Heap::new(block, limits.filter_bytes as usize),
            by_id: Buckets::new(block, limits.entries),
            by_link,
            #[cfg(all(feature = "advertisements", feature = "index"))]
            pivots: None,
            links: limits.links,
            remote: 0,
            max_remote: limits.entries,
        }
    }

    #[cfg(feature = "concepts")]
    pub(crate) fn next_hit(&mut self, slot: u32) -> &mut u32 {
        &mut self.entries.slab[slot].next_hit
    }

    pub(crate) fn entries(&self) -> &Slab<'m, Entry<'m>> {
        &self.entries.slab
    }

    pub(crate) fn remote_entries(&self) -> u32 {
        self.remote
    }

    pub(crate) fn postings_used(&self) -> u32 {
        self.index.postings_used()
    }

    pub(crate) fn filter_bytes_used(&self) -> u32 {
        self.heap.used() as u32
    }

    /// Adds a filter, or for `None` a link's match-all entry. `bytes` is the code, then extensions.
    pub(super) fn insert(
        &mut self,
        destination: Destination,
        id: u32,
        content: Option<(Filter<'_>, &[u8])>,
    ) -> Result<u32, Limit> {
        let is_remote = matches!(destination, Destination::Link(_)) && content.is_some();
        if (is_remote && self.remote == self.max_remote) || self.entries.slab.is_full() {
            return Err(Limit::Entries);
        }
        let stored = content.map(|(_, bytes)| self.heap.store(bytes).ok_or(Limit::FilterBytes));
        let filter = content.map_or(Filter::TRUE, |(filter, _)| filter);
        let entry = Entry {
            bytes: stored.transpose()?,
            code_length: filter.code().len() as u16,
            destination,
            id,
            missed: 0,
            next_hit: NIL,
            next_in_bucket: Packed::new(NIL),
            #[cfg(feature = "leases")]
            epoch: 0,
        };
        let slot = self.entries.slab.insert(entry).map_err(|_| Limit::Entries)?;
        if !self.entries.slab[slot].is_merger() {
            self.index.insert(slot, filter);
        }
        if let Destination::Link(link) = destination {
            self.by_link.grow(self.links + slot);
            self.by_link.push_back(link.into(), self.links + slot);
            #[cfg(all(feature = "advertisements", feature = "index"))]
            self.pivots.iter_mut().for_each(|pivots| pivots.insert(link, slot, filter));
        }
        if is_remote {
            self.remote += 1;
            self.by_id.insert(&mut self.entries, slot);
        }
        Ok(slot)
    }

    #[cfg(feature = "strategies")]
    pub(super) fn insert_merger(&mut self, filter: Filter<'_>, bytes: &[u8]) -> Option<u32> {
        self.insert(MERGER.0, MERGER.1, Some((filter, bytes))).ok()
    }

    #[cfg(feature = "leases")]
    pub(super) fn set_epoch(&mut self, slot: u32, epoch: u8) {
        self.entries.slab[slot].epoch = epoch;
    }

    /// Gives a neighbor's entry another filter. False if there is no room for it.
    #[cfg(feature = "tampering")]
    pub(super) fn alter(&mut self, slot: u32, filter: Filter<'_>) -> bool {
        let Some(bytes) = self.heap.store(filter.code()) else { return false };
        let entry = &mut self.entries.slab[slot];
        entry.code_length = filter.code().len() as u16;
        entry.bytes.replace(bytes).into_iter().for_each(|old| self.heap.free(old));
        self.index.insert(slot, filter);
        true
    }

    /// A link's entries, newest first, in a table that counts no misses.
    #[cfg(feature = "advertisements")]
    pub(super) fn newest_of(&self, link: usize) -> impl Iterator<Item = &Entry<'m>> {
        self.by_link.iter_back(link as u32).map(|hook| &self.entries.slab[hook - self.links])
    }

    /// Whether any of a link's advertisements that may overlap a filter passes a test. `None` unless
    /// those can be narrowed down to a few.
    #[cfg(feature = "advertisements")]
    #[cfg_attr(not(feature = "index"), expect(unused_variables, unused_mut))]
    pub(super) fn any_near(
        &self,
        link: usize,
        filter: Filter<'_>,
        mut passes: impl FnMut(&Entry<'_>) -> bool,
    ) -> Option<bool> {
        #[cfg(feature = "index")]
        if let Some(pivots) = &self.pivots {
            let visit = |slot| match passes(&self.entries.slab[slot]) {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            };
            return pivots.candidates(link as u16, filter, visit).map(|flow| flow.is_break());
        }
        None
    }

    pub(super) fn remove(&mut self, slot: u32) {
        let entry = &self.entries.slab[slot];
        if let Destination::Link(_) = entry.destination {
            if !entry.is_match_all() {
                self.remote -= 1;
                self.by_id.remove(&mut self.entries, slot);
            }
            self.by_link.unlink(self.links + slot);
        }
        self.index.remove(slot);
        #[cfg(all(feature = "advertisements", feature = "index"))]
        self.pivots.iter_mut().for_each(|pivots| pivots.remove(slot));
        if let Some(bytes) = self.entries.slab.remove(slot).and_then(|entry| entry.bytes) {
            self.heap.free(bytes);
        }
    }

    /// The entry that a neighbor sent under this id.
    pub(crate) fn find(&self, link: usize, id: u32) -> Option<u32> {
        let destination = Destination::Link(link as u16);
        self.by_id.find(&self.entries, self.entries.hash_of(destination, id), |slot| {
            let entry = &self.entries.slab[slot];
            (entry.destination, entry.id) == (destination, id)
        })
    }

    pub(super) fn first_of(&self, link: usize) -> Option<u32> {
        self.by_link.first(link as u32).map(|hook| hook - self.links)
    }

    /// The entry after `last` among those of a link, or for `None` among the broker's own.
    #[cfg(feature = "scopes")]
    pub(super) fn next_from(&self, link: Option<usize>, last: Option<u32>) -> Option<u32> {
        let Some(link) = link else {
            let is_own =
                |it: &Entry<'_>| matches!(it.destination, Destination::Queue(_)) && !it.is_merger();
            let mut slots = last.map_or(0, |last| last + 1)..self.entries.slab.end();
            return slots.find(|&slot| self.entries.slab.get(slot).is_some_and(is_own));
        };
        self.by_link
            .next(last.map_or(link as u32, |last| self.links + last))
            .checked_sub(self.links)
    }

    /// Visits every entry that notifications are matched with.
    #[cfg(feature = "scopes")]
    pub(crate) fn visit_all(
        &mut self,
        mut visit: impl FnMut(u32, &mut Entry<'m>) -> ControlFlow<()>,
    ) {
        _ = (0..self.entries.slab.end()).try_for_each(|slot| {
            match self.entries.slab.get_mut(slot) {
                Some(entry) if !entry.is_merger() => visit(slot, entry),
                _ => ControlFlow::Continue(()),
            }
        });
    }

    /// Visits, once each, the entries that may match. The visitor evaluates those it cares for.
    #[inline]
    pub(crate) fn candidates(
        &mut self,
        attributes: Attributes<'_>,
        mut visit: impl FnMut(u32, &mut Entry<'m>) -> ControlFlow<()>,
    ) {
        self.search(attributes, |slot, entry, _| visit(slot, entry));
    }

    /// The same, and tells the visitor whether an entry is sure to match, so that it need not evaluate it.
    #[inline(always)]
    pub(crate) fn search(
        &mut self,
        attributes: Attributes<'_>,
        mut visit: impl FnMut(u32, &mut Entry<'m>, bool) -> ControlFlow<()>,
    ) {
        let slab = &mut self.entries.slab;
        #[cfg(not(feature = "index"))]
        self.index.candidates(attributes, |slot| visit(slot, &mut slab[slot], false));
        #[cfg(feature = "index")]
        if slab.end() <= FEW_ENTRIES {
            for slot in 0..slab.end() {
                if let Some(entry) = slab.get_mut(slot).filter(|entry| !entry.is_merger())
                    && visit(slot, entry, false).is_break()
                {
                    break;
                }
            }
        } else {
            self.index.search(attributes, &mut |mut found| {
                found.preview().for_each(|slot| slab.prefetch(slot));
                found.try_for_each(|(slot, is_sure)| visit(slot, &mut slab[slot], is_sure))
            });
        }
    }

    /// The index and the entries, for a search that compares entries with one another.
    #[cfg(any(feature = "covering", feature = "index"))]
    pub(crate) fn split(&mut self) -> (&mut Index<'m>, &Slab<'m, Entry<'m>>) {
        (&mut self.index, &self.entries.slab)
    }

    /// Notes, for an entry of a link, that its neighbor has to be told of dropped notifications.
    pub(crate) fn add_missed(&mut self, link: usize, slot: u32, count: u32) {
        let entry = &mut self.entries.slab[slot];
        entry.missed = entry.missed.saturating_add(count);
        self.by_link.push_front(link as u32, self.links + slot);
    }

    /// Hands a link's unreported misses to `report`, as entry and count, while that takes them.
    /// True if none is left.
    pub(super) fn report_missed(
        &mut self,
        link: usize,
        mut report: impl FnMut(&Entry<'m>, u32) -> bool,
    ) -> bool {
        while let Some(slot) =
            self.first_of(link).filter(|&slot| self.entries.slab[slot].missed > 0)
        {
            let entry = &mut self.entries.slab[slot];
            if !report(entry, entry.missed) {
                return false;
            }
            entry.missed = 0;
            self.by_link.push_back(link as u32, self.links + slot);
        }
        true
    }
}
