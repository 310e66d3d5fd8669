//! Makes up a scenario, with one key on each line and the seed on the first.

use std::fmt::Display;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    Calm,
    Trees,
    Meshes,
    Tampered,
    Cramped,
    Scoped,
    Durable,
}

const STRATEGIES: &str = "'flooding', 'simple', 'identity', 'covering', 'merging', \
    'imperfect-merging:1', 'imperfect-merging:5', 'adaptive'";

struct Writer {
    random: fastrand::Rng,
    lines: Vec<String>,
    prefix: String,
}

impl Writer {
    fn section(&mut self, name: &str) {
        self.prefix = format!("{name}.");
    }

    fn set(&mut self, key: &str, value: impl Display) {
        self.lines.push(format!("{}{key} = {value}", self.prefix));
    }

    fn number(&mut self, key: &str, least: u64, most: u64) -> u64 {
        let number = self.random.u64(least..=most);
        self.set(key, number);
        number
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    /// Sets one of the values between the bars. An empty one leaves the key out.
    fn one_of(&mut self, key: &str, values: &'static str) -> &'static str {
        let values: Vec<_> = values.split('|').collect();
        let value = values[self.random.u32(..values.len() as u32) as usize];
        if !value.is_empty() {
            self.set(key, value);
        }
        value
    }
}

pub fn scenario(family: Family, seed: u64) -> Vec<String> {
    let random = fastrand::Rng::with_seed(seed ^ (family as u64) << 56);
    let it = &mut Writer { random, lines: Vec::new(), prefix: String::new() };
    it.set("seed", seed);
    it.one_of("duration", "'10s'|'20s'|'30s'");
    it.section("workload");
    it.number("kinds", 1, 6);
    it.one_of("broker_gini", "||0.5");
    let count = brokers(it, family);
    let has_cycles = family == Family::Meshes || (family != Family::Trees && it.chance(40));
    if has_cycles {
        it.section("brokers");
        it.one_of("adaptive_tree", "||true");
    }
    it.section("links");
    if has_cycles {
        it.one_of("shape", if count > 6 { "'tree'|'ring'|'grid'" } else { "'tree'|'ring'|'full'" });
        it.number("extra", 0, count);
        it.one_of("doubled", "|1|3");
        it.one_of("cost", "|[1, 2]|[1, 5, 20, 100, 1000]");
    } else {
        it.one_of("shape", "'tree'|'tree'|'plane'|'line'|'star'");
    }
    if family == Family::Durable {
        durable(it, count);
        return std::mem::take(&mut it.lines);
    }
    line(it, family);
    clients(it, family);
    if family == Family::Scoped {
        scopes(it);
    }
    if it.chance(50) {
        it.section("faults.switch");
        it.set("kind", "'switch'");
        it.one_of("every", "'200ms'|'2s'");
        it.set("routing", format_args!("[{STRATEGIES}]"));
        it.one_of("per_link", "|[false, true]");
    }
    if family == Family::Tampered {
        it.section("faults.tamper");
        it.set("kind", "'tamper'");
        it.one_of("every", "'1s'|'4s'");
    }
    if family != Family::Calm && (family != Family::Scoped || it.chance(50)) {
        faults(it, family, count);
    }
    if it.chance(30) {
        for name in ["steady", "leaves"] {
            it.section(&format!("clients.{name}"));
            it.one_of("urgent", "|0.3|0.3");
            it.one_of("time_to_live", "||'20ms'|'500ms'");
        }
    }
    std::mem::take(&mut it.lines)
}

fn brokers(it: &mut Writer, family: Family) -> u64 {
    it.section("brokers");
    let most =
        if it.chance(15) && !matches!(family, Family::Cramped | Family::Durable) { 25 } else { 8 };
    let count = it.number("count", 2, most);
    it.one_of("timeout", if family == Family::Cramped { "'3s'|'6s'" } else { "'1s'|'2s'|'4s'" });
    routing(it);
    it.one_of("refresh", if family == Family::Tampered { "'500ms'|'1s'" } else { "|'2s'" });
    it.one_of("poll", "||'1ms'|'20ms'");
    it.one_of("keeps_id", "|false|[true, false]");
    if family == Family::Cramped {
        it.one_of("patience", "|'0s'|'200ms'");
        if it.chance(50) {
            limits(it, true);
        }
        let special = it.random.u64(..count);
        it.section(&format!("broker.{special}"));
        limits(it, true);
    }
    count
}

/// One strategy or a mix, without advertisements, with them or with a mix.
fn routing(it: &mut Writer) {
    let one = it.random.choice(Vec::from_iter(STRATEGIES.split(", "))).unwrap();
    let is_mixed = it.chance(50);
    it.set("routing", if is_mixed { format!("[{STRATEGIES}]") } else { one.into() });
    it.one_of(
        "advertising",
        "||true|[true, false]|['simple', 'identity', 'covering', 'merging', 'imperfect-merging:2']",
    );
}

fn limits(it: &mut Writer, is_transit: bool) {
    if !it.one_of("limits.entries", "|1|64|200").is_empty() {
        it.set("limits.links", if is_transit { 64 } else { 2 });
    }
    it.one_of("limits.relays", "|||8|40");
    it.one_of("limits.advertisements", if is_transit { "|||40" } else { "" });
    it.one_of("limits.postings", "|||4");
    it.one_of("limits.frame_bytes", "|128");
    if it.chance(60) {
        it.set("limits.notification_bytes", 256);
        it.one_of("limits.send_bytes", "|0|2000");
        it.one_of("limits.queue_bytes", "|0|4000");
    }
    it.one_of("limits.window_bytes", "||128|1000");
}

fn line(it: &mut Writer, family: Family) {
    it.one_of("latency", "|'0ms'|'100us..5ms'|'1ms..40ms'");
    it.one_of("jitter", "|||'3ms'");
    it.one_of("bandwidth", "||'10 Mbit/s'|['unlimited', '500 kbit/s']");
    it.one_of("mtu", "||64|[32, 200, 1200]");
    it.one_of("routing", "|||['broker', 'flooding', 'simple', 'merging']");
    if family == Family::Cramped {
        it.one_of("medium", "|'datagram'|['stream', 'datagram', 'serial']");
        it.one_of("loss", "||0.01|[0, 0.05]");
        it.one_of("slow", "|||[false, true]");
    }
}

fn clients(it: &mut Writer, family: Family) {
    for name in ["steady", "fleeting", "leaves"] {
        it.section(&format!("clients.{name}"));
        it.number("count", 2, 10);
        it.one_of("start", "|'1s'|'3s'");
        it.number("subscriptions", 1, 4);
        it.one_of(
            "filters",
            "'mixed'|'mixed'|'threshold'|'range'|['kind', 'threshold', 'range', 'mixed']",
        );
        it.number("rate", 1, 5);
        it.one_of("payload", "||100");
        // Long advertisements from its neighbors can leave a cramped broker no room for its own.
        let long = "|'mixed'|['kind', 'threshold', 'range']";
        it.one_of("offers", if family == Family::Cramped { "|'range'" } else { long });
        it.one_of("readvertise", "||'3s'");
        match name {
            "steady" => it.one_of("resubscribe", "|'5s'"),
            "fleeting" => it.one_of("lifetime", "'300ms'|'2s'|'6s'"),
            _ => it.one_of("lifetime", "|'4s'|'10s'"),
        };
    }
    it.set("leaf", true);
    if it.chance(50) {
        routing(it);
    }
    it.one_of("demand", "|true|[false, true]");
    if family == Family::Cramped {
        it.one_of("read_rate", "||5|50");
        limits(it, false);
    }
    it.section("clients.leaves.link");
    line(it, family);
}

fn hierarchy(it: &mut Writer) {
    it.section("scopes");
    it.number("levels", 1, 3);
    it.number("branching", 1, 3);
    for gate in ["in", "out"] {
        it.one_of(gate, "|'all'|'mixed'|['none', 'all', 'all', 'kind', 'threshold', 'mixed']");
    }
}

/// The other clients are in the root.
fn scopes(it: &mut Writer) {
    hierarchy(it);
    it.section("clients.members");
    it.number("count", 4, 12);
    it.set("leaf", true);
    it.one_of("scopes", "|2|[0, 1, 2, 3]");
    it.one_of("lifetime", "|'2s'|'10s'");
    it.number("subscriptions", 1, 3);
    it.one_of("filters", "'mixed'|['kind', 'threshold', 'range', 'mixed', 'all']");
    it.one_of("resubscribe", "|'5s'");
    it.number("rate", 1, 5);
    it.one_of("offers", "|'mixed'");
    it.one_of("advertisements", "||3");
    it.one_of("demand", "|[false, true]");
}

/// Reliable publishers and sessions, as leaves and in brokers, with a little plain traffic.
fn durable(it: &mut Writer, brokers: u64) {
    let lines = if it.chance(25) { Family::Cramped } else { Family::Durable };
    line(it, lines);
    it.section("brokers");
    it.one_of("store", "|'durable'|['durable', 'volatile']");
    it.one_of("commit", "|'0s..1ms'|'1ms..30ms'|'20ms..300ms'");
    it.one_of("capacity", "||['unlimited', 12000]");
    it.one_of("wall_time", "||false|[true, false]");
    if it.chance(20) {
        it.set("limits.notification_bytes", 256);
        it.one_of("limits.send_bytes", "0|2000");
        it.one_of("limits.window_bytes", "|1000");
    }
    let home = it.random.u64(..brokers);
    it.section(&format!("broker.{home}"));
    it.set("store", "'durable'");
    let is_scoped = it.chance(25);
    if is_scoped {
        hierarchy(it);
    }
    for name in ["senders", "holders", "both", "inner"] {
        if matches!(name, "both" | "inner") && it.chance(50) {
            continue;
        }
        it.section(&format!("clients.{name}"));
        it.number("count", 1, if name == "senders" || name == "holders" { 4 } else { 2 });
        it.one_of("start", "|'1s'|'3s'|'3s'");
        if name != "holders" {
            it.one_of("rate", "3|10|30");
            it.one_of("reliable", "1|1|0.7");
            it.one_of("payload", "||100");
            it.one_of("offers", "|'mixed'");
            it.one_of("lifetime", if name == "senders" { "|||'4s'" } else { "" });
        }
        if name != "senders" {
            it.number("sessions", 1, 2);
            it.one_of("subscriptions", "||1");
            it.one_of("filters", "'all'|'mixed'|['kind', 'threshold', 'mixed', 'all']");
            if !it.one_of("acknowledge", "|'200ms'|['automatic', '0s', '1s']").is_empty() {
                it.one_of("recover", "|'3s'");
            }
            if !it.one_of("pause", "|'1s'|'6s'").is_empty() {
                it.one_of("away", "'0s..100ms'|'1s..5s'");
            }
            it.one_of("max_bytes", "|||1000");
        }
        if name != "inner" {
            it.set("leaf", true);
            it.one_of("demand", "|[false, true]");
            it.one_of("scopes", if is_scoped { "|[0, 1, 2]" } else { "" });
            it.one_of("store", if name == "holders" { "" } else { "|['durable', 'volatile']" });
            it.one_of("read_rate", if name == "holders" { "|||50" } else { "" });
            if it.chance(20) {
                it.set("limits.notification_bytes", 256);
                it.one_of("limits.queue_bytes", "|0|4000");
                it.one_of("limits.outbox_bytes", "|1000");
            }
            it.section(&format!("clients.{name}.link"));
            line(it, lines);
        }
    }
    let start = it.random.choice(["'2s'", "'4s'", "'7s'"]).unwrap();
    for name in ["cut", "partition", "crash", "freeze", "move", "reboot"] {
        if it.chance(if matches!(name, "crash" | "move" | "reboot") { 60 } else { 25 }) {
            it.section(&format!("faults.{name}"));
            it.set("kind", format_args!("'{}'", if name == "reboot" { "crash" } else { name }));
            it.set("at", start);
            it.one_of("every", "'700ms'|'2s'|'6s'");
            it.one_of("lasts", "'0s..100ms'|'0s..100ms'|'100ms..2s'|'1s..6s'|'0s..14s'");
            it.one_of("clients", if name == "reboot" { "['senders', 'holders']" } else { "" });
            it.one_of("silent", if name == "freeze" { "" } else { "|[false, true]" });
        }
    }
}

fn faults(it: &mut Writer, family: Family, brokers: u64) {
    for kind in ["cut", "partition", "crash", "freeze"] {
        if it.chance(if matches!(family, Family::Trees | Family::Meshes) { 55 } else { 25 }) {
            it.section(&format!("faults.{kind}"));
            it.set("kind", format_args!("'{kind}'"));
            it.one_of("every", if brokers > 8 { "'2s'|'6s'" } else { "'4s'|'10s'" });
            it.one_of("lasts", "'0s..100ms'|'100ms..2s'|'1s..6s'");
            if kind != "freeze" {
                it.one_of("silent", "|true|[false, true]");
            }
        }
    }
}
