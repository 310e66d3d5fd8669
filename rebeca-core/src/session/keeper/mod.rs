//! A transit broker's part in sessions: their routes, its queues for them, and those that are at
//! home here.
//!
//! One counter gives every change its *position*. Nothing is sent or acknowledged before a commit
//! has covered its position, so no other broker ever knows more than a crash leaves here.

mod arrivals;
mod attach;
#[cfg(feature = "transactions")]
mod ballots;
mod cache;
mod directory;
mod feed;
mod history;
mod holder;
mod intake;
mod marks;
mod owners;
mod queue;
mod tries;
mod upkeep;

use core::mem;

use serde::{Deserialize, Serialize};

use arrivals::{Cursor, Owed};
use cache::Cache;
use directory::Session;
pub use directory::SessionInfo;
use intake::Intake;
pub(crate) use intake::OWN_INTAKE;
use marks::Mark;
use upkeep::Upkeep;

use super::letter::{ANYONE, Address, Letter};
use super::{Roads, terms_bytes};
use crate::limits::Limits;
use crate::memory::{Block, Buckets, Bytes, Heap, Size, Slab, Table, Worklist, mix};
use crate::store::{Journal, Shelf, Store};
use crate::time::{Duration, Instant};
use crate::wire::max_parcel;

/// Removals wait this long for a commit to share. One of their own would hold up the next notification.
const TIDYING_DELAY: Duration = Duration::from_millis(5);

/// What a store says of itself.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Book {
    address: u64,
    runs: u64,
    position: u64,
    /// The seconds for which a broker has run with it.
    clock: u64,
    has_had_trunk: bool,
}

pub(crate) struct Keeper<'m> {
    journal: Journal<'m>,
    is_durable: bool,
    book: Book,
    /// Positions keep up with this, the wall time, so that those of different brokers compare.
    pub(crate) wall_micros: u64,
    /// The last position in the round that is under way, and in those that have ended.
    sealed: u64,
    stable: u64,
    /// How many rounds have ended.
    rounds: u64,
    /// When the changes that nothing is sent for are committed by themselves.
    tidying: Instant,

    sessions: Slab<'m, Session<'m>>,
    buckets: Buckets<'m>,
    heap: Heap<'m>,
    seed: u64,
    /// The position of the latest route, and of the first one made here that is not stable.
    last_route: u64,
    unstable_route: Option<u64>,
    /// For each link, the position of the last route that it was sent.
    routes_sent: Table<'m, u64>,
    /// A route in the store is not in force here.
    has_overflowed: bool,

    /// The sessions whose ledgers have changed, and those that are in the round under way.
    dirty: Worklist<'m>,
    sealing: Worklist<'m>,
    /// Those that may have something to send, and those that have found no room for it.
    active: Worklist<'m>,
    blocked: Worklist<'m>,
    /// Those whose home has yet to answer.
    waiting: Worklist<'m>,
    /// Those at home here whose route is not in force everywhere, in the order of their revisions.
    spreading: Worklist<'m>,
    /// Histories and their readers, and whether any of them may have something to do.
    historical: Worklist<'m>,
    has_history_steps: bool,

    cursors: Cache<'m, Cursor>,
    marks: Cache<'m, Mark>,
    owed: Table<'m, Owed>,

    intakes: Table<'m, Intake>,
    /// The intakes whose publishers wait for something.
    busy: Worklist<'m>,
    /// The sessions that want the notification at hand.
    pub(crate) hits: Table<'m, u32>,
    /// Something has changed that a notification may have waited for.
    pub(crate) has_made_room: bool,

    /// Until then it may have yet to hear of its neighbors' sessions.
    starts_at: Option<Instant>,
    /// A durable store, which is this broker's own if it has one.
    nearest_store: Option<u64>,
    is_choosing_store: bool,
    patience: Duration,
    upkeep: Upkeep,
    scratch: Bytes<'m>,
}

impl<'m> Keeper<'m> {
    fn scratch_bytes(limits: &Limits) -> usize {
        max_parcel(limits) + 2 * limits.frame_bytes as usize
    }

    const fn most_owed(limits: &Limits) -> u32 {
        4 * limits.sessions + 64
    }

    pub(crate) fn size(limits: &Limits) -> Size {
        let Limits { sessions, links, .. } = *limits;
        Slab::<Session<'_>>::size(sessions)
            + Buckets::size(sessions)
            + Size::bytes(terms_bytes(limits))
            + Size::table::<u64>(links)
            + Worklist::size(sessions).times(7)
            + Cache::<Cursor>::size(sessions)
            + Cache::<Mark>::size(sessions)
            + Size::table::<Owed>(Self::most_owed(limits))
            + Size::table::<Intake>(links + 1)
            + Worklist::size(links + 1)
            + Size::table::<u32>(sessions)
            + Size::bytes(Self::scratch_bytes(limits))
    }

