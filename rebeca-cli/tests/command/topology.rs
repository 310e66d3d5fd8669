//! Brokers that are wired with cycles.

use rustix::process::Signal;

use crate::process::{ANY_PORT, Broker, File, Lines, Process, Socket, row, until};
use crate::relay::Ports;

/// Asserts that a subscriber gets each of a hundred rows once, and then one that marks the end.
fn assert_once(from: &Broker, lines: &Lines) {
    from.publish(&["--file", File::of_rows(100, 0).path()]);
    from.publish(&["n=100"]);
    (0..100).for_each(|n| assert_eq!(lines.next(), row(n, 0)));
    assert_eq!(lines.next(), r#"{"n":100}"#);
}

/// Whether each of a broker's links to other brokers is standby, once all are up.
fn standby(broker: &Broker) -> Option<Vec<bool>> {
    let status = broker.status();
    let links = status["links"].as_array().unwrap().iter().filter(|it| it["role"] == "transit");
    links.map(|link| link["standby"].as_bool().filter(|_| link["state"] == "up")).collect()
}

#[test]
fn a_ring_delivers_each_notification_once_and_survives_a_cut_cable() {
    let ports = Ports::new();
    let cable = ports.plug(0.0);
    let a = Broker::named("a", "", "--connect", &ports.url(0, ""));
    let b = Broker::named("b", "", "--connect", &ports.url(1, ""));
    let c = Broker::named("c", "", "--connect", &b.url);
    let d = Broker::named("d", &format!("connect = '{}?cost=500'", a.url), "--connect", &c.url);
    a.logs("link on standby: d");
    let mut subscriber = c.subscribe(&["n >= 0"]);
    let lines = subscriber.stdout();
    assert_once(&a, &lines);
    let spare = d.link(&a.url).unwrap();
    assert_eq!(
        [&spare["standby"], &spare["cost"], &spare["received"]].map(|it| it.to_string()),
        ["true", "500", "0"]
    );
    let summary = d.client("status", &[]).stdout().find("up,standby");
    assert!(summary.starts_with("a ") && summary.contains(" 500 "), "{summary}");

    ports.unplug(cable);
    a.logs("link active: d");
    // A later subscription is in force only after the failover.
    c.subscribe(&["n < 0"]);
    assert_once(&a, &lines);

    let _cable = ports.plug(0.0);
    a.logs("link on standby: d");
    assert_once(&a, &lines);
}

#[test]
fn a_ring_survives_a_killed_broker() {
    let first = Broker::start();
    let second = Broker::with("", ANY_PORT, &[&first]);
    let third = Broker::named(
        "third",
        &format!("connect = '{}?cost=101'", first.url),
        "--connect",
        &second.url,
    );
    first.logs("link on standby: third");
    second.process.signal(Signal::KILL);
    first.logs("link active: third");
    first.assert_reaches(&third, 100, 0);
}

#[test]
fn two_brokers_that_dial_each_other_use_one_of_the_two_links() {
    let sockets = [Socket::new(), Socket::new()];
    let [one, other] = [0, 1].map(|at| {
        let config = format!("adaptive_tree = true\nconnect = '{}'", sockets[1 - at].url);
        Broker::named("broker", &config, "--listen", &sockets[at].url)
    });
    until(|| standby(&one).is_some_and(|links| links.len() == 2 && links[0] != links[1]));
    one.assert_reaches(&other, 100, 0);
}

#[test]
fn two_brokers_with_one_id_say_so_although_they_are_not_neighbors() {
    let first = Broker::with("id = 'c0ffee'", ANY_PORT, &[]);
    let second = Broker::with("", ANY_PORT, &[&first]);
    let third = Broker::with("", ANY_PORT, &[&second]);
    let config = File::with("id = 'c0ffee'");
    let last =
        Process::start(&["run", config.path(), "--listen", ANY_PORT, "--connect", &third.url]);
    for log in [&first.process.stderr, &last.stderr] {
        assert!(log.find("two brokers have the id").ends_with("c0ffee; give one another"));
    }
    assert!(first.status()["id_conflict"].as_str().unwrap().ends_with("c0ffee"));
}
