//! The commonest filter, a short conjunction of comparisons, has its witnesses in its bounds.
//!
//! The search gives the same answers several times slower, so small targets save the flash.

use core::cmp::Ordering;

use heapless::Vec;

use super::budget::Budget;
use super::candidate::adjacent_number;
use super::operands::Operands;
use crate::encoding::Writer;
use crate::filter::Filter;
use crate::filter::code::{AND, Comparison, Shape, Test};
use crate::notification::{Attribute, Attributes, Text, Value};

const MAX_BOUNDS: usize = 8;

/// For each comparison, the outermost value that it accepts. Any choice of one for each name
/// matches the filter.
pub(super) struct Bounds<'a>(Vec<Attribute<'a>, MAX_BOUNDS>);

impl<'a> Bounds<'a> {
    /// `None` for any other filter, and where one comparison refuses the bound of another.
    #[inline]
    pub(super) fn of(filter: Filter<'a>, budget: &'a Budget) -> Option<Self> {
        if usize::BITS < 64 {
            return None;
        }
        let mut bounds = Vec::<Attribute<'a>, MAX_BOUNDS>::new();
        let mut tests = Vec::<_, MAX_BOUNDS>::new();
        for conjunct in Operands::new(AND, filter.0, budget) {
            let Shape::Test { name, test: Test::Compare(comparison, literal), negated: false } =
                conjunct.node.shape()
            else {
                return None;
            };
            let value = match comparison {
                Comparison::Less => adjacent_number(literal, Ordering::Less)?,
                Comparison::Greater => adjacent_number(literal, Ordering::Greater)?,
                _ => literal,
            };
            bounds.push(Attribute { name, value }).ok()?;
            tests.push((comparison, literal)).ok()?;
        }
        let bounds = Self(bounds);
        let all_pass = bounds.0.iter().zip(&tests).all(|(own, &(comparison, literal))| {
            let mut values = bounds.on(own.name, budget);
            values.all(|value| budget.handle(Some(value)) && comparison.holds(value, literal))
        });
        all_pass.then_some(bounds)
    }

    #[inline]
    fn on(&self, name: Text<'_>, budget: &Budget) -> impl Iterator<Item = Value<'a>> {
        let named = self.0.iter().filter(move |bound| budget.same(bound.name.0, name.0));
        named.map(|bound| bound.value)
    }

    /// Whether some choice of bounds fails a test that `filter` cannot do without.
    pub(super) fn escape(&self, filter: Filter<'_>, budget: &Budget) -> bool {
        Operands::new(AND, filter.0, budget).any(|conjunct| {
            let Shape::Test { name, test, negated } = conjunct.node.shape() else { return false };
            let fails = |value| budget.truth(&test, value) != Some(!negated);
            let mut values = self.on(name, budget);
            fails(values.next()) || values.any(|value| fails(Some(value)))
        })
    }

    /// The first bound of each name, if they fit.
    pub(super) fn encode<'b>(&self, buffer: &'b mut [u8]) -> Option<Attributes<'b>> {
        let mut writer = Writer::new(buffer);
        for (at, bound) in self.0.iter().enumerate() {
            if self.0.iter().take(at).all(|earlier| earlier.name != bound.name) {
                bound.write(&mut writer);
            }
        }
        Some(Attributes(writer.finish()?))
    }
}
