//! Puts simpler tests in the place of those that need a missing operator.

use super::range::Range;
use crate::encoding::Reader;
use crate::filter::code::{AND, Node, PRESENT, Shape, Term};
use crate::filter::output::{Output, enter};
use crate::filter::{Filter, Operators};

impl Filter<'_> {
    /// Whether a broker with these operators can evaluate it.
    pub(crate) fn needs_only(self, operators: Operators) -> bool {
        let mut reader = Reader(self.0);
        operators.contains(Operators::BUILT)
            || core::iter::from_fn(|| enter(&mut reader))
                .all(|(node, _)| operators.contains(Operators::of(node.opcode)))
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
