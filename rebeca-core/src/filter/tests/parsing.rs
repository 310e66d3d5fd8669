//! What text compiles to.

use proptest::prelude::*;

use super::{parse, parse_with, print};
use crate::encoding::Reader;
use crate::filter::arbitrary::{compile, config, filter_text, literal, literal_text};
use crate::filter::code::{Node, Nodes, Shape, Test};
use crate::filter::{Filter, ParseErrorKind};
use crate::notification::Value;

fn assert_compiles_as(cases: &[(&str, &str)]) {
    for (text, normal) in cases {
        assert_eq!(compile(text).to_string(), *normal, "{text}");
        assert_eq!(compile(text), compile(normal), "{text}");
    }
}

fn name_and_literal(text: &str) -> (&'static str, Value<'static>) {
    match compile(text).root().shape() {
        Shape::Test { name, test: Test::Compare(_, value), .. } => (name.as_str(), value),
        other => panic!("{text} is {other:?}"),
    }
}

#[test]
fn the_code_is_the_documented_one() {
    let code = b"\x01\x0d\x03\x05\x01t\x03\x20\x32\x45\x04\x01sa\xff";
    assert_eq!(compile("t > 25 AND s NOT LIKE 'a%'").code(), code);
}

#[test]
fn negation_moves_to_the_predicates() {
    assert_compiles_as(&[
        ("NOT (a = 1 AND b < 2)", "a <> 1 OR NOT b < 2"),
        ("not (a = 1 or b = 2 and c = 3)", "a <> 1 AND (b <> 2 OR c <> 3)"),
        ("NOT a = 1 AND b = 2", "a <> 1 AND b = 2"),
        ("NOT NOT (NOT (a IS NULL))", "a IS NOT NULL"),
        ("!(a != 1) && !b || c == 2", "a = 1 AND b <> TRUE OR c = 2"),
        ("NOT a NOT IN (1)", "a IN (1)"),
        ("a BETWEEN 1 AND 2", "a >= 1 AND a <= 2"),
        ("a NOT BETWEEN 1 AND 2", "a < 1 OR a > 2"),
        ("NOT (a BETWEEN 1 AND 2)", "NOT a >= 1 OR NOT a <= 2"),
        ("NOT a NOT BETWEEN 1 AND 2", "NOT a < 1 AND NOT a > 2"),
        ("NOT (5 < x OR y BETWEEN 1 AND 2 * 3)", "NOT x > 5 AND (NOT y >= 1 OR NOT y <= 6)"),
    ]);
}

#[test]
fn groups_are_flat_and_have_no_single_child() {
    assert_compiles_as(&[
        ("", "TRUE"),
        (" \t\r\n", "TRUE"),
        ("NOT true", "FALSE"),
        ("(((a)))", "a = TRUE"),
        ("(a=1 AND b=2) AND (c BETWEEN 3 AND 4)", "a = 1 AND b = 2 AND c >= 3 AND c <= 4"),
        ("TRUE AND a = 1 AND TRUE", "a = 1"),
        ("(a=1 OR b=2) AND TRUE OR c=3 OR FALSE", "a = 1 OR b = 2 OR c = 3"),
        ("a = 1 OR TRUE", "a = 1 OR TRUE"),
        ("1 = 1 AND a = 1 OR 'x' > 'y' OR 2 <> 1 + 1", "a = 1"),
    ]);
    assert_eq!(compile(""), Filter::TRUE);
}

#[test]
fn constants_fold_and_move_to_the_right() {
    assert_compiles_as(&[
        ("5 < x", "x > 5"),
        ("5 >= (x)", "x <= 5"),
        ("x > 60 * 60", "x > 3600"),
        ("x > -(2 + 3) * +2 - 1", "x > -11"),
        ("x = 7 / 2", "x = 3.5"),
        ("x = 8 - 4 - 2", "x = 2"),
        ("x IN (-1, 2 * 3)", "x IN (-1, 6)"),
        ("2 * 3 * x > y + 1 * 2", "6 * x > y + 2"),
        ("x > 1 / 0", "x > 1 / 0"),
        ("5 BETWEEN low AND high", "low <= 5 AND high >= 5"),
    ]);
}

#[test]
fn a_leading_parenthesis_may_belong_to_arithmetic_or_to_logic() {
    assert_compiles_as(&[
        ("((a + 1) * 2 > 3 OR b) AND c", "((a + 1) * 2 > 3 OR b = TRUE) AND c = TRUE"),
        ("NOT (a + 1) > 2 AND b = 1", "NOT a + 1 > 2 AND b = 1"),
        ("(NOT (a) > 2 OR b = 1)", "NOT a > 2 OR b = 1"),
        ("((a + 1) * 2 BETWEEN 1 AND (b))", "(a + 1) * 2 >= 1 AND (a + 1) * 2 <= b"),
        ("(a) IS NULL", "a IS NULL"),
    ]);
}

