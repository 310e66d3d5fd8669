//! Sends a queue to its session's home, and removes what is safe there. After any loss, all that is
//! left is sent again.

use core::ops::ControlFlow;

use super::Keeper;
use crate::notification::RELIABLE_LANE;
use crate::session::letter::{Address, FeedReceipt, Item, Parcel, Refusal};
use crate::session::{Roads, Shipping, Way};
use crate::store::Shelf;
use crate::time::{Duration, Instant};
use crate::wire::Carried;

/// The most bytes of a queue that are on their way, and the least that it starts again with.
const WINDOW: u64 = 4 << 20;
const FIRST_WINDOW: u64 = 4 << 10;
/// A home that is silent is sought, and one that is full is tried, at pauses between these.
const PAUSES: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(1600)];

#[derive(Clone, Copy)]
pub(super) struct Feed {
    /// It starts at the session's creation, so that no parcel gets into a later one of the same name.
    round: u64,
    /// The last position that was sent, or 0 to go on from the head.
    sent: u64,
    in_flight: u64,
    window: u64,
    told_missed: u64,
    owes_probe: bool,
    pub(super) is_refused: bool,
    pub(super) is_silent: bool,
    pause: Duration,
    due: Instant,
}

impl Feed {
    pub(super) fn new(created: u64) -> Self {
        Self {
            round: created,
            sent: 0,
            in_flight: 0,
            window: WINDOW,
            told_missed: 0,
            owes_probe: false,
            is_refused: false,
            is_silent: false,
            pause: PAUSES[0],
            due: Instant::NEVER,
        }
    }
}

impl Keeper<'_> {
    /// False if it has more, for which there is no room.
    pub(super) fn feed(&mut self, slot: u32, roads: &mut Roads<'_, '_>) -> bool {
        let session = &mut self.sessions[slot];
        let (feed, ledger, home) = (&mut session.feed, &session.ledger, session.edition.home);
        if ledger.count == 0 && feed.told_missed == ledger.missed {
            return true;
        } else if !self.waiting.contains(slot as usize) {
            self.waiting.insert(slot as usize);
            feed.due = roads.now + feed.pause;
            self.upkeep.schedule(feed.due);
        }
        let way = roads.way(home);
        if way == Way::Unknown && !feed.is_silent {
            roads.seek(home);
        }
        if way == Way::Unknown || feed.window == 0 {
            return true;
        } else if roads.is_crowded(way) {
            return false;
        }
        let mut parcel = Parcel {
            address: Address { to: home, from: self.book.address, hops: 0 },
            session: session.id,
            is_for_subscriber: false,
            round: feed.round,
            previous: feed.sent,
            position: 0,
            count: ledger.missed,
        };
        let first = ledger.head.max(feed.sent + 1);
        let last = if feed.in_flight < feed.window { ledger.tail.min(self.stable) } else { 0 };
        let mut shipping = Shipping::Sent;
        self.journal.scan(Shelf::Queues.range(session.id, first, last), &mut |key, item| {
            shipping = roads.ship(way, &Parcel { position: key.position, ..parcel }, item);
            if shipping != Shipping::Sent {
                return ControlFlow::Break(());
            }
            (feed.sent, parcel.previous) = (key.position, key.position);
            (feed.in_flight, feed.told_missed) = (feed.in_flight + item.len() as u64, parcel.count);
            if feed.in_flight < feed.window {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        });
        if shipping == Shipping::Sent && (feed.owes_probe || feed.told_missed != parcel.count) {
            shipping = roads.ship(way, &parcel, &[]);
            if shipping == Shipping::Sent {
                (feed.owes_probe, feed.told_missed) = (false, parcel.count);
            }
        }
        shipping != Shipping::Blocked
    }

    pub(super) fn handle_receipt(&mut self, from: u64, receipt: &FeedReceipt, now: Instant) {
        let Some(slot) = self.find(receipt.session) else { return };
        if self.sessions[slot].edition.home != from || self.is_home(slot) {
            return;
        }
        let removed = self.remove_through(slot, receipt.position.min(self.stable));
        let feed = &mut self.sessions[slot].feed;
        feed.in_flight = feed.in_flight.saturating_sub(removed);
        if receipt.position >= feed.sent {
            (feed.sent, feed.in_flight) = (0, 0);
        }
        if removed > 0 && feed.window > 0 {
            (feed.window, feed.is_refused) = ((feed.window + removed).min(WINDOW), false);
        }
        if removed > 0 || !feed.is_refused {
            feed.pause = PAUSES[0];
        }
        (feed.is_silent, feed.due) = (false, now + feed.pause);
        self.upkeep.schedule(feed.due);
        if let Some((_, refusal)) = receipt.refused.filter(|it| it.0 == feed.round) {
            (feed.round, feed.sent, feed.in_flight) = (feed.round.saturating_add(1), 0, 0);
            feed.window = FIRST_WINDOW;
            if refusal == Refusal::TooLarge && !self.is_head_reliable(slot) {
                self.drop_head(slot);
            } else if refusal != Refusal::Gap {
                let feed = &mut self.sessions[slot].feed;
                (feed.window, feed.is_refused) = (0, true);
            }
        }
        self.waiting.remove(slot as usize);
        self.active.insert(slot as usize);
    }

    fn is_head_reliable(&mut self, slot: u32) -> bool {
        let head = self.copy_head(slot).and_then(|length| Item::read(self.scratch.get(0..length)));
        let carried = head.and_then(|(_, record)| Carried::read(record));
        carried.is_none_or(|it| it.envelope.id.lane == RELIABLE_LANE)
    }

    /// The way to a home is known. A probe behind what was sent shows whether any of that was lost.
    pub(super) fn probe_feeds(&mut self, home: u64) {
        for slot in self.waiting.iter() {
            let session = &mut self.sessions[slot as u32];
            if session.edition.home == home {
                session.feed.owes_probe = session.feed.sent != 0;
                self.active.insert(slot);
            }
        }
    }

    /// Has every home that is silent sought at once.
    pub(super) fn hurry_feeds(&mut self, now: Instant) {
        for slot in self.waiting.iter() {
            let feed = &mut self.sessions[slot as u32].feed;
            (feed.pause, feed.due) = (PAUSES[0], now);
            self.upkeep.schedule(now);
        }
    }

    pub(super) fn handle_feed_deadlines(&mut self, roads: &mut Roads<'_, '_>) {
        let mut next = self.waiting.first();
        (self.upkeep.silent_streams, self.upkeep.refused_streams) = (0, 0);
        while let Some(slot) = next {
            next = self.waiting.after(slot);
            let session = &mut self.sessions[slot as u32];
            let (feed, ledger) = (&mut session.feed, &session.ledger);
            if ledger.count == 0 && feed.told_missed == ledger.missed {
                self.waiting.remove(slot);
                continue;
            } else if feed.due <= roads.now {
                feed.is_silent = feed.window > 0 && feed.pause > PAUSES[0];
                feed.pause = (feed.pause + feed.pause).min(PAUSES[1]);
                feed.due = roads.now + feed.pause;
                match feed.window {
                    // One item, since all behind a refusal is sent in vain.
                    0 => feed.window = 1,
                    _ => roads.seek(session.edition.home),
                }
                self.active.insert(slot);
            }
            self.upkeep.schedule(feed.due);
            self.upkeep.silent_streams |= if feed.is_silent { ledger.streams } else { 0 };
            self.upkeep.refused_streams |= if feed.is_refused { ledger.streams } else { 0 };
        }
    }
}
