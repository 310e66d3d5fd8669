//! Finds the minimum spanning tree, after Gallager, Humblet and Spira.
//!
//! Every broker starts as a fragment. Each fragment searches for the best link that leads out of it,
//! and connects over that, until one is left. A change starts a new round, which ends the earlier
//! ones as it spreads. A plan only says which links should be open: `forest` opens them.
//!
//! A network in which no cycle has been seen plans nothing.

use super::Topology;
use super::edge::{Edge, Out};
use super::frame::{Finding, Fragment, Frame, Say, Stage, Word};
use crate::time::Instant;

#[derive(Clone, Copy)]
pub(super) enum Phase {
    Searching,
    /// `toward` is the best link, or the follower that has reported it.
    Found {
        finding: Finding,
        toward: Option<usize>,
    },
    /// That is the best link of the whole fragment.
    Connecting {
        finding: Finding,
        toward: usize,
    },
    /// The plan is finished. `echo` is there once the followers are through as well.
    In {
        stage: Stage,
        echo: Option<bool>,
    },
}

pub(super) struct Plan {
    round: u64,
    fragment: Fragment,
    /// The link toward the broker that decides for the fragment.
    pub(super) leader: Option<usize>,
    pub(super) phase: Phase,
    /// What that broker has learned from the last search.
    pub(super) finding: Finding,
    /// A change here needs a new round.
    pub(super) is_outdated: bool,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            round: 0,
            fragment: Fragment::default(),
            leader: None,
            phase: Phase::In { stage: Stage::Settled { has_spare: false }, echo: None },
            finding: Finding::default(),
            is_outdated: false,
        }
    }
}

/// A link's part in the current round.
#[derive(Default)]
pub(super) struct Part {
    pub(super) is_member: bool,
    /// It is in the minimum spanning tree.
    pub(super) is_branch: bool,
    heard: Option<Say>,
    told: Option<Say>,
}

impl Plan {
    pub(super) fn is_settled(&self) -> bool {
        matches!(self.phase, Phase::In { stage: Stage::Settled { .. }, .. })
    }

    /// Notes that a link has come, gone or changed its weight.
    pub(super) fn note_change(&mut self) {
        let is_tree =
            matches!(self.phase, Phase::In { stage: Stage::Settled { has_spare: false }, .. });
        self.is_outdated |= !is_tree;
    }

    /// What the other end of a link has said as a part of this fragment.
    pub(super) fn word_from(&self, edge: &Edge) -> Option<Word> {
        edge.plan.heard.filter(|say| say.fragment == self.fragment).map(|say| say.word)
    }
}

