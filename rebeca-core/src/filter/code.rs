//! The compiled form: a tree of nodes in prefix order, each `[opcode][length][content]`.
//!
//! `NOT` is pushed down to the predicates, where it is a bit of the opcode. It cannot vanish there:
//! `NOT x < 5` holds for a text, and `x >= 5` does not. An empty `AND` is true, an empty `OR` false.

use crate::encoding::{IGNORABLE, Reader};
use crate::notification::{Text, Value};

/// The predicate has to be false, which is more than not being true.
pub(crate) const NEGATED: u8 = 0x40;

/// Content: nodes.
pub(crate) const AND: u8 = 1;
/// Content: nodes.
pub(crate) const OR: u8 = 2;
/// Content: name, comparison, literal.
pub(crate) const COMPARE: u8 = 3;
/// Content: name, one or more literals.
pub(crate) const IN: u8 = 4;
/// Content: name, then the pattern's UTF-8 with `ANY_RUN` and `ANY_CHARACTER` in it.
pub(crate) const LIKE: u8 = 5;
/// Content: name, then the topic pattern's UTF-8.
pub(crate) const MATCHES: u8 = 6;
/// Content: name. `IS NULL` is its negation.
pub(crate) const PRESENT: u8 = 7;
/// Content: comparison, then terms in postfix order that leave the left and the right operand.
pub(crate) const COMPUTE: u8 = 8;
/// Content: comparison, a function's name, a term for each argument, and a literal's for the right side.
pub(crate) const CALL: u8 = IGNORABLE | 0x10;
/// First in the `AND` at the root. Content: a digest, a minimum separation, and a key's name.
#[cfg(feature = "qos")]
pub(crate) const SEPARATION: u8 = IGNORABLE | 0x11;
/// First in the `AND` at the root of a session's filter. Content: two sets of phases of transactions.
#[cfg(feature = "transactions")]
pub(crate) const PHASES: u8 = IGNORABLE | 0x12;

/// `%` and `_` in a compiled pattern. UTF-8 has neither byte, so nothing needs an escape.
pub(crate) const ANY_RUN: u8 = 0xff;
pub(crate) const ANY_CHARACTER: u8 = 0xfe;

/// Followed by a name.
pub(crate) const TERM_ATTRIBUTE: u8 = 0;
/// Followed by a literal.
pub(crate) const TERM_LITERAL: u8 = 1;
pub(crate) const TERM_NEGATE: u8 = 2;

/// `<>` is a negated `Equal`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Comparison {
    Equal = 0,
    Less = 1,
    LessOrEqual = 2,
    Greater = 3,
    GreaterOrEqual = 4,
}

impl Comparison {
    #[inline]
    pub(super) fn from_byte(byte: u8) -> Option<Self> {
        use Comparison::*;
        [Equal, Less, LessOrEqual, Greater, GreaterOrEqual].get(usize::from(byte)).copied()
    }

    /// The comparison that says the same with its sides swapped.
    #[cfg(feature = "parser")]
    pub(super) fn mirrored(self) -> Self {
        match self {
            Self::Equal => Self::Equal,
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
        }
    }
}

/// Its byte is its term.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Operator {
    Add = 3,
    Subtract = 4,
    Multiply = 5,
    Divide = 6,
}

impl Operator {
    pub(super) fn from_byte(byte: u8) -> Option<Self> {
        use Operator::*;
        [Add, Subtract, Multiply, Divide].into_iter().find(|&operator| operator as u8 == byte)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Term<'a> {
    Attribute(Text<'a>),
    Literal(Value<'a>),
    Negate,
    Apply(Operator),
}

#[cfg(any(feature = "components", feature = "concepts"))]
impl Term<'_> {
    pub(crate) fn write(self, writer: &mut crate::encoding::Writer<'_>) {
        match self {
            Self::Attribute(name) => {
                writer.byte(TERM_ATTRIBUTE);
                writer.prefixed(name.0);
            }
            Self::Literal(value) => {
                writer.byte(TERM_LITERAL);
                value.write(writer);
            }
            Self::Negate => writer.byte(TERM_NEGATE),
            Self::Apply(operator) => writer.byte(operator as u8),
        }
    }
}

/// One node, not yet decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Node<'a> {
    pub(crate) opcode: u8,
    pub(crate) content: &'a [u8],
}

/// What a node says.
#[derive(Clone, Debug)]
pub(crate) enum Shape<'a> {
    And,
    Or,
    /// A test of one attribute. It is unknown, negated or not, if that is missing or NaN. Only
    /// `Present` is never unknown.
    Test {
        name: Text<'a>,
        test: Test<'a>,
        negated: bool,
    },
    /// A comparison with arithmetic, or between two attributes.
    Compute {
        comparison: Comparison,
        terms: Terms<'a>,
        negated: bool,
    },
    /// A call, or an ignorable node of a later version. Here it counts as true, which can only widen
    /// the filter. A broker that knows it may find it false, so relations must not rely on its truth.
    Later,
}

