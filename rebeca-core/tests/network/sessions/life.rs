//! Making, resuming, moving and removing sessions.

use rebeca_core::*;

use super::disk::Disk;
use super::site::{Site, settings, upto};
use crate::node::{filter, transit, with};

#[test]
fn a_session_collects_what_it_wants_while_its_subscriber_is_away() {
    let (mut site, [a, b, c]) = Site::row("vDv");
    let (publisher, subscriber) = (site.client("pub", a), site.client("sub", c));
    let id = site.open(subscriber, "odd", "k = 1");
    site.send_safely(publisher, 0..8);
    site.expect(subscriber, id, &[1, 5]);
    site.leave(subscriber, id);

    site.send_safely(publisher, 8..16);
    site[publisher].publish(17);
    site[b].publish(21);
    site.run(50);
    assert_eq!([a, b, c].map(|it| site.waiting(it)[0].1), [0, 4, 0]);
    let id = site.resume(subscriber, "odd");
    site.expect(subscriber, id, &[9, 13, 21, 17]);
    assert_eq!(site.waiting(b), [("odd", 0)]);
    site.assert_no_link_broke();
}

#[test]
fn one_broker_is_publisher_home_and_subscriber() {
    let (mut site, [a]) = Site::row("D");
    let id = site.open(a, "own", "TRUE");
    site.send_safely(a, 0..2000);
    site.expect(a, id, &upto(2000));
}

#[test]
fn a_subscriber_moves_in_the_middle_of_a_stream() {
    let (mut site, brokers) = Site::row::<3>("vDv");
    site.line.latency_micros = 3000;
    let (publisher, subscriber) = (site.client("pub", brokers[0]), site.client("sub", brokers[2]));
    let id = site.open(subscriber, "s", "TRUE");
    site.send(publisher, 0..3000, 10);
    for turn in 1..=6 {
        site.until(|site| site[subscriber].received(id).len() >= turn * 400);
        site.move_to(subscriber, brokers[turn % 3]);
    }
    site.expect(subscriber, id, &upto(3000));
}

#[test]
fn a_later_subscriber_takes_the_session_over() {
    let (mut site, [a, b]) = Site::row("Dv");
    let (first, second) = (site.client("first", a), site.client("second", b));
    let old = site.open(first, "s", "TRUE");
    site.send_safely(a, 0..3);
    site.expect(first, old, &upto(3));
    site.isolate(first);
    let new = site.resume(second, "s");
    site.send_safely(a, 3..6);
    site.link(first, b);
    site.expect(second, new, &[3, 4, 5]);
    assert_eq!((site.state(first, old), site[first].got(old)), (SessionState::TakenOver, upto(3)));
}

#[test]
fn another_filter_leaves_what_was_collected() {
    let (mut site, [a, b]) = Site::row("vD");
    let subscriber = site.client("sub", b);
    let id = site.open(subscriber, "s", "k = 0");
    site.leave(subscriber, id);
    site.send_safely(a, 0..4);
    let id = site.open(subscriber, "s", "k = 1");
    site.send_safely(a, 4..8);
    site[subscriber].broker.set_session_filter(id, filter("k = 2")).unwrap();
    site.until(|site| site.state(subscriber, id) == SessionState::Open);
    site.send_safely(a, 8..12);
    site.expect(subscriber, id, &[0, 5, 10]);
}

#[test]
fn a_removed_session_goes_everywhere_and_its_name_starts_afresh() {
    let (mut site, [a, b, c]) = Site::row("DDv");
    let (subscriber, admin) = (site.client("sub", b), site.client("admin", c));
    let id = site.open(subscriber, "s", "TRUE");
    site.isolate(subscriber);
    site.isolate(a);
    site.send_safely(a, 0..3);
    site.send_safely(b, 3..6);
    for expected in [SessionState::Removed, SessionState::Unknown] {
        let removal = site[admin].broker.remove_session("s").unwrap();
        site.until(|site| site.state(admin, removal).is_final());
        assert_eq!(site.state(admin, removal), expected);
    }
    assert_eq!((site.waiting(b), site.waiting(c), site.disk(b).count(6)), (vec![], vec![], 0));

    let again = site.open(admin, "s", "TRUE");
    site.relink(b, &[a, subscriber]);
    site.run(500);
    site.send_safely(a, 6..7);
    site.expect(admin, again, &[6]);
    assert_eq!(site.state(subscriber, id), SessionState::Removed);
}

#[test]
fn a_session_whose_home_is_lost_can_be_removed() {
    let (mut site, [a, b]) = Site::row("vD");
    site.open(b, "s", "TRUE");
    site.isolate(b);
    site.send(a, 0..3, 3);
    site.until(|site| site.hindrance(a).is_some());
    site[a].broker.remove_session("s").unwrap();
    site.run(100);
    assert_eq!(site.waiting(a), []);
}

#[test]
fn an_abandoned_session_expires_but_not_while_its_home_is_down_or_it_is_held() {
    let (mut site, [a, b]) = Site::row("Dv");
    let subscriber = site.client("sub", b);
    let options = with(SessionOptions::default(), |it| it.expiry = Duration::from_secs(20));
    site.open_with(subscriber, "s", "TRUE", options);
    site.run(30_000);
    site.isolate(subscriber);
    site[a].is_frozen = true;
    site.isolate(a);
    site.pass(100_000_000);
    site.crash(a);
    site.link(a, b);
    site.run(19_000);
    assert_eq!(site.waiting(b), [("s", 0)]);
    site.run(4_000);
    assert_eq!((site.waiting(a), site.waiting(b)), (vec![], vec![]));
}

