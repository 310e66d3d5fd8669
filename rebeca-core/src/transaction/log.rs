//! What a party keeps in its store, beside its outbox. `docs/reference/store.md` gives it byte by byte.
//!
//! Only a transaction that is prepared or has committed has a record of its stage. So one that a
//! crash leaves with nothing but items has rolled back.

use core::ops::{ControlFlow, RangeInclusive};

use super::claim::{Case, Claim, Reaction, Vote};
use super::{Cause, MAX_XID, Party, State, Transaction, TransactionId, items};
use crate::encoding::{Reader, Writer};
use crate::notification::Attributes;
use crate::store::{Journal, Shelf, StoreKey};
use crate::time::Instant;

const RUNS: StoreKey = Shelf::Stages.key(0, 0);

const PREPARED: u8 = 0;
/// It commits as soon as its triggers allow.
const WISHED: u8 = 1;
const COMMITTED: u8 = 2;

/// Without a journal nothing is written, and everything is safe at once.
pub(crate) struct Log<'a, 'm>(pub(crate) Option<&'a mut Journal<'m>>);

impl Log<'_, '_> {
    pub(crate) fn is_durable(&self) -> bool {
        self.0.is_some()
    }

    pub(super) fn has_room(&self, length: usize) -> bool {
        self.0.as_ref().is_none_or(|it| it.room() >= length)
    }

    pub(crate) fn rounds(&self) -> u64 {
        self.0.as_ref().map_or(0, |it| it.rounds)
    }

    pub(super) fn is_safe(&self, round: u64) -> bool {
        self.rounds() >= round
    }

    /// The number of rounds that have ended once all changes so far are safe.
    pub(super) fn covering_round(&self) -> u64 {
        let pending = |it: &Journal<'_>| u64::from(it.is_committing()) + u64::from(it.is_changed());
        self.0.as_deref().map_or(0, |it| it.rounds + pending(it))
    }

    /// The same for a change that is about to be made.
    pub(super) fn next_round(&self) -> u64 {
        self.0.as_ref().map_or(0, |it| it.rounds + u64::from(it.is_committing()) + 1)
    }

    /// Sees to it that `next_round` comes.
    pub(super) fn touch(&mut self) {
        self.0.iter_mut().for_each(|it| it.touch());
    }

    fn set(&mut self, key: StoreKey, value: &impl serde::Serialize) {
        self.0.iter_mut().for_each(|it| it.set(key, value));
    }

    fn remove(&mut self, key: StoreKey) {
        self.0.iter_mut().for_each(|it| it.remove(key..=key));
    }

    pub(super) fn put_runs(&mut self, runs: u32) {
        self.set(RUNS, &runs);
    }

    pub(super) fn put_stage(&mut self, it: &Transaction<'_>) {
        let stage = match it.stage {
            State::Committing => COMMITTED,
            _ if it.is_wished => WISHED,
            _ => PREPARED,
        };
        let xid = it.xid.as_deref().unwrap_or_default();
        self.set(Shelf::Stages.key(0, it.id.0), &(stage, it.turn, xid));
    }

    pub(super) fn remove_stage(&mut self, id: TransactionId) {
        self.remove(Shelf::Stages.key(0, id.0));
    }

    pub(super) fn item_key(id: TransactionId, index: u32) -> StoreKey {
        Shelf::Items.key(id.0, index.into())
    }

    pub(super) fn put_item(&mut self, id: TransactionId, index: u32, content: &[u8]) {
        self.0.iter_mut().for_each(|it| it.put(Self::item_key(id, index), &[content]));
    }

    pub(super) fn remove_item(&mut self, id: TransactionId, index: u32) {
        self.remove(Self::item_key(id, index));
    }

    /// A session's edition, and how far that is consumed.
    pub(super) fn mark(&mut self, session: u64) -> Option<(u64, u64)> {
        self.0.as_mut()?.get(Shelf::Consumed.key(session, 0))
    }

    pub(super) fn put_mark(&mut self, session: u64, mark: (u64, u64)) {
        self.set(Shelf::Consumed.key(session, 0), &mark);
    }

    pub(super) fn remove_mark(&mut self, session: u64) {
        if self.mark(session).is_some() {
            self.remove(Shelf::Consumed.key(session, 0));
        }
    }

    pub(super) fn put_claim(&mut self, claim: &Claim) {
        self.set(Shelf::Claims.key(claim.edition, claim.position), &claim.case);
    }

    pub(super) fn remove_claim(&mut self, claim: &Claim) {
        self.remove(Shelf::Claims.key(claim.edition, claim.position));
    }

