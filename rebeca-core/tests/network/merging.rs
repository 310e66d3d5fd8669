//! A large network meets a small device.

use fastrand::Rng;
use rebeca_core::filter::Operators;
use rebeca_core::*;

use crate::faulty_line::{Faults, FaultyLine, serial};
use crate::net::{Line, Net, NodeId};
use crate::node::{Feed, Pace, filter, leaf, sensor, transit, with};
use crate::seeds::seeds;

fn large(config: Config<'static>) -> Config<'static> {
    with(config, |it| (it.limits.subscriptions, it.limits.entries) = (2048, 4096))
}

/// A sensor with one link.
fn small(entries: u32) -> Config<'static> {
    with(sensor("device"), |config| {
        config.limits = with(Limits::DEVICE, |it| (it.links, it.entries) = (1, entries));
    })
}

struct Scene {
    net: Net,
    host: NodeId,
    device: NodeId,
}

impl Scene {
    /// The device gets a byte at a time, so every state of its table can be seen.
    fn new(host: Config<'static>, device: Config<'static>) -> Self {
        let line = Line { chunk: 1, capacity: 8, ..Line::default() };
        let (net, [host, device]) = Net::chain_over(line, [large(host), device]);
        Self { net, host, device }
    }

    fn subscribe(&mut self, text: &str) -> SubscriptionId {
        let id = self.net[self.host].subscribe(text);
        self.net.settle();
        assert_eq!(self.net[self.host].broker.standing(id), Ok(Standing::InForce));
        id
    }

    fn wants(&self, attributes: &[Attribute<'_>]) -> bool {
        let buffer = &mut [0; 128];
        let attributes = Attributes::encode(attributes.iter().copied(), buffer).unwrap();
        self.filters().iter().any(|filter| filter.matches(attributes))
    }

    fn wants_x(&self, x: i64) -> bool {
        self.wants(&[Attribute::new("x", x)])
    }

    fn filters(&self) -> Vec<Filter<'_>> {
        self.net[self.device].broker.demand().map(|demand| demand.filter).collect()
    }

