//! Looking words up.
//!
//! A *quantity* is a concept with a unit. Its *label* is the attribute that states the unit: its own name
//! and `.unit`, unless the concept has a label of its own.

use super::book::{Book, Kind, Line};
use super::unit::{BUILT_IN, Conversion, MAX_CONVERSIONS, MONEY, Measure, Outside, built_in};
use super::{ConceptError, ConceptFault};
use crate::encoding::Reader;
use crate::memory::{Block, Size};

/// The most bytes in a name, a term or a unit.
pub const MAX_WORD: usize = 120;

/// The most units on the way from one to the base of its dimension, with both.
pub(super) const MAX_CHAIN: usize = 7;

/// What follows a name in its label.
pub(super) const UNIT: &[u8] = b".unit";

/// A word, or a label.
pub(crate) type Word = heapless::Vec<u8, { MAX_WORD + UNIT.len() }>;

pub(crate) struct Vocabulary<'m> {
    pub(super) book: Book<'m>,
    pub(super) conversions: heapless::Vec<&'static dyn Conversion, MAX_CONVERSIONS>,
}

pub(super) struct Quantity<'a> {
    pub(super) own_label: Option<&'a [u8]>,
    /// That of a value without a label.
    pub(super) default: &'a [u8],
    /// The one that the program publishes and subscribes in.
    pub(super) unit: &'a [u8],
    /// Each behind its length.
    expected: &'a [u8],
}

/// The label of a value with this name. It is empty for a name that is too long to be a concept's.
pub(super) fn label(own: Option<&[u8]>, name: &[u8]) -> Word {
    let [start, end] = own.map_or([name, UNIT], |own| [own, b""]);
    let mut word = Word::new();
    if word.extend_from_slice(start).and_then(|()| word.extend_from_slice(end)).is_err() {
        word.clear();
    }
    word
}

/// As much of a text as a word may have.
pub(crate) fn start_of(text: &[u8]) -> &[u8] {
    crate::encoding::start_of(text, MAX_WORD)
}

/// What follows `start` in a path that is it or lies below it.
pub(super) fn below<'a>(path: &'a [u8], start: &[u8]) -> Option<&'a [u8]> {
    path.strip_prefix(start).filter(|rest| matches!(rest.first(), None | Some(b'/')))
}

fn number(reader: &mut Reader<'_>) -> Option<f64> {
    Some(f64::from_le_bytes(reader.bytes(8)?.try_into().ok()?))
}

impl<'m> Vocabulary<'m> {
    pub(crate) fn size(bytes: u32) -> Size {
        Book::size(bytes)
    }

    pub(crate) fn new(block: &mut Block<'m>, bytes: u32) -> Self {
        Self { book: Book::new(block, bytes), conversions: heapless::Vec::new() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.book.is_empty()
    }

    pub(crate) fn bytes_used(&self) -> u32 {
        self.book.heap.used() as u32
    }

    /// The concept that a name stands for, which is itself unless it is a synonym.
    pub(super) fn concept<'a>(&'a self, name: &'a [u8]) -> &'a [u8] {
        self.book.value(Kind::Synonym, name).unwrap_or(name)
    }

    /// A concept's own name, and then its synonyms.
    pub(super) fn names<'a>(&'a self, concept: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        core::iter::once(concept).chain(self.book.under(Kind::Name, concept).map(|it| it.second))
    }

