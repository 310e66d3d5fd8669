//! A set of small numbers that is empty most of the time.

use super::{Block, Bytes, Size};

pub(crate) struct Bits<'m> {
    bytes: Bytes<'m>,
    /// No bit is set from this byte on.
    end: usize,
}

impl<'m> Bits<'m> {
    pub(crate) const fn size(bits: u32) -> Size {
        Size::bytes(bits.div_ceil(8) as usize)
    }

    pub(crate) fn new(block: &mut Block<'m>, bits: u32) -> Self {
        Self { bytes: Bytes::new(block, bits.div_ceil(8) as usize), end: 0 }
    }

    #[inline]
    pub(crate) fn contains(&self, bit: usize) -> bool {
        bit / 8 < self.end && self.bytes.get(0..self.end)[bit / 8] & 1 << (bit % 8) != 0
    }

    pub(crate) fn insert(&mut self, bit: usize) {
        self.end = self.end.max(bit / 8 + 1);
        self.bytes.get_mut(0..self.end)[bit / 8] |= 1 << (bit % 8);
    }

    #[cfg(all(feature = "qos", feature = "scopes"))]
    pub(crate) fn remove(&mut self, bit: usize) {
        if self.contains(bit) {
            self.bytes.get_mut(bit / 8..bit / 8 + 1)[0] &= !(1 << (bit % 8));
        }
    }

    pub(crate) fn clear(&mut self) {
        self.bytes.get_mut(0..core::mem::take(&mut self.end)).fill(0);
    }
}
