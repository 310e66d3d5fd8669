//! Publishing with a quality of service.

use crate::broker::{Broker, PublishError, PublishOptions};
use crate::link::Source;
use crate::notification::{Attribute, NotificationId};
use crate::wire::{OFFER_BYTES, OfferedQos, Priority, Purpose};

impl Broker<'_> {
    /// Renews this publisher's lease at the subscriptions that match these attributes, as a
    /// notification with these options would. Nothing is delivered.
    pub fn assert_liveliness<'v>(
        &mut self,
        attributes: impl IntoIterator<Item = Attribute<'v>, IntoIter: Clone>,
        options: &PublishOptions,
    ) -> Result<(), PublishError> {
        let OfferedQos { priority, lease, .. } = options.qos;
        let qos = OfferedQos { priority, lease, ..OfferedQos::default() };
        let options = &PublishOptions { qos, ..PublishOptions::default() };
        let (published, quenched) = (self.counters.published, self.counters.quenched);
        self.publish_offering(attributes.into_iter(), &[], options, Purpose::SignOfLife)?;
        (self.counters.published, self.counters.quenched) = (published, quenched);
        Ok(())
    }

    pub(in crate::broker) fn publish_offering<'v>(
        &mut self,
        attributes: impl Iterator<Item = Attribute<'v>> + Clone,
        payload: &[u8],
        options: &PublishOptions,
        purpose: Purpose,
    ) -> Result<NotificationId, PublishError> {
        let buffer = &mut [0; OFFER_BYTES];
        let extensions = options.qos.encode(purpose, buffer);
        let publish = |broker: &mut Self| {
            broker.publish_extended(attributes, payload, options.is_reliable, extensions)
        };
        let result = self.in_lane_of(options, publish);
        self.settle();
        result
    }

    /// Runs `body` with the inlet in place that a notification with these options takes.
    pub(super) fn in_lane_of<T>(
        &mut self,
        options: &PublishOptions,
        body: impl FnOnce(&mut Self) -> Result<T, PublishError>,
    ) -> Result<T, PublishError> {
        match options.qos.priority {
            Priority::Normal => body(self),
            Priority::Urgent if options.is_reliable => Err(PublishError::UrgentAndReliable),
            Priority::Urgent if self.is_switching() => {
                self.qos.publisher.was_refused = true;
                Err(PublishError::Full)
            }
            Priority::Urgent => self.in_urgent_lane(Source::Publisher, body),
        }
    }

    pub(super) fn takes_urgent(&self) -> bool {
        self.qos.publisher.inlet.wait.is_none() && !self.is_switching()
    }
}
