//! Publishing: taking a notification, asking who wants one, and waiting until neighbors have them.

use core::mem;
use core::ops::ControlFlow;

use super::{Broker, PublishError};
use crate::limits::Limits;
use crate::link::{Destination, Inlet, Source};
use crate::memory::{Block, Size};
use crate::notification::{Attribute, AttributeError, NotificationId, RELIABLE_LANE};
use crate::time::Timestamp;
#[cfg(not(target_os = "none"))]
use crate::wire::Draft;
use crate::wire::{Carried, Envelope, Role};

/// How a notification is published.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct PublishOptions {
    /// It is kept until it is safe for every session that wants it, also while there is no link.
    /// [`Broker::custody`] says when it is. Other subscriptions get it as they get any notification.
    pub is_reliable: bool,
    /// The quality of service that it is offered with.
    #[cfg(feature = "qos")]
    pub qos: crate::OfferedQos,
}

/// The inlet that a broker's own publishers share.
pub(super) struct Publisher<'m> {
    pub(super) inlet: Inlet<'m>,
    sequence: u64,
    #[cfg(feature = "qos")]
    pub(super) lane: u8,
    /// A publisher was told that the inlet is full.
    pub(super) was_refused: bool,
    /// A flush starts when what was published is in the outlets.
    pub(super) is_flush_due: bool,
}

impl<'m> Publisher<'m> {
    pub(super) fn size(limits: &Limits) -> Size {
        Inlet::size(limits, 0)
    }

    pub(super) fn new(block: &mut Block<'m>, limits: &Limits) -> Self {
        let inlet = Inlet::new(block, limits, 0);
        Self {
            inlet,
            sequence: 0,
            #[cfg(feature = "qos")]
            lane: 0,
            was_refused: false,
            is_flush_due: false,
        }
    }
}

/// A record that has been left in the inlet.
#[derive(Clone, Copy)]
pub(super) enum Encoded {
    /// With the least `max_record` that takes it.
    Measured(usize),
    #[cfg(not(target_os = "none"))]
    Drafted(Draft),
}

