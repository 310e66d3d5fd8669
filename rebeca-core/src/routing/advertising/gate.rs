//! Which subscriptions a neighbor's advertisements draw, and judging them anew when those change.

use core::mem;

use super::Advertising;
use super::changes::Changes;
use super::overlap::overlaps;
use crate::filter::Filter;
use crate::routing::{Depth, Pause, Revision, Routing, Turn, WALKED};
use crate::wire::{Feature, Message};

/// Which subscriptions a neighbor is sent.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Passage {
    /// A leaf sends all of its own.
    #[default]
    Free,
    /// Those that overlap its advertisements.
    Narrow,
    /// All. It has no advertisements, and counts as advertising everything.
    Assumed,
}

/// What stands between the subscriptions and one neighbor.
#[derive(Default)]
pub(super) struct Gate {
    pub(super) passage: Passage,
    /// What the review under way is for, and what the next one will be.
    reviewed: Changes,
    pub(super) unreviewed: Changes,
    /// The last review's subscriptions have all been written.
    is_idle: bool,
    /// The `Sync` to answer then.
    answer: Option<u64>,
    /// For a neighbor without advertisements: the revision that has to be confirmed.
    pub(super) awaited: Revision,
}

impl Gate {
    pub(super) fn new(passage: Passage) -> Self {
        Self { passage, ..Self::default() }
    }

    fn is_narrow(&self) -> bool {
        self.passage == Passage::Narrow
    }

    pub(super) fn is_assumed(&self) -> bool {
        self.passage == Passage::Assumed
    }
}

impl Advertising<'_> {
    pub(in crate::routing) fn overlaps(
        &mut self,
        link: usize,
        filter: Filter<'_>,
        newest: u32,
    ) -> (bool, u32) {
        let Some(state) = self.0.as_mut().filter(|state| state.gates[link].is_narrow()) else {
            return (true, 0);
        };
        match &state.engine.neighbors[link] {
            neighbor if neighbor.match_all.is_some() => (true, 0),
            _ => overlaps(&mut state.engine.table, link, filter, newest),
        }
    }

    /// As `overlaps`, for a subscription that is seen through a lens.
    #[cfg(feature = "scopes")]
    pub(in crate::routing) fn reaches(
        &mut self,
        link: usize,
        seen: (crate::scope::Lens<'_, '_>, &crate::scope::Cast<'_>),
        newest: u32,
    ) -> (bool, u32) {
        let state = self.0.as_mut().filter(|state| state.gates[link].is_narrow());
        let state = state.filter(|state| state.engine.neighbors[link].match_all.is_none());
        state.map_or((true, 0), |it| {
            super::overlap::reaches(&mut it.engine.table, link, seen, newest)
        })
    }

    /// How many of the neighbor's newest advertisements the review has to compare an entry with.
    pub(in crate::routing) fn doubted(&self, link: usize, has_relay: bool) -> u32 {
        let Some(Gate { reviewed, unreviewed, .. }) = self.0.as_ref().map(|it| &it.gates[link])
        else {
            return 0;
        };
        match (has_relay, reviewed.gained) {
            (true, _) if reviewed.has_lost => u32::MAX,
            (true, _) | (false, 0) => 0,
            (false, gained) => gained.saturating_add(unreviewed.gained),
        }
    }

    /// False if no advertisement that the review is for overlaps this filter.
    #[inline]
    pub(in crate::routing) fn bears_on(&self, link: usize, filter: Filter<'_>) -> bool {
        self.0.as_ref().is_some_and(|state| state.gates[link].reviewed.bear_on(filter))
    }

    /// Whether an entry without a relay may have needed none. Then a review counts those that do.
    pub(in crate::routing) fn asks_for_recount(&mut self, link: usize) -> bool {
        let gate = self.0.as_mut().map(|state| &mut state.gates[link]);
        let Some(gate) = gate.filter(|gate| gate.is_narrow()) else { return false };
        gate.unreviewed.has_lost = true;
        gate.unreviewed.note(Filter::TRUE);
        true
    }
}

impl Routing<'_> {
    /// Starts a review for what has changed since the last one, once that has had its effect. So
    /// however often advertisements change, each is answered and subscriptions are acknowledged.
    pub(super) fn review_advertised(&mut self, link: usize) {
        let Some(state) = &mut self.advertising.0 else { return };
        let (gate, walked) = (&mut state.gates[link], self.neighbors[link].walked);
        let is_fresh = walked == 0 && self.neighbors[link].depth > Depth::Advertised;
        if !(is_fresh || gate.is_idle && matches!(walked, 0 | WALKED)) {
            return;
        }
        gate.answer = state.engine.barriers.answer(link).take().or(gate.answer);
        (gate.reviewed, gate.is_idle) = (mem::take(&mut gate.unreviewed), false);
        let is_doubted = gate.is_narrow() && gate.reviewed.is_any();
        if is_doubted && !is_fresh && self.informed.contains(link) {
            self.start_review(link, Depth::Advertised);
        }
    }

    /// Call it when the neighbor has been sent all that the last review found.
    pub(in crate::routing) fn answer_advertisements(
        &mut self,
        turn: &mut Turn<'_, '_, '_>,
    ) -> Result<(), Pause> {
        let Some(state) = &mut self.advertising.0 else { return Ok(()) };
        let gate = &mut state.gates[turn.link];
        if let Some(token) = gate.answer {
            let within = Some(Feature::Advertisements);
            if !turn.frames.send_within(within, &Message::Synced { token }, &[]) {
                return Err(Pause::NoRoom);
            }
        }
        if !mem::replace(&mut gate.is_idle, true) {
            (gate.answer, gate.reviewed) = (None, Changes::default());
        }
        if gate.unreviewed.is_any() || state.engine.barriers.answer(turn.link).is_some() {
            self.ready.insert(turn.link);
        }
        Ok(())
    }

    /// Has the subscriptions judged anew for a neighbor whose advertisements may have been wrong.
    #[cfg(feature = "leases")]
    pub(in crate::routing) fn doubt_advertised(&mut self, link: usize) {
        if let Some(state) = &mut self.advertising.0 {
            state.gates[link].unreviewed.doubt(Filter::TRUE);
            self.ready.insert(link);
        }
    }

    /// Has those judged anew that overlap a neighbor's advertisements in a scope that has changed.
    #[cfg(feature = "scopes")]
    pub(in crate::routing) fn doubt_stale(
        &mut self,
        link: usize,
        lens: crate::scope::Lens<'_, '_>,
    ) {
        let Some(state) = &mut self.advertising.0 else { return };
        let Some(gate) = state.gates.get_mut(link).filter(|gate| gate.is_narrow()) else { return };
        if cfg!(not(feature = "index")) || lens.scopes.has_mappings() {
            gate.unreviewed.doubt(Filter::TRUE);
        } else {
            let all = state.engine.table.newest_of(link);
            let stale = all.filter(|entry| lens.is_stale(link, &entry.seen()));
            stale.for_each(|entry| gate.unreviewed.doubt(entry.filter()));
        }
        self.ready.insert(link);
    }
}
