//! The subscriber's side of a session. It alone knows what has arrived, so it alone decides what is
//! sent again, wherever it is linked.

use core::mem;

use super::letter::{ANYONE, Attach, Letter, Parcel, Pull, Standing, Verdict};
use super::pace::Pace;
use super::{Intent, Receipt, Roads, SessionState, Terms, Way, terms_bytes};
use crate::delivery::SubscriptionId;
use crate::limits::{Limit, Limits};
use crate::memory::{Blob, Block, Heap, Size, Slab, Worklist, mix};
use crate::time::{Duration, Instant};

/// A home that has been silent for this long is asked, and then at ever longer pauses.
pub(crate) const FIRST_PAUSE: Duration = Duration::from_millis(150);
/// The longest pause while it does not answer, and while it does.
const LONGEST_PAUSES: [Duration; 2] = [Duration::from_millis(600), Duration::from_millis(2400)];

/// The lowest bits of a round are its seat.
const SLOT_BITS: u32 = 24;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Attaching,
    Pulling,
    /// Its queue had no room for a parcel.
    Full,
}

pub(crate) struct Seat<'m> {
    pub(crate) subscription: SubscriptionId,
    terms: Blob<'m>,
    intent: Intent,
    is_automatic: bool,
    pub(crate) state: SessionState,
    phase: Phase,
    has_asked: bool,
    is_state_untold: bool,
    is_confirmation_untold: bool,
    home: u64,
    created: u64,
    pull: Pull,
    /// The last position that was queued for the program.
    queued: u64,
    /// The last acknowledgement that is safe.
    confirmed: u64,
    /// The bytes that have come in this round.
    taken: u64,
    pace: Pace,
    /// Questions since the home was last heard.
    unanswered: u8,
    pause: Duration,
    due: Instant,
}

/// What becomes of a parcel.
pub(crate) enum Arrival {
    Ignored,
    Next { slot: u32, receipt: Receipt },
}

/// What the program is told of a seat.
pub(crate) enum News {
    State,
    Confirmed,
}

pub(crate) struct Seats<'m> {
    seats: Slab<'m, Seat<'m>>,
    heap: Heap<'m>,
    /// Those that have a letter to send.
    owing: Worklist<'m>,
    /// Those whose state has changed untold, or whose acknowledgements have become safe.
    news: Worklist<'m>,
    rounds: u64,
}

impl Seat<'_> {
    pub(crate) fn terms(&self) -> Option<Terms<'_>> {
        Terms::read(&self.terms)
    }

    /// Whether the home has all acknowledgements, safely.
    pub(crate) fn is_confirmed(&self) -> bool {
        self.confirmed >= self.pull.acknowledged
    }

    pub(crate) fn is_current(&self, receipt: &Receipt) -> bool {
        receipt.recoveries == self.pull.recoveries && !self.state.is_final()
    }

    fn hear(&mut self, now: Instant) {
        (self.unanswered, self.due) = (0, now + self.pause);
    }
}

impl<'m> Seats<'m> {
    pub(crate) fn size(limits: &Limits) -> Size {
        Slab::<Seat<'_>>::size(limits.sessions)
            + Size::bytes(terms_bytes(limits))
            + Worklist::size(limits.sessions).times(2)
    }

