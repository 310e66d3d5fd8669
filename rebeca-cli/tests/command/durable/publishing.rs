//! `rebeca pub --reliable`.

use rustix::process::Signal;

use super::site::{STORE, Site, rows};
use crate::process::{File, Process, failure};

#[test]
fn what_it_has_called_safe_outlasts_a_kill() {
    let mut site = Site::start(STORE, &[]);
    site.take("s", 0, &[]);
    site.publish_safely(&rows(0..1000, 0));
    assert_eq!(site.run(&["pub", "--reliable", "n=1000", "padding="]).0, 0);
    site.kill();
    site.restart();
    assert_eq!(site.take("s", 1001, &[]), rows(0..1001, 0));
}

#[test]
fn it_says_what_it_waits_for_and_goes_on_at_its_next_address() {
    let mut home = Site::start(STORE, &[]);
    let mut edges = [(); 2].map(|()| Site::start("", &[&home.url]));
    home.take("s", 0, &[]);
    let urls = ["--connect", &edges[0].url, "--connect", &edges[1].url];
    let mut publisher =
        Process::start(&[&["pub", "--reliable", "--file", "-"], &urls[..]].concat());
    publisher.write(&rows(0..10, 0));
    assert_eq!(home.take("s", 10, &[]), rows(0..10, 0));

    home.kill();
    publisher.write(&rows(10..20, 0));
    publisher.stderr.find("waiting: the broker that stores a session cannot be reached");
    edges[0].kill();
    home.restart();
    drop(publisher.child.stdin.take());
    let (status, stderr) = publisher.finish();
    assert!(status == 0 && stderr.ends_with("publishing goes on\n"), "{stderr}");
    assert_eq!(home.take("s", 10, &[]), rows(10..20, 0));
}

#[test]
fn a_timeout_or_a_signal_says_how_many_are_not_safe() {
    let site = Site::start(STORE, &[]);
    site.take("s", 0, &["--max-bytes", "2500", "TRUE"]);
    site.publish_safely(&rows(0..2, 1000));
    let file = File::of_rows(7, 1000);
    let arguments = ["--reliable", "--file", file.path()];
    let mut patient = site.client("pub", &arguments);
    let (status, _, stderr) = site.run(&[&["pub", "--timeout", "2s"], &arguments[..]].concat());
    assert!(status == 2 && stderr.contains("the time ran out: "), "{stderr}");
    assert!(stderr.ends_with(" more not known to be safe\n"), "{stderr}");

    patient.stderr.find("waiting: a store or a session is full");
    patient.signal(Signal::INT);
    let (status, stderr) = patient.finish();
    assert!(status == 130 && stderr.ends_with(" more not known to be safe\n"), "{stderr}");
    let numbers = stderr.split(' ').filter_map(|word| word.parse::<u64>().ok());
    assert_eq!(numbers.sum::<u64>(), 7, "{stderr}");
}

#[test]
fn a_network_without_a_store_is_an_error() {
    let site = Site::start("", &[]);
    let commands = [["pub", "--reliable", "n=1"], ["sub", "--reliable", "TRUE"]];
    let start = |it: [&str; 3]| site.client(it[0], &["--wait", "2", it[1], it[2]]);
    for mut process in commands.map(start) {
        let (status, stderr) = process.finish();
        assert!(
            status == 2 && stderr.contains("run one with `rebeca run --store DIR`"),
            "{stderr}"
        );
    }
    assert!(failure(&["pub", "--timeout", "1", "n=1"]).contains("--reliable"));
}
