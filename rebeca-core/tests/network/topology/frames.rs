//! The frames about the tree: those of the document, and those that no broker sends.

use fastrand::Rng;
use rebeca_core::*;

use super::mesh::{Mesh, costing, numbered};
use crate::format::documented;
use crate::node::with;
use crate::script::{Hello, Script, frames_of, item, split};

const TREE: u8 = 0x13;
const TERMS: [u8; 4] = [0, 0, 0, 0];

fn stranger(mesh: &mut Mesh, at: usize) -> Script {
    let script = Script::connect(&mut mesh.net, mesh.brokers[at]);
    script.send(mesh, &Hello { id: 99, offered: 4, ..Hello::default() }.frame());
    script
}

#[test]
fn two_brokers_join_as_the_document_says() {
    let mut mesh = Mesh::new([1, 2].map(|id| with(numbered(id), |config| config.seed = 0)));
    let wire = mesh.wire_up([0, 1], costing(5)).wire;
    (0..2).for_each(|side| mesh.end(wire, side).log = Some(Vec::new()));
    mesh.settle();
    for (side, arrow) in ["1> ", "2> "].into_iter().enumerate() {
        let sent = frames_of(TREE, &mesh.end(wire, side).log.take().unwrap());
        assert_eq!(sent, frames_of(TREE, &documented(arrow)));
    }
}

#[test]
fn a_frame_out_of_turn_ends_only_its_own_link() {
    let (accept, close, unknown) = ([3], [6], [99]);
    for frames in [&[&accept[..]][..], &[&TERMS, &accept], &[&TERMS, &close], &[&unknown]] {
        let mut mesh = Mesh::of(3).into_ring([1, 2, 3].map(costing));
        let script = stranger(&mut mesh, 0);
        frames.iter().for_each(|frame| script.send(&mut mesh, &item(TREE, frame)));
        assert_eq!(mesh[mesh.brokers[0]].breakages(), [(Fault::Malformed, false)]);
        mesh.assert_minimal();
    }
}

#[test]
fn the_tree_recovers_from_a_neighbor_that_sent_damaged_frames() {
    let mut mesh = Mesh::of(3);
    let wires = [0, 1, 2].map(|at| mesh.wire_up([at, (at + 1) % 3], costing(1)).wire);
    wires.into_iter().for_each(|wire| mesh.end(wire, 0).log = Some(Vec::new()));
    mesh.run(2000);
    let logs = wires.map(|wire| split(&mesh.end(wire, 0).log.take().unwrap()));
    let real = Vec::from_iter(logs.concat().into_iter().filter(|frame| frame[0] == TREE));
    let mut random = Rng::with_seed(1);
    for _ in 0..500 {
        let script = stranger(&mut mesh, random.usize(..3));
        script.send(&mut mesh, &item(TREE, &TERMS));
        for _ in 0..10 {
            let mut frame = real[random.usize(..real.len())][1..].to_vec();
            let place = random.usize(..frame.len());
            frame[place] ^= u8::from(random.bool()) << random.u8(..8);
            script.send(&mut mesh, &item(TREE, &frame));
            mesh.assert_no_cycle();
        }
        mesh.close(script.0, 0);
        mesh.cut_cable(0);
        let parts =
            [0, 1, 2].map(|at| mesh.cables.iter().filter(|it| it.ends.contains(&at)).count());
        let loose = Vec::from_iter((0..3).filter(|&at| parts[at] == 1));
        mesh.wire_up([loose[0], loose[1]], costing(random.u32(1..9)));
        mesh.settle();
        mesh.assert_minimal();
    }
}
