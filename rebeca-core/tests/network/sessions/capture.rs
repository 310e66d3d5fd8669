//! What brokers of the first wire version sent each other. Each of them is replaced by one of today,
//! which has to do its part with what the others said then.

use std::fmt::Write;

use rebeca_core::*;

use super::disk::Disk;
use super::site::{Site, settings};
use crate::net::{Line, NodeId, WireId};

/// Lines of a step, a sender, a receiver and bytes. Never change it: add another.
const FIRST_VERSION: &str = include_str!("../../fixtures/wire-1.txt");

const NAMES: [&str; 4] = ["pub", "keeper", "home", "sub"];
const STEPS: usize = 160;

fn join(site: &mut Site, nth: usize) -> NodeId {
    let role = if matches!(nth, 1 | 2) { Role::Transit } else { Role::Leaf };
    let disk = [None, Some(Disk::volatile()), Some(Disk::durable()), None][nth].clone();
    site.join(settings(NAMES[nth], role), disk)
}

/// What the programs do.
fn act(site: &mut Site, step: usize, nth: usize, node: NodeId) {
    match (step, NAMES[nth]) {
        (30, "sub") => _ = site.ask(node, "s", Some("k = 1"), SessionOptions::default()),
        (70, "pub") => site.send(node, 0..6, 2),
        (120, "pub") => site[node].publish(9),
        _ => {}
    }
}

fn record() -> String {
    let (mut site, mut capture) = (Site::default(), String::new());
    // An answer is then always in a later step than its question.
    site.line.latency_micros = 5001;
    let nodes = [0, 1, 2, 3].map(|nth| join(&mut site, nth));
    nodes.windows(2).for_each(|pair| site.link(pair[0], pair[1]));
    let ends: Vec<_> =
        site.wires.iter().enumerate().flat_map(|(at, it)| [(at, it.0, 0), (at, it.0, 1)]).collect();
    for step in 0..STEPS {
        ends.iter().for_each(|&(_, wire, side)| site.end(wire, side).log = Some(Vec::new()));
        (0..4).for_each(|nth| act(&mut site, step, nth, nodes[nth]));
        site.step();
        for &(at, wire, side) in &ends {
            let bytes: String =
                site.end(wire, side).log.iter().flatten().map(|it| format!(" {it:02x}")).collect();
            if !bytes.is_empty() {
                writeln!(capture, "{step} {} {}{bytes}", NAMES[at + side], NAMES[at + 1 - side])
                    .unwrap();
            }
        }
    }
    capture
}

fn replay(capture: &str, nth: usize) {
    let mut site = Site::default();
    let node = join(&mut site, nth);
    let line = Line { capacity: usize::MAX, ..Line::default() };
    let neighbors = (0..4).filter(|other: &usize| other.abs_diff(nth) == 1);
    let wires: Vec<(&str, WireId)> =
        neighbors.map(|it| (NAMES[it], site.lay(line, [Some(node), None]))).collect();
    let mut most_waiting = 0;
    for step in 0..STEPS + 2 {
        for mut words in capture.lines().map(|line| line.split(' ')) {
            let [at, from, to] = [(); 3].map(|()| words.next().unwrap());
            if (at.parse::<usize>().unwrap() + 1, to) == (step, NAMES[nth]) {
                let wire = wires.iter().find(|it| it.0 == from).unwrap().1;
                site.end(wire, 1)
                    .written
                    .extend(words.map(|it| u8::from_str_radix(it, 16).unwrap()));
            }
        }
        act(&mut site, step, nth, node);
        site.step();
        most_waiting = most_waiting.max(site.waiting(node).first().map_or(0, |it| it.1));
    }
    site.assert_no_link_broke();
    match NAMES[nth] {
        "pub" => assert_eq!(site[node].broker.custody().safe, 6),
        "sub" => assert_eq!(
            site[node].inbox.values().flatten().map(|it| it.x).collect::<Vec<_>>(),
            [1, 5, 9]
        ),
        name => assert_eq!((most_waiting, site.waiting(node)), (2, vec![("s", 0)]), "{name}"),
    }
}

#[test]
fn a_capture_of_the_first_version_is_understood() {
    (0..4).for_each(|nth| replay(FIRST_VERSION, nth));
}

#[test]
fn a_capture_of_this_version_can_be_made() {
    let capture = record();
    std::fs::write(concat!(env!("CARGO_TARGET_TMPDIR"), "/wire.txt"), &capture).unwrap();
    (0..4).for_each(|nth| replay(&capture, nth));
}
