//! Reads the clients, and refuses a load that no run could hold.

use rebeca_core::{Limits, Role, Strategy};
use rebeca_toml::{Item, Outcome, boolean, problem};

use super::section::Section;
use super::values::{self, number, one_of, period, size, time, times, whole};
use super::{Brokers, Group, Holding, Leaf, LineSettings, NodeSettings, Workload, keys, network};
use crate::time::{MILLI, Micros, SECOND, in_seconds};
use crate::workload::{FilterShape, Hierarchy};

const MOST_KINDS: u64 = 100_000;
const MOST_CLIENTS: u64 = 2_000_000;
/// At one time.
const MOST_LEAVES: u64 = 10_000;
const MOST_SUBSCRIPTIONS: u64 = 10_000_000;
const MOST_NOTIFICATIONS: u64 = 50_000_000;
const MOST_SESSIONS: u64 = 1_000;
const MOST_ADVERTISEMENTS: u64 = 1_000;
const MOST_SCOPES: u32 = 10_000;
/// A leaf that asks for so many scopes at the deepest level is in as many as a component can be.
const MOST_ASKED: u64 = 8;
const MOST_LEVELS: u64 = 8;
const MOST_PAYLOAD: u32 = 1 << 20;

pub(super) fn workload(top: &Section<'_, '_>) -> Outcome<Workload> {
    let section = top.section("workload", &keys::WORKLOAD)?;
    Ok(Workload {
        kinds: section.or("kinds", whole(1..=MOST_KINDS), 1)? as u32,
        kind_gini: section.or("kind_gini", number(0.0..=1.0), 0.0)?,
        broker_gini: section.or("broker_gini", number(0.0..=1.0), 0.0)?,
    })
}

pub(super) fn scopes(top: &Section<'_, '_>, workload: &Workload) -> Outcome<Hierarchy> {
    let section = top.section("scopes", &keys::SCOPES)?;
    let shapes = FilterShape::NAMES.map(|(name, shape)| (name, Some(shape)));
    let gates = [&[("none", None)], &shapes[..]].concat();
    let levels = section.or("levels", whole(0..=MOST_LEVELS), 0)? as u32;
    let what = format_args!("each kind has a scope, and a run has at most {MOST_SCOPES} of those");
    section.require(levels == 0 || workload.kinds <= MOST_SCOPES, "levels", what)?;
    for key in ["branching", "in", "out"] {
        let is_used = !section.has(key) || section.has("levels");
        section.require(is_used, key, "this has no effect without \"levels\"")?;
    }
    Ok(Hierarchy {
        levels,
        branching: section.or("branching", whole(1..=MOST_SCOPES.into()), 2)? as u32,
        inputs: section.list("in", one_of(&gates), &[None])?,
        outputs: section.list("out", one_of(&gates), &[None])?,
    })
}

pub(super) fn groups(
    top: &Section<'_, '_>,
    brokers: &Brokers,
    duration: Micros,
) -> Outcome<Vec<Group>> {
    let (mut groups, mut totals) = (Vec::new(), [0.0; 7]);
    for (name, section) in top.named("clients", &keys::CLIENTS)? {
        let group = group(name, &section, brokers)?;
        section.require(group.start < duration, "start", "the run is over by then")?;
        let (count, span) = (group.count as f64, duration - group.start);
        let renewals = |mean: Option<Micros>| mean.map_or(0.0, |mean| span as f64 / mean as f64);
        let clients = count * (1.0 + renewals(group.lifetime));
        let replaced = count * renewals(group.resubscribe);
        let subscriptions = clients * group.subscriptions as f64 + replaced;
        let offers = clients + count * renewals(group.readvertise);
        let blame = |key, other| if section.has(key) { key } else { other };
        let expected = [
            (clients, MOST_CLIENTS, "clients", blame("lifetime", "count")),
            (group.leaf.as_ref().map_or(0.0, |_| count), MOST_LEAVES, "leaves", "count"),
            (
                subscriptions,
                MOST_SUBSCRIPTIONS,
                "subscriptions",
                blame("resubscribe", "subscriptions"),
            ),
            (count * group.holding.sessions as f64, MOST_SESSIONS, "sessions", "sessions"),
            (count * group.rate * in_seconds(span), MOST_NOTIFICATIONS, "notifications", "rate"),
            (count * renewals(group.readvertise), MOST_SUBSCRIPTIONS, "new offers", "readvertise"),
            (
                offers * (group.advertisements - 1) as f64,
                MOST_SUBSCRIPTIONS,
                "advertisements",
                "advertisements",
            ),
        ];
        for (total, (more, most, things, key)) in totals.iter_mut().zip(expected) {
            *total += more;
            let what = format_args!("that makes {total:.0} {things}, and a run has at most {most}");
            section.require(*total <= most as f64, key, what)?;
        }
        groups.push(group);
    }
    Ok(groups)
}

