//! A broker that can be killed, and started again as it was.

use std::ops::{Deref, Range};
use std::path::PathBuf;

use tempfile::TempDir;

use crate::process::{Broker, File, Process, row};

pub const STORE: &str = "store = 'store'";

pub struct Site {
    broker: Broker,
    arguments: Vec<String>,
    pub folder: TempDir,
}

fn run(arguments: &[String]) -> Broker {
    let process = Process::start(&arguments.iter().map(String::as_str).collect::<Vec<_>>());
    let url = process.stderr.next().strip_prefix("listening on ").unwrap().to_owned();
    Broker { process, url }
}

impl Site {
    /// Returns once the links to these URLs are up.
    pub fn start(config: &str, neighbors: &[&str]) -> Self {
        Self::start_in(tempfile::tempdir().unwrap(), config, neighbors)
    }

    pub fn start_in(folder: TempDir, config: &str, neighbors: &[&str]) -> Self {
        let path = folder.path().to_str().unwrap();
        let (file, url) = (format!("{path}/rebeca.toml"), format!("unix://{path}/socket"));
        // A new broker with a store waits for neighbors for two fifths of this.
        std::fs::write(&file, format!("ack_timeout = '1s'\n{config}")).unwrap();
        let mut arguments = vec!["run", &file, "--listen", &url];
        arguments.extend(neighbors.iter().flat_map(|url| ["--connect", url]));
        let arguments: Vec<_> = arguments.into_iter().map(str::to_owned).collect();
        let broker = run(&arguments);
        neighbors.iter().for_each(|_| drop(broker.logs("link up")));
        Self { broker, arguments, folder }
    }

    pub fn store(&self) -> PathBuf {
        self.folder.path().join("store")
    }

    pub fn kill(&mut self) {
        self.broker.process.child.kill().unwrap();
        self.broker.process.child.wait().unwrap();
    }

    pub fn stop(&mut self) {
        self.broker.process.signal(rustix::process::Signal::TERM);
        assert_eq!(self.broker.process.finish().0, 0);
    }

    pub fn restart(&mut self) {
        self.broker = run(&self.arguments);
    }

    /// Runs a client to its end, and gives its status, stdout and stderr.
    pub fn run(&self, command: &[&str]) -> (i32, String, String) {
        let mut process = Process::start(&[command, &["--connect", &self.url]].concat());
        let stdout = process.stdout();
        let (status, stderr) = process.finish();
        (status, stdout.rest(), stderr)
    }

    /// Takes this many from a session, which these arguments may make or change.
    pub fn take(&self, session: &str, count: usize, arguments: &[&str]) -> String {
        let count = count.to_string();
        let command = ["sub", "--wait", "60", "--session", session, "--count", &count];
        let (status, stdout, stderr) = self.run(&[&command, arguments].concat());
        assert_eq!(status, 0, "{stderr}");
        stdout
    }

    pub fn publish_safely(&self, rows: &str) {
        let file = File::with(rows);
        let (status, _, stderr) =
            self.run(&["pub", "--wait", "60", "--reliable", "--file", file.path()]);
        assert_eq!(status, 0, "{stderr}");
    }

    pub fn session(&self, name: &str) -> Option<serde_json::Value> {
        self.status()["sessions"].as_array().unwrap().iter().find(|it| it["name"] == name).cloned()
    }
}

impl Deref for Site {
    type Target = Broker;

    fn deref(&self) -> &Broker {
        &self.broker
    }
}

pub fn rows(range: Range<usize>, padding: usize) -> String {
    range.map(|n| row(n, padding) + "\n").collect()
}
