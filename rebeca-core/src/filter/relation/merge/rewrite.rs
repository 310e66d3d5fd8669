//! Puts simpler tests in the place of those that need a missing operator.

use heapless::Vec;

use super::range::Range;
use crate::encoding::Reader;
use crate::filter::code::{AND, Node, OR, PRESENT, Shape, Term};
use crate::filter::output::{Output, enter};
use crate::filter::{Filter, Operators};

/// A deeper filter is left to the hull.
const MOST_LEVELS: usize = 16;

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
    // For each open group: the bytes of the filter that follow it, and where its output starts.
    let mut groups = Vec::<(usize, usize), MOST_LEVELS>::new();
    let mut reader = Reader(filter.0);
    while !reader.is_empty() {
        let before = reader.0;
        let (node, behind) = enter(&mut reader)?;
        if matches!(node.opcode, AND | OR) {
            groups.push((behind, output.open(node.opcode)?)).ok()?;
        } else if operators.contains(Operators::of(node.opcode)) {
            output.copy(&before[..before.len() - behind])?;
        } else {
            write_stand_in(node, output)?;
        }
        while let Some(&(_, first)) = groups.last().filter(|group| group.0 == reader.0.len()) {
            output.close(first);
            groups.pop();
        }
    }
    Some(())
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
