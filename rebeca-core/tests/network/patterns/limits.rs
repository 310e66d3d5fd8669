//! At each limit the oldest makes way, and that is reported.

use super::*;

const THREE_DOORS: &str = "0 a k=1; 1 a k=2; 2 a k=3; 3 b k=1; 4 b k=2; 5 b k=3";

#[test]
fn the_oldest_match_makes_way_at_each_limit() {
    type Change = fn(&mut RuleLimits);
    let changes: [(Change, Concern); 3] = [
        (|it| it.keys = 2, Concern::Keys),
        (|it| it.matches = 2, Concern::Matches),
        (|it| it.notifications = 3, Concern::Notifications),
    ];
    for (change, concern) in changes {
        let mut trial = trial("A THEN B BY k SELECT k", |it| change(&mut it.limits));
        assert_eq!(trial.play(THREE_DOORS).finish(), ["4: k=2", "5: k=3"], "{concern:?}");
        assert_eq!(trial.reports(), [(concern, 1)]);
        assert_eq!((trial.detector.keys(), trial.detector.notifications()), (0, 0));
    }
}

#[test]
fn a_table_that_is_just_full_loses_nothing() {
    let mut trial =
        trial("A THEN B BY k SELECT k", |it| (it.limits.keys, it.limits.matches) = (3, 3));
    assert_eq!(trial.play("0 a k=1; 1 a k=2; 2 a k=3; 3 b k=9; 4 b k=1").finish(), ["4: k=1"]);
    assert_eq!(trial.reports(), []);
}

#[test]
fn bytes_run_out_and_one_that_can_never_fit_takes_nothing_with_it() {
    let mut trial = trial("A THEN B BY k SELECT k", |it| it.limits.bytes = 1024);
    (0..50).for_each(|k| _ = trial.play(&format!("{k} a k={k}")));
    assert!(matches!(trial.at(50.0).reports()[..], [(Concern::Bytes, 20..)]));
    trial.play(&format!("51 a k=0 s={}", "s".repeat(2000)));
    assert_eq!(trial.play("52 b k=0; 53 b k=49").finish(), ["53: k=49 $uncertain=true"]);
}

#[test]
fn what_waits_in_a_crowd_is_evaluated_early_and_nothing_is_lost() {
    let mut trial = trial("A THEN B SELECT b.n", |it| {
        (it.limits.notifications, it.timing.delay) = (4, Duration::FOREVER);
    });
    (0..20).for_each(|n| _ = trial.play(&format!("{n} a; {n}.5 b n={n}")));
    assert_eq!(trial.finish(), Vec::from_iter((0..20).map(|n| format!("{n}.5: b.n={n}"))));
    assert!(matches!(trial.reports()[..], [(Concern::Notifications, _)]));
}

#[test]
fn a_window_that_has_lost_its_past_is_uncertain_until_that_is_over() {
    let mut trial = trial("x OVER 10s SELECT count()", |it| it.limits.matches = 3);
    let results = trial.play("0 x=true; 1 x=true; 2 x=true; 3 x=true; 30 x=true").finish();
    assert_eq!(results[2..], ["2: count=3", "3: count=1 $uncertain=true", "30: count=1"]);
    assert_eq!(trial.reports(), [(Concern::Matches, 1)]);
}

#[test]
fn a_result_that_is_too_large_and_a_missing_key_are_reported() {
    let mut trial = trial("A BY k", |it| it.limits.result_bytes = 20);
    assert_eq!(
        trial.play("0 a k=1 s=rather-too-long; 1 a; 2 a k=NaN; 3 a k=1").finish(),
        ["3: k=1 a.kind=a"]
    );
    assert_eq!(trial.reports(), [(Concern::Keyless, 2), (Concern::ResultBytes, 1)]);
}

#[test]
fn a_key_that_holds_too_much_is_not_dealt_again_and_still_gives_its_results() {
    // 547 notifications make 183 matches, and that is 100,101 offers.
    for (count, expected, reports) in [(546, 2, vec![]), (547, 4, vec![(Concern::Crowded, 1)])] {
        let mut trial = trial("A TIMES 3 THEN B WITHIN 1000s SELECT min(a.n)", |it| {
            (it.limits.notifications, it.limits.bytes) = (1024, 1 << 17);
        });
        (1..=count).for_each(|n| _ = trial.play(&format!("{n} a n={n}")));
        assert_eq!(trial.play("1001.5 b").at(1001.6).results, [format!("1001.5: min={expected}")]);
        assert_eq!(trial.reports(), reports);
    }
}

#[test]
fn a_result_has_no_more_attributes_than_a_notification_may() {
    for (count, reports) in [(511, vec![]), (512, vec![(Concern::ResultBytes, 1)])] {
        let mut trial = trial("A THEN B", |it| it.limits.result_bytes = 1 << 16);
        let many = Vec::from_iter((0..count).map(|n| format!("x{n}=1"))).join(" ");
        let results = trial.play(&format!("0 a {many}; 1 b {many}")).finish();
        assert_eq!((results.len(), trial.reports()), (1 - reports.len(), reports));
    }
}
