//! Engines and sinks that are plugged at run time.

mod deferring;
mod inserting;

use std::any::Any;
use std::sync::{Arc, Mutex};

use rebeca_core::*;

use crate::net::{Net, NodeId};
use crate::node::{Feed, Pace, leaf, transit, with, x_of};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    Up,
    In,
    Engine,
    Out,
    Down,
}

const STAGES: [Stage; 3] = [Stage::In, Stage::Engine, Stage::Out];

/// Which plugin saw which `x` at which stage.
type Log = Arc<Mutex<Vec<(&'static str, Stage, i64)>>>;
type Act = Box<dyn Fn(Stage, i64, &mut PluginContext<'_>) -> Verdict + Send>;

struct Probe {
    name: &'static str,
    order: i32,
    log: Log,
    act: Act,
}

impl Probe {
    fn note(&self, stage: Stage, x: i64) {
        self.log.lock().unwrap().push((self.name, stage, x));
    }

    fn see(
        &self,
        stage: Stage,
        seen: &Notification<'_>,
        context: &mut PluginContext<'_>,
    ) -> Verdict {
        self.note(stage, x_of(seen));
        (self.act)(stage, x_of(seen), context)
    }
}

impl Engine for Probe {
    fn process(
        &mut self,
        _: Option<LinkId>,
        it: &Notification<'_>,
        cx: &mut PluginContext<'_>,
    ) -> Verdict {
        self.see(Stage::Engine, it, cx)
    }
}

impl Sink for Probe {
    fn link_up(&mut self, _: LinkId, _: &Neighbor<'_>, _: &mut PluginContext<'_>) {
        self.note(Stage::Up, 0);
    }
    fn link_down(&mut self, _: LinkId, _: &mut PluginContext<'_>) {
        self.note(Stage::Down, 0);
    }
    fn incoming(
        &mut self,
        _: LinkId,
        it: &Notification<'_>,
        cx: &mut PluginContext<'_>,
    ) -> Verdict {
        self.see(Stage::In, it, cx)
    }
    fn outgoing(
        &mut self,
        _: LinkId,
        it: &Notification<'_>,
        cx: &mut PluginContext<'_>,
    ) -> Verdict {
        self.see(Stage::Out, it, cx)
    }
}

impl Plugin for Probe {
    fn name(&self) -> &str {
        self.name
    }

    fn order(&self) -> i32 {
        self.order
    }
}

/// A publisher, a broker for plugins, and a subscriber.
struct Scene {
    net: Net,
    nodes: [NodeId; 3],
    id: SubscriptionId,
    log: Log,
}

impl Scene {
    fn new() -> Self {
        let (mut net, nodes) = Net::chain([leaf("pub"), transit("broker"), leaf("sub")]);
        let id = net[nodes[2]].subscribe("x >= 0");
        net.settle();
        Self { net, nodes, id, log: Log::default() }
    }

    fn plug(
        &mut self,
        name: &'static str,
        act: impl Fn(Stage, i64, &mut PluginContext<'_>) -> Verdict + Send + 'static,
    ) -> Result<(), PlugError> {
        self.plug_at(0, name, Box::new(act))
    }

    fn plug_at(&mut self, order: i32, name: &'static str, act: Act) -> Result<(), PlugError> {
        let probe = Probe { name, order, log: self.log.clone(), act };
        self.broker().plug(Box::leak(Box::new(probe)))
    }

    fn broker(&mut self) -> &mut Broker<'static> {
        &mut self.net[self.nodes[1]].broker
    }

    /// Has the publisher count from 0, as fast as it may.
    fn feed(&mut self, count: i64) {
        self.net[self.nodes[0]].feed = Feed::new(count, 10, Pace::UNLIMITED);
        self.net.settle();
    }

    fn got(&self) -> Vec<i64> {
        self.net[self.nodes[2]].got(self.id)
    }

    fn seen(&self) -> Vec<(&'static str, Stage, i64)> {
        std::mem::take(&mut self.log.lock().unwrap())
    }

    /// Publishes, and gives what the subscriber gets.
    fn publish(&mut self, x: i64) -> Vec<i64> {
        self.net[self.nodes[2]].inbox.clear();
        self.net[self.nodes[0]].publish(x);
        self.net.settle();
        self.got()
    }
}

fn pass(_: Stage, _: i64, _: &mut PluginContext<'_>) -> Verdict {
    Verdict::Pass
}

fn add_one(_: Stage, x: i64, context: &mut PluginContext<'_>) -> Verdict {
    context.replace([Attribute::new("x", x + 1)], &[1; 50]).unwrap();
    Verdict::Pass
}

#[test]
fn the_first_plugin_is_nearest_to_the_links_and_each_sees_what_the_last_made() {
    use Stage::*;
    let mut scene = Scene::new();
    ["a", "b"].into_iter().for_each(|name| scene.plug(name, add_one).unwrap());
    scene.seen();
    assert_eq!(scene.publish(0), [6]);
    let order = [
        ("a", In, 0),
        ("b", In, 1),
        ("a", Engine, 2),
        ("b", Engine, 3),
        ("b", Out, 4),
        ("a", Out, 5),
    ];
    assert_eq!(scene.seen(), order);
    let id = scene.net[scene.nodes[2]].received(scene.id)[0].id;
    assert_eq!((id.origin, id.sequence), (scene.net[scene.nodes[0]].broker.id(), 1));
}

#[test]
fn a_verdict_at_each_stage_reaches_exactly_those_behind_it() {
    for at in STAGES {
        let mut scene = Scene::new();
        let broker = scene.nodes[1];
        let local = scene.net[broker].subscribe("x >= 0");
        let act = move |stage, x, context: &mut PluginContext<'_>| match (stage == at, x) {
            (true, 1) => Verdict::Drop,
            (true, 2) => add_one(stage, x, context),
            _ => Verdict::Pass,
        };
        scene.plug("a", act).unwrap();
        assert_eq!([0, 1, 2].map(|x| scene.publish(x)), [vec![0], vec![], vec![3]]);
        assert_eq!(
            scene.net[broker].got(local),
            if at == Stage::Out { vec![0, 1, 2] } else { vec![0, 3] }
        );
        assert_eq!(scene.net[broker].broker.counters().dropped_by_plugins, 1);
    }
}

#[test]
fn routing_goes_by_what_the_engines_made() {
    let mut scene = Scene::new();
    scene.plug("a", add_one).unwrap();
    assert_eq!((scene.publish(-3), scene.publish(-2)), (vec![], vec![1]));
}

#[test]
fn a_replacement_that_fails_leaves_the_notification_as_it_came() {
    let mut scene = Scene::new();
    let act = |stage, x, context: &mut PluginContext<'_>| {
        add_one(stage, x, context);
        assert_eq!(context.replace([], &[0; 2049]), Err(ContextError::TooLarge));
        Verdict::Pass
    };
    scene.plug("a", act).unwrap();
    assert_eq!(scene.publish(5), [5]);
}

