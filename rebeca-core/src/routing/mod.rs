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
mod neighbor;
mod receiving;
mod review;
#[cfg(feature = "sessions")]
mod sessions;
mod sweep;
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
use forest::Forest;
use grouping::Groups;
use leases::Leases;
use merging::Merging;
use method::Method;
pub use neighbor::Widening;
use neighbor::{Neighbor, Terms, WALKED};
use review::Depth;
#[cfg(feature = "scopes")]
pub(crate) use table::Entry;
pub(crate) use table::RoutingTable;
#[cfg(feature = "tampering")]
pub use tampering::Tampering;
pub(crate) use turn::{Pause, Turn};

use crate::filter::Filter;
use crate::limits::{Limit, Limits};
use crate::link::Destination;
use crate::memory::{Block, Size, Table, Worklist};
use crate::strategy::Strategy;
use crate::time::Instant;
use crate::wire::{Feature, Features, Role, Room};

/// Without covering, every relay is a root, and nothing is swept.
const COVERS: bool = cfg!(feature = "covering");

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

    pub(crate) fn has_news(&self) -> bool {
        self.changed || !self.widened.is_empty()
    }

    pub(crate) fn relays_used(&self) -> u32 {
        self.forest.relays.len()
    }
}
