//! A leaf with several links.

use rebeca_core::*;

use super::mesh::{Mesh, costing};
use crate::net::{NodeId, WireId};
use crate::node::{Feed, Pace, leaf, with};

/// Two linked brokers, and a leaf that has a link of each cost to them.
fn triangle(costs: [u32; 2]) -> (Mesh, NodeId, [WireId; 2]) {
    let mut mesh = Mesh::of(2).into_ring([costing(1)]);
    let client = mesh.add(leaf("client"));
    let wires =
        [0, 1].map(|at| mesh.net.connect_over(costing(costs[at]), client, mesh.brokers[at]));
    mesh.settle();
    (mesh, client, wires)
}

/// Whether each wire is standby, which its two ends agree on.
#[track_caller]
fn standby<const N: usize>(mesh: &Mesh, wires: [WireId; N]) -> [bool; N] {
    wires.map(|wire| {
        let [near, far] = [0, 1].map(|side| mesh.info_at(wire, side).unwrap());
        assert_eq!((near.state, far.state), (LinkState::Up, LinkState::Up));
        assert_eq!(near.is_standby, far.is_standby);
        near.is_standby
    })
}

/// Asserts that the leaf and the brokers get each other's notifications once.
#[track_caller]
fn assert_both_ways(mesh: &mut Mesh, client: NodeId) {
    let nodes = [client, mesh.brokers[0], mesh.brokers[1]];
    let ids = nodes.map(|node| mesh[node].subscribe(""));
    mesh.settle();
    for (x, node) in (0..).zip(nodes) {
        mesh[node].publish(x);
        mesh.settle();
    }
    assert!((0..3).all(|at| mesh[nodes[at]].got(ids[at]) == [0, 1, 2]));
    assert_eq!(mesh[client].broker.counters().duplicates + mesh.total(|it| it.duplicates), 0);
}

#[test]
fn a_leaf_uses_the_cheaper_of_two_links_into_one_network() {
    for (costs, expected) in [([1, 2], [false, true]), ([2, 1], [true, false])] {
        let (mut mesh, client, wires) = triangle(costs);
        assert_eq!(standby(&mesh, wires), expected);
        assert_both_ways(&mut mesh, client);
    }
}

#[test]
fn a_leaf_fails_over_at_once_and_returns_to_the_cheaper_link() {
    let (mut mesh, client, [cheap, dear]) = triangle([1, 2]);
    (0..2).for_each(|side| mesh.close(cheap, side));
    mesh[client].publish(9);
    mesh.settle();
    assert_eq!(standby(&mesh, [dear]), [false]);
    assert_both_ways(&mut mesh, client);
    let cheap = mesh.net.connect_over(costing(1), client, mesh.brokers[0]);
    mesh.settle();
    assert_eq!(standby(&mesh, [cheap, dear]), [false, true]);
}

#[test]
fn a_leaf_uses_both_links_while_their_brokers_are_apart() {
    let (mut mesh, client, wires) = triangle([1, 2]);
    let id = mesh[client].subscribe("");
    mesh.cut_cable(0);
    mesh.run(1100);
    assert_eq!(standby(&mesh, wires), [false, false]);
    for (x, node) in (0..).zip(mesh.brokers.clone()) {
        mesh[node].publish(x);
        mesh.settle();
    }
    assert_eq!(mesh[client].got(id), [0, 1]);
    mesh.wire_up([0, 1], costing(1));
    mesh.settle();
    assert_eq!(standby(&mesh, wires), [false, true]);
}

#[test]
fn a_leaf_that_changes_links_in_a_stream_gets_and_sends_nothing_twice_or_late() {
    let mut mesh = Mesh::of(2).into_ring([costing(1)]);
    let [near, far] = [0, 1].map(|at| mesh.brokers[at]);
    let client = mesh.add(leaf("client"));
    mesh.connect_over(with(costing(2), |line| line.latency_micros = 20_000), client, far);
    let ids = [client, near].map(|node| mesh[node].subscribe(""));
    mesh.run(1000);
    [client, near]
        .into_iter()
        .for_each(|node| mesh[node].feed = Feed::new(200, 0, Pace::per_second(200)));
    mesh.run(500);
    mesh.connect_over(costing(1), client, near);
    mesh.run(5000);
    assert!(mesh.info(client, far).is_standby);
    for (reader, id, writer) in [(client, ids[0], near), (near, ids[1], client)] {
        let received = mesh[reader].received(id).iter();
        let theirs = received.filter(|it| it.id.origin == mesh[writer].broker.id());
        let got = Vec::from_iter(theirs.map(|it| it.x));
        assert!(got.is_sorted_by(|a, b| a < b) && got.last() == Some(&199));
        assert!(got.len() < 200 && got.len() as u64 + mesh[reader].told_missed(id) >= 200);
    }
}

#[test]
fn a_leaf_that_starts_over_without_a_new_incarnation_is_still_heard() {
    let mut mesh = Mesh::of(2).into_ring([costing(1)]);
    let [near, far] = [0, 1].map(|at| mesh.brokers[at]);
    let (client, id) = (mesh.attach(leaf("client"), near), mesh[far].subscribe(""));
    for x in 0..2 {
        mesh.run(10);
        mesh[client].publish(x);
        mesh.run(10);
        mesh.cut(client, near);
        mesh.restart(client, leaf("client"));
        mesh.connect(client, near);
    }
    assert_eq!(mesh[far].got(id), [0, 1]);
}
