//! The `rebeca` command: an idle broker's memory, and rows from `pub` through a broker to `sub`.

use std::fs::{self, File};
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};

use super::memory::status_bytes;
use crate::process::{Running, rebeca};
use crate::report::{Table, Target};
use crate::timing::medians;

const ROWS: usize = 2_000_000;

pub(crate) fn run(_: usize) -> Result<Table> {
    let folder = tempfile::tempdir()?;
    let (input, output) = (folder.path().join("in"), folder.path().join("out"));
    let row = |n| format!("{{\"n\":{n},\"room\":\"lab\",\"temp\":{}.5}}\n", n % 40);
    let rows: String = (0..ROWS).map(row).collect();
    fs::write(&input, &rows)?;
    let [idle, rate] = medians(|_| {
        let mut broker = Running::start(rebeca()?.args(["run", "--listen", "tcp://127.0.0.1:0"]))?;
        let url = broker.expect("listening on ")?;
        let idle = status_bytes(broker.child.id(), "VmRSS:")?;
        let seconds = relay(&url, &input, &output)?;
        ensure!(fs::read_to_string(&output)? == rows, "sub printed other rows than pub read");
        Ok([idle / 1e6, ROWS as f64 / seconds / 1e6])
    })?;
    let mut table = Table::new(
        format!("Command: {ROWS} rows over TCP on loopback, by the wall clock"),
        &["figure", "measured", "target"],
    );
    for (name, figure, target) in [
        ("idle broker, MB resident", idle, Target::Under(5.0)),
        ("pub to sub, million rows a second", rate, Target::AtLeast(1.0)),
    ] {
        table.row([name.into(), format!("{figure:.2}"), target.judge(figure)]);
    }
    Ok(table)
}

/// The seconds from the start of `pub` to the end of `sub`.
fn relay(url: &str, input: &Path, output: &Path) -> Result<f64> {
    let arguments = ["sub", "--connect", url, "--count", &ROWS.to_string(), "n >= 0"];
    let mut subscriber = Running::start(rebeca()?.args(arguments).stdout(File::create(output)?))?;
    subscriber.expect("subscribed")?;
    let started = Instant::now();
    let published = rebeca()?.args(["pub", "--connect", url, "--file"]).arg(input).status()?;
    ensure!(published.success(), "pub failed");
    // Having missed a row, it would say so and never reach its count.
    let complaint = subscriber.line()?;
    ensure!(complaint.is_empty(), "sub says: {complaint}");
    Ok(started.elapsed().as_secs_f64())
}
