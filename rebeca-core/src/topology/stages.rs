//! Puts a finished plan into effect, in stages that go out from its leader and echo back.
//!
//! Before a link that works is closed, publishers wait until no notification is on its way between
//! transit brokers. They go on when the new links have confirmed their tables, so nothing is lost.

use super::Topology;
use super::edge::{Edge, Verdict};
use super::frame::{Finding, Stage, Word};
use super::plan::Phase;
use crate::time::{Duration, Instant};

/// How long a switch waits for notifications on their way.
const PATIENCE: Duration = Duration::from_secs(2);
/// How long a switch is put off that would have lost some.
const RETRY: Duration = Duration::from_secs(30);

/// How far the broker has come with what a stage waits for.
#[derive(Clone, Copy)]
pub(crate) struct Progress {
    /// In a drain: how many notifications it has ever sent to transit neighbors.
    pub(crate) sent: u64,
    /// They have taken them all, and none waits here. Or else: what its new links draw is in force.
    pub(crate) is_through: bool,
}

#[derive(Default)]
pub(super) struct Stages {
    /// Publishers wait until then at the most.
    pub(super) paused_until: Option<Instant>,
    /// The stage stops waiting then.
    pub(super) deadline: Option<Instant>,
    /// The leader plans anew then.
    pub(super) retries_at: Option<Instant>,
    /// `Progress::sent` at the last echo.
    sent: u64,
}

impl Topology<'_> {
    pub(crate) fn stage(&self) -> Option<Stage> {
        if let Phase::In { stage, .. } = self.plan.phase { Some(stage) } else { None }
    }

    /// Whether a stage waits for something that only the broker can see.
    #[inline]
    pub(crate) fn needs_progress(&self) -> bool {
        matches!(
            self.plan.phase,
            Phase::In { stage: Stage::Drain { .. } | Stage::Apply { .. }, echo: None }
        )
    }

    /// Whether publishers have to wait for a switch.
    #[inline]
    pub(crate) fn is_paused(&self) -> bool {
        self.stages.paused_until.is_some()
    }

    #[inline]
    pub(crate) fn is_draining(&self) -> bool {
        matches!(self.stage(), Some(Stage::Drain { .. }))
    }

    fn enter(&mut self, stage: Stage, now: Instant) {
        (self.plan.phase, self.is_stale) = (Phase::In { stage, echo: None }, true);
        let stages = &mut self.stages;
        match stage {
            Stage::Drain { pass: 0 } => {
                stages.deadline = Some(now + PATIENCE);
                stages.paused_until = Some(now + PATIENCE + PATIENCE);
            }
            Stage::Drain { .. } => {}
            Stage::Apply { switches } => {
                let deadline = *stages.deadline.insert(now + self.ack_timeout);
                stages.paused_until = stages.paused_until.and(switches.then_some(deadline));
                self.for_each_peer(|this, slot| {
                    let edge = &mut this.edges[slot];
                    if edge.plan.is_member {
                        let is_kept = edge.plan.is_branch || (edge.is_open() && !switches);
                        edge.verdict = if is_kept { Verdict::Chosen } else { Verdict::Spare };
                    }
                });
            }
            Stage::Settled { .. } => {
                (stages.deadline, stages.paused_until) = (None, None);
                self.for_each_peer(|this, slot| {
                    if this.edges[slot].plan.is_member && !this.edges[slot].is_open() {
                        this.note_standby(slot);
                    }
                });
            }
        }
    }

    /// Takes the next step.
    pub(super) fn carry_out(&mut self, progress: Option<Progress>, now: Instant) {
        self.stages.deadline.take_if(|deadline| *deadline <= now);
        self.stages.paused_until.take_if(|deadline| *deadline <= now);
        let next = match self.word_from_leader() {
            _ if self.plan.leader.is_none() => self.decide(now),
            Some(Word::Enter(stage)) if Some(stage) != self.stage() => Some(stage),
            _ => None,
        };
        if let Some(stage) = next {
            self.enter(stage, now);
        } else if let Phase::In { stage, echo: None } = self.plan.phase
            && let Some(has_moved) = progress.and_then(|progress| self.echo(stage, progress))
        {
            (self.plan.phase, self.is_stale) = (Phase::In { stage, echo: Some(has_moved) }, true);
        }
    }

    /// The stage that the leader starts next, if it is time for one.
    fn decide(&mut self, now: Instant) -> Option<Stage> {
        let Finding { has_spare, is_lossless, .. } = self.plan.finding;
        Some(match self.plan.phase {
            Phase::Found { finding, toward: None } => {
                self.plan.finding = finding;
                match finding.must_switch {
                    true => Stage::Drain { pass: 0 },
                    false => Stage::Apply { switches: true },
                }
            }
            Phase::In { stage: Stage::Drain { pass }, echo: Some(has_moved) } => {
                if has_moved && (pass == 0 || self.stages.deadline.is_some()) {
                    return Some(Stage::Drain { pass: pass.saturating_add(1) });
                }
                self.stages.retries_at = (has_moved && is_lossless).then_some(now + RETRY);
                Stage::Apply { switches: self.stages.retries_at.is_none() }
            }
            Phase::In { echo: Some(_), .. } => Stage::Settled { has_spare },
            _ => return None,
        })
    }

    /// Once this broker and its followers are through: whether notifications may still be moving.
    fn echo(&mut self, stage: Stage, progress: Progress) -> Option<bool> {
        let is_overdue = self.stages.deadline.is_none();
        let mut any_has_moved = !progress.is_through;
        for (_, edge) in self.followers() {
            match self.plan.word_from(edge)? {
                Word::Echo { stage: its, has_moved } if its == stage => any_has_moved |= has_moved,
                _ => return None,
            }
        }
        match stage {
            _ if !progress.is_through && !is_overdue => None,
            Stage::Drain { pass } => {
                let before = core::mem::replace(&mut self.stages.sent, progress.sent);
                Some(any_has_moved || pass == 0 || before != progress.sent)
            }
            Stage::Apply { switches } => {
                let is_ready = |edge: &Edge| match edge.is_open() {
                    true => edge.is_confirmed || is_overdue,
                    false => !switches && edge.label_on_offer() == Some(self.forest.label),
                };
                let mut branches = self.members().filter(|(_, edge)| edge.plan.is_branch);
                branches.all(|(_, edge)| is_ready(edge)).then_some(false)
            }
            Stage::Settled { .. } => None,
        }
    }
}
