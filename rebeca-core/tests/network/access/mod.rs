//! Identities, roles and quotas: what a broker lets a client do, whatever frames that sends.

mod admission;
mod quotas;
mod rights;
mod scopes;

use rebeca_core::*;

use crate::net::{Line, Net, NodeId, WireId};
use crate::node::{filter, transit, with};
use crate::script::{BYE, Hello, SYNC, Script, frames_of, item};

const TOKEN: u8 = 0x80;
const DENIED: u8 = 0x82;

fn token(name: &str) -> &'static [u8] {
    format!("the token that proves {name}").leak().as_bytes()
}

/// A role that may publish and receive these.
pub fn role(name: &'static str, publish: &str, receive: &str) -> Rights<'static> {
    with(Rights::new(name), |it| (it.publish, it.receive) = (filter(publish), filter(receive)))
}

/// A broker whose identities each have a role of their own name.
fn guarded(roles: &[Rights<'_>]) -> (Net, NodeId) {
    let (mut net, [hub]) = Net::chain([transit("hub")]);
    roles.iter().for_each(|rights| net.allow(hub, rights));
    (net, hub)
}

impl Net {
    pub fn allow(&mut self, at: NodeId, rights: &Rights<'_>) {
        self.allow_with(at, rights, &[]);
    }

    fn allow_with(&mut self, at: NodeId, rights: &Rights<'_>, attributes: &[Attribute<'_>]) {
        let mut identity = Identity::new(rights.name, rights.name);
        (identity.token, identity.attributes) = (token(rights.name), attributes);
        self[at].broker.set_role(rights).unwrap();
        self[at].broker.set_identity(&identity).unwrap();
    }

    /// Links with the token of an identity, and lets nothing happen yet.
    pub fn dial_as(&mut self, identity: &str, from: NodeId, to: NodeId) -> WireId {
        let trusting = with(Line::default(), |it| it.options.is_trusted = true);
        let wire = self.lay_each([trusting, Line::default()], [Some(from), Some(to)]);
        let link = self.link_at(wire, 0);
        assert_eq!(self[from].broker.set_link_token(link, token(identity)), Ok(()));
        wire
    }

    fn sign_in(&mut self, identity: &str, config: Config<'_>, at: NodeId) -> NodeId {
        let node = self.add(config);
        self.dial_as(identity, node, at);
        self.settle();
        node
    }

    /// What a broker's events have said of denials, by itself or by its neighbors.
    pub fn denials(&self, at: NodeId, by_neighbor: bool) -> Vec<(Denial, u32)> {
        let denied = self[at].events.iter().filter_map(|event| match event {
            Event::Denied(_, it) if it.by_neighbor == by_neighbor => Some((it.denial, it.count)),
            _ => None,
        });
        denied.collect()
    }
}

impl Script {
    /// Gives a token, and greets as a leaf that offers every feature and wants demand.
    pub fn sign_in(net: &mut Net, identity: &str, at: NodeId, id: u64) -> Self {
        let (script, hello) = (
            Self::connect(net, at),
            Hello { id, is_leaf: true, offered: 0x7f, ..Hello::default() },
        );
        script.send(net, &[item(TOKEN, token(identity)), hello.frame(), item(SYNC, &[1])].concat());
        script
    }

    /// The fault that the broker has ended the link with, if it has since the last look.
    pub fn fault(self, net: &mut Net) -> Option<u8> {
        frames_of(BYE, &self.take(net)).first().map(|content| content[0])
    }
}

fn contains(stream: &[u8], text: &str) -> bool {
    stream.windows(text.len()).any(|it| it == text.as_bytes())
}
