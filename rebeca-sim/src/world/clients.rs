//! The programs that publish and subscribe: inside a broker, or each in a leaf of its own.

use std::collections::BTreeSet;

use rebeca_core::{Cookie, Filter, PublishError, Role, SubscribeOptions, SubscriptionId};

use super::agenda::Action;
use super::line::Line;
use super::nodes::Node;
use super::{Halt, World, encoding};
use crate::measure::Measure;
use crate::observation::{NodeId, Observation, Purpose};
use crate::random::{Random, Zipf};
use crate::scenario::{Group, Leaf, Setup};
use crate::time::{Micros, SECOND};
use crate::workload::{Reading, Selector};

pub(super) type ClientId = usize;

struct Client<'s> {
    group: &'s Group,
    node: NodeId,
    kind: u32,
    /// Each with its id, while its node runs.
    subscriptions: Vec<(Selector, Option<SubscriptionId>)>,
    random: Random,
}

pub(super) struct Clients<'s> {
    /// All that were ever born.
    all: Vec<Option<Box<Client<'s>>>>,
    /// Those that live, by their nodes.
    living: BTreeSet<(NodeId, ClientId)>,
    /// The stream of each group.
    births: Vec<Random>,
    kinds: Zipf,
    homes: Zipf,
    /// Brokers by their rank as a home.
    ranked: Vec<NodeId>,
    subscribed: u32,
    published: u32,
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

    fn at(&self, node: NodeId) -> Vec<ClientId> {
        self.living.range((node, 0)..(node + 1, 0)).map(|&(_, client)| client).collect()
    }
}

