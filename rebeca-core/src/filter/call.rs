//! Calls of users' functions. Their nodes are ignorable, so to everything but a broker that has the
//! function they are predicates of a later version: true when evaluated, opaque to the relations.

use super::code::{CALL, Comparison, NEGATED, Node, TERM_ATTRIBUTE, TERM_LITERAL, Terms};
use super::{Filter, MAX_ARGUMENTS, check};
use crate::encoding::Reader;
use crate::notification::{Text, Value};

/// A call of a function in a filter. Its result is compared with a value.
#[derive(Clone, Debug)]
#[cfg_attr(not(any(test, feature = "printer", feature = "plugins")), expect(dead_code))]
pub struct Call<'a> {
    /// The function's name.
    pub name: Text<'a>,
    /// How many arguments it is given.
    pub arguments: usize,
    /// The arguments, and more.
    pub(super) terms: Terms<'a>,
    pub(super) comparison: Comparison,
    pub(super) value: Value<'a>,
    pub(super) negated: bool,
}

impl<'a> Call<'a> {
    /// Checks the node, which the checker has not: a broker that ignores it passes it on as it is.
    #[inline]
    pub(crate) fn read(node: Node<'a>) -> Option<Self> {
        if node.opcode & !NEGATED == CALL { Self::read_content(node) } else { None }
    }

    fn read_content(node: Node<'a>) -> Option<Self> {
        let reader = &mut Reader(node.content);
        let comparison = Comparison::from_byte(reader.byte()?)?;
        let name = check::check_name(reader).ok()?;
        let (terms, negated) = (Terms(*reader), node.opcode & NEGATED != 0);
        for arguments in 0..=MAX_ARGUMENTS {
            match reader.byte()? {
                TERM_ATTRIBUTE => _ = check::check_name(reader).ok()?,
                TERM_LITERAL => {
                    let value = check::check_literal(reader).ok()?;
                    if reader.is_empty() {
                        return Some(Self { name, arguments, terms, comparison, value, negated });
                    }
                }
                _ => return None,
            }
        }
        None
    }
}

#[cfg(feature = "plugins")]
impl<'a> Call<'a> {
    /// The arguments for these attributes. `None` is one that is missing or NaN.
    pub(crate) fn values(
        &self,
        attributes: crate::notification::Attributes<'a>,
    ) -> impl Iterator<Item = Option<Value<'a>>> {
        use super::code::Term;
        self.terms.clone().take(self.arguments).map(move |term| match term {
            Term::Attribute(name) => attributes.find(name.0).filter(|value| !value.is_nan()),
            Term::Literal(value) => Some(value),
            Term::Negate | Term::Apply(_) => None,
        })
    }

    /// Whether the node is true for this result.
    pub(crate) fn accepts(&self, result: Value<'_>) -> bool {
        !result.is_nan() && self.comparison.holds(result, self.value) != self.negated
    }
}

impl<'a> Filter<'a> {
    /// Its calls of functions. Only a broker that has the function can tell whether one holds.
    pub fn calls(self) -> impl Iterator<Item = Call<'a>> {
        self.call_nodes().filter_map(Call::read)
    }

    #[cfg(not(feature = "plugins"))]
    pub(crate) fn has_calls(self) -> bool {
        self.call_nodes().next().is_some()
    }

    pub(crate) fn call_nodes(self) -> impl Iterator<Item = Node<'a>> {
        self.nodes().filter(|node| node.opcode & !NEGATED == CALL)
    }
}

/// Such as "`near` with 2 arguments".
impl core::fmt::Display for Call<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        let (name, count) = (self.name.as_str().escape_debug(), self.arguments);
        write!(f, "`{name}` with {count} argument{}", if count == 1 { "" } else { "s" })
    }
}
