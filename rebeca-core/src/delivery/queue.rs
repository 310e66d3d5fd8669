//! Notifications that wait for subscribers. Each is stored once, with the subscriptions it matched:
//! `[length][count][subscription ids][record]`. A session's has a receipt before the record.

#[cfg(feature = "qos")]
mod qos;

use super::{Cookie, SubscriptionId, Subscriptions};
#[cfg(feature = "sessions")]
use super::{RECEIPT_BYTES, Receipt};
use crate::encoding::{Reader, Writer};
use crate::limits::Limits;
use crate::link::Outlet;
use crate::memory::{Block, Fifo, Size};
use crate::notification::Notification;
use crate::time::{Duration, Instant};
use crate::wire::{Carried, max_parcel};

/// The queue of all subscriptions that have none of their own.
pub(crate) const SHARED: u16 = 0;

const HEADER: usize = 8;
const ID: usize = 8;
/// In the place of the count: one subscription, and a receipt.
#[cfg(feature = "sessions")]
const OF_SESSION: usize = 0;

/// A notification for one subscription.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Delivery<'a> {
    /// The subscription that it matched.
    pub subscription: SubscriptionId,
    /// What was given with that subscription.
    pub cookie: Cookie,
    /// The delivery before this one was the same notification, for another subscription.
    pub is_repeat: bool,
    /// The notification.
    pub notification: Notification<'a>,
    /// What it is acknowledged by, if the subscription holds a session.
    #[cfg(feature = "sessions")]
    pub receipt: Option<Receipt>,
}

impl Delivery<'_> {
    #[inline]
    pub(crate) fn is_of_session(&self) -> bool {
        #[cfg(feature = "sessions")]
        return self.receipt.is_some();
        #[cfg(not(feature = "sessions"))]
        false
    }

    /// The same delivery of a copy that [`Notification::copy_to`] has made.
    #[doc(hidden)]
    pub fn with<'b>(&self, notification: Notification<'b>) -> Delivery<'b> {
        let Self { subscription, cookie, is_repeat, .. } = *self;
        Delivery {
            subscription,
            cookie,
            is_repeat,
            notification,
            #[cfg(feature = "sessions")]
            receipt: self.receipt,
        }
    }
}

pub(crate) struct Queue<'m> {
    pub(crate) outlet: Outlet<'m>,
    /// For urgent notifications.
    #[cfg(feature = "qos")]
    pub(crate) express: Outlet<'m>,
    #[cfg(feature = "qos")]
    front: qos::Front,
    pub(crate) is_in_use: bool,
    /// How many of the first item's subscriptions are done.
    done: usize,
    is_repeat: bool,
}

struct Item<'a> {
    length: usize,
    ids: &'a [[u8; ID]],
    record: &'a [u8],
    #[cfg(feature = "sessions")]
    receipt: Option<&'a [u8; RECEIPT_BYTES]>,
}

impl<'m> Queue<'m> {
    /// It holds the largest notification for all the subscriptions that it can have.
    fn capacity(limits: &Limits, is_shared: bool) -> usize {
        let most = if is_shared { limits.subscriptions } else { 1 };
        match limits.subscriptions {
            0 => 0,
            _ => Self::item_size(most, max_parcel(limits)).max(limits.queue_bytes as usize),
        }
    }

    /// The size of the buffers of all queues.
    pub(crate) fn size(limits: &Limits) -> Size {
        let size = |is_shared| {
            let size = Size::bytes(Self::capacity(limits, is_shared));
            #[cfg(feature = "qos")]
            let size = size + Size::bytes(Self::express_capacity(limits, is_shared));
            size
        };
        size(true) + size(false).times(limits.queues)
    }

    pub(crate) fn new(block: &mut Block<'m>, limits: &Limits, is_shared: bool) -> Self {
        let outlet = Outlet::new(Fifo::new(block, Self::capacity(limits, is_shared)));
        Self {
            outlet,
            #[cfg(feature = "qos")]
            express: Self::new_express(block, limits, is_shared),
            #[cfg(feature = "qos")]
            front: qos::Front::default(),
            is_in_use: false,
            done: 0,
            is_repeat: false,
        }
    }

    pub(crate) fn open(&mut self, patience: Duration, now: Instant) {
        self.outlet.reset(patience, now);
        (self.is_in_use, self.done, self.is_repeat) = (true, 0, false);
        #[cfg(feature = "qos")]
        {
            self.express.reset(patience, now);
            self.front = qos::Front::default();
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        #[cfg(feature = "qos")]
        if !self.express.fifo.is_empty() {
            return false;
        }
        self.outlet.fifo.is_empty()
    }

    pub(crate) const fn item_size(subscriptions: u32, record: usize) -> usize {
        HEADER + subscriptions as usize * ID + record
    }

    /// Writes an item into the place of its size that the outlet has given.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(crate) fn write_item(
        place: &mut [u8],
        count: u32,
        ids: impl Iterator<Item = SubscriptionId>,
        carried: &Carried<'_>,
    ) {
        carried.write(&mut Self::start_item(place, count, ids));
    }