    pub(crate) fn new(block: &mut Block<'m>, limits: &Limits) -> Self {
        Self {
            seats: Slab::new(block, limits.sessions),
            heap: Heap::new(block, terms_bytes(limits)),
            owing: Worklist::growing(block, limits.sessions),
            news: Worklist::growing(block, limits.sessions),
            rounds: 0,
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> u32 {
        self.seats.len()
    }

    pub(crate) fn get(&self, slot: u32) -> &Seat<'m> {
        &self.seats[slot]
    }

    pub(crate) fn subscriptions(&self) -> impl Iterator<Item = SubscriptionId> {
        (0..self.seats.end()).filter_map(|slot| Some(self.seats.get(slot)?.subscription))
    }

    pub(crate) fn open(
        &mut self,
        subscription: SubscriptionId,
        (intent, terms): (Intent, &[u8]),
        is_automatic: bool,
        now: Instant,
    ) -> Result<u32, Limit> {
        if self.seats.is_full() {
            return Err(Limit::Sessions);
        }
        let session = Terms::read(terms).map_or(0, |terms| terms.session());
        let seat = Seat {
            subscription,
            terms: self.heap.store(terms).ok_or(Limit::FilterBytes)?,
            intent,
            is_automatic,
            state: SessionState::Opening,
            phase: Phase::Attaching,
            has_asked: false,
            is_state_untold: false,
            is_confirmation_untold: false,
            home: ANYONE,
            created: 0,
            pull: Pull { session, ..Pull::default() },
            queued: 0,
            confirmed: 0,
            taken: 0,
            pace: Pace::default(),
            unanswered: 0,
            pause: FIRST_PAUSE,
            due: now + FIRST_PAUSE,
        };
        let slot = self.seats.insert(seat).map_err(|_| Limit::Sessions)?;
        self.owing.grow(slot as usize);
        self.news.grow(slot as usize);
        self.start_round(slot, Phase::Attaching);
        Ok(slot)
    }

    pub(crate) fn change_terms(&mut self, slot: u32, terms: &[u8]) -> Result<(), Limit> {
        let terms = self.heap.store(terms).ok_or(Limit::FilterBytes)?;
        self.heap.free(mem::replace(&mut self.seats[slot].terms, terms));
        self.seats[slot].intent = Intent::Open;
        self.set_state(slot, SessionState::Opening);
        self.start_round(slot, Phase::Attaching);
        Ok(())
    }

    pub(crate) fn close(&mut self, slot: u32, roads: &mut Roads<'_, '_>) {
        self.owing.remove(slot as usize);
        self.news.remove(slot as usize);
        if let Some(seat) = self.seats.remove(slot) {
            if seat.home != ANYONE {
                roads.send(seat.home, Letter::Pull(Pull { is_leaving: true, ..seat.pull }));
            }
            self.heap.free(seat.terms);
        }
    }

    fn start_round(&mut self, slot: u32, phase: Phase) {
        let seat = &mut self.seats[slot];
        self.rounds += 1;
        seat.pull.round = self.rounds << SLOT_BITS | u64::from(slot);
        (seat.phase, seat.taken, seat.pull.allowance) = (phase, 0, 0);
        self.owing.insert(slot as usize);
    }

    fn set_state(&mut self, slot: u32, state: SessionState) {
        let seat = &mut self.seats[slot];
        if !seat.state.is_final() && mem::replace(&mut seat.state, state) != state {
            seat.is_state_untold = true;
            self.news.insert(slot as usize);
        }
    }

    fn in_round(&self, round: u64) -> Option<u32> {
        let slot = (round % (1 << SLOT_BITS)) as u32;
        let seat = self.seats.get(slot)?;
        (seat.pull.round == round && !seat.state.is_final()).then_some(slot)
    }

    /// The way to the homes, or this subscriber's scopes, may have changed.
    pub(crate) fn attach_anew(&mut self, now: Instant) {
        for slot in 0..self.seats.end() {
            if let Some(seat) = self.seats.get_mut(slot) {
                (seat.pause, seat.due) = (FIRST_PAUSE, now + FIRST_PAUSE);
                self.start_round(slot, Phase::Attaching);
            }
        }
    }

    /// Gives the next deadline.
    pub(crate) fn handle_deadlines(&mut self, now: Instant) -> Instant {
        let mut next = Instant::NEVER;
        for slot in 0..self.seats.end() {
            let Some(seat) = self.seats.get_mut(slot).filter(|it| !it.state.is_final()) else {
                continue;
            };
            if seat.due <= now {
                let is_well = seat.unanswered == 0 && seat.state == SessionState::Open;
                seat.pause = (seat.pause + seat.pause).min(LONGEST_PAUSES[usize::from(is_well)]);
                // An answer is expected soon, however long the next pause is.
                seat.due = now + if is_well { FIRST_PAUSE + FIRST_PAUSE } else { seat.pause };
                seat.unanswered = seat.unanswered.saturating_add(1);
                seat.pull.is_probe = true;
                if seat.unanswered > 1 {
                    // The round goes on, or a slow link would be sent everything again and again.
                    seat.phase = Phase::Attaching;
                }
                if seat.unanswered > 4 {
                    self.set_state(slot, SessionState::Waiting);
                }
                self.owing.insert(slot as usize);
            }
            next = next.min(self.seats[slot].due);
        }
        next
    }

    #[inline]
    pub(crate) fn owes(&self) -> bool {
        !self.owing.is_empty()
    }

    /// Sends the letters that are due. `window` says how many bytes a subscription may be sent now.
    pub(crate) fn write(
        &mut self,
        roads: &mut Roads<'_, '_>,
        window: impl Fn(SubscriptionId) -> u64,
    ) {
        if roads.is_busy(ANYONE) || roads.way(ANYONE) == Way::Unknown {
            return;
        }
        while let Some(slot) = self.owing.pop() {
            let seat = &mut self.seats[slot as u32];
            let window = window(seat.subscription).min(seat.pace.window(roads.now));
            seat.pull.holder = mix(roads.post.run, seat.subscription.to_bits()).max(1);
            let (to, letter) = match seat.phase {
                _ if seat.state.is_final() => continue,
                Phase::Attaching => {
                    let Seat { created, intent, is_automatic, has_asked: is_repeat, .. } = *seat;
                    let (round, holder, terms, scopes) =
                        (seat.pull.round, seat.pull.holder, &*seat.terms, &[][..]);
                    let attach = Attach {
                        round,
                        holder,
                        created,
                        intent,
                        is_automatic,
                        is_repeat,
                        terms,
                        scopes,
                    };
                    (ANYONE, Letter::Attach(attach))
                }
                Phase::Full if window > 0 => {
                    self.start_round(slot as u32, Phase::Pulling);
                    continue;
                }
                Phase::Full | Phase::Pulling => {
                    seat.pull.allowance = seat.pull.allowance.max(seat.taken + window);
                    (seat.home, Letter::Pull(seat.pull))
                }
            };
            if roads.send(to, letter) {
                (seat.has_asked, seat.pull.is_probe) = (true, false);
            } else if roads.is_busy(to) {
                return self.owing.insert(slot);
            } else if to == ANYONE {
                self.set_state(slot as u32, SessionState::TooLarge);
            }
        }
    }

    /// Gives the seat, and how many more notifications it has missed.
    pub(crate) fn handle_standing(
        &mut self,
        from: u64,
        standing: &Standing,
        now: Instant,
    ) -> Option<(u32, u64)> {
        let slot = self.in_round(standing.round)?;
        let seat = &mut self.seats[slot];
        seat.hear(now);
        let state = match standing.verdict {
            Verdict::Pending => SessionState::Opening,
            Verdict::Open => SessionState::Open,
            Verdict::NoStore => SessionState::NoStore,
            Verdict::TakenOver => SessionState::TakenOver,
            Verdict::Removed => SessionState::Removed,
            Verdict::Unknown => SessionState::Unknown,
            Verdict::TooManySessions => SessionState::TooManySessions,
            Verdict::TooLarge => SessionState::TooLarge,
            Verdict::Unsupported => SessionState::Unsupported,
            Verdict::Keeping => SessionState::Keeping,
            Verdict::NoHistory => SessionState::NoHistory,
            Verdict::OtherKind => SessionState::OtherKind,
            Verdict::Forbidden => SessionState::Forbidden,
            Verdict::PastQuota => SessionState::PastQuota,
            Verdict::OtherCoupling => SessionState::OtherCoupling,
        };
        let mut missed = 0;
        // Only the home says when the session was created.
        if standing.created != 0 {
            if (seat.home, seat.created) != (from, standing.created) {
                // Positions at another home mean nothing here.
                let Pull { session, holder, round, recoveries, .. } = seat.pull;
                let recoveries = recoveries + u32::from(seat.created != 0);
                seat.pull = Pull { session, holder, round, recoveries, ..Pull::default() };
                (seat.home, seat.created, seat.queued, seat.confirmed) =
                    (from, standing.created, 0, 0);
                (seat.pull.told, seat.taken) = (standing.told, 0);
            }
            let was_confirmed = seat.is_confirmed();
            seat.confirmed = seat.confirmed.max(standing.acknowledged);
            if seat.is_confirmed() && !was_confirmed {
                seat.is_confirmation_untold = true;
                self.news.insert(slot as usize);
                if seat.phase == Phase::Full {
                    self.owing.insert(slot as usize);
                }
            }
            missed = standing.missed.saturating_sub(seat.pull.told);
            seat.pull.told += missed;
            if seat.phase == Phase::Attaching {
                (seat.phase, seat.pull.is_probe) = (Phase::Pulling, true);
            }
            if seat.pull.is_probe || missed > 0 {
                self.owing.insert(slot as usize);
            }
        }
        self.set_state(slot, state);
        Some((slot, missed))
    }

    pub(crate) fn handle_parcel(&mut self, parcel: &Parcel, bytes: usize, now: Instant) -> Arrival {
        let Some(slot) = self.in_round(parcel.round) else { return Arrival::Ignored };
        let seat = &mut self.seats[slot];
        if seat.phase == Phase::Full || seat.home != parcel.address.from {
            return Arrival::Ignored;
        } else if parcel.previous > seat.pull.received {
            let phase = seat.phase;
            self.start_round(slot, phase);
        } else if parcel.position > seat.pull.received && bytes == 0 {
            // What came before it is still to be had.
            if seat.pull.acknowledged >= seat.queued && seat.is_confirmed() {
                self.set_state(slot, SessionState::TooLarge);
            } else {
                seat.phase = Phase::Full;
            }
        } else if parcel.position > seat.pull.received {
            seat.pause = FIRST_PAUSE;
            seat.hear(now);
            seat.taken += bytes as u64;
            seat.pace.note(bytes as u64, now);
            let receipt = Receipt {
                position: parcel.position,
                recoveries: seat.pull.recoveries,
                redeliveries: parcel.count.try_into().unwrap_or(u32::MAX),
                is_automatic: seat.is_automatic,
            };
            return Arrival::Next { slot, receipt };
        }
        Arrival::Ignored
    }

    /// The parcel that `handle_parcel` gave is in the queue, or with `!is_queued` was not wanted.
    pub(crate) fn note_received(&mut self, slot: u32, position: u64, is_queued: bool) {
        let seat = &mut self.seats[slot];
        seat.pull.received = position;
        if is_queued {
            seat.queued = position;
        } else {
            self.owing.insert(slot as usize);
            if seat.pull.acknowledged >= seat.queued {
                seat.pull.acknowledged = position;
            }
        }
    }

    /// There was no room for it.
    pub(crate) fn note_full(&mut self, slot: u32) {
        self.seats[slot].phase = Phase::Full;
    }

    /// The program is to be given a delivery. False if that is from before a recovery.
    pub(crate) fn note_seen(&mut self, slot: u32, receipt: &Receipt) -> bool {
        let seat = &mut self.seats[slot];
        if seat.is_current(receipt) {
            seat.pull.seen = seat.pull.seen.max(receipt.position);
        }
        self.owing.insert(slot as usize);
        seat.is_current(receipt)
    }

    /// False if the receipt is from before a recovery, or was never given.
    pub(crate) fn acknowledge(&mut self, slot: u32, receipt: &Receipt, now: Instant) -> bool {
        let seat = &mut self.seats[slot];
        if !seat.is_current(receipt) || receipt.position > seat.queued {
            return false;
        }
        let position =
            if receipt.position == seat.queued { seat.pull.received } else { receipt.position };
        seat.pull.acknowledged = seat.pull.acknowledged.max(position);
        (seat.pause, seat.due) = (FIRST_PAUSE, seat.due.min(now + FIRST_PAUSE));
        self.owing.insert(slot as usize);
        true
    }

    /// The next delivery is dropped. That acknowledges it, unless an earlier one is still open.
    #[cfg(feature = "qos")]
    pub(crate) fn note_dropped(&mut self, slot: u32, receipt: &Receipt, now: Instant) {
        let pull = &self.seats[slot].pull;
        if pull.acknowledged >= pull.seen {
            self.acknowledge(slot, receipt, now);
        }
    }

    pub(crate) fn recover(&mut self, slot: u32) {
        let seat = &mut self.seats[slot];
        (seat.pull.received, seat.queued) = (seat.pull.acknowledged, seat.pull.acknowledged);
        (seat.pull.recoveries, seat.pull.recovered) =
            (seat.pull.recoveries + 1, mem::take(&mut seat.pull.seen));
        let phase = seat.phase;
        self.start_round(slot, phase);
    }

    pub(crate) fn has_news(&self) -> bool {
        !self.news.is_empty()
    }

    pub(crate) fn poll_news(&mut self) -> Option<(SubscriptionId, News)> {
        let slot = self.news.pop()?;
        let seat = &mut self.seats[slot as u32];
        if !mem::take(&mut seat.is_state_untold) {
            seat.is_confirmation_untold = false;
            return Some((seat.subscription, News::Confirmed));
        } else if seat.is_confirmation_untold {
            self.news.insert(slot);
        }
        Some((seat.subscription, News::State))
    }
}

/// For a coupled session, whose subscriber sorts out what it has had.
#[cfg(feature = "transactions")]
impl Seat<'_> {
    /// Stands for the session at its present home. Positions of different editions do not compare.
    pub(crate) fn edition(&self) -> u64 {
        mix(mix(mix(0, self.pull.session), self.home), self.created)
    }

