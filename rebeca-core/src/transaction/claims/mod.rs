//! What a program has consumed of its coupled sessions.
//!
//! A session is acknowledged in order, but reactions end in any order. So each session has a mark: all
//! up to it is consumed, except what has a claim. Its home is told of all before the first claim, and
//! whatever comes again from behind that is sorted out here.

mod reactions;

use core::mem;

use super::claim::{Case, Claim, outcome_of};
use super::{Consumption, Context, Coupling, Error, Log};
use crate::delivery::{Receipt, SubscriptionId};
use crate::limits::{Limit, Limits};
use crate::memory::{Block, Size, Table};
use crate::wire::Stamp;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Steady,
    /// A delivery could not be made. All are passed over, for the outcomes that lie behind them.
    Overrun,
    /// A notification has been given back.
    Returned,
}

#[derive(Clone, Copy)]
struct Holder {
    subscription: SubscriptionId,
    coupling: Coupling,
    flow: Flow,
    /// The delivery that was given last, which is polled again until it is completed.
    given: Option<Receipt>,
    /// One that was only peeked at. If it leaves its queue like that, the mark must not pass it.
    peeked: Option<Receipt>,
}

struct Mark {
    session: u64,
    edition: u64,
    through: u64,
    is_dirty: bool,
    holder: Option<Holder>,
}

/// The next delivery of a coupled session.
pub(crate) struct Arrival {
    pub(crate) edition: u64,
    pub(crate) receipt: Receipt,
    pub(crate) origin: u64,
    pub(crate) stamp: Option<Stamp>,
    pub(crate) phases: u8,
}

/// What a session's home is to be told.
pub(crate) struct Errand {
    pub(crate) subscription: SubscriptionId,
    pub(crate) edition: u64,
    pub(crate) acknowledged: u64,
    /// All that is not acknowledged is to come again, which counts as a try.
    pub(crate) recovers: bool,
    /// All behind this position is to come again, which does not.
    pub(crate) rewinds: Option<u64>,
}

pub(crate) struct Claims<'m> {
    marks: Table<'m, Mark>,
    pub(super) claims: Table<'m, Claim>,
    /// A reaction may have learned of an outcome since the transactions last looked.
    pub(super) has_outcomes: bool,
    /// The limit that has held back a delivery, until that is told.
    pub(crate) reached: Option<Limit>,
}

impl<'m> Claims<'m> {
    pub(super) fn size(limits: &Limits) -> Size {
        Size::table::<Mark>(limits.sessions) + Size::table::<Claim>(limits.transaction_items)
    }

    pub(super) fn new(block: &mut Block<'m>, limits: &Limits) -> Self {
        let (marks, claims) = (block.table(limits.sessions), block.table(limits.transaction_items));
        Self { marks, claims, has_outcomes: false, reached: None }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.claims.is_empty() && self.marks.iter().all(|it| it.holder.is_none())
    }

    pub(crate) fn len(&self) -> usize {
        self.marks.len()
    }

    pub(crate) fn holder(&self, at: usize) -> Option<(SubscriptionId, Coupling)> {
        self.marks.get(at)?.holder.map(|it| (it.subscription, it.coupling))
    }

    /// The holder's subscription, if its deliveries are being passed over until there is room.
    pub(crate) fn overrun(&self, at: usize) -> Option<SubscriptionId> {
        self.marks.get(at)?.holder.filter(|it| it.flow == Flow::Overrun).map(|it| it.subscription)
    }

    fn held(&self, id: SubscriptionId) -> Option<(usize, Holder)> {
        let holders = self.marks.iter().enumerate().filter_map(|(at, it)| Some((at, it.holder?)));
        { holders }.find(|it| it.1.subscription == id)
    }

    pub(crate) fn is_coupled(&self, id: SubscriptionId) -> bool {
        self.held(id).is_some()
    }

    pub(crate) fn holds(&self, session: u64) -> bool {
        self.marks.iter().any(|it| it.session == session && it.holder.is_some())
    }

    fn set_flow(&mut self, at: usize, flow: Flow) {
        self.marks[at].holder.iter_mut().for_each(|it| it.flow = flow);
    }

    fn of(&mut self, edition: u64) -> impl Iterator<Item = &mut Claim> {
        self.claims.iter_mut().filter(move |it| it.edition == edition)
    }

    fn find(&self, edition: u64, position: u64) -> Option<usize> {
        self.claims.iter().rposition(|it| (it.edition, it.position) == (edition, position))
    }

    fn find_held(&self, id: SubscriptionId, position: u64) -> Result<usize, Error> {
        let found = self.held(id).and_then(|(at, _)| self.find(self.marks[at].edition, position));
        found.filter(|&at| self.claims[at].is_held).ok_or(Error::Receipt)
    }