impl<'s> World<'s> {
    fn client(&mut self, id: ClientId) -> &mut Client<'s> {
        self.clients.all[id].as_mut().expect("only a client that lives is used")
    }

    /// Plans an action for a random time, unless the load is over by then.
    fn plan_after(&mut self, wait: Micros, action: Action) {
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
        let node =
            group.leaf.as_ref().map_or(Ok(home), |leaf| self.add_leaf(leaf, home, for_leaf))?;
        let id = self.clients.all.len();
        let life = group.lifetime.map(|lifetime| random.wait(lifetime as f64));
        let client = Client { group, node, kind, subscriptions: Vec::new(), random };
        self.clients.all.push(Some(Box::new(client)));
        self.clients.living.insert((node, id));
        if let Some(life) = life {
            self.plan_after(life, Action::Death(id));
        }
        self.plan_publishing(id);
        self.plan_resubscribing(id);
        (0..group.subscriptions).try_for_each(|_| self.add_subscription(id))
    }

    fn add_leaf(
        &mut self,
        leaf: &'s Leaf,
        home: NodeId,
        mut random: Random,
    ) -> Result<NodeId, Halt> {
        let line = Line::draw(&leaf.line, &mut random);
        let wants_demand = *random.pick(&leaf.wants_demand);
        let (id, mut node) = (self.nodes.len(), Node::new(&leaf.settings, Role::Leaf, random));
        (node.wants_demand, node.reading) = (wants_demand, leaf.reading);
        self.nodes.push(node);
        self.lay([id, home], line, Purpose::Leaf { wants_demand });
        self.start(id)?;
        Ok(id)
    }

    pub(super) fn bury(&mut self, id: ClientId) -> Result<(), Halt> {
        let (node, is_leaf) = (self.client(id).node, self.client(id).group.leaf.is_some());
        if self.nodes[node].freezes > 0 && self.nodes[node].life.is_some() {
            self.plan_after(SECOND, Action::Death(id));
            return Ok(());
        }
        if is_leaf {
            self.stop(node, false)?;
            self.remove_wire(self.nodes[node].wires[0]);
        } else {
            self.unsubscribe_all(id);
        }
        self.clients.living.remove(&(node, id));
        self.clients.all[id] = None;
        Ok(())
    }

    fn add_subscription(&mut self, id: ClientId) -> Result<(), Halt> {
        let (kinds, client) = (self.setup.workload.kinds, self.client(id));
        let shape = client.random.pick(&client.group.filters);
        client.subscriptions.push((shape.draw(&mut client.random, client.kind, kinds), None));
        let last = client.subscriptions.len() - 1;
        self.subscribe(id, last)
    }

    /// Makes a subscription, if it is not made and its node can.
    fn subscribe(&mut self, id: ClientId, index: usize) -> Result<(), Halt> {
        let node = self.client(id).node;
        let (selector, made) = self.client(id).subscriptions[index].clone();
        if made.is_some() || !self.nodes[node].is_active() {
            return Ok(());
        }
        let (text, mut code) = (selector.to_string(), [0; 1024]);
        let filter = Filter::parse(&text, &mut code)
            .map_err(|error| Halt::Broken(format!("the filter {text} is refused: {error}")))?;
        let (number, mut options) = (self.clients.subscribed, SubscribeOptions::default());
        options.cookie = Cookie([number as usize, 0]);
        let made = self.broker(node).subscribe(filter, options);
        let made = made.map_err(|error| Halt::unfit(node, error))?;
        self.clients.subscribed += 1;
        self.client(id).subscriptions[index].1 = Some(made);
        self.nodes[node].life().numbers.insert(made, number);
        self.recorder.observe(Observation::Subscribed(number, node, selector));
        Ok(())
    }

    fn unsubscribe(&mut self, node: NodeId, made: Option<SubscriptionId>) {
        let life = self.nodes[node].life.as_mut();
        if let Some((made, life)) = made.zip(life)
            && let Some(number) = life.numbers.remove(&made)
        {
            self.broker(node).unsubscribe(made).expect("the subscription is there");
            self.recorder.observe(Observation::Unsubscribed(number));
        }
    }

    fn unsubscribe_all(&mut self, id: ClientId) {
        let node = self.client(id).node;
        for (_, made) in std::mem::take(&mut self.client(id).subscriptions) {
            self.unsubscribe(node, made);
        }
    }

    pub(super) fn end_subscriptions(&mut self) {
        for (_, id) in self.clients.living.clone() {
            self.unsubscribe_all(id);
        }
    }

    /// The clients of a broker that has crashed have lost their subscriptions.
    pub(super) fn forget_subscriptions(&mut self, node: NodeId) {
        for id in self.clients.at(node) {
            self.client(id).subscriptions.iter_mut().for_each(|(_, made)| *made = None);
        }
    }

    /// Makes the subscriptions that a node's clients could not make while it was down or frozen.
    pub(super) fn catch_up(&mut self, node: NodeId) -> Result<(), Halt> {
        self.clients.at(node).into_iter().try_for_each(|id| {
            (0..self.client(id).subscriptions.len()).try_for_each(|index| self.subscribe(id, index))
        })
    }

    fn plan_resubscribing(&mut self, id: ClientId) {
        let client = self.client(id);
        if let Some(mean) = client.group.resubscribe.filter(|_| client.group.subscriptions > 0) {
            let wait = client.random.wait(mean as f64);
            self.plan_after(wait, Action::Resubscribe(id));
        }
    }

    pub(super) fn resubscribe(&mut self, id: ClientId) -> Result<(), Halt> {
        let Some(client) = &mut self.clients.all[id] else { return Ok(()) };
        if self.nodes[client.node].is_active() {
            let index = client.random.below(client.subscriptions.len());
            let (node, (_, made)) = (client.node, client.subscriptions.swap_remove(index));
            self.unsubscribe(node, made);
            self.add_subscription(id)?;
        }
        self.plan_resubscribing(id);
        Ok(())
    }

    fn plan_publishing(&mut self, id: ClientId) {
        let client = self.client(id);
        let wait = client.random.wait(SECOND as f64 / client.group.rate);
        self.plan_after(wait, Action::Publish(id));
    }

    pub(super) fn publish(&mut self, id: ClientId) -> Result<(), Halt> {
        let Some(client) = &mut self.clients.all[id] else { return Ok(()) };
        let (node, serial) = (client.node, self.clients.published);
        let reading = Reading::draw(&mut client.random, serial, client.kind, client.group.payload);
        self.plan_publishing(id);
        let is_active = self.nodes[node].is_active();
        match is_active.then(|| encoding::publish(self.broker(node), &reading)) {
            Some(Ok(())) => {
                self.clients.published += 1;
                let publisher = self.nodes[node].life().publisher;
                self.recorder.observe(Observation::Published(node, publisher, reading));
            }
            None | Some(Err(PublishError::Full | PublishError::NoLink)) => {
                self.recorder.totals[Measure::Refused] += 1.0;
            }
            Some(Err(error)) => return Err(Halt::unfit(node, error)),
        }
        Ok(())
    }
}
