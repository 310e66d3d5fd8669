//! The last step: a broker's own subscriptions, and the queues from which subscribers take.

#[cfg(any(feature = "qos", feature = "sessions"))]
mod overflow;
mod queue;
#[cfg(feature = "sessions")]
mod receipt;
mod subscriptions;

#[cfg(any(feature = "qos", feature = "sessions"))]
pub use overflow::Overflow;
pub use queue::Delivery;
pub(crate) use queue::{Queue, SHARED};
#[cfg(feature = "sessions")]
pub use receipt::{RECEIPT_BYTES, Receipt};
#[cfg(feature = "components")]
pub(crate) use subscriptions::Subscription;
pub use subscriptions::{Cookie, Standing, SubscriptionId};
pub(crate) use subscriptions::{Notice, Subscriptions};
