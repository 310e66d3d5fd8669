//! Which scopes a component is assigned (Definition 28 of the thesis).

use super::component::Request;
use super::definition::{ScopeId, lineage};
use super::refusal::{Refusal, RefusalCause};
use super::{ScopeSet, Scopes};
use crate::memory::NIL;
use crate::notification::{Attributes, Text};

/// What a scope's owner has said of a component.
pub(super) enum Approval<'a> {
    Given,
    Refused(Refusal<'a>),
    Open,
}

pub(crate) struct Assignment<'a> {
    pub(crate) set: ScopeSet,
    /// For a mandatory scope. One that waiting cannot end comes first.
    pub(crate) refusal: Option<Refusal<'a>>,
    /// The scopes whose owners have yet to decide.
    pub(super) undecided: ScopeSet,
}

impl RefusalCause {
    /// Whether it is what a component sees while it waits.
    pub(super) fn is_passing(self) -> bool {
        matches!(self, Self::NotAnnounced | Self::Undecided)
    }
}

impl Scopes<'_> {
    /// As if every owner approved.
    pub(crate) fn assign_freely<'a>(&'a self, request: Request<'a>) -> Assignment<'a> {
        self.assign(request, &|_| Approval::Given)
    }

    pub(super) fn assign<'a>(
        &'a self,
        request: Request<'a>,
        approval: &dyn Fn(u32) -> Approval<'a>,
    ) -> Assignment<'a> {
        let mut result =
            Assignment { set: ScopeSet::new(), refusal: None, undecided: ScopeSet::new() };
        let asked = Request::read(self.defaults.as_deref()).paths().chain(request.paths());
        for path in asked.clone() {
            let joined = lineage(path).try_for_each(|path| {
                // This goes first, so that the answer does not tell whether there is such a scope.
                request
                    .may_join(path)
                    .then_some(())
                    .ok_or(Refusal::new(RefusalCause::Forbidden, path))?;
                let slot = self.directory.find(ScopeId::of_text(path));
                let slot = slot.ok_or(Refusal::new(RefusalCause::NotAnnounced, path))?;
                self.join(&mut result, slot, path, request.attributes, approval)
            });
            if result.refusal.is_none_or(|it| {
                it.cause.is_passing() && joined.is_err_and(|it| !it.cause.is_passing())
            }) {
                result.refusal = joined.err();
            }
        }
        for top in asked.filter_map(|path| self.directory.find(ScopeId::of_text(path))) {
            if result.set.contains(&(top as u16)) {
                self.join_below(&mut result, top, request, approval);
            }
        }
        result
    }

    /// Joins the optional subscopes. One that is left out for a limit would change what is visible,
    /// so that is a refusal too.
    fn join_below<'a>(
        &'a self,
        result: &mut Assignment<'a>,
        top: u32,
        request: Request<'_>,
        approval: &dyn Fn(u32) -> Approval<'a>,
    ) {
        let scopes = &self.directory.scopes;
        let mut slot = scopes[top].first_child;
        while slot != NIL {
            let path = self.definition(slot as u16).path;
            let joined = match request.may_join(path) {
                true => self.join(result, slot, path, request.attributes, approval),
                false => Err(Refusal::new(RefusalCause::Forbidden, path)),
            };
            if let Err(
                it @ Refusal {
                    cause: RefusalCause::TooManyMemberships | RefusalCause::SecondQueue,
                    ..
                },
            ) = joined
            {
                result.refusal.get_or_insert(it);
            }
            if joined.is_ok() && scopes[slot].first_child != NIL {
                slot = scopes[slot].first_child;
                continue;
            }
            while scopes[slot].next_sibling == NIL && scopes[slot].parent != top {
                slot = scopes[slot].parent;
            }
            slot = scopes[slot].next_sibling;
        }
    }

    fn join<'a>(
        &'a self,
        result: &mut Assignment<'a>,
        slot: u32,
        path: Text<'a>,
        attributes: Attributes<'_>,
        approval: &dyn Fn(u32) -> Approval<'a>,
    ) -> Result<(), Refusal<'a>> {
        let (scope, refuse) = (&self.directory.scopes[slot], |cause| Refusal::new(cause, path));
        let definition = scope
            .definition()
            .filter(|it| it.path == path)
            .ok_or(refuse(RefusalCause::NotAnnounced))?;
        if result.set.contains(&(slot as u16)) {
            return Ok(());
        } else if let Some(bar) = scope.bar.as_deref().and_then(Refusal::read) {
            return Err(Refusal { scope: path, ..bar });
        } else if !definition.selector.matches(attributes) {
            return Err(refuse(RefusalCause::Selector));
        } else if scope.is_one_of_n && result.set.iter().any(|&it| self.scope(it).is_one_of_n) {
            return Err(refuse(RefusalCause::SecondQueue));
        }
        match if definition.needs_approval { approval(slot) } else { Approval::Given } {
            Approval::Given => {}
            Approval::Refused(refusal) => return Err(Refusal { scope: path, ..refusal }),
            Approval::Open => {
                _ = result.undecided.push(slot as u16);
                return Err(refuse(RefusalCause::Undecided));
            }
        }
        let place = result.set.iter().take_while(|&&it| self.definition(it).path < path).count();
        result.set.insert(place, slot as u16).map_err(|_| refuse(RefusalCause::TooManyMemberships))
    }
}
