//! Random scenarios, each made from a seed. `SEEDS=FIRST..END` picks other seeds than the usual ones.

mod generate;
mod shrink;

use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;
use std::{env, fs, thread};

use generate::Family;
use rebeca_sim::{Measure, Outcome, Scenario};

/// A family stops after this many failures.
const MOST_FAILURES: usize = 3;

fn execute(lines: &[String]) -> Result<Outcome, String> {
    let scenario =
        Scenario::parse("generated", &lines.join("\n"), &[]).map_err(|it| it.to_string())?;
    scenario.runs().next().unwrap().execute().map_err(|error| error.to_string())
}

fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = env::var("SEEDS") else { return usual };
    let ends = text.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
    ends.filter(|ends| !ends.is_empty()).expect("SEEDS is a range, such as 1000..2000")
}

/// Writes the smallest scenario that fails in the same way, and says how to replay it.
fn describe(family: Family, seed: u64, lines: Vec<String>, outcome: &Outcome) -> String {
    let rule = outcome.violations()[0].rule;
    let first = |lines: &[String]| execute(lines).ok()?.violations().first().cloned();
    let small = shrink::shrink(lines, |lines| first(lines).is_some_and(|it| it.rule == rule));
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{family:?}-{seed}.toml"));
    fs::write(&path, small.join("\n") + "\n").unwrap();
    let (violation, text, path) = (first(&small).unwrap(), small.join("\n    "), path.display());
    format!("seed {seed} breaks {violation}\n    {text}\nto replay it: rebeca sim {path} --trace\n")
}

/// Every run passes, and at least `share` of all deliveries were owed.
fn check(family: Family, usual: Range<u64>, share: f64) {
    let seeds = seeds(usual);
    let (rest, failures, sums) =
        (Mutex::new(seeds.clone()), Mutex::new(Vec::new()), Mutex::new([0.0; 2]));
    let next =
        || rest.lock().unwrap().next().filter(|_| failures.lock().unwrap().len() < MOST_FAILURES);
    let work = || {
        while let Some(seed) = next() {
            let lines = generate::scenario(family, seed);
            let failure = match execute(&lines) {
                Ok(outcome) if outcome.violations().is_empty() => {
                    let mut sums = sums.lock().unwrap();
                    sums[0] += outcome.figure(match family {
                        Family::Durable => Measure::OwedToSessions,
                        _ => Measure::Owed,
                    });
                    sums[1] += outcome.figure(Measure::Delivered);
                    continue;
                }
                Ok(outcome) => describe(family, seed, lines, &outcome),
                Err(error) => format!("seed {seed} cannot run: {error}\n{}\n", lines.join("\n")),
            };
            failures.lock().unwrap().push(failure);
        }
    };
    let threads = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));

    let (failures, [owed, delivered]) =
        (failures.into_inner().unwrap(), sums.into_inner().unwrap());
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
    println!("{family:?}, seeds {seeds:?}: {owed} deliveries owed, {delivered} made");
    let runs = (seeds.end - seeds.start) as f64;
    assert!(
        runs < 20.0 || (owed > share * delivered && owed > 500.0 * runs),
        "too little was owed"
    );
}

#[test]
fn without_faults_nothing_is_lost() {
    check(Family::Calm, 0..30, 0.5);
}

#[test]
fn trees_get_over_faults() {
    check(Family::Trees, 0..30, 0.3);
}

#[test]
fn networks_with_cycles_fail_over() {
    check(Family::Meshes, 0..30, 0.3);
}

#[test]
fn tables_that_are_tampered_with_heal() {
    check(Family::Tampered, 0..30, 0.2);
}

#[test]
fn small_tables_poor_lines_and_slow_readers_lose_nothing_silently() {
    check(Family::Cramped, 0..30, 0.2);
}

#[test]
fn scopes_pass_what_is_visible_and_no_more() {
    check(Family::Scoped, 0..30, 0.3);
}

#[test]
fn sessions_get_all_that_is_safe_once_and_in_order() {
    check(Family::Durable, 0..24, 0.3);
}
