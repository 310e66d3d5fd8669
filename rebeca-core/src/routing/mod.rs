//! The routing engine: keeps the table of filters, and keeps every neighbor that wants to know
//! demand supplied with a set of filters that covers it.
//!
//! A neighbor that has too little room is sent fewer and wider filters. Still, nothing that a
//! neighbor sends is refused. Where a table is full, a link is widened: it gets, or is asked for,
//! every notification until the filters that did not fit have gone again.
//!
//! Advertisements have a second engine of this same type, inside the first.

#[cfg(feature = "strategies")]
mod adaptive;
#[cfg_attr(not(feature = "advertisements"), path = "no_advertising.rs")]
mod advertising;
#[cfg(feature = "strategies")]
mod backlog;
mod barrier;
#[cfg_attr(not(feature = "strategies"), path = "no_choosing.rs")]
mod choosing;
#[cfg_attr(not(feature = "covering"), path = "no_covering.rs")]
mod covering;
mod forest;
#[cfg_attr(not(feature = "strategies"), path = "no_grouping.rs")]
mod grouping;
#[cfg_attr(not(feature = "leases"), path = "no_leases.rs")]
mod leases;
#[cfg_attr(not(feature = "scopes"), path = "no_lensing.rs")]
mod lensing;
#[cfg_attr(not(feature = "merging"), path = "no_merging.rs")]
mod merging;
mod method;
mod missed;
mod receiving;
mod review;
#[cfg(feature = "sessions")]
mod sessions;
mod table;
#[cfg(feature = "tampering")]
mod tampering;
mod turn;
mod updates;

#[cfg(feature = "advertisements")]
pub use advertising::AdvertisementId;
use advertising::Advertising;
pub(crate) use barrier::{Barriers, Revision};
use choosing::Choices;
use forest::{Forest, List};
use grouping::Groups;
use leases::Leases;
use merging::Merging;
use method::Method;
use review::Depth;
#[cfg(feature = "scopes")]
pub(crate) use table::Entry;
pub(crate) use table::RoutingTable;
#[cfg(feature = "tampering")]
pub use tampering::Tampering;
pub(crate) use turn::{Pause, Turn};

use crate::filter::Filter;
use crate::limits::{Limit, Limits};
use crate::link::{Destination, Peer};
use crate::memory::{Block, Packed, Size, Table, Worklist, grow_to};
use crate::strategy::Strategy;
use crate::time::Instant;
use crate::wire::{Feature, Features, Message, Role, Room};

/// Without covering, every relay is a root, and nothing is swept.
const COVERS: bool = cfg!(feature = "covering");

/// Why a link was widened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Widening {
    /// This limit was reached. It may be the neighbor's. For `Advertisements`, it is every
    /// subscription that the link carries.
    Limit(Limit),
    /// The neighbor sent a filter that this version or build cannot evaluate.
    UnsupportedFilter,
}

/// The filters on a link, in each direction.
#[derive(Clone, Copy, Default)]
pub(crate) struct Routes {
    pub(crate) received: u32,
    pub(crate) sent: u32,
    pub(crate) merged: u32,
    pub(crate) gets_all: bool,
    pub(crate) sends_all: bool,
    pub(crate) repairs: u32,
}

/// What an engine is told when it starts.
#[derive(Clone, Copy)]
pub(crate) struct Setup {
    pub(crate) role: Role,
    pub(crate) seed: u64,
    pub(crate) strategy: Strategy,
    #[cfg(feature = "advertisements")]
    pub(crate) advertising: Option<Strategy>,
    #[cfg(feature = "leases")]
    pub(crate) refresh: crate::time::Duration,
}

/// How an engine deals with a neighbor.
#[derive(Clone, Copy)]
struct Terms {
    /// It is sent filters.
    is_informed: bool,
    /// Acknowledgements wait for it.
    is_transit: bool,
    has_lease: bool,
    #[cfg(feature = "sessions")]
    has_routes: bool,
    max_filter: usize,
}

const WALKED: u32 = u32::MAX;

/// What routing keeps for a link.
#[derive(Default)]
struct Neighbor {
    // Filters from the neighbor.
    stored: u32,
    stored_bytes: u32,
    /// A client's, in the place of the one that all others have.
    #[cfg(feature = "access")]
    room: Option<Room>,
    /// How many did not fit the table.
    unstored: u32,
    wants_all: bool,
    match_all: Option<u32>,
    /// Dropped notifications that matched no entry of its own, and that it has not been told of.
    missed_any: u32,
    /// One of its filters may stand for others, which stay when it goes.
    may_stand_in: bool,
    /// It keeps for sessions itself, and is sent their routes in place of their filters.
    #[cfg(feature = "sessions")]
    has_routes: bool,

