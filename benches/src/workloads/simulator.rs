//! The simulator with a broker for every hundred subscriptions, and its model checking the run.

use std::fs;

use anyhow::{Result, bail, ensure};
use rebeca_sim::{Measure, Scenario};

use super::memory::status_bytes;
use crate::report::{Table, Target};
use crate::timing::Stopwatch;

const SCENARIO: &str = include_str!("../../../rebeca-sim/scenarios/scale.toml");

pub(crate) fn run(count: usize) -> Result<Table> {
    let brokers = count / 100;
    let mut table = Table::new(
        format!("Simulator: {brokers} brokers with {count} subscriptions, one run each"),
        &["variant", "entries each", "deliveries", "seconds", "target", "GB", "target"],
    );
    let settings = [
        format!("brokers.count = {brokers}"),
        format!("workload.kinds = {brokers}"),
        format!("clients.sensors.count = {brokers}"),
        format!("clients.monitors.count = {count}"),
    ];
    for run in Scenario::parse("scale.toml", SCENARIO, &settings)?.runs() {
        // This has Linux forget the peak so far.
        fs::write("/proc/self/clear_refs", "5")?;
        let stopwatch = Stopwatch::start();
        let (outcome, seconds) = (run.execute()?, stopwatch.seconds());
        let gigabytes = status_bytes(std::process::id(), "VmHWM:")? / 1e9;
        if let [violation, ..] = outcome.violations() {
            bail!("violation of {violation}");
        }
        ensure!(outcome.figure(Measure::Owed) > count as f64, "too few deliveries were checked");
        table.row([
            run.variant().unwrap_or_default().into(),
            format!("{:.0}", outcome.figure(Measure::Entries)),
            format!("{:.0}", outcome.figure(Measure::Owed)),
            format!("{seconds:.1}"),
            Target::Under(60.0).judge(seconds),
            format!("{gigabytes:.2}"),
            Target::Under(4.0).judge(gigabytes),
        ]);
    }
    Ok(table)
}
