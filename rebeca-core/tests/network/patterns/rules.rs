//! Rules at brokers: what they draw, what they publish, and how they wait.

use rebeca_core::{
    Cookie, Event, Limit, PublishOptions, QueueId, Strategy, SubscribeError, SubscriptionId,
    Timestamp,
};

use super::*;
use crate::net::{Net, NodeId};
use crate::node::{Pace, leaf, sensor, transit};

const DOOR: &str = "A THEN NOT B WITHIN 30s BY door SELECT door AS x";

#[derive(Default)]
struct Site {
    net: Net,
    rules: Vec<(NodeId, Rule<'static>)>,
    /// Each with the name of its rule.
    reports: Vec<(String, Concern, u64)>,
}

impl Site {
    fn new<const N: usize>(configs: [rebeca_core::Config<'_>; N]) -> (Self, [NodeId; N]) {
        let (net, nodes) = Net::chain(configs);
        (Self { net, ..Self::default() }, nodes)
    }

    /// It publishes its results with its name as their `kind`.
    fn try_add(
        &mut self,
        at: NodeId,
        name: &'static str,
        text: &str,
        change: impl FnOnce(&mut RuleConfig<'static>),
    ) -> Result<SubscriptionId, RuleError> {
        let mut config = config(&spelled(text));
        (config.name, config.attributes, config.publish) =
            (name, attributes(name), Some(PublishOptions::default()));
        change(&mut config);
        let rule =
            Rule::new(block(Rule::bytes_needed(&config)?), &mut self.net[at].broker, &config)?;
        let id = rule.subscription();
        self.rules.push((at, rule));
        self.run(0);
        Ok(id)
    }

    fn add(
        &mut self,
        at: NodeId,
        name: &'static str,
        text: &str,
        change: impl FnOnce(&mut RuleConfig<'static>),
    ) -> SubscriptionId {
        self.try_add(at, name, text, change).unwrap()
    }

    /// A rule has a turn only when it asks for one, or its broker has had an event.
    fn run(&mut self, millis: u64) {
        for step in 0..=millis / 100 {
            self.net.pass(if step == 0 { 1 } else { 100_000 });
            let mut is_busy = true;
            while std::mem::take(&mut is_busy) {
                let before =
                    Vec::from_iter(self.rules.iter().map(|it| self.net[it.0].events.len()));
                self.net.settle();
                for ((at, rule), before) in self.rules.iter_mut().zip(before) {
                    let node = &mut self.net[*at];
                    let is_due = rule
                        .poll_timeout(&node.broker)
                        .is_some_and(|due| due <= node.broker.clock().0);
                    if is_due || node.events.len() > before {
                        rule.process(&mut node.broker);
                        while let Some(it) = rule.poll_report() {
                            self.reports.push((rule.name().to_string(), it.concern, it.count));
                        }
                        is_busy = true;
                    }
                }
            }
        }
    }

    fn publish(&mut self, at: NodeId, words: &str) {
        self.net[at].broker.publish(attributes(words), b"").unwrap();
        self.run(0);
    }

    fn subscribe(&mut self, at: NodeId, filter: &str) -> SubscriptionId {
        let id = self.net[at].subscribe(filter);
        self.run(0);
        id
    }

    fn concerns(&self) -> Vec<(&str, Concern)> {
        self.reports.iter().map(|it| (it.0.as_str(), it.1)).collect()
    }
}

#[test]
fn a_rule_draws_only_what_its_parts_need_and_nothing_once_it_is_closed() {
    let (mut site, [door, hub]) = Site::new([sensor("door"), transit("hub")]);
    let text = "A THEN b(kind = 'b' AND x > a.x AND y = 1) THEN c(kind = 'a')";
    let id = site.add(hub, "r", text, |it| it.sources = "doors");
    assert!(site.net[hub].events.contains(&Event::InForce(id)));
    assert_eq!(
        site.net[door].known(),
        ["kind = 'a' OR kind = 'b' AND y = 1 OR $heartbeat IN ('doors')"]
    );
    site.rules.remove(0).1.close(&mut site.net[hub].broker);
    site.run(0);
    assert_eq!((site.net[door].known(), site.net[hub].tables_in_use()), (vec![], vec![]));
}

#[test]
fn a_rule_near_its_source_sends_only_the_alarm_and_delivers_it_with_its_own_time() {
    let (mut site, [door, hub]) = Site::new([sensor("door"), transit("hub")]);
    let alarms = site.subscribe(hub, "kind = 'alarm' AND $age > 0");
    let own = site.add(door, "alarm", DOOR, |it| it.deliver = Some(Cookie([1, 2])));
    let Timestamp::Monotonic(start) = site.net[door].broker.clock().1 else { panic!() };
    ["a door=1", "a door=2", "b door=2"].into_iter().for_each(|it| site.publish(door, it));
    site.run(29_900);
    assert_eq!(site.net[hub].got(alarms), []);
    site.run(200);
    assert_eq!((site.net[hub].got(alarms), site.net[door].got(own)), (vec![1], vec![1]));
    assert_eq!(site.net[door].received(own)[0].time, Timestamp::Monotonic(start + 30 * SECOND));
    assert_eq!((site.net.info(door, hub).counters.sent, site.concerns()), (1, vec![]));
}

#[test]
fn a_rule_on_the_results_of_a_slower_one_waits_for_its_heartbeats() {
    for (sources, expected) in [("c", vec![7]), ("", vec![])] {
        let (mut site, [edge, hub]) = Site::new([leaf("edge"), transit("hub")]);
        let results = site.subscribe(hub, "kind = 'top'");
        site.add(hub, "top", "C THEN D SELECT c.x AS x", |it| it.sources = sources);
        site.add(edge, "c", "A THEN B SELECT b.x AS x", |it| {
            (it.timing.delay, it.heartbeat) =
                (Duration::from_secs(5), Some(Duration::from_secs(1)));
        });
        ["a", "b x=7"].into_iter().for_each(|it| site.publish(edge, it));
        site.run(1000);
        site.publish(hub, "d");
        site.run(8000);
        assert_eq!(site.net[hub].got(results), expected);
        assert_eq!(
            site.concerns(),
            Vec::from_iter(sources.is_empty().then_some(("top", Concern::Late)))
        );
    }
}

#[test]
fn a_rule_that_feeds_itself_through_another_broker_is_stopped_and_no_other_is() {
    for (feedback, concern, rounds) in
        [(Feedback::Stop, Concern::Stopped, 1), (Feedback::Ignore, Concern::Feedback, 2)]
    {
        let (mut site, [one, other]) = Site::new([leaf("one"), transit("other")]);
        let seen = site.subscribe(other, "kind = 'c'");
        site.add(one, "b", "A", |it| it.feedback = feedback);
        site.add(other, "a", "B", |_| {});
        site.add(other, "c", "B", |_| {});
        site.publish(one, "a");
        site.publish(one, "a");
        assert_eq!(
            (site.net[other].got(seen).len(), site.concerns()),
            (rounds, vec![("b", concern)])
        );
    }
}

#[test]
fn a_publisher_that_copies_a_rules_mark_does_not_stop_it() {
    let (mut site, [edge, hub]) = Site::new([leaf("edge"), transit("hub")]);
    site.add(hub, "alarm", "A SELECT x", |_| {});
    let own = with(rebeca_core::SubscribeOptions::default(), |it| it.own_queue = true);
    let seen = site.net[edge].broker.subscribe(crate::node::filter("kind = 'alarm'"), own).unwrap();
    let alarms = site.subscribe(hub, "kind = 'alarm'");
    site.publish(edge, "a x=1");
    let broker = &mut site.net[edge].broker;
    let alarm = broker.poll_delivery(QueueId::Own(seen)).unwrap().unwrap().notification;
    let Some(Value::Text(mark)) = alarm.attributes.get(RULES) else { panic!() };
    let mark = mark.to_string();
    broker.publish(attributes("a x=2").iter().chain([Attribute::new(RULES, &*mark)]), b"").unwrap();
    site.publish(edge, "a x=3");
    assert_eq!(site.net[hub].got(alarms), [1, 3]);
    assert_eq!(site.concerns(), [("alarm", Concern::Feedback)]);
}

#[test]
fn a_rules_own_results_neither_end_its_matches_nor_stop_it_through_a_negated_part() {
    let (mut site, [hub]) = Site::new([transit("hub")]);
    let alarms = site.subscribe(hub, "kind = 'b'");
    site.add(hub, "b", "A THEN NOT B WITHIN 2s SELECT x", |_| {});
    for (x, pause) in [(1, 1000), (2, 5000), (3, 5000)] {
        site.publish(hub, &format!("a x={x}"));
        site.run(pause);
    }
    assert_eq!((site.net[hub].got(alarms), site.concerns()), (vec![1, 2, 3], vec![]));
}

#[test]
fn a_chain_of_rules_ends_at_its_limit() {
    let (mut site, [hub]) = Site::new([with(transit("hub"), |it| it.limits.queues = 17)]);
    let all = site.subscribe(hub, "x > 0");
    (0..=MAX_CHAIN)
        .for_each(|n| _ = site.add(hub, "r", &format!("x = {n} SELECT x + 1 AS x"), |_| {}));
    let full = RuleError::Subscribe(SubscribeError::Limit(Limit::Queues));
    assert_eq!(site.try_add(hub, "r", "x", |_| {}), Err(full));
    site.publish(hub, "x=0");
    assert_eq!(
        (site.net[hub].got(all), site.concerns()),
        ((1..=16).collect(), vec![("r", Concern::LongChain)])
    );
}

#[test]
fn results_wait_for_a_link_and_for_a_slow_reader_and_none_is_lost_or_doubled() {
    let patient =
        |config| with(config, |it: &mut rebeca_core::Config<'_>| it.patience = Duration::FOREVER);
    let (mut site, [door, hub]) = Site::new([patient(leaf("door")), patient(transit("hub"))]);
    let alarms = site.subscribe(hub, "kind = 'alarm'");
    let own = site.add(door, "alarm", "A THEN NOT B WITHIN 30s SELECT x", |it| {
        it.deliver = Some(Cookie::default())
    });
    (0..400).for_each(|x| site.publish(door, &format!("a x={x}")));
    site.net.cut(door, hub);
    [door, hub].into_iter().for_each(|node| site.net[node].read_at(Pace::STOPPED));
    site.run(31_000);
    site.net.connect(door, hub);
    for node in [door, hub] {
        site.run(1000);
        assert_eq!(site.net[hub].got(alarms), []);
        site.net[node].read_at(Pace::UNLIMITED);
    }
    site.run(1000);
    assert_eq!(
        [site.net[hub].got(alarms), site.net[door].got(own)],
        [(); 2].map(|()| Vec::from_iter(0..400))
    );
    assert_eq!(site.concerns(), []);
}

#[test]
fn what_a_rule_has_missed_makes_its_open_matches_uncertain() {
    let (mut site, [hub]) = Site::new([with(transit("hub"), |it| it.patience = Duration::ZERO)]);
    let doubtful = site.subscribe(hub, "kind = 'alarm' AND $uncertain");
    let id = site.add(hub, "alarm", DOOR, |_| {});
    site.publish(hub, "a door=1");
    (0..400).for_each(|_| _ = site.net[hub].broker.publish(attributes("b door=2"), b"").unwrap());
    assert!(site.net[hub].broker.has_deliveries(QueueId::Own(id)));
    site.run(31_000);
    assert_eq!(
        (site.net[hub].got(doubtful), site.concerns()),
        (vec![1], vec![("alarm", Concern::Missed)])
    );
}

#[test]
fn setting_the_clock_changes_no_span_and_a_broker_without_one_says_so() {
    let (mut site, [door, hub]) = Site::new([leaf("door"), transit("hub")]);
    let alarms = site.subscribe(hub, "kind = 'alarm'");
    site.net[hub].broker.set_wall_time(1_700_000_000 * SECOND);
    site.add(door, "alarm", DOOR, |_| {});
    site.publish(hub, "a door=1");
    for (door_number, wall) in [(2, 1_800_000_000), (3, 1_600_000_000)] {
        site.run(10_000);
        site.net[door].broker.set_wall_time(wall * SECOND);
        site.publish(door, &format!("a door={door_number}"));
    }
    for expected in [&[1][..], &[1, 2], &[1, 2, 3]] {
        site.run(10_100);
        assert_eq!(site.net[hub].got(alarms), expected);
    }
    assert_eq!(site.concerns(), [("alarm", Concern::Untimed)]);
}

#[test]
fn a_publishers_order_holds_although_its_clock_is_put_back_a_little() {
    let (mut site, [edge, hub]) = Site::new([leaf("edge"), transit("hub")]);
    let pairs = site.subscribe(hub, "kind = 'pair'");
    site.net[hub].broker.set_wall_time(100 * SECOND);
    site.add(hub, "pair", "A THEN B SELECT x", |it| it.timing.delay = Duration::from_secs(1));
    for (wall, words) in [(100 * SECOND, "a"), (100 * SECOND - 5000, "b x=1")] {
        site.net[edge].broker.set_wall_time(wall);
        site.publish(edge, words);
    }
    site.run(2000);
    assert_eq!((site.net[hub].got(pairs), site.concerns()), (vec![1], vec![]));
}

#[test]
fn at_a_broker_with_advertisements_a_rule_advertises_its_results() {
    let advertising = |config| {
        with(config, |it: &mut rebeca_core::Config<'_>| it.advertising = Some(Strategy::Covering))
    };
    let (mut site, [edge, hub]) =
        Site::new([advertising(sensor("edge")), advertising(transit("hub"))]);
    let [alarms, _] = ["kind = 'alarm'", "kind = 'other'"].map(|it| site.subscribe(hub, it));
    site.net[hub].broker.advertise(crate::node::filter("kind = 'a'")).unwrap();
    site.add(edge, "alarm", "A SELECT x", |_| {});
    site.publish(hub, "a x=4");
    assert_eq!(
        (site.net[hub].got(alarms), site.net[edge].known().contains(&"kind = 'other'".into())),
        (vec![4], false)
    );
}
