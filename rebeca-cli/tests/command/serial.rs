//! Links over serial ports, for which pseudo-terminals stand in.

use rustix::process::Signal;

use crate::process::{Broker, File, Process, failure, until};
use crate::relay::{Ports, Terminal};

const FAST: &str = "baud=4000000&mtu=64&latency=5ms";
const NAMES: [&str; 2] = ["left", "right"];

fn start(ports: &Ports, side: usize) -> Broker {
    let option = ["--listen", "--connect"][side];
    Broker::named(NAMES[side], "patience = 'forever'", option, &ports.url(side, FAST))
}

fn assert_linked(brokers: &[Broker; 2]) {
    (0..2).for_each(|side| drop(brokers[side].logs(&format!("link up: {}", NAMES[1 - side]))));
    (0..2).for_each(|side| brokers[side].assert_reaches(&brokers[1 - side], 20, 10));
}

#[test]
fn a_noisy_cable_loses_doubles_and_reorders_nothing() {
    let ports = Ports::new();
    let _cable = ports.plug(0.1);
    let brokers = [0, 1].map(|side| start(&ports, side));
    assert_linked(&brokers);
    brokers[0].assert_reaches(&brokers[1], 2000, 20);
    brokers[1].assert_reaches(&brokers[0], 1, 100_000);
    for broker in &brokers {
        let link = broker.link("serial://").unwrap();
        assert!(link["resent"].as_u64() > Some(0) && link["damaged"].as_u64() > Some(0), "{link}");
        assert!(broker.client("status", &[]).stdout().rest().contains("RESENT  DAMAGED"));
        assert!(broker.link("tcp://").is_none_or(|link| link["resent"].is_null()));
    }
}

#[test]
fn the_bytes_in_the_status_are_those_on_the_line() {
    let ports = Ports::new();
    let cable = ports.plug(0.0);
    let brokers = [0, 1].map(|side| start(&ports, side));
    assert_linked(&brokers);
    let counts = || {
        let link = brokers[1].link("serial://").unwrap();
        ["bytes_received", "bytes_sent"].map(|key| link[key].as_u64().unwrap())
    };
    let on_line = || [0, 1].map(|side| cable.taken(side));
    // Calls from before both ends had opened their ports are on the line alone.
    let mut before = ([0; 2], [0; 2]);
    until(|| {
        before = (counts(), on_line());
        before == (counts(), on_line())
    });
    brokers[0].assert_reaches(&brokers[1], 100, 100);
    let since = |now: [u64; 2], then: [u64; 2]| [now[0] - then[0], now[1] - then[1]];
    until(|| since(counts(), before.0) == since(on_line(), before.1));
    assert!(since(counts(), before.0)[0] > 10_000);
}

#[test]
fn the_link_comes_up_in_every_order_of_the_cable_and_the_two_ends() {
    const CABLE: usize = 2;
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let (ports, mut cable, mut brokers) = (Ports::new(), None, [None, None]);
        for step in order {
            if step == CABLE {
                cable = Some(ports.plug(0.0));
                continue;
            }
            let broker = brokers[step].insert(start(&ports, step));
            if cable.is_none() {
                broker.logs("there is no such device");
            }
        }
        assert_linked(&brokers.map(Option::unwrap));
    }
}

#[test]
fn each_restart_of_either_end_is_logged_as_down_and_up() {
    let ports = Ports::new();
    let _cable = ports.plug(0.0);
    let mut brokers = [0, 1].map(|side| start(&ports, side));
    assert_linked(&brokers);
    for (side, signal) in
        [0, 1].into_iter().flat_map(|side| [(side, Signal::KILL), (side, Signal::TERM)])
    {
        brokers[side].process.signal(signal);
        brokers[side].process.child.wait().unwrap();
        brokers[side] = start(&ports, side);
        let line = brokers[1 - side].logs(&format!("link down: {}", NAMES[side]));
        let reason = if signal == Signal::KILL { "has restarted" } else { "is stopping" };
        assert!(line.contains(reason), "{line}");
        assert_linked(&brokers);
    }
}

