//! Cuts the caller's block into pieces, and lays heapless vectors of run-time capacity over them.

use core::mem::MaybeUninit;
use core::ops::Add;
use core::ptr;

use heapless::{Vec, VecView};

/// Every piece starts on this boundary.
const ALIGNMENT: usize = 8;

/// A heapless vector whose capacity was chosen at run time.
pub(crate) type Table<'m, T> = &'m mut VecView<T>;

/// The bytes that pieces take from a block. Sums saturate, and no block is that large.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Size(usize);

impl Size {
    pub(crate) const fn bytes(length: usize) -> Self {
        Self(length.saturating_add(ALIGNMENT - 1) & !(ALIGNMENT - 1))
    }

    pub(crate) const fn table<T>(capacity: u32) -> Self {
        Self::items(size_of::<Vec<T, 0>>(), size_of::<T>(), capacity)
    }

    #[inline(never)]
    const fn items(header: usize, item: usize, count: u32) -> Self {
        Self::bytes(header.saturating_add(item.saturating_mul(count as usize)))
    }

    #[inline(never)]
    pub(crate) const fn times(self, count: u32) -> Self {
        Self(self.0.saturating_mul(count as usize))
    }

    /// The length of a block that holds this much wherever it starts, if there can be one.
    pub(crate) fn with_alignment(self) -> Option<usize> {
        let length = self.0.saturating_add(ALIGNMENT - 1);
        (length <= isize::MAX as usize).then_some(length)
    }
}

impl Add for Size {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

/// What is left of the caller's memory. Its length was checked against the sum of the sizes, so a
/// piece that does not fit is a `size` that disagrees with its `new`.
pub(crate) struct Block<'m>(&'m mut [MaybeUninit<u8>]);

impl<'m> Block<'m> {
    pub(crate) fn new(memory: &'m mut [MaybeUninit<u8>]) -> Self {
        let padding = memory.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        Self(memory.get_mut(padding..).unwrap_or_default())
    }

    /// Of the next piece.
    #[cfg(not(target_os = "none"))]
    pub(crate) fn address(&self) -> usize {
        self.0.as_ptr().addr()
    }

    /// The bytes that are left.
    #[cfg(feature = "components")]
    pub(super) fn room(&self) -> usize {
        self.0.len()
    }

    #[cfg(feature = "components")]
    pub(super) fn holds(&self, size: Size) -> bool {
        size.0 <= self.0.len()
    }

    /// Takes a piece, to be cut further later.
    #[inline(never)]
    pub(crate) fn split(&mut self, size: Size) -> Self {
        Self(self.0.split_off_mut(..size.0).expect("the size that was stated"))
    }

    /// Takes `Size::bytes(length)`.
    pub(super) fn raw(&mut self, length: usize) -> &'m mut [MaybeUninit<u8>] {
        &mut self.split(Size::bytes(length)).0[..length]
    }

    /// Takes `Size::table::<T>(capacity)`. Its items are never dropped.
    pub(crate) fn table<T>(&mut self, capacity: u32) -> Table<'m, T> {
        const { assert!(align_of::<Vec<T, 0>>() <= ALIGNMENT) };
        let start = self.split(Size::table::<T>(capacity)).0.as_mut_ptr();
        let view = ptr::slice_from_raw_parts_mut(start, capacity as usize) as *mut VecView<T>;
        // SAFETY: `VecView<T>` is what `Vec<T, N>` unsizes to for every `N`, so all of them share
        // one header, followed by `N` items that may be uninitialized; the pointer's metadata is
        // `N`. The piece is ours for `'m`, aligned, and holds that header and `capacity` items.
        // `a_table_has_the_layout_of_a_heapless_vector` pins this.
        unsafe {
            start.cast::<Vec<T, 0>>().write(Vec::new());
            &mut *view
        }
    }
}

/// Appends what `make` gives to a table that has room. Unlike `push`, it does not pass a large item
/// from frame to frame.
#[inline(always)]
pub(crate) fn push_with<T>(table: &mut VecView<T>, make: impl FnOnce() -> T) {
    table.spare_capacity_mut()[0].write(make());
    // SAFETY: the item after the last is within the capacity, and has just been written.
    unsafe { table.set_len(table.len() + 1) };
}

/// Lengthens a table until it has the item `last`, as far as its capacity goes.
#[inline(always)]
pub(crate) fn grow_to<T: Default>(table: &mut VecView<T>, last: usize) {
    while table.len() <= last && table.push(T::default()).is_ok() {}
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::test_block;

    fn check_layout<T: Copy + PartialEq + core::fmt::Debug>(item: T) {
        let size = Size::table::<T>(5);
        let mut block = test_block(size + size);
        let (table, next) = (block.table::<T>(5), block.table::<T>(5));
        let fixed = Vec::<T, 5>::new();
        let offset = |view: &VecView<T>| view.as_ptr().addr() - ptr::from_ref(view).addr();
        assert_eq!(offset(table), offset(&fixed));
        assert_eq!(size_of_val(table), size_of_val(&fixed));
        assert!(size_of_val(table) <= size.0);
        while table.push(item).is_ok() {}
        assert_eq!(table.as_slice(), [item; 5]);
        assert!(next.is_empty());
        assert!(block.0.len() < ALIGNMENT);
    }

    #[test]
    fn a_table_has_the_layout_of_a_heapless_vector() {
        check_layout(7u8);
        check_layout([7u8; 3]);
        check_layout(7u32);
        check_layout((7u64, 7u8));
    }

    #[test]
    fn a_block_of_the_stated_length_is_enough_at_any_address() {
        let size = Size::table::<u64>(3) + Size::bytes(5);
        let mut memory = [MaybeUninit::uninit(); 100];
        for start in 0..ALIGNMENT {
            let mut block = Block::new(&mut memory[start..][..size.with_alignment().unwrap()]);
            assert_eq!(block.raw(5).len(), 5);
            assert!(block.table::<u64>(3).as_ptr().is_aligned());
        }
    }

    #[test]
    fn sizes_past_the_address_space_are_refused() {
        assert_eq!(Size::bytes(usize::MAX / 2).times(3).with_alignment(), None);
    }
}
