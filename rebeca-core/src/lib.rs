//! Rebeca's broker: everything that decides, with no `std`, no heap, no I/O and no clock.
//!
//! [`Broker`] says how to drive one. On a host, `rebeca-host` does that for you.
//!
//! ```
//! use core::mem::MaybeUninit;
//! use rebeca_core::*;
//!
//! let config = Config::new(BrokerId(1), Role::Leaf, Limits::DEVICE);
//! let mut memory = [MaybeUninit::uninit(); 65536];
//! let mut broker = Broker::new(&mut memory, &config, Instant::ZERO)?;
//!
//! broker.subscribe(Filter::parse("temp > 30", &mut [0; 64])?, SubscribeOptions::default())?;
//! broker.publish([Attribute::new("temp", 12.5)], b"mild")?;
//! broker.publish([Attribute::new("temp", 31)], b"hot")?;
//!
//! let delivery = broker.poll_delivery(QueueId::Shared)?.unwrap();
//! assert_eq!(delivery.notification.payload, b"hot");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Conventions
//!
//! - `handle_*` takes something in. `poll_*` gives something out, and gives bytes or a delivery again
//!   until `complete_*`.
//! - What a call is lent it copies, unless the argument has the lifetime of the broker's memory.
//! - A call that fails has changed nothing, unless its error says so. A stale id is an error.
//! - A struct of settings starts from its `new` or its `default`, and its fields are then set.
//!
//! # What is promised
//!
//! A later version keeps all that these pages show, with its Cargo features. It may add items, fields,
//! variants, and methods of traits that have a default. Not promised are:
//!
//! - whatever is `#[doc(hidden)]`, and the feature `tampering`, which serve Rebeca's own crates;
//! - implementations of `serde`'s traits;
//! - the words of `Debug`, `Display` and `message`, except that a filter prints as text that parses;
//! - the numbers in the presets of [`Limits`], and the bytes that a broker needs.

#![cfg_attr(not(test), no_std)]
#![deny(unsafe_code)]
#![warn(missing_debug_implementations, unnameable_types, unreachable_pub)]
#![warn(clippy::exhaustive_enums, clippy::exhaustive_structs)]

// A module imports only from the groups above its own. They are the rows in docs/architecture.md.
mod encoding;
mod limits;
#[cfg(test)]
mod seeded;
mod time;

#[allow(unsafe_code)]
mod memory;

mod notification;
mod store;

mod error;
pub mod filter;

mod index;
mod wire;

mod port;
mod strategy;

#[cfg(feature = "access")]
mod access;
#[cfg(feature = "management")]
#[doc(hidden)]
pub mod management;

mod link;

#[cfg(feature = "psk")]
mod psk;

#[cfg_attr(not(feature = "scopes"), path = "scope/no_scopes.rs")]
mod scope;

#[cfg(feature = "concepts")]
mod concept;

mod pipeline;
mod routing;
#[cfg(feature = "topology")]
mod topology;

mod delivery;

#[cfg(feature = "qos")]
mod qos;

#[cfg(feature = "transactions")]
pub mod transaction;

#[cfg(feature = "reliable")]
mod reliable;

#[cfg(feature = "sessions")]
mod session;

mod broker;

#[cfg(feature = "bus")]
mod bus;

#[cfg(feature = "patterns")]
pub mod pattern;

#[cfg(feature = "components")]
#[doc(hidden)]
#[allow(missing_debug_implementations, clippy::exhaustive_enums, clippy::exhaustive_structs)]
pub mod component;

#[cfg(feature = "access")]
pub use access::{
    ANONYMOUS, AccessError, Denial, Denied, Identity, MAX_IDENTITY, MIN_TOKEN, Quotas, Rights,
};
#[cfg(feature = "advertisements")]
pub use broker::AdvertiseError;
#[cfg(feature = "sessions")]
pub use broker::SessionError;
#[cfg(feature = "reliable")]
pub use broker::SetStoreError;
#[cfg(any(feature = "management", not(target_os = "none")))]
pub use broker::Traffic;
pub use broker::{
    Broker, Config, Counters, Demand, Event, InterruptPublisher, InterruptQueue, LinkInfo,
    PublishOptions, QueueId, SubscribeOptions, TokenError, Usage,
};
#[cfg(feature = "scopes")]
pub use broker::{Component, Explanation, ScopeError};
#[cfg(feature = "patterns")]
pub use broker::{Handover, RESULT_LANE};
#[cfg(feature = "plugins")]
pub use broker::{PlugError, PluginInfo};
#[cfg(feature = "bus")]
pub use bus::{Bus, BusConfig, BusError, StationInfo};
#[cfg(feature = "concepts")]
pub use concept::{Concept, ConceptError, ConceptFault, Conversion, MAX_CONVERSIONS, MAX_WORD};
#[cfg(any(feature = "qos", feature = "sessions"))]
pub use delivery::Overflow;
pub use delivery::{Cookie, Delivery, Standing, SubscriptionId};
#[cfg(feature = "sessions")]
pub use delivery::{RECEIPT_BYTES, Receipt};
pub use error::{InitError, LimitReached, PublishError, SubscribeError, UnknownId};
pub use filter::Filter;
pub use limits::{Limit, Limits};
pub use link::{Breakage, DEFAULT_COST, LinkCounters, LinkId, LinkOptions, LinkState, Transmit};
pub use notification::{
    Attribute, AttributeError, AttributeIter, Attributes, BrokerId, MAX_ATTRIBUTES, Notification,
    NotificationId, RELIABLE_LANE, Text, Value,
};
#[cfg(feature = "plugins")]
pub use pipeline::{
    ContextError, Engine, Function, INSERTED_LANE, Neighbor, Plugin, PluginContext, PluginCounters,
    Sink, SinkState, Verdict,
};
pub use port::{Knock, Line, Medium, Screening};
#[cfg(feature = "reliable")]
pub use reliable::{Custody, Hindrance};
#[cfg(feature = "advertisements")]
pub use routing::AdvertisementId;
#[cfg(feature = "tampering")]
pub use routing::Tampering;
pub use routing::Widening;
#[cfg(all(feature = "scopes", feature = "components"))]
pub use scope::RosterChange;
#[cfg(feature = "scopes")]
pub use scope::{
    Boundary, Definition, DefinitionError, JoinRequest, JoinRequestId, MAX_MEMBERSHIPS, Mapped,
    Mapper, Mapping, Membership, Reach, Refusal, RefusalCause, ScopeDefinition, ScopeId, ScopeInfo,
    ScopeStanding, Stop,
};
#[cfg(feature = "sessions")]
pub use session::{
    HistoryOptions, MAX_SESSION_NAME, Replay, SessionInfo, SessionOptions, SessionState,
};
#[cfg(feature = "flash")]
pub use store::flash::{Flash, FlashError, FlashGeometry, FlashStore};
pub use store::{Store, StoreKey, StoreState, StoreVisitor};
pub use strategy::{Strategy, UnknownStrategy};
pub use time::{Duration, Instant, Timestamp};
pub use wire::{Fault, MAX_NAME, MAX_TOKEN, Role};
#[cfg(feature = "psk")]
pub use {
    broker::{ProtectError, Psk},
    psk::{Keyring, PskKey},
};
#[cfg(feature = "qos")]
pub use {
    broker::{REPLY_ID, REPLY_TO, RequestError},
    qos::{KeyValue, MAX_KEY, Policies, RequestedQos},
    wire::{OfferedQos, Priority, URGENT_LANE},
};
