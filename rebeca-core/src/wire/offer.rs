//! The quality of service that a publisher offers, and the extensions in which it travels.

use super::{Envelope, find_extension};
use crate::encoding::{IGNORABLE, Writer};
use crate::time::{Duration, Timestamp};

const OFFER_EXTENSION: u8 = IGNORABLE | 2;
/// A broker that does not know it must not deliver the notification.
pub(super) const SIGN_OF_LIFE_EXTENSION: u8 = 0x21;

/// Tag, length and flags, four spans, the strength, and the other extension.
pub(crate) const OFFER_BYTES: usize = 3 + 4 * 10 + 5 + 2;

// The flags below these say which spans follow.
const HAS_STRENGTH: u8 = 0x10;
const IS_REPLY: u8 = 0x20;

/// The [`lane`](crate::NotificationId::lane) of urgent notifications.
pub const URGENT_LANE: u8 = 1;

/// Which notifications go first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Priority {
    /// In the order of arrival.
    #[default]
    Normal,
    /// Ahead of the normal ones, on every link and in every queue.
    Urgent,
}

/// The quality of service that a notification is published with. The default is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct OfferedQos {
    /// Whether it overtakes others.
    pub priority: Priority,
    /// At this age it is dropped, wherever it is.
    pub time_to_live: Option<Duration>,
    /// It may wait this long at its publisher, to go out together with later ones.
    pub latency_budget: Option<Duration>,
    /// The next notification with the same key follows within this time.
    pub deadline: Option<Duration>,
    /// The publisher counts as lost when nothing has come from it for this long.
    pub lease: Option<Duration>,
    /// The strongest publisher of a key owns it, for subscribers that ask for that. With 0 it makes
    /// no such claim.
    pub strength: u32,
}

/// What a notification is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Data,
    /// Only its request gets it.
    Reply,
    /// It renews its publisher's lease, and nobody gets it.
    SignOfLife,
}

impl OfferedQos {
    /// The extensions of a notification. Its priority is in its lane.
    pub(crate) fn encode(self, purpose: Purpose, buffer: &mut [u8; OFFER_BYTES]) -> &[u8] {
        let (mut content, mut flags) = ([0; OFFER_BYTES], 0);
        let mut fields = Writer::new(&mut content);
        let spans = [self.time_to_live, self.latency_budget, self.deadline, self.lease];
        for (bit, span) in spans.into_iter().enumerate() {
            if let Some(span) = span {
                flags |= 1 << bit;
                fields.varint(span.as_micros());
            }
        }
        if self.strength > 0 {
            flags |= HAS_STRENGTH;
            fields.varint(self.strength.into());
        }
        flags |= if purpose == Purpose::Reply { IS_REPLY } else { 0 };
        let mut writer = Writer::new(buffer);
        if flags != 0 {
            writer.bytes(&[OFFER_EXTENSION, fields.length() as u8 + 1, flags]);
            writer.bytes(fields.finish().unwrap_or_default());
        }
        if purpose == Purpose::SignOfLife {
            writer.bytes(&[SIGN_OF_LIFE_EXTENSION, 0]);
        }
        writer.finish().unwrap_or_default()
    }
}

impl Envelope<'_> {
    #[inline]
    pub(crate) fn is_urgent(&self) -> bool {
        self.id.lane == URGENT_LANE
    }

    /// False if it surely has no quality of service.
    #[inline]
    pub(crate) fn may_have_qos(&self) -> bool {
        self.is_urgent() || !self.extensions.is_empty()
    }

    /// A field that is cut short counts as absent, and fields of later versions are passed by.
    pub(crate) fn offer(&self) -> (OfferedQos, Purpose) {
        let priority = if self.is_urgent() { Priority::Urgent } else { Priority::Normal };
        let mut offer = OfferedQos { priority, ..OfferedQos::default() };
        let mut purpose = Purpose::Data;
        if let Some(mut reader) = find_extension(self.extensions, OFFER_EXTENSION) {
            let flags = reader.byte().unwrap_or(0);
            let mut field = |flag: u8| if flags & flag == 0 { None } else { reader.varint() };
            [offer.time_to_live, offer.latency_budget, offer.deadline, offer.lease] =
                [1, 2, 4, 8].map(|flag| field(flag).map(Duration::from_micros));
            offer.strength = field(HAS_STRENGTH).map_or(0, |it| it.try_into().unwrap_or(u32::MAX));
            purpose = if flags & IS_REPLY == 0 { purpose } else { Purpose::Reply };
        }
        if find_extension(self.extensions, SIGN_OF_LIFE_EXTENSION).is_some() {
            purpose = Purpose::SignOfLife;
        }
        (offer, purpose)
    }

    /// Whether its time to live is over. It is not where the two times are on different clocks.
    pub(crate) fn has_expired(&self, now: Timestamp) -> bool {
        let life = self.offer().0.time_to_live;
        life.zip(now.since(self.time)).is_some_and(|(life, age)| age >= life)
    }
}

impl Timestamp {
    /// `None` if `earlier` is later, or on another clock.
    pub(crate) fn since(self, earlier: Self) -> Option<Duration> {
        match (self, earlier) {
            (Self::Wall(to), Self::Wall(from)) | (Self::Monotonic(to), Self::Monotonic(from)) => {
                (to >= from).then(|| Duration::from_micros(to.abs_diff(from)))
            }
            _ => None,
        }
    }
}
