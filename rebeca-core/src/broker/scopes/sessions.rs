//! What scopes mean for sessions.

use super::{Scoping, State};
use crate::encoding::Writer;
use crate::scope::{Content, Journey, Kind, ScopeSet, Stop};
use crate::session::{Sight, Verdict};
use crate::wire::{Carried, Passport};

fn journey<'a>(state: &State<'_>, party: usize, carried: &Carried<'a>) -> Option<Journey<'a>> {
    let content = Content { attributes: carried.attributes, payload: carried.payload };
    match state.scopes.is_at_work {
        true => state.scopes.journey(party, carried.envelope.hop_extensions, content),
        false => Some(Journey::new(ScopeSet::new(), content)),
    }
}

impl Scoping<'_> {
    /// Writes the scopes of a component that opens a session.
    pub(in crate::broker) fn stamp(
        &self,
        party: usize,
        writer: &mut Writer<'_>,
    ) -> Result<(), Verdict> {
        match self.get().filter(|it| it.is_at_work) {
            Some(scopes) if !scopes.is_active(party) => Err(Verdict::Pending),
            Some(scopes) if !scopes.write_passport(party, writer) => Err(Verdict::Unsupported),
            _ => Ok(()),
        }
    }

    /// Whether a component is to be assigned its scopes anew.
    pub(in crate::broker) fn is_due(&self, party: usize) -> bool {
        self.get().is_some_and(|it| it.is_at_work && it.is_due(party))
    }

    /// Whether what comes from a party may be mapped on its way to a session. `None` if it is a
    /// component that may not publish.
    pub(in crate::broker) fn may_map(&self, party: usize) -> Option<bool> {
        let Some(scopes) = self.get().filter(|it| it.is_at_work) else { return Some(false) };
        Some(match scopes.kind(party) {
            Kind::Component { .. } => {
                !scopes.mapping_out(scopes.set_of(party)?).is_empty() || scopes.maps_in()
            }
            _ => scopes.has_mappings(),
        })
    }

    /// A notification from a party as the holder of a passport gets it.
    pub(in crate::broker) fn present<'a>(
        &'a mut self,
        party: usize,
        carried: &Carried<'a>,
        passport: Passport<'_>,
    ) -> Sight<'a> {
        let state =
            self.0.as_deref_mut().filter(|it| it.scopes.is_at_work || !passport.0.is_empty());
        let Some(state) = state else { return Sight::without_scopes(carried, passport) };
        let Some(journey) = journey(state, party, carried) else { return Sight::Hidden };
        let State { scopes, benches: [bench, _], record, .. } = state;
        match scopes.cross_for(&journey, passport, bench) {
            Ok(content) if core::ptr::eq(content.attributes.0, carried.attributes.0) => {
                Sight::Seen(*carried)
            }
            Ok(content) => (carried.envelope.wrap(content.attributes, content.payload, record))
                .map_or(Sight::TooLarge, Sight::Seen),
            Err(Stop::TooLarge) => Sight::TooLarge,
            Err(_) => Sight::Hidden,
        }
    }
}
