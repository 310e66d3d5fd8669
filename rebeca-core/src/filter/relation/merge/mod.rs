//! Makes wider filters: one for two, or one that a lesser broker can take.
//!
//! A filter is read as alternatives, each a conjunction. Alternatives that test the same attributes
//! become their `hull`, with a `range` for each attribute. Others stay apart while there is room.

mod hull;
mod range;
mod rewrite;
#[cfg(test)]
mod tests;
#[cfg(feature = "strategies")]
mod union;

use core::ops::{Add, AddAssign};

use heapless::Vec;

use super::budget::Budget;
use super::operands::Operands;
use crate::filter::code::{AND, OR};
use crate::filter::output::Output;
use crate::filter::{Filter, Operators};
use crate::memory::mix;
use hull::MOST_CONJUNCTS;
#[cfg(feature = "strategies")]
pub(crate) use union::MOST_KEYS;

/// Ranks merges by what they give up. It is an estimate, since nothing is known of the traffic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Loss(u32);

impl Loss {
    pub(crate) const NONE: Self = Self(0);
    const WIDEST_GAP: Self = Self(1 << 8);
    /// An `OR` lets nothing more through, but uses up the room that its ranges need to grow.
    const APART: Self = Self(1 << 11);
    /// An attribute is no longer bounded.
    const BOUNDS: Self = Self(1 << 12);
    /// Something was left out to make the filter fit.
    const NO_ROOM: Self = Self(1 << 17);
    /// The result is `TRUE`.
    pub(crate) const ALL: Self = Self(u32::MAX);
}

impl Add for Loss {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Loss {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// Which alternatives go into one hull.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Grouping {
    /// None: the perfect merge.
    Apart,
    SameNames,
    All,
    /// And only that attribute is kept.
    SameFirstName,
}

/// The groupings in the order of trial, each with the loss at which the next is tried.
const TRIALS: [(Grouping, Loss); 5] = [
    (Grouping::SameNames, Loss::BOUNDS),
    (Grouping::Apart, Loss::ALL),
    (Grouping::SameNames, Loss::NO_ROOM),
    (Grouping::All, Loss::ALL),
    (Grouping::SameFirstName, Loss::ALL),
];

const MOST_GROUPS: usize = 16;

impl Filter<'_> {
    /// A filter that covers both, needs only `operators`, and fits `buffer` or is `TRUE`.
    pub(crate) fn merged<'b>(
        self,
        other: Filter<'_>,
        operators: Operators,
        buffer: &'b mut [u8],
    ) -> (Filter<'b>, Loss) {
        let mut output = Output::new(buffer);
        for (grouping, too_much) in TRIALS {
            let budget = Budget::new();
            let merge = Merge { filters: [self, other], grouping, operators, budget: &budget };
            match merge.write(&mut output) {
                Some(loss) if loss < too_much && !budget.is_spent() => {
                    return (output.finish(), loss);
                }
                _ => output.length = 0,
            }
        }
        (Filter::TRUE, Loss::ALL)
    }

    /// A filter that covers this one, needs only `operators`, and fits `buffer` or is `TRUE`. It is
    /// the same filter if that will do.
    pub(crate) fn fitted<'b>(self, operators: Operators, buffer: &'b mut [u8]) -> Filter<'b> {
        let mut output = Output::new(buffer);
        let written = match self.needs_only(operators) {
            true => output.copy(self.0),
            false => rewrite::write(self, operators, &mut output),
        };
        match written.map(|()| output.length) {
            Some(length) => Filter(&buffer[..length]),
            None => self.merged(Filter::FALSE, operators, buffer).0,
        }
    }
}

struct Merge<'a> {
    filters: [Filter<'a>; 2],
    grouping: Grouping,
    operators: Operators,
    budget: &'a Budget,
}

impl<'a> Merge<'a> {
    fn alternatives(&self) -> impl Iterator<Item = &'a [u8]> + Clone {
        let [a, b] = self.filters.map(|filter| Operands::new(OR, filter.0, self.budget));
        a.chain(b).map(|alternative| alternative.code)
    }

    fn conjuncts_kept(&self) -> usize {
        if self.grouping == Grouping::SameFirstName { 1 } else { MOST_CONJUNCTS }
    }

    /// Names an alternative's group. Groups that get one key by chance merely have a wider hull.
    #[inline(never)]
    fn key(&self, alternative: &[u8]) -> u32 {
        let most = if self.grouping == Grouping::All { 0 } else { self.conjuncts_kept() };
        let conjuncts = Operands::new(AND, alternative, self.budget).take(most);
        conjuncts.filter_map(|conjunct| hull::first_name(conjunct.node)).fold(0, |key, name| {
            let hash = name.iter().fold(1, |hash, &byte| mix(hash, byte.into()));
            key | (hash & hash >> 32) as u32
        })
    }

    fn copy(&self, alternative: &[u8], output: &mut Output<'_>) -> Option<()> {
        Filter(alternative).needs_only(self.operators).then(|| output.copy(alternative))?
    }

    fn write(&self, output: &mut Output<'_>) -> Option<Loss> {
        if self.grouping == Grouping::Apart {
            let first = output.open(OR)?;
            self.alternatives().try_for_each(|alternative| self.copy(alternative, output))?;
            output.close(first);
            return Some(Loss::APART);
        }
        let mut keys = Vec::<u32, MOST_GROUPS>::new();
        let mut count = 0;
        for key in self.alternatives().map(|alternative| self.key(alternative)) {
            count += 1;
            if !keys.contains(&key) {
                keys.push(key).ok()?;
            }
        }
        let mut loss = match self.grouping {
            Grouping::SameNames if count > keys.len() => Loss::NONE,
            Grouping::All => Loss::NO_ROOM,
            Grouping::SameFirstName => Loss::NO_ROOM + Loss::NO_ROOM,
            _ => Loss::APART,
        };
        let first = if keys.len() == 1 { None } else { Some(output.open(OR)?) };
        for &key in &keys {
            loss += self.write_group(key, output)?;
        }
        first.into_iter().for_each(|first| output.close(first));
        Some(loss)
    }

    fn write_group(&self, key: u32, output: &mut Output<'_>) -> Option<Loss> {
        let mut group = self.alternatives().filter(|alternative| self.key(alternative) == key);
        let first = group.next()?;
        let is_alone = self.grouping == Grouping::SameNames && group.clone().next().is_none();
        if is_alone && self.copy(first, output).is_some() {
            return Some(Loss::NONE);
        }
        hull::write(first, group, self.conjuncts_kept(), self.operators, self.budget, output)
    }
}
