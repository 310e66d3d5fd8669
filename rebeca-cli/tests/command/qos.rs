//! Quality of service from the command line.

use serde_json::Value;

use crate::process::{ANY_PORT, Broker, File, failure};

#[test]
fn an_urgent_notification_has_a_lane_of_its_own_and_an_expired_one_does_not_leave() {
    let broker = Broker::start();
    let mut subscriber = broker.subscribe(&["--meta", "--count", "1", "TRUE"]);
    let (status, stderr) = broker.client("pub", &["n=1", "--ttl", "1us"]).finish();
    assert!(status == 0 && stderr.contains("1 notification expired before leaving"), "{stderr}");
    broker.publish(&["n=2", "--urgent", "--ttl", "1h"]);
    let line: Value = serde_json::from_str(&subscriber.stdout().next()).unwrap();
    assert!(line["n"] == 2 && line["$meta"]["id"].as_str().unwrap().ends_with("-1-1"), "{line}");
}

#[test]
fn a_separation_is_applied_at_the_publishers_broker() {
    let near = Broker::start();
    let far = Broker::with("", ANY_PORT, &[&near]);
    let mut subscriber = far.subscribe(&["--key", "k", "--separation", "1h", "--count", "3", ""]);
    near.publish(&["--latency-budget", "1h", "--file", File::with("k\na\nb\na\nb\na\nc\n").path()]);
    assert_eq!(subscriber.stdout().rest(), "{\"k\":\"a\"}\n{\"k\":\"b\"}\n{\"k\":\"c\"}\n");
    assert_eq!(near.status()["counters"]["thinned"], 3);
}

#[test]
fn a_mismatch_a_missed_deadline_and_a_lost_publisher_are_told() {
    let broker = Broker::start();
    let subscriber = broker.subscribe(&["--key", "k", "--deadline", "1ms", "--lease", "1h", ""]);
    broker.publish(&["k=pump", "--lease", "300ms", "--deadline", "2ms"]);
    assert!(subscriber.stderr.next().ends_with("offers less than is requested: deadline"));
    let mut lines = [(); 3].map(|()| subscriber.stderr.next());
    lines.sort();
    assert_eq!(lines[0], "missed the deadline for \"pump\"");
    assert!(lines[1].ends_with("is alive") && lines[2].ends_with("is lost"), "{lines:?}");
}

#[test]
fn a_publisher_whose_input_is_silent_sends_signs_of_life_that_are_not_printed() {
    let broker = Broker::start();
    let mut subscriber = broker.subscribe(&["--lease", "1h", "--count", "2", "n > 0"]);
    let mut publisher = broker.client("pub", &["--lease", "40ms", "--file", "-"]);
    publisher.write("{\"n\":1}\n");
    let received = |link: &Value| link["received"].as_u64() > Some(3);
    crate::process::until(|| broker.status()["links"].as_array().unwrap().iter().any(received));
    publisher.write("{\"n\":2}\n");
    assert_eq!(subscriber.stdout().rest(), "{\"n\":1}\n{\"n\":2}\n");
}

#[test]
fn an_exclusive_and_strict_subscriber_prints_only_the_strongest() {
    let broker = Broker::start();
    let mut subscriber = broker.subscribe(&["--exclusive", "--strict", "--count", "2", ""]);
    broker.publish(&["n=0"]);
    for (n, strength) in [("n=1", "5"), ("n=2", "4"), ("n=3", "6")] {
        broker.publish(&[n, "--strength", strength]);
    }
    assert_eq!(subscriber.stdout().rest(), "{\"n\":1}\n{\"n\":3}\n");
}

#[test]
fn a_blocked_reader_with_a_queue_limit_gets_the_last_row_and_holds_nobody_back() {
    let broker = Broker::with("patience = 'forever'", ANY_PORT, &[]);
    let mut subscriber = broker.subscribe(&["--queue-limit", "2", "--overflow", "drop-oldest", ""]);
    broker.publish(&["--file", File::of_rows(3000, 4000).path()]);
    subscriber.stdout().find("{\"n\":2999,");
    subscriber.stderr.find("missed");
}

#[test]
fn a_request_prints_its_reply_or_exits_with_1() {
    let near = Broker::start();
    let far = Broker::with("", ANY_PORT, &[&near]);
    let mut server = far.subscribe(&["--meta", "service = 'clock'"]);
    let mut client = near.client("request", &["service=clock", "--timeout", "1min"]);
    let request: Value = serde_json::from_str(&server.stdout().next()).unwrap();
    far.publish(&["--reply-to", request["$meta"]["id"].as_str().unwrap(), "hour=12"]);
    assert_eq!(client.stdout().rest(), "{\"hour\":12}\n");
    assert_eq!(client.finish(), (0, String::new()));

    let (status, stderr) = near.client("request", &["service=none", "--timeout", "50ms"]).finish();
    assert!(status == 1 && stderr.contains("no reply came within 50ms"), "{stderr}");
}

#[test]
fn a_subscription_follows_the_values_on_stdin() {
    let broker = Broker::start();
    let arguments = ["room = %0", "--param", "lab", "--follow", "-", "--ahead", "room IS NOT NULL"];
    let mut subscriber = broker.subscribe(&arguments);
    let (rooms, lines) = (File::with("room\nlab\nthe hall\n"), subscriber.stdout());
    broker.publish(&["--file", rooms.path()]);
    assert_eq!(lines.next(), "{\"room\":\"lab\"}");
    subscriber.write("'the hall'\n");
    assert_eq!(subscriber.stderr.next(), "moved");
    broker.publish(&["--file", rooms.path()]);
    assert_eq!(lines.next(), "{\"room\":\"the hall\"}");
    subscriber.write("\n'open\n");
    let (status, stderr) = subscriber.finish();
    assert!(status == 2 && stderr.contains("line 3: a quote is not closed"), "{stderr}");
}

#[test]
fn a_session_skips_what_has_expired_and_tells_of_a_publisher_that_is_not_reliable() {
    let folder = tempfile::tempdir().unwrap();
    let broker = Broker::with(&format!("store = '{}/s'", folder.path().display()), ANY_PORT, &[]);
    assert_eq!(broker.subscribe(&["--session", "s", "--count", "0", "TRUE"]).finish().0, 0);
    broker.publish(&["n=0"]);
    broker.client("pub", &["--reliable", "--ttl", "1us", "n=1"]).finish();
    broker.publish(&["--reliable", "--ttl", "1h", "n=2"]);
    let mut subscriber = broker.client("sub", &["--session", "s", "--expect-reliable", "--strict"]);
    assert_eq!(subscriber.stdout().next(), "{\"n\":2}");
    subscriber.stderr.find("offers less than is requested: reliability");
}

#[test]
fn options_that_make_no_sense_are_refused_before_anything_is_dialed() {
    let socket = crate::process::Socket::new();
    let cases: [(&[&str], &str); 4] = [
        (&["pub", "a=1", "--ttl", "0"], "longer than 0"),
        (&["pub", "a=1", "--reply-to", "7"], "sub --meta"),
        (&["sub", "", "--overflow", "drop-oldest"], "--queue-limit"),
        (&["sub", "", "--deadline", "1s", "--separation", "2s"], "longer than the separation"),
    ];
    for (arguments, words) in cases {
        let error = failure(&[arguments, &["--connect", &socket.url]].concat());
        assert!(error.contains(words), "{error}");
    }
}
