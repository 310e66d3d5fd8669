//! The C ABI. The comments on what is `pub` here become `include/rebeca.h`, in this order.

#![cfg_attr(not(any(feature = "host", test)), no_std)]
#![allow(non_camel_case_types)]
// The rules for every function's pointers stand once, at the top of the header, and every `unsafe`
// call of `argument` in such a function relies on just those.
#![allow(clippy::missing_safety_doc, clippy::undocumented_unsafe_blocks)]

mod argument;
#[cfg(feature = "reliable")]
#[macro_use]
mod words;
pub mod status;

pub mod cursor;
pub mod flash;
pub mod tls;

pub mod options;
pub mod value;

#[cfg_attr(not(feature = "names"), path = "no_message.rs")]
mod message;
pub mod notification;

#[cfg(any(feature = "scopes", feature = "sessions"))]
mod answer;

pub mod handle;

#[cfg(feature = "host")]
pub mod hosted;

pub mod publish;
pub mod requested;
pub mod subscribe;

#[cfg(feature = "reliable")]
pub mod custody;
#[cfg(feature = "qos")]
pub mod qos;
#[cfg(feature = "sessions")]
pub mod session;
#[cfg(feature = "transactions")]
pub mod transaction;

#[cfg(feature = "advertisements")]
pub mod advertise;
pub mod routing;

pub mod event;
pub mod filter;
#[cfg(feature = "wildcards")]
pub mod types;

pub mod inspect;

#[cfg(feature = "patterns")]
pub mod rule;
#[cfg(feature = "patterns")]
mod rule_list;

#[cfg(feature = "scopes")]
pub mod scope;

#[cfg(feature = "concepts")]
pub mod concept;

pub mod bare;
pub mod link;

#[cfg(feature = "psk")]
pub mod psk;

#[cfg(feature = "access")]
pub mod access;

#[cfg(feature = "bus")]
pub mod bus;

pub mod interrupt;

#[cfg(feature = "components")]
pub mod component;
#[cfg_attr(not(feature = "components"), path = "no_slot.rs")]
mod slot;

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
