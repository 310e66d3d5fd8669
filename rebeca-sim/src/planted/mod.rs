//! Faults that are planted on purpose, each of which the model has to find: in a real broker, and in
//! the record of a good run.

mod in_brokers;
mod in_records;
mod in_sessions;

use crate::{Rule, Scenario, Violation};

const LOAD: &str = "
    duration = '10s'
    brokers = { count = 4, timeout = '1s' }
    links.shape = 'line'
    workload.kinds = 2
    clients.sensors = { count = 8, rate = 5 }
    clients.monitors = { count = 12, subscriptions = 1, filters = 'threshold' }
";

fn scenario(settings: &[&str]) -> Scenario {
    let settings = Vec::from_iter(settings.iter().map(|&setting| setting.into()));
    Scenario::parse("planted", LOAD, &settings).unwrap()
}

fn rules(violations: &[Violation]) -> Vec<Rule> {
    let mut rules = Vec::from_iter(violations.iter().map(|violation| violation.rule));
    rules.dedup();
    rules
}
