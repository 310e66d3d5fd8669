//! The contexts that attributes give: `NAME.unit` of a scope or a component, and `CURRENCY.rate` of a scope.

use super::ConceptError;
use super::ConceptFault::{Ambiguous, BadNumber, UnknownUnit};
use super::book::Kind;
use super::vocabulary::{UNIT, Vocabulary, Word};
use crate::notification::{Text, Value};
use crate::scope::{ScopeSet, Scopes};

const RATE: &[u8] = b".rate";

impl Vocabulary<'_> {
    /// Forgets the context of the scopes.
    pub(crate) fn leave_context(&mut self) {
        self.book.remove_context();
    }

    /// Takes that of these scopes. What is wrong with it is left out, and shown to `report`.
    pub(crate) fn enter_context(
        &mut self,
        scopes: &Scopes<'_>,
        set: &ScopeSet,
        report: &mut dyn FnMut(ConceptError<'_>),
    ) {
        // A unit may be a currency that has only a scope's rate.
        for is_rate in [true, false] {
            for name in scopes.attributes_in(set).flatten().map(|it| it.name) {
                let word = match is_rate {
                    true => name.0.strip_suffix(RATE).filter(|it| is_currency(it)).map(copy),
                    false => self.chosen_by(name.0),
                };
                let mut values = scopes.values(set, name);
                let (Some(word), Some(value)) = (word, values.next()) else { continue };
                let taken = match (value, is_rate) {
                    _ if values.next().is_some() => Err(Ambiguous.of(name.0)),
                    (Value::Double(rate), true) => self.put_rate(Kind::ScopeRate, &word, rate),
                    (Value::Integer(rate), true) => {
                        self.put_rate(Kind::ScopeRate, &word, rate as f64)
                    }
                    (_, true) => Err(BadNumber.of(name.0)),
                    (Value::Text(Text(unit)), _) => self.choose(Kind::ScopeChoice, &word, unit),
                    _ => Err(UnknownUnit.of(name.0)),
                };
                taken.unwrap_or_else(&mut *report);
            }
        }
    }

    /// Takes what another program has been told, in the place of what this one has.
    #[cfg(feature = "components")]
    pub(crate) fn copy(&mut self, other: &Vocabulary<'_>) -> Result<(), ConceptError<'static>> {
        self.conversions.clone_from(&other.conversions);
        self.book.copy_own(&other.book).ok_or(super::ConceptFault::Full.of(b""))
    }

    /// Chooses the units that a component's attributes name. An error has the attribute's name.
    #[cfg(feature = "components")]
    pub(crate) fn use_units<'a>(
        &mut self,
        attributes: &[crate::Attribute<'a>],
    ) -> Result<(), ConceptError<'a>> {
        attributes.iter().try_for_each(|it| match (self.chosen_by(it.name.0), it.value) {
            (Some(name), Value::Text(unit)) => {
                self.choose(Kind::Choice, &name, unit.0).map_err(|error| error.fault.of(it.name.0))
            }
            (Some(_), _) => Err(UnknownUnit.of(it.name.0)),
            (None, _) => Ok(()),
        })
    }

    /// A concept whose unit an attribute of this name chooses.
    fn chosen_by(&self, attribute: &[u8]) -> Option<Word> {
        let labeled = self.book.under(Kind::Label, attribute).next().map(|line| line.second);
        labeled.or(attribute.strip_suffix(UNIT)).map(copy)
    }
}

/// One that is too long becomes empty, which is refused as well.
fn copy(word: &[u8]) -> Word {
    Word::from_slice(word).unwrap_or_default()
}

/// It tells `USD.rate` from `sample.rate`.
fn is_currency(name: &[u8]) -> bool {
    name.len() >= 3 && name.iter().all(u8::is_ascii_uppercase)
}
