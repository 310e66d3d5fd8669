//! A component's context: its program's vocabulary, and the units that its attributes name.

use crate::broker::Broker;
use crate::component::problem::{Cause, Outcome, Problem};
use crate::concept::ConceptError;
use crate::notification::Attribute;

impl<'a> From<ConceptError<'a>> for Problem<'a> {
    fn from(error: ConceptError<'a>) -> Self {
        Cause::Concept(error.fault).about(error.word.as_str())
    }
}

pub(super) struct Units<'m> {
    attributes: &'m [Attribute<'m>],
    /// That of the vocabulary which the component's leaf has.
    edition: Option<u32>,
}

impl<'m> Units<'m> {
    pub(super) fn of(attributes: &'m [Attribute<'m>]) -> Self {
        Self { attributes, edition: None }
    }

    pub(super) fn is_outdated(&self, program: &Broker<'_>) -> bool {
        self.edition != Some(program.vocabulary_edition())
    }

    /// Brings the component's own leaf up to date.
    pub(super) fn follow(&mut self, leaf: &mut Broker<'_>, program: &Broker<'_>) -> Outcome<'m> {
        if !self.is_outdated(program) {
            return Ok(());
        }
        self.edition = Some(program.vocabulary_edition());
        Ok(leaf.adopt_units(Some(program), self.attributes)?)
    }

    /// For components that share the membership of their program.
    pub(super) fn impose(&self, program: &mut Broker<'_>) -> Outcome<'m> {
        Ok(program.adopt_units(None, self.attributes)?)
    }
}
