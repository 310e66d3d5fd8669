//! Many advertisements on one link, and as many subscriptions, of which every other overlaps one.

use anyhow::{Result, ensure};
use rebeca_core::{Filter, Strategy};

use crate::local::{self, Block};
use crate::pair::{BATCH, Figures, Pair};
use crate::report::{Table, micros, millis};
use crate::shapes::compile;
use crate::timing::medians;

const STEPS: [&str; 4] = ["advertise", "subscribe", "unadvertise", "advertise again"];

struct Case {
    name: &'static str,
    /// These two overlap if they are given the same number.
    advertisement: fn(usize) -> String,
    subscription: fn(usize) -> String,
}

const CASES: [Case; 2] = [
    Case {
        name: "equalities",
        advertisement: |n| format!("kind = 'quote' AND symbol = 'S{n}' AND price > 0"),
        subscription: |n| format!("symbol = 'S{n}' AND price < 250"),
    },
    Case {
        name: "ranges",
        advertisement: |n| format!("x BETWEEN {} AND {}", 10 * n + 2, 10 * n + 9),
        subscription: |n| format!("x BETWEEN {} AND {}", 10 * n + 3, 10 * n + 5),
    },
];

pub(crate) fn run(count: usize) -> Result<Table> {
    let mut table = Table::new(
        "Advertisements: two brokers' work until both are idle",
        &["step", "all", "each", "times as long", "longest turn"],
    );
    let count = count / 10;
    for case in CASES {
        let input = |count: usize| -> Result<[Vec<_>; 2]> {
            let all = |text: fn(usize) -> String, step: usize| {
                (0..count).map(|n| compile(&text(step * n))).collect::<Result<_>>()
            };
            Ok([all(case.advertisement, 2)?, all(case.subscription, 1)?])
        };
        let (few, many) = (input(count / 10)?, input(count)?);
        let figures: [f64; 2 * 4 * STEPS.len()] = medians(|_| {
            Ok([measure(&few)?, measure(&many)?].as_flattened().as_flattened().try_into()?)
        })?;
        let (few, many) = figures.as_chunks::<4>().0.split_at(STEPS.len());
        table.row([format!("{count} {}:", case.name)]);
        for ((step, few), &[time, longest_turn, ..]) in STEPS.iter().zip(few).zip(many) {
            table.row([
                format!("  {step}"),
                millis(time),
                micros(time / count as f64),
                format!("{:.1}", time / few[0]),
                millis(longest_turn),
            ]);
        }
    }
    Ok(table)
}

/// The figures of each of [`STEPS`].
fn measure([advertised, wanted]: &[Vec<Filter<'_>>; 2]) -> Result<[Figures; STEPS.len()]> {
    let (mut near, mut far, by) = (Block::new()?, Block::new()?, Some(Strategy::Covering));
    let mut pair = Pair::join(near.start_advertising(1, by)?, far.start_advertising(2, by)?)?;
    let (mut ids, mut again) = (Vec::new(), Vec::new());
    let advertise = |pair: &mut Pair<'_>, ids: &mut Vec<_>| {
        in_batches(pair, advertised, |pair, filter| {
            ids.push(pair.far.advertise(filter)?);
            Ok(())
        })
    };
    let figures = [
        advertise(&mut pair, &mut ids)?,
        in_batches(&mut pair, wanted, |pair, it| {
            local::subscribe(&mut pair.near, it, 0).map(drop)
        })?,
        in_batches(&mut pair, &ids, |pair, id| Ok(pair.far.unadvertise(id)?))?,
        advertise(&mut pair, &mut again)?,
    ];
    let (drawn, half) = (figures.map(|[.., drawn]| drawn as usize), wanted.len().div_ceil(2));
    ensure!(drawn == [0, half, 0, half], "the advertisements drew {drawn:?} subscriptions");
    Ok(figures)
}

fn in_batches<T: Copy>(
    pair: &mut Pair<'_>,
    items: &[T],
    mut call: impl FnMut(&mut Pair<'_>, T) -> Result<()>,
) -> Result<Figures> {
    pair.time(|pair| {
        items.chunks(BATCH).try_for_each(|batch| {
            batch.iter().try_for_each(|&item| call(pair, item))?;
            pair.turn().map(drop)
        })
    })
}
