//! Gives a type to values that come as plain text: CSV cells and arguments. What only resembles
//! a number, such as a postcode or a telephone number, stays text.

use rebeca_core::{Attribute, Value};

use crate::message::{Error, Result, quoted};

/// The boolean or number that `text` spells, or `None` if it is text.
pub(crate) fn typed(text: &str) -> Option<Value<'static>> {
    match text {
        "true" | "True" | "TRUE" => Some(true.into()),
        "false" | "False" | "FALSE" => Some(false.into()),
        _ => number(text),
    }
}

/// A number as JSON writes it, or without the 0 before the point, if it is within range.
pub(crate) fn number(text: &str) -> Option<Value<'static>> {
    let unsigned = text.strip_prefix('-').unwrap_or(text).as_bytes();
    let digits = unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count();
    match unsigned.split_at(digits) {
        ([b'0', _, ..], _) => None,
        (_, []) => text.parse().ok().map(Value::Integer),
        (_, [b'.', b'0'..=b'9', ..]) | ([_, ..], [b'e' | b'E', ..]) => {
            let double: f64 = text.parse().ok()?;
            let mut mantissa = unsigned.iter().take_while(|byte| !matches!(byte, b'e' | b'E'));
            let underflow = double == 0.0 && mantissa.any(|byte| matches!(byte, b'1'..=b'9'));
            (double.is_finite() && !underflow).then_some(Value::Double(double))
        }
        _ => None,
    }
}

/// The value of an argument. Between a pair of `'` or `"` it is text, whatever it spells.
pub(crate) fn argument(text: &str) -> Value<'_> {
    let unquote = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    match unquote('"').or_else(|| unquote('\'')) {
        Some(inner) => inner.into(),
        None => typed(text).unwrap_or(text.into()),
    }
}

pub(crate) fn assignments(texts: &[String]) -> Result<Vec<Attribute<'_>>> {
    texts.iter().map(|text| assignment(text)).collect()
}

/// The attribute that a `NAME=VALUE` argument stands for.
pub(crate) fn assignment(text: &str) -> Result<Attribute<'_>> {
    match text.split_once('=').map(|(name, value)| (name.trim(), value)) {
        Some((name, value)) if !name.is_empty() => Ok(Attribute::new(name, argument(value))),
        _ => Err(Error::new(format_args!(
            "{} is not an attribute; write NAME=VALUE, as in temp=21.5",
            quoted(text)
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn booleans_and_numbers_are_typed() {
        let cases: [(&str, Value); 10] = [
            ("TRUE", true.into()),
            ("False", false.into()),
            ("0", 0.into()),
            ("-9223372036854775808", i64::MIN.into()),
            ("10.0", 10.0.into()),
            ("-.5", (-0.5).into()),
            ("1e-05", 1e-5.into()),
            ("1.5E+3", 1500.0.into()),
            ("0.0e5", 0.0.into()),
            ("10.357019999999999", 10.357019999999999.into()),
        ];
        for (text, value) in cases {
            assert_eq!(typed(text), Some(value), "{text}");
        }
    }

    #[test]
    fn what_only_resembles_a_number_stays_text() {
        let texts = "007 -01 00.5 +4917 nan NaN inf -inf Infinity 1_000 0x10 9223372036854775808 \
                     1e999 1e-999 1. . - e5 1e 1.2.3 1,5 2024-01-02 １２ yes";
        for text in texts.split(' ').chain(["", " 1"]) {
            assert_eq!(typed(text), None, "{text}");
        }
    }

    #[test]
    fn an_assignment_splits_at_the_first_equals_sign_and_quotes_make_text() {
        let cases: [(&str, Value); 7] = [
            ("a=1", 1.into()),
            ("a='1'", "1".into()),
            ("a=\"true\"", "true".into()),
            ("a=b=c", "b=c".into()),
            ("a=", "".into()),
            ("a='", "'".into()),
            ("a='x\"", "'x\"".into()),
        ];
        for (text, value) in cases {
            assert_eq!(assignment(text).unwrap(), Attribute::new("a", value));
        }
        for text in ["a", "=1"] {
            assert!(assignment(text).unwrap_err().to_string().contains("write NAME=VALUE"));
        }
    }
}
