//! Links over UDP.

use std::net::UdpSocket;
use std::time::Duration;

use rustix::process::Signal;

use crate::process::{Broker, LONG, Process, failure, until};
use crate::relay::{Relay, address_of};

const PATIENT: &str = "patience = 'forever'";

/// Each test has a loopback address of its own, so that no other takes a port that it has left.
fn any_port(test: u8) -> String {
    format!("udp://127.0.1.{test}:0")
}

fn free_url(test: u8) -> String {
    format!("udp://{}", UdpSocket::bind(address_of(&any_port(test))).unwrap().local_addr().unwrap())
}

fn listener(config: &str, url: &str) -> (Broker, String) {
    let broker = Broker::named("listener", config, "--listen", url);
    let url = broker.logs("listening on").strip_prefix("listening on ").unwrap().to_owned();
    (broker, url)
}

fn dialer(config: &str, url: &str) -> Broker {
    Broker::named("dialer", config, "--connect", url)
}

fn assert_linked(listener: &Broker, dialer: &Broker) {
    listener.logs("link up: dialer (udp://127.");
    dialer.logs("link up: listener");
    listener.assert_reaches(dialer, 20, 10);
    dialer.assert_reaches(listener, 20, 10);
}

#[test]
fn a_faulty_path_loses_doubles_and_reorders_nothing() {
    let (listener, url) = listener(PATIENT, &(any_port(1) + "?latency=5ms"));
    let (_relay, url) = Relay::datagrams([any_port(1).as_str(); 2], &url, 0.05);
    let dialer = dialer(PATIENT, &(url + "?mtu=64&latency=5ms"));
    assert_linked(&listener, &dialer);
    listener.assert_reaches(&dialer, 2000, 20);
    dialer.assert_reaches(&listener, 1, 100_000);
    for broker in [listener, dialer] {
        let link = broker.link("udp://").unwrap();
        assert!(link["resent"].as_u64() > Some(0) && link["damaged"].as_u64() > Some(0), "{link}");
    }
}

#[test]
fn many_clients_share_one_socket_and_free_their_links_when_they_end() {
    let broker = Broker::with(PATIENT, &any_port(2), &[]);
    let mut subscribers: Vec<_> =
        (0..10).map(|n| broker.subscribe(&["--count", "1", &format!("k = {n}")])).collect();
    broker.assert_reaches(&broker, 1000, 200);
    for (n, subscriber) in subscribers.iter_mut().enumerate() {
        broker.publish(&[&format!("k={n}")]);
        assert_eq!(subscriber.stdout().rest(), format!("{{\"k\":{n}}}\n"));
    }
    assert!(broker.logs("link down").ends_with("it is stopping"));
    until(|| broker.status()["tables"]["links"]["used"] == 1);
}

#[test]
fn a_dialer_that_starts_first_says_why_and_links_later() {
    let url = free_url(3);
    let error = failure(&["pub", "--wait", "300ms", "--connect", &url, "n=1"]);
    assert!(error.contains(&format!("{url}: Connection refused")), "{error}");
    let dialer = dialer("", &url);
    dialer.logs("Connection refused");
    assert_linked(&listener("", &url).0, &dialer);
}

#[test]
fn a_restarted_listener_gets_its_peers_back_from_their_next_packets() {
    // No timeout can be what brings the link back.
    let config = "timeout = '1h'";
    let (mut first, url) = listener(config, &any_port(4));
    // The relay swallows the refusals meanwhile.
    let (_relay, front) = Relay::datagrams([any_port(4).as_str(); 2], &url, 0.0);
    let dialer = dialer(config, &front);
    assert_linked(&first, &dialer);
    first.process.signal(Signal::KILL);
    first.process.child.wait().unwrap();
    let (second, _) = listener(config, &url);
    let _traffic = dialer.client("sub", &["news = 1"]);
    assert!(dialer.logs("link down: listener").contains("has restarted"));
    assert_linked(&second, &dialer);
}

#[test]
fn a_restarted_dialer_replaces_its_link_from_the_same_or_a_new_port() {
    let (listener, url) = listener("timeout = '1h'", &any_port(5));
    let (_relay, same_port) = Relay::datagrams([any_port(5).as_str(); 2], &url, 0.0);
    assert_linked(&listener, &dialer("id = '1'", &same_port));
    for url in [&same_port, &url, &url] {
        let dialer = dialer("id = '1'", url);
        assert!(listener.logs("link down: dialer").contains("has restarted"));
        assert_linked(&listener, &dialer);
    }
    until(|| listener.status()["tables"]["links"]["used"] == 2);
}

