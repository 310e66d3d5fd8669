//! Stores for a broker on a host.

#![deny(unsafe_code)]

#[cfg(feature = "disk")]
mod disk;
mod memory;

#[cfg(feature = "disk")]
pub use disk::{
    Contents, DiskOptions, DiskStore, Error, ErrorKind, Gap, Monitor, Salvaged, check, salvage,
};
pub use memory::MemoryStore;
