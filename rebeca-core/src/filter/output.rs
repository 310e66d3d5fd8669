//! Writes filter code into a buffer that may be too short for it.

#[cfg(feature = "concepts")]
mod folding;

use crate::encoding::{Reader, Writer, varint_size};
use crate::filter::Filter;
use crate::filter::code::{AND, Node, OR};

/// A deeper filter is not rewritten.
const MOST_LEVELS: usize = 16;

/// A method that gives `None` has found no room, and has written nothing.
pub(crate) struct Output<'b> {
    buffer: &'b mut [u8],
    pub(super) length: usize,
    /// Closing a group leaves out what is constant.
    #[cfg(feature = "concepts")]
    folds: bool,
}

impl<'b> Output<'b> {
    pub(super) fn new(buffer: &'b mut [u8]) -> Self {
        Self {
            buffer,
            length: 0,
            #[cfg(feature = "concepts")]
            folds: false,
        }
    }

    #[cfg(feature = "merging")]
    pub(super) fn room(&self) -> usize {
        self.buffer.len() - self.length
    }

    /// The one node that was written, or `TRUE` for none.
    pub(super) fn finish(self) -> Filter<'b> {
        if self.length == 0 { Filter::TRUE } else { Filter(&self.buffer[..self.length]) }
    }

    fn take(&mut self, length: usize) -> Option<&mut [u8]> {
        let place = self.buffer.get_mut(self.length..self.length + length)?;
        self.length += length;
        Some(place)
    }

    pub(crate) fn copy(&mut self, code: &[u8]) -> Option<()> {
        self.take(code.len()).map(|place| place.copy_from_slice(code))
    }

    /// Writes a test of an attribute. `rest` gives what follows the name.
    #[cfg(any(feature = "merging", feature = "concepts"))]
    pub(crate) fn test(
        &mut self,
        opcode: u8,
        name: &[u8],
        rest: &dyn Fn(&mut Writer<'_>),
    ) -> Option<()> {
        let mut measure = Writer::new(&mut []);
        rest(&mut measure);
        let length = crate::encoding::prefixed_size(name.len()) + measure.length();
        let mut writer = Writer::new(self.take(1 + crate::encoding::prefixed_size(length))?);
        writer.byte(opcode);
        writer.varint(length as u64);
        writer.prefixed(name);
        rest(&mut writer);
        Some(())
    }

    /// Writes a predicate of any kind.
    #[cfg(any(feature = "components", feature = "concepts"))]
    pub(crate) fn node(&mut self, opcode: u8, content: &dyn Fn(&mut Writer<'_>)) -> Option<()> {
        let mut measure = Writer::new(&mut []);
        content(&mut measure);
        let size = 1 + crate::encoding::prefixed_size(measure.length());
        let mut writer = Writer::new(self.take(size)?);
        writer.byte(opcode);
        writer.varint(measure.length() as u64);
        content(&mut writer);
        Some(())
    }

    /// Copies a filter, with what `write` makes of each predicate, given as a node and as its code.
    /// Unlike the others, it may have written a part when it gives `None`.
    pub(super) fn rewrite(
        &mut self,
        filter: Filter<'_>,
        write: impl Fn(&mut Self, Node<'_>, &[u8]) -> Option<()>,
    ) -> Option<()> {
        // For each open group: the bytes of the filter that follow it, and where its output starts.
        let mut groups = heapless::Vec::<(usize, usize), MOST_LEVELS>::new();
        let mut reader = Reader(filter.0);
        while !reader.is_empty() {
            let before = reader.0;
            let (node, behind) = Node::enter(&mut reader)?;
            if matches!(node.opcode, AND | OR) {
                groups.push((behind, self.open(node.opcode)?)).ok()?;
            } else {
                write(self, node, &before[..before.len() - behind])?;
            }
            while let Some(&(_, first)) = groups.last().filter(|group| group.0 == reader.0.len()) {
                self.close(first);
                groups.pop();
            }
        }
        Some(())
    }

    fn longest_head(&self) -> usize {
        1 + varint_size(self.buffer.len().saturating_sub(2) as u64)
    }

    /// Starts an `AND` or an `OR`, and gives the place of its first child.
    pub(super) fn open(&mut self, opcode: u8) -> Option<usize> {
        self.take(self.longest_head())?[0] = opcode;
        Some(self.length)
    }

    /// Ends the group whose first child is at `first`. An only child takes the group's place.
    pub(super) fn close(&mut self, first: usize) {
        #[cfg(feature = "concepts")]
        if self.folds {
            self.fold_children(first);
        }
        let (start, length) = (first - self.longest_head(), self.length - first);
        let mut children = Reader(&self.buffer[first..self.length]);
        let mut place = start;
        if Node::read(&mut children).is_none() || !children.is_empty() {
            Writer::new(&mut self.buffer[start + 1..first]).varint(length as u64);
            place += 1 + varint_size(length as u64);
        }
        self.buffer.copy_within(first..self.length, place);
        self.length = place + length;
    }
}