    // Filters for the neighbor.
    method: Method,
    /// One of them may stand for others, and the neighbor knows that.
    stands_in: bool,
    #[cfg(not(feature = "merging"))]
    max_filter: usize,
    /// How far the review has come. Entries in lower slots that the neighbor is to hear of have
    /// their relays, or are counted in `unrelayed`.
    walked: u32,
    depth: Depth,
    unrelayed: u32,
    /// The part of `unrelayed` that cannot be sent at all.
    oversized: u32,
    asked_for_all: bool,
    /// An advertisement has gone before it was sent. Notifications that wait may rest on it.
    has_skipped: bool,
    sent: u32,
    /// The relay that was sent last, and the sent one that last covered another. Either may be gone.
    likely_covers: [Packed; 2],
    unswept: u32,
    /// The fruitless steps that it has left in this round, and in the period of this number.
    sweep_steps: u8,
    sweep_credit: u32,
    sweep_period: u8,

    widened: Option<Widening>,
}

pub(crate) struct Routing<'m> {
    pub(crate) table: RoutingTable<'m>,
    pub(crate) barriers: Barriers<'m>,
    pub(crate) advertising: Advertising<'m>,
    /// The links that may have something to transmit.
    pub(crate) ready: Worklist<'m>,
    /// The table has changed since this was last cleared.
    pub(crate) changed: bool,
    /// What each neighbor's filters may take.
    pub(crate) room: Room,
    role: Role,
    /// This is the second engine.
    spreads_advertisements: bool,
    #[cfg(feature = "scopes")]
    is_lensed: bool,
    choices: Choices<'m>,
    forest: Forest<'m>,
    groups: Groups<'m>,
    merging: Merging<'m>,
    leases: Leases<'m>,
    neighbors: Table<'m, Neighbor>,
    /// The links that get filters.
    informed: Worklist<'m>,
    sweeping: Worklist<'m>,
    /// The links whose widening has not been reported.
    widened: Worklist<'m>,
}

impl<'m> Routing<'m> {
    pub(crate) fn size(limits: &Limits) -> Size {
        Self::size_alone(limits) + Advertising::size(limits)
    }

    /// What `new` takes.
    fn size_alone(limits: &Limits) -> Size {
        RoutingTable::size(limits)
            + Barriers::size(limits)
            + Choices::size(limits)
            + Forest::size(limits)
            + Groups::size(limits)
            + Merging::size(limits)
            + Leases::size(limits)
            + Size::table::<Neighbor>(limits.links)
            + Worklist::size(limits.links).times(4)
    }

    #[cfg_attr(feature = "advertisements", inline(never))]
    pub(crate) fn new(block: &mut Block<'m>, limits: &Limits, setup: &Setup) -> Self {
        Self {
            table: RoutingTable::new(block, limits, setup.seed),
            barriers: Barriers::new(block, limits),
            advertising: Advertising::default(),
            ready: Worklist::new(block, limits.links),
            changed: false,
            room: Room::offered(limits),
            role: setup.role,
            spreads_advertisements: false,
            #[cfg(feature = "scopes")]
            is_lensed: false,
            choices: Choices::new(block, limits, setup),
            forest: Forest::new(block, limits),
            groups: Groups::new(block, limits, setup),
            merging: Merging::new(block, limits),
            leases: Leases::new(block, limits, setup),
            neighbors: block.table(limits.links),
            informed: Worklist::new(block, limits.links),
            sweeping: Worklist::new(block, limits.links),
            widened: Worklist::new(block, limits.links),
        }
    }

    /// The features that greetings offer for its sake.
    pub(crate) fn offered(&self) -> Features {
        Features::default()
            .with(Feature::Advertisements, self.advertising.engine().is_some())
            .with(Feature::Leases, self.leases.are_on())
    }

    /// Starts to route over a link that has been greeted. Its frames hold `max_frame` bytes.
    pub(crate) fn open(&mut self, link: usize, peer: &Peer, max_frame: usize) {
        let terms = Terms {
            is_informed: peer.wants_demand,
            is_transit: peer.role == Role::Transit,
            has_lease: peer.features.has(Feature::Leases),
            #[cfg(feature = "sessions")]
            has_routes: peer.role == Role::Transit && peer.features.has(Feature::Sessions),
            max_filter: max_frame - Message::SUBSCRIBE_OVERHEAD,
        };
        self.merging.open(link, peer, terms.max_filter);
        self.open_on(link, terms);
        self.open_advertising(link, peer, terms);
    }

    #[cfg_attr(target_os = "none", inline(never))]
    fn open_on(&mut self, link: usize, terms: Terms) {
        grow_to(self.neighbors, link);
        self.neighbors[link] = Neighbor {
            // A transit broker is always expected to cover.
            stands_in: self.role == Role::Transit,
            #[cfg(not(feature = "merging"))]
            max_filter: terms.max_filter,
            walked: if terms.is_informed { 0 } else { WALKED },
            may_stand_in: terms.is_transit,
            #[cfg(feature = "sessions")]
            has_routes: terms.has_routes,
            ..Neighbor::default()
        };
        if terms.is_informed {
            self.informed.insert(link);
        }
        self.barriers.open(link, terms.is_transit);
        if terms.is_transit && self.role == Role::Transit {
            self.barriers.note_growth(link, &mut self.ready);
        }
        self.leases.open(link, terms.has_lease);
        self.open_choice(link);
    }

