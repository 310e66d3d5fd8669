//! A pattern as the parser leaves it. This form never travels, so it may change.

use heapless::Vec;

use super::reserved::BOUNDS;
use crate::encoding::Reader;
use crate::filter::{Filter, lookup};
use crate::notification::Text;

/// The most parts that a pattern may have.
pub const MAX_PARTS: usize = 16;

/// A bit for each part.
pub(super) type Parts = u16;

/// The numbers of these parts, from the first.
#[inline]
pub(super) fn each(mut parts: Parts) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        let first = (parts != 0).then(|| parts.trailing_zeros() as usize)?;
        parts &= parts - 1;
        Some(first)
    })
}

/// Some bytes of the code.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Piece {
    pub(super) start: u16,
    pub(super) end: u16,
}

impl Piece {
    #[inline]
    pub(super) fn of(self, code: &[u8]) -> &[u8] {
        &code[self.start.into()..self.end.into()]
    }

    #[inline]
    pub(super) fn is_empty(self) -> bool {
        self.start == self.end
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Part {
    /// Empty if the pattern is a plain filter.
    pub(super) name: Piece,
    pub(super) filter: Piece,
    /// What `filter` asks of a notification whatever the other parts have taken.
    pub(super) alone: Piece,
    pub(super) times: u16,
    /// The parts that `filter` names and that may come later, because an `AND` joins them to it.
    pub(super) awaits: Parts,
}

/// In the order in which they bind, from the loosest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Operator {
    Then,
    Or,
    And,
    /// A leaf.
    Part,
}

/// Nodes are in postfix order, so a node's right operand is the one before it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub(super) operator: Operator,
    pub(super) left: u8,
    /// Those at and below it.
    pub(super) parts: Parts,
    /// The negated parts that follow it.
    pub(super) guards: Parts,
}

/// Spans are in microseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Window {
    /// It ends at each multiple of `step`, and tumbles if that is its `span`.
    Stepping {
        span: i64,
        step: i64,
    },
    /// It ends at each notification.
    Sliding {
        span: i64,
    },
    Last {
        count: u32,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Consumption {
    Recent,
    #[default]
    Chronicle,
    Continuous,
    Cumulative,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Function {
    Count,
    Sum,
    Min,
    Max,
    Mean,
}

impl Function {
    pub(super) const ALL: [Self; 5] = [Self::Count, Self::Sum, Self::Min, Self::Max, Self::Mean];
}

/// One of `SELECT`. Its code is the function, the parts, the argument and the name.
#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    pub(super) function: Option<Function>,
    /// Those whose notifications the function takes.
    pub(super) parts: Parts,
    /// The name of the function's attribute, which `count` may lack. Without a function, terms.
    pub(super) argument: &'a [u8],
    pub(super) name: &'a [u8],
}

impl<'a> Item<'a> {
    /// The attribute that it only repeats, if it does.
    pub(super) fn lone_name(&self) -> Option<&'a [u8]> {
        self.function.is_none().then(|| lookup::lone_name(self.argument))?
    }
}

/// All of a pattern but its code.
#[derive(Clone, Debug, Default)]
pub(super) struct Plan {
    pub(super) parts: Vec<Part, MAX_PARTS>,
    pub(super) nodes: Vec<Node, { 2 * MAX_PARTS - 1 }>,
    pub(super) negated: Parts,
    /// Those whose filters name parts.
    pub(super) bound: Parts,
    /// Those that await others.
    pub(super) awaiting: Parts,
    /// The names after `BY`, each behind its length.
    pub(super) key: Piece,
    pub(super) items: Piece,
    /// How many of those have a function.
    pub(super) aggregates: u8,
    pub(super) having: Piece,
    pub(super) within: Option<i64>,
    pub(super) window: Option<Window>,
    pub(super) consumption: Consumption,
    /// The most matches that are copied for one notification.
    pub(super) copies: u8,
}

/// A compiled pattern, borrowed from the buffer that it was parsed into.
#[derive(Clone, Debug)]
pub struct Pattern<'a> {
    pub(super) code: &'a [u8],
    pub(super) plan: Plan,
}

impl<'a> Pattern<'a> {
    /// Whether it has a span of time. Otherwise only the order of notifications matters.
    pub fn measures_time(&self) -> bool {
        self.plan.span().is_some()
    }

