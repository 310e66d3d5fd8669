//! The code as it grows in the caller's buffer.
//!
//! A node gets its header once its content is complete, which moves that content. So a byte moves
//! a few times for each level around it, and levels are limited.

use super::error::{Fault, Parsed};
use crate::encoding::{Reader, Writer};
use crate::filter::code::{AND, Node, OR};
use crate::filter::{MAX_CODE, MAX_NESTING};

/// A complete condition, from `start` to the end of the output.
#[derive(Clone, Copy)]
pub(super) struct Condition {
    start: u16,
    /// `AND` or `OR` if these are the children of one, none or several. Its header is held back,
    /// since it may yet merge into a parent of its own kind.
    group: Option<u8>,
    /// The levels of groups that have their headers.
    depth: u8,
}

impl Condition {
    pub(super) fn predicate(start: usize) -> Self {
        Self { start: start as u16, group: None, depth: 0 }
    }

    pub(super) fn constant(start: usize, truth: bool) -> Self {
        Self { group: Some(if truth { AND } else { OR }), ..Self::predicate(start) }
    }
}

/// The children so far of a group that is still open. Two are on the stack for each parenthesis.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub(super) struct Children {
    start: u16,
    depth: u8,
}

impl Children {
    pub(super) fn at(start: usize) -> Self {
        Self { start: start as u16, depth: 0 }
    }
}

pub(super) struct Output<'a> {
    buffer: &'a mut [u8],
    length: usize,
}

impl<'a> Output<'a> {
    pub(super) fn new(buffer: &'a mut [u8]) -> Self {
        Self { buffer, length: 0 }
    }

    pub(super) fn length(&self) -> usize {
        self.length
    }

    pub(super) fn since(&self, start: usize) -> &[u8] {
        &self.buffer[start..self.length]
    }

    pub(super) fn truncate(&mut self, length: usize) {
        self.length = length;
    }

    pub(super) fn append(&mut self, write: impl FnOnce(&mut Writer<'_>)) -> Parsed<()> {
        let mut writer = Writer::new(&mut self.buffer[self.length..]);
        write(&mut writer);
        let added = writer.length();
        self.grow(added)
    }

    fn grow(&mut self, added: usize) -> Parsed<()> {
        let length = self.length.saturating_add(added);
        if length > MAX_CODE {
            return Err(Fault::LONG_CODE);
        }
        if length > self.buffer.len() {
            return Err(Fault::SMALL_BUFFER);
        }
        self.length = length;
        Ok(())
    }

    pub(super) fn insert(&mut self, at: usize, bytes: &[u8]) -> Parsed<()> {
        let end = self.length;
        self.grow(bytes.len())?;
        self.buffer.copy_within(at..end, at + bytes.len());
        self.buffer[at..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    /// Makes everything from `start` on the content of a node.
    pub(super) fn wrap(&mut self, start: usize, opcode: u8) -> Parsed<()> {
        // Any length up to `MAX_CODE` fits three bytes.
        let mut header = [0; 4];
        let mut writer = Writer::new(&mut header);
        writer.byte(opcode);
        writer.varint((self.length - start) as u64);
        self.insert(start, writer.finish().ok_or(Fault::LONG_CODE)?)
    }

    /// Adds a child to an open `AND` or `OR`.
    pub(super) fn add(&mut self, group: u8, to: &mut Children, child: Condition) -> Parsed<()> {
        let depth = if child.group == Some(group) { child.depth } else { self.seal(child)? };
        to.depth = depth.max(to.depth);
        Ok(())
    }

    /// Ends an `AND` or `OR` with its last child. A group of one child is that child.
    pub(super) fn close(
        &mut self,
        group: u8,
        mut children: Children,
        last: Condition,
    ) -> Parsed<Condition> {
        if last.start == children.start {
            return Ok(last);
        }
        self.add(group, &mut children, last)?;
        let Children { start, depth } = children;
        let mut reader = Reader(self.since(start.into()));
        // There is only one if the others were like the `TRUE` of `x AND TRUE`.
        match Node::read(&mut reader).filter(|_| reader.is_empty()) {
            None => Ok(Condition { start, group: Some(group), depth }),
            Some(Node { opcode: opcode @ (AND | OR), content }) => {
                let content = self.length - content.len()..self.length;
                self.length = usize::from(start) + content.len();
                self.buffer.copy_within(content, start.into());
                Ok(Condition { start, group: Some(opcode), depth: depth - 1 })
            }
            Some(_) => Ok(Condition::predicate(start.into())),
        }
    }

    /// Makes the condition one node, and gives its levels.
    pub(super) fn seal(&mut self, condition: Condition) -> Parsed<u8> {
        let Some(group) = condition.group else { return Ok(0) };
        if usize::from(condition.depth) == MAX_NESTING {
            return Err(Fault::DEEP_GROUPS);
        }
        self.wrap(condition.start.into(), group)?;
        Ok(condition.depth + 1)
    }

    pub(super) fn finish(self) -> &'a [u8] {
        &self.buffer[..self.length]
    }
}
