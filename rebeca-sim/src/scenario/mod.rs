//! A scenario file, read and checked whole before anything runs.

mod faults;
mod keys;
mod layers;
mod load;
mod network;
mod section;
mod setup;
mod values;

use std::fmt;
use std::path::Path;

use rebeca_toml::{ConfigError, DeTable, Outcome, Problem};
use section::Section;
pub(crate) use setup::*;
use values::{one_of, period, time, whole};

use crate::measure::Measure;
use crate::model::Terms;
use crate::run::Run;
use crate::time::{MILLI, NEVER, SECOND};

/// Variants times points.
const MOST_CASES: usize = 1_000;
const MOST_RUNS: u64 = 100_000;
const MOST_HEARTBEATS: u64 = 1_000_000_000;
/// The largest number that TOML has.
const LAST_SEED: u64 = i64::MAX as u64;

/// Networks, loads and faults to simulate.
#[derive(Debug)]
pub struct Scenario {
    seed: u64,
    repeats: u64,
    /// Those that it asks for, if any.
    pub(crate) measures: Vec<Measure>,
    /// The keys that its sweep sets.
    pub(crate) swept: Vec<String>,
    /// The points of one variant lie together.
    pub(crate) cases: Vec<Case>,
}

/// A variant at a point of the sweep.
#[derive(Debug)]
pub(crate) struct Case {
    pub(crate) variant: Option<String>,
    /// Counts from 1.
    pub(crate) point: Option<usize>,
    /// The value of each swept key.
    pub(crate) labels: Vec<String>,
    pub(crate) setup: Setup,
}

impl Scenario {
    /// Reads a file. Each of `settings`, such as `brokers.count=10`, replaces a key of it.
    pub fn load(path: &Path, settings: &[String]) -> Result<Self, ConfigError> {
        Self::parse(path.display(), &rebeca_toml::read(path)?, settings)
    }

    /// As [`load`](Self::load), for the text of a file that errors call `name`.
    pub fn parse(
        name: impl fmt::Display,
        text: &str,
        settings: &[String],
    ) -> Result<Self, ConfigError> {
        read(text, settings).map_err(|problem| problem.place(name, text))
    }

    /// Every variant at every point of the sweep, with every seed.
    pub fn runs(&self) -> impl Iterator<Item = Run<'_>> {
        let seeds = self.seed..self.seed + self.repeats;
        self.cases.iter().flat_map(move |case| seeds.clone().map(move |seed| Run { case, seed }))
    }
}

fn read(text: &str, settings: &[String]) -> Outcome<Scenario> {
    let settings = settings.iter().map(|setting| layers::setting(setting, text.len() + 1));
    let settings = settings.collect::<Outcome<Vec<_>>>()?;
    let mut file = rebeca_toml::parse(text)?;
    for setting in &settings {
        layers::lay_over(&mut file, &rebeca_toml::parse(setting)?);
    }
    let top = Section::top(&file, &keys::TOP)?;
    let sweep = layers::sweep(&top.open("sweep")?)?;
    let variants = top.named("variants", &keys::CASE)?;
    let points = sweep.first().map(|swept| swept.values.len());
    let count = variants.len().max(1) * points.unwrap_or(1);
    let what = format_args!("that makes {count} cases, and a scenario has at most {MOST_CASES}");
    top.require(count <= MOST_CASES, points.map_or("variants", |_| "sweep"), what)?;
    let repeats = top.or("repeats", whole(1..=MOST_RUNS / count as u64), 1)?;

    let base: DeTable<'_> =
        file.clone().into_iter().filter(|(key, _)| keys::CASE.has(key.get_ref())).collect();
    let mut cases = Vec::new();
    for index in 0..count {
        let variant = variants.get(index / points.unwrap_or(1));
        let point = points.map(|points| index % points);
        let mut table = base.clone();
        if let Some(layer) = variant.and_then(|(_, section)| section.table()) {
            layers::lay_over(&mut table, layer);
        }
        let mut labels = Vec::new();
        for (swept, point) in sweep.iter().zip(point.into_iter().cycle()) {
            layers::lay_over(&mut table, &swept.layer(point));
            labels.push(layers::label(&swept.values[point]));
        }
        let (variant, point) = (variant.map(|&(name, _)| name), point.map(|point| point + 1));
        let setup = setup(&table).map_err(|problem| in_case(problem, index, variant, point))?;
        cases.push(Case { variant: variant.map(str::to_owned), point, labels, setup });
    }
    let names = Measure::ALL.map(|measure| (measure.name(), measure));
    Ok(Scenario {
        seed: top.or("seed", whole(0..=LAST_SEED), 1)?,
        repeats,
        measures: top.list("measures", one_of(&names), &[])?,
        swept: sweep.into_iter().map(|swept| swept.path).collect(),
        cases,
    })
}

