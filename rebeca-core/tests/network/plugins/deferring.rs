//! Plugins that make notifications wait.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use super::*;

/// Defers at one stage each `x` from a bound upwards. The bound starts at 0.
fn gate(scene: &mut Scene, name: &'static str, at: Stage) -> Arc<AtomicI64> {
    let bound = Arc::new(AtomicI64::new(0));
    let shared = bound.clone();
    let act =
        move |stage, x, _: &mut PluginContext<'_>| match stage == at && x >= shared.load(Relaxed) {
            true => Verdict::Defer,
            false => Verdict::Pass,
        };
    scene.plug(name, act).unwrap();
    bound
}

impl Scene {
    fn wake(&mut self, name: &str) {
        self.broker().wake_plugin(name).unwrap();
        self.net.settle();
    }
}

#[test]
fn what_is_deferred_holds_back_its_publisher_and_goes_on_in_order_when_woken_or_unplugged() {
    for at in STAGES {
        let mut scene = Scene::new();
        let bound = gate(&mut scene, "gate", at);
        scene.feed(2000);
        scene.net.run(1000);
        assert_eq!(scene.got(), [], "{at:?}");
        assert!(scene.net[scene.nodes[0]].feed.published < 1000);

        bound.store(3, Relaxed);
        scene.wake("gate");
        assert_eq!(scene.got(), [0, 1, 2], "{at:?}");

        scene.broker().unplug("gate").unwrap();
        scene.net.settle();
        assert_eq!(scene.got(), Vec::from_iter(0..2000), "{at:?}");
    }
}

#[cfg(feature = "qos")]
#[test]
fn urgent_and_normal_ones_are_deferred_side_by_side_and_each_goes_on_in_order() {
    for at in STAGES {
        let mut scene = Scene::new();
        let bound = gate(&mut scene, "gate", at);
        let urgent = with(PublishOptions::default(), |it| it.qos.priority = Priority::Urgent);
        for x in 0..10 {
            let options = if x % 2 == 0 { PublishOptions::default() } else { urgent };
            let publisher = &mut scene.net[scene.nodes[0]].broker;
            publisher.publish_with([Attribute::new("x", x)], &[], &options).unwrap();
            scene.net.settle();
        }
        assert_eq!(scene.got(), [], "{at:?}");
        bound.store(10, Relaxed);
        scene.wake("gate");
        let lanes: (Vec<_>, Vec<_>) = scene.got().into_iter().partition(|x| x % 2 == 0);
        assert_eq!(lanes, (0..10).partition(|x| x % 2 == 0), "{at:?}");
    }
}

#[test]
fn a_plugin_is_woken_at_the_time_that_it_asked_for() {
    for at in STAGES {
        let mut scene = Scene::new();
        let act = move |stage, x, context: &mut PluginContext<'_>| {
            let due = Instant::from_micros((x as u64 + 1) * 7000);
            if stage != at || context.now() >= due {
                return Verdict::Pass;
            }
            context.wake_at(due);
            Verdict::Defer
        };
        scene.plug("timer", act).unwrap();
        scene.feed(5);
        let (subscriber, id) = (scene.nodes[2], scene.id);
        for count in 1..=5 {
            assert_eq!(scene.net.run_until(|net| net[subscriber].got(id).len() == count), 7);
        }
    }
}

#[test]
fn the_plugins_before_the_one_that_defers_do_their_work_once() {
    for at in STAGES {
        let mut scene = Scene::new();
        scene.plug("near", add_one).unwrap();
        let bound = gate(&mut scene, "gate", at);
        scene.plug("far", add_one).unwrap();
        assert_eq!(scene.publish(0), []);
        (0..3).for_each(|_| scene.wake("gate"));
        bound.store(i64::MAX, Relaxed);
        scene.wake("gate");
        assert_eq!(scene.got(), [6], "{at:?}");
        let counts = |info: PluginInfo<'_>| (info.counters.changed, info.counters.deferred);
        assert!(scene.broker().plugins().map(counts).eq([(3, 0), (0, 4), (3, 0)]));
    }
}

#[test]
fn a_replacement_by_the_plugin_that_defers_does_not_count() {
    for at in STAGES {
        let mut scene = Scene::new();
        let act = move |stage, x, context: &mut PluginContext<'_>| match stage == at {
            true => with(Verdict::Defer, |_| _ = add_one(stage, x, context)),
            false => Verdict::Pass,
        };
        scene.plug("a", act).unwrap();
        assert_eq!(scene.publish(5), []);
        scene.broker().unplug("a");
        scene.net.settle();
        assert_eq!(scene.got(), [5]);
    }
}

#[test]
fn a_sink_that_defers_for_one_link_does_not_hold_up_another_publisher() {
    let mut scene = Scene::new();
    let other = scene.net.attach(leaf("other"), scene.nodes[1]);
    gate(&mut scene, "gate", Stage::In).store(10, Relaxed);
    assert_eq!(scene.publish(10), []);
    scene.net[other].publish(1);
    scene.net.settle();
    assert_eq!(scene.got(), [1]);
}

#[test]
fn a_subscriber_behind_a_sink_that_defers_for_too_long_is_told_what_it_missed() {
    let mut scene = Scene::new();
    let [_, broker, subscriber] = scene.nodes;
    let local = scene.net[broker].subscribe("");
    gate(&mut scene, "gate", Stage::Out);
    scene.feed(100);
    scene.net.run(3000);
    assert_eq!(scene.net[broker].got(local), Vec::from_iter(0..100));
    scene.broker().unplug("gate");
    scene.net.run(200);
    assert_eq!((scene.got(), scene.net[subscriber].told_missed(scene.id)), (vec![0], 99));
}

