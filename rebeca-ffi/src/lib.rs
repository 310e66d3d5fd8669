//! The C ABI. The comments on what is `pub` here become `include/rebeca.h`, in this order and under
//! these headings. A `macros.h` beside a `mod.rs` follows its module there.

#![cfg_attr(not(any(feature = "host", test)), no_std)]
#![allow(non_camel_case_types)]
// The rules for every function's pointers stand once, at the top of the header, and every `unsafe`
// call of `argument` in such a function relies on just those.
#![allow(clippy::missing_safety_doc, clippy::undocumented_unsafe_blocks)]

#[cfg(any(feature = "scopes", feature = "sessions"))]
mod answer;
mod argument;
#[cfg_attr(not(feature = "names"), path = "no_message.rs")]
mod message;
#[cfg(feature = "patterns")]
mod rule_list;
#[cfg_attr(not(feature = "components"), path = "no_slot.rs")]
mod slot;
#[cfg(feature = "reliable")]
#[macro_use]
mod words;

// --- Statuses

pub mod status;

// --- Attributes and notifications

pub mod value;

pub mod notification;
#[cfg(feature = "wildcards")]
pub mod types;

// --- Filters

pub mod filter;

// --- A broker's options and limits

pub mod options;
pub mod tls;

// --- Hosted brokers

#[cfg(feature = "host")]
pub mod hosted;

// --- Driving and closing a broker

pub mod handle;

// --- Publishing

pub mod publish;

// --- Subscribing

pub mod subscribe;

// --- Events

pub mod event;

pub mod log;

// --- Watching a broker

pub mod cursor;
pub mod inspect;
pub mod tables;

#[cfg(feature = "host")]
pub mod metrics;

// --- Surveying a network

#[cfg(feature = "host")]
pub mod survey;

// --- Routing and advertisements

pub mod routing;

#[cfg(feature = "advertisements")]
pub mod advertise;

// --- Quality of service, and request and reply

pub mod requested;

#[cfg(feature = "qos")]
pub mod qos;

// --- Reliable publishing, sessions and histories

#[cfg(feature = "reliable")]
pub mod custody;
#[cfg(feature = "sessions")]
pub mod session;

// --- Transactions

pub mod coupling;

#[cfg(feature = "transactions")]
pub mod transaction;

// --- Scopes

#[cfg(feature = "scopes")]
pub mod scope;

// --- Rules

#[cfg(feature = "patterns")]
pub mod rule;

// --- Concepts

#[cfg(feature = "concepts")]
pub mod concept;

// --- Roles and identities

#[cfg(feature = "access")]
pub mod access;

// --- Bare brokers and their links

pub mod bare;
pub mod link;
#[cfg(feature = "psk")]
pub mod psk;

// --- Buses, flash and interrupts

#[cfg(feature = "bus")]
pub mod bus;
pub mod flash;
pub mod interrupt;

// --- Components

#[cfg(feature = "components")]
pub mod component;

// --- Plugins, and functions for filters

#[cfg(feature = "plugins")]
pub mod plugin;

#[cfg(feature = "plugins")]
pub mod context;
#[cfg(feature = "plugins")]
pub mod function;

#[cfg(all(target_os = "none", not(test)))]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    unsafe extern "C" {
        /// The firmware supplies it.
        safe fn rebeca_panic() -> !;
    }
    rebeca_panic()
}
