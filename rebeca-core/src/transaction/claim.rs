//! One notification of a coupled session, from when the program is given it until nothing is left to do.

use serde::{Deserialize, Serialize};

use super::{Backward, Consumption, Context, Coupling, Forward, TransactionId};
use crate::wire::{Phase, Stamp};

/// The transaction that a notification was published in, and where to vote on it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Trigger {
    /// No client can pass for another identity's.
    pub(super) origin: u64,
    pub(super) name: u64,
    pub(super) ballot_box: u64,
    pub(super) index: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Reaction {
    Due,
    In(TransactionId),
    /// Or the context is none.
    Over,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Vote {
    Open,
    Owed(bool),
    Cast(bool),
}

/// What a store holds of a claim. `docs/reference/store.md` gives it field by field.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Case {
    pub(super) session: u64,
    pub(super) forward: Forward,
    pub(super) backward: Backward,
    pub(super) is_atomic: bool,
    pub(super) has_context: bool,
    pub(super) trigger: Option<Trigger>,
    /// Whether the trigger has committed, once that is known.
    pub(super) outcome: Option<bool>,
    pub(super) reaction: Reaction,
    pub(super) is_consumed: bool,
    pub(super) vote: Vote,
}

pub(super) struct Claim {
    /// Stands for the session and its home, at which `position` means something.
    pub(super) edition: u64,
    pub(super) position: u64,
    pub(super) case: Case,
    /// The program has been given it, and has not given it back.
    pub(super) is_held: bool,
    /// Nothing is said of it before so many rounds of the journal have ended.
    pub(super) round: u64,
    pub(super) is_stored: bool,
    pub(super) is_dirty: bool,
}

/// Whether a notification's trigger has committed, if its stamp says. Without one it counts as such.
pub(super) fn outcome_of(stamp: Option<&Stamp>) -> Option<bool> {
    match stamp.map(|it| it.phase) {
        None | Some(Phase::Committed) => Some(true),
        Some(Phase::Aborted) => Some(false),
        _ => None,
    }
}

impl Case {
    pub(super) fn new(
        session: u64,
        coupling: &Coupling,
        origin: u64,
        stamp: Option<&Stamp>,
    ) -> Self {
        let has_context = coupling.context != Context::None;
        Self {
            session,
            forward: coupling.forward,
            backward: coupling.backward,
            is_atomic: coupling.consumption == Consumption::Atomic,
            has_context,
            trigger: stamp.map(|&Stamp { transaction: name, ballot_box, index, .. }| Trigger {
                origin,
                name,
                ballot_box,
                index,
            }),
            outcome: outcome_of(stamp),
            reaction: if has_context { Reaction::Due } else { Reaction::Over },
            is_consumed: false,
            vote: Vote::Open,
        }
    }

    pub(super) fn trigger_id(&self) -> Option<(u64, u64)> {
        self.trigger.map(|it| (it.origin, it.name))
    }

    pub(super) fn is_waiting(&self) -> bool {
        self.forward != Forward::None && self.outcome.is_none()
    }

    pub(super) fn is_unmet(&self) -> bool {
        matches!(
            (self.forward, self.outcome),
            (Forward::Commit, Some(false)) | (Forward::Abort, Some(true))
        )
    }

    /// Whether its reaction votes before it commits, and then has to end as its trigger does.
    pub(super) fn is_bound(&self) -> bool {
        self.backward == Backward::Vital && self.forward != Forward::None
    }

    pub(super) fn has_voted(&self, yes: bool) -> bool {
        [Vote::Owed(yes), Vote::Cast(yes)].contains(&self.vote)
    }

    pub(super) fn is_spent(&self) -> bool {
        self.is_consumed && self.reaction == Reaction::Over
    }

    pub(super) fn is_closed(&self) -> bool {
        self.is_spent() && !matches!(self.vote, Vote::Owed(_))
    }
}

impl Claim {
    pub(super) fn change(&mut self) -> &mut Case {
        self.is_dirty = true;
        &mut self.case
    }

    pub(super) fn is_in(&self, id: TransactionId) -> bool {
        self.case.reaction == Reaction::In(id)
    }

    /// Whether it is to be delivered again.
    pub(super) fn is_returned(&self) -> bool {
        !self.is_held && !self.case.is_consumed && !matches!(self.case.reaction, Reaction::In(_))
    }

    /// Only the first vote counts, and only while there is something to decide.
    pub(super) fn vote(&mut self, yes: bool) {
        let Case { vote, backward, outcome, .. } = self.case;
        if vote == Vote::Open && backward != Backward::None && outcome.is_none() {
            self.change().vote = Vote::Owed(yes);
        }
    }

    pub(super) fn consume(&mut self) {
        self.change().is_consumed = true;
        if !self.case.has_context {
            self.vote(true);
        }
    }

    /// The program can do no more with it. If it is consumed, nobody is going to react to it.
    pub(super) fn let_go(&mut self) {
        self.is_held = false;
        if self.case.is_consumed && self.case.reaction == Reaction::Due {
            self.change().reaction = Reaction::Over;
            self.vote(false);
        }
    }

    /// Its session does not have it any more.
    pub(super) fn lapse(&mut self) {
        self.change().is_consumed = true;
        self.let_go();
    }

    pub(super) fn end_reaction(&mut self, has_committed: bool) {
        self.change().reaction = Reaction::Over;
        self.vote(has_committed || self.case.backward != Backward::Vital);
        // After a veto, or against a dependency, another try would be in vain.
        let is_final = has_committed || self.case.has_voted(false);
        self.case.is_consumed |= self.case.is_atomic && is_final || self.case.is_unmet();
        self.is_held &= !self.case.is_atomic;
    }
}
