//! The record of a good run is changed in one place, and judged again.

use super::{rules, scenario};
use crate::model::Model;
use crate::observation::Observation::{self, *};
use crate::observation::Standing;
use crate::random::Random;
use crate::time::{Micros, SECOND};
use crate::workload::{FilterShape, Scope};
use crate::{Rule, Scenario};

pub(super) type Record = Vec<(Micros, Observation)>;

pub(super) struct Good(Scenario, pub(super) Record);

impl Good {
    pub(super) fn run(settings: &[&str]) -> Self {
        let (scenario, mut record) = (scenario(settings), Record::new());
        let run = scenario.runs().next().unwrap();
        run.observed(&mut |time, it| record.push((time, it.clone()))).unwrap();
        let good = Self(scenario, record);
        assert_eq!(good.changed(|_| {}), []);
        good
    }

    pub(super) fn changed(&self, change: impl FnOnce(&mut Record)) -> Vec<Rule> {
        let (setup, mut record) = (&self.0.cases[0].setup, self.1.clone());
        change(&mut record);
        let mut model = Model::new(setup.brokers.count, setup.terms);
        record.into_iter().for_each(|(time, it)| model.observe(time, it));
        model.finish();
        rules(&model.violations.first)
    }

    /// The places of the deliveries after the first second.
    fn deliveries(&self) -> impl Iterator<Item = usize> {
        (0..self.1.len()).filter(|&at| matches!(self.1[at], (SECOND.., Delivered(..))))
    }

    fn subscription(&self, at: usize) -> u32 {
        let Delivered(number, _) = self.1[at].1 else { panic!("no delivery") };
        number
    }
}

pub(super) fn insert(record: &mut Record, time: Micros, observation: Observation) {
    record.insert(record.partition_point(|it| it.0 <= time), (time, observation));
}

#[test]
fn without_faults_the_loss_of_any_one_delivery_is_found() {
    let good = Good::run(&["duration = '3s'", "brokers.advertising = true"]);
    assert!(good.deliveries().count() > 100);
    for at in good.deliveries() {
        assert_eq!(good.changed(|record| drop(record.remove(at))), [Rule::Complete]);
    }
}

#[test]
fn a_boundary_that_leaks_or_holds_back_is_found() {
    let leaves = ["clients.sensors.leaf = true", "clients.monitors.leaf = true"];
    let scopes = "scopes = { levels = 1, in = 'all', out = 'all' }";
    let open = Good::run(&[leaves[0], leaves[1], scopes, "clients.monitors.filters = 'all'"]);
    let closed =
        Good::run(&[leaves[0], leaves[1], "scopes.levels = 1", "clients.monitors.filters = 'all'"]);
    let redefined = |good: &Good, change: &dyn Fn(&mut Scope)| {
        good.changed(|record| {
            for (_, observation) in record {
                if let Defined(scope) = observation {
                    change(scope);
                }
            }
        })
    };
    assert_eq!(redefined(&open, &|scope| scope.input = None), [Rule::Visible]);
    assert_eq!(redefined(&open, &|scope| scope.output = None), [Rule::Visible]);
    let all = Some(FilterShape::All.draw(&mut Random::new(0, ""), 0, 1, 0));
    let opened = |it: &mut Scope| (it.input, it.output) = (all.clone(), all.clone());
    assert_eq!(redefined(&closed, &opened), [Rule::Complete]);
    let never_active = |record: &mut Record| record.retain(|it| !matches!(it.1, Active(4, _)));
    assert_eq!(closed.changed(never_active), [Rule::Admitted]);
}

#[test]
fn a_fault_excuses_only_what_was_near_it() {
    let good = Good::run(&["faults.it = { kind = 'cut', at = '4s', lasts = '2s', silent = true }"]);
    let is_far = |&at: &usize| !(3 * SECOND..7 * SECOND).contains(&good.1[at].0);
    for at in good.deliveries().filter(is_far).step_by(7) {
        assert_eq!(good.changed(|record| drop(record.remove(at))), [Rule::Complete]);
    }
}

#[test]
fn a_reported_miss_excuses_one_loss_of_its_own_subscription() {
    let good = Good::run(&[]);
    let number = good.subscription(good.deliveries().next().unwrap());
    let lose = |count, reported| {
        good.changed(|record| {
            let its = good.deliveries().filter(|&at| good.subscription(at) == number);
            its.take(count).for_each(|at| record[at].1 = Note(String::new()));
            insert(record, 9 * SECOND, Missed(reported, 1));
        })
    };
    assert_eq!(lose(1, number), []);
    assert_eq!(lose(2, number), [Rule::Complete]);
    assert_eq!(lose(1, number ^ 1), [Rule::Complete]);
}

#[test]
fn two_deliveries_in_the_wrong_order_are_found() {
    let good = Good::run(&["clients.sensors.count = 1"]);
    let number = good.subscription(good.deliveries().next().unwrap());
    let its = Vec::from_iter(good.deliveries().filter(|&at| good.subscription(at) == number));
    let late = good.changed(|record| record[its[0]..=its[1]].rotate_left(1));
    assert_eq!(late, [Rule::Ordered]);
}

#[test]
fn a_delivery_that_does_not_match_or_comes_after_the_end_is_found() {
    let good = Good::run(&[]);
    let at = good.deliveries().next().unwrap();
    let (time, Delivered(_, Some(reading))) = good.1[at] else { panic!("no delivery") };
    let selectors = good.1.iter().filter_map(|(_, it)| match it {
        Subscribed(number, _, selector) => Some((*number, selector)),
        _ => None,
    });
    let (other, _) = selectors.into_iter().find(|it| !it.1.matches(&reading)).unwrap();
    let stray = good.changed(|record| insert(record, time, Delivered(other, Some(reading))));
    assert_eq!(stray, [Rule::Matching]);
    let ended = (time, Unsubscribed(good.subscription(at)));
    assert_eq!(good.changed(|record| record.insert(at, ended)), [Rule::Matching]);
}

#[test]
fn a_subscription_that_is_never_acknowledged_is_found() {
    let unanswered = Good::run(&[]).changed(|record| record.retain(|it| it.1 != Acknowledged(3)));
    assert_eq!(unanswered, [Rule::Acknowledged]);
}

#[test]
fn a_network_cannot_escape_its_debts_by_falling_apart() {
    let good = Good::run(&["model.repair = '2s'"]);
    let never = good.changed(|record| record.retain(|it| it.1 != Stands(1, Standing::Carrying)));
    assert_eq!(never, [Rule::Connected]);
    let flap = good.changed(|record| {
        insert(record, 5 * SECOND, Stands(1, Standing::Down));
        insert(record, 5 * SECOND + 1, Stands(1, Standing::Carrying));
    });
    assert_eq!(flap, [Rule::Connected]);
}

#[test]
fn a_tree_that_is_too_dear_or_has_a_cycle_is_found() {
    let dear = "link.dear = { between = [0, 3], cost = 101 }";
    let good = Good::run(&[dear]);
    let changed = |standing| {
        good.changed(|record| {
            insert(record, SECOND, Stands(3, Standing::Carrying));
            insert(record, SECOND, Stands(1, standing));
        })
    };
    assert_eq!(changed(Standing::Standby), [Rule::Cheapest]);
    assert_eq!(changed(Standing::Carrying), [Rule::Acyclic]);
}
