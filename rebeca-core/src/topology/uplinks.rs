//! A leaf's choice among its links: one into each network, the cheapest.
//!
//! Two links lead into one network if their brokers have the same label.

use super::Topology;
use super::edge::{Edge, Gate, Verdict};
use crate::time::{Duration, Instant};

/// A new label reaches two brokers at different times. Labels that differ for this long count.
const DOUBT: Duration = Duration::from_secs(1);

impl Topology<'_> {
    /// The open links into the same network as this one.
    fn rivals(&self, slot: usize) -> impl Iterator<Item = (usize, &Edge)> {
        let label = self.edges[slot].label();
        self.peers().filter(move |&(other, edge)| {
            other != slot && edge.is_open() && label.is_some() && edge.label() == label
        })
    }

    pub(super) fn choose_uplinks(&mut self, now: Instant) {
        let has_choice = self.peers().nth(1).is_some();
        self.for_each_peer(|this, slot| {
            this.edges[slot].is_talking |= has_choice;
            match this.edges[slot].gate {
                Gate::Open => this.review_open(slot),
                Gate::Closed => this.review_closed(slot, now),
                Gate::Asking | Gate::Closing => {}
            }
        });
        let due = self.peers().filter(|(_, edge)| edge.opens_at.is_some_and(|at| at <= now));
        if let Some((slot, _)) = due.min_by_key(|(_, edge)| edge.rank(self.id)) {
            self.set_gate(slot, Gate::Open);
            let edge = &mut self.edges[slot];
            (edge.verdict, edge.owed.join) = (Verdict::Chosen, Some(self.forest.label));
            self.is_stale = true;
        }
    }

    /// A link gives way only to one over which the subscriptions are in force.
    fn review_open(&mut self, slot: usize) {
        let own = self.edges[slot].rank(self.id);
        if self.rivals(slot).any(|(_, edge)| edge.is_confirmed && edge.rank(self.id) < own) {
            self.close(slot);
        }
    }

    fn review_closed(&mut self, slot: usize, now: Instant) {
        let edge = &self.edges[slot];
        let open = || self.peers().filter(|(_, edge)| edge.is_open());
        let is_new = edge.verdict == Verdict::Undecided;
        let is_known = edge.label().is_some() && open().all(|(_, edge)| edge.label().is_some());
        let opens_at = match self.rivals(slot).map(|(_, rival)| rival.cost()).min() {
            Some(cost) => (edge.cost() < cost).then_some(now),
            None if open().next().is_none() || (is_new && is_known) => Some(now),
            None => edge.opens_at.or(Some(now + DOUBT)),
        };
        self.edges[slot].opens_at = opens_at;
        if opens_at.is_none() {
            self.edges[slot].verdict = Verdict::Spare;
            self.note_standby(slot);
        }
    }
}
