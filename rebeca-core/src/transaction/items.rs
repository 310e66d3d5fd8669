//! The notifications that transactions hold, and the order in which their copies are published.

use core::mem;

use super::{Error, Log, Party, Production, State, TransactionId};
use crate::encoding::{Reader, Writer};
use crate::limits::Limit;
use crate::memory::{Blob, NIL, mix};
use crate::notification::Attributes;
use crate::store::StoreKey;
use crate::wire::{Phase, Stamp};

/// What the outbox adds to a notification, and a store to its values, with room to spare.
const STORE_OVERHEAD: usize = 256;

pub(super) struct Item<'m> {
    next: u32,
    index: u32,
    is_independent: bool,
    is_stored: bool,
    /// As in the store. It is `None` while it is being published.
    content: Option<Blob<'m>>,
}

/// One copy of an item, on its way to the outbox.
pub(crate) struct Parting<'m> {
    at: usize,
    slot: u32,
    content: Blob<'m>,
    pub(crate) stamp: Option<Stamp>,
    /// What leaves the store as this enters it.
    pub(crate) removal: Option<StoreKey>,
}

impl Parting<'_> {
    pub(crate) fn content(&self) -> (Attributes<'_>, &[u8]) {
        split(&self.content).map(|it| (Attributes(it.1), it.2)).unwrap_or_default()
    }
}

/// Whether an item is independent, its attributes and its payload.
pub(super) fn split(content: &[u8]) -> Option<(bool, &[u8], &[u8])> {
    let mut reader = Reader(content);
    Some((reader.take()?, reader.prefixed()?, reader.0))
}

impl<'m> Party<'m> {
    pub(super) fn name_of(&self, id: TransactionId) -> u64 {
        mix(mix(0, self.salt.into()), id.0)
    }

    pub(crate) fn add(
        &mut self,
        id: TransactionId,
        (attributes, payload): (Attributes<'_>, &[u8]),
        production: Production,
    ) -> Result<(), Error> {
        let (at, is_independent) = (self.find_active(id)?, production == Production::Independent);
        let write = |writer: &mut Writer<'_>| {
            writer.byte(is_independent.into());
            writer.prefixed(attributes.0);
            writer.bytes(payload);
        };
        let appended = self.append(at, self.table[at].count, (is_independent, false), &write);
        if appended.is_err() && self.items.len() > 0 && self.claims.is_reaction(id) {
            self.lacked = appended.err();
        }
        appended.map_err(Error::Limit)
    }

