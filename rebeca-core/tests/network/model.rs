//! Random trees under churn, against a plain model of who must and who may get what.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;
use rebeca_core::*;

use crate::net::{Line, Net, NodeId};
use crate::node::{config, roomy, with};

const NAMES: [&str; 9] = ["a", "b", "c", "d", "e", "f", "g", "h", "i"];
const VALUES: i64 = 24;

/// A filter that the model can evaluate on its own.
#[derive(Clone, Debug)]
struct Interest {
    values: std::ops::Range<i64>,
    kinds: Vec<i64>,
    is_long: bool,
    is_computed: bool,
}

impl Interest {
    fn random(rng: &mut Rng) -> Self {
        let start = rng.i64(0..VALUES / 2) * 2;
        let end = if rng.bool() { VALUES } else { rng.i64(start..VALUES) + 1 };
        let kinds = (0..4).filter(|_| rng.u8(0..4) == 0).collect();
        Self {
            values: start..end,
            kinds,
            is_long: rng.u8(0..16) == 0,
            is_computed: rng.u8(0..8) == 0,
        }
    }

    fn text(&self) -> String {
        let kinds: Vec<_> = self.kinds.iter().map(i64::to_string).collect();
        let parts = [
            (self.values.start > 0).then(|| format!("x >= {}", self.values.start)),
            (self.values.end < VALUES).then(|| format!("x < {}", self.values.end)),
            (!kinds.is_empty()).then(|| format!("k IN ({})", kinds.join(", "))),
            self.is_long.then(|| format!("{} IS NULL", "n".repeat(130))),
            self.is_computed.then(|| "x > k".into()),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" AND ")
    }

    fn matches(&self, x: i64) -> bool {
        self.values.contains(&x)
            && (self.kinds.is_empty() || self.kinds.contains(&(x % 4)))
            && (!self.is_computed || x >= 4)
    }
}

struct Member {
    node: NodeId,
    role: Role,
    wants_demand: bool,
    parent: usize,
    uplink: Uplink,
}

#[derive(Clone, Copy, PartialEq)]
enum Uplink {
    Down,
    /// The tables may not have spread behind it yet.
    New,
    Settled,
}

struct Subscriber {
    at: usize,
    id: SubscriptionId,
    interest: Interest,
    /// It has reached the leaves too, for which nobody waits.
    is_settled: bool,
    /// What has to arrive, and from where.
    owed: Vec<(usize, NotificationId)>,
}

struct World {
    rng: Rng,
    net: Net,
    members: Vec<Member>,
    subscribers: Vec<Subscriber>,
    is_roomy: bool,
    arrived: usize,
}

impl World {
    fn new(seed: u64, limits: fn(&mut Rng) -> Limits) -> Self {
        let (mut rng, mut net, mut members) = (Rng::with_seed(seed), Net::default(), Vec::new());
        let (mut free_links, mut is_roomy) = (Vec::new(), true);
        for (at, name) in NAMES.into_iter().enumerate().take(rng.usize(3..=NAMES.len())) {
            let role = if at < 2 || rng.bool() { Role::Transit } else { Role::Leaf };
            let mut config = config(name, role);
            (config.limits, config.patience) = (limits(&mut rng), Duration::FOREVER);
            config.wants_demand |= rng.bool();
            is_roomy &= config.limits == roomy();
            if config.limits != roomy() && rng.bool() {
                config.operators = rebeca_core::filter::Operators::NONE;
            }
            let parent = match free_links.len() {
                0 if at > 0 => break,
                0 => 0,
                count => free_links.swap_remove(rng.usize(0..count)),
            };
            if role == Role::Transit {
                free_links.extend(vec![at; config.limits.links as usize - usize::from(at > 0)]);
            }
            let (node, wants_demand) = (net.add(config), config.wants_demand);
            members.push(Member { node, role, wants_demand, parent, uplink: Uplink::Down });
        }
        Self { rng, net, members, subscribers: Vec::new(), is_roomy, arrived: 0 }
    }

    /// The members whose uplinks lie between two members.
    fn path(&self, mut from: usize, mut to: usize) -> Vec<usize> {
        let mut path = Vec::new();
        while from != to {
            let lower = if from > to { &mut from } else { &mut to };
            path.push(std::mem::replace(lower, self.members[*lower].parent));
        }
        path
    }

