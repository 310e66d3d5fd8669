//! What an administrator declares. A text that is empty is not given.

use super::class::Class;
use crate::memory::Lent;
use crate::notification::Attribute;

/// The attribute in which each notification of an out-port names that, as `component.port`.
pub const PORT: &str = "rebeca.port";
/// The attribute in which a component gives its name to scopes.
pub const COMPONENT: &str = "rebeca.component";

/// An application, of which this container may run a part.
#[derive(Clone, Copy, Debug, Default)]
pub struct Deployment<'a> {
    /// Those that the program has. A component on another node may be of any other.
    pub classes: &'a [Class<'a>],
    /// Only the components and scopes with this node are here. With none, all are.
    pub node: &'a str,
    /// They are started in this order, and stopped in reverse.
    pub components: &'a [Placement<'a>],
    /// Scopes, and changes to those that components own.
    pub scopes: &'a [ScopePlacement<'a>],
    /// Subscriptions, advertisements and connections.
    pub flows: &'a [Flow<'a>],
    /// The first values of fields. A name is a pattern for `scope/component.field`.
    pub settings: &'a [Attribute<'a>],
    /// How often the handlers of out-ports may run because of one event.
    pub max_rounds: u32,
    /// How many components the container may create for subscopes.
    pub max_created: u32,
}

/// One component.
#[derive(Clone, Copy, Debug, Default)]
pub struct Placement<'a> {
    /// No other in the network should have it.
    pub name: &'a str,
    /// The name of its class.
    pub class: &'a str,
    /// Where it runs.
    pub node: &'a str,
    /// What the scopes' selectors test.
    pub attributes: &'a [Attribute<'a>],
    /// The paths of the scopes that it is put into.
    pub scopes: &'a [&'a str],
    /// Its struct, unless the container is to make one.
    pub state: Option<Lent<'a>>,
}

/// One scope. What it gives prevails over the texts in the class of its owner.
#[derive(Clone, Copy, Debug, Default)]
pub struct ScopePlacement<'a> {
    /// Its superscopes' names and its own, joined by `/`.
    pub path: &'a str,
    /// The component whose scope it is. With none, the container owns it.
    pub owner: &'a str,
    /// Which container that is.
    pub node: &'a str,
    /// Its selector, `in` and `out`.
    pub filters: [&'a str; 3],
    /// Its attributes, beside those that follow the owner's fields.
    pub attributes: &'a [Attribute<'a>],
    /// As in [`ClassScope`](super::ClassScope).
    pub group_by: &'a str,
    /// The same.
    pub group_class: &'a str,
}

/// With `to` alone a subscription, with `from` alone an advertisement, and with both a connection.
#[derive(Clone, Copy, Debug, Default)]
pub struct Flow<'a> {
    /// An out-port, as `component.port`.
    pub from: &'a str,
    /// An in-port.
    pub to: &'a str,
    /// It holds beside the port's own, and has the names that the attributes travel by.
    pub filter: &'a str,
    /// The names of attributes before and after.
    pub rename: &'a [(&'a str, &'a str)],
    /// Attributes that an advertisement adds.
    pub set: &'a [Attribute<'a>],
}

impl<'a> Flow<'a> {
    /// The name by which an attribute of its port travels, if that is another.
    pub(super) fn travelling_name(&self, name: &[u8]) -> Option<&'a str> {
        let mut pairs = self.rename.iter().map(|&(from, to)| match self.to.is_empty() {
            true => (from, to),
            false => (to, from),
        });
        pairs.find(|it| it.0.as_bytes() == name).map(|it| it.1)
    }
}

/// The two parts of `component.port`.
pub(super) fn parts_of(port: &str) -> (&str, &str) {
    let dot = port.bytes().rposition(|byte| byte == b'.');
    dot.and_then(|at| port.get(..at).zip(port.get(at + 1..))).unwrap_or((port, ""))
}

impl<'a> Deployment<'a> {
    pub(super) fn class(&self, name: &str) -> Option<&'a Class<'a>> {
        self.classes.iter().find(|class| class.name == name)
    }

    pub(super) fn component(&self, name: &str) -> Option<&'a Placement<'a>> {
        self.components.iter().find(|component| component.name == name)
    }

    pub(super) fn is_here(&self, node: &str) -> bool {
        self.node.is_empty() || self.node == node
    }

    /// The path of the scope that a component owns, if that is known.
    pub(super) fn scope_of(&self, component: &Placement<'a>) -> Option<&'a str> {
        let placed = self.scopes.iter().find(|scope| scope.owner == component.name);
        placed.map(|it| it.path).or_else(|| Some(self.class(component.class)?.scope?.name))
    }

    /// The classes of which the container may create components by itself.
    pub(super) fn creatable(&self) -> impl Iterator<Item = &'a Class<'a>> {
        self.classes.iter().filter(|class| {
            let mut own = self.classes.iter().filter_map(|it| it.scope);
            self.scopes.iter().any(|it| it.group_class == class.name)
                || own.any(|it| {
                    it.group_class == class.name
                        || super::class::names(it.subscopes).any(|name| name == class.name)
                })
        })
    }
}
