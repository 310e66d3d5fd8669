//! Text that is not a filter.

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{parse, parse_with, print};
use crate::filter::ParseErrorKind;
use crate::filter::arbitrary::{config, filter_text};
use crate::notification::Value;

/// `^` marks the place of the error, and is not part of the text.
const MISTAKES: &[(&str, &str)] = &[
    ("n >^", "a name or a value"),
    ("n = ^= 1", "a name or a value"),
    ("n > 1 AND^", "a name or a value"),
    ("(^)", "a name or a value"),
    ("NOT^", "a name or a value"),
    ("s = ^‘a’", "a straight quote"),
    ("größe = '東京' AND ^?", "a name or a value"),
    ("^AND n > 1", "keyword needs double quotes"),
    ("n = ^NULL", "IS NULL"),
    ("(n > 1^", "AND, OR or )"),
    ("n > 1^)", "AND, OR or the end"),
    ("n > 1 ^ADN n < 5", "AND, OR or the end"),
    ("1 < n ^< 5", "AND, OR or the end"),
    ("n > 1 ^& n < 5", "AND, OR or the end"),
    ("n > (1 + 2^", "+ - * / or )"),
    ("n ^1", "an operator"),
    ("n^\u{a0}= 1", "a plain space"),
    ("n ^% 2 = 0", "an operator"),
    ("pos^. = 1", "an operator"),
    ("s ^\"matches\" 'a'", "an operator"),
    ("1 + 1^", "a comparison"),
    ("'text'^", "a comparison"),
    ("n + 1 ^AND ok", "a comparison"),
    ("s = ^'open", "a ' to close"),
    ("s = ^'open''", "a ' to close"),
    ("s LIKE ^'open", "a ' to close"),
    ("^\"open = 1", "a \" to close"),
    ("s = ^\"\"", "a name between"),
    ("b = ^X'0'", "pairs of hex digits"),
    ("b = ^X'0g'", "pairs of hex digits"),
    ("n = ^%", "a parameter's number"),
    ("n > ^1e", "a number such as"),
    ("n > ^1.2.3", "a number such as"),
    ("n > ^1.5L", "a number such as"),
    ("n > ^0x", "a number such as"),
    ("n > ^0xg", "a number such as"),
    ("n > ^5km", "a number such as"),
    ("n > ^08", "octal digits"),
    ("n > ^9223372036854775808", "fits 64 bits"),
    ("n > -^9223372036854775809", "fits 64 bits"),
    ("n > ^0x10000000000000000", "fits 64 bits"),
    ("n > ^1e309", "range of a double"),
    ("s = 'a' ^+ 'b'", "numbers or names"),
    ("s = 1 * (^'a')", "numbers or names"),
    ("s = -^TRUE", "numbers or names"),
    ("s = +^'a'", "numbers or names"),
    ("n BETWEEN 1^", "AND and the upper bound"),
    ("n BETWEEN 1 AND^", "a name or a value"),
    ("n NOT ^= 1", "BETWEEN, IN, LIKE or MATCHES"),
    ("n NOT ^IS NULL", "BETWEEN, IN, LIKE or MATCHES"),
    ("n + 1 ^IN (2)", "just a name"),
    ("'a' ^LIKE 'a'", "just a name"),
    ("s IN ^'a'", "( and a list"),
    ("s IN (^)", "a name or a value"),
    ("s IN ('a',^)", "a name or a value"),
    ("s IN ('a' ^'b')", ", or )"),
    ("s IN ('a', ^\"b\")", "single quotes"),
    ("s IN (^1 / 0)", "a value"),
    ("s LIKE ^5", "a pattern"),
    ("s MATCHES ^t", "a pattern"),
    ("s LIKE 'a' ESCAPE ^'xy'", "one character"),
    ("s LIKE 'a' ESCAPE ^''", "one character"),
    ("s MATCHES ^'a/#/b'", "a whole level"),
    ("s MATCHES ^'a+'", "a whole level"),
    ("n IS^", "NULL, NOT or OF"),
    ("n IS NOT^", "NULL or OF"),
    ("type IS OF ^car", "a type in single quotes"),
    ("type IS OF ^''", "names between slashes"),
    ("type IS OF ^'/car'", "names between slashes"),
    ("type IS OF ^'vehicle/'", "names between slashes"),
    ("type IS OF ^'vehicle//car'", "names between slashes"),
    ("type IS NOT OF ^'vehicle/#'", "without + or #"),
    ("f(a ^b)", ", or )"),
    ("f(a,^)", "a name or a value"),
    ("f(a, b, c, d, e, f, g, h^, i)", "at most 8 arguments"),
    ("f(^a + 1)", "a name or a value as an argument"),
    ("f(a) > ^b", "a value to compare the call with"),
    ("f(a) ^+ 1 > 2", "a comparison or BETWEEN after a call"),
    ("f(a) BETWEEN 1^", "AND and the upper bound"),
    ("1 < f^(a)", "a call stands first"),
    ("2 * f^(a) > 1", "a call stands first"),
];

