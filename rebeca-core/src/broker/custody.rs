//! Reliable publishing: joins the outbox to the store, and to the broker that takes over from it.

#[cfg(feature = "transactions")]
mod riders;

use core::{fmt, mem};

#[cfg(feature = "transactions")]
pub(super) use riders::Rider;

use super::{Broker, Config, Event, PublishError};
use crate::encoding::{Writer, encoded_size, prefixed_size};
use crate::limits::Limits;
use crate::link::{Admission, LinkId, Source, Wait};
use crate::memory::{Block, Size, push_with};
use crate::notification::{NotificationId, RELIABLE_LANE};
use crate::reliable::{Custody, Hindrance, Kept, Offer, Outbox, Stage};
use crate::store::{Journal, Store};
use crate::time::{Duration, Instant};
use crate::wire::{Carried, Fault, Feature, OFFER, Role, read_content};

/// A keeper that has stopped taking is offered the rest again after this long.
const OFFER_PAUSE: Duration = Duration::from_secs(1);
/// In the place of a link: the broker is its own keeper.
const HERE: LinkId = LinkId::from_bits(0);

/// Why a broker does not take a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SetStoreError {
    /// It has one, has opened a link, or has published.
    TooLate,
    /// It has no use for one. A leaf needs `limits.outbox_bytes`, and a transit broker
    /// `limits.sessions` and the feature `sessions`.
    NoUse,
    /// It holds transactions that are past this broker's limits, or cannot be read.
    #[cfg(feature = "transactions")]
    Transactions,
}

impl fmt::Display for SetStoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TooLate => "a broker takes one store, before it has a link or has published",
            Self::NoUse => "a store needs limits.outbox_bytes at a leaf, and else limits.sessions",
            #[cfg(feature = "transactions")]
            Self::Transactions => {
                "the store holds transactions that cannot be read, or that are past limits.transactions, \
                 limits.transaction_items or limits.transaction_bytes"
            }
        })
    }
}

impl core::error::Error for SetStoreError {}

struct State<'m> {
    /// A leaf's. A transit broker's store is its keeper's.
    journal: Journal<'m>,
    outbox: Outbox<'m>,
    uplink: Option<LinkId>,
    next_offer: Instant,
    told: Custody,
    /// The length of a notification that found no room.
    refused: Option<usize>,
    #[cfg(feature = "transactions")]
    rider: Option<Rider>,
}

/// There is no state if `limits.outbox_bytes` is 0.
#[derive(Default)]
pub(super) struct Custodian<'m> {
    state: Option<&'m mut State<'m>>,
    goes_first: bool,
}

impl Custodian<'_> {
    pub(super) fn size(limits: &Limits) -> Size {
        match limits.outbox_bytes {
            0 => Size::bytes(0),
            _ => Size::table::<State<'_>>(1) + Outbox::size(limits),
        }
    }

    pub(super) fn is_offered(&self) -> bool {
        self.state.is_some()
    }

    /// Whether what is reliable gets the room that an outlet has made, before what has stalled. The
    /// two take turns.
    #[inline]
    pub(super) fn takes_turn(&mut self) -> bool {
        self.goes_first = !self.goes_first;
        self.goes_first
    }

    /// Whether a notification is from this broker's outbox, which has an identity of its own.
    #[inline]
    #[cfg(feature = "topology")]
    pub(super) fn has_published(&self, id: NotificationId) -> bool {
        let is_own =
            |own: NotificationId| (own.origin, own.incarnation) == (id.origin, id.incarnation);
        id.lane == RELIABLE_LANE
            && self.state.as_ref().is_some_and(|it| is_own(it.outbox.next_id()))
    }

    pub(super) fn has_news(&self) -> bool {
        self.state.as_ref().is_some_and(|it| it.told != it.custody() || it.is_writable_again())
    }

    pub(super) fn poll_event(&mut self) -> Option<Event> {
        let state = self.state.as_mut()?;
        if state.is_writable_again() {
            state.refused = None;
            return Some(Event::Writable);
        }
        let custody = state.custody();
        (mem::replace(&mut state.told, custody) != custody).then_some(Event::CustodyChanged)
    }
}

impl State<'_> {
    fn custody(&self) -> Custody {
        self.outbox.custody(self.uplink.is_some())
    }

    fn is_writable_again(&self) -> bool {
        self.refused.is_some_and(|length| self.outbox.has_room(&self.journal, length))
    }
}

impl<'m> Broker<'m> {
    #[inline(never)]
    pub(super) fn start_custody(&mut self, block: &mut Block<'m>, config: &Config<'_>) {
        if config.limits.outbox_bytes > 0 {
            let place = block.table(1);
            push_with(place, || State {
                journal: Journal::default(),
                outbox: Outbox::new(block, &config.limits, self.id),
                uplink: None,
                next_offer: Instant::ZERO,
                told: Custody::default(),
                refused: None,
                #[cfg(feature = "transactions")]
                rider: None,
            });
            self.custodian.state = place.first_mut();
        }
    }

