//! The last step: a broker's own subscriptions, and the queues from which subscribers take.

#[cfg(any(feature = "qos", feature = "sessions"))]
mod overflow;
mod queue;
mod subscriptions;

#[cfg(any(feature = "qos", feature = "sessions"))]
pub use overflow::Overflow;
pub use queue::Delivery;
pub(crate) use queue::{Queue, SHARED};
pub use subscriptions::{Cookie, Standing, SubscriptionId};
pub(crate) use subscriptions::{Notice, Subscriptions};
