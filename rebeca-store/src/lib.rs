//! Stores for a broker on a host.
//!
//! This crate is internal: Rebeca's other crates depend on its exact version, and any version may
//! change it. Only what `rebeca-host` exports of it is promised.

#![deny(unsafe_code)]
#![warn(unreachable_pub)]

#[cfg(feature = "disk")]
mod disk;
mod memory;

#[cfg(feature = "disk")]
pub use disk::{
    Contents, DiskOptions, DiskStore, Error, ErrorKind, Gap, Monitor, Salvaged, check, salvage,
};
pub use memory::MemoryStore;
