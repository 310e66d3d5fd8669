//! The letters that wait for a link or for the program, oldest first, in one buffer for all.
//!
//! The oldest make way for a new one. So a link that takes none holds up no other, and none needs a timer.

use super::Letter;
use crate::limits::Limits;
use crate::memory::{Block, Bytes, Size};

/// Before each letter: where it goes, and its length.
const LABEL: usize = 4;
/// So many of the longest letters fit.
const LETTERS: usize = 4;

#[derive(Default)]
pub(crate) struct Mailbox<'m> {
    bytes: Bytes<'m>,
    length: usize,
}

impl<'m> Mailbox<'m> {
    /// In the place of a link's slot: the broker's own program.
    pub(crate) const OWN: usize = 0xffff;

    fn capacity(limits: &Limits) -> usize {
        (limits.frame_bytes as usize + LABEL).saturating_mul(LETTERS)
    }

    pub(crate) fn size(limits: &Limits) -> Size {
        Size::bytes(Self::capacity(limits))
    }

    pub(crate) fn new(block: &mut Block<'m>, limits: &Limits) -> Self {
        Self { bytes: Bytes::new(block, Self::capacity(limits)), length: 0 }
    }

    /// Where the letter at a place goes, and its bytes.
    #[inline(never)]
    fn at(&self, place: usize) -> Option<(usize, &[u8])> {
        let (&[a, b, c, d], rest) = self.bytes.get(place..self.length).split_first_chunk()?;
        Some((u16::from_le_bytes([a, b]).into(), rest.get(..u16::from_le_bytes([c, d]).into())?))
    }

    /// The oldest letter for a link that starts so, and its place.
    #[inline(never)]
    fn find(&self, to: usize, start: &[u8]) -> Option<(usize, &[u8])> {
        let mut place = 0;
        loop {
            match self.at(place)? {
                (it, letter) if it == to && letter.starts_with(start) => {
                    return Some((place, letter));
                }
                (_, letter) => place += LABEL + letter.len(),
            }
        }
    }

    /// The oldest letter for a link, and its place.
    pub(crate) fn first(&self, to: usize) -> Option<(usize, &[u8])> {
        self.find(to, &[])
    }

    #[inline(never)]
    pub(crate) fn remove(&mut self, place: usize) {
        let size = self.at(place).map_or(0, |it| LABEL + it.1.len());
        self.bytes.get_mut(place..self.length).copy_within(size.., 0);
        self.length -= size;
    }

    /// Room for a letter that is no longer than the broker's frames. `post` may follow.
    #[inline(never)]
    pub(crate) fn draft(&mut self, most: usize) -> &mut [u8] {
        while self.length > 0 && self.length + LABEL + most > self.bytes.capacity() {
            self.remove(0);
        }
        self.bytes.get_mut(self.length + LABEL..self.length + LABEL + most)
    }

    /// Keeps the start of the draft, unless it repeats a letter that still waits.
    #[inline(never)]
    pub(crate) fn post(&mut self, to: usize, length: usize) {
        let start = self.length + LABEL;
        if self.find(to, self.bytes.get(start..start + Letter::IDENTITY)).is_none() {
            let label = (length as u32) << 16 | to as u32;
            self.bytes.get_mut(self.length..start).copy_from_slice(&label.to_le_bytes());
            self.length = start + length;
        }
    }
}
