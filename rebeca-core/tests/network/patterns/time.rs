//! The stable past, heartbeats, late notifications, and order that cannot be decided.

use super::*;

const DOOR: &str = "A THEN NOT B WITHIN 30s SELECT 1 AS alarm";

fn seconds(count: u32) -> Duration {
    Duration::from_secs(count)
}

#[test]
fn what_arrives_within_the_delay_is_put_in_order() {
    let mut trial = trial("A THEN B SELECT b.n", |it| it.timing.delay = seconds(2));
    trial.at(1.0).push(1.0, 2, "b n=1").at(2.5).push(2.5, 1, "a $age=2000000").at(3.0);
    assert_eq!((trial.results.len(), trial.detector.poll_timeout()), (0, Some(3 * SECOND + 1)));
    assert_eq!(trial.at(3.000001).results, ["1: b.n=1"]);
    assert_eq!((trial.reports(), trial.detector.poll_timeout()), (vec![], None));
}

#[test]
fn a_late_or_early_notification_is_reported_and_dropped_or_accepted() {
    for (time, concern, accepted) in [(4.0, Concern::Late, 5), (99.0, Concern::Early, 6)] {
        for late in [Late::Drop, Late::Accept] {
            let mut trial = trial("A THEN B SELECT b.n", |it| it.timing.late = late);
            let results = trial.play("5 a").at(6.0).push(time, 2, "b n=1").finish();
            let expected =
                (late == Late::Accept).then(|| format!("{accepted}: b.n=1 $uncertain=true"));
            assert_eq!((results, trial.reports()), (Vec::from_iter(expected), vec![(concern, 1)]));
        }
    }
}

#[test]
fn a_plain_filter_waits_for_nothing_and_nothing_is_late_for_it() {
    let mut trial = trial("x > 0", |it| it.timing.delay = seconds(9));
    assert_eq!(
        trial.push(5.0, 1, "x=1").at(5.0).push(1.0, 2, "x=2").at(5.0).results,
        ["5: x=1", "1: x=2"]
    );
}

#[test]
fn an_absence_waits_for_the_heartbeat_of_a_source_however_slow() {
    let mut trial =
        trial(DOOR, |it| (it.sources, it.timing.silence) = ("doors, badges", seconds(900)));
    trial.play("0 a; 100 $heartbeat=doors; 100 $heartbeat=others").at(200.0);
    trial.push(10.0, 2, "b").push(20.0, 2, "$heartbeat=badges").push(50.0, 1, "a").at(201.0);
    assert_eq!(trial.push(80.0, 2, "$heartbeat=badges").at(202.0).results, NOTHING);
    assert_eq!(trial.push(81.0, 2, "$heartbeat=badges").at(203.0).results, ["80: alarm=1"]);
    assert_eq!(trial.reports(), []);
}

#[test]
fn a_silent_source_is_named_and_makes_results_uncertain_until_it_is_back() {
    let mut trial = trial(DOOR, |it| (it.sources, it.timing.silence) = ("badges", seconds(50)));
    assert_eq!(trial.play("1 a").at(49.0).results, NOTHING);
    assert_eq!(trial.detector.poll_timeout(), Some(50 * SECOND));
    assert_eq!(trial.at(50.0).results, ["31: alarm=1 $uncertain=true"]);
    let report = trial.detector.poll_report().unwrap();
    assert_eq!((report.concern, report.source.as_str()), (Concern::Silent, "badges"));
    trial.play("60 $heartbeat=badges; 61 a; 99 $heartbeat=badges").at(99.0);
    assert_eq!((trial.reports(), &*trial.results[1]), (vec![(Concern::Heard, 1)], "91: alarm=1"));
}

#[test]
fn intervals_that_overlap_leave_the_order_of_two_publishers_undecided() {
    let run = |text, uncertain, [a, b]: [(f64, u64); 2]| {
        let mut trial =
            trial(text, |it| (it.timing.accuracy, it.timing.uncertain) = (seconds(1), uncertain));
        (trial.push(a.0, a.1, "a").push(b.0, b.1, "b").finish(), trial.reports())
    };
    let (text, undecided) = ("A THEN B SELECT 1 AS n", (Concern::Undecided, 2));
    let one = |result: &str| vec![result.to_owned()];
    assert_eq!(run(text, Uncertain::Mark, [(0.0, 1), (2.1, 2)]), (one("2.1: n=1"), vec![]));
    assert_eq!(run(text, Uncertain::Mark, [(0.0, 1), (0.1, 1)]), (one("0.1: n=1"), vec![]));
    assert_eq!(
        run(text, Uncertain::Mark, [(0.0, 1), (2.0, 2)]),
        (one("2: n=1 $uncertain=true"), vec![undecided])
    );
    assert_eq!(run(text, Uncertain::Mark, [(2.0, 1), (0.0, 2)]), (vec![], vec![undecided]));
    assert_eq!(
        run(text, Uncertain::Drop, [(0.0, 1), (2.0, 2)]),
        (vec![], vec![undecided, (Concern::Withheld, 1)])
    );
    assert_eq!(
        run("A AND B SELECT 1 AS n", Uncertain::Drop, [(0.0, 1), (0.1, 2)]),
        (one("0.1: n=1"), vec![])
    );
}

#[test]
fn a_notification_near_the_end_of_a_span_is_undecided_on_either_side() {
    for (time, results) in [
        (27.0, None),
        (29.5, None),
        (30.5, Some("30: alarm=1 $uncertain=true")),
        (33.0, Some("30: alarm=1")),
    ] {
        let mut trial = trial(DOOR, |_| {});
        assert_eq!(
            trial.push(0.0, 1, "a").push(time, 2, "b $accuracy=1000000").finish(),
            Vec::from_iter(results)
        );
        assert_eq!(
            trial.detector.count(Concern::Undecided),
            u64::from((29.0..31.0).contains(&time))
        );
    }
    let mut trial = trial("A EVERY 10s SELECT count()", |it| it.timing.accuracy = seconds(1));
    let results = trial.play("5 a; 10.5 a; 25 a").finish();
    assert_eq!(
        Vec::from_iter(results.iter().map(|it| it.contains(UNCERTAIN))),
        [true, true, false]
    );
}

#[test]
fn one_vague_notification_holds_the_others_up_only_while_it_matters() {
    for own in ["", "$accuracy=1000"] {
        let mut trial = trial("A OVER 5s SELECT count()", |_| {});
        trial.play("0 a $accuracy=10000000");
        let lags = Vec::from_iter((1..=60).map(|second: usize| {
            trial.play(&format!("{second} a {own}")).at(second as f64 + 0.5);
            second + 1 - trial.results.len()
        }));
        assert_eq!((lags[30], lags[59]), (20, 0));
    }
}

#[test]
fn no_accuracy_lets_a_time_be_far_ahead() {
    let mut trial = trial("A THEN B SELECT b.n", |it| it.limits.notifications = 2);
    (0..3).for_each(|_| _ = trial.push(9000.0, 2, "a $accuracy=9000000000"));
    assert_eq!(trial.play("1 a; 2 b n=1").at(3.0).results, ["2: b.n=1"]);
    assert_eq!(trial.reports(), [(Concern::Early, 3)]);
}
