//! `rebeca sim`: runs a scenario in virtual time, and reports on it.

use std::io::{self, BufWriter, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use std::{fs, thread};

use indicatif::{ProgressBar, ProgressStyle};
use rebeca_sim::{Measure, Outcome, Report, Run, RunError, Scenario};

use crate::message::{Error, Result, counted, printable, quoted, say};
use crate::output;

/// How many of the runs that have failed are described.
const SHOWN: usize = 5;

#[derive(clap::Args)]
#[command(
    after_help = "The status is 0 if every run passed, 1 if the model found a violation, and 2 on an error."
)]
pub(crate) struct Arguments {
    /// A TOML file that describes the network, its clients and its faults
    scenario: PathBuf,
    /// Write runs.csv, timeline.csv and SVG plots into this folder
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// Replace a key of the scenario, as in brokers.count=50; may repeat
    #[arg(long = "set", value_name = "KEY=VALUE")]
    settings: Vec<String>,
    /// Run with this seed alone
    #[arg(long, value_parser = clap::value_parser!(i64).range(0..))]
    seed: Option<i64>,
    /// Run this variant alone
    #[arg(long, value_name = "NAME")]
    variant: Option<String>,
    /// Run this point of the sweep alone, counted from 1
    #[arg(long, value_name = "NUMBER")]
    point: Option<usize>,
    /// Print everything that the model sees of one run
    #[arg(long)]
    trace: bool,
    /// How many runs go on at once [default: one for each processor]
    #[arg(long, value_name = "COUNT")]
    jobs: Option<NonZeroUsize>,
}

pub(crate) fn run(arguments: Arguments) -> Result<ExitCode> {
    let mut settings = arguments.settings.clone();
    settings.extend(
        arguments.seed.iter().flat_map(|seed| [format!("seed={seed}"), "repeats=1".into()]),
    );
    let scenario = Scenario::load(&arguments.scenario, &settings).map_err(Error::new)?;
    let runs = arguments.choose(&scenario)?;
    arguments.write(|folder| fs::create_dir_all(folder))?;
    let outcomes = match (arguments.trace, &runs[..]) {
        (false, _) => execute(&runs, arguments.jobs),
        (true, [run]) => vec![trace(run)],
        (true, _) => {
            let what = format!("--trace is for one run, not {}", runs.len());
            return Err(
                Error::new(what).followed_by("choose one with --seed, --variant and --point")
            );
        }
    };

    let (mut done, mut unfit) = (Vec::new(), Vec::new());
    for (run, outcome) in runs.into_iter().zip(outcomes) {
        match outcome {
            Ok(outcome) => done.push((run, outcome)),
            Err(error) => unfit.push(Error::new(error).followed_by(arguments.replay(&run))),
        }
    }
    let has_passed = done.is_empty() || arguments.report(&scenario, done)?;
    unfit.into_iter().next().map_or(Ok(u8::from(!has_passed).into()), Err)
}

impl Arguments {
    fn choose<'s>(&self, scenario: &'s Scenario) -> Result<Vec<Run<'s>>> {
        let mut runs: Vec<_> = scenario.runs().collect();
        if let Some(name) = &self.variant {
            let mut known: Vec<_> = runs.iter().filter_map(Run::variant).collect();
            known.dedup();
            if !known.contains(&name.as_str()) {
                let known = if known.is_empty() { "none".into() } else { known.join(", ") };
                let name = quoted(name);
                return Err(Error::new(format!(
                    "there is no variant {name}; the scenario has {known}"
                )));
            }
            runs.retain(|run| run.variant() == Some(name));
        }
        if let Some(point) = self.point {
            let points = runs.iter().filter_map(Run::point).max().unwrap_or(0);
            if !(1..=points).contains(&point) {
                let points = counted(points as u64, "point");
                return Err(Error::new(format!(
                    "there is no point {point}; the sweep has {points}"
                )));
            }
            runs.retain(|run| run.point() == Some(point));
        }
        Ok(runs)
    }

    fn write(&self, write: impl FnOnce(&PathBuf) -> io::Result<()>) -> Result<()> {
        let Some(folder) = &self.out else { return Ok(()) };
        write(folder)
            .map_err(|error| Error::new(format!("cannot write into {}: {error}", folder.display())))
    }

    /// True if every run has passed.
    fn report<'s>(&self, scenario: &'s Scenario, runs: Vec<(Run<'s>, Outcome)>) -> Result<bool> {
        let total = |measure| runs.iter().map(|(_, outcome)| outcome.figure(measure) as u64).sum();
        let (owed, violations): (u64, u64) = (total(Measure::Owed), total(Measure::Violations));
        let failed: Vec<_> = runs.iter().filter(|run| !run.1.violations().is_empty()).collect();
        let mut verdict = Vec::new();
        for (run, outcome) in failed.iter().take(SHOWN) {
            verdict.extend(outcome.violations().iter().map(|it| format!("violation of {it}")));
            verdict.push(self.replay(run));
        }
        let all = counted(runs.len() as u64, "run");
        verdict.push(match (failed.len(), owed) {
            (0, 0) => format!("{all} passed, but no delivery was owed, so that shows little"),
            (0, _) => format!("{all} passed; deliveries owed: {owed}"),
            (count, _) => {
                format!("{count} of {all} failed, with {}", counted(violations, "violation"))
            }
        });

        let report = Report::new(scenario, runs);
        let written = self.write(|folder| report.write(folder));
        output::print(report.to_string().lines())?;
        verdict.iter().for_each(|line| say(&printable(line)));
        written.map(|()| violations == 0)
    }

    fn replay(&self, run: &Run<'_>) -> String {
        let mut words = vec!["rebeca".into(), "sim".into(), self.scenario.display().to_string()];
        let mut option = |name: &str, value: String| words.extend([name.into(), value]);
        self.settings.iter().for_each(|setting| option("--set", setting.clone()));
        run.variant().into_iter().for_each(|name| option("--variant", name.into()));
        run.point().into_iter().for_each(|point| option("--point", point.to_string()));
        option("--seed", run.seed().to_string());
        format!("to replay it: {} --trace", shell_words::join(words))
    }
}

fn execute(
    runs: &[Run<'_>],
    jobs: Option<NonZeroUsize>,
) -> Vec<std::result::Result<Outcome, RunError>> {
    let jobs = jobs.or(thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    let style = ProgressStyle::with_template("{spinner} {pos}/{len} runs {wide_bar} {elapsed}");
    let bar = ProgressBar::new(runs.len() as u64).with_style(style.expect("the template is valid"));
    bar.enable_steady_tick(Duration::from_millis(200));
    let (next, outcomes) =
        (AtomicUsize::new(0), Vec::from_iter(runs.iter().map(|_| OnceLock::new())));
    let work = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        for index in indices.take_while(|&index| index < runs.len()) {
            outcomes[index].get_or_init(|| runs[index].execute());
            bar.inc(1);
        }
    };
    thread::scope(|scope| {
        // Where no more threads can be had, those that there are do the work.
        (1..jobs.min(runs.len()))
            .find(|_| thread::Builder::new().spawn_scoped(scope, work).is_err());
        work();
    });
    bar.finish_and_clear();
    outcomes.into_iter().filter_map(OnceLock::into_inner).collect()
}

fn trace(run: &Run<'_>) -> std::result::Result<Outcome, RunError> {
    // A write that fails here fails again for the table, which reports it.
    let (mut stdout, mut is_open) = (BufWriter::new(io::stdout().lock()), true);
    run.trace(|line| is_open = is_open && writeln!(stdout, "{line}").is_ok())
}