#[test]
fn a_plugin_sees_each_notification_once_although_it_has_to_wait_for_room() {
    for (from, stages) in
        [(0, &[Stage::In, Stage::Engine, Stage::Out][..]), (1, &[Stage::Engine, Stage::Out])]
    {
        let mut scene = Scene::new();
        let [_, broker, subscriber] = scene.nodes;
        let local = scene.net[broker].subscribe("x >= 0");
        scene.plug("a", add_one).unwrap();
        scene.net.way(broker, subscriber).line.pace = Pace::per_second(100_000);
        scene.net[scene.nodes[from]].feed = Feed::new(1000, 10, Pace::UNLIMITED);
        scene.net.settle();
        assert!(scene.net[broker].got(local).len() < 500);
        scene.net.run(1000);
        let seen = scene.seen();
        for (first, &stage) in (0..).zip(stages) {
            assert!(seen.iter().filter(|it| it.1 == stage).map(|it| it.2).eq(first..first + 1000));
        }
        let last = stages.len() as i64;
        assert_eq!(scene.net[subscriber].got(scene.id), Vec::from_iter(last..last + 1000));
        assert_eq!(scene.net[broker].got(local), Vec::from_iter(last - 1..last + 999));
    }
}

#[test]
fn plugging_and_unplugging_in_the_midst_of_traffic_loses_nothing() {
    let mut scene = Scene::new();
    let [publisher, broker, subscriber] = scene.nodes;
    scene.net.way(broker, subscriber).line.pace = Pace::per_second(100_000);
    scene.net[publisher].feed = Feed::new(2000, 10, Pace::UNLIMITED);
    for _ in 0..10 {
        scene.plug("a", pass).unwrap();
        scene.net.run(30);
        assert_eq!(scene.net[broker].broker.unplug("a").unwrap().name(), "a");
        scene.seen();
        scene.net.run(60);
        assert_eq!(scene.seen(), []);
    }
    assert_eq!(scene.net[subscriber].got(scene.id), Vec::from_iter(0..2000));
    assert!(scene.net[broker].broker.unplug("a").is_none());
}

