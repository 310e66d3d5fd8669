//! Rings and doubled links, step by step.

use rebeca_core::*;

use super::mesh::{Mesh, blindfold, costing, numbered};
use crate::net::{Line, NodeId};
use crate::node::{Feed, Pace, leaf, sensor, with};

fn ring() -> Mesh {
    Mesh::of(5).into_ring([10, 20, 50, 30, 40].map(costing))
}

fn slow(cost: u32, millis: u64) -> Line {
    with(costing(cost), |line| line.latency_micros = millis * 1000)
}

/// Asserts that what each broker publishes reaches every broker once.
#[track_caller]
fn assert_all_reach_all(mesh: &mut Mesh) {
    let brokers = mesh.brokers.clone();
    let ids = Vec::from_iter(brokers.iter().map(|&node| mesh[node].subscribe("x >= 0")));
    mesh.run(100);
    (0..).zip(&brokers).for_each(|(x, &node)| mesh[node].publish(x));
    mesh.run(100);
    for (&node, id) in brokers.iter().zip(ids) {
        assert_eq!(mesh[node].broker.standing(id), Ok(Standing::InForce));
        assert_eq!(
            with(mesh[node].got(id), |got| got.sort()),
            Vec::from_iter(0..brokers.len() as i64)
        );
    }
}

#[test]
fn the_costliest_link_of_a_ring_stands_by_and_carries_nothing() {
    let mut mesh = ring();
    assert_all_reach_all(&mut mesh);
    assert_eq!((mesh.idle(), mesh.total(|it| it.duplicates + it.circled)), (vec![2], 0));
    for side in 0..2 {
        let info = mesh.info_at(mesh.cables[2].wire, side).unwrap();
        assert_eq!((info.cost, info.counters.sent, info.filters_received), (50, 0, 0));
        assert_eq!(mesh.story(mesh.cables[2], side).last(), Some(&"standby"));
    }
}

#[test]
fn the_standby_link_takes_over_from_any_that_is_cut() {
    for position in [0, 1, 3, 4] {
        let mut mesh = ring();
        let spare = mesh.cables[2];
        mesh.cut_cable(position);
        mesh.settle();
        mesh.assert_minimal();
        assert!((0..2).all(|side| mesh.story(spare, side).ends_with(&["standby", "active"])));
        assert_all_reach_all(&mut mesh);
    }
}

#[test]
fn a_link_that_falls_silent_is_replaced_after_the_timeout() {
    let mut mesh = ring();
    let [dead, spare] = [0, 2].map(|position| mesh.cables[position]);
    (0..2).for_each(|side| mesh.end(dead.wire, side).line.pace = Pace::STOPPED);
    let millis = mesh.run_until(|net| !net.info_at(spare.wire, 0).unwrap().is_standby);
    assert!((9000..10_100).contains(&millis), "{millis}");
    assert_all_reach_all(&mut mesh);
}

#[test]
fn of_two_costs_for_one_link_the_higher_counts() {
    for (costs, agreed) in [([0, 0], DEFAULT_COST), ([7, 0], 7), ([7, 900], 900)] {
        let mut mesh = Mesh::of(2);
        let nodes = [0, 1].map(|at| mesh.brokers[at]);
        let wire = mesh.lay_each(costs.map(costing), nodes.map(Some));
        mesh.settle();
        assert_eq!([0, 1].map(|side| mesh.info_at(wire, side).unwrap().cost), [agreed; 2]);
    }
}

#[test]
fn of_several_links_between_two_brokers_one_is_active_at_a_time() {
    let mut mesh = Mesh::of(2);
    for (ends, cost) in [([0, 1], 9), ([1, 0], 0), ([0, 1], 0), ([1, 0], 3)] {
        mesh.wire_up(ends, costing(cost));
    }
    for active in [3, 0, 0] {
        mesh.settle();
        mesh.assert_minimal();
        assert_all_reach_all(&mut mesh);
        mesh.cut_cable(active);
    }
    mesh.assert_no_link_broke();
}

