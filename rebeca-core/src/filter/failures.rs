//! Which tests of a filter keep a notification from matching it.

use super::Filter;
use super::code::{AND, Node, OR, Shape, Term, Test};
use crate::encoding::Reader;
use crate::notification::{Attributes, Text, Value};

impl<'a> Filter<'a> {
    /// The tests that are not true, apart from those in a part that is true all the same. There are
    /// none if it matches.
    #[doc(hidden)]
    pub fn failures(self, attributes: Attributes<'_>) -> impl Iterator<Item = Filter<'a>> {
        let mut rest = self.0;
        core::iter::from_fn(move || {
            loop {
                let mut reader = Reader(rest);
                let node = Node::read(&mut reader)?;
                let (code, after) = rest.split_at(rest.len() - reader.0.len());
                rest = after;
                if node.holds(|predicate| predicate.is_true(attributes)) {
                    continue;
                } else if !matches!(node.opcode, AND | OR) || node.content.is_empty() {
                    return Some(Filter(code));
                }
                // Its children come next, and behind them what follows it.
                rest = &self.0[self.0.len() - after.len() - node.content.len()..];
            }
        })
    }

    /// Of a single test: the attributes that it reads, each with a value that it is compared with, if
    /// there is one. A pattern counts as an empty text.
    #[doc(hidden)]
    pub fn operands(self) -> impl Iterator<Item = (Text<'a>, Option<Value<'a>>)> {
        let (single, terms) = match self.root().shape() {
            Shape::Test { name, test, .. } => {
                let literal = match test {
                    Test::Compare(_, literal) => Some(literal),
                    Test::In(mut members) => members.next(),
                    Test::Like(_) | Test::Matches(_) => Some(Value::Text(Text(&[]))),
                    Test::Present => None,
                };
                (Some((name, literal)), None)
            }
            Shape::Compute { terms, .. } => (None, Some(terms)),
            _ => (None, None),
        };
        let named = |term| if let Term::Attribute(name) = term { Some((name, None)) } else { None };
        single.into_iter().chain(terms.into_iter().flatten().filter_map(named))
    }
}
