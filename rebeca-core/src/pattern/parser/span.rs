//! Spans of time, such as `30s` and `1.5 h`.

use super::Parsed;
use crate::filter::{Cursor, Symbol};
use crate::pattern::reserved::LONGEST;

const SECOND: i64 = 1_000_000;
const UNITS: [(&[&str], i64); 6] = [
    (&["us", "µs"], 1),
    (&["ms"], 1_000),
    (&["s", "sec", "second", "seconds"], SECOND),
    (&["m", "min", "minute", "minutes"], 60 * SECOND),
    (&["h", "hour", "hours"], 3_600 * SECOND),
    (&["d", "day", "days"], 86_400 * SECOND),
];

/// `None` if there is another character among the digits, or on overflow.
pub(super) fn number(digits: &[u8]) -> Option<i64> {
    digits.iter().try_fold(0i64, |number, &digit| {
        number.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?.into())
    })
}

/// In microseconds.
pub(super) fn span(cursor: &mut Cursor<'_>) -> Parsed<i64> {
    let (start, word) = (*cursor, cursor.word().as_bytes());
    let digits = word.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.')).count();
    let (amount, mut unit) = word.split_at(digits);
    if unit.is_empty() {
        cursor.advance();
        unit = cursor.word().as_bytes();
    }
    cursor.advance();
    // That may mean a month.
    let is_unit = |name: &&str| unit != b"M" && name.as_bytes().eq_ignore_ascii_case(unit);
    let unit = UNITS.iter().find(|(names, _)| names.iter().any(is_unit));
    let (Symbol::Number, Some(&(_, unit))) = (start.symbol(), unit) else {
        return Err(start.error("expected a time such as 30s, in one of us, ms, s, min, h and d"));
    };
    micros(amount, unit)
        .filter(|micros| (1..=LONGEST).contains(micros))
        .ok_or_else(|| start.error("expected a time in whole microseconds, from 1us to 50000d"))
}

fn micros(amount: &[u8], unit: i64) -> Option<i64> {
    let mut halves = amount.splitn(2, |&byte| byte == b'.');
    let (whole, fraction) = (halves.next()?, halves.next().unwrap_or_default());
    let scale = 10i64.checked_pow(fraction.len() as u32)?;
    let rest = Some(number(fraction)?.checked_mul(unit)?).filter(|rest| rest % scale == 0)?;
    number(whole)?.checked_mul(unit)?.checked_add(rest / scale)
}
