//! Judges a run by its observations. It knows nothing of routing, and uses nothing of the core.
//!
//! Each delivery is checked as it is made. What was owed is known only at the end.

mod calm;
mod debts;
mod history;
mod paths;
mod sessions;
mod violation;
mod visibility;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub(crate) use debts::Debts;
use history::History;
use rustc_hash::FxHashSet;
use sessions::{Custody, Session};
pub(crate) use violation::Violations;
pub use violation::{Rule, Violation};
use visibility::Visibility;

use crate::observation::{NodeId, Observation, Publisher, Standing, SubscriptionNumber};
use crate::time::{Micros, NEVER};
use crate::workload::{Reading, Selector};

/// The time that the model grants.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Terms {
    /// For crossing a path, beyond its latencies and backlogs.
    pub(crate) settle: Micros,
    /// For linking up again after a fault has begun or ended.
    pub(crate) repair: Micros,
    /// For noticing that a table is wrong, beyond the round trips that put it right.
    pub(crate) heal: Micros,
    /// For storing something, behind the commit that is under way.
    pub(crate) commit: Micros,
    /// What is published before this is checked, but not counted.
    pub(crate) warmup: Micros,
    /// The tree may change without a fault, and need not be the cheapest.
    pub(crate) adaptive_tree: bool,
}

struct Subscription {
    node: NodeId,
    selector: Selector,
    made: Micros,
    acknowledged: Micros,
    ended: Micros,
    missed: u64,
    /// The last notification that it got from each.
    latest: BTreeMap<Publisher, u32>,
}

struct Publication {
    time: Micros,
    node: NodeId,
    publisher: Publisher,
    reading: Reading,
    claims: Range<u32>,
    /// If it is reliable.
    custody: Option<Box<Custody>>,
}

impl Publication {
    /// When it became safe, if it did.
    fn safe(&self) -> Option<Micros> {
        self.custody.as_ref().map(|it| it.safe).filter(|&safe| safe != NEVER)
    }

    fn claims(&self) -> Range<usize> {
        self.claims.start as usize..self.claims.end as usize
    }
}

/// A notification matched a subscription that was in force, and was visible to it.
struct Claim {
    subscription: SubscriptionNumber,
    is_met: bool,
}

pub(crate) struct Model {
    terms: Terms,
    history: History,
    visibility: Visibility,
    subscriptions: Vec<Subscription>,
    /// Those in force, by the kind that they ask for.
    in_force: BTreeSet<(Option<u32>, SubscriptionNumber)>,
    publications: Vec<Publication>,
    /// Those of one publication lie together, ordered by subscription.
    claims: Vec<Claim>,
    /// Deliveries for which there was no claim.
    unclaimed: FxHashSet<(SubscriptionNumber, u32)>,
    sessions: Vec<Session>,
    /// The reliable notifications that have yet to become safe, by their nodes.
    unsafe_ones: BTreeSet<(NodeId, u32)>,
    drained: Option<Micros>,
    pub(crate) violations: Violations,
}

impl Model {
    pub(crate) fn new(brokers: usize, terms: Terms) -> Self {
        Self {
            terms,
            history: History::new(brokers),
            visibility: Visibility::default(),
            subscriptions: Vec::new(),
            in_force: BTreeSet::new(),
            publications: Vec::new(),
            claims: Vec::new(),
            unclaimed: FxHashSet::default(),
            sessions: Vec::new(),
            unsafe_ones: BTreeSet::new(),
            drained: None,
            violations: Violations::default(),
        }
    }

