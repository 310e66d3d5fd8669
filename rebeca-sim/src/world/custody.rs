//! A node's store, and what becomes of its reliable notifications.

use std::collections::VecDeque;

use rebeca_core::{Role, Store};

use super::agenda::Action;
use super::disk::Disk;
use super::{Halt, World};
use crate::observation::{NodeId, Observation, Publisher};
use crate::time::SECOND;
use crate::workload::Reading;

/// What a wall clock shows at the start of a run, if it is right.
const EPOCH: u64 = 1_800_000_000 * SECOND;

/// What a node has in a run with sessions or reliable notifications. It outlasts the node's lives.
pub(super) struct Custodian {
    disk: Option<Disk>,
    /// Its reliable notifications outlast a crash, and so does their order.
    keeps_outbox: bool,
    has_wall_time: bool,
    publisher: Option<Publisher>,
    /// The sequence number and the serial of each that is not safe, and how many of them are stored.
    pending: VecDeque<(u64, u32)>,
    stored: usize,
    /// A commit has ended, and the broker has not been told.
    pub(super) has_news: bool,
}

impl World<'_> {
    /// Gives a node that has just started its store.
    pub(super) fn mount(&mut self, id: NodeId) -> Result<(), Halt> {
        let (node, now) = (&mut self.nodes[id], self.recorder.now);
        let custodian = node.custodian.get_or_insert_with(|| {
            let is_durable = *node.random.pick(&node.settings.is_durable);
            let capacity = *node.random.pick(&node.settings.capacity);
            let has_disk = is_durable || node.role == Role::Transit;
            Box::new(Custodian {
                disk: has_disk.then(|| Disk::new(is_durable, capacity)),
                keeps_outbox: is_durable && node.role == Role::Leaf,
                has_wall_time: *node.random.pick(&node.settings.has_wall_time),
                publisher: None,
                pending: VecDeque::new(),
                stored: 0,
                has_news: false,
            })
        });
        let housing = &mut node.life.as_mut().expect("it has started").housing;
        if custodian.has_wall_time {
            let error = node.random.within(0..=SECOND);
            housing.broker().set_wall_time((EPOCH + now + error) as i64);
        }
        let Some(disk) = custodian.disk.clone() else { return Ok(()) };
        #[cfg(test)]
        {
            disk.platter().forgotten = self.forgotten;
        }
        housing.set_store(disk).map_err(|error| Halt::unfit(id, error))?;
        let last = housing.broker().custody().published;
        custodian.pending.retain(|&(sequence, _)| sequence <= last);
        custodian.stored = custodian.stored.min(custodian.pending.len());
        self.broker(id);
        Ok(())
    }

    pub(super) fn require_durable_broker(&self) -> Result<(), Halt> {
        let mut disks = self.nodes.iter().filter_map(|it| it.custodian.as_ref()?.disk.as_ref());
        let why = "no broker has drawn a durable store: give one store = \"durable\"";
        disks.any(Disk::is_durable).then_some(()).ok_or_else(|| Halt::Unfit(why.into()))
    }

    /// Cuts the power of a node that is about to end.
    pub(super) fn unmount(&mut self, id: NodeId) {
        self.note_custody(id);
        let node = &mut self.nodes[id];
        let Some(custodian) = &mut node.custodian else { return };
        custodian.disk.iter().for_each(|disk| disk.crash(node.random.chance(0.5)));
        if !custodian.keeps_outbox {
            (custodian.publisher, custodian.pending, custodian.stored) = Default::default();
        }
        self.recorder.observe(Observation::Stopped(id));
    }

    /// Whether a node's store holds notifications that are not safe.
    pub(super) fn has_stored(&self, id: NodeId) -> bool {
        self.nodes[id].custodian.as_ref().is_some_and(|it| it.stored > 0)
    }

    pub(super) fn plan_commit(&mut self, id: NodeId) {
        let node = &mut self.nodes[id];
        if node.custodian.as_ref().and_then(|it| it.disk.as_ref()).is_some_and(Disk::has_begun) {
            let end = self.recorder.now + node.random.within(node.settings.commit.clone());
            self.agenda.plan(end, Action::Committed(id, node.life().publisher));
        }
    }

    /// Ends a commit, unless the life that has begun it is over.
    pub(super) fn complete_commit(&mut self, id: NodeId, life: Publisher) {
        let node = &mut self.nodes[id];
        let is_alive = node.life.as_ref().is_some_and(|it| it.publisher == life);
        if let Some(custodian) = node.custodian.as_mut().filter(|_| is_alive) {
            custodian.disk.iter().for_each(Disk::complete);
            custodian.has_news = true;
            if node.is_active() {
                self.broker(id);
            }
        }
    }

    pub(super) fn note_entrusted(&mut self, id: NodeId, sequence: u64, reading: Reading) {
        let custodian = self.nodes[id].custodian.as_mut().expect("the run has stores");
        let publisher = *custodian.publisher.get_or_insert_with(|| {
            self.lives += 1;
            Publisher(self.lives)
        });
        custodian.pending.push_back((sequence, reading.serial));
        self.recorder.observe(Observation::Entrusted(id, publisher, reading));
    }

    pub(super) fn note_custody(&mut self, id: NodeId) {
        let node = &mut self.nodes[id];
        let custody = node.life().broker().custody();
        let Some(Custodian { pending, stored, .. }) = node.custodian.as_deref_mut() else { return };
        while let Some(&(_, serial)) = pending.front().filter(|it| it.0 <= custody.safe) {
            pending.pop_front();
            *stored = stored.saturating_sub(1);
            self.recorder.observe(Observation::Safe(serial));
        }
        while let Some(&(_, serial)) = pending.get(*stored).filter(|it| it.0 <= custody.stored) {
            *stored += 1;
            self.recorder.observe(Observation::Stored(serial));
        }
        if let Some(hindrance) = custody.hindrance {
            self.recorder.note(format!("node {id} is hindered: {hindrance}"));
        }
    }
}
