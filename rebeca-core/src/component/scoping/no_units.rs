//! Stands in for `units` in builds without concepts, where no attribute may name a unit.

use crate::broker::Broker;
use crate::component::problem::{Cause, Outcome};
use crate::notification::Attribute;

pub(super) struct Units<'m>(&'m [Attribute<'m>]);

impl<'m> Units<'m> {
    pub(super) fn of(attributes: &'m [Attribute<'m>]) -> Self {
        Self(attributes)
    }

    pub(super) fn is_outdated(&self, _: &Broker<'_>) -> bool {
        false
    }

    pub(super) fn follow(&mut self, leaf: &mut Broker<'_>, _: &Broker<'_>) -> Outcome<'m> {
        self.impose(leaf)
    }

    pub(super) fn impose(&self, _: &mut Broker<'_>) -> Outcome<'m> {
        let named = self.0.iter().find(|it| it.name.0.ends_with(b".unit"));
        named.map_or(Ok(()), |it| Err(Cause::LeftOut("concepts").about(it.name.as_str())))
    }
}
