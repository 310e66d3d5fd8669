//! The sections of a vocabulary's file.

use std::collections::HashSet;
use std::ops::Range;

use rebeca_core::Limits;

use super::Step;
use crate::tables::{self, check_keys, named};
use crate::{
    DeTable, DeValue, Item, Outcome, Problem, one_or_more, problem, text, with_trial_broker,
};

/// A step, and where each of its words is written. The first is where it is as a whole.
pub(super) struct Placed(Step, Vec<(String, Range<usize>)>);

impl Placed {
    fn new<'a, 'i: 'a>(step: Step, items: impl IntoIterator<Item = &'a Item<'i>>) -> Self {
        let place =
            |it: &Item<'_>| (it.get_ref().as_str().unwrap_or_default().trim().into(), it.span());
        Self(step, items.into_iter().map(place).collect())
    }
}

fn number(item: &Item<'_>) -> Outcome<u64> {
    let number = match item.get_ref() {
        DeValue::Integer(it) => {
            i64::from_str_radix(it.as_str(), it.radix()).ok().map(|it| it as f64)
        }
        DeValue::Float(it) => it.as_str().parse().ok(),
        _ => None,
    };
    number.map(f64::to_bits).ok_or_else(|| problem(item, "expected a number, without quotes"))
}

fn word(item: &Item<'_>, example: &str) -> Outcome<String> {
    text(item, example).map(str::to_owned)
}

/// Each `[[kind]]` section, with its name. No two have the same.
fn sections<'a, 'i>(
    file: &'a DeTable<'i>,
    kind: &str,
    keys: &[&str],
) -> Outcome<Vec<(&'a DeTable<'i>, &'a Item<'i>)>> {
    let mut names = HashSet::new();
    let read = |section: &'a Item<'i>| {
        let table = tables::section(section, kind)?;
        check_keys(table, keys)?;
        let name =
            table.get("name").ok_or_else(|| problem(section, format!("a {kind} needs a name")))?;
        match names.insert(text(name, "temp")?) {
            true => Ok((table, name)),
            false => {
                Err(problem(name, format!("there is a {kind} of this name above; remove one")))
            }
        }
    };
    file.get(kind).map_or(&[][..], one_or_more).iter().map(read).collect()
}

fn unit(table: &DeTable<'_>, name: &Item<'_>) -> Outcome<Placed> {
    let [base, scale, offset] = ["base", "scale", "offset"].map(|key| table.get(key));
    if let (None, Some(item)) = (base, scale.or(offset)) {
        return Err(problem(item, "a scale or an offset needs a base, such as base = \"m\""));
    }
    let step = Step::Unit {
        name: word(name, "yd")?,
        base: base.map(|it| word(it, "m")).transpose()?,
        scale: scale.map_or(Ok(1f64.to_bits()), number)?,
        offset: offset.map_or(Ok(0), number)?,
    };
    Ok(Placed::new(step, [name].into_iter().chain(base)))
}

fn concept(table: &DeTable<'_>, item: &Item<'_>, steps: &mut Vec<Placed>) -> Outcome<()> {
    let name = || word(item, "temp");
    let list = |key| table.get(key).map_or(&[][..], one_or_more);
    let [unit, label, expected] = ["unit", "unit_attribute", "expected"].map(|key| table.get(key));
    if let Some(unit) = unit {
        let step = Step::Concept {
            name: name()?,
            unit: word(unit, "degC")?,
            unit_attribute: label.map(|it| word(it, "currency")).transpose()?,
            expected: list("expected").iter().map(|it| word(it, "degF")).collect::<Outcome<_>>()?,
        };
        steps
            .push(Placed::new(step, [item, unit].into_iter().chain(label).chain(list("expected"))));
    } else if let Some(item) = label.or(expected) {
        return Err(problem(item, "this needs the concept's unit, such as unit = \"degC\""));
    }
    for other in list("synonyms") {
        let step = Step::Synonym { name: name()?, synonym: word(other, "temperature")? };
        steps.push(Placed::new(step, [other, item]));
    }
    let terms = table.get("terms").map(|it| named(it, "{ \"vehicle/car\" = \"auto\" }"));
    for (term, synonyms) in terms.transpose()?.unwrap_or_default() {
        for other in one_or_more(synonyms) {
            let step =
                Step::Term { name: name()?, term: term.clone(), synonym: word(other, "auto")? };
            steps.push(Placed::new(step, [other, item]));
        }
    }
    Ok(())
}

/// Rates come first, then units and then concepts, each as they are written.
pub(super) fn steps(file: &DeTable<'_>) -> Outcome<Vec<Placed>> {
    check_keys(file, &["rates", "unit", "concept"])?;
    let mut steps = Vec::new();
    let rates = file.get("rates").map(|it| named(it, "{ EUR = 1, USD = 0.92 }"));
    for (currency, item) in rates.transpose()?.unwrap_or_default() {
        steps.push(Placed::new(Step::Rate { currency, rate: number(item)? }, [item]));
    }
    for (table, name) in sections(file, "unit", &["name", "base", "scale", "offset"])? {
        steps.push(unit(table, name)?);
    }
    let keys = ["name", "synonyms", "unit", "unit_attribute", "expected", "terms"];
    for (table, name) in sections(file, "concept", &keys)? {
        concept(table, name, &mut steps)?;
    }
    Ok(steps)
}

/// Makes sure that a broker with these limits takes them.
pub(super) fn check(steps: Vec<Placed>, limits: &Limits) -> Outcome<Vec<Step>> {
    let tried = with_trial_broker(limits, |broker| {
        steps.iter().try_for_each(|Placed(step, places)| {
            step.take(broker).map_err(|error| {
                let place = places.iter().find(|it| it.0 == error.word.as_str()).or(places.first());
                Problem {
                    span: place.map(|it| it.1.clone()).unwrap_or_default(),
                    what: error.to_string(),
                }
            })
        })
    });
    tried.map_err(|error| Problem { span: 0..0, what: error.to_string() })??;
    Ok(steps.into_iter().map(|it| it.0).collect())
}