#[test]
fn after_an_unplug_the_port_is_opened_again_and_subscriptions_return() {
    let ports = Ports::new();
    let mut cable = ports.plug(0.0);
    let brokers = [0, 1].map(|side| start(&ports, side));
    assert_linked(&brokers);
    let mut subscriber = brokers[0].subscribe(&["kept = 1"]);
    let lines = subscriber.stdout();
    for _ in 0..2 {
        ports.unplug(cable);
        for broker in &brokers {
            assert!(broker.logs("unplugged").starts_with("link down"));
            broker.logs("there is no such device");
        }
        cable = ports.plug(0.0);
        assert_linked(&brokers);
        brokers[1].publish(&["kept=1"]);
        assert_eq!(lines.next(), r#"{"kept":1}"#);
    }
}

#[test]
fn a_name_that_leads_to_another_device_is_followed_while_nobody_answers() {
    let ports = Ports::new();
    let _dead = Terminal::at(&ports.path(0));
    let first = start(&ports, 0);
    first.logs("no answer");
    let _cable = ports.plug(0.0);
    assert_linked(&[first, start(&ports, 1)]);
}

#[test]
fn commands_work_directly_over_a_serial_port() {
    let ports = Ports::new();
    let _cable = ports.plug(0.05);
    let broker = start(&ports, 0);
    let (url, rows) = (ports.url(1, FAST), File::of_rows(200, 50));
    let over_cable =
        |arguments: &[&str]| Process::start(&[arguments, &["--connect", &url]].concat());
    let expected = std::fs::read_to_string(rows.path()).unwrap();

    let mut subscriber = over_cable(&["sub", "--count", "200", "TRUE"]);
    subscriber.stderr.find("subscribed");
    broker.publish(&["--file", rows.path()]);
    assert_eq!((subscriber.stdout().rest(), subscriber.finish().0), (expected.clone(), 0));

    let mut subscriber = broker.subscribe(&["--count", "200", "TRUE"]);
    assert_eq!(over_cable(&["pub", "--file", rows.path()]).finish(), (0, String::new()));
    assert_eq!(subscriber.stdout().rest(), expected);
    assert!(over_cable(&["status"]).stdout().next().starts_with("left: transit"));
}

#[test]
fn pub_does_not_go_on_over_a_link_that_has_come_back() {
    let ports = Ports::new();
    let _cable = ports.plug(0.0);
    let mut publisher =
        Process::start(&["pub", "--wait", "60", "--connect", &ports.url(1, FAST), "--file", "-"]);
    let broker = start(&ports, 0);
    broker.logs("link up: pub");
    let mut subscriber = broker.subscribe(&["TRUE"]);
    publisher.write("{\"n\":1}\n");
    assert_eq!(subscriber.stdout().next(), r#"{"n":1}"#);
    drop(broker);
    let _broker = start(&ports, 0);
    let (status, stderr) = publisher.finish();
    assert!(status == 2 && stderr.contains("has restarted"), "{stderr}");
}

#[test]
fn a_port_that_gives_no_link_is_named_with_the_cause() {
    let (ports, file) = (Ports::new(), File::with("kept"));
    let error = |url: &str| failure(&["pub", "--wait", "300ms", "--connect", url, "n=1"]);
    let url = ports.url(0, "baud=9600");
    assert!(error(&url).contains(&format!("{url}: there is no such device")));
    assert!(error(&format!("serial://{}", file.path())).contains("not a serial port"));
    assert_eq!(std::fs::read(file.path()).unwrap(), b"kept");

    let _dead = Terminal::at(&ports.path(0));
    assert!(error(&url).contains("no answer; check the port"));
    let owner = start(&ports, 0);
    until(|| owner.link("serial://").is_some_and(|link| link["state"] == "calling"));
    assert!(error(&url).contains("the device is busy"));
}
