//! Circular lists over numbered hooks. Leaving a list and moving a whole one take constant time.

use super::{Block, Size, Stored, Table, push_with};

/// A place in a list. A list is named by a hook of its own, its head, that stands for no item.
pub(crate) type Hook = u32;

#[derive(Clone, Copy)]
struct Neighbors {
    previous: Stored,
    next: Stored,
}

pub(crate) struct Chains<'m>(Table<'m, Neighbors>);

impl<'m> Chains<'m> {
    pub(crate) const fn size(hooks: u32) -> Size {
        Size::table::<Neighbors>(hooks)
    }

    pub(crate) fn new(block: &mut Block<'m>, hooks: u32) -> Self {
        assert!(Stored::try_from(hooks).is_ok());
        Self(block.table(hooks))
    }

    /// Makes the hooks up to `last` usable. New ones are alone: in no list, or an empty one's head.
    pub(crate) fn grow(&mut self, last: Hook) {
        while self.0.len() <= last as usize {
            let hook = self.0.len() as Stored;
            push_with(self.0, || Neighbors { previous: hook, next: hook });
        }
    }

    #[inline]
    pub(crate) fn next(&self, hook: Hook) -> Hook {
        self.0[hook as usize].next as Hook
    }

    #[inline]
    fn previous(&self, hook: Hook) -> Hook {
        self.0[hook as usize].previous as Hook
    }

    #[inline]
    pub(crate) fn is_alone(&self, hook: Hook) -> bool {
        self.next(hook) == hook
    }

    #[inline]
    pub(crate) fn first(&self, head: Hook) -> Option<Hook> {
        Some(self.next(head)).filter(|&first| first != head)
    }

    #[inline]
    fn join(&mut self, previous: Hook, next: Hook) {
        self.0[previous as usize].next = next as Stored;
        self.0[next as usize].previous = previous as Stored;
    }

    /// Takes `hook` out of the list that it is in, if any.
    pub(crate) fn unlink(&mut self, hook: Hook) {
        self.join(self.previous(hook), self.next(hook));
        self.join(hook, hook);
    }

    /// Moves `hook` from wherever it is to the front of a list.
    pub(crate) fn push_front(&mut self, head: Hook, hook: Hook) {
        self.unlink(hook);
        self.join(hook, self.next(head));
        self.join(head, hook);
    }

    /// Moves `hook` from wherever it is to the back of a list.
    pub(crate) fn push_back(&mut self, head: Hook, hook: Hook) {
        self.unlink(hook);
        self.join(self.previous(head), hook);
        self.join(hook, head);
    }

    /// Moves all of the list `from` to just before `place`: to a list's back, if that is its head.
    pub(crate) fn splice(&mut self, place: Hook, from: Hook) {
        let (first, last) = (self.next(from), self.previous(from));
        if first != from {
            self.join(from, from);
            self.join(self.previous(place), first);
            self.join(last, place);
        }
    }

    #[cfg(feature = "advertisements")]
    pub(crate) fn iter_back(&self, head: Hook) -> impl Iterator<Item = Hook> {
        let mut hook = head;
        core::iter::from_fn(move || {
            hook = Some(self.previous(hook)).filter(|&previous| previous != head)?;
            Some(hook)
        })
    }

    pub(crate) fn iter(&self, head: Hook) -> impl Iterator<Item = Hook> + Clone {
        let mut hook = head;
        core::iter::from_fn(move || {
            hook = Some(self.next(hook)).filter(|&next| next != head)?;
            Some(hook)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::test_block;

    #[test]
    fn hooks_move_between_lists_singly_and_together() {
        let mut chains = Chains::new(&mut test_block(Chains::size(6)), 6);
        let list = |chains: &Chains, head| chains.iter(head).collect::<Vec<_>>();
        chains.grow(5);
        (2..6).for_each(|hook| chains.push_back(0, hook));
        chains.push_front(1, 3);
        chains.push_front(1, 5);
        assert_eq!((list(&chains, 0), list(&chains, 1)), (vec![2, 4], vec![5, 3]));
        chains.splice(4, 1);
        chains.splice(4, 1);
        assert_eq!((list(&chains, 0), chains.first(1)), (vec![2, 5, 3, 4], None));
        chains.unlink(2);
        assert!(chains.is_alone(2));
    }
}
