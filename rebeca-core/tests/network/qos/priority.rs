//! Urgent notifications overtake, and are neither lost nor reordered among themselves.

use super::*;
use crate::faulty_line::{Faults, FaultyLine, serial};
use crate::lossy::{device, host};
use crate::node::Feed;

/// Fills every buffer between a publisher and a slow link, and gives the milliseconds that an
/// urgent notification from the same publisher then takes.
fn wait_behind_bulk(urgent_bytes: u32) -> u64 {
    let configs = [leaf("pub"), transit("a"), transit("b"), transit("c"), leaf("sub")];
    let configs = configs.map(|config| with(config, |it| it.limits.urgent_bytes = urgent_bytes));
    let (mut net, [publisher, _, b, c, subscriber]) = Net::chain(configs);
    let id = net[subscriber].subscribe("");
    net.settle();
    throttle(&mut net, b, c, 10_000);
    net[publisher].feed = Feed::new(1000, 100, Pace::UNLIMITED);
    net.run(500);
    assert!(!net[publisher].broker.is_writable());
    net[publisher].offer(-7, &urgent());
    let wait = net.run_until(|net| net[subscriber].got(id).contains(&-7));
    net.run_until(|net| net[subscriber].got(id).len() == 1001);
    let bulk = with(net[subscriber].got(id), |got| got.retain(|&x| x >= 0));
    assert_eq!(bulk, Vec::from_iter(0..1000));
    net.assert_no_link_broke();
    wait
}

#[test]
fn an_urgent_notification_passes_every_full_buffer_before_a_slow_link() {
    // One frame of 1,024 bytes is ahead of it.
    assert!(wait_behind_bulk(1024) < 130);
}

#[test]
fn without_room_for_urgent_ones_it_arrives_in_its_turn() {
    assert!(wait_behind_bulk(0) > 2000);
}

#[test]
fn it_passes_a_large_notification_that_has_begun_to_go_out() {
    let (mut net, [publisher, a, b, subscriber]) = patient_chain();
    let id = net[subscriber].subscribe("");
    net.settle();
    throttle(&mut net, a, b, 1000);
    net[publisher].try_publish(1, &[7; 2000]).unwrap();
    net.run(100);
    net[publisher].offer(2, &urgent());
    net.run(3000);
    assert_eq!(net[subscriber].got(id), [2, 1]);
    assert_eq!(net[subscriber].received(id)[0].id.lane, URGENT_LANE);
    assert_eq!(net[subscriber].received(id)[1].payload, [7; 2000]);
}

#[test]
fn it_overtakes_in_both_directions_of_a_noisy_serial_line_to_a_small_device() {
    let small = with(device(), |it| it.limits.urgent_bytes = 64);
    let mut line = FaultyLine::new(serial(9600, 64), [host(1), small], 1);
    let ids = [0, 1].map(|side| line.subscribe(side, "x < 100"));
    line.set_faults(Faults { flip: 0.001, drop: 0.001, insert: 0.001, jitter: 0 });
    for (from, to) in [(0, 1), (1, 0)] {
        line.sides[to].node.inbox.clear();
        line.sides[from].node.feed = Feed::new(100, 60, Pace::UNLIMITED);
        line.run_until(|line| line.sides[to].node.got(ids[to]).len() >= 10);
        let before = line.sides[to].node.got(ids[to]).len();
        line.sides[from].node.offer(-1, &urgent());
        line.run_until(|line| line.sides[to].node.got(ids[to]).len() == 101);
        let mut got = line.sides[to].node.got(ids[to]);
        let place = got.iter().position(|&x| x == -1).unwrap();
        assert!(place <= before + 3, "{before} {place}");
        got.remove(place);
        assert_eq!(got, Vec::from_iter(0..100));
    }
    line.assert_link_never_broke();
}