    /// The same, unless the delivery is from before a recovery.
    pub(crate) fn edition_for(&self, receipt: &Receipt) -> Option<u64> {
        self.is_current(receipt).then(|| self.edition())
    }

    pub(crate) fn session(&self) -> u64 {
        self.pull.session
    }

    pub(crate) fn confirmed(&self) -> u64 {
        self.confirmed
    }
}

#[cfg(feature = "transactions")]
impl Seats<'_> {
    /// A delivery has left its queue without the program seeing it.
    pub(crate) fn note_passed(&mut self, slot: u32) {
        self.owing.insert(slot as usize);
    }

    /// Acknowledges all up to a position, as far as it has arrived.
    pub(crate) fn acknowledge_through(&mut self, slot: u32, position: u64, now: Instant) {
        let seat = &self.seats[slot];
        let (position, recoveries) = (position.min(seat.queued), seat.pull.recoveries);
        if position > seat.pull.acknowledged {
            let receipt = Receipt { position, recoveries, redeliveries: 0, is_automatic: false };
            self.acknowledge(slot, &receipt, now);
        }
    }

    /// Has all behind a position come again. Unlike a recovery, that counts as no try.
    pub(crate) fn rewind(&mut self, slot: u32, position: u64) {
        let position = position.min(self.seats[slot].pull.received);
        self.recover(slot);
        let seat = &mut self.seats[slot];
        seat.queued = seat.queued.max(position);
        (seat.pull.received, seat.pull.recovered) = (seat.queued, 0);
    }
}
