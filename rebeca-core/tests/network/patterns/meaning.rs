//! What each operator, mode and clause means, by examples that were worked out from the manual.

use super::*;
use crate::node::filter;

#[track_caller]
fn check(text: &str, script: &str, expected: &[&str]) {
    let mut trial = trial(text, |_| {});
    assert_eq!(trial.play(script).finish(), expected, "{text}");
    assert_eq!(trial.reports(), []);
}

#[test]
fn a_result_has_the_key_and_each_parts_other_attributes() {
    let script = "0 a door=1 who=ann; 1 b door=2; 2 b door=1.0 ok=true";
    check("A THEN B BY door", script, &["2: door=1.0 a.kind=a a.who=ann b.kind=b b.ok=true"]);
    check("door = 2", script, &["1: kind=b door=2"]);
}

#[test]
fn the_four_modes_pair_notifications_as_in_snoop() {
    let script = "1 a n=1; 2 a n=2; 3 b n=3; 4 b n=4; 5 b n=5";
    let mode = |mode| format!("A THEN B SELECT a.n AS a, b.n AS b, count(a) CONSUME {mode}");
    check(
        &mode("recent"),
        script,
        &["3: a=2 b=3 count=1", "4: a=2 b=4 count=1", "5: a=2 b=5 count=1"],
    );
    check(&mode("chronicle"), script, &["3: a=1 b=3 count=1", "4: a=2 b=4 count=1"]);
    check(&mode("continuous"), script, &["3: a=1 b=3 count=1", "3: a=2 b=3 count=1"]);
    check(&mode("cumulative"), script, &["3: a=2 b=3 count=2"]);
    let both = "A AND B SELECT a.n, b.n CONSUME RECENT";
    check(both, "1 a n=1; 2 b n=2; 3 a n=3", &["2: a.n=1 b.n=2", "3: a.n=3 b.n=2"]);
}

#[test]
fn and_binds_tighter_than_or_and_that_than_then() {
    let script = "1 b; 2 c; 3 d; 4 a; 5 d";
    check("A OR B AND C THEN D SELECT count(*)", script, &["3: count=3", "5: count=2"]);
    check("(A OR B) AND (C THEN D) SELECT count()", script, &["3: count=3"]);
}

#[test]
fn within_counts_from_the_first_notification_and_includes_its_end() {
    let text = "A THEN B WITHIN 30s SELECT b.n";
    check(text, "0 a; 30 b n=1; 40 a; 70.000001 b n=2", &["30: b.n=1"]);
    for span in ["0.5min", "30 seconds", "30000MS", "30000000us", ".5 m"] {
        check(&format!("A THEN NOT B WITHIN {span} SELECT 1 AS n"), "1 a", &["31: n=1"]);
    }
}

#[test]
fn an_absence_is_told_when_its_time_is_over_and_only_for_its_key() {
    let script = "0 a door=1; 1 a door=2; 5 b door=2; 31 b door=1";
    check(
        "A THEN NOT B WITHIN 30s BY door SELECT 'alarm' AS kind",
        script,
        &["30: door=1 kind=alarm"],
    );
    check("A THEN NOT B THEN C SELECT a.n", "0 a n=1; 1 b; 2 a n=2; 3 c; 4 c", &["3: a.n=2"]);
    let watchdog = "a(kind = 'a') THEN NOT b(kind = 'a') WITHIN 5s SELECT a.n";
    check(watchdog, "0 a n=1; 4 a n=2; 20 a n=3", &["9: a.n=2", "25: a.n=3"]);
}

#[test]
fn a_repetition_that_starts_too_early_does_not_hide_one_that_starts_later() {
    let script = "0 a n=1; 50 a n=2; 70 a n=3; 80 a n=4; 90 a n=5";
    let text = "A TIMES 3 WITHIN 1min SELECT min(n), max(n)";
    check(text, script, &["80: min=2 max=4"]);
    check(&format!("{text} CONSUME CONTINUOUS"), script, &["80: min=2 max=4", "90: min=3 max=5"]);
}

