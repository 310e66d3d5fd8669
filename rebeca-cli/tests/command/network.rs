//! Several brokers: chains, restarts, failover and subscribers that fall behind.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use rustix::process::Signal;

use crate::process::{ANY_PORT, Broker, File, Lines, Process, Socket, row, until};

/// Three brokers, of which the middle one listens on a Unix socket.
fn chain(config: &str, socket: &Socket) -> [Broker; 3] {
    let first = Broker::with(config, ANY_PORT, &[]);
    let middle = Broker::with(config, &socket.url, &[&first]);
    let last = Broker::with(config, ANY_PORT, &[&middle]);
    [first, middle, last]
}

fn link_counter(broker: &Broker, key: &str) -> u64 {
    let status = broker.status();
    let transit =
        status["links"].as_array().unwrap().iter().filter(|link| link["role"] == "transit");
    transit.map(|link| link[key].as_u64().unwrap()).sum()
}

#[test]
fn a_chain_over_tcp_and_unix_sockets_carries_only_what_is_wanted() {
    let socket = Socket::new();
    let [first, middle, last] = chain("", &socket);
    let mut far = last.subscribe(&["--count", "100", "n >= 900"]);
    let mut near = middle.subscribe(&["--count", "300", "n >= 700"]);
    first.publish(&["--file", File::of_rows(1000, 0).path()]);
    let rows = |from| (from..1000).map(|n| row(n, 0) + "\n").collect::<String>();
    assert_eq!((far.stdout().rest(), near.stdout().rest()), (rows(900), rows(700)));
    assert_eq!((link_counter(&first, "sent"), link_counter(&last, "received")), (300, 100));
}

#[test]
fn a_killed_broker_is_dialed_again_and_gets_its_tables_back() {
    let socket = Socket::new();
    let [first, middle, last] = chain("", &socket);
    let (mut own, mut far) = (middle.subscribe(&["n = 1"]), last.subscribe(&["n = 2"]));
    drop(middle);
    assert!(own.stderr.next().ends_with("there may be a gap"));
    last.process.stderr.find("link down");

    let _middle = Broker::with("", &socket.url, &[&first]);
    own.stderr.find("subscribed");
    until(|| {
        link_counter(&first, "filters_received") >= 2 && link_counter(&last, "filters_sent") == 1
    });
    // A later subscription is in force only after those before it on the same path.
    last.subscribe(&["n = 99"]);
    first.publish(&["--file", File::of_rows(3, 0).path()]);
    assert_eq!((own.stdout().next(), far.stdout().next()), (row(1, 0), row(2, 0)));
}

