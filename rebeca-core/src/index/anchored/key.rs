//! Names and values as the numbers that stand for them in the index.

use crate::filter::code::Comparison;
use crate::memory::mix;
use crate::notification::{Text, Value};

/// Longer prefixes are cut to this.
pub(super) const MAX_PREFIX: usize = u8::MAX as usize;
/// An axis can skip the start of a text in steps of this many bytes.
const SKIP_STEP: usize = 4;
/// The low bits of an axis: two for its kind of scale, and above them four for the steps it skips.
const SCALE_BITS: u32 = 6;
const SCALE: u32 = (1 << SCALE_BITS) - 1;

#[inline]
fn hash(state: u64, bytes: &[u8]) -> u64 {
    let (words, tail) = bytes.as_chunks();
    let state = words.iter().fold(state, |state, &word| mix(state, u64::from_le_bytes(word)));
    mix(state, tail.iter().fold(1, |word, &byte| word << 8 | u64::from(byte)))
}

/// The hash of an attribute's name. Its low bits are left clear for a `Scale`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Name(u32);

impl Name {
    pub(super) const CLASSES: usize = 32;

    #[inline]
    pub(super) fn new(seed: u64, name: Text<'_>) -> Self {
        Self(hash(seed, name.0) as u32 & !SCALE)
    }

    #[inline]
    pub(super) fn class(self) -> u8 {
        (self.0 >> (u32::BITS - Self::CLASSES.ilog2())) as u8
    }

    /// The same for all values that are equal in a filter.
    #[inline]
    pub(super) fn identity(self, value: Value<'_>) -> u64 {
        let state = self.0.into();
        match value {
            Value::Text(Text(bytes)) | Value::Bytes(bytes) => hash(state, bytes),
            Value::Integer(integer) => mix(state, integer as u64),
            Value::Double(whole) if whole as i64 as f64 == whole => mix(state, whole as i64 as u64),
            Value::Double(double) => mix(state, double.to_bits()),
            Value::Boolean(truth) => mix(!state, truth.into()),
            Value::Opaque => 0,
        }
    }
}

/// Never less for a greater value, and the same for equal ones. Unlike types share the numbers.
#[inline]
pub(super) fn rank(value: Value<'_>) -> u64 {
    const SIGN: u64 = 1 << 63;
    let bits = match value {
        Value::Integer(integer) => (integer as f64).to_bits(),
        Value::Double(double) => double.to_bits(),
        Value::Text(Text(bytes)) | Value::Bytes(bytes) => {
            let places = bytes.iter().zip((0..8).rev());
            return places.fold(0, |rank, (&byte, place)| rank | u64::from(byte) << (8 * place));
        }
        Value::Boolean(_) | Value::Opaque => return 0,
    };
    // This also joins the two zeroes.
    if bits & SIGN == 0 { bits | SIGN } else { bits.wrapping_neg() }
}

#[inline]
pub(super) fn is_number(value: Value<'_>) -> bool {
    matches!(value, Value::Integer(_) | Value::Double(_))
}

/// The keys from `low` to `high`, both included.
#[derive(Clone, Copy)]
pub(super) struct Interval {
    pub(super) low: u64,
    pub(super) high: u64,
}

impl Interval {
    pub(super) const ALL: Self = Self { low: 0, high: u64::MAX };
    pub(super) const EMPTY: Self = Self { low: u64::MAX, high: 0 };

    #[inline]
    pub(super) fn point(key: u64) -> Self {
        Self { low: key, high: key }
    }

    /// The ranks of the values that compare so with `literal`.
    pub(super) fn of(comparison: Comparison, literal: Value<'_>) -> Self {
        let key = rank(literal);
        // Where integers convert exactly, no other number shares the literal's rank.
        let exact = rank(Value::Integer(-1 << 53)) + 1..rank(Value::Integer(1 << 53));
        let step = u64::from(is_number(literal) && exact.contains(&key));
        match comparison {
            Comparison::Equal => Self::point(key),
            Comparison::Less => Self { high: key - step, ..Self::ALL },
            Comparison::LessOrEqual => Self { high: key, ..Self::ALL },
            Comparison::Greater => Self { low: key + step, ..Self::ALL },
            Comparison::GreaterOrEqual => Self { low: key, ..Self::ALL },
        }
    }

    pub(super) fn intersection(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.min(other.high) }
    }

    pub(super) fn including(self, key: u64) -> Self {
        Self { low: self.low.min(key), high: self.high.max(key) }
    }

    pub(super) fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub(super) fn open_ends(self) -> u8 {
        u8::from(self.low == 0) + u8::from(self.high == u64::MAX)
    }
}

/// How an axis turns a value into keys.
#[derive(Clone, Copy)]
pub(super) enum Scale {
    Identity = 1,
    Rank = 2,
    /// For negated comparisons with numbers, which hold for every value of another type.
    RankOfNumber = 3,
}

/// An attribute and a scale.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Axis(u32);

impl Axis {
    pub(super) const UNUSED: Self = Self(0);

    pub(super) fn new(name: Name, scale: Scale) -> Self {
        Self(name.0 | scale as u32)
    }

    /// The ranks of text from where two bounds start to differ, or shortly before.
    pub(super) fn past(name: Name, shared: usize) -> Self {
        let steps = (shared / SKIP_STEP).min(SCALE as usize >> 2) as u32;
        Self(Self::new(name, Scale::Rank).0 | steps << 2)
    }

    #[inline]
    pub(super) fn skipped(self) -> usize {
        ((self.0 & SCALE) >> 2) as usize * SKIP_STEP
    }

    #[inline]
    pub(super) fn name(self) -> Name {
        Name(self.0 & !SCALE)
    }

    #[inline]
    pub(super) fn has(self, scale: Scale) -> bool {
        self.0 & 3 == scale as u32
    }

    /// What a posting's interval has to overlap for this value.
    #[inline]
    pub(super) fn keys(self, value: Value<'_>) -> Interval {
        if self.has(Scale::Identity) {
            Interval::point(self.name().identity(value))
        } else if let (true, Value::Text(Text(text))) = (self.has(Scale::Rank), value) {
            Interval::point(rank(Value::Bytes(text.get(self.skipped()..).unwrap_or_default())))
        } else if self.has(Scale::Rank) || is_number(value) {
            Interval::point(rank(value))
        } else {
            Interval::ALL
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Equal,
    Prefix,
    Present,
}

/// Something that holds for one attribute. It names a group.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Anchor {
    pub(super) hash: u32,
    pub(super) kind: Kind,
    /// Of the attribute's name.
    pub(super) class: u8,
    /// Of a prefix.
    pub(super) length: u8,
}

impl Anchor {
    #[inline]
    pub(super) fn equal(name: Name, identity: u64) -> Self {
        Self { hash: identity as u32, kind: Kind::Equal, class: name.class(), length: 0 }
    }

    /// With `ends_level`, only a `/` or the end of the text may follow the prefix.
    #[inline]
    pub(super) fn prefix(name: Name, prefix: &[u8], ends_level: bool) -> Self {
        let kept = prefix.get(..MAX_PREFIX).unwrap_or(prefix);
        let state = name.0 | u32::from(ends_level && kept.len() == prefix.len());
        let hash = hash(state.into(), kept) as u32;
        Self { hash, kind: Kind::Prefix, class: name.class(), length: kept.len() as u8 }
    }

    #[inline]
    pub(super) fn present(name: Name) -> Self {
        Self { hash: name.0 >> SCALE_BITS, kind: Kind::Present, class: name.class(), length: 0 }
    }
}
