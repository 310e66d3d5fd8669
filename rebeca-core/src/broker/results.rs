//! What a rule needs of a broker beside subscribing and publishing: its clock, and its subscribers' queue.

use super::Broker;
use crate::delivery::{Queue, SHARED, SubscriptionId};
use crate::encoding::Writer;
use crate::link::{Admission, Source};
use crate::notification::{Attributes, NotificationId};
use crate::time::{Instant, Timestamp};
use crate::wire::Envelope;

/// The [`lane`](crate::NotificationId::lane) of the results that a rule delivers to its own program.
pub const RESULT_LANE: u8 = 254;

/// What has become of a notification for one subscriber.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(hidden)]
pub enum Handover {
    /// It is in the queue.
    Queued,
    /// The queue is full. Try again when it has been read.
    Full,
    /// It is too large, or the queue has been full for longer than the broker's patience.
    Missed,
}

impl Broker<'_> {
    /// The time as of the last `set_time`, and the stamp that a notification would get.
    #[inline]
    #[doc(hidden)]
    pub fn clock(&self) -> (Instant, Timestamp) {
        (self.now, self.stamp_of_now())
    }

    /// Puts a notification into the shared queue for one subscription, whatever its filter says.
    /// Nothing is published.
    #[inline]
    #[doc(hidden)]
    pub fn deliver(
        &mut self,
        to: SubscriptionId,
        time: Timestamp,
        attributes: Attributes<'_>,
    ) -> Handover {
        let sequence = self.counters.delivered + 1;
        let id = NotificationId::new(self.id, self.incarnation, RESULT_LANE, sequence);
        let envelope = Envelope { hops: 0, time, id, hop_extensions: &[], extensions: &[] };
        let mut measure = Writer::new(&mut []);
        envelope.write_with(attributes, &mut measure);
        let size = Queue::item_size(1, measure.length());
        let outlet = &mut self.queues[usize::from(SHARED)].outlet;
        let fits = attributes.size() <= self.limits.notification_bytes as usize
            && size <= outlet.fifo.capacity();
        match fits.then(|| outlet.admit(Source::Publisher, size, self.now)) {
            Some(Admission::Take) => {
                let place = outlet.push(Source::Publisher, size, self.now);
                envelope.write_with(attributes, &mut Queue::start_item(place, 1, [to].into_iter()));
                self.counters.delivered = sequence;
                Handover::Queued
            }
            Some(Admission::Wait) => {
                self.timers.schedule(outlet.deadline());
                Handover::Full
            }
            _ => {
                self.counters.missed += 1;
                Handover::Missed
            }
        }
    }
}
