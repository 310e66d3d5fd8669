//! Scopes in scenarios, and the measures of them, on a network that is small enough to count by hand.

use rebeca_sim::Measure::*;

use crate::{parse, passed};

/// One scope, a member at each end of a line, and an outsider in the middle.
const LINE: &str = "
    duration = '10s'
    brokers = { count = 3, routing = 'identity' }
    links.shape = 'line'
    scopes.levels = 1
    clients.sensor = { leaf = true, brokers = 0, start = '1s', rate = 10 }
    clients.member = { leaf = true, brokers = 2, subscriptions = 1 }
    clients.outsider = { brokers = 1, subscriptions = 1 }
";

#[test]
fn an_outsider_gets_only_what_may_leave() {
    for (gate, receivers) in [("scopes.in = 'all'", 1.0), ("scopes.out = 'all'", 2.0)] {
        let outcome = passed(LINE, &[gate]);
        assert!(outcome.figure(Published) > 50.0);
        assert_eq!(outcome.figure(Delivered), receivers * outcome.figure(Published));
        assert_eq!(outcome.figure(Owed), outcome.figure(Delivered));
    }
}

#[test]
fn scope_entries_are_definitions_ends_of_overlay_links_and_members() {
    let outcome = passed(LINE, &["warmup = '5s'"]);
    assert_eq!(outcome.figure(ScopeEntries), (3.0 + 4.0 + 2.0) / 3.0);
    assert_eq!(outcome.figure(ScopeMessages), 0.0);
    assert!(passed(LINE, &[]).figure(ScopeMessages) >= 4.0);
}

#[test]
fn advertisements_and_subscriptions_are_counted_apart() {
    let series = "clients.sensor = { offers = 'series', advertisements = 5 }";
    let outcome = passed(LINE, &["scopes.levels = 0", "brokers.advertising = 'identity'", series]);
    assert_eq!(outcome.figure(AdvertisementUpdates), 2.0 * 5.0);
    assert_eq!(outcome.figure(SubscriptionUpdates), 2.0);
}

#[test]
fn keys_without_effect_and_too_many_scopes_are_refused() {
    for (text, setting, words) in [
        (LINE, "clients.outsider.scopes = 1", "this needs leaf = true"),
        (LINE, "workload.kinds = 20000", "a run has at most 10000"),
        (LINE, "scopes.in = 'some'", "scopes.in"),
        ("", "scopes.out = 'all'", "no effect without \"levels\""),
    ] {
        let error = parse(text, &[setting]).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
}
