//! What became of each node and wire in the course of a run.

use petgraph::unionfind::UnionFind;

use crate::observation::{NodeId, Place, Purpose, WireId, Wiring};
use crate::time::{Micros, NEVER};

/// Stretches of time, in order and apart. Each has its start, and not its end.
#[derive(Default)]
pub(super) struct Stretches(Vec<(Micros, Micros)>);

impl Stretches {
    pub(super) fn switch(&mut self, time: Micros, is_on: bool) {
        match self.0.last_mut() {
            Some((_, until @ NEVER)) if !is_on => *until = time,
            Some((_, NEVER)) => {}
            _ => self.0.extend(is_on.then_some((time, NEVER))),
        }
    }

    /// Joins it with those that it touches, which are the last ones.
    pub(super) fn add(&mut self, mut from: Micros, mut until: Micros) {
        while let Some(last) = self.0.pop_if(|last| last.1 >= from) {
            (from, until) = (from.min(last.0), until.max(last.1));
        }
        self.0.push((from, until));
    }

    /// The last one that has started by `time`.
    pub(super) fn latest(&self, time: Micros) -> Option<(Micros, Micros)> {
        self.0[..self.0.partition_point(|&(from, _)| from <= time)].last().copied()
    }

    pub(super) fn around(&self, time: Micros) -> Option<(Micros, Micros)> {
        self.latest(time).filter(|&(_, until)| time < until)
    }

    /// The first moment from `time` on that is in no stretch.
    fn first_gap(&self, time: Micros) -> Micros {
        self.around(time).map_or(time, |(_, until)| until)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Micros, Micros)> {
        self.0.iter().copied()
    }

    pub(super) fn edges(&self) -> impl Iterator<Item = Micros> {
        self.iter().flat_map(|(from, until)| [from, until]).filter(|&time| time != NEVER)
    }
}

pub(super) struct WireHistory {
    pub(super) wiring: Wiring,
    pub(super) usable: Stretches,
    /// Standby or carrying.
    pub(super) up: Stretches,
    pub(super) carrying: Stretches,
    held: Stretches,
}

#[derive(Default)]
struct NodeHistory {
    held: Stretches,
    /// When it was not in its scopes.
    inactive: Stretches,
    /// A leaf's wires, each with the time from which it had it.
    uplinks: Vec<(Micros, WireId)>,
}

pub(super) struct History {
    pub(super) brokers: usize,
    pub(super) wires: Vec<WireHistory>,
    nodes: Vec<NodeHistory>,
    pub(super) has_advertisements: bool,
    pub(super) has_scopes: bool,
    pub(super) tamperings: Vec<(Micros, NodeId, WireId)>,
}

impl History {
    pub(super) fn new(brokers: usize) -> Self {
        let nodes = (0..brokers).map(|_| NodeHistory::default()).collect();
        Self {
            brokers,
            wires: Vec::new(),
            nodes,
            has_advertisements: false,
            has_scopes: false,
            tamperings: Vec::new(),
        }
    }

