//! Random wirings that change at random moments.

use std::collections::HashMap;
use std::ops::Range;

use fastrand::Rng;
use rebeca_core::*;

use super::mesh::{Mesh, blindfold, costing, numbered};
use crate::net::{Line, Net, NodeId, WireId};
use crate::node::{filter, leaf, with};
use crate::seeds::seeds;

fn for_seeds(usual: Range<u64>, run: fn(u64)) {
    for seed in seeds(usual) {
        assert!(std::panic::catch_unwind(|| run(seed)).is_ok(), "seed {seed}");
    }
}

/// A plugin that holds a notification back now and then, on its way in or out.
struct Dawdler(Rng);

impl Dawdler {
    fn dawdle(&mut self, context: &mut PluginContext<'_>) -> Verdict {
        context.wake_at(context.now() + Duration::from_millis(5));
        if self.0.u8(..16) == 0 { Verdict::Defer } else { Verdict::Pass }
    }
}

impl Engine for Dawdler {}

impl Sink for Dawdler {
    fn incoming(
        &mut self,
        _: LinkId,
        _: &Notification<'_>,
        context: &mut PluginContext<'_>,
    ) -> Verdict {
        self.dawdle(context)
    }

    fn outgoing(
        &mut self,
        _: LinkId,
        _: &Notification<'_>,
        context: &mut PluginContext<'_>,
    ) -> Verdict {
        self.dawdle(context)
    }
}

impl Plugin for Dawdler {
    fn name(&self) -> &str {
        "dawdler"
    }
}

/// Everybody subscribes to everything, and publishes rising numbers.
struct Run {
    mesh: Mesh,
    random: Rng,
    configs: Vec<Config<'static>>,
    /// The brokers, and then the leaves.
    nodes: Vec<(NodeId, SubscriptionId)>,
    /// A leaf's position in `nodes`, its broker's, and the wire.
    uplinks: Vec<(usize, usize, WireId)>,
    /// Those that were ever laid.
    wires: Vec<WireId>,
    published: i64,
    most_cost: u32,
}

impl Run {
    fn new(seed: u64, leaves: usize) -> Self {
        let mut random = Rng::with_seed(seed);
        let (count, most_cost) = (random.usize(2..12), [1, 3, 1000][random.usize(..3)]);
        let advertising = [0, 0, 2, 4][random.usize(..4)];
        let strategies = [Strategy::Flooding, Strategy::Identity, Strategy::Covering];
        let configs = Vec::from_iter((0..count + leaves).map(|at| {
            let mut config = numbered(random.u64(..));
            config.routing = strategies[random.usize(..3)];
            if at >= count {
                config = with(leaf("leaf"), |it| (it.id, it.limits) = (config.id, config.limits));
                config.wants_demand = random.bool();
            }
            config.advertising = (random.u8(..4) < advertising).then_some(Strategy::Covering);
            config.patience = Duration::FOREVER;
            config
        }));
        let mesh = Mesh::new(configs[..count].iter().copied());
        let (nodes, uplinks, wires) = Default::default();
        let mut run =
            Self { mesh, random, configs, nodes, uplinks, wires, published: 0, most_cost };
        for at in 0..count + leaves {
            let node = run.mesh.brokers.get(at).copied();
            let node = node.unwrap_or_else(|| run.mesh.add(run.configs[at]));
            let id = run.start(node);
            run.nodes.push((node, id));
        }
        run
    }

    fn start(&mut self, node: NodeId) -> SubscriptionId {
        if self.mesh[node].broker.advertising().is_some() {
            self.mesh[node].broker.advertise(filter("x >= 0")).unwrap();
        }
        if self.random.u8(..4) == 0 {
            let dawdler = Box::new(Dawdler(self.random.fork()));
            self.mesh[node].broker.plug(Box::leak(dawdler)).unwrap();
        }
        self.mesh[node].subscribe("x >= 0")
    }

    fn any_line(&mut self) -> Line {
        with(costing(self.random.u32(1..=self.most_cost)), |line| {
            line.chunk = [7, 60, 4096][self.random.usize(..3)];
            line.latency_micros = [0, 0, 1000, 3000][self.random.usize(..4)];
        })
    }

    fn any_broker(&mut self) -> usize {
        self.random.usize(..self.mesh.brokers.len())
    }

    fn has_room(&self, at: usize) -> bool {
        self.mesh[self.nodes[at].0].broker.links().count() < 20
    }

    fn add_cable(&mut self) {
        let (ends, line) = ([self.any_broker(), self.any_broker()], self.any_line());
        if ends[0] != ends[1] && ends.iter().all(|&end| self.has_room(end)) {
            self.wires.push(self.mesh.wire_up(ends, line).wire);
        }
    }

    fn add_uplink(&mut self, leaf: usize) {
        let (broker, line) = (self.any_broker(), self.any_line());
        if self.has_room(leaf) && self.has_room(broker) {
            let wire = self.mesh.connect_over(line, self.nodes[leaf].0, self.nodes[broker].0);
            self.uplinks.push((leaf, broker, wire));
        }
    }

