//! Rules at one broker against the brute-force model of patterns. Their sources lie behind lines that
//! delay, lose and reorder, and have clocks that are off.

#[path = "../../../rebeca-core/tests/network/patterns/model.rs"]
#[expect(dead_code, unreachable_pub, reason = "the core's tests and a fuzz target share it")]
mod model;

use model::{Event, Found, Model, number};
use rebeca_core::pattern::{Concern, HEARTBEAT, Pattern, Rule, RuleConfig, RuleLimits, UNCERTAIN};
use rebeca_core::{Attribute, Cookie, Duration, QueueId, Timestamp};

use super::{World, layout};
use crate::Scenario;
use crate::observation::Purpose;
use crate::recorder::Recorder;
use crate::time::{MILLI, Micros, SECOND};

/// The rules are at broker 0, and each of the others is a source.
const NETWORK: &str = "
    brokers = { count = 4, timeout = '1min', limits = { subscriptions = 64, queues = 40 } }
    links = { shape = 'line', latency = '30ms', jitter = '80ms', loss = 0.05, medium = 'datagram' }
";
const SOURCES: [&str; 3] = ["one", "two", "three"];
const RULES: usize = 40;
const UNIT: Micros = 100 * MILLI;
const TICK: Micros = 20 * MILLI;
const START: Micros = 20 * SECOND;

/// What has come of one rule.
struct Verdict {
    text: String,
    found: Vec<Found>,
    expected: Vec<Found>,
    concerns: Vec<Concern>,
}

/// The sources' clocks are off by up to `skew`, which the rules are told. They wait for `sources`.
fn simulate(seed: u64, medium: &str, skew: i64, sources: &str) -> Vec<Verdict> {
    let scenario =
        Scenario::parse("patterns", NETWORK, &[format!("links.medium={medium}")]).unwrap();
    let (setup, listener) = (&scenario.runs().next().unwrap().case.setup, &mut |_, _: &_| {});
    let mut world = World::new(setup, seed, Recorder::new(setup, listener));
    let mut random = fastrand::Rng::with_seed(seed);
    for (ends, line) in layout::lay_out(&setup.links, 4, seed) {
        world.lay(ends, line, Purpose::Transit);
    }
    for node in 0..4 {
        assert!(world.start(node).is_ok());
        world.broker(node).set_wall_time([0, -skew, skew, skew / 2][node]);
    }
    let dice = &mut |bound| random.usize(..bound);
    let models = Vec::from_iter((0..RULES).map(|_| Model::draw(dice, UNIT as i64)));
    let mut blocks = Vec::from_iter((0..RULES).map(|_| Box::new_uninit_slice(1 << 19)));
    let mut rules = Vec::new();
    for (at, (model, block)) in models.iter().zip(&mut blocks).enumerate() {
        let code = &mut [0; 4096];
        let pattern = Pattern::parse(&model.text(), code).unwrap();
        let mut config = RuleConfig::new(&pattern, RuleLimits::DEVICE);
        let limits = &mut config.limits;
        (limits.notifications, limits.matches, limits.bytes, limits.result_bytes) =
            (128, 128, 1 << 14, 1024);
        (config.deliver, config.sources) = (Some(Cookie([at, 0])), sources);
        (config.timing.delay, config.timing.silence) = (Duration::ZERO, Duration::FOREVER);
        config.timing.accuracy = Duration::from_micros(skew as u64);
        rules.push(Rule::new(block, world.broker(0), &config).unwrap());
    }
    assert!(world.advance(START).is_ok());

    let (mut events, mut found) = (Vec::new(), vec![Vec::new(); RULES]);
    for tick in (START..START + 25 * SECOND).step_by(TICK as usize) {
        assert!(world.advance(tick + dice(TICK as usize) as Micros).is_ok());
        if tick < START + 6 * SECOND && dice(8) == 0 {
            let event = Event::draw(dice, events.len() as i64, world.recorder.now as i64);
            world.broker(1 + dice(3)).publish(event.attributes(), &[]).unwrap();
            events.push(event);
        }
        for (at, name) in SOURCES.into_iter().enumerate().filter(|_| tick % (25 * TICK) == 0) {
            world.broker(1 + at).publish([Attribute::new(HEARTBEAT, name)], &[]).unwrap();
        }
        let broker = world.broker(0);
        for rule in &mut rules {
            rule.process(broker);
            let taken = broker.take_deliveries(QueueId::Shared, |delivery| {
                let Timestamp::Wall(time) = delivery.notification.time else { return false };
                let selected = delivery.notification.attributes.iter();
                let selected = selected.filter(|it| !it.name.as_str().starts_with("window."));
                let mut numbers =
                    selected.filter(|it| it.name.as_str() != UNCERTAIN).map(|it| number(it.value));
                found[delivery.cookie.0[0]].push((
                    time,
                    numbers.next().unwrap(),
                    numbers.collect(),
                ));
                true
            });
            taken.unwrap();
        }
    }
    let verdict = |((model, rule), mut found): ((&Model, &Rule<'_>), Vec<Found>)| {
        found.sort();
        let concerns = Concern::ALL.iter().copied().filter(|&it| rule.detector().count(it) > 0);
        Verdict {
            text: model.text(),
            found,
            expected: model.results(&events),
            concerns: concerns.collect(),
        }
    };
    models.iter().zip(&rules).zip(found).map(verdict).collect()
}

#[test]
fn with_heartbeats_no_delay_loss_or_reordering_changes_a_result() {
    for (seed, medium) in (0..4).zip(["datagram", "stream"].into_iter().cycle()) {
        let verdicts = simulate(seed, medium, 0, &SOURCES.join(","));
        assert!(verdicts.iter().map(|it| it.expected.len()).sum::<usize>() > 100);
        for it in verdicts {
            assert_eq!((it.found, it.concerns), (it.expected, vec![]), "seed {seed}: {}", it.text);
        }
    }
}

/// Gives how many rules had other results than the true ones. Each has to have said why.
fn count_changed(skew: i64, sources: &str, cause: Concern) -> (usize, usize) {
    let timeless = |all: &[Found]| {
        std::collections::BTreeSet::from_iter(all.iter().map(|it| (it.1, it.2.clone())))
    };
    let verdicts =
        Vec::from_iter((0..4).flat_map(|seed| simulate(seed, "datagram", skew, sources)));
    let changed = verdicts.iter().filter(|it| timeless(&it.found) != timeless(&it.expected));
    let changed = changed.inspect(|it| assert_eq!(it.concerns, [cause], "{}", it.text)).count();
    (changed, verdicts.iter().filter(|it| it.concerns.is_empty()).count())
}

#[test]
fn clocks_that_are_off_change_no_result_without_a_report() {
    let (changed, sure) = count_changed(12 * MILLI as i64, &SOURCES.join(","), Concern::Undecided);
    assert!(changed > 0 && sure > 20, "{changed} changed, and {sure} were sure");
}

#[test]
fn without_heartbeats_or_a_delay_what_comes_late_is_reported() {
    assert!(count_changed(0, "", Concern::Late).0 > 20);
}
