//! Runs the named workloads, or all of them, and prints their figures. A wrong result ends the run
//! with an error. A missed target is only marked, since it depends on the machine.

mod local;
mod pair;
mod process;
mod report;
mod shapes;
mod timing;
mod workloads;

use anyhow::{Context, Result};
use workloads::{OF_THE_COMMAND, WORKLOADS};

/// How many filters the targets are stated for.
const FILTERS: usize = 100_000;

fn main() -> Result<()> {
    let all = || WORKLOADS.iter().chain(OF_THE_COMMAND);
    let known = all().map(|workload| workload.name).collect::<Vec<_>>().join(", ");
    let find = |name: String| {
        let workload = all().find(|workload| workload.name == name);
        workload.with_context(|| format!("'{name}' is no workload; choose from {known}"))
    };
    let mut chosen = std::env::args().skip(1).map(find).collect::<Result<Vec<_>>>()?;
    if chosen.is_empty() {
        chosen.extend(all());
    }
    println!(
        "Times are CPU time unless stated, and the median of {} repetitions.",
        timing::REPETITIONS
    );
    for workload in chosen {
        let table = (workload.run)(FILTERS).with_context(|| format!("{} failed", workload.name))?;
        print!("\n{table}");
    }
    Ok(())
}
