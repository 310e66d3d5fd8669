//! Sessions with a coupling, whose acknowledgements follow from what the program has consumed.

use super::Transactions;
use crate::broker::{Broker, SessionError, SubscribeError, SubscribeOptions};
use crate::delivery::{Overflow, SubscriptionId};
use crate::filter::{Filter, PHASES_OVERHEAD};
use crate::limits::Limit;
use crate::memory::mix_bytes;
use crate::session::{Receipt, SessionOptions};
use crate::transaction::{Arrival, Claims, Consumption, Coupling, Errand};
use crate::wire::Role;

/// Says why a session with these options cannot have a coupling, if it cannot.
fn check(coupling: &Coupling, session: &SessionOptions<'_>) -> Result<(), &'static str> {
    let awaits_outcomes = coupling.spelled_out().awaits_outcomes();
    coupling.check()?;
    Err(if session.replay.is_some() {
        "a history keeps nothing of transactions, so a replay cannot be coupled"
    } else if session.acknowledges_explicitly && coupling.consumption != Consumption::Explicit {
        "the session is acknowledged explicitly, and the coupling has another consumption"
    } else if awaits_outcomes && session.overflow != Overflow::Block {
        "a session that drops notifications could drop the outcome that a reaction waits for"
    } else if awaits_outcomes && session.max_deliveries > 0 {
        "a cap on deliveries could bury a notification whose reaction is in doubt"
    } else {
        return Ok(());
    })
}

impl<'m> Transactions<'m> {
    #[inline]
    fn claims(&self) -> Option<&Claims<'m>> {
        self.state.as_ref().filter(|_| self.is_busy).map(|it| &it.party.claims)
    }

    #[inline]
    pub(in crate::broker) fn is_coupled(&self, id: SubscriptionId) -> bool {
        self.claims().is_some_and(|it| it.is_coupled(id))
    }

    pub(in crate::broker) fn owes_acknowledgement(&self, id: SubscriptionId) -> bool {
        self.claims().is_some_and(|it| it.owes_acknowledgement(id))
    }

    pub(in crate::broker) fn recover(&mut self, id: SubscriptionId) {
        self.state.iter_mut().for_each(|it| it.party.claims.recover(id));
    }
}

impl Broker<'_> {
    pub(in crate::broker) fn open_coupled(
        &mut self,
        (name, filter): (&str, Option<Filter<'_>>),
        coupling: Coupling,
        session: &SessionOptions<'_>,
        options: SubscribeOptions,
    ) -> Result<SubscriptionId, SessionError> {
        let (refused, reached) = (SessionError::Coupling, |it| SubscribeError::Limit(it).into());
        check(&coupling, session).map_err(refused)?;
        let filter =
            filter.ok_or(refused("a coupling is a part of the filter, so it needs one"))?;
        let (coupling, key) = (coupling.spelled_out(), mix_bytes(0, name.as_bytes()));
        if self.limits.transactions == 0 && self.role == Role::Leaf {
            return Err(reached(Limit::Transactions));
        } else if self.limits.transaction_items == 0 {
            return Err(reached(Limit::TransactionItems));
        } else if self.transactions.claims().is_some_and(|it| it.holds(key)) {
            return Err(refused("this broker holds the session already: unsubscribe first"));
        }
        // A change of rates between two phases of a notification could drop the second.
        #[cfg(feature = "concepts")]
        if self.concepts.concern(filter) {
            return Err(refused(
                "the filter of a coupled session cannot test a concept: test that on delivery, as in a rule's condition",
            ));
        }
        let acknowledges_explicitly = coupling.consumption != Consumption::OnReturn;
        let session = &SessionOptions { coupling: None, acknowledges_explicitly, ..*session };
        let opened = self.with_scratch(|broker, scratch| {
            let buffer =
                scratch.get_mut(0..scratch.capacity().min(filter.code().len() + PHASES_OVERHEAD));
            let filter =
                coupling.phases().join(filter, buffer).ok_or(reached(Limit::FrameBytes))?;
            broker.open_session(name, Some(filter), session, options)
        });
        let id = opened.ok_or(refused("a coupling needs a leaf with limits.outbox_bytes"))??;
        if let Some((party, mut log)) = self.party() {
            party.claims.hold(key, id, coupling, &mut log);
            self.transactions.is_busy = true;
        }
        Ok(id)
    }

    /// A queue's next delivery, if that is of a coupled session.
    #[inline]
    pub(in crate::broker) fn next_coupled(&self, queue: u16) -> Option<(SubscriptionId, Receipt)> {
        let claims = self.transactions.claims()?;
        self.queues[usize::from(queue)].next_receipt().filter(|it| claims.is_coupled(it.0))
    }

    /// Whether to pass over a queue's next delivery, unless that is decided as for any session.
    #[inline]
    pub(in crate::broker) fn skips_coupled(&mut self, queue: u16, is_given: bool) -> Option<bool> {
        let (id, receipt) = self.next_coupled(queue)?;
        let queue = &self.queues[usize::from(queue)];
        if self.transactions.claims()?.is_given(id, &receipt) {
            return Some(false);
        }
        let (envelope, seat) = (queue.next_envelope()?, self.seat_of(id).ok()?);
        let edition = self.sessions.seats()?.get(seat).edition_for(&receipt)?;
        let (origin, stamp, phases) = (envelope.id.origin.0, envelope.stamp(), envelope.phases());
        let (party, mut log) = self.party()?;
        let (arrival, shortage) =
            (Arrival { edition, receipt, origin, stamp, phases }, party.shortage(id));
        let is_admitted = party.claims.admit(id, &arrival, (is_given, shortage), &mut log);
        self.transactions.has_news |= party.claims.reached.is_some();
        if !is_admitted {
            self.sessions.seats()?.note_passed(seat);
        }
        (!is_admitted).then_some(true)
    }

    /// Whether it is consumed by this, if the session is coupled.
    pub(in crate::broker) fn consume(
        &mut self,
        id: SubscriptionId,
        receipt: &Receipt,
    ) -> Option<bool> {
        self.transactions.is_coupled(id).then_some(())?;
        let (party, mut log) = self.party()?;
        Some(party.claims.acknowledge(id, receipt.position, &mut log))
    }

    pub(in crate::broker) fn leave_coupled(&mut self, id: SubscriptionId, confirmed: u64) {
        if let Some((party, mut log)) = self.party() {
            party.claims.leave(id, confirmed, &mut log);
        }
    }

    pub(in crate::broker) fn forget_consumed(&mut self, session: u64) {
        if let Some((party, mut log)) = self.party() {
            party.claims.forget(session, &mut log);
        }
    }

    /// Tells the sessions' homes what is consumed, and what is to come again.
    pub(super) fn run_errands(&mut self) -> Option<()> {
        let (party, mut log) = self.party()?;
        party.claims.tidy(&mut log);
        for at in 0..party.claims.len() {
            let party = self.party()?.0;
            let can_react = party.claims.overrun(at).is_some_and(|it| party.shortage(it).is_none());
            let Some(errand) = party.claims.errand(at, can_react) else { continue };
            let Errand { subscription, edition, acknowledged, recovers, rewinds } = errand;
            let (seat, now) = (self.seat_of(subscription).ok()?, self.now);
            let seats = self.sessions.seats()?;
            let is_there = seats.get(seat).edition() == edition;
            if is_there {
                seats.acknowledge_through(seat, acknowledged, now);
            }
            if recovers {
                seats.recover(seat);
            } else if let Some(position) = rewinds {
                seats.rewind(seat, if is_there { position } else { 0 });
            }
        }
        Some(())
    }
}
