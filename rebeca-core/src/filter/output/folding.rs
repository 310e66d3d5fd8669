//! Rewrites the predicates of a filter, and leaves out what that makes constant.

use super::Output;
use crate::encoding::Reader;
use crate::filter::code::{AND, Node, OR};
use crate::filter::{Filter, MAX_CODE};

/// Writes what a predicate becomes, which it is given as a node and as its code.
type Rewriter<'r> = &'r dyn Fn(&mut Output<'_>, Node<'_>, &[u8]) -> Option<()>;

impl Filter<'_> {
    /// `None` if the result does not fit the buffer, or the limits of a filter.
    pub(crate) fn fold<'b>(self, buffer: &'b mut [u8], write: Rewriter<'_>) -> Option<Filter<'b>> {
        let room = buffer.len().min(MAX_CODE);
        let mut output = Output { folds: true, ..Output::new(&mut buffer[..room]) };
        output.rewrite(self, write)?;
        Filter::from_code(output.finish().0).ok()
    }
}

impl Output<'_> {
    /// Writes an `AND` or an `OR` of what `children` writes.
    pub(crate) fn group(
        &mut self,
        opcode: u8,
        children: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<()> {
        let first = self.open(opcode)?;
        children(self).map(|()| self.close(first))
    }

    /// Of the open group's children, one that settles it is left alone, and one of its own kind gives way
    /// to those below it. A constant is a group without children.
    pub(super) fn fold_children(&mut self, first: usize) {
        let (opcode, end) = (self.buffer[first - self.longest_head()], self.length);
        let mut from = first;
        self.length = first;
        while let mut reader = Reader(&self.buffer[from..end])
            && let Some(child) = Node::read(&mut reader)
        {
            let (next, is_alike) = (end - reader.0.len(), child.opcode == opcode);
            let settles = matches!(child.opcode, AND | OR) && !is_alike && child.content.is_empty();
            let kept = if is_alike { next - child.content.len() } else { from }..next;
            let place = if settles { first } else { self.length };
            self.length = place + kept.len();
            self.buffer.copy_within(kept, place);
            from = if settles { end } else { next };
        }
    }
}
