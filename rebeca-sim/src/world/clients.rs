//! The programs that publish and subscribe: inside a broker, or each in a leaf of its own.

use std::collections::BTreeSet;

use rebeca_core::{AdvertisementId, Role, SubscriptionId};

use super::agenda::Action;
use super::line::Line;
use super::nodes::Node;
use super::{Halt, World};
use crate::observation::{NodeId, Purpose, SessionNumber, WireId};
use crate::random::{Random, Zipf};
use crate::scenario::{Group, Leaf, Setup};
use crate::time::{Micros, SECOND};
use crate::workload::{Offer, Selector};

pub(super) type ClientId = usize;

pub(super) struct Client<'s> {
    pub(super) group: &'s Group,
    pub(super) node: NodeId,
    pub(super) kind: u32,
    /// Each with its id, while its node runs.
    pub(super) subscriptions: Vec<(Selector, Option<SubscriptionId>)>,
    pub(super) sessions: Vec<SessionNumber>,
    pub(super) offer: Option<Offer>,
    /// The offer's filter and any others, and their ids while they are advertised.
    pub(super) advertised: Vec<Selector>,
    pub(super) advertisements: Vec<AdvertisementId>,
    pub(super) random: Random,
}

pub(super) struct Clients<'s> {
    /// All that were ever born.
    pub(super) all: Vec<Option<Box<Client<'s>>>>,
    /// Those that live, by their nodes.
    living: BTreeSet<(NodeId, ClientId)>,
    /// The stream of each group.
    births: Vec<Random>,
    pub(super) kinds: Zipf,
    homes: Zipf,
    /// Brokers by their rank as a home.
    ranked: Vec<NodeId>,
    pub(super) subscribed: u32,
    pub(super) published: u32,
}

impl Clients<'_> {
    pub(super) fn new(setup: &Setup, seed: u64) -> Self {
        let stream = |group: &Group| Random::new(seed, &format!("clients {}", group.name));
        // The numbers of brokers say where they are in the network, which their ranks must not.
        let (mut ranked, mut random) =
            (Vec::from_iter(0..setup.brokers.count), Random::new(seed, "ranks"));
        (1..ranked.len()).for_each(|last| ranked.swap(last, random.below(last + 1)));
        Self {
            all: Vec::new(),
            living: BTreeSet::new(),
            births: setup.groups.iter().map(stream).collect(),
            kinds: Zipf::new(setup.workload.kinds as usize, setup.workload.kind_gini),
            homes: Zipf::new(setup.brokers.count, setup.workload.broker_gini),
            ranked,
            subscribed: 0,
            published: 0,
        }
    }

    /// Those that live and are of one of these groups.
    pub(super) fn of(&self, groups: &[String]) -> Vec<ClientId> {
        let is_of = |&id: &ClientId| self.all[id].iter().any(|it| groups.contains(&it.group.name));
        self.living.iter().map(|&(_, id)| id).filter(is_of).collect()
    }

    fn at(&self, node: NodeId) -> Vec<ClientId> {
        self.living.range((node, 0)..(node + 1, 0)).map(|&(_, client)| client).collect()
    }
}