    /// `patience` is how long it waits for another broker before it goes on without.
    pub(crate) fn new(
        block: &mut Block<'m>,
        limits: &Limits,
        store: &'m mut dyn Store,
        (seed, patience): (u64, Duration),
    ) -> Self {
        let Limits { sessions, links, .. } = *limits;
        let [dirty, sealing, active, blocked, waiting, spreading, historical] =
            [(); 7].map(|()| Worklist::growing(block, sessions));
        Self {
            is_durable: store.is_durable(),
            journal: Journal::new(store),
            book: Book::default(),
            wall_micros: 0,
            sealed: 0,
            stable: 0,
            rounds: 0,
            tidying: Instant::NEVER,
            sessions: Slab::new(block, sessions),
            buckets: Buckets::new(block, sessions),
            heap: Heap::new(block, terms_bytes(limits)),
            seed,
            last_route: 0,
            unstable_route: None,
            routes_sent: block.table(links),
            has_overflowed: false,
            dirty,
            sealing,
            active,
            blocked,
            waiting,
            spreading,
            historical,
            has_history_steps: false,
            cursors: Cache::new(block, sessions, Shelf::Cursors),
            marks: Cache::new(block, sessions, Shelf::Marks),
            owed: block.table(Self::most_owed(limits)),
            intakes: block.table(links + 1),
            busy: Worklist::growing(block, links + 1),
            hits: block.table(sessions),
            has_made_room: false,
            starts_at: None,
            nearest_store: None,
            is_choosing_store: false,
            patience,
            upkeep: Upkeep::default(),
            scratch: Bytes::new(block, Self::scratch_bytes(limits)),
        }
    }

    /// Takes up what the store holds. A new store gets the address `fresh`.
    pub(crate) fn start(&mut self, fresh: u64, roads: &mut Roads<'_, '_>) {
        let stored = self.journal.get::<Book>(Shelf::Keeper.key(0, 0));
        self.book = stored.unwrap_or(Book { address: fresh, ..Book::default() });
        self.book.runs += 1;
        self.journal.set(Shelf::Keeper.key(0, 0), &self.book);
        (self.sealed, self.stable) = (self.book.position, self.book.position);
        (roads.post.address, roads.post.run) = (self.book.address, mix(fresh, self.book.runs));
        self.nearest_store = self.is_durable.then_some(self.book.address);
        let wait = Duration::from_micros(self.patience.as_micros() / 5 * 2);
        let is_alone = stored.is_some_and(|book| !book.has_had_trunk);
        self.starts_at = (self.is_durable && !is_alone).then_some(roads.now + wait);
        self.start_upkeep(roads.now);
        self.reset_intake(OWN_INTAKE);
        self.load_routes(roads);
    }

    /// A position that no change has had.
    fn tick(&mut self) -> u64 {
        self.book.position = (self.book.position + 1).max(self.wall_micros);
        self.book.position
    }

    /// Whether it has the routes that a session's subscriber may rely on.
    fn knows_routes(&self) -> bool {
        self.starts_at.is_none() && self.nearest_store.is_some()
    }

    /// A neighbor's routes are all here.
    pub(crate) fn note_in_sync(&mut self, roads: &mut Roads<'_, '_>) {
        self.starts_at = None;
        if !mem::replace(&mut self.book.has_had_trunk, true) {
            self.journal.set(Shelf::Keeper.key(0, 0), &self.book);
        }
        if self.nearest_store.is_none() && !self.busy.is_empty() {
            roads.seek(ANYONE);
        }
    }

    /// A link has transmitted.
    #[inline]
    pub(crate) fn note_room(&mut self) {
        self.active.append(&mut self.blocked);
    }

    #[inline]
    pub(crate) fn has_work(&self) -> bool {
        self.journal.is_committing()
            || self.has_changes()
            || self.has_history_steps
            || !(self.active.is_empty()
                && self.busy.is_empty()
                && self.owed.is_empty()
                && self.spreading.is_empty())
    }

    #[inline]
    fn has_changes(&self) -> bool {
        self.journal.is_changed() || self.book.position > self.sealed || !self.dirty.is_empty()
    }

    fn is_round_due(&self, now: Instant) -> bool {
        self.book.position > self.sealed
            || self.owes_round()
            || self.has_changes() && (!self.is_durable || self.tidying <= now)
    }

