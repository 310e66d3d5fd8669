//! What a broker's operations can fail with. A call that fails has changed nothing.

use core::error::Error;
use core::fmt;

use crate::limits::Limit;
use crate::notification::AttributeError;

/// Why a broker cannot start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InitError {
    /// This limit is outside the range that its documentation gives.
    OutOfRange(Limit),
    /// The limits add up to more than the address space.
    TooLarge,
    /// The block is shorter than this many bytes.
    BlockTooSmall(usize),
    /// The timeout is below 100 ms, or above 49 days.
    Timeout,
    /// The time between refreshes is below 100 ms.
    Refresh,
    /// This build lacks the routing strategy.
    Routing,
    /// This build lacks advertisements or their strategy, or that does not suit them.
    Advertising,
    /// The name of the session for votes is too long.
    #[cfg(feature = "transactions")]
    VoteSession,
}

impl fmt::Display for InitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OutOfRange(limit) => write!(f, "{limit} is out of its range"),
            Self::TooLarge => f.write_str("the limits add up to more than the address space"),
            Self::BlockTooSmall(needed) => write!(f, "these limits need a block of {needed} bytes"),
            Self::Timeout => f.write_str("the timeout must be between 100 ms and 49 days"),
            Self::Refresh => f.write_str("the time between refreshes must be at least 100 ms"),
            #[cfg(feature = "transactions")]
            Self::VoteSession => f.write_str("the name of the session for votes has at most 64 bytes"),
            Self::Routing => f.write_str("this build lacks that routing strategy"),
            Self::Advertising => f.write_str(
                "advertisements travel by simple, identity, covering or merging routing, in a build \
                 that has them",
            ),
        }
    }
}

impl Error for InitError {}

/// A table is full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(clippy::exhaustive_structs)]
pub struct LimitReached(pub Limit);

impl fmt::Display for LimitReached {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is reached: raise it, or free some", self.0)
    }
}

impl Error for LimitReached {}

/// Why there is no subscription.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SubscribeError {
    /// This limit is reached.
    Limit(Limit),
    /// The filter calls a function that this broker lacks.
    /// [`Broker::missing_function`](crate::Broker::missing_function) says which.
    UnknownFunction,
    /// The quality of service that it requests is not possible, for this reason.
    #[cfg(feature = "qos")]
    Qos(&'static str),
    /// There is no such subscription to change.
    #[cfg(feature = "qos")]
    UnknownId,
}

impl fmt::Display for SubscribeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Limit(limit) => LimitReached(limit).fmt(f),
            #[cfg(feature = "qos")]
            Self::Qos(reason) => f.write_str(reason),
            #[cfg(feature = "qos")]
            Self::UnknownId => UnknownId.fmt(f),
            Self::UnknownFunction => {
                f.write_str("the filter calls a function that this broker does not have")
            }
        }
    }
}

impl Error for SubscribeError {}

/// An id names nothing, or nothing any more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(clippy::exhaustive_structs)]
pub struct UnknownId;

impl fmt::Display for UnknownId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("there is no such link, subscription or advertisement, or not any more")
    }
}

impl Error for UnknownId {}

/// Why a notification was not published.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PublishError {
    /// The one before it still waits for room, or the outbox has none. [`Event::Writable`](crate::Event) follows.
    Full,
    /// This leaf has had a link, or expects one, and has none now.
    NoLink,
    /// It is past `limits.notification_bytes`, of this broker or of a leaf's neighbor, or is
    /// reliable and past `limits.outbox_bytes`.
    TooLarge,
    /// Its attributes are not valid.
    Attribute(AttributeError),
    /// This broker uses advertisements, and none of its own matches it.
    NotAdvertised,
    /// This broker's program is not in its scopes yet, or is refused one.
    Inactive,
    /// A publisher's reliable notifications have one order, so none of them can be urgent.
    #[cfg(feature = "qos")]
    UrgentAndReliable,
    /// It is reliable, and this broker has no `limits.outbox_bytes`, lacks the feature `reliable`, or is
    /// a transit broker without a store.
    NoOutbox,
}

impl From<AttributeError> for PublishError {
    fn from(error: AttributeError) -> Self {
        if error == AttributeError::TooLarge { Self::TooLarge } else { Self::Attribute(error) }
    }
}

impl fmt::Display for PublishError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Full => f.write_str("the network takes no more notifications at the moment"),
            Self::NoLink => f.write_str("there is no link to a broker"),
            Self::TooLarge => write!(
                f,
                "the notification is larger than {} allows, here or at the broker",
                Limit::NotificationBytes
            ),
            Self::Attribute(error) => error.fmt(f),
            #[cfg(feature = "qos")]
            Self::UrgentAndReliable => f.write_str("a reliable notification cannot be urgent"),
            Self::Inactive => f.write_str("the component is not active in its scopes"),
            Self::NoOutbox => f.write_str(
                "publishing reliably needs limits.outbox_bytes and, at a transit broker, a store",
            ),
            Self::NotAdvertised => {
                f.write_str("the notification matches none of the publisher's advertisements")
            }
        }
    }
}

impl Error for PublishError {}
