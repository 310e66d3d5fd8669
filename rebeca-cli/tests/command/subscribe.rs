//! `rebeca sub`.

use std::io;

use rustix::process::Signal;
use serde_json::Value;

use crate::process::{ANY_PORT, Broker, File, failure, row, until};

#[test]
fn a_notification_that_several_filters_match_is_printed_once() {
    let (broker, filters) = (Broker::start(), File::with("n < 2\nn < 3\nn = 1\nn = 9"));
    let mut subscriber = broker.subscribe(&["--filters", filters.path(), "--count", "4"]);
    broker.publish(&["--file", File::of_rows(20, 0).path()]);
    assert_eq!(subscriber.stdout().rest(), [0, 1, 2, 9].map(|n| row(n, 0) + "\n").concat());
    assert_eq!(subscriber.finish(), (0, String::new()));
}

#[test]
fn a_hundred_thousand_filters_are_all_in_force_when_it_says_so() {
    let near = Broker::start();
    let far = Broker::with("", ANY_PORT, &[&near]);
    let filters = File::with((0..100_000).map(|n| format!("n = {}\n", n * 2)).collect::<String>());
    let mut subscriber = far.subscribe(&["--filters", filters.path(), "--count", "2"]);
    near.publish(&["--file", File::with("n\n199998\n199999\n0\n").path()]);
    assert_eq!(subscriber.stdout().rest(), "{\"n\":199998}\n{\"n\":0}\n");
}

#[test]
fn a_type_gets_its_subtypes_from_arguments_and_from_a_column_across_brokers() {
    let near = Broker::start();
    let far = Broker::with("", ANY_PORT, &[&near]);
    let mut subscriber = far.subscribe(&["type IS OF %0", "--param", "alarm", "--count", "2"]);
    near.publish(&["--file", File::with("type\nalarmist\nalarm\nfire/alarm\n").path()]);
    near.publish(&["type=alarm/fire"]);
    assert_eq!(subscriber.stdout().rest(), "{\"type\":\"alarm\"}\n{\"type\":\"alarm/fire\"}\n");
}

#[test]
fn a_filter_that_calls_a_function_is_refused_by_name() {
    for command in ["sub", "match"] {
        let error = failure(&[command, "a = 1 OR NOT near(lat, lon)"]);
        assert!(error.contains("`near` with 2 arguments"), "{error}");
    }
}

#[test]
fn a_count_of_zero_ends_once_the_filter_is_in_force() {
    assert_eq!(Broker::start().subscribe(&["--count", "0", "TRUE"]).finish(), (0, String::new()));
}

#[test]
fn meta_adds_an_id_and_a_time() {
    let broker = Broker::start();
    let mut subscriber = broker.subscribe(&["--meta", "TRUE"]);
    broker.publish(&["--file", File::with("{\"a\":1}\n{}").path()]);
    let lines = subscriber.stdout();
    for (members, id_end) in [(2, "-0-1"), (1, "-0-2")] {
        let line: Value = serde_json::from_str(&lines.next()).unwrap();
        assert_eq!(line.as_object().unwrap().len(), members);
        assert!(line["$meta"]["id"].as_str().unwrap().ends_with(id_end), "{line}");
        humantime::parse_rfc3339(line["$meta"]["time"].as_str().unwrap()).unwrap();
    }
}

#[test]
fn a_partial_acknowledgement_names_the_broker_that_lags() {
    let near = Broker::with("ack_timeout = '100ms'", ANY_PORT, &[]);
    let far = Broker::with("name = 'sleepy'\ntimeout = '5min'", ANY_PORT, &[&near]);
    far.process.signal(Signal::STOP);
    let subscriber = near.client("sub", &["TRUE"]);
    assert_eq!(subscriber.stderr.next(), "the subscription is not yet in force at sleepy");
    far.process.signal(Signal::CONT);
    assert_eq!(subscriber.stderr.next(), "subscribed");
}

#[test]
fn a_closed_pipe_ends_it_quietly_without_another_notification() {
    let broker = Broker::start();
    let mut subscriber = broker.subscribe(&["TRUE"]);
    drop(subscriber.pipe());
    assert_eq!(subscriber.finish(), (0, String::new()));
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_is_an_error() {
    let (broker, full) = (Broker::start(), std::fs::File::create("/dev/full").unwrap());
    let mut command = crate::process::command(&["sub", "--connect", &broker.url, "TRUE"]);
    let mut subscriber = crate::process::Process::spawn(command.stdout(full));
    subscriber.stderr.find("subscribed");
    broker.publish(&["a=1"]);
    let (status, error) = subscriber.finish();
    assert!(status == 2 && error.contains("cannot write the output"), "{error}");
}

#[test]
fn a_signal_leaves_whole_lines_even_in_a_pipe_that_nobody_reads() {
    for (signal, rows, padding) in [(Signal::INT, 10_000, 91), (Signal::TERM, 20, 50_001)] {
        let broker = Broker::start();
        let mut subscriber = broker.subscribe(&["TRUE"]);
        let pipe = subscriber.pipe();
        broker.publish(&["--file", File::of_rows(rows, padding).path()]);
        until(|| rustix::io::ioctl_fionread(&pipe).unwrap() > 40_000);
        subscriber.signal(signal);
        assert_eq!(subscriber.finish(), (0, String::new()));
        let printed = io::read_to_string(pipe).unwrap();
        let whole = (0..printed.lines().count()).map(|n| row(n, padding) + "\n");
        assert!(printed == whole.collect::<String>());
    }
}
