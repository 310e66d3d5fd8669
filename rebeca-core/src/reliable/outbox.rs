//! Reliable notifications that are not safe yet, in memory or in the publisher's store.

use core::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::{Custody, Hindrance, Kept, Offer, Phase, stream_of};
use crate::encoding::{Reader, Writer, prefixed_size};
use crate::limits::Limits;
use crate::link::LinkId;
use crate::memory::{Block, Bytes, Fifo, Size};
use crate::notification::{BrokerId, NotificationId, RELIABLE_LANE};
use crate::store::{Journal, Shelf};
use crate::time::Timestamp;
use crate::wire::{Carried, Envelope, max_record};

/// With a store, each run that publishes starts its sequence numbers at a new multiple of 2 to this
/// power. So none is used twice, though the last that was used is not written down.
const RUN_SHIFT: u32 = 40;

/// Notifications have one origin for as long as their store lasts, so that a reboot changes neither
/// their identity nor their order.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Identity {
    origin: u64,
    /// 0 until the broker has one. Nothing is sent before.
    incarnation: u32,
    runs: u32,
    /// The durable keeper that has taken notifications last, or 0.
    predecessor: u64,
}

/// How far the handing over on a link is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Unlinked,
    Offered(LinkId),
    Welcome(LinkId),
}

pub(crate) struct Outbox<'m> {
    /// Without a store: the records, each behind its length.
    memory: Fifo<'m>,
    /// The bytes of `memory` that have been sent.
    sent_bytes: usize,
    /// The record that is being sent.
    record: Bytes<'m>,
    identity: Identity,
    /// This run has been counted.
    has_begun: bool,
    /// The last sequence number that was given out, and the last that is in here.
    counted: u64,
    appended: u64,
    /// The last sequence number of the earlier runs, whose monotonic times mean nothing now.
    inherited: u64,
    started: Timestamp,
    /// The number of rounds of the journal that have to end before the identity is safe.
    identity_rounds: u8,
    sealed: u64,
    sent: u64,
    /// Until this one is stored, none is sent that is not.
    #[cfg(feature = "transactions")]
    held: u64,
    custody: Custody,
    pub(crate) stage: Stage,
    offers: u32,
}

impl<'m> Outbox<'m> {
    pub(crate) fn size(limits: &Limits) -> Size {
        Size::bytes(limits.outbox_bytes as usize) + Size::bytes(max_record(limits))
    }

    pub(crate) fn new(block: &mut Block<'m>, limits: &Limits, origin: BrokerId) -> Self {
        Self {
            memory: Fifo::new(block, limits.outbox_bytes as usize),
            sent_bytes: 0,
            record: Bytes::new(block, max_record(limits)),
            identity: Identity { origin: origin.0, ..Identity::default() },
            has_begun: false,
            counted: 0,
            appended: 0,
            inherited: 0,
            started: Timestamp::Monotonic(0),
            identity_rounds: 0,
            sealed: 0,
            sent: 0,
            #[cfg(feature = "transactions")]
            held: 0,
            custody: Custody::default(),
            stage: Stage::Unlinked,
            offers: 0,
        }
    }

    /// Takes up what earlier runs have left.
    pub(crate) fn load(&mut self, journal: &mut Journal<'_>, now: Timestamp) {
        self.identity = journal.get(Shelf::Publisher.key(0, 0)).unwrap_or(self.identity);
        let mut last = 0;
        journal.scan(Shelf::Outbox.range(0, 0, u64::MAX), &mut |key, _| {
            last = key.position;
            ControlFlow::Continue(())
        });
        (self.custody.published, self.custody.stored, self.sealed) = (last, last, last);
        (self.inherited, self.appended, self.started) = (last, last, now);
        self.counted = u64::from(self.identity.runs) << RUN_SHIFT;
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.custody.safe >= self.custody.published
    }

    pub(crate) fn has_unsent(&self) -> bool {
        self.sent < self.appended && self.identity_rounds == 0 && self.identity.incarnation != 0
    }