    /// The synonyms of a concept's values, each with its term.
    pub(super) fn terms<'a>(&'a self, concept: &'a [u8]) -> impl Iterator<Item = [&'a [u8]; 2]> {
        self.book.under(Kind::Term, concept).map(|it| [it.second, it.value])
    }

    /// A value in the common terms, as two pieces, if it starts with a synonym. The longest one counts.
    pub(super) fn common<'a>(&'a self, concept: &[u8], value: &'a [u8]) -> Option<[&'a [u8]; 2]> {
        let is_end = |&at: &usize| matches!(value.get(at), None | Some(b'/'));
        (1..=value.len().min(MAX_WORD)).rev().filter(is_end).find_map(|at| {
            Some([self.book.get((Kind::Term, concept, &value[..at]))?, &value[at..]])
        })
    }

    /// The quantity as the vocabulary alone has it.
    pub(super) fn defined(&self, concept: &[u8]) -> Option<Quantity<'_>> {
        let mut reader = Reader(self.book.value(Kind::Concept, concept)?);
        let (default, own_label) = (reader.prefixed()?, reader.prefixed()?);
        let own_label = Some(own_label).filter(|it| !it.is_empty());
        Some(Quantity { own_label, default, unit: default, expected: reader.0 })
    }

    /// A name for which the program or its scopes have chosen a unit is a quantity too.
    pub(super) fn quantity(&self, concept: &[u8]) -> Option<Quantity<'_>> {
        let defined = self.defined(concept);
        let (own_label, expected) =
            defined.as_ref().map_or((None, &[][..]), |it| (it.own_label, it.expected));
        let label = label(own_label, concept);
        let [chosen, imposed] =
            [Kind::Choice, Kind::ScopeChoice].map(|it| self.book.value(it, &label));
        let default = defined.map(|it| it.default).or(imposed).or(chosen)?;
        Some(Quantity { own_label, default, unit: chosen.or(imposed).unwrap_or(default), expected })
    }

    /// The name of the quantity whose label this is, unless that has one of its own.
    pub(super) fn labeled<'a>(&self, name: &'a [u8]) -> Option<&'a [u8]> {
        let stem = name.strip_suffix(UNIT)?;
        self.quantity(self.concept(stem)).filter(|it| it.own_label.is_none()).map(|_| stem)
    }

    pub(super) fn is_label(&self, name: &[u8]) -> bool {
        self.labeled(name).is_some() || self.book.has(Kind::Label, name)
    }

    /// Whether an attribute of this name may be another one after translation, or have another value.
    pub(crate) fn touches(&self, name: &[u8]) -> bool {
        [Kind::Synonym, Kind::Name, Kind::Term].into_iter().any(|kind| self.book.has(kind, name))
            || self.quantity(name).is_some()
            || self.is_label(name)
    }

    pub(super) fn function(&self, unit: &[u8]) -> Option<&'static dyn Conversion> {
        self.conversions.iter().copied().find(|it| it.unit().as_bytes() == unit)
    }

    /// A unit's base, which for that of a dimension is itself, and its scale and offset.
    pub(super) fn step(&self, unit: &[u8]) -> Option<(&[u8], f64, f64)> {
        built_in(unit).or_else(|| {
            let reader = &mut Reader(self.book.value(Kind::Unit, unit)?);
            let (scale, offset) = (number(reader)?, number(reader)?);
            Some((reader.0, scale, offset))
        })
    }

    /// Three capital letters are a currency even before they have a rate, which is then NaN.
    fn rate(&self, currency: &[u8]) -> Option<f64> {
        let is_code = currency.len() == 3 && currency.iter().all(u8::is_ascii_uppercase);
        let mut rates = [Kind::Rate, Kind::ScopeRate].into_iter();
        let rate = rates.find_map(|kind| number(&mut Reader(self.book.value(kind, currency)?)));
        rate.or(is_code.then_some(f64::NAN))
    }

    pub(super) fn measure<'a>(&'a self, name: &'a [u8]) -> Option<Measure<'a>> {
        let function = self.function(name);
        let mut unit = function.map_or(name, |it| it.base().as_bytes());
        let mut it = Measure { name, dimension: MONEY, function, scale: 1.0, offset: 0.0 };
        for _ in 0..MAX_CHAIN {
            let (base, scale, offset) = match self.step(unit) {
                Some((base, ..)) if base == unit => return Some(Measure { dimension: base, ..it }),
                Some(step) => step,
                None => (MONEY, self.rate(unit)?, 0.0),
            };
            (unit, it.scale, it.offset) = (base, it.scale * scale, it.offset * scale + offset);
            if base == MONEY {
                return Some(it);
            }
        }
        None
    }

    /// The measures of two units of one dimension.
    pub(super) fn measures<'a>(
        &'a self,
        from: &'a [u8],
        to: &'a [u8],
    ) -> Result<[Measure<'a>; 2], ConceptError<'a>> {
        let measure = |unit| self.measure(unit).ok_or(ConceptFault::UnknownUnit.of(unit));
        match [measure(from)?, measure(to)?] {
            both if both[0].dimension == both[1].dimension => Ok(both),
            _ => Err(ConceptFault::OtherDimension.of(from)),
        }
    }

    /// `None` if the value is the same in both units.
    pub(super) fn change<'a>(
        &'a self,
        value: f64,
        from: &'a [u8],
        to: &'a [u8],
    ) -> Result<Option<f64>, ConceptError<'a>> {
        let both = self.measures(from, to)?;
        let [from, to] = &both;
        if from.is_same(to) || value.is_nan() {
            return Ok(None);
        } else if let Some(currency) = both.iter().find(|it| it.scale.is_nan()) {
            return Err(ConceptFault::NoRate.of(currency.name));
        }
        let result = Some(from.convert(value, to, Outside::Unknown)).filter(|it| !it.is_nan());
        let culprit = if from.function.is_some() { from.name } else { to.name };
        result.map(Some).ok_or(ConceptFault::OutOfRange.of(culprit))
    }

    pub(crate) fn convert<'a>(
        &self,
        value: f64,
        from: &'a [u8],
        to: &'a [u8],
    ) -> Result<f64, ConceptError<'a>> {
        let changed = self.change(value, from, to);
        let changed =
            changed.map_err(|it| it.fault.of(if it.word.0 == from { from } else { to }))?;
        Ok(changed.unwrap_or(value))
    }

    /// Shows the units for which a filter on a quantity has an alternative: the default and the expected
    /// ones, or if none are expected, all of its dimension. It stops at the first `None`.
    pub(super) fn visit_expected(
        &self,
        quantity: &Quantity<'_>,
        visit: &mut dyn FnMut(&[Measure<'_>; 2]) -> Option<()>,
    ) -> Option<()> {
        let mut visit =
            |unit: &[u8]| self.measures(unit, quantity.unit).map_or(Some(()), |it| visit(&it));
        visit(quantity.default)?;
        let mut visit = |unit: &[u8]| if unit == quantity.default { Some(()) } else { visit(unit) };
        if !quantity.expected.is_empty() {
            let mut reader = Reader(quantity.expected);
            return core::iter::from_fn(|| reader.prefixed()).try_for_each(visit);
        }
        BUILT_IN.iter().flat_map(|rows| rows.iter()).try_for_each(|row| visit(row.0.as_bytes()))?;
        self.conversions.iter().try_for_each(|it| visit(it.unit().as_bytes()))?;
        let all = |kind| self.book.from((kind, b"", b""));
        let is_in_force = |line: &Line<'_>| !self.book.has(Kind::Rate, line.first);
        let lines =
            all(Kind::Unit).chain(all(Kind::Rate)).chain(all(Kind::ScopeRate).filter(is_in_force));
        lines.map(|line| line.first).try_for_each(visit)
    }
}