impl Topology<'_> {
    fn begin_round(&mut self, round: u64) {
        let fragment = Fragment { level: 0, name: self.mark };
        self.stages.retries_at = None;
        self.plan = Plan { round, fragment, phase: Phase::Searching, ..Plan::default() };
        self.for_each_peer(|this, slot| {
            let edge = &mut this.edges[slot];
            edge.plan = Part { is_member: edge.heard_terms.is_some(), ..Part::default() };
        });
    }

    pub(super) fn handle_say(&mut self, slot: usize, say: Say) {
        if say.round > self.plan.round {
            self.begin_round(say.round);
        }
        let part = &mut self.edges[slot].plan;
        if !part.is_member {
            // The neighbor is planning with a link that our last round did not have.
            self.plan.is_outdated = true;
        } else if say.round == self.plan.round {
            part.heard = Some(say);
            if say.word == Word::Lead && say.fragment.level > self.plan.fragment.level {
                self.lead(say.fragment, Some(slot), slot);
            }
        }
    }

    /// Becomes a part of a larger fragment, over the link `branch`.
    fn lead(&mut self, fragment: Fragment, leader: Option<usize>, branch: usize) {
        let plan = &mut self.plan;
        (plan.fragment, plan.leader, plan.phase) = (fragment, leader, Phase::Searching);
        self.edges[branch].plan.is_branch = true;
        self.is_stale = true;
    }

    pub(super) fn members(&self) -> impl Iterator<Item = (usize, &Edge)> {
        self.peers().filter(|(_, edge)| edge.plan.is_member)
    }

    pub(super) fn followers(&self) -> impl Iterator<Item = (usize, &Edge)> {
        self.members().filter(|&(slot, edge)| edge.plan.is_branch && Some(slot) != self.plan.leader)
    }

    pub(super) fn word_from_leader(&self) -> Option<Word> {
        self.plan.word_from(&self.edges[self.plan.leader?])
    }

    /// Takes the next step in planning.
    pub(super) fn search(&mut self, now: Instant) {
        let is_retried = self.stages.retries_at.is_some_and(|at| at <= now);
        if self.plan.is_outdated || is_retried || self.suspects_cycle() {
            self.begin_round(self.plan.round.saturating_add(1));
        }
        // A smaller fragment that connects is taken in at once.
        self.for_each_peer(|this, slot| {
            let (part, level) = (&mut this.edges[slot].plan, this.plan.fragment.level);
            part.is_branch |=
                part.heard.is_some_and(|it| it.word == Word::Connect && it.fragment.level < level);
        });
        match self.plan.phase {
            Phase::Searching => {
                if let Some((finding, toward)) = self.find() {
                    (self.plan.phase, self.is_stale) = (Phase::Found { finding, toward }, true);
                }
            }
            Phase::Found { finding, toward: Some(toward) } => {
                if self.plan.leader.is_none() || self.word_from_leader() == Some(Word::Proceed) {
                    (self.plan.phase, self.is_stale) =
                        (Phase::Connecting { finding, toward }, true);
                }
            }
            Phase::Connecting { toward, .. } => {
                // Of two equal fragments that have chosen each other, the higher end takes the lead.
                let (edge, level) = (&self.edges[toward], self.plan.fragment.level);
                let is_mutual = |say: Say| say.word == Word::Connect && say.fragment.level == level;
                if edge.plan.heard.is_some_and(is_mutual) && self.id > edge.neighbor && level < 64 {
                    self.lead(Fragment { level: level + 1, name: self.mark }, None, toward);
                }
            }
            Phase::Found { toward: None, .. } | Phase::In { .. } => {}
        }
    }

    /// The best link out of the fragment from here or a follower, once that is known.
    fn find(&self) -> Option<(Finding, Option<usize>)> {
        let fragment = self.plan.fragment;
        let spare = || self.members().filter(|(_, edge)| !edge.plan.is_branch);
        let outward = spare().filter(|(_, edge)| self.plan.word_from(edge).is_none());
        let best = outward.min_by_key(|(_, edge)| edge.rank(self.id));
        // A neighbor at a lower level may belong to this fragment, and not know it yet.
        if let Some((_, edge)) = best
            && edge.plan.heard?.fragment.level < fragment.level
        {
            return None;
        }
        let mut toward = best.map(|(slot, _)| slot);
        let mut all = Finding {
            best: best.map(|(_, edge)| edge.rank(self.id)),
            has_spare: spare().next().is_some(),
            must_switch: spare().any(|(_, edge)| edge.is_open()),
            is_lossless: self.is_lossless,
        };
        for (slot, edge) in self.followers() {
            let Word::Report(finding) = self.plan.word_from(edge)? else { return None };
            if finding.best.is_some_and(|rank| all.best.is_none_or(|best| rank < best)) {
                (all.best, toward) = (finding.best, Some(slot));
            }
            all.has_spare |= finding.has_spare;
            all.must_switch |= finding.must_switch;
            all.is_lossless |= finding.is_lossless;
        }
        Some((all, toward))
    }

    pub(super) fn write_say(&mut self, slot: usize, out: Out<'_>) -> Option<()> {
        let (plan, part) = (&self.plan, &mut self.edges[slot].plan);
        let word = match plan.phase {
            _ if !part.is_member => return Some(()),
            Phase::Connecting { toward, .. } if toward == slot && part.is_branch => Word::Proceed,
            Phase::Connecting { toward, .. } if toward == slot => Word::Connect,
            _ if !part.is_branch => Word::Here,
            Phase::In { stage, .. } if plan.leader != Some(slot) => Word::Enter(stage),
            _ if plan.leader != Some(slot) => Word::Lead,
            Phase::Found { finding, .. } | Phase::Connecting { finding, .. } => {
                Word::Report(finding)
            }
            Phase::In { stage, echo: Some(has_moved) } => Word::Echo { stage, has_moved },
            Phase::Searching | Phase::In { echo: None, .. } => return Some(()),
        };
        let say = Say { round: plan.round, fragment: plan.fragment, word };
        if part.told != Some(say) {
            out(Frame::Say(say))?;
            part.told = Some(say);
        }
        Some(())
    }
}
