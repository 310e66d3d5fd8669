//! Rules in `rebeca run`, and patterns in `rebeca sub` and `rebeca match`.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::process::{ANY_PORT, Broker, File, Process, failure};

const DOOR: &str = "open(kind = 'door') THEN NOT badge(kind = 'badge') WITHIN 30s BY door";

fn json(line: &str) -> Value {
    serde_json::from_str(line).unwrap()
}

fn rule(name: &str, when: &str, rest: &str) -> String {
    format!("[[rule]]\nname = '{name}'\nwhen = \"{when}\"\n{rest}\n")
}

/// The exit status, stdout and stderr.
fn matched(pattern: &str, options: &[&str], rows: &str) -> (i32, String, String) {
    let file = File::with(rows);
    let mut process =
        Process::start(&[&["match", "--pattern", pattern, file.path()], options].concat());
    let lines = process.stdout();
    let (status, stderr) = process.finish();
    (status, lines.rest(), stderr.replace(file.path(), "FILE"))
}

#[test]
fn a_door_that_gets_no_badge_raises_an_alarm_in_a_running_broker() {
    // The doors say that they were opened 27 s ago, so the test waits only for the rest of the 30 s.
    let broker =
        Broker::with(&rule("door-alarm", DOOR, "publish = { kind = 'alarm' }"), ANY_PORT, &[]);
    broker.logs("rule door-alarm: the subscription is in force");
    let mut subscriber = broker.subscribe(&["kind = 'alarm'"]);
    let alarms = subscriber.stdout();
    let rows = "kind,door,$age\ndoor,1,27000000\ndoor,2,27000000\nbadge,1,0\nbadge,3,0\n";
    broker.publish(&["--file", File::with(rows).path()]);
    let alarm = json(&alarms.next());
    assert_eq!((&alarm["door"], &alarm["open.kind"]), (&json!(2), &json!("door")));

    broker.publish(&["kind=door", "door=4", "$age=60000000"]);
    broker.logs("rule door-alarm: a notification came after later ones");
    let status = &broker.status()["rules"][0];
    assert_eq!((&status["results"], &status["reports"]), (&json!(1), &json!({ "late": 1 })));
    let table = broker.client("status", &[]).stdout().find("door-alarm");
    assert_eq!(
        Vec::from_iter(table.split_whitespace()),
        ["door-alarm", "in", "force", "1", "0", "late", "1"]
    );
}

#[test]
fn sighup_adds_removes_and_restarts_rules_and_keeps_what_the_others_hold() {
    let pairs = rule("pairs", "a(n = 1) THEN b(n = 2) SELECT a.n + b.n AS total", "publish = true");
    let echo = rule("echo", "n = 7", "publish = { total = 7 }\nfeedback = 'stop'");
    let file = File::with(format!(
        "{pairs}{echo}{}",
        rule("old", "n = 3 SELECT 0 AS total", "publish = true")
    ));
    let process = Process::start(&["run", file.path(), "--listen", ANY_PORT]);
    let url = process.stderr.next().strip_prefix("listening on ").unwrap().to_owned();
    let broker = Broker { process, url };
    let mut subscriber = broker.subscribe(&["total >= 0"]);
    let totals = subscriber.stdout();
    ["n=1", "n=7"].into_iter().for_each(|it| broker.publish(&[it]));
    broker.logs("rule echo: the rule feeds itself, and is stopped");
    assert_eq!(broker.status()["rules"][1]["state"], "stopped");

    let new = rule("new", "n = 3 SELECT n * %0 AS total", "publish = true");
    for (new, words) in [
        (new.clone(), "not reloaded: "),
        (new.replace("%0", "10"), "reloaded: routing is covering"),
    ] {
        std::fs::write(file.path(), format!("{pairs}{echo}{new}")).unwrap();
        broker.process.signal(Signal::HUP);
        assert!(!broker.logs(words).contains("restart"));
    }
    ["n=3", "n=7", "n=2"].into_iter().for_each(|it| broker.publish(&[it]));
    assert_eq!([(); 4].map(|()| json(&totals.next())["total"].as_i64().unwrap()), [7, 30, 7, 3]);
}

