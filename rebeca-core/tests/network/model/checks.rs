//! What holds of the traffic and the tables when the network is at rest.

use rebeca_core::*;

use super::{VALUES, World};
use crate::net::NodeId;

impl World {
    /// Both directions of the uplink of a member.
    pub fn ways(&self, at: usize) -> [(NodeId, NodeId); 2] {
        let (node, parent) = (self.members[at].node, self.members[self.members[at].parent].node);
        [(node, parent), (parent, node)]
    }

    pub fn check_one_copy_where_there_is_demand(&mut self) {
        let (from, x) = (self.rng.usize(0..self.members.len()), self.rng.i64(0..VALUES));
        if !self.may_publish(from, x) {
            return;
        }
        let copies = |world: &Self, at: usize| -> u64 {
            world.ways(at).iter().map(|&(a, b)| world.net.info(a, b).counters.sent).sum()
        };
        let before: Vec<_> = (1..self.members.len()).map(|at| copies(self, at)).collect();
        self.publish(from, x);
        self.net.settle();
        let wanting = self.subscribers.iter().filter(|subscriber| subscriber.interest.matches(x));
        let wanted: Vec<_> =
            wanting.flat_map(|subscriber| self.path(from, subscriber.at)).collect();
        for (at, before) in (1..).zip(before) {
            let is_due = wanted.contains(&at) || (at == from && !self.members[at].wants_demand);
            assert_eq!(copies(self, at) - before, u64::from(is_due), "x = {x} from {from} at {at}");
        }
    }

    pub fn check_no_sent_filter_is_covered(&mut self) {
        // A sweep that has used up its steps gets more in the next period, of about two seconds.
        if self.covered_filter().is_some() {
            self.net.run(2500);
        }
        assert_eq!(self.covered_filter(), None);
    }

    /// A filter that a link under covering has sent, and another that covers it.
    fn covered_filter(&self) -> Option<[Filter<'_>; 2]> {
        (1..self.members.len()).flat_map(|at| self.ways(at)).find_map(|(from, to)| {
            let link = Some(self.net.link(to, from));
            let sent: Vec<_> = self.net[to].broker.demand().filter(|it| it.link == link).collect();
            assert_eq!(sent.len(), self.net.info(from, to).filters_sent as usize);
            let covers = self.net.info(from, to).routing == Strategy::Covering;
            let mut pairs = sent.iter().flat_map(|a| sent.iter().map(move |b| (a, b)));
            pairs
                .find(|(a, b)| covers && a.rest != b.rest && b.filter.covers(a.filter))
                .map(|(a, b)| [a.filter, b.filter])
        })
    }

    pub fn check_tables_empty_out(&mut self) {
        (0..self.subscribers.len()).rev().for_each(|position| self.unsubscribe(position));
        self.end_variety();
        self.rest();
        for member in &self.members {
            let mut tables = self.net[member.node].tables_in_use();
            // Those without advertisements still advertise everything.
            tables
                .retain(|it| it.limit != Limit::Advertisements || self.variety.advertisers == 100);
            assert_eq!(tables, []);
        }
        for (from, to) in (1..self.members.len()).flat_map(|at| self.ways(at)) {
            let link = self.net.info(from, to);
            assert!(!link.gets_all && !link.sends_all && link.filters_sent == 0);
        }
    }
}
