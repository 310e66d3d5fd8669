//! What plain traffic pays for reliable delivery, sessions and quality of service.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::report::{Table, Target};

/// Other programs only ever add time, so the least of these counts.
const RUNS: usize = 21;

fn seconds(build: &str, batch: usize) -> Result<f64> {
    let path = std::env::current_exe()?.with_file_name(build);
    let output = Command::new(&path).arg(batch.to_string()).output();
    let output = output.with_context(|| format!("{}; `make bench` builds it", path.display()))?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}

pub(crate) fn run(_: usize) -> Result<Table> {
    let title =
        "Plain notifications through three brokers, built without and with `sessions` and `qos`";
    let mut table =
        Table::new(title, &["published at a time", "without", "with", "% more", "target"]);
    for batch in [500, 1] {
        let (mut without, mut with) = (f64::MAX, f64::MAX);
        for _ in 0..RUNS {
            without = without.min(seconds("plain-without", batch)?);
            with = with.min(seconds("plain-with", batch)?);
        }
        let (more, nanos) =
            ((with / without - 1.0) * 100.0, |it: f64| format!("{:.0} ns", it * 1e9));
        let judged = Target::Under(5.0).judge(more);
        table.row([batch.to_string(), nanos(without), nanos(with), format!("{more:.1}"), judged]);
    }
    Ok(table)
}
