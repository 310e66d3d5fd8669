//! Giving a broker's program its vocabulary and its context.

use crate::broker::Broker;
use crate::concept::{Concept, ConceptError, ConceptFault, Conversion, Vocabulary};

type Outcome<'a> = Result<(), ConceptError<'a>>;

/// Each of these calls that fails has changed nothing, except with [`ConceptFault::Outdated`]. After any
/// other, the subscriptions whose filters it bears on move as in [`resubscribe`](Self::resubscribe).
impl<'m> Broker<'m> {
    fn change_vocabulary<'a>(
        &mut self,
        change: impl FnOnce(&mut Vocabulary<'m>) -> Outcome<'a>,
    ) -> Outcome<'a> {
        change(&mut self.concepts.state.as_mut().ok_or(ConceptFault::Full.of(b""))?.vocabulary)?;
        self.follow_vocabulary()
    }

    #[inline(never)]
    pub(super) fn follow_vocabulary(&mut self) -> Outcome<'static> {
        #[cfg(all(feature = "components", feature = "scopes"))]
        self.note_edition();
        #[cfg(feature = "scopes")]
        self.read_context();
        let renewed = self.renew_all();
        self.settle();
        renewed.map_err(|limit| ConceptFault::Outdated(limit).of(b""))
    }

    /// Has the program publish an attribute in a unit, and subscribe to it and get it in that. With
    /// `None`, the unit is that of its scopes again, or else that of the concept.
    pub fn use_unit<'a>(&mut self, name: &'a str, unit: Option<&'a str>) -> Outcome<'a> {
        self.change_vocabulary(|it| it.use_unit(name.as_bytes(), unit.map(str::as_bytes)))
    }

    /// Defines a concept, or defines it anew.
    pub fn define_concept<'a>(&mut self, concept: &Concept<'a, '_>) -> Outcome<'a> {
        self.change_vocabulary(|it| it.define_concept(concept))
    }

    /// Has an attribute called `synonym` count as one called `name`.
    pub fn add_synonym<'a>(&mut self, name: &'a str, synonym: &'a str) -> Outcome<'a> {
        self.change_vocabulary(|it| it.add_synonym(name.as_bytes(), synonym.as_bytes()))
    }

    /// Has `synonym`, as a value of the attribute `name`, count as `term`. Both are paths, as types are,
    /// and what lies below the one lies below the other.
    pub fn add_term<'a>(&mut self, name: &'a str, term: &'a str, synonym: &'a str) -> Outcome<'a> {
        self.change_vocabulary(|it| {
            it.add_term(name.as_bytes(), term.as_bytes(), synonym.as_bytes())
        })
    }

    /// Defines a unit in which a value is `value * scale + offset` of its base, or gives it other numbers.
    /// One without a base starts a dimension, and its numbers do not count.
    pub fn define_unit<'a>(
        &mut self,
        name: &'a str,
        base: Option<&'a str>,
        scale: f64,
        offset: f64,
    ) -> Outcome<'a> {
        let (name, base) = (name.as_bytes(), base.map(str::as_bytes));
        self.change_vocabulary(|it| it.define_unit(name, base, [scale, offset]))
    }

    /// Says what one of a currency is worth, in the same reference for all. It overrides a scope's rate.
    pub fn set_rate<'a>(&mut self, currency: &'a str, rate: f64) -> Outcome<'a> {
        self.change_vocabulary(|it| it.set_rate(currency.as_bytes(), rate))
    }

    /// Defines a unit by a function.
    pub fn add_conversion(&mut self, conversion: &'static dyn Conversion) -> Outcome<'static> {
        self.change_vocabulary(|it| it.add_conversion(conversion))
    }

    /// Forgets all that these calls have said. The context of the program's scopes stays.
    pub fn clear_vocabulary(&mut self) -> Outcome<'static> {
        self.concepts.state.iter_mut().for_each(|state| state.vocabulary.clear());
        self.follow_vocabulary()
    }

    /// A value in another unit, exactly as a subscriber here would get it.
    pub fn convert<'a>(
        &self,
        value: f64,
        from: &'a str,
        to: &'a str,
    ) -> Result<f64, ConceptError<'a>> {
        let state = self.concepts.state.as_ref().ok_or(ConceptFault::Full.of(b""))?;
        state.vocabulary.convert(value, from.as_bytes(), to.as_bytes())
    }

    /// What [`Event::ConceptTrouble`](crate::Event) has last told of.
    pub fn concept_trouble(&self) -> Option<ConceptError<'_>> {
        let trouble = &self.concepts.state.as_ref()?.trouble;
        Some(trouble.fault?.of(&trouble.word))
    }

    /// How many notifications have come with a value that could not be converted.
    pub fn unconverted(&self) -> u64 {
        self.concepts.state.as_ref().map_or(0, |it| it.unconverted)
    }
}
