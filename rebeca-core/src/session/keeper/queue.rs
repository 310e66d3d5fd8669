//! A session's queue in the store, and the counts that go with it.

use core::mem;
use core::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::Keeper;
use super::tries::Tries;
use crate::delivery::Overflow;
use crate::encoding::Writer;
use crate::reliable::{Hindrance, stream_of};
use crate::session::letter::Item;
use crate::store::Shelf;
use crate::wire::Carried;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Ledger {
    pub(super) count: u64,
    pub(super) bytes: u64,
    /// The positions of the first and the last in the queue, unless it is empty.
    pub(super) head: u64,
    pub(super) tail: u64,
    /// One bit, by `stream_bit`, for each publisher with reliable notifications in the queue.
    pub(super) streams: u64,
    /// How many were dropped here or, at the home, anywhere.
    pub(super) missed: u64,

    // The rest is used only at the home.
    /// How many misses the subscribers have been told of.
    pub(super) told: u64,
    pub(super) holder: u64,
    pub(super) recoveries: u32,
    pub(super) acknowledged: u64,
    /// The last that the holder is known to have been given.
    pub(super) seen: u64,
    /// Those up to here may have been delivered before.
    pub(super) doubted: u64,
    pub(super) tries: Tries,
    /// The holder has been heard lately. If not, this is when it last was, on the store's clock.
    pub(super) is_held: bool,
    pub(super) heard: u64,
    pub(super) has_left: bool,
    /// The history that a reader reads.
    pub(super) history: u64,
    /// The last position in that which it has passed, or that a history has filed under its key.
    pub(super) passed: u64,
}

pub(super) const fn stream_bit(stream: u64) -> u64 {
    1 << (stream % 64)
}

