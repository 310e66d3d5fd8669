//! Stores that forget, and records of sessions that are changed in one place.

use super::in_records::{Good, Record, insert};
use super::{rules, scenario};
use crate::observation::Observation::{self, *};
use crate::observation::SessionEvent::{self, *};
use crate::recorder::Recorder;
use crate::time::{Micros, SECOND};
use crate::workload::Reading;
use crate::world::World;
use crate::{Rule, Run};

/// One publisher at one end, and one session at the other, both with a store.
const DURABLE: [&str; 5] = [
    "workload.kinds = 1",
    "brokers.store = 'durable'",
    "clients.sensors = { count = 1, brokers = 0, reliable = 1, leaf = true }",
    "clients.monitors = { count = 1, brokers = 3, start = '1s', subscriptions = 0, sessions = 1 }",
    "clients.monitors.filters = 'all'",
];

fn good(settings: &[&str]) -> Good {
    Good::run(&[&DURABLE, settings].concat())
}

/// The place, the time and the content of each delivery after two seconds.
fn deliveries(good: &Good) -> Vec<(usize, Micros, Reading)> {
    let delivery = |(at, it): (usize, &(Micros, Observation))| match *it {
        (time, Session(_, Got(Some(reading), _))) if time > 2 * SECOND => Some((at, time, reading)),
        _ => None,
    };
    good.1.iter().enumerate().filter_map(delivery).collect()
}

fn without(good: &Good, is_dropped: impl Fn(&Observation) -> bool) -> Vec<Rule> {
    good.changed(|record| record.retain(|it| !is_dropped(&it.1)))
}

#[test]
fn a_store_that_forgets_what_it_has_committed_is_found() {
    const QUEUES: u8 = 6;
    let found = |forgotten| {
        let away = "clients.monitors = { pause = '1s', away = '1min' }";
        let crash = "faults.it = { kind = 'crash', brokers = 3, at = '9s', lasts = '0s' }";
        let scenario = scenario(&[&DURABLE[..], &[away, crash]].concat());
        let (setup, listener) = (&scenario.cases[0].setup, &mut |_, _: &_| {});
        let mut world = World::new(setup, 1, Recorder::new(setup, listener));
        world.forgotten = forgotten;
        rules(Run::conduct(world).unwrap().violations())
    };
    assert_eq!(found(&[]), []);
    assert!(found(&[QUEUES]).contains(&Rule::Durable));
}

#[test]
fn no_fault_excuses_the_loss_of_what_is_safe() {
    let good = good(&[
        "faults.power = { kind = 'crash', at = '3s', every = '1s', lasts = '500ms' }",
        "faults.it = { kind = 'move', every = '1s' }",
    ]);
    assert!(deliveries(&good).len() > 20);
    for (.., reading) in deliveries(&good).into_iter().skip(5) {
        let is_it = |it: &_| matches!(it, Session(_, Got(got, _)) if *got == Some(reading));
        assert_eq!(without(&good, is_it), [Rule::Durable]);
    }
}

#[test]
fn a_repeat_needs_a_cause_and_a_mark_and_no_safe_acknowledgement() {
    let good = good(&[]);
    let (at, time, reading) = deliveries(&good)[0];
    let repeated = |before: &[SessionEvent], count| {
        let events = [before, &[Got(Some(reading), count)]].concat();
        let events = events.into_iter().map(|event| (time, Session(0, event)));
        good.changed(|record| drop(record.splice(at + 1..at + 1, events)))
    };
    let (opened, acknowledged) = (|| Opened { resumes: true }, || SessionEvent::Acknowledged);
    assert_eq!(repeated(&[], 1), [Rule::Once]);
    assert_eq!(repeated(&[Recovered], 1), []);
    assert_eq!(repeated(&[Recovered], 0), [Rule::Marked]);
    assert_eq!(repeated(&[acknowledged(), Recovered], 1), [Rule::Once]);
    assert_eq!(repeated(&[acknowledged(), opened()], 1), []);
    assert_eq!(repeated(&[acknowledged(), opened()], 0), [Rule::Marked]);
    assert_eq!(repeated(&[acknowledged(), Confirmed, opened()], 1), [Rule::Once]);
    let unacknowledged = |record: &mut Record| record.insert(at + 1, (time, Session(0, opened())));
    assert_eq!(good.changed(unacknowledged), [Rule::Durable]);
}

#[test]
fn a_move_alone_excuses_no_wrong_order() {
    let good = good(&["faults.it = { kind = 'move', every = '500ms' }"]);
    for pair in deliveries(&good).windows(2) {
        let late = good.changed(|record| record[pair[0].0..=pair[1].0].rotate_left(1));
        assert_eq!(late, [Rule::Ordered]);
    }
}

#[test]
fn what_never_becomes_safe_or_stays_in_a_queue_is_found() {
    let good = good(&[]);
    let serial = deliveries(&good)[0].2.serial;
    assert_eq!(without(&good, |it| *it == Safe(serial)), [Rule::Safe]);
    assert_eq!(without(&good, |it| *it == Session(0, Confirmed)), [Rule::Safe]);
    let queued = |record: &mut Record| insert(record, 20 * SECOND, Queued(0, "d0".into(), 1));
    assert_eq!(good.changed(queued), [Rule::Safe]);
    let crashed = |instead: Observation| {
        good.changed(|record| {
            record.iter_mut().find(|it| it.1 == Safe(serial)).unwrap().1 = instead;
            insert(record, 10 * SECOND, Stopped(4));
        })
    };
    assert_eq!(crashed(Note(String::new())), []);
    assert_eq!(crashed(Stored(serial)), [Rule::Safe]);
}

#[test]
fn a_session_that_does_not_open_or_is_lost_is_found() {
    let good = good(&[]);
    assert_eq!(without(&good, |it| *it == Session(0, Open)), [Rule::Held]);
    for event in [TakenOver, Unknown, Ended(String::new())] {
        let lost = good.changed(|record| {
            for event in [Opened { resumes: true }, event, Open] {
                insert(record, 15 * SECOND, Session(0, event));
            }
        });
        assert_eq!(lost, [Rule::Held]);
    }
}
