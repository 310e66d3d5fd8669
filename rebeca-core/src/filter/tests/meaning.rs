//! Evaluation, against a model that follows the language's definition word for word.

use std::cmp::Ordering;

use proptest::prelude::*;

use super::parse_with;
use crate::filter::Filter;
use crate::filter::arbitrary::{
    Expression, Syntax, arithmetic, attribute_set, attributes, compile, config, syntax,
};
use crate::notification::{Attributes, Value};

/// In this order, `AND` is the minimum and `OR` the maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Truth {
    False,
    Unknown,
    True,
}

impl Truth {
    fn of(truth: Option<bool>) -> Self {
        truth.map_or(Self::Unknown, |truth| if truth { Self::True } else { Self::False })
    }
}

fn truth(syntax: &Syntax, row: Attributes<'static>) -> Truth {
    let compare = |left, sign, right| {
        Truth::of(value(left, row).zip(value(right, row)).map(|(a, b)| compares(a, sign, b)))
    };
    let test = |name, not: &bool, holds: &dyn Fn(Value<'_>) -> bool| {
        Truth::of(value(&Expression::Name(name), row).map(|value| holds(value) != *not))
    };
    match syntax {
        Syntax::And(children) => children.iter().map(|child| truth(child, row)).min().unwrap(),
        Syntax::Or(children) => children.iter().map(|child| truth(child, row)).max().unwrap(),
        Syntax::Not(child) => {
            [Truth::True, Truth::Unknown, Truth::False][truth(child, row) as usize]
        }
        Syntax::Bare(operand) => Truth::of(value(operand, row).map(|value| value == true.into())),
        Syntax::Compare(left, sign, right) => compare(left, sign, right),
        Syntax::Between(x, false, low, high) => compare(x, ">=", low).min(compare(x, "<=", high)),
        Syntax::Between(x, true, low, high) => compare(x, "<", low).max(compare(x, ">", high)),
        Syntax::In(name, not, members) => {
            test(name, not, &|value| members.iter().any(|&member| compares(value, "=", member)))
        }
        Syntax::Like(name, not, pattern) => test(
            name,
            not,
            &|value| matches!(value, Value::Text(text) if like(pattern, text.as_str())),
        ),
        Syntax::Matches(name, not, pattern) => test(
            name,
            not,
            &|value| matches!(value, Value::Text(text) if topic(pattern, text.as_str())),
        ),
        Syntax::IsNull(name, not) => Truth::of(Some(row.get(name).is_none() != *not)),
    }
}

fn compares(left: Value<'_>, sign: &str, right: Value<'_>) -> bool {
    let mixed = |integer: i64, double: f64| {
        (i128::from(integer), false).cmp(&(double.floor() as i128, double != double.floor()))
    };
    let order = match (left, right) {
        (Value::Integer(a), Value::Integer(b)) => Some(a.cmp(&b)),
        (Value::Double(a), Value::Double(b)) => a.partial_cmp(&b),
        (Value::Integer(a), Value::Double(b)) => Some(mixed(a, b)),
        (Value::Double(a), Value::Integer(b)) => Some(mixed(b, a).reverse()),
        (Value::Text(a), Value::Text(b)) => Some(a.as_str().cmp(b.as_str())),
        (Value::Bytes(a), Value::Bytes(b)) => Some(a.cmp(b)),
        _ => None,
    };
    let equal =
        order == Some(Ordering::Equal) || matches!(left, Value::Boolean(_) if left == right);
    match sign {
        "=" | "==" => equal,
        "<>" | "!=" => !equal,
        _ => order.is_some_and(|order| sign.contains(['<', '=', '>'][(order as i8 + 1) as usize])),
    }
}

fn value(expression: &Expression, row: Attributes<'static>) -> Option<Value<'static>> {
    match expression {
        Expression::Name(name) => row.get(name).filter(|value| !value.is_nan()),
        Expression::Literal(value) => Some(*value),
        Expression::Negate(operand) => match value(operand, row)? {
            Value::Double(double) => Some(Value::Double(-double)),
            other => calculate(0.into(), '-', other),
        },
        Expression::Apply(left, sign, right) => {
            calculate(value(left, row)?, *sign, value(right, row)?)
        }
    }
}

fn calculate(left: Value<'_>, sign: char, right: Value<'_>) -> Option<Value<'static>> {
    let which = "+-*/".find(sign).unwrap();
    if let (Value::Integer(a), Value::Integer(b)) = (left, right) {
        let (a, b) = (i128::from(a), i128::from(b));
        let quotient = (b != 0 && a % b == 0).then(|| a / b);
        if let Some(whole) = [Some(a + b), Some(a - b), Some(a * b), quotient][which] {
            return whole.try_into().ok().map(Value::Integer);
        }
    }
    let [a, b] = [left, right].map(|value| match value {
        Value::Integer(integer) => integer as f64,
        Value::Double(double) => double,
        _ => f64::NAN,
    });
    let result = [a + b, a - b, a * b, a / b][which];
    result.is_finite().then_some(Value::Double(result))
}