    /// Publishes at the device, and gives whether that crossed the link.
    fn sends(&mut self, attributes: &[Attribute<'_>]) -> bool {
        let before = self.net.info(self.device, self.host).counters.sent;
        self.net[self.device].broker.publish(attributes.iter().copied(), &[]).unwrap();
        self.net.settle();
        self.net.info(self.device, self.host).counters.sent > before
    }

    fn bytes_to_device(&self) -> u64 {
        self.net.info(self.host, self.device).counters.bytes_sent
    }

    #[track_caller]
    fn assert_never_widened(&self) {
        assert_eq!([self.host, self.device].map(|node| self.net[node].widenings()), [[], []]);
        self.net.assert_no_link_broke();
    }
}

fn narrow(x: i64) -> String {
    format!("x BETWEEN {x} AND {}", x + 2)
}

/// The start of the `n`th range. They lie in three clusters, a million apart.
fn clustered(n: i64) -> i64 {
    n / 334 * 1_000_000 + n % 334 * 10
}

#[test]
fn a_thousand_stations_fit_a_device_that_still_holds_back_what_nobody_wants() {
    for entries in [12, 16] {
        let mut scene = Scene::new(transit("host"), small(entries));
        let text = |n| format!("station = 's{n}' AND temp > {}", 30 + n % 7);
        let ids: Vec<_> = (0..1000).map(|n| scene.subscribe(&text(n))).collect();
        assert!((2..=entries as usize).contains(&scene.filters().len()));
        assert_eq!(scene.net.info(scene.host, scene.device).filters_merged, 1000);
        let mut sends = |station: &str, temp: i64| {
            scene.sends(&[Attribute::new("station", station), Attribute::new("temp", temp)])
        };
        for n in 0..1000 {
            assert!(sends(&format!("s{n}"), 31 + n % 7));
            sends(&format!("s{n}"), 30 + n % 7);
            assert!(!sends(&format!("s{n}"), 30) && !sends(&format!("t{n}"), 99));
        }
        assert!(ids.iter().all(|&id| scene.net[scene.host].got(id).len() == 1));
        scene.assert_never_widened();
    }
}

#[test]
fn the_wide_gaps_between_a_thousand_ranges_stay_open_in_any_order() {
    for seed in 0..3 {
        let mut starts: Vec<_> = (0..1000).map(clustered).collect();
        match seed {
            0 => {}
            1 => starts.reverse(),
            _ => Rng::with_seed(seed).shuffle(&mut starts),
        }
        let mut scene = Scene::new(transit("host"), small(12));
        starts.iter().for_each(|&x| _ = scene.subscribe(&narrow(x)));
        assert!(starts.iter().all(|&x| scene.wants_x(x) && scene.wants_x(x + 2)));
        for x in [-1, 3400, 500_000, 999_999, 1_003_400, 1_999_999, 2_003_400] {
            assert!(!scene.sends(&[Attribute::new("x", x)]), "{x}");
        }
        scene.assert_never_widened();
    }
}

#[test]
fn the_set_narrows_as_subscriptions_leave_until_it_is_exact_again() {
    for host in [transit("host"), leaf("host")] {
        let mut scene = Scene::new(host, small(12));
        let mut ids: Vec<_> = (0..1000).map(|n| scene.subscribe(&narrow(clustered(n)))).collect();
        let outlier = scene.subscribe("x = -5000000");
        scene.net[scene.host].unsubscribe(outlier);
        scene.net.run(20_000);
        assert!(!scene.wants_x(-5_000_000));
        ids.drain(334..).for_each(|id| scene.net[scene.host].unsubscribe(id));
        scene.net.settle();
        assert!(scene.wants_x(3330) && !scene.wants_x(1_000_000) && !scene.wants_x(2_000_000));
        for id in ids.drain(2..) {
            scene.net[scene.host].unsubscribe(id);
            scene.net.settle();
        }
        scene.net.run(20_000);
        let left = scene.filters();
        assert!(left.len() == 2 && [0, 10].iter().all(|&x| left.contains(&filter(&narrow(x)))));
        assert_eq!(scene.net.info(scene.host, scene.device).filters_merged, 0);
        scene.assert_never_widened();
    }
}

/// Keeps about `count` subscriptions changing, and looks at the device after every byte.
fn churn_without_gap(seed: u64, entries: u32, count: usize) {
    let mut rng = Rng::with_seed(seed);
    let device = with(small(entries), |it| it.limits.filter_bytes = rng.u32(200..3000));
    let mut scene = Scene::new(if rng.bool() { transit("host") } else { leaf("host") }, device);
    let (mut in_force, mut new) = (Vec::new(), Vec::new());
    for round in 0..240 {
        let target = if round % 80 < 50 { count } else { 0 };
        for _ in 0..rng.usize(1..4) {
            if rng.usize(0..=count) + in_force.len() / 2 < target {
                let (name, x) = (["x", "x", "y", "z"][rng.usize(0..4)], rng.i64(0..400));
                let text = format!("{name} BETWEEN {x} AND {}", x + rng.i64(0..30));
                new.push((scene.net[scene.host].subscribe(&text), Attribute::new(name, x)));
            } else if !in_force.is_empty() {
                let (id, _) = in_force.swap_remove(rng.usize(0..in_force.len()));
                scene.net[scene.host].unsubscribe(id);
            }
        }
        scene.net.pass(rng.u64(0..400_000));
        let is_cut_short = round % 4 != 0 && rng.bool();
        for _ in 0..if is_cut_short { rng.u32(0..60) } else { u32::MAX } {
            if !scene.net.round() {
                in_force.append(&mut new);
                break;
            }
            assert!(in_force.iter().all(|&(_, reading)| scene.wants(&[reading])), "seed {seed}");
        }
    }
    scene.assert_never_widened();
}

#[test]
fn under_churn_the_device_never_overflows_and_never_has_a_gap() {
    for seed in seeds(0..20) {
        let entries = [1, 2, 5, 12, 24][seed as usize % 5];
        churn_without_gap(seed, entries, entries as usize * 2 + 4);
    }
}

#[test]
fn churn_costs_the_slow_link_far_less_than_a_message_for_each_change() {
    let (mut scene, mut rng) = (Scene::new(transit("host"), small(12)), Rng::with_seed(1));
    let mut text = || narrow(rng.i64(0..100_000));
    let mut ids: Vec<_> = (0..1000).map(|_| scene.subscribe(&text())).collect();
    let before = scene.bytes_to_device();
    for change in 0..2000 {
        scene.net[scene.host].unsubscribe(ids[change * 7 % 1000]);
        ids[change * 7 % 1000] = scene.subscribe(&text());
        scene.net.run(50);
    }
    // Sent as they are, a subscription and a withdrawal take over 30 bytes.
    let bytes = scene.bytes_to_device() - before;
    assert!(bytes < 2000 * 4, "{bytes}");
    scene.assert_never_widened();
}

#[test]
fn a_neighbor_with_just_enough_room_gets_the_filters_as_they_are() {
    let mut scene = Scene::new(transit("host"), small(12));
    (0..12).for_each(|n| _ = scene.subscribe(&format!("x = {n}")));
    assert_eq!(scene.filters(), (0..12).map(|n| filter(&format!("x = {n}"))).collect::<Vec<_>>());
}

#[test]
fn filters_with_nothing_in_common_share_slots_before_any_becomes_true() {
    let mut scene = Scene::new(transit("host"), small(12));
    let names: Vec<_> = (0..300).map(|n| format!("a{n}")).collect();
    names[..30].iter().for_each(|name| _ = scene.subscribe(&format!("{name} = 1")));
    for name in &names[..30] {
        assert!(scene.wants(&[Attribute::new(name.as_str(), 1)]));
        assert!(!scene.wants(&[Attribute::new(name.as_str(), 2)]));
    }
    names[30..].iter().for_each(|name| _ = scene.subscribe(&format!("{name} = 1")));
    assert!(scene.filters().contains(&Filter::TRUE));
    scene.assert_never_widened();
}

#[test]
fn one_neighbor_of_a_router_leaves_the_others_their_room() {
    let router = with(transit("router"), |it| {
        (it.limits.links, it.limits.entries, it.limits.filter_bytes) = (3, 24, 4096);
    });
    let (mut net, [greedy, router, modest]) =
        Net::chain([large(transit("greedy")), router, transit("modest")]);
    let device = net.attach(small(4), router);
    (0..1000).for_each(|n| _ = net[greedy].subscribe(&narrow(clustered(n))));
    net.settle();
    let ids: Vec<_> = (1..=8).map(|n| net[modest].subscribe(&format!("x = -{n}"))).collect();
    net.settle();
    assert_eq!(net.info(router, greedy).filters_received, 8);
    assert_eq!(net.info(modest, router).filters_merged, 0);
    for x in [-1, 500_000, 1_500_000] {
        net[device].publish(x);
        net.settle();
    }
    assert_eq!((net[modest].got(ids[0]), net.info(device, router).counters.sent), (vec![-1], 1));
    assert!([greedy, router, modest, device].iter().all(|&it| net[it].widenings().is_empty()));
}

#[test]
fn a_merged_subscription_is_in_force_only_when_the_brokers_behind_the_router_have_it() {
    let router = with(transit("router"), |it| it.limits = Limits::DEVICE);
    let (mut net, [host, _, far]) = Net::chain([transit("host"), router, transit("far")]);
    (0..50).for_each(|n| _ = net[host].subscribe(&narrow(n * 10)));
    net.settle();
    net[far].is_frozen = true;
    let id = net[host].subscribe("x = 9000");
    net.settle();
    assert_eq!(net[host].broker.standing(id), Ok(Standing::Pending));
    net[far].is_frozen = false;
    while net[host].broker.standing(id) != Ok(Standing::InForce) {
        assert!(net.round());
    }
    net[far].publish(9000);
    net.settle();
    assert_eq!(net[host].got(id), [9000]);
}

#[test]
fn what_is_dropped_for_a_merged_filter_is_counted_for_its_subscribers() {
    let broker = with(transit("broker"), |it| (it.limits.links, it.limits.entries) = (1, 2));
    let (mut net, [client, broker]) = Net::chain([leaf("client"), broker]);
    let text = |n| format!("x BETWEEN {} AND {}", n * 100, n * 100 + 99);
    let ids: Vec<_> = (0..10).map(|n| net[client].subscribe(&text(n))).collect();
    net.settle();
    net[client].is_frozen = true;
    net[broker].feed = Feed::new(1000, 100, Pace::UNLIMITED);
    net.run_until(|net| net[broker].feed.published == 1000);
    net[client].is_frozen = false;
    net.run(1000);
    let dropped = net.info(broker, client).counters.missed;
    assert!(dropped > 500);
    for id in ids {
        let lost = 100 - net[client].got(id).len() as u64;
        assert!((lost..=dropped).contains(&net[client].told_missed(id)));
    }
}

#[test]
fn a_lesser_device_gets_wider_filters_and_the_subscriber_exactly_its_matches() {
    let device = with(small(12), |it| it.operators = Operators::NONE);
    let mut scene = Scene::new(transit("host"), device);
    let ids = ["k = 1 AND x * 2 > 10", "s LIKE 'ab%z'"].map(|text| scene.subscribe(text));
    let expected = ["k = 1 AND x IS NOT NULL", "s >= 'ab' AND s < 'ac'"].map(filter);
    assert_eq!(scene.filters(), expected);
    let mut sends = |x: i64, k: i64, s: &str| {
        scene.sends(&[Attribute::new("x", x), Attribute::new("k", k), Attribute::new("s", s)])
    };
    assert!(sends(5, 1, "") && sends(6, 1, "") && sends(7, 0, "abc") && sends(8, 0, "abcz"));
    assert!(!sends(9, 0, "b"));
    assert_eq!(ids.map(|id| scene.net[scene.host].got(id)), [[6], [8]]);
    (0..40).for_each(|n| _ = scene.subscribe(&format!("x + 1 > k AND s LIKE '%a' AND n = {n}")));
    let texts = format!("{:?}", scene.filters().iter().map(Filter::to_string).collect::<Vec<_>>());
    assert!(!texts.contains("LIKE") && !texts.contains('+') && texts.contains("n <"), "{texts}");
    scene.assert_never_widened();
}

#[test]
fn a_filter_too_long_for_the_neighbors_frames_goes_as_a_shorter_one() {
    let mut scene = Scene::new(transit("host"), small(12));
    let members: Vec<_> = (50..250).map(|x| (2 * x).to_string()).collect();
    let id = scene.subscribe(&format!("x IN ({})", members.join(", ")));
    let sent = [99, 100, 101, 498, 499].map(|x| scene.sends(&[Attribute::new("x", x)]));
    assert_eq!(sent, [false, true, true, true, false]);
    assert_eq!(scene.net[scene.host].got(id), [100, 498]);
    scene.assert_never_widened();
}

#[test]
fn a_thousand_ranges_cross_a_line_of_1200_bits_a_second_in_seconds() {
    let mut line = FaultyLine::new(serial(1200, 51), [large(transit("host")), small(16)], 1);
    line.set_faults(Faults { flip: 0.001, ..Faults::default() });
    line.run_until(FaultyLine::is_up);
    let subscribe = |n| {
        line.run(1);
        line.sides[0].node.subscribe(&narrow(clustered(n)))
    };
    let ids: Vec<_> = (0..1000).map(subscribe).collect();
    line.run(30_000);
    assert!(line.sides[0].bytes_sent() < 2000, "{}", line.sides[0].bytes_sent());
    for x in [0, 500_000, 1_500_000, clustered(999)] {
        line.sides[1].node.publish(x);
        line.run(3000);
    }
    assert_eq!([0, 999].map(|n| line.sides[0].node.got(ids[n])), [[0], [clustered(999)]]);
    assert_eq!((line.sides[1].info().counters.sent, line.sides[1].node.widenings()), (2, vec![]));
}
