//! Puts simpler tests in the place of those that need a missing operator.

use super::range::Range;
use crate::filter::code::{AND, Node, PRESENT, Shape, Term};
use crate::filter::output::Output;
use crate::filter::{Filter, Operators};

impl Filter<'_> {
    /// Whether a broker with these operators can evaluate it.
    pub(crate) fn needs_only(self, operators: Operators) -> bool {
        operators.contains(Operators::BUILT)
            || self.nodes().all(|node| operators.contains(Operators::of(node.opcode)))
    }
}

/// `NOT` is at the predicates, so a wider predicate anywhere makes a wider filter.
#[inline(never)]
pub(super) fn write(
    filter: Filter<'_>,
    operators: Operators,
    output: &mut Output<'_>,
) -> Option<()> {
    output.rewrite(filter, |output, node, code| {
        match operators.contains(Operators::of(node.opcode)) {
            true => output.copy(code),
            false => write_stand_in(node, output),
        }
    })
}

/// A pattern needs a text with its prefix, and arithmetic needs its attributes.
fn write_stand_in(node: Node<'_>, output: &mut Output<'_>) -> Option<()> {
    let first = output.open(AND)?;
    if let Shape::Compute { terms, .. } = node.shape() {
        for term in terms {
            if let Term::Attribute(name) = term {
                output.test(PRESENT, name.0, &|_| {})?;
            }
        }
    } else if let Some((name, range)) = Range::of(node) {
        range.write(name, output)?;
    }
    output.close(first);
    Some(())
}
