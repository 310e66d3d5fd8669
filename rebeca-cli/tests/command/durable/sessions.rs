//! `rebeca sub --session` and `rebeca session`.

use std::io::Read;

use rustix::process::Signal;
use serde_json::json;

use super::site::{STORE, Site, rows};
use crate::process::{File, Process, command, failure, row, until};

#[test]
fn a_session_is_resumed_with_its_filters_listed_and_removed() {
    let home = Site::start(STORE, &[]);
    let edge = Site::start("", &[&home.url]);
    let filters = File::with("n < %0\nn >= 8 AND padding = ''\n");
    edge.take("some", 0, &["--filters", filters.path(), "--param", "2"]);
    edge.take("all\x1b", 0, &[]);
    edge.publish_safely(&rows(0..10, 0));
    assert_eq!(home.take("some", 3, &[]), rows(0..2, 0) + &rows(8..9, 0));

    let table = home.run(&["session", "list"]).1;
    let cells: Vec<Vec<_>> = table.lines().map(|it| it.split_whitespace().collect()).collect();
    assert_eq!(cells[0][..4], ["SESSION", "HOME", "HELD", "WAITING"]);
    assert_eq!([cells[1][0], cells[1][3], cells[1][6]], [r"all\u{1b}", "10", "TRUE"]);
    assert_eq!([cells[2][0], cells[2][1], cells[2][3]], ["some", "here", "1"]);
    let summary = home.run(&["status"]).1;
    assert!(summary.contains(&format!("store in {}: ", home.store().display())), "{summary}");
    assert!(summary.contains("\nSESSION "), "{summary}");

    assert_eq!(edge.run(&["session", "remove", "all\x1b"]), (0, "".into(), "".into()));
    let listed = edge.run(&["session", "list", "--json"]).1;
    let listed: serde_json::Value = serde_json::from_str(&listed).unwrap();
    assert_eq!((&listed["name"], &listed["home"]), (&json!("some"), &json!("elsewhere")));
    let (status, _, stderr) = edge.run(&["session", "remove", "none"]);
    assert!(status == 2 && stderr.contains("`none`: there is no session of that name"), "{stderr}");
}

#[test]
fn a_takeover_and_a_removal_each_end_it_with_their_own_status() {
    let site = Site::start(STORE, &[]);
    let [mut first, mut second] = [(); 2].map(|()| site.subscribe(&["--session", "s"]));
    let taken = "rebeca: session `s`: another subscriber has taken the session over\n";
    assert_eq!(first.finish(), (3, taken.into()));
    assert_eq!(site.run(&["session", "remove", "s"]).0, 0);
    let removed = "rebeca: session `s`: the session was removed, or has expired\n";
    assert_eq!(second.finish(), (4, removed.into()));
}

