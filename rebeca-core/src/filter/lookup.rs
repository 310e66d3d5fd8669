//! Filters and arithmetic whose names stand for the attributes of several notifications.

use super::code::{AND, Node, Shape, Term, Terms};
use super::{Filter, arithmetic};
use crate::encoding::Reader;
use crate::notification::Value;

/// Gives the value that a name stands for.
pub(crate) type Lookup<'l, 'a> = &'l dyn Fn(&[u8]) -> Option<Value<'a>>;

/// Whether a filter without calls is true.
pub(crate) fn holds<'a>(filter: Filter<'a>, find: Lookup<'_, 'a>) -> bool {
    filter.root().holds(|predicate| match predicate.shape() {
        Shape::Test { name, test, negated } => test.truth(find(name.0)) == Some(!negated),
        Shape::Compute { comparison, terms, negated } => arithmetic::first_values(terms, find)
            .is_some_and(|[left, right]| comparison.holds(left, right) != negated),
        _ => true,
    })
}

/// The value of one side of a comparison, unless that is unknown.
pub(crate) fn value<'a>(terms: &'a [u8], find: Lookup<'_, 'a>) -> Option<Value<'a>> {
    arithmetic::first_values(Terms(Reader(terms)), find).map(|[value]| value)
}

pub(crate) fn names_in_terms(terms: &[u8]) -> impl Iterator<Item = &[u8]> {
    Terms(Reader(terms))
        .filter_map(|term| if let Term::Attribute(name) = term { Some(name.0) } else { None })
}

/// The name that is all of these terms, if one is.
pub(crate) fn lone_name(terms: &[u8]) -> Option<&[u8]> {
    names_in_terms(terms).next().filter(|_| Terms(Reader(terms)).count() == 1)
}

/// Every name that a filter tests, as often as it does.
pub(crate) fn names(filter: Filter<'_>) -> impl Iterator<Item = &[u8]> {
    filter.nodes().flat_map(|node| {
        let (name, terms) = match node.shape() {
            Shape::Test { name, .. } => (Some(name.0), &[][..]),
            Shape::Compute { terms, .. } => (None, terms.0.0),
            _ => (None, &[][..]),
        };
        name.into_iter().chain(names_in_terms(terms))
    })
}

/// The filters that all have to be true for this one to be.
pub(crate) fn conjuncts(filter: Filter<'_>) -> impl Iterator<Item = Filter<'_>> + Clone {
    let root = filter.root();
    let mut reader = Reader(if root.opcode == AND { root.content } else { filter.0 });
    core::iter::from_fn(move || {
        let before = reader.0;
        Node::read(&mut reader)?;
        Some(Filter(&before[..before.len() - reader.0.len()]))
    })
}
