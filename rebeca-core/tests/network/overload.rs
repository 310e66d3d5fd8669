//! More notifications than the lines carry: pushing back, fairness, and flushing.

use rebeca_core::*;

use crate::net::{Line, Net, NodeId};
use crate::node::{Feed, Pace, leaf, transit, with};

/// About 1,000 notifications with 80 bytes of payload a second.
fn throttle(net: &mut Net, from: NodeId, to: NodeId) {
    net.way(from, to).line.pace = Pace::per_second(115_000);
}

fn count_from(net: &Net, at: NodeId, id: SubscriptionId, origin: NodeId) -> usize {
    net[at].received(id).iter().filter(|it| it.id.origin == net[origin].broker.id()).count()
}

#[test]
fn tenfold_overload_in_both_directions_loses_nothing_and_breaks_no_link() {
    const COUNT: i64 = 15_000;
    for limits in [leaf("").limits, Limits::DEVICE] {
        let configs = [leaf("west"), transit("a"), transit("b"), transit("c"), leaf("east")];
        let (mut net, [west, a, b, c, east]) = Net::chain(configs.map(|config| {
            with(config, |it| (it.limits, it.timeout) = (limits, Duration::from_millis(500)))
        }));
        let ids = [west, east].map(|node| (node, net[node].subscribe("")));
        net.settle();
        for (from, to) in [(a, b), (b, a), (b, c), (c, b)] {
            throttle(&mut net, from, to);
        }
        for node in [west, east] {
            net[node].feed = Feed::new(COUNT, 80, Pace::per_second(10_000));
        }
        net.run(3000);
        let late = net[west].subscribe("x < 0");
        let millis = net.run_until(|net| net[west].broker.standing(late) == Ok(Standing::InForce));
        assert!(millis < 200, "control messages overtake data, but took {millis} ms");

        let is_done = |net: &Net, (node, id)| net[node].received(id).len() == 2 * COUNT as usize;
        let millis = net.run_until(|net| ids.iter().all(|&it: &(NodeId, _)| is_done(net, it)));
        assert!(millis < 16_000, "the lines were not kept full: {millis} ms");
        let from_east = net[west].received(ids[0].1).iter();
        let from_east = from_east.filter(|it| it.id.origin == net[east].broker.id());
        assert!(from_east.map(|it| it.x).eq(0..COUNT));
        net.assert_no_link_broke();
    }
}

#[test]
fn publishers_share_a_full_link_fairly_and_the_brokers_own_is_one_of_them() {
    let (mut net, [near, far]) = Net::chain([transit("near"), transit("far")]);
    let id = net[far].subscribe("");
    let [p, q, r] = ["p", "q", "r"].map(|name| net.attach(leaf(name), near));
    throttle(&mut net, near, far);
    for node in [p, q, r, near] {
        net[node].feed = Feed::new(i64::MAX, 80, Pace::UNLIMITED);
    }
    net.run(10_000);
    let counts = [p, q, r, near].map(|origin| count_from(&net, far, id, origin));
    assert!(counts.iter().all(|count| (1500..3500).contains(count)), "{counts:?}");
}

#[test]
fn a_modest_publisher_keeps_its_rate_beside_a_greedy_one() {
    let (mut net, [greedy, near, far]) =
        Net::chain([leaf("greedy"), transit("near"), transit("far")]);
    let id = net[far].subscribe("");
    let modest = net.attach(leaf("modest"), near);
    throttle(&mut net, near, far);
    net[greedy].feed = Feed::new(i64::MAX, 80, Pace::UNLIMITED);
    net[modest].feed = Feed::new(i64::MAX, 80, Pace::per_second(100));
    net.run(10_000);
    assert!(count_from(&net, far, id, modest) > 970);
}

#[test]
fn a_notification_as_large_as_the_buffer_is_not_starved_by_small_ones() {
    let near = with(transit("near"), |config| config.limits.send_bytes = 0);
    let (mut net, [near, far]) = Net::chain([near, transit("far")]);
    let id = net[far].subscribe("");
    let [large, small] = ["large", "small"].map(|name| net.attach(leaf(name), near));
    throttle(&mut net, near, far);
    for node in [small, near] {
        net[node].feed = Feed::new(i64::MAX, 0, Pace::UNLIMITED);
    }
    net.run(500);
    net[large].feed = Feed::new(5, 2030, Pace::UNLIMITED);
    let millis = net.run_until(|net| count_from(net, far, id, large) == 5);
    assert!(millis < 500, "{millis}");
}