#[test]
fn a_mistake_gets_its_column_and_what_was_expected() {
    for (marked, expected) in MISTAKES {
        let error = parse(&marked.replace('^', "")).expect_err(marked);
        let column = marked.chars().position(|character| character == '^').unwrap() + 1;
        assert_eq!((error.kind(), error.column()), (ParseErrorKind::Syntax, column), "{marked}");
        assert!(error.message().contains(expected), "{marked}: {error}");
        assert!(error.to_string().starts_with(&format!("column {column}: expected ")));
    }
}

#[test]
fn a_parameter_must_be_given_and_have_a_literal() {
    let parameters = [f64::NAN.into(), f64::INFINITY.into(), Value::Opaque];
    for text in ["n = %0", "n = %1", "n = %2", "n = %3", "n = %99999999999999999999999"] {
        let error = parse_with(text, &parameters).unwrap_err();
        assert_eq!((error.kind(), error.column()), (ParseErrorKind::Parameter, 5), "{text}");
    }
    assert!(parse_with("s LIKE %0", &[5.into()]).unwrap_err().message().contains("a pattern"));
}

fn assert_is_placed_error_or_filter(text: &str) {
    match parse_with(text, &["a%".into(), 2.into()]) {
        Ok(code) => assert_eq!(parse(&print(&code)), Ok(code), "{text}"),
        Err(error) => assert!((1..=text.chars().count() + 1).contains(&error.column()), "{text}"),
    }
}

fn token() -> impl Strategy<Value = &'static str> {
    let all = "( ) ( ) , + - * / = <> < ! AND OR NOT BETWEEN IN LIKE ESCAPE MATCHES IS NULL TRUE \
               OF f( f(a) FALSE a b é 0 1 .5 1e 0x 'a' ' \" X' %0 %1 % .";
    select(all.split(' ').collect::<Vec<_>>())
}

proptest! {
    #![proptest_config(config(5000))]

    #[test]
    fn any_characters_give_an_error_or_a_filter(text in "[ -~]{0,12}|\\PC{0,12}|(?s).{0,12}") {
        assert_is_placed_error_or_filter(&text);
    }

    #[test]
    fn any_tokens_give_an_error_or_a_filter(tokens in prop::collection::vec(token(), 0..8)) {
        assert_is_placed_error_or_filter(&tokens.join(" "));
        assert_is_placed_error_or_filter(&tokens.concat());
    }

    #[test]
    fn a_filter_with_a_slip_gives_an_error_or_a_filter(
        text in filter_text(),
        (at, removed, added) in (any::<Index>(), 0..3usize, token()),
    ) {
        let at = at.index(text.chars().count());
        let (before, after) = (text.chars().take(at), text.chars().skip(at + removed));
        assert_is_placed_error_or_filter(&before.chain(added.chars()).chain(after).collect::<String>());
    }
}