impl<'s> World<'s> {
    pub(super) fn client(&mut self, id: ClientId) -> &mut Client<'s> {
        self.clients.all[id].as_mut().expect("only a client that lives is used")
    }

    /// Plans an action for a random time, unless the load is over by then.
    pub(super) fn plan_after(&mut self, wait: Micros, action: Action) {
        if self.recorder.now + wait < self.setup.duration {
            self.agenda.plan(self.recorder.now + wait, action);
        }
    }

    /// A group starts with all its clients. More come at the rate at which they leave.
    pub(super) fn bear(&mut self, index: usize, count: u64) -> Result<(), Halt> {
        let group = &self.setup.groups[index];
        for _ in 0..count {
            let random = self.clients.births[index].fork();
            self.add_client(group, random)?;
        }
        if let Some(lifetime) = group.lifetime {
            let wait = self.clients.births[index].wait(lifetime as f64 / group.count as f64);
            self.plan_after(wait, Action::Birth(index, 1));
        }
        Ok(())
    }

    fn add_client(&mut self, group: &'s Group, mut random: Random) -> Result<(), Halt> {
        let kind = self.clients.kinds.draw(&mut random) as u32;
        let home = match &group.brokers[..] {
            [] => self.clients.ranked[self.clients.homes.draw(&mut random)],
            brokers => *random.pick(brokers),
        };
        let for_leaf = random.fork();
        let node = group
            .leaf
            .as_ref()
            .map_or(Ok(home), |leaf| self.add_leaf(leaf, home, kind, for_leaf))?;
        let id = self.clients.all.len();
        let life = group.lifetime.map(|lifetime| random.wait(lifetime as f64));
        let client = Client {
            group,
            node,
            kind,
            subscriptions: Vec::new(),
            sessions: Vec::new(),
            offer: None,
            advertised: Vec::new(),
            advertisements: Vec::new(),
            random,
        };
        self.clients.all.push(Some(Box::new(client)));
        self.clients.living.insert((node, id));
        if let Some(life) = life {
            self.plan_after(life, Action::Death(id));
        }
        self.start_publishing(id)?;
        self.plan_resubscribing(id);
        self.add_sessions(id)?;
        (0..group.subscriptions).try_for_each(|_| self.add_subscription(id))
    }

    fn add_leaf(
        &mut self,
        leaf: &'s Leaf,
        home: NodeId,
        kind: u32,
        mut random: Random,
    ) -> Result<NodeId, Halt> {
        let line = Line::draw(&leaf.line, &mut random);
        let wants_demand = *random.pick(&leaf.wants_demand);
        let (id, mut node) = (self.nodes.len(), Node::new(&leaf.settings, Role::Leaf, random));
        (node.wants_demand, node.reading) = (wants_demand, leaf.reading);
        self.nodes.push(node);
        self.lay([id, home], line, Purpose::Leaf { wants_demand });
        self.start(id)?;
        self.join_scopes(id, kind, &leaf.scopes)?;
        Ok(id)
    }

    /// Takes a leaf's wire away, and gives it one to a broker, which is cut.
    pub(super) fn move_leaf(
        &mut self,
        id: ClientId,
        to: NodeId,
        is_silent: bool,
        random: &mut Random,
    ) -> Result<WireId, Halt> {
        let Client { node, group, .. } = *self.client(id);
        let old = self.nodes[node].wires.remove(0);
        let sockets = self.nodes[node].life.as_ref().map(|life| life.sockets());
        sockets.into_iter().flatten().for_each(|socket| self.close(socket, is_silent));
        self.remove_wire(old);
        self.wires[old].cuts += u32::from(is_silent);
        self.tend(old)?;
        let line = Line::draw(&group.leaf.as_ref().expect("only leaves move").line, random);
        let wants_demand = self.nodes[node].wants_demand;
        let wire = self.lay([node, to], line, Purpose::Leaf { wants_demand });
        self.cut(wire, true).map(|()| wire)
    }

    pub(super) fn bury(&mut self, id: ClientId) -> Result<(), Halt> {
        let (node, is_leaf) = (self.client(id).node, self.client(id).group.leaf.is_some());
        let is_frozen = self.nodes[node].freezes > 0 && self.nodes[node].life.is_some();
        // A leaf sees to what it has stored, as its next run would.
        if is_frozen || is_leaf && (self.nodes[node].life.is_none() || self.has_stored(node)) {
            self.plan_after(SECOND, Action::Death(id));
            return Ok(());
        }
        if is_leaf {
            self.stop(node, false)?;
            self.remove_wire(self.nodes[node].wires[0]);
        } else {
            self.unsubscribe_all(id);
            self.withdraw_offer(id);
        }
        self.clients.living.remove(&(node, id));
        self.clients.all[id] = None;
        Ok(())
    }

    pub(super) fn end_clients(&mut self) -> Result<(), Halt> {
        for (_, id) in self.clients.living.clone() {
            self.unsubscribe_all(id);
            self.withdraw_offer(id);
        }
        (0..self.holders.len()).try_for_each(|number| self.remove_session(number))
    }

    /// The clients of a broker that has crashed have lost their subscriptions and advertisements.
    pub(super) fn forget_filters(&mut self, node: NodeId) {
        for id in self.clients.at(node) {
            let client = self.client(id);
            client.subscriptions.iter_mut().for_each(|(_, made)| *made = None);
            client.advertisements.clear();
            client.sessions.clone().into_iter().for_each(|number| self.forget_session(number));
        }
    }

    /// Makes those that a node's clients could not make while it was down or frozen.
    pub(super) fn catch_up(&mut self, node: NodeId) -> Result<(), Halt> {
        self.clients.at(node).into_iter().try_for_each(|id| {
            self.advertise(id)?;
            self.client(id)
                .sessions
                .clone()
                .into_iter()
                .try_for_each(|it| self.open_session(it))?;
            (0..self.client(id).subscriptions.len()).try_for_each(|index| self.subscribe(id, index))
        })
    }
}
