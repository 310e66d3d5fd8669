//! Histories, and the sessions that read them.

use rebeca_core::*;

use super::site::{Site, upto};
use crate::net::NodeId;
use crate::node::{filter, with};

fn last(depth: u32, key: &str) -> HistoryOptions<'_> {
    with(HistoryOptions::default(), |it| (it.depth, it.key) = (depth, key))
}

fn reading(history: &str, since: Option<i64>) -> SessionOptions<'_> {
    let replay = with(Replay::default(), |it| (it.history, it.since) = (history, since));
    with(SessionOptions::default(), |it| it.replay = Some(replay))
}

impl Site {
    fn ending(&mut self, node: NodeId, id: SubscriptionId) -> SessionState {
        self.until(|site| site.state(node, id).is_final());
        let state = self.state(node, id);
        self[node].unsubscribe(id);
        state
    }

    fn keep(&mut self, node: NodeId, name: &str, text: &str, options: HistoryOptions<'_>) {
        let id = self[node].broker.keep_history(name, filter(text), &options).unwrap();
        assert_eq!(self.ending(node, id), SessionState::Keeping);
    }

    /// What a reader gets that comes now.
    fn past(&mut self, node: NodeId, text: &str, options: SessionOptions<'_>) -> Vec<i64> {
        let id = self.open_with(node, "once", text, with(options, |it| it.is_temporary = true));
        self.run(500);
        self.leave(node, id)
    }
}

#[test]
fn a_late_joiner_gets_the_last_of_each_key_and_then_everything() {
    let (mut site, [a, home, c]) = Site::row("vDv");
    let (publisher, late) = (site.client("pub", a), site.client("late", c));
    site.keep(publisher, "h", "k < 3", last(2, "k"));
    site.send_safely(publisher, 0..20);
    site.reboot(home);
    let id = site.open_with(late, "r", "k > 0", reading("h", None));
    site.send_safely(publisher, 20..36);
    site.expect(late, id, &[13, 14, 17, 18, 21, 22, 25, 26, 29, 30, 33, 34]);
    assert_eq!(site.waiting(home), [("h", 6), ("r", 0)]);
    assert_eq!([9, 10].map(|table| site.disk(home).count(table)), [3, 3]);
}

#[test]
fn a_reader_goes_from_a_long_past_into_the_present_across_a_crash() {
    let (mut site, [a, home]) = Site::row("vD");
    let reader = site.client("reader", a);
    site.keep(a, "h", "TRUE", HistoryOptions::default());
    site.send_safely(home, 0..30_000);
    let id = site.open_with(reader, "r", "TRUE", reading("", None));
    site.send(a, 30_000..30_500, 5);
    site.leave(reader, id);
    let earlier = site[reader].got(id);
    assert!(site[home].broker.sessions().any(|it| !it.is_history && it.waiting_bytes <= 1 << 20));
    site.reboot(home);
    let id = site.resume(reader, "r");
    site.expect(reader, id, &upto(30_500)[earlier.len()..]);
    assert_eq!(earlier, upto(earlier.len() as i64));
}

#[test]
fn a_replay_starts_at_a_time_and_what_is_too_old_goes() {
    const START: i64 = 1_700_000_000_000_000;
    let (mut site, [a]) = Site::row("D");
    site[a].broker.set_wall_time(START);
    let options = with(HistoryOptions::default(), |it| it.max_age = Duration::from_secs(250));
    site.keep(a, "h", "TRUE", options);
    for x in 0..3 {
        site.send_safely(a, x..x + 1);
        site.pass(if x < 2 { 100_000_000 } else { 0 });
    }
    assert_eq!(site.past(a, "TRUE", reading("h", Some(START + 99_000_000))), [1, 2]);
    assert_eq!(site.past(a, "TRUE", reading("h", Some(START + 110_000_000))), [2]);
    assert_eq!(site.past(a, "TRUE", reading("h", None)), [0, 1, 2]);
    site.pass(60_000_000);
    site.run(50);
    assert_eq!(site.past(a, "TRUE", reading("h", None)), [1, 2]);
}

#[test]
fn a_history_keeps_within_its_bytes_and_follows_new_options() {
    let (mut site, [a]) = Site::row("D");
    site.keep(a, "h", "TRUE", with(last(1, "k, x"), |it| it.max_bytes = 500));
    site.send_safely(a, 0..100);
    let kept = site.past(a, "TRUE", reading("h", None));
    assert!((8..16).contains(&kept.len()) && upto(100).ends_with(&kept), "{kept:?}");
    assert_eq!(site.disk(a).count(9), kept.len());
    site.keep(a, "h", "TRUE", last(1, "k"));
    assert_eq!(site.past(a, "TRUE", reading("h", None)), [96, 97, 98, 99]);
    site.keep(a, "h", "TRUE", last(2, ""));
    assert_eq!(site.past(a, "TRUE", reading("h", None)), [98, 99]);
}

#[test]
fn a_reader_needs_a_history_and_cannot_consume_it() {
    let (mut site, [a, b]) = Site::row("vD");
    site.keep(a, "h", "k < 2", HistoryOptions::default());
    site.open(a, "plain", "FALSE");
    let cases = [
        ("r", Some("k < 3"), reading("", None), SessionState::NoHistory),
        ("r", Some("TRUE"), reading("plain", None), SessionState::NoHistory),
        ("h", Some("TRUE"), SessionOptions::default(), SessionState::OtherKind),
        ("h", None, SessionOptions::default(), SessionState::OtherKind),
        ("plain", Some("TRUE"), reading("h", None), SessionState::OtherKind),
    ];
    for (name, text, options, expected) in cases {
        let id = site.ask(a, name, text, options);
        assert_eq!(site.ending(a, id), expected, "{name} {text:?}");
    }
    let reader = site.open_with(a, "r", "k = 1", reading("", None));
    site[a].broker.remove_session("h").unwrap();
    assert_eq!(site.ending(a, reader), SessionState::Removed);
    assert_eq!(site.waiting(b), [("plain", 0)]);
}
