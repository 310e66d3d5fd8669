//! Why a filter does not match, test by test.

use std::mem::discriminant;

use rebeca_core::{Attributes, Filter, Text, Value};

use crate::ellipsis::shortened;
use crate::survey::nearest;

/// The most tests that are explained for one filter.
const MOST_TESTS: usize = 4;

/// Why a filter does not match. The lesser of two is the nearer miss.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Mismatch {
    /// Tests that fail with no sign of a slip: two for each attribute that is missing, and else one.
    distance: usize,
    pub(super) lines: Vec<String>,
}

impl Mismatch {
    /// Whether nothing is wrong but what looks like a slip, such as letter case.
    pub(super) fn is_slip(&self) -> bool {
        self.distance == 0
    }

    /// For a subscriber that something else keeps it from as well.
    pub(super) fn behind_obstacle(self) -> Self {
        Self { distance: self.distance + 1, ..self }
    }
}

/// What is said of an attribute, and how much that adds to the distance.
type Finding = (String, usize);

pub(super) fn mismatch(filter: Filter<'_>, attributes: Attributes<'_>) -> Mismatch {
    let (mut distance, mut lines, mut count) = (0, Vec::new(), 0usize);
    for test in filter.failures(attributes) {
        let mut findings =
            Vec::from_iter(test.operands().map(|it| finding(it.0, it.1, attributes)));
        findings.dedup();
        distance += findings.iter().map(|it| it.1).max().unwrap_or(1);
        count += 1;
        let words = Vec::from_iter(findings.into_iter().map(|it| it.0)).join("; ");
        let words = if words.is_empty() { "this is never true" } else { &words };
        lines.extend(
            (count <= MOST_TESTS).then(|| format!("{}: {words}", shortened(&test.to_string(), 80))),
        );
    }
    lines.extend((count > MOST_TESTS).then(|| format!("and {} more", count - MOST_TESTS)));
    Mismatch { distance, lines }
}

fn finding(name: Text<'_>, literal: Option<Value<'_>>, attributes: Attributes<'_>) -> Finding {
    let Some(value) = attributes.get(name.as_str()) else {
        return match nearest(name.as_str(), attributes.iter().map(|it| it.name.as_str())) {
            Some(near) if near.to_lowercase() == name.as_str().to_lowercase() => (
                format!(
                    "there is no attribute {name}, but there is {near}, and letter case counts"
                ),
                0,
            ),
            Some(near) => (format!("there is no attribute {name}, but there is `{near}`"), 0),
            None => (format!("there is no attribute {name}"), 2),
        };
    };
    let is = format!("{name} is {}", shown(value));
    let is_number = |it| matches!(it, Value::Integer(_) | Value::Double(_));
    match (value, literal) {
        (Value::Double(number), _) if number.is_nan() => {
            (format!("{is}, which no comparison is true of"), 0)
        }
        (Value::Text(text), Some(Value::Text(wanted))) if text != wanted => {
            match [text, wanted].map(|it| it.as_str().to_lowercase()) {
                [text, wanted] if text == wanted => (format!("{is}, and letter case counts"), 0),
                [text, wanted] if text.trim() == wanted.trim() => {
                    (format!("{is}, and spaces count"), 0)
                }
                _ => (is, 1),
            }
        }
        (_, Some(wanted))
            if discriminant(&value) != discriminant(&wanted)
                && !(is_number(value) && is_number(wanted)) =>
        {
            (format!("{is}, which is {} and not {}", kind(value), kind(wanted)), 0)
        }
        (Value::Text(_), None) => (format!("{is}, which is text"), 1),
        _ => (is, 1),
    }
}

fn kind(value: Value<'_>) -> &'static str {
    match value {
        Value::Boolean(_) => "a boolean",
        Value::Integer(_) | Value::Double(_) => "a number",
        Value::Text(_) => "text",
        _ => "bytes",
    }
}

/// As in a filter.
fn shown(value: Value<'_>) -> String {
    match value {
        Value::Boolean(truth) => truth.to_string().to_uppercase(),
        Value::Integer(number) => number.to_string(),
        Value::Double(number) => format!("{number:?}"),
        Value::Text(text) => format!("'{}'", shortened(&text.as_str().replace('\'', "''"), 50)),
        _ => "a run of bytes".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use rebeca_core::Attribute;

    use super::*;

    #[test]
    fn each_failing_test_is_named_with_its_likely_cause() {
        let sample = [
            ("Temp", 71.into()),
            ("level", "7".into()),
            ("room", "Cellar".into()),
            ("n", 3.into()),
        ];
        let (buffer, code) = (&mut [0; 128], &mut [0; 256]);
        let sample = sample.map(|(name, value): (_, Value)| Attribute::new(name, value));
        let attributes = Attributes::encode(sample, buffer).unwrap();
        for (filter, lines) in [
            ("n = 3", ""),
            (
                "temp > 1",
                "temp > 1: there is no attribute temp, but there is Temp, and letter case counts",
            ),
            ("levle > 1", "levle > 1: there is no attribute levle, but there is `level`"),
            ("level > 1", "level > 1: level is '7', which is text and not a number"),
            ("n LIKE '3%'", "n LIKE '3%': n is 3, which is a number and not text"),
            ("room = 'cellar'", "room = 'cellar': room is 'Cellar', and letter case counts"),
            (
                "(n = 1 OR n = 3) AND (n > 5 OR y = 1)",
                "n > 5: n is 3|y = 1: there is no attribute y",
            ),
            ("n * 2 > Temp", "n * 2 > Temp: n is 3; Temp is 71"),
            ("FALSE", "FALSE: this is never true"),
        ] {
            assert_eq!(
                mismatch(Filter::parse(filter, code).unwrap(), attributes).lines.join("|"),
                lines
            );
        }
    }
}
