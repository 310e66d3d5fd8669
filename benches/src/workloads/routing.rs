//! Subscribing and unsubscribing under covering and merging, at one of two brokers that are joined in memory.

use anyhow::{Result, ensure};
use rebeca_core::{Filter, Standing, Strategy, SubscriptionId};

use crate::local::{self, Block};
use crate::pair::{BATCH, Figures, Pair};
use crate::report::{Table, Target, micros, millis};
use crate::shapes::{EQUALITY_AND_RANGE, NARROW_RANGES, Sample, Shape, compile, scan};
use crate::timing::medians;

const STEPS: [&str; 4] =
    ["subscribe all", "a broad filter comes", "the broad filter leaves", "unsubscribe all"];
/// Each with a broad filter, which covers every filter of the shape.
const CASES: [(Strategy, Shape, &str); 4] = [
    (Strategy::Covering, EQUALITY_AND_RANGE, "price > -1"),
    (Strategy::Merging, EQUALITY_AND_RANGE, "price > -1"),
    (Strategy::Covering, NARROW_RANGES, "x > -1"),
    (Strategy::Merging, NARROW_RANGES, "x > -1"),
];

pub(crate) fn run(count: usize) -> Result<Table> {
    let mut table = Table::new(
        "Routing: two brokers' work until both are idle",
        &[
            "step",
            "all",
            "each",
            "times as long",
            "target",
            "longest turn",
            "waited",
            "at neighbor",
        ],
    );
    for (strategy, shape, broad) in CASES {
        let input = |count| -> Result<_> {
            let mut filters = shape.filters(count)?;
            filters.push(compile(broad)?);
            Ok((filters, shape.notifications(count, 10)))
        };
        let (few, many) = (input(count / 10)?, input(count)?);
        let figures: [f64; 2 * 4 * STEPS.len()] = medians(|_| {
            let both = [measure(strategy, &few.0, &few.1)?, measure(strategy, &many.0, &many.1)?];
            Ok(both.as_flattened().as_flattened().try_into()?)
        })?;
        let (few, many) = figures.as_chunks::<4>().0.split_at(STEPS.len());
        table.row([format!("{strategy}, {}:", shape.name)]);
        for ((step, few), &[time, longest_turn, waited, sent]) in STEPS.iter().zip(few).zip(many) {
            table.row([
                format!("  {step}"),
                millis(time),
                micros(time / count as f64),
                format!("{:.1}", time / few[0]),
                Target::AtMost(15.0).judge(time / few[0]),
                millis(longest_turn),
                format!("{waited:.1} s"),
                sent.to_string(),
            ]);
        }
    }
    Ok(table)
}

/// The figures of each of [`STEPS`]. The last of `with_broad` is the broad filter.
fn measure(
    strategy: Strategy,
    with_broad: &[Filter<'_>],
    samples: &[Sample],
) -> Result<[Figures; STEPS.len()]> {
    let (narrow, broad) = (&with_broad[..with_broad.len() - 1], with_broad[with_broad.len() - 1]);
    let (mut near, mut far) = (Block::new()?, Block::new()?);
    let mut pair = Pair::join(near.start(1)?, far.start(2)?)?;
    pair.near.set_routing(None, strategy)?;
    let mut ids = Vec::with_capacity(with_broad.len());

    let subscribed = pair.time(|pair| {
        narrow.chunks(BATCH).try_for_each(|batch| {
            for &filter in batch {
                ids.push(local::subscribe(&mut pair.near, filter, ids.len())?);
            }
            pair.turn().map(drop)
        })
    })?;
    pair.check(&ids, narrow, samples)?;

    let covered = pair.time(|pair| {
        ids.push(local::subscribe(&mut pair.near, broad, ids.len())?);
        Ok(())
    })?;
    pair.check(&ids, with_broad, samples)?;
    let [.., sent] = covered;
    ensure!(sent == 1.0, "the neighbor has {sent} filters, though one covers them all");

    let broad_id = ids.remove(narrow.len());
    let resurfaced = pair.time(|pair| Ok(pair.near.unsubscribe(broad_id)?))?;
    pair.check(&ids, narrow, samples)?;

    let unsubscribed = pair.time(|pair| {
        ids.chunks(BATCH).try_for_each(|batch| {
            batch.iter().try_for_each(|&id| pair.near.unsubscribe(id))?;
            pair.turn().map(drop)
        })
    })?;
    pair.check(&[], &[], samples)?;
    Ok([subscribed, covered, resurfaced, unsubscribed])
}

impl Pair<'_> {
    /// Fails unless `ids` are in force, and `far` sends just what a scan of `filters` wants.
    fn check(
        &mut self,
        ids: &[SubscriptionId],
        filters: &[Filter<'_>],
        samples: &[Sample],
    ) -> Result<()> {
        for &id in ids {
            ensure!(self.near.standing(id)? == Standing::InForce, "{id:?} is not in force");
        }
        for sample in samples {
            let scanned = scan(filters, sample)?;
            let is_wanted = self.far.wants(sample.iter().copied())?;
            ensure!(is_wanted != scanned.is_empty(), "the demand for {sample:?} is not a scan's");
            local::publish(&mut self.far, sample)?;
            self.run_until_idle()?;
            local::check_deliveries(&mut self.near, sample, &scanned)?;
        }
        Ok(())
    }
}