#[test]
fn a_signal_while_nobody_reads_leaves_whole_lines_and_the_rest_for_the_next() {
    let site = Site::start(STORE, &[]);
    site.take("s", 0, &[]);
    // Only on Linux does a pipe grow for the end of a long line.
    for (count, padding) in
        [(10_000, 10), (30, if cfg!(target_os = "linux") { 9000 } else { 3000 })]
    {
        site.publish_safely(&rows(0..count, padding));
        let mut subscriber = site.subscribe(&["--session", "s"]);
        let pipe = subscriber.pipe();
        until(|| rustix::io::ioctl_fionread(&pipe).unwrap() > 12_000);
        subscriber.signal(Signal::INT);
        assert_eq!(subscriber.finish().0, 0);
        let printed = std::io::read_to_string(pipe).unwrap();
        let rest = site.take("s", count - printed.lines().count(), &[]);
        assert!(!rest.is_empty() && printed + &rest == rows(0..count, padding));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn what_a_reader_leaves_in_the_pipe_or_a_full_disk_refuses_stays_in_the_session() {
    let site = Site::start(STORE, &[]);
    site.take("s", 0, &[]);
    site.publish_safely(&rows(0..100, 0));
    let mut subscriber = site.subscribe(&["--session", "s"]);
    let read = rows(0..7, 0).len() + 3;
    subscriber.pipe().read_exact(&mut vec![0; read]).unwrap();
    assert_eq!(subscriber.finish().0, 0);

    let full = std::fs::File::create("/dev/full").unwrap();
    let mut blocked = command(&["sub", "--connect", &site.url, "--session", "s"]);
    let (status, stderr) = Process::spawn(blocked.stdout(full)).finish();
    assert!(status == 2 && stderr.contains("cannot write the output"), "{stderr}");
    assert_eq!(site.take("s", 93, &[]), rows(7..100, 0));
}

#[test]
#[cfg(target_os = "linux")]
fn what_is_never_read_goes_to_the_dead_letters() {
    let site = Site::start(STORE, &[]);
    site.take("s", 0, &["--max-deliveries", "2", "--dead-letter", "dead", "TRUE"]);
    site.publish_safely(&rows(0..1, 0));
    for _ in 0..2 {
        let mut subscriber = site.subscribe(&["--session", "s"]);
        let pipe = subscriber.pipe();
        until(|| rustix::io::ioctl_fionread(&pipe).unwrap() > 0);
        drop(pipe);
        assert_eq!(subscriber.finish().0, 0);
    }
    site.publish_safely(&rows(1..2, 0));
    assert_eq!(site.take("s", 1, &[]), rows(1..2, 0));
    assert_eq!(site.take("dead", 1, &[]), rows(0..1, 0));
}

#[test]
fn a_bounded_session_says_what_it_has_dropped_and_an_abandoned_one_expires() {
    let site = Site::start(STORE, &[]);
    site.take("bounded", 0, &["--max-bytes", "1500", "--overflow", "drop-oldest", "TRUE"]);
    site.take("brief", 0, &["--expiry", "1s", "TRUE"]);
    site.publish_safely(&rows(0..5, 1000));
    let (status, stdout, stderr) = site.run(&["sub", "--session", "bounded", "--count", "1"]);
    assert!(status == 0 && stderr.contains("missed 4 notifications"), "{stderr}");
    assert_eq!(stdout, rows(4..5, 1000));
    until(|| site.session("brief").is_none());
}

#[test]
fn a_reliable_subscriber_has_no_gap_at_a_restart_and_leaves_no_session() {
    let home = Site::start(STORE, &[]);
    let mut edge = Site::start("", &[&home.url]);
    let mut subscriber =
        edge.client("sub", &["--wait", "60", "--reliable", "--count", "2", "n > 0"]);
    subscriber.stderr.find("subscribed");
    edge.kill();
    home.publish_safely(&rows(0..3, 0));
    subscriber.stderr.find("link down");
    edge.restart();
    let lines = subscriber.stdout();
    assert_eq!([lines.next(), lines.next()], [row(1, 0), row(2, 0)]);
    assert_eq!(subscriber.finish().0, 0);
    until(|| home.status()["sessions"] == json!([]));
}

#[test]
#[cfg(target_os = "linux")]
fn acknowledgements_that_reach_no_store_are_an_error() {
    let mut site = Site::start(STORE, &[]);
    site.take("s", 0, &[]);
    site.publish_safely(&rows(0..1, 0));
    let mut subscriber = site.subscribe(&["--wait", "2", "--session", "s"]);
    let pipe = subscriber.pipe();
    until(|| rustix::io::ioctl_fionread(&pipe).unwrap() > 0);
    site.kill();
    subscriber.signal(Signal::TERM);
    let (status, stderr) = subscriber.finish();
    assert!(status == 2 && stderr.contains("may get those notifications again"), "{stderr}");
}

#[test]
fn options_that_would_have_no_effect_are_refused() {
    let long = "x".repeat(65);
    for (arguments, words) in [
        (&["--session", "s", "--expiry", "1h"][..], "set together with its filter"),
        (&["--expiry", "1h", "TRUE"], "--session"),
        (&["--session", "s", "--reliable", "TRUE"], "cannot be used with"),
        (&["--reliable"], "FILTER"),
        (&["--session", &long], "a name has 1 to 64 bytes"),
        (&["--session", "s", "--overflow", "block", "TRUE"], "--max-bytes"),
        (&["--session", "s", "--max-deliveries", "1", "TRUE"], "--dead-letter"),
        (&["--session", "s", "--max-deliveries", "1", "--dead-letter", "s", "TRUE"], "another"),
    ] {
        let stderr = failure(&[&["sub", "--connect", "unix:///nonexistent/s"], arguments].concat());
        assert!(stderr.contains(words), "{stderr}");
    }
}
