//! What a program is told about concepts: a vocabulary's file, and the units that it uses.

mod file;

use std::path::Path;

use rebeca_core::{Broker, Concept, ConceptError, ConceptFault, Limits};

use crate::tables::named;
use crate::{ConfigError, Item, Outcome, problem, text, with_trial_broker};

/// One call of a broker's. Numbers are their bits, so that they equal themselves.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Step {
    Rate { currency: String, rate: u64 },
    Unit { name: String, base: Option<String>, scale: u64, offset: u64 },
    Concept { name: String, unit: String, unit_attribute: Option<String>, expected: Vec<String> },
    Synonym { name: String, synonym: String },
    Term { name: String, term: String, synonym: String },
    Use { name: String, unit: String },
}

impl Step {
    fn take<'s>(&'s self, broker: &mut Broker<'_>) -> Result<(), ConceptError<'s>> {
        let number = |bits: &u64| f64::from_bits(*bits);
        let taken = match self {
            Self::Rate { currency, rate } => broker.set_rate(currency, number(rate)),
            Self::Unit { name, base, scale, offset } => {
                broker.define_unit(name, base.as_deref(), number(scale), number(offset))
            }
            Self::Concept { name, unit, unit_attribute, expected } => {
                let units: Vec<_> = expected.iter().map(String::as_str).collect();
                let mut concept = Concept::new(name, unit);
                (concept.unit_attribute, concept.expected) = (unit_attribute.as_deref(), &units);
                broker.define_concept(&concept)
            }
            Self::Synonym { name, synonym } => broker.add_synonym(name, synonym),
            Self::Term { name, term, synonym } => broker.add_term(name, term, synonym),
            Self::Use { name, unit } => broker.use_unit(name, Some(unit)),
        };
        // The step is taken all the same, and an event tells of that.
        match taken {
            Err(error) if matches!(error.fault, ConceptFault::Outdated(_)) => Ok(()),
            taken => taken,
        }
    }
}

/// A vocabulary, and the units that a program has chosen. A broker with the same limits takes it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Vocabulary(Vec<Step>);

impl Vocabulary {
    /// Reads a vocabulary's file. Every error has its line and column.
    pub fn load(path: &Path, limits: &Limits) -> Result<Self, ConfigError> {
        let text = crate::read(path)?;
        let steps = crate::parse(&text).and_then(|table| file::steps(&table));
        let checked = steps.and_then(|steps| file::check(steps, limits));
        checked.map(Self).map_err(|problem| problem.place(path.display(), &text))
    }

    /// Chooses the units of a table such as `{ temp = "degC" }`.
    #[doc(hidden)]
    pub fn use_units(&mut self, table: &Item<'_>, limits: &Limits) -> Outcome<()> {
        for (name, item) in named(table, "{ temp = \"degC\" }")? {
            let unit = text(item, "degC")?;
            (self.use_unit(&name, unit, limits))
                .map_err(|it| problem(item, format!("units.{name}: {it}")))?;
        }
        Ok(())
    }

    /// Chooses the unit of one attribute.
    pub fn use_unit(&mut self, name: &str, unit: &str, limits: &Limits) -> Result<(), ConfigError> {
        if self.0.iter().any(|step| matches!(step, Step::Use { name: other, .. } if other == name))
        {
            return Err(ConfigError("it has a unit already; remove one".into()));
        }
        let step = Step::Use { name: name.into(), unit: unit.into() };
        let tried = with_trial_broker(limits, |broker| {
            self.0
                .iter()
                .chain([&step])
                .try_for_each(|it| it.take(broker))
                .map_err(|it| it.to_string())
        });
        tried.unwrap_or_else(|it| Err(it.to_string())).map_err(ConfigError)?;
        self.0.push(step);
        Ok(())
    }

    /// Takes a broker that has this vocabulary to `new`. If only rates differ, nothing else is touched.
    /// After an error it has this one again.
    #[doc(hidden)]
    pub fn change(&mut self, new: &Self, broker: &mut Broker<'_>) -> Result<(), String> {
        let pairs = || self.0.iter().zip(&new.0).filter(|(old, new)| old != new);
        let is_rate = |pair: (&Step, &Step)| match pair {
            (Step::Rate { currency: old, .. }, Step::Rate { currency: new, .. }) => old == new,
            _ => false,
        };
        let taken = if self.0.len() == new.0.len() && pairs().all(is_rate) {
            pairs().try_for_each(|(_, step)| step.take(broker))
        } else {
            new.replace(broker)
        };
        let taken = taken.map_err(|error| error.to_string());
        match taken {
            Ok(()) => self.clone_from(new),
            Err(_) => _ = self.replace(broker),
        }
        taken
    }

    /// Gives a broker this vocabulary in the place of its own.
    fn replace(&self, broker: &mut Broker<'_>) -> Result<(), ConceptError<'_>> {
        // Subscriptions that lag behind are told of by an event.
        let _ = broker.clear_vocabulary();
        self.0.iter().try_for_each(|step| step.take(broker))
    }
}
