//! Joins filters by `AND`, and leaves out their tests of some attributes.

use super::Filter;
use super::code::{AND, Node, Shape, Term};
use super::output::Output;

type Names<'n> = &'n dyn Fn(&[u8]) -> bool;

/// A call may read any attribute.
fn mentions(node: Node<'_>, names: Names<'_>) -> bool {
    match node.shape() {
        Shape::Test { name, .. } => names(name.0),
        Shape::Compute { mut terms, .. } => {
            terms.any(|term| matches!(term, Term::Attribute(name) if names(name.0)))
        }
        Shape::Later => true,
        Shape::And | Shape::Or => false,
    }
}

impl Filter<'_> {
    /// Whether it tests one of these attributes, or calls a function.
    pub(crate) fn mentions(self, names: Names<'_>) -> bool {
        self.nodes().any(|node| mentions(node, names))
    }
}

pub(crate) struct Conjunction<'b> {
    output: Output<'b>,
    first: Option<usize>,
}

impl<'b> Conjunction<'b> {
    pub(crate) fn new(buffer: &'b mut [u8]) -> Self {
        let mut output = Output::new(buffer);
        Self { first: output.open(AND), output }
    }

    /// Adds a filter whose tests of the `unknown` attributes count as true. `NOT` is at the tests, so
    /// that can only widen it. False if there is no room, and it is left out.
    pub(crate) fn add(&mut self, filter: Filter<'_>, unknown: Names<'_>) -> bool {
        let before = self.output.length;
        let is_added = self.first.is_some() && self.write(filter, unknown).is_some();
        if !is_added {
            self.output.length = before;
        }
        is_added
    }

    fn write(&mut self, filter: Filter<'_>, unknown: Names<'_>) -> Option<()> {
        if !filter.mentions(unknown) {
            let root = filter.root();
            return self.output.copy(if root.opcode == AND { root.content } else { filter.0 });
        }
        self.output.rewrite(filter, |output, node, code| {
            output.copy(if mentions(node, unknown) { Filter::TRUE.0 } else { code })
        })
    }

    /// `TRUE` if the result is past the limits of a filter.
    pub(crate) fn finish(mut self) -> Filter<'b> {
        self.first.into_iter().for_each(|first| self.output.close(first));
        Filter::from_code(self.output.finish().0).unwrap_or(Filter::TRUE)
    }
}
