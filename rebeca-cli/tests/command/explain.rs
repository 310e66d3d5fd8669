//! `rebeca explain`, by files and by running brokers.

use crate::process::{ANY_PORT, Broker, File, Process, failure};
use crate::scopes::COMPANY;

/// The exit status and stdout. `words` are split as a shell does.
fn explain(source: &[&str], words: &str) -> (i32, String) {
    let words = shell_words::split(words).unwrap();
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let mut process = Process::start(&[&["explain"], source, &words].concat());
    let lines = process.stdout().rest();
    (process.finish().0, lines)
}

#[test]
fn files_and_running_brokers_give_the_same_answers() {
    let jobs = "[[scope]]\npath = 'jobs'\nselector = true\nin = true\ndelivery = 'one-of-n'";
    let configs = [format!("default_scopes = 'company'\n{jobs}"), COMPANY.to_owned()];
    let files = configs.each_ref().map(File::with);
    let far = Broker::with(&configs[1], ANY_PORT, &[]);
    let near = Broker::with(&configs[0], ANY_PORT, &[&far]);
    let offline = ["--config", files[0].path(), "--sub-at", files[1].path()];
    let live = ["--connect", &near.url, "--sub-at", &far.url];
    let outward = "--pub-attr division=finance --sub-scope company --sub-attr division=sales";
    let inward = "--pub-attr division=sales --sub-scope company --sub-attr division=finance";
    for (components, rest, code, end) in [
        (
            outward,
            "kind=invoice margin=3",
            0,
            "the publisher is in company, company/finance\nthe subscriber is in company\n\
             it would arrive as {\"kind\":\"invoice\",\"site\":\"north\",\"checked\":true}",
        ),
        (
            outward,
            "kind=pay",
            1,
            "cannot leave scope company/finance, whose `out` is: kind = 'invoice'",
        ),
        (
            inward,
            "kind=pay",
            1,
            "cannot enter scope company/finance, whose `in` is: kind = 'order'",
        ),
        (
            inward,
            "kind=order total=2 --filter 'total > 1'",
            1,
            "visible as {\"kind\":\"order\",\"amount\":2}, but the subscriber's filter is: total > 1\n  \
             total > 1: there is no attribute total",
        ),
        ("--pub-attr division=x", "n=1", 1, "cannot leave scope company, whose `out` is: FALSE"),
        (
            "",
            "n=1",
            1,
            "the publisher is inactive: scope company: its selector does not accept the component's attributes",
        ),
        (
            outward,
            "--sub-scope company/finance",
            1,
            "the subscriber is inactive: scope company/finance: its selector does not accept the component's attributes",
        ),
        (
            outward,
            "kind=invoice --sub-scope jobs",
            0,
            "another member of the one-of-n scope jobs has its turn",
        ),
    ] {
        let question = format!("{components} {rest}");
        let answer = explain(&offline, &question);
        assert!(answer.0 == code && answer.1.trim_end().ends_with(end), "{question}: {answer:?}");
        assert_eq!(explain(&live, &question), answer);
    }
}

#[test]
fn what_a_function_would_do_is_not_guessed() {
    let file =
        File::with("[[scope]]\npath = 'a'\nselector = true\nin = 'n > 0'\nmap_in.call = 'blur'");
    let ask = |rest| explain(&["--config", file.path(), "--sub-scope", "a"], rest);
    let (code, lines) = ask("n=1");
    assert!(
        code == 3
            && lines.contains("not known: to enter scope a it goes through the function blur"),
        "{lines}"
    );
    assert_eq!(ask("n=0").0, 1);
}

#[test]
fn files_that_do_not_make_one_tree_are_refused_by_name() {
    let [a, other_a, b] = ["'a'", "'a'\nin = true", "'a/b'"]
        .map(|rest| File::with(format!("[[scope]]\npath = {rest}")));
    let error = failure(&["explain", "--config", b.path()]);
    assert!(error.contains("scope a/b: no file declares its parent a"), "{error}");
    let error = failure(&["explain", "--config", a.path(), "--config", other_a.path()]);
    assert!(error.contains("scope a: ") && error.contains("define it differently"), "{error}");
    assert_eq!(explain(&["--config", b.path(), "--config", a.path()], "n=1").0, 0);
}
