//! Takes reliable notifications from one publisher, and tells it which of them are safe.

use core::mem;

use heapless::Deque;

use super::Keeper;
use super::queue::stream_bit;
use crate::memory::push_with;
use crate::reliable::{Hindrance, Kept, Offer, Phase};
use crate::session::Roads;
use crate::session::letter::{ANYONE, Drain, Letter};
use crate::time::{Duration, Instant};

/// That of the broker's own program. The others have their link's slot plus one.
pub(crate) const OWN_INTAKE: usize = 0;

/// How often a keeper asks for what a publisher waits for.
const ASKING_PAUSE: Duration = Duration::from_millis(200);

/// Notifications that become safe together.
#[derive(Clone, Copy)]
struct Batch {
    sequence: u64,
    /// No item of it has a higher position.
    position: u64,
    round: u64,
    outstanding: u32,
}

/// The publisher's last keeper, whose queues go first.
#[derive(Clone, Copy)]
struct Handover {
    keeper: u64,
    through: u64,
    gives_up: Instant,
}

#[derive(Default)]
pub(super) struct Intake {
    phase: Phase,
    pub(super) tenure: u64,
    stream: u64,
    /// The keeper's position at the offer.
    start: u64,
    handover: Option<Handover>,
    next_question: Instant,
    hindrance: Option<Hindrance>,
    /// The latest that has come, which may still wait in its inlet, and the one before it.
    latest: u64,
    previous: u64,
    is_repeat: bool,
    batches: Deque<Batch, 8>,
    /// Without a durable store: the items since the last batch that have not reached their homes.
    pub(super) outstanding: u32,
    safe: u64,
    told: Option<Kept>,
    /// The news for which its link was named as ready. A link without room is not named again.
    announced: Option<Kept>,
}

impl Intake {
    /// An item has left a store that is not durable.
    pub(super) fn release(&mut self, position: u64) {
        if position > self.start {
            let batch = self.batches.iter_mut().find(|it| position <= it.position);
            let outstanding = batch.map_or(&mut self.outstanding, |it| &mut it.outstanding);
            *outstanding = outstanding.saturating_sub(1);
        }
    }

    /// The last that is through, if that is in no batch, and there is room for one.
    fn unsealed(&self, index: usize, roads: &Roads<'_, '_>) -> Option<u64> {
        let waits = index.checked_sub(1).is_some_and(|slot| roads.links[slot].inlet.wait.is_some());
        let through = if waits { self.previous } else { self.latest };
        let sealed = self.batches.back().map_or(self.safe, |it| it.sequence);
        (through > sealed && !self.batches.is_full()).then_some(through)
    }
}

