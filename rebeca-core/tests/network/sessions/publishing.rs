//! The publisher's outbox.

use rebeca_core::*;

use super::disk::Disk;
use super::site::{Site, reliable, settings, upto};
use crate::node::{leaf, with};

#[test]
fn a_full_outbox_refuses_and_says_when_it_has_room() {
    let (mut site, [a]) = Site::row("D");
    let id = site.open(a, "s", "TRUE");
    let publisher = site.join(settings("pub", Role::Leaf), None);
    site[publisher].broker.expect_link();
    site.send(publisher, 0..1000, usize::MAX);
    site.run(100);
    let custody = site[publisher].broker.custody();
    assert!((200..400).contains(&custody.published), "{custody:?}");
    assert_eq!(
        (custody.stored, custody.safe, custody.hindrance),
        (0, 0, Some(Hindrance::NoKeeper))
    );
    assert!(!site[publisher].events.contains(&Event::Writable));
    site.link(publisher, a);
    site.expect(a, id, &upto(1000));
    assert!(
        [Event::Writable, Event::CustodyChanged]
            .iter()
            .all(|it| site[publisher].events.contains(it))
    );
}

#[test]
fn a_sensor_keeps_its_readings_across_reboots_and_none_arrives_twice() {
    let (mut site, [a, b]) = Site::row("vD");
    let id = site.open(b, "s", "TRUE");
    let sensor = site
        .join(with(settings("sensor", Role::Leaf), |it| it.incarnation = 0), Some(Disk::durable()));
    for first in [0, 10] {
        site.send(sensor, first..first + 10, 10);
        site.run(50);
        let custody = site[sensor].broker.custody();
        assert!(custody.stored == custody.published && custody.safe == 0);
        site.crash(sensor);
    }
    // They arrive, and the sensor never gets to forget them.
    site.link(sensor, a);
    site.until(|site| site.waiting(a) == [("s", 20)]);
    site.disk(sensor).get().is_stuck = true;
    site.expect(b, id, &upto(20));
    site.reboot(sensor);
    site.disk(sensor).get().is_stuck = false;
    assert_eq!(site.disk(sensor).count(1), 20);
    site.send_safely(sensor, 20..25);
    site.expect(b, id, &upto(25));
    assert_eq!(site.disk(sensor).count(1), 0);
}

#[test]
fn a_plain_subscriber_gets_no_repeat_of_what_is_sent_again() {
    let (mut site, [a, b]) = Site::row("Dv");
    let (publisher, plain) = (site.client("pub", a), site.client("plain", b));
    let (id, own) = (site[plain].subscribe("TRUE"), site[publisher].subscribe("TRUE"));
    let session = site.open(b, "s", "TRUE");
    site.disk(a).get().is_stuck = true;
    site.send(publisher, 0..5, 5);
    site.run(100);
    site.move_to(publisher, a);
    site.run(100);
    site.reboot(a);
    site.disk(a).get().is_stuck = false;
    site.expect(b, session, &upto(5));
    assert_eq!((site[plain].got(id), site[publisher].got(own)), (upto(5), upto(5)));
}

#[test]
fn a_broker_that_cannot_publish_reliably_says_so() {
    let mut site = Site::default();
    let nodes = [site.join(leaf("plain"), None), site.join(settings("bare", Role::Transit), None)];
    for node in nodes {
        assert_eq!(
            site[node].broker.publish_with([], &[], &reliable()),
            Err(PublishError::NoOutbox)
        );
    }
    let store = || Box::leak(Box::new(Disk::durable()));
    assert_eq!(site[nodes[0]].broker.set_store(store()), Err(SetStoreError::NoUse));
    site.link(nodes[0], nodes[1]);
    assert_eq!(site[nodes[1]].broker.set_store(store()), Err(SetStoreError::TooLate));
}

#[test]
fn a_notification_that_is_too_large_for_the_broker_stays_in_the_outbox() {
    let (mut site, [a]) = Site::row("D");
    let publisher = site
        .join(with(settings("pub", Role::Leaf), |it| it.limits.notification_bytes = 4096), None);
    site[publisher].broker.publish_with([], &[0; 3000], &reliable()).unwrap();
    site.link(publisher, a);
    site.run(1000);
    assert_eq!(
        (site.hindrance(publisher), site.is_safe(publisher)),
        (Some(Hindrance::TooLarge), false)
    );
}

#[test]
fn a_store_forgets_publishers_and_removed_sessions_after_a_week() {
    let (mut site, [a]) = Site::row("D");
    let publisher = site.client("pub", a);
    let id = site.open(a, "s", "TRUE");
    site[a].broker.remove_session("s").unwrap();
    site.until(|site| site.state(a, id) == SessionState::Removed);
    let id = site.open(a, "t", "TRUE");
    for x in 0..300 {
        site.reboot(publisher);
        site.send_safely(publisher, x..x + 1);
    }
    site.expect(a, id, &upto(300));
    site.leave(a, id);
    site.isolate(a);
    let counts = |site: &Site| [3, 4, 8].map(|table| site.disk(a).count(table));
    for (days, expected) in [(6, [2, 2, 300]), (2, [1, 1, 0])] {
        site.pass(days * 86_400_000_000);
        site.run(200);
        assert_eq!(counts(&site), expected);
    }
}

#[test]
fn a_linked_publisher_that_waits_for_its_own_store_blames_no_link() {
    let (mut site, [home]) = Site::row("D");
    let node = site.client_with(settings("leaf", Role::Leaf), Some(Disk::durable()), home);
    site[node].broker.publish_with([Attribute::new("x", 1)], &[], &reliable()).unwrap();
    assert_eq!((site.is_safe(node), site.hindrance(node)), (false, None));
}
