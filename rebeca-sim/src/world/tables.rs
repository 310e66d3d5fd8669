//! Faults in a running broker's routing: tables that go wrong, and strategies that change.

use rebeca_core::{LinkId, Strategy, Tampering};

use super::{Halt, World, encoding};
use crate::observation::{NodeId, Observation, WireId};
use crate::random::Random;
use crate::scenario::Fault;
use crate::workload::FilterShape;

impl World<'_> {
    fn any_link(&mut self, node: NodeId, random: &mut Random) -> Option<(WireId, LinkId)> {
        let is_active = self.nodes[node].is_active();
        let sockets = is_active.then(|| self.nodes[node].life().sockets());
        let socket = *random.pick(&sockets.filter(|sockets| !sockets.is_empty())?);
        Some((self.place(socket).0, self.link(socket)?))
    }

    /// Makes one thing wrong in what a node holds for one of its neighbors.
    pub(super) fn tamper(
        &mut self,
        name: &str,
        node: NodeId,
        random: &mut Random,
    ) -> Result<(), Halt> {
        let Some((wire, link)) = self.any_link(node, random) else { return Ok(()) };
        let kinds = self.setup.workload.kinds;
        let (&(_, shape), kind) = (random.pick(&FilterShape::NAMES), random.below(kinds as usize));
        let (selector, mut code) = (shape.draw(random, kind as u32, kinds, 0), [0; encoding::CODE]);
        let (filter, number) = (encoding::filter(&selector, &mut code)?, random.below(64) as u32);
        let (tampering, what) = match random.below(7) {
            0 | 1 => (Tampering::Add(number, filter), format!("gains {selector}")),
            2 | 3 => (Tampering::Alter(number, filter), format!("has one turn into {selector}")),
            4 | 5 => (Tampering::Lose(number), "loses one".into()),
            _ => (Tampering::Invert, "inverts whether all is wanted".into()),
        };
        let broker = self.broker(node);
        // A neighbor without advertisements has no table of them to add to, and no lease on one.
        let has_table = broker.link_info(link).is_ok_and(|it| it.advertisements_received.is_some());
        let is_possible = has_table || matches!(tampering, Tampering::Invert);
        let (is_done, table) =
            match random.chance(0.4) && broker.advertising().is_some() && is_possible {
                true => (broker.tamper_with_advertisements(link, tampering), "advertisements"),
                false => (broker.tamper(link, tampering), "subscriptions"),
            };
        if is_done.expect("a socket's link is open") {
            self.healed = self.recorder.now + self.setup.terms.heal;
            self.recorder.note(format!("{name}: of link {wire}'s {table}, node {node} {what}"));
            self.recorder.observe(Observation::Tampered(node, wire));
        }
        Ok(())
    }

    /// Asking a neighbor for everything takes an entry there, which would look like a leftover.
    pub(super) fn stop_flooding(&mut self, node: NodeId, link: LinkId) {
        let broker = self.broker(node);
        let routing = broker.link_info(link).map(|info| info.routing);
        if matches!(routing, Ok(Strategy::Flooding | Strategy::Adaptive)) {
            broker.set_routing(Some(link), Strategy::Covering).expect("the link is open");
        }
    }

    /// Changes the strategy of a node, or of one of its links.
    pub(super) fn switch(&mut self, fault: &Fault, node: NodeId, random: &mut Random) {
        let (strategy, name) = (*random.pick(&fault.routing), &fault.name);
        let link = self.any_link(node, random).filter(|_| *random.pick(&fault.is_per_link));
        if self.nodes[node].is_active() {
            let place = link.map(|(wire, _)| format!(" on link {wire}")).unwrap_or_default();
            self.recorder.note(format!("{name}: node {node} changes to {strategy}{place}"));
            let switched = self.broker(node).set_routing(link.map(|(_, link)| link), strategy);
            switched.expect("a socket's link is open");
        }
    }
}
