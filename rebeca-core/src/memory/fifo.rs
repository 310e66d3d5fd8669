//! A queue of bytes in which every piece that was pushed lies in one stretch and stays in place.

use super::{Block, Bytes};

/// The content is `read..write`, then `0..wrapped`. An empty queue starts over at the front, so
/// one that keeps up touches only its first pages.
#[derive(Default)]
pub(crate) struct Fifo<'m> {
    bytes: Bytes<'m>,
    read: usize,
    write: usize,
    wrapped: usize,
}

impl<'m> Fifo<'m> {
    /// Takes `Size::bytes(capacity)`.
    pub(crate) fn new(block: &mut Block<'m>, capacity: usize) -> Self {
        Self { bytes: Bytes::new(block, capacity), read: 0, write: 0, wrapped: 0 }
    }

    pub(crate) fn capacity(&self) -> usize {
        self.bytes.capacity()
    }

    pub(crate) fn len(&self) -> usize {
        self.write - self.read + self.wrapped
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.read == self.write
    }

    pub(crate) fn clear(&mut self) {
        (self.read, self.write, self.wrapped) = (0, 0, 0);
    }

    /// The longest piece that `push` would take.
    pub(crate) fn room(&self) -> usize {
        match self.wrapped {
            0 => self.read.max(self.capacity() - self.write),
            wrapped => self.read - wrapped,
        }
    }

    /// Appends `length` bytes, for the caller to fill.
    #[inline]
    pub(crate) fn push(&mut self, length: usize) -> Option<&mut [u8]> {
        let end = if self.wrapped == 0 && length <= self.capacity() - self.write {
            &mut self.write
        } else if length <= self.read - self.wrapped {
            &mut self.wrapped
        } else {
            return None;
        };
        *end += length;
        Some(self.bytes.get_mut(*end - length..*end))
    }

    /// Appends bytes of a stream, in two pieces if they reach past the end. A queue that only
    /// grows this way has room for its whole capacity. False if they do not fit.
    pub(crate) fn extend(&mut self, bytes: &[u8]) -> bool {
        let at_end = if self.wrapped == 0 { self.capacity() - self.write } else { 0 };
        let (first, second) = bytes.split_at(at_end.min(bytes.len()));
        bytes.len() <= self.capacity() - self.len()
            && [first, second].into_iter().all(|piece| {
                self.push(piece.len()).map(|place| place.copy_from_slice(piece)).is_some()
            })
    }

    /// The oldest stretch of the content: one or more whole pieces, less what was popped.
    #[inline]
    pub(crate) fn front(&self) -> &[u8] {
        self.bytes.get(self.read..self.write)
    }

    /// The stretch of the content that starts so many bytes into it.
    #[cfg(feature = "reliable")]
    pub(crate) fn behind(&self, offset: usize) -> &[u8] {
        match offset.checked_sub(self.write - self.read) {
            None => self.bytes.get(self.read + offset..self.write),
            Some(rest) => self.bytes.get(rest..self.wrapped),
        }
    }

    /// Removes the first `length` bytes of `front`.
    #[inline]
    pub(crate) fn pop(&mut self, length: usize) {
        assert!(length <= self.write - self.read);
        self.read += length;
        if self.read == self.write {
            (self.read, self.write, self.wrapped) = (0, self.wrapped, 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use proptest::prelude::*;

    use super::*;
    use crate::memory::{Size, test_block};

    fn fifo() -> Fifo<'static> {
        Fifo::new(&mut test_block(Size::bytes(50)), 50)
    }

    proptest! {
        #![proptest_config(crate::seeded::config(256))]

        #[test]
        fn pieces_come_out_whole_and_in_order(steps in prop::collection::vec(0..60usize, 0..200)) {
            let (mut fifo, mut model) = (fifo(), VecDeque::<Vec<u8>>::new());
            for (mark, step) in steps.into_iter().enumerate() {
                if step % 2 == 0 {
                    let (piece, room) = (vec![mark as u8; step / 2 + 1], fifo.room());
                    let pushed = fifo.push(piece.len()).map(|place| place.copy_from_slice(&piece));
                    prop_assert_eq!(pushed.is_some(), piece.len() <= room);
                    model.extend(pushed.map(|()| piece));
                } else if let Some(piece) = model.pop_front() {
                    prop_assert!(fifo.front().starts_with(&piece));
                    fifo.pop(piece.len());
                }
                prop_assert_eq!(fifo.len(), model.iter().map(Vec::len).sum::<usize>());
                prop_assert_eq!(fifo.room() == 50, model.is_empty());
            }
        }

        #[test]
        fn extending_uses_every_byte(steps in prop::collection::vec((0..30usize, 0..30usize), 0..99)) {
            let (mut fifo, mut model) = (fifo(), Vec::new());
            for (mark, (added, taken)) in steps.into_iter().enumerate() {
                let (piece, fits) = (vec![mark as u8; added], model.len() + added <= 50);
                prop_assert_eq!(fifo.extend(&piece), fits);
                model.extend(piece.iter().filter(|_| fits));
                prop_assert_eq!(fifo.len(), model.len());
                prop_assert!(model.starts_with(fifo.front()));
                fifo.pop(model.drain(..taken.min(fifo.front().len())).count());
            }
        }
    }
}
