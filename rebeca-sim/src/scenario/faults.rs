//! Reads the faults.

use rebeca_toml::{Item, Outcome, boolean, problem, text};

use super::section::Section;
use super::values::{self, one_of, period, time, times};
use super::{Fault, FaultKind, Group, keys};
use crate::time::{Micros, NEVER};

const MOST_FAULTS: u64 = 100_000;
const KINDS: [(&str, FaultKind); 7] = [
    ("cut", FaultKind::Cut),
    ("partition", FaultKind::Partition),
    ("crash", FaultKind::Crash),
    ("freeze", FaultKind::Freeze),
    ("tamper", FaultKind::Tamper),
    ("switch", FaultKind::Switch),
    ("move", FaultKind::Move),
];

pub(super) fn faults(
    top: &Section<'_, '_>,
    targets: (usize, &[Group]),
    duration: Micros,
) -> Outcome<Vec<Fault>> {
    let (mut faults, mut total) = (Vec::new(), 0);
    for (name, section) in top.named("faults", &keys::FAULTS)? {
        let fault = fault(name, &section, targets, duration)?;
        total += fault.every.map_or(1, |every| fault.until.min(duration) / every);
        let what = format_args!("that makes {total} faults, and a run has at most {MOST_FAULTS}");
        section.require(total <= MOST_FAULTS, "every", what)?;
        faults.push(fault);
    }
    Ok(faults)
}

fn fault(
    name: &str,
    section: &Section<'_, '_>,
    (brokers, groups): (usize, &[Group]),
    duration: Micros,
) -> Outcome<Fault> {
    let kinds = KINDS.map(|(name, _)| name).join(", ");
    let missing = || section.problem("kind", format_args!("a fault needs this: one of {kinds}"));
    let kind = section.get("kind", one_of(&KINDS))?.ok_or_else(missing)?;
    let is_move = kind == FaultKind::Move;
    let leaves = groups.iter().filter(|it| it.leaf.is_some()).map(|it| it.name.clone());
    let leaves = Vec::from_iter(leaves);
    let group = |item: &Item<'_>| {
        let name = text(item, "sensors")?;
        let what = || problem(item, format!("there is no [clients.{name}] with leaf = true"));
        leaves.iter().find(|it| *it == name).cloned().ok_or_else(what)
    };
    let fault = Fault {
        name: name.into(),
        kind,
        at: section.get("at", time)?,
        every: section.get("every", period)?,
        until: section.or("until", time, duration)?,
        lasts: section.or("lasts", times, if is_move { 0..=0 } else { NEVER..=NEVER })?,
        clients: section.list("clients", group, if is_move { &leaves } else { &[] })?,
        brokers: section.list("brokers", values::broker(brokers), &[])?,
        is_silent: section.list("silent", boolean, &[false])?,
        routing: section.list("routing", rebeca_toml::routing, &[])?,
        is_per_link: section.list("per_link", boolean, &[false])?,
    };
    let has_time = fault.at.or(fault.every).is_some();
    section.require(has_time, "at", "a fault needs this, or \"every\", or both")?;
    section.require(fault.at.is_none_or(|at| at < duration), "at", "the run is over by then")?;
    section.require(
        fault.at.is_none_or(|at| at < fault.until),
        "until",
        "this is before \"at\"",
    )?;
    let (is_fit, expected) = match fault.kind {
        FaultKind::Cut => (
            matches!(fault.brokers[..], [] | [_, _]),
            "expected the two ends of a link, such as [0, 1]",
        ),
        FaultKind::Partition => {
            (fault.brokers.len() < brokers, "a partition needs brokers on both of its sides")
        }
        FaultKind::Crash => (
            fault.brokers.is_empty() || fault.clients.is_empty(),
            "a crash strikes either brokers or \"clients\"",
        ),
        _ => (true, ""),
    };
    section.require(is_fit, "brokers", expected)?;
    section.require(
        !is_move || !leaves.is_empty(),
        "kind",
        "only leaves move, and there are none",
    )?;
    let is_switch = fault.kind == FaultKind::Switch;
    let lasts = !is_switch && fault.kind != FaultKind::Tamper;
    for (key, has_effect) in [
        ("lasts", lasts),
        ("silent", lasts && fault.kind != FaultKind::Freeze),
        ("clients", is_move || kind == FaultKind::Crash),
        ("routing", is_switch),
        ("per_link", is_switch),
    ] {
        let what = "this has no effect on a fault of this kind";
        section.require(has_effect || !section.has(key), key, what)?;
    }
    let what = "a switch needs this: the strategy to change to, or a list of them";
    section.require(!is_switch || section.has("routing"), "routing", what)?;
    Ok(fault)
}
