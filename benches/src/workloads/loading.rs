//! How the time to subscribe grows with the number of filters.

use anyhow::Result;
use rebeca_core::Filter;

use crate::local::{self, Block};
use crate::report::{Table, Target, micros, millis};
use crate::shapes::EQUALITY_AND_RANGE;
use crate::timing::{Stopwatch, medians};

pub(crate) fn run(count: usize) -> Result<Table> {
    let (few, many) = (EQUALITY_AND_RANGE.filters(count / 10)?, EQUALITY_AND_RANGE.filters(count)?);
    let [short, long] = medians(|_| Ok([load(&few)?, load(&many)?]))?;

    let mut table = Table::new(
        "Loading: subscribing compiled filters (equality and range) at a new broker",
        &["filters", "all", "each", "times as long", "target"],
    );
    let cells = |count: usize, time| [count.to_string(), millis(time), micros(time / count as f64)];
    let growth = [format!("{:.1}", long / short), Target::Under(15.0).judge(long / short)];
    table.row(cells(few.len(), short));
    table.row(cells(many.len(), long).into_iter().chain(growth));
    Ok(table)
}

fn load(filters: &[Filter<'_>]) -> Result<f64> {
    let mut block = Block::new()?;
    let mut broker = block.start(1)?;
    let watch = Stopwatch::start();
    local::subscribe_all(&mut broker, filters)?;
    let time = watch.seconds();
    local::check(&mut broker, filters, &EQUALITY_AND_RANGE.notifications(filters.len(), 10))?;
    Ok(time)
}