impl Keeper<'_> {
    fn is_within_bound(&self, slot: u32, size: usize) -> bool {
        let (bytes, most) =
            (self.sessions[slot].ledger.bytes, self.sessions[slot].bounds.max_bytes);
        // A history is thinned out afterwards.
        let is_unbound = most == 0 || (self.sessions[slot].is_history && self.is_home(slot));
        is_unbound || bytes == 0 || bytes + size as u64 <= most
    }

    /// Whether an item of this size has to wait for the session's subscriber.
    pub(super) fn is_blocking(&self, slot: u32, size: usize) -> bool {
        self.sessions[slot].bounds.overflow == Overflow::Block && !self.is_within_bound(slot, size)
    }

    /// What keeps a reliable notification of this length from the `hits`.
    pub(crate) fn obstacle(&self, length: usize) -> Option<Hindrance> {
        let size = Item::BYTES + length;
        let is_full = !self.hits.is_empty()
            && (self.journal.room() < size
                || self.hits.iter().any(|&it| self.is_blocking(it, size)));
        match self.has_overflowed {
            true => Some(Hindrance::TooManySessions),
            false => is_full.then_some(Hindrance::Full),
        }
    }

    /// Queues a notification that has entered at this broker. One from an `intake` is reliable, and
    /// has met no obstacle.
    pub(crate) fn collect(&mut self, slot: u32, intake: Option<usize>, carried: &Carried<'_>) {
        let size = Item::BYTES + carried.length();
        let is_lost =
            intake.is_none() && (self.journal.room() < size || self.is_blocking(slot, size));
        if is_lost || size > self.scratch.capacity() {
            return self.miss(slot, 1);
        }
        let tenure = intake.map_or(0, |it| self.intakes[it].tenure);
        let is_unsure = self.sessions[slot].is_unsure;
        let item = Item { tenure, intake: intake.unwrap_or(0) as u16, is_unsure };
        let stream = stream_of(&carried.envelope.id);
        if tenure != 0 && self.is_home(slot) {
            let key = (self.sessions[slot].id, stream);
            let mut mark = self.marks.get(&mut self.journal, key);
            let is_new = mark.admit(tenure, self.book.address, carried.envelope.id.sequence);
            self.marks.set(&mut self.journal, key, (self.book.clock, mark));
            self.dirty.insert(slot as usize);
            if !is_new {
                return;
            }
        }
        if !self.make_way(slot, size) {
            return;
        }
        let mut scratch = mem::take(&mut self.scratch);
        let mut writer = Writer::new(scratch.get_mut(0..size));
        writer.put(&item);
        carried.write(&mut writer);
        self.push(slot, scratch.get(0..size), if tenure == 0 { 0 } else { stream_bit(stream) });
        self.scratch = scratch;
        if let Some(intake) = intake.filter(|_| !self.is_durable) {
            self.intakes[intake].outstanding += 1;
        }
    }

    pub(crate) fn miss(&mut self, slot: u32, count: u64) {
        let session = &mut self.sessions[slot];
        session.ledger.missed = session.ledger.missed.saturating_add(count);
        session.holder.owes_standing = true;
        self.dirty.insert(slot as usize);
    }

    /// Applies the bound of a session that does not block. False if the new item is dropped.
    pub(super) fn make_way(&mut self, slot: u32, size: usize) -> bool {
        while !self.is_within_bound(slot, size) {
            match self.sessions[slot].bounds.overflow {
                Overflow::Block => break,
                Overflow::DropOldest => self.drop_head(slot),
                Overflow::DropNewest => {
                    self.miss(slot, 1);
                    return false;
                }
            }
        }
        true
    }

    pub(super) fn drop_head(&mut self, slot: u32) {
        self.remove_through(slot, self.sessions[slot].ledger.head);
        self.miss(slot, 1);
    }

    pub(super) fn push(&mut self, slot: u32, item: &[u8], streams: u64) {
        let position = self.tick();
        let session = &mut self.sessions[slot];
        let ledger = &mut session.ledger;
        self.has_history_steps |= session.is_history;
        self.journal.put(Shelf::Queues.key(session.id, position), &[item]);
        if ledger.count == 0 {
            ledger.head = position;
        }
        (ledger.count, ledger.bytes) = (ledger.count + 1, ledger.bytes + item.len() as u64);
        (ledger.tail, ledger.streams) = (position, ledger.streams | streams);
        self.dirty.insert(slot as usize);
    }

    /// Removes the items up to a position, and gives their bytes.
    pub(super) fn remove_through(&mut self, slot: u32, through: u64) -> u64 {
        let session = &mut self.sessions[slot];
        let (ledger, is_durable) = (&mut session.ledger, self.is_durable);
        if ledger.count == 0 || through < ledger.head {
            return 0;
        }
        let (before, first, mut next) = (ledger.bytes, ledger.head, None);
        if through < ledger.tail || !is_durable {
            self.journal.scan(
                Shelf::Queues.range(session.id, first, u64::MAX),
                &mut |key, value| {
                    if key.position > through {
                        next = Some(key.position);
                        return ControlFlow::Break(());
                    }
                    ledger.count = ledger.count.saturating_sub(1).max(1);
                    ledger.bytes = ledger.bytes.saturating_sub(value.len() as u64);
                    if let Some((item, _)) =
                        Item::read(value).filter(|it| !is_durable && it.0.tenure != 0)
                    {
                        self.intakes[usize::from(item.intake)].release(key.position);
                    }
                    ControlFlow::Continue(())
                },
            );
        }
        match next {
            Some(position) => ledger.head = position,
            None => (ledger.count, ledger.bytes, ledger.streams) = (0, 0, 0),
        }
        self.journal.remove(Shelf::Queues.range(session.id, first, through));
        self.dirty.insert(slot as usize);
        before - ledger.bytes
    }

    /// Copies the first item into `scratch`, and gives its length.
    pub(super) fn copy_head(&mut self, slot: u32) -> Option<usize> {
        let session = &self.sessions[slot];
        self.journal.copy(Shelf::Queues.key(session.id, session.ledger.head), &mut self.scratch)
    }
}
