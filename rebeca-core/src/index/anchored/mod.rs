//! The index that files filters under anchors. The parent module says how it works.

mod census;
mod conjunction;
mod cost;
mod groups;
mod key;
#[cfg(feature = "advertisements")]
mod pivots;
mod plan;
mod postings;
#[cfg(feature = "advertisements")]
mod sieve;
#[cfg(test)]
mod tests;

use core::ops::ControlFlow;

use self::conjunction::Detail;
use self::groups::Groups;
#[cfg(feature = "advertisements")]
pub(crate) use self::pivots::Pivots;
use self::plan::Plan;
#[cfg(feature = "advertisements")]
pub(crate) use self::sieve::Sieve;
use crate::filter::Filter;
use crate::memory::{Block, Chains, Hook, NIL, Size, Table};
use crate::notification::Attributes;

/// The head of the scan list. A slot's hook is one more than its number.
const SCAN_LIST: Hook = 0;
/// In place of the first posting of a filter on the scan list.
const SCANNED: u32 = NIL - 1;

#[derive(Clone, Copy)]
struct Entry {
    /// `NIL` in a free slot, and for a filter that is always false.
    first_posting: u32,
    /// The latest search that visited the slot.
    search: u32,
}

pub(crate) struct Index<'m> {
    groups: Groups<'m>,
    entries: Table<'m, Entry>,
    scan_list: Chains<'m>,
    scanned: u32,
    search: u32,
}

impl<'m> Index<'m> {
    pub(crate) fn size(slots: u32, postings: u32) -> Size {
        Groups::size(postings) + Size::table::<Entry>(slots) + Chains::size(slots.saturating_add(1))
    }

    /// `seed` keys the hashes and shapes the trees, so neighbors should not be able to guess it.
    pub(crate) fn new(block: &mut Block<'m>, slots: u32, postings: u32, seed: u64) -> Self {
        let groups = Groups::new(block, postings, seed);
        let entries = block.table(slots);
        let mut scan_list = Chains::new(block, slots.saturating_add(1));
        scan_list.grow(SCAN_LIST);
        Self { groups, entries, scan_list, scanned: 0, search: 0 }
    }

    /// Puts a filter in a slot below the limit, in place of any that was there. When postings run
    /// short it gets a coarser anchor, or goes on the scan list.
    pub(crate) fn insert(&mut self, slot: u32, filter: Filter<'_>) {
        self.remove(slot);
        let free = Entry { first_posting: NIL, search: 0 };
        while self.entries.len() <= slot as usize && self.entries.push(free).is_ok() {}

        // The last postings go one to a filter, so that a few large sets do not leave the rest
        // to the scan list.
        let capacity = self.groups.postings.capacity();
        let reserve = (capacity / 8).min(self.entries.capacity() as u32);
        let spare = (capacity - self.postings_used()).saturating_sub(reserve);
        let first_posting = [(Detail::Fine, spare.max(1)), (Detail::Coarse, 1)]
            .into_iter()
            .find_map(|(detail, allowance)| {
                Plan::post(&mut self.groups, slot, filter.root(), detail, allowance)
            });
        self.entries[slot as usize].first_posting = first_posting.unwrap_or(SCANNED);
        if first_posting.is_none() {
            self.scan_list.grow(slot + 1);
            self.scan_list.push_front(SCAN_LIST, slot + 1);
            self.scanned += 1;
        }
    }

    /// Frees a slot, if it is in use.
    pub(crate) fn remove(&mut self, slot: u32) {
        let Some(entry) = self.entries.get_mut(slot as usize) else { return };
        match core::mem::replace(&mut entry.first_posting, NIL) {
            SCANNED => {
                self.scan_list.unlink(slot + 1);
                self.scanned -= 1;
            }
            first_posting => self.groups.withdraw(first_posting),
        }
    }

    /// Visits every slot whose filter matches, and some others, each once, until `visit` breaks.
    ///
    /// Tight filters tend to come first: by equality, prefix, presence, and last the scan list. In a
    /// tree the greatest lower bound leads, then the least upper bound, then the latest inserted.
    pub(crate) fn candidates(
        &mut self,
        attributes: Attributes<'_>,
        mut visit: impl FnMut(u32) -> ControlFlow<()>,
    ) {
        if self.search == u32::MAX {
            self.entries.iter_mut().for_each(|entry| entry.search = 0);
            self.groups.forget_searches();
            self.search = 0;
        }
        self.search += 1;
        let (entries, search) = (self.entries.as_mut_slice(), self.search);
        let mut visit_once = |slot: u32| {
            let is_new = core::mem::replace(&mut entries[slot as usize].search, search) != search;
            if is_new { visit(slot) } else { ControlFlow::Continue(()) }
        };
        if self.groups.search(search, attributes, &mut visit_once).is_continue() {
            let _ = self.scan_list.iter(SCAN_LIST).try_for_each(|hook| visit(hook - 1));
        }
    }

    pub(crate) fn postings_used(&self) -> u32 {
        self.groups.postings.len()
    }

    /// The filters on the scan list.
    #[cfg(test)]
    pub(crate) fn scanned(&self) -> u32 {
        self.scanned
    }
}
