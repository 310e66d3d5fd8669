//! Works out, once a run is over, which deliveries were owed, and whether they were made.

use super::paths::{Paths, StablePath};
use super::{Model, Publication, Rule, Subscription};
use crate::observation::Purpose;
use crate::time::Seconds;

/// What became of the notifications that matched a subscription in force.
#[derive(Clone, Copy, Default)]
pub(crate) struct Debts {
    /// Those whose silent loss is a violation.
    pub(crate) owed: u64,
    /// Those that were not owed, and did not arrive.
    pub(crate) excused: u64,
    pub(crate) owed_to_sessions: u64,
}

impl Model {
    /// Gives the debts of what was published after the warm-up, and checks them all.
    pub(super) fn collect_debts(&mut self) -> Debts {
        let mut debts = Debts::default();
        let mut paths = Paths::new(&self.history, &self.terms);
        // For each node, the path to it from the last publication that needed one.
        let mut known = vec![(usize::MAX, None); self.history.nodes()];
        let mut excuses: Vec<_> = self.subscriptions.iter().map(|it| it.missed).collect();
        for (serial, publication) in self.publications.iter().enumerate() {
            let counts = u64::from(publication.time >= self.terms.warmup);
            for claim in &self.claims[publication.claims()] {
                let number = claim.subscription as usize;
                let subscription = &self.subscriptions[number];
                let (asked_by, path) = &mut known[subscription.node];
                if std::mem::replace(asked_by, serial) != serial {
                    *path = paths.stable(publication.node, subscription.node, publication.time);
                }
                let Some(path) = path.filter(|path| self.is_owed(publication, subscription, path))
                else {
                    debts.excused += counts * u64::from(!claim.is_met);
                    continue;
                };
                debts.owed += counts;
                if claim.is_met {
                    continue;
                }
                if let Some(rest) = excuses[number].checked_sub(1) {
                    excuses[number] = rest;
                    continue;
                }
                let what = format_args!(
                    "{} from node {} never reaches s{number} at node {} ({}), which was in force \
                     from {}; it was due by {}",
                    publication.reading,
                    publication.node,
                    subscription.node,
                    subscription.selector,
                    Seconds(subscription.acknowledged),
                    Seconds(path.deadline),
                );
                self.violations.add(Rule::Complete, publication.time, what);
            }
        }
        debts
    }

    fn is_owed(&self, publication: &Publication, it: &Subscription, path: &StablePath) -> bool {
        // An acknowledgement speaks for the links that its broker could know of.
        let is_vouched_for = path.formed.is_none_or(|formed| formed < it.made)
            && path.attached.is_none_or(|attached| attached <= it.acknowledged);
        let is_active = |node| self.history.is_active(node, publication.time, path.deadline);
        path.deadline < it.ended
            && is_active(publication.node)
            && is_active(it.node)
            && (is_vouched_for || path.is_settled)
            && self.has_reached_publisher(publication, it)
    }

    /// No acknowledgement waits for a leaf, so one that goes by demand gets time for its own link.
    fn has_reached_publisher(&self, publication: &Publication, it: &Subscription) -> bool {
        let uplink = self.history.uplink(publication.node, publication.time);
        uplink.filter(|_| publication.node != it.node).is_none_or(|wire| {
            let wiring = self.history.wires[wire].wiring;
            wiring.purpose != Purpose::Leaf { wants_demand: true }
                || self.history.cross(wiring.ends[1], wire, it.acknowledged).1 + self.terms.settle
                    <= publication.time
        })
    }
}
