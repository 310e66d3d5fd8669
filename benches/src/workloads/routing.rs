//! Subscribing and unsubscribing under covering and merging, at one of two brokers that are joined in memory.

use anyhow::{Result, ensure};
use rebeca_core::{
    Broker, Duration, Filter, Instant, LinkId, LinkOptions, Standing, Strategy, SubscriptionId,
};

use crate::local::{self, Block};
use crate::report::{Table, Target, micros, millis};
use crate::shapes::{EQUALITY_AND_RANGE, NARROW_RANGES, Sample, Shape, compile, scan};
use crate::timing::{Stopwatch, medians};

const STEPS: [&str; 4] =
    ["subscribe all", "a broad filter comes", "the broad filter leaves", "unsubscribe all"];
/// Each with a broad filter, which covers every filter of the shape.
const CASES: [(Strategy, Shape, &str); 4] = [
    (Strategy::Covering, EQUALITY_AND_RANGE, "price > -1"),
    (Strategy::Merging, EQUALITY_AND_RANGE, "price > -1"),
    (Strategy::Covering, NARROW_RANGES, "x > -1"),
    (Strategy::Merging, NARROW_RANGES, "x > -1"),
];
/// Calls between two turns of the brokers.
const BATCH: usize = 100;
/// Brokers with no deadline this near are idle. Background work goes in shorter intervals, and
/// heartbeats in longer ones.
const HORIZON: Duration = Duration::from_millis(100);

/// A step's CPU seconds, those of its longest turn, the seconds that the brokers' clock has moved,
/// and the filters that the neighbor is left with.
type Figures = [f64; 4];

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

/// The subscribers are at `near` and the publisher at `far`. Their clock moves only when both
/// wait for it.
struct Pair<'m> {
    near: Broker<'m>,
    far: Broker<'m>,
    to_far: LinkId,
    to_near: LinkId,
    now: Instant,
    longest_turn: f64,
}

impl<'m> Pair<'m> {
    fn join(mut near: Broker<'m>, mut far: Broker<'m>) -> Result<Self> {
        let to_far = near.open_link(LinkOptions::default())?;
        let to_near = far.open_link(LinkOptions::default())?;
        let mut pair = Self { near, far, to_far, to_near, now: Instant::ZERO, longest_turn: 0.0 };
        pair.run_until_idle()?;
        Ok(pair)
    }

    /// One turn of each broker's loop, for which a notification would wait. False if neither sent.
    fn turn(&mut self) -> Result<bool> {
        let watch = Stopwatch::start();
        self.near.set_time(self.now);
        self.far.set_time(self.now);
        let has_sent = send(&mut self.near, self.to_far, &mut self.far, self.to_near)?
            | send(&mut self.far, self.to_near, &mut self.near, self.to_far)?;
        self.longest_turn = self.longest_turn.max(watch.seconds());
        Ok(has_sent)
    }

    fn run_until_idle(&mut self) -> Result<()> {
        loop {
            while self.turn()? {}
            match self.near.poll_timeout().into_iter().chain(self.far.poll_timeout()).min() {
                Some(next) if next <= self.now + HORIZON => self.now = self.now.max(next),
                _ => return Ok(()),
            }
        }
    }

    /// Measures a step with all that follows from it.
    fn time(&mut self, step: impl FnOnce(&mut Self) -> Result<()>) -> Result<Figures> {
        self.longest_turn = 0.0;
        let (watch, start) = (Stopwatch::start(), self.now);
        step(self)?;
        self.run_until_idle()?;
        let time = watch.seconds();
        let waited = (self.now.as_micros() - start.as_micros()) as f64 * 1e-6;
        let sent = self.far.link_info(self.to_near)?.filters_received;
        Ok([time, self.longest_turn, waited, sent.into()])
    }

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

/// Gives `sender` its turn, and `receiver` what it transmits. False if that was nothing.
fn send(
    sender: &mut Broker<'_>,
    outgoing: LinkId,
    receiver: &mut Broker<'_>,
    incoming: LinkId,
) -> Result<bool> {
    sender.handle_timeout();
    let mut has_sent = false;
    while let Some(transmit) = sender.poll_transmit(outgoing)? {
        receiver.handle_receive(incoming, transmit.head)?;
        receiver.handle_receive(incoming, transmit.body)?;
        let length = transmit.head.len() + transmit.body.len();
        sender.complete_transmit(outgoing, length)?;
        has_sent = true;
    }
    while sender.poll_event().is_some() {}
    Ok(has_sent)
}