/// With `!` as the escape character.
fn like(pattern: &str, text: &str) -> bool {
    let (mut wanted, mut given) = (pattern.chars(), text.chars());
    match (wanted.next(), given.next()) {
        (None, first) => first.is_none(),
        (Some('%'), first) => {
            like(wanted.as_str(), text) || first.is_some() && like(pattern, given.as_str())
        }
        (Some('_'), first) => first.is_some() && like(wanted.as_str(), given.as_str()),
        (Some('!'), first) => wanted.next() == first && like(wanted.as_str(), given.as_str()),
        (plain, first) => plain == first && like(wanted.as_str(), given.as_str()),
    }
}

fn topic(pattern: &str, text: &str) -> bool {
    let (wanted, mut given): (Vec<_>, Vec<_>) =
        (pattern.split('/').collect(), text.split('/').collect());
    if wanted.ends_with(&["#"]) {
        given.truncate(wanted.len() - 1);
        given.push("#");
    }
    wanted.len() == given.len() && wanted.iter().zip(given).all(|(&a, b)| a == "+" || a == b)
}

/// The filter and its negation together tell all three truths apart.
fn assert_follows_model(syntax: &Syntax, rows: &[Attributes<'static>]) {
    let (filter, negation) = (compile(&syntax.to_string()), compile(&format!("NOT ({syntax})")));
    for &row in rows {
        let truth = truth(syntax, row);
        let expected = (truth == Truth::True, truth == Truth::False);
        assert_eq!((filter.matches(row), negation.matches(row)), expected, "{syntax} on {row:?}");
    }
}

fn matches_pattern(filter: &str, pattern: &str, text: &str) -> bool {
    Filter(&parse_with(filter, &[pattern.into()]).unwrap())
        .matches(attributes(&[("s", text.into())]))
}

proptest! {
    #![proptest_config(config(3000))]

    #[test]
    fn filters_follow_three_valued_logic(
        syntax in syntax(),
        rows in prop::collection::vec(attribute_set(), 8),
    ) {
        assert_follows_model(&syntax, &rows);
    }

    #[test]
    fn arithmetic_gives_the_models_value(expression in arithmetic(), row in attribute_set()) {
        let is_finite = |value: &Value<'_>| !matches!(value, Value::Double(d) if d.is_infinite());
        let expected = value(&expression, row).filter(is_finite).filter(|&value| value != Value::Opaque);
        let expected = Expression::Literal(expected.unwrap_or(0.into()));
        assert_follows_model(&Syntax::Compare(expression, "=", expected), &[row]);
    }

    #[test]
    fn like_agrees_with_backtracking(
        pattern in "(a|é|東|%|%|_|_|!%|!_|!!){0,6}",
        text in "[aaaéé東😀%_!]{0,6}",
    ) {
        prop_assert_eq!(matches_pattern("s LIKE %0 ESCAPE '!'", &pattern, &text), like(&pattern, &text));
    }

    #[test]
    fn topics_agree_level_by_level(pattern in "((a|é|\\+|)/){0,3}(a|é|\\+|#|)", text in "[aé//]{0,5}") {
        prop_assert_eq!(matches_pattern("s MATCHES %0", &pattern, &text), topic(&pattern, &text));
    }
}

#[test]
fn the_documented_cases_come_out_as_documented() {
    let row = attributes(&[
        ("n", 7.into()),
        ("s", "Zürich".into()),
        ("nan", f64::NAN.into()),
        ("big", i64::MAX.into()),
    ]);
    let cases = [
        ("missing > 19 OR missing <= 19", Truth::Unknown),
        ("n = 7.0 AND n / 2 = 3.5", Truth::True),
        ("s <> 7 AND s NOT IN (7) AND n NOT LIKE '%'", Truth::True),
        ("s = 7 OR s < 7 OR s >= 7 OR s NOT BETWEEN 1 AND 2", Truth::False),
        ("NOT (s BETWEEN 1 AND 2)", Truth::True),
        ("big + 1 > 0", Truth::Unknown),
        ("n / 0 > 0", Truth::Unknown),
        ("s + 1 > 0", Truth::Unknown),
        ("nan = nan", Truth::Unknown),
        ("nan IS NOT NULL", Truth::True),
        ("big < 9223372036854775807.0", Truth::True),
        ("s LIKE 'Z_rich' AND s > 'Zz' AND S IS NULL", Truth::True),
        ("s = \"Zürich\"", Truth::Unknown),
    ];
    for (text, truth) in cases {
        let found = (compile(text).matches(row), compile(&format!("NOT ({text})")).matches(row));
        assert_eq!(found, (truth == Truth::True, truth == Truth::False), "{text}");
    }
}
