//! What is wrong in a scenario is named by its key.

use crate::parse;

const CLIENTS: &str = "clients.a = { rate = 1 }\n";

fn error(text: &str) -> String {
    parse(text, &[]).expect_err(text)
}

#[test]
fn a_wrong_value_is_named_by_its_key_and_its_line() {
    for line in [
        "seed = -1",
        "repeats = 0",
        "duration = 10",
        "duration = '0s'",
        "duration = 'forever'",
        "warmup = '2min'",
        "measures = ['speed']",
        "brokers = 5",
        "brokers.count = 0",
        "brokers.count = 1e9",
        "brokers.routing = 'cover'",
        "brokers.routing = []",
        "brokers.advertising = 'flooding'",
        "brokers.refresh = '1ms'",
        "brokers.timeout = '1ms'",
        "brokers.keeps_id = 'yes'",
        "brokers.limits.links = 70000",
        "broker.1 = {}",
        "links.shape = 'donut'",
        "links.latency = '5ms..1ms'",
        "links.latency = '1h'",
        "links.bandwidth = '10 MB/s'",
        "links.latency = '6s'",
        "links.bandwidth = 300",
        "links.loss = 5",
        "links.loss = nan",
        "links.mtu = 1",
        "links.routing = 7",
        "links.extra = 1",
        "link.a.between = [0, 0]",
        "workload.kinds = 0",
        "clients.b.rate = -1",
        "clients.b.brokers = [1]",
        "clients.b.filters = 'x > 5'",
        "clients.b.count = 9999999999",
        "faults.a.kind = 'flood'",
        "model.repair = '0s'",
        "sweep.brokers.count = 5",
    ] {
        let (key, message) = (line.split(' ').next().unwrap(), error(&format!("{CLIENTS}{line}")));
        assert!(message.starts_with("FILE:2:") && message.contains(key), "{line}: {message}");
    }
}

#[test]
fn an_unknown_key_gets_the_nearest_one_or_its_place() {
    for (text, expected) in [
        (
            "[brokers]\ncuont = 3",
            r#"FILE:2:1: unknown key "brokers.cuont"; the nearest is "count""#,
        ),
        ("[brokers]\nduration = '1s'", r#""duration" belongs above every [section]"#),
        ("routing = 'simple'", r#""routing" belongs under [brokers]"#),
        ("[clients]\ncount = 3", "clients.count: each needs a section with a name"),
        ("variants.a.seed = 3", "no variant or sweep can set it"),
        ("brokers.limits.entrys = 3", r#""brokers.limits.entrys"; the nearest is "entries""#),
    ] {
        assert!(error(text).contains(expected), "{}", error(text));
    }
}

#[test]
fn keys_that_do_not_go_together_are_refused() {
    for (text, expected) in [
        (
            "brokers.count = '3'",
            "brokers.count: expected a whole number from 1 to 10000, without q",
        ),
        ("clients.a.count = 3", "clients.a.rate: clients need this"),
        ("clients.a = { rate = 1, demand = true }", "clients.a.demand: this needs leaf = true"),
        ("clients.a = { rate = 1, filters = 'all' }", "clients.a.filters: this has no effect"),
        ("clients.a.sessions = 1", "clients.a.sessions: this needs a broker with store"),
        ("clients.a = { sessions = 1, lifetime = '1s' }", "clients.a.lifetime: a client with"),
        ("clients.a = { sessions = 1, acknowledge = 'auto' }", "expected \"automatic\" or a time"),
        ("faults.a = { kind = 'move', at = '1s' }", "faults.a.kind: only leaves move"),
        ("faults.a = { kind = 'crash', at = '1s', clients = 'b' }", "there is no [clients.b] with"),
        ("faults.a.kind = 'crash'", "faults.a.at: a fault needs this"),
        ("faults.a = { kind = 'switch', at = '1s' }", "faults.a.routing: a switch needs this"),
        ("faults.a = { kind = 'tamper', at = '1s', lasts = '1s' }", "faults.a.lasts: this has no"),
        ("brokers.refresh = 'forever'\nfaults.a = { kind = 'tamper', at = '1s' }", "refresh"),
        ("sweep = { duration = ['1s'], warmup = ['0s', '1s'] }", "sweep.warmup: the keys of a"),
        ("sweep.brokers.count = [3, 1]\nbroker.2 = {}", "at point 2 of the sweep"),
    ] {
        assert!(error(text).contains(expected), "{}", error(text));
    }
}

#[test]
fn a_run_that_would_never_end_is_refused_before_it_starts() {
    for (text, key) in [
        ("clients.a = { count = 1000, rate = 1e6 }", "clients.a.rate"),
        ("clients.a = { subscriptions = 1, lifetime = '1us' }", "clients.a.lifetime"),
        ("clients.a = { rate = 1, readvertise = '1us' }", "clients.a.readvertise"),
        ("brokers.count = 10000\nlinks.shape = 'full'", "links.shape"),
        ("brokers.count = 10000\nduration = '8000h'", "duration"),
        ("faults.a = { kind = 'crash', every = '1us' }", "faults.a.every"),
    ] {
        assert!(error(text).contains(&format!("{key}: that makes")), "{}", error(text));
    }
}

#[test]
fn a_wrong_setting_has_no_place_in_the_file() {
    let error = parse(CLIENTS, &["brokers.count=many"]).unwrap_err();
    assert!(error.starts_with("FILE: brokers.count: expected a whole number"), "{error}");
}