#[test]
fn a_condition_between_parts_picks_the_partner_and_having_only_tests_it() {
    let script = "0 a x=10; 1 b x=5; 2 b x=20";
    check(
        "A THEN b(kind = 'b' AND x > a.x * 1.5) SELECT b.x - a.x AS gain",
        script,
        &["2: gain=10"],
    );
    check("A THEN B HAVING b.x > a.x", script, &[]);
    check("A AND b(kind = 'b' AND x > a.x) SELECT a.x", "0 b x=5; 1 a x=9; 2 a x=1", &["2: a.x=1"]);
    let rising = "r(r.x IS NULL OR x > r.x) TIMES 3 SELECT sum(x) CONSUME CONTINUOUS";
    check(rising, "0 x=5; 1 x=1; 2 x=2; 3 x=3", &["3: sum=6"]);
}

#[test]
fn windows_tumble_hop_and_slide() {
    let script = "1 x=1; 9 x=2; 10 x=4; 35 x=8.5";
    let bounds = |start: i64, end: i64| {
        format!("{end}: window.start={} window.end={}", start * SECOND, end * SECOND)
    };
    let sums = |all: &[(i64, i64, &str)]| {
        Vec::from_iter(all.iter().map(|it| format!("{} sum={}", bounds(it.0, it.1), it.2)))
    };
    let run = |text| trial(text, |_| {}).play(script).finish();
    assert_eq!(
        run("x > 0 EVERY 10s SELECT sum(x)"),
        sums(&[(0, 10, "3"), (10, 20, "4"), (30, 40, "8.5")])
    );
    assert_eq!(
        run("x > 0 OVER 20s EVERY 10s SELECT sum(x)"),
        sums(&[(-10, 10, "3"), (0, 20, "7"), (10, 30, "4"), (20, 40, "8.5"), (30, 50, "8.5")])
    );
    check(
        "x > 0 OVER 9s SELECT mean(x)",
        script,
        &["1: mean=1.0", "9: mean=1.5", "10: mean=3.0", "35: mean=8.5"],
    );
    let spread =
        "x > 0 OVER LAST 2 SELECT max(x) AS hi, min(x) AS lo, hi - lo AS gap HAVING gap > 1";
    check(spread, script, &["10: hi=4 lo=2 gap=2", "35: hi=8.5 lo=4 gap=4.5"]);
}

#[test]
fn the_results_of_windows_can_be_joined_by_their_bounds_and_put_into_other_windows() {
    let script = "1 a window.end=1 x=2; 1 b window.end=1 x=3";
    check("A AND B BY window.end SELECT a.x + b.x AS x", script, &["1: window.end=1 x=5"]);
    check("x > 0 EVERY 2s", script, &["2: window.start=0 window.end=2000000 kind=b x=3"]);
}

#[test]
fn functions_pass_by_what_is_no_number_and_sums_outgrow_integers() {
    let text = "A TIMES 3 SELECT count(x) AS n, sum(x) AS x HAVING x IS NULL OR x > 1";
    check(text, "0 a x=text; 1 a; 2 a x=true", &["2: n=2"]);
    check(
        text,
        "0 a x=9223372036854775807; 1 a x=NaN; 2 a x=1",
        &["2: n=3 x=9.223372036854776e18"],
    );
}

#[test]
fn a_rules_condition_sees_the_match_before_its_attributes_replace_any() {
    let mut trial = trial("x > 0", |config| {
        (config.condition, config.attributes) = (filter("kind = 'a'"), attributes("alarm level=2"));
    });
    assert_eq!(trial.play("0 a x=1 y=2; 1 b x=1").finish(), ["0: x=1 y=2 kind=alarm level=2"]);
}

#[test]
fn the_words_of_patterns_still_name_attributes_and_parameters_stay_values() {
    check("by = 1 and over is null by by select times", "0 by=1 times=4", &["0: by=1 times=4"]);
    let (text, code) = ("a(s = %0) SELECT %0 AS \"the name\"", &mut [0; 99]);
    let pattern = Pattern::parse_bound(text, &|_| Some("')THEN".into()), code).unwrap();
    let mut trial = Trial::new(&RuleConfig::new(&pattern, RuleLimits::DEVICE));
    assert_eq!(trial.play("0 s=')THEN; 1 s=x").finish(), ["0: the name=')THEN"]);
}
