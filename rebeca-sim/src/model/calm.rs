//! Holds brokers to their links. Deliveries are owed only over links that carry, so without this a
//! network could escape its debts by falling apart.

use petgraph::unionfind::UnionFind;

use super::history::History;
use super::{Rule, Terms, Violations};
use crate::observation::Purpose;
use crate::time::Micros;

pub(super) fn check(history: &History, terms: &Terms, end: Micros, violations: &mut Violations) {
    let mut disturbances = vec![0, end];
    for wire in history.backbone() {
        disturbances.extend(wire.usable.edges());
        if wire.wiring.is_lossy {
            disturbances.extend(wire.carrying.edges());
        }
    }
    disturbances.retain(|&time| time <= end);
    disturbances.sort_unstable();
    for pair in disturbances.windows(2).filter(|pair| pair[0] + terms.repair <= pair[1]) {
        check_backbone(history, pair[0] + terms.repair, pair[1], violations);
    }
    check_leaves(history, terms.repair, end, violations);
}

/// Nothing has disturbed the network from long before `from` up to `until`.
fn check_backbone(history: &History, from: Micros, until: Micros, violations: &mut Violations) {
    let mut linked = UnionFind::new(history.brokers);
    for (id, wire) in history.backbone().iter().enumerate() {
        let [a, b] = wire.wiring.ends;
        let Some((_, end)) = wire.carrying.around(from) else { continue };
        if !linked.union(a, b) {
            violations.add(
                Rule::Acyclic,
                from,
                format_args!("link {id} carries, and closes a cycle"),
            );
        }
        if end < until {
            let what = format_args!("link {id} between {a} and {b} stops without a fault");
            violations.add(Rule::Connected, end, what);
        }
    }
    for (id, wire) in history.backbone().iter().enumerate() {
        let [a, b] = wire.wiring.ends;
        if wire.usable.around(from).is_some() && !wire.wiring.is_lossy && linked.union(a, b) {
            let what = format_args!("brokers {a} and {b} stay apart, though link {id} is usable");
            violations.add(Rule::Connected, from, what);
        }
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
