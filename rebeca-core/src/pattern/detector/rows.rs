//! A table with a row for each match, whose width the pattern gives.

use crate::memory::{Block, Size, Table};

pub(super) struct Rows<'m, T> {
    items: Table<'m, T>,
    pub(super) width: usize,
}

impl<'m, T: Copy> Rows<'m, T> {
    pub(super) fn size(rows: u32, width: usize) -> Size {
        (rows.checked_mul(width as u32)).map_or(Size::bytes(usize::MAX), Size::table::<T>)
    }

    pub(super) fn new(block: &mut Block<'m>, rows: u32, width: usize) -> Self {
        Self { items: block.table(rows * width as u32), width }
    }

    #[inline]
    pub(super) fn row(&self, slot: u32) -> &[T] {
        &self.items[slot as usize * self.width..][..self.width]
    }

    #[inline]
    pub(super) fn row_mut(&mut self, slot: u32) -> &mut [T] {
        &mut self.items[slot as usize * self.width..][..self.width]
    }

    #[inline]
    pub(super) fn reset(&mut self, slot: u32, item: T) {
        let end = (slot as usize + 1) * self.width;
        if self.items.len() < end {
            let _ = self.items.resize(end, item);
        }
        self.row_mut(slot).fill(item);
    }

    pub(super) fn copy(&mut self, from: u32, to: u32) {
        let start = from as usize * self.width;
        self.items.copy_within(start..start + self.width, to as usize * self.width);
    }
}
