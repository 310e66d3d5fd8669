//! Each limit, at its edge and one past it.

use super::{parse, print};
use crate::filter::ParseErrorKind::{self, BufferTooSmall, TooDeep, TooLong};
use crate::filter::arbitrary::{attributes, compile};
use crate::filter::{Filter, MAX_CODE, MAX_NESTING, MAX_OPERANDS, MAX_PATTERN, MAX_TEXT};

/// `text(limit)` compiles and prints back, and `text(limit + 1)` fails with a message that names
/// the limit. Gives that error's column.
fn edge(limit: usize, kind: ParseErrorKind, text: impl Fn(usize) -> String) -> usize {
    let code = parse(&text(limit)).unwrap();
    assert_eq!(parse(&print(&code)), Ok(code));
    let error = parse(&text(limit + 1)).unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    let named = [format!(" {limit} "), format!(" {} KiB", limit / 1024)];
    assert!(named.iter().any(|limit| error.message().contains(limit)), "{error}");
    error.column()
}

fn nest(before: &str, inner: &str, after: &str, times: usize) -> String {
    [&before.repeat(times), inner, &after.repeat(times)].concat()
}

#[test]
fn text_length() {
    assert_eq!(edge(MAX_TEXT, TooLong, |length| " ".repeat(length - 1) + "a"), 1);
}

#[test]
fn code_length() {
    let text = |length| format!("a = '{}'", "x".repeat(length - 11));
    assert_eq!(compile(&text(MAX_CODE)).code().len(), MAX_CODE);
    edge(MAX_CODE, TooLong, text);
    let error = Filter::parse(&text(MAX_CODE + 1), &mut vec![0; 2 * MAX_CODE]).unwrap_err();
    assert_eq!(error.kind(), TooLong);
}

#[test]
fn the_wordiest_code_prints_within_the_text_limit() {
    edge(MAX_CODE, TooLong, |length| format!("a IN ({}false)", "false,".repeat(length - 7)));
    let code = parse(&vec![r#""""" NOT MATCHES ''"#; MAX_CODE / 4 - 1].join("&&")).unwrap();
    assert_eq!((code.len(), parse(&print(&code))), (MAX_CODE, Ok(code)));
}

#[test]
fn a_buffer_of_the_codes_size_is_enough() {
    let text = "(a = 1 OR b IN ('x', 2 * 3)) AND NOT (c + 1 BETWEEN 1 AND 2 OR d LIKE 'a%')";
    let size = compile(text).code().len();
    assert_eq!(Filter::parse(text, &mut vec![0; size]), Ok(compile(text)));
    for less in 0..size {
        assert_eq!(Filter::parse(text, &mut vec![0; less]).unwrap_err().kind(), BufferTooSmall);
    }
}

#[test]
fn pattern_length() {
    for operator in ["LIKE   ", "MATCHES"] {
        let text = |length| format!("s {operator} '{}'", "x".repeat(length));
        assert_eq!(edge(MAX_PATTERN, TooLong, text), 11);
    }
}

#[test]
fn levels_of_and_and_or() {
    let text = |levels: usize| {
        nest("a OR b AND (", if levels.is_multiple_of(2) { "c" } else { "c OR d" }, ")", levels / 2)
    };
    edge(MAX_NESTING, TooDeep, text);
    for innermost in [false, true] {
        let row = attributes(&[("b", true.into()), ("c", innermost.into())]);
        assert_eq!(compile(&text(MAX_NESTING)).matches(row), innermost);
    }
}

#[test]
fn groups_that_merge_or_vanish_are_no_levels() {
    let text = nest("a OR (", "a OR a", ") AND TRUE", MAX_NESTING);
    assert_eq!(compile(&text), compile(&["a"; MAX_NESTING + 2].join(" OR ")));
}

#[test]
fn parentheses_around_conditions() {
    assert_eq!(edge(MAX_NESTING, TooDeep, |levels| nest("(", "a = 1", ")", levels)), 65);
    assert_eq!(edge(MAX_NESTING, TooDeep, |levels| nest("!(", "a = 1", ")", levels)), 130);
    assert_eq!(parse(&nest("(", "a = 1", ")", 100_000)).unwrap_err().column(), 65);
}

#[test]
fn parentheses_and_signs_in_arithmetic() {
    edge(MAX_NESTING, TooDeep, |levels| nest("-", "a > 1", "", levels));
    edge(MAX_NESTING, TooDeep, |levels| nest("(", "a", " + 1) * 2", levels) + " > 1");
    edge(MAX_NESTING, TooDeep, |levels| format!("1 < {}", nest("(", "a", " + 1) * 2", levels)));
    assert_eq!(parse(&nest("-(", "a", ")", 100_000)).unwrap_err().kind(), TooDeep);
}

#[test]
fn waiting_operands() {
    let text = |operands| nest("a + (", "a", ")", operands - 1) + " = 16";
    assert_eq!(edge(MAX_OPERANDS, TooDeep, text), 5 * MAX_OPERANDS + 1);
    assert!(compile(&text(MAX_OPERANDS)).matches(attributes(&[("a", 1.into())])));
}

#[test]
fn flat_chains_are_limited_only_by_length() {
    let row = attributes(&[("a", 1.into())]);
    let sum = format!("{} = 10000", vec!["a"; 10_000].join(" + "));
    let alternatives: Vec<_> = (1..5000).rev().map(|n| format!("a = {n}")).collect();
    for text in [sum, alternatives.join(" OR ")] {
        assert!(compile(&text).matches(row));
        assert_eq!(compile(&text).to_string(), text);
    }
    assert_eq!(compile(&nest("NOT ", "a", "", 100_000)), compile("a"));
}
