//! The simulated network does what its scenario says.

use rebeca_sim::Measure::{self, *};

use crate::{parse, passed};

const LINE: &str = "
    duration = '20s'
    warmup = '2s'
    brokers = { count = 4, timeout = '2s' }
    links.shape = 'line'
    clients.sensor = { brokers = 0, rate = 50 }
    clients.monitor = { brokers = 3, subscriptions = 1, start = '1s' }
";

const BUSY: &str = "
    duration = '10s'
    warmup = '1s'
    brokers.count = 10
    links.latency = '1ms..5ms'
    workload.kinds = 8
    clients.sensors = { count = 5, rate = 10 }
    clients.monitors = { count = 200, subscriptions = 1, filters = 'range' }
";

fn assert_near(figure: f64, expected: f64, tolerance: f64) {
    assert!((figure / expected - 1.0).abs() <= tolerance, "{figure}, not {expected}");
}

#[test]
fn a_seed_replays_a_run_exactly() {
    let faults = [
        "links = { medium = ['stream', 'datagram'], loss = 0.02, jitter = '2ms' }",
        "clients.monitors = { count = 20, lifetime = '3s', leaf = true }",
        "faults.a = { kind = 'crash', every = '2s', lasts = '0s..2s' }",
    ];
    let trace = |seed| {
        let (scenario, mut lines) = (parse(BUSY, &[&faults[..], &[seed]].concat()), Vec::new());
        let outcome =
            scenario.unwrap().runs().next().unwrap().trace(|it| lines.push(it.to_string()));
        (outcome.unwrap(), lines)
    };
    assert!(trace("seed=5") == trace("seed=5"));
    assert_ne!(trace("seed=5").0.fingerprint(), trace("seed=6").0.fingerprint());
}

#[test]
fn latencies_add_up_along_the_path() {
    let outcome = passed(LINE, &["links.latency=7ms"]);
    assert_near(outcome.figure(Latency), 21.0, 0.001);
    let polled = passed(LINE, &["links.latency=7ms", "brokers.poll=10ms"]);
    assert_near(polled.figure(Latency), 7.0 + 5.0 + 10.0 + 10.0, 0.05);
    assert_near(outcome.figure(Published), 900.0, 0.1);
    assert_near(outcome.figure(Forwarded), 3.0 * outcome.figure(Published), 0.01);
    assert_eq!(outcome.figure(Owed), outcome.figure(Published));
}

#[test]
fn bytes_take_their_time_on_a_narrow_link() {
    let settings =
        ["links.bandwidth='1 Mbit/s'", "links.latency=0ms", "clients.sensor.payload=1000"];
    let outcome = passed(LINE, &[&settings[..], &["clients.sensor.rate=5"]].concat());
    assert_near(outcome.figure(Latency), 3.0 * 8.5, 0.05);
}

#[test]
fn lost_packets_cost_time_and_no_notification() {
    for medium in ["links.medium=stream", "links.medium=datagram", "links.medium=serial"] {
        // The model grants whole timeouts for the news of a link to reach the subscriber.
        let late = ["clients.monitor.start=50s", "warmup=52s", "duration=70s"];
        let [clean, lossy] = ["links.loss=0", "links.loss=0.03"].map(|loss| {
            passed(LINE, &[&[medium, loss, "brokers.timeout=10s"], &late[..]].concat())
        });
        assert!(lossy.figure(TailLatency) > 3.0 * clean.figure(TailLatency), "{medium}");
        assert_eq!(lossy.figure(Owed), lossy.figure(Published));
    }
}

#[test]
fn what_is_published_across_a_fault_is_excused() {
    for (kind, brokers) in
        [("cut", "[1, 2]"), ("partition", "[0, 1]"), ("crash", "2"), ("freeze", "2")]
    {
        let fault = format!(
            "faults.a = {{ kind = '{kind}', brokers = {brokers}, at = '5s', lasts = '9s' }}"
        );
        let outcome = passed(LINE, &[&fault]);
        assert_near(outcome.figure(Excused), outcome.figure(Published) / 2.0, 0.15);
        assert_near(outcome.figure(Owed), outcome.figure(Published) / 2.0, 0.15);
    }
}

