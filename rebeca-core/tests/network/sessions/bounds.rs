//! Stores and sessions that are full, and notifications that are too large.

use rebeca_core::*;

use super::disk::Disk;
use super::site::{Site, reliable, settings, upto};
use crate::node::{Feed, Pace, with};

fn bounded(overflow: Overflow) -> SessionOptions<'static> {
    with(SessionOptions::default(), |it| (it.max_bytes, it.overflow) = (1000, overflow))
}

#[test]
fn a_full_store_or_session_pushes_back_and_drops_nothing() {
    for (kinds, is_bounded) in [("vD", false), ("DD", false), ("vD", true), ("DD", true)] {
        let (mut site, [a, home]) = Site::row(kinds);
        let publisher = site.client("pub", a);
        let id = site.open_with(
            home,
            "s",
            "TRUE",
            with(bounded(Overflow::Block), |it| it.max_bytes *= u64::from(is_bounded)),
        );
        site.leave(home, id);
        [a, home]
            .iter()
            .filter(|_| !is_bounded)
            .for_each(|&it| site.disk(it).get().capacity = 1000);
        site.send(publisher, 0..500, 50);
        site.run(5000);
        assert_eq!(site.hindrance(publisher), Some(Hindrance::Full));
        assert!(
            [a, home]
                .iter()
                .all(|&it| site[it].broker.sessions().all(|it| it.waiting_bytes <= 1000))
        );
        let id = site.resume(home, "s");
        site.expect(home, id, &upto(500));
    }
}

#[test]
fn a_session_that_drops_says_how_many() {
    for overflow in [Overflow::DropOldest, Overflow::DropNewest] {
        for is_linked in [true, false] {
            let (mut site, [a, home]) = Site::row("DD");
            let id = site.open_with(home, "s", "TRUE", bounded(overflow));
            site.leave(home, id);
            site.isolate(a);
            site.relink(a, &[home][..usize::from(is_linked)]);
            site.send_safely(a, 0..100);
            site.move_to(a, home);
            site.run(2000);
            let id = site.resume(home, "s");
            site.run(1000);
            let got = site.leave(home, id);
            assert!((15..30).contains(&got.len()), "{got:?}");
            assert!(
                got.is_sorted()
                    && got.contains(if overflow == Overflow::DropOldest { &99 } else { &0 })
            );
            assert_eq!(site[home].told_missed(id) as usize, 100 - got.len());
            let id = site.resume(home, "s");
            site.run(1000);
            assert_eq!(site[home].told_missed(id), 0);
        }
    }
}

#[test]
fn a_full_session_holds_up_no_plain_publisher() {
    let (mut site, [a]) = Site::row("D");
    let publisher = site.client("pub", a);
    let id = site.open_with(a, "s", "TRUE", bounded(Overflow::Block));
    site.leave(a, id);
    site[publisher].feed = Feed::new(1000, 0, Pace::UNLIMITED);
    site.run(100);
    let id = site.resume(a, "s");
    site.run(500);
    assert_eq!(site[a].got(id).len() as u64 + site[a].told_missed(id), 1000);
    assert!(site[a].told_missed(id) > 900);
}

#[test]
fn a_backlog_and_plain_traffic_share_a_slow_link() {
    let (mut site, [a, b]) = Site::row("Dv");
    let id = site.open(b, "s", "k >= 0 AND x >= 100000");
    site.leave(b, id);
    site.send_safely(a, 100_000..110_000);
    let plain = site[b].subscribe("x < 100000");
    site.run(50);
    site.way(a, b).line.pace = Pace::per_second(50_000);
    site[a].feed = Feed::new(100_000, 40, Pace::UNLIMITED);
    let id = site.resume(b, "s");
    site.run(4000);
    let counts = [id, plain].map(|it| site[b].received(it).len());
    assert!(counts.iter().all(|&count| count > 300), "{counts:?}");
}

#[test]
fn a_notification_that_is_too_large_for_its_subscriber_waits_for_a_larger_one() {
    let (mut site, [a]) = Site::row("D");
    let small = site.client_with(
        with(settings("small", Role::Leaf), |it| it.limits.notification_bytes = 100),
        None,
        a,
    );
    let id = site.open(small, "s", "TRUE");
    for (x, bytes) in [(0, 50), (1, 1000), (2, 50)] {
        site[a]
            .broker
            .publish_with([Attribute::new("x", x)], &vec![0; bytes], &reliable())
            .unwrap();
    }
    site.until(|site| site.state(small, id) == SessionState::TooLarge);
    assert_eq!(site[small].got(id), [0]);
    let id = site.resume(a, "s");
    site.expect(a, id, &[1, 2]);
}

#[test]
fn what_is_too_large_for_the_home_is_counted_unless_it_is_reliable() {
    let (mut site, [home]) = Site::row("D");
    let large = with(settings("large", Role::Transit), |it| it.limits.notification_bytes = 4096);
    let large = site.client_with(large, Some(Disk::durable()), home);
    let id = site.open(home, "s", "TRUE");
    site[large].try_publish(0, &[0; 3000]).unwrap();
    site[large].publish(1);
    site[large].broker.publish_with([], &[0; 3000], &reliable()).unwrap();
    site.expect(home, id, &[1]);
    assert_eq!((site[home].told_missed(id), site.waiting(large)), (1, vec![("s", 1)]));
}

#[test]
fn a_broker_with_too_few_routes_takes_nothing_until_there_is_room() {
    let (mut site, [home]) = Site::row("D");
    let small = site.client_with(
        with(settings("small", Role::Transit), |it| it.limits.sessions = 1),
        Some(Disk::volatile()),
        home,
    );
    let publisher = site.client("pub", small);
    site.open(home, "first", "FALSE");
    let id = site.open(home, "second", "TRUE");
    site.send(publisher, 0..3, 3);
    site.run(1000);
    assert_eq!(site.hindrance(publisher), Some(Hindrance::TooManySessions));
    site[home].broker.remove_session("first").unwrap();
    site.expect(home, id, &upto(3));
}
