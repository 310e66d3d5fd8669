//! Holds brokers to their links. Deliveries are owed only over links that carry, so without this a
//! network could escape its debts by falling apart.

use std::ops::Range;

use petgraph::unionfind::UnionFind;

use super::history::History;
use super::{Rule, Terms, Violations};
use crate::observation::Purpose;
use crate::time::{Micros, SECOND};

/// A backlog that lasts longer is a disturbance.
const CONGESTION: Micros = 2 * SECOND;

pub(super) fn check(history: &History, terms: &Terms, end: Micros, violations: &mut Violations) {
    let mut disturbances = vec![0, end];
    for wire in history.backbone() {
        disturbances.extend(wire.usable.edges());
        if wire.wiring.is_lossy {
            disturbances.extend(wire.up.edges());
        }
    }
    // Brokers agree on their links over those links, which takes as long as they are congested.
    for (from, until) in history.backlogs().filter(|(from, until)| until - from > CONGESTION) {
        disturbances
            .extend((from..until).step_by(terms.repair.div_ceil(2) as usize).chain([until]));
    }
    for calm in calms(&mut disturbances, terms, end) {
        check_links(history, calm, violations);
    }
    if terms.adaptive_tree {
        disturbances.extend(history.backbone().iter().flat_map(|wire| wire.carrying.edges()));
    }
    for calm in calms(&mut disturbances, terms, end) {
        if check_tree(history, &calm, violations) && !terms.adaptive_tree {
            check_cost(history, calm.start, violations);
        }
    }
    check_leaves(history, terms.repair, end, violations);
}

/// The times at which nothing has disturbed the network for long.
fn calms(disturbances: &mut Vec<Micros>, terms: &Terms, end: Micros) -> Vec<Range<Micros>> {
    disturbances.retain(|&time| time <= end);
    disturbances.sort_unstable();
    let calms = disturbances.windows(2).map(|pair| pair[0] + terms.repair..pair[1]);
    calms.filter(|calm| calm.start <= calm.end).collect()
}

/// Each usable link is up.
fn check_links(history: &History, calm: Range<Micros>, violations: &mut Violations) {
    for (id, wire) in history.backbone().iter().enumerate() {
        let stops = wire.up.around(calm.start).map_or(calm.start, |(_, stops)| stops);
        if wire.usable.around(calm.start).is_some() && !wire.wiring.is_lossy && stops < calm.end {
            let what = format_args!("link {id} is down without a fault");
            violations.add(Rule::Connected, stops, what);
        }
    }
}

/// The links that carry are a tree, which stays, and reaches as far as those that are up.
fn check_tree(history: &History, calm: &Range<Micros>, violations: &mut Violations) -> bool {
    let (mut linked, before) = (UnionFind::new(history.brokers), violations.count);
    for (id, wire) in history.backbone().iter().enumerate() {
        let [a, b] = wire.wiring.ends;
        let Some((_, end)) = wire.carrying.around(calm.start) else { continue };
        if !linked.union(a, b) {
            let what = format_args!("link {id} carries, and closes a cycle");
            violations.add(Rule::Acyclic, calm.start, what);
        }
        if end < calm.end {
            let what = format_args!("link {id} between {a} and {b} stops without a fault");
            violations.add(Rule::Connected, end, what);
        }
    }
    for (id, wire) in history.backbone().iter().enumerate() {
        let [a, b] = wire.wiring.ends;
        if wire.up.around(calm.start).is_some() && linked.union(a, b) {
            let what = format_args!("brokers {a} and {b} stay apart, though link {id} is up");
            violations.add(Rule::Connected, calm.start, what);
        }
    }
    violations.count == before
}

/// Compares the tree with one by Kruskal's method.
fn check_cost(history: &History, time: Micros, violations: &mut Violations) {
    let mut up =
        Vec::from_iter(history.backbone().iter().filter(|it| it.up.around(time).is_some()));
    up.sort_by_key(|wire| wire.wiring.cost);
    let (mut linked, mut least, mut cost) = (UnionFind::new(history.brokers), 0, 0);
    for wire in up {
        let ([a, b], own) = (wire.wiring.ends, u64::from(wire.wiring.cost));
        least += own * u64::from(linked.union(a, b));
        cost += own * u64::from(wire.carrying.around(time).is_some());
    }
    if cost != least {
        let what = format_args!("the links that carry cost {cost}, where {least} would do");
        violations.add(Rule::Cheapest, time, what);
    }
}

fn check_leaves(history: &History, repair: Micros, end: Micros, violations: &mut Violations) {
    let wires = history.wires.iter().map(|wire| (wire, wire.wiring));
    for (wire, wiring) in wires.filter(|(_, it)| it.purpose != Purpose::Transit && !it.is_lossy) {
        for (from, until) in wire.usable.iter().map(|(from, until)| (from + repair, until.min(end)))
        {
            let stops = wire.carrying.around(from).map_or(from, |(_, stops)| stops);
            if stops < until {
                let what = format_args!("the leaf {} has no link, without a fault", wiring.ends[0]);
                violations.add(Rule::Connected, stops, what);
            }
        }
    }
}
