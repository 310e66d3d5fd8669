//! The way from a publisher to a subscriber at some time, and whether it was stable.

use super::Terms;
use super::history::{History, Stretches};
use crate::observation::{NodeId, Purpose, WireId};
use crate::time::{Micros, NEVER};

/// A path that carried from a publication until its deadline, with tables that were right.
#[derive(Clone, Copy)]
pub(super) struct StablePath {
    /// When the subscriber can have learned of its last link between brokers.
    pub(super) formed: Option<Micros>,
    /// When the subscriber's link came up, if that is a leaf.
    pub(super) attached: Option<Micros>,
    /// Subscriptions that are older than some of its links have crossed it all the same.
    pub(super) is_settled: bool,
    /// When the notification must have arrived.
    pub(super) deadline: Micros,
}

#[derive(Clone, Copy)]
struct Branch {
    root: NodeId,
    depth: u32,
    parent: Option<(NodeId, WireId)>,
}

/// Finds paths over the wires that carried, for times that do not go back.
pub(super) struct Paths<'h> {
    history: &'h History,
    settle: Micros,
    /// For each node, when its tables may have been wrong.
    wrong: Vec<Stretches>,
    /// When a wire between brokers started or stopped to carry, the latest first.
    changes: Vec<Micros>,
    forest: Vec<Branch>,
    wires: Vec<WireId>,
}

impl<'h> Paths<'h> {
    pub(super) fn new(history: &'h History, terms: &Terms) -> Self {
        let edges = history.backbone().iter().flat_map(|wire| wire.carrying.edges());
        let mut changes: Vec<_> = edges.chain([0]).collect();
        changes.sort_unstable_by(|a, b| b.cmp(a));
        let (settle, wrong) = (terms.settle, history.wrong_tables(terms.heal));
        Self { history, settle, wrong, changes, forest: Vec::new(), wires: Vec::new() }
    }

    pub(super) fn stable(&mut self, from: NodeId, to: NodeId, time: Micros) -> Option<StablePath> {
        self.find(from, to, time)?;
        let history = self.history;
        let (mut formed, mut attached, mut ends) = (None, None, NEVER);
        let mut node = from;
        for &wire in &self.wires {
            formed = formed.map(|time| history.cross(node, wire, time).1);
            node = history.cross(node, wire, time).0;
            let (since, until) = history.wires[wire].carrying.around(time)?;
            ends = ends.min(until);
            if history.wires[wire].wiring.purpose == Purpose::Transit {
                formed = formed.max(Some(since));
            } else if history.uplink(to, time) == Some(wire) {
                attached = Some(since);
            }
        }
        let deadline = self.walk(from, self.wires.iter(), time);
        let has_settled = |since| self.settled(from, to, since) <= time;
        let is_settled = formed.max(attached).is_none_or(has_settled);
        let nodes = self.wires.iter().flat_map(|&wire| history.wires[wire].wiring.ends);
        let healed = nodes.filter_map(|node| Some(self.wrong[node].latest(deadline)?.1)).max();
        let is_stable = deadline < ends && healed.is_none_or(has_settled);
        is_stable.then_some(StablePath { formed, attached, is_settled, deadline })
    }

    /// When the subscriptions have crossed a path that has been in order `since`, behind the
    /// advertisements that draw them.
    fn settled(&self, from: NodeId, to: NodeId, mut since: Micros) -> Micros {
        if self.history.has_advertisements {
            since = self.walk(from, self.wires.iter(), since);
        }
        self.walk(to, self.wires.iter().rev(), since)
    }

    fn walk<'w>(
        &self,
        from: NodeId,
        wires: impl Iterator<Item = &'w WireId>,
        time: Micros,
    ) -> Micros {
        let (node, arrival) =
            wires.fold((from, time), |(node, time), &wire| self.history.cross(node, wire, time));
        self.history.leave(node, arrival) + self.settle
    }

    /// Leaves the path in `wires`.
    fn find(&mut self, from: NodeId, to: NodeId, time: Micros) -> Option<()> {
        let due = self.changes.partition_point(|&change| change > time);
        if self.changes.drain(due..).count() > 0 {
            self.grow_forest(time);
        }
        self.wires.clear();
        if from == to {
            return Some(());
        }
        let history = self.history;
        let broker =
            |node| history.uplink(node, time).map_or(node, |up| history.wires[up].wiring.ends[1]);
        let (mut a, mut b) = (broker(from), broker(to));
        if self.forest[a].root != self.forest[b].root {
            return None;
        }
        self.wires.extend(history.uplink(from, time));
        let mut descent = Vec::from_iter(history.uplink(to, time));
        while a != b {
            let (node, wires) = match self.forest[a].depth >= self.forest[b].depth {
                true => (&mut a, &mut self.wires),
                false => (&mut b, &mut descent),
            };
            let (parent, wire) = self.forest[*node].parent?;
            *node = parent;
            wires.push(wire);
        }
        self.wires.extend(descent.iter().rev());
        Some(())
    }

    fn grow_forest(&mut self, time: Micros) {
        let mut neighbors = vec![Vec::new(); self.history.brokers];
        for (id, wire) in self.history.backbone().iter().enumerate() {
            if wire.carrying.around(time).is_some() {
                let [a, b] = wire.wiring.ends;
                neighbors[a].push((b, id));
                neighbors[b].push((a, id));
            }
        }
        let mut forest = vec![None; neighbors.len()];
        for root in 0..neighbors.len() {
            let mut open = vec![(root, Branch { root, depth: 0, parent: None })];
            while let Some((node, branch)) = open.pop() {
                if forest[node].is_none() {
                    forest[node] = Some(branch);
                    open.extend(neighbors[node].iter().map(|&(child, wire)| {
                        (
                            child,
                            Branch { root, depth: branch.depth + 1, parent: Some((node, wire)) },
                        )
                    }));
                }
            }
        }
        self.forest = forest.into_iter().flatten().collect();
    }
}
