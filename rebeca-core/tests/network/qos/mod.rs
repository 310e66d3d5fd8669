//! Quality of service, policy by policy.

mod following;
mod limits;
mod priority;
mod requests;
mod separation;
mod timeliness;
mod watching;
mod wire;

use rebeca_core::*;

use crate::net::{Line, Net, NodeId};
use crate::node::{Node, Pace, filter, leaf, transit, with};

fn millis(count: u32) -> Option<Duration> {
    Some(Duration::from_millis(count))
}

fn offering(change: impl FnOnce(&mut OfferedQos)) -> PublishOptions {
    with(PublishOptions::default(), |options| change(&mut options.qos))
}

fn urgent() -> PublishOptions {
    offering(|qos| qos.priority = Priority::Urgent)
}

fn attributes(x: i64) -> [Attribute<'static>; 2] {
    [Attribute::new("x", x), Attribute::new("k", x % 4)]
}

/// A publisher, two transit brokers and a subscriber, none of which ever gives up on a reader.
fn patient_chain() -> (Net, [NodeId; 4]) {
    let configs = [leaf("pub"), transit("a"), transit("b"), leaf("sub")];
    Net::chain(configs.map(|config| with(config, |it| it.patience = Duration::FOREVER)))
}

/// Has a direction carry this many bytes in a second, with few of them on their way.
fn throttle(net: &mut Net, from: NodeId, to: NodeId, rate: u32) {
    let line = &mut net.way(from, to).line;
    *line = Line { capacity: 64, pace: Pace::per_second(rate), ..*line };
}

impl Node {
    fn offer(&mut self, x: i64, options: &PublishOptions) {
        self.broker.publish_with(attributes(x), &[], options).unwrap();
    }

    fn request(&mut self, text: &str, change: impl FnOnce(&mut RequestedQos)) -> SubscriptionId {
        let qos = with(RequestedQos::default(), change);
        self.broker.subscribe_with(filter(text), SubscribeOptions::default(), &qos).unwrap()
    }

    /// The events of quality of service since this was last called.
    fn qos_news(&mut self) -> Vec<String> {
        let name = |id: BrokerId| String::from_utf8_lossy(&id.0.to_le_bytes()).replace('\0', "");
        let describe = |event| match event {
            Event::DeadlineMissed(_, key) => Some(format!("late {key:?}")),
            Event::PublisherAlive(_, id) => Some(format!("alive {}", name(id))),
            Event::PublisherLost(_, id) => Some(format!("lost {}", name(id))),
            Event::QosMismatch(_, id, policies) => Some(format!("{}: {policies}", name(id))),
            _ => None,
        };
        self.events.drain(..).filter_map(describe).collect()
    }
}
