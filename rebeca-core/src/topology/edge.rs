//! What is kept for each link that takes part in the tree.

use super::frame::{Frame, Label, Rank, Stance, Terms};
use super::{census, gauge, plan};
use crate::link::DEFAULT_COST;
use crate::time::Instant;

/// A factor that changes nothing.
pub(super) const UNIT: u32 = 1000;

/// Whether a link is open in routing at this end.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Gate {
    #[default]
    Closed,
    /// `Join` is out.
    Asking,
    Open,
    /// Until the neighbor's `Close`, its filters and acknowledgements are those of the past.
    Closing,
}

/// What the last plan has made of a link.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Verdict {
    #[default]
    Undecided,
    Chosen,
    Spare,
}

/// Frames that are due. They go in this order.
#[derive(Default)]
pub(super) struct Owed {
    pub(super) answer: Option<Frame>,
    pub(super) root: bool,
    pub(super) close: bool,
    pub(super) join: Option<Label>,
}

#[derive(Default)]
pub(super) struct Edge {
    pub(super) neighbor: u64,
    /// It runs from a transit broker to a leaf, which decides about it alone.
    pub(super) is_to_leaf: bool,
    /// Nothing is said on the only link of a leaf.
    pub(super) is_talking: bool,
    pub(super) gate: Gate,
    pub(super) verdict: Verdict,
    /// Since it was opened, the neighbor has confirmed the table.
    pub(super) is_confirmed: bool,
    /// When a leaf opens it, unless it turns out to be spare after all.
    pub(super) opens_at: Option<Instant>,
    /// What the program is to know, and what it was told.
    pub(super) is_standby: bool,
    pub(super) told_standby: bool,

    pub(super) terms: Terms,
    told_terms: Option<Terms>,
    pub(super) heard_terms: Option<Terms>,
    told_stance: Option<Stance>,
    pub(super) heard_stance: Option<Stance>,
    pub(super) owed: Owed,

    pub(super) plan: plan::Part,
    pub(super) census: census::Part,
    pub(super) gauge: gauge::Part,
}

/// Takes a frame, or says that there is no room for it now.
pub(super) type Out<'a> = &'a mut dyn FnMut(Frame) -> Option<()>;

/// Sends a frame if it is due.
pub(super) fn pay(is_due: &mut bool, frame: Frame, out: Out<'_>) -> Option<()> {
    if *is_due {
        out(frame)?;
        *is_due = false;
    }
    Some(())
}

impl Edge {
    pub(super) fn new(neighbor: u64, terms: Terms) -> Self {
        Self { neighbor, terms, ..Self::default() }
    }

    pub(super) fn is_open(&self) -> bool {
        self.gate == Gate::Open
    }

    pub(super) fn label(&self) -> Option<Label> {
        self.heard_stance.map(|stance| stance.label)
    }

    /// The label behind it, if it is closed and both ends would open it.
    pub(super) fn label_on_offer(&self) -> Option<Label> {
        let is_free = self.gate == Gate::Closed && self.verdict != Verdict::Spare;
        self.heard_stance.filter(|stance| is_free && stance.is_willing).map(|stance| stance.label)
    }

    /// The higher of the costs that the two ends have configured.
    pub(super) fn cost(&self) -> u32 {
        match self.terms.cost.max(self.heard_terms.unwrap_or_default().cost) {
            0 => DEFAULT_COST,
            cost => cost,
        }
    }

    /// Both ends arrive at the same, once they have heard each other's terms.
    pub(super) fn rank(&self, own_id: u64) -> Rank {
        let heard = self.heard_terms.unwrap_or_default();
        // Only the end with the publishers knows of the traffic that makes a link worth more.
        let factor = [self.terms.factor, heard.factor].into_iter().filter(|&it| it > 0).min();
        Rank {
            weight: u64::from(self.cost()) * u64::from(factor.unwrap_or(UNIT)),
            lower_id: own_id.min(self.neighbor),
            higher_id: own_id.max(self.neighbor),
            ordinal: if own_id > self.neighbor { self.terms.ordinal } else { heard.ordinal },
        }
    }

    /// Writes what has changed about the link itself.
    pub(super) fn write(&mut self, stance: Stance, is_to_parent: bool, out: Out<'_>) -> Option<()> {
        if self.told_terms != Some(self.terms) {
            out(Frame::Terms(self.terms))?;
            self.told_terms = Some(self.terms);
        }
        // A parent has the label, and over a standby link nobody looks at it.
        let needs_label = self.is_to_leaf || self.owed.root || (stance.is_willing && !is_to_parent);
        let is_known = |told: Stance| {
            told == if needs_label { stance } else { Stance { label: told.label, ..stance } }
        };
        if !self.told_stance.is_some_and(is_known) {
            out(Frame::Stance(stance))?;
            self.told_stance = Some(stance);
        }
        if let Some(answer) = self.owed.answer {
            out(answer)?;
            self.owed.answer = None;
        }
        pay(&mut self.owed.root, Frame::Root, out)?;
        pay(&mut self.owed.close, Frame::Close, out)?;
        if let Some(label) = self.owed.join {
            out(Frame::Join(label))?;
            self.owed.join = None;
        }
        Some(())
    }
}