    pub(crate) fn custody(&self, has_uplink: bool) -> Custody {
        // A run's first offer waits for the store, and not for a keeper.
        let is_unlinked = self.stage == Stage::Unlinked && (!has_uplink || self.has_unsent());
        let hindrance = self.custody.hindrance.or(is_unlinked.then_some(Hindrance::NoKeeper));
        let matters = !self.is_empty() || hindrance == Some(Hindrance::StoreFailed);
        Custody { hindrance: hindrance.filter(|_| matters), ..self.custody }
    }

    pub(crate) fn hinder(&mut self, hindrance: Hindrance) {
        self.custody.hindrance = Some(hindrance);
    }

    /// Takes the broker's incarnation, unless it has one.
    pub(crate) fn name(&mut self, incarnation: u32, journal: &mut Journal<'_>) {
        if self.identity.incarnation == 0 && incarnation != 0 {
            self.identity.incarnation = incarnation;
            self.save_identity(journal);
        }
    }

    fn save_identity(&mut self, journal: &mut Journal<'_>) {
        if journal.has_store() {
            journal.set(Shelf::Publisher.key(0, 0), &self.identity);
            self.identity_rounds = 1 + u8::from(journal.is_committing());
        }
    }

    pub(crate) fn next_id(&self) -> NotificationId {
        self.id(self.counted + 1)
    }

    fn id(&self, sequence: u64) -> NotificationId {
        let Identity { origin, incarnation, .. } = self.identity;
        NotificationId { origin: BrokerId(origin), incarnation, lane: RELIABLE_LANE, sequence }
    }

    /// Whether a record of this length fits once all before it have gone.
    pub(crate) fn can_hold(&self, journal: &Journal<'_>, length: usize) -> bool {
        journal.has_store() || prefixed_size(length) <= self.memory.capacity()
    }

    pub(crate) fn has_room(&self, journal: &Journal<'_>, length: usize) -> bool {
        match journal.has_store() {
            true => length <= journal.room(),
            false => prefixed_size(length) <= self.memory.room(),
        }
    }

    /// Counts the notification that `next_id` has named as published.
    pub(crate) fn count(&mut self, journal: &mut Journal<'_>) {
        self.counted += 1;
        self.custody.published = self.counted;
        self.begin_run(journal);
    }

    /// Nothing that tells this run from the next leaves before the store has counted it.
    pub(crate) fn begin_run(&mut self, journal: &mut Journal<'_>) {
        if !core::mem::replace(&mut self.has_begun, true) {
            self.identity.runs += 1;
            self.save_identity(journal);
        }
    }

    /// Call it while none is on its way here. Any that has not come was dropped by a plugin.
    pub(crate) fn forget_dropped(&mut self) {
        self.custody.published = self.appended;
    }

    pub(crate) fn next_offer(&self, prefix: crate::wire::IdPrefix) -> Offer {
        let id =
            NotificationId { origin: BrokerId(prefix.apply(self.id(0).origin.0)), ..self.id(0) };
        let tenure = u64::from(self.identity.runs) << 32 | u64::from(self.offers + 1);
        Offer { tenure, stream: stream_of(&id), predecessor: self.identity.predecessor }
    }

    /// False if there is no room.
    pub(crate) fn append(&mut self, carried: &Carried<'_>, journal: &mut Journal<'_>) -> bool {
        let length = carried.length();
        if !self.has_room(journal, length) {
            if !self.can_hold(journal, length) {
                self.hinder(Hindrance::TooLarge);
            }
            return false;
        } else if journal.has_store() {
            let record = self.record.get_mut(0..length);
            carried.write(&mut Writer::new(record));
            journal.put(Shelf::Outbox.key(0, carried.envelope.id.sequence), &[record]);
        } else if let Some(place) = self.memory.push(prefixed_size(length)) {
            let mut writer = Writer::new(place);
            writer.varint(length as u64);
            carried.write(&mut writer);
        }
        self.appended = carried.envelope.id.sequence;
        true
    }

