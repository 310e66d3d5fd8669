//! Components as members and owners of scopes.
//!
//! To scopes, a broker's program is one component. So where the deployment gives components attributes
//! or scopes, each gets a leaf of its own, which is linked to the program's broker in memory. If that
//! is itself a leaf, they share its membership. Scopes are always owned through the program's broker.

mod context;
mod groups;
mod leaf;
mod members;
mod owner;
#[cfg_attr(not(feature = "concepts"), path = "no_units.rs")]
mod units;

use leaf::Leaf;
use owner::Owned;
use units::Units;

use super::class::PortKind;
use super::container::Container;
use super::deployment::{COMPONENT, Deployment, Placement};
use super::instance::{Instance, Work};
use super::layout::keep;
use super::problem::{Cause, List, Outcome, Problem, require};
use super::runtime::{Runtime, with_broker};
use crate::broker::{Broker, Component, Config};
use crate::memory::{Body, Bytes, NoRoom, Space};
use crate::notification::Attribute;
use crate::scope::{Membership, ScopeId, ScopeStanding};
use crate::time::Instant;
use crate::wire::Role;

/// Components that keep each other busy must not keep a turn from ending.
const MOST_PASSES: usize = 16;

fn has_membership(placement: &Placement<'_>) -> bool {
    !placement.attributes.is_empty() || !placement.scopes.is_empty()
}

/// Whether the components here get leaves.
fn are_apart(deployment: &Deployment<'_>, broker: &Broker<'_>) -> bool {
    let mut here = deployment.components.iter().filter(|it| deployment.is_here(it.node));
    broker.role() == Role::Transit
        && (here.any(has_membership) || deployment.creatable().any(|it| !it.ports.is_empty()))
}

/// The most that a component's leaf takes, but for its subscriptions.
pub(super) fn leaf_bytes(deployment: &Deployment<'_>, broker: &Broker<'_>) -> usize {
    let config = leaf::config(broker);
    let most = deployment.classes.iter().map(|it| it.ports.len()).max().unwrap_or(0);
    let limits = leaf::limits(&config, most + deployment.flows.len().min(256));
    if are_apart(deployment, broker) {
        Broker::bytes_needed(&limits).unwrap_or(0) + 8192
    } else {
        0
    }
}

/// How many components the container may make up to own scopes.
pub(super) fn most_owners(deployment: &Deployment<'_>) -> usize {
    let own =
        deployment.scopes.iter().filter(|it| it.owner.is_empty() && deployment.is_here(it.node));
    let mut classes = deployment.classes.iter().filter_map(|it| it.scope);
    let creates = deployment.scopes.iter().any(|it| !it.group_by.is_empty())
        || classes.any(|it| !it.group_by.is_empty() || !it.subscopes.is_empty());
    own.count()
        + if creates { (deployment.max_created as usize).min(super::port::MOST[0]) } else { 0 }
}

/// What a container keeps for scopes.
pub(super) struct Shared<'m> {
    /// What the leaves are made from, if there are to be any.
    leaves: Option<Config<'static>>,
    /// What the program's broker, as a leaf, is to say that it is, and for which component.
    membership: Option<(usize, Component<'m>)>,
    /// A copy of what handlers are run for, since they may use the broker that has it.
    copy: Bytes<'m>,
}

impl<'m> Shared<'m> {
    pub(super) fn new(
        space: &mut Space<'m>,
        deployment: &Deployment<'m>,
        broker: &Broker<'_>,
    ) -> Outcome<'m, Self> {
        let config = leaf::config(broker);
        let limits = &config.limits;
        // A record may have a few bytes of content in the place of its envelope.
        let copy = limits.notification_bytes.max(limits.frame_bytes) as usize + 256;
        Ok(Self {
            leaves: are_apart(deployment, broker).then_some(config),
            membership: None,
            copy: space.bytes(if limits.scopes == 0 { 0 } else { copy })?,
        })
    }
}

/// What a component is to scopes.
#[derive(Default)]
pub(super) struct Scoping<'m> {
    leaf: Option<&'m mut Leaf<'m>>,
    owned: Option<&'m mut Owned<'m>>,
}