fn group(name: &str, section: &Section<'_, '_>, brokers: &Brokers) -> Outcome<Group> {
    let mean = |item: &Item<'_>| {
        let mean = Some(period(item)?).filter(|&mean| mean >= 10 * MILLI);
        mean.ok_or_else(|| problem(item, "this is at least 10 ms"))
    };
    let group = Group {
        name: name.into(),
        count: section.or("count", whole(0..=MOST_CLIENTS), 1)?,
        start: section.or("start", time, 0)?,
        lifetime: section.get("lifetime", period)?,
        brokers: section.list("brokers", values::broker(brokers.count), &[])?,
        subscriptions: section.or("subscriptions", whole(0..=MOST_SUBSCRIPTIONS), 0)?,
        filters: section.list("filters", one_of(&FilterShape::NAMES), &[FilterShape::Kind])?,
        resubscribe: section.get("resubscribe", period)?,
        rate: section.or("rate", number(0.0..=1e6), 0.0)?,
        payload: section.or("payload", size(0..=MOST_PAYLOAD), 0)?,
        offers: section.list("offers", one_of(&FilterShape::NAMES), &[FilterShape::Kind])?,
        advertisements: section.or("advertisements", whole(1..=MOST_ADVERTISEMENTS), 1)? as usize,
        readvertise: section.get("readvertise", period)?,
        reliable: section.or("reliable", number(0.0..=1.0), 0.0)?,
        urgent: section.or("urgent", number(0.0..=1.0), 0.0)?,
        time_to_live: section.get("time_to_live", period)?,
        holding: Holding {
            sessions: section.or("sessions", whole(0..=MOST_SESSIONS), 0)?,
            acknowledge: section.list("acknowledge", values::acknowledging, &[None])?,
            recover: section.get("recover", mean)?,
            pause: section.get("pause", mean)?,
            away: section.or("away", times, SECOND..=SECOND)?,
            max_bytes: section.or("max_bytes", size(0..=1 << 30), 0)?.into(),
        },
        leaf: leaf(section, brokers)?,
    };
    for (key, needed) in [
        ("filters", if section.has("sessions") { "sessions" } else { "subscriptions" }),
        ("acknowledge", "sessions"),
        ("recover", "acknowledge"),
        ("pause", "sessions"),
        ("away", "pause"),
        ("max_bytes", "sessions"),
        ("reliable", "rate"),
        ("urgent", "rate"),
        ("time_to_live", "rate"),
        ("resubscribe", "subscriptions"),
        ("payload", "rate"),
        ("offers", "rate"),
        ("advertisements", "rate"),
        ("readvertise", "rate"),
    ] {
        let what = format_args!("this has no effect without \"{needed}\"");
        section.require(!section.has(key) || section.has(needed), key, what)?;
    }
    let has_work = ["rate", "subscriptions", "sessions"].iter().any(|key| section.has(key));
    section.require(has_work, "rate", "clients need this, \"subscriptions\" or \"sessions\"")?;
    let is_kept = group.holding.sessions == 0 || group.lifetime.is_none();
    section.require(is_kept, "lifetime", "a client with sessions stays: use \"pause\"")?;
    let has_home = brokers.all().any(|it| it.is_durable.contains(&true));
    for (key, is_used) in
        [("sessions", group.holding.sessions > 0), ("reliable", group.reliable > 0.0)]
    {
        section.require(
            has_home || !is_used,
            key,
            "this needs a broker with store = \"durable\"",
        )?;
    }
    Ok(group)
}

fn leaf(section: &Section<'_, '_>, brokers: &Brokers) -> Outcome<Option<Leaf>> {
    if !section.or("leaf", boolean, false)? {
        let stray = keys::LEAF.iter().find(|key| section.has(key) && !section.has("leaf"));
        return stray.map_or(Ok(None), |key| Err(section.problem(key, "this needs leaf = true")));
    }
    let read_rate = section.get("read_rate", number(0.1..=1e6))?;
    let routing = vec![Strategy::default_for(Role::Leaf)];
    let limits = network::best_effort(Limits::CLIENT);
    let (is_durable, capacity) = (vec![false], vec![usize::MAX]);
    let usual = NodeSettings { routing, limits, is_durable, capacity, ..brokers.usual.clone() };
    Ok(Some(Leaf {
        settings: network::node(section, &usual)?,
        line: network::line(
            &section.section("link", &keys::UPLINK)?,
            &LineSettings::default(),
            brokers.shortest_timeout(),
        )?,
        wants_demand: section.list("demand", boolean, &[false])?,
        scopes: section.list("scopes", whole(0..=MOST_ASKED), &[1])?,
        reading: read_rate.map_or(0, |rate| (SECOND as f64 / rate).round() as Micros),
    }))
}
