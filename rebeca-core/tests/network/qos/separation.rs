//! A minimum separation, and how near the source it is applied.

use super::*;
use crate::node::sensor;

fn every(span: u32, key: &'static str) -> impl FnOnce(&mut RequestedQos) {
    move |qos| (qos.separation, qos.key) = (millis(span), key)
}

/// Publishes `x = 0` to `x = 99`, one every 10 ms.
fn stream(net: &mut Net, publisher: NodeId) {
    net.settle();
    for x in 0..100 {
        net[publisher].publish(x);
        net.run(10);
    }
}

fn chain() -> (Net, [NodeId; 4]) {
    Net::chain([sensor("sensor"), transit("a"), transit("b"), leaf("sub")])
}

#[test]
fn what_comes_too_soon_for_its_key_never_leaves_the_sensor() {
    let (mut net, [sensor, a, _, subscriber]) = chain();
    let id = net[subscriber].request("x >= 0", every(400, "k"));
    stream(&mut net, sensor);
    assert_eq!(net[subscriber].got(id), [0, 1, 2, 3, 40, 41, 42, 43, 80, 81, 82, 83]);
    assert_eq!(net.info(sensor, a).counters.sent, 12);
    assert_eq!((net[sensor].broker.counters().thinned, net[subscriber].told_missed(id)), (88, 0));
    net[subscriber].unsubscribe(id);
    net.run(1000);
    assert!([sensor, a, subscriber].iter().all(|&node| net[node].tables_in_use().is_empty()));
}

#[test]
fn a_key_of_two_attributes_has_a_value_for_each_pair() {
    let (mut net, [sensor, a, _, subscriber]) = chain();
    let id = net[subscriber].request("", every(400, "k, site"));
    net.settle();
    for (x, k, site) in [(0, 1, 2), (1, 2, 1), (2, 1, 1), (3, 2, 1), (4, 1, 2)] {
        let attributes = [("x", x), ("k", k), ("site", site)].map(|it| Attribute::new(it.0, it.1));
        net[sensor].broker.publish(attributes, &[]).unwrap();
    }
    net.settle();
    assert_eq!((net[subscriber].got(id), net.info(sensor, a).counters.sent), (vec![0, 1, 2], 3));
}

#[test]
fn a_subscriber_who_wants_everything_gets_it_and_the_other_still_does_not() {
    let (mut net, [sensor, a, b, subscriber]) = chain();
    let thin = net[subscriber].request("x >= 0", every(250, ""));
    let all = net[a].subscribe("x >= 0");
    stream(&mut net, sensor);
    assert_eq!(net[a].got(all), Vec::from_iter(0..100));
    assert_eq!(net[subscriber].got(thin), [0, 25, 50, 75]);
    assert_eq!(net.info(a, b).counters.sent, 4);
}

#[test]
fn a_wide_filter_does_not_thin_for_a_narrow_one() {
    let (mut net, [sensor, _, b, subscriber]) = chain();
    let other = net.attach(leaf("other"), b);
    let wide = net[subscriber].request("k >= 0", every(400, ""));
    let narrow = net[other].request("k = 3", every(400, ""));
    stream(&mut net, sensor);
    assert_eq!(net[subscriber].got(wide), [0, 40, 80]);
    assert_eq!(net[other].got(narrow), [3, 43, 83]);
}

#[test]
fn a_broker_without_room_for_keys_passes_everything_on_and_the_next_one_thins() {
    let full = with(sensor("sensor"), |it| it.limits.keys = 0);
    let (mut net, [sensor, a, subscriber]) = Net::chain([full, transit("a"), leaf("sub")]);
    let id = net[subscriber].request("", every(500, ""));
    stream(&mut net, sensor);
    assert_eq!(net[subscriber].got(id), [0, 50]);
    assert_eq!(
        (net.info(sensor, a).counters.sent, net.info(a, subscriber).counters.sent),
        (100, 2)
    );
}

#[test]
fn it_holds_between_publishers_but_not_for_what_is_urgent() {
    let (mut net, [first, a, _, subscriber]) = chain();
    let second = net.attach(sensor("second"), a);
    let id = net[subscriber].request("", every(100, ""));
    net.settle();
    for (node, x, options) in
        [(first, 0, offering(|_| ())), (second, 1, offering(|_| ())), (first, 2, urgent())]
    {
        net[node].offer(x, &options);
        net.run(10);
    }
    assert_eq!(net[subscriber].got(id), [0, 2]);
}
