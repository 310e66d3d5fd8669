//! Whether a notification matches. With `NOT` at the predicates, unknown can count as false.

use super::code::{AND, Comparison, Node, OR, Shape, Test};
use super::operators::{HAS_ARITHMETIC, HAS_WILDCARDS};
use super::{Filter, MAX_NESTING, arithmetic, pattern};
use crate::encoding::Reader;
use crate::notification::{Attributes, Value};
#[cfg(not(target_os = "none"))]
use crate::notification::{Locate, Short, order_if_usual};

impl Filter<'_> {
    /// Whether the filter is true, rather than false or unknown, for these attributes. Its
    /// [`calls`](Self::calls) count as true, negated or not.
    pub fn matches(self, attributes: Attributes<'_>) -> bool {
        #[cfg(not(target_os = "none"))]
        return self.matches_in(attributes);
        #[cfg(target_os = "none")]
        self.root().holds(|predicate| predicate.is_true(attributes))
    }

    #[cfg(not(target_os = "none"))]
    #[inline(always)]
    pub(crate) fn matches_in<'a>(self, attributes: impl Locate<'a>) -> bool {
        let root = self.root();
        let code = if root.opcode == AND { root.content } else { self.0 };
        for node in super::code::Nodes(Reader(code)) {
            if !node.compare_if_usual(attributes).unwrap_or_else(|| node.holds_for(attributes)) {
                return false;
            }
        }
        true
    }
}

impl<'a> Node<'a> {
    /// Evaluates the `AND`s and `OR`s of this tree, and asks `is_true` for the predicates it needs.
    #[inline]
    pub(crate) fn holds(self, mut is_true: impl FnMut(Node<'a>) -> bool) -> bool {
        if !matches!(self.opcode, AND | OR) {
            return is_true(self);
        }
        let code = self.content;
        // The group being read is `at..end`. Those around it wait in `ends` and in `decisives`.
        let (mut at, mut end, mut depth) = (0, code.len(), 0);
        let mut ends = [0u16; MAX_NESTING];
        // Bit 0: the truth of a child that settles the group.
        let mut decisives = u64::from(self.opcode == OR);
        loop {
            let mut reader = Reader(&code[at..end]);
            let decisive = decisives & 1 == 1;
            let truth = match Node::read(&mut reader) {
                None => !decisive,
                Some(group) if matches!(group.opcode, AND | OR) => {
                    ends[depth] = end as u16;
                    depth += 1;
                    decisives = decisives << 1 | u64::from(group.opcode == OR);
                    end -= reader.0.len();
                    at = end - group.content.len();
                    continue;
                }
                Some(predicate) if is_true(predicate) == decisive => decisive,
                Some(_) => {
                    at = end - reader.0.len();
                    continue;
                }
            };
            // This group is settled, and may settle those around it.
            loop {
                if depth == 0 {
                    return truth;
                }
                depth -= 1;
                decisives >>= 1;
                (at, end) = (end, ends[depth].into());
                if truth != (decisives & 1 == 1) {
                    break;
                }
            }
        }
    }

    #[cfg(not(target_os = "none"))]
    #[inline(never)]
    fn holds_for<'v>(self, attributes: impl Locate<'v>) -> bool {
        self.holds(|predicate| {
            (predicate.compare_if_usual(attributes))
                .unwrap_or_else(|| predicate.is_true(attributes.attributes()))
        })
    }

    /// The truth of most comparisons with a literal, for which neither side has to be decoded.
    #[cfg(not(target_os = "none"))]
    #[inline(always)]
    fn compare_if_usual<'v>(self, attributes: impl Locate<'v>) -> Option<bool> {
        use super::code::{COMPARE, NEGATED};
        if self.opcode & !NEGATED != COMPARE {
            return None;
        }
        let (name, rest) = Short::split(self.content)?;
        let (&comparison, literal) = rest.split_first()?;
        let comparison = Comparison::from_byte(comparison)?;
        let value = attributes.locate(name)?;
        let order = order_if_usual(value, literal, comparison == Comparison::Equal)?;
        Some(comparison.accepts(order) != (self.opcode & NEGATED != 0))
    }

    /// Evaluates a node that is neither `AND` nor `OR`.
    #[inline(never)]
    pub(crate) fn is_true(self, attributes: Attributes<'_>) -> bool {
        let Some(shape) = &self.decode() else { return true };
        match *shape {
            Shape::Test { name, ref test, negated } => {
                test.truth(attributes.find(name.0)) == Some(!negated)
            }
            Shape::Compute { comparison, ref terms, negated } if HAS_ARITHMETIC => {
                arithmetic::operands(terms.clone(), attributes)
                    .is_some_and(|[left, right]| comparison.holds(left, right) != negated)
            }
            Shape::And | Shape::Or | Shape::Compute { .. } | Shape::Later => true,
        }
    }
}

impl Test<'_> {
    /// The test's truth for an attribute's value. `None` is missing going in, unknown coming out.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub(crate) fn truth(&self, value: Option<Value<'_>>) -> Option<bool> {
        let known = value.filter(|value| !value.is_nan());
        Some(match (self, known) {
            (Test::Present, _) => value.is_some(),
            (_, None) => return None,
            (&Test::Compare(comparison, literal), Some(value)) => comparison.holds(value, literal),
            (Test::In(members), Some(value)) => members.clone().any(|member| value.equals(member)),
            (Test::Like(like), Some(Value::Text(text))) if HAS_WILDCARDS => {
                pattern::like(like, text.0)
            }
            (Test::Matches(topic), Some(Value::Text(text))) if HAS_WILDCARDS => {
                pattern::topic(topic, text.0)
            }
            (Test::Like(_) | Test::Matches(_), Some(_)) => false,
        })
    }
}

impl Comparison {
    /// Compares two values, neither of them NaN.
    #[cfg_attr(target_os = "none", inline(never))]
    pub(crate) fn holds(self, left: Value<'_>, right: Value<'_>) -> bool {
        if self == Self::Equal {
            return left.equals(right);
        }
        left.order(right).is_some_and(|order| self.accepts(order))
    }

    #[inline(always)]
    fn accepts(self, order: core::cmp::Ordering) -> bool {
        // For each comparison, a bit for less, equal and greater.
        const ACCEPTED: u32 = 0x6_4312;
        ACCEPTED >> (4 * self as u32 + (order as i32 + 1) as u32) & 1 == 1
    }
}
