//! What a filter demands of one attribute, widened to a range of values.

use core::cmp::Ordering;

use super::Loss;
use crate::encoding::start_of;
use crate::filter::code::{COMPARE, Comparison, Node, PRESENT, Shape, Test};
use crate::filter::output::Output;
use crate::filter::relation::wildcard::{Reach, Wildcard};
use crate::notification::{Text, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Edge {
    Open,
    Closed,
    /// An upper bound that takes in every text that starts with its own.
    Prefix,
}

#[derive(Clone, Copy)]
struct Bound<'a> {
    value: Value<'a>,
    edge: Edge,
}

impl<'a> Bound<'a> {
    fn text(self) -> Option<&'a [u8]> {
        if let Value::Text(text) = self.value { Some(text.0) } else { None }
    }

    fn is_prefix_of(self, other: Self) -> bool {
        let texts = self.text().zip(other.text());
        self.edge == Edge::Prefix && texts.is_some_and(|(own, other)| other.starts_with(own))
    }

    /// The two bounds, that which lets less through first. `None` for unlike types.
    fn sorted(self, other: Self, outward: Ordering) -> Option<[Self; 2]> {
        let is_outer = if self.is_prefix_of(other) || other.is_prefix_of(self) {
            self.is_prefix_of(other)
        } else if self.value.equals(other.value) {
            self.edge != Edge::Open
        } else {
            self.value.order(other.value)? == outward
        };
        Some(if is_outer { [other, self] } else { [self, other] })
    }

    /// A bound that lets as much through or more, with at most `most` bytes of text.
    fn cut(self, most: usize, edge: Edge) -> Self {
        match self.text().filter(|text| text.len() > most) {
            Some(text) => Self { value: Value::Text(Text(start_of(text, most))), edge },
            None => self,
        }
    }

    /// Writes `name <` a text that follows all with this prefix, if there is one.
    fn write_prefix(self, name: &[u8], output: &mut Output<'_>) -> Option<()> {
        let text = self.text()?;
        // The last byte of a character can be raised without making it any less UTF-8.
        let can_rise = |&at: &usize| {
            matches!(text[at], 0..=0x7e | 0x80..=0xbe)
                && !text.get(at + 1).is_some_and(|&next| is_continuation(next))
        };
        let Some(last) = (0..text.len()).rfind(can_rise) else { return Some(()) };
        output.test(COMPARE, name, &|writer| {
            writer.bytes(&[Comparison::Less as u8, Value::TEXT_TAG]);
            writer.varint(last as u64 + 1);
            writer.bytes(&text[..last]);
            writer.byte(text[last] + 1);
        })
    }
}

pub(super) fn write_comparison(
    name: &[u8],
    comparison: Comparison,
    value: Value<'_>,
    output: &mut Output<'_>,
) -> Option<()> {
    output.test(COMPARE, name, &|writer| {
        writer.byte(comparison as u8);
        value.write(writer);
    })
}

fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

/// The attribute is there, and within the lower and the upper bound, where it has them.
#[derive(Clone, Copy, Default)]
pub(super) struct Range<'a>([Option<Bound<'a>>; 2]);

const OUTWARD: [Ordering; 2] = [Ordering::Less, Ordering::Greater];

impl<'a> Range<'a> {
    fn only(value: Value<'a>) -> Self {
        Self([Some(Bound { value, edge: Edge::Closed }); 2])
    }

    /// The attribute that a test needs, and the values that may pass it.
    pub(super) fn of(node: Node<'a>) -> Option<(&'a [u8], Self)> {
        let Shape::Test { name, test, negated } = node.shape() else { return None };
        let bound = |value, edge| Some(Bound { value, edge });
        let range = match test {
            Test::Present if negated => return None,
            // A value of any other type passes a negated test.
            _ if negated => Self::default(),
            Test::Present => Self::default(),
            Test::Compare(comparison, value) => match comparison {
                Comparison::Equal => Self::only(value),
                Comparison::Less => Self([None, bound(value, Edge::Open)]),
                Comparison::LessOrEqual => Self([None, bound(value, Edge::Closed)]),
                Comparison::Greater => Self([bound(value, Edge::Open), None]),
                Comparison::GreaterOrEqual => Self([bound(value, Edge::Closed), None]),
            },
            Test::In(members) => members.map(Self::only).reduce(Self::or)?,
            Test::Like(_) | Test::Matches(_) => {
                let wildcard = Wildcard::of(&test)?;
                let (prefix, reach) = wildcard.prefix();
                let edge = if reach == Reach::PrefixOnly { Edge::Closed } else { Edge::Prefix };
                let [least, prefix] = [wildcard.parent().unwrap_or(prefix), prefix]
                    .map(|text| Value::Text(Text(text)));
                Self([bound(least, Edge::Closed), bound(prefix, edge)])
            }
        };
        Some((name.0, range))
    }

