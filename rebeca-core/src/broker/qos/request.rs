//! Request and reply. A request is any notification, and a reply names it in two attributes.
//!
//! One standing filter draws all replies to the broker that asks. So the subscription of each
//! request is in force as soon as it is made.

use core::error::Error;
use core::fmt;

use crate::broker::{Broker, PublishError, PublishOptions, SubscribeError, SubscribeOptions};
use crate::delivery::SubscriptionId;
use crate::encoding::Writer;
use crate::filter::Filter;
use crate::filter::code::{AND, COMPARE, Comparison};
use crate::limits::Limit;
use crate::memory::mix;
use crate::notification::{Attribute, BrokerId, NotificationId};
use crate::qos::RequestedQos;
use crate::time::Duration;
use crate::wire::Purpose;

/// The attribute of a reply that has the id of the broker which asked, as an integer.
pub const REPLY_TO: &str = "rebeca.reply_to";
/// The one that stands for the rest of the request's id.
pub const REPLY_ID: &str = "rebeca.reply_id";

const FILTER_BYTES: usize = 64;

/// Why no request was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums)]
pub enum RequestError {
    /// There is no subscription for its replies.
    Subscribe(SubscribeError),
    /// It was not published.
    Publish(PublishError),
}

impl fmt::Display for RequestError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Subscribe(error) => error.fmt(f),
            Self::Publish(error) => error.fmt(f),
        }
    }
}

impl Error for RequestError {}

fn address(request: NotificationId) -> [Attribute<'static>; 2] {
    let run = u64::from(request.incarnation) << 8 | u64::from(request.lane);
    let id = mix(mix(0, run), request.sequence);
    [Attribute::new(REPLY_TO, request.origin.0 as i64), Attribute::new(REPLY_ID, id as i64)]
}

#[cfg(feature = "access")]
pub(in crate::broker) fn is_reply_to_other(
    carried: &crate::wire::Carried<'_>,
    than: BrokerId,
) -> bool {
    !carried.envelope.extensions.is_empty()
        && carried.envelope.offer().1 == Purpose::Reply
        && !carried.attributes.get(REPLY_TO).is_some_and(|to| to.equals((than.0 as i64).into()))
}

/// A filter for the notifications that have these attributes.
fn having<'b>(attributes: &[Attribute<'_>], buffer: &'b mut [u8; FILTER_BYTES]) -> Filter<'b> {
    let mut length = 2;
    for attribute in attributes {
        let mut writer = Writer::new(&mut buffer[length + 2..]);
        writer.prefixed(attribute.name.as_bytes());
        writer.byte(Comparison::Equal as u8);
        attribute.value.write(&mut writer);
        let content = writer.length();
        buffer[length..length + 2].copy_from_slice(&[COMPARE, content as u8]);
        length += 2 + content;
    }
    buffer[..2].copy_from_slice(&[AND, length as u8 - 2]);
    Filter(&buffer[..length])
}

impl Broker<'_> {
    /// Publishes a request, and gives a subscription to its replies, which the caller ends. If none
    /// has come within `timeout`, [`Event::DeadlineMissed`](crate::Event) does. That is also the
    /// request's time to live, unless it has one.
    ///
    /// A broker's first request fails with `Full` until the way back to it is in force.
    pub fn request<'v>(
        &mut self,
        attributes: impl IntoIterator<Item = Attribute<'v>, IntoIter: Clone>,
        payload: &[u8],
        options: &PublishOptions,
        replies: SubscribeOptions,
        timeout: Option<Duration>,
    ) -> Result<SubscriptionId, RequestError> {
        let id = self.subscribe_to_replies(options, replies, timeout)?;
        let mut options = *options;
        options.qos.time_to_live = options.qos.time_to_live.or(timeout);
        let published =
            self.publish_offering(attributes.into_iter(), payload, &options, Purpose::Data);
        published.inspect_err(|_| _ = self.unsubscribe(id)).map_err(RequestError::Publish)?;
        Ok(id)
    }

    /// An id of this broker's as the network sees it.
    fn as_seen(&self, id: NotificationId) -> NotificationId {
        let uplink = self.greeted.iter().map(|slot| &self.links[slot]).find(|it| it.is_routed());
        let prefix = uplink.map(|link| link.own_prefix).unwrap_or_default();
        NotificationId { origin: BrokerId(prefix.apply(id.origin.0)), ..id }
    }

    fn subscribe_to_replies(
        &mut self,
        request: &PublishOptions,
        options: SubscribeOptions,
        timeout: Option<Duration>,
    ) -> Result<SubscriptionId, RequestError> {
        if self.limits.keys == 0 {
            return Err(RequestError::Subscribe(SubscribeError::Limit(Limit::Keys)));
        }
        let buffer = &mut [0; FILTER_BYTES];
        let own = self.as_seen(self.next_id());
        if core::mem::replace(&mut self.qos.inbox_id, own.origin) != own.origin {
            self.qos.inbox.take().into_iter().for_each(|stale| _ = self.unsubscribe(stale));
        }
        if self.qos.inbox.is_none() {
            let filter = having(&address(own)[..1], buffer);
            let inbox = self.subscribe_for(filter, SubscribeOptions::default(), false);
            let inbox = inbox.map_err(RequestError::Subscribe)?;
            self.subscriptions.hush(inbox.slot);
            self.qos.inbox = Some(inbox);
        }
        // What can be refused now is, so that trying again does not change the routing tables.
        let next = self.in_lane_of(request, |it| it.check_publishing(request.is_reliable));
        let next = next.map_err(RequestError::Publish)?;
        if !self.is_inbox_ready() {
            self.qos.awaits_inbox = true;
            return Err(RequestError::Publish(PublishError::Full));
        }
        let qos = RequestedQos { deadline: timeout, ..RequestedQos::default() };
        let subscribed =
            self.subscribe_watched(having(&address(self.as_seen(next)), buffer), options, &qos);
        let (id, watch) = subscribed.map_err(RequestError::Subscribe)?;
        self.qos.watches.slab[watch].is_request = true;
        self.subscriptions.hush(id.slot);
        Ok(id)
    }

    /// Publishes a reply to the request with this id. It also gets the attributes [`REPLY_TO`] and
    /// [`REPLY_ID`], and is delivered to that request alone.
    pub fn reply<'v>(
        &mut self,
        request: NotificationId,
        attributes: impl IntoIterator<Item = Attribute<'v>, IntoIter: Clone>,
        payload: &[u8],
        options: &PublishOptions,
    ) -> Result<(), PublishError> {
        let address: [Attribute<'v>; 2] = address(request);
        let attributes = attributes.into_iter().chain(address);
        self.publish_offering(attributes, payload, options, Purpose::Reply).map(drop)
    }
}