#[test]
fn a_slow_reader_is_told_of_all_that_it_misses() {
    let slow = "clients.monitor = { leaf = true, read_rate = 5, limits = { subscriptions = 1, \
                notification_bytes = 200,                 queue_bytes = 1000, window_bytes = 200 } }";
    let small = "brokers.limits = { notification_bytes = 200, send_bytes = 1000 }";
    let outcome = passed(LINE, &[slow, small]);
    assert!(outcome.figure(Missed) > 500.0);
    assert_near(outcome.figure(Delivered) + outcome.figure(Missed), outcome.figure(Owed), 0.1);
}

#[test]
fn churn_keeps_the_number_of_clients() {
    let outcome = passed(BUSY, &["clients.monitors.lifetime=2s"]);
    assert_near(outcome.figure(Subscriptions), 200.0, 0.1);
    assert!(outcome.figure(Updates) > 1000.0);
}

#[test]
fn strategies_meet_the_same_load_and_differ_only_in_what_it_costs() {
    let under = |routing: &str, advertising: bool| {
        let keys = format!("brokers = {{ routing = '{routing}', advertising = {advertising} }}");
        let filters = "clients.monitors.filters=['range', 'range', 'threshold']";
        passed(BUSY, &[&keys, filters, "warmup=2s"])
    };
    let all = ["simple", "covering", "merging", "imperfect-merging:2", "flooding"];
    let outcomes = all.map(|routing| under(routing, false));
    let figures = |measure: Measure| outcomes.each_ref().map(|outcome| outcome.figure(measure));
    assert_eq!(figures(Owed), [figures(Owed)[0]; 5]);
    assert!(figures(Entries).is_sorted_by(|a, b| a > b), "{:?}", figures(Entries));
    assert!(figures(Forwarded).is_sorted() && figures(Forwarded)[0] < figures(Forwarded)[4]);
    let advertised = under("simple", true);
    assert_eq!(advertised.figure(Owed), figures(Owed)[0]);
    assert!(advertised.figure(Entries) < figures(Entries)[0] / 2.0);
}

#[test]
fn a_switch_changes_the_traffic_of_a_running_network() {
    let switch =
        "faults.a = { kind = 'switch', brokers = [1, 2], at = '11s', routing = 'flooding' }";
    let outcome = passed(LINE, &[switch, "clients.monitor.brokers=0"]);
    assert_near(outcome.figure(Forwarded), outcome.figure(Published), 0.15);
}

#[test]
fn a_ring_sends_one_copy_and_fails_over_within_its_timeout() {
    let ring = "link.spare = { between = [0, 3], cost = 500 }";
    let calm = passed(LINE, &[ring]);
    assert_near(calm.figure(Forwarded), 3.0 * calm.figure(Published), 0.01);
    let cut =
        "faults.a = { kind = 'cut', brokers = [1, 2], at = '5s', lasts = '9s', silent = true }";
    let outcome = passed(LINE, &[ring, cut]);
    assert!((1.0..2.5 * 50.0).contains(&outcome.figure(Excused)), "{}", outcome.figure(Excused));
    assert_eq!(outcome.figure(LinkDowns), 2.0);
}

#[test]
fn an_adaptive_tree_finds_the_fast_link_once_and_loses_nothing_by_it() {
    let shortcut =
        ["links.latency=20ms", "link.fast = { between = [0, 3], latency = '1ms', cost = 150 }"];
    assert_near(passed(LINE, &shortcut).figure(Latency), 60.0, 0.01);
    let adaptive = ["brokers.adaptive_tree=true", "warmup=0s", "clients.monitor.start=0s"];
    let outcome = passed(LINE, &[&shortcut[..], &adaptive, &["clients.sensor.start=1s"]].concat());
    assert_near(outcome.figure(Latency), 1.0, 0.01);
    assert!(outcome.figure(LinkDowns) <= 2.0);
    assert_eq!(outcome.figure(Delivered), outcome.figure(Published));
}
