//! `rebeca run` and `rebeca status`.

use std::fs;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixStream;

use rebeca_core::{Filter, Role, SubscribeOptions};
use rebeca_host::{Driver, Node, Settings};
use rustix::process::Signal;

use crate::process::{ANY_PORT, Broker, File, LONG, Process, Socket, command, failure, until};

#[test]
fn either_signal_ends_a_broker_cleanly_and_removes_its_socket() {
    for signal in [Signal::INT, Signal::TERM] {
        let socket = Socket::new();
        let mut broker = Broker::with("", &socket.url, &[]);
        let _subscriber = broker.subscribe(&["TRUE"]);
        broker.process.signal(signal);
        assert_eq!(broker.process.finish().0, 0);
        assert!(!socket.path().exists());
    }
}

#[test]
fn flags_add_to_the_lists_of_the_file_and_replace_its_name() {
    let (neighbor, socket) = (Broker::with("name = 'far'", ANY_PORT, &[]), Socket::new());
    let config = format!("name = 'a'\nlisten = '{}'\nconnect = '{}'", socket.url, neighbor.url);
    let config = File::with(config);
    let flags = ["--listen", &socket.url, "--listen", ANY_PORT, "--name", "near"];
    let broker = Process::start(&[&["run", config.path()], &flags[..]].concat());
    assert_eq!(broker.stderr.next(), format!("listening on {}", socket.url));
    let second = broker.stderr.next();
    assert!(second.starts_with("listening on tcp://127.0.0.1:") && !second.ends_with(":0"));
    assert_eq!(broker.stderr.next(), format!("link up: far ({})", neighbor.url));
    neighbor.process.stderr.find("link up: near");
    drop(broker);
    neighbor.process.stderr.find("link down: near");
}

#[test]
fn default_names_tell_brokers_apart() {
    assert_ne!(Broker::start().status()["name"], Broker::start().status()["name"]);
}

#[test]
fn a_bad_configuration_gives_its_place_and_a_suggestion() {
    let config = File::with("name = 'a'\n\n  pateince = '1s'\n");
    let what = "unknown key \"pateince\"; the nearest is \"patience\"";
    let error = failure(&["run", config.path(), "--listen", ANY_PORT]);
    assert_eq!(error, format!("rebeca: {}:3:3: {what}\n", config.path()));
    assert!(failure(&["run", "--listen", "localhost:1"]).contains("write tcp://HOST:PORT"));
}

#[test]
fn only_a_stale_socket_file_is_replaced() {
    let socket = Socket::new();
    drop(Broker::with("", &socket.url, &[]));
    assert!(socket.path().exists());
    let broker = Broker::with("", &socket.url, &[]);
    assert!(failure(&["run", "--listen", &socket.url]).contains("in use"));
    broker.publish(&["a=1"]);

    let file = File::with("precious");
    let error = failure(&["run", "--listen", &format!("unix://{}", file.path())]);
    assert!(error.contains("not a socket"), "{error}");
    assert_eq!(fs::read_to_string(file.path()).unwrap(), "precious");
}

#[test]
fn a_closed_or_unread_stderr_does_not_stop_a_broker() {
    for is_closed in [true, false] {
        let (socket, (reader, writer)) = (Socket::new(), io::pipe().unwrap());
        let _reader = (!is_closed).then_some(reader);
        let process = Process::spawn(command(&["run", "--listen", &socket.url]).stderr(writer));
        let mut broker = Broker { process, url: socket.url.clone() };
        broker.publish(&["a=1"]);
        // Each is a line in the log, and together they are more than the pipe and the backlog.
        for _ in 0..6000 {
            let mut stranger = UnixStream::connect(socket.path()).unwrap();
            stranger.read_exact(&mut [0]).unwrap();
        }
        broker.publish(&["a=2"]);
        broker.process.signal(Signal::TERM);
        assert_eq!(broker.process.finish().0, 0);
    }
}

#[test]
fn a_client_past_the_limit_on_links_is_told_so() {
    let broker = Broker::with("limits.links = 1", ANY_PORT, &[]);
    let _subscriber = broker.subscribe(&["TRUE"]);
    let error = failure(&["pub", "--connect", &broker.url, "--wait", "1", "a=1"]);
    assert!(error.contains(&broker.url) && error.contains("limits.links"), "{error}");
    broker.process.stderr.find("limits.links is reached");
}

