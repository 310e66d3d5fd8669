//! Two brokers with one id.

use rebeca_core::*;

use super::mesh::{Mesh, costing, numbered};
use crate::node::with;

/// The positions of the brokers that have told of a conflict, which is about the id 7.
fn reporters(mesh: &Mesh) -> Vec<usize> {
    let has_told = |&at: &usize| {
        let node = &mesh[mesh.brokers[at]];
        let told = node.events.iter().filter(|event| matches!(event, Event::IdConflict(_)));
        let told = Vec::from_iter(told.copied());
        assert_eq!(told, Vec::from_iter(node.broker.id_conflict().map(Event::IdConflict)));
        assert!(told.iter().all(|&event| event == Event::IdConflict(BrokerId(7))));
        !told.is_empty()
    };
    (0..mesh.brokers.len()).filter(has_told).collect()
}

fn with_twins(count: usize, twins: [usize; 2]) -> Mesh {
    Mesh::new((0..count).map(|at| {
        with(numbered(100 + at as u64), |config| {
            config.incarnation = 1 + at as u32;
            config.id = if twins.contains(&at) { BrokerId(7) } else { config.id };
        })
    }))
}

#[test]
fn both_are_told_however_far_apart_they_are() {
    for (links, twins) in [(39, [0, 39]), (39, [11, 14]), (40, [5, 25])] {
        let mut mesh = with_twins(40, twins).into_ring(vec![costing(1); links]);
        mesh.run(3000);
        let told = reporters(&mesh);
        assert!(twins.iter().all(|twin| told.contains(twin)) && told.len() <= 3, "{told:?}");
    }
}

#[test]
fn one_that_joins_later_is_found_too() {
    let mut mesh = with_twins(10, [0, 9]).into_ring([costing(1); 8]);
    mesh.run(5000);
    assert_eq!(reporters(&mesh), []);
    mesh.wire_up([8, 9], costing(1));
    mesh.run(3000);
    assert!([0, 9].iter().all(|twin| reporters(&mesh).contains(twin)));
}

#[test]
fn one_that_is_pushed_aside_at_a_shared_neighbor_is_told() {
    let mut mesh = with_twins(3, [0, 2]).into_ring([costing(1)]);
    mesh.wire_up([1, 2], costing(1));
    mesh.settle();
    assert_eq!(reporters(&mesh), [0]);
}

#[test]
fn a_broker_that_restarts_elsewhere_during_a_count_is_not_its_own_twin() {
    for (delay, seed) in (950..2400).step_by(70).flat_map(|delay| (0..8).map(move |it| (delay, it)))
    {
        let mut mesh = Mesh::new((1..=5).map(|id| with(numbered(id), |it| it.seed = seed)));
        for (ends, micros) in [([0, 1], 0), ([1, 2], 0), ([2, 3], 100_000), ([3, 4], 0)] {
            mesh.wire_up(ends, with(costing(1), |line| line.latency_micros = micros));
        }
        mesh.run(delay);
        let first = mesh.brokers[0];
        mesh.restart(first, with(numbered(1), |config| config.incarnation = 2));
        mesh.wire_up([0, 4], costing(1));
        mesh.run(15_000);
        assert_eq!(reporters(&mesh), []);
    }
}