#[test]
fn a_bad_rule_is_refused_with_its_name_place_and_cause() {
    for (when, rest, expected) in [
        (
            "a(x) THEN",
            "publish = true",
            ":3:8: rule \"r\": when: bad pattern, at its column 10: expected a part",
        ),
        ("a(x)\\n  THEN b(y >)", "publish = true", "at its line 2, column 13: expected a name"),
        ("x", "", ":2:8: rule \"r\": it needs an action"),
        (
            "x",
            "publsh = true",
            ":4:1: rule \"r\": unknown key \"publsh\"; the nearest is \"publish\"",
        ),
        (
            "x",
            "publish = true\nlate = 'keep'",
            ":5:8: rule \"r\": late: expected \"drop\" or \"accept\"",
        ),
        ("x", "publish = true\nif = 'x >'", ":5:6: rule \"r\": if: bad filter"),
        ("x", "publish = true\nlimits.key = 1", "unknown key \"key\"; the nearest is \"keys\""),
        ("x", "publish = true\nlimits.keys = 0", "rule \"r\": limits.keys is out of its range"),
        ("x", "publish = { '$age' = 1 }", "rule \"r\": rules set $age"),
        ("x", "call = 'siren'", "rule \"r\": it calls a function, and this command has none"),
        (
            "x",
            &format!("publish = true\n{}", rule("r", "y", "publish = true")),
            ":6:8: rule \"r\": another has this name",
        ),
    ] {
        let error =
            failure(&["run", File::with(rule("r", when, rest)).path(), "--listen", ANY_PORT]);
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn sub_prints_results_once_its_source_has_sent_a_heartbeat() {
    let broker = Broker::start();
    let pattern =
        "a(price > 0) THEN b(price > a.price * %0) BY sym SELECT b.price - a.price AS gain";
    let options = ["--param", "2", "--count", "1", "--source", "feed", "--silence", "forever"];
    let mut subscriber = broker.subscribe(&[&["--pattern", pattern], &options[..]].concat());
    let rows = "sym,price,$heartbeat\nA,10,\nB,50,\n,7,\nA,15,\nA,25,\n";
    broker.publish(&["--file", File::with(rows).path()]);
    subscriber.stderr.find("lacks an attribute of the key");
    broker.publish(&["$heartbeat=feed"]);
    assert_eq!(subscriber.stdout().rest(), "{\"sym\":\"A\",\"gain\":15}\n");
    assert_eq!(subscriber.finish().0, 0);
    assert!(failure(&["sub", "--pattern", "x", "--session", "s"]).contains("goes with no"));
    assert!(failure(&["sub", "--pattern", "a(x) THEN"]).ends_with("  a(x) THEN\n           ^\n"));
}

#[test]
fn match_goes_by_the_rows_own_times_in_whatever_order_they_stand() {
    let rows = "kind,door,time\nbadge,1,20\ndoor,1,0\ndoor,2,5\nbadge,2,36\ndoor,3,40\n";
    let pattern = &format!("{DOOR} SELECT open.time AS since");
    let alarms = "{\"door\":2,\"since\":5}\n{\"door\":3,\"since\":40}\n";
    assert_eq!(matched(pattern, &[], rows), (0, alarms.into(), String::new()));
    assert_eq!(matched(pattern, &["--count"], &rows.replace("time", "Time")).1, "2\n");
    assert_eq!(matched(pattern, &["--count", "--time-unit", "ms"], rows).1, "1\n");
    let (status, _, stderr) = matched(pattern, &["--delay", "0"], &format!("{rows}door,4,1\n"));
    assert!(status == 0 && stderr.contains("raise the delay"), "{stderr}");
    let (_, _, stderr) = matched(pattern, &["--limit", "keys=1"], rows);
    assert!(stderr.contains("limits.keys is reached"), "{stderr}");
    let pair = "a(kind = 'badge') THEN b(kind = 'door') BY door";
    assert_eq!(matched(pair, &[], rows), (1, String::new(), String::new()));
    assert_eq!(matched(pair, &["--count"], &rows.replace("time", "at")).1, "1\n");
}

#[test]
fn match_names_the_attributes_that_no_row_has() {
    let pattern = "a(kind = 'door') THEN NOT b(badge AND n > a.n) WITHIN 1s \
                   SELECT max(a.x), max - n AS gap, y HAVING gap > 0 OR Gap > 0";
    let (_, _, stderr) = matched(pattern, &[], "kind,Badge,n,time\ndoor,false,1,0\n");
    let names = ["`Gap`", "`badge`, but there is `Badge`", "`x`", "`y`"];
    assert_eq!(stderr, names.map(|it| format!("rebeca: no row has the attribute {it}\n")).concat());
}

#[test]
fn match_names_the_row_whose_time_it_cannot_read() {
    for (rows, expected) in [
        ("kind,at\ndoor,1\n", "FILE, line 2: the time in `time` is missing; name"),
        (
            "kind,time\ndoor,1\ndoor,1700000000000\n",
            "FILE, line 3: the time in `time` is out of range; give its unit",
        ),
        (
            "kind,time\ndoor,01/02/2027\n",
            "FILE, line 2: the time in `time` is `01/02/2027`; expected",
        ),
    ] {
        let (status, _, stderr) = matched(DOOR, &[], rows);
        assert!(status == 2 && stderr.contains(expected), "{stderr}");
    }
}

#[test]
fn match_reads_what_sub_and_match_have_recorded_with_meta() {
    let row = |second, publisher, x| {
        format!(
            r#"{{"x":{x},"$meta":{{"id":"{publisher}-1-0-1","time":"2027-03-01T08:00:{second:02}Z"}}}}"#
        )
    };
    let rows = [row(1, 1, 1), row(2, 2, 2), row(11, 1, 4)].join("\n");
    let (_, sums, _) = matched("x > 0 EVERY 10s SELECT sum(x)", &["--meta"], &rows);
    assert_eq!(json(sums.lines().next().unwrap())["$meta"]["time"], "2027-03-01T08:00:10.000000Z");
    let rise = "a(sum > 0) THEN b(sum > a.sum) WITHIN 10s SELECT a.sum, b.sum";
    assert_eq!(matched(rise, &[], &sums).1, "{\"a.sum\":3,\"b.sum\":4}\n");
    let (_, doubtful, stderr) = matched("a(x = 1) THEN b(x = 2)", &["--accuracy", "1s"], &rows);
    assert_eq!(doubtful, "{\"a.x\":1,\"b.x\":2,\"$uncertain\":true}\n");
    assert!(stderr.contains("is not decided"), "{stderr}");
}
