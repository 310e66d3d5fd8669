//! Brokers that crash, and links that fail, while notifications are on their way.

use rebeca_core::*;

use super::disk::Disk;
use super::site::{Site, upto};

#[test]
fn the_crash_of_any_broker_is_masked() {
    for kinds in ["DDD", "vDv", "vvD", "Dvv"] {
        let (mut site, brokers) = Site::row::<3>(kinds);
        site.line.latency_micros = 2000;
        let (publisher, subscriber) =
            (site.client("pub", brokers[0]), site.client("sub", brokers[2]));
        let id = site.open(subscriber, "s", "TRUE");
        site.send(publisher, 0..1500, 10);
        for turn in 0..6 {
            site.until(|site| site[subscriber].received(id).len() > turn * 200);
            site.reboot(brokers[turn % 3]);
        }
        site.expect(subscriber, id, &upto(1500));
        assert!(site.is_safe(publisher));
    }
}

#[test]
fn traffic_fails_over_to_a_standby_link() {
    let (mut site, [a, b, c, d]) = Site::row("vvDv");
    site.line.options.cost = 500;
    site.link(d, a);
    site.line.options.cost = 0;
    let (publisher, subscriber) = (site.client("pub", a), site.client("sub", a));
    let id = site.open(subscriber, "s", "TRUE");
    assert!(site.info(a, d).is_standby);
    site.send(publisher, 0..1000, 10);
    site.until(|site| site[subscriber].received(id).len() > 300);
    site.crash(b);
    site.expect(subscriber, id, &upto(1000));
    assert_eq!(site.waiting(c), [("s", 0)]);
}

#[test]
fn routes_outlast_links_and_restarts_so_that_nothing_is_discarded_while_the_home_is_down() {
    let (mut site, [a, home]) = Site::row("DD");
    let (publisher, subscriber) = (site.client("pub", a), site.client("sub", a));
    let id = site.open(home, "s", "k = 1");
    site.leave(home, id);
    site.crash(home);
    site.reboot(a);
    let id = site.resume(subscriber, "s");
    site.run(40_000);
    site.send_safely(publisher, 0..8);
    site.reboot(a);
    site.run(3000);
    assert_eq!(site.state(subscriber, id), SessionState::Waiting);
    assert!(site[a].broker.sessions().all(|it| it.is_unreachable && it.waiting == 2));
    site.link(a, home);
    site.expect(subscriber, id, &[1, 5]);
}

#[test]
fn a_broker_without_a_store_calls_nothing_safe_that_is_only_in_its_memory() {
    let (mut site, [a, b, home]) = Site::row("vDD");
    let publisher = site.client("pub", a);
    let id = site.open(home, "s", "k = 1");
    site.isolate(home);
    site.send_safely(publisher, 0..1);
    site.send(publisher, 1..3, 2);
    site.run(2000);
    assert_eq!(
        (site[publisher].broker.custody().safe, site.hindrance(publisher)),
        (1, Some(Hindrance::Unreachable))
    );
    site.reboot(a);
    site.run(2000);
    assert!(!site.is_safe(publisher));
    site.link(b, home);
    site.expect(home, id, &[1]);
    assert!(site.is_safe(publisher));
}

#[test]
fn nothing_is_safe_or_delivered_before_it_is_committed() {
    let (mut site, [a]) = Site::row("D");
    let (publisher, subscriber) = (site.client("pub", a), site.client("sub", a));
    let id = site.open(subscriber, "s", "TRUE");
    site.disk(a).get().is_stuck = true;
    site.send(publisher, 0..5, 5);
    site.run(3000);
    assert_eq!((site[publisher].broker.custody().safe, site[subscriber].got(id)), (0, vec![]));
    assert_eq!(site.state(subscriber, id), SessionState::Open);
    site.disk(a).get().has_failed = true;
    site.run(3000);
    assert_eq!(site.hindrance(publisher), Some(Hindrance::StoreFailed));
}

#[test]
fn a_publisher_that_moves_waits_for_what_its_last_broker_still_holds() {
    let (mut site, [old, new, home]) = Site::row("DDD");
    let publisher = site.client("pub", old);
    let id = site.open(home, "s", "TRUE");
    site.isolate(home);
    site.send_safely(publisher, 0..5);
    site.move_to(publisher, new);
    site.send(publisher, 5..10, 5);
    site.run(30_000);
    assert_eq!(site.hindrance(publisher), Some(Hindrance::Handover));
    site.link(new, home);
    site.expect(home, id, &upto(10));
}

#[test]
fn what_a_lost_broker_had_acknowledged_comes_late_rather_than_never() {
    let (mut site, [old, new]) = Site::row("DD");
    let publisher = site.client("pub", old);
    let id = site.open(new, "s", "TRUE");
    site.isolate(old);
    site.link(publisher, old);
    site.send_safely(publisher, 0..2);
    site.move_to(publisher, new);
    site.send_safely(publisher, 2..4);
    site.link(old, new);
    site.expect(new, id, &[2, 3, 0, 1]);
}

#[test]
fn a_new_store_takes_nothing_before_it_has_heard_of_the_sessions() {
    let (mut site, [home]) = Site::row("D");
    let id = site.open(home, "s", "TRUE");
    let new = site.broker("new", Disk::durable());
    let publisher = site.client("pub", new);
    site.send(publisher, 0..3, 3);
    site.run(1000);
    assert_eq!(site.hindrance(publisher), Some(Hindrance::Starting));
    site.link(new, home);
    site.expect(home, id, &upto(3));
}

#[test]
fn an_idle_network_commits_nothing() {
    let (mut site, [a, b]) = Site::row("DD");
    let subscriber = site.client("sub", a);
    site.open(subscriber, "s", "TRUE");
    site.send_safely(b, 0..3);
    site.run(1000);
    let before = [a, b].map(|it| site.disk(it).get().commits);
    site.run(20_000);
    assert_eq!([a, b].map(|it| site.disk(it).get().commits), before);
}

#[test]
fn a_value_that_cannot_be_read_fails_the_store_and_is_not_written_over() {
    let (mut site, [a]) = Site::row("D");
    let id = site.open(a, "s", "TRUE");
    site.leave(a, id);
    site.send_safely(a, 0..3);
    let mut disk = site.disk(a);
    let ledger = *disk.get().values.keys().find(|key| key.table == 5).unwrap();
    disk.put(ledger, &[&[3]]);
    disk.commit();
    disk.sync();
    site.crash(a);
    let before = disk.get().values.clone();
    site.send(a, 3..6, 3);
    site.run(1000);
    assert_eq!((site.hindrance(a), site.is_safe(a)), (Some(Hindrance::StoreFailed), false));
    assert_eq!(disk.get().values, before);
}

#[test]
fn an_acknowledgement_shares_the_commit_of_the_next_notification() {
    let (mut site, [a]) = Site::row("D");
    let (publisher, subscriber) = (site.client("pub", a), site.client("sub", a));
    let id = site.open(subscriber, "s", "TRUE");
    site.send_safely(publisher, 0..1);
    site.run(100);
    let before = site.disk(a).get().commits;
    for x in 1..21 {
        site[publisher]
            .broker
            .publish_with([Attribute::new("x", x)], &[], &super::site::reliable())
            .unwrap();
        while !site.is_safe(publisher) {
            site.settle();
            site.disk(a).sync();
            site[a].broker.handle_timeout();
            site.settle();
        }
    }
    assert_eq!((site[subscriber].got(id), site.disk(a).get().commits - before), (upto(21), 20));
}