#[derive(Clone, Debug)]
pub(crate) enum Test<'a> {
    Compare(Comparison, Value<'a>),
    In(Literals<'a>),
    Like(&'a [u8]),
    Matches(&'a [u8]),
    Present,
}

impl<'a> Node<'a> {
    #[inline]
    pub(crate) fn read(reader: &mut Reader<'a>) -> Option<Self> {
        Some(Self { opcode: reader.byte()?, content: reader.prefixed()? })
    }

    /// Reads the next node in prefix order: after a group's head come its children. Also gives how
    /// many bytes lie behind the whole node.
    pub(super) fn enter(reader: &mut Reader<'a>) -> Option<(Self, usize)> {
        let before = reader.0;
        let node = Self::read(reader)?;
        let behind = reader.0.len();
        if matches!(node.opcode, AND | OR) {
            reader.0 = before.get(before.len() - behind - node.content.len()..)?;
        }
        Some((node, behind))
    }

    /// Of checked code, only an ignorable node is `Later`.
    #[cfg_attr(not(target_os = "none"), inline(always))]
    #[cfg(any(
        test,
        feature = "covering",
        feature = "index",
        feature = "printer",
        feature = "concepts",
        feature = "patterns",
        feature = "components"
    ))]
    pub(crate) fn shape(self) -> Shape<'a> {
        self.decode().unwrap_or(Shape::Later)
    }

    #[inline(always)]
    pub(super) fn decode(self) -> Option<Shape<'a>> {
        let mut reader = Reader(self.content);
        let negated = self.opcode & NEGATED != 0;
        let opcode = match self.opcode {
            AND => return Some(Shape::And),
            OR => return Some(Shape::Or),
            later if later & IGNORABLE != 0 => return Some(Shape::Later),
            predicate => predicate & !NEGATED,
        };
        if opcode == COMPUTE {
            let comparison = Comparison::from_byte(reader.byte()?)?;
            return Some(Shape::Compute { comparison, terms: Terms(reader), negated });
        }
        let name = Text(reader.prefixed()?);
        let test = match opcode {
            COMPARE => {
                Test::Compare(Comparison::from_byte(reader.byte()?)?, Value::read(&mut reader)?)
            }
            IN => Test::In(Literals(reader)),
            LIKE => Test::Like(reader.0),
            MATCHES => Test::Matches(reader.0),
            PRESENT => Test::Present,
            _ => return None,
        };
        Some(Shape::Test { name, test, negated })
    }
}

impl<'a> super::Filter<'a> {
    #[inline]
    pub(crate) fn root(self) -> Node<'a> {
        Node::read(&mut Reader(self.0)).unwrap_or(Node { opcode: AND, content: &[] })
    }

    /// Its groups and predicates, in prefix order.
    pub(crate) fn nodes(self) -> impl Iterator<Item = Node<'a>> {
        let mut reader = Reader(self.0);
        core::iter::from_fn(move || Node::enter(&mut reader).map(|it| it.0))
    }
}

/// The children of an `AND` or an `OR`.
#[cfg(any(feature = "advertisements", not(target_os = "none")))]
#[derive(Clone, Debug)]
pub(crate) struct Nodes<'a>(pub(crate) Reader<'a>);

#[cfg(any(feature = "advertisements", not(target_os = "none")))]
impl<'a> Iterator for Nodes<'a> {
    type Item = Node<'a>;

    #[inline]
    fn next(&mut self) -> Option<Node<'a>> {
        Node::read(&mut self.0)
    }
}

/// The members of an `IN`.
#[derive(Clone, Debug)]
pub(crate) struct Literals<'a>(pub(crate) Reader<'a>);

impl<'a> Iterator for Literals<'a> {
    type Item = Value<'a>;

    #[inline]
    fn next(&mut self) -> Option<Value<'a>> {
        Value::read(&mut self.0)
    }
}

/// The terms of a `COMPUTE`.
#[derive(Clone, Debug)]
pub(crate) struct Terms<'a>(pub(crate) Reader<'a>);

impl<'a> Iterator for Terms<'a> {
    type Item = Term<'a>;

    fn next(&mut self) -> Option<Term<'a>> {
        match self.0.byte()? {
            TERM_ATTRIBUTE => self.0.prefixed().map(|name| Term::Attribute(Text(name))),
            TERM_LITERAL => Value::read(&mut self.0).map(Term::Literal),
            TERM_NEGATE => Some(Term::Negate),
            byte => Operator::from_byte(byte).map(Term::Apply),
        }
    }
}
