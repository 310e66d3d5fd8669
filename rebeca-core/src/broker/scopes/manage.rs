//! Joining, opening and looking at scopes.

use core::fmt;

use super::State;
use crate::broker::{Broker, UnknownId};
use crate::link::LinkId;
use crate::notification::{Attribute, Text, Value};
use crate::scope::{
    DefinitionError, JoinRequest, JoinRequestId, Mapper, Membership, OWN, Reach, Request,
    ScopeDefinition, ScopeId, ScopeInfo, ScopeStanding, Scopes,
};
use crate::wire::Role;

/// What a frame takes besides a definition or a request.
const FRAME_OVERHEAD: usize = 24;

/// What a component is, and which scopes it asks for.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Component<'a> {
    /// What the scopes' selectors test.
    pub attributes: &'a [Attribute<'a>],
    /// Their paths. These and their superscopes are mandatory, and their subscopes optional.
    pub scopes: &'a [&'a str],
}

impl<'a> Component<'a> {
    /// One with these attributes that asks for these scopes.
    pub const fn new(attributes: &'a [Attribute<'a>], scopes: &'a [&'a str]) -> Self {
        Self { attributes, scopes }
    }

    pub(super) fn encode<'b>(&self, buffer: &'b mut [u8]) -> Result<&'b [u8], DefinitionError> {
        Request::encode(
            self.attributes.iter().copied(),
            self.scopes.iter().map(|&it| it.into()),
            buffer,
        )
    }
}

/// Why a call about scopes has changed nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ScopeError {
    /// `limits.scopes` is 0.
    Off,
    /// Only a transit broker can do that.
    NotTransit,
    /// `limits.scopes` or `limits.scope_bytes` leaves no room.
    Full,
    /// A function of that name has been added already.
    NameTaken,
    /// A definition, a path or the attributes are not valid.
    Invalid(DefinitionError),
}

impl From<DefinitionError> for ScopeError {
    fn from(error: DefinitionError) -> Self {
        Self::Invalid(error)
    }
}

impl fmt::Display for ScopeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Off => f.write_str("this broker has no scopes: raise limits.scopes"),
            Self::NotTransit => f.write_str("only a transit broker applies scopes"),
            Self::Full => f.write_str("limits.scopes or limits.scope_bytes is reached"),
            Self::NameTaken => f.write_str("there is a mapping function of that name already"),
            Self::Invalid(error) => error.fmt(f),
        }
    }
}

impl core::error::Error for ScopeError {}

impl<'m> Broker<'m> {
    /// Gives `change` the scopes, and a buffer of the length that fits a frame.
    fn change_scopes(
        &mut self,
        change: impl FnOnce(&mut Scopes<'m>, &mut [u8]) -> Result<(), ScopeError>,
    ) -> Result<(), ScopeError> {
        let State { scopes, scratch, .. } = self.scoping.0.as_deref_mut().ok_or(ScopeError::Off)?;
        scopes.now = self.now;
        let result =
            change(scopes, scratch.get_mut(0..self.limits.frame_bytes as usize - FRAME_OVERHEAD));
        self.settle();
        result
    }

    fn need_transit(&self) -> Result<(), ScopeError> {
        if self.role == Role::Transit { Ok(()) } else { Err(ScopeError::NotTransit) }
    }

    /// Says what this broker's own program is, in the place of what it said before. It is assigned
    /// anew, and cannot publish until [`Event::MembershipChanged`](crate::Event) has made it active.
    /// A leaf that has no link yet should call this first, or it starts out in the root.
    pub fn set_component(&mut self, component: &Component<'_>) -> Result<(), ScopeError> {
        self.change_scopes(|scopes, buffer| {
            scopes.set_own_request(component.encode(buffer)?).ok_or(ScopeError::Full)
        })
    }

    /// Asks for one more scope.
    pub fn join_scope(&mut self, path: &str) -> Result<(), ScopeError> {
        self.change_request(path.into(), true)
    }

    /// No longer asks for a scope. One that is imposed, or follows from another, stays.
    pub fn leave_scope(&mut self, path: &str) -> Result<(), ScopeError> {
        self.change_request(path.into(), false)
    }

    fn change_request(&mut self, path: Text<'_>, is_asked: bool) -> Result<(), ScopeError> {
        self.change_scopes(|scopes, buffer| {
            let old = scopes.request_of(OWN);
            let paths = old.paths().filter(move |&it| it != path).chain(is_asked.then_some(path));
            let request = Request::encode(old.attributes().iter(), paths, buffer)?;
            scopes.set_own_request(request).ok_or(ScopeError::Full)
        })
    }

    /// Imposes these scopes on every component here: each leaf, and this broker's own program.
    pub fn set_default_scopes(&mut self, paths: &[&str]) -> Result<(), ScopeError> {
        self.need_transit()?;
        self.change_scopes(|scopes, buffer| {
            scopes.set_defaults(Component::new(&[], paths).encode(buffer)?).ok_or(ScopeError::Full)
        })
    }

    /// The paths of those that are imposed.
    pub fn default_scopes(&self) -> impl Iterator<Item = Text<'_>> {
        self.scoping.get().into_iter().flat_map(|scopes| scopes.defaults().paths())
    }

