//! What is remembered of keys and publishers, in one table of `limits.keys` records.

use super::alarms::Alarms;
use super::separation::Passage;
use super::{KeyValue, Policies};
use crate::memory::{Block, Buckets, Chains, Hook, Keyed, NIL, Size, Slab};
use crate::notification::{BrokerId, NotificationId};
use crate::time::{Duration, Instant};

/// One value of a subscription's key.
#[derive(Clone, Copy)]
pub(super) struct Key {
    pub(super) value: KeyValue,
    pub(super) is_overdue: bool,
    pub(super) is_miss_untold: bool,
    /// The owner, and its strength.
    pub(super) owner: Option<(BrokerId, u32)>,
    /// The last notification that was delivered.
    pub(super) last: Option<(Passage, NotificationId)>,
}

/// One publisher, as a subscription sees it.
#[derive(Clone, Copy)]
pub(super) struct Publisher {
    pub(super) id: BrokerId,
    pub(super) lease: Duration,
    pub(super) is_alive: bool,
    pub(super) was_told_alive: bool,
    pub(super) unmet: Policies,
    pub(super) told_unmet: Policies,
}

#[derive(Clone, Copy)]
pub(super) enum State {
    Key(Key),
    Publisher(Publisher),
    /// The last notification of one key and one publisher that passed a neighbor's separation.
    Thinned(Passage),
}

pub(super) struct Record {
    /// A keyed hash of what it is about, which stands for that.
    identity: u64,
    next_in_bucket: u32,
    /// `NIL` if it is a neighbor's.
    pub(super) watch: u32,
    pub(super) heard: Instant,
    pub(super) state: State,
}

impl Keyed for Slab<'_, Record> {
    fn hash(&self, slot: u32) -> u32 {
        self[slot].identity as u32
    }
    fn next(&self, slot: u32) -> u32 {
        self[slot].next_in_bucket
    }
    fn set_next(&mut self, slot: u32, next: u32) {
        self[slot].next_in_bucket = next;
    }
}

// The heads of lists: subscriptions' records and neighbors', each longest silent first, and those
// with news.
const OWN: Hook = 0;
const NEIGHBORS: Hook = 1;
const NEWS: Hook = 2;
const HEADS: Hook = 3;

/// Each number has hooks for the record and a head for the watch of that number, side by side, so
/// that memory is touched as either table grows.
#[derive(Clone, Copy)]
enum Tie {
    Age,
    News,
    Sibling,
    WatchHead,
}

const TIES: u32 = 4;

const fn hook(number: u32, tie: Tie) -> Hook {
    HEADS + number * TIES + tie as u32
}

pub(super) struct Records<'m> {
    pub(super) slab: Slab<'m, Record>,
    buckets: Buckets<'m>,
    chains: Chains<'m>,
    pub(super) alarms: Alarms<'m>,
    /// Records of subscriptions that had to make way.
    pub(super) forgotten: u64,
}

impl<'m> Records<'m> {
    pub(super) fn size(keys: u32, watches: u32) -> Size {
        Slab::<Record>::size(keys)
            + Buckets::size(keys)
            + Chains::size(hook(keys + watches, Tie::Age))
            + Alarms::size(keys)
    }

    pub(super) fn new(block: &mut Block<'m>, keys: u32, watches: u32) -> Self {
        let mut chains = Chains::new(block, hook(keys + watches, Tie::Age));
        chains.grow(HEADS - 1);
        let (slab, buckets) = (Slab::new(block, keys), Buckets::new(block, keys));
        Self { slab, buckets, chains, alarms: Alarms::new(block, keys), forgotten: 0 }
    }

    fn first(&self, head: Hook) -> Option<u32> {
        self.chains.first(head).map(|hook| (hook - HEADS) / TIES)
    }

    pub(super) fn find(&self, identity: u64) -> Option<u32> {
        self.buckets.find(&self.slab, identity as u32, |slot| self.slab[slot].identity == identity)
    }

    /// In a full table, a subscription's record takes the place of a neighbor's, which only saves
    /// traffic, or else of the one that has been silent longest. A neighbor's finds no room.
    pub(super) fn insert(
        &mut self,
        identity: u64,
        watch: u32,
        state: State,
        now: Instant,
    ) -> Option<u32> {
        if self.slab.is_full() && watch != NIL {
            let spare = self.first(NEIGHBORS);
            self.forgotten += u64::from(spare.is_none());
            self.remove(spare.or(self.first(OWN))?);
        }
        let record = Record { identity, next_in_bucket: NIL, watch, heard: now, state };
        let slot = self.slab.insert(record).ok()?;
        self.buckets.insert(&mut self.slab, slot);
        self.chains.grow(hook(slot, Tie::WatchHead));
        self.note_heard(slot, now);
        if watch != NIL {
            self.chains.grow(hook(watch, Tie::WatchHead));
            self.chains.push_back(hook(watch, Tie::WatchHead), hook(slot, Tie::Sibling));
        }
        Some(slot)
    }

    pub(super) fn note_heard(&mut self, slot: u32, now: Instant) {
        self.slab[slot].heard = now;
        let list = if self.slab[slot].watch == NIL { NEIGHBORS } else { OWN };
        self.chains.push_back(list, hook(slot, Tie::Age));
    }

    pub(super) fn remove(&mut self, slot: u32) {
        for tie in [Tie::Age, Tie::News, Tie::Sibling] {
            self.chains.unlink(hook(slot, tie));
        }
        self.alarms.set(slot, Instant::NEVER);
        self.buckets.remove(&mut self.slab, slot);
        self.slab.remove(slot);
    }

    pub(super) fn remove_all_of(&mut self, watch: u32) {
        self.chains.grow(hook(watch, Tie::WatchHead));
        while let Some(slot) = self.first(hook(watch, Tie::WatchHead)) {
            self.remove(slot);
        }
    }

    pub(super) fn note_news(&mut self, slot: u32) {
        if self.chains.is_alone(hook(slot, Tie::News)) {
            self.chains.push_back(NEWS, hook(slot, Tie::News));
        }
    }

    #[inline]
    pub(super) fn first_with_news(&self) -> Option<u32> {
        self.first(NEWS)
    }

    pub(super) fn note_told(&mut self, slot: u32) {
        self.chains.unlink(hook(slot, Tie::News));
    }
}
