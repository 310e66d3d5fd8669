//! The attributes in which notifications tell rules of their time and their causes.

use crate::notification::{Attributes, Value};

/// What the notification tells of happened so many microseconds before it was published.
pub const AGE: &str = "$age";
/// Its time may be off by so many microseconds, either way.
pub const ACCURACY: &str = "$accuracy";
/// It is no event. The source of this name has sent all that happened before this one's time.
pub const HEARTBEAT: &str = "$heartbeat";
/// It is a result that another order of events, or one that was lost, might have changed.
pub const UNCERTAIN: &str = "$uncertain";
/// A mark for each of the rules that have led to it, between blanks.
pub const RULES: &str = "$rules";

/// Where a window that steps starts and ends, in its result.
pub(super) const BOUNDS: [&[u8]; 2] = [b"window.start", b"window.end"];

/// The longest span, in microseconds: 142 years. Sums of a few spans and a time cannot overflow.
pub(super) const LONGEST: i64 = 1 << 52;

#[inline]
pub(super) fn is_reserved(name: &[u8]) -> bool {
    name.first() == Some(&b'$')
        && [AGE, ACCURACY, HEARTBEAT, UNCERTAIN, RULES].iter().any(|it| it.as_bytes() == name)
}

/// What a notification says in them.
#[derive(Default)]
pub(super) struct Remarks<'a> {
    pub(super) age: i64,
    pub(super) accuracy: Option<i64>,
    pub(super) heartbeat: Option<Value<'a>>,
    pub(super) is_uncertain: bool,
    pub(super) rules: &'a [u8],
}

impl<'a> Remarks<'a> {
    #[inline]
    pub(super) fn of(attributes: Attributes<'a>) -> Self {
        let has_any = pieces(attributes).any(|(name, _)| name.first() == Some(&b'$'));
        if has_any { Self::read(attributes) } else { Self::default() }
    }

    #[inline(never)]
    fn read(attributes: Attributes<'a>) -> Self {
        let span = |name| match attributes.get(name)? {
            Value::Integer(micros) => Some(micros.clamp(0, LONGEST)),
            Value::Double(micros) => Some((micros as i64).clamp(0, LONGEST)),
            _ => None,
        };
        Self {
            age: span(AGE).unwrap_or(0),
            accuracy: span(ACCURACY),
            heartbeat: attributes.get(HEARTBEAT),
            is_uncertain: matches!(attributes.get(UNCERTAIN), Some(Value::Boolean(true))),
            rules: if let Some(Value::Text(it)) = attributes.get(RULES) { it.0 } else { &[] },
        }
    }
}

/// The name of each attribute, and its bytes from that name on.
#[inline]
pub(super) fn pieces(attributes: Attributes<'_>) -> impl Iterator<Item = (&[u8], &[u8])> {
    let mut reader = crate::encoding::Reader(attributes.0);
    core::iter::from_fn(move || {
        let length = reader.varint()? as usize;
        let (rest, name) = (reader.0, reader.bytes(length)?);
        Value::skip(reader.byte()?, &mut reader)?;
        Some((name, &rest[..rest.len() - reader.0.len()]))
    })
}
