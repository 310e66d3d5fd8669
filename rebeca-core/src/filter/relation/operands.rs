//! Reads any node as a flat `AND` or a flat `OR`.

use super::budget::Budget;
use crate::encoding::Reader;
use crate::filter::code::{AND, Node, OR};

/// The nodes that `opcode` joins, however they are bracketed. Any other node is its own operand.
#[derive(Clone)]
pub(super) struct Operands<'a> {
    /// Whole nodes that have not been read.
    pub(super) rest: &'a [u8],
    opcode: u8,
    budget: &'a Budget,
}

/// A node, and the bytes that it was read from.
#[derive(Clone, Copy)]
pub(super) struct Operand<'a> {
    pub(super) node: Node<'a>,
    pub(super) code: &'a [u8],
}

impl Operand<'_> {
    #[inline]
    pub(super) fn is_group(self) -> bool {
        matches!(self.node.opcode, AND | OR)
    }
}

impl<'a> Operands<'a> {
    #[inline]
    pub(super) fn new(opcode: u8, code: &'a [u8], budget: &'a Budget) -> Self {
        Self { rest: code, opcode, budget }
    }
}

impl<'a> Iterator for Operands<'a> {
    type Item = Operand<'a>;

    #[inline]
    fn next(&mut self) -> Option<Operand<'a>> {
        while self.budget.spend(1) {
            let mut reader = Reader(self.rest);
            let node = Node::read(&mut reader)?;
            let length = self.rest.len() - reader.0.len();
            if node.opcode != self.opcode {
                return Some(Operand { node, code: self.rest.split_off(..length)? });
            }
            // In prefix order, passing a group's head leaves its children and then its siblings.
            self.rest = self.rest.get(length - node.content.len()..)?;
        }
        None
    }
}
