//! A bad pattern or rule is refused with its place and cause.

use rebeca_core::filter::{MAX_CODE, ParseErrorKind};

use super::*;

#[test]
fn each_mistake_is_shown_where_it_is() {
    // The error is at the `^`.
    for (marked, start) in [
        (" ^", "a filter, or a part"),
        ("a(größe > 1) THEN b(x >^)", "a name or a value"),
        ("a(x = 1 ^THEN b(y = 2)", ") at the end"),
        ("a(s = ^'x) THEN b(y)", "a ' to close"),
        ("a(s = ^‘x’)", "a straight quote"),
        ("(x = 1) ^THEN (y = 2)", "parts with names"),
        ("a(x) THEN ^y = 2", "a part: a name and a filter"),
        ("a(x) THEN ^a(y)", "a name that no other part has"),
        ("^a.b(x)", "a part's name without"),
        ("(a(x) OR b(y) ^WITHIN 1s", "THEN, AND, OR or )"),
        ("a(x) ^THAN b(y)", "THEN, AND, OR, BY"),
        ("^NOT a(x) WITHIN 1s", "NOT only between"),
        ("a(x) AND ^NOT b(y)", "NOT only between"),
        ("a(x) THEN NOT b(y) ^OR c(z)", "THEN or a clause"),
        ("a(x) THEN NOT b(y)^", "WITHIN, for how long"),
        ("a(x) TIMES ^0", "a number from 1"),
        ("a(x) THEN b(y) WITHIN ^30", "a time such as 30s"),
        ("a(x) THEN b(y) WITHIN ^30 BY k", "a time such as 30s"),
        ("a(x) THEN b(y) WITHIN ^0s", "a time in whole"),
        ("a(x) THEN b(y) WITHIN ^99999999999999999999d", "a time in whole"),
        ("a(x) THEN b(y) ^WHERE b.y > a.x", "HAVING, or the condition"),
        ("a(x) BY k ^BY j", "each clause only once"),
        ("a(x) BY k, ^k", "each name only once"),
        ("a(x) BY ^a.k", "an attribute of all parts"),
        ("a(y AND x > ^b.x) THEN b(y)", "an earlier part"),
        ("a(^a.x > 1)", "the attribute without"),
        ("a(x) OR b(x > ^a.x)", "a part that is no alternative"),
        ("a(x) THEN NOT b(y) THEN c(^b.y)", "a part without NOT"),
        ("a(x) THEN NOT b(y) WITHIN 1s SELECT 1 + ^b.y AS n", "a part without NOT"),
        ("a(x) THEN NOT b(y) WITHIN 1s SELECT count(^b)", "a part without NOT"),
        ("a(^f(x) > 1)", "no call"),
        ("x EVERY 1s HAVING ^max(x) > 1", "no call, but a name"),
        ("x EVERY 1s SELECT ^median(x)", "count, sum"),
        ("x EVERY 1s SELECT max(x) ^- min(x) AS d", "a function to stand alone"),
        ("x EVERY 1s SELECT max(x), ^max(y)", "each name only once"),
        ("x SELECT x + 1^", "AS and a name"),
        ("x SELECT 1 AS ^$age", "another name"),
        ("x EVERY ^1M", "a time such as 30s"),
        ("x BY k ^SELECT count() AS k", "no name of the key"),
        ("x ^SELECT k + 1 AS k BY k", "no name of the key"),
        ("x ^BY window.end EVERY 1s", "other names than window.start"),
        ("x EVERY 1s ^SELECT window.start", "other names than window.start"),
        ("x OVER 1min ^EVERY 7s", "a time that goes into"),
        ("x OVER LAST 3 ^EVERY 7s", "no EVERY"),
        ("a(x) THEN b(y) ^EVERY 1s", "a window only over one part"),
        ("x EVERY 1s ^WITHIN 1s", "no WITHIN"),
        ("a(x) CONSUME ^latest", "RECENT, CHRONICLE"),
        ("a(x) TIMES 65 ^CONSUME RECENT", "fewer parts"),
    ] {
        let error = Pattern::parse(&marked.replace('^', ""), &mut [0; 256]).unwrap_err();
        let column = marked.chars().position(|it| it == '^').unwrap() + 1;
        let expected = format!("column {column}: expected {start}");
        assert!(error.to_string().starts_with(&expected), "{marked}: {error}");
    }
}

#[test]
fn a_pattern_at_a_limit_is_taken_and_one_past_it_is_not() {
    let kind =
        |text: String| Pattern::parse(&text, &mut vec![0; MAX_CODE]).err().map(|it| it.kind());
    let list = |count, word: &str, between| {
        Vec::from_iter((0..count).map(|n: usize| word.replace('#', &n.to_string()))).join(between)
    };
    let texts: [(usize, &dyn Fn(usize) -> String); 5] = [
        (MAX_PARTS, &|count| list(count, "p#(x)", " THEN ")),
        (16, &|count| format!("{}a(x){}", "(".repeat(count), ")".repeat(count))),
        (8, &|count| format!("x BY {}", list(count, "k#", ","))),
        (64, &|count| format!("x SELECT {}", list(count, "k#", ","))),
        (3, &|count| list(count, &format!("p#(s = '{}')", "s".repeat(20_000)), " OR ")),
    ];
    for (most, text) in texts {
        assert_eq!((kind(text(most)), kind(text(most + 1))), (None, Some(ParseErrorKind::TooLong)));
    }
}

#[test]
fn every_buffer_that_is_too_small_is_said_to_be() {
    let text = "a(x = 1) THEN b(y AND x > a.x) BY k SELECT sum(a.x), a.x + 1 AS n HAVING n > 1";
    let kinds =
        (0..200).map(|size| Pattern::parse(text, &mut vec![0; size]).err().map(|it| it.kind()));
    assert_eq!(
        with(Vec::from_iter(kinds), Vec::dedup),
        [Some(ParseErrorKind::BufferTooSmall), None]
    );
}

#[test]
fn settings_that_make_no_sense_are_refused_by_name() {
    type Change = fn(&mut RuleConfig<'static>);
    let changes: [(Change, &str); 7] = [
        (|it| it.publish = None, "needs an action"),
        (|it| it.name = "a,b", "no comma"),
        (|it| it.sources = "a,,b", "a source's name"),
        (|it| it.sources = "a, a", "named twice"),
        (|it| it.heartbeat = Some(Duration::from_secs(1)), "needs a name"),
        (|it| it.attributes = attributes("$age=1"), "themselves"),
        (|it| it.limits.keys = 0, "limits.keys"),
    ];
    for (change, words) in changes {
        let config = with(with(config("x"), |it| it.publish = Some(Default::default())), change);
        let error = Rule::bytes_needed(&config).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    let needed = Detector::bytes_needed(&config("x")).unwrap();
    let error = Detector::new(block(needed - 1), &config("x"), 0).err();
    assert_eq!(error, Some(RuleError::BlockTooSmall(needed)));
}