    /// Commits, and sends what has become safe.
    pub(crate) fn work(&mut self, roads: &mut Roads<'_, '_>, is_tree_settled: bool) {
        self.tend_histories(roads);
        loop {
            if self.journal.is_committing() && self.journal.end_round() {
                self.end_round(roads);
            }
            if self.journal.is_committing()
                || !(self.seal_intakes(roads) || self.is_round_due(roads.now))
            {
                break;
            }
            self.begin_round(roads.now);
        }
        self.send_receipts(roads);
        while let Some(slot) = self.spreading.first().filter(|_| is_tree_settled)
            && roads.routing.barriers.is_confirmed(self.sessions[slot as u32].holder.revision)
        {
            self.spreading.remove(slot);
            self.owe_standing(slot as u32);
        }
        while let Some(slot) = self.active.pop() {
            let is_done = match self.is_home(slot as u32) {
                true => self.serve_holder(slot as u32, roads),
                false => self.feed(slot as u32, roads),
            };
            if !is_done {
                self.blocked.insert(slot);
            }
        }
        self.tend_intakes(roads);
        if self.has_changes() && !self.journal.is_committing() {
            self.tidying = self.tidying.min(roads.now + TIDYING_DELAY);
            self.upkeep.schedule(self.tidying);
        }
    }

    /// Whether `work` would get further without anything else happening.
    pub(crate) fn can_go_on(&self, roads: &Roads<'_, '_>) -> bool {
        !self.active.is_empty()
            || !self.journal.is_committing()
                && (self.is_round_due(roads.now) || self.has_unsealed(roads))
    }

    fn begin_round(&mut self, now: Instant) {
        self.follow_clock(now);
        while let Some(slot) = self.dirty.pop() {
            let session = &mut self.sessions[slot as u32];
            session.holder.sealed = session.ledger.acknowledged;
            if self.is_durable {
                self.journal.set(Shelf::Ledgers.key(session.id, 0), &session.ledger);
            }
            self.sealing.insert(slot);
        }
        self.cursors.flush(&mut self.journal);
        self.marks.flush(&mut self.journal);
        if self.is_durable && self.journal.is_changed() {
            self.journal.set(Shelf::Keeper.key(0, 0), &self.book);
        }
        (self.sealed, self.tidying) = (self.book.position, Instant::NEVER);
        self.journal.begin_round();
    }

    fn end_round(&mut self, roads: &mut Roads<'_, '_>) {
        let had_routes = self.last_route > self.stable;
        (self.stable, self.rounds, self.has_made_room) = (self.sealed, self.rounds + 1, true);
        // Those made since have positions above the stable ones.
        self.unstable_route = self.unstable_route.and_then(|first| match first <= self.stable {
            true => (self.last_route > self.stable).then_some(self.stable + 1),
            false => Some(first),
        });
        if had_routes {
            roads.wake_for_routes();
        }
        while let Some(slot) = self.sealing.pop() {
            let holder = &mut self.sessions[slot as u32].holder;
            holder.owes_standing |= mem::replace(&mut holder.safe, holder.sealed) != holder.sealed;
            self.active.insert(slot);
        }
    }

    /// The number of rounds that have ended once all changes so far are safe.
    fn covering_round(&self) -> u64 {
        self.rounds + 1 + u64::from(self.journal.is_committing())
    }

    /// Takes a letter that is for this broker.
    pub(crate) fn handle_letter(
        &mut self,
        address: Address,
        letter: &Letter<'_>,
        roads: &mut Roads<'_, '_>,
    ) {
        let from = address.from;
        match *letter {
            Letter::Seek if address.to != ANYONE || self.is_durable => {
                roads.send(from, Letter::Found { is_durable: self.is_durable });
            }
            Letter::Seek | Letter::Standing(_) => {}
            Letter::Found { is_durable } => {
                if is_durable && (self.nearest_store.is_none() || self.is_choosing_store) {
                    (self.nearest_store, self.is_choosing_store) = (Some(from), false);
                }
                self.probe_feeds(from);
            }
            Letter::Receipt(receipt) => self.handle_receipt(from, &receipt, roads.now),
            Letter::Attach(attach) => self.handle_attach(address, &attach, roads),
            Letter::Pull(pull) => self.handle_pull(from, &pull, roads),
            Letter::Drain(drain) => self.handle_drain(from, drain, roads),
            Letter::Draining { drain, is_done } => self.handle_draining(&drain, is_done, roads.now),
        }
    }

    pub(crate) fn usage(&self) -> u32 {
        self.sessions.len()
    }
}
