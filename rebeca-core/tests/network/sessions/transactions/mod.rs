//! Transactions, and the couplings between them.

#[cfg(feature = "concepts")]
mod concepts;
mod consuming;
mod couplings;
mod crashes;
mod format;
mod limits;
mod producing;
#[cfg(all(feature = "access", feature = "qos", feature = "advertisements"))]
mod roles;
#[cfg(feature = "patterns")]
mod rules;
mod voting;

use rebeca_core::transaction::{
    Backward, Cause, Consumption, Context, Coupling, Error, Forward, Production, State,
    TransactionId, Visibility,
};
use rebeca_core::*;

use super::disk::Disk;
use super::site::{Site, settings};
use crate::net::NodeId;
use crate::node::{filter, with, x_of};

fn party(name: &'static str) -> Config<'static> {
    with(settings(name, Role::Leaf), |it| {
        let limits = &mut it.limits;
        (limits.transactions, limits.transaction_items, limits.transaction_bytes) = (8, 32, 8192);
        it.transaction_timeout = Duration::from_secs(3);
    })
}

/// A broker with a store, which does not wait long for neighbors.
fn start() -> (Site, NodeId) {
    let mut site = Site::default();
    let config =
        with(settings("home", Role::Transit), |it| it.ack_timeout = Duration::from_millis(50));
    let home = site.join(config, Some(Disk::durable()));
    (site, home)
}

fn reacting(context: Context) -> Coupling {
    with(Coupling::default(), |it| (it.context, it.consumption) = (context, Consumption::Atomic))
}

fn seeing(visibility: Visibility) -> Coupling {
    with(Coupling::default(), |it| it.visibility = visibility)
}

fn depending(forward: Forward) -> Coupling {
    with(reacting(Context::Separate), |it| it.forward = forward)
}

fn coupled(coupling: Coupling) -> SessionOptions<'static> {
    with(SessionOptions::default(), |it| it.coupling = Some(coupling))
}

/// A session with a queue of its own.
#[derive(Clone, Copy)]
struct Seat {
    node: NodeId,
    id: SubscriptionId,
}

/// A transaction at a node.
#[derive(Clone, Copy)]
struct Work {
    node: NodeId,
    id: TransactionId,
}

impl Site {
    fn party(&mut self, name: &'static str, at: NodeId) -> NodeId {
        self.client_with(party(name), Some(Disk::durable()), at)
    }

    fn sit(&mut self, node: NodeId, name: &str, text: &str, options: SessionOptions<'_>) -> Seat {
        let own = with(SubscribeOptions::default(), |it| it.own_queue = true);
        let id = self[node].broker.open_session(name, Some(filter(text)), &options, own).unwrap();
        Seat { node, id }
    }

    fn couple(&mut self, node: NodeId, name: &str, text: &str, coupling: Coupling) -> Seat {
        let seat = self.sit(node, name, text, coupled(coupling));
        self.until(|site| site.state(node, seat.id) == SessionState::Open);
        seat
    }

    /// The next delivery, which is not completed yet.
    fn look(&mut self, seat: Seat) -> Option<(i64, Receipt)> {
        let delivery = self[seat.node].broker.poll_delivery(QueueId::Own(seat.id)).unwrap()?;
        Some((x_of(&delivery.notification), delivery.receipt.unwrap()))
    }

    fn complete(&mut self, seat: Seat) {
        self[seat.node].broker.complete_delivery(QueueId::Own(seat.id)).unwrap();
    }

    fn fetch(&mut self, seat: Seat) -> Option<(i64, Receipt)> {
        self.look(seat).inspect(|_| self.complete(seat))
    }

    /// All that comes in a while.
    fn take_all(&mut self, seat: Seat) -> (Vec<i64>, Vec<Receipt>) {
        let mut all = Vec::new();
        for _ in 0..40 {
            self.step();
            all.extend(std::iter::from_fn(|| self.fetch(seat)));
        }
        all.into_iter().unzip()
    }

    fn begin(&mut self, node: NodeId) -> Work {
        Work { node, id: self[node].broker.begin(None).unwrap() }
    }

    fn try_put(&mut self, work: Work, x: i64, production: Production) -> Result<(), Error> {
        self[work.node].broker.publish_in(work.id, [Attribute::new("x", x)], &[], production)
    }

    fn put(&mut self, work: Work, x: i64) {
        self.try_put(work, x, Production::Transactional).unwrap();
    }

    /// A new transaction with these independent notifications.
    fn trigger(&mut self, node: NodeId, values: &[i64]) -> Work {
        let work = self.begin(node);
        values.iter().for_each(|&x| self.try_put(work, x, Production::Independent).unwrap());
        work
    }

    fn react(&mut self, seat: Seat, receipt: &Receipt) -> Work {
        let work = self.begin(seat.node);
        self[seat.node].broker.react(work.id, seat.id, receipt).unwrap();
        work
    }

    fn commit(&mut self, work: Work) {
        self[work.node].broker.commit(work.id).unwrap();
    }

    fn roll_back(&mut self, work: Work) {
        self[work.node].broker.roll_back(work.id).unwrap();
    }

    fn stage(&self, work: Work) -> State {
        self[work.node].broker.transaction_info(work.id).unwrap().state
    }

    fn fate(&mut self, work: Work) -> State {
        self.until(|site| matches!(site.stage(work), State::Committed | State::RolledBack(_)));
        self.stage(work)
    }

    fn unfinished(&self, node: NodeId) -> Vec<(Work, State)> {
        let all = self[node].broker.transactions_after(TransactionId(0));
        all.map(|it| (Work { node, id: it.id }, it.state)).collect()
    }

    /// Whether a store holds nothing of transactions, but for its count of runs and its marks.
    fn is_clean(&self, node: NodeId) -> bool {
        let disk = self.disk(node);
        disk.count(11) <= 1 && disk.count(12) + disk.count(14) == 0
    }
}
