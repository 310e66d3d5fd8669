//! A client's offer, and its notifications.

use std::mem::take;

use rebeca_core::{Duration, Priority, PublishError, PublishOptions};

use super::agenda::Action;
use super::clients::{Client, ClientId};
use super::{Halt, World, encoding};
use crate::measure::Measure;
use crate::observation::Observation;
use crate::time::SECOND;
use crate::workload::Offer;

impl Client<'_> {
    fn draw_options(&mut self) -> PublishOptions {
        let (group, mut options) = (self.group, PublishOptions::default());
        let mut is_among = |share| share > 0.0 && self.random.chance(share);
        options.is_reliable = is_among(group.reliable);
        if !options.is_reliable {
            options.qos.time_to_live = group.time_to_live.map(Duration::from_micros);
            if is_among(group.urgent) {
                options.qos.priority = Priority::Urgent;
            }
        }
        options
    }
}

impl World<'_> {
    /// Has a client start to publish, if it is one that does.
    pub(super) fn start_publishing(&mut self, id: ClientId) -> Result<(), Halt> {
        if self.client(id).group.rate == 0.0 {
            return Ok(());
        }
        self.plan_publishing(id);
        self.plan_readvertising(id);
        let kind = self.client(id).kind;
        self.make_offer(id, kind)
    }

    fn make_offer(&mut self, id: ClientId, kind: u32) -> Result<(), Halt> {
        let (kinds, client) = (self.setup.workload.kinds, self.client(id));
        let shape = *client.random.pick(&client.group.offers);
        let offer = Offer::draw(shape, &mut client.random, kind, kinds);
        let more = (1..client.group.advertisements)
            .map(|others| shape.draw(&mut client.random, kind, kinds, others));
        client.advertised = [offer.selector.clone()].into_iter().chain(more).collect();
        client.offer = Some(offer);
        self.advertise(id)
    }

    /// Advertises the offer, if that is not done and the node can.
    pub(super) fn advertise(&mut self, id: ClientId) -> Result<(), Halt> {
        let client = self.client(id);
        let (node, is_done) = (client.node, !client.advertisements.is_empty());
        if is_done || client.offer.is_none() || !self.nodes[node].is_active() {
            return Ok(());
        }
        if self.broker(node).advertising().is_some() {
            for selector in self.client(id).advertised.clone() {
                let mut code = [0; encoding::CODE];
                let made = self.broker(node).advertise(encoding::filter(&selector, &mut code)?);
                let made = made.map_err(|error| Halt::unfit(node, error))?;
                self.client(id).advertisements.push(made);
                self.recorder.note(format!("node {node} advertises {selector}"));
            }
        }
        Ok(())
    }

    pub(super) fn withdraw_offer(&mut self, id: ClientId) {
        let client = self.client(id);
        client.offer = None;
        let (node, selectors) = (client.node, take(&mut client.advertised));
        for (made, selector) in take(&mut client.advertisements).into_iter().zip(selectors) {
            self.broker(node).unadvertise(made).expect("the advertisement is there");
            self.recorder.note(format!("node {node} no longer advertises {selector}"));
        }
    }

    fn plan_readvertising(&mut self, id: ClientId) {
        let client = self.client(id);
        if let Some(mean) = client.group.readvertise {
            let wait = client.random.wait(mean as f64);
            self.plan_after(wait, Action::Readvertise(id));
        }
    }

    /// The new offer may be of another kind.
    pub(super) fn readvertise(&mut self, id: ClientId) -> Result<(), Halt> {
        let Some(client) = &mut self.clients.all[id] else { return Ok(()) };
        let kind = self.clients.kinds.draw(&mut client.random) as u32;
        if self.nodes[client.node].is_active() {
            self.withdraw_offer(id);
            self.make_offer(id, kind)?;
        }
        self.plan_readvertising(id);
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
        let offer = client.offer.as_ref().expect("a client that publishes has an offer");
        let reading = offer.reading(&mut client.random, serial, client.group.payload);
        let options = client.draw_options();
        self.plan_publishing(id);
        let is_active = self.nodes[node].is_active();
        match is_active.then(|| encoding::publish(self.broker(node), &reading, &options)) {
            Some(Ok(sequence)) if options.is_reliable => {
                self.clients.published += 1;
                self.note_entrusted(node, sequence, reading);
            }
            Some(Ok(_)) => {
                self.clients.published += 1;
                let publisher = self.nodes[node].life().publisher;
                let is_urgent = options.qos.priority == Priority::Urgent;
                let publisher = if is_urgent { publisher.urgent() } else { publisher };
                self.recorder.observe(Observation::Published(node, publisher, reading));
            }
            None
            | Some(Err(PublishError::Full | PublishError::NoLink | PublishError::Inactive)) => {
                self.recorder.totals[Measure::Refused] += 1.0;
            }
            Some(Err(PublishError::NotAdvertised)) => {
                return Err(Halt::Broken(format!("node {node} refuses the advertised {reading}")));
            }
            Some(Err(error)) => return Err(Halt::unfit(node, error)),
        }
        Ok(())
    }
}