/// What is wrong only in a later case depends on its variant or its point, which are then named.
fn in_case(problem: Problem, index: usize, variant: Option<&str>, point: Option<usize>) -> Problem {
    let variant = variant.map(|name| format!(" in the variant {name:?}")).unwrap_or_default();
    let point = point.map(|point| format!(" at point {point} of the sweep")).unwrap_or_default();
    match index {
        0 => problem,
        _ => Problem { what: format!("{},{variant}{point}", problem.what), ..problem },
    }
}

fn setup(table: &DeTable<'_>) -> Outcome<Setup> {
    let top = Section::top(table, &keys::CASE)?;
    let duration = top.or("duration", period, 60 * SECOND)?;
    let warmup = top.or("warmup", time, 0)?;
    top.require(warmup < duration, "warmup", "the run is over by then")?;
    let brokers = network::brokers(&top)?;
    let links = network::links(&top, &brokers)?;
    let groups = load::groups(&top, &brokers, duration)?;
    let longest = brokers.all().map(|node| node.timeout).fold(brokers.usual.timeout, Ord::max);
    // Agreeing on a tree takes several trips along it, and it may be a line.
    let lines = links.named.iter().map(|(_, line)| line).chain([&links.usual]);
    let latency = lines.map(|line| *line.latency.end()).fold(0, Ord::max);
    let planning = 10 * brokers.count as u64 * latency;
    let model = top.section("model", &keys::MODEL)?;
    let faults = faults::faults(&top, (brokers.count, &groups), duration)?;
    let refresh = brokers.all().chain([&brokers.usual]).map(|node| node.refresh).fold(0, Ord::max);
    let is_tampered_with = faults.iter().any(|fault| fault.kind == FaultKind::Tamper);
    let what = "tables that are tampered with heal only if no broker's \"refresh\" is forever";
    top.require(!is_tampered_with || refresh < NEVER, "faults", what)?;
    let terms = Terms {
        heal: model.or("heal", time, if is_tampered_with { 2 * refresh } else { 0 })?,
        settle: model.or("settle", time, 250 * MILLI)?,
        repair: model.or("repair", period, 2 * longest + 10 * SECOND + planning)?,
        commit: 2 * brokers.all().map(|node| *node.commit.end()).fold(0, Ord::max),
        warmup,
        adaptive_tree: brokers.adaptive_tree,
    };

    let leaves = groups.iter().filter(|group| group.leaf.is_some()).map(|group| group.count);
    let ends = 2 * (links.most(brokers.count) + leaves.sum::<u64>());
    let heartbeats = ends.saturating_mul(
        (duration + 2 * terms.repair + terms.heal) / (brokers.shortest_timeout() / 4),
    );
    let what =
        format_args!("that makes {heartbeats} heartbeats, and a run has at most {MOST_HEARTBEATS}");
    let spans = [
        (duration, &top, "duration"),
        (terms.repair, &model, "repair"),
        (terms.heal, &model, "heal"),
    ];
    let (_, section, key) = spans.into_iter().max_by_key(|span| span.0).expect("there are three");
    section.require(heartbeats <= MOST_HEARTBEATS, key, what)?;
    let tidies_up = model.or("tidy", rebeca_toml::boolean, true)?;
    let workload = load::workload(&top)?;
    Ok(Setup {
        tidies_up,
        has_stores: groups.iter().any(|it| it.reliable > 0.0 || it.holding.sessions > 0),
        duration,
        terms,
        scopes: load::scopes(&top, &workload)?,
        workload,
        faults,
        brokers,
        links,
        groups,
    })
}
