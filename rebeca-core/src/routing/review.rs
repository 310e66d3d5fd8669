//! Decides which entries a neighbor is to hear of, and gives each of those a relay.
//!
//! An entry is judged when it arrives. When the rule changes, because the neighbor is new or has
//! another strategy or other advertisements, a *review* goes through the table in steps.

use super::forest::List;
use super::{Method, Pause, Routing, Turn, WALKED, Widening};
use crate::limits::Limit;
use crate::time::Instant;

/// Otherwise an entry that has a relay keeps it.
const RULES_CHANGE: bool = cfg!(any(
    feature = "strategies",
    feature = "advertisements",
    feature = "leases",
    feature = "scopes"
));

/// How much a review doubts.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Depth {
    /// What the neighbor's latest changes to its advertisements bear on.
    Advertised,
    /// Whether each entry should have a relay.
    #[default]
    Whole,
    /// And also where each relay is in the forest.
    Renewing,
}

impl Routing<'_> {
    pub(super) fn note_arrival(&mut self, link: usize, entry: u32) {
        let neighbor = &self.neighbors[link];
        let is_passed = entry < neighbor.walked;
        let is_seen_later = !is_passed && neighbor.depth > Depth::Advertised;
        if is_seen_later || !self.is_wanted(link, entry, u32::MAX).0 {
            return;
        }
        if is_passed {
            self.relay(link, entry);
        } else if self.obstacle(link, entry).is_some() || self.add_relay(link, entry).is_none() {
            self.neighbors[link].depth = Depth::Whole;
        }
        self.ready.insert(link);
    }

    pub(super) fn note_departure(&mut self, link: usize, entry: u32) {
        self.choices.note_departure(link);
        if cfg!(feature = "advertisements") && self.spreads_advertisements {
            self.neighbors[link].has_skipped |= self.may_be_untold(link, entry);
        }
        if let Some(relay) = self.forest.find(link, entry) {
            self.unrelay(link, relay);
        } else if entry >= self.neighbors[link].walked || self.neighbors[link].unrelayed == 0 {
            return;
        } else if !self.advertising.asks_for_recount(link) {
            let is_oversized = self.obstacle(link, entry).is_some();
            let neighbor = &mut self.neighbors[link];
            neighbor.oversized = neighbor.oversized.saturating_sub(is_oversized.into());
            neighbor.unrelayed -= 1;
        }
        self.ready.insert(link);
    }

    /// Whether the neighbor has yet to hear of an entry, and no other will do for it.
    fn may_be_untold(&mut self, link: usize, entry: u32) -> bool {
        let (owes_sync, relay) = (self.barriers.owes_sync(link), self.forest.find(link, entry));
        owes_sync
            && !relay.is_some_and(|relay| {
                // A microcontroller spares its stack the search, and widens the link for a moment.
                self.forest.is_in(relay, List::Sent)
                    || match self.is_lensed() {
                        true => !self.is_unseen(relay),
                        false => {
                            cfg!(not(target_os = "none")) && self.is_plainly_covered(link, relay)
                        }
                    }
            })
    }

    /// Whether the neighbor is to hear of an entry that is due to it, going by so many of its newest
    /// advertisements, and the steps that it took to find out.
    fn is_wanted(&mut self, link: usize, entry: u32, newest: u32) -> (bool, u32) {
        match self.neighbors[link].method {
            _ if self.is_lensed() => (true, 0),
            Method::Flooding => (false, 0),
            _ => self.advertising.overlaps(link, self.table.entries()[entry].filter(), newest),
        }
    }

    pub(super) fn add_relay(&mut self, link: usize, entry: u32) -> Option<u32> {
        self.forest.add(link, entry).inspect(|&relay| self.groups.forget(relay))
    }

    pub(super) fn relay(&mut self, link: usize, entry: u32) {
        let limit = if let Some(limit) = self.obstacle(link, entry) {
            self.neighbors[link].oversized += 1;
            limit
        } else if self.add_relay(link, entry).is_some() {
            return;
        } else {
            Limit::Relays
        };
        let neighbor = &mut self.neighbors[link];
        neighbor.unrelayed += 1;
        if neighbor.unrelayed == 1 && !neighbor.asked_for_all {
            self.report_widening(link, Widening::Limit(limit));
        }
    }

    fn unrelay(&mut self, link: usize, relay: u32) {
        let is_sent = self.forest.is_sent(link, relay);
        let is_twin = |&child: &u32| self.are_twins(relay, child);
        if (is_sent || self.groups.group_of(relay).is_some())
            && let Some(twin) = self.forest.first_child(relay).filter(is_twin)
        {
            self.forest.inherit(relay, twin);
        } else {
            self.leave_group(link, relay);
            self.retire(link, relay);
        }
    }

    /// Ends a relay. What is below it moves up or, if it was a root, needs a new place.
    pub(super) fn retire(&mut self, link: usize, relay: u32) {
        if self.forest.is_sent(link, relay) {
            self.uproot(link, relay);
            self.forest.withdraw(relay);
        } else {
            self.forest.remove(relay);
        }
    }

    pub(super) fn are_twins(&self, relay: u32, other: u32) -> bool {
        let [a, b] = [relay, other].map(|it| &self.table.entries()[self.forest.relays[it].entry]);
        self.forest.relays[relay].form == self.forest.relays[other].form
            && a.bytes() == b.bytes()
            && !a.is_merger()
            && !b.is_merger()
    }

    /// Starts a review, over again if one is under way.
    pub(super) fn start_review(&mut self, link: usize, depth: Depth) {
        let neighbor = &mut self.neighbors[link];
        let begun = if neighbor.walked == WALKED { Depth::Advertised } else { neighbor.depth };
        let least = if neighbor.unrelayed == 0 { begun } else { begun.max(Depth::Whole) };
        (neighbor.walked, neighbor.depth) = (0, depth.max(least));
        (neighbor.unrelayed, neighbor.oversized) = (0, 0);
        self.ready.insert(link);
    }

    /// Goes on with the review, if there is one.
    pub(super) fn review(&mut self, turn: &mut Turn<'_, '_, '_>) -> Result<(), Pause> {
        let (link, mut steps) = (turn.link, 0);
        while self.neighbors[link].walked < self.table.entries().end() {
            turn.spend(1 + core::mem::take(&mut steps))?;
            let entry = self.neighbors[link].walked;
            self.neighbors[link].walked += 1;
            if self.table.entries().get(entry).is_some() && self.is_due(link, entry) {
                steps = self.judge(turn, entry);
            }
        }
        self.neighbors[link].walked = WALKED;
        Ok(())
    }

    /// Gives the steps that it took.
    fn judge(&mut self, turn: &Turn<'_, '_, '_>, entry: u32) -> u32 {
        let (link, depth) = (turn.link, self.neighbors[turn.link].depth);
        if cfg!(feature = "index")
            && depth == Depth::Advertised
            && let entry = &self.table.entries()[entry]
            && !self.advertising.bears_on(link, entry.filter())
            && !super::lensing::is_doubted(turn, entry)
        {
            return 0;
        }
        let relay = self.forest.find(link, entry);
        if let Some(steps) = relay.and_then(|relay| self.rejudge(turn, relay)) {
            return steps;
        }
        let newest = match depth {
            Depth::Advertised => self.advertising.doubted(link, relay.is_some()),
            _ => u32::MAX,
        };
        if newest == 0 || (relay.is_some() && !RULES_CHANGE) {
            return 0;
        }
        let (is_wanted, steps) = self.is_wanted(link, entry, newest);
        match relay {
            None if is_wanted => self.relay(link, entry),
            Some(relay) if !is_wanted => self.unrelay(link, relay),
            Some(relay) if depth == Depth::Renewing => self.renew(link, relay),
            _ => {}
        }
        steps
    }

    pub(super) fn renew(&mut self, link: usize, relay: u32) {
        if self.forest.is_sent(link, relay) {
            self.offer(link, relay);
        } else {
            self.leave_group(link, relay);
            self.forest.move_to(relay, List::Unplaced);
        }
    }

    /// Whether the neighbor wants the table, and nothing of it has been gone through.
    pub(crate) fn is_new(&self, link: usize) -> bool {
        self.neighbors[link].walked == 0 && self.neighbors[link].sent == 0
    }

    /// Has the links that were widened for want of relays try again, if there are enough now,
    /// and has summaries tightened.
    pub(super) fn start_narrowing(&mut self, now: Instant) {
        let mut free = self.forest.relays.capacity() - self.forest.relays.len();
        self.for_each_informed(|this, link| {
            let neighbor = &this.neighbors[link];
            if neighbor.walked == WALKED
                && neighbor.oversized == 0
                && (1..=free).contains(&neighbor.unrelayed)
            {
                free -= neighbor.unrelayed;
                this.start_review(link, Depth::Whole);
            }
            if this.merging.is_refit_due(link, now) {
                this.ready.insert(link);
            }
        });
    }
}
