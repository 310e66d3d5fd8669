//! A hash table that never refuses: when it is full, an old item makes way.

use super::{Block, Buckets, Keyed, NIL, Size, Table};

struct Slot<T> {
    item: T,
    hash: u32,
    next: u32,
}

impl<T> Keyed for Table<'_, Slot<T>> {
    fn hash(&self, slot: u32) -> u32 {
        self[slot as usize].hash
    }
    fn next(&self, slot: u32) -> u32 {
        self[slot as usize].next
    }
    fn set_next(&mut self, slot: u32, next: u32) {
        self[slot as usize].next = next;
    }
}

/// An item keeps its slot until a hand that goes round the table takes that for another.
pub(crate) struct Recent<'m, T> {
    slots: Table<'m, Slot<T>>,
    buckets: Buckets<'m>,
    hand: usize,
}

impl<'m, T> Recent<'m, T> {
    pub(crate) fn size(capacity: u32) -> Size {
        Size::table::<Slot<T>>(capacity) + Buckets::size(capacity)
    }

    pub(crate) fn new(block: &mut Block<'m>, capacity: u32) -> Self {
        Self { slots: block.table(capacity), buckets: Buckets::new(block, capacity), hand: 0 }
    }

    #[inline(always)]
    pub(crate) fn get(&self, slot: u32) -> Option<&T> {
        self.slots.get(slot as usize).map(|it| &it.item)
    }

    /// Of a slot that `find` or `insert` has given.
    #[inline(always)]
    pub(crate) fn at(&mut self, slot: u32) -> &mut T {
        &mut self.slots[slot as usize].item
    }

    #[inline]
    pub(crate) fn find(&self, hash: u32, is_wanted: impl Fn(&T) -> bool) -> Option<u32> {
        self.buckets.find(&self.slots, hash, |slot| is_wanted(&self.slots[slot as usize].item))
    }

    /// Gives the item's slot, which is `NIL` in a table without any. The hand passes over an item for
    /// which `is_spared` says true, and that must not do so twice in a row.
    pub(crate) fn insert(&mut self, hash: u32, item: T, is_spared: impl Fn(&mut T) -> bool) -> u32 {
        let slot = match self.slots.push(Slot { item, hash, next: NIL }) {
            Ok(()) => self.slots.len() - 1,
            Err(_) if self.slots.is_empty() => return NIL,
            Err(new) => loop {
                let slot = self.hand;
                self.hand = (slot + 1) % self.slots.len();
                if !is_spared(&mut self.slots[slot].item) {
                    self.buckets.remove(&mut self.slots, slot as u32);
                    self.slots[slot] = new;
                    break slot;
                }
            },
        };
        self.buckets.insert(&mut self.slots, slot as u32);
        slot as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::test_block;

    #[test]
    fn it_holds_exactly_the_latest_items_that_fit() {
        for capacity in [0, 1, 7] {
            let mut recent = Recent::new(&mut test_block(Recent::<u32>::size(capacity)), capacity);
            for latest in 0..40 {
                recent.insert(latest % 3, latest, |_| false);
                let held = (0..40).filter(|&it| recent.find(it % 3, |&item| item == it).is_some());
                assert!(held.eq((latest + 1).saturating_sub(capacity)..latest + 1));
            }
        }
    }
}
