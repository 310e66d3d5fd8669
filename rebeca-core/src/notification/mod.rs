//! Typed attributes and a payload, read in place from their encoded bytes.

mod attributes;
#[cfg(any(feature = "sessions", feature = "qos", feature = "patterns"))]
mod hashing;
#[cfg(all(feature = "streaks", not(target_os = "none")))]
mod listing;
#[cfg(not(target_os = "none"))]
mod usual;
mod value;

use core::fmt;

pub use attributes::{Attribute, AttributeError, AttributeIter, Attributes, MAX_ATTRIBUTES};
#[cfg(any(feature = "sessions", feature = "qos", feature = "patterns"))]
pub(crate) use hashing::mix_value;
#[cfg(any(feature = "sessions", feature = "qos"))]
pub(crate) use hashing::values_of;
#[cfg(all(feature = "streaks", not(target_os = "none")))]
pub(crate) use listing::{Listed, Listing};
#[cfg(not(target_os = "none"))]
pub(crate) use usual::{Locate, Short, order_if_usual};
pub use value::{Text, Value};

use crate::time::Timestamp;

/// Names a broker. No two in one network may share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(clippy::exhaustive_structs)]
pub struct BrokerId(pub u64);

impl fmt::Display for BrokerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// The lane of what is published reliably.
pub const RELIABLE_LANE: u8 = 0x80;

/// Tells a notification from every other one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct NotificationId {
    /// The broker at which it was published.
    pub origin: BrokerId,
    /// Tells that broker's runs apart.
    pub incarnation: u32,
    /// Order holds within a lane. Programs publish in lane 0, 1 if it is urgent, or [`RELIABLE_LANE`], and plugins
    /// insert in lane 255.
    pub lane: u8,
    /// Counts the lane's notifications from 1, including those that nobody wanted.
    pub sequence: u64,
}

impl NotificationId {
    /// The id with these parts.
    pub const fn new(origin: BrokerId, incarnation: u32, lane: u8, sequence: u64) -> Self {
        Self { origin, incarnation, lane, sequence }
    }
}

/// A published notification, borrowed from the bytes that hold it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Notification<'a> {
    /// Who published it, and as which in order.
    pub id: NotificationId,
    /// When it was published.
    pub time: Timestamp,
    /// What filters look at.
    pub attributes: Attributes<'a>,
    /// Bytes that no broker looks into.
    pub payload: &'a [u8],
    /// What [`offer`](Self::offer) decodes. The C API keeps it in this form.
    #[cfg(feature = "qos")]
    #[doc(hidden)]
    pub encoded_offer: &'a [u8],
}

impl Notification<'_> {
    /// The length of the buffer that [`copy_to`](Self::copy_to) needs.
    pub fn size(&self) -> usize {
        let size = self.attributes.0.len() + self.payload.len();
        #[cfg(feature = "qos")]
        let size = size + self.encoded_offer.len();
        size
    }

    /// The same notification, with its bytes at the start of `buffer`, if they fit.
    pub fn copy_to<'b>(&self, buffer: &'b mut [u8]) -> Option<Notification<'b>> {
        let (attributes, payload) =
            buffer.get_mut(..self.size())?.split_at_mut(self.attributes.0.len());
        attributes.copy_from_slice(self.attributes.0);
        #[cfg(feature = "qos")]
        let (payload, encoded_offer) = payload.split_at_mut(self.payload.len());
        #[cfg(feature = "qos")]
        if !encoded_offer.is_empty() {
            encoded_offer.copy_from_slice(self.encoded_offer);
        }
        payload.copy_from_slice(self.payload);
        Some(Notification {
            id: self.id,
            time: self.time,
            attributes: Attributes(attributes),
            payload,
            #[cfg(feature = "qos")]
            encoded_offer,
        })
    }
}

/// Why bytes from a neighbor cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unreadable {
    /// No version of the protocol writes this.
    Malformed,
    /// It holds something of a later version that may not be ignored.
    Unsupported,
}
