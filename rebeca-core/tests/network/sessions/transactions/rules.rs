//! Rules that read a coupled session.

use rebeca_core::pattern::*;

use super::crashes::{at_every_step, slow_start};
use super::*;
use crate::node::block;

/// Its results are past what it reads.
const RELAY: &str = "x < 100 SELECT x + 100 AS x";

fn rule(text: &str, change: impl FnOnce(&mut RuleSession<'static>)) -> RuleConfig<'static> {
    let pattern = Box::leak(Box::new(Pattern::parse(text, vec![0; 1024].leak()).unwrap()));
    let session = RuleSession::new("rule", Context::Separate, Production::Transactional);
    with(RuleConfig::new(pattern, RuleLimits::DEVICE), |it| {
        (it.session, it.publish) = (Some(with(session, change)), Some(PublishOptions::default()));
    })
}

struct Running {
    node: NodeId,
    rule: Rule<'static>,
    /// The count of its broker's events at its last turn.
    events: usize,
    reports: Vec<String>,
}

impl Running {
    fn start(site: &mut Site, node: NodeId, config: &RuleConfig<'_>) -> Self {
        let memory = block(Rule::bytes_needed(config).unwrap());
        Self {
            node,
            rule: Rule::new(memory, &mut site[node].broker, config).unwrap(),
            events: 0,
            reports: Vec::new(),
        }
    }

    fn open(site: &mut Site, node: NodeId, config: &RuleConfig<'_>) -> Self {
        let it = Self::start(site, node, config);
        site.until(|site| site.state(node, it.rule.subscription()) == SessionState::Open);
        it
    }

    /// It has a turn only when it asks for one, or its broker has had an event.
    fn step(&mut self, site: &mut Site) {
        let node = &mut site[self.node];
        let is_due = self.rule.poll_timeout(&node.broker).is_some_and(|it| it <= node.broker.now());
        if std::mem::replace(&mut self.events, node.events.len()) != self.events || is_due {
            self.rule.process(&mut node.broker);
            self.reports
                .extend(std::iter::from_fn(|| self.rule.poll_report()).map(|it| it.to_string()));
        }
        site.step();
    }

    fn run(&mut self, site: &mut Site, steps: usize) {
        (0..steps).for_each(|_| self.step(site));
    }

    fn count(&self, concern: Concern) -> u64 {
        self.rule.detector().count(concern)
    }
}

#[test]
fn each_notification_gives_one_result_whatever_crashes() {
    at_every_step(2, |victim, blow, at| {
        let (mut site, home) = slow_start();
        let (relay, sink) = (site.party("relay", home), site.client("sink", home));
        let results = site.open(sink, "results", "x >= 100");
        let config = rule(&format!("{RELAY} HAVING x <> 101"), |_| ());
        let mut running = Running::open(&mut site, relay, &config);
        site.send(sink, 0..4, 1);
        let is_over = |site: &Site| {
            site[sink].got(results).len() >= 3
                && site.is_clean(relay)
                && site.waiting(home).iter().all(|it| it.1 == 0)
        };
        running.run(&mut site, at);
        let was_over = is_over(&site);
        if site.strike([relay, home][victim], blow) && victim == 0 {
            running = Running::start(&mut site, relay, &config);
        }
        for _ in 0..1000 {
            running.step(&mut site);
            let state = site.state(relay, running.rule.subscription());
            if is_over(&site) && site.is_safe(relay) && state == SessionState::Open {
                break;
            }
        }
        running.run(&mut site, 20);
        assert_eq!(site[sink].got(results), [100, 102, 103], "{victim}, {blow:?} at {at}");
        assert!(is_over(&site), "{victim}, {blow:?} at {at}");
        was_over
    });
}

#[test]
fn a_result_comes_when_the_coupling_says() {
    use Visibility::*;
    // Whether it has come while the trigger is active, after a commit, and after a rollback.
    for (visibility, forward, expected) in [
        (Immediate, Forward::None, [true, true, true]),
        (Immediate, Forward::Commit, [false, true, false]),
        (Immediate, Forward::Abort, [false, false, true]),
        (Deferred, Forward::None, [false, true, false]),
        (OnCommit, Forward::None, [false, true, false]),
        (OnAbort, Forward::None, [false, false, true]),
    ] {
        for commits in [true, false] {
            let (mut site, home) = start();
            let (producer, node) = (site.party("producer", home), site.party("rule", home));
            let sink = site[home].subscribe("x >= 100");
            let config = rule(RELAY, |it| {
                (it.coupling.visibility, it.coupling.forward) = (visibility, forward)
            });
            let mut running = Running::open(&mut site, node, &config);
            let trigger = site.trigger(producer, &[1]);
            running.run(&mut site, 40);
            let before = site[home].got(sink);
            if commits {
                site.commit(trigger)
            } else {
                site.roll_back(trigger)
            }
            running.run(&mut site, 40);
            let wanted = [expected[0], expected[2 - usize::from(commits)]];
            assert_eq!(
                [before, site[home].got(sink)],
                wanted.map(|has_come| Vec::from_iter(has_come.then_some(101))),
                "{visibility:?}, {forward:?}, {commits}"
            );
            assert_eq!(site.waiting(home)[0], ("rule", 0));
        }
    }
}

#[test]
fn a_notification_that_gives_no_result_is_a_veto() {
    // With a shared context, the result for 1 goes with the trigger that 7 spoils.
    for (context, backward, results) in [
        (Context::Shared, Backward::None, &[102][..]),
        (Context::Separate, Backward::Vital, &[101, 102]),
        (Context::Separate, Backward::MarkRollback, &[101, 102]),
        (Context::None, Backward::MarkRollback, &[101, 102]),
    ] {
        for publishes in [true, false] {
            let (mut site, home) = start();
            let (producer, node) = (site.party("producer", home), site.party("rule", home));
            let sink = site[home].subscribe("x >= 100");
            let mut config = rule(&format!("{RELAY} HAVING x < 105"), |it| {
                *it = RuleSession::new("rule", context, it.production);
                it.coupling.backward = backward;
            });
            config.publish = config.publish.filter(|_| publishes);
            let mut running = Running::open(&mut site, node, &config);
            let fates = [&[1, 7][..], &[2]].map(|values| {
                let trigger = site.trigger(producer, values);
                site.commit(trigger);
                running.run(&mut site, 60);
                site.stage(trigger)
            });
            // It has committed already, so there is nothing to veto.
            site.send(producer, 8..9, 1);
            running.run(&mut site, 40);
            let case = format!("{context:?}, {backward:?}");
            assert_eq!(fates, [State::RolledBack(Cause::Veto), State::Committed], "{case}");
            assert_eq!(site[home].got(sink), if publishes { results } else { &[] }, "{case}");
            assert_eq!((running.count(Concern::Vetoed), site.waiting(home)[0]), (1, ("rule", 0)));
        }
    }
}

#[test]
fn an_independent_result_that_is_vetoed_is_not_published_again() {
    let (mut site, home) = start();
    let [first, second, sink] = ["first", "second", "sink"].map(|name| site.party(name, home));
    let seen = site[home].subscribe("x >= 100");
    let committed = site.open_with(sink, "sink", "x >= 100", coupled(seeing(Visibility::OnCommit)));
    let proposing =
        rule(RELAY, |it| *it = RuleSession::new("a", Context::Separate, Production::Independent));
    let mut judging = rule("x >= 100 HAVING x <> 101", |it| it.coupling.backward = Backward::Vital);
    judging.publish = None;
    let mut rules = [(first, proposing), (second, judging)]
        .map(|(node, config)| Running::open(&mut site, node, &config));
    site.send(sink, 0..3, 1);
    (0..100).for_each(|_| rules.iter_mut().for_each(|it| it.step(&mut site)));
    assert_eq!(site[home].got(seen), [100, 101, 102]);
    assert_eq!(site[sink].got(committed), [100, 102]);
    let [report] = &rules[0].reports[..] else { panic!("{:?}", rules[0].reports) };
    assert!(
        report.contains("has rolled back") && report.ends_with(Cause::Veto.message()),
        "{report}"
    );
}

#[test]
fn rules_that_propose_leave_room_for_those_that_vote_at_the_same_leaf() {
    let (mut site, home) = start();
    let (node, sink) = (site.party("rules", home), site.party("sink", home));
    let committed = site.open_with(sink, "sink", "x >= 100", coupled(seeing(Visibility::OnCommit)));
    let proposing = |name, text| {
        rule(text, move |it| {
            *it = RuleSession::new(name, Context::Separate, Production::Independent)
        })
    };
    let judging = |name, context, backward| {
        let config = rule("x >= 100", |it| {
            (it.name, it.coupling.context, it.coupling.backward) = (name, context, backward)
        });
        with(config, |it| it.publish = None)
    };
    let mut rules = [
        proposing("a", RELAY),
        proposing("b", "x < 100 SELECT x + 200 AS x"),
        judging("c", Context::Shared, Backward::None),
        judging("d", Context::Separate, Backward::Vital),
    ]
    .map(|config| Running::open(&mut site, node, &config));
    site.send_safely(sink, 0..30);
    (0..300).for_each(|_| rules.iter_mut().for_each(|it| it.step(&mut site)));
    let got = with(site[sink].got(committed), |it| it.sort());
    assert_eq!(got, Vec::from_iter((100..130).chain(200..230)));
    assert!(rules.iter().all(|it| it.reports.is_empty()));
}

#[test]
fn a_result_that_the_store_has_no_room_for_is_reported_and_tried_again() {
    let (mut site, home) = start();
    let (node, sink) = (site.party("rule", home), site[home].subscribe("x >= 100"));
    let mut running = Running::open(&mut site, node, &rule(RELAY, |_| ()));
    let capacity = std::mem::replace(&mut site.disk(node).get().capacity, 200);
    site.send(home, 0..1, 1);
    running.run(&mut site, 700);
    assert!(running.reports[0].ends_with(Cause::StoreFull.message()), "{:?}", running.reports);
    site.disk(node).get().capacity = capacity;
    running.run(&mut site, 700);
    assert_eq!(site[home].got(sink), [100]);
}

#[test]
fn outcomes_are_found_behind_more_results_than_there_is_room_for() {
    for limit in [Limit::Transactions, Limit::TransactionBytes] {
        let (mut site, home) = start();
        let small = with(party("rule"), |it| match limit {
            Limit::Transactions => it.limits.transactions = 3,
            _ => it.limits.transaction_bytes = 400,
        });
        let node = site.client_with(small, Some(Disk::durable()), home);
        let (producer, sink) = (site.party("producer", home), site[home].subscribe("x >= 100"));
        let config = rule(RELAY, |it| it.coupling.forward = Forward::Commit);
        let mut running = Running::open(&mut site, node, &config);
        let trigger = site.trigger(producer, &Vec::from_iter(0..20));
        running.run(&mut site, 100);
        assert!(site[node].events.contains(&Event::TransactionLimit(limit)), "{limit}");
        site.commit(trigger);
        running.run(&mut site, 400);
        assert_eq!(site[home].got(sink), Vec::from_iter(100..120), "{limit}");
        assert_eq!((running.count(Concern::Unpublished), site.waiting(home)[0]), (0, ("rule", 0)));
    }
}

#[test]
fn a_result_that_can_never_be_held_is_reported_once() {
    let (mut site, home) = start();
    let small = with(party("rule"), |it| it.limits.transaction_bytes = 256);
    let node = site.client_with(small, Some(Disk::durable()), home);
    let mut config = rule(&format!("x < 100 SELECT '{}' AS text", "x".repeat(300)), |_| ());
    config.limits.result_bytes = 512;
    let mut running = Running::open(&mut site, node, &config);
    site.send(home, 0..1, 1);
    running.run(&mut site, 100);
    assert_eq!((running.count(Concern::Unpublished), site.waiting(home)[0]), (1, ("rule", 0)));
}

#[test]
fn a_rule_waits_while_its_program_holds_every_transaction() {
    let (mut site, home) = start();
    let (node, sink) = (site.party("rule", home), site[home].subscribe("x >= 100"));
    let mut running = Running::open(&mut site, node, &rule(RELAY, |_| ()));
    let held = [(); 8].map(|()| site.begin(node));
    site.send(home, 0..2, 2);
    running.run(&mut site, 40);
    assert_eq!(
        (site[home].got(sink), running.rule.poll_timeout(&site[node].broker)),
        (vec![], None)
    );
    site.roll_back(held[0]);
    assert!(running.rule.poll_timeout(&site[node].broker).is_some());
    running.run(&mut site, 60);
    assert_eq!(site[home].got(sink), [100, 101]);
}

#[test]
fn without_a_context_a_full_outbox_loses_nothing() {
    let (mut site, home) = start();
    let small = with(party("rule"), |it| it.limits.outbox_bytes = 300);
    let node = site.client_with(small, None, home);
    let sink = site.open(home, "sink", "x >= 100");
    let config = rule(RELAY, |it| *it = RuleSession::new("rule", Context::None, it.production));
    let mut running = Running::open(&mut site, node, &config);
    site.send_safely(home, 0..30);
    site.run(100);
    running.step(&mut site);
    assert!((1..30).contains(&running.rule.detector().results()));
    running.run(&mut site, 400);
    assert_eq!(site[home].got(sink), Vec::from_iter(100..130));
    assert_eq!(running.rule.detector().results(), 30);
}

#[test]
fn a_rule_knows_the_results_of_its_earlier_runs() {
    let (mut site, home) = start();
    let (node, sink) = (site.party("rule", home), site[home].subscribe("x > 0"));
    let config = rule("x >= 0 SELECT x + 1 AS x", |_| ());
    let mut running = Running::open(&mut site, node, &config);
    site.send_safely(home, 0..1);
    site.run(50);
    running.step(&mut site);
    site.run(100);
    site.reboot(node);
    running = Running::open(&mut site, node, &with(config, |it| it.seed = 7));
    running.run(&mut site, 60);
    assert_eq!((site[home].got(sink), running.count(Concern::Feedback)), (vec![1], 1));
}

#[test]
fn what_makes_no_sense_with_a_session_is_refused() {
    let plain = |change: fn(&mut RuleConfig<'static>)| with(rule(RELAY, |_| ()), change);
    let independent = |context| {
        rule(RELAY, move |it| *it = RuleSession::new("rule", context, Production::Independent))
    };
    for (config, cause) in [
        (rule("a(x = 1) THEN b(x = 2)", |_| ()), "a match by itself"),
        (rule("a(x = 1) TIMES 2", |_| ()), "a match by itself"),
        (rule("x > 0 EVERY 1s", |_| ()), "a match by itself"),
        (rule(RELAY, |it| it.name = ""), "1 to 64 bytes"),
        (rule(RELAY, |it| it.coupling.context = Context::None), "atomic consumption needs"),
        (rule(RELAY, |it| it.coupling.consumption = Consumption::Explicit), "a rule has none"),
        (rule(RELAY, |it| it.production = Production::Independent), "again and again"),
        (independent(Context::None), "has a context"),
        (with(independent(Context::Shared), |it| it.publish = None), "a rule that publishes"),
        (plain(|it| it.publish = None), "needs an action"),
        (plain(|it| it.deliver = Some(Cookie::default())), "a function cannot"),
        (plain(|it| it.sources = "doors"), "no sources"),
        (plain(|it| it.feedback = Feedback::Stop), "cannot stop"),
    ] {
        let error = Rule::bytes_needed(&config).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let (mut site, home) = start();
    let config = rule(RELAY, |_| ());
    let memory = block(Rule::bytes_needed(&config).unwrap());
    assert!(matches!(
        Rule::new(memory, &mut site[home].broker, &config),
        Err(RuleError::Session(_))
    ));
}
