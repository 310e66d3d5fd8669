//! The quality of service that subscribers request, and what is remembered to give it.

mod alarms;
mod key;
mod records;
mod requested;
mod separation;
mod watches;

pub use key::{KeyValue, MAX_KEY};
pub use requested::{Policies, RequestedQos};
pub(crate) use separation::Separation;
pub(crate) use watches::{Arrival, Extra, News, Verdict, Watches};
