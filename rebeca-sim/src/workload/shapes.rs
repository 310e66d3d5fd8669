//! Makes up filters.

use super::reading::{X_VALUES, Y_REACH};
use super::selector::{Condition, Operator, Term};
use super::{PLACES, Selector};
use crate::random::Random;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FilterShape {
    Kind,
    Threshold,
    Range,
    Series,
    Mixed,
    All,
}

impl FilterShape {
    pub(crate) const NAMES: [(&str, Self); 6] = [
        ("kind", Self::Kind),
        ("threshold", Self::Threshold),
        ("range", Self::Range),
        ("series", Self::Series),
        ("mixed", Self::Mixed),
        ("all", Self::All),
    ];

    /// A filter for a client of one `kind` out of `kinds`, which has so many `others` already.
    pub(crate) fn draw(
        self,
        random: &mut Random,
        kind: u32,
        kinds: u32,
        others: usize,
    ) -> Selector {
        let x = random.below(X_VALUES) as i32;
        let (is_of_kind, condition) = match self {
            Self::Kind => (true, None),
            Self::Threshold => (true, Some(Condition::Compare(Term::X, Operator::ABOVE, x))),
            Self::Range => {
                let width = random.below(X_VALUES / 5) as i32;
                (true, Some(Condition::Between(Term::X, x, x + width)))
            }
            Self::Series => {
                (true, Some(Condition::Compare(Term::X, Operator::ABOVE, others as i32 - 1)))
            }
            Self::Mixed => (random.chance(0.7), Some(condition(random, kinds, 3))),
            Self::All => (false, None),
        };
        Selector { kind: is_of_kind.then_some(kind), condition }
    }
}

fn condition(random: &mut Random, kinds: u32, depth: u32) -> Condition {
    let inner = |random: &mut Random| condition(random, kinds, depth - 1);
    match if depth == 0 { 9 } else { random.below(10) } {
        0 => Condition::Not(Box::new(inner(random))),
        1 | 2 => Condition::And(Box::new([inner(random), inner(random)])),
        3 | 4 => Condition::Or(Box::new([inner(random), inner(random)])),
        5 | 6 => test_of_presence_or_place(random),
        _ => test_of_number(random, kinds),
    }
}

/// Its numbers are round, so that filters often repeat, cover each other or just touch.
fn test_of_number(random: &mut Random, kinds: u32) -> Condition {
    let term = *random.pick(&[Term::X, Term::X, Term::X, Term::Y, Term::Y, Term::Sum, Term::Kind]);
    let number = |random: &mut Random| match term {
        Term::Kind => random.below(kinds as usize) as i32,
        Term::Y => (random.below(11) as i32 - 5) * i32::from(Y_REACH) / 5,
        Term::X | Term::Sum => (random.below(11) * X_VALUES / 10) as i32,
    };
    let (a, b) = (number(random), number(random));
    match random.below(6) {
        0 | 1 => Condition::Between(term, a.min(b), a.max(b)),
        2 if term != Term::Sum => Condition::In(term, vec![a, b, number(random)]),
        _ => Condition::Compare(term, *random.pick(&Operator::ALL), a),
    }
}

fn test_of_presence_or_place(random: &mut Random) -> Condition {
    match random.below(8) {
        0 => Condition::LacksY,
        1 => Condition::LacksPlace,
        2 => Condition::PlaceStarts(random.pick::<&str>(&["h", "hall/", "lab", "lab/a", "ü"])),
        3 => Condition::PlaceEnds(random.pick::<&str>(&["a", "/a", "b"])),
        4 => Condition::PlaceUnder(random.pick::<&str>(&["hall", "lab", "lab/a"])),
        _ => Condition::PlaceCompare(*random.pick(&Operator::ALL), random.pick::<&str>(&PLACES)),
    }
}
