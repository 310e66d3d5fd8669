//! The last step: a broker's own subscriptions, and the queues from which subscribers take.

mod queue;
mod subscriptions;

pub use queue::Delivery;
pub(crate) use queue::{Queue, SHARED};
pub use subscriptions::{Cookie, Standing, SubscriptionId};
pub(crate) use subscriptions::{Notice, Subscriptions};
