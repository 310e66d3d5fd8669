//! Brokers with stores, whose links are made again after a crash, and programs that publish reliably.

use std::ops::{Deref, DerefMut, Range};

use rebeca_core::*;

use super::disk::Disk;
use crate::net::{Line, Net, NodeId, WireId};
use crate::node::{config, filter, with};

/// How long a commit takes.
const STEP_MILLIS: u64 = 5;

struct Member {
    node: NodeId,
    config: Config<'static>,
    disk: Option<Disk>,
    /// What its program has yet to publish, and how many of them in a step.
    backlog: Range<i64>,
    rate: usize,
}

#[derive(Default)]
pub struct Site {
    net: Net,
    members: Vec<Member>,
    pub wires: Vec<(WireId, [NodeId; 2])>,
    pub line: Line,
}

impl Deref for Site {
    type Target = Net;
    fn deref(&self) -> &Net {
        &self.net
    }
}

impl DerefMut for Site {
    fn deref_mut(&mut self) -> &mut Net {
        &mut self.net
    }
}

pub fn settings(name: &'static str, role: Role) -> Config<'static> {
    with(config(name, role), |it| (it.limits.sessions, it.limits.outbox_bytes) = (8, 8192))
}

pub fn reliable() -> PublishOptions {
    with(PublishOptions::default(), |it| it.is_reliable = true)
}

pub fn upto(count: i64) -> Vec<i64> {
    (0..count).collect()
}

impl Site {
    /// Transit brokers in a row, of which `D` has a durable store and `v` has not.
    pub fn row<const N: usize>(kinds: &str) -> (Self, [NodeId; N]) {
        let (mut site, mut kinds) = (Self::default(), kinds.chars().zip(["a", "b", "c", "d", "e"]));
        let nodes = [(); N].map(|()| {
            let (kind, name) = kinds.next().unwrap();
            site.broker(name, if kind == 'D' { Disk::durable() } else { Disk::volatile() })
        });
        nodes.windows(2).for_each(|pair| site.link(pair[0], pair[1]));
        site.run(2100);
        (site, nodes)
    }

    pub fn join(&mut self, config: Config<'static>, disk: Option<Disk>) -> NodeId {
        let node = self.net.add(config);
        self.members.push(Member { node, config, disk, backlog: 0..0, rate: 0 });
        self.mount(node);
        node
    }

    pub fn broker(&mut self, name: &'static str, disk: Disk) -> NodeId {
        self.join(settings(name, Role::Transit), Some(disk))
    }

    pub fn client(&mut self, name: &'static str, at: NodeId) -> NodeId {
        self.client_with(settings(name, Role::Leaf), None, at)
    }

    pub fn client_with(
        &mut self,
        config: Config<'static>,
        disk: Option<Disk>,
        at: NodeId,
    ) -> NodeId {
        let node = self.join(config, disk);
        self.link(node, at);
        self.run(20);
        node
    }

    fn member(&mut self, node: NodeId) -> &mut Member {
        self.members.iter_mut().find(|it| it.node == node).unwrap()
    }

    pub fn disk(&self, node: NodeId) -> Disk {
        self.members.iter().find(|it| it.node == node).unwrap().disk.clone().unwrap()
    }

    fn mount(&mut self, node: NodeId) {
        if let Some(disk) = self.member(node).disk.clone() {
            self.net[node].broker.set_store(Box::leak(Box::new(disk))).unwrap();
        }
    }

    pub fn link(&mut self, a: NodeId, b: NodeId) {
        self.wires.push((self.net.connect_over(self.line, a, b), [a, b]));
    }

    /// Cuts the links of a broker, with what is on its way, and gives who was at their other ends.
    pub fn isolate(&mut self, node: NodeId) -> Vec<NodeId> {
        let cut = self.wires.extract_if(.., |it| it.1.contains(&node));
        cut.map(|(wire, ends)| {
            (0..2).for_each(|side| self.net.close(wire, side));
            ends[usize::from(ends[0] == node)]
        })
        .collect()
    }

    /// Starts a broker anew with what its store had made safe, and without links.
    pub fn crash(&mut self, node: NodeId) -> Vec<NodeId> {
        let neighbors = self.isolate(node);
        let member = self.member(node);
        member.config.incarnation += 1;
        member.disk.iter().for_each(Disk::crash);
        let config = member.config;
        self.net.restart(node, config);
        self.mount(node);
        neighbors
    }

    pub fn relink(&mut self, node: NodeId, neighbors: &[NodeId]) {
        neighbors.iter().for_each(|&other| self.link(node, other));
    }

    pub fn reboot(&mut self, node: NodeId) {
        let neighbors = self.crash(node);
        self.relink(node, &neighbors);
    }

    pub fn move_to(&mut self, node: NodeId, to: NodeId) {
        self.isolate(node);
        self.link(node, to);
    }

    /// Has a program publish these values of `x` reliably, at most so many in a step.
    pub fn send(&mut self, node: NodeId, values: Range<i64>, rate: usize) {
        (self.member(node).backlog, self.member(node).rate) = (values, rate);
    }

    pub fn is_safe(&self, node: NodeId) -> bool {
        let custody = self[node].broker.custody();
        let backlog = &self.members.iter().find(|it| it.node == node).unwrap().backlog;
        backlog.is_empty() && custody.safe == custody.published
    }

    pub fn send_safely(&mut self, node: NodeId, values: Range<i64>) {
        self.send(node, values, usize::MAX);
        self.until(|site| site.is_safe(node));
    }

    pub fn hindrance(&self, node: NodeId) -> Option<Hindrance> {
        self[node].broker.custody().hindrance
    }

    pub fn ask(
        &mut self,
        node: NodeId,
        name: &str,
        text: Option<&str>,
        options: SessionOptions<'_>,
    ) -> SubscriptionId {
        let broker = &mut self[node].broker;
        broker.open_session(name, text.map(filter), &options, SubscribeOptions::default()).unwrap()
    }

    pub fn open_with(
        &mut self,
        node: NodeId,
        name: &str,
        text: &str,
        options: SessionOptions<'_>,
    ) -> SubscriptionId {
        let id = self.ask(node, name, Some(text), options);
        self.until(|site| site[node].events.contains(&Event::InForce(id)));
        id
    }

    pub fn open(&mut self, node: NodeId, name: &str, text: &str) -> SubscriptionId {
        self.open_with(node, name, text, SessionOptions::default())
    }

    pub fn resume(&mut self, node: NodeId, name: &str) -> SubscriptionId {
        self.ask(node, name, None, SessionOptions::default())
    }

    /// Unsubscribes once the acknowledgements are safe, and gives what it has got.
    pub fn leave(&mut self, node: NodeId, id: SubscriptionId) -> Vec<i64> {
        self.until(|site| site[node].broker.is_acknowledged(id).unwrap());
        self[node].unsubscribe(id);
        self.run(20);
        self[node].got(id)
    }

    pub fn state(&self, node: NodeId, id: SubscriptionId) -> SessionState {
        self[node].broker.session_state(id).unwrap()
    }

    /// The names of the sessions that a broker knows, with how many wait there.
    pub fn waiting(&self, node: NodeId) -> Vec<(&str, u64)> {
        with(
            self[node].broker.sessions().map(|it| (it.name, it.waiting)).collect(),
            |it: &mut Vec<_>| it.sort(),
        )
    }

    pub fn step(&mut self) {
        for Member { node, disk, backlog, rate, .. } in &mut self.members {
            let broker = &mut self.net[*node].broker;
            if disk.as_ref().is_some_and(Disk::sync) {
                broker.handle_timeout();
            }
            for x in backlog.clone().take(*rate) {
                match broker.publish_with(
                    [Attribute::new("x", x), Attribute::new("k", x % 4)],
                    &[],
                    &reliable(),
                ) {
                    Ok(_) => backlog.start += 1,
                    Err(PublishError::Full) => break,
                    Err(error) => panic!("{error}"),
                }
            }
        }
        self.net.run(STEP_MILLIS);
    }

    pub fn run(&mut self, millis: u64) {
        (0..millis.div_ceil(STEP_MILLIS)).for_each(|_| self.step());
    }

    #[track_caller]
    pub fn until(&mut self, is_done: impl Fn(&Self) -> bool) {
        let end = self.now + 60_000_000;
        while !is_done(self) {
            assert!(self.now < end, "it did not happen within a minute");
            self.step();
        }
    }

    /// Waits for exactly these, and a while longer for any more.
    #[track_caller]
    pub fn expect(&mut self, node: NodeId, id: SubscriptionId, values: &[i64]) {
        let end = self.now + 30_000_000;
        self.until(|site| site[node].received(id).len() >= values.len() || site.now > end);
        self.run(700);
        assert_eq!(self[node].got(id), values);
    }
}