    /// Each holder has a seat, so there is a mark to spare.
    pub(crate) fn hold(
        &mut self,
        session: u64,
        subscription: SubscriptionId,
        coupling: Coupling,
        log: &mut Log<'_, '_>,
    ) {
        let holder =
            Some(Holder { subscription, coupling, flow: Flow::Steady, given: None, peeked: None });
        if let Some(mark) = self.marks.iter_mut().find(|it| it.session == session) {
            mark.holder = holder;
            return;
        }
        let (edition, through) = log.mark(session).unwrap_or_default();
        if let Err(mark) =
            self.marks.push(Mark { session, edition, through, is_dirty: false, holder })
            && let Some(spare) = self.marks.iter_mut().find(|it| it.holder.is_none())
        {
            *spare = mark;
        }
    }

    /// The subscription ends. Its home has all up to `confirmed` safely.
    pub(crate) fn leave(&mut self, id: SubscriptionId, confirmed: u64, log: &mut Log<'_, '_>) {
        let Some((at, _)) = self.held(id) else { return };
        let Mark { session, edition, through, .. } = self.marks[at];
        self.marks[at].holder = None;
        self.of(edition).for_each(Claim::let_go);
        if confirmed >= through && self.of(edition).next().is_none() {
            self.marks.swap_remove(at);
            log.remove_mark(session);
        }
        self.save(log);
    }

    /// The session has been removed.
    pub(crate) fn forget(&mut self, session: u64, log: &mut Log<'_, '_>) {
        self.claims.iter_mut().filter(|it| it.case.session == session).for_each(Claim::lapse);
        self.marks.retain(|it| it.session != session || it.holder.is_some());
        for mark in self.marks.iter_mut().filter(|it| it.session == session) {
            (mark.through, mark.is_dirty) = (0, false);
        }
        log.remove_mark(session);
    }

    /// Writes down all that has changed. A mark is never written without the claims below it.
    pub(crate) fn save(&mut self, log: &mut Log<'_, '_>) {
        for mark in self.marks.iter_mut().filter(|it| it.is_dirty) {
            log.put_mark(mark.session, (mark.edition, mark.through));
            mark.is_dirty = false;
        }
        for claim in self.claims.iter_mut().filter(|it| it.is_dirty) {
            let is_closed = claim.case.is_closed();
            match (mem::replace(&mut claim.is_stored, !is_closed), is_closed) {
                (_, false) => log.put_claim(claim),
                (true, true) => log.remove_claim(claim),
                (false, true) => {}
            }
            claim.is_dirty = false;
        }
    }

    /// Whether the program has been given this very delivery, and may have it still.
    pub(crate) fn is_given(&self, id: SubscriptionId, receipt: &Receipt) -> bool {
        self.held(id).is_some_and(|(at, holder)| {
            let claim = || self.find(self.marks[at].edition, receipt.position);
            holder.given == Some(*receipt) && claim().is_none_or(|it| self.claims[it].is_held)
        })
    }

    /// Whether the next delivery is for the program. With `is_given` that is about to have it.
    pub(crate) fn admit(
        &mut self,
        id: SubscriptionId,
        arrival: &Arrival,
        (is_given, shortage): (bool, Option<Limit>),
        log: &mut Log<'_, '_>,
    ) -> bool {
        let Some((at, Holder { coupling, flow, .. })) = self.held(id) else { return true };
        let Arrival { edition, receipt, origin, stamp, phases } = *arrival;
        let (position, session, stamp) = (receipt.position, self.marks[at].session, stamp.as_ref());
        if mem::replace(&mut self.marks[at].edition, edition) != edition {
            self.marks[at].through = 0;
            let others = self.claims.iter_mut().filter(|it| it.edition != edition);
            others.filter(|it| it.case.session == session).for_each(Claim::lapse);
        }
        if let Some((stamp, outcome)) = stamp.zip(outcome_of(stamp)) {
            self.learn((origin, stamp.transaction), outcome);
        }
        let peeked = self.marks[at].holder.as_mut().and_then(|it| it.peeked.take());
        if flow != Flow::Steady {
            return false;
        } else if peeked.is_some_and(|it| it.recoveries == receipt.recoveries && it != receipt) {
            self.set_flow(at, Flow::Overrun);
            return false;
        }
        // They would have come before this one.
        self.of(edition)
            .filter(|it| it.position < position && it.is_returned())
            .for_each(Claim::lapse);
        let (known, through) = (self.find(edition, position), self.marks[at].through);
        let is_new = position > through && phases & coupling.shown() != 0;
        if !known.map_or(is_new, |it| self.claims[it].is_returned()) {
            self.marks[at].through = through.max(position);
            return false;
        }
        let lacks_claim = known.is_none() && self.claims.is_full();
        let shortage = shortage.filter(|_| coupling.context != Context::None);
        if let Some(limit) = lacks_claim.then_some(Limit::TransactionItems).or(shortage) {
            self.reached = Some(limit);
            self.set_flow(at, Flow::Overrun);
            return false;
        } else if is_given {
            self.give(at, known, arrival, Case::new(session, &coupling, origin, stamp));
            if coupling.consumption == Consumption::OnDelivery {
                self.acknowledge(id, position, log);
            }
        } else {
            self.marks[at].holder.iter_mut().for_each(|it| it.peeked = Some(receipt));
        }
        true
    }