#[test]
fn literals_are_javas_and_sqls() {
    let cases: &[(&str, Value<'_>)] = &[
        ("0", 0.into()),
        ("2L", 2.into()),
        ("-40l", (-40).into()),
        ("+10", 10.into()),
        ("0x64", 100.into()),
        ("0XfFL", 255.into()),
        ("0x1e+1", 31.into()),
        ("0xffffffffffffffff", (-1).into()),
        ("017", 15.into()),
        ("9223372036854775807", i64::MAX.into()),
        ("-9223372036854775808", i64::MIN.into()),
        ("1.", 1.0.into()),
        (".5", 0.5.into()),
        ("09.5", 9.5.into()),
        ("1.0E+03", 1000.0.into()),
        ("-1e-3", (-0.001).into()),
        ("2F", 2.0.into()),
        ("0.1d", 0.1.into()),
        ("tRuE", true.into()),
        ("''", "".into()),
        ("'it''s'", "it's".into()),
        ("''''''", "''".into()),
        (r#"'a\"" %0\'"#, r#"a\"" %0\"#.into()),
        ("X'00fF'", Value::Bytes(&[0, 255])),
        ("x''", Value::Bytes(&[])),
    ];
    for (text, value) in cases {
        assert_eq!(name_and_literal(&format!("x={text}")).1, *value, "{text}");
    }
}

#[test]
fn names_are_javas_dotted_or_quoted() {
    let plain =
        "any notes order_id android matches x _n2 $a größe 温度 हिन्दी €1 pos.lat a.in v.0.x";
    for name in plain.split(' ') {
        assert_eq!(name_and_literal(&format!("{name}=1")).0, name);
    }
    for (text, name) in
        [("\"content-type\"", "content-type"), ("\"a\"\"b\"", "a\"b"), ("\"in\"", "in")]
    {
        assert_eq!(name_and_literal(text).0, name);
    }
    assert_compiles_as(&[(
        "matches matches '#' or MATCHES",
        "matches MATCHES '#' OR MATCHES = TRUE",
    )]);
}

#[test]
fn an_escape_character_acts_on_wildcards_and_itself() {
    assert_compiles_as(&[
        (r"s LIKE 'a\%\_\\%' ESCAPE '\'", r"s LIKE 'a!%!_\%' ESCAPE '!'"),
        (r"s LIKE 'a\%'", r"s LIKE 'a\%'"),
        ("s LIKE 'é%éé!' escape 'é'", "s LIKE '!%é!!' ESCAPE '!'"),
        ("s LIKE '''_''''' ESCAPE ''''", "s LIKE '!_''' ESCAPE '!'"),
        ("s LIKE '!a!' ESCAPE '!'", "s LIKE '!a!'"),
    ]);
}

#[test]
fn parameters_are_values_wherever_a_literal_can_be() {
    let parameters = ["' OR ''='".into(), 5.into(), "a/#".into(), false.into(), "/".into()];
    let cases = [
        ("s = %0", "s = ''' OR ''''='''"),
        ("-%1 * 2 < n", "n > -10"),
        ("n IN (%1, %3, 1)", "n IN (5, FALSE, 1)"),
        ("s MATCHES %2 OR %3", "s MATCHES 'a/#'"),
        ("s LIKE %2 AND s LIKE '/%' ESCAPE %4", "s LIKE 'a/#' AND s LIKE '!%' ESCAPE '!'"),
    ];
    for (text, bound) in cases {
        assert_eq!(print(&parse_with(text, &parameters).unwrap()), bound);
    }
}

fn is_normal(node: Node<'_>) -> bool {
    let (Shape::And | Shape::Or) = node.shape() else { return true };
    let mut children = Nodes(Reader(node.content));
    children.clone().count() != 1
        && children.all(|child| child.opcode != node.opcode && is_normal(child))
}

proptest! {
    #![proptest_config(config(2000))]

    #[test]
    fn the_parser_gives_checked_code_in_normal_form(text in filter_text()) {
        prop_assert!(is_normal(Filter(&parse(&text).unwrap()).root()));
    }

    #[test]
    fn a_parameter_compiles_as_its_literal(value in literal()) {
        let written = parse(&format!("a < {0} OR b IN ({0})", literal_text(value))).unwrap();
        prop_assert_eq!(parse_with("a < %0 OR b IN (%0)", &[value]), Ok(written));
    }

    #[test]
    fn any_buffer_gives_the_same_code_or_is_too_small(text in filter_text(), size in 0..100usize) {
        match Filter::parse(&text, &mut vec![0xa5; size]) {
            Ok(filter) => prop_assert_eq!(filter, compile(&text)),
            Err(error) => prop_assert_eq!(error.kind(), ParseErrorKind::BufferTooSmall),
        }
    }
}
