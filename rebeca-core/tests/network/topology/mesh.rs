//! Transit brokers that are wired at will, and the tree that Kruskal's algorithm makes of them.

use std::ops::{Deref, DerefMut};

use rebeca_core::*;

use crate::net::{Line, Net, NodeId, WireId};
use crate::node::{transit, with};

#[derive(Clone, Copy, Debug)]
pub struct Cable {
    pub wire: WireId,
    pub ends: [usize; 2],
    pub cost: u32,
}

#[derive(Default)]
pub struct Mesh {
    pub net: Net,
    pub brokers: Vec<NodeId>,
    pub cables: Vec<Cable>,
}

impl Deref for Mesh {
    type Target = Net;
    fn deref(&self) -> &Net {
        &self.net
    }
}

impl DerefMut for Mesh {
    fn deref_mut(&mut self) -> &mut Net {
        &mut self.net
    }
}

/// Which brokers are connected, the plain way.
pub struct Parts(pub Vec<usize>);

impl Parts {
    pub fn new(brokers: usize) -> Self {
        Self((0..brokers).collect())
    }

    /// False if the two were connected already.
    pub fn join(&mut self, ends: [usize; 2]) -> bool {
        let [from, to] = ends.map(|end| self.0[end]);
        self.0.iter_mut().filter(|part| **part == from).for_each(|part| *part = to);
        from != to
    }
}

pub fn costing(cost: u32) -> Line {
    with(Line::default(), |line| line.options.cost = cost)
}

/// A transit broker with this id, and tables so small that a test can have thousands.
pub fn numbered(id: u64) -> Config<'static> {
    with(transit("broker"), |config| {
        (config.id, config.seed) = (BrokerId(id), id);
        let limits = &mut config.limits;
        (limits.links, limits.origins, limits.advertisements) = (24, 64, 64);
        (limits.subscriptions, limits.entries, limits.relays, limits.postings) =
            (8, 1024, 1024, 64);
        (limits.filter_bytes, limits.notification_bytes, limits.packet_bytes) = (1 << 15, 128, 0);
        (limits.queues, limits.frame_bytes, limits.alias_bytes) = (0, 128, 0);
        (limits.send_bytes, limits.window_bytes, limits.queue_bytes) = (1024, 512, 1024);
    })
}

impl Mesh {
    pub fn new(configs: impl IntoIterator<Item = Config<'static>>) -> Self {
        let mut net = Net::default();
        let brokers = configs.into_iter().map(|config| net.add(config)).collect();
        Self { net, brokers, cables: Vec::new() }
    }

    pub fn of(count: usize) -> Self {
        Self::new((1..=count as u64).map(numbered))
    }

    /// Cable `n` leads from broker `n` to the next.
    pub fn into_ring(mut self, lines: impl IntoIterator<Item = Line>) -> Self {
        for (at, line) in lines.into_iter().enumerate() {
            self.wire_up([at, (at + 1) % self.brokers.len()], line);
        }
        self.run(200);
        self
    }

    pub fn wire_up(&mut self, ends: [usize; 2], line: Line) -> Cable {
        let [a, b] = ends.map(|end| self.brokers[end]);
        let cost = if line.options.cost == 0 { DEFAULT_COST } else { line.options.cost };
        let cable = Cable { wire: self.net.connect_over(line, a, b), ends, cost };
        self.cables.push(cable);
        cable
    }

    /// Both ends learn of it at once.
    pub fn cut_cable(&mut self, position: usize) {
        let wire = self.cables.remove(position).wire;
        (0..2).for_each(|side| self.close(wire, side));
    }

    /// Whether each end routes over it.
    fn is_active(&self, cable: &Cable) -> [bool; 2] {
        let is_active = |info: LinkInfo<'_>| info.state == LinkState::Up && !info.is_standby;
        [0, 1].map(|side| self.info_at(cable.wire, side).is_some_and(is_active))
    }

    /// The positions of the cables that are not in use at both ends.
    pub fn idle(&self) -> Vec<usize> {
        (0..self.cables.len()).filter(|&at| self.is_active(&self.cables[at]) != [true; 2]).collect()
    }

    fn active(&self) -> impl Iterator<Item = &Cable> {
        self.cables.iter().filter(|cable| self.is_active(cable) == [true; 2])
    }

    #[track_caller]
    pub fn assert_no_cycle(&self) {
        let mut parts = Parts::new(self.brokers.len());
        assert!(self.active().all(|cable| parts.join(cable.ends)), "active links form a cycle");
    }

    /// Asserts that the active links are a minimum spanning forest, and the others standby.
    #[track_caller]
    pub fn assert_minimal(&self) -> Parts {
        self.assert_no_cycle();
        let (mut cables, mut parts) = (self.cables.clone(), Parts::new(self.brokers.len()));
        cables.sort_by_key(|cable| cable.cost);
        cables.retain(|cable| parts.join(cable.ends));
        let mut costs = Vec::from_iter(self.active().map(|cable| cable.cost));
        costs.sort();
        assert_eq!(costs, Vec::from_iter(cables.iter().map(|cable| cable.cost)));
        for cable in self.idle().into_iter().map(|at| self.cables[at]) {
            let is_standby = |side| self.info_at(cable.wire, side).is_some_and(|it| it.is_standby);
            assert!(is_standby(0) && is_standby(1), "{cable:?} is not standby");
        }
        parts
    }

    /// What the brokers' counters add up to.
    pub fn total(&self, counter: impl Fn(Counters) -> u64) -> u64 {
        self.brokers.iter().map(|&node| counter(self[node].broker.counters())).sum()
    }

    pub fn bytes_sent(&self) -> u64 {
        let ends = self.cables.iter().flat_map(|it| [0, 1].map(|side| self.info_at(it.wire, side)));
        ends.flatten().map(|info| info.counters.bytes_sent).sum()
    }

    /// The events that one end of a cable has told of it.
    pub fn story(&self, cable: Cable, side: usize) -> Vec<&'static str> {
        let link = self.link_at(cable.wire, side);
        let word = |event: &Event| match *event {
            Event::LinkUp(it) if it == link => Some("up"),
            Event::LinkStandby(it) if it == link => Some("standby"),
            Event::LinkActive(it) if it == link => Some("active"),
            _ => None,
        };
        self[self.brokers[cable.ends[side]]].events.iter().filter_map(word).collect()
    }
}

/// Takes the feature out of both greetings on a new wire, as if one end had been built without it.
pub fn blindfold(net: &mut Net, wire: WireId, nodes: [NodeId; 2]) {
    /// After the length, the kind, the magic and two versions.
    const OFFERED: usize = 8;
    for (side, node) in nodes.into_iter().enumerate() {
        let link = net.link_at(wire, side);
        let mut hello = net[node].broker.poll_transmit(link).unwrap().unwrap().head.to_vec();
        net[node].broker.complete_transmit(link, hello.len()).unwrap();
        hello[OFFERED] &= !4;
        net.end(wire, side).written.extend(hello);
    }
}
