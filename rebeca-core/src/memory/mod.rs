//! The caller's block, cut into tables. All of the core's `unsafe` is in `block`, `bytes`,
//! `handoff`, `heap`, `processor` and `space`.
//!
//! Every structure here has a `size` that says what its `new` takes from the block. None of them
//! writes to memory before it needs it, so on a host a generous limit costs only address space.

#[cfg(feature = "index")]
mod arena;
mod bits;
mod block;
#[cfg_attr(not(feature = "index"), path = "one_bucket.rs")]
mod buckets;
mod bytes;
mod chains;
mod fifo;
mod handoff;
mod hashing;
mod heap;
#[cfg(feature = "index")]
mod processor;
#[cfg(any(feature = "topology", feature = "sessions"))]
mod recent;
mod slab;
#[cfg(feature = "components")]
mod space;
mod worklist;

#[cfg(feature = "index")]
pub(crate) use arena::Arena;
pub(crate) use bits::Bits;
pub(crate) use block::{Block, Size, Table, grow_to, push_with};
pub(crate) use buckets::Buckets;
pub(crate) use bytes::Bytes;
pub(crate) use chains::{Chains, Hook};
pub(crate) use fifo::Fifo;
pub(crate) use handoff::{SlotReader, SlotWriter, handoff};
#[cfg(any(
    feature = "strategies",
    feature = "leases",
    feature = "scopes",
    feature = "sessions",
    feature = "qos",
    feature = "patterns"
))]
pub(crate) use hashing::mix_bytes;
pub(crate) use hashing::{Keyed, mix};
pub(crate) use heap::{Blob, Heap};
#[cfg(feature = "index")]
pub(crate) use processor::{LANES, Lanes, Portable, Vectors, prefetch};
#[cfg(any(feature = "topology", feature = "sessions"))]
pub(crate) use recent::Recent;
pub(crate) use slab::Slab;
#[cfg(feature = "components")]
pub(crate) use space::Body;
#[cfg(feature = "components")]
pub use space::{Lent, NoRoom, Space};
pub(crate) use worklist::Worklist;

/// The slot number that stands for no slot.
pub(crate) const NIL: u32 = u32::MAX;

/// A slot number or a hook in a table. The limits keep a microcontroller's within 16 bits.
#[cfg(target_os = "none")]
type Stored = u16;
#[cfg(not(target_os = "none"))]
type Stored = u32;

/// A slot number or `NIL`, in as few bytes as the limits allow. The default is `NIL`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Packed(Stored);

impl Packed {
    #[inline]
    pub(crate) fn new(slot: u32) -> Self {
        Self(slot.wrapping_add(1) as Stored)
    }

    #[inline]
    pub(crate) fn get(self) -> u32 {
        (self.0 as Hook).wrapping_sub(1)
    }
}

/// A block for tests, filled with a pattern so that nothing can rely on zeroes.
#[cfg(test)]
pub(crate) fn test_block(size: Size) -> Block<'static> {
    let bytes = size.with_alignment().unwrap();
    Block::new(vec![core::mem::MaybeUninit::new(0xa5); bytes].leak())
}
