//! The transactions that react to claims: what they wait for, how they end, and their votes.

use super::{Claims, Flow};
use crate::delivery::SubscriptionId;
use crate::transaction::claim::{Case, Reaction, Vote};
use crate::transaction::{Backward, Context, Error, Log, Outlook, TransactionId};
use crate::wire::{Phase, Stamp};

impl Claims<'_> {
    pub(in crate::transaction) fn attach(
        &mut self,
        subscription: SubscriptionId,
        position: u64,
        id: TransactionId,
    ) -> Result<(), Error> {
        if self.held(subscription).is_some_and(|it| it.1.coupling.context == Context::None) {
            return Err(Error::NoContext);
        }
        let at = self.find_held(subscription, position)?;
        let new = self.claims[at].case;
        let clashes = |old: &Case| {
            let is_other = (old.trigger_id(), old.forward) != (new.trigger_id(), new.forward);
            old.is_waiting() && new.is_waiting() && is_other && (old.is_bound() || new.is_bound())
        };
        if new.reaction != Reaction::Due {
            return Err(Error::Receipt);
        } else if self.claims.iter().any(|it| it.is_in(id) && clashes(&it.case)) {
            return Err(Error::SecondTrigger);
        }
        self.claims[at].change().reaction = Reaction::In(id);
        self.has_outcomes |= new.is_unmet();
        Ok(())
    }

    pub(crate) fn mark_rollback(&mut self, id: SubscriptionId, position: u64) -> Result<(), Error> {
        if self.held(id).is_some_and(|it| it.1.coupling.backward == Backward::None) {
            return Err(Error::NoSay);
        }
        let at = self.find_held(id, position)?;
        self.claims[at].vote(false);
        if self.claims[at].case.has_voted(false) { Ok(()) } else { Err(Error::TooLate) }
    }

    /// Whether a session has as many open reactions as are its due of `most`. Each with a context has an
    /// equal share, since the reactions of one may wait for the votes of another.
    pub(in crate::transaction) fn has_its_share(
        &self,
        session: SubscriptionId,
        most: usize,
    ) -> bool {
        let holders = self.marks.iter().filter_map(|it| it.holder);
        let sharers = holders.filter(|it| it.coupling.context != Context::None).count();
        let Some((at, _)) = self.held(session).filter(|_| sharers > 1) else { return false };
        let (mut last, mut open) = (Reaction::Over, 0);
        for claim in self.claims.iter().filter(|it| it.edition == self.marks[at].edition) {
            if let reaction @ Reaction::In(_) = claim.case.reaction {
                open += usize::from(core::mem::replace(&mut last, reaction) != reaction);
            }
        }
        open >= (most.min(self.claims.capacity()) / sharers).max(1)
    }

    fn any_in(&self, id: TransactionId, test: fn(&Case) -> bool) -> bool {
        self.claims.iter().any(|it| it.is_in(id) && test(&it.case))
    }

    pub(in crate::transaction) fn is_reaction(&self, id: TransactionId) -> bool {
        self.any_in(id, |_| true)
    }

    pub(in crate::transaction) fn is_waiting(&self, id: TransactionId) -> bool {
        self.any_in(id, Case::is_waiting)
    }

    /// Those of the reactions that are not free. One may come several times.
    pub(in crate::transaction) fn outlooks(
        &self,
    ) -> impl Iterator<Item = (TransactionId, Outlook)> {
        self.claims.iter().filter_map(|claim| match claim.case.reaction {
            Reaction::In(id) if claim.case.is_unmet() => Some((id, Outlook::Doomed)),
            Reaction::In(id) if claim.case.is_waiting() => Some((id, Outlook::Waiting)),
            _ => None,
        })
    }

    pub(in crate::transaction) fn has_promised(&self, id: TransactionId) -> bool {
        self.any_in(id, |it| it.is_bound() && it.has_voted(true))
    }

    /// A reaction is safely prepared, so the triggers that it waits for need not wait for it.
    pub(in crate::transaction) fn vote_as_ready(&mut self, id: TransactionId) {
        let waiting = self.claims.iter_mut().filter(|it| it.is_in(id) && it.case.is_waiting());
        waiting.for_each(|it| it.vote(true));
    }

    /// It has to be the last that writes to the log in its step.
    pub(in crate::transaction) fn end_reaction(
        &mut self,
        id: TransactionId,
        has_committed: bool,
        log: &mut Log<'_, '_>,
    ) {
        let mut has_any = false;
        for claim in self.claims.iter_mut().filter(|it| it.is_in(id)) {
            claim.end_reaction(has_committed);
            (claim.round, has_any) = (log.next_round(), true);
            let marks = self.marks.iter_mut().filter(|it| it.edition == claim.edition);
            let holders = marks.filter_map(|it| it.holder.as_mut()).filter(|_| claim.is_returned());
            holders.for_each(|it| it.flow = Flow::Returned);
        }
        if has_any {
            self.save(log);
            log.touch();
        }
    }

    /// Gives `send` the votes that are due, until it has no room for one. True if there were any.
    pub(crate) fn cast_votes(&mut self, rounds: u64, mut send: impl FnMut(Stamp) -> bool) -> bool {
        let mut has_cast = false;
        for claim in self.claims.iter_mut().filter(|it| it.round <= rounds) {
            let (Vote::Owed(yes), Some(trigger)) = (claim.case.vote, claim.case.trigger) else {
                continue;
            };
            let stamp = Stamp {
                phase: if yes { Phase::Yes } else { Phase::No },
                ballot_box: trigger.ballot_box,
                transaction: trigger.name,
                index: trigger.index,
                voter: claim.case.session,
            };
            if !send(stamp) {
                break;
            }
            (claim.change().vote, has_cast) = (Vote::Cast(yes), true);
        }
        has_cast
    }

    /// Takes the triggers that a transaction waits for as ended, for every reaction to them.
    pub(in crate::transaction) fn assume(&mut self, id: TransactionId, outcome: bool) {
        while let Some(claim) = self.claims.iter().find(|it| it.is_in(id) && it.case.is_waiting())
            && let Some(trigger) = claim.case.trigger_id()
        {
            self.learn(trigger, outcome);
        }
    }
}
