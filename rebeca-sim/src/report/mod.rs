//! The outcomes of a scenario's runs as a table, as CSV and as plots.

mod files;
mod plot;
mod table;

use std::ptr;

use crate::measure::Measure;
use crate::run::{Outcome, Run};
use crate::scenario::{Case, Scenario};

/// Runs of one scenario, with their outcomes. It displays as a table.
#[derive(Debug)]
pub struct Report<'s> {
    scenario: &'s Scenario,
    runs: Vec<(Run<'s>, Outcome)>,
}

/// The runs of one case, which differ in their seeds.
#[derive(Clone, Copy)]
struct Repeats<'r>(&'r [(Run<'r>, Outcome)]);

impl<'s> Report<'s> {
    /// A report of some or all of [`Scenario::runs`], in that order.
    pub fn new(scenario: &'s Scenario, runs: Vec<(Run<'s>, Outcome)>) -> Self {
        Self { scenario, runs }
    }

    fn cases(&self) -> Vec<Repeats<'_>> {
        self.runs.chunk_by(|a, b| ptr::eq(a.0.case, b.0.case)).map(Repeats).collect()
    }

    /// Those that the scenario asks for, or else the `usual` ones.
    fn measures<'m>(&'m self, usual: &'m [Measure]) -> &'m [Measure] {
        if self.scenario.measures.is_empty() { usual } else { &self.scenario.measures }
    }
}

impl<'r> Repeats<'r> {
    fn case(self) -> &'r Case {
        self.0[0].0.case
    }

    fn variant(self) -> &'r str {
        self.0[0].0.variant().unwrap_or_default()
    }

    /// The least, the mean and the greatest.
    fn spread(self, figure: impl Fn(&Outcome) -> f64) -> [f64; 3] {
        let figures = || self.0.iter().map(|(_, outcome)| figure(outcome));
        let mean = figures().sum::<f64>() / self.0.len() as f64;
        [figures().fold(f64::MAX, f64::min), mean, figures().fold(f64::MIN, f64::max)]
    }

    fn mean(self, measure: Measure) -> f64 {
        self.spread(|outcome| outcome.figure(measure))[1]
    }
}

/// A figure for people: whole if it is or is large, and otherwise with three digits or so.
fn rounded(figure: f64) -> String {
    let decimals = match figure {
        _ if figure.fract() == 0.0 || figure >= 100.0 => 0,
        10.0.. => 1,
        0.1.. => 2,
        _ => 3,
    };
    format!("{figure:.decimals$}")
}
