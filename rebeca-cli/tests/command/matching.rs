//! Runs `rebeca match` as a user does.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::process::{Child, Command, Stdio};
use std::thread;

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{self, OpenptFlags};

const ROWS: &str = "{\"room\":\"lab\",\"t\":10.0}\n{\"room\":\"42\",\"t\":-3}\n";

fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rebeca"));
    command.arg("match").args(arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn file_with(text: &str) -> File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(text.as_bytes()).unwrap();
    file.rewind().unwrap();
    file
}

/// The exit status, stdout and stderr. stdin stays open to the end.
fn finish(mut child: Child) -> (i32, String, String) {
    let _stdin = child.stdin.take();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().expect("no signal killed it"), text(output.stdout), text(output.stderr))
}

fn run(arguments: &[&str], stdin: &str) -> (i32, String, String) {
    finish(command(arguments).stdin(file_with(stdin)).spawn().unwrap())
}

fn quietly(status: i32, stdout: &str) -> (i32, String, String) {
    (status, stdout.into(), String::new())
}

/// Writes a row and waits for it to come back.
fn echo(child: &mut Child) {
    child.stdin.as_mut().unwrap().write_all(b"{\"a\":1}\n").unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert_eq!(line, "{\"a\":1}\n");
}

/// Writes rows to the child until it is gone.
fn flood(child: &mut Child) {
    let mut stdin = child.stdin.take().unwrap();
    let rows = ROWS.repeat(1000);
    thread::spawn(move || while stdin.write_all(rows.as_bytes()).is_ok() {});
}

fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

#[test]
fn the_status_says_whether_any_row_matched() {
    assert_eq!(run(&["t > 0"], ROWS), quietly(0, "{\"room\":\"lab\",\"t\":10.0}\n"));
    assert_eq!(run(&["t > 99", "-"], ROWS), quietly(1, ""));
    assert_eq!(run(&["--count", "TRUE"], ROWS), quietly(0, "2\n"));
    assert_eq!(run(&["--count", "TRUE"], ""), quietly(1, "0\n"));
}

#[test]
fn parameters_are_values_and_never_filter_text() {
    let count = |room| run(&["-c", "t = %0 AND room = %1", "--param", "-3", "--param", room], ROWS);
    assert_eq!(count("'42'"), quietly(0, "1\n"));
    assert_eq!(count("42"), quietly(1, "0\n"));
    assert_eq!(count("x' OR 'a' = 'a"), quietly(1, "0\n"));
}

#[test]
fn rows_and_filters_come_from_files() {
    let folder = tempfile::tempdir().unwrap();
    let [rows, filters] = ["rows", "filters"].map(|name| folder.path().join(name));
    fs::write(&rows, "Readings\na;b\n1;0,5\n2;x\n3;y\n").unwrap();
    fs::write(&filters, "a = 1\nb < 1\nb = 'y'\n").unwrap();
    let [rows, filters] = [&rows, &filters].map(|path| path.to_str().unwrap());
    let note = format!(
        "rebeca: {rows}, line 1: skipped as a title; the header is line 2\n\
         rebeca: {rows}, line 4: column `b` mixes types: `x` is read as text, \
         which equals no number or boolean\n"
    );
    let matches = "{\"a\":1,\"b\":0.5}\n{\"a\":3,\"b\":\"y\"}\n";
    assert_eq!(run(&["--filters", filters, rows], ""), (0, matches.into(), note));
    assert_eq!(run(&["--filters", filters], "{\"a\":1}"), quietly(0, "{\"a\":1}\n"));
    assert!(run(&["--filters", filters, "a = 1", rows], "").2.contains("either a FILTER or"));
    assert!(run(&["--filters", "-"], "a = 1").2.contains("both come from stdin"));
}

#[test]
fn a_bad_filter_gets_a_caret() {
    let (status, stdout, stderr) = run(&["t > > 1"], ROWS);
    assert_eq!((status, stdout.as_str()), (2, ""));
    assert!(stderr.starts_with("rebeca: bad filter, column 5: expected"), "{stderr}");
    assert!(stderr.ends_with("\n  t > > 1\n      ^\n"), "{stderr}");
}