    /// Stops routing over a link. `clear_step` then frees what it holds.
    pub(crate) fn close(&mut self, link: usize) {
        self.close_here(link);
        self.close_advertising(link);
    }

    fn close_here(&mut self, link: usize) {
        for list in [&mut self.informed, &mut self.sweeping, &mut self.widened] {
            list.remove(link);
        }
        self.barriers.close(link);
        self.leases.close(link);
    }

    /// Frees one entry or relay of a closed link. False if it has none left.
    pub(crate) fn clear_step(&mut self, link: usize) -> bool {
        self.clear_here(link) || self.advertising.engine_mut().is_some_and(|it| it.clear_here(link))
    }

    fn clear_here(&mut self, link: usize) -> bool {
        if let Some(entry) = self.table.first_of(link) {
            self.remove(entry);
        } else if let Some(relay) = List::ALL.iter().find_map(|&list| self.forest.first(link, list))
        {
            self.drop_merger(relay);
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
        Ok((entry, self.raise(None)))
    }

    fn insert(
        &mut self,
        destination: Destination,
        id: u32,
        content: Option<(Filter<'_>, &[u8])>,
    ) -> Result<u32, Limit> {
        let entry = self.table.insert(destination, id, content)?;
        self.for_each_due(entry, Self::note_arrival);
        Ok(entry)
    }

    pub(crate) fn remove(&mut self, entry: u32) {
        self.for_each_due(entry, Self::note_departure);
        self.table.remove(entry);
    }

    /// Applies a change of an entry to each neighbor that it concerns.
    fn for_each_due(&mut self, entry: u32, apply: impl Fn(&mut Self, usize, u32)) {
        self.changed = true;
        self.for_each_informed(|this, link| {
            if this.is_due(link, entry) {
                apply(this, link, entry);
            }
        });
    }

    #[inline(always)]
    fn for_each_informed(&mut self, mut act: impl FnMut(&mut Self, usize)) {
        let mut next = self.informed.first();
        while let Some(link) = next {
            next = self.informed.after(link);
            act(self, link);
        }
    }

    /// Whether notifications from this link may be for this entry.
    fn is_due(&self, link: usize, entry: u32) -> bool {
        let entry = &self.table.entries()[entry];
        match entry.destination {
            #[cfg(feature = "sessions")]
            Destination::ROUTE => !self.neighbors[link].has_routes,
            Destination::Queue(_) => !entry.is_merger(),
            Destination::Link(source) => self.role == Role::Transit && usize::from(source) != link,
        }
    }

    /// Asks every transit neighbor but `except` to confirm the table as it stands.
    #[inline(always)]
    pub(crate) fn raise(&mut self, except: Option<usize>) -> Revision {
        self.barriers.raise(except, &mut self.ready)
    }

    /// Answers the requests that can be. If anything happened, gives what every link has confirmed.
    #[inline]
    pub(crate) fn settle(&mut self) -> Option<Revision> {
        self.settle_advertising();
        self.barriers.settle(&mut self.ready)
    }

    /// Starts what has become due, and gives the next deadline.
    pub(crate) fn handle_deadlines(&mut self, now: Instant) -> Instant {
        self.advertising.retry_withdrawals();
        let next = self.advertising.engine_mut().map_or(Instant::NEVER, |it| it.start_due(now));
        next.min(self.start_due(now))
    }

    /// When tables are next compared.
    pub(crate) fn next_refresh(&self) -> Instant {
        let next = self.advertising.engine().map_or(Instant::NEVER, |it| it.leases.next());
        next.min(self.leases.next())
    }

    fn start_due(&mut self, now: Instant) -> Instant {
        self.start_sweeps(now);
        self.work_off_backlog();
        self.start_narrowing(now);
        self.adapt(now);
        self.start_refresh(now);
        self.barriers.handle_timeout(now, &mut self.ready)
    }

    /// Whether a deadline is due at the next tick.
    #[inline]
    pub(crate) fn needs_tick(&self) -> bool {
        let has_work = |it: &Self| it.needs_sweeping() || it.groups.needs_tick();
        has_work(self) || self.advertising.engine().is_some_and(has_work)
    }

    /// Whether `take_steps` has work.
    pub(crate) fn has_steps(&self) -> bool {
        self.leases.is_auditing()
            || self.advertising.engine().is_some_and(|it| it.leases.is_auditing())
    }

    /// Goes on with the long jobs that belong to no link.
    pub(crate) fn take_steps(&mut self) {
        self.audit_all();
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

    pub(crate) fn relays_used(&self) -> u32 {
        self.forest.relays.len()
    }

    pub(crate) fn routes(&self, link: usize) -> Routes {
        let Neighbor { stored, sent, match_all, asked_for_all, .. } = self.neighbors[link];
        let (summary, merged) = self.merging.counts(link);
        Routes {
            received: stored,
            sent: sent + summary,
            merged,
            gets_all: match_all.is_some(),
            sends_all: asked_for_all,
            repairs: self.leases.repairs(link),
        }
    }
}
