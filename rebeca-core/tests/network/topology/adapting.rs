//! A tree that follows measured latency and traffic.

use rebeca_core::*;

use super::mesh::{Mesh, costing, numbered};
use crate::node::{Feed, Pace, leaf, with};

fn ring(is_adaptive: bool, costs: [u32; 4], millis: [u64; 4]) -> Mesh {
    let configs = (1..=4).map(|id| with(numbered(id), |it| it.adaptive_tree = is_adaptive));
    let line = |at: usize| with(costing(costs[at]), |line| line.latency_micros = millis[at] * 1000);
    with(Mesh::new(configs).into_ring((0..4).map(line)), |mesh| mesh.run(10_000))
}

fn set_latency(mesh: &mut Mesh, position: usize, millis: u64) {
    let wire = mesh.cables[position].wire;
    (0..2).for_each(|side| mesh.end(wire, side).line.latency_micros = millis * 1000);
}

/// How often a link has taken over so far.
fn switches(mesh: &Mesh) -> usize {
    let stories = mesh.cables.iter().flat_map(|&cable| mesh.story(cable, 0));
    stories.filter(|&word| word == "active").count()
}

#[test]
fn latency_counts_only_where_the_tree_adapts() {
    let [fixed, adaptive] = [false, true].map(|it| ring(it, [10, 10, 10, 20], [5, 50, 5, 5]));
    assert_eq!((fixed.idle(), adaptive.idle()), (vec![3], vec![1]));
}

#[test]
fn a_link_that_has_become_slow_is_replaced_without_a_loss() {
    let mut mesh = ring(true, [0; 4], [5, 5, 5, 15]);
    let [from, to] = [0, 2].map(|at| mesh.brokers[at]);
    let id = mesh[to].subscribe("");
    mesh.run(1000);
    mesh[from].feed = Feed::new(300, 0, Pace::per_second(10));
    set_latency(&mut mesh, 1, 80);
    mesh.run(4000);
    assert_eq!(mesh.idle(), [3]);
    mesh.run(30_000);
    assert_eq!((mesh.idle(), mesh[to].got(id)), (vec![1], Vec::from_iter(0..300)));
}

#[test]
fn neither_a_small_advantage_nor_a_spike_nor_jitter_changes_the_tree() {
    let mut mesh = ring(true, [0; 4], [20, 20, 20, 40]);
    let before = switches(&mesh);
    set_latency(&mut mesh, 1, 50);
    mesh.run(60_000);
    set_latency(&mut mesh, 0, 400);
    mesh.run(3000);
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        [0, 2].into_iter().for_each(|at| set_latency(&mut mesh, at, random.u64(10..40)));
        mesh.run(700);
    }
    assert_eq!((mesh.idle(), switches(&mesh)), (vec![3], before));
}

#[test]
fn a_link_that_keeps_changing_is_no_longer_followed() {
    let mut mesh = ring(true, [0; 4], [5, 5, 5, 20]);
    let before = switches(&mesh);
    for millis in [100, 5].repeat(20) {
        set_latency(&mut mesh, 1, millis);
        mesh.run(15_000);
    }
    assert!((1..=4).contains(&(switches(&mesh) - before)));
}

#[test]
fn heavy_traffic_brings_in_the_link_that_spares_it_a_detour() {
    let mut mesh = ring(true, [10, 10, 10, 12], [2; 4]);
    let (from, to) = (mesh.brokers[0], mesh.brokers[3]);
    mesh.cut_cable(3);
    mesh.run(1000);
    let direct = mesh.wire_up([3, 0], with(costing(12), |line| line.latency_micros = 2000));
    let (source, id) = (mesh.attach(leaf("source"), from), mesh[to].subscribe(""));
    mesh.run(20_000);
    assert_eq!(mesh.idle(), [3]);
    mesh[source].feed = Feed::new(6000, 0, Pace::per_second(300));
    mesh.run(25_000);
    assert!(mesh.info_at(direct.wire, 0).unwrap().counters.received > 3000);
    assert_eq!(mesh[to].got(id), Vec::from_iter(0..6000));
    assert_eq!(mesh.total(|counters: Counters| counters.duplicates), 0);
}