    fn toggle_uplink(&mut self, at: usize) {
        let (node, parent) = (self.members[at].node, self.members[self.members[at].parent].node);
        if self.members[at].uplink == Uplink::Down {
            let chunk = [1, 7, 64, 4096][self.rng.usize(0..4)];
            self.net.connect_over(Line { chunk, capacity: 256, ..Line::default() }, node, parent);
            self.members[at].uplink = Uplink::New;
            return;
        }
        self.net.cut(node, parent);
        self.members[at].uplink = Uplink::Down;
        let mut subscribers = std::mem::take(&mut self.subscribers);
        for subscriber in &mut subscribers {
            subscriber.owed.retain(|&(from, _)| !self.path(from, subscriber.at).contains(&at));
        }
        self.subscribers = subscribers;
    }

    fn subscribe(&mut self, at: usize) {
        let interest = Interest::random(&mut self.rng);
        let broker = &mut self.net[self.members[at].node].broker;
        let filter = crate::node::filter(&interest.text());
        match broker.subscribe(filter, SubscribeOptions::default()) {
            Ok(id) => {
                let owed = Vec::new();
                self.subscribers.push(Subscriber { at, id, interest, is_settled: false, owed });
            }
            Err(error) => assert!(!self.is_roomy, "{error}"),
        }
    }

    fn unsubscribe(&mut self, position: usize) {
        let subscriber = self.subscribers.swap_remove(position);
        self.check_inbox(&subscriber);
        self.net[self.members[subscriber.at].node].unsubscribe(subscriber.id);
    }

    fn publish(&mut self, at: usize, x: i64) {
        let Member { node, role, wants_demand, .. } = self.members[at];
        let id = match self.net[node].try_publish(x, &[0; 40][..self.rng.usize(0..40)]) {
            Ok(id) => id,
            Err(PublishError::Full | PublishError::NoLink) => return,
            Err(error) => panic!("{error}"),
        };
        for position in 0..self.subscribers.len() {
            let subscriber = &self.subscribers[position];
            let is_settled = |&member: &usize| self.members[member].uplink == Uplink::Settled;
            let broker = &self.net[self.members[subscriber.at].node].broker;
            let is_known = match role == Role::Leaf && wants_demand {
                true => subscriber.is_settled,
                false => broker.standing(subscriber.id) == Ok(Standing::InForce),
            };
            let is_reachable = self.path(at, subscriber.at).iter().all(is_settled);
            if subscriber.interest.matches(x) && is_reachable && is_known {
                self.subscribers[position].owed.push((at, id));
            }
        }
    }

    fn step(&mut self) {
        let at = self.rng.usize(0..self.members.len());
        match self.rng.u8(0..100) {
            0..8 => self.subscribe(at),
            8..15 if !self.subscribers.is_empty() => {
                let position = self.rng.usize(0..self.subscribers.len());
                self.unsubscribe(position);
            }
            15..40 => {
                let x = self.rng.i64(0..VALUES);
                self.publish(at, x);
            }
            40 if at > 0 && self.rng.bool() => self.toggle_uplink(at),
            41..46 if at > 0 && self.members[at].uplink == Uplink::Down => self.toggle_uplink(at),
            46..49 => self.net.pass(17_000),
            _ => (0..self.rng.u8(1..8)).for_each(|_| _ = self.net.turn(self.members[at].node)),
        }
    }

    /// What a subscriber got matches, and came once and in its publisher's order.
    fn check_inbox(&self, subscriber: &Subscriber) -> HashSet<NotificationId> {
        let received = self.net[self.members[subscriber.at].node].received(subscriber.id);
        let mut latest = HashMap::new();
        for notification in received {
            assert!(subscriber.interest.matches(notification.x));
            let before = latest.insert(notification.id.origin, notification.id.sequence);
            assert!(before < Some(notification.id.sequence), "doubled or overtaken");
        }
        received.iter().map(|notification| notification.id).collect()
    }

    fn rest(&mut self) {
        for at in 1..self.members.len() {
            if self.members[at].uplink == Uplink::Down {
                self.toggle_uplink(at);
            }
            self.members[at].uplink = Uplink::Settled;
        }
        self.net.run(200);
        for subscriber in &self.subscribers {
            let received = self.check_inbox(subscriber);
            let lost: Vec<_> =
                subscriber.owed.iter().filter(|owed| !received.contains(&owed.1)).collect();
            assert!(
                lost.is_empty(),
                "{:?} at {} lost {lost:?}",
                subscriber.interest,
                subscriber.at
            );
            let broker = &self.net[self.members[subscriber.at].node].broker;
            assert_eq!(broker.standing(subscriber.id), Ok(Standing::InForce));
            assert_eq!(broker.missed(subscriber.id), Ok(0));
        }
        for subscriber in &mut self.subscribers {
            self.arrived += std::mem::take(&mut subscriber.owed).len();
            subscriber.is_settled = true;
        }
        self.net.assert_no_link_broke();
    }

