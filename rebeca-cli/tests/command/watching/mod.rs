//! `top`, `graph` and `explain` against running brokers.

mod explain;
mod graph;
mod top;

use std::time::Duration;

use rebeca_core::{Filter, Role, SubscribeOptions};
use rebeca_host::{Driver, Node, Settings};

use crate::process::{ANY_PORT, Broker, LONG};

const WAIT: Option<Duration> = Some(LONG);
/// It has what could steer a terminal, end a string of DOT, and open an element of XML.
const ODD_NAME: &str = "a\x1b[2J\n\u{202e}\u{ffff}\"\\N<b>&lt;";
const ODD_NAME_SHOWN: &str = r#"a\u{1b}[2J\n\u{202e}\u{ffff}"\N<b>&lt;"#;

fn broker(name: &str, config: &str, neighbors: &[&Broker]) -> Broker {
    Broker::with(&format!("name = '{name}'\n{config}"), ANY_PORT, neighbors)
}

/// A program with these subscriptions in force.
fn program(name: &str, at: &Broker, filters: &[&str], change: impl FnOnce(&mut Settings)) -> Node {
    let mut settings = Settings::new(Role::Leaf);
    settings.name = name.to_owned();
    change(&mut settings);
    let node = Node::start(&settings, Driver::Threads, ()).unwrap();
    node.wait_connected(node.connect(&[at.url.parse().unwrap()]).unwrap(), WAIT).unwrap();
    for text in filters {
        let code = &mut [0; 256];
        let id = node.subscribe(Filter::parse(text, code).unwrap(), SubscribeOptions::default());
        node.wait_in_force(id.unwrap(), WAIT).unwrap();
    }
    node
}

fn leaf(name: &str, at: &Broker, filters: &[&str]) -> Node {
    program(name, at, filters, |_| ())
}

fn member(scope: &str) -> impl FnOnce(&mut Settings) {
    let component = rebeca_host::OwnedComponent::new(&rebeca_core::Component::new(&[], &[scope]));
    |settings| settings.component = Some(component)
}

/// The exit status, and stdout and then stderr. `words` are split as a shell does.
fn run(at: &Broker, words: &str) -> (i32, String) {
    let mut words = shell_words::split(words).unwrap();
    // Only a test of a silent broker waits that long, and gives a wait of its own.
    if !words.iter().any(|it| it == "--wait") {
        words.extend(["--wait", "60"].map(String::from));
    }
    let words = Vec::from_iter(words.iter().map(String::as_str));
    let mut process = at.client(words[0], &words[1..]);
    let stdout = process.stdout().rest();
    let (status, stderr) = process.finish();
    (status, stdout + &stderr)
}

/// Each run of spaces counts as one.
fn has(text: &str, words: &str) -> bool {
    text.lines().any(|line| Vec::from_iter(line.split_whitespace()).join(" ").contains(words))
}

#[track_caller]
fn expect(at: &Broker, words: &str, status: i32, parts: &[&str]) -> String {
    let (got, text) = run(at, words);
    assert!(got == status && parts.iter().all(|it| has(&text, it)), "{words}: {got}\n{text}");
    text
}
