//! Notifications on their way into the subscribers' queues, and out of them.

use crate::broker::Broker;
use crate::broker::targets::{Target, hits};
use crate::delivery::{Overflow, Queue, SHARED, SubscriptionId};
use crate::link::{Admission, Destination, Source};
use crate::memory::NIL;
use crate::qos::{Arrival, Verdict};
use crate::wire::Purpose;

impl Broker<'_> {
    pub(super) fn watch_of(&self, id: SubscriptionId) -> Option<u32> {
        self.subscriptions.get(id).map(|it| it.watch).filter(|&watch| watch != NIL)
    }

    fn subscriber_of(&self, entry: u32) -> SubscriptionId {
        self.subscriptions.id(self.routing.table.entries()[entry].id)
    }

    /// Calls `visit` with each entry that matched, and the watch of its subscription.
    fn visit_hits(&mut self, target: Target, mut visit: impl FnMut(&mut Self, u32, Option<u32>)) {
        let mut hit = target.first_hit;
        while hit != NIL {
            visit(self, hit, self.watch_of(self.subscriber_of(hit)));
            hit = self.routing.table.entries()[hit].next_hit;
        }
    }

    /// What `judge` has found for an entry that matched.
    fn verdict(&self, hit: u32, arrival: &Arrival<'_>) -> Verdict {
        match self.watch_of(self.subscriber_of(hit)).map(|it| self.qos.watches.slab[it].judged) {
            Some((_, entry, verdict)) if entry == hit => verdict,
            None if arrival.purpose == Purpose::Data => Verdict::Deliver,
            _ => Verdict::Leave,
        }
    }

    fn judge(&mut self, target: Target, arrival: &Arrival<'_>) {
        self.qos.offers += 1;
        self.visit_hits(target, |broker, hit, watch| {
            let (watches, offers) = (&mut broker.qos.watches, broker.qos.offers);
            // A subscription that is moving has two entries, of which one counts.
            if let Some(watch) = watch.filter(|&it| watches.slab[it].judged.0 != offers) {
                watches.slab[watch].judged = (offers, hit, watches.judge(watch, arrival));
            }
        });
    }

    pub(super) fn enqueue_with_qos(
        &mut self,
        source: Source,
        slot: u16,
        target: Target,
        arrival: &Arrival<'_>,
        length: usize,
    ) -> Admission {
        self.judge(target, arrival);
        let mut count = 0;
        for hit in hits(&self.routing.table, target.first_hit) {
            match self.verdict(hit, arrival) {
                Verdict::Wait => return Admission::Wait,
                verdict => count += u32::from(verdict == Verdict::Deliver),
            }
        }
        let admission = match count {
            0 => Admission::Take,
            _ => self.write_item(source, slot, (target, count), arrival, length),
        };
        if admission == Admission::Wait {
            return admission;
        }
        let mut is_missed = false;
        self.visit_hits(target, |broker, hit, watch| {
            match (broker.verdict(hit, arrival), admission, watch) {
                (Verdict::Miss, ..) | (Verdict::Deliver, Admission::Miss, _) => {
                    is_missed = true;
                    broker.add_missed(hit, 1);
                }
                (Verdict::Deliver, _, Some(watch)) => {
                    broker.qos.watches.note_delivered(watch, arrival)
                }
                _ => {}
            }
        });
        self.counters.missed += u64::from(is_missed);
        self.drop_oldest(slot, 0);
        Admission::Take
    }

    fn write_item(
        &mut self,
        source: Source,
        slot: u16,
        (target, count): (Target, u32),
        arrival: &Arrival<'_>,
        length: usize,
    ) -> Admission {
        let (size, now) = (Queue::item_size(count, length), self.now);
        let is_urgent = arrival.carried.envelope.is_urgent();
        if !is_urgent {
            self.drop_oldest(slot, size);
        }
        let outlet = self.queues[usize::from(slot)].outlet_for(is_urgent, now);
        if size > outlet.fifo.capacity() {
            return Admission::Miss;
        }
        let admission = outlet.admit(source, size, now);
        self.timers.schedule(outlet.deadline());
        if admission == Admission::Take {
            // Out of the broker while the verdicts are read.
            let mut outlet = core::mem::take(outlet);
            let ids = hits(&self.routing.table, target.first_hit)
                .filter(|&hit| self.verdict(hit, arrival) == Verdict::Deliver)
                .map(|hit| self.subscriber_of(hit));
            Queue::write_item(outlet.push(source, size, now), count, ids, arrival.carried);
            self.queues[usize::from(slot)].put_back(is_urgent, outlet);
            self.counters.delivered += u64::from(count);
        }
        admission
    }

    /// Frees what is past a limit at the front of a queue. In a subscription's own, it also makes
    /// room for `size` bytes. What is further back in the shared one goes when its turn comes.
    fn drop_oldest(&mut self, slot: u16, size: usize) {
        while let Some(id) = self.queues[usize::from(slot)].oldest()
            && let Some(watch) = self.watch_of(id).map(|it| &self.qos.watches.slab[it])
            && watch.qos.overflow == Overflow::DropOldest
        {
            let fifo = &self.queues[usize::from(slot)].outlet.fifo;
            let is_in_the_way = slot != SHARED && fifo.room() < size && size <= fifo.capacity();
            if !is_in_the_way && !watch.is_past_limit() {
                return;
            }
            self.drop_next(slot, id);
            self.relieve(Destination::Queue(slot));
        }
    }

    fn drop_next(&mut self, slot: u16, id: SubscriptionId) {
        self.note_dequeued(slot);
        #[cfg(feature = "sessions")]
        self.note_dropped_for_session(slot);
        self.queues[usize::from(slot)].skip();
        self.note_missed(id);
    }

    pub(in crate::broker) fn note_missed(&mut self, id: SubscriptionId) {
        self.counters.missed += 1;
        self.subscriptions.add_missed(id.slot, 1);
        self.timers.schedule_missed(self.now);
    }

    /// Decides which delivery is next, and passes over it if it has expired or is past a limit.
    #[inline]
    pub(in crate::broker) fn skip_unwanted(&mut self, slot: u16) -> bool {
        self.queues[usize::from(slot)].show() && self.skip_next(slot)
    }

    #[inline(never)]
    fn skip_next(&mut self, slot: u16) -> bool {
        let next = self.queues[usize::from(slot)].next();
        let Some((id, carried)) = next.filter(|it| self.subscriptions.get(it.0).is_some()) else {
            return false;
        };
        let has_expired = self.has_expired(&carried.envelope);
        let is_past_limit = !carried.envelope.is_urgent()
            && self.watch_of(id).is_some_and(|it| self.qos.watches.slab[it].is_past_limit());
        if has_expired || is_past_limit {
            self.counters.expired += u64::from(has_expired);
            self.drop_next(slot, id);
        }
        has_expired || is_past_limit
    }

    /// The delivery that was shown is about to leave its queue.
    #[inline]
    pub(in crate::broker) fn note_completed(&mut self, slot: u16) {
        if self.queues[usize::from(slot)].end_showing() {
            self.note_dequeued(slot);
        }
    }

    #[inline(never)]
    fn note_dequeued(&mut self, slot: u16) {
        if let Some((id, carried)) = self.queues[usize::from(slot)].next()
            && !carried.envelope.is_urgent()
            && let Some(watch) = self.watch_of(id)
        {
            let watch = &mut self.qos.watches.slab[watch];
            self.is_relieved |= watch.is_full() && watch.qos.overflow == Overflow::Block;
            watch.queued = watch.queued.saturating_sub(1);
        }
    }
}
