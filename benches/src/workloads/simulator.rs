//! The simulator with a broker for every hundred subscriptions, and its model checking the run.

use std::sync::mpsc::{self, RecvTimeoutError::Timeout};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use rebeca_sim::{Measure, Scenario};

use super::memory::resident_bytes;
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
        let ((outcome, seconds), bytes) = with_peak_memory(|| {
            let stopwatch = Stopwatch::start();
            (run.execute(), stopwatch.seconds())
        })?;
        let (outcome, gigabytes) = (outcome?, bytes / 1e9);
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

/// Also gives the most that the process had resident during `work`.
fn with_peak_memory<T>(work: impl FnOnce() -> T) -> Result<(T, f64)> {
    let (working, ended) = mpsc::channel::<()>();
    let watcher = thread::spawn(move || {
        let mut peak = resident_bytes()?;
        while ended.recv_timeout(Duration::from_millis(50)) == Err(Timeout) {
            peak = peak.max(resident_bytes()?);
        }
        anyhow::Ok(peak)
    });
    let result = work();
    drop(working);
    Ok((result, watcher.join().expect("it does not panic")?))
}
