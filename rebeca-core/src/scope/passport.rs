//! A notification's whole way to a session's subscriber, taken at the broker where it enters.

use super::boundary::Boundary;
use super::mapping::{Mapping, Mappings};
use super::{Content, Journey, ScopeId, ScopeSet, Scopes, Stop, Workbench};
use crate::encoding::Writer;
use crate::wire::Passport;

impl Scopes<'_> {
    /// False if other brokers could not take a notification into the component's scopes.
    pub(crate) fn write_passport(&self, party: usize, writer: &mut Writer<'_>) -> bool {
        self.set_of(party).into_iter().flatten().all(|&slot| {
            let definition = self.definition(slot);
            writer.bytes(&self.scope(slot).id.bytes());
            writer.prefixed(definition.input.code());
            writer.prefixed(definition.entering.0);
            !definition.is_one_of_n && definition.entering.calls().next().is_none()
        })
    }

    /// What a notification is for the holder of a passport. Where a scope is known here, its present
    /// interface counts.
    pub(crate) fn cross_for<'a>(
        &self,
        journey: &Journey<'a>,
        passport: Passport<'_>,
        bench: &'a mut Workbench<'_>,
    ) -> Result<Content<'a>, Stop> {
        let is_shared =
            |slot: &u16| { passport }.any(|it| it.scope == self.scope(*slot).id.bytes());
        let shared: ScopeSet = journey.set.iter().copied().filter(is_shared).collect();
        self.cross(journey, &shared, bench).map_err(|stopped| stopped.2)?;
        for entrance in passport {
            let slot = self.directory.find(ScopeId::from_bytes(entrance.scope));
            match slot.filter(|&slot| self.directory.scopes[slot].is_usable()).map(|it| it as u16) {
                Some(slot) if shared.contains(&slot) => {}
                Some(slot) => self.pass(journey, slot, Boundary::In, bench)?,
                None if !entrance.input.matches(bench.current(journey.content).attributes) => {
                    return Err(Stop::Filter);
                }
                None => Mappings(entrance.mappings).try_for_each(|step| match step {
                    _ if matches!(step, Mapping::Call(_)) || !step.is_valid() => {
                        Err(Stop::Function)
                    }
                    _ => bench.edit(journey.content, &|attributes, to| step.apply(attributes, to)),
                })?,
            }
        }
        Ok(bench.current(journey.content))
    }
}