    pub(crate) fn observe(&mut self, time: Micros, observation: Observation) {
        match observation {
            Observation::Laid(_, wiring) => self.history.lay(time, wiring),
            Observation::Usable(wire, is_so) => self.history.wires[wire].usable.switch(time, is_so),
            Observation::Stands(wire, standing) => {
                self.history.wires[wire].up.switch(time, standing != Standing::Down);
                self.history.wires[wire].carrying.switch(time, standing == Standing::Carrying);
            }
            Observation::Held(place, from, until) => self.history.hold(place, from, until),
            Observation::Advertising(_) => self.history.has_advertisements = true,
            Observation::Tampered(node, wire) => self.history.tamperings.push((time, node, wire)),
            Observation::Defined(scope) => {
                self.history.has_scopes = true;
                self.visibility.define(*scope);
            }
            Observation::Asks(node, scopes) => {
                self.history.note_active(node, time, false);
                self.visibility.join(node, &scopes);
            }
            Observation::Active(node, is_so) => self.history.note_active(node, time, is_so),
            Observation::Subscribed(_, node, selector) => self.subscriptions.push(Subscription {
                node,
                selector,
                made: time,
                acknowledged: NEVER,
                ended: NEVER,
                missed: 0,
                latest: BTreeMap::new(),
            }),
            Observation::Acknowledged(number) => {
                let subscription = &mut self.subscriptions[number as usize];
                subscription.acknowledged = subscription.acknowledged.min(time);
                self.in_force.insert((subscription.selector.kind, number));
            }
            Observation::Unsubscribed(number) => {
                let subscription = &mut self.subscriptions[number as usize];
                // Those that last to the end are owed everything, however late it was due.
                subscription.ended = if self.drained.is_some() { NEVER } else { time };
                subscription.latest.clear();
                self.in_force.remove(&(subscription.selector.kind, number));
            }
            Observation::Published(node, publisher, reading) => {
                let (claims, custody) = (self.claim(node, &reading), None);
                self.publications.push(Publication {
                    time,
                    node,
                    publisher,
                    reading,
                    claims,
                    custody,
                });
            }
            Observation::Entrusted(node, publisher, reading) => {
                let (claims, custody) =
                    (0..0, Some(Box::new(Custody { is_stored: false, safe: NEVER })));
                self.unsafe_ones.insert((node, reading.serial));
                self.publications.push(Publication {
                    time,
                    node,
                    publisher,
                    reading,
                    claims,
                    custody,
                });
            }
            Observation::Stored(serial) => {
                let custody = &mut self.publications[serial as usize].custody;
                custody.iter_mut().for_each(|it| it.is_stored = true);
            }
            Observation::Safe(serial) => {
                let Publication { node, custody, .. } = &mut self.publications[serial as usize];
                custody.iter_mut().for_each(|it| it.safe = time);
                self.unsafe_ones.remove(&(*node, serial));
            }
            Observation::Stopped(node) => self.forget_unstored(node),
            Observation::Session(number, event) => self.observe_session(time, number, event),
            Observation::Queued(..) if self.is_shaky(time) => {}
            Observation::Queued(..) => {
                self.violations.add(Rule::Safe, time, format_args!("{observation}"));
            }
            Observation::Delivered(number, reading) => self.check_delivery(time, number, reading),
            Observation::Missed(number, count) => {
                self.subscriptions[number as usize].missed += count
            }
            Observation::Circled(_) => {
                self.violations.add(Rule::Acyclic, time, format_args!("{observation}"));
            }
            Observation::Conflict(_) => {
                self.violations.add(Rule::Connected, time, format_args!("{observation}"));
            }
            Observation::Drained => self.check_drained(time),
            Observation::Left(..) => {
                self.violations.add(Rule::Tidy, time, format_args!("{observation}"));
            }
            Observation::Note(_) => {}
        }
    }

    /// Ends the judging of a run that has drained.
    pub(crate) fn finish(&mut self) -> Debts {
        let Some(end) = self.drained else { return Debts::default() };
        calm::check(&self.history, &self.terms, end, &mut self.violations);
        let owed_to_sessions = match self.sessions.is_empty() {
            true => 0,
            false => self.collect_session_debts(!self.is_shaky(end)),
        };
        Debts { owed_to_sessions, ..self.collect_debts() }
    }

    pub(crate) fn claims(&self) -> usize {
        self.claims.len()
    }

    pub(crate) fn time_published(&self, serial: u32) -> Option<Micros> {
        self.publications.get(serial as usize).map(|publication| publication.time)
    }

    /// When a subscription was made, unless it has been acknowledged.
    pub(crate) fn pending_since(&self, number: SubscriptionNumber) -> Option<Micros> {
        let subscription = &self.subscriptions[number as usize];
        (subscription.acknowledged == NEVER).then_some(subscription.made)
    }