#[test]
fn every_client_names_the_address_and_the_cause_when_there_is_no_broker() {
    let socket = Socket::new();
    for client in [&["pub", "a=1"][..], &["sub", "TRUE"], &["status"]] {
        let error = failure(&[client, &["--connect", &socket.url, "--wait", "200ms"]].concat());
        let start = format!("rebeca: cannot connect to {}: No such file", socket.url);
        assert!(error.starts_with(&start) && error.lines().count() == 1, "{error}");
    }
}

#[test]
fn the_status_shows_links_and_keeps_names_as_text() {
    let (name, shown) = ("a\u{1b}[2J\n\"b", r#"a\u{1b}[2J\n"b"#);
    let broker = Broker::with("name = 'hub'", ANY_PORT, &[]);
    let _odd =
        Process::start(&["run", "--listen", ANY_PORT, "--connect", &broker.url, "--name", name]);
    broker.process.stderr.find(&format!("link up: {shown}"));

    let status = broker.status();
    assert_eq!(status["listening"][0], broker.url);
    assert_eq!(status["links"].as_array().unwrap().len(), 1);
    assert_eq!(
        (&status["links"][0]["name"], &status["links"][0]["state"]),
        (&name.into(), &"up".into())
    );

    let summary = broker.client("status", &[]).stdout().rest();
    assert!(summary.starts_with("hub: transit broker "), "{summary}");
    assert!(summary.contains(&format!("\n{shown}  transit  up  ")), "{summary}");
}

#[test]
fn a_status_that_is_too_large_lists_fewer_links() {
    let broker = Broker::with("[limits]\nnotification_bytes = 2048\nsend_bytes = 0", ANY_PORT, &[]);
    let _subscribers: Vec<_> = (0..12).map(|_| broker.subscribe(&["TRUE"])).collect();
    let status = broker.status();
    assert!(status["links_not_listed"].as_u64().unwrap() > 0, "{status}");
    assert!(!status["links"].as_array().unwrap().is_empty(), "{status}");
}

#[cfg(target_os = "linux")]
#[test]
fn thousands_of_reconnects_leave_tables_and_descriptors_as_they_were() {
    let far = Broker::start();
    let broker = Broker::with("", ANY_PORT, &[&far]);
    let _resident = broker.subscribe(&["a > 5"]);
    let descriptors = || fs::read_dir(format!("/proc/{}/fd", broker.process.child.id())).unwrap();
    let open = descriptors().count();
    let tables = || [&broker, &far].map(|broker| broker.status()["tables"].clone());
    until(|| tables()[0]["entries"]["used"] == 1 && tables()[1]["entries"]["used"] == 1);
    let before = tables();

    for round in 0..2000 {
        let client = Node::start(&Settings::new(Role::Leaf), Driver::Caller, ()).unwrap();
        client.connect(&[broker.url.parse().unwrap()]).unwrap();
        let (text, mut code) = (format!("a > {}", round % 10), [0; 64]);
        let filter = Filter::parse(&text, &mut code).unwrap();
        let id = client.subscribe(filter, SubscribeOptions::default()).unwrap();
        client.wait_in_force(id, Some(LONG)).unwrap();
        let mut stranger = TcpStream::connect(&broker.url["tcp://".len()..]).unwrap();
        stranger.write_all(&[40, 0][..round % 3]).unwrap();
        stranger.read_exact(&mut [0]).unwrap();
    }
    until(|| tables() == before);
    until(|| descriptors().count() == open);
}

#[cfg(target_os = "linux")]
#[test]
fn default_limits_shrink_to_the_address_space_and_stated_ones_do_not() {
    let start = |config: &File| {
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", "ulimit -v 1000000 && exec \"$@\"", "sh", env!("CARGO_BIN_EXE_rebeca")]);
        shell.args(["run", config.path(), "--listen", ANY_PORT]);
        Process::spawn(shell.stderr(std::process::Stdio::piped()))
    };
    let (empty, stated) = (File::with(""), File::with("limits.links = 1024"));
    let process = start(&empty);
    let url = process.stderr.next().strip_prefix("listening on ").unwrap().to_owned();
    let broker = Broker { process, url };
    broker.assert_reaches(&broker, 3, 1_000_000);
    assert!(broker.status()["tables"]["links"]["limit"].as_u64().unwrap() < 1024);

    let (status, error) = start(&stated).finish();
    assert!(status == 2 && error.contains("ulimit -v"), "{error}");
}