    /// Its neighbors learn of it at once, or by its silence.
    fn restart(&mut self) {
        let (at, is_noticed) = (self.any_broker(), self.random.bool());
        self.assert_in_order();
        // A greeting from the old run that came behind one from the new would push that out.
        for (wire, side) in self.wires.iter().flat_map(|&wire| [(wire, 0), (wire, 1)]) {
            let is_unread = |info: LinkInfo<'_>| info.state == LinkState::Greeting;
            while self.mesh.info_at(wire, side).is_some_and(is_unread) {
                self.mesh.pass(1000);
                self.mesh.round();
            }
        }
        let cables = self.mesh.cables.extract_if(.., |cable| cable.ends.contains(&at));
        let mut ends = Vec::from_iter(cables.map(|it| (it.wire, usize::from(it.ends[1] == at))));
        ends.extend(self.uplinks.extract_if(.., |it| it.1 == at).map(|it| (it.2, 1)));
        ends.into_iter()
            .filter(|_| is_noticed)
            .for_each(|(wire, side)| self.mesh.close(wire, side));
        self.configs[at].incarnation += 1;
        self.mesh.restart(self.nodes[at].0, self.configs[at]);
        self.nodes[at].1 = self.start(self.nodes[at].0);
    }

    fn upset(&mut self) {
        let (cables, uplinks, side) =
            (self.mesh.cables.len(), self.uplinks.len(), self.random.usize(..2));
        match self.random.u8(..12) {
            0..=2 if cables > 0 => {
                let cable = self.mesh.cables.remove(self.random.usize(..cables));
                self.mesh.close(cable.wire, side);
            }
            3 => self.restart(),
            4 if uplinks > 0 => {
                let (_, _, wire) = self.uplinks.remove(self.random.usize(..uplinks));
                self.mesh.close(wire, side);
            }
            5 | 6 => {
                let leaf = self.random.usize(self.mesh.brokers.len()..self.nodes.len());
                self.add_uplink(leaf);
            }
            _ => self.add_cable(),
        }
    }

    /// Gives turns in any order, with notifications in between.
    fn stir(&mut self, most_turns: usize) {
        for _ in 0..self.random.usize(..most_turns) {
            let (node, _) = self.nodes[self.random.usize(..self.nodes.len())];
            if self.random.u8(..8) == 0 && self.mesh[node].try_publish(self.published, &[]).is_ok()
            {
                self.published += 1;
            }
            self.mesh.turn(node);
            self.mesh.pass(50);
            self.mesh.assert_no_cycle();
        }
    }

    fn assert_in_order(&self) {
        for &(node, id) in &self.nodes {
            let (node, mut latest) = (&self.mesh[node], HashMap::new());
            for it in node.received(id) {
                let before = latest.insert((it.id.origin, it.id.incarnation), it.x);
                assert!(before < Some(it.x), "{} came after {before:?}", it.x);
            }
            let is_expected = |it: &(Fault, bool)| matches!(it.0, Fault::Silent | Fault::Replaced);
            assert!(node.breakages().iter().all(is_expected), "{:?}", node.breakages());
            assert_eq!((node.broker.id_conflict(), node.broker.counters().circled), (None, 0));
        }
    }

    /// Asserts that the tree is the best, and that it carries everything that it can.
    fn assert_recovered(&mut self) {
        self.mesh.run(13_000);
        let parts = self.mesh.assert_minimal().0;
        let first = self.published;
        for (x, &(node, _)) in (first..).zip(&self.nodes) {
            let _ = self.mesh[node].try_publish(x, &[]);
        }
        self.published += self.nodes.len() as i64;
        self.mesh.run(200);
        let networks = |at: usize| {
            let brokers = self.uplinks.iter().filter(|it| it.0 == at).map(|it| parts[it.1]);
            Vec::from_iter(brokers.chain(parts.get(at).copied()))
        };
        for (at, &(node, id)) in self.nodes.iter().enumerate() {
            let reaches = |&from: &usize| networks(from).iter().any(|it| networks(at).contains(it));
            let others = (0..self.nodes.len()).filter(|&from| from != at).filter(reaches);
            let got = self.mesh[node].got(id).into_iter().filter(|&x| x >= first);
            let got = got.map(|x| (x - first) as usize).filter(|&from| from != at);
            assert_eq!(with(Vec::from_iter(got), |got| got.sort()), Vec::from_iter(others));
            let active = self.uplinks.iter().filter(|it| it.0 == at);
            let active = active.filter(|it| !self.mesh.info_at(it.2, 0).unwrap().is_standby);
            let active = Vec::from_iter(active.map(|it| parts[it.1]));
            assert!((1..active.len()).all(|it| !active[..it].contains(&active[it])));
        }
        self.assert_in_order();
    }
}

