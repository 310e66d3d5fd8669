//! A client's subscriptions.

use rebeca_core::{Cookie, SubscribeOptions, SubscriptionId};

use super::agenda::Action;
use super::clients::ClientId;
use super::{Halt, World, encoding};
use crate::observation::{NodeId, Observation};

impl World<'_> {
    pub(super) fn add_subscription(&mut self, id: ClientId) -> Result<(), Halt> {
        let (kinds, client) = (self.setup.workload.kinds, self.client(id));
        let shape = client.random.pick(&client.group.filters);
        let index = client.subscriptions.len();
        let selector = shape.draw(&mut client.random, client.kind, kinds, index);
        client.subscriptions.push((selector, None));
        self.subscribe(id, index)
    }

    /// Makes a subscription, if it is not made and its node can.
    pub(super) fn subscribe(&mut self, id: ClientId, index: usize) -> Result<(), Halt> {
        let node = self.client(id).node;
        let (selector, made) = self.client(id).subscriptions[index].clone();
        if made.is_some() || !self.nodes[node].is_active() {
            return Ok(());
        }
        let mut code = [0; encoding::CODE];
        let filter = encoding::filter(&selector, &mut code)?;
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

    pub(super) fn unsubscribe_all(&mut self, id: ClientId) {
        let node = self.client(id).node;
        for (_, made) in std::mem::take(&mut self.client(id).subscriptions) {
            self.unsubscribe(node, made);
        }
    }

    pub(super) fn plan_resubscribing(&mut self, id: ClientId) {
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
}
