//! The routing engine: keeps the table of filters, and keeps every neighbor that wants to know
//! demand supplied with a set of filters that covers it.
//!
//! A neighbor that has too little room is sent fewer and wider filters. Still, nothing that a
//! neighbor sends is refused. Where a table is full, a link is widened: it gets, or is asked for,
//! every notification until the filters that did not fit have gone again.

mod barrier;
#[cfg_attr(not(feature = "covering"), path = "no_covering.rs")]
mod covering;
mod forest;
#[cfg_attr(not(feature = "merging"), path = "no_merging.rs")]
mod merging;
#[cfg(feature = "merging")]
mod summary;
mod table;
mod updates;

pub(crate) use barrier::{Barriers, Revision};
use forest::{Forest, List};
use merging::Merging;
pub(crate) use table::RoutingTable;
pub(crate) use updates::Pause;

use crate::filter::{CodeError, Filter};
use crate::limits::{Limit, Limits};
use crate::link::{Destination, Peer};
use crate::memory::{Block, Size, Table, Worklist};
use crate::time::Instant;
use crate::wire::{Fault, Frames, Message, Role, Room};

/// Without covering, every relay is a root, and nothing is swept.
const COVERS: bool = cfg!(feature = "covering");

/// Which filters a neighbor gets.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Strategy {
    /// Each one. A leaf does this, so that its broker can count misses for each subscription.
    #[default]
    Simple,
    /// Those that no other covers.
    Covering,
}

/// Why a link was widened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Widening {
    /// This limit was reached. It may be the neighbor's.
    Limit(Limit),
    /// The neighbor sent a filter that this version or build cannot evaluate.
    UnsupportedFilter,
}

/// The filters on a link, in each direction.
#[derive(Default)]
pub(crate) struct Routes {
    pub(crate) received: u32,
    pub(crate) sent: u32,
    pub(crate) merged: u32,
    pub(crate) gets_all: bool,
    pub(crate) sends_all: bool,
}

const WALKED: u32 = u32::MAX;

/// What routing keeps for a link.
#[derive(Default)]
struct Neighbor {
    // Filters from the neighbor.
    stored: u32,
    stored_bytes: u32,
    /// How many did not fit the table.
    unstored: u32,
    wants_all: bool,
    match_all: Option<u32>,
    /// Dropped notifications that matched no entry of its own, and that it has not been told of.
    missed_any: u32,
    /// One of its filters may stand for others, which stay when it goes.
    may_stand_in: bool,

    // Filters for the neighbor.
    strategy: Strategy,
    max_filter: usize,
    /// Entries in lower slots have their relays, or are counted in `unrelayed`.
    walked: u32,
    unrelayed: u32,
    /// The part of `unrelayed` that cannot be sent at all.
    oversized: u32,
    /// The slot at which a search for the others goes on, now that there are relays for them.
    rewalked: Option<u32>,
    asked_for_all: bool,
    sent: u32,
    /// The relay that was sent last, and the sent one that last covered another. Either may be gone.
    likely_covers: [u32; 2],
    unswept: u32,
    sweep_steps: u32,

    widened: Option<Widening>,
}

pub(crate) struct Routing<'m> {
    pub(crate) table: RoutingTable<'m>,
    pub(crate) barriers: Barriers<'m>,
    /// The links that may have something to transmit.
    pub(crate) ready: Worklist<'m>,
    /// The table has changed since this was last cleared.
    pub(crate) changed: bool,
    /// What each neighbor's filters may take.
    pub(crate) room: Room,
    role: Role,
    forest: Forest<'m>,
    merging: Merging<'m>,
    neighbors: Table<'m, Neighbor>,
    /// The links that get filters.
    informed: Worklist<'m>,
    sweeping: Worklist<'m>,
    /// The links whose widening has not been reported.
    widened: Worklist<'m>,
}

impl<'m> Routing<'m> {
    pub(crate) fn size(limits: &Limits) -> Size {
        RoutingTable::size(limits)
            + Barriers::size(limits)
            + Forest::size(limits)
            + Merging::size(limits)
            + Size::table::<Neighbor>(limits.links)
            + Worklist::size(limits.links).times(4)
    }

