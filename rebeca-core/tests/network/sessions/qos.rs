//! Quality of service together with reliable delivery.

use rebeca_core::*;

use super::site::{Site, reliable};
use crate::net::NodeId;
use crate::node::{Pace, filter, with};

/// A publisher and a subscriber at a broker, all with wall time.
fn site() -> (Site, [NodeId; 3]) {
    let (mut site, [a]) = Site::row("D");
    let nodes = [site.client("pub", a), a, site.client("sub", a)];
    nodes.into_iter().for_each(|node| site[node].broker.set_wall_time(1 << 50));
    (site, nodes)
}

fn publish_mortal(site: &mut Site, node: NodeId, x: i64, millis: u32) {
    let options = with(reliable(), |it| it.qos.time_to_live = Some(Duration::from_millis(millis)));
    site[node].broker.publish_with([Attribute::new("x", x)], &[], &options).unwrap();
}

#[test]
fn what_expires_in_a_store_or_in_the_subscribers_queue_is_missed_and_never_comes_again() {
    for is_away in [true, false] {
        let (mut site, [publisher, a, subscriber]) = site();
        let mut id = site.open(subscriber, "s", "TRUE");
        match is_away {
            true => _ = site.leave(subscriber, id),
            false => site[subscriber].read_at(Pace::STOPPED),
        }
        for (x, life) in [(0, 300), (1, 60_000), (2, 300)] {
            publish_mortal(&mut site, publisher, x, life);
        }
        site.run(400);
        assert_eq!(site.waiting(a), [("s", 3)]);
        match is_away {
            true => id = site.resume(subscriber, "s"),
            false => site[subscriber].read_at(Pace::UNLIMITED),
        }
        site.expect(subscriber, id, &[1]);
        assert_eq!((site[subscriber].told_missed(id), site.waiting(a)), (2, vec![("s", 0)]));
    }
}

#[test]
fn what_expires_in_an_outbox_does_not_keep_its_publisher_waiting() {
    let (mut site, [publisher, a, subscriber]) = site();
    let id = site.open(subscriber, "s", "TRUE");
    site.isolate(publisher);
    publish_mortal(&mut site, publisher, 0, 60_000);
    publish_mortal(&mut site, publisher, 1, 100);
    site.run(200);
    site.link(publisher, a);
    site.until(|site| site.is_safe(publisher));
    site.expect(subscriber, id, &[0]);
}

#[test]
fn a_session_that_expects_reliable_publishers_is_told_of_another() {
    let (mut site, [publisher, a, subscriber]) = site();
    let options =
        with(SessionOptions::default(), |it| (it.qos.is_reliable, it.qos.is_strict) = (true, true));
    let id = site.open_with(subscriber, "s", "TRUE", options);
    site[a].publish(7);
    site.send_safely(publisher, 0..2);
    site.expect(subscriber, id, &[0, 1]);
    let mismatches =
        site[subscriber].events.iter().filter(|it| matches!(it, Event::QosMismatch(..)));
    let expected = Event::QosMismatch(id, BrokerId(b'a'.into()), Policies::RELIABILITY);
    assert_eq!(Vec::from_iter(mismatches), [&expected]);
}

#[test]
fn a_session_keeps_neither_replies_nor_signs_of_life() {
    let (mut site, [publisher, a, subscriber]) = site();
    let id = site.open(subscriber, "s", "TRUE");
    site.leave(subscriber, id);
    let (broker, x) = (&mut site[publisher].broker, [Attribute::new("x", 1)]);
    broker.assert_liveliness(x, &reliable()).unwrap();
    broker.reply(NotificationId::new(BrokerId(9), 1, 0, 1), x, &[], &reliable()).unwrap();
    broker
        .publish_with(
            x,
            &[],
            &with(PublishOptions::default(), |it| it.qos.priority = Priority::Urgent),
        )
        .unwrap();
    site.until(|site| site.is_safe(publisher));
    assert_eq!(site.waiting(a), [("s", 1)]);
}

#[test]
fn what_would_break_a_sessions_promise_is_refused() {
    let (mut site, [publisher, _, subscriber]) = site();
    let urgent = with(reliable(), |it| it.qos.priority = Priority::Urgent);
    let refused = site[publisher].broker.publish_with([Attribute::new("x", 1)], &[], &urgent);
    assert_eq!(refused, Err(PublishError::UrgentAndReliable));
    let id = site.open(subscriber, "s", "TRUE");
    let broker = &mut site[subscriber].broker;
    assert!(matches!(broker.resubscribe(id, filter("x > 1"), None), Err(SubscribeError::Qos(_))));
    let thinned =
        with(SessionOptions::default(), |it| it.qos.separation = Some(Duration::from_secs(1)));
    let error = broker.open_session("t", Some(Filter::TRUE), &thinned, Default::default());
    assert!(error.unwrap_err().to_string().contains("cannot have a separation"));
}
