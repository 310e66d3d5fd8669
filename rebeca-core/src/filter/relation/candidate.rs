//! A place in one order of everything that an attribute can be:
//! missing, NaN, false, true, numbers, texts, bytes, a value of a later version.
//!
//! The order is discrete: every value has a next one, and `1` and `1.0` share a place.

use core::cmp::Ordering;

use heapless::Vec;

use crate::filter::MAX_PATTERN;
use crate::notification::{Text, Value};

/// The longest text or bytes that is no literal of a filter, and so has to be built.
const MAX_BUILT: usize = if usize::BITS < 64 { 64 } else { MAX_PATTERN + 8 };

pub(super) const NAN: Value<'static> = Value::Double(f64::NAN);

/// The least value of each type. A type's position here is its rank.
const LEAST: [Value<'static>; 6] = [
    NAN,
    Value::Boolean(false),
    Value::Double(f64::NEG_INFINITY),
    Value::Text(Text(&[])),
    Value::Bytes(&[]),
    Value::Opaque,
];

#[inline]
fn rank(value: Value<'_>) -> usize {
    match value {
        Value::Double(_) if value.is_nan() => 0,
        Value::Boolean(_) => 1,
        Value::Integer(_) | Value::Double(_) => 2,
        Value::Text(_) => 3,
        Value::Bytes(_) => 4,
        Value::Opaque => 5,
    }
}

pub(super) fn least_of_type(value: Value<'_>) -> Value<'static> {
    LEAST[rank(value)]
}

pub(super) fn least_of_next_type(value: Value<'_>) -> Value<'static> {
    LEAST.get(rank(value) + 1).copied().unwrap_or(Value::Opaque)
}

/// Whether `a` comes before `b`. `None` is missing.
pub(super) fn precedes(a: Option<Value<'_>>, b: Value<'_>) -> bool {
    let Some(a) = a else { return true };
    match (a, b) {
        (Value::Boolean(a), Value::Boolean(b)) => !a & b,
        _ => a.order(b).map_or_else(|| rank(a) < rank(b), Ordering::is_lt),
    }
}

/// The nearest integer or double on one side of a number. An infinity has none beyond it.
pub(super) fn adjacent_number(number: Value<'_>, side: Ordering) -> Option<Value<'static>> {
    let (whole, rounded) = match number {
        Value::Integer(integer) => (integer, integer as f64),
        Value::Double(double) => (double as i64, double),
        _ => return None,
    };
    let stepped = if side.is_gt() { rounded.next_up() } else { rounded.next_down() };
    let near = [Value::Integer(whole.saturating_add(side as i64)), rounded.into(), stepped.into()];
    let mut nearest = None;
    for value in near {
        if value.order(number) == Some(side)
            && nearest.is_none_or(|nearest: Value<'_>| nearest.order(value) == Some(side))
        {
            nearest = Some(value);
        }
    }
    nearest
}

/// The value that is being tried for an attribute.
pub(super) struct Candidate<'a> {
    value: Option<Value<'a>>,
    /// Unless empty, this replaces the content of `value`, which is then text or bytes.
    built: Vec<u8, MAX_BUILT>,
}

impl<'a> Candidate<'a> {
    #[inline]
    pub(super) fn missing() -> Self {
        Self { value: None, built: Vec::new() }
    }

    #[inline]
    pub(super) fn get(&self) -> Option<Value<'_>> {
        match self.value {
            _ if self.built.is_empty() => self.value,
            Some(Value::Text(_)) => Some(Value::Text(Text(&self.built))),
            _ => Some(Value::Bytes(&self.built)),
        }
    }

    #[inline]
    pub(super) fn set(&mut self, value: Option<Value<'a>>) {
        self.value = value;
        self.built.clear();
    }

    /// Moves to the next value. Fails if that is too long to build, or if there is none.
    pub(super) fn advance(&mut self) -> Option<()> {
        self.value = Some(match self.value? {
            Value::Text(_) | Value::Bytes(_) => return self.append(0),
            Value::Boolean(false) => Value::Boolean(true),
            Value::Opaque => return None,
            value => adjacent_number(value, Ordering::Greater).unwrap_or(least_of_next_type(value)),
        });
        Some(())
    }

    pub(super) fn append(&mut self, byte: u8) -> Option<()> {
        self.edit()?.push(byte).ok()
    }

    /// Adds to the last byte of text or bytes. What comes of a text need not be UTF-8: as a bound
    /// it still has the right texts on either side.
    pub(super) fn shift_last_byte(&mut self, amount: i8) -> Option<()> {
        let last = self.edit()?.last_mut()?;
        *last = last.checked_add_signed(amount)?;
        Some(())
    }

    /// Whether a notification can hold it.
    pub(super) fn is_valid(&self) -> bool {
        !matches!(self.value, Some(Value::Text(_))) || Text::from_utf8(&self.built).is_some()
    }

    /// Undoes `append`.
    pub(super) fn remove_last_byte(&mut self) {
        self.built.pop();
    }

    fn edit(&mut self) -> Option<&mut Vec<u8, MAX_BUILT>> {
        let (Value::Text(Text(bytes)) | Value::Bytes(bytes)) = self.value? else { return None };
        if self.built.is_empty() {
            self.built.extend_from_slice(bytes).ok()?;
        }
        Some(&mut self.built)
    }
}
