//! A predicate that has to be true, or has to be anything but true, as a demand on one value.

use super::budget::Budget;
use super::candidate::{NAN, least_of_next_type, least_of_type, precedes};
use super::wildcard::{Reach, Wildcard};
use crate::encoding::{IGNORABLE, Reader};
use crate::filter::code::{COMPUTE, Comparison, Literals, NEGATED, Node, Shape, Term, Terms, Test};
use crate::notification::{Text, Value};

/// Whose value a constraint is about. What the theory cannot look into is a subject of its own,
/// free of all others, and the same subject wherever the same bytes occur.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    /// One of the constants below, or the opcode of a node of a later version.
    kind: u8,
    key: &'a [u8],
}

const ATTRIBUTE: u8 = 0;
/// Arithmetic that is compared with a literal. It is missing where it is unknown.
const EXPRESSION: u8 = 1;
/// Any other computed comparison, as a boolean that is missing where it is unknown.
const OUTCOME: u8 = 2;

impl<'a> Subject<'a> {
    /// The subjects that a predicate constrains.
    #[inline]
    pub(super) fn all_of(
        node: Node<'a>,
        wanted: bool,
        budget: &Budget,
    ) -> impl Iterator<Item = Self> + use<'a> {
        let inputs = inputs(node, wanted).map(|key| Self { kind: ATTRIBUTE, key });
        Constraint::of(node, wanted, budget).map(|(subject, _)| subject).into_iter().chain(inputs)
    }

    #[inline(never)]
    fn is_input_of(self, node: Node<'_>, wanted: bool) -> bool {
        inputs(node, wanted).any(|key| self.name() == Some(Text(key)))
    }

    pub(super) fn name(self) -> Option<Text<'a>> {
        (self.kind == ATTRIBUTE).then_some(Text(self.key))
    }

    #[inline]
    pub(super) fn is(self, other: Subject<'_>, budget: &Budget) -> bool {
        self.kind == other.kind && budget.same(self.key, other.key)
    }
}

#[inline]
pub(super) fn is_compute(node: Node<'_>) -> bool {
    node.opcode & !NEGATED == COMPUTE
}

/// The attributes that have to be there, and not NaN, for a computed comparison to be true.
#[inline]
fn inputs(node: Node<'_>, wanted: bool) -> impl Iterator<Item = &[u8]> {
    let terms = node.content.get(1..).filter(|_| wanted && is_compute(node));
    Terms(Reader(terms.unwrap_or_default())).filter_map(|term| match term {
        Term::Attribute(name) => Some(name.0),
        _ => None,
    })
}

/// The terms before the last, if that is a literal and so the whole right operand.
#[inline(never)]
fn split_literal(mut terms: Terms<'_>) -> Option<(&[u8], Value<'_>)> {
    let all = terms.0.0;
    loop {
        let before = all.get(..all.len() - terms.0.0.len())?;
        if let (Term::Literal(literal), true) = (terms.next()?, terms.0.is_empty()) {
            return Some((before, literal));
        }
    }
}

pub(super) struct Constraint<'a> {
    pub(super) test: Test<'a>,
    /// The truth that the test must have, unless it is unknown.
    pub(super) truth: bool,
    may_be_unknown: bool,
}

