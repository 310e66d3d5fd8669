//! Java's numeric literals.

use super::error::{Fault, Parsed};
use crate::notification::Value;

const MALFORMED: Fault = Fault::syntax("expected a number such as 12, 0x1f, 2.5 or 1e-3");

/// The value of a number token. The sign comes along because 2^63 exists only with a minus.
pub(super) fn value(text: &str, negative: bool) -> Parsed<Value<'static>> {
    let whole = text.strip_suffix(['l', 'L']).unwrap_or(text);
    let (digits, radix) = match whole.as_bytes() {
        [b'0', b'x' | b'X', digits @ ..] => (digits, 16),
        digits if !digits.iter().all(u8::is_ascii_digit) => {
            let double = double(text.strip_suffix(['f', 'F', 'd', 'D']).unwrap_or(text))?;
            return Ok(Value::Double(if negative { -double } else { double }));
        }
        digits @ [b'0', ..] => (digits, 8),
        digits => (digits, 10),
    };
    if digits.is_empty() || !digits.iter().all(|&digit| char::from(digit).is_digit(radix)) {
        let octal = Fault::syntax("expected octal digits, since the number starts with 0");
        return Err(if radix == 8 { octal } else { MALFORMED });
    }
    // As in Java, hex and octal may set the sign bit.
    let integer = magnitude(digits, radix)
        .filter(|&magnitude| radix != 10 || magnitude <= i64::MAX as u64 + u64::from(negative))
        .ok_or(Fault::syntax("expected an integer that fits 64 bits; add .0 for a double"))?
        as i64;
    Ok(Value::Integer(if negative { integer.wrapping_neg() } else { integer }))
}

/// `None` if there is another character among the digits, or on overflow.
pub(super) fn magnitude(digits: &[u8], radix: u32) -> Option<u64> {
    digits.iter().try_fold(0u64, |number, &digit| {
        number.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())
    })
}

#[cfg(not(target_os = "none"))]
fn double(text: &str) -> Parsed<f64> {
    let double: f64 = text.parse().map_err(|_| MALFORMED)?;
    let range = Fault::syntax("expected a number within the range of a double");
    double.is_finite().then_some(double).ok_or(range)
}

#[cfg(target_os = "none")]
use short_double as double;

/// Stands in for `str::parse` and its 20 KB of flash. Integers of 15 digits and the powers of ten
/// up to 10^22 are exact doubles, so one operation on them rounds as `str::parse` does.
#[cfg(any(test, target_os = "none"))]
fn short_double(text: &str) -> Parsed<f64> {
    const LONG: Fault = Fault::syntax(
        "expected at most 15 digits times 1e-22 to 1e22 on this device; pass others as parameters",
    );
    let mut parts = text.as_bytes().splitn(2, |byte| matches!(byte, b'e' | b'E'));
    let (mantissa, exponent) = (parts.next().unwrap_or_default(), parts.next().unwrap_or(b"0"));
    let mut parts = mantissa.splitn(2, |&byte| byte == b'.');
    let (whole, fraction) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let (sign, exponent) = match exponent {
        [b'-', digits @ ..] => (-1, digits),
        [b'+', digits @ ..] | digits => (1, digits),
    };
    if exponent.is_empty()
        || ![whole, fraction, exponent].into_iter().flatten().all(u8::is_ascii_digit)
    {
        return Err(MALFORMED);
    }
    let exponent = magnitude(exponent, 10).and_then(|exponent| u16::try_from(exponent).ok());
    let mut exponent = sign * i32::from(exponent.ok_or(LONG)?);
    let mut digits = 0u64;
    let significant = fraction.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1);
    for digit in whole.iter().chain(fraction.iter().take(significant)) {
        digits = digits * 10 + u64::from(digit - b'0');
        if digits >= 1_000_000_000_000_000 {
            return Err(LONG);
        }
    }
    exponent -= significant as i32;
    if exponent.abs() > 22 {
        return Err(LONG);
    }
    let power = (0..exponent.abs()).fold(1.0, |power, _| power * 10.0);
    Ok(if exponent < 0 { digits as f64 / power } else { digits as f64 * power })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded::config(5000))]

        #[test]
        fn short_doubles_round_as_long_ones_do(
            digits in "[0-9]{1,15}",
            point in any::<prop::sample::Index>(),
            scale in -22..=22i32,
        ) {
            let (whole, fraction) = digits.split_at(point.index(digits.len() + 1));
            let exponent = scale + fraction.trim_end_matches('0').len() as i32;
            let text = format!("{whole}.{fraction}e{exponent}");
            prop_assert_eq!(short_double(&text), double(&text));
        }

        #[test]
        fn both_conversions_agree_on_what_is_malformed(text in "\\.?[0-9][0-9.eE+x-]{0,6}") {
            prop_assert_eq!(short_double(&text) == Err(MALFORMED), double(&text) == Err(MALFORMED));
        }
    }

    #[test]
    fn a_double_that_one_operation_cannot_round_is_refused_by_name() {
        assert_eq!(short_double("2.50000000000000000000"), Ok(2.5));
        for text in ["1e23", "1e-23", "0.1e-22", "1.000000000000001", "1e99999999999999999999"] {
            let error = super::super::ParseError::new(short_double(text).unwrap_err(), "", "");
            assert!(error.message().contains("at most 15 digits"), "{text}");
        }
    }
}