#[test]
fn a_subscriber_fails_over_past_a_missing_and_a_frozen_broker() {
    let (missing, frozen, first, second) =
        (Socket::new(), Broker::start(), Broker::start(), Broker::start());
    frozen.process.signal(Signal::STOP);
    let urls = [&missing.url, &frozen.url, &first.url, &second.url];
    let mut arguments = vec!["sub", "--wait", "30", "TRUE"];
    arguments.extend(urls.iter().flat_map(|url| ["--connect", url]));
    let mut subscriber = Process::start(&arguments);
    let lines = subscriber.stdout();
    for broker in [first, second] {
        subscriber.stderr.find("subscribed");
        broker.publish(&[&format!("at={}", broker.url)]);
        assert_eq!(lines.next(), format!(r#"{{"at":"{}"}}"#, broker.url));
    }
}

#[test]
fn a_subscriber_that_was_suspended_does_not_take_its_broker_for_silent() {
    let broker = Broker::with("timeout = '1s'", ANY_PORT, &[]);
    let mut subscriber = broker.subscribe(&["TRUE"]);
    subscriber.signal(Signal::STOP);
    // The broker gives up on this one after its timeout, which has then passed.
    let mut mute = std::net::TcpStream::connect(&broker.url["tcp://".len()..]).unwrap();
    mute.read_to_end(&mut Vec::new()).unwrap();
    broker.publish(&["a=1"]);
    subscriber.signal(Signal::CONT);
    assert_eq!(subscriber.stdout().next(), r#"{"a":1}"#);
    subscriber.signal(Signal::TERM);
    assert_eq!(subscriber.finish(), (0, String::new()));
}

/// Reads a little now and then, until it is let go.
struct Trickle<R>(R, Arc<AtomicBool>);

impl<R: Read> Read for Trickle<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !self.1.load(Relaxed) {
            thread::sleep(Duration::from_millis(20));
        }
        self.0.read(buffer)
    }
}

/// The last total that a subscriber has told of.
fn missed(line: &str) -> usize {
    let total = line.strip_suffix(" in all)").and_then(|line| line.rsplit_once('('));
    total.unwrap_or_else(|| panic!("{line}")).1.parse().unwrap()
}

#[test]
fn only_slow_subscribers_miss_notifications_and_they_are_told_how_many() {
    const ROWS: usize = 30_000;
    const PADDING: usize = 1000;
    const BURST: usize = 1000;
    let socket = Socket::new();
    let [first, _middle, last] = chain("", &socket);
    let [mut fast, mut frozen, mut unread, mut trickling] =
        [(); 4].map(|()| last.subscribe(&["n >= 0"]));
    frozen.signal(Signal::STOP);
    let is_let_go = Arc::new(AtomicBool::new(false));
    let trickled = Lines::of(Trickle(trickling.pipe(), is_let_go.clone()));
    let lines = fast.stdout();

    // A burst fits in a link's buffer, and the next one waits for the fast subscriber. So that one
    // never holds anybody back, however little of the processor it gets.
    let mut publisher = first.client("pub", &["--file", "-"]);
    for start in (0..ROWS).step_by(BURST) {
        let burst = start..start + BURST;
        publisher.write(&burst.clone().map(|n| row(n, PADDING) + "\n").collect::<String>());
        burst.for_each(|n| assert!(lines.next() == row(n, PADDING), "row {n} is missing"));
    }
    drop(publisher.child.stdin.take());
    assert_eq!(publisher.finish(), (0, String::new()));

    frozen.signal(Signal::CONT);
    is_let_go.store(true, Relaxed);
    for (lines, slow) in
        [(frozen.stdout(), frozen), (unread.stdout(), unread), (trickled, trickling)]
    {
        let (mut received, mut told) = (Vec::new(), 0);
        until(|| {
            received.extend(
                lines
                    .ready()
                    .map(|line| line[5..line.find(',').unwrap()].parse::<usize>().unwrap()),
            );
            told = slow.stderr.ready().map(|line| missed(&line)).last().unwrap_or(told);
            received.len() + told >= ROWS
        });
        assert!(told > 0 && received.is_sorted_by(|a, b| a < b));
        slow.signal(Signal::TERM);
        assert_eq!(
            (received.len() + told, lines.rest(), slow.stderr.rest()),
            (ROWS, "".into(), "".into())
        );
    }
}

#[test]
fn misses_are_told_at_exit_even_while_stdout_is_blocked() {
    let broker = Broker::with("patience = 'forever'", ANY_PORT, &[]);
    let mut subscriber = broker.subscribe(&["TRUE"]);
    broker.publish(&["--file", File::of_rows(30_000, 1000).path()]);
    subscriber.signal(Signal::TERM);
    let (status, said) = subscriber.finish();
    assert!(status == 0 && missed(said.trim_end()) > 0, "{said}");
}

#[test]
fn overload_in_both_directions_loses_nothing_and_breaks_no_link() {
    const ROWS: usize = 100_000;
    let small = "patience = 'forever'\ntimeout = '3s'\n\
                 [limits]\nnotification_bytes = 1024\nsend_bytes = 8192\nwindow_bytes = 4096";
    let (socket, file) = (Socket::new(), File::of_rows(ROWS, 50));
    let brokers = chain(small, &socket);
    let ends = [(&brokers[0], "west", "east"), (&brokers[2], "east", "west")];
    let mut subscribers = ends.map(|(at, here, _)| at.subscribe(&[&format!("bound = '{here}'")]));
    let printed = subscribers.each_mut().map(Process::stdout);
    let publishers = ends.map(|(at, _, there)| {
        at.client("pub", &["--file", file.path(), &format!("bound={there}")])
    });
    for mut publisher in publishers {
        assert_eq!(publisher.finish(), (0, String::new()));
    }
    for lines in printed {
        assert!((0..ROWS).all(|n| lines.next().starts_with(&format!("{{\"n\":{n},"))));
    }
    let log: Vec<_> = brokers[1].process.stderr.ready().collect();
    assert!(!log.iter().any(|line| line.contains("link down")), "{log:?}");
}
