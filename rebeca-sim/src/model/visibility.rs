//! Who may see what, by Definition 18 of the thesis.

use std::collections::{BTreeMap, BTreeSet};
use std::iter::successors;

use crate::observation::NodeId;
use crate::workload::{Reading, Scope, ScopeNumber, Selector};

#[derive(Default)]
pub(super) struct Visibility {
    scopes: Vec<Scope>,
    /// A node that is not here is in the root alone.
    members: BTreeMap<NodeId, BTreeSet<ScopeNumber>>,
}

impl Visibility {
    pub(super) fn define(&mut self, scope: Scope) {
        self.scopes.push(scope);
    }

    /// A member of a scope is one of its superscopes too.
    pub(super) fn join(&mut self, node: NodeId, asked: &[ScopeNumber]) {
        let upward = |&scope| successors(Some(scope), |&it| self.scopes[it as usize].parent);
        self.members.insert(node, asked.iter().flat_map(upward).collect());
    }

    /// A scope whose boundary stops a reading between two nodes.
    pub(super) fn obstacle(
        &self,
        reading: &Reading,
        from: NodeId,
        to: NodeId,
    ) -> Option<ScopeNumber> {
        let root = BTreeSet::new();
        let [from, to] = [from, to].map(|node| self.members.get(&node).unwrap_or(&root));
        let stops = |gate: &Option<Selector>| !gate.as_ref().is_some_and(|it| it.matches(reading));
        let left = from.difference(to).find(|&&it| stops(&self.scopes[it as usize].output));
        let entered = || to.difference(from).find(|&&it| stops(&self.scopes[it as usize].input));
        left.or_else(entered).copied()
    }
}
