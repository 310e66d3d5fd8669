//! Makes one filter of several and of simple tests, without the parser.

use super::Filter;
use super::code::{
    AND, COMPARE, Comparison, NEGATED, Node, OR, PRESENT, Shape, TERM_ATTRIBUTE, Term,
};
use super::output::Output;
use crate::encoding::{Reader, Writer};
use crate::notification::Value;

/// Gives the name that stands in the place of an attribute's, if there is another.
type Renaming<'r> = &'r dyn Fn(&[u8]) -> Option<&'r str>;

/// An `AND` or an `OR` that is being written.
pub(crate) struct Composition<'b> {
    output: Output<'b>,
    opcode: u8,
    /// Where its first part is. `None` once something has not fitted.
    first: Option<usize>,
}

impl<'b> Composition<'b> {
    fn new(buffer: &'b mut [u8], opcode: u8) -> Self {
        let mut output = Output::new(buffer);
        Self { first: output.open(opcode), output, opcode }
    }

    pub(crate) fn all(buffer: &'b mut [u8]) -> Self {
        Self::new(buffer, AND)
    }

    #[cfg(feature = "scopes")]
    pub(crate) fn any(buffer: &'b mut [u8]) -> Self {
        Self::new(buffer, OR)
    }

    fn test(&mut self, opcode: u8, name: &str, rest: &dyn Fn(&mut Writer<'_>)) {
        self.first = self
            .first
            .zip(self.output.node(opcode, &|to| {
                to.prefixed(name.as_bytes());
                rest(to);
            }))
            .map(|it| it.0);
    }

    /// `name IS NOT NULL`
    pub(crate) fn has(&mut self, name: &str) {
        self.test(PRESENT, name, &|_| {});
    }

    pub(crate) fn equals(&mut self, name: &str, value: Value<'_>) {
        self.compare(COMPARE, name, value);
    }

    fn compare(&mut self, opcode: u8, name: &str, value: Value<'_>) {
        self.test(opcode, name, &|to| {
            to.byte(Comparison::Equal as u8);
            value.write(to);
        });
    }

    /// `name IS NULL OR name <> value`
    pub(crate) fn is_not(&mut self, name: &str, value: Value<'_>) {
        let first = self.first.and_then(|_| self.output.open(OR));
        self.first = first.and(self.first);
        self.test(PRESENT | NEGATED, name, &|_| {});
        self.compare(COMPARE | NEGATED, name, value);
        self.first.and(first).into_iter().for_each(|first| self.output.close(first));
    }

    /// `name LIKE 'path/%'`, in which no character of `path` is a wildcard.
    #[cfg(feature = "scopes")]
    pub(crate) fn is_below(&mut self, name: &str, path: &str) {
        self.test(super::code::LIKE, name, &|to| {
            to.bytes(path.as_bytes());
            to.bytes(&[b'/', super::code::ANY_RUN]);
        });
    }

    pub(crate) fn add(&mut self, filter: Filter<'_>) {
        let root = filter.root();
        let code = if root.opcode == self.opcode { root.content } else { filter.0 };
        self.first = self.output.copy(code).and(self.first);
    }

    /// The arguments of a call keep their names.
    pub(crate) fn add_renamed(&mut self, filter: Filter<'_>, renaming: Renaming<'_>) {
        let written = self.output.rewrite(filter, |output, node, code| match node.shape() {
            Shape::Later => output.copy(code),
            _ => output.node(node.opcode, &|to| write_renamed(node, renaming, to)),
        });
        self.first = written.and(self.first);
    }

    /// `None` if it is too long for the buffer, or past the limits of a filter.
    pub(crate) fn finish(mut self) -> Option<Filter<'b>> {
        self.output.close(self.first?);
        Filter::from_code(self.output.finish().0).ok()
    }
}

fn write_renamed(predicate: Node<'_>, renaming: Renaming<'_>, to: &mut Writer<'_>) {
    let write_name = |name: &[u8], to: &mut Writer<'_>| {
        to.prefixed(renaming(name).map_or(name, str::as_bytes));
    };
    let Shape::Compute { comparison, terms, .. } = predicate.shape() else {
        let mut content = Reader(predicate.content);
        write_name(content.prefixed().unwrap_or_default(), to);
        return to.bytes(content.0);
    };
    to.byte(comparison as u8);
    for term in terms {
        match term {
            Term::Attribute(name) => {
                to.byte(TERM_ATTRIBUTE);
                write_name(name.0, to);
            }
            term => term.write(to),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_replaced_in_every_kind_of_test_and_in_no_literal() {
        let text = |a, b| {
            format!(
                "{a} IN ('a', 'b') OR (NOT {b} LIKE 'a%' AND -{a} * 2 > {b} + c AND {b} IS NULL)"
            )
        };
        let [source, expected, result] = &mut [[0; 256]; 3];
        let mut composition = Composition::all(result);
        composition.add_renamed(Filter::parse(&text("a", "b"), source).unwrap(), &|name| {
            [("a", "b"), ("b", "longer")].iter().find(|it| it.0.as_bytes() == name).map(|it| it.1)
        });
        assert_eq!(composition.finish(), Filter::parse(&text("b", "longer"), expected).ok());
    }

    #[test]
    fn a_part_that_does_not_fit_is_not_left_out() {
        let buffer = &mut [0; 12];
        let mut composition = Composition::all(buffer);
        composition.has("temperature");
        composition.has("a");
        assert_eq!(composition.finish(), None);
    }
}