impl<'m> Scoping<'m> {
    #[inline]
    pub(super) fn leaf(&mut self) -> Option<&mut Broker<'m>> {
        self.leaf.as_mut().map(|leaf| &mut *leaf.broker)
    }

    /// Of the scope that it owns, or empty.
    #[inline]
    pub(super) fn path(&self) -> &'m str {
        self.owned.as_ref().map_or("", |owned| owned.path)
    }

    /// The position of that scope in the deployment.
    pub(super) fn placement(&self) -> Option<usize> {
        self.owned.as_ref()?.placement.map(|it| it.0)
    }

    /// Has its scope opened anew if a field that it follows has changed, and says so.
    pub(super) fn follow(&mut self, body: &Body<'_>) -> bool {
        self.owned.as_mut().is_some_and(|owned| owned.follow(body))
    }

    pub(super) fn leaf_ref(&self) -> Option<&Broker<'m>> {
        self.leaf.as_ref().map(|leaf| &*leaf.broker)
    }

    /// Whether it is in its scopes, and has its own in force. `fail` makes the error of a refusal.
    pub(super) fn is_ready<E>(
        &self,
        broker: &Broker<'_>,
        fail: impl Fn(Cause<'_>) -> E,
    ) -> Result<bool, E> {
        let membership = self.leaf_ref().map_or_else(|| broker.membership(), Broker::membership);
        let scope = self.owned.as_ref().map(|it| broker.scope_standing(ScopeId::of(it.path)));
        match (membership, scope) {
            (_, Some(Ok(ScopeStanding::Refused(it)))) | (Membership::Refused(it), _) => {
                Err(fail(Cause::Refused(&it)))
            }
            (Membership::Active, None | Some(Ok(ScopeStanding::Open))) => Ok(true),
            _ => Ok(false),
        }
    }
}

/// What a component says of itself.
fn membership<'m>(
    space: &mut Space<'m>,
    name: &'m str,
    attributes: &[Attribute<'m>],
    scopes: &'m [&'m str],
) -> Result<Component<'m>, NoRoom> {
    let all = attributes.iter().copied().chain([Attribute::new(COMPONENT, name)]);
    Ok(Component::new(keep(space, all)?, scopes))
}

impl<'m> Container<'m> {
    /// Gives the components their leaves and scopes, and makes up those that own the other scopes.
    pub(super) fn lay_out_scopes(&mut self, broker: &Broker<'_>) -> Outcome<'m> {
        let deployment = self.bench.deployment;
        for at in 0..self.instances.len() {
            self.lay_out_placed(at, broker).map_err(|it| self.instances[at].own(it))?;
        }
        for (position, scope) in deployment.scopes.iter().enumerate() {
            if scope.owner.is_empty() && deployment.is_here(scope.node) {
                (self.add(scope.path, &groups::PLAIN, None))
                    .and_then(|at| self.give_scope(at, scope.path, Some((position, scope)), &[]))
                    .map_err(|it| it.at(List::Scopes, position, "path"))?;
            }
        }
        self.create_subscopes(0)
    }

    fn lay_out_placed(&mut self, at: usize, broker: &Broker<'_>) -> Outcome<'m> {
        let (deployment, Instance { class, placement, .. }) =
            (self.bench.deployment, &self.instances[at]);
        let (class, Some((position, placement))) = (*class, *placement) else { return Ok(()) };
        let Placement { name, attributes, scopes, .. } = *placement;
        if let Some(path) = deployment.scope_of(placement) {
            let placed = deployment.scopes.iter().enumerate().find(|it| it.1.owner == name);
            self.give_scope(at, path, placed, &[])?;
        }
        self.bench.has_scoping |= class.ports.iter().any(|it| it.kind == PortKind::Context);
        let takes_part = |it: &Instance<'_>| {
            !it.ports.is_empty() || it.placement.is_some_and(|it| has_membership(it.1))
        };
        if !takes_part(&self.instances[at]) {
            return Ok(());
        }
        let in_scopes = |it: Problem<'m>| it.at(List::Components, position, "scopes");
        scopes.iter().try_for_each(|path| owner::check_path(path)).map_err(in_scopes)?;
        let first = self.instances.iter().find(|it| takes_part(it)).and_then(|it| it.placement);
        if self.shared.leaves.is_some() {
            let component = membership(&mut self.space, name, attributes, scopes)?;
            self.give_leaf(at, component)?;
            let Some(leaf) = &mut self.instances[at].scoping.leaf else { return Ok(()) };
            let followed = leaf.units.follow(leaf.broker, broker);
            return followed.map_err(|it| it.at(List::Components, position, "attributes"));
        }
        let is_alike =
            first.is_some_and(|it| (it.1.attributes, it.1.scopes) == (attributes, scopes));
        let words = "differs from another component here in its attributes or scopes, \
                     which takes a transit broker";
        require(is_alike, name, words).map_err(in_scopes)?;
        if has_membership(placement) && self.shared.membership.is_none() {
            self.shared.membership =
                Some((at, membership(&mut self.space, name, attributes, scopes)?));
        }
        Ok(())
    }

    fn tell_membership(&self, runtime: &mut dyn Runtime, is_joining: bool) -> Outcome<'m> {
        let Some((_, component)) = self.shared.membership else { return Ok(()) };
        let component = if is_joining { component } else { Component::default() };
        let told = with_broker(runtime, |broker| broker.set_component(&component));
        Ok(told
            .ok_or(Cause::Busy)?
            .or_else(|it| if is_joining { Err(Cause::Scope(it)) } else { Ok(()) })?)
    }

