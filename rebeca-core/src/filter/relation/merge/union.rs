//! The perfect merge: one filter that matches exactly what any of several does.
//!
//! What all of them demand is written once. The rest of each is an alternative. Among those on one
//! attribute, ranges that touch become one, and single values become a set.

use core::cmp::Ordering;

use heapless::Vec;

use super::hull::first_name;
use super::range::write_comparison;
use crate::filter::Filter;
use crate::filter::code::{AND, Comparison, IN, OR, Shape, Test};
use crate::filter::output::Output;
use crate::filter::relation::budget::Budget;
use crate::filter::relation::operands::{Operand, Operands};
use crate::memory::mix_bytes;
use crate::notification::Value;

/// A filter has keys for its first so many attributes.
pub(crate) const MOST_KEYS: usize = 4;
/// Further ranges and values stay alternatives of their own.
const MOST_SPANS: usize = if cfg!(target_os = "none") { 8 } else { 256 };

impl<'a> Filter<'a> {
    /// A hash for each attribute, which filters share if they differ only in that one.
    pub(crate) fn merge_keys(self, seed: u64) -> Vec<u32, MOST_KEYS> {
        let budget = &Budget::new();
        let (mut all, mut names) = (0u64, Vec::<(&[u8], u64), MOST_KEYS>::new());
        for conjunct in Operands::new(AND, self.0, budget) {
            let hash = mix_bytes(seed, conjunct.code);
            all = all.wrapping_add(hash);
            let Some(name) = first_name(conjunct.node) else { continue };
            match names.iter_mut().find(|known| known.0 == name) {
                Some((_, own)) => *own = own.wrapping_add(hash),
                None => _ = names.push((name, hash)),
            }
        }
        names
            .iter()
            .map(|&(name, own)| mix_bytes(all.wrapping_sub(own) ^ seed, name) as u32)
            .collect()
    }

    /// `None` if it would not fit the buffer or the limits of a filter.
    pub(crate) fn union<'b>(
        filters: impl Iterator<Item = Filter<'a>> + Clone,
        buffer: &'b mut [u8],
    ) -> Option<Filter<'b>> {
        let (budget, mut output) = (&Budget::new(), Output::new(buffer));
        let mut common = Vec::<&[u8], 16>::new();
        let whole = output.open(AND)?;
        for conjunct in Operands::new(AND, filters.clone().next()?.0, budget) {
            let is_in = |it: Filter<'a>| {
                Operands::new(AND, it.0, budget).any(|it| it.code == conjunct.code)
            };
            if filters.clone().all(is_in) && common.push(conjunct.code).is_ok() {
                output.copy(conjunct.code)?;
            }
        }
        let mut spans = Spans::default();
        let choice = output.open(OR)?;
        for filter in filters {
            let rest = Operands::new(AND, filter.0, budget).filter(|it| !common.contains(&it.code));
            let mut ahead = rest.clone();
            match (ahead.next(), ahead.next()) {
                (Some(only), None) => Operands::new(OR, only.code, budget).try_for_each(|it| {
                    spans.take(Operands::new(AND, it.code, budget), &mut output)
                }),
                _ => spans.take(rest, &mut output),
            }?;
        }
        spans.write(&mut output)?;
        output.close(choice);
        output.close(whole);
        Filter::from_code(output.finish().0).ok().filter(|_| !budget.is_spent())
    }
}

/// A value, and whether it is within.
type Bound<'a> = Option<(Value<'a>, bool)>;

/// The values of one type between two bounds, of which one may be missing.
#[derive(Clone, Copy)]
struct Span<'a> {
    low: Bound<'a>,
    high: Bound<'a>,
}

impl<'a> Span<'a> {
    fn only(value: Value<'a>) -> Self {
        Self { low: Some((value, true)), high: Some((value, true)) }
    }

    fn value(self) -> Option<Value<'a>> {
        let ((low, true), (high, true)) = self.low.zip(self.high)? else { return None };
        low.equals(high).then_some(low)
    }

    fn bounds(self) -> impl Iterator<Item = Value<'a>> {
        self.low.into_iter().chain(self.high).map(|bound| bound.0)
    }

    /// Takes in one that starts no earlier, if there is no gap between them.
    fn absorb(&mut self, next: Self) -> bool {
        let touches = self.high.zip(next.low).is_none_or(|(high, low)| {
            high.0
                .order(low.0)
                .is_some_and(|order| order.is_gt() || order.is_eq() && (high.1 || low.1))
        });
        let high = if reach(self.high, next.high, Ordering::Greater).is_lt() {
            next.high
        } else {
            self.high
        };
        // No test says that a value is of a type.
        let is_absorbed = touches && (self.low.is_some() || high.is_some());
        if is_absorbed {
            self.high = high;
        }
        is_absorbed
    }

    fn write(self, name: &[u8], output: &mut Output<'_>) -> Option<()> {
        use Comparison::*;
        let first = output.open(AND)?;
        for (bound, comparisons) in
            [(self.low, [Greater, GreaterOrEqual]), (self.high, [Less, LessOrEqual])]
        {
            if let Some((value, is_within)) = bound {
                write_comparison(name, comparisons[usize::from(is_within)], value, output)?;
            }
        }
        output.close(first);
        Some(())
    }
}

