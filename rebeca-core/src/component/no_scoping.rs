//! A container in a build without scopes.

use core::marker::PhantomData;

use super::class::PortKind;
use super::container::Container;
use super::deployment::Deployment;
use super::instance::{Instance, Work};
use super::problem::{Cause, Outcome};
use super::runtime::Runtime;
use crate::broker::Broker;
use crate::memory::{Body, Space};
use crate::time::Instant;

pub(super) fn leaf_bytes(_: &Deployment<'_>, _: &Broker<'_>) -> usize {
    0
}

pub(super) fn most_owners(_: &Deployment<'_>) -> usize {
    0
}

pub(super) struct Shared<'m>(PhantomData<&'m ()>);

impl<'m> Shared<'m> {
    pub(super) fn new(_: &mut Space<'m>, _: &Deployment<'m>, _: &Broker<'_>) -> Outcome<'m, Self> {
        Ok(Self(PhantomData))
    }
}

#[derive(Default)]
pub(super) struct Scoping<'m>(PhantomData<&'m ()>);

impl<'m> Scoping<'m> {
    pub(super) fn leaf(&mut self) -> Option<&mut Broker<'m>> {
        None
    }

    pub(super) fn path(&self) -> &'m str {
        ""
    }

    pub(super) fn placement(&self) -> Option<usize> {
        None
    }

    pub(super) fn follow(&mut self, _: &Body<'_>) -> bool {
        false
    }

    pub(super) fn leaf_ref(&self) -> Option<&Broker<'m>> {
        None
    }

    pub(super) fn is_ready<E>(
        &self,
        _: &Broker<'_>,
        _: impl Fn(Cause<'_>) -> E,
    ) -> Result<bool, E> {
        Ok(true)
    }
}

impl<'m> Instance<'m> {
    pub(super) fn settle_scope(&mut self, _: &mut Work<'_, 'm>) -> Outcome<'m> {
        Ok(())
    }

    pub(super) fn exchange(&mut self, _: &mut Work<'_, 'm>) -> Outcome<'m, bool> {
        Ok(false)
    }
}

impl<'m> Container<'m> {
    /// Refuses whatever here needs scopes.
    pub(super) fn lay_out_scopes(&mut self, _: &Broker<'_>) -> Outcome<'m> {
        let (deployment, Shared(_)) = (&self.bench.deployment, &self.shared);
        let needs_scopes = |it: &Instance<'_>| {
            it.class.scope.is_some()
                || it.class.ports.iter().any(|port| port.kind == PortKind::Context)
                || it
                    .placement
                    .is_some_and(|it| !it.1.scopes.is_empty() || !it.1.attributes.is_empty())
        };
        let has_own =
            deployment.scopes.iter().any(|it| it.owner.is_empty() && deployment.is_here(it.node));
        match has_own || self.instances.iter().any(needs_scopes) {
            true => Err(Cause::LeftOut("scopes").into()),
            false => Ok(()),
        }
    }

    pub(super) fn join_scopes(&mut self, _: &mut dyn Runtime) -> Outcome<'m> {
        Ok(())
    }

    pub(super) fn leave_scopes(&mut self, _: &mut dyn Runtime) -> Outcome<'m> {
        Ok(())
    }

    pub(super) fn exchange(&mut self, _: &mut dyn Runtime) -> Outcome<'m, bool> {
        Ok(false)
    }

    pub(super) fn serve_scopes(&mut self, _: &mut dyn Runtime) {}

    pub(super) fn scopes_deadline(&mut self, _: &mut Broker<'_>) -> Instant {
        Instant::NEVER
    }
}
