//! What time does: deadlines, the expiry of sessions, and the forgetting of what is long past.

use core::mem;
use core::ops::ControlFlow;

use super::Keeper;
use super::directory::read_route;
use crate::encoding::Reader;
use crate::session::Roads;
use crate::store::{Shelf, StoreKey};
use crate::time::{Duration, Instant};

/// Seconds of silence after which a subscriber counts as gone.
const ABSENCE: u64 = 8;
/// Seconds for which a store remembers a publisher, a keeper or a removed session.
const MEMORY: u64 = 7 * 24 * 3600;
/// The clock is stored this often, in seconds, while an expiry depends on it.
const CLOCK_PAUSE: u64 = 60;
const LOOK_PAUSE: Duration = Duration::from_secs(1);
const SWEEP_PAUSES: [Duration; 2] = [Duration::from_secs(600), Duration::from_secs(6 * 3600)];
/// The keys of one step lie on the stack.
const SWEEP_STEP: usize = if cfg!(target_os = "none") { 8 } else { 256 };

#[derive(Default)]
pub(super) struct Upkeep {
    deadline: Instant,
    /// When this run started, and the store's clock then.
    start: (Instant, u64),
    clock_stored: u64,
    next_look: Instant,
    next_sweep: Instant,
    /// Where the sweep that is under way goes on.
    swept: Option<StoreKey>,
    /// The publishers that wait for a home that is silent, and for one that is full.
    pub(super) silent_streams: u64,
    pub(super) refused_streams: u64,
}

impl Upkeep {
    pub(super) fn schedule(&mut self, deadline: Instant) {
        self.deadline = self.deadline.min(deadline);
    }
}

impl Keeper<'_> {
    pub(super) fn start_upkeep(&mut self, now: Instant) {
        let (start, clock_stored) = ((now, self.book.clock), self.book.clock);
        self.upkeep =
            Upkeep { start, clock_stored, next_sweep: now + SWEEP_PAUSES[0], ..Upkeep::default() };
    }

    pub(super) fn follow_clock(&mut self, now: Instant) {
        let (start, clock) = self.upkeep.start;
        self.book.clock = clock + (now - start).as_micros() / 1_000_000;
    }

    #[inline]
    pub(crate) fn deadline(&self) -> Instant {
        self.upkeep.deadline
    }

    pub(crate) fn handle_deadlines(&mut self, roads: &mut Roads<'_, '_>) {
        let now = roads.now;
        if self.upkeep.deadline > now {
            return;
        }
        self.upkeep.deadline = Instant::NEVER;
        self.follow_clock(now);
        self.starts_at.take_if(|start| *start <= now);
        self.handle_feed_deadlines(roads);
        if self.upkeep.next_look > now || self.look_at_sessions(roads) {
            self.upkeep.schedule(self.upkeep.next_look);
        }
        if self.upkeep.next_sweep <= now {
            self.sweep(now);
        }
        self.upkeep.schedule(self.upkeep.next_sweep.min(self.starts_at.unwrap_or(Instant::NEVER)));
    }

    /// Notes which subscribers have gone, and removes the sessions that have expired. True if time
    /// may do so again.
    fn look_at_sessions(&mut self, roads: &mut Roads<'_, '_>) -> bool {
        let (clock, mut is_held, mut may_expire) = (self.book.clock, false, false);
        self.upkeep.next_look = roads.now + LOOK_PAUSE;
        for slot in 0..self.sessions.end() {
            let session =
                self.sessions.get_mut(slot).filter(|it| it.edition.home == self.book.address);
            let Some(session) = session else { continue };
            let (silence, expiry) =
                (clock.saturating_sub(session.ledger.heard), session.bounds.expiry_seconds);
            if silence > ABSENCE && mem::take(&mut session.ledger.is_held) {
                self.dirty.insert(slot as usize);
            }
            // It may have grown too old.
            let has_past = session.is_history && session.ledger.count > 0;
            self.has_history_steps |= has_past;
            is_held |= session.is_history || session.ledger.is_held;
            may_expire |= expiry > 0;
            if expiry > 0 && !session.ledger.is_held && silence > expiry.into() {
                let (id, edition) = (session.id, session.edition);
                self.remove_session(id, edition, roads);
            }
        }
        if may_expire && clock >= self.upkeep.clock_stored + CLOCK_PAUSE {
            self.store_clock();
        }
        is_held || may_expire
    }

    fn store_clock(&mut self) {
        self.upkeep.clock_stored = self.book.clock;
        self.journal.set(Shelf::Keeper.key(0, 0), &self.book);
    }

    /// Takes a step through the routes, and then through the cursors and the marks.
    #[inline(never)]
    fn sweep(&mut self, now: Instant) {
        let first = self.upkeep.swept.unwrap_or(Shelf::Routes.key(0, 0));
        let (is_routes, clock) = (first.table == Shelf::Routes as u8, self.book.clock);
        let last = if is_routes { Shelf::Routes } else { Shelf::Marks }.key(u64::MAX, u64::MAX);
        let (mut old, mut count) = (heapless::Vec::<(StoreKey, Option<u64>), SWEEP_STEP>::new(), 0);
        self.upkeep.swept = is_routes.then_some(Shelf::Cursors.key(0, 0));
        self.journal.scan(first..=last, &mut |key, value| {
            count += 1;
            if count > SWEEP_STEP {
                self.upkeep.swept = Some(key);
                return ControlFlow::Break(());
            }
            let route = read_route(value).filter(|_| is_routes).map(|it| it.1);
            let is_old = Reader(value).varint().is_some_and(|stamp| stamp + MEMORY < clock);
            if is_old && (!is_routes || route.is_some_and(|it| it.terms.is_empty())) {
                _ = old.push((key, route.map(|it| it.session)));
            }
            ControlFlow::Continue(())
        });
        for &(key, session) in &old {
            self.journal.remove(key..=key);
            session.inspect(|&id| self.journal.remove(Shelf::Names.range(id, 0, 0)));
        }
        if self.upkeep.swept.is_none() {
            self.upkeep.next_sweep = now + SWEEP_PAUSES[1];
            self.store_clock();
        }
    }
}