    /// Gives the broker its store, and takes up what earlier runs have left there. Call it first,
    /// after [`set_wall_time`](Self::set_wall_time) if there is one.
    ///
    /// A leaf keeps its reliable notifications in it until they are safe. A transit broker takes
    /// part in sessions only with one, and is a home to them if that is durable.
    pub fn set_store(&mut self, store: &'m mut dyn Store) -> Result<(), SetStoreError> {
        if !self.links.is_empty() || self.counters.published > 0 {
            return Err(SetStoreError::TooLate);
        } else if self.role == Role::Transit {
            let incarnation = self.start_keeper(store)?;
            if let Some(state) = &mut self.custodian.state {
                state.outbox.name(incarnation, &mut state.journal);
                state.uplink = Some(HERE);
            }
        } else {
            let now = self.stamp_of_now();
            let state = self.custodian.state.as_mut().ok_or(SetStoreError::NoUse)?;
            if state.journal.has_store() {
                return Err(SetStoreError::TooLate);
            }
            state.journal = Journal::new(store);
            #[cfg(feature = "transactions")]
            if let Err(error) = self.transactions.load(&mut state.journal) {
                state.journal = Journal::default();
                return Err(error);
            }
            state.outbox.load(&mut state.journal, now);
        }
        self.settle();
        #[cfg(feature = "transactions")]
        self.tend_transactions();
        Ok(())
    }

    /// The length of the buffer for the [`FlashStore`](crate::FlashStore) of a broker with these limits.
    #[cfg(feature = "flash")]
    pub fn flash_buffer_bytes(limits: &Limits) -> usize {
        crate::wire::max_record(limits).saturating_add(crate::store::flash::POSITION_BYTES)
    }

    /// How far the reliable notifications of this broker's program are.
    pub fn custody(&self) -> Custody {
        self.custodian.state.as_ref().map(|it| it.custody()).unwrap_or_default()
    }

    /// The id of the next reliable notification.
    pub(super) fn next_reliable_id(&mut self) -> Result<NotificationId, PublishError> {
        let state = self.custodian.state.as_mut();
        let state = state.filter(|it| self.role == Role::Leaf || it.uplink.is_some());
        let state = state.ok_or(PublishError::NoOutbox)?;
        state.outbox.name(self.incarnation, &mut state.journal);
        Ok(state.outbox.next_id())
    }

    /// Counts the reliable notification that is in the publisher's inlet, if there is room for it.
    pub(super) fn count_reliable(&mut self) -> Result<(), PublishError> {
        let state = self.custodian.state.as_mut().ok_or(PublishError::NoOutbox)?;
        let length = self.publisher.inlet.records.held().len();
        if !state.outbox.can_hold(&state.journal, length) {
            return Err(PublishError::TooLarge);
        } else if !state.outbox.has_room(&state.journal, length) {
            state.refused = Some(length);
            return Err(PublishError::Full);
        }
        state.outbox.count(&mut state.journal);
        Ok(())
    }

    /// Whether a notification goes to the links by way of the outbox alone.
    #[inline]
    pub(super) fn is_outboxed(&self, carried: &Carried<'_>) -> bool {
        carried.envelope.id.lane == RELIABLE_LANE && self.role == Role::Leaf
    }

    #[inline]
    pub(super) fn may_keep(&self, carried: &Carried<'_>) -> bool {
        carried.envelope.id.lane == RELIABLE_LANE || self.sessions.has_routes()
    }

    /// Routes a notification, and then puts it into the outbox, or the queues of sessions.
    #[inline(never)]
    pub(super) fn route_and_keep(
        &mut self,
        source: Source,
        carried: &Carried<'_>,
        is_new: bool,
    ) -> Option<Wait> {
        let is_reliable = carried.envelope.id.lane == RELIABLE_LANE;
        let is_routed = !is_new && matches!(self.inlet(source).wait, Some(Wait::Store { .. }))
            || is_reliable && self.is_repeat(source);
        #[cfg(feature = "transactions")]
        let is_routed = is_routed || carried.envelope.is_echo();
        if !is_routed && let Some(wait) = self.route_plainly(source, carried, is_new) {
            return Some(wait);
        }
        let is_kept = match &mut self.custodian.state {
            Some(state) if is_reliable && source == Source::Publisher => {
                state.outbox.append(carried, &mut state.journal)
            }
            _ => self.keep_for_sessions(source, carried),
        };
        (!is_kept)
            .then_some(Wait::Store { hops: carried.envelope.hops, time: carried.envelope.time })
    }