#[test]
fn the_longest_filter_gets_through_while_credit_is_due_all_the_time() {
    let device = |config| with(config, |it: &mut Config<'_>| it.limits = Limits::DEVICE);
    let (mut net, [a, b]) = Net::chain([transit("a"), transit("b")].map(device));
    net[b].subscribe("x >= 0");
    net.settle();
    net[a].feed = Feed::new(i64::MAX, 30, Pace::UNLIMITED);
    net.way(a, b).line = Line { pace: Pace::per_second(10_000), ..Line::default() };
    net.way(b, a).line = Line { pace: Pace::per_second(400), capacity: 1, ..Line::default() };
    net.run(1000);
    let long = net[b].subscribe(&format!("{} IS NULL", "n".repeat(116)));
    assert!(net.run_until(|net| net[b].broker.standing(long) == Ok(Standing::InForce)) < 1000);
    assert_eq!(net[b].widenings(), []);
}

#[test]
fn a_full_link_refuses_the_publisher_and_says_when_to_go_on() {
    let (mut net, [publisher, broker]) = Net::chain([leaf("pub"), transit("broker")]);
    let id = net[broker].subscribe("");
    let taken = (0..).take_while(|&x| net[publisher].try_publish(x, &[0; 100]).is_ok()).count();
    assert_eq!(net[publisher].try_publish(0, &[]), Err(PublishError::Full));
    assert!(!net[publisher].events.contains(&Event::Writable));
    net.settle();
    assert!(net[publisher].events.contains(&Event::Writable));
    assert_eq!(net[broker].got(id), Vec::from_iter(0..taken as i64));
    assert_eq!(net[publisher].try_publish(0, &[]).unwrap().sequence, taken as u64 + 1);
}

#[test]
fn a_flush_ends_when_the_broker_has_taken_everything_and_no_sooner() {
    let (mut net, [publisher, broker]) = Net::chain([leaf("pub"), transit("broker")]);
    let id = net[broker].subscribe("");
    // One notification is far less than earns credit, and the last of 1,000 has to wait for room.
    for most in [1, 1000] {
        net[broker].inbox.clear();
        let taken =
            (0..most).take_while(|&x| net[publisher].try_publish(x, &[0; 99]).is_ok()).count();
        net[publisher].broker.start_flush();
        while !net[publisher].broker.is_flushed() {
            assert!(net.round());
        }
        assert_eq!(net[broker].got(id).len(), taken);
    }
    net.cut(publisher, broker);
    assert_eq!(net[publisher].broker.counters().unconfirmed_bytes, 0);
}

#[test]
fn a_link_that_ends_during_a_flush_counts_what_was_not_confirmed() {
    let (mut net, [publisher, broker]) = Net::chain([leaf("pub"), transit("broker")]);
    net[broker].is_frozen = true;
    net[publisher].try_publish(1, &[0; 100]).unwrap();
    net[publisher].broker.start_flush();
    net.run_until(|net| net[publisher].broker.is_flushed());
    assert_eq!(net[publisher].breakages(), [(Fault::Silent, false)]);
    assert!(net[publisher].broker.counters().unconfirmed_bytes > 100);
}

#[test]
fn what_a_closed_link_had_received_is_still_delivered() {
    let (mut net, [publisher, near, far]) =
        Net::chain([leaf("pub"), transit("near"), transit("far")]);
    let id = net[far].subscribe("");
    net.settle();
    net[far].is_frozen = true;
    net[publisher].feed = Feed::new(120, 80, Pace::UNLIMITED);
    net.settle();
    assert!(net.info(near, publisher).counters.received < 120);
    assert_eq!(net.info(publisher, near).queued_bytes, 0);
    net.cut(publisher, near);
    net[far].is_frozen = false;
    net.settle();
    assert_eq!(net[far].got(id), Vec::from_iter(0..120));
}
