//! Where a posting goes, and its row there.

use heapless::Vec;

use super::conjunction::{Members, conjuncts};
use super::form::{Column, Demand, Ends, MAX_COLUMNS, Scale};
use super::key::{Class, Digest, Interval, Rank};
use crate::filter::code::{Comparison, Node, OR, Shape, Test};
use crate::notification::{Text, Value};

/// Something that holds for one attribute. It names a group.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Anchor<'a> {
    pub(super) name: Text<'a>,
    pub(super) digest: Digest,
}

/// The rank of a literal that a column can compare with.
pub(super) fn rank_of(literal: Value<'_>, comparison: Comparison, seed: u64) -> Option<Rank> {
    match comparison {
        Comparison::Equal => {
            Some(Rank::for_equality(literal, seed)).filter(|it| it.class <= Class::Boolean)
        }
        _ => Some(Rank::of(literal)).filter(|it| it.class < Class::Boolean),
    }
}

/// The values that pass a comparison for order.
pub(super) fn range_of(comparison: Comparison, literal: Rank, negated: bool) -> (Scale, Interval) {
    let comparison = match (comparison, negated) {
        (Comparison::Less, true) => Comparison::GreaterOrEqual,
        (Comparison::LessOrEqual, true) => Comparison::Greater,
        (Comparison::Greater, true) => Comparison::LessOrEqual,
        (Comparison::GreaterOrEqual, true) => Comparison::Less,
        _ => comparison,
    };
    (
        Scale { admits_others: negated, ..Scale::of(literal.class) },
        Interval::of(comparison, literal),
    )
}

pub(super) struct Place<'a> {
    pub(super) anchor: Anchor<'a>,
    /// Each column, with the posting's key in it.
    pub(super) cells: Vec<(Column<Text<'a>>, u64), MAX_COLUMNS>,
    /// Whatever has the anchor and passes the columns matches the filter.
    pub(super) is_exact: bool,
}

impl<'a> Place<'a> {
    pub(super) fn under(anchor: Anchor<'a>) -> Self {
        Self { anchor, cells: Vec::new(), is_exact: anchor.digest.is_exact() }
    }

    fn push(
        &mut self,
        name: Text<'a>,
        scale: Scale,
        demand: Demand,
        key: u64,
        ends: Ends,
    ) -> Option<()> {
        self.cells.push((Column { name, scale, demand, ends }, key)).ok()
    }

    /// Adds a column that is a clause of its own, if there is room.
    pub(super) fn add(&mut self, name: Text<'a>, scale: Scale, demand: Demand, key: u64) {
        self.is_exact &= self.push(name, scale, demand, key, Ends::Clause).is_some();
    }

    /// Adds a clause for each end that the interval has.
    pub(super) fn add_range(
        &mut self,
        name: Text<'a>,
        scale: Scale,
        Interval { low, high }: Interval,
    ) {
        if low > 0 {
            self.add(name, scale, Demand::AtLeast, low);
        }
        if high < u64::MAX {
            self.add(name, scale, Demand::AtMost, high);
        }
    }

    /// Whether some clause fails without this attribute.
    pub(super) fn requires(&self, name: Text<'_>) -> bool {
        let mut clauses = self.cells.split_inclusive(|(column, _)| column.ends == Ends::Clause);
        clauses.any(|it| it.iter().all(|(it, _)| it.name == name && it.demand != Demand::Absent))
    }

    /// Moves the columns from `start` on before the first run from `first` on whose name is greater.
    /// So the order in which a filter was written makes no other form.
    pub(super) fn sort_in(&mut self, first: usize, start: usize, run: Ends) {
        let order = |at: usize| self.cells.get(at).map(|(it, _)| (it.name, it.demand));
        let starts_run = |&at: &usize| at == first || self.cells[at - 1].0.ends >= run;
        if let Some(at) = (first..start).filter(starts_run).find(|&at| order(at) > order(start)) {
            for from in start..self.cells.len() {
                (at..from).rev().take(start - at).for_each(|it| self.cells.swap(it, it + 1));
            }
        }
    }

    /// Adds a predicate or an `OR` as one clause, if columns can say anything of it.
    pub(super) fn add_clause(&mut self, node: Node<'a>, seed: u64) {
        let start = self.cells.len();
        let mut members = Members::<OR>(if node.opcode == OR { node.content } else { &[] })
            .chain(Some(node).filter(|node| node.opcode != OR));
        let is_added = members.try_for_each(|member| self.add_terms(start, member, seed)).is_some();
        match self.cells[start..].last_mut() {
            Some((last, _)) if is_added => last.ends = Ends::Clause,
            _ => {
                self.cells.truncate(start);
                self.is_exact = false;
            }
        }
    }

    /// Adds a member of the clause that starts at `clause`.
    fn add_terms(&mut self, clause: usize, member: Node<'a>, seed: u64) -> Option<()> {
        if let Shape::Test { name, test: Test::In(mut literals), negated: false } = member.shape() {
            return literals.try_for_each(|literal| {
                let Rank { key, class, .. } = rank_of(literal, Comparison::Equal, seed)?;
                self.push(name, Scale::of(class), Demand::Equal, key, Ends::Term)?;
                self.sort_in(clause, self.cells.len() - 1, Ends::Term);
                Some(())
            });
        }
        let start = self.cells.len();
        for node in conjuncts(member).chain([member]) {
            self.is_exact &= match node.shape() {
                Shape::Test { name, test, negated } => {
                    self.add_test(name, test, negated, seed).is_some()
                }
                shape => matches!(shape, Shape::And),
            };
        }
        self.cells[start..].last_mut()?.0.ends = Ends::Term;
        self.sort_in(clause, start, Ends::Term);
        Some(())
    }

    /// Adds a test to a term, or else a part of it.
    fn add_test(&mut self, name: Text<'a>, test: Test<'a>, negated: bool, seed: u64) -> Option<()> {
        let mut push = |scale, demand, key| self.push(name, scale, demand, key, Ends::Nothing);
        let mut equality = |literal| {
            let Rank { key, class, .. } = rank_of(literal, Comparison::Equal, seed)?;
            let demand = if negated { Demand::Unequal } else { Demand::Equal };
            push(Scale { admits_others: negated, ..Scale::of(class) }, demand, key)
        };
        match test {
            Test::Compare(Comparison::Equal, literal) => equality(literal),
            Test::In(mut literals) if negated => literals.try_for_each(equality),
            Test::Compare(comparison, literal) => {
                match range_of(comparison, rank_of(literal, comparison, seed)?, negated) {
                    (scale, Interval { low: 0, high }) => push(scale, Demand::AtMost, high),
                    (scale, Interval { low, .. }) => push(scale, Demand::AtLeast, low),
                }
            }
            Test::Present => {
                push(Scale::NONE, if negated { Demand::Absent } else { Demand::Present }, 0)
            }
            Test::In(_) | Test::Like(_) | Test::Matches(_) => None,
        }
    }
}