#[test]
fn a_temporary_session_ends_with_its_subscription() {
    let (mut site, [a, b]) = Site::row("Dv");
    let id = site.open_with(
        b,
        "t",
        "TRUE",
        with(SessionOptions::default(), |it| it.is_temporary = true),
    );
    site.leave(b, id);
    assert_eq!((site.waiting(a), site.waiting(b)), (vec![], vec![]));
}

#[test]
fn without_a_durable_store_a_session_waits_and_says_so() {
    let (mut site, [a]) = Site::row("v");
    let (subscriber, publisher) = (site.client("sub", a), site.client("pub", a));
    let id = site.ask(subscriber, "s", Some("TRUE"), SessionOptions::default());
    site.send(publisher, 0..1, 1);
    site.run(1000);
    assert_eq!(site.state(subscriber, id), SessionState::NoStore);
    assert_eq!(site.hindrance(publisher), Some(Hindrance::NoStore));
    let home = site.broker("home", Disk::durable());
    site.link(a, home);
    site.until(|site| site.state(subscriber, id) == SessionState::Open && site.is_safe(publisher));

    let unknown = site.resume(subscriber, "other");
    site.until(|site| site.state(subscriber, unknown) == SessionState::Unknown);
}

#[test]
fn two_sessions_that_were_made_apart_under_one_name_become_one() {
    let (mut site, [a, b]) = Site::row("DD");
    site.isolate(a);
    for (node, values) in [(a, 0..3), (b, 3..6)] {
        let id = site.open(node, "s", "TRUE");
        site.leave(node, id);
        site.send_safely(node, values);
    }
    site.link(a, b);
    site.run(1000);
    let id = site.resume(a, "s");
    site.until(|site| site[a].received(id).len() >= 6);
    assert_eq!(with(site.leave(a, id), |it| it.sort()), upto(6));
    assert_eq!(
        [a, b].iter().filter(|&&it| site[it].broker.sessions().any(|it| it.is_home)).count(),
        1
    );
}

#[test]
fn a_sensor_and_a_broker_without_sessions_are_sent_a_sessions_filter() {
    let (mut site, [a, b]) = Site::row("vD");
    let plain = site.client_with(transit("plain"), None, a);
    let sensor = site.client_with(
        with(settings("sensor", Role::Leaf), |it| it.wants_demand = true),
        None,
        plain,
    );
    let id = site.open(b, "s", "k = 1");
    site.run(50);
    assert_eq!(site[sensor].known(), ["k = 1"]);
    assert_eq!(site.info(a, b).filters_sent, 0);
    (0..6).for_each(|x| site[sensor].publish(x));
    site.expect(b, id, &[1, 5]);
}

#[test]
fn a_filter_that_is_too_long_for_a_link_still_gives_just_what_matches() {
    let (mut site, [home]) = Site::row("D");
    let narrow = with(settings("narrow", Role::Transit), |it| it.limits.frame_bytes = 256);
    let narrow = site.client_with(narrow, Some(Disk::volatile()), home);
    let text = format!("k = 1 OR name = '{}'", "y".repeat(400));
    let id = site.open(home, "s", &text);
    site.send_safely(narrow, 0..8);
    site.expect(home, id, &[1, 5]);
    site.until(|site| site.waiting(home) == [("s", 0)]);

    let far = site.client("far", narrow);
    let id = site.ask(far, "t", Some(&text), SessionOptions::default());
    site.until(|site| site.state(far, id) == SessionState::TooLarge);
}

#[test]
fn bad_requests_are_refused_by_name() {
    let (mut site, [a]) = Site::row("D");
    let mut open = |name: &str, options: SessionOptions<'_>| {
        site[a]
            .broker
            .open_session(name, Some(Filter::TRUE), &options, SubscribeOptions::default())
            .err()
    };
    let capped = |dead_letter| {
        with(SessionOptions::default(), |it| (it.max_deliveries, it.dead_letter) = (3, dead_letter))
    };
    assert_eq!(open("", SessionOptions::default()), Some(SessionError::Name));
    assert_eq!(open(&"n".repeat(65), SessionOptions::default()), Some(SessionError::Name));
    assert_eq!(
        [open("s", capped("")), open("s", capped("s"))],
        [Some(SessionError::DeadLetter); 2]
    );
    (0..8).for_each(|nth| assert_eq!(open(&nth.to_string(), SessionOptions::default()), None));
    let full = SessionError::Subscribe(SubscribeError::Limit(Limit::Sessions));
    assert_eq!(open("ninth", SessionOptions::default()), Some(full));

    let other = site.client("other", a);
    let id = site.ask(other, "ninth", Some("TRUE"), SessionOptions::default());
    site.until(|site| site.state(other, id) == SessionState::TooManySessions);
}

#[test]
fn a_new_session_gives_the_links_of_idle_clients_no_turn() {
    let (mut site, [home]) = Site::row("D");
    let idle = site.client("idle", home);
    let idle = crate::net::Net::link(&site, home, idle);
    let broker = &mut site[home].broker;
    while broker.poll_ready().is_some() {}
    let (session, options) = Default::default();
    broker.open_session("jobs", Some(Filter::TRUE), &session, options).unwrap();
    assert_eq!(broker.sessions().count(), 1);
    assert!(std::iter::from_fn(|| broker.poll_ready()).all(|link| link != idle));
}
