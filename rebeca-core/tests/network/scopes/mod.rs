//! Scopes: visibility, overlays, mappings, and how components come to be members.

mod management;
mod mappings;
mod model;
mod overlays;
mod queues;
mod shortage;
mod wire;

use rebeca_core::*;

use crate::net::{Net, NodeId};
use crate::node::{filter, leaf, with};

/// One that anybody may join.
fn scope(path: &'static str, input: &str, output: &str) -> ScopeDefinition<'static> {
    with(ScopeDefinition::new(path), |it| {
        (it.selector, it.input, it.output) = (Filter::TRUE, filter(input), filter(output));
    })
}

fn closed(path: &'static str) -> ScopeDefinition<'static> {
    scope(path, "FALSE", "FALSE")
}

fn selecting(selector: &str, definition: ScopeDefinition<'static>) -> ScopeDefinition<'static> {
    with(definition, |it| it.selector = filter(selector))
}

impl Net {
    fn declare(&mut self, at: NodeId, definition: ScopeDefinition<'_>) -> ScopeId {
        self[at].broker.declare_scope(&definition).unwrap()
    }

    /// Links a component to a broker, and lets nothing happen yet.
    fn start(&mut self, config: Config<'_>, at: NodeId, component: Component<'_>) -> NodeId {
        let node = self.add(config);
        self[node].broker.set_component(&component).unwrap();
        self.connect(node, at);
        node
    }

    /// A leaf that asks for these scopes, once the network has come to rest.
    fn member(&mut self, name: &'static str, at: NodeId, scopes: &[&str]) -> NodeId {
        let node = self.start(leaf(name), at, Component::new(&[], scopes));
        self.settle();
        node
    }

    fn scopes_of(&self, node: NodeId) -> Vec<String> {
        let scopes = self[node].broker.scopes().filter(|scope| scope.is_member);
        with(scopes.map(|it| it.definition.path.to_string()).collect(), |it: &mut Vec<_>| it.sort())
    }

    /// In the words of the refusal, if there is one.
    fn membership(&self, node: NodeId) -> String {
        match self[node].broker.membership() {
            Membership::Refused(refusal) => refusal.to_string(),
            other => format!("{other:?}"),
        }
    }

    fn standing(&self, node: NodeId, id: ScopeId) -> String {
        match self[node].broker.scope_standing(id).unwrap() {
            ScopeStanding::Refused(refusal) => refusal.to_string(),
            other => format!("{other:?}"),
        }
    }
}
