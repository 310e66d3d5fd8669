//! Finds a closed slot, and the links to one neighbor, without a look at every link.

use crate::limits::Limits;
use crate::link::Link;
use crate::memory::{Block, Buckets, Keyed, NIL, Size, Table, mix};
use crate::notification::BrokerId;

/// Where a slot stands among those that have greeted.
#[derive(Clone, Copy)]
struct Filing {
    /// That of the last neighbor's id.
    hash: Option<u32>,
    next: u32,
}

impl Keyed for Table<'_, Filing> {
    fn hash(&self, slot: u32) -> u32 {
        self[slot as usize].hash.unwrap_or_default()
    }
    fn next(&self, slot: u32) -> u32 {
        self[slot as usize].next
    }
    fn set_next(&mut self, slot: u32, next: u32) {
        self[slot as usize].next = next;
    }
}

pub(super) struct Slots<'m> {
    filings: Table<'m, Filing>,
    buckets: Buckets<'m>,
    seed: u64,
    closed_count: usize,
    /// No slot below this one is closed.
    first_closed: usize,
}

impl<'m> Slots<'m> {
    pub(super) fn size(limits: &Limits) -> Size {
        Size::table::<Filing>(limits.links) + Buckets::size(limits.links)
    }

    pub(super) fn new(block: &mut Block<'m>, limits: &Limits, seed: u64) -> Self {
        let (filings, buckets) = (block.table(limits.links), Buckets::new(block, limits.links));
        Self { filings, buckets, seed, closed_count: 0, first_closed: 0 }
    }

    /// From the lowest on.
    pub(super) fn closed(&self, links: &[Link<'_>]) -> impl Iterator<Item = usize> {
        let slots = self.first_closed..links.len();
        slots.filter(|&slot| links[slot].state.is_none()).take(self.closed_count)
    }

    /// A link is about to be opened in a slot that is closed, or in a new one.
    pub(super) fn note_opening(&mut self, slot: usize, links: &[Link<'_>]) {
        if slot < self.filings.len() {
            let lowest = self.closed(links).next().unwrap_or(slot);
            (self.first_closed, self.closed_count) = (lowest, self.closed_count - 1);
        } else {
            let pushed = self.filings.push(Filing { hash: None, next: NIL });
            debug_assert!(pushed.is_ok());
        }
    }

    pub(super) fn note_closed(&mut self, slot: usize) {
        self.first_closed = if self.closed_count == 0 { slot } else { self.first_closed.min(slot) };
        self.closed_count += 1;
    }

    pub(super) fn note_greeting(&mut self, slot: usize, neighbor: BrokerId) {
        if self.filings[slot].hash.is_some() {
            self.buckets.remove(&mut self.filings, slot as u32);
        }
        self.filings[slot].hash = Some(self.hash(neighbor));
        self.buckets.insert(&mut self.filings, slot as u32);
    }

    /// The first, or the next, of some slots among which are all that this neighbor was the last in.
    pub(super) fn near(
        &self,
        neighbor: BrokerId,
        after: Option<usize>,
        _: &[Link<'_>],
    ) -> Option<usize> {
        let first = || self.buckets.first(self.hash(neighbor));
        let slot = after.map_or_else(first, |slot| self.filings[slot].next);
        (slot != NIL).then_some(slot as usize)
    }

    fn hash(&self, neighbor: BrokerId) -> u32 {
        mix(self.seed, neighbor.0) as u32
    }
}
