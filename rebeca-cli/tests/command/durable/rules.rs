//! Rules with a session, in `rebeca run --leaf`.

use rustix::process::Signal;
use serde_json::Value;
use tempfile::TempDir;

use super::site::{STORE, Site, rows};
use crate::process::{ANY_PORT, File, Process, failure, until};

const BILLING: &str = "[[rule]]\nname = 'billing'\nwhen = 'n >= 0 SELECT n AS invoice'\n\
                       session = 'orders'\npublish = true\n";

struct Leaf {
    process: Process,
    folder: TempDir,
}

impl Leaf {
    fn start(site: &Site, rules: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self::write(&folder, site, rules);
        let leaf = Self { process: Self::run(&folder, &[]), folder };
        rules.matches("[[rule]]").for_each(|_| _ = leaf.process.stderr.find("is in force"));
        leaf
    }

    fn write(folder: &TempDir, site: &Site, rules: &str) {
        let file = format!("connect = '{}'\n{STORE}\n{rules}", site.url);
        std::fs::write(folder.path().join("rules.toml"), file).unwrap();
    }

    fn run(folder: &TempDir, options: &[&str]) -> Process {
        let file = folder.path().join("rules.toml");
        Process::start(&[&["run", "--leaf", file.to_str().unwrap()], options].concat())
    }

    fn restart(&mut self, signal: Signal, options: &[&str]) {
        self.process.signal(signal);
        self.process.child.wait().unwrap();
        self.process = Self::run(&self.folder, options);
    }

    fn reload(&self, site: &Site, rules: &str) -> String {
        Self::write(&self.folder, site, rules);
        self.process.signal(Signal::HUP);
        self.process.stderr.find("reloaded: ")
    }
}

fn rule(name: &str, when: &str, rest: &str) -> String {
    format!("[[rule]]\nname = '{name}'\nsession = '{name}'\nwhen = '{when}'\n{rest}\n")
}

fn field(line: &str, name: &str) -> Value {
    serde_json::from_str::<Value>(line).unwrap()[name].take()
}

#[test]
fn each_order_gives_one_invoice_though_the_rule_is_killed() {
    const ORDERS: usize = 3000;
    let site = Site::start(STORE, &[]);
    let mut leaf = Leaf::start(&site, BILLING);
    let mut invoices = site.subscribe(&["--session", "invoices", "invoice >= 0"]);
    let lines = invoices.stdout();
    let orders = File::with(rows(0..ORDERS, 0));
    let _publisher = site.client("pub", &["--reliable", "--file", orders.path()]);
    for n in 0..ORDERS {
        assert_eq!(field(&lines.next(), "invoice"), n);
        if n % 700 == 0 {
            leaf.restart(if n == 700 { Signal::TERM } else { Signal::KILL }, &[]);
        }
    }
    site.publish_safely(&rows(ORDERS..ORDERS + 1, 0));
    assert_eq!(field(&lines.next(), "invoice"), ORDERS);
}

#[test]
fn one_rule_proposes_another_vetoes_and_two_follow_the_outcome() {
    let site = Site::start(STORE, &[]);
    let rules = [
        rule("trade", "n >= 0 SELECT n AS trade", "publish = true\nproduction = 'independent'"),
        rule("risk", "trade >= 0", "if = 'trade <> 1'\ncontext = 'Shared'"),
        rule(
            "book",
            "trade >= 0 SELECT trade AS booked",
            "publish = true\nvisibility = 'on commit'",
        ),
        rule("undo", "trade >= 0 SELECT trade AS undone", "publish = true\nforward = 'abort'"),
    ];
    let leaf = Leaf::start(&site, &rules.concat());
    let [mut booked, mut undone] = ["booked >= 0", "undone >= 0"].map(|it| site.subscribe(&[it]));
    let (booked, undone) = (booked.stdout(), undone.stdout());
    site.publish_safely(&rows(0..3, 0));
    assert_eq!([(); 2].map(|()| field(&booked.next(), "booked")), [0, 2]);
    assert_eq!(field(&undone.next(), "undone"), 1);
    leaf.process.stderr.find("rule risk: the rule has vetoed");
    until(|| {
        ["trade", "risk", "book", "undo"].iter().all(|it| site.session(it).unwrap()["waiting"] == 0)
    });
    assert_eq!(booked.ready().chain(undone.ready()).count(), 0);
}

#[test]
fn a_hangup_changes_a_rule_and_takes_back_a_session_that_was_lost() {
    let site = Site::start(STORE, &[]);
    let leaf = Leaf::start(&site, BILLING);
    let mut invoices = site.subscribe(&["invoice >= 0"]);
    site.take("orders", 0, &["n >= 0"]);
    leaf.process
        .stderr
        .find("rule billing has stopped: another subscriber has taken the session over");
    site.publish_safely(&rows(1..2, 0));
    leaf.process.signal(Signal::HUP);
    let lines = invoices.stdout();
    assert_eq!(field(&lines.next(), "invoice"), 1);
    leaf.process.stderr.find("rule billing: the subscription is in force");
    leaf.reload(&site, &BILLING.replace("SELECT n", "SELECT n * 10"));
    leaf.process.stderr.find("rule billing: the subscription is in force");
    site.publish_safely(&rows(2..3, 0));
    assert_eq!(field(&lines.next(), "invoice"), 20);
}

