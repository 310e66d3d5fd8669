//! Subscribing, and taking what has arrived.

use super::{Broker, SubscribeError, UnknownId};
use crate::delivery::{Cookie, Delivery, Queue, SHARED, Standing, SubscriptionId};
use crate::filter::{Call, Filter};
use crate::limits::Limit;
use crate::link::Destination;
use crate::memory::push_with;
use crate::notification::Text;
use crate::time::Duration;

/// The queue of an entry that only draws notifications to this broker. The limits keep it free.
pub(super) const NO_QUEUE: u16 = u16::MAX;

/// How a subscription's notifications are taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SubscribeOptions {
    /// It gets a queue of its own, so that it is read, and falls behind, apart from the others.
    pub own_queue: bool,
    /// Comes back with every delivery.
    pub cookie: Cookie,
}

/// Names a queue of notifications.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum QueueId {
    /// That of all subscriptions without one of their own.
    Shared,
    /// That of this subscription, which must have its own.
    Own(SubscriptionId),
}

impl Broker<'_> {
    /// Subscribes to the notifications that match `filter`, which is copied. An event says when
    /// the subscription is in force.
    pub fn subscribe(
        &mut self,
        filter: Filter<'_>,
        options: SubscribeOptions,
    ) -> Result<SubscriptionId, SubscribeError> {
        self.subscribe_for(filter, options, true)
    }

    /// The first call in a filter of a function that this broker lacks, or has with another number
    /// of arguments.
    pub fn missing_function<'f>(&self, filter: Filter<'f>) -> Option<Call<'f>> {
        filter.calls().find(|call| !self.pipeline.can_answer(call))
    }

    /// Has what matches `filter` come to this broker, and delivered to nobody.
    #[cfg(feature = "plugins")]
    pub(super) fn attract(&mut self, filter: Filter<'_>) -> Result<SubscriptionId, SubscribeError> {
        self.subscribe_for(filter, SubscribeOptions::default(), false)
    }

    #[inline(always)]
    pub(super) fn subscribe_for(
        &mut self,
        filter: Filter<'_>,
        options: SubscribeOptions,
        delivers: bool,
    ) -> Result<SubscriptionId, SubscribeError> {
        if !self.pipeline.can_evaluate(filter) {
            return Err(SubscribeError::UnknownFunction);
        }
        let (slot, queue) = self.reserve_subscription(options)?;
        let routed = match delivers {
            true => self.add_own_entry(queue, slot, filter),
            false => self.routing.subscribe(NO_QUEUE, slot, filter),
        };
        let (entry, revision) = routed
            .inspect_err(|_| self.subscriptions.remove(slot))
            .map_err(SubscribeError::Limit)?;
        self.subscriptions.start(slot, entry, revision);
        self.note_entry_in_scopes(entry);
        if options.own_queue {
            self.queues[usize::from(queue)].open(self.patience, self.now);
        }
        self.timers.schedule(self.now + self.ack_timeout);
        self.settle();
        Ok(self.subscriptions.id(slot))
    }

    /// Gives its slot and its queue.
    #[inline(always)]
    pub(super) fn reserve_subscription(
        &mut self,
        options: SubscribeOptions,
    ) -> Result<(u32, u16), SubscribeError> {
        let queue = match options.own_queue {
            true => self.free_queue().ok_or(SubscribeError::Limit(Limit::Queues))?,
            false => SHARED,
        };
        let slot = self.subscriptions.reserve(queue, options.cookie, self.now + self.ack_timeout);
        Ok((slot.ok_or(SubscribeError::Limit(Limit::Subscriptions))?, queue))
    }

    /// Ends a subscription. What is still queued for it is not delivered.
    pub fn unsubscribe(&mut self, id: SubscriptionId) -> Result<(), UnknownId> {
        #[cfg(feature = "components")]
        self.end_successor_of(id);
        self.end_subscription(id)
    }

    /// The slot of the subscription that gets what this one's filter matches. Only a successor has another's.
    #[cfg(any(feature = "components", feature = "qos"))]
    pub(super) fn delivers_as(&self, id: SubscriptionId) -> Option<u32> {
        Some(self.routing.table.entries().get(self.subscriptions.get(id)?.entry)?.id)
    }

    pub(super) fn end_subscription(&mut self, id: SubscriptionId) -> Result<(), UnknownId> {
        let (entry, queue) =
            self.subscriptions.get(id).map(|it| (it.entry, it.queue)).ok_or(UnknownId)?;
        if !self.leave_session(id) {
            self.remove_own_entry(entry);
        }
        if queue != SHARED {
            let queue = &mut self.queues[usize::from(queue)];
            queue.is_in_use = false;
            queue.outlet.set_patience(Duration::ZERO, self.now);
            self.is_relieved = true;
        }
        self.end_watch(id);
        self.subscriptions.remove(id.slot);
        self.settle();
        Ok(())
    }

    /// How far a subscription has spread.
    pub fn standing(&self, id: SubscriptionId) -> Result<Standing, UnknownId> {
        Ok(self.subscriptions.get(id).ok_or(UnknownId)?.standing)
    }

    /// The names of brokers that have not confirmed a subscription. A long list is cut short.
    /// Without the feature `names`, each is empty.
    pub fn laggards(
        &self,
        id: SubscriptionId,
    ) -> Result<impl Iterator<Item = Text<'_>>, UnknownId> {
        let subscription = self.subscriptions.get(id).ok_or(UnknownId)?;
        let is_waiting = subscription.standing != Standing::InForce;
        let name_of = |slot: usize| self.links[slot].peer.name.text();
        Ok(self
            .routing
            .barriers
            .laggards(self.subscriptions.affair(subscription).revision, None, name_of)
            .filter(move |_| is_waiting))
    }

    /// How many notifications a subscription is known to have missed in all.
    pub fn missed(&self, id: SubscriptionId) -> Result<u64, UnknownId> {
        Ok(self.subscriptions.affair(self.subscriptions.get(id).ok_or(UnknownId)?).missed)
    }

    /// The oldest delivery in a queue. It is given again until it is completed, its subscription
    /// ends, or a quality of service drops it or puts an urgent one before it.
    ///
    /// In the shared queue its bytes stay in place, whatever else is called, until the next
    /// `poll_delivery` or `complete_delivery` for that queue.
    #[inline]
    pub fn poll_delivery(&mut self, queue: QueueId) -> Result<Option<Delivery<'_>>, UnknownId> {
        self.next_delivery(queue, true)
    }

    #[inline(always)]
    pub(super) fn next_delivery(
        &mut self,
        queue: QueueId,
        is_given: bool,
    ) -> Result<Option<Delivery<'_>>, UnknownId> {
        let slot = self.queue_slot(queue)?;
        while self.skip_unwanted(slot)
            || self.queues[usize::from(slot)].skip_ended(&self.subscriptions)
            || self.skip_recovered(slot, is_given)
        {
            self.relieve(Destination::Queue(slot));
            self.settle();
        }
        Ok(self.queues[usize::from(slot)].peek(&self.subscriptions))
    }

    /// Removes the delivery that `poll_delivery` gave. That of a session is acknowledged by this,
    /// unless the session is acknowledged explicitly.
    pub fn complete_delivery(&mut self, queue: QueueId) -> Result<(), UnknownId> {
        let slot = self.queue_slot(queue)?;
        self.note_completion(slot);
        self.finish_delivery(slot);
        Ok(())
    }

    /// Shows `take` one delivery after the other, and completes each for which it says true. It stops
    /// at the first for which it does not, and before one of a session. For many, this takes less time
    /// than a call of [`poll_delivery`](Self::poll_delivery) and `complete_delivery` for each.
    #[inline]
    #[doc(hidden)]
    pub fn take_deliveries(
        &mut self,
        queue: QueueId,
        mut take: impl FnMut(&Delivery<'_>) -> bool,
    ) -> Result<(), UnknownId> {
        let slot = self.queue_slot(queue)?;
        let mut take = |delivery: &Delivery<'_>| !delivery.is_of_session() && take(delivery);
        while self.next_delivery(queue, false)?.is_some_and(|delivery| take(&delivery)) {
            self.note_completed(slot);
            let queue = &mut self.queues[usize::from(slot)];
            queue.advance(true);
            let wants_more = queue.take_plain(&self.subscriptions, &mut take);
            self.relieve(Destination::Queue(slot));
            self.settle();
            if !wants_more {
                break;
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn finish_delivery(&mut self, queue: u16) {
        self.note_completed(queue);
        self.queues[usize::from(queue)].advance(true);
        self.relieve(Destination::Queue(queue));
        self.settle();
    }

    /// Whether `poll_delivery` may have something for this queue.
    pub fn has_deliveries(&self, queue: QueueId) -> bool {
        self.queue_slot(queue).is_ok_and(|slot| !self.queues[usize::from(slot)].is_empty())
    }

    #[inline]
    pub(super) fn queue_slot(&self, queue: QueueId) -> Result<u16, UnknownId> {
        match queue {
            QueueId::Shared => Ok(SHARED),
            QueueId::Own(id) => {
                let slot = self.subscriptions.get(id).map(|subscription| subscription.queue);
                slot.filter(|&slot| slot != SHARED).ok_or(UnknownId)
            }
        }
    }

    fn free_queue(&mut self) -> Option<u16> {
        if let Some(slot) = self.queues.iter().position(|queue| !queue.is_in_use) {
            return Some(slot as u16);
        }
        if self.queues.is_full() {
            return None;
        }
        push_with(self.queues, || Queue::new(&mut self.reserve, &self.limits, false));
        Some(self.queues.len() as u16 - 1)
    }
}