    /// A link has been opened or closed in routing.
    pub(super) fn choose_uplink(&mut self, closed: Option<usize>) {
        let is_keeper = |&slot: &usize| {
            let link = &self.links[slot];
            let takes_over =
                link.peer.features.has(Feature::Custody) && link.peer.role == Role::Transit;
            takes_over && link.is_routed() && Some(slot) != closed
        };
        if self.role != Role::Leaf {
            return;
        }
        let uplink = self.greeted.iter().find(is_keeper).map(|slot| self.link_id(slot));
        let state = self.custodian.state.as_mut();
        if let Some(state) = state.filter(|it| it.uplink != uplink) {
            (state.uplink, state.next_offer) = (uplink, self.now);
            state.outbox.rewind(Stage::Unlinked);
        }
    }

    pub(super) fn handle_kept(&mut self, slot: usize, content: &[u8]) -> Result<(), Fault> {
        self.take_kept(self.link_id(slot), &read_content(content)?);
        Ok(())
    }

    fn take_kept(&mut self, link: LinkId, kept: &Kept) {
        let Some(state) = &mut self.custodian.state else { return };
        state.outbox.handle_kept(link, kept, &mut state.journal);
        if state.outbox.stage == Stage::Unlinked {
            state.next_offer = self.now + OFFER_PAUSE;
        }
        self.is_relieved |= matches!(self.publisher.inlet.wait, Some(Wait::Store { .. }));
    }

    /// A store may have made room by itself.
    #[inline]
    pub(super) fn wake_for_store(&mut self) {
        self.is_relieved |= !self.stalled.is_empty();
    }

    #[inline]
    pub(super) fn settle_reliable(&mut self) {
        self.settle_sessions();
        let has_work = |it: &&mut State<'_>| {
            !it.outbox.is_empty() || it.journal.is_changed() || it.journal.is_committing()
        };
        while self.custodian.state.as_ref().is_some_and(has_work) && self.work_outbox() {
            self.settle_sessions();
        }
    }

    /// True if it has handed something to this broker's own keeper.
    #[inline(never)]
    fn work_outbox(&mut self) -> bool {
        if let Some(kept) = self.take_own_news() {
            self.take_kept(HERE, &kept);
        }
        let Some(state) = self.custodian.state.take() else { return false };
        if self.publisher.inlet.wait.is_none() {
            state.outbox.forget_dropped();
            #[cfg(feature = "transactions")]
            state.seat_rider();
        }
        state.outbox.name(self.incarnation, &mut state.journal);
        let is_due = state.outbox.stage == Stage::Unlinked && !state.outbox.is_empty();
        if is_due && state.uplink.is_some() {
            state.outbox.begin_run(&mut state.journal);
        }
        state.outbox.commit(&mut state.journal);
        let has_handed = match (state.outbox.stage, state.uplink) {
            _ if !state.outbox.has_unsent() => false,
            (Stage::Unlinked, Some(_)) if state.next_offer > self.now => {
                self.timers.schedule(state.next_offer);
                false
            }
            (Stage::Unlinked, Some(link)) => {
                let prefix = if link == HERE {
                    Default::default()
                } else {
                    self.links[link.slot()].own_prefix
                };
                let is_sent = self.offer(link, &state.outbox.next_offer(prefix));
                is_sent.then(|| state.outbox.rewind(Stage::Offered(link))).is_some()
            }
            (Stage::Welcome(link), _) => self.hand_over(link, state),
            _ => false,
        };
        let is_own = state.uplink == Some(HERE);
        self.custodian.state = Some(state);
        has_handed && is_own
    }

    fn offer(&mut self, link: LinkId, offer: &Offer) -> bool {
        if link == HERE {
            self.offer_to_own_keeper(offer);
            return true;
        }
        let (outlet, length) = (&mut self.links[link.slot()].outlet, 1 + encoded_size(offer));
        let has_room = prefixed_size(length) <= outlet.fifo.room() && !outlet.is_barred();
        if has_room {
            let mut writer =
                Writer::new(outlet.push(Source::Publisher, prefixed_size(length), self.now));
            writer.bytes(&[length as u8, OFFER]);
            writer.put(offer);
            self.routing.ready.insert(link.slot());
        }
        has_room
    }

    fn hand_over(&mut self, link: LinkId, state: &mut State<'_>) -> bool {
        let (slot, mut has_handed, mut is_too_large) = (link.slot(), false, false);
        if link != HERE && self.links[slot].outlet.is_crowded() {
            return false;
        }
        state.outbox.send(&mut state.journal, &mut |carried| {
            let is_taken = if link == HERE {
                self.keep_own(carried)
            } else {
                let (length, link) = (carried.length(), &self.links[slot]);
                is_too_large = carried.claim(length) > link.peer.max_record;
                !is_too_large
                    && !link.outlet.is_holding()
                    && prefixed_size(length) <= link.outlet.fifo.room()
                    && self.send(Source::Publisher, slot, carried, length) == Admission::Take
            };
            has_handed |= is_taken;
            is_taken
        });
        if is_too_large {
            state.outbox.hinder(Hindrance::TooLarge);
        }
        has_handed
    }
}