#[test]
fn it_is_read_first_from_a_subscribers_queue() {
    let mut node = Node::new(&leaf("one"), 0, 0);
    let id = node.subscribe("");
    (0..3).for_each(|x| node.publish(x));
    (8..10).for_each(|x| node.offer(x, &urgent()));
    node.work();
    assert_eq!(node.got(id), [8, 9, 0, 1, 2]);
}

#[test]
fn completing_removes_the_delivery_that_was_shown_and_not_an_urgent_one_that_has_come_since() {
    let mut node = Node::new(&leaf("one"), 0, 0);
    let id = node.subscribe("");
    node.publish(0);
    assert!(node.broker.poll_delivery(QueueId::Shared).unwrap().is_some());
    node.offer(1, &urgent());
    node.broker.complete_delivery(QueueId::Shared).unwrap();
    node.work();
    assert_eq!(node.got(id), [1]);
}

#[test]
fn a_flood_of_urgent_ones_is_pushed_back_and_flushed_without_loss() {
    let (mut net, [publisher, a, _, subscriber]) = patient_chain();
    let id = net[subscriber].subscribe("");
    net[subscriber].read_at(Pace::per_second(2000));
    net.settle();
    let mut refusals = 0;
    for x in 0..2000 {
        while net[publisher].broker.publish_with(attributes(x), &[7; 50], &urgent()).is_err() {
            refusals += 1;
            net[publisher].events.clear();
            net.run_until(|net| net[publisher].events.contains(&Event::Writable));
        }
    }
    assert!(refusals > 10);
    net[publisher].broker.start_flush();
    assert!(!net[publisher].broker.is_flushed());
    net.run_until(|net| net[publisher].broker.is_flushed());
    assert_eq!(net.info(a, publisher).counters.received, 2000);
    net.run(2000);
    assert_eq!(net[subscriber].got(id), Vec::from_iter(0..2000));
}

#[test]
fn a_frozen_reader_misses_urgent_ones_after_its_patience_and_is_told() {
    let (mut net, [publisher, broker, frozen]) =
        Net::chain([leaf("pub"), transit("a"), leaf("ice")]);
    let healthy = net.attach(leaf("healthy"), broker);
    let ids = [frozen, healthy].map(|node| net[node].subscribe(""));
    net.settle();
    net[frozen].is_frozen = true;
    for x in 0..1000 {
        while net[publisher].broker.publish_with(attributes(x), &[7; 50], &urgent()).is_err() {
            net.run(10);
            assert!(net.now < 5_000_000, "the frozen reader holds for ever");
        }
        net.settle();
    }
    net[frozen].is_frozen = false;
    net.run(2000);
    assert_eq!(net[healthy].got(ids[1]), Vec::from_iter(0..1000));
    let (got, missed) = (net[frozen].got(ids[0]).len(), net[frozen].told_missed(ids[0]));
    assert!(missed > 0);
    assert_eq!(got as u64 + missed, 1000);
}

#[cfg(feature = "topology")]
#[test]
fn both_lanes_stay_whole_and_in_order_while_the_tree_moves_to_a_cheaper_link() {
    let (mut net, [publisher, a, b, subscriber]) = patient_chain();
    let id = net[subscriber].subscribe("");
    net.run(1000);
    net.way(a, b).line.latency_micros = 5000;
    let cheap = with(Line::default(), |line| (line.options.cost, line.latency_micros) = (1, 1000));
    for x in 0..600 {
        if x == 100 {
            net.connect_over(cheap, a, b);
        }
        let options = if x % 2 == 0 { urgent() } else { PublishOptions::default() };
        while net[publisher].broker.publish_with(attributes(x), &[], &options).is_err() {
            net.run(1);
        }
        net.run(3);
    }
    net.run(1000);
    assert!(net.info(a, b).counters.sent > 0);
    let lanes: (Vec<_>, Vec<_>) = net[subscriber].got(id).into_iter().partition(|x| x % 2 == 0);
    assert_eq!(lanes, (0..600).partition(|x| x % 2 == 0));
}
