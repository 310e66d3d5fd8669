//! What quality of service means for the subscriber of a session.

use crate::broker::{Broker, SubscribeError};
use crate::delivery::SubscriptionId;
use crate::limits::Limit;
use crate::qos::{Arrival, RequestedQos, Verdict};
use crate::time::Timestamp;
use crate::wire::Carried;

impl Broker<'_> {
    /// Whether a session can request this. If so, it is true unless that is nothing.
    pub(in crate::broker) fn check_for_session(
        &self,
        qos: &RequestedQos<'_>,
    ) -> Result<bool, SubscribeError> {
        qos.check().map_err(SubscribeError::Qos)?;
        // They would take a notification that comes again for one that comes too soon or too late.
        if qos.separation.is_some()
            || qos.is_in_source_order
            || qos.is_exclusive
            || qos.queue_limit > 0
        {
            let reason =
                "a session cannot have a separation, source order, ownership or a queue limit";
            return Err(SubscribeError::Qos(reason));
        }
        match *qos != RequestedQos::default() {
            true if self.limits.keys == 0 => Err(SubscribeError::Limit(Limit::Keys)),
            is_any => Ok(is_any),
        }
    }

    /// Whether a notification that a session has kept goes into its subscriber's queue.
    #[inline]
    pub(in crate::broker) fn passes_to_session(
        &mut self,
        id: SubscriptionId,
        carried: &Carried<'_>,
    ) -> bool {
        // Any other time is on the clock of the broker that kept it.
        let is_dated = matches!(carried.envelope.time, Timestamp::Wall(_));
        if is_dated && self.has_expired(&carried.envelope) {
            self.counters.expired += 1;
            self.note_missed(id);
            return false;
        }
        if let Some(it) = self.subscriptions.get(id).filter(|_| carried.envelope.may_have_qos()) {
            self.queues[usize::from(it.queue)].note_qos();
        }
        self.watch_of(id).is_none_or(|watch| {
            let (offer, purpose) = carried.envelope.offer();
            let arrival = &Arrival { carried, offer, purpose, now: self.now };
            self.qos.watches.judge(watch, arrival) == Verdict::Deliver
        })
    }
}