    /// Shows `take` the values in a range, until it fails.
    fn read(
        &mut self,
        range: RangeInclusive<StoreKey>,
        mut take: impl FnMut(StoreKey, &[u8]) -> Option<()>,
    ) -> Option<()> {
        let mut result = Some(());
        if let Some(journal) = &mut self.0 {
            journal.scan(range, &mut |key, value| {
                result = take(key, value);
                result.map_or(ControlFlow::Break(()), ControlFlow::Continue)
            });
        }
        result
    }

    /// Whether earlier runs have left a transaction that is not through.
    pub(crate) fn has_transactions(&mut self) -> bool {
        self.read(Shelf::Stages.key(0, 1)..=Shelf::Items.key(u64::MAX, u64::MAX), |_, _| None)
            .is_none()
    }
}

fn whole(shelf: Shelf) -> RangeInclusive<StoreKey> {
    shelf.key(0, 0)..=shelf.key(u64::MAX, u64::MAX)
}

impl Party<'_> {
    /// Takes up what earlier runs have left. If that is past the limits or makes no sense, it says
    /// false and has changed nothing.
    pub(crate) fn load(&mut self, log: &mut Log<'_, '_>) -> bool {
        let loaded = (log.read(whole(Shelf::Stages), |key, value| self.load_stage(key, value)))
            .and_then(|()| log.read(whole(Shelf::Items), |key, value| self.load_item(key, value)))
            .and_then(|()| {
                log.read(whole(Shelf::Claims), |key, value| self.load_claim(key, value))
            });
        if loaded.is_none() {
            (0..self.items.end()).for_each(|slot| self.free(slot));
            while let Some(it) = self.table.pop() {
                it.xid.into_iter().for_each(|xid| self.heap.free(xid));
            }
            self.claims.claims.clear();
            return false;
        }
        for at in 0..self.table.len() {
            match self.table[at].stage {
                State::Active => self.enter(at, State::RolledBack(Cause::Restart), log),
                State::InDoubt
                    if !self.table[at].is_wished && !self.claims.is_waiting(self.table[at].id) =>
                {
                    self.table[at].stage = State::Prepared;
                }
                _ => {}
            }
        }
        self.claims.has_outcomes = true;
        true
    }

    /// The place of a transaction in the table, which is made if need be.
    fn place(&mut self, id: TransactionId) -> Option<usize> {
        // The count of runs is written before anything of a run's transactions.
        (1..=u64::from(self.runs)).contains(&(id.0 >> 40)).then_some(())?;
        match self.table.binary_search_by_key(&id, |it| it.id) {
            Ok(at) => Some(at),
            Err(at) => {
                self.table.insert(at, Transaction::new(id, Instant::NEVER)).ok().map(|()| at)
            }
        }
    }

    fn load_stage(&mut self, key: StoreKey, value: &[u8]) -> Option<()> {
        if key == RUNS {
            self.runs = Reader(value).take().filter(|&runs| runs < 1 << 23)?;
            return Some(());
        }
        let (stage, turn, xid): (u8, u64, &[u8]) = Reader(value).take()?;
        (key.group == 0 && stage <= COMMITTED && turn < 1 << 63 && xid.len() <= MAX_XID)
            .then_some(())?;
        let at = self.place(TransactionId(key.position))?;
        let it = &mut self.table[at];
        (it.is_logged, it.is_wished, it.turn) = (true, stage != PREPARED, turn);
        (it.stage, it.shown) = match stage {
            COMMITTED => (State::Committing, State::Committing),
            _ => (State::InDoubt, State::Preparing),
        };
        self.turns = self.turns.max(turn);
        if !xid.is_empty() {
            it.xid = Some(self.heap.store(xid)?);
        }
        Some(())
    }

    fn load_item(&mut self, key: StoreKey, value: &[u8]) -> Option<()> {
        let (is_independent, attributes, _) = items::split(value)?;
        Attributes::check(attributes).ok()?;
        let (at, index) = (self.place(TransactionId(key.group))?, key.position.try_into().ok()?);
        let write = |writer: &mut Writer<'_>| writer.bytes(value);
        self.append(at, index, (is_independent, true), &write).ok()
    }

    fn load_claim(&mut self, key: StoreKey, value: &[u8]) -> Option<()> {
        let mut case: Case = Reader(value).take()?;
        let is_prepared = |id| self.find(id).is_ok_and(|at| self.table[at].stage == State::InDoubt);
        if matches!(case.reaction, Reaction::In(id) if !is_prepared(id)) {
            case.reaction = Reaction::Due;
        }
        let is_undecided = case.outcome.is_none() || matches!(case.vote, Vote::Owed(_));
        (case.trigger.is_some() || !is_undecided).then_some(())?;
        let (edition, position, is_held, is_stored) = (key.group, key.position, false, true);
        let mut claim =
            Claim { edition, position, case, is_held, round: 0, is_stored, is_dirty: false };
        claim.let_go();
        self.claims.claims.push(claim).ok()
    }
}
