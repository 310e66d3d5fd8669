//! A producer's count of who has a say on its transactions, and of who has agreed.
//!
//! None of it is stored. A transaction that is still counting does not outlast its run.

use super::{Cause, Log, Party, State, TransactionId};
use crate::wire::{Carried, MAX_VOTERS, Phase, Stamp};

/// One session's say on one notification. Its vote may come before the roll that names it.
pub(super) struct Ballot {
    pub(super) transaction: TransactionId,
    voter: u64,
    index: u32,
    has_agreed: bool,
}

impl Party<'_> {
    /// Whether any transaction has independent notifications, and whether one of those is still open.
    pub(crate) fn has_independent(&self) -> (bool, bool) {
        let mut all = self.table.iter().filter(|it| it.independent > 0);
        (all.clone().next().is_some(), all.any(|it| it.is_open()))
    }

    /// The session for votes is gone. If it `was_open`, those that have not used it can use the next.
    pub(crate) fn lose_ballot_box(&mut self, was_open: bool, log: &mut Log<'_, '_>) {
        for at in 0..self.table.len() {
            let it = &self.table[at];
            if it.is_open() && it.independent > 0 && (it.has_sent || !was_open) {
                self.enter(at, State::RolledBack(Cause::VoteSession), log);
            }
        }
    }

    /// Takes a roll, whose payload names the voters, or a vote.
    pub(crate) fn take_ballot(
        &mut self,
        stamp: &Stamp,
        carried: &Carried<'_>,
        log: &mut Log<'_, '_>,
    ) {
        let mut all = self.table.iter();
        let found = all.position(|it| it.is_open() && self.name_of(it.id) == stamp.transaction);
        let Some(at) = found else { return };
        let transaction = self.table[at].id;
        let mut lacking = self.table[at].lacking_votes;
        let mut note = |voter: u64, has_agreed: bool| {
            let key = (transaction, voter, stamp.index);
            match self.ballots.iter_mut().find(|it| (it.transaction, it.voter, it.index) == key) {
                Some(ballot) => {
                    lacking -= u32::from(has_agreed && !ballot.has_agreed);
                    ballot.has_agreed |= has_agreed;
                }
                None => {
                    lacking += u32::from(!has_agreed);
                    let ballot = Ballot { transaction, voter, index: stamp.index, has_agreed };
                    return self.ballots.push(ballot).is_ok();
                }
            }
            true
        };
        let failure = match stamp.phase {
            // A repeat must not stand in for one that is still to come.
            Phase::Roll if carried.envelope.id.sequence > self.table[at].last_roll => {
                let (it, voters) = (&mut self.table[at], carried.payload.as_chunks().0);
                (it.rolls, it.last_roll) =
                    (it.rolls.saturating_sub(1), carried.envelope.id.sequence);
                let fits = voters.len() <= MAX_VOTERS
                    && voters.iter().all(|&voter| note(u64::from_le_bytes(voter), false));
                (!fits).then_some(Cause::TooManyVotes)
            }
            Phase::Yes => (!note(stamp.voter, true)).then_some(Cause::TooManyVotes),
            Phase::No => Some(Cause::Veto),
            _ => None,
        };
        self.table[at].lacking_votes = lacking;
        failure.into_iter().for_each(|cause| self.enter(at, State::RolledBack(cause), log));
    }
}
