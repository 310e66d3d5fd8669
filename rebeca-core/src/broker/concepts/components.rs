//! Concepts for components. One with a leaf of its own has a copy of its program's vocabulary there.

use crate::broker::Broker;
use crate::concept::{ConceptError, ConceptFault};
use crate::notification::Attribute;

impl Broker<'_> {
    /// Naming their links has the program give the leaves a turn.
    pub(super) fn note_edition(&mut self) {
        self.concepts.state.iter_mut().for_each(|it| it.edition = it.edition.wrapping_add(1));
        for slot in self.greeted.iter().filter(|&slot| self.links[slot].is_inner) {
            self.routing.ready.insert(slot);
        }
    }

    /// It changes whenever the vocabulary does.
    pub(crate) fn vocabulary_edition(&self) -> u32 {
        self.concepts.state.as_ref().map_or(0, |it| it.edition)
    }

    /// Takes the vocabulary of `program`, if that is given, and then the units that a component's
    /// attributes name. What is wrong is also told by an event.
    pub(crate) fn adopt_units<'a>(
        &mut self,
        program: Option<&Broker<'_>>,
        attributes: &[Attribute<'a>],
    ) -> Result<(), ConceptError<'a>> {
        let Some(state) = &mut self.concepts.state else {
            let named = attributes.iter().find(|it| it.name.0.ends_with(b".unit"));
            return named.map_or(Ok(()), |it| Err(ConceptFault::Full.of(it.name.0)));
        };
        let theirs = program.and_then(|it| it.concepts.state.as_ref());
        let copied = theirs.map_or(Ok(()), |it| state.vocabulary.copy(&it.vocabulary));
        let outcome = copied.and(state.vocabulary.use_units(attributes));
        outcome.unwrap_or_else(|error| state.trouble.note(error));
        _ = self.follow_vocabulary();
        outcome
    }
}
