//! Says what would become of a notification between two components, by the scopes that are known here.

use super::{Component, ScopeError, State};
use crate::broker::Broker;
use crate::notification::{Attributes, Text};
use crate::scope::{Boundary, Content, Definition, Journey, Refusal, Request, Stop};

/// Whether a notification is visible to a component.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Explanation<'a> {
    /// The publisher misses a mandatory scope.
    PublisherRefused(Refusal<'a>),
    /// The subscriber does.
    SubscriberRefused(Refusal<'a>),
    /// A boundary stops it.
    #[non_exhaustive]
    Stopped {
        /// The scope whose boundary that is.
        scope: Definition<'a>,
        /// Whether it was entering or leaving.
        boundary: Boundary,
        /// What stops it there.
        by: Stop,
    },
    /// It is, in this form.
    #[non_exhaustive]
    Visible {
        /// Its attributes after every mapping.
        attributes: Attributes<'a>,
        /// Its payload.
        payload: &'a [u8],
    },
}

impl Broker<'_> {
    /// The paths of the scopes that a component would be assigned here, if every owner approved.
    pub fn assignment<'a>(
        &'a mut self,
        component: &Component<'_>,
    ) -> Result<impl Iterator<Item = Text<'a>>, ScopeError> {
        let State { scopes, scratch, .. } = self.scoping.0.as_deref_mut().ok_or(ScopeError::Off)?;
        let request = component.encode(scratch.get_mut(0..self.limits.frame_bytes as usize))?;
        let scopes = &*scopes;
        let set = scopes.assign_freely(Request::read(Some(request))).set;
        Ok(set.into_iter().map(move |slot| scopes.definition(slot).path))
    }

    /// What would become of a notification between two components here, if every owner approved.
    pub fn explain<'a>(
        &'a mut self,
        [publisher, subscriber]: [&Component<'_>; 2],
        attributes: Attributes<'a>,
        payload: &'a [u8],
    ) -> Result<Explanation<'a>, ScopeError> {
        let State { scopes, scratch, benches: [bench, _], .. } =
            self.scoping.0.as_deref_mut().ok_or(ScopeError::Off)?;
        let (scopes, half) = (&*scopes, self.limits.frame_bytes as usize);
        let (one, other) = scratch.get_mut(0..2 * half).split_at_mut(half);
        let from = scopes.assign_freely(Request::read(Some(publisher.encode(one)?)));
        let to = scopes.assign_freely(Request::read(Some(subscriber.encode(other)?)));
        let journey = Journey::new(from.set, Content { attributes, payload });
        Ok(match (from.refusal, to.refusal) {
            (Some(refusal), _) => Explanation::PublisherRefused(refusal),
            (_, Some(refusal)) => Explanation::SubscriberRefused(refusal),
            _ => match scopes.cross(&journey, &to.set, bench) {
                Ok(Content { attributes, payload }) => Explanation::Visible { attributes, payload },
                Err((slot, boundary, by)) => {
                    Explanation::Stopped { scope: scopes.definition(slot), boundary, by }
                }
            },
        })
    }
}
