//! How a command publishes: with which options, as a reply or not, and with signs of life while
//! its input is silent.

use std::time::{Duration, Instant};

use rebeca_core::{Attribute, Broker, NotificationId, OfferedQos, PublishError, PublishOptions};
use rebeca_toml::OwnedAttribute;

use crate::client::GLANCE;

pub(crate) struct Voice {
    options: PublishOptions,
    reply_to: Option<NotificationId>,
    /// With a lease: when it was last renewed, and the attributes of the last notification.
    last: Option<(Instant, Vec<OwnedAttribute>)>,
}

impl Voice {
    pub(crate) fn new(options: PublishOptions, reply_to: Option<NotificationId>) -> Self {
        Self { options, reply_to, last: None }
    }

    /// For what is published from now on.
    pub(crate) fn offer(&mut self, qos: OfferedQos) {
        self.options.qos = qos;
    }

    #[inline]
    pub(crate) fn publish<'v>(
        &mut self,
        broker: &mut Broker,
        attributes: impl Iterator<Item = Attribute<'v>> + Clone,
        payload: &[u8],
    ) -> Result<(), PublishError> {
        match self.reply_to {
            Some(request) => broker.reply(request, attributes.clone(), payload, &self.options)?,
            None => _ = broker.publish_with(attributes.clone(), payload, &self.options)?,
        }
        if self.options.qos.lease.is_some() && self.reply_to.is_none() {
            self.last = Some((Instant::now(), attributes.map(OwnedAttribute::new).collect()));
        }
        Ok(())
    }

    /// The longest that may pass between two calls of `renew`.
    pub(crate) fn pause(&self) -> Duration {
        let spans = [self.options.qos.lease, self.options.qos.latency_budget].into_iter().flatten();
        spans.map(|span| Duration::from(span) / 4).fold(GLANCE, Duration::min)
    }

    /// Sends a sign of life to where the last notification went, if that is due.
    pub(crate) fn renew(&mut self, broker: &mut Broker) {
        if let (Some(lease), Some((renewed, kept))) = (self.options.qos.lease, &mut self.last)
            && renewed.elapsed() >= Duration::from(lease) / 4
        {
            let attributes = kept.iter().map(OwnedAttribute::get);
            // One that is refused is tried again.
            if broker.assert_liveliness(attributes, &self.options).is_ok() {
                *renewed = Instant::now();
            }
        }
    }
}
