//! The files in `scenarios`, and the scenario in the manual.

use std::fs;
use std::path::Path;

use rebeca_sim::Measure;

use crate::parse;

/// The first run of each variant passes.
fn check(text: &str, settings: &[&str]) {
    let scenario = parse(text, settings).unwrap();
    let runs = Vec::from_iter(scenario.runs());
    for runs in runs.chunk_by(|a, b| a.variant() == b.variant()) {
        let outcome = runs[0].execute().unwrap();
        assert_eq!(outcome.violations(), [], "{text}");
        assert!(outcome.figure(Measure::Owed) > 100.0, "{text}");
    }
}

#[test]
fn the_scenario_of_the_manual_passes() {
    let manual = include_str!("../../../docs/reference/simulator.md");
    let text = manual.split("```toml\n").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    check(text, &[]);
}

#[test]
fn every_example_passes() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios");
    let paths = Vec::from_iter(fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()));
    assert!(paths.len() > 3);
    for path in paths {
        let smaller =
            ["brokers.count=20", "clients.monitors.count=2000", "clients.sensors.count=50"];
        let settings = if path.ends_with("scale.toml") { &smaller[..] } else { &[] };
        check(&fs::read_to_string(path).unwrap(), settings);
    }
}