    /// The names of the attributes that it reads from notifications. One may come again.
    pub fn attribute_names(&self) -> impl Iterator<Item = Text<'a>> {
        let of_filter = |piece| lookup::names(self.filter(piece));
        let [summed, computed] =
            [true, false].map(|is| self.items().filter(move |it| it.function.is_some() == is));
        let is_made = |name: &[u8]| {
            let makes = |it: Item<'_>| it.name == name && it.lone_name() != Some(name);
            BOUNDS.contains(&name) || self.items().any(makes)
        };
        let later = computed.flat_map(|it| lookup::names_in_terms(it.argument));
        let later = later.chain(of_filter(self.plan.having)).filter(move |name| !is_made(name));
        let all = self.plan.parts.iter().flat_map(move |it| of_filter(it.filter)).chain(later);
        let summed = summed.map(|it| it.argument).filter(|name| !name.is_empty());
        all.map(|name| self.plan.without_part(self.code, name))
            .chain(self.key())
            .chain(summed)
            .map(Text)
    }

    #[inline]
    pub(super) fn filter(&self, piece: Piece) -> Filter<'a> {
        Filter(piece.of(self.code))
    }

    #[inline]
    pub(super) fn key(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        names(self.plan.key.of(self.code))
    }

    pub(super) fn items(&self) -> impl Iterator<Item = Item<'a>> + use<'a> {
        items(self.plan.items.of(self.code))
    }
}

/// Each is behind its length.
#[inline]
pub(super) fn names(code: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut reader = Reader(code);
    core::iter::from_fn(move || reader.prefixed())
}

pub(super) fn items(code: &[u8]) -> impl Iterator<Item = Item<'_>> {
    let mut reader = Reader(code);
    core::iter::from_fn(move || {
        let function = Function::ALL.get(usize::from(reader.byte()?)).copied();
        let parts = Parts::from_le_bytes(reader.array()?);
        let length = u16::from_le_bytes(reader.array()?);
        let argument = reader.bytes(length.into())?;
        Some(Item { function, parts, argument, name: reader.prefixed()? })
    })
}

impl Plan {
    /// The part that a name such as `open.door` starts with, and the rest of the name.
    pub(super) fn split<'n>(&self, code: &[u8], name: &'n [u8]) -> Option<(usize, &'n [u8])> {
        let dot = name.iter().position(|&byte| byte == b'.').filter(|&at| at > 0)?;
        Some((self.part_named(code, &name[..dot])?, &name[dot + 1..]))
    }

    pub(super) fn without_part<'n>(&self, code: &[u8], name: &'n [u8]) -> &'n [u8] {
        self.split(code, name).map_or(name, |(_, rest)| rest)
    }

    pub(super) fn part_named(&self, code: &[u8], name: &[u8]) -> Option<usize> {
        self.parts.iter().position(|part| part.name.of(code) == name)
    }

    /// The longest that a match or a window lasts, if that is a time.
    pub(super) fn span(&self) -> Option<i64> {
        match self.window {
            Some(Window::Stepping { span, .. } | Window::Sliding { span }) => Some(span),
            _ => self.within,
        }
    }

    /// The negated parts at its end.
    #[inline]
    pub(super) fn trailing(&self) -> Parts {
        self.nodes.last().map_or(0, |root| root.guards)
    }

    /// Whether each notification is a match by itself.
    pub(super) fn is_immediate(&self) -> bool {
        self.window.is_none()
            && self.parts.iter().all(|part| part.times == 1)
            && self.has_only(Operator::Or)
    }

    /// Whether no other operator joins its parts.
    pub(super) fn has_only(&self, operator: Operator) -> bool {
        self.negated == 0
            && self.nodes.iter().all(|it| [operator, Operator::Part].contains(&it.operator))
    }

    /// The parts that a match is open to once those in `done` are, and whether it needs no more.
    pub(super) fn progress(&self, done: Parts) -> (Parts, bool) {
        let mut whole = 0u32;
        for (at, node) in self.nodes.iter().enumerate() {
            let (left, right) = (whole >> node.left, (whole << 1) >> at);
            whole |= match node.operator {
                Operator::Part => u32::from(done & node.parts != 0),
                Operator::Or => (left | right) & 1,
                Operator::Then | Operator::And => left & right & 1,
            } << at;
        }
        let root = self.nodes.len() - 1;
        if whole >> root & 1 == 1 {
            return (self.trailing(), true);
        }
        let (mut open, mut active) = (0, 1u32 << root);
        while active != 0 {
            let at = active.ilog2();
            let node = self.nodes[at as usize];
            let (left, right) = (1 << node.left, (1 << at) >> 1);
            active ^= 1 << at;
            match node.operator {
                Operator::Part => open |= node.parts,
                Operator::Then if whole & left == 0 => active |= left,
                Operator::Then => {
                    open |= self.nodes[usize::from(node.left)].guards;
                    active |= right;
                }
                Operator::And | Operator::Or => active |= (left | right) & !whole,
            }
        }
        (open, false)
    }
}
