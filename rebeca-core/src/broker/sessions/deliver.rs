//! A session's notifications on their way into its subscriber's queue, and out of it.

use super::State;
use crate::broker::{Broker, QueueId, UnknownId};
use crate::delivery::{Delivery, Queue, Receipt, SubscriptionId};
use crate::filter::Filter;
use crate::link::Source;
use crate::session::{Arrival, Item, Parcel};
use crate::time::Timestamp;
use crate::wire::{Carried, max_record};

impl Broker<'_> {
    /// As [`poll_delivery`](Self::poll_delivery), but that of a session does not count as given to the
    /// program, and so not as a try.
    #[inline]
    #[doc(hidden)]
    pub fn peek_delivery(&mut self, queue: QueueId) -> Result<Option<Delivery<'_>>, UnknownId> {
        self.next_delivery(queue, false)
    }

    /// As [`complete_delivery`](Self::complete_delivery), but never acknowledges. It is for a caller
    /// that has copied the delivery, and acknowledges when it has been dealt with.
    #[doc(hidden)]
    pub fn release_delivery(&mut self, queue: QueueId) -> Result<(), UnknownId> {
        self.finish_delivery(self.queue_slot(queue)?);
        Ok(())
    }

    /// The seat and the receipt of a queue's next delivery, if that is a session's.
    #[inline]
    fn next_receipt(&self, queue: u16) -> Option<(u32, Receipt)> {
        self.sessions.0.as_ref().filter(|state| state.seats.len() > 0)?;
        let (id, receipt) = self.queues[usize::from(queue)].next_receipt()?;
        Some((self.seat_of(id).ok()?, receipt))
    }

    /// Passes over the next delivery if it is going to come again, and says so. Otherwise, with
    /// `is_given`, the program is about to be given it.
    #[inline]
    pub(in crate::broker) fn skip_recovered(&mut self, queue: u16, is_given: bool) -> bool {
        #[cfg(feature = "transactions")]
        if let Some(skips) = self.skips_coupled(queue, is_given) {
            return skips && self.queues[usize::from(queue)].advance(false);
        }
        let (Some((seat, receipt)), Some(state)) = (self.next_receipt(queue), &mut self.sessions.0)
        else {
            return false;
        };
        (is_given || !state.seats.get(seat).is_current(&receipt))
            && !state.seats.note_seen(seat, &receipt)
            && self.queues[usize::from(queue)].advance(false)
    }

    #[inline]
    pub(in crate::broker) fn note_completion(&mut self, queue: u16) {
        #[cfg(feature = "transactions")]
        if let Some((id, receipt)) = self.next_coupled(queue) {
            receipt.is_automatic().then(|| self.consume(id, &receipt));
            return;
        }
        if let (Some((seat, receipt)), Some(state)) =
            (self.next_receipt(queue), &mut self.sessions.0)
            && receipt.is_automatic()
        {
            state.seats.acknowledge(seat, &receipt, self.now);
        }
    }

    #[cfg(feature = "qos")]
    pub(in crate::broker) fn note_dropped_for_session(&mut self, queue: u16) {
        #[cfg(feature = "transactions")]
        if self.next_coupled(queue).is_some() {
            return;
        }
        if let (Some((seat, receipt)), Some(state)) =
            (self.next_receipt(queue), &mut self.sessions.0)
        {
            state.seats.note_dropped(seat, &receipt, self.now);
        }
    }

    pub(super) fn deliver_parcel(&mut self, parcel: &Parcel, bytes: &[u8]) {
        let Some(State { seats, .. }) = self.sessions.0.as_deref_mut() else { return };
        // It is one that this subscriber may not receive.
        if bytes.len() == Item::BYTES {
            let size = usize::try_from(parcel.count).unwrap_or(0).max(1);
            if let Arrival::Next { slot, .. } = seats.handle_parcel(parcel, size, self.now) {
                seats.note_received(slot, parcel.position, false);
            }
            return;
        }
        let item = Item::read(bytes)
            .and_then(|(item, record)| Some((item, Carried::read(record)?, record.len())));
        let item =
            item.filter(|(_, carried, length)| carried.claim(*length) <= max_record(&self.limits));
        let size = item.map_or(0, |_| bytes.len());
        let arrival = seats.handle_parcel(parcel, size, self.now);
        let (Arrival::Next { slot, receipt }, Some((item, carried, _))) = (arrival, item) else {
            return;
        };
        let (id, terms) = (seats.get(slot).subscription, || seats.get(slot).terms());
        let is_wanted = !item.is_unsure
            || terms()
                .is_none_or(|it| self.pipeline.matches(Filter(it.filter), carried.attributes));
        #[cfg(feature = "transactions")]
        let is_wanted = !self.take_ballot(id, &carried) && is_wanted;
        let place = (slot, parcel.position, receipt);
        #[cfg(feature = "concepts")]
        if self.concepts.is_on() && is_wanted {
            return self
                .with_translated(id, &carried, |it, carried| it.queue_kept(id, place, carried));
        }
        self.queue_kept(id, place, is_wanted.then_some(carried));
    }

    /// Delivers what a session has kept at a position, or passes over it.
    fn queue_kept(
        &mut self,
        id: SubscriptionId,
        (slot, position, receipt): (u32, u64, Receipt),
        carried: Option<Carried<'_>>,
    ) {
        let now = self.stamp_of_now();
        #[cfg(feature = "qos")]
        let carried = carried.filter(|it| self.passes_to_session(id, it));
        let Some(State { seats, .. }) = self.sessions.0.as_deref_mut() else { return };
        let (Some(queue), Some(mut carried)) =
            (self.subscriptions.get(id).map(|it| it.queue), carried)
        else {
            return seats.note_received(slot, position, false);
        };
        // It is on the clock of a broker that knew no better.
        if let Timestamp::Monotonic(_) = carried.envelope.time {
            carried.envelope.time = now;
        }
        let size = Queue::session_item_size(carried.length());
        let outlet = &mut self.queues[usize::from(queue)].outlet;
        if size > outlet.fifo.room() {
            return seats.note_full(slot);
        }
        Queue::write_session_item(
            outlet.push(Source::Publisher, size, self.now),
            id,
            &receipt,
            &carried,
        );
        seats.note_received(slot, position, true);
        self.counters.delivered += 1;
    }
}