impl Broker<'_> {
    /// Publishes a notification to every subscription that matches, those here included.
    #[inline]
    pub fn publish<'v>(
        &mut self,
        attributes: impl IntoIterator<Item = Attribute<'v>, IntoIter: Clone>,
        payload: &[u8],
    ) -> Result<NotificationId, PublishError> {
        self.publish_with(attributes, payload, &PublishOptions::default())
    }

    /// As [`publish`](Self::publish), with options.
    pub fn publish_with<'v>(
        &mut self,
        attributes: impl IntoIterator<Item = Attribute<'v>, IntoIter: Clone>,
        payload: &[u8],
        options: &PublishOptions,
    ) -> Result<NotificationId, PublishError> {
        #[cfg(feature = "qos")]
        if options.qos != crate::OfferedQos::default() {
            let purpose = crate::wire::Purpose::Data;
            return self.publish_offering(attributes.into_iter(), payload, options, purpose);
        }
        self.publish_extended(attributes.into_iter(), payload, options.is_reliable, &[])
    }

    #[inline(always)]
    pub(super) fn publish_extended<'v>(
        &mut self,
        attributes: impl Iterator<Item = Attribute<'v>> + Clone,
        payload: &[u8],
        is_reliable: bool,
        extensions: &[u8],
    ) -> Result<NotificationId, PublishError> {
        let id = self.check_publishing(is_reliable)?;
        let encoded = self.encode(id, attributes, payload, extensions)?;
        self.publish_encoded(id, extensions, encoded).map(|()| id)
    }

    /// Gives the id of the next notification, unless none can be published now.
    #[inline(always)]
    pub(super) fn check_publishing(
        &mut self,
        is_reliable: bool,
    ) -> Result<NotificationId, PublishError> {
        let id = if is_reliable { self.next_reliable_id()? } else { self.next_id() };
        if self.is_cut_off() && !is_reliable {
            return Err(PublishError::NoLink);
        } else if !self.is_cut_off() && !self.scoping.is_active() {
            return Err(PublishError::Inactive);
        }
        if self.publisher.inlet.wait.is_some() {
            self.publisher.was_refused = true;
            return Err(PublishError::Full);
        }
        Ok(id)
    }

    /// False while publishing would fail with `Full`.
    pub fn is_writable(&self) -> bool {
        self.publisher.inlet.wait.is_none()
    }

    /// Whether a notification with these attributes would go anywhere. The answer is yes where
    /// demand is not known, and while publishing would fail with `Full`.
    pub fn wants<'v>(
        &mut self,
        attributes: impl IntoIterator<Item = Attribute<'v>, IntoIter: Clone>,
    ) -> Result<bool, PublishError> {
        if !self.knows_demand()
            || self.scoping.has_mappings()
            || self.publisher.inlet.wait.is_some()
        {
            return Ok(true);
        }
        self.encode(self.next_id(), attributes.into_iter(), &[], &[])?;
        let attributes =
            Carried::read(self.publisher.inlet.records.held()).map(|carried| carried.attributes);
        let (attributes, mut is_wanted) = (attributes.unwrap_or_default(), false);
        self.routing.table.candidates(attributes, |_, entry| {
            let is_gone = matches!(entry.destination, Destination::Link(slot) if !self.links[usize::from(slot)].is_routed());
            is_wanted = !is_gone && self.pipeline.matches(entry.filter(), attributes);
            if is_wanted { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        Ok(is_wanted)
    }

    /// Whether every neighbor's filters are here, so that unwanted notifications are not sent.
    pub fn knows_demand(&self) -> bool {
        self.flooded.is_empty()
            && self.routing.advertising.unanswered().next().is_none()
            && !self.is_cut_off()
    }

    /// Asks the neighbors to confirm everything that was published so far.
    pub fn start_flush(&mut self) {
        self.publisher.is_flush_due = self.holds_published();
        for slot in self.greeted.iter() {
            // It is served where callbacks run, and those may be what waits.
            #[cfg(all(feature = "components", feature = "scopes"))]
            if self.links[slot].is_inner {
                continue;
            }
            self.links[slot].flush();
            self.routing.ready.insert(slot);
        }
    }

    /// Whether they have. A link that ends first no longer counts, and adds what it had not
    /// confirmed to [`Counters::unconfirmed_bytes`](crate::Counters).
    pub fn is_flushed(&self) -> bool {
        !self.publisher.is_flush_due
            && self.greeted.iter().all(|slot| self.links[slot].is_flushed())
    }

    /// Whether a notification of this broker's has yet to reach an outlet.
    #[inline]
    pub(super) fn holds_published(&self) -> bool {
        self.publisher.inlet.wait.is_some() || self.pipeline.holds_own() || self.qos.holds(0)
    }

    /// The record that waited for this outlet has gone.
    pub(super) fn resume_publisher(&mut self, outlet: Destination) {
        if self.publisher.was_refused && !self.stalled.is_empty() {
            self.outlet(outlet).keep_share();
        }
        self.resume_flush();
    }

    pub(super) fn resume_flush(&mut self) {
        if self.publisher.is_flush_due {
            self.start_flush();
        }
    }

    /// An instant of our monotonic clock, as wall time if that is known.
    #[inline]
    pub(super) fn timestamp(&self, monotonic: i64) -> Timestamp {
        match self.wall_offset {
            Some(offset) => Timestamp::Wall(monotonic.wrapping_add(offset)),
            None => Timestamp::Monotonic(monotonic),
        }
    }

    #[inline(always)]
    pub(super) fn stamp_of_now(&self) -> Timestamp {
        self.timestamp(self.now.as_micros() as i64)
    }

    pub(super) fn next_id(&self) -> NotificationId {
        let sequence = self.publisher.sequence + 1;
        let id = NotificationId::new(self.id, self.incarnation, 0, sequence);
        #[cfg(feature = "qos")]
        let id = NotificationId { lane: self.publisher.lane, ..id };
        id
    }

    #[inline(always)]
    fn encode<'v>(
        &mut self,
        id: NotificationId,
        attributes: impl Iterator<Item = Attribute<'v>> + Clone,
        payload: &[u8],
        extensions: &[u8],
    ) -> Result<Encoded, AttributeError> {
        #[cfg(feature = "concepts")]
        if self.concepts.is_on() {
            return self.with_labels(attributes, |broker, all| {
                broker.encode_labeled(id, all, payload, extensions)
            });
        }
        self.encode_as_given(id, attributes, payload, extensions)
    }

    /// For attributes that have all the units that they are to have.
    #[cfg(any(feature = "concepts", feature = "transactions"))]
    #[inline(never)]
    pub(super) fn encode_labeled(
        &mut self,
        id: NotificationId,
        attributes: crate::Attributes<'_>,
        payload: &[u8],
        extensions: &[u8],
    ) -> Result<Encoded, AttributeError> {
        self.encode_as_given(id, attributes.iter(), payload, extensions)
    }

    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn encode_as_given<'v>(
        &mut self,
        id: NotificationId,
        attributes: impl Iterator<Item = Attribute<'v>> + Clone,
        payload: &[u8],
        extensions: &[u8],
    ) -> Result<Encoded, AttributeError> {
        let envelope = self.envelope(id, extensions);
        let limit = (self.limits.notification_bytes as usize).checked_sub(extensions.len());
        let limit = limit.ok_or(AttributeError::TooLarge)?;
        let records = &mut self.publisher.inlet.records;
        #[cfg(not(target_os = "none"))]
        if let Some(it) = Draft::encode(&envelope, attributes.clone(), payload, limit, records) {
            return Ok(Encoded::Drafted(it));
        }
        let claim = envelope.encode(attributes, payload, limit, |it| Some(records.hold(it)));
        claim.map(Encoded::Measured)
    }

    #[inline(always)]
    fn envelope<'a>(&self, id: NotificationId, extensions: &'a [u8]) -> Envelope<'a> {
        let time = self.stamp_of_now();
        Envelope { hops: 0, time, id, hop_extensions: &[], extensions }
    }

    #[inline(always)]
    #[cfg_attr(target_os = "none", expect(unused_variables))]
    pub(super) fn publish_encoded(
        &mut self,
        id: NotificationId,
        extensions: &[u8],
        encoded: Encoded,
    ) -> Result<(), PublishError> {
        match encoded {
            Encoded::Measured(claim) => self.publish_held(id, claim, |it| Carried::read(it)),
            #[cfg(not(target_os = "none"))]
            Encoded::Drafted(draft) => {
                let envelope = &self.envelope(id, extensions);
                self.publish_held(id, draft.claim, |it| Some(draft.carried(envelope, it)))
            }
        }
    }

    fn publish_held(
        &mut self,
        id: NotificationId,
        claim: usize,
        read: impl Fn(&[u8]) -> Option<Carried<'_>>,
    ) -> Result<(), PublishError> {
        // A leaf's publisher can do something about it. Further on, all that is left is to count it.
        let is_too_large = |slot: usize| claim > self.links[slot].peer.max_record;
        if self.role == Role::Leaf && self.greeted.iter().any(is_too_large) {
            return Err(PublishError::TooLarge);
        }
        let record = self.publisher.inlet.records.held();
        if !self.routing.advertising.allows(|| read(record).map(|it| it.attributes)) {
            return Err(PublishError::NotAdvertised);
        }
        let is_reliable = cfg!(feature = "reliable") && id.lane == RELIABLE_LANE;
        match is_reliable {
            true => self.count_reliable()?,
            false => self.publisher.sequence = id.sequence,
        }
        self.counters.published += 1;
        let mut records = mem::take(&mut self.publisher.inlet.records);
        if let Some(carried) = &read(records.held()) {
            let entered = self.enter(Source::Publisher, carried);
            self.finish_entering(Source::Publisher, entered, &mut records, None);
        }
        self.publisher.inlet.records = records;
        // That is settled once the inlets are back in their places.
        #[cfg(feature = "qos")]
        if id.lane == crate::URGENT_LANE {
            return Ok(());
        }
        if is_reliable || self.sessions.has_routes() {
            self.settle();
        }
        Ok(())
    }
}