#[test]
fn a_publisher_here_is_refused_and_its_flush_waits_while_its_notification_is_deferred() {
    for at in [Stage::Engine, Stage::Out] {
        let mut scene = Scene::new();
        let broker = scene.nodes[1];
        let bound = gate(&mut scene, "gate", at);
        scene.net[broker].feed = Feed::new(5, 0, Pace::UNLIMITED);
        scene.net.settle();
        scene.broker().start_flush();
        scene.net.run(100);
        assert_eq!(scene.net[broker].try_publish(9, &[]), Err(PublishError::Full));
        assert!(!scene.broker().is_flushed());
        bound.store(5, Relaxed);
        scene.wake("gate");
        assert!(scene.broker().is_flushed());
        assert_eq!(scene.got(), [0, 1, 2, 3, 4]);
    }
}

#[test]
fn what_came_in_outlives_its_link_and_the_sink_hears_of_the_end_after_it() {
    let mut scene = Scene::new();
    let bound = gate(&mut scene, "gate", Stage::In);
    scene.feed(2);
    scene.net.cut(scene.nodes[0], scene.nodes[1]);
    scene.net.run(100);
    assert!(!scene.seen().contains(&("gate", Stage::Down, 0)));
    bound.store(2, Relaxed);
    scene.wake("gate");
    assert_eq!(scene.got(), [0, 1]);
    assert_eq!(scene.seen().last(), Some(&("gate", Stage::Down, 0)));
}

#[test]
fn what_is_held_for_a_link_that_ends_is_counted_and_does_not_go_to_the_next() {
    let mut scene = Scene::new();
    let [_, broker, subscriber] = scene.nodes;
    gate(&mut scene, "gate", Stage::Out).store(1, Relaxed);
    assert_eq!(scene.publish(1), []);
    scene.net.cut(broker, subscriber);
    assert_eq!(scene.broker().counters().missed, 1);
    scene.net.connect(broker, subscriber);
    scene.net.settle();
    scene.broker().unplug("gate");
    assert_eq!(scene.publish(2), [2]);
}

/// Defers, changes the size and inserts at random. What it inserts has an `x` of 1,000,000.
fn erratic(seed: u64) -> impl Fn(Stage, i64, &mut PluginContext<'_>) -> Verdict + Send {
    let rng = Mutex::new(fastrand::Rng::with_seed(seed));
    move |_, x, context| {
        let rng = &mut *rng.lock().unwrap();
        match rng.u8(..20) {
            0 => {
                context.wake_at(context.now() + Duration::from_micros(rng.u64(..2000)));
                return Verdict::Defer;
            }
            1..=4 => {
                context.replace([Attribute::new("x", x)], &vec![0; rng.usize(..2000)]).unwrap()
            }
            5 if x < 1_000_000 => _ = context.insert(None, [Attribute::new("x", 1_000_000)], &[]),
            _ => {}
        }
        Verdict::Pass
    }
}

#[test]
fn erratic_plugins_that_come_and_go_lose_double_and_reorder_nothing() {
    const COUNT: i64 = 300;
    for seed in 0..40 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let configs = [leaf("a"), transit("b"), transit("c"), leaf("d")];
        let (mut net, nodes) =
            Net::chain(configs.map(|config| with(config, |it| it.patience = Duration::FOREVER)));
        let ids = nodes.map(|node| net[node].subscribe("x >= 0"));
        net.settle();
        net.way(nodes[1], nodes[2]).line.pace = Pace::per_second(rng.u32(200_000..2_000_000));
        for node in nodes {
            net[node].feed = Feed::new(COUNT, rng.usize(..100), Pace::per_second(2000));
        }
        let mut inserted = 0;
        for _ in 0..60 {
            let (node, name) = (nodes[rng.usize(..4)], ["p", "q", "r"][rng.usize(..3)]);
            let broker = &mut net[node].broker;
            let found = broker.plugins().find(|info| info.plugin.name() == name);
            if let Some(counters) = found.map(|info| info.counters) {
                inserted += counters.inserted;
                broker.unplug(name);
            } else {
                let act = Box::new(erratic(rng.u64(..)));
                let probe = Probe { name, order: rng.i32(-1..2), log: Log::default(), act };
                broker.plug(Box::leak(Box::new(probe))).unwrap();
            }
            net.run(rng.u64(..20));
        }
        net.run(20_000);
        let plugins = nodes.iter().flat_map(|&node| net[node].broker.plugins());
        inserted += plugins.map(|info| info.counters.inserted).sum::<u64>();
        for (node, id) in nodes.into_iter().zip(ids) {
            let mut last = std::collections::BTreeMap::new();
            for got in net[node].received(id) {
                let last = last.entry((got.id.origin.0, got.id.lane)).or_insert(0);
                *last += 1;
                let x = if got.id.lane == INSERTED_LANE { 1_000_000 } else { *last as i64 - 1 };
                assert_eq!((got.id.sequence, got.x), (*last, x), "seed {seed}");
            }
            assert_eq!(net[node].got(id).len() as u64, 4 * COUNT as u64 + inserted, "seed {seed}");
        }
        net.assert_no_link_broke();
    }
}