    /// The latest does not leave before it is in the store.
    #[cfg(feature = "transactions")]
    pub(crate) fn hold_until_stored(&mut self, journal: &Journal<'_>) {
        if journal.is_durable() {
            self.held = self.appended;
        }
    }

    /// Shows `send` the notifications that have not been sent, until it has no room for one.
    pub(crate) fn send(
        &mut self,
        journal: &mut Journal<'_>,
        send: &mut dyn FnMut(&Carried<'_>) -> bool,
    ) {
        let (id, sent, buffer) = (self.id(0), &mut self.sent, &mut self.record);
        let last = u64::MAX;
        #[cfg(feature = "transactions")]
        let last = if self.custody.stored < self.held { self.custody.stored } else { last };
        let range = Shelf::Outbox.range(0, *sent + 1, last);
        let mut visit = |record: &[u8]| {
            let mut carried = Carried::read(record)?;
            let Envelope { id: NotificationId { sequence, incarnation, .. }, time, .. } =
                carried.envelope;
            if sequence <= self.inherited && matches!(time, Timestamp::Monotonic(_)) {
                carried.envelope.time = self.started;
            }
            if incarnation == 0 {
                let envelope =
                    Envelope { id: NotificationId { sequence, ..id }, ..carried.envelope };
                carried = envelope.wrap(carried.attributes, carried.payload, buffer)?;
            }
            send(&carried).then(|| *sent = sequence)
        };
        journal.scan(range, &mut |_, record| {
            visit(record).map_or(ControlFlow::Break(()), ControlFlow::Continue)
        });
        while let Some(record) = Reader(self.memory.behind(self.sent_bytes)).prefixed()
            && visit(record).is_some()
        {
            self.sent_bytes += prefixed_size(record.len());
        }
    }

    /// Starts over from the oldest, as for another link.
    pub(crate) fn rewind(&mut self, stage: Stage) {
        (self.stage, self.sent, self.sent_bytes) = (stage, self.custody.safe, 0);
        self.offers += u32::from(stage != Stage::Unlinked);
        self.custody.hindrance = None;
    }

    pub(crate) fn handle_kept(&mut self, link: LinkId, kept: &Kept, journal: &mut Journal<'_>) {
        if kept.serial != self.offers
            || ![Stage::Offered(link), Stage::Welcome(link)].contains(&self.stage)
        {
            return;
        }
        self.release(kept.safe.min(self.sent), journal);
        match kept.phase {
            Phase::Closed => self.rewind(Stage::Unlinked),
            Phase::Offered => {}
            Phase::Open => self.stage = Stage::Welcome(link),
        }
        self.custody.hindrance = kept.hindrance();
        if kept.phase == Phase::Open && self.identity.predecessor != kept.keeper {
            self.identity.predecessor = kept.keeper;
            self.save_identity(journal);
        }
    }

    fn release(&mut self, safe: u64, journal: &mut Journal<'_>) {
        if safe <= self.custody.safe {
            return;
        }
        (self.custody.safe, self.custody.stored) = (safe, self.custody.stored.max(safe));
        journal.remove(Shelf::Outbox.range(0, 0, safe));
        while let Some(record) = Reader(self.memory.front()).prefixed()
            && Carried::read(record).is_some_and(|it| it.envelope.id.sequence <= safe)
        {
            let size = prefixed_size(record.len());
            self.sent_bytes -= size;
            self.memory.pop(size);
        }
    }

    /// Ends the journal's round if it can, and starts the next.
    pub(crate) fn commit(&mut self, journal: &mut Journal<'_>) {
        loop {
            if journal.is_committing() && journal.end_round() {
                self.identity_rounds = self.identity_rounds.saturating_sub(1);
                if journal.is_durable() {
                    self.custody.stored = self.custody.stored.max(self.sealed);
                }
            }
            if journal.is_committing() || !journal.is_changed() {
                break;
            }
            self.sealed = self.appended;
            journal.begin_round();
        }
        if journal.has_failed {
            self.hinder(Hindrance::StoreFailed);
        }
    }
}