    pub(super) fn nodes(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn lay(&mut self, time: Micros, wiring: Wiring) {
        if wiring.purpose != Purpose::Transit {
            let leaf = wiring.ends[0];
            self.nodes.resize_with(self.nodes.len().max(leaf + 1), NodeHistory::default);
            self.nodes[leaf].uplinks.push((time, self.wires.len()));
        }
        let (usable, up, carrying, held) = Default::default();
        self.wires.push(WireHistory { wiring, usable, up, carrying, held });
    }

    pub(super) fn hold(&mut self, place: Place, from: Micros, until: Micros) {
        match place {
            Place::Node(node) => self.nodes[node].held.add(from, until),
            Place::Wire(wire) => self.wires[wire].held.add(from, until),
        }
    }

    pub(super) fn note_active(&mut self, node: NodeId, time: Micros, is_active: bool) {
        self.nodes[node].inactive.switch(time, !is_active);
    }

    /// Whether a node was in its scopes all that time.
    pub(super) fn is_active(&self, node: NodeId, from: Micros, until: Micros) -> bool {
        self.nodes[node].inactive.latest(until).is_none_or(|(_, end)| end <= from)
    }

    pub(super) fn uplink(&self, node: NodeId, time: Micros) -> Option<WireId> {
        let uplinks = &self.nodes[node].uplinks;
        uplinks[..uplinks.partition_point(|it| it.0 <= time)].last().map(|it| it.1)
    }

    pub(super) fn is_cut_off(&self, node: NodeId, time: Micros) -> bool {
        self.uplink(node, time).is_some_and(|it| self.wires[it].carrying.around(time).is_none())
    }

    /// When a leaf went to another broker.
    pub(super) fn moves(&self, node: NodeId) -> impl Iterator<Item = Micros> {
        self.nodes[node].uplinks.iter().skip(1).map(|it| it.0)
    }

    /// When the same usable links carried, and joined all brokers.
    pub(super) fn whole(&self) -> Stretches {
        let wires = self.backbone().iter();
        let edges = wires.clone().flat_map(|it| it.carrying.edges().chain(it.usable.edges()));
        let mut edges = Vec::from_iter(edges.chain([0, NEVER]));
        edges.sort_unstable();
        edges.dedup();
        let is_whole = |&(time, _): &(Micros, Micros)| {
            let mut linked = UnionFind::new(self.brokers);
            let carrying = wires.clone().filter(|it| it.carrying.around(time).is_some());
            let joins = carrying.filter(|it| it.usable.around(time).is_some()).map(|it| it.wiring);
            joins.filter(|it| linked.union(it.ends[0], it.ends[1])).count() + 1 == self.brokers
        };
        Stretches(edges.windows(2).map(|pair| (pair[0], pair[1])).filter(is_whole).collect())
    }

    /// The latest that what one broker has had since `time` is at all others.
    pub(super) fn spread(&self, time: Micros) -> Micros {
        let wires = self.backbone().iter().enumerate();
        let ends = wires.flat_map(|(id, wire)| wire.wiring.ends.map(|end| (end, id)));
        let hop = |time| ends.clone().map(|(end, id)| self.cross(end, id, time).1).max();
        (1..self.brokers).fold(time, |time, _| hop(time).unwrap_or(time))
    }

    /// The wires between brokers.
    pub(super) fn backbone(&self) -> &[WireHistory] {
        &self.wires[..self.wires.partition_point(|wire| wire.wiring.purpose == Purpose::Transit)]
    }

    pub(super) fn backlogs(&self) -> impl Iterator<Item = (Micros, Micros)> {
        self.nodes[..self.brokers].iter().flat_map(|node| node.held.iter())
    }

    /// For each node, when its tables may have been wrong.
    pub(super) fn wrong_tables(&self, heal: Micros) -> Vec<Stretches> {
        let mut wrong = Vec::from_iter(self.nodes.iter().map(|_| Stretches::default()));
        for &(time, node, wire) in &self.tamperings {
            // In each half of `heal` a digest may be late by a round trip. Asking for the filters
            // again and getting them takes a third one.
            let healed = [heal / 2, heal / 2, 0].into_iter().fold(time, |time, wait| {
                let (neighbor, there) = self.cross(node, wire, time + wait);
                self.leave(node, self.cross(neighbor, wire, there).1)
            });
            wrong[node].add(time, healed);
        }
        wrong
    }

    /// The latest that a node passes on what it has had since `time`.
    pub(super) fn leave(&self, node: NodeId, time: Micros) -> Micros {
        self.nodes[node].held.first_gap(time)
    }

    /// The latest that what `from` has had since `time` arrives across `wire`, and where.
    pub(super) fn cross(&self, from: NodeId, wire: WireId, time: Micros) -> (NodeId, Micros) {
        let WireHistory { wiring: Wiring { ends, crossing, .. }, held, .. } = &self.wires[wire];
        // It may be held as it starts, and again as it is about to arrive.
        let start = held.first_gap(self.leave(from, time));
        let arrival = held.first_gap(start + crossing) + crossing;
        (ends[usize::from(ends[0] == from)], arrival.min(NEVER))
    }
}