#[test]
fn a_change_that_cannot_take_effect_loses_nothing() {
    let (site, units) = (Site::start(STORE, &[]), "units.temp = 'degC'\n");
    let leaf = Leaf::start(&site, &format!("{units}{BILLING}"));
    let mut invoices = site.subscribe(&["invoice >= 0"]);
    let lines = invoices.stdout();
    let said = leaf.reload(&site, &format!("{units}{}", BILLING.replace("n >= 0", "temp > 0")));
    assert!(said.contains("only in part: rule \"billing\": the filter of a coupled"), "{said}");
    site.publish_safely(&rows(1..2, 0));
    assert_eq!(field(&lines.next(), "invoice"), 1);

    let said = leaf.reload(&site, "");
    assert!(said.contains("the session `orders` collects on, until"), "{said}");
    site.publish_safely(&rows(2..3, 0));
    leaf.reload(&site, &format!("{BILLING}visibility = 'on-commit'"));
    leaf.process.stderr.find("rule billing has stopped: the session has another visibility");
    leaf.reload(&site, BILLING);
    assert_eq!(field(&lines.next(), "invoice"), 2);
}

#[test]
fn a_hangup_starts_no_rule_whose_store_would_take_a_restart() {
    let (site, file) = (Site::start(STORE, &[]), File::with(""));
    let leaf = Process::start(&["run", "--leaf", file.path(), "--connect", &site.url]);
    leaf.stderr.find("link up");
    std::fs::write(file.path(), format!("{STORE}\n{BILLING}")).unwrap();
    leaf.signal(Signal::HUP);
    assert!(leaf.stderr.find("not reloaded").contains("need a store from the start"));
}

#[test]
fn a_reaction_whose_producer_is_lost_is_named_and_can_be_resolved() {
    let site = Site::start(STORE, &[]);
    drop(Leaf::start(&site, &rule("absent", "trade >= 0", "backward = 'vital'")));
    let listed = site.run(&["session", "list"]).1;
    assert!(listed.contains("has a vote") && listed.ends_with("  trade >= 0\n"), "{listed}");
    let proposing = "publish = true\nproduction = 'independent'";
    let producer = Leaf::start(&site, &rule("trade", "n >= 0 SELECT n AS trade", proposing));
    let booking =
        rule("book", "trade >= 0 SELECT trade AS booked", "publish = true\nforward = 'commit'");
    let mut leaf = Leaf::start(&site, &format!("transaction_timeout = '1s'\n{booking}"));
    let mut booked = site.subscribe(&["booked >= 0"]);
    site.publish_safely(&rows(7..8, 0));
    let said = leaf.process.stderr.find("in doubt for over 1s: 1 transaction;");
    drop(producer);
    leaf.restart(Signal::KILL, &["--assume-commit", said.rsplit(' ').next().unwrap()]);
    leaf.process.stderr.find("resolved 1 transaction in doubt");
    assert_eq!(field(&booked.stdout().next(), "booked"), 7);
}

#[test]
fn a_leaf_joins_a_scope_by_its_attributes() {
    let scope = "default_scopes = 'site'\n[[scope]]\npath = 'site'\nselector = 'badge'";
    let site = Site::start(&format!("{STORE}\n{scope}"), &[]);
    let folder = tempfile::tempdir().unwrap();
    Leaf::write(&folder, &site, BILLING);
    Leaf::run(&folder, &[]).stderr.find("inactive: ");
    Leaf::run(&folder, &["--attr", "badge=true"]).stderr.find("the subscription is in force");
}

#[test]
fn a_rule_that_cannot_have_its_session_is_refused_with_its_place_and_cause() {
    let error = failure(&["run", File::with(BILLING).path(), "--listen", ANY_PORT]);
    assert!(error.contains(":4:11: rule \"billing\": a session needs a leaf"), "{error}");
    let other = BILLING.replace("billing", "other");
    for (file, expected) in [
        (BILLING.to_owned(), "rule \"billing\": its transactions need a store"),
        (
            BILLING.replace("session", "context"),
            ":4:11: rule \"billing\": context: it needs a session",
        ),
        (BILLING.replace("session", "sesion"), "the nearest is \"session\""),
        (BILLING.replace("orders", ""), ":4:11: rule \"billing\": session: a session's name has"),
        (format!("{BILLING}reliable = false"), "reliable: a rule with a session always is"),
        (format!("{BILLING}coupling.backward = 'vital'"), "coupling: write its keys into the rule"),
        (BILLING.replace("publish = true", ""), "it needs an action"),
        (BILLING.replace("n >= 0", "n >= 0 EVERY 1s").replace("n AS", "count() AS"), "by itself"),
        (format!("{BILLING}{other}"), ":7:8: rule \"other\": another has this session"),
        (
            format!("{BILLING}backward = 'yes'"),
            ":6:12: rule \"billing\": backward: expected \"none\", \"vital\" or \"mark-rollback\"",
        ),
        (
            format!("{BILLING}visibility = 'ON_ABORT'\nforward = 'commit'"),
            ":2:8: rule \"billing\": a reaction that is seen on abort and depends on a commit",
        ),
    ] {
        let error =
            failure(&["run", "--leaf", File::with(file).path(), "--connect", "unix://none"]);
        assert!(error.contains(expected), "{error}");
    }
}
