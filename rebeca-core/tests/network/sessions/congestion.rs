//! Links that have little room, or none.

use rebeca_core::*;

use super::disk::Disk;
use super::site::{Site, settings, upto};
use crate::net::Net;
use crate::node::Pace;

#[test]
fn a_link_is_named_once_for_what_its_publisher_has_yet_to_be_told() {
    let (mut site, [a]) = Site::row("D");
    let (publisher, disk) = (site.client("pub", a), site.disk(a));
    site.open(a, "s", "TRUE");
    site.send_safely(publisher, 0..1);
    site.run(100);
    disk.get().is_stuck = true;
    for x in 1..3 {
        site.send(publisher, x..x + 1, 1);
        site.run(20);
    }
    disk.get().is_stuck = false;
    assert!(disk.sync());
    let (link, broker) = (Net::link(&site, a, publisher), &mut site[a].broker);
    for named in [Some(link), None] {
        broker.handle_timeout();
        assert_eq!(broker.poll_ready(), named);
    }
}

#[test]
fn repeated_requests_leave_room_on_a_slow_link() {
    let (mut site, [a, b]) = Site::row("Dv");
    let subscriber = site.client("sub", b);
    let way = &mut site.way(b, a).line;
    (way.pace, way.capacity) = (Pace::per_second(1000), 64);
    let text = format!("x >= 0 OR place = '{}'", "long".repeat(20));
    let names = ["s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7"];
    let ids = names.map(|name| site.ask(subscriber, name, Some(&text), SessionOptions::default()));
    site.until(|site| ids.iter().all(|&id| site[subscriber].events.contains(&Event::InForce(id))));
    site.send_safely(b, 0..3);
    ids.into_iter().for_each(|id| site.expect(subscriber, id, &upto(3)));
}

#[test]
fn a_publisher_that_overtakes_its_own_notification_does_not_get_it_again() {
    let (mut site, [a, b]) = Site::row("Dv");
    site[b].subscribe("TRUE");
    let publisher = site.client_with(settings("pub", Role::Leaf), Some(Disk::durable()), a);
    site.send_safely(publisher, 0..1);
    site.reboot(publisher);
    site.run(100);
    let id = site[publisher].subscribe("TRUE");
    site.way(a, b).line.pace = Pace::STOPPED;
    site.send_safely(publisher, 1..2);
    site.move_to(publisher, b);
    site.run(100);
    site.way(a, b).line.pace = Pace::UNLIMITED;
    site.expect(publisher, id, &[1]);
}