    /// Where this broker's own program stands.
    pub fn membership(&self) -> Membership<'_> {
        self.scoping.get().map_or(Membership::Active, |scopes| scopes.membership(OWN))
    }

    /// Where the component behind a link to a leaf stands.
    pub fn membership_of(&self, link: LinkId) -> Result<Membership<'_>, UnknownId> {
        let slot = self.link_slot(link)?;
        Ok(self.scoping.get().map_or(Membership::Active, |scopes| scopes.membership(slot + 1)))
    }

    /// The values that this broker's own program has for an attribute of its scopes: one for each
    /// innermost scope that sets or inherits it, and none twice.
    pub fn scope_values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Value<'a>> {
        let scopes = self.scoping.get().and_then(|scopes| Some((scopes, scopes.set_of(OWN)?)));
        scopes.into_iter().flat_map(move |(scopes, set)| scopes.values(set, name.into()))
    }

    /// Makes this broker's program the scope's component, or changes a scope that it has opened. It has
    /// to be a member or the owner of the parent. [`Event::ScopeStanding`](crate::Event) follows. The
    /// scope is closed when the program's link ends.
    pub fn open_scope(&mut self, definition: &ScopeDefinition<'_>) -> Result<ScopeId, ScopeError> {
        self.claim_scope(definition, false)
    }

    /// The same for an administrator of a transit broker, who need not be in the parent.
    pub fn declare_scope(
        &mut self,
        definition: &ScopeDefinition<'_>,
    ) -> Result<ScopeId, ScopeError> {
        self.need_transit()?;
        self.claim_scope(definition, true)
    }

    fn claim_scope(
        &mut self,
        definition: &ScopeDefinition<'_>,
        is_declared: bool,
    ) -> Result<ScopeId, ScopeError> {
        let since = self.claim_time();
        self.change_scopes(|scopes, buffer| {
            scopes.open_own(definition.encode(buffer)?, since, is_declared).ok_or(ScopeError::Full)
        })?;
        Ok(ScopeId::of(definition.path))
    }

    /// Gives up a scope. Unless it has another owner, its members have to leave it and its subscopes.
    pub fn close_scope(&mut self, id: ScopeId) -> Result<(), UnknownId> {
        self.change_scopes(|scopes, _| scopes.close_own(id).ok_or(ScopeError::Off))
            .map_err(|_| UnknownId)
    }

    /// What has come of a scope that was opened or declared here.
    pub fn scope_standing(&self, id: ScopeId) -> Result<ScopeStanding<'_>, UnknownId> {
        self.scoping.get().and_then(|scopes| scopes.standing(id)).ok_or(UnknownId)
    }

    /// The ids and paths of the scopes that were opened or declared here, in force or not.
    pub fn own_scopes(&self) -> impl Iterator<Item = (ScopeId, Text<'_>)> {
        self.scoping.get().into_iter().flat_map(Scopes::own_scopes)
    }

    /// A request that [`Event::JoinAsked`](crate::Event) has named, until it is decided.
    pub fn join_request(&self, id: JoinRequestId) -> Result<JoinRequest<'_>, UnknownId> {
        self.scoping.get().and_then(|scopes| scopes.request(id)).ok_or(UnknownId)
    }

    /// Approves a request, or denies it with a reason, which is cut to fit a frame.
    pub fn decide_join(
        &mut self,
        id: JoinRequestId,
        decision: Result<(), &str>,
    ) -> Result<(), UnknownId> {
        let reason = decision.err().map(Text::from);
        self.change_scopes(|scopes, _| scopes.decide(id, reason).ok_or(ScopeError::Off))
            .map_err(|_| UnknownId)
    }

    /// A component that asks to join a scope that was opened here or, if that keeps a roster, has left
    /// it. It is given again until [`decide_join`](Self::decide_join) or
    /// [`dismiss_member`](Self::dismiss_member) has its id.
    #[cfg(feature = "components")]
    pub fn poll_roster(&mut self, scope: ScopeId) -> Option<crate::RosterChange<'_>> {
        self.scoping.0.as_mut()?.scopes.poll_roster(scope)
    }

    /// Forgets a member that has left.
    #[cfg(feature = "components")]
    pub fn dismiss_member(&mut self, id: JoinRequestId) -> Result<(), UnknownId> {
        self.change_scopes(|scopes, _| scopes.forget_leaver(id).ok_or(ScopeError::Off))
            .map_err(|_| UnknownId)
    }

    /// Lets mappings call a function here. Every transit broker in a scope's overlay needs those of
    /// that scope.
    pub fn add_mapper(&mut self, mapper: &'m dyn Mapper) -> Result<(), ScopeError> {
        self.need_transit()?;
        self.change_scopes(|scopes, _| match scopes.mapper(mapper.name().into()) {
            Some(_) => Err(ScopeError::NameTaken),
            None => scopes.add_mapper(mapper).then_some(()).ok_or(ScopeError::Full),
        })
    }

    /// The scopes that it knows, in no order. A transit broker knows those at the top, and the
    /// subscopes of those whose overlays it is in. A leaf knows those that it is a member of.
    pub fn scopes(&self) -> impl Iterator<Item = ScopeInfo<'_>> {
        self.scoping.get().into_iter().flat_map(|scopes| scopes.survey())
    }

    /// What a link of a transit broker is to a scope.
    pub fn reach(&self, scope: ScopeId, link: LinkId) -> Result<Reach, UnknownId> {
        let slot = self.link_slot(link)?;
        Ok(self.scoping.get().map_or(Reach::Outside, |scopes| scopes.reach(scope, slot + 1)))
    }

    /// The start of the path of the scope that [`Event::ScopeOverflow`](crate::Event) has last named.
    pub fn overflowed_scope(&self) -> Text<'_> {
        self.scoping.get().map_or(Text(&[]), Scopes::overflowed)
    }
}