    pub(super) fn join_scopes(&mut self, runtime: &mut dyn Runtime) -> Outcome<'m> {
        if let Some((at, component)) = self.shared.membership {
            let imposed = with_broker(runtime, |it| Units::of(component.attributes).impose(it));
            imposed.ok_or(Cause::Busy)?.map_err(|it| self.instances[at].own(it))?;
        }
        self.tell_membership(runtime, true)
    }

    pub(super) fn leave_scopes(&mut self, runtime: &mut dyn Runtime) -> Outcome<'m> {
        let mut leaves = self.instances.iter_mut().filter_map(|it| it.scoping.leaf.as_mut());
        with_broker(runtime, |broker| leaves.by_ref().for_each(|it| it.unlink(broker)))
            .ok_or(Cause::Busy)?;
        self.tell_membership(runtime, false)
    }

    /// Moves what the leaves and the broker have for each other, until there is no more. It calls no
    /// handler. True if there was anything.
    pub(super) fn exchange(&mut self, runtime: &mut dyn Runtime) -> Outcome<'m, bool> {
        let (work, mut outcome) = (&mut Work { runtime, bench: &mut self.bench }, Ok(false));
        for _ in 0..MOST_PASSES {
            let mut has_moved = false;
            for instance in &mut **self.instances {
                match instance.exchange(work) {
                    Ok(moved) => has_moved |= moved,
                    Err(problem) => outcome = outcome.and(Err(instance.own(problem))),
                }
            }
            if !has_moved {
                break;
            }
            outcome = outcome.map(|_| true);
        }
        outcome
    }

    pub(super) fn serve_scopes(&mut self, runtime: &mut dyn Runtime) {
        for _ in 0..MOST_PASSES {
            // A link that has ended is opened again, at the latest when its slot is free.
            if self.exchange(runtime).is_err() {
                Work { runtime, bench: &mut self.bench }.retry_soon();
            }
            let mut has_worked = false;
            for at in 0..self.instances.len() {
                has_worked |= self.serve_members(runtime, at);
            }
            // Nobody publishes before all who were just approved are in their scopes.
            if has_worked {
                continue;
            }
            self.catch_up(runtime);
            let work = &mut Work { runtime, bench: &mut self.bench };
            for instance in &mut **self.instances {
                instance.read_context(work, &mut self.shared.copy);
                has_worked |= instance.serve_leaf(work, &mut self.shared.copy);
            }
            if !has_worked && self.exchange(runtime) != Ok(true) {
                return;
            }
        }
        self.bench.alarm = self.bench.now;
    }

    pub(super) fn scopes_deadline(&mut self, broker: &mut Broker<'_>) -> Instant {
        let deadlines = self.instances.iter_mut().map(|instance| {
            let Scoping { leaf, owned } = &mut instance.scoping;
            let is_asked = owned.as_ref().is_some_and(|it| it.has_changes(broker));
            let of_leaf =
                leaf.as_mut().map_or(Instant::NEVER, |it| it.deadline(broker, instance.is_behind));
            if is_asked { Instant::ZERO } else { of_leaf }
        });
        deadlines.min().unwrap_or(Instant::NEVER)
    }
}