/// What a constraint says of a value. No move passes over a value that it would accept.
pub(super) enum Verdict<'a> {
    Accepted,
    /// Try this greater value.
    MoveTo(Value<'a>),
    /// Try the next value.
    Advance,
    /// Try the first text behind all that start with these bytes.
    MovePast(&'a [u8]),
    /// No greater value will do either.
    Exhausted,
    /// A pattern refuses this text, and cannot tell which comes next.
    Stuck,
}

impl<'a> Constraint<'a> {
    /// `None` only where the budget is spent.
    fn of(node: Node<'a>, wanted: bool, budget: &Budget) -> Option<(Subject<'a>, Self)> {
        let (kind, key, test, negated) = match node.shape() {
            Shape::Test { name, test, negated } => (ATTRIBUTE, name.0, test, negated),
            Shape::Compute { .. } if !budget.spend(node.content.len()) => return None,
            Shape::Compute { comparison, terms, negated } => match split_literal(terms) {
                Some((key, bound)) => (EXPRESSION, key, Test::Compare(comparison, bound), negated),
                None => {
                    (OUTCOME, node.content, Test::Compare(Comparison::Equal, true.into()), negated)
                }
            },
            _ => (node.opcode, node.content, Test::Present, false),
        };
        Some((
            Subject { kind, key },
            Self { test, truth: wanted != negated, may_be_unknown: !wanted },
        ))
    }

    /// What a predicate demands of this subject, if anything.
    #[inline]
    pub(super) fn on(
        subject: Subject<'_>,
        node: Node<'a>,
        wanted: bool,
        budget: &Budget,
    ) -> Option<Self> {
        // Most predicates are about another attribute, which shows without decoding them.
        let is_test = !is_compute(node) && node.opcode & IGNORABLE == 0;
        if is_test {
            let key = Reader(node.content).prefixed()?;
            subject.is(Subject { kind: ATTRIBUTE, key }, budget).then_some(())?;
        }
        let (own, constraint) = Self::of(node, wanted, budget)?;
        if is_test || own.is(subject, budget) {
            return Some(constraint);
        }
        let in_nothing = Test::In(Literals(Reader(&[])));
        let is_known = Self { test: in_nothing, truth: false, may_be_unknown: false };
        subject.is_input_of(node, wanted).then_some(is_known)
    }

    pub(super) fn judge(&self, value: Option<Value<'_>>, budget: &Budget) -> Verdict<'a> {
        let found = budget.truth(&self.test, value);
        if budget.is_spent() || found.map_or(self.may_be_unknown, |truth| truth == self.truth) {
            return Verdict::Accepted;
        }
        if !self.truth && found.is_none() {
            return Verdict::MoveTo(Value::Boolean(false));
        }
        if let Some(wildcard) = Wildcard::of(&self.test) {
            return self.judge_text(wildcard, value);
        }
        let move_to = |next| match next {
            Some(next) if precedes(value, next) => Verdict::MoveTo(next),
            _ => Verdict::Exhausted,
        };
        use Comparison::*;
        match (&self.test, self.truth) {
            (Test::Present, true) => Verdict::MoveTo(NAN),
            (&Test::Compare(Equal, literal), true) => move_to(Some(literal)),
            (Test::In(members), true) => {
                let greater = members.clone().filter(|&member| precedes(value, member));
                move_to(greater.reduce(|a, b| if precedes(Some(b), a) { b } else { a }))
            }
            (Test::Compare(Equal, _) | Test::In(_), false) => Verdict::Advance,
            (&Test::Compare(Less | LessOrEqual, bound), true) => {
                move_to(Some(least_of_type(bound)))
            }
            (&Test::Compare(Greater | GreaterOrEqual, bound), false) => {
                Verdict::MoveTo(least_of_next_type(bound))
            }
            // What is left is a lower bound.
            (&Test::Compare(_, bound), _) if value.is_some_and(|value| value.equals(bound)) => {
                Verdict::Advance
            }
            (&Test::Compare(_, bound), _) => move_to(Some(bound)),
            _ => Verdict::Exhausted,
        }
    }

    /// For a value that the pattern has refused.
    fn judge_text(&self, wildcard: Wildcard<'a>, value: Option<Value<'_>>) -> Verdict<'a> {
        let (prefix, reach) = wildcard.prefix();
        let has_prefix = matches!(value, Some(Value::Text(text)) if text.0.starts_with(prefix));
        match reach {
            Reach::Some if has_prefix => Verdict::Stuck,
            _ if self.truth => {
                let starts = [wildcard.parent().unwrap_or(prefix), prefix];
                let starts = starts.map(|start| Value::Text(Text(start)));
                let next = starts.into_iter().find(|&start| precedes(value, start));
                next.map_or(Verdict::Exhausted, Verdict::MoveTo)
            }
            Reach::All if prefix.is_empty() => Verdict::MoveTo(Value::Bytes(&[])),
            Reach::All if has_prefix => Verdict::MovePast(prefix),
            _ => Verdict::Advance,
        }
    }
}
