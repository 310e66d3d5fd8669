//! A queue of slot numbers in which each stands at most once.

use super::{Block, Chains, Size};

const HEAD: u32 = 0;

pub(crate) struct Worklist<'m>(Chains<'m>);

impl<'m> Worklist<'m> {
    pub(crate) const fn size(slots: u32) -> Size {
        Chains::size(slots + 1)
    }

    pub(crate) fn new(block: &mut Block<'m>, slots: u32) -> Self {
        let mut chains = Chains::new(block, slots + 1);
        chains.grow(slots);
        Self(chains)
    }

    /// A list that takes a slot only after `grow`, and so touches no more memory than it needs.
    #[cfg(feature = "sessions")]
    pub(crate) fn growing(block: &mut Block<'m>, slots: u32) -> Self {
        let mut chains = Chains::new(block, slots + 1);
        chains.grow(HEAD);
        Self(chains)
    }

    #[cfg(feature = "sessions")]
    pub(crate) fn grow(&mut self, slot: usize) {
        self.0.grow(slot as u32 + 1);
    }

    /// Moves all of another list here.
    #[cfg(feature = "sessions")]
    #[inline]
    pub(crate) fn append(&mut self, other: &mut Self) {
        while let Some(slot) = other.pop() {
            self.insert(slot);
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_alone(HEAD)
    }

    /// Appends the slot, unless it has a place already.
    #[inline]
    pub(crate) fn insert(&mut self, slot: usize) {
        let hook = slot as u32 + 1;
        if self.0.is_alone(hook) {
            self.0.push_back(HEAD, hook);
        }
    }

    pub(crate) fn contains(&self, slot: usize) -> bool {
        !self.0.is_alone(slot as u32 + 1)
    }

    pub(crate) fn remove(&mut self, slot: usize) {
        self.0.unlink(slot as u32 + 1);
    }

    pub(crate) fn first(&self) -> Option<usize> {
        self.0.next(HEAD).checked_sub(1).map(|slot| slot as usize)
    }

    pub(crate) fn pop(&mut self) -> Option<usize> {
        self.first().inspect(|&slot| self.remove(slot))
    }

    /// The slot after one that is in the list. A loop that uses it may remove what it has passed.
    pub(crate) fn after(&self, slot: usize) -> Option<usize> {
        self.0.next(slot as u32 + 1).checked_sub(1).map(|slot| slot as usize)
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter(HEAD).map(|hook| hook as usize - 1)
    }
}
