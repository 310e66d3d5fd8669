//! The model's runs, each over many seeds.

use fastrand::Rng;
use rebeca_core::*;

use super::{Variety, World};
use crate::node::{roomy, with};
use crate::seeds::seeds;

/// What a run of a test comes to on average.
#[derive(Debug, Default)]
struct Means {
    /// Notifications that were owed, and arrived.
    arrived: f64,
    widened: f64,
    faults: f64,
}

/// `before_rest` ends each stretch of churn, and gives the faults that it has caused.
fn run(
    usual_runs: u64,
    limits: fn(&mut Rng) -> Limits,
    variety: Variety,
    before_rest: fn(&mut World) -> usize,
) -> Means {
    let mut means = Means::default();
    let seeds = seeds(0..usual_runs);
    let runs = (seeds.end - seeds.start) as f64;
    for seed in seeds {
        println!("seed {seed}");
        let mut world = World::new(seed, limits, variety);
        (0..world.rng.usize(0..30)).for_each(|at| world.subscribe(at % world.members.len()));
        for _ in 0..8 {
            (0..world.rng.usize(0..600)).for_each(|_| world.step());
            means.faults += before_rest(&mut world) as f64 / runs;
            world.rest();
            if world.is_roomy && variety.is_exact() {
                (0..5).for_each(|_| world.check_one_copy_where_there_is_demand());
                world.check_no_sent_filter_is_covered();
            }
        }
        world.check_tables_empty_out();
        means.arrived += world.arrived as f64 / runs;
        let widenings = world.members.iter().map(|it| world.net[it.node].widenings().len());
        means.widened += widenings.sum::<usize>() as f64 / runs;
    }
    means
}

fn churn(usual_runs: u64, limits: fn(&mut Rng) -> Limits) -> (f64, f64) {
    let means = run(usual_runs, limits, Variety::default(), |_| 0);
    (means.arrived, means.widened)
}

fn few_entries(rng: &mut Rng) -> Limits {
    with(Limits::DEVICE, |limits| {
        (limits.links, limits.subscriptions) = (rng.u32(2..5), 16);
        (limits.entries, limits.relays) = (rng.u32(4..12), 256);
        limits.filter_bytes = 16_384;
    })
}

fn next_to_no_room(rng: &mut Rng) -> Limits {
    with(Limits::DEVICE, |limits| {
        (limits.links, limits.subscriptions) = (rng.u32(2..5), rng.u32(0..6));
        (limits.entries, limits.relays) = (rng.u32(0..6), rng.u32(0..12));
        (limits.postings, limits.filter_bytes) = (rng.u32(0..6), rng.u32(0..800));
        (limits.send_bytes, limits.queue_bytes) = (0, 0);
        limits.window_bytes = rng.u32(16..100);
    })
}

#[test]
fn subscribers_get_exactly_what_they_asked_for_over_the_fewest_links() {
    let (arrived, widened) = churn(60, |_| roomy());
    assert!(arrived > 150.0 && widened == 0.0, "{arrived} {widened}");
}

#[test]
fn devices_lose_nothing_when_their_tables_fill() {
    let (arrived, widened) = churn(60, |_| Limits::DEVICE);
    assert!(arrived > 100.0 && widened > 0.5, "{arrived} {widened}");
}

#[test]
fn brokers_with_few_entries_are_sent_merged_filters_and_never_widened() {
    let (arrived, widened) = churn(60, few_entries);
    assert!(arrived > 100.0 && widened == 0.0, "{arrived} {widened}");
}

#[test]
fn brokers_with_next_to_no_room_lose_nothing() {
    let (arrived, widened) = churn(80, next_to_no_room);
    assert!(arrived > 10.0 && widened > 33.0, "{arrived} {widened}");
}

#[cfg(feature = "strategies")]
mod varied {
    use super::super::variety::EXACT;
    use super::*;

    const fn within(budget: u32) -> Strategy {
        Strategy::ImperfectMerging { budget: std::num::NonZeroU32::new(budget).unwrap() }
    }

    const ALL: &[Strategy] = &[
        Strategy::Flooding,
        Strategy::Simple,
        Strategy::Identity,
        Strategy::Covering,
        Strategy::Merging,
        Strategy::Adaptive,
        within(1),
        within(3),
    ];

    fn any_room(rng: &mut Rng) -> Limits {
        let all =
            [|_: &mut Rng| roomy(), |_: &mut Rng| Limits::DEVICE, few_entries, next_to_no_room];
        rng.choice(all).unwrap()(rng)
    }

    fn of(strategies: &'static [Strategy], advertisers: u8) -> Variety {
        Variety { strategies, advertisers, refresh: Some(Duration::from_millis(300)) }
    }

    /// Nothing was wrong, so a repair would show a fault in the digests.
    fn finds_no_repair(world: &mut World) -> usize {
        for member in &world.members {
            let broker = &world.net[member.node].broker;
            assert!(broker.links().all(|link| broker.link_info(link).unwrap().repairs == 0));
        }
        0
    }

    #[test]
    fn perfect_merging_lets_nothing_more_through() {
        let means = run(30, |_| roomy(), of(&[Strategy::Merging], 0), finds_no_repair);
        assert!(means.arrived > 100.0 && means.widened == 0.0, "{means:?}");
    }

    #[test]
    fn exact_strategies_may_be_mixed_and_changed_at_any_moment() {
        let means = run(40, |_| roomy(), of(EXACT, 0), finds_no_repair);
        assert!(means.arrived > 66.0 && means.widened == 0.0, "{means:?}");
    }

    #[test]
    fn subscribers_get_the_same_under_any_strategies_and_limits() {
        let means = run(80, any_room, of(ALL, 0), finds_no_repair);
        assert!(means.arrived > 33.0 && means.widened > 0.3, "{means:?}");
    }

    #[test]
    fn nothing_is_lost_while_advertisements_come_and_go() {
        let means = run(40, |_| roomy(), of(EXACT, 100), finds_no_repair);
        assert!(means.arrived > 33.0, "{means:?}");
    }

    #[test]
    fn brokers_with_and_without_advertisements_lose_nothing_of_each_other() {
        let means = run(40, |_| roomy(), of(EXACT, 60), finds_no_repair);
        assert!(means.arrived > 33.0, "{means:?}");
    }

    #[test]
    fn advertisements_lose_nothing_under_any_strategies_and_limits() {
        let means = run(80, any_room, of(ALL, 75), finds_no_repair);
        assert!(means.arrived > 16.0 && means.widened > 0.3, "{means:?}");
    }

    #[cfg(feature = "tampering")]
    #[test]
    fn damaged_tables_are_exact_again_after_two_periods() {
        let means = run(40, |_| roomy(), of(EXACT, 50), World::suffer_and_heal);
        assert!(means.faults > 13.0, "{means:?}");
    }

    #[cfg(feature = "tampering")]
    #[test]
    fn damaged_tables_heal_under_any_strategies_and_limits() {
        let means = run(60, any_room, of(ALL, 50), World::suffer_and_heal);
        assert!(means.faults > 10.0, "{means:?}");
    }
}