    pub(super) fn has_bounds(&self) -> bool {
        self.0.iter().any(Option::is_some)
    }

    /// A range with every value that is in both.
    pub(super) fn and(mut self, other: Self) -> Self {
        for (side, outward) in OUTWARD.into_iter().enumerate() {
            self.0[side] = match (self.0[side], other.0[side]) {
                (Some(a), Some(b)) => Some(a.sorted(b, outward).map_or(a, |[inner, _]| inner)),
                (a, b) => a.or(b),
            };
        }
        self
    }

    /// A range with every value that is in either.
    pub(super) fn or(mut self, other: Self) -> Self {
        for (side, outward) in OUTWARD.into_iter().enumerate() {
            let both = self.0[side].zip(other.0[side]);
            self.0[side] = both.and_then(|(a, b)| a.sorted(b, outward)).map(|[_, outer]| outer);
        }
        self
    }

    /// What `or` lets through needlessly: the gap between two ranges, or how far a lone bound moves.
    pub(super) fn loss(self, other: Self) -> Loss {
        let gap = |high: Bound<'_>, low: Bound<'_>| match high.value.order(low.value) {
            Some(Ordering::Less) => distance(high.value, low.value),
            _ => Loss::NONE,
        };
        match (self.0, other.0, self.or(other).0) {
            ([Some(a), Some(b)], [Some(c), Some(d)], [Some(_), Some(_)]) => gap(b, c) + gap(d, a),
            ([Some(a), _], [Some(b), _], [Some(_), None])
            | ([_, Some(a)], [_, Some(b)], [None, Some(_)]) => distance(a.value, b.value),
            _ if self.has_bounds() || other.has_bounds() => Loss::BOUNDS,
            _ => Loss::NONE,
        }
    }

    /// Writes it as children of an `AND`. Texts are cut short if that is the only way.
    pub(super) fn write(self, name: &[u8], output: &mut Output<'_>) -> Option<()> {
        let start = output.length;
        // Beside its name and its text, a comparison takes up to this many bytes.
        const FRAME: usize = 8;
        let share = (output.room() / 2).saturating_sub(name.len() + FRAME);
        [usize::MAX, share].into_iter().find_map(|most| {
            let [low, high] = self.0;
            let low = low.map(|low| low.cut(most, Edge::Closed));
            let high = high.map(|high| high.cut(most, Edge::Prefix));
            let written = Self([low, high]).write_whole(name, output);
            if written.is_none() {
                output.length = start;
            }
            written
        })
    }

    fn write_whole(self, name: &[u8], output: &mut Output<'_>) -> Option<()> {
        use Comparison::*;
        if let [Some(low), Some(high)] = self.0
            && [low.edge, high.edge] == [Edge::Closed; 2]
            && low.value.equals(high.value)
        {
            return write_comparison(name, Equal, low.value, output);
        }
        let start = output.length;
        let comparisons = [[Greater, GreaterOrEqual], [Less, LessOrEqual]];
        for (bound, [open, closed]) in self.0.into_iter().zip(comparisons) {
            // Booleans have no order.
            let Some(bound) = bound.filter(|it| !matches!(it.value, Value::Boolean(_))) else {
                continue;
            };
            match bound.edge {
                Edge::Open => write_comparison(name, open, bound.value, output),
                Edge::Closed => write_comparison(name, closed, bound.value, output),
                Edge::Prefix => bound.write_prefix(name, output),
            }?;
        }
        if output.length == start { output.test(PRESENT, name, &|_| {}) } else { Some(()) }
    }
}

/// The logarithm of the difference, so that no attribute counts for more because of its unit.
fn distance(a: Value<'_>, b: Value<'_>) -> Loss {
    /// Steps for each doubling, as a shift of a double's bits.
    const QUARTERS: u32 = 50;
    const LEAST: u64 = (1.0f64 / 65536.0).to_bits() >> QUARTERS;
    let number = |value| match value {
        Value::Integer(integer) => integer as f64,
        Value::Double(double) => double,
        _ => 0.0,
    };
    let steps = match (a, b) {
        (Value::Text(Text(a)), Value::Text(Text(b))) | (Value::Bytes(a), Value::Bytes(b)) => {
            let same = a.iter().zip(b).take_while(|(a, b)| a == b).count();
            let [a, b] = [a, b].map(|text| text.get(same).copied().unwrap_or(0));
            let log = a.abs_diff(b).checked_ilog2();
            log.map_or(0, |log| 1 + u64::from(log) + 8 * 31u64.saturating_sub(same as u64))
        }
        _ => ((number(a) - number(b)).abs().to_bits() >> QUARTERS).saturating_sub(LEAST),
    };
    Loss(steps.min(Loss::WIDEST_GAP.0.into()) as u32)
}