    /// Both directions of the uplink of a member.
    fn ways(&self, at: usize) -> [(NodeId, NodeId); 2] {
        let (node, parent) = (self.members[at].node, self.members[self.members[at].parent].node);
        [(node, parent), (parent, node)]
    }

    fn check_one_copy_where_there_is_demand(&mut self) {
        let (from, x) = (self.rng.usize(0..self.members.len()), self.rng.i64(0..VALUES));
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
            assert_eq!(copies(self, at) - before, u64::from(is_due));
        }
    }

    fn check_no_sent_filter_is_covered(&self) {
        for (from, to) in (1..self.members.len()).flat_map(|at| self.ways(at)) {
            let link = Some(self.net.link(to, from));
            let sent: Vec<_> = self.net[to].broker.demand(0).filter(|it| it.link == link).collect();
            assert_eq!(sent.len(), self.net.info(from, to).filters_sent as usize);
            for (a, b) in sent.iter().flat_map(|a| sent.iter().map(move |b| (a, b))) {
                let is_leaf = self.net[from].broker.role() == Role::Leaf;
                assert!(is_leaf || a.rest == b.rest || !a.filter.covers(b.filter), "{a:?} {b:?}");
            }
        }
    }

    fn check_tables_empty_out(&mut self) {
        (0..self.subscribers.len()).rev().for_each(|position| self.unsubscribe(position));
        self.rest();
        for member in &self.members {
            assert_eq!(self.net[member.node].tables_in_use(), []);
        }
        for (from, to) in (1..self.members.len()).flat_map(|at| self.ways(at)) {
            let link = self.net.info(from, to);
            assert!(!link.gets_all && !link.sends_all && link.filters_sent == 0);
        }
    }
}

/// Gives how many notifications were owed and arrived, and how often a link was widened.
fn churn(seeds: u64, limits: fn(&mut Rng) -> Limits) -> (usize, usize) {
    let (mut arrived, mut widened) = (0, 0);
    for seed in 0..seeds {
        println!("seed {seed}");
        let mut world = World::new(seed, limits);
        (0..world.rng.usize(0..30)).for_each(|at| world.subscribe(at % world.members.len()));
        for _ in 0..8 {
            (0..world.rng.usize(0..600)).for_each(|_| world.step());
            world.rest();
            if world.is_roomy {
                (0..5).for_each(|_| world.check_one_copy_where_there_is_demand());
                world.check_no_sent_filter_is_covered();
            }
        }
        world.check_tables_empty_out();
        arrived += world.arrived;
        widened +=
            world.members.iter().map(|it| world.net[it.node].widenings().len()).sum::<usize>();
    }
    (arrived, widened)
}

#[test]
fn subscribers_get_exactly_what_they_asked_for_over_the_fewest_links() {
    let (arrived, widened) = churn(200, |_| roomy());
    assert!(arrived > 30_000 && widened == 0, "{arrived} {widened}");
}

#[test]
fn devices_lose_nothing_when_their_tables_fill() {
    let (arrived, widened) = churn(200, |_| Limits::DEVICE);
    assert!(arrived > 20_000 && widened > 100, "{arrived} {widened}");
}

#[test]
fn brokers_with_few_entries_are_sent_merged_filters_and_never_widened() {
    let (arrived, widened) = churn(200, |rng| {
        with(Limits::DEVICE, |limits| {
            (limits.links, limits.subscriptions) = (rng.u32(2..5), 16);
            (limits.entries, limits.relays) = (rng.u32(4..12), 256);
            limits.filter_bytes = 16_384;
        })
    });
    assert!(arrived > 20_000 && widened == 0, "{arrived} {widened}");
}

#[test]
fn brokers_with_next_to_no_room_lose_nothing() {
    let (arrived, widened) = churn(300, |rng| {
        with(Limits::DEVICE, |limits| {
            (limits.links, limits.subscriptions) = (rng.u32(2..5), rng.u32(0..6));
            (limits.entries, limits.relays) = (rng.u32(0..6), rng.u32(0..12));
            (limits.postings, limits.filter_bytes) = (rng.u32(0..6), rng.u32(0..800));
            (limits.send_bytes, limits.queue_bytes) = (0, 0);
            limits.window_bytes = rng.u32(16..100);
        })
    });
    assert!(arrived > 3000 && widened > 10_000, "{arrived} {widened}");
}
