//! Stands in for `buckets` in builds without the index. Every notification goes through all of
//! their filters anyway, so one chain will do, and nothing is hashed.

use core::marker::PhantomData;

use super::{Block, Keyed, NIL, Size};

pub(crate) struct Buckets<'m> {
    head: u32,
    memory: PhantomData<&'m ()>,
}

impl<'m> Buckets<'m> {
    pub(crate) const fn size(_capacity: u32) -> Size {
        Size::bytes(0)
    }

    pub(crate) fn new(_: &mut Block<'m>, _capacity: u32) -> Self {
        Self { head: NIL, memory: PhantomData }
    }

    pub(crate) fn find(
        &self,
        items: &impl Keyed,
        _hash: u32,
        mut is_wanted: impl FnMut(u32) -> bool,
    ) -> Option<u32> {
        let mut slot = self.head;
        while slot != NIL && !is_wanted(slot) {
            slot = items.next(slot);
        }
        (slot != NIL).then_some(slot)
    }

    pub(crate) fn insert(&mut self, items: &mut impl Keyed, slot: u32) {
        items.set_next(slot, core::mem::replace(&mut self.head, slot));
    }

    pub(crate) fn remove(&mut self, items: &mut impl Keyed, slot: u32) {
        let next = items.next(slot);
        match self.find(items, 0, |before| items.next(before) == slot) {
            Some(before) => items.set_next(before, next),
            None => self.head = next,
        }
    }
}
