//! The hull of some conjunctions: one conjunction that follows from each of them.

use super::Loss;
use super::range::Range;
use crate::encoding::Reader;
use crate::filter::code::{AND, Node, OR, Shape};
use crate::filter::output::Output;
use crate::filter::relation::budget::Budget;
use crate::filter::relation::operands::{Operand, Operands};
use crate::filter::{Filter, Operators};

/// Later conjuncts are left out of a hull.
pub(super) const MOST_CONJUNCTS: usize = 16;

/// The attribute of a node's first test.
pub(super) fn first_name(mut node: Node<'_>) -> Option<&[u8]> {
    while matches!(node.opcode, AND | OR) {
        node = Node::read(&mut Reader(node.content))?;
    }
    if let Shape::Test { name, .. } = node.shape() { Some(name.0) } else { None }
}

/// What a conjunction demands of an attribute. It looks into an `OR` of `AND`s, and no deeper.
fn range_in<'a>(code: &'a [u8], name: &[u8], budget: &'a Budget) -> Option<Range<'a>> {
    let of_test = |test: Operand<'a>| Range::of(test.node).filter(|it| it.0 == name).map(|it| it.1);
    let of_choice = |choice: Operand<'a>| {
        Operands::new(AND, choice.code, budget).filter_map(of_test).reduce(Range::and)
    };
    let of_conjunct = |conjunct: Operand<'a>| {
        let mut choices = Operands::new(OR, conjunct.code, budget);
        let first = of_choice(choices.next()?)?;
        choices.try_fold(first, |range, choice| Some(range.or(of_choice(choice)?)))
    };
    Operands::new(AND, code, budget).filter_map(of_conjunct).reduce(Range::and)
}

/// Writes as much of the hull as fits, from the first `most` conjuncts of `first`. `None` if that
/// is nothing.
pub(super) fn write<'a>(
    first: &'a [u8],
    others: impl Iterator<Item = &'a [u8]> + Clone,
    most: usize,
    operators: Operators,
    budget: &'a Budget,
    output: &mut Output<'_>,
) -> Option<Loss> {
    let start = output.open(AND)?;
    let mut loss = Loss::NONE;
    let conjuncts = Operands::new(AND, first, budget).take(most);
    for (at, conjunct) in conjuncts.clone().enumerate() {
        let is_in = |other| Operands::new(AND, other, budget).any(|it| it.code == conjunct.code);
        let is_kept = !Range::of(conjunct.node).is_some_and(|(_, range)| range.has_bounds())
            && Filter(conjunct.code).needs_only(operators)
            && others.clone().all(is_in)
            && output.copy(conjunct.code).is_some();
        let Some(name) = first_name(conjunct.node) else {
            loss += if is_kept { Loss::NONE } else { Loss::BOUNDS };
            continue;
        };
        if conjuncts.clone().take(at).any(|earlier| first_name(earlier.node) == Some(name)) {
            continue;
        }
        let range = range_in(first, name, budget).and_then(|own| {
            others.clone().try_fold(own, |range, other| {
                let other = range_in(other, name, budget)?;
                loss += range.loss(other);
                Some(range.or(other))
            })
        });
        loss += match range {
            _ if is_kept && !range.is_some_and(|range| range.has_bounds()) => Loss::NONE,
            Some(range) => range.write(name, output).map_or(Loss::NO_ROOM, |()| Loss::NONE),
            None => Loss::BOUNDS,
        };
    }
    (output.length > start).then(|| output.close(start)).map(|()| loss)
}
