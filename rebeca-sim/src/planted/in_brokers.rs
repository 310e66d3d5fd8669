//! One broker of four misbehaves, through a plugin or a table that stays wrong.

use rebeca_core::{
    Attribute, Broker, Engine, Event, Filter, LinkId, Notification, Plugin, PluginContext, Sink,
    Verdict,
};

use super::{rules, scenario};
use crate::recorder::Recorder;
use crate::world::World;
use crate::{Measure, Outcome, Rule, Run};

type Misdeed = fn(&Notification<'_>, &mut PluginContext<'_>) -> Verdict;

/// Does its misdeed to the hundredth notification from a neighbor, and to no other.
struct Saboteur(u32, Misdeed);

impl Plugin for Saboteur {
    fn name(&self) -> &str {
        "saboteur"
    }
}

impl Engine for Saboteur {}

impl Sink for Saboteur {
    fn incoming(
        &mut self,
        _: LinkId,
        it: &Notification<'_>,
        context: &mut PluginContext<'_>,
    ) -> Verdict {
        self.0 += 1;
        if self.0 == 100 { self.1(it, context) } else { Verdict::Pass }
    }
}

fn plant(broker: &mut Broker<'static>, misdeed: Misdeed) {
    broker.plug(Box::leak(Box::new(Saboteur(0, misdeed)))).unwrap();
}

fn sabotaged(sabotage: fn(&mut Broker<'static>)) -> Outcome {
    let (scenario, listener) = (scenario(&[]), &mut |_, _: &_| {});
    let setup = &scenario.cases[0].setup;
    let mut world = World::new(setup, 1, Recorder::new(setup, listener));
    world.sabotage = Some((1, sabotage));
    Run::conduct(world).unwrap()
}

#[test]
fn a_plugin_that_does_no_harm_is_no_violation() {
    let outcome = sabotaged(|broker| plant(broker, |_, _| Verdict::Pass));
    assert_eq!(outcome.violations(), []);
    assert!(outcome.figure(Measure::Owed) > 500.0);
}

#[test]
fn one_notification_that_is_dropped_is_found() {
    let outcome = sabotaged(|broker| plant(broker, |_, _| Verdict::Drop));
    assert_eq!(rules(outcome.violations()), [Rule::Complete]);
}

#[test]
fn one_notification_that_is_doubled_is_found() {
    let outcome = sabotaged(|broker| {
        plant(broker, |it, context| {
            let attributes: Vec<Attribute<'_>> = it.attributes.iter().collect();
            context.insert(None, attributes, it.payload).unwrap();
            Verdict::Pass
        })
    });
    assert_eq!(rules(outcome.violations()), [Rule::Once]);
}

#[test]
fn one_notification_that_is_changed_is_found() {
    let outcome = sabotaged(|broker| {
        plant(broker, |it, context| {
            let attributes: Vec<Attribute<'_>> = it.attributes.iter().collect();
            context.replace(attributes, &[255]).unwrap();
            Verdict::Pass
        })
    });
    assert_eq!(rules(outcome.violations()), [Rule::Published, Rule::Complete]);
}

#[test]
fn a_link_that_is_stuck_for_good_is_found() {
    struct Dam;
    impl Plugin for Dam {
        fn name(&self) -> &str {
            "dam"
        }
    }
    impl Sink for Dam {}
    impl Engine for Dam {
        fn process(
            &mut self,
            from: Option<LinkId>,
            _: &Notification<'_>,
            _: &mut PluginContext<'_>,
        ) -> Verdict {
            if from.is_some() { Verdict::Defer } else { Verdict::Pass }
        }
    }
    let outcome = sabotaged(|broker| broker.plug(Box::leak(Box::new(Dam))).unwrap());
    assert_eq!(rules(outcome.violations()), [Rule::Complete]);
}

#[test]
fn a_filter_that_never_leaves_is_found() {
    struct Hoarder(Filter<'static>);
    impl Plugin for Hoarder {
        fn name(&self) -> &str {
            "hoarder"
        }
        fn input(&self) -> Option<Filter<'_>> {
            Some(self.0)
        }
    }
    impl Sink for Hoarder {}
    impl Engine for Hoarder {}
    let outcome = sabotaged(|broker| {
        let filter = Filter::parse("x < 0", Box::leak(Box::new([0; 64]))).unwrap();
        broker.plug(Box::leak(Box::new(Hoarder(filter)))).unwrap();
        assert!(matches!(broker.poll_event(), Some(Event::InForce(_))));
    });
    assert_eq!(rules(outcome.violations()), [Rule::Tidy]);
}

#[test]
fn a_panic_is_found() {
    let outcome = sabotaged(|broker| plant(broker, |_, _| panic!("planted")));
    assert_eq!(rules(outcome.violations()), [Rule::Running]);
}

#[test]
fn a_table_that_does_not_heal_in_time_is_found() {
    let found = |refresh| {
        let tamper = "faults.it = { kind = 'tamper', every = '200ms', until = '3s' }";
        let scenario = scenario(&[tamper, "model.heal = '1s'", refresh]);
        rules(scenario.runs().next().unwrap().execute().unwrap().violations())
    };
    assert_eq!(found("brokers.refresh = '500ms'"), []);
    assert!(found("brokers.refresh = '9s'").contains(&Rule::Complete));
}