#[test]
fn a_sink_hears_of_the_links_that_are_there_and_of_those_that_come_and_go() {
    let mut scene = Scene::new();
    scene.plug("a", pass).unwrap();
    assert_eq!(scene.seen(), [("a", Stage::Up, 0); 2]);
    let node = scene.net.attach(leaf("new"), scene.nodes[1]);
    scene.net.cut(node, scene.nodes[1]);
    assert_eq!(scene.seen(), [("a", Stage::Up, 0), ("a", Stage::Down, 0)]);
}

#[test]
fn a_name_that_is_taken_and_a_plugin_too_many_are_refused() {
    let mut scene = Scene::new();
    ["a", "b", "c", "d"].into_iter().for_each(|name| scene.plug(name, pass).unwrap());
    assert_eq!(scene.plug("a", add_one), Err(PlugError::NameTaken));
    assert!(scene.plug("e", add_one).unwrap_err().to_string().contains("limits.plugins"));
    assert_eq!(scene.publish(1), [1]);
}

#[test]
fn a_sink_can_shrink_a_notification_to_fit_a_small_neighbor() {
    let mut scene = Scene::new();
    let [publisher, broker, _] = scene.nodes;
    let small =
        scene.net.attach(with(leaf("small"), |it| it.limits.notification_bytes = 60), broker);
    let id = scene.net[small].subscribe("");
    let act = |stage, x, context: &mut PluginContext<'_>| match (stage, x) {
        (Stage::Out, 1) => add_one(stage, x, context),
        _ => Verdict::Pass,
    };
    scene.plug("a", act).unwrap();
    scene.net.settle();
    (0..2).for_each(|x| _ = scene.net[publisher].try_publish(x, &[0; 500]).unwrap());
    scene.net.run(200);
    assert_eq!((scene.net[small].got(id), scene.net[small].told_missed(id)), (vec![2], 1));
}

#[test]
fn the_order_decides_the_place_and_then_the_time_of_plugging() {
    let mut scene = Scene::new();
    for (order, name) in [(5, "c"), (i32::MAX, "d"), (i32::MIN, "a"), (5, "b")] {
        scene.plug_at(order, name, Box::new(pass)).unwrap();
    }
    scene.broker().unplug("c");
    scene.plug_at(5, "c", Box::new(pass)).unwrap();
    scene.seen();
    scene.publish(0);
    assert_eq!(String::from_iter(scene.seen().iter().map(|seen| seen.0)), "abcdabcddcba");
    assert_eq!(String::from_iter(scene.broker().plugins().map(|it| it.plugin.name())), "abcd");
}

#[test]
fn a_plugin_is_found_by_its_name_by_the_program_and_by_another_plugin() {
    let mut scene = Scene::new();
    scene.plug_at(7, "seven", Box::new(pass)).unwrap();
    let act = |stage, x, context: &mut PluginContext<'_>| {
        assert!(context.find("eight").is_none());
        let other: &dyn Any = context.find("seven").unwrap();
        add_one(stage, x + i64::from(other.downcast_ref::<Probe>().unwrap().order), context)
    };
    scene.plug("finder", act).unwrap();
    assert_eq!(scene.publish(0), [24]);

    let found: &mut dyn Any = scene.broker().plugin("finder").unwrap();
    found.downcast_mut::<Probe>().unwrap().act = Box::new(pass);
    assert_eq!(scene.publish(0), [0]);
    assert!(scene.broker().plugin("eight").is_none());
}

#[test]
fn each_plugin_has_a_state_for_each_link_that_starts_as_zero() {
    let mut scene = Scene::new();
    let [publisher, broker, _] = scene.nodes;
    let count = |stage, x, context: &mut PluginContext<'_>| {
        if stage == Stage::In {
            let state = context.sink_state().unwrap();
            state[0] += 1;
            let digit = state[0] as i64;
            context.replace([Attribute::new("x", 10 * x + digit)], &[]).unwrap();
        }
        Verdict::Pass
    };
    scene.plug_at(1, "old", Box::new(count)).unwrap();
    assert_eq!([0, 0].map(|x| scene.publish(x)), [[1], [2]]);
    scene.plug("new", count).unwrap();
    assert_eq!(scene.publish(0), [13]);
    scene.broker().unplug("new");
    assert_eq!(scene.publish(0), [4]);
    scene.net.cut(publisher, broker);
    scene.net.connect(publisher, broker);
    scene.net.settle();
    assert_eq!(scene.publish(0), [1]);
}