    pub(super) fn append(
        &mut self,
        at: usize,
        index: u32,
        (is_independent, is_stored): (bool, bool),
        write: &dyn Fn(&mut Writer<'_>),
    ) -> Result<(), Limit> {
        if self.items.is_full() {
            return Err(Limit::TransactionItems);
        }
        let content = self.heap.write(write).ok_or(Limit::TransactionBytes)?;
        self.longest = content.len().max(if self.items.len() == 0 { 0 } else { self.longest });
        let item = Item { next: NIL, index, is_independent, is_stored, content: Some(content) };
        let slot = self.items.insert(item).map_err(|_| Limit::TransactionItems)?;
        let it = &mut self.table[at];
        match mem::replace(&mut it.last, slot) {
            NIL => it.first = slot,
            last => self.items[last].next = slot,
        }
        if !is_stored {
            for cursor in [&mut it.unstored, &mut it.unsent] {
                *cursor = if *cursor == NIL { slot } else { *cursor };
            }
        }
        (it.count, it.independent) =
            (index.saturating_add(1), it.independent + u32::from(is_independent));
        Ok(())
    }

    /// False if the store has no room for it.
    fn store(&mut self, id: TransactionId, slot: u32, log: &mut Log<'_, '_>) -> bool {
        let item = &mut self.items[slot];
        let content = item.content.as_deref().unwrap_or_default();
        if !item.is_stored && log.has_room(content.len() + self.longest + STORE_OVERHEAD) {
            log.put_item(id, item.index, content);
            item.is_stored = true;
        }
        item.is_stored
    }

    /// True once a transaction's items are in the store. An independent one goes there with its first copy.
    pub(super) fn store_items(&mut self, at: usize, log: &mut Log<'_, '_>) -> bool {
        while self.table[at].unstored != NIL {
            let (id, slot) = (self.table[at].id, self.table[at].unstored);
            if !self.items[slot].is_independent && !self.store(id, slot, log) {
                return false;
            }
            self.table[at].unstored = self.items[slot].next;
        }
        true
    }

    /// Moves the cursors of the first two copies on to items that have such.
    pub(super) fn pass_transactional(&mut self, at: usize) {
        let it = &mut self.table[at];
        for cursor in [&mut it.unsent, &mut it.unasked] {
            while let Some(item) = self.items.get(*cursor).filter(|it| !it.is_independent) {
                *cursor = item.next;
            }
        }
    }

    pub(super) fn drop_transactional(&mut self, at: usize, log: &mut Log<'_, '_>) {
        self.pass_transactional(at);
        let it = &mut self.table[at];
        let (id, mut slot, mut kept) = (it.id, mem::replace(&mut it.first, NIL), NIL);
        (it.unstored, it.unasked) = (NIL, NIL);
        while let Some(item) = self.items.get_mut(slot) {
            let next = mem::replace(&mut item.next, NIL);
            if item.is_independent {
                match mem::replace(&mut kept, slot) {
                    NIL => self.table[at].first = slot,
                    before => self.items[before].next = slot,
                }
            } else {
                if item.is_stored {
                    log.remove_item(id, item.index);
                }
                self.free(slot);
            }
            slot = next;
        }
    }

    pub(super) fn free(&mut self, slot: u32) {
        self.lacked = None;
        if let Some(Item { content: Some(content), .. }) = self.items.remove(slot) {
            self.heap.free(content);
        }
    }

    /// The item of a transaction that is due, and in which phase.
    fn due(&mut self, at: usize, can_ask: bool, log: &mut Log<'_, '_>) -> Option<(u32, Phase)> {
        self.pass_transactional(at);
        let it = &self.table[at];
        let due = match it.stage {
            _ if it.independent > 0 && self.salt == 0 || it.is_open() && !can_ask => return None,
            _ if it.unsent != NIL => (it.unsent, Phase::Active),
            State::Preparing => (it.unasked, Phase::Preparing),
            // Subscribers at this broker get it at once, so it must not be in doubt.
            State::Committing if log.is_safe(it.round) => (it.first, Phase::Committed),
            State::RolledBack(_) => (it.first, Phase::Aborted),
            _ => return None,
        };
        // The next run has to know of all that needs an outcome.
        (due.0 != NIL && self.store(self.table[at].id, due.0, log)).then_some(due)
    }

    /// The next copy to publish, for `part` to take back. `ballot_box` is the id of the session for
    /// votes, if that is open.
    pub(crate) fn next_parting(
        &mut self,
        ballot_box: Option<u64>,
        log: &mut Log<'_, '_>,
    ) -> Option<Parting<'m>> {
        let all = 0..self.table.len();
        let is_committing = |&at: &usize| self.table[at].stage == State::Committing;
        let turns = all.clone().filter(is_committing).filter(|&at| self.table[at].first != NIL);
        let in_turn = turns.min_by_key(|&at| self.table[at].turn);
        let (at, (slot, phase)) = in_turn.into_iter().chain(all).find_map(|at| {
            let waits = self.table[at].stage == State::Committing && Some(at) != in_turn;
            Some((at, if waits { None } else { self.due(at, ballot_box.is_some(), log) }?))
        })?;
        let (id, is_open) = (self.table[at].id, self.table[at].is_open());
        let (transaction, item) = (self.name_of(id), &mut self.items[slot]);
        let (index, ballot_box) = (item.index, ballot_box.filter(|_| is_open).unwrap_or(0));
        let stamp = Stamp { phase, ballot_box, transaction, index, voter: 0 };
        let is_last = matches!(phase, Phase::Committed | Phase::Aborted) && log.is_durable();
        Some(Parting {
            at,
            slot,
            content: item.content.take()?,
            stamp: item.is_independent.then_some(stamp),
            removal: is_last.then_some(Log::item_key(id, index)),
        })
    }

    /// The table has not changed since `next_parting`.
    pub(crate) fn part(&mut self, parting: Parting<'m>, is_published: bool) {
        let Parting { at, slot, content, stamp, .. } = parting;
        let (it, item) = (&mut self.table[at], &mut self.items[slot]);
        item.content = Some(content);
        let cursor = match stamp.map(|it| it.phase) {
            _ if !is_published => return,
            Some(Phase::Active) => &mut it.unsent,
            Some(Phase::Preparing) => &mut it.unasked,
            _ => {
                it.first = item.next;
                return self.free(slot);
            }
        };
        (*cursor, it.rolls, it.has_sent) = (item.next, it.rolls + 1, true);
    }
}
