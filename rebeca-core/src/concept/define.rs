//! Adding to a vocabulary. What is refused changes nothing.

use super::ConceptFault::*;
use super::book::Kind;
use super::unit::{Conversion, built_in};
use super::vocabulary::{MAX_CHAIN, MAX_WORD, UNIT, Vocabulary, Word, below, label};
use super::{ConceptError, ConceptFault};
use crate::encoding::Writer;
use crate::filter::is_type;

/// An attribute whose values have a unit.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Concept<'a, 'l> {
    /// The attribute's name.
    pub name: &'a str,
    /// The unit of a value that states none, and of a program that has chosen none.
    pub unit: &'a str,
    /// The attribute that states a value's unit, in place of its name and `.unit`. Concepts may share it.
    pub unit_attribute: Option<&'a str>,
    /// The other units that publishers use; by default all of the dimension. Fewer make filters shorter.
    /// Values in the rest are converted too, but not filtered at their source.
    pub expected: &'l [&'a str],
}

impl<'a> Concept<'a, '_> {
    /// One with this name and unit.
    pub const fn new(name: &'a str, unit: &'a str) -> Self {
        Self { name, unit, unit_attribute: None, expected: &[] }
    }
}

type Outcome<'a> = Result<(), ConceptError<'a>>;

pub(super) fn require(holds: bool, fault: ConceptFault, word: &[u8]) -> Outcome<'_> {
    if holds { Ok(()) } else { Err(fault.of(word)) }
}

fn check_word(word: &[u8]) -> Outcome<'_> {
    require((1..=MAX_WORD).contains(&word.len()), BadWord, word)
}

fn is_scale(number: f64) -> bool {
    number.is_normal() && number > 0.0
}

