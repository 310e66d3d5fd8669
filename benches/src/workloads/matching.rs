//! Publishing to a broker with many subscriptions and taking the deliveries, against a scan.

use anyhow::Result;

use crate::local::{self, Block};
use crate::report::{Table, Target, micros};
use crate::shapes::{EQUALITY_AND_RANGE, OTHERS, Shape, scan};
use crate::timing::{REPETITIONS, Stopwatch, medians};

/// Notifications that are scanned in each repetition.
const SCANNED: usize = 20;

pub(crate) fn run(count: usize) -> Result<Table> {
    let mut table = Table::new(
        "Matching: time for one notification, from publishing to its last delivery",
        &["shape", "filters", "hits", "broker", "scan", "times faster", "target"],
    );
    let main = [(count / 10, None), (count, Some(Target::AtLeast(300.0))), (count * 10, None)];
    let main = main.map(|(count, target)| (&EQUALITY_AND_RANGE, count, target));
    let others = OTHERS.iter().map(|shape| (shape, count, Some(Target::AtLeast(100.0))));
    for (shape, filters, target) in main.into_iter().chain(others) {
        let [hits, broker, scan] = measure(shape, filters, count / 5)?;
        let cells = [
            shape.name.into(),
            filters.to_string(),
            format!("{hits:.1}"),
            micros(broker),
            micros(scan),
            format!("{:.0}", scan / broker),
        ];
        table.row(cells.into_iter().chain(target.map(|target| target.judge(scan / broker))));
    }
    Ok(table)
}

/// For one notification: the hits, the broker's seconds and the scan's.
fn measure(shape: &Shape, count: usize, published: usize) -> Result<[f64; 3]> {
    let filters = shape.filters(count)?;
    let samples = shape.notifications(count, published * REPETITIONS);
    let mut block = Block::new()?;
    let mut broker = block.start(1)?;
    local::subscribe_all(&mut broker, &filters)?;

    let mut hits = Vec::new();
    medians(|repetition| {
        let samples = &samples[repetition * published..][..published];
        hits.clear();
        let watch = Stopwatch::start();
        for sample in samples {
            local::publish(&mut broker, sample)?;
            local::take(&mut broker, &mut hits)?;
        }
        let broker_time = watch.seconds() / published as f64;

        let watch = Stopwatch::start();
        let scanned = samples[..SCANNED].iter().map(|sample| scan(&filters, sample));
        let scanned = scanned.collect::<Result<Vec<_>>>()?;
        let scan_time = watch.seconds() / SCANNED as f64;

        for (sample, scanned) in samples.iter().zip(&scanned) {
            local::publish(&mut broker, sample)?;
            local::check_deliveries(&mut broker, sample, scanned)?;
        }
        Ok([hits.len() as f64 / published as f64, broker_time, scan_time])
    })
}