    pub(crate) fn new(block: &mut Block<'m>, limits: &Limits, role: Role, seed: u64) -> Self {
        Self {
            table: RoutingTable::new(block, limits, seed),
            barriers: Barriers::new(block, limits),
            ready: Worklist::new(block, limits.links),
            changed: false,
            room: Room::offered(limits),
            role,
            forest: Forest::new(block, limits),
            merging: Merging::new(block, limits),
            neighbors: block.table(limits.links),
            informed: Worklist::new(block, limits.links),
            sweeping: Worklist::new(block, limits.links),
            widened: Worklist::new(block, limits.links),
        }
    }

    /// Starts to route over a link that has been greeted. Its frames hold `max_frame` bytes.
    pub(crate) fn open(&mut self, link: usize, peer: &Peer, max_frame: usize) {
        while self.neighbors.len() <= link && self.neighbors.push(Neighbor::default()).is_ok() {}
        let covers = COVERS && self.role == Role::Transit;
        self.neighbors[link] = Neighbor {
            strategy: if covers { Strategy::Covering } else { Strategy::Simple },
            max_filter: max_frame - Message::SUBSCRIBE_OVERHEAD,
            walked: if peer.wants_demand { 0 } else { WALKED },
            may_stand_in: peer.role == Role::Transit,
            ..Neighbor::default()
        };
        self.merging.open(link, peer, self.neighbors[link].max_filter);
        if peer.wants_demand {
            self.informed.insert(link);
        }
        self.barriers.open(link, peer.role == Role::Transit);
    }

    /// Stops routing over a link. `clear_step` then frees what it holds.
    pub(crate) fn close(&mut self, link: usize) {
        for list in [&mut self.informed, &mut self.sweeping, &mut self.widened] {
            list.remove(link);
        }
        self.barriers.close(link);
    }

    /// Frees one entry or relay of a closed link. False if it has none left.
    pub(crate) fn clear_step(&mut self, link: usize) -> bool {
        if let Some(entry) = self.table.first_of(link) {
            self.remove(entry);
        } else if let Some(relay) = List::ALL.iter().find_map(|&list| self.forest.first(link, list))
        {
            self.forest.remove(relay);
        } else {
            return false;
        }
        true
    }

    /// Adds a subscriber's filter. Gives its entry, and the revision at which it is in force.
    pub(crate) fn subscribe(
        &mut self,
        queue: u16,
        subscription: u32,
        filter: Filter<'_>,
    ) -> Result<(u32, Revision), Limit> {
        let content = Some((filter, filter.code()));
        let entry = self.insert(Destination::Queue(queue), subscription, content)?;
        Ok((entry, self.barriers.raise(None, &mut self.ready)))
    }