/// Which of two bounds on one side lets more through.
fn reach(a: Bound<'_>, b: Bound<'_>, outward: Ordering) -> Ordering {
    match (a, b) {
        (Some(a), Some(b)) => {
            let order = a.0.order(b.0).unwrap_or(Ordering::Equal);
            (if outward.is_gt() { order } else { order.reverse() }).then(a.1.cmp(&b.1))
        }
        _ => b.is_some().cmp(&a.is_some()),
    }
}

/// Alternatives on one attribute whose bounds are all numbers, or all texts.
#[derive(Default)]
struct Spans<'a> {
    name: &'a [u8],
    spans: Vec<Span<'a>, MOST_SPANS>,
}

impl<'a> Spans<'a> {
    /// Keeps an alternative for later, or else writes it.
    fn take(
        &mut self,
        mut conjuncts: impl Iterator<Item = Operand<'a>> + Clone,
        output: &mut Output<'_>,
    ) -> Option<()> {
        let before = self.spans.len();
        if self.keep(conjuncts.clone()).is_some() {
            return Some(());
        }
        self.spans.truncate(before);
        let first = output.open(AND)?;
        conjuncts.try_for_each(|conjunct| output.copy(conjunct.code))?;
        output.close(first);
        Some(())
    }

    fn keep(&mut self, conjuncts: impl Iterator<Item = Operand<'a>> + Clone) -> Option<()> {
        let (mut span, is_alone) = (Span { low: None, high: None }, conjuncts.clone().count() == 1);
        for (at, conjunct) in conjuncts.enumerate() {
            let Shape::Test { name, test, negated: false } = conjunct.node.shape() else {
                return None;
            };
            if self.spans.is_empty() && at == 0 {
                self.name = name.0;
            }
            let (side, value, is_within) = match test {
                _ if name.0 != self.name => return None,
                Test::In(mut members) if is_alone => {
                    return members.try_for_each(|value| self.push(Span::only(value)));
                }
                Test::Compare(Comparison::Equal, value) if is_alone => {
                    return self.push(Span::only(value));
                }
                Test::Compare(Comparison::Greater, value) => (&mut span.low, value, false),
                Test::Compare(Comparison::GreaterOrEqual, value) => (&mut span.low, value, true),
                Test::Compare(Comparison::Less, value) => (&mut span.high, value, false),
                Test::Compare(Comparison::LessOrEqual, value) => (&mut span.high, value, true),
                _ => return None,
            };
            side.replace((value, is_within)).is_none().then_some(())?;
        }
        self.push(span)
    }

    fn push(&mut self, span: Span<'a>) -> Option<()> {
        let model = self.spans.first().unwrap_or(&span).bounds().next()?;
        let is_like =
            |value: Value<'_>| !matches!(value, Value::Bytes(_)) && value.order(model).is_some();
        span.bounds().next()?;
        span.bounds().all(is_like).then(|| self.spans.push(span).ok())?
    }

    fn write(mut self, output: &mut Output<'_>) -> Option<()> {
        self.spans.sort_unstable_by(|a, b| reach(b.low, a.low, Ordering::Less));
        let mut kept = 0;
        for at in 0..self.spans.len() {
            let next = self.spans[at];
            if kept == 0 || !self.spans[kept - 1].absorb(next) {
                self.spans[kept] = next;
                kept += 1;
            }
        }
        let spans = &self.spans[..kept];
        let values = spans.iter().filter_map(|span| span.value());
        let mut ahead = values.clone();
        match (ahead.next(), ahead.next()) {
            (None, _) => {}
            (Some(value), None) => write_comparison(self.name, Comparison::Equal, value, output)?,
            _ => output
                .test(IN, self.name, &|writer| values.clone().for_each(|it| it.write(writer)))?,
        }
        let mut ranges = spans.iter().filter(|span| span.value().is_none());
        ranges.try_for_each(|span| span.write(self.name, output))
    }
}
