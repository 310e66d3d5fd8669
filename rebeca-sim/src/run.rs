//! One run of a scenario, and what comes of it.

use std::fmt;
use std::panic::{self, AssertUnwindSafe};

use crate::measure::{Figures, Measure};
use crate::model::{Rule, Violation};
use crate::recorder::{Listener, Recorder};
use crate::scenario::Case;
use crate::time::{Micros, Seconds};
use crate::world::{Halt, World};

/// One variant of a scenario at one point of its sweep, with one seed. It always goes the same way.
#[derive(Clone, Copy, Debug)]
pub struct Run<'s> {
    pub(crate) case: &'s Case,
    pub(crate) seed: u64,
}

/// Why a run cannot go on: its scenario asks for more than a broker or the simulator has room for,
/// or names what is not there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunError(String);

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for RunError {}

impl<'s> Run<'s> {
    /// Its seed.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The name of its variant, if the scenario has any.
    pub fn variant(&self) -> Option<&'s str> {
        self.case.variant.as_deref()
    }

    /// Its point of the sweep, from 1, if the scenario has one.
    pub fn point(&self) -> Option<usize> {
        self.case.point
    }

    /// Simulates and checks it.
    pub fn execute(&self) -> Result<Outcome, RunError> {
        self.observed(&mut |_, _| {})
    }

    /// As [`execute`](Self::execute), and gives `print` a line for everything that the model sees.
    pub fn trace(&self, mut print: impl FnMut(fmt::Arguments<'_>)) -> Result<Outcome, RunError> {
        self.observed(&mut |time, what| print(format_args!("{}: {what}", Seconds(time))))
    }

    pub(crate) fn observed(&self, listener: Listener<'_>) -> Result<Outcome, RunError> {
        let setup = &self.case.setup;
        Self::conduct(World::new(setup, self.seed, Recorder::new(setup, listener)))
    }

    pub(crate) fn conduct(mut world: World<'_>) -> Result<Outcome, RunError> {
        let ended = panic::catch_unwind(AssertUnwindSafe(|| world.run())).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
            Err(Halt::Broken(format!("a panic: {text}")))
        });
        let mut recorder = world.recorder;
        let last = match ended {
            Ok(last) => last,
            Err(Halt::Unfit(why)) => {
                return Err(RunError(format!("at {}: {why}", Seconds(recorder.now))));
            }
            Err(Halt::Broken(why)) => {
                recorder.model.violations.add(Rule::Running, recorder.now, format_args!("{why}"));
                recorder.totals
            }
        };
        Ok(recorder.finish(last))
    }
}

/// The figures of a run, and the model's verdict.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub(crate) figures: Figures,
    pub(crate) timeline: Vec<(Micros, Figures)>,
    pub(crate) violations: Vec<Violation>,
    pub(crate) fingerprint: u64,
}

impl Outcome {
    /// The value of a measure.
    pub fn figure(&self, measure: Measure) -> f64 {
        self.figures[measure]
    }

    /// The first few violations. [`Measure::Violations`] counts them all.
    pub fn violations(&self) -> &[Violation] {
        &self.violations
    }

    /// A hash of everything that was observed, and when.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }
}