#[test]
fn whatever_comes_and_goes_nothing_circles_or_comes_twice_and_the_tree_ends_up_minimal() {
    for_seeds(0..150, |seed| {
        let mut run = Run::new(seed, 2);
        (0..run.nodes.len()).for_each(|_| run.add_cable());
        for _ in 0..2 {
            for _ in 0..20 {
                run.upset();
                let most_turns = [3, 30, 400][run.random.usize(..3)];
                run.stir(most_turns);
            }
            run.assert_recovered();
        }
    });
}

#[test]
fn while_links_only_come_nothing_is_lost() {
    for_seeds(0..100, |seed| {
        let mut run = Run::new(seed, 3);
        // The last one is a router that was built without the feature.
        let (router, _) = run.nodes.pop().unwrap();
        run.mesh.restart(router, numbered(1));
        let (id, neighbor) = (run.start(router), run.nodes[0].0);
        let wire = run.mesh.connect(router, neighbor);
        blindfold(&mut run.mesh, wire, [router, neighbor]);
        for at in 1..run.nodes.len() {
            let (ends, line) = ([at, run.random.usize(..at)], run.any_line());
            match at < run.mesh.brokers.len() {
                true => _ = run.mesh.wire_up(ends, line),
                false => run.add_uplink(at),
            }
        }
        run.nodes.push((router, id));
        run.mesh.run(2000);
        for _ in 0..8 {
            run.add_cable();
            run.stir(1000);
        }
        run.mesh.run(2000);
        run.assert_in_order();
        for &(node, id) in &run.nodes {
            assert_eq!(run.mesh[node].got(id).len() as i64, run.published);
        }
        run.mesh.assert_minimal();
    });
}

/// Starts brokers all at once, and then cuts a link of their tree while a hop takes a millisecond.
/// Gives the bytes that each link took for either, and the milliseconds until another took over.
fn start_and_cut(count: usize, cables: impl Iterator<Item = [usize; 2]>) -> ([u64; 2], u64) {
    let (mut mesh, mut random) = (Mesh::of(count), Rng::with_seed(1));
    cables.for_each(|ends| _ = mesh.wire_up(ends, costing(random.u32(1..1000))));
    let [first, last] = [0, count / 2].map(|at| mesh.brokers[at]);
    let id = mesh[last].subscribe("");
    mesh.run(1200);
    mesh.assert_minimal();

    let idle = mesh.idle();
    mesh.cut_cable((0..).find(|at| !idle.contains(at)).unwrap());
    let (before, spare) = (mesh.bytes_sent(), Vec::from_iter(mesh.cables.iter().map(|it| it.wire)));
    for (&wire, side) in spare.iter().flat_map(|wire| [(wire, 0), (wire, 1)]) {
        mesh.end(wire, side).line.latency_micros = 1000;
    }
    let is_standby = |net: &Net, wire| net.info_at(wire, 0).unwrap().is_standby;
    let spare = Vec::from_iter(spare.into_iter().filter(|&wire| is_standby(&mesh, wire)));
    let millis = mesh.run_until(|net| spare.iter().any(|&wire| !is_standby(net, wire)));
    mesh.run(2000);
    mesh.assert_minimal();
    let bytes = [before, mesh.bytes_sent() - before].map(|all| all / mesh.cables.len() as u64);
    println!("{count} brokers: {bytes:?} bytes a link, failover in {millis} ms");
    mesh[first].publish(1);
    mesh.run_until(|net| net[last].got(id) == [1]);
    (bytes, millis)
}

#[test]
fn a_thousand_brokers_in_a_grid_agree_with_little_traffic() {
    let across = (0..1000).filter(|at| at % 40 != 39).map(|at| [at, at + 1]);
    let (bytes, millis) = start_and_cut(1000, across.chain((0..960).map(|at| [at, at + 40])));
    assert!(bytes[0] < 1500 && bytes[1] < 1000 && millis < 1500);
}

#[test]
fn a_ring_may_be_longer_than_hops_can_count() {
    for count in [10, 300] {
        start_and_cut(count, (0..count).map(|at| [at, (at + 1) % count]));
    }
}

#[test]
fn large_networks_that_start_all_at_once_come_to_rest() {
    for_seeds(0..8, |seed| {
        let mut random = Rng::with_seed(seed);
        let count = random.usize(50..200);
        let near = |at: usize| [at, (at + random.usize(2..12)) % count];
        let ring = (0..count).map(|at| [at, (at + 1) % count]);
        start_and_cut(count, ring.chain((0..count).map(near)));
    });
}

#[test]
fn two_hubs_may_share_hundreds_of_neighbors() {
    let hub = |id| with(numbered(id), |config| config.limits.links = 512);
    let mut mesh = Mesh::new([hub(1), hub(2)].into_iter().chain((3..=500).map(numbered)));
    for (at, hub) in (2..500).flat_map(|at| [(at, 0), (at, 1)]) {
        mesh.wire_up([at, hub], costing(1 + hub as u32));
    }
    mesh.run(1200);
    mesh.assert_minimal();
    (0..498).for_each(|position| mesh.cut_cable(position));
    mesh.run(1200);
    mesh.assert_minimal();
}
