//! `rebeca record` and `rebeca replay`.

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::process::{ANY_PORT, Broker, File, Process, Socket, failure, row, until};

/// Every later version has to read it.
const FORMAT_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recordings/1.jsonl");

/// A path at which there is no file yet.
struct Tape {
    path: String,
    _folder: tempfile::TempDir,
}

impl Tape {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { path: format!("{}/tape.jsonl", folder.path().display()), _folder: folder }
    }

    fn record(&self, broker: &Broker, arguments: &[&str]) -> Process {
        let recorder = broker.client("record", &[&[&*self.path], arguments].concat());
        assert_eq!(recorder.stderr.next(), "subscribed");
        recorder
    }

    fn text(&self) -> String {
        fs::read_to_string(&self.path).unwrap()
    }

    fn marks(&self, kind: &str) -> Vec<Value> {
        let marks = self.text().lines().map(|line| parse(line)["$mark"].take()).collect::<Vec<_>>();
        marks.into_iter().filter(|mark| mark["kind"] == kind).collect()
    }

    /// The count and the warnings of `rebeca match`, which must not fail.
    fn read(&self) -> (usize, String) {
        let mut reader = Process::start(&["match", "--count", "TRUE", &self.path]);
        let (count, (status, warnings)) = (reader.stdout().next(), reader.finish());
        assert!(status < 2, "{warnings}");
        (count.parse().unwrap(), warnings)
    }
}

fn parse(line: &str) -> Value {
    serde_json::from_str(line).unwrap()
}

fn time(text: &Value) -> SystemTime {
    humantime::parse_rfc3339(text.as_str().unwrap()).unwrap()
}

