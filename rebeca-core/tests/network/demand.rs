//! What a publisher knows of who wants its notifications.

use rebeca_core::*;

use crate::net::{Net, NodeId};
use crate::node::{leaf, sensor, transit};
use crate::script::{DATA, Hello, SYNC, Script, frames_of, item, subscribe};

fn wants(net: &mut Net, node: NodeId, x: i64) -> bool {
    net[node].broker.wants([Attribute::new("x", x)]).unwrap()
}

fn was_told(net: &mut Net, node: NodeId) -> bool {
    net.settle();
    std::mem::take(&mut net[node].events).contains(&Event::DemandChanged)
}

#[test]
fn a_sensor_is_told_when_demand_comes_and_goes() {
    let (mut net, [probe, _, _, monitor]) =
        Net::chain([sensor("probe"), transit("a"), transit("b"), leaf("monitor")]);
    assert!(was_told(&mut net, probe) && !wants(&mut net, probe, 31));
    let id = net[monitor].subscribe("x > 30");
    assert!(was_told(&mut net, probe));
    assert!(wants(&mut net, probe, 31) && !wants(&mut net, probe, 30));
    net.run(20_000);
    assert!(!was_told(&mut net, probe));
    net[monitor].unsubscribe(id);
    assert!(was_told(&mut net, probe) && !wants(&mut net, probe, 31));
}

#[test]
fn what_nobody_wants_never_leaves_the_sensor() {
    let (mut net, [probe, broker]) = Net::chain([sensor("probe"), transit("broker")]);
    let id = net[broker].subscribe("x >= 90");
    net.settle();
    (0..100).for_each(|x| net[probe].publish(x));
    net.settle();
    assert_eq!(net[broker].got(id), Vec::from_iter(90..100));
    assert_eq!(net[probe].broker.counters().quenched, 90);
    assert_eq!(net.info(broker, probe).counters.received, 10);
}

#[test]
fn a_leaf_that_has_not_asked_gets_no_filters_and_sends_everything() {
    let (mut net, [client, broker]) = Net::chain([leaf("client"), transit("broker")]);
    net[broker].subscribe("x > 30");
    net.settle();
    assert_eq!(net[client].tables_in_use(), []);
    assert!(wants(&mut net, client, 0) && !net[client].broker.knows_demand());
    net[client].publish(0);
    net.settle();
    assert_eq!(net.info(broker, client).counters.received, 1);
}

#[test]
fn a_leaf_passes_neither_filters_nor_notifications_between_its_links() {
    let (mut net, [a, middle, b]) = Net::chain([transit("a"), sensor("middle"), transit("b")]);
    let [near, far] = [middle, b].map(|node| net[node].subscribe("x > 0"));
    net.settle();
    assert_eq!(net.info(a, middle).filters_received, 1);
    net[a].publish(1);
    net.settle();
    assert_eq!((net[middle].got(near), net[b].got(far)), (vec![1], vec![]));
}

#[test]
fn nothing_is_discarded_and_no_link_is_up_before_the_marker() {
    for config in [sensor("probe"), transit("broker")] {
        let (mut net, [node]) = Net::chain([config]);
        let peer = Script::connect(&mut net, node);
        let up = Event::LinkUp(net.link_at(peer.0, 0));
        peer.send(&mut net, &[Hello::default().frame(), subscribe(1, "x > 30")].concat());
        assert!(wants(&mut net, node, 0) && !net[node].events.contains(&up));
        net[node].publish(0);
        net.settle();
        assert_eq!(frames_of(DATA, &peer.take(&mut net)).len(), 1);

        net[node].events.clear();
        peer.send(&mut net, &item(SYNC, &[1]));
        assert_eq!(net[node].events, [up, Event::DemandChanged]);
        net[node].publish(0);
        net.settle();
        assert_eq!(frames_of(DATA, &peer.take(&mut net)).len(), 0);
    }
}

#[test]
fn a_sensor_that_loses_its_link_is_told_that_it_no_longer_knows_demand() {
    let (mut net, [probe, broker]) = Net::chain([sensor("probe"), transit("broker")]);
    assert!(was_told(&mut net, probe) && net[probe].broker.knows_demand());
    net.cut(probe, broker);
    assert!(was_told(&mut net, probe) && !net[probe].broker.knows_demand());
}

#[test]
fn a_request_does_not_overtake_the_filters_for_its_answer_on_the_way_to_a_sensor() {
    let (mut net, [probe, hub]) = Net::chain([sensor("probe"), transit("hub")]);
    let requests = net[probe].subscribe("x = -1");
    net.settle();
    net.way(hub, probe).line.chunk = 16;
    (0..200).for_each(|x| _ = net[hub].subscribe(&format!("x = {x}")));
    net[hub].publish(-1);
    while net[probe].got(requests).is_empty() {
        assert!(net.round());
    }
    assert!((0..200).all(|x| wants(&mut net, probe, x)));
}
