//! A limit on what waits for one subscriber.

use super::*;
use crate::node::Feed;

/// A subscription with a limit of 3 whose reader has stopped, and a plain one in the shared queue.
fn stopped(node: &mut Node, own_queue: bool, overflow: Overflow) -> [SubscriptionId; 2] {
    let qos = with(RequestedQos::default(), |qos| (qos.queue_limit, qos.overflow) = (3, overflow));
    let options = with(SubscribeOptions::default(), |it| it.own_queue = own_queue);
    let id = node.broker.subscribe_with(Filter::TRUE, options, &qos).unwrap();
    node.readers.extend(own_queue.then_some((QueueId::Own(id), Pace::STOPPED)));
    node.readers.last_mut().unwrap().1 = Pace::STOPPED;
    [id, node.subscribe("")]
}

fn read_on(net: &mut Net, node: NodeId) {
    net[node].readers.iter_mut().for_each(|reader| reader.1 = Pace::UNLIMITED);
    net.run(500);
}

#[test]
fn past_the_limit_the_oldest_or_the_newest_are_missed_by_that_subscription_alone() {
    let cases = [(Overflow::DropOldest, [77, 7, 8, 9]), (Overflow::DropNewest, [77, 0, 1, 2])];
    for ((overflow, kept), own_queue) in cases.into_iter().flat_map(|it| [(it, false), (it, true)])
    {
        let (mut net, [publisher, _, _, subscriber]) = patient_chain();
        let [id, plain] = stopped(&mut net[subscriber], own_queue, overflow);
        net.settle();
        (0..10).for_each(|x| net[publisher].publish(x));
        net.settle();
        net[publisher].offer(77, &urgent());
        net.settle();
        read_on(&mut net, subscriber);
        assert_eq!((net[subscriber].got(id), net[subscriber].told_missed(id)), (kept.into(), 7));
        assert_eq!((net[subscriber].got(plain).len(), net[subscriber].told_missed(plain)), (11, 0));
    }
}

#[test]
fn dropping_the_oldest_keeps_the_latest_of_far_more_than_the_queue_holds() {
    // Two of the large ones fit the queue.
    for (payload, kept) in [(10, 997..1000), (2000, 998..1000)] {
        let mut net = Net::default();
        let node = net.add(with(leaf("one"), |it| it.limits.queue_bytes = 4200));
        let [id, plain] = stopped(&mut net[node], true, Overflow::DropOldest);
        net[node].unsubscribe(plain);
        net[node].feed = Feed::new(1000, payload, Pace::UNLIMITED);
        net.settle();
        read_on(&mut net, node);
        assert_eq!(net[node].told_missed(id), kept.start as u64);
        assert_eq!(net[node].got(id), Vec::from_iter(kept));
    }
}

#[test]
fn the_delivery_that_is_being_read_is_not_dropped_under_the_reader() {
    let mut net = Net::default();
    let node = net.add(leaf("one"));
    let [id, _] = stopped(&mut net[node], true, Overflow::DropOldest);
    net[node].publish(0);
    assert!(net[node].broker.poll_delivery(QueueId::Own(id)).unwrap().is_some());
    (1..6).for_each(|x| net[node].publish(x));
    net[node].broker.complete_delivery(QueueId::Own(id)).unwrap();
    read_on(&mut net, node);
    assert_eq!((net[node].got(id), net[node].told_missed(id)), (vec![3, 4, 5], 2));
}

#[test]
fn blocking_holds_the_publisher_at_the_limit_past_any_patience_and_loses_nothing() {
    for own_queue in [false, true] {
        let mut net = Net::default();
        let node = net.add(leaf("one"));
        let [id, _] = stopped(&mut net[node], own_queue, Overflow::Block);
        net[node].feed = Feed::new(100, 0, Pace::UNLIMITED);
        net.run(10_000);
        // The fourth waits in the inlet.
        assert_eq!(net[node].feed.published, 4);
        read_on(&mut net, node);
        assert_eq!(net[node].got(id), Vec::from_iter(0..100));
    }
}

#[test]
fn ending_a_subscription_that_blocks_lets_the_others_go_on() {
    let mut net = Net::default();
    let node = net.add(leaf("one"));
    let [id, plain] = stopped(&mut net[node], false, Overflow::Block);
    net[node].feed = Feed::new(20, 0, Pace::UNLIMITED);
    net.settle();
    net[node].unsubscribe(id);
    net.settle();
    assert_eq!(net[node].feed.published, 20);
    read_on(&mut net, node);
    assert_eq!(net[node].got(plain), Vec::from_iter(0..20));
}