/// Of each notification, the text before its `$meta`, and its quality of service. Urgent ones overtake.
fn contents(recording: &str) -> Vec<(String, String)> {
    let content = |line: &str| {
        Some((
            line.split_once(r#""$meta":{"#)?.0.to_owned(),
            parse(line)["$meta"]["qos"].to_string(),
        ))
    };
    let mut all: Vec<_> = recording.lines().filter_map(content).collect();
    all.sort();
    all
}

#[test]
fn the_first_format_is_replayed_exactly_and_what_it_lacks_is_told() {
    let (broker, tape) = (Broker::start(), Tape::new());
    let mut recorder = tape.record(&broker, &["--count", "4"]);
    let (status, told) = broker.client("replay", &[FORMAT_1]).finish();
    assert_eq!(
        (status, told.replace(FORMAT_1, "F").as_str()),
        (
            0,
            "rebeca: F, line 4: the recorder missed up to 3 notifications\n\
             rebeca: F, line 6: there may be a gap: link down: hall: closed by the other end\n\
             1 row had been reliable, and went plainly; see --reliable\n"
        )
    );
    assert_eq!(recorder.finish(), (0, format!("recorded 4 notifications in {}\n", tape.path)));
    let plain = fs::read_to_string(FORMAT_1).unwrap().replace(r#","qos":{"reliable":true}"#, "");
    assert_eq!(contents(&tape.text()), contents(&plain));

    let start = parse(tape.text().lines().next().unwrap());
    assert_eq!(
        (&start["$mark"]["version"], &start["$mark"]["filters"]),
        (&json!(1), &json!(["TRUE"]))
    );
    assert_eq!(tape.marks("end")[0]["notifications"], 4);
    assert_eq!(tape.read(), (4, String::new()));
}

#[test]
fn a_reliable_replay_reaches_a_session_and_is_recorded_as_reliable() {
    let (store, tape) = (tempfile::tempdir().unwrap(), Tape::new());
    let broker = Broker::with(&format!("store = {:?}", store.path()), ANY_PORT, &[]);
    assert_eq!(broker.subscribe(&["--session", "s", "--count", "0", "TRUE"]).finish().0, 0);
    let mut recorder = tape.record(&broker, &["--count", "1"]);
    let (status, told) = broker.client("replay", &[FORMAT_1, "alarm", "--reliable"]).finish();
    assert!(status == 0 && told.contains("1 row went at normal priority"), "{told}");
    assert_eq!(recorder.finish().0, 0);
    assert_eq!(
        contents(&tape.text()),
        [(r#"{"alarm":true,"#.into(), r#"{"reliable":true}"#.into())]
    );
    let mut subscriber = broker.client("sub", &["--session", "s", "--count", "1"]);
    assert_eq!(subscriber.stdout().next(), r#"{"alarm":true}"#);
}

#[test]
fn pub_reads_a_recording_as_its_notifications_alone() {
    let broker = Broker::start();
    let mut subscriber = broker.subscribe(&["--count", "4", "TRUE"]);
    assert_eq!(broker.client("pub", &["--file", FORMAT_1]).finish().0, 0);
    assert!(subscriber.stdout().rest().ends_with("\"hi\"}\n{}\n{\"alarm\":true}\n"));
}

#[test]
fn no_row_is_early_and_lateness_does_not_grow() {
    const STEP: Duration = Duration::from_millis(2);
    let broker = Broker::start();
    let rows =
        File::with((0..500).fold("at\n".to_owned(), |rows, n| rows + &format!("{}\n", n * 20)));
    let mut subscriber = broker.subscribe(&["--meta", "--count", "500", "TRUE"]);
    let lines = subscriber.stdout();
    let arguments = [rows.path(), "--time", "at", "--time-unit", "ms", "--speed", "10"];
    assert_eq!(broker.client("replay", &arguments).finish().0, 0);
    // When the replay would have started, if this row was on time.
    let start = |n| time(&parse(&lines.next())["$meta"]["time"]) - n * STEP;
    let starts: Vec<_> = (0..500).map(start).collect();
    let (early, late) = (starts[..250].iter().min().unwrap(), starts[250..].iter().min().unwrap());
    // A loaded machine delays some rows, but not all of either half.
    let drift = late.duration_since(*early).unwrap_or_else(|ahead| ahead.duration());
    assert!(drift < 50 * STEP, "{drift:?}");
}

#[test]
fn full_speed_needs_no_times_and_a_signal_ends_a_pause() {
    let broker = Broker::start();
    let mut subscriber = broker.subscribe(&["TRUE"]);
    let (lines, timeless) = (subscriber.stdout(), File::of_rows(2, 0));
    let error = failure(&["replay", "--connect", &Socket::new().url, timeless.path()]);
    assert!(
        error.contains("line 1: the time in `time` is missing") && error.contains("--speed max"),
        "{error}"
    );
    assert_eq!(
        broker.client("replay", &[timeless.path(), "--speed", "max"]).finish(),
        (0, String::new())
    );
    assert_eq!([lines.next(), lines.next()], [row(0, 0), row(1, 0)]);

    // The second publisher's clock is an hour ahead.
    let mut player = broker.client("replay", &[FORMAT_1, "--time", "$meta.time"]);
    lines.find("pos.lat");
    player.signal(Signal::INT);
    let (status, told) = player.finish();
    assert!(status == 130 && told.contains("interrupted: published 2 rows"), "{told}");
}

#[test]
fn a_file_is_replaced_only_when_asked_and_only_once_there_is_a_broker() {
    let (broker, tape, nobody) = (Broker::start(), Tape::new(), Socket::new());
    let unreachable = ["record", &tape.path, "--connect", &nobody.url, "--wait", "0.1", "--force"];
    assert!(failure(&unreachable).contains("cannot connect") && !fs::exists(&tape.path).unwrap());
    let precious = "precious ".repeat(999);
    fs::write(&tape.path, &precious).unwrap();
    assert!(
        failure(&["record", &tape.path, "--connect", &broker.url])
            .contains("exists; choose another name")
    );
    failure(&unreachable);
    assert_eq!(tape.text(), precious);
    assert_eq!(tape.record(&broker, &["--force", "--duration", "1s"]).finish().0, 0);
    assert_eq!((tape.read(), tape.marks("end").len()), ((0, String::new()), 1));
}

#[test]
fn many_filters_do_not_make_the_first_line_too_long_to_read() {
    let (broker, tape) = (Broker::start(), Tape::new());
    let filters = File::with((0..500).map(|n| format!("number = {n}\n")).collect::<String>());
    let mut recorder = tape.record(&broker, &["--filters", filters.path(), "--count", "1"]);
    broker.publish(&["number=499"]);
    assert_eq!(recorder.finish().0, 0);
    assert_eq!((tape.read().0, &tape.marks("start")[0]["filters"]), (1, &json!([])));
}

/// Has a frozen recorder get `count` rows of 10 KB, and a signal before it can take any.
fn record_behind(config: &str, count: usize) -> (Tape, String) {
    let (broker, tape) = (Broker::with(config, ANY_PORT, &[]), Tape::new());
    let mut recorder = tape.record(&broker, &[]);
    recorder.signal(Signal::STOP);
    broker.publish(&["--file", File::of_rows(count, 10_000).path()]);
    recorder.signal(Signal::INT);
    recorder.signal(Signal::CONT);
    let (status, told) = recorder.finish();
    assert_eq!(status, 0, "{told}");
    (tape, told)
}

#[test]
fn what_is_on_its_way_at_a_signal_is_still_recorded() {
    let (tape, told) = record_behind("patience = 'forever'", 200);
    assert_eq!(tape.read().0, 200, "{told}");
    assert_eq!(tape.marks("end")[0]["notifications"], 200);
}

#[test]
fn what_was_missed_is_marked_and_told() {
    let (tape, told) = record_behind("patience = '0s'", 500);
    let missed: u64 = tape.marks("missed").iter().map(|mark| mark["count"].as_u64().unwrap()).sum();
    let (recorded, warnings) = tape.read();
    assert!(missed > 0 && recorded + missed as usize == 500, "{recorded} and {missed}: {told}");
    assert!(told.contains(&format!("({missed} in all)")), "{told}");
    assert!(warnings.contains("the recorder missed up to"), "{warnings}");
}

#[test]
fn a_broken_link_and_a_killed_recorder_are_told_to_the_reader() {
    let (broker, tape) = (Broker::start(), Tape::new());
    let recorder = tape.record(&broker, &[]);
    drop(broker);
    recorder.stderr.find("there may be a gap");
    drop(recorder);
    let (_, warnings) = tape.read();
    assert!(warnings.contains("line 2: there may be a gap: link down: "), "{warnings}");
    assert!(warnings.contains("the recording has no end"), "{warnings}");
}

#[test]
fn a_write_that_fails_leaves_whole_lines_and_says_how_many() {
    let (broker, tape) = (Broker::start(), Tape::new());
    let mut shell = Command::new("sh");
    shell.args(["-c", "ulimit -f 16 && exec \"$@\"", "sh", env!("CARGO_BIN_EXE_rebeca")]);
    let mut recorder = Process::spawn(
        shell.args(["record", &tape.path, "--connect", &broker.url]).stderr(Stdio::piped()),
    );
    recorder.stderr.find("subscribed");
    broker.publish(&["--file", File::of_rows(3, 0).path()]);
    until(|| tape.text().matches('\n').count() == 4);
    broker.publish(&["--file", File::of_rows(1, 20_000).path()]);
    let (status, told) = recorder.finish();
    assert!(
        status == 2 && told.contains("cannot write") && told.contains("recorded 3 notif"),
        "{told}"
    );
    let (count, warnings) = tape.read();
    assert!(count == 3 && warnings.contains("the recording has no end"), "{warnings}");
}

#[test]
fn the_rows_before_a_torn_line_are_replayed_and_the_line_is_named() {
    let (broker, whole) = (Broker::start(), fs::read_to_string(FORMAT_1).unwrap());
    let torn = File::with(&whole[..whole.find("alarm").unwrap()]);
    let (status, told) = broker.client("replay", &[torn.path(), "--speed", "max"]).finish();
    assert!(status == 2 && told.contains("line 7: the object has no closing"), "{told}");
    assert!(told.contains("published 3 rows"), "{told}");
}

#[test]
fn what_later_versions_add_is_passed_by_and_a_later_format_is_refused() {
    let (tape, whole) = (Tape::new(), fs::read_to_string(FORMAT_1).unwrap());
    let added =
        whole.replace(r#""gap""#, r#""new""#).replace(r#""count""#, r#""more":[1],"count""#);
    fs::write(&tape.path, added).unwrap();
    assert_eq!(tape.read().0, 4);
    for (old, new, cause) in [
        (r#""version":1"#, r#""version":2"#, "line 1: the recording has format 2"),
        (r#"{"$mark""#, r#"{"a":1,"$mark""#, "line 1: $mark stands alone in its row"),
        (r#""version":1,"#, "", "bad $mark: missing field `version`"),
        (r#""received":"2027"#, r#""qos":7,"received":"2027"#, "line 2: bad $meta: invalid type"),
    ] {
        fs::write(&tape.path, whole.replacen(old, new, 1)).unwrap();
        let error = failure(&["replay", "--connect", &Socket::new().url, &tape.path]);
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_replay_sleeps_between_rows() {
    let (broker, rows) = (Broker::start(), File::with("time,n\n0,1\n3,2\n"));
    let mut shell = Command::new("sh");
    shell.args(["-c", "ulimit -t 1 && exec \"$@\"", "sh", env!("CARGO_BIN_EXE_rebeca")]);
    shell.args(["replay", rows.path(), "--connect", &broker.url]).stderr(Stdio::piped());
    let (status, told) = Process::spawn(&mut shell).finish();
    assert_eq!(status, 0, "{told}");
}

#[test]
fn what_could_steer_a_terminal_is_escaped_in_names_and_texts() {
    let (broker, tape) = (Broker::start(), Tape::new());
    let mut recorder = tape.record(&broker, &["--count", "1"]);
    broker.publish(&["a\u{202e}=é\u{9b}\x7f\n温"]);
    assert_eq!(recorder.finish().0, 0);
    assert!(tape.text().contains(r#""a\u202e":"é\u009b\u007f\n温""#), "{}", tape.text());
}