#[test]
fn a_bad_row_ends_the_run_after_the_matches_before_it() {
    let (status, stdout, stderr) = run(&["TRUE"], &format!("{ROWS}{{oops}}\n{ROWS}"));
    assert_eq!((status, stdout.as_str()), (2, ROWS));
    assert!(stderr.starts_with("rebeca: stdin, line 3, column 2: bad JSON"), "{stderr}");
}

#[test]
fn no_message_holds_a_control_character() {
    let cases: [(&[&str], &str); 5] = [
        (&["\x1b[2J\x07"], ""),
        (&["TRUE", "no such \x1b[2J\x07"], ""),
        (&["TRUE", "--format", "\x1b[2J\x07"], ""),
        (&["TRUE", "--\r\x07"], ""),
        (&["TRUE"], "\x1b[2J\x07,\x1b[2J\x07\n"),
    ];
    for (arguments, stdin) in cases {
        let (status, _, stderr) = run(arguments, stdin);
        assert!(status == 2 && !stderr.is_empty());
        assert!(!stderr.contains(|c: char| c.is_control() && c != '\n'), "{stderr:?}");
    }
}

#[test]
fn a_closed_stdout_ends_the_run_quietly() {
    let mut child = command(&["TRUE"]).spawn().unwrap();
    echo(&mut child);
    drop(child.stdout.take());
    flood(&mut child);
    assert_eq!(finish(child), quietly(0, ""));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let full = File::options().write(true).open("/dev/full").unwrap();
    let child = command(&["TRUE"]).stdin(file_with(ROWS)).stdout(full).spawn().unwrap();
    let (status, _, stderr) = finish(child);
    assert!(status == 2 && stderr.contains("cannot write the output"), "{stderr}");
}

#[test]
fn a_signal_ends_a_wait_for_stdin() {
    for (which, status) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let mut child = command(&["TRUE"]).spawn().unwrap();
        echo(&mut child);
        echo(&mut child);
        signal(&child, which);
        assert_eq!(finish(child), quietly(status, ""));
    }
}

#[test]
fn a_signal_in_a_busy_run_leaves_whole_lines() {
    let mut child = command(&["t > 0"]).spawn().unwrap();
    flood(&mut child);
    let mut stdout = BufReader::new(child.stdout.take().unwrap());
    stdout.fill_buf().unwrap();
    signal(&child, Signal::INT);
    let mut lines = String::new();
    stdout.read_to_string(&mut lines).unwrap();
    assert!(lines.split_inclusive('\n').all(|line| line == "{\"room\":\"lab\",\"t\":10.0}\n"));
    assert_eq!(finish(child), quietly(130, ""));
}

#[test]
fn a_signal_ends_a_run_whose_stdout_nobody_reads() {
    let row = format!("{{\"a\":\"{}\"}}", "x".repeat(500_000));
    let mut child = command(&["TRUE"]).stdin(file_with(&row)).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    signal(&child, Signal::TERM);
    assert_eq!(child.wait().unwrap().code(), Some(143));
}

#[test]
fn a_terminal_shows_progress_and_an_interrupted_count_is_printed() {
    let controller = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&controller).and_then(|()| pty::unlockpt(&controller)).unwrap();
    let name = pty::ptsname(&controller, Vec::new()).unwrap();
    let terminal =
        rustix::fs::open(name, OFlags::WRONLY | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())
            .unwrap();
    let mut child =
        command(&["-c", "t > 0"]).env("TERM", "xterm").stderr(terminal).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(ROWS.as_bytes()).unwrap();
    let screen = File::from(controller);
    let mut drawn = BufReader::new(&screen).split(b',');
    assert!(drawn.any(|part| part.unwrap().ends_with(b" 2 rows")));
    signal(&child, Signal::INT);
    assert_eq!(finish(child), quietly(130, "1\n"));
}