    fn claim(&mut self, from: NodeId, reading: &Reading) -> Range<u32> {
        let start = self.claims.len();
        for kind in [None, Some(reading.kind)] {
            for &(_, subscription) in self.in_force.range((kind, 0)..=(kind, u32::MAX)) {
                let Subscription { node, selector, .. } =
                    &self.subscriptions[subscription as usize];
                if selector.matches(reading)
                    && self.visibility.obstacle(reading, from, *node).is_none()
                {
                    self.claims.push(Claim { subscription, is_met: false });
                }
            }
        }
        self.claims[start..].sort_by_key(|claim| claim.subscription);
        start as u32..self.claims.len() as u32
    }

    /// The publication that a node has got by a filter, or the rule that this breaks and how.
    fn check_content(
        &self,
        got: Option<Reading>,
        node: NodeId,
        selector: &Selector,
    ) -> Result<&Publication, (Rule, String)> {
        let published = got.and_then(|reading| self.publications.get(reading.serial as usize));
        let Some(publication) = published.filter(|it| Some(it.reading) == got) else {
            return Err((Rule::Published, ", which nobody has published".into()));
        };
        if !selector.matches(&publication.reading) {
            return Err((Rule::Matching, format!(", which does not match {selector}")));
        }
        let from = publication.node;
        match self.visibility.obstacle(&publication.reading, from, node) {
            Some(it) => Err((Rule::Visible, format!(" from node {from} in spite of scope {it}"))),
            None => Ok(publication),
        }
    }

    fn check_delivery(&mut self, time: Micros, number: SubscriptionNumber, got: Option<Reading>) {
        let Subscription { node, ref selector, ended, .. } = self.subscriptions[number as usize];
        let checked = self.check_content(got, node, selector).map(|it| it.reading.serial);
        let mut report = |rule, why: &str| {
            let delivery = Observation::Delivered(number, got);
            self.violations.add(rule, time, format_args!("at node {node}, {delivery}{why}"));
        };
        let serial = match checked {
            Ok(_) if ended != NEVER => return report(Rule::Matching, " after it has ended"),
            Ok(serial) => serial,
            Err((rule, why)) => return report(rule, &why),
        };
        let publication = &self.publications[serial as usize];
        let subscription = &mut self.subscriptions[number as usize];
        let claims = &mut self.claims[publication.claims()];
        let is_first = match claims.binary_search_by_key(&number, |claim| claim.subscription) {
            Ok(found) => !std::mem::replace(&mut claims[found].is_met, true),
            Err(_) => self.unclaimed.insert((number, serial)),
        };
        let latest = subscription.latest.entry(publication.publisher).or_insert(serial);
        if !is_first {
            report(Rule::Once, " again");
        } else if serial < *latest {
            let why = format!(" after n{latest}, both from node {}", publication.node);
            report(Rule::Ordered, &why);
        }
        *latest = serial.max(*latest);
    }

    /// A lossy link may be on the point of breaking, and hold up every answer until it does.
    fn is_shaky(&self, time: Micros) -> bool {
        self.history.wires.iter().any(|wire| {
            wire.wiring.is_lossy && wire.up.edges().any(|edge| edge + self.terms.repair > time)
        })
    }

    fn check_drained(&mut self, time: Micros) {
        self.drained = Some(time);
        let is_shaky = self.is_shaky(time);
        if !is_shaky {
            self.check_settled(time);
        }
        let history = &self.history;
        // The probes of a session never cease, and each is a brief backlog.
        let since = if self.sessions.is_empty() { time } else { time - self.terms.repair / 2 };
        for node in
            (0..history.nodes()).filter(|&node| history.leave(node, since) > time && !is_shaky)
        {
            let what = format_args!("node {node} has a backlog, though nothing moves any more");
            self.violations.add(Rule::Running, time, what);
        }
        let is_cut_off = |node| history.is_cut_off(node, time);
        for node in 0..history.nodes() {
            if !history.is_active(node, time, time) && !is_cut_off(node) && !is_shaky {
                let what = format_args!("node {node} is not in its scopes in the end");
                self.violations.add(Rule::Admitted, time, what);
            }
        }
        for (number, it) in self.subscriptions.iter().enumerate() {
            if it.acknowledged == NEVER && it.ended == NEVER && !is_cut_off(it.node) && !is_shaky {
                let what = format_args!("s{number} at node {} never comes into force", it.node);
                self.violations.add(Rule::Acknowledged, it.made, what);
            }
        }
    }
}
