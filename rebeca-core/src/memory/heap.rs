//! Byte strings of any length, such as filter code, in a part of the block that `rlsf` manages.

use core::alloc::Layout;
use core::marker::PhantomData;
use core::ops::{Deref, Range};
use core::ptr::NonNull;
use core::slice;

use super::Block;
#[cfg(any(feature = "access", feature = "transactions", feature = "concepts"))]
use crate::encoding::Writer;

// The size classes cost RAM, so firmware gets few: up to 16 KiB, and a host up to 2 GiB or more. No
// blob can be larger, and a larger pool is managed as several.
#[cfg(not(target_os = "none"))]
type Pool<'m> = rlsf::Tlsf<'m, u32, u8, 27, 8>;
#[cfg(target_os = "none")]
type Pool<'m> = rlsf::Tlsf<'m, u16, u8, 10, 2>;

/// Bytes that a `Heap` holds until they are given back to it.
#[derive(Debug)]
pub(crate) struct Blob<'m> {
    start: NonNull<u8>,
    length: u32,
    memory: PhantomData<&'m mut [u8]>,
}

// SAFETY: it is an exclusive borrow of plain bytes.
unsafe impl Send for Blob<'_> {}

impl Deref for Blob<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        // SAFETY: the heap initialized these bytes, and only `Heap::free` ends their life.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.length as usize) }
    }
}

pub(crate) struct Heap<'m> {
    pool: Pool<'m>,
    addresses: Range<usize>,
    used: usize,
}

impl<'m> Heap<'m> {
    /// Takes `Size::bytes(capacity)`. That includes the allocator's own bytes: `cost` for each
    /// blob, and a few words in all.
    pub(crate) fn new(block: &mut Block<'m>, capacity: usize) -> Self {
        let memory = block.raw(capacity);
        let start = memory.as_ptr().addr();
        let mut pool = Pool::new();
        pool.insert_free_block(memory);
        Self { pool, addresses: start..start + capacity, used: 0 }
    }

    /// Blobs take multiples of this many bytes.
    pub(crate) const UNIT: u8 = rlsf::GRANULARITY as u8;

    /// What a blob of this length takes from the capacity.
    const fn cost(length: usize) -> usize {
        (length + rlsf::GRANULARITY / 2).next_multiple_of(rlsf::GRANULARITY)
    }

    pub(crate) fn used(&self) -> usize {
        self.used
    }

    pub(crate) fn store(&mut self, bytes: &[u8]) -> Option<Blob<'m>> {
        let length = bytes.len().try_into().ok()?;
        let start = self.pool.allocate(Layout::for_value(bytes))?;
        // SAFETY: the allocation is new, and has room for the bytes.
        unsafe { start.copy_from_nonoverlapping(NonNull::from(bytes).cast(), bytes.len()) };
        self.used += Self::cost(bytes.len());
        Some(Blob { start, length, memory: PhantomData })
    }

    /// Stores what `content` writes. It is called twice, and has to write the same.
    #[cfg(any(feature = "access", feature = "transactions", feature = "concepts"))]
    pub(crate) fn write(&mut self, content: &dyn Fn(&mut Writer<'_>)) -> Option<Blob<'m>> {
        let mut measure = Writer::new(&mut []);
        content(&mut measure);
        let (size, length) = (measure.length(), measure.length().try_into().ok()?);
        let start = self.pool.allocate(Layout::array::<u8>(size).ok()?)?;
        // SAFETY: the allocation is new, has room for `size` bytes, and is zeroed before it is lent.
        let bytes = unsafe {
            start.write_bytes(0, size);
            slice::from_raw_parts_mut(start.as_ptr(), size)
        };
        content(&mut Writer::new(bytes));
        self.used += Self::cost(size);
        Some(Blob { start, length, memory: PhantomData })
    }

    pub(crate) fn free(&mut self, blob: Blob<'m>) {
        assert!(self.addresses.contains(&blob.start.addr().get()));
        self.used -= Self::cost(blob.len());
        // SAFETY: blobs are made only above, with alignment 1; this one lies in our pool, and we
        // hold the only handle to it.
        unsafe { self.pool.deallocate(blob.start, 1) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::{Size, test_block};

    #[test]
    fn a_heap_that_ran_dry_takes_as_much_again_once_emptied() {
        let mut heap = Heap::new(&mut test_block(Size::bytes(4096)), 4096);
        let mut counts = Vec::new();
        for _ in 0..2 {
            let blobs: Vec<_> = (0..=255).map_while(|n| heap.store(&vec![n; n.into()])).collect();
            assert!((3800..=4096).contains(&heap.used()), "{}", heap.used());
            counts.push(blobs.len());
            for (n, blob) in blobs.into_iter().enumerate() {
                assert_eq!(*blob, vec![n as u8; n]);
                heap.free(blob);
            }
            assert_eq!(heap.used(), 0);
        }
        assert_eq!(counts[0], counts[1]);
    }
}
