//! 100,000 notifications cross three brokers that are killed, to a subscriber that moves.

use rustix::process::Signal;

use super::site::{STORE, Site, rows};
use crate::process::{Process, row};

const ROWS: usize = 100_000;

/// For each stage of the stream: where the subscriber is, and which broker is killed.
type Stages = [(usize, usize)];

/// It is at the broker that is killed and at another, for each of them.
const TOUR: &Stages = &[(2, 0), (1, 1), (0, 2), (2, 1), (0, 0), (2, 2)];

/// The publisher is at the first broker, and the session is made at the last. With `stays_down`,
/// a broker is started again only when the subscriber is through with the stage.
fn stream(mut sites: [Site; 3], stages: &Stages, stays_down: bool) {
    sites[2].take("s", 0, &["n >= 0"]);
    let mut publisher = sites[0].client("pub", &["--wait", "60", "--reliable", "--file", "-"]);
    let mut received = 0;
    for (stage, &(place, victim)) in stages.iter().enumerate() {
        let [start, end] = [stage, stage + 1].map(|stage| stage * ROWS / stages.len());
        // It leaves by its count or by a signal in turn, both in mid-stream, except at the very end.
        let goal = if end == ROWS { ROWS } else { end - 5_000 };
        let (is_counted, count) = ((stages.len() - stage) % 2 == 1, (goal - received).to_string());
        let mut arguments = vec!["sub", "--wait", "60", "--session", "s"];
        arguments.extend(["--connect", &sites[place].url]);
        arguments.extend(is_counted.then_some(["--count", &count]).into_iter().flatten());
        let mut subscriber = Process::start(&arguments);
        let lines = subscriber.stdout();
        subscriber.stderr.find("subscribed");

        let middle = start + (end - start) / 2;
        publisher.write(&rows(start..middle, 0));
        sites[victim].kill();
        publisher.write(&rows(middle..end, 0));
        if !stays_down {
            sites[victim].restart();
        }
        for n in received..goal {
            assert_eq!(lines.next(), row(n, 0), "in stage {stage}");
        }
        if !is_counted {
            subscriber.signal(Signal::TERM);
        }
        let (status, stderr) = subscriber.finish();
        assert_eq!(status, 0, "{stderr}");
        let rest = lines.rest();
        received = goal + rest.lines().count();
        assert!(rest == rows(goal..received, 0), "the end of stage {stage} differs");
        if stays_down {
            sites[victim].restart();
            sites[victim].logs("link up");
        }
    }
    drop(publisher.child.stdin.take());
    let (status, stderr) = publisher.finish();
    assert_eq!((status, received), (0, ROWS), "{stderr}");
    sites[0].publish_safely(&rows(ROWS..ROWS + 1, 0));
    assert_eq!(sites[1].take("s", 1, &[]), rows(ROWS..ROWS + 1, 0), "something came again");
}

fn chain(configs: [&str; 3]) -> [Site; 3] {
    let first = Site::start(configs[0], &[]);
    let middle = Site::start(configs[1], &[&first.url]);
    let last = Site::start(configs[2], &[&middle.url]);
    [first, middle, last]
}

#[test]
fn all_arrive_once_and_in_order_when_every_broker_has_a_store() {
    stream(chain([STORE; 3]), TOUR, false);
}

#[test]
fn all_arrive_once_and_in_order_when_only_the_middle_one_has() {
    stream(chain(["", STORE, ""]), TOUR, false);
}

#[test]
fn all_arrive_once_and_in_order_when_a_standby_link_takes_over() {
    let first = Site::start(STORE, &[]);
    let middle = Site::start("", &[&first.url]);
    let last = Site::start(STORE, &[&middle.url, &format!("{}?cost=1000", first.url)]);
    first.logs("link on standby");
    stream([first, middle, last], &[(2, 1), (0, 1), (2, 1)], true);
}
