//! The files in `experiments`, made small.

use std::fs;
use std::path::Path;

use rebeca_sim::Measure::*;
use rebeca_sim::Outcome;

use crate::parse;

/// One point in the place of a file's sweep, with each variant in the file's order.
fn small(name: &str, more: &[&str]) -> [Outcome; 4] {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("experiments").join(name);
    let text = fs::read_to_string(path).unwrap();
    parse(&text, &[]).unwrap();
    let settings = [
        "repeats = 1",
        "brokers.count = 30",
        "workload.kinds = 62",
        "clients.publishers = { count = 60, rate = 0.2 }",
        "clients.subscribers.count = 60",
    ];
    let scenario =
        parse(text.split_once("[sweep]").unwrap().0, &[&settings, more].concat()).unwrap();
    let outcomes = Vec::from_iter(scenario.runs().map(|run| run.execute().unwrap()));
    for outcome in &outcomes {
        assert_eq!(outcome.violations(), []);
        assert!(outcome.figure(Owed) > 500.0);
    }
    outcomes.try_into().unwrap()
}

#[test]
fn scopes_shrink_the_tables_and_advertisements_shrink_them_more() {
    for name in ["1-brokers.toml", "2-clients.toml", "3-ratio.toml"] {
        let [filtering, advertising, scoping, both] = small(name, &[]);
        assert!(scoping.figure(Entries) < filtering.figure(Entries));
        assert!(advertising.figure(Entries) < scoping.figure(Entries));
        assert!(both.figure(AdvertisementEntries) < advertising.figure(AdvertisementEntries));
    }
}

#[test]
fn at_a_single_hot_spot_no_filter_is_forwarded() {
    let hot = "workload = { kind_gini = 1, broker_gini = 1 }";
    for outcome in small("4-hot-spots.toml", &[hot]) {
        assert_eq!(outcome.figure(Updates), 0.0);
    }
}

#[test]
fn more_filters_cost_no_more_scope_messages() {
    let more = ["clients.subscribers.subscriptions = 4", "clients.publishers.advertisements = 4"];
    let ([.., one], [.., four]) = (small("5-overhead.toml", &[]), small("5-overhead.toml", &more));
    assert!(one.figure(ScopeMessages) > 0.0);
    assert!(four.figure(ScopeMessages) < 1.1 * one.figure(ScopeMessages));
    assert!(four.figure(Updates) > 3.0 * one.figure(Updates));
}
