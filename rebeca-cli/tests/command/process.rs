//! Starts commands, and waits for what they write.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

/// Only a test that fails waits this long.
pub const LONG: Duration = Duration::from_secs(60);
pub const ANY_PORT: &str = "tcp://127.0.0.1:0";

/// The lines of a pipe, as they come.
pub struct Lines(Receiver<String>);

impl Lines {
    pub fn of(pipe: impl Read + Send + 'static) -> Self {
        let (sender, lines) = mpsc::channel();
        let mut read = BufReader::new(pipe).lines().map_while(Result::ok);
        thread::spawn(move || read.try_for_each(|line| sender.send(line)));
        Self(lines)
    }

    pub fn next(&self) -> String {
        self.0.recv_timeout(LONG).expect("another line")
    }

    /// The next line that has these words.
    pub fn find(&self, words: &str) -> String {
        let mut passed = Vec::new();
        while let Ok(line) = self.0.recv_timeout(LONG) {
            if line.contains(words) {
                return line;
            }
            passed.push(line);
        }
        panic!("no {words:?} in {passed:#?}");
    }

    /// Those that have come so far.
    pub fn ready(&self) -> impl Iterator<Item = String> {
        self.0.try_iter()
    }

    /// Everything up to the end of the pipe.
    pub fn rest(&self) -> String {
        self.0.iter().map(|line| line + "\n").collect()
    }
}

/// A running command, which is killed when this is dropped.
pub struct Process {
    pub child: Child,
    pub stderr: Lines,
}

pub fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rebeca"));
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

impl Process {
    pub fn start(arguments: &[&str]) -> Self {
        Self::spawn(&mut command(arguments))
    }

    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.spawn().unwrap();
        let stderr = child.stderr.take().map_or_else(|| Lines::of(std::io::empty()), Lines::of);
        Self { child, stderr }
    }

    pub fn pipe(&mut self) -> ChildStdout {
        self.child.stdout.take().unwrap()
    }

    /// Until this is called, nobody reads stdout.
    pub fn stdout(&mut self) -> Lines {
        Lines::of(self.pipe())
    }

    pub fn write(&mut self, text: &str) {
        self.child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// The exit status and the rest of stderr. stdin stays open to the end.
    pub fn finish(&mut self) -> (i32, String) {
        until(|| self.child.try_wait().unwrap().is_some());
        (self.child.wait().unwrap().code().expect("no signal killed it"), self.stderr.rest())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// For what gives no sign when it happens.
pub fn until(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < LONG, "it never happened");
        thread::sleep(Duration::from_millis(5));
    }
}

/// The message of a command that has to fail.
pub fn failure(arguments: &[&str]) -> String {
    let (status, stderr) = Process::start(arguments).finish();
    assert_eq!(status, 2, "{stderr}");
    stderr
}

pub struct File(NamedTempFile);

impl File {
    pub fn with(content: impl AsRef<[u8]>) -> Self {
        let mut file = NamedTempFile::new().unwrap();
        file.write_all(content.as_ref()).unwrap();
        Self(file)
    }

    /// Rows that count up in `n` from 0, each with this many bytes of padding.
    pub fn of_rows(count: usize, padding: usize) -> Self {
        Self::with((0..count).map(|n| row(n, padding) + "\n").collect::<String>())
    }

    pub fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }
}

pub fn row(n: usize, padding: usize) -> String {
    format!(r#"{{"n":{n},"padding":"{}"}}"#, "x".repeat(padding))
}

/// An address that only this test uses, so a broker can come back to it.
pub struct Socket {
    pub url: String,
    _folder: TempDir,
}

impl Socket {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { url: format!("unix://{}/socket", folder.path().display()), _folder: folder }
    }

    pub fn path(&self) -> &std::path::Path {
        self.url["unix://".len()..].as_ref()
    }
}

pub struct Broker {
    pub process: Process,
    pub url: String,
}

impl Broker {
    pub fn start() -> Self {
        Self::with("", ANY_PORT, &[])
    }

    /// Returns once the links to its neighbors are up.
    pub fn with(config: &str, listen: &str, neighbors: &[&Broker]) -> Self {
        let config = File::with(config);
        let mut arguments = vec!["run", config.path(), "--listen", listen];
        arguments.extend(neighbors.iter().flat_map(|neighbor| ["--connect", &neighbor.url]));
        let process = Process::start(&arguments);
        let url = process.stderr.next().strip_prefix("listening on ").unwrap().to_owned();
        neighbors.iter().for_each(|_| drop(process.stderr.find("link up")));
        Self { process, url }
    }

    /// One with a name, and one more option. It serves its clients over TCP.
    pub fn named(name: &str, config: &str, option: &str, url: &str) -> Self {
        let config = File::with(config);
        let arguments = ["run", config.path(), "--name", name, "--listen", ANY_PORT, option, url];
        let process = Process::start(&arguments);
        let url = process.stderr.next().strip_prefix("listening on ").unwrap().to_owned();
        Self { process, url }
    }

    /// The next line of its log that has these words.
    pub fn logs(&self, words: &str) -> String {
        self.process.stderr.find(words)
    }

    pub fn client(&self, command: &str, arguments: &[&str]) -> Process {
        Process::start(&[&[command, "--connect", &self.url], arguments].concat())
    }

    pub fn subscribe(&self, arguments: &[&str]) -> Process {
        let process = self.client("sub", arguments);
        assert_eq!(process.stderr.next(), "subscribed");
        process
    }

    pub fn publish(&self, arguments: &[&str]) {
        assert_eq!(self.client("pub", arguments).finish(), (0, String::new()));
    }

    /// Asserts that rows which are published here all reach a subscriber at `other`, in order.
    pub fn assert_reaches(&self, other: &Broker, count: usize, padding: usize) {
        let mut subscriber = other.subscribe(&["--count", &count.to_string(), "n >= 0"]);
        let lines = subscriber.stdout();
        self.publish(&["--file", File::of_rows(count, padding).path()]);
        (0..count).for_each(|n| assert!(lines.next() == row(n, padding), "row {n} differs"));
        assert_eq!(subscriber.finish().0, 0);
    }

    /// The status of the first link whose address starts like this.
    pub fn link(&self, address: &str) -> Option<Value> {
        let is_it = |link: &&Value| link["address"].as_str().unwrap().starts_with(address);
        self.status()["links"].as_array().unwrap().iter().find(is_it).cloned()
    }

    pub fn status(&self) -> Value {
        serde_json::from_str(&self.client("status", &["--json"]).stdout().next()).unwrap()
    }
}