    fn insert(
        &mut self,
        destination: Destination,
        id: u32,
        content: Option<(Filter<'_>, &[u8])>,
    ) -> Result<u32, Limit> {
        let entry = self.table.insert(destination, id, content)?;
        self.for_each_due(entry, Self::relay);
        Ok(entry)
    }

    pub(crate) fn remove(&mut self, entry: u32) {
        self.for_each_due(entry, Self::unrelay);
        self.table.remove(entry);
    }

    /// Applies a change of an entry to each neighbor that it concerns.
    fn for_each_due(&mut self, entry: u32, apply: impl Fn(&mut Self, usize, u32)) {
        self.changed = true;
        let mut next = self.informed.first();
        while let Some(link) = next {
            next = self.informed.after(link);
            if entry < self.neighbors[link].walked && self.is_due(link, entry) {
                apply(self, link, entry);
                self.ready.insert(link);
            }
        }
    }

    fn is_due(&self, link: usize, entry: u32) -> bool {
        match self.table.entries()[entry].destination {
            Destination::Queue(_) => true,
            Destination::Link(source) => self.role == Role::Transit && usize::from(source) != link,
        }
    }

    fn is_oversized(&self, link: usize, slot: u32) -> bool {
        self.obstacle(link, slot).is_some()
    }

    fn relay(&mut self, link: usize, slot: u32) {
        let limit = if let Some(limit) = self.obstacle(link, slot) {
            self.neighbors[link].oversized += 1;
            limit
        } else if self.forest.add(link, slot) {
            return;
        } else {
            Limit::Relays
        };
        self.neighbors[link].unrelayed += 1;
        if self.neighbors[link].unrelayed == 1 {
            self.report_widening(link, Widening::Limit(limit));
        }
    }

    fn unrelay(&mut self, link: usize, entry: u32) {
        let Some(relay) = self.forest.find(link, entry) else {
            self.neighbors[link].oversized -= u32::from(self.is_oversized(link, entry));
            self.neighbors[link].unrelayed -= 1;
            return;
        };
        let is_twin = |&child: &u32| self.are_twins(relay, child);
        if !self.forest.is_sent(link, relay) {
            self.forest.remove(relay);
        } else if let Some(twin) = self.forest.first_child(relay).filter(is_twin) {
            self.forest.inherit(relay, twin);
        } else {
            self.uproot(link, relay);
            self.forest.withdraw(relay);
        }
    }

    fn are_twins(&self, relay: u32, other: u32) -> bool {
        let [a, b] = [relay, other].map(|it| &self.table.entries()[self.forest.relays[it].entry]);
        a.filter() == b.filter() && a.extensions() == b.extensions()
    }

    /// Takes a neighbor's filter. `bytes` is its `code`, then its extensions.
    pub(crate) fn handle_subscribe(
        &mut self,
        link: usize,
        id: u32,
        code: &[u8],
        bytes: &[u8],
    ) -> Result<(), Fault> {
        let checked = Filter::from_code(code);
        if checked == Err(CodeError::Malformed) || self.table.find(link, id).is_some() {
            return Err(Fault::Malformed);
        }
        let stored = checked
            .map_err(|_| Widening::UnsupportedFilter)
            .and_then(|filter| self.store(link, id, filter, bytes).map_err(Widening::Limit));
        if let Err(cause) = stored {
            let neighbor = &mut self.neighbors[link];
            neighbor.unstored = neighbor.unstored.saturating_add(1);
            if neighbor.unstored == 1 {
                self.report_widening(link, cause);
            }
            self.update_match_all(link);
        }
        Ok(())
    }

    /// A neighbor that passes its room is widened itself, so that the others keep theirs.
    fn store(
        &mut self,
        link: usize,
        id: u32,
        filter: Filter<'_>,
        bytes: &[u8],
    ) -> Result<(), Limit> {
        let Neighbor { stored, stored_bytes, .. } = self.neighbors[link];
        let stored_bytes = stored_bytes.saturating_add(self.room.cost(bytes.len()));
        if stored == self.room.filters {
            return Err(Limit::Entries);
        } else if stored_bytes > self.room.bytes {
            return Err(Limit::FilterBytes);
        }
        self.insert(Destination::Link(link as u16), id, Some((filter, bytes)))?;
        let neighbor = &mut self.neighbors[link];
        (neighbor.stored, neighbor.stored_bytes) = (stored + 1, stored_bytes);
        Ok(())
    }

    /// Makes way for the filter of a `Merged`, which has to be taken before any notification is.
    pub(crate) fn handle_merged(
        &mut self,
        link: usize,
        replaces: Option<u32>,
    ) -> Result<(), Fault> {
        self.neighbors[link].may_stand_in = true;
        replaces.map_or(Ok(()), |id| self.handle_unsubscribe(link, id))
    }

    pub(crate) fn handle_unsubscribe(&mut self, link: usize, id: u32) -> Result<(), Fault> {
        match self.table.find(link, id) {
            Some(entry) => {
                let neighbor = &mut self.neighbors[link];
                neighbor.stored -= 1;
                neighbor.stored_bytes -= self.room.cost(self.table.entries()[entry].length());
                if neighbor.may_stand_in {
                    self.add_missed_any(link, self.table.entries()[entry].missed);
                }
                self.remove(entry);
            }
            None => {
                let unstored = &mut self.neighbors[link].unstored;
                *unstored = unstored.checked_sub(1).ok_or(Fault::Malformed)?;
                self.update_match_all(link);
            }
        }
        Ok(())
    }

    pub(crate) fn handle_widen(&mut self, link: usize, wide: bool) {
        self.neighbors[link].wants_all = wide;
        self.update_match_all(link);
    }

    fn update_match_all(&mut self, link: usize) {
        let neighbor = &self.neighbors[link];
        self.neighbors[link].match_all = match neighbor.match_all {
            entry if entry.is_some() == (neighbor.wants_all || neighbor.unstored > 0) => entry,
            None => self.insert(Destination::Link(link as u16), 0, None).ok(),
            Some(entry) => {
                let missed = self.table.entries()[entry].missed;
                self.add_missed_any(link, missed);
                self.remove(entry);
                None
            }
        };
    }

    /// Takes a neighbor's `Sync`. A leaf has nobody to ask, so it answers at once.
    pub(crate) fn handle_sync(&mut self, link: usize, token: u64, overdue: Instant) {
        let wait = (self.role == Role::Transit)
            .then(|| (self.barriers.raise(Some(link), &mut self.ready), overdue));
        self.barriers.handle_sync(link, token, wait);
    }

    fn report_widening(&mut self, link: usize, cause: Widening) {
        self.neighbors[link].widened = Some(cause);
        self.widened.insert(link);
    }

    pub(crate) fn has_news(&self) -> bool {
        self.changed || !self.widened.is_empty()
    }

    pub(crate) fn poll_widening(&mut self) -> Option<(usize, Widening)> {
        let link = self.widened.pop()?;
        Some((link, self.neighbors[link].widened.take()?))
    }

    /// The id to count a neighbor's `Missed` for, if any. A filter that has gone meanwhile may have
    /// stood for any of those that are left, and so may a merged one.
    pub(crate) fn scope_of_missed(&self, link: usize, id: Option<u32>) -> Option<Option<u32>> {
        if id.is_some_and(Forest::is_summary_id) {
            return Some(None);
        }
        match id.is_some_and(|id| self.forest.by_wire_id(link, id).is_none()) {
            true => (self.neighbors[link].strategy == Strategy::Covering).then_some(None),
            false => Some(id),
        }
    }

    /// The next entry, after `previous`, for which the neighbor's `Missed` with this id may speak.
    pub(crate) fn next_missing(
        &self,
        link: usize,
        id: Option<u32>,
        previous: Option<u32>,
    ) -> Option<u32> {
        let Some(id) = id else {
            let mut slots = previous.map_or(0, |slot| slot + 1)..self.table.entries().end();
            return slots
                .find(|&slot| self.table.entries().get(slot).is_some() && self.is_due(link, slot));
        };
        let root = self.forest.by_wire_id(link, id)?;
        let relay = match previous {
            None => root,
            Some(entry) => self.forest.next_below(root, self.forest.find(link, entry)?)?,
        };
        Some(self.forest.relays[relay].entry)
    }

    /// Notes dropped notifications that any of the neighbor's subscriptions may have wanted.
    pub(crate) fn add_missed_any(&mut self, link: usize, count: u32) {
        self.neighbors[link].missed_any = self.neighbors[link].missed_any.saturating_add(count);
    }

    /// Tells the neighbor what it has missed. False if there was no room for all of it.
    pub(crate) fn write_missed(&mut self, link: usize, frames: &mut Frames<'_, '_>) -> bool {
        let any = &mut self.neighbors[link].missed_any;
        if *any > 0 && frames.send(Message::Missed { id: None, count: *any }) {
            *any = 0;
        }
        *any == 0
            && self.table.report_missed(link, |entry, count| {
                frames.send(Message::Missed {
                    id: (!entry.is_match_all()).then_some(entry.id),
                    count,
                })
            })
    }

    pub(crate) fn has_missed(&self, link: usize) -> bool {
        let first = self.table.first_of(link).map(|slot| &self.table.entries()[slot]);
        self.neighbors[link].missed_any > 0 || first.is_some_and(|entry| entry.missed > 0)
    }

    pub(crate) fn relays_used(&self) -> u32 {
        self.forest.relays.len()
    }

    pub(crate) fn routes(&self, link: usize) -> Routes {
        let Neighbor { stored, sent, match_all, asked_for_all, .. } = self.neighbors[link];
        let (summary, merged) = self.merging.counts(link);
        let (gets_all, sends_all) = (match_all.is_some(), asked_for_all);
        Routes { received: stored, sent: sent + summary, merged, gets_all, sends_all }
    }
}
