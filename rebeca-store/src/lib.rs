//! Stores for a broker on a host.

mod memory;

pub use memory::MemoryStore;
