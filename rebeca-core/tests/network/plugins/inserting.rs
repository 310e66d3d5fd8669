//! Plugins that add notifications of their own.

use super::*;

fn insert(
    context: &mut PluginContext<'_>,
    link: Option<LinkId>,
    x: i64,
) -> Result<(), ContextError> {
    context.insert(link, [Attribute::new("x", x)], &[0; 100]).map(drop)
}

/// At one stage, follows each `x` below 10,000 with `x + 10,000`, and waits for room to do so.
fn echo(at: Stage, link: Option<LinkId>) -> impl Fn(Stage, i64, &mut PluginContext<'_>) -> Verdict {
    move |stage, x, context| match stage == at && x < 10_000 {
        true if insert(context, link, x + 10_000) == Err(ContextError::Full) => Verdict::Defer,
        _ => Verdict::Pass,
    }
}

#[test]
fn what_is_inserted_at_any_stage_is_routed_behind_its_cause_as_the_brokers_own() {
    for at in STAGES {
        let mut scene = Scene::new();
        let local = scene.net[scene.nodes[1]].subscribe("x >= 10000");
        scene.plug("echo", echo(at, None)).unwrap();
        assert_eq!(scene.publish(1), [1, 10_001], "{at:?}");
        assert_eq!(scene.net[scene.nodes[1]].got(local), [10_001]);
        let id = scene.net[scene.nodes[2]].received(scene.id)[1].id;
        assert_eq!((id.origin, id.lane, id.sequence), (scene.broker().id(), INSERTED_LANE, 1));
    }
}

#[test]
fn an_insertion_passes_only_the_plugins_on_its_further_way() {
    use Stage::*;
    let routed = [("far", Engine), ("far", Out), ("echo", Out), ("near", Out)];
    for (is_routed, way) in [(true, &routed[..]), (false, &[("near", Out)])] {
        let mut scene = Scene::new();
        let link = scene.net.link(scene.nodes[1], scene.nodes[2]);
        scene.plug("near", pass).unwrap();
        scene.plug("echo", echo(In, (!is_routed).then_some(link))).unwrap();
        scene.plug("far", pass).unwrap();
        assert_eq!(scene.publish(1), [1, 10_001]);
        let seen = scene.seen().into_iter().filter(|seen| seen.2 == 10_001);
        assert_eq!(Vec::from_iter(seen.map(|seen| (seen.0, seen.1))), way);
    }
}

#[test]
fn a_sink_can_answer_the_neighbor_whatever_its_filters_and_nobody_else_gets_that() {
    let mut scene = Scene::new();
    let [publisher, broker, _] = scene.nodes;
    scene.plug("echo", echo(Stage::In, Some(scene.net.link(broker, publisher)))).unwrap();
    assert_eq!(scene.publish(1), [1]);
    assert_eq!(scene.net.info(publisher, broker).counters.received, 1);
}

#[test]
fn a_plugin_that_waits_for_room_loses_no_insertion_on_a_slow_link() {
    for (at, is_routed) in
        [(Stage::In, true), (Stage::In, false), (Stage::Engine, true), (Stage::Out, false)]
    {
        let mut scene = Scene::new();
        let [_, broker, subscriber] = scene.nodes;
        let link = scene.net.link(broker, subscriber);
        scene.plug("echo", echo(at, (!is_routed).then_some(link))).unwrap();
        scene.net.way(broker, subscriber).line.pace = Pace::per_second(200_000);
        scene.feed(1000);
        scene.net.run(1400);
        let (causes, echoes): (Vec<_>, Vec<_>) = scene.got().iter().partition(|&&x| x < 10_000);
        assert_eq!((causes, echoes), ((0..1000).collect(), (10_000..11_000).collect()), "{at:?}");
    }
}

#[test]
fn a_plugin_that_is_refused_for_lack_of_room_is_woken_when_there_is_some() {
    let mut scene = Scene::new();
    let next = Mutex::new(1);
    let act = move |stage, x, context: &mut PluginContext<'_>| {
        let next = &mut *next.lock().unwrap();
        while (stage, x) == (Stage::In, 0) && *next < 500 {
            match insert(context, None, *next) {
                Ok(()) => *next += 1,
                Err(_) => return Verdict::Defer,
            }
        }
        if x == 0 { Verdict::Drop } else { Verdict::Pass }
    };
    scene.plug("burst", act).unwrap();
    assert_eq!(scene.publish(0), Vec::from_iter(1..500));
    assert!(scene.broker().plugins().next().unwrap().counters.deferred > 0);
}

#[test]
fn an_insertion_for_a_link_does_not_overtake_an_earlier_one_that_is_held_there() {
    let mut scene = Scene::new();
    let link = scene.net.link(scene.nodes[1], scene.nodes[2]);
    let hold = |stage, x, _: &mut PluginContext<'_>| match (stage, x) {
        (Stage::Out, 1) => Verdict::Defer,
        _ => Verdict::Pass,
    };
    let both = move |stage, _, context: &mut PluginContext<'_>| match stage {
        Stage::In => with(Verdict::Drop, |_| {
            insert(context, None, 1).and(insert(context, Some(link), 2)).unwrap();
        }),
        _ => Verdict::Pass,
    };
    scene.plug("hold", hold).and(scene.plug("both", both)).unwrap();
    assert_eq!(scene.publish(0), []);
    scene.broker().unplug("hold");
    scene.net.settle();
    assert_eq!(scene.got(), [1, 2]);
}

#[test]
fn a_plugin_that_feeds_itself_does_not_keep_a_call_from_returning() {
    let mut scene = Scene::new();
    let act = |stage, x, context: &mut PluginContext<'_>| match stage {
        Stage::Out => with(Verdict::Drop, |_| insert(context, None, x + 1).unwrap()),
        _ => Verdict::Pass,
    };
    scene.plug("loop", act).unwrap();
    scene.net[scene.nodes[1]].publish(0);
    let now = Instant::from_micros(scene.net.now);
    assert_eq!(scene.broker().poll_timeout(), Some(now));
    scene.broker().unplug("loop");
    scene.net.settle();
    assert_eq!(scene.got().len(), 1);
}

#[test]
fn inserting_for_a_link_that_has_ended_is_refused() {
    let mut scene = Scene::new();
    let broker = scene.nodes[1];
    let gone = scene.net.attach(leaf("gone"), broker);
    let link = scene.net.link(broker, gone);
    scene.net.cut(broker, gone);
    scene.net.attach(leaf("next"), broker);
    let act = move |_, _, context: &mut PluginContext<'_>| {
        assert_eq!(insert(context, Some(link), 1), Err(ContextError::UnknownLink));
        Verdict::Pass
    };
    scene.plug("a", act).unwrap();
    assert_eq!(scene.publish(0), [0]);
}
