//! Random filters and notifications for property tests.
//!
//! Both draw on the same few names and values, so that filters often touch, overlap and match.

use proptest::prelude::*;
use proptest::sample::select;

use super::{Filter, MAX_CODE};
use crate::notification::{Attribute, Attributes, Value};
pub(crate) use crate::seeded::config;

pub(crate) const NAMES: &[&str] = &["a", "b", "c", "d"];

const SMALL_INTEGERS: &[i64] = &[0, 1, 2, 3, 5, -1];
const LARGE_INTEGERS: &[i64] =
    &[(1 << 53) - 1, 1 << 53, (1 << 53) + 1, -(1 << 53) - 1, i64::MAX - 1, i64::MAX, i64::MIN];
const SMALL_DOUBLES: &[f64] = &[0.0, -0.0, 0.5, 1.0, 2.0, 2.5, -1.5];
const EXTREME_DOUBLES: &[f64] = &[
    (1u64 << 53) as f64,
    ((1u64 << 53) + 2) as f64,
    i64::MAX as f64,
    i64::MIN as f64,
    1.0 + f64::EPSILON,
    5e-324,
    f64::MAX,
    f64::MIN,
];
const TEXTS: &[&str] = &[
    "", "a", "ab", "abc", "b", "a%", "a_c", "it's", "é", "aé", "aéc", "東京", "a/", "a/b", "a/b/c",
    "a/c", "b/b", "/",
];
const BYTES: &[&[u8]] = &[b"", b"\0", b"a", b"ab", b"\xff"];
/// `!` is their escape character.
const LIKES: &[&str] = &[
    "", "%", "_", "a", "ab", "a%", "ab%", "a_", "a_c", "a%c", "%c", "%b%", "_%", "__", "aé%",
    "東_", "a/%", "a!%", "a!_%",
];
const TOPICS: &[&str] =
    &["#", "+", "", "a", "a/b", "a/#", "a/+", "+/b", "+/+", "+/#", "a/b/#", "a/+/c", "/#"];

pub(crate) fn compile(text: &str) -> Filter<'static> {
    let mut buffer = vec![0; MAX_CODE];
    let filter = Filter::parse(text, &mut buffer).unwrap_or_else(|error| panic!("{text}: {error}"));
    Filter(filter.code().to_vec().leak())
}

pub(crate) fn attributes(pairs: &[(&str, Value<'_>)]) -> Attributes<'static> {
    let all = pairs.iter().map(|&(name, value)| Attribute::new(name, value));
    Attributes::encode(all.clone(), vec![0; Attributes::encoded_size(all)].leak()).unwrap()
}

fn number() -> impl Strategy<Value = Value<'static>> {
    prop_oneof![
        8 => select(SMALL_INTEGERS).prop_map(Value::Integer),
        3 => select(SMALL_DOUBLES).prop_map(Value::Double),
        2 => select(LARGE_INTEGERS).prop_map(Value::Integer),
        1 => select(EXTREME_DOUBLES).prop_map(Value::Double),
    ]
}

/// A value that a filter can hold.
pub(crate) fn literal() -> impl Strategy<Value = Value<'static>> {
    prop_oneof![
        9 => number(),
        5 => select(TEXTS).prop_map(Value::from),
        1 => select(BYTES).prop_map(Value::Bytes),
        1 => any::<bool>().prop_map(Value::Boolean),
    ]
}

/// A value that an attribute can have.
pub(crate) fn value() -> impl Strategy<Value = Value<'static>> {
    let doubles = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, 1.5, 4.0].map(Value::Double);
    prop_oneof![9 => literal(), 1 => select([&doubles[..], &[Value::Opaque]].concat())]
}

/// Some of the `NAMES` with values, in any order.
pub(crate) fn attribute_set() -> impl Strategy<Value = Attributes<'static>> {
    let values = prop::collection::vec(prop::option::weighted(0.85, value()), NAMES.len());
    (Just(NAMES.to_vec()).prop_shuffle(), values).prop_map(|(names, values)| {
        let present =
            names.into_iter().zip(values).filter_map(|(name, value)| Some((name, value?)));
        attributes(&present.collect::<Vec<_>>())
    })
}

/// The text of a filter with any operators, nested a few levels deep.
pub(crate) fn filter_text() -> impl Strategy<Value = String> {
    syntax().prop_map(|syntax| syntax.to_string())
}

/// The text of a filter without `AND`, `OR` or a leading `NOT`.
pub(crate) fn predicate_text() -> impl Strategy<Value = String> {
    predicate().prop_map(|syntax| syntax.to_string())
}

