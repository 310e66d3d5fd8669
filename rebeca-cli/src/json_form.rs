//! What JSON has no words for: the reserved keys and tagged values that `output` writes and
//! `input` reads back.

use std::borrow::Cow;

use rebeca_core::{Duration, Notification, OfferedQos, Priority, RELIABLE_LANE};
use serde::{Deserialize, Serialize};

pub(crate) use base64::engine::general_purpose::STANDARD as BASE64;

/// The key of the payload.
pub(crate) const PAYLOAD: &str = "$payload";
/// The key of what is known about a notification without being part of it.
pub(crate) const META: &str = "$meta";
/// The only key of a line that is about a recording, and is no notification.
pub(crate) const MARK: &str = "$mark";

/// Whether a name is a reserved key with any number of `$` before it. As an attribute's name it
/// is written with one more.
#[inline]
pub(crate) fn looks_reserved(name: &[u8]) -> bool {
    let dollars = name.iter().take_while(|&&byte| byte == b'$').count();
    dollars > 0 && [PAYLOAD, META, MARK].iter().any(|key| key.as_bytes() == &name[dollars - 1..])
}

/// A value that is written as an object with one key.
#[derive(Serialize, Deserialize)]
pub(crate) enum Tagged<'a> {
    /// In base64.
    #[serde(rename = "$bytes", borrow)]
    Bytes(Cow<'a, str>),
    /// `NaN`, `Infinity` or `-Infinity`.
    #[serde(rename = "$double", borrow)]
    Double(Cow<'a, str>),
    /// Of a type from a later version.
    #[serde(rename = "$opaque")]
    Opaque(bool),
}

/// What stands under [`META`]. Members of later versions are passed by.
#[derive(Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
pub(crate) struct Meta {
    pub(crate) id: Option<String>,
    /// When it was published.
    pub(crate) time: Option<String>,
    /// When it came to the recorder.
    pub(crate) received: Option<String>,
    pub(crate) qos: Qos,
}

/// The quality of service that a notification was published with.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, expecting = "an object")]
pub(crate) struct Qos {
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) reliable: bool,
    #[serde(skip_serializing_if = "is_default")]
    urgent: bool,
    #[serde(skip_serializing_if = "is_default")]
    ttl_us: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    latency_budget_us: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    deadline_us: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    lease_us: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    strength: u32,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Qos {
    pub(crate) fn of(notification: &Notification<'_>) -> Self {
        let offer = notification.offer();
        let [ttl_us, latency_budget_us, deadline_us, lease_us] =
            [offer.time_to_live, offer.latency_budget, offer.deadline, offer.lease]
                .map(|span| span.map(Duration::as_micros));
        Self {
            reliable: notification.id.lane == RELIABLE_LANE,
            urgent: offer.priority == Priority::Urgent,
            ttl_us,
            latency_budget_us,
            deadline_us,
            lease_us,
            strength: offer.strength,
        }
    }

    pub(crate) fn offer(&self) -> OfferedQos {
        let mut offer = OfferedQos::default();
        [offer.time_to_live, offer.latency_budget, offer.deadline, offer.lease] =
            [self.ttl_us, self.latency_budget_us, self.deadline_us, self.lease_us]
                .map(|micros| micros.map(Duration::from_micros));
        offer.priority = if self.urgent { Priority::Urgent } else { Priority::Normal };
        offer.strength = self.strength;
        offer
    }
}

/// The format of the recordings that this version writes, and the latest that it reads. It rises
/// only if a reader that passed the new parts by would misread them.
pub(crate) const RECORDING_VERSION: u64 = 1;

/// What stands under [`MARK`], apart from its time. Members of later versions are passed by.
#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", expecting = "an object")]
pub(crate) enum Mark {
    Start {
        version: u64,
        #[serde(default)]
        filters: Vec<String>,
    },
    /// About here, at most so many notifications did not reach the recorder.
    Missed { count: u64 },
    /// From here on some may be missing, which nobody has counted.
    Gap { reason: String },
    /// The recorder has ended in good order.
    End { notifications: u64 },
    /// One of a later version.
    #[serde(other)]
    Unknown,
}