/// A sensor and a subscriber at the ends of a row, whose middle link is replaced in a stream.
#[test]
fn a_switch_to_a_cheaper_link_loses_nothing_and_keeps_the_order() {
    let delays = [[40, 40, 30, 1, 1, 1], [1, 1, 1, 1, 100, 40], [1, 1, 30, 1, 100, 1]];
    let cases = delays.map(|millis| [None, Some(Strategy::Covering)].map(|it| (millis, it)));
    for (millis, advertising) in cases.concat() {
        let advertised = |config| with(config, |it: &mut Config<'_>| it.advertising = advertising);
        let mut mesh = Mesh::new((1..=6).map(numbered).map(advertised));
        for (at, cost) in [1, 1, 90, 1, 1].into_iter().enumerate() {
            mesh.wire_up([at, at + 1], slow(cost, millis[at]));
        }
        let [first, last] = [0, 5].map(|at| mesh.brokers[at]);
        let (source, reader) =
            (mesh.attach(advertised(sensor("source")), first), mesh.attach(leaf("reader"), last));
        let id = mesh[reader].subscribe("x >= 0");
        if advertising.is_some() {
            mesh[source].broker.advertise(crate::node::filter("x >= 0")).unwrap();
        }
        mesh.run(3000);
        mesh[source].feed = Feed::new(400, 0, Pace::per_second(100));
        mesh.run(500);
        mesh.wire_up([2, 4], slow(2, millis[5]));
        mesh.run(10_000);
        assert_eq!(mesh.idle(), [2]);
        assert_eq!(mesh[reader].got(id), Vec::from_iter(0..400));
    }
}

/// A backlog from broker 0 to 2 in a row of four, when a cheaper link between them comes up.
fn switch_behind_a_backlog(patience: Duration, way: Line) -> (Mesh, NodeId, SubscriptionId) {
    let mut mesh = Mesh::new((1..=4).map(|id| with(numbered(id), |it| it.patience = patience)));
    for (ends, line) in [([0, 1], costing(1)), ([1, 2], way), ([1, 3], costing(1))] {
        mesh.wire_up(ends, line);
    }
    let [first, last] = [0, 2].map(|at| mesh.brokers[at]);
    let id = mesh[last].subscribe("");
    mesh.run(2000);
    if patience == Duration::FOREVER {
        mesh[last].read_at(Pace::STOPPED);
    }
    mesh[first].feed = Feed::new(1000, 0, Pace::UNLIMITED);
    mesh.settle();
    mesh.wire_up([2, 0], costing(1));
    mesh.run(6000);
    (mesh, last, id)
}

#[test]
fn a_link_that_is_too_slow_to_empty_is_left_anyway() {
    let slow = with(costing(9), |line| (line.pace, line.capacity) = (Pace::per_second(500), 64));
    let (mut mesh, last, id) = switch_behind_a_backlog(Duration::from_secs(1), slow);
    mesh.run(10_000);
    let got = mesh[last].got(id);
    assert!(got.is_sorted_by(|a, b| a < b) && got.last() == Some(&999));
    assert_eq!((mesh.idle(), mesh[last].told_missed(id) > 0), (vec![1], true));
}

#[test]
fn where_nothing_may_be_dropped_a_switch_waits_for_the_backlog_but_a_failover_does_not() {
    let (mut mesh, last, id) = switch_behind_a_backlog(Duration::FOREVER, costing(9));
    assert_eq!(mesh.story(mesh.cables[3], 0), ["up", "standby"]);
    mesh.wire_up([3, 0], costing(50));
    mesh.run(3000);
    mesh.cut_cable(2);
    mesh.run(2100);
    assert_eq!(mesh.idle(), [2]);
    mesh[last].read_at(Pace::UNLIMITED);
    mesh.run(40_000);
    assert_eq!((mesh.idle(), mesh[last].got(id)), (vec![1], Vec::from_iter(0..1000)));
}

#[test]
fn a_subscription_that_is_made_during_a_failover_is_in_force_only_after_it() {
    for is_at_leaf in [false, true] {
        let mut mesh = Mesh::of(4).into_ring([1, 1, 9, 1].map(|cost| slow(cost, 5)));
        let [near, far] = [1, 0].map(|at| mesh.brokers[at]);
        let subscriber = if is_at_leaf { mesh.attach(leaf("client"), near) } else { near };
        mesh.run(1000);
        mesh.cut_cable(0);
        let id = mesh[subscriber].subscribe("");
        mesh.run_until(|net| net[subscriber].events.contains(&Event::InForce(id)));
        mesh[far].publish(1);
        mesh.run(100);
        assert_eq!(mesh[subscriber].got(id), [1]);
    }
}

#[test]
fn a_ring_at_rest_sends_no_more_than_a_row_does_on_each_link() {
    let per_link = |mut mesh: Mesh| {
        mesh.run(5000);
        let before = mesh.bytes_sent();
        mesh.run(100_000);
        (mesh.bytes_sent() - before) / mesh.cables.len() as u64
    };
    assert!(per_link(ring()) <= per_link(Mesh::of(5).into_ring([costing(1); 4])));
}

/// Brokers in a ring, of which the first `blind` links lack the feature.
fn blind_ring(count: usize, blind: usize) -> Mesh {
    let mut mesh = Mesh::of(count);
    for at in 0..count {
        let cable = mesh.wire_up([at, (at + 1) % count], Line::default());
        let nodes = cable.ends.map(|end| mesh.brokers[end]);
        if at < blind {
            blindfold(&mut mesh, cable.wire, nodes);
        }
    }
    mesh.settle();
    mesh
}

#[test]
fn a_cycle_through_a_broker_without_the_feature_is_counted_and_delivers_once() {
    let mut mesh = blind_ring(3, 2);
    let [first, last] = [0, 2].map(|at| mesh.brokers[at]);
    let publisher = mesh.attach(leaf("pub"), first);
    let id = mesh[last].subscribe("x > 0");
    mesh.run(100);
    mesh[publisher].publish(1);
    mesh.run(10_000);
    assert_eq!((mesh[last].got(id), mesh.total(|it| it.circled) > 0), (vec![1], true));
    let before = mesh.bytes_sent();
    mesh.run(10_000);
    assert!(mesh.bytes_sent() - before < 300, "more than heartbeats");
}

#[test]
fn a_filter_that_matches_nothing_does_not_multiply_in_such_a_cycle() {
    let mut mesh = blind_ring(3, 3);
    let node = mesh.brokers[1];
    mesh[node].subscribe("FALSE");
    mesh.run(100);
    assert!(mesh.bytes_sent() < 2000);
}

#[test]
fn a_second_link_to_a_broker_without_the_feature_is_refused_and_the_first_goes_on() {
    let mut mesh = blind_ring(2, 2);
    for &node in &mesh.brokers {
        assert!(matches!(mesh[node].breakages()[..], [(Fault::Doubled, _)]));
    }
    assert_all_reach_all(&mut mesh);
}

/// Inserts a notification for one link whenever it is woken.
struct Prompter(LinkId);

impl Engine for Prompter {}
impl Sink for Prompter {}

impl Plugin for Prompter {
    fn name(&self) -> &str {
        "prompter"
    }

    fn wake(&mut self, context: &mut PluginContext<'_>) {
        context.insert(Some(self.0), [Attribute::new("x", 1)], &[]).unwrap();
    }
}

#[test]
fn what_a_plugin_inserts_for_a_standby_link_does_not_cross_it() {
    let mut mesh = ring();
    let (near, far, link) =
        (mesh.brokers[2], mesh.brokers[3], mesh.link_at(mesh.cables[2].wire, 0));
    mesh[near].broker.plug(Box::leak(Box::new(Prompter(link)))).unwrap();
    let id = mesh[far].subscribe("");
    for expected in [&[][..], &[1]] {
        mesh[near].broker.wake_plugin("prompter").unwrap();
        mesh.run(100);
        assert_eq!((&mesh[far].got(id)[..], mesh.total(|it| it.missed)), (expected, 1));
        mesh.cut_cable(0);
        mesh.settle();
    }
}