/// A filter as a tree. It displays as its text. Each `bool` is a `NOT` inside the predicate.
#[derive(Clone, Debug)]
pub(crate) enum Syntax {
    And(Vec<Syntax>),
    Or(Vec<Syntax>),
    Not(Box<Syntax>),
    Bare(Expression),
    Compare(Expression, &'static str, Expression),
    Between(Expression, bool, Expression, Expression),
    In(&'static str, bool, Vec<Value<'static>>),
    Like(&'static str, bool, &'static str),
    Matches(&'static str, bool, &'static str),
    IsNull(&'static str, bool),
}

#[derive(Clone, Debug)]
pub(crate) enum Expression {
    Name(&'static str),
    Literal(Value<'static>),
    Negate(Box<Expression>),
    Apply(Box<Expression>, char, Box<Expression>),
}

pub(crate) fn syntax() -> impl Strategy<Value = Syntax> {
    predicate().prop_recursive(4, 16, 3, |inner| {
        let children = prop::collection::vec(inner.clone(), 2..4);
        prop_oneof![
            2 => children.clone().prop_map(Syntax::And),
            2 => children.prop_map(Syntax::Or),
            1 => inner.prop_map(|child| Syntax::Not(child.into())),
        ]
    })
}

/// Earlier names come more often, so that predicates meet on one attribute.
fn name() -> impl Strategy<Value = &'static str> {
    (select(NAMES), select(NAMES)).prop_map(|(one, other)| one.min(other))
}

pub(crate) fn arithmetic() -> impl Strategy<Value = Expression> {
    let leaf =
        prop_oneof![name().prop_map(Expression::Name), number().prop_map(Expression::Literal)];
    leaf.prop_recursive(3, 6, 2, |inner| {
        prop_oneof![
            4 => (inner.clone(), select(&['+', '-', '*', '/']), inner.clone())
                .prop_map(|(left, sign, right)| Expression::Apply(left.into(), sign, right.into())),
            1 => inner.prop_map(|operand| Expression::Negate(operand.into())),
        ]
    })
}

fn predicate() -> impl Strategy<Value = Syntax> {
    let not = || prop::bool::weighted(0.25);
    let attribute = || name().prop_map(Expression::Name);
    let constant = || literal().prop_map(Expression::Literal);
    let sign = || select(&["=", "=", "==", "<>", "!=", "<", "<=", ">", ">="]);
    let compare = |(left, sign, right)| Syntax::Compare(left, sign, right);
    let between = |(value, not, low, high)| Syntax::Between(value, not, low, high);
    prop_oneof![
        20 => (attribute(), sign(), constant()).prop_map(compare),
        2 => (constant(), sign(), attribute()).prop_map(compare),
        3 => (arithmetic(), sign(), arithmetic()).prop_map(compare),
        4 => (attribute(), not(), constant(), constant()).prop_map(between),
        1 => (arithmetic(), not(), arithmetic(), arithmetic()).prop_map(between),
        5 => (name(), not(), prop::collection::vec(literal(), 1..5))
            .prop_map(|(name, not, members)| Syntax::In(name, not, members)),
        5 => (name(), not(), select(LIKES)).prop_map(|(name, not, like)| Syntax::Like(name, not, like)),
        3 => (name(), not(), select(TOPICS))
            .prop_map(|(name, not, topic)| Syntax::Matches(name, not, topic)),
        3 => (name(), any::<bool>()).prop_map(|(name, not)| Syntax::IsNull(name, not)),
        3 => prop_oneof![attribute(), any::<bool>().prop_map(|truth| Expression::Literal(truth.into()))]
            .prop_map(Syntax::Bare),
    ]
}

/// A literal's text, written independently of the printer.
pub(crate) fn literal_text(value: Value<'_>) -> String {
    match value {
        Value::Boolean(truth) => truth.to_string(),
        Value::Integer(integer) => integer.to_string(),
        Value::Double(double) => format!("{double:e}"),
        Value::Text(text) => format!("'{}'", text.as_str().replace('\'', "''")),
        Value::Bytes(bytes) => {
            format!("x'{}'", bytes.iter().map(|byte| format!("{byte:02X}")).collect::<String>())
        }
        Value::Opaque => panic!("no literal is opaque"),
    }
}

impl std::fmt::Display for Syntax {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let word = |not: &bool| if *not { "NOT " } else { "" };
        let group = |children: &[Self], joint| {
            let texts = children.iter().map(|child| match (self, child) {
                (Self::And(_), Self::And(_)) | (_, Self::Or(_)) => format!("({child})"),
                _ => child.to_string(),
            });
            texts.collect::<Vec<_>>().join(joint)
        };
        match self {
            Self::And(children) => f.write_str(&group(children, " AND ")),
            Self::Or(children) => f.write_str(&group(children, " OR ")),
            Self::Not(child) => write!(f, "NOT ({child})"),
            Self::Bare(operand) => write!(f, "{operand}"),
            Self::Compare(left, sign, right) => write!(f, "{left} {sign} {right}"),
            Self::Between(value, not, low, high) => {
                write!(f, "{value} {}BETWEEN {low} AND {high}", word(not))
            }
            Self::In(name, not, members) => {
                let members: Vec<_> = members.iter().copied().map(literal_text).collect();
                write!(f, "{name} {}IN ({})", word(not), members.join(", "))
            }
            Self::Like(name, not, like) => {
                let escape = if like.contains('!') { " ESCAPE '!'" } else { "" };
                write!(f, "{name} {}LIKE '{like}'{escape}", word(not))
            }
            Self::Matches(name, not, topic) => write!(f, "{name} {}MATCHES '{topic}'", word(not)),
            Self::IsNull(name, not) => write!(f, "{name} IS {}NULL", word(not)),
        }
    }
}

impl std::fmt::Display for Expression {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Literal(value) => f.write_str(&literal_text(*value)),
            Self::Negate(operand) => write!(f, "-({operand})"),
            Self::Apply(left, sign, right) => write!(f, "({left} {sign} {right})"),
        }
    }
}