    fn give(&mut self, at: usize, known: Option<usize>, arrival: &Arrival, case: Case) {
        let (mark, position) = (&mut self.marks[at], arrival.receipt.position);
        (mark.through, mark.is_dirty) = (mark.through.max(position), true);
        mark.holder.iter_mut().for_each(|it| it.given = Some(arrival.receipt));
        if let Some(claim) = known.map(|it| &mut self.claims[it]) {
            let Case { outcome, vote, .. } = claim.case;
            (*claim.change(), claim.is_held) = (Case { outcome, vote, ..case }, true);
        } else {
            let (edition, is_held, is_stored, is_dirty) = (mark.edition, true, false, true);
            _ = self.claims.push(Claim {
                edition,
                position,
                case,
                is_held,
                round: 0,
                is_stored,
                is_dirty,
            });
        }
    }

    fn learn(&mut self, trigger: (u64, u64), outcome: bool) {
        let undecided = self.claims.iter_mut().filter(|it| it.case.outcome.is_none());
        for claim in undecided.filter(|it| it.case.trigger_id() == Some(trigger)) {
            (claim.change().outcome, self.has_outcomes) = (Some(outcome), true);
        }
    }

    /// Consumes a notification, and those before it that the program holds. False if it cannot be.
    pub(crate) fn acknowledge(
        &mut self,
        id: SubscriptionId,
        position: u64,
        log: &mut Log<'_, '_>,
    ) -> bool {
        let Some((at, holder)) = self.held(id) else { return false };
        let Mark { edition, through, .. } = self.marks[at];
        let is_gone = |it: usize| !self.claims[it].is_held && !self.claims[it].case.is_consumed;
        if holder.coupling.consumption == Consumption::Atomic
            || position > through
            || self.find(edition, position).is_some_and(is_gone)
        {
            return false;
        }
        let held = self.of(edition).filter(|it| it.is_held && !it.case.is_consumed);
        held.filter(|it| it.position <= position).for_each(Claim::consume);
        self.save(log);
        true
    }

    /// All that is not consumed is about to come again.
    pub(crate) fn recover(&mut self, id: SubscriptionId) {
        if let Some((at, _)) = self.held(id) {
            let edition = self.marks[at].edition;
            self.of(edition).filter(|it| !it.case.is_consumed).for_each(Claim::let_go);
            self.set_flow(at, Flow::Steady);
        }
    }

    /// Drops the claims of which nothing is left to say.
    pub(crate) fn tidy(&mut self, log: &mut Log<'_, '_>) {
        if self.claims.iter().any(|it| it.is_dirty && it.case.is_closed()) {
            self.save(log);
        }
        self.claims.retain(|it| !(it.case.is_closed() && log.is_safe(it.round)));
    }

    /// Whether something is consumed that the session's home is about to be told of.
    pub(crate) fn owes_acknowledgement(&self, id: SubscriptionId) -> bool {
        self.held(id).is_some_and(|(at, _)| {
            self.claims.iter().any(|it| it.edition == self.marks[at].edition && it.case.is_spent())
        })
    }

    /// `can_react` counts only for a session that is overrun.
    pub(crate) fn errand(&mut self, at: usize, can_react: bool) -> Option<Errand> {
        let Mark { edition, through, holder, .. } = self.marks[at];
        let Holder { subscription, coupling, flow, .. } = holder?;
        let before = |test: fn(&Claim) -> bool| {
            let claims = self.claims.iter().filter(|it| it.edition == edition && test(it));
            claims.map(|it| it.position.saturating_sub(1)).fold(through, u64::min)
        };
        let (acknowledged, missing) = (before(|_| true), before(Claim::is_returned));
        let has_room = (!self.claims.is_full() || missing < through)
            && (can_react || coupling.context == Context::None);
        let rewinds = (flow == Flow::Overrun && has_room).then_some(missing);
        let recovers = flow == Flow::Returned;
        if recovers || rewinds.is_some() {
            self.set_flow(at, Flow::Steady);
        }
        Some(Errand { subscription, edition, acknowledged, recovers, rewinds })
    }
}