#[test]
fn a_short_time_of_refusals_loses_nothing() {
    let (listener, url) = listener("", &any_port(6));
    let back = free_url(6);
    let (relay, front) = Relay::datagrams([&any_port(6), &back], &url, 0.0);
    let dialer = dialer("", &front);
    assert_linked(&listener, &dialer);
    let mut subscriber = listener.subscribe(&["kept = 1"]);
    let resent = || dialer.link("udp://").unwrap()["resent"].as_u64();
    let before = resent();
    drop(relay);
    dialer.publish(&["kept=1"]);
    until(|| resent() > before);
    let _relay = Relay::datagrams([&front, &back], &url, 0.0);
    assert_eq!(subscriber.stdout().next(), r#"{"kept":1}"#);
}

#[test]
fn a_subscriber_fails_over_past_a_missing_a_silent_and_a_full_broker() {
    let silent = UdpSocket::bind(address_of(&any_port(7))).unwrap();
    let full = Broker::with("limits.links = 1", &any_port(7), &[]);
    let _occupant = full.subscribe(&["TRUE"]);
    let error = failure(&["status", "--wait", "1", "--connect", &full.url]);
    assert!(error.contains("limits.links is reached"), "{error}");

    let [first, second] = [0, 1].map(|_| Broker::with("", &any_port(7), &[]));
    let (missing, silent) = (free_url(7), format!("udp://{}", silent.local_addr().unwrap()));
    let mut arguments = vec!["sub", "--wait", "60", "TRUE"];
    let urls = [&missing, &silent, &full.url, &first.url, &second.url];
    arguments.extend(urls.iter().flat_map(|url| ["--connect", url]));
    let mut subscriber = Process::start(&arguments);
    let lines = subscriber.stdout();
    for mut broker in [first, second] {
        subscriber.stderr.find("subscribed");
        broker.publish(&["n=1"]);
        assert_eq!(lines.next(), r#"{"n":1}"#);
        broker.process.signal(Signal::TERM);
        assert_eq!(broker.process.finish().0, 0);
    }
}

#[test]
fn a_peer_that_goes_silent_frees_its_link_and_a_dead_listener_is_given_up() {
    let config = "timeout = '1s'";
    let (listener, url) = listener(config, &(any_port(8) + "?latency=5ms"));
    let url = url.as_str();
    assert_linked(&listener, &dialer(config, url));
    assert!(listener.logs("link down: dialer").contains("timeout"));
    until(|| listener.link("udp://").is_none());

    let dialer = dialer("timeout = '1h'", url);
    assert_linked(&listener, &dialer);
    drop(listener);
    let _traffic = dialer.client("sub", &["news = 1"]);
    assert!(dialer.logs("link down: listener").contains("refused"));
}

#[test]
fn stray_datagrams_get_no_link_and_no_more_bytes_than_they_had() {
    // A real call, from a client that is never answered.
    let trap = UdpSocket::bind("127.0.0.1:0").unwrap();
    trap.set_read_timeout(Some(LONG)).unwrap();
    let caller = Process::start(&[
        "sub",
        "--connect",
        &format!("udp://{}", trap.local_addr().unwrap()),
        "TRUE",
    ]);
    let mut buffer = [0; 2048];
    let length = trap.recv(&mut buffer).unwrap();
    let call = buffer[..length].to_vec();
    drop(caller);

    let broker = Broker::with("limits.links = 2", &any_port(9), &[]);
    let mut random = fastrand::Rng::with_seed(1);
    let (mut sent, mut answered) = (0, 0);
    let strangers: Vec<_> = (0..50).map(|_| UdpSocket::bind("127.0.0.1:0").unwrap()).collect();
    for stranger in &strangers {
        stranger.connect(address_of(&broker.url)).unwrap();
        for length in [0, 1, 5, random.usize(..20)] {
            sent += stranger.send(&Vec::from_iter((0..length).map(|_| random.u8(..)))).unwrap();
        }
        sent += stranger.send(&call).unwrap();
        stranger.set_read_timeout(Some(LONG)).unwrap();
        answered += stranger.recv(&mut buffer).unwrap();
    }
    assert_eq!(broker.status()["tables"]["links"]["used"], 1);
    assert!(broker.process.stderr.next().starts_with("link up: status"));
    for stranger in &strangers {
        stranger.set_read_timeout(Some(Duration::from_micros(1))).unwrap();
        answered += std::iter::from_fn(|| stranger.recv(&mut buffer).ok()).sum::<usize>();
    }
    assert!(answered <= sent, "{answered} for {sent}");
}
