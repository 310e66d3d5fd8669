//! Changing a subscription's filter in two steps, which needs no quality of service. Ending one
//! subscription for another would drop what is queued for the first.

use super::{Broker, SubscribeError, SubscribeOptions};
use crate::delivery::{SHARED, Subscription, SubscriptionId};
use crate::filter::Filter;

impl Broker<'_> {
    /// Makes a subscription whose notifications are delivered as those of `id`, which is in the shared
    /// queue. What matches both may come twice in a row. `succeed` or `end_with_successor` ends it.
    pub(crate) fn subscribe_successor(
        &mut self,
        id: SubscriptionId,
        filter: Filter<'_>,
    ) -> Result<SubscriptionId, SubscribeError> {
        if !self.pipeline.can_evaluate(filter) {
            return Err(SubscribeError::UnknownFunction);
        }
        let (slot, queue) = self.reserve_subscription(SubscribeOptions::default())?;
        let (entry, revision) = (self.add_own_entry(queue, id.slot, filter))
            .inspect_err(|_| self.subscriptions.remove(slot))
            .map_err(SubscribeError::Limit)?;
        self.subscriptions.start(slot, entry, revision);
        self.subscriptions.successors += 1;
        self.note_entry_in_scopes(entry);
        self.timers.schedule(self.now + self.ack_timeout);
        self.settle();
        Ok(self.subscriptions.id(slot))
    }

    /// Ends a successor, and leaves its filter to `id` in the place of that one's own.
    pub(crate) fn succeed(&mut self, id: SubscriptionId, successor: SubscriptionId) {
        self.subscriptions.swap_entries(id, successor);
        #[cfg(feature = "concepts")]
        self.note_succession(id);
        self.end_successor(successor);
    }

    pub(crate) fn end_with_successor(
        &mut self,
        id: SubscriptionId,
        successor: Option<SubscriptionId>,
    ) {
        successor.into_iter().for_each(|it| self.end_successor(it));
        let _ = self.end_subscription(id);
    }

    fn end_successor(&mut self, successor: SubscriptionId) {
        self.subscriptions.successors = self.subscriptions.successors.saturating_sub(1);
        let _ = self.end_subscription(successor);
    }

    /// A stray id of the program's may name a port's subscription, which no successor may outlast.
    pub(super) fn end_successor_of(&mut self, id: SubscriptionId) {
        let may_be_ports = |it: &Subscription| it.cookie.0[0] == 0 && it.queue == SHARED;
        if self.subscriptions.successors == 0
            || !self.subscriptions.get(id).is_some_and(may_be_ports)
        {
            return;
        }
        let mut all = (0..self.subscriptions.end()).filter_map(|it| self.subscriptions.in_slot(it));
        if let Some(successor) = all.find(|&it| it != id && self.delivers_as(it) == Some(id.slot)) {
            let _ = self.end_subscription(successor);
        }
    }
}
