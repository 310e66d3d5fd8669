//! At a session's home: takes the keepers' parcels in order, once each, and says when they are safe.

use serde::{Deserialize, Serialize};

use super::Keeper;
use super::queue::stream_bit;
use crate::reliable::stream_of;
use crate::session::Roads;
use crate::session::letter::{FeedReceipt, Item, Letter, Parcel, Refusal};
use crate::wire::Carried;

/// How far one keeper's queue has arrived, and how many that keeper has dropped.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Cursor {
    position: u64,
    missed: u64,
}

/// A receipt that waits for a round to end.
#[derive(Clone, Copy)]
pub(super) struct Owed {
    keeper: u64,
    receipt: FeedReceipt,
    round: u64,
}

impl Keeper<'_> {
    pub(crate) fn handle_parcel(&mut self, parcel: &Parcel, item: &[u8]) {
        let Some(slot) = self.find(parcel.session).filter(|&slot| self.is_home(slot)) else {
            return;
        };
        if parcel.round < self.sessions[slot].edition.created {
            return;
        }
        let (keeper, key) = (parcel.address.from, (parcel.session, parcel.address.from));
        let before = self.cursors.get(&mut self.journal, key);
        let mut cursor = Cursor { missed: before.missed.max(parcel.count), ..before };
        let mut refusal = (parcel.previous > before.position).then_some(Refusal::Gap);
        if refusal.is_none() && parcel.position > before.position {
            refusal = self.take_item(slot, keeper, item).err();
            cursor.position = refusal.map_or(parcel.position, |_| before.position);
        }
        if cursor.missed > before.missed {
            self.miss(slot, cursor.missed - before.missed);
        }
        if cursor != before {
            self.cursors.set(&mut self.journal, key, (self.book.clock, cursor));
            self.dirty.insert(slot as usize);
        }
        let refused = refusal.map(|refusal| (parcel.round, refusal));
        self.owe(
            keeper,
            FeedReceipt { session: parcel.session, position: cursor.position, refused },
        );
    }

    fn take_item(&mut self, slot: u32, keeper: u64, bytes: &[u8]) -> Result<(), Refusal> {
        let (item, record) = Item::read(bytes).ok_or(Refusal::TooLarge)?;
        let id = Carried::read(record).ok_or(Refusal::TooLarge)?.envelope.id;
        // Two stores that are full of what is for each other would wait for ever.
        let has_room = self.journal.room() >= bytes.len() || self.sessions[slot].ledger.count == 0;
        let is_full = !has_room || self.is_blocking(slot, bytes.len());
        let (key, mut is_new) = ((self.sessions[slot].id, stream_of(&id)), true);
        if item.tenure != 0 {
            let mut mark = self.marks.get(&mut self.journal, key);
            is_new = mark.admit(item.tenure, keeper, id.sequence);
            if !(is_new && is_full) {
                self.marks.set(&mut self.journal, key, (self.book.clock, mark));
            }
        }
        if is_new && is_full {
            return Err(Refusal::Full);
        } else if is_new && self.make_way(slot, bytes.len()) {
            self.push(slot, bytes, if item.tenure == 0 { 0 } else { stream_bit(key.1) });
        }
        Ok(())
    }

    /// One that finds no room is asked for again.
    fn owe(&mut self, keeper: u64, receipt: FeedReceipt) {
        let round = self.covering_round();
        let is_same = |it: &&mut Owed| {
            (it.keeper, it.receipt.session, it.round) == (keeper, receipt.session, round)
        };
        match self.owed.iter_mut().rev().take(8).find(is_same) {
            Some(Owed { receipt: earlier, .. }) => {
                // The gaps behind a refusal must not hide its cause.
                let is_current =
                    |old: &(u64, Refusal)| receipt.refused.is_none_or(|new| new.0 <= old.0);
                *earlier = FeedReceipt {
                    refused: earlier.refused.filter(is_current).or(receipt.refused),
                    ..receipt
                };
            }
            None => _ = self.owed.push(Owed { keeper, receipt, round }),
        }
    }

    pub(super) fn owes_round(&self) -> bool {
        self.owed.last().is_some_and(|it| it.round > self.rounds)
    }

    pub(super) fn send_receipts(&mut self, roads: &mut Roads<'_, '_>) {
        if self.owed.first().is_some_and(|it| it.round <= self.rounds) {
            self.owed.retain(|it| {
                it.round > self.rounds
                    || !roads.send(it.keeper, Letter::Receipt(it.receipt))
                        && roads.is_busy(it.keeper)
            });
        }
    }
}
