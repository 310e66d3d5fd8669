//! Brokers declare the scopes, and leaves join them.

use std::iter::successors;

use rebeca_core::{Attribute, Component, Filter, Membership, ScopeDefinition};

use super::{Halt, World, encoding};
use crate::observation::{NodeId, Observation};
use crate::random::Random;
use crate::scenario::Setup;
use crate::workload::{Scope, ScopeNumber, Selector};

pub(super) struct Scopes {
    /// Each with the broker that declares it.
    all: Vec<(Scope, NodeId)>,
    random: Random,
}

/// It is also the attribute by which a component passes the scope's selector.
fn name(number: ScopeNumber) -> String {
    format!("s{number}")
}

fn gate<'c>(
    selector: &Option<Selector>,
    code: &'c mut [u8; encoding::CODE],
) -> Result<Filter<'c>, Halt> {
    selector.as_ref().map_or(Ok(Filter::FALSE), |selector| encoding::filter(selector, code))
}

impl Scopes {
    pub(super) fn new(setup: &Setup, seed: u64) -> Self {
        let mut random = Random::new(seed, "scopes");
        let scopes = setup.scopes.draw(&mut random, setup.workload.kinds);
        let all = scopes.into_iter().map(|it| (it, random.below(setup.brokers.count))).collect();
        Self { all, random }
    }

    /// The names of a scope and its superscopes, from the top.
    fn names(&self, number: ScopeNumber) -> Vec<String> {
        let upward = successors(Some(number), |&it| self.all[it as usize].0.parent);
        Vec::from_iter(upward).into_iter().rev().map(name).collect()
    }
}

impl World<'_> {
    pub(super) fn define_scopes(&mut self) {
        for (scope, _) in &self.scopes.all {
            self.recorder.observe(Observation::Defined(Box::new(scope.clone())));
        }
    }

    /// Declares those of a broker that has just started.
    pub(super) fn declare_scopes(&mut self, node: NodeId) -> Result<(), Halt> {
        let own = self.scopes.all.iter().filter(|it| it.1 == node).map(|it| it.0.clone());
        for scope in Vec::from_iter(own) {
            let path = self.scopes.names(scope.number).join("/");
            let [selector, input, output] = &mut [[0; encoding::CODE]; 3];
            let mut definition = ScopeDefinition::new(&path);
            definition.selector = Filter::parse(&format!("{} = 1", name(scope.number)), selector)
                .expect("that is a filter");
            definition.input = gate(&scope.input, input)?;
            definition.output = gate(&scope.output, output)?;
            let declared = self.broker(node).declare_scope(&definition);
            declared.map_err(|error| Halt::unfit(node, format_args!("scope {path}: {error}")))?;
            self.recorder.note(format!("node {node} declares scope {}", scope.number));
        }
        Ok(())
    }

    /// Has a new leaf ask for one of `counts` scopes: that of its kind, and then random ones.
    pub(super) fn join_scopes(
        &mut self,
        node: NodeId,
        kind: u32,
        counts: &[u64],
    ) -> Result<(), Halt> {
        let Scopes { all, random } = &mut self.scopes;
        let count = if all.is_empty() { 0 } else { *random.pick(counts) };
        let draw = |index| if index == 0 { kind } else { random.below(all.len()) as ScopeNumber };
        self.nodes[node].asked = Vec::from_iter((0..count).map(draw));
        self.ask_for_scopes(node)
    }

    /// Has a node that has just started ask for its scopes.
    pub(super) fn ask_for_scopes(&mut self, node: NodeId) -> Result<(), Halt> {
        let asked = self.nodes[node].asked.clone();
        if asked.is_empty() {
            return Ok(());
        }
        let lineages = Vec::from_iter(asked.iter().map(|&it| self.scopes.names(it)));
        let paths = Vec::from_iter(lineages.iter().map(|names| names.join("/")));
        let paths = Vec::from_iter(paths.iter().map(String::as_str));
        let mut names = lineages.concat();
        names.sort();
        names.dedup();
        let attributes = Vec::from_iter(names.iter().map(|it| Attribute::new(it.as_str(), 1_i64)));
        let joined = self.broker(node).set_component(&Component::new(&attributes, &paths));
        joined.map_err(|error| Halt::unfit(node, error))?;
        self.recorder.observe(Observation::Asks(node, asked));
        Ok(())
    }

    pub(super) fn note_membership(&mut self, node: NodeId) {
        let membership = self.nodes[node].life().broker().membership();
        if let Membership::Refused(why) = membership {
            self.recorder.note(format!("node {node} is refused: {why}"));
        }
        self.recorder.observe(Observation::Active(node, membership == Membership::Active));
    }
}
