//! Subscriptions that change their filter without a gap, as when they follow a location.

use core::mem;

use crate::broker::subscribe::NO_QUEUE;
use crate::broker::{Broker, SubscribeError};
use crate::delivery::{Standing, SubscriptionId};
use crate::filter::Filter;
use crate::limits::Limit;
use crate::memory::NIL;
use crate::qos::{Extra, RequestedQos};
use crate::routing::Revision;

impl Broker<'_> {
    /// Gives a subscription another filter, which is copied. It keeps its id, its queue and its
    /// quality of service. Until the new filter is in force, which an event says, the old one
    /// delivers too. What matches both comes once.
    ///
    /// What matches `ahead` is drawn to this broker and not delivered. If that is in force and
    /// covers the next filter, the next change takes effect at once.
    pub fn resubscribe(
        &mut self,
        id: SubscriptionId,
        filter: Filter<'_>,
        ahead: Option<Filter<'_>>,
    ) -> Result<(), SubscribeError> {
        let subscription = self.subscriptions.get(id).ok_or(SubscribeError::UnknownId)?;
        let (old, queue, standing) =
            (subscription.entry, subscription.queue, subscription.standing);
        if old == NIL {
            return Err(SubscribeError::Qos("a session gets another filter by being opened anew"));
        } else if self.delivers_as(id) != Some(id.slot) {
            return Err(SubscribeError::UnknownId);
        }
        if !ahead.into_iter().chain([filter]).all(|it| self.pipeline.can_evaluate(it)) {
            return Err(SubscribeError::UnknownFunction);
        }
        let slot = self.watch_for_move(id)?;
        let watch = &self.qos.watches.slab[slot];
        let (qos, key) = (watch.qos, watch.key.clone());
        let qos = RequestedQos { key: core::str::from_utf8(&key).unwrap_or_default(), ..qos };

        let ahead = ahead.map(|it| self.add_extra(NO_QUEUE, id, it)).transpose()?.map(|it| it.0);
        let added =
            self.with_separation(filter, &qos, |it, filter| it.add_extra(queue, id, filter));
        let added = added.inspect_err(|_| self.remove_extras([ahead]))?;
        let drawn = mem::replace(&mut self.qos.watches.slab[slot].ahead, ahead);
        let is_drawn = standing == Standing::InForce
            && drawn.is_some_and(|it| self.entry_covers(it.entry, added.0.entry));

        let mut behind = [Some(Extra { entry: old }), drawn];
        let left = behind[0].take_if(|_| is_drawn);
        self.start_move((id, slot), added, behind);
        self.remove_extras([left]);
        self.settle();
        Ok(())
    }

    /// Enters a subscription's filter anew, which has its separation already. What is drawn ahead stays.
    #[cfg(feature = "concepts")]
    pub(in crate::broker) fn move_in_place(
        &mut self,
        id: SubscriptionId,
        filter: Filter<'_>,
    ) -> Result<(), SubscribeError> {
        let subscription = self.subscriptions.get(id).ok_or(SubscribeError::UnknownId)?;
        let (old, queue) = (Extra { entry: subscription.entry }, subscription.queue);
        let slot = self.watch_for_move(id)?;
        let added = self.add_extra(queue, id, filter)?;
        self.start_move((id, slot), added, [Some(old), None]);
        Ok(())
    }

    fn watch_for_move(&mut self, id: SubscriptionId) -> Result<u32, SubscribeError> {
        self.watch_of(id).map_or_else(|| self.start_watch(id, &RequestedQos::default()), Ok)
    }

    fn start_move(
        &mut self,
        (id, watch): (SubscriptionId, u32),
        (new, revision): (Extra, Revision),
        behind: [Option<Extra>; 2],
    ) {
        self.subscriptions.restart(id.slot, new.entry, revision, self.now + self.ack_timeout);
        self.timers.schedule(self.now + self.ack_timeout);
        // The new filters go out before these are withdrawn.
        let earlier = mem::replace(&mut self.qos.watches.slab[watch].behind, behind);
        self.remove_extras(earlier);
        self.qos.watches.set_moving(watch, true);
    }

    #[cfg(feature = "covering")]
    fn entry_covers(&self, entry: u32, other: u32) -> bool {
        let entries = self.routing.table.entries();
        entries[entry].filter().covers(entries[other].filter())
    }

    #[cfg(not(feature = "covering"))]
    fn entry_covers(&self, _: u32, _: u32) -> bool {
        false
    }

    fn add_extra(
        &mut self,
        queue: u16,
        id: SubscriptionId,
        filter: Filter<'_>,
    ) -> Result<(Extra, Revision), SubscribeError> {
        if self.subscriptions.is_full() {
            return Err(SubscribeError::Limit(Limit::Subscriptions));
        }
        let routed = self.add_own_entry(queue, id.slot, filter);
        let (entry, revision) = routed.map_err(SubscribeError::Limit)?;
        self.subscriptions.extras += 1;
        self.note_entry_in_scopes(entry);
        Ok((Extra { entry }, revision))
    }

    pub(super) fn remove_extras<const N: usize>(&mut self, extras: [Option<Extra>; N]) {
        for extra in extras.into_iter().flatten() {
            self.remove_own_entry(extra.entry);
            self.subscriptions.extras -= 1;
        }
    }

    /// Withdraws the old filters of the subscriptions whose new ones are in force.
    #[inline]
    pub(super) fn finish_moves(&mut self) {
        while let Some(slot) = self.qos.watches.first_moving()
            && self.standing(self.qos.watches.slab[slot].subscription) == Ok(Standing::InForce)
        {
            let behind = mem::take(&mut self.qos.watches.slab[slot].behind);
            self.remove_extras(behind);
            self.qos.watches.set_moving(slot, false);
        }
    }
}