    /// The same, up to the record, which the caller writes.
    #[inline(always)]
    pub(crate) fn start_item(
        place: &mut [u8],
        count: u32,
        ids: impl Iterator<Item = SubscriptionId>,
    ) -> Writer<'_> {
        let size = place.len() as u32;
        let mut writer = Writer::new(place);
        writer.bytes(&size.to_le_bytes());
        writer.bytes(&count.to_le_bytes());
        ids.for_each(|id| writer.bytes(&id.to_bits().to_le_bytes()));
        writer
    }

    #[inline]
    fn first(&self) -> Option<Item<'_>> {
        let outlet = &self.outlet;
        #[cfg(feature = "qos")]
        let outlet = if self.front.is_urgent { &self.express } else { outlet };
        let mut reader = Reader(outlet.fifo.front());
        let mut word = || Some(u32::from_le_bytes(reader.bytes(4)?.try_into().ok()?) as usize);
        let (length, count) = (word()?, word()?);
        let content = reader.bytes(length - HEADER)?;
        #[cfg(feature = "sessions")]
        if count == OF_SESSION {
            let (receipt, record) = content[ID..].split_first_chunk()?;
            return Some(Item {
                length,
                ids: content[..ID].as_chunks().0,
                record,
                receipt: Some(receipt),
            });
        }
        let (ids, record) = content.split_at(count * ID);
        Some(Item {
            length,
            ids: ids.as_chunks().0,
            record,
            #[cfg(feature = "sessions")]
            receipt: None,
        })
    }

    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn next_id(&self) -> Option<SubscriptionId> {
        Some(SubscriptionId::from_bits(u64::from_le_bytes(self.first()?.ids[self.done])))
    }

    /// Passes over the next delivery if its subscription has ended, and says so.
    #[cfg_attr(target_os = "none", inline(never))]
    pub(crate) fn skip_ended(&mut self, subscriptions: &Subscriptions<'_>) -> bool {
        self.next_id().is_some_and(|id| subscriptions.get(id).is_none())
            && self.advance(self.is_repeat)
    }

    #[cfg_attr(target_os = "none", inline(never))]
    pub(crate) fn peek(&self, subscriptions: &Subscriptions<'_>) -> Option<Delivery<'_>> {
        self.peek_here(subscriptions)
    }

    #[inline(always)]
    fn peek_here(&self, subscriptions: &Subscriptions<'_>) -> Option<Delivery<'_>> {
        let item = self.first()?;
        let subscription = SubscriptionId::from_bits(u64::from_le_bytes(item.ids[self.done]));
        Some(Delivery {
            subscription,
            cookie: subscriptions.get(subscription)?.cookie,
            is_repeat: self.is_repeat,
            notification: Carried::read_here(item.record)?.notification(),
            #[cfg(feature = "sessions")]
            receipt: item.receipt.map(|bytes| Receipt::from_bytes(*bytes)),
        })
    }

    /// Gives `take` the deliveries at the front that need nothing else done. False if it refused one.
    #[inline(always)]
    pub(crate) fn take_plain(
        &mut self,
        subscriptions: &Subscriptions<'_>,
        mut take: impl FnMut(&Delivery<'_>) -> bool,
    ) -> bool {
        #[cfg(feature = "qos")]
        if self.may_have_qos() {
            return true;
        }
        while let Some(delivery) = self.peek_here(subscriptions).filter(|it| !it.is_of_session()) {
            if !take(&delivery) {
                return false;
            }
            self.advance(true);
        }
        true
    }

    /// Moves on to the next delivery. False if there was none.
    #[inline]
    pub(crate) fn advance(&mut self, was_delivered: bool) -> bool {
        let Some((length, count)) = self.first().map(|item| (item.length, item.ids.len())) else {
            return false;
        };
        (self.done, self.is_repeat) = (self.done + 1, was_delivered);
        if self.done == count {
            let outlet = &mut self.outlet;
            #[cfg(feature = "qos")]
            let outlet = if self.front.is_urgent { &mut self.express } else { outlet };
            outlet.fifo.pop(length);
            (self.done, self.is_repeat) = (0, false);
        }
        true
    }
}

#[cfg(feature = "sessions")]
impl Queue<'_> {
    pub(crate) const fn session_item_size(record: usize) -> usize {
        Self::item_size(1, RECEIPT_BYTES + record)
    }

    pub(crate) fn write_session_item(
        place: &mut [u8],
        id: SubscriptionId,
        receipt: &Receipt,
        carried: &Carried<'_>,
    ) {
        let size = place.len() as u32;
        let mut writer = Writer::new(place);
        writer.bytes(&size.to_le_bytes());
        writer.bytes(&(OF_SESSION as u32).to_le_bytes());
        writer.bytes(&id.to_bits().to_le_bytes());
        writer.bytes(&receipt.to_bytes());
        carried.write(&mut writer);
    }

    #[cfg(feature = "transactions")]
    pub(crate) fn next_envelope(&self) -> Option<crate::wire::Envelope<'_>> {
        Some(Carried::read(self.first()?.record)?.envelope)
    }

    pub(crate) fn next_receipt(&self) -> Option<(SubscriptionId, Receipt)> {
        let receipt = Receipt::from_bytes(*self.first()?.receipt?);
        Some((self.next_id()?, receipt))
    }
}
