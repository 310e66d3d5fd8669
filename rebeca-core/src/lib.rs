//! Rebeca's broker: everything that decides, with no `std`, no heap, no I/O and no clock.

#![cfg_attr(not(test), no_std)]
#![deny(unsafe_code)]
#![allow(dead_code, unused_imports)]

mod encoding;
#[allow(unsafe_code)]
mod memory;
#[cfg(test)]
mod seeded;
mod time;

mod notification;

pub mod filter;

mod index;

pub use filter::Filter;
pub use notification::{
    Attribute, AttributeError, AttributeIter, Attributes, BrokerId, MAX_ATTRIBUTES, Notification,
    NotificationId, Text, Value,
};
pub use time::{Duration, Instant, Timestamp};
