//! `rebeca pub`.

use base64::Engine;
use rustix::process::Signal;

use crate::process::{ANY_PORT, Broker, File, Process, Socket, failure, row};

#[test]
fn arguments_are_typed_and_added_to_every_row() {
    let broker = Broker::start();
    let mut subscriber = broker.subscribe(&["--count", "3", "TRUE"]);
    broker.publish(&["a=1", "b=2.0", "c=true", "d='1'", "e=x y", "--payload", "-hi"]);
    let file = File::with("{\"n\":1}\n{\"n\":2,\"$payload\":\"own\"}");
    broker.publish(&["--file", file.path(), "site=lab", "--payload", "all"]);
    let expected = r#"{"a":1,"b":2.0,"c":true,"d":"1","e":"x y","$payload":"-hi"}
{"n":1,"site":"lab","$payload":"all"}
{"n":2,"site":"lab","$payload":"own"}
"#;
    assert_eq!(subscriber.stdout().rest(), expected);
}

#[test]
fn a_payload_of_one_mebibyte_crosses_brokers_and_can_be_published_again() {
    let near = Broker::start();
    let far = Broker::with("", ANY_PORT, &[&near]);
    let mut subscriber = far.subscribe(&["TRUE"]);
    let lines = subscriber.stdout();
    let payload: Vec<u8> = (0..1 << 20).map(|at: u32| (at % 251) as u8).collect();
    near.publish(&["kind=image", "--payload-file", File::with(&payload).path()]);
    let line = lines.next();
    let base64 = base64::engine::general_purpose::STANDARD.encode(&payload);
    assert!(line == format!(r#"{{"kind":"image","$payload":{{"$bytes":"{base64}"}}}}"#));
    near.publish(&["--file", File::with(format!("{line}\n").repeat(5)).path()]);
    assert!((0..5).all(|_| lines.next() == line));
}

#[test]
fn bad_input_is_refused_before_connecting() {
    let (nowhere, bad, large) =
        (Socket::new(), File::with("{\"a\":}"), File::with(vec![0; 2 << 20]));
    for (arguments, words) in [
        (&["pub", "temp"][..], "write NAME=VALUE"),
        (&["pub", "a=1", "a=2"], "`a` is given twice"),
        (&["pub"], "required"),
        (&["pub", "--file", "no/such/file"], "cannot read no/such/file"),
        (&["pub", "--file", bad.path()], "line 1, column 6"),
        (&["pub", "--payload-file", large.path()], "too large"),
        (&["pub", "--file", "-", "--payload-file", "-"], "both come from stdin"),
        (&["sub", "a = = 1"], "column 5"),
        (&["sub", "--filters", bad.path()], "line 1"),
    ] {
        let error =
            failure(&[arguments, &["--connect", &nowhere.url, "--wait", "forever"]].concat());
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn the_rows_before_a_refused_one_arrive_and_are_counted() {
    let broker = Broker::with("limits.notification_bytes = 2000", ANY_PORT, &[]);
    let mut subscriber = broker.subscribe(&["TRUE"]);
    let lines = subscriber.stdout();
    for (third, words) in [
        ("{oops}".to_owned(), "key"),
        (row(2, 3000), "limits.notification_bytes"),
        (r#"{"site":1}"#.to_owned(), "`site` is in the row and on the command line"),
    ] {
        let file = File::with(format!("{{\"n\":0}}\n{{\"n\":1}}\n{third}\n{{\"n\":3}}\n"));
        let error = failure(&["pub", "--connect", &broker.url, "--file", file.path(), "site=a"]);
        assert!(error.contains(", line 3") && error.contains(words), "{error}");
        assert!(error.ends_with("\nrebeca: published 2 rows\n"), "{error}");
        assert_eq!(
            [lines.next(), lines.next()],
            [0, 1].map(|n| format!(r#"{{"n":{n},"site":"a"}}"#))
        );
    }
}

#[test]
fn rows_from_a_pipe_go_out_at_once_and_an_interrupt_says_how_many() {
    let broker = Broker::start();
    let mut subscriber = broker.subscribe(&["TRUE"]);
    let (lines, mut publisher) = (subscriber.stdout(), broker.client("pub", &["--file", "-"]));
    for n in 0..3 {
        publisher.write(&(row(n, 0) + "\n"));
        assert_eq!(lines.next(), row(n, 0));
    }
    publisher.signal(Signal::INT);
    assert_eq!(publisher.finish(), (130, "interrupted: published 3 rows\n".into()));
}

#[test]
fn a_broken_link_ends_the_run_even_if_another_broker_answers() {
    let (first, second) = (Broker::with("name = 'first'", ANY_PORT, &[]), Broker::start());
    let mut subscriber = first.subscribe(&["TRUE"]);
    let mut publisher = first.client("pub", &["--connect", &second.url, "--file", "-"]);
    publisher.write("{\"n\":0}\n");
    subscriber.stdout().next();
    drop(first);
    let (status, error) = publisher.finish();
    assert_eq!(status, 2);
    assert!(error.starts_with("rebeca: the link to first broke: "), "{error}");
    assert!(error.contains("\nrebeca: published "), "{error}");
}

#[test]
fn rows_that_a_broker_never_confirmed_are_not_called_published() {
    let broker = Broker::start();
    let mut publisher = broker.client("pub", &["--file", "-"]);
    broker.process.stderr.find("link up");
    let mut subscriber = broker.subscribe(&["TRUE"]);
    publisher.write("{\"n\":0}\n");
    subscriber.stdout().next();
    broker.process.signal(Signal::STOP);
    // More than a pipe and the reader hold, so some have been published when this returns.
    publisher.write(&(row(1, 1000) + "\n").repeat(1500));
    drop(publisher.child.stdin.take());
    drop(broker);
    let (status, error) = publisher.finish();
    assert_eq!(status, 2);
    assert!(error.contains("may or may not have arrived"), "{error}");
    assert!(error.contains("published 1 row;") || error.contains("published 0 rows;"), "{error}");
}

#[test]
fn an_input_without_rows_is_pointed_out() {
    let (broker, file) = (Broker::start(), File::with("a,b\n"));
    let said = broker.client("pub", &["--file", file.path()]).finish();
    assert_eq!(said, (0, "published nothing: the input has no rows\n".into()));
}

#[test]
fn quenched_rows_never_leave() {
    let near = Broker::start();
    let far = Broker::with("", ANY_PORT, &[&near]);
    let mut subscriber = far.subscribe(&["n >= 990"]);
    let file = File::of_rows(1000, 0);
    let (status, said) = near.client("pub", &["--quench", "--file", file.path()]).finish();
    assert!(status == 0 && said.starts_with("quenched 990 of 1000 notifications"), "{said}");
    let lines = subscriber.stdout();
    assert!((990..1000).all(|n| lines.next() == row(n, 0)));
}

#[test]
fn a_client_waits_for_a_broker_that_starts_later() {
    let socket = Socket::new();
    let mut early = Process::start(&["pub", "--connect", &socket.url, "--wait", "forever", "a=1"]);
    // As long as it takes another to give up, so the first has been refused by now.
    failure(&["status", "--connect", &socket.url, "--wait", "0.2"]);
    let _broker = Broker::with("", &socket.url, &[]);
    assert_eq!(early.finish(), (0, String::new()));
}
