//! A transaction's way from stage to stage.
//!
//! Nothing here starts a commit of the store, so all that one call writes is safe together or not at all.

use super::{Cause, Error, Log, MAX_XID, Outlook, Party, State, TransactionId};
use crate::delivery::SubscriptionId;
use crate::limits::Limit;
use crate::memory::NIL;
use crate::time::Instant;

impl Party<'_> {
    pub(crate) fn react(
        &mut self,
        id: TransactionId,
        subscription: SubscriptionId,
        position: u64,
    ) -> Result<(), Error> {
        self.find_active(id)?;
        self.claims.attach(subscription, position, id)
    }

    pub(crate) fn prepare(
        &mut self,
        id: TransactionId,
        xid: &[u8],
        log: &Log<'_, '_>,
    ) -> Result<(), Error> {
        let at = self.find(id)?;
        let holder = self.table.iter().position(|it| {
            it.xid.as_deref() == Some(xid) && !matches!(it.stage, State::RolledBack(_))
        });
        if holder == Some(at) {
            return Ok(());
        }
        self.find_active(id)?;
        if !log.is_durable() {
            return Err(Error::NoStore);
        } else if holder.is_some() || !(1..=MAX_XID).contains(&xid.len()) {
            return Err(Error::Xid);
        }
        let xid = self.heap.store(xid).ok_or(Error::Limit(Limit::TransactionBytes))?;
        self.table[at].xid = Some(xid);
        self.start_preparing(at);
        Ok(())
    }

    fn start_preparing(&mut self, at: usize) {
        let it = &mut self.table[at];
        (it.stage, it.shown, it.unasked) = (State::Preparing, State::Preparing, it.first);
    }

    pub(crate) fn commit(&mut self, id: TransactionId, log: &mut Log<'_, '_>) -> Result<(), Error> {
        let at = match self.find(id) {
            Err(Error::State(State::Committed)) => return Ok(()),
            found => found?,
        };
        let was_wished = core::mem::replace(&mut self.table[at].is_wished, true);
        match self.table[at].stage {
            State::Active => self.start_preparing(at),
            State::InDoubt if !was_wished => self.enter(at, State::InDoubt, log),
            State::Prepared => self.enter(at, State::Committing, log),
            stage @ State::RolledBack(_) => return Err(Error::State(stage)),
            _ => {}
        }
        Ok(())
    }

    pub(crate) fn roll_back(
        &mut self,
        id: TransactionId,
        log: &mut Log<'_, '_>,
    ) -> Result<(), Error> {
        let at = match self.find(id) {
            Err(Error::State(State::RolledBack(_))) => return Ok(()),
            found => found?,
        };
        match self.table[at].stage {
            State::RolledBack(_) => {}
            State::Committing => return Err(Error::State(State::Committing)),
            _ if self.claims.has_promised(id) => return Err(Error::Promised),
            _ => self.enter(at, State::RolledBack(Cause::Asked), log),
        }
        Ok(())
    }

    pub(crate) fn resolve(&mut self, id: TransactionId, has_committed: bool) -> Result<(), Error> {
        let it = &self.table[self.find(id)?];
        if it.stage != State::InDoubt {
            return Err(Error::State(it.shown));
        }
        self.claims.assume(id, has_committed);
        Ok(())
    }

    /// Enters a stage behind `Preparing`, and writes that down together with what it has consumed.
    pub(super) fn enter(&mut self, at: usize, stage: State, log: &mut Log<'_, '_>) {
        let id = self.table[at].id;
        self.ballots.retain(|it| it.transaction != id);
        if let State::RolledBack(_) = stage {
            self.drop_transactional(at, log);
        }
        let it = &mut self.table[at];
        let (is_decided, is_logged) = match stage {
            State::RolledBack(_) => (true, false),
            State::Committing => (true, it.first != NIL),
            _ => (false, true),
        };
        self.turns += 1;
        (it.stage, it.turn) = (stage, self.turns);
        match (core::mem::replace(&mut it.is_logged, is_logged), is_logged) {
            (_, true) => log.put_stage(it),
            (true, false) => log.remove_stage(id),
            (false, false) => {}
        }
        if is_decided {
            it.show(stage);
            self.claims.end_reaction(id, stage == State::Committing, log);
        } else {
            self.claims.save(log);
        }
        it.round = log.covering_round();
    }

    /// The stage that a transaction can enter now.
    fn next_stage(&mut self, at: usize, now: Instant, log: &mut Log<'_, '_>) -> Option<State> {
        let (id, stage) = (self.table[at].id, self.table[at].stage);
        let is_stored = stage == State::Preparing && self.store_items(at, log);
        let it = &self.table[at];
        let is_asking = it.unsent != NIL || it.unasked != NIL || it.rolls > 0;
        let is_ready = is_stored && !is_asking && it.lacking_votes == 0;
        let cause = match stage {
            State::Committing | State::Committed | State::RolledBack(_) => return None,
            _ if self.claims.has_outcomes && it.outlook == Outlook::Doomed => Cause::Dependency,
            State::Preparing if is_ready && self.claims.is_waiting(id) => {
                return Some(State::InDoubt);
            }
            State::InDoubt if !self.claims.has_outcomes || it.outlook == Outlook::Waiting => {
                return None;
            }
            State::Preparing if !is_ready && it.deadline > now => return None,
            State::Preparing if !is_stored => Cause::StoreFull,
            State::Preparing if is_asking => Cause::NoRoll,
            State::Preparing if !is_ready => Cause::NoVote,
            State::Preparing | State::InDoubt if it.is_wished => return Some(State::Committing),
            State::Preparing | State::InDoubt => return Some(State::Prepared),
            State::Active if it.deadline <= now => Cause::Timeout,
            State::Active | State::Prepared => return None,
        };
        Some(State::RolledBack(cause))
    }

    fn update_outlooks(&mut self) {
        self.table.iter_mut().for_each(|it| it.outlook = Outlook::Free);
        for (id, outlook) in self.claims.outlooks() {
            if let Ok(at) = self.table.binary_search_by_key(&id, |it| it.id) {
                self.table[at].outlook = self.table[at].outlook.max(outlook);
            }
        }
    }

    /// Takes every step that needs nothing to be published. While `is_publishing`, the last
    /// notification is not in the outbox yet. True if anything has changed.
    pub(crate) fn advance(
        &mut self,
        now: Instant,
        is_publishing: bool,
        log: &mut Log<'_, '_>,
    ) -> bool {
        if self.claims.has_outcomes {
            self.update_outlooks();
        }
        let (mut at, mut has_changed) = (0, false);
        while at < self.table.len() {
            self.pass_transactional(at);
            if let Some(stage) = self.next_stage(at, now, log) {
                self.enter(at, stage, log);
                has_changed = true;
            }
            let it = &mut self.table[at];
            let is_through = it.first == NIL && !is_publishing;
            let ending = match it.stage {
                _ if !log.is_safe(it.round) => None,
                State::Committing if is_through => Some(State::Committed),
                State::RolledBack(_) if is_through => Some(it.stage),
                State::InDoubt | State::Prepared if it.shown != it.stage => {
                    it.show(it.stage);
                    self.claims.vote_as_ready(it.id);
                    None
                }
                _ => None,
            };
            match ending {
                Some(state) => self.end(at, state, log),
                None => at += 1,
            }
        }
        self.claims.has_outcomes = false;
        has_changed
    }
}
