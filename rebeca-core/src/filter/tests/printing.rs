//! Code back to text.

use proptest::prelude::*;

use super::{node, parse, parse_with, print};
use crate::filter::arbitrary::{Expression, arithmetic, compile, config, filter_text};
use crate::filter::code::{AND, OR};
use crate::notification::Value;

#[test]
fn text_in_normal_form_prints_as_it_was_written() {
    let texts = [
        "a = 1 AND b = 2 OR c = 3 AND (d = 4 OR NOT e < 5)",
        "a - (b - c) - d * (e + f) / (g * h) <> -(a * b) + -c * -2",
        "NOT -(-(a + b) * c + d) >= --e",
        "a IN (1, 1.0, -0.0, 0.1, 1e21, 5e-324, 'it''s', X'00ff', FALSE)",
        "\"and\" IS NULL OR \"1a\" = \"a b\" OR \"a.\" = \"\"\"\" OR pos.lat = größe",
        "s NOT LIKE '_''!%' OR s LIKE '100!%%!!' ESCAPE '!' OR s NOT MATCHES 'a''/+/#'",
        "f() OR NOT geo.near(a, 1.5, 'b') AND \"g h\"(a) <> X'00' OR NOT f(\"in\") < -1",
    ];
    for text in texts {
        assert_eq!(compile(text).to_string(), text);
    }
}

#[test]
fn groups_that_the_parser_would_not_make_need_no_extra_parentheses() {
    let (a, either) = (compile("a = 1").code(), compile("b = 2 OR c = 3").code());
    assert_eq!(print(&node(AND, either)), "b = 2 OR c = 3");
    assert_eq!(print(&node(AND, &[&node(OR, a), &node(AND, a)[..]].concat())), "a = 1 AND a = 1");
    let code = node(AND, &[&node(AND, either), &node(OR, &[]), a].concat());
    assert_eq!(print(&code), "(b = 2 OR c = 3) AND FALSE AND a = 1");
}

#[test]
fn the_formatters_options_do_not_reach_literals() {
    assert_eq!(format!("{:+9.1}", compile("a IN (0.25, 1, 'long')")), "a IN (0.25, 1, 'long')");
}

/// The text with one pair of parentheses taken out, for each pair.
fn with_a_pair_less(text: &str) -> Vec<String> {
    let (mut open, mut texts) = (Vec::new(), Vec::new());
    for (at, parenthesis) in text.match_indices(['(', ')']) {
        if parenthesis == "(" {
            open.push(at);
        } else {
            let from = open.pop().unwrap();
            texts.push([&text[..from], &text[from + 1..at], &text[at + 1..]].concat());
        }
    }
    texts
}

proptest! {
    #![proptest_config(config(2000))]

    #[test]
    fn printed_text_compiles_to_the_same_code_and_needs_all_its_parentheses(
        text in prop_oneof![
            filter_text(),
            [arithmetic(), arithmetic(), arithmetic()]
                .prop_map(|[a, b, c]: [Expression; 3]| format!("-({a} - {b}) * {c} < {b} / {a}")),
        ],
    ) {
        let code = parse(&text).unwrap();
        let printed = print(&code);
        for shorter in with_a_pair_less(&printed) {
            prop_assert_ne!(parse(&shorter), Ok(code.clone()), "{}", printed);
        }
        prop_assert_eq!(parse(&printed), Ok(code));
    }

    #[test]
    fn any_name_text_pattern_and_double_comes_back(
        name in "(?s).{1,4}|[aX1.\"' ]{1,4}",
        text in "(?s).{0,6}|[a%_!'\\\\]{0,6}",
        double in any::<f64>().prop_filter("literals are finite", |double| double.is_finite()),
    ) {
        let filter = format!("\"{}\" IN (%0, %1) OR s LIKE %0 ESCAPE '\\'", name.replace('"', "\"\""));
        let code = parse_with(&filter, &[Value::from(&*text), double.into()]).unwrap();
        prop_assert_eq!(parse(&print(&code)), Ok(code));
    }
}
