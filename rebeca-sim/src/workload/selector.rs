//! A filter as a tree, which prints as a selector and is evaluated in three-valued logic.

use std::cmp::Ordering;
use std::fmt;

use super::Reading;

/// A test of the kind and a condition, of which either may be left out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Selector {
    pub(crate) kind: Option<u32>,
    pub(super) condition: Option<Condition>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Condition {
    Compare(Term, Operator, i32),
    Between(Term, i32, i32),
    In(Term, Vec<i32>),
    PlaceCompare(Operator, &'static str),
    PlaceStarts(&'static str),
    PlaceEnds(&'static str),
    /// The place is this topic, or one below it.
    PlaceUnder(&'static str),
    LacksY,
    LacksPlace,
    Not(Box<Self>),
    And(Box<[Self; 2]>),
    Or(Box<[Self; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Term {
    Kind,
    X,
    Y,
    Sum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Operator {
    text: &'static str,
    holds_for: &'static [Ordering],
}

impl Operator {
    pub(super) const ABOVE: Self = Self { text: ">", holds_for: &[Ordering::Greater] };
    pub(super) const ALL: [Self; 6] = [
        Self::ABOVE,
        Self { text: ">=", holds_for: &[Ordering::Greater, Ordering::Equal] },
        Self { text: "<", holds_for: &[Ordering::Less] },
        Self { text: "<=", holds_for: &[Ordering::Less, Ordering::Equal] },
        Self { text: "=", holds_for: &[Ordering::Equal] },
        Self { text: "<>", holds_for: &[Ordering::Less, Ordering::Greater] },
    ];
}

impl Selector {
    pub(crate) fn matches(&self, reading: &Reading) -> bool {
        self.kind.is_none_or(|kind| kind == reading.kind)
            && self.condition.as_ref().is_none_or(|test| test.truth(reading) == Some(true))
    }
}

impl Term {
    /// Twice its value, which is a whole number.
    fn halves(self, reading: &Reading) -> Option<i64> {
        let (x, y) = (2 * i64::from(reading.x), reading.halves.map(i64::from));
        match self {
            Self::Kind => Some(2 * i64::from(reading.kind)),
            Self::X => Some(x),
            Self::Y => y,
            Self::Sum => Some(x + y?),
        }
    }

    fn compare(self, reading: &Reading, number: i32) -> Option<Ordering> {
        Some(self.halves(reading)?.cmp(&(2 * i64::from(number))))
    }
}

impl Condition {
    /// `None` is unknown.
    fn truth(&self, reading: &Reading) -> Option<bool> {
        let place = reading.place();
        Some(match self {
            Self::Compare(term, operator, number) => {
                operator.holds_for.contains(&term.compare(reading, *number)?)
            }
            Self::Between(term, low, high) => {
                term.compare(reading, *low)?.is_ge() && term.compare(reading, *high)?.is_le()
            }
            Self::In(term, numbers) => {
                let halves = term.halves(reading)?;
                numbers.iter().any(|&number| 2 * i64::from(number) == halves)
            }
            Self::PlaceCompare(operator, text) => operator.holds_for.contains(&place?.cmp(text)),
            Self::PlaceStarts(text) => place?.starts_with(text),
            Self::PlaceEnds(text) => place?.ends_with(text),
            Self::PlaceUnder(topic) => place?
                .strip_prefix(topic)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/')),
            Self::LacksY => reading.halves.is_none(),
            Self::LacksPlace => place.is_none(),
            Self::Not(inner) => !inner.truth(reading)?,
            Self::And(both) | Self::Or(both) => {
                let decisive = matches!(self, Self::Or(_));
                let [a, b] = both.each_ref().map(|side| side.truth(reading));
                if a == Some(decisive) || b == Some(decisive) { decisive } else { a.and(b)? }
            }
        })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.kind, &self.condition) {
            (None, None) => f.write_str("TRUE"),
            (None, Some(condition)) => condition.fmt(f),
            (Some(kind), None) => write!(f, "kind = {kind}"),
            (Some(kind), Some(condition)) => write!(f, "kind = {kind} AND {condition}"),
        }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Kind => "kind",
            Self::X => "x",
            Self::Y => "y",
            Self::Sum => "x + y",
        })
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Compare(term, operator, number) => write!(f, "{term} {} {number}", operator.text),
            Self::Between(term, low, high) => write!(f, "{term} BETWEEN {low} AND {high}"),
            Self::In(term, numbers) => {
                let numbers: Vec<_> = numbers.iter().map(i32::to_string).collect();
                write!(f, "{term} IN ({})", numbers.join(", "))
            }
            Self::PlaceCompare(operator, text) => write!(f, "place {} '{text}'", operator.text),
            Self::PlaceStarts(text) => write!(f, "place LIKE '{text}%'"),
            Self::PlaceEnds(text) => write!(f, "place LIKE '%{text}'"),
            Self::PlaceUnder(topic) => write!(f, "place MATCHES '{topic}/#'"),
            Self::LacksY => f.write_str("y IS NULL"),
            Self::LacksPlace => f.write_str("place IS NULL"),
            Self::Not(inner) => write!(f, "NOT ({inner})"),
            Self::And(both) => write!(f, "({} AND {})", both[0], both[1]),
            Self::Or(both) => write!(f, "({} OR {})", both[0], both[1]),
        }
    }
}