impl Keeper<'_> {
    /// A link has been greeted.
    pub(crate) fn reset_intake(&mut self, index: usize) {
        while self.intakes.len() <= index {
            push_with(self.intakes, Intake::default);
        }
        self.intakes[index] = Intake { start: self.book.position, ..Intake::default() };
        self.busy.grow(index);
        self.busy.remove(index);
    }

    pub(crate) fn handle_offer(&mut self, index: usize, offer: &Offer, now: Instant) {
        self.reset_intake(index);
        let (intake, keeper) = (&mut self.intakes[index], offer.predecessor);
        (intake.phase, intake.tenure, intake.stream) =
            (Phase::Offered, offer.tenure.max(1), offer.stream);
        let handover =
            Handover { keeper, through: 0, gives_up: now + self.patience + self.patience };
        intake.handover = (keeper != 0 && keeper != self.book.address).then_some(handover);
        self.busy.insert(index);
    }

    /// A reliable notification has come, which may have been routed before.
    #[inline]
    pub(crate) fn note_arrival(&mut self, index: usize, sequence: u64, is_repeat: bool) {
        let intake = &mut self.intakes[index];
        intake.is_repeat = is_repeat;
        if intake.phase == Phase::Open {
            intake.previous = mem::replace(&mut intake.latest, sequence);
            self.busy.insert(index);
        }
    }

    pub(crate) fn is_repeat(&self, index: usize) -> bool {
        self.intakes[index].is_repeat
    }

    pub(crate) fn is_taking(&self, index: usize) -> bool {
        self.intakes[index].phase == Phase::Open
    }

    /// Says what the latest notification waits for, if anything.
    #[inline]
    pub(crate) fn hinder(&mut self, index: usize, hindrance: Option<Hindrance>) {
        self.intakes[index].hindrance = hindrance;
    }

    /// Takes nothing more until the publisher starts again. With `is_latest`, not that one either.
    pub(crate) fn end_tenure(&mut self, index: usize, hindrance: Hindrance, is_latest: bool) {
        let intake = &mut self.intakes[index];
        if intake.phase == Phase::Open {
            (intake.phase, intake.hindrance) = (Phase::Closed, Some(hindrance));
            intake.latest = if is_latest { intake.previous } else { intake.latest };
            self.busy.insert(index);
        }
    }

    pub(super) fn has_unsealed(&self, roads: &Roads<'_, '_>) -> bool {
        self.busy.iter().any(|index| self.intakes[index].unsealed(index, roads).is_some())
    }

    /// Puts what has come into batches for the next round. True if there was any.
    pub(super) fn seal_intakes(&mut self, roads: &Roads<'_, '_>) -> bool {
        let (position, round, mut has_sealed) = (self.book.position, self.rounds + 1, false);
        for index in self.busy.iter() {
            let intake = &mut self.intakes[index];
            if let Some(sequence) = intake.unsealed(index, roads) {
                let outstanding = mem::take(&mut intake.outstanding);
                has_sealed |= intake
                    .batches
                    .push_back(Batch { sequence, position, round, outstanding })
                    .is_ok();
            }
        }
        has_sealed
    }

    pub(super) fn tend_intakes(&mut self, roads: &mut Roads<'_, '_>) {
        let mut next = self.busy.first();
        while let Some(index) = next {
            next = self.busy.after(index);
            let link = index.checked_sub(1);
            let is_gone = link.is_some_and(|slot| !roads.links[slot].is_greeted());
            if self.intakes[index].phase == Phase::Offered && !is_gone {
                self.welcome(index, roads);
            }
            let intake = &mut self.intakes[index];
            while let Some(batch) = intake.batches.front()
                && batch.round <= self.rounds
                && batch.outstanding == 0
            {
                intake.safe = batch.sequence;
                intake.batches.pop_front();
            }
            if is_gone || (intake.phase != Phase::Offered && intake.safe >= intake.latest) {
                self.busy.remove(index);
            }
            let news = self.news(index);
            let is_fresh = mem::replace(&mut self.intakes[index].announced, news) != news;
            if let Some(slot) = link.filter(|_| !is_gone && is_fresh && news.is_some()) {
                roads.routing.ready.insert(slot);
            }
        }
    }

    /// Opens an intake, or asks for what it still waits for.
    fn welcome(&mut self, index: usize, roads: &mut Roads<'_, '_>) {
        let (intake, now) = (&mut self.intakes[index], roads.now);
        intake.handover.take_if(|it| it.gives_up <= now);
        intake.hindrance = match () {
            () if self.starts_at.is_some() => Some(Hindrance::Starting),
            () if self.nearest_store.is_none() => Some(Hindrance::NoStore),
            () => intake.handover.map(|_| Hindrance::Handover),
        };
        if intake.hindrance.is_none() {
            intake.phase = Phase::Open;
            return;
        } else if intake.next_question <= now {
            intake.next_question = now + ASKING_PAUSE;
            if self.nearest_store.is_none() {
                roads.seek(ANYONE);
            }
            if let Some(Handover { keeper, through, .. }) = intake.handover {
                let drain = Drain { intake: index as u16, stream: intake.stream, through };
                roads.flood(keeper, Letter::Drain(drain));
            }
        }
        self.upkeep.schedule(intake.next_question);
    }

    pub(super) fn handle_drain(&mut self, from: u64, drain: Drain, roads: &mut Roads<'_, '_>) {
        let through = if drain.through == 0 { self.book.position.max(1) } else { drain.through };
        let holds_some = |slot: u32| {
            self.sessions.get(slot).is_some_and(|it| {
                it.ledger.streams & stream_bit(drain.stream) != 0
                    && it.ledger.head <= through
                    && !self.is_home(slot)
            })
        };
        let is_done = !(0..self.sessions.end()).any(holds_some);
        roads.send(from, Letter::Draining { drain: Drain { through, ..drain }, is_done });
    }

    pub(super) fn handle_draining(&mut self, drain: &Drain, is_done: bool, now: Instant) {
        let intake = self.intakes.get_mut(usize::from(drain.intake));
        let Some(intake) = intake.filter(|it| it.stream == drain.stream) else { return };
        let (through, gives_up) = (drain.through, now + self.patience + self.patience);
        intake.handover =
            intake.handover.filter(|_| !is_done).map(|it| Handover { through, gives_up, ..it });
    }

    /// What a publisher has yet to be told.
    pub(crate) fn news(&self, index: usize) -> Option<Kept> {
        let intake = self.intakes.get(index).filter(|it| it.tenure != 0)?;
        let is_in = |streams: u64| {
            streams & stream_bit(intake.stream) != 0
                && intake.batches.front().is_some_and(|it| it.outstanding > 0)
        };
        let hindrance = (self.journal.has_failed.then_some(Hindrance::StoreFailed))
            .or(intake.hindrance)
            .or(is_in(self.upkeep.silent_streams).then_some(Hindrance::Unreachable))
            .or(is_in(self.upkeep.refused_streams).then_some(Hindrance::Full));
        let keeper = if self.is_durable { self.book.address } else { 0 };
        let kept = Kept::new(intake.tenure as u32, keeper, (intake.phase, intake.safe), hindrance);
        Some(kept).filter(|kept| intake.told != Some(*kept))
    }

    pub(crate) fn note_told(&mut self, index: usize, kept: Kept) {
        let intake = &mut self.intakes[index];
        (intake.told, intake.announced) = (Some(kept), None);
    }
}