impl Vocabulary<'_> {
    /// A name that can have a meaning, since it is no label.
    fn check_name<'a>(&self, name: &'a [u8]) -> Outcome<'a> {
        check_word(name)?;
        require(!name.ends_with(UNIT) && !self.book.has(Kind::Label, name), Taken, name)
    }

    fn check_concept<'a>(&self, name: &'a [u8]) -> Outcome<'a> {
        self.check_name(name)?;
        require(!self.book.has(Kind::Synonym, name), Taken, name)
    }

    /// That `unit` is known, and measures the same as `like`, which is known.
    fn check_unit<'a>(&self, unit: &'a [u8], like: &[u8]) -> Outcome<'a> {
        self.measures(unit, like).map(drop).map_err(|error| error.fault.of(unit))
    }

    fn is_fixed_unit(&self, name: &[u8]) -> bool {
        built_in(name).is_some() || self.function(name).is_some()
    }

    /// That nothing defines a unit of this name, and nothing takes it for a currency.
    fn check_new_unit<'a>(&self, name: &'a [u8]) -> Outcome<'a> {
        check_word(name)?;
        let all = |kind| self.book.from((kind, b"", b""));
        let is_in_use = || {
            all(Kind::Unit).any(|line| self.step(line.first).is_some_and(|it| it.0 == name))
                || all(Kind::Concept)
                    .any(|it| self.defined(it.first).is_some_and(|it| it.unit == name))
                || all(Kind::Choice).any(|line| line.value == name)
                || self.conversions.iter().any(|it| it.base().as_bytes() == name)
        };
        let is_taken = self.is_fixed_unit(name)
            || [Kind::Unit, Kind::Rate].into_iter().any(|kind| self.book.has(kind, name))
            || (self.measure(name).is_some() && is_in_use());
        require(!is_taken, Taken, name)
    }

    fn check_base<'a>(&self, name: &[u8], base: &'a [u8]) -> Outcome<'a> {
        let measure = self.measure(base).ok_or(UnknownUnit.of(base))?;
        let next = |&unit: &&[u8]| self.step(unit).map(|it| it.0).filter(|&it| it != unit);
        let length = core::iter::successors(Some(base), next).take(MAX_CHAIN).count();
        require(measure.function.is_none() && base != name && length < MAX_CHAIN, BadBase, base)
    }

    pub(crate) fn define_unit<'a>(
        &mut self,
        name: &'a [u8],
        base: Option<&'a [u8]>,
        [scale, offset]: [f64; 2],
    ) -> Outcome<'a> {
        match self.step(name).filter(|_| built_in(name).is_none()) {
            Some((before, ..)) => require(before == base.unwrap_or(name), Taken, name)?,
            None => self.check_new_unit(name)?,
        }
        base.map_or(Ok(()), |base| self.check_base(name, base))?;
        require(base.is_none() || (is_scale(scale) && offset.is_finite()), BadNumber, name)?;
        let value = |writer: &mut Writer<'_>| {
            [scale, offset].iter().for_each(|it| writer.bytes(&it.to_le_bytes()));
            writer.bytes(base.unwrap_or(name));
        };
        self.book.put((Kind::Unit, name, b""), &value).ok_or(Full.of(name))
    }

    pub(super) fn put_rate<'a>(
        &mut self,
        kind: Kind,
        currency: &'a [u8],
        rate: f64,
    ) -> Outcome<'a> {
        check_word(currency)?;
        let is_taken = self.is_fixed_unit(currency) || self.book.has(Kind::Unit, currency);
        require(!is_taken, Taken, currency)?;
        require(is_scale(rate), BadNumber, currency)?;
        let put = self.book.put((kind, currency, b""), &|it| it.bytes(&rate.to_le_bytes()));
        put.ok_or(Full.of(currency))
    }

    pub(crate) fn set_rate<'a>(&mut self, currency: &'a [u8], rate: f64) -> Outcome<'a> {
        self.put_rate(Kind::Rate, currency, rate)
    }

    pub(crate) fn add_conversion(
        &mut self,
        conversion: &'static dyn Conversion,
    ) -> Outcome<'static> {
        let name = conversion.unit().as_bytes();
        self.check_new_unit(name)?;
        self.check_base(name, conversion.base().as_bytes())?;
        let is_fine = conversion.range().is_none_or(|range| {
            let (least, most) = range.into_inner();
            least < most && [least, most].iter().all(|&end| !conversion.to_base(end).is_nan())
        });
        require(is_fine, BadNumber, name)?;
        self.conversions.push(conversion).map_err(|_| TooManyConversions.of(name))
    }

    pub(crate) fn define_concept<'a>(&mut self, concept: &Concept<'a, '_>) -> Outcome<'a> {
        let (name, unit) = (concept.name.as_bytes(), concept.unit.as_bytes());
        let own_label = concept.unit_attribute.map(str::as_bytes);
        self.check_concept(name)?;
        self.check_unit(unit, unit)?;
        concept.expected.iter().try_for_each(|it| self.check_unit(it.as_bytes(), unit))?;
        if let Some(label) = own_label {
            check_word(label)?;
            let is_free = label != name && !label.ends_with(UNIT) && !self.touches(label);
            require(is_free || self.book.has(Kind::Label, label), Taken, label)?;
            let is_like =
                |other| other == name || self.defined(other).is_none_or(|it| it.unit == unit);
            require(
                self.book.under(Kind::Label, label).all(|it| is_like(it.second)),
                Unlike,
                label,
            )?;
        }
        let before = label(self.defined(name).and_then(|it| it.own_label), name);
        let is_moved = before != label(own_label, name);
        let chosen = |label: &[u8]| self.book.value(Kind::Choice, label);
        let suits =
            chosen(&label(own_label, name)).is_none_or(|it| self.check_unit(it, unit).is_ok());
        require(suits && !(is_moved && chosen(&before).is_some()), Chosen, name)?;

        let value = |writer: &mut Writer<'_>| {
            writer.prefixed(unit);
            writer.prefixed(own_label.unwrap_or_default());
            concept.expected.iter().for_each(|it| writer.prefixed(it.as_bytes()));
        };
        let key = (Kind::Concept, name, &b""[..]);
        let put = match own_label {
            Some(label) => self.book.put_both(key, &value, (Kind::Label, label, name)),
            None => self.book.put(key, &value),
        };
        put.ok_or(Full.of(name))?;
        if is_moved {
            self.book.remove((Kind::Label, &before, name));
        }
        Ok(())
    }

    pub(crate) fn add_synonym<'a>(&mut self, name: &'a [u8], synonym: &'a [u8]) -> Outcome<'a> {
        self.check_concept(name)?;
        self.check_name(synonym)?;
        let is_known = self.book.value(Kind::Synonym, synonym) == Some(name);
        require(is_known || (synonym != name && !self.touches(synonym)), Taken, synonym)?;
        let (key, reverse) = ((Kind::Synonym, synonym, &b""[..]), (Kind::Name, name, synonym));
        self.book.put_both(key, &|it| it.bytes(name), reverse).ok_or(Full.of(synonym))
    }

    /// No term lies at or below a synonym, so what is in the common terms stays as it is.
    pub(crate) fn add_term<'a>(
        &mut self,
        name: &'a [u8],
        term: &'a [u8],
        synonym: &'a [u8],
    ) -> Outcome<'a> {
        self.check_concept(name)?;
        for word in [term, synonym] {
            check_word(word)?;
            require(is_type(word), BadTerm, word)?;
        }
        require(self.common(name, term).is_none(), Taken, term)?;
        let key = (Kind::Term, name, synonym);
        let later = self.book.from((Kind::Common, name, synonym));
        let later = later.take_while(|it| it.first == name && it.second.starts_with(synonym));
        let is_term =
            later.map(|it| it.second).chain([term]).any(|it| below(it, synonym).is_some());
        require(!is_term && self.book.get(key).is_none_or(|it| it == term), Taken, synonym)?;
        let put = self.book.put_both(key, &|it| it.bytes(term), (Kind::Common, name, term));
        put.ok_or(Full.of(synonym))
    }

    /// The label under which a choice for this name is kept.
    fn label_of(&self, name: &[u8]) -> Word {
        let concept = self.concept(name);
        label(self.defined(concept).and_then(|it| it.own_label), concept)
    }

    pub(super) fn choose<'a>(&mut self, kind: Kind, name: &'a [u8], unit: &'a [u8]) -> Outcome<'a> {
        self.check_name(name)?;
        let label = self.label_of(name);
        // A program may change its mind, and its scopes have to go with it.
        let chosen =
            self.book.value(Kind::Choice, &label).filter(|_| matches!(kind, Kind::ScopeChoice));
        let like = self.defined(self.concept(name)).map(|it| it.unit).or(chosen);
        self.check_unit(unit, like.unwrap_or(unit))?;
        self.book.put((kind, &label, b""), &|it| it.bytes(unit)).ok_or(Full.of(name))
    }

    pub(crate) fn use_unit<'a>(&mut self, name: &'a [u8], unit: Option<&'a [u8]>) -> Outcome<'a> {
        let Some(unit) = unit else {
            let label = self.label_of(name);
            self.book.remove((Kind::Choice, &label, b""));
            return Ok(());
        };
        self.choose(Kind::Choice, name, unit)
    }

    pub(crate) fn clear(&mut self) {
        self.book.remove_own();
        self.conversions.clear();
    }
}
