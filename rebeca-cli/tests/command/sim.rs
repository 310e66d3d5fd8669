//! `rebeca sim`.

use crate::process::{File, Process, failure};

const SCENARIO: &str = "
    duration = '10s'
    brokers.count = 12
    workload.kinds = 4
    clients.all = { count = 40, rate = 5, subscriptions = 1, filters = 'threshold' }
";

/// The status, stdout and stderr.
fn sim(arguments: &[&str]) -> (i32, String, String) {
    let mut process = Process::start(&[&["sim"], arguments].concat());
    let stdout = process.stdout().rest();
    let (status, stderr) = process.finish();
    (status, stdout, stderr)
}

#[test]
fn the_results_do_not_depend_on_how_many_runs_go_on_at_once() {
    let (file, folder) = (File::with(SCENARIO), tempfile::tempdir().unwrap());
    let [one, three] = ["1", "3"].map(|jobs| {
        let out = folder.path().join(jobs).display().to_string();
        let (status, table, verdict) =
            sim(&[file.path(), "--set", "repeats=5", "--jobs", jobs, "--out", &out]);
        assert!(
            status == 0 && verdict.starts_with("5 runs passed; deliveries owed: "),
            "{verdict}"
        );
        (table, std::fs::read_to_string(out + "/runs.csv").unwrap())
    });
    assert_eq!(one, three);
    assert!(one.0.contains("\ndelivered ") && one.1.lines().count() == 6);
}

#[test]
fn a_violation_comes_with_the_command_that_replays_it() {
    let unhealed =
        "model.heal = '0s'\nfaults.a = { kind = 'tamper', every = '100ms', until = '2s' }";
    let file = File::with(format!("{SCENARIO}{unhealed}"));
    let (status, _, stderr) = sim(&[file.path(), "--set", "brokers.routing = 'identity'"]);
    assert!(status == 1 && stderr.starts_with("violation of rule "), "{stderr}");
    let replay = stderr.lines().find_map(|line| line.strip_prefix("to replay it: rebeca sim "));
    let words = shell_words::split(replay.unwrap()).unwrap();
    let (status, trace, again) = sim(&Vec::from_iter(words.iter().map(String::as_str)));
    assert_eq!((status, again), (1, stderr));
    assert!(trace.contains(" has a wrong table for link "));
}

#[test]
fn what_cannot_run_is_an_error_that_names_the_cause() {
    let file = File::with(SCENARIO);
    for (options, cause) in [
        (["--set", "links.los=0.1"], r#""links.los"; the nearest is "loss""#),
        (["--set", "brokers.limits.subscriptions=1"], "limits.subscriptions"),
        (["--variant", "fast"], "there is no variant"),
        (["--out", file.path()], "cannot write into"),
    ] {
        let message = failure(&[&["sim", file.path()], &options[..]].concat());
        assert!(message.contains(cause), "{message}");
    }
}
