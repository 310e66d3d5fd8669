//! Decides which links are open in routing, so that those form the minimum spanning tree of whatever
//! is wired. The others are standby. `docs/reference/topology.md` says how the parts fit.
//!
//! It sees only the links on which both greetings offer the feature. Any other is always open.

mod census;
mod edge;
mod forest;
mod frame;
mod gauge;
mod marks;
mod plan;
mod stages;
mod uplinks;

use census::Census;
use edge::{Edge, Gate, Out};
use forest::Forest;
use frame::{Frame, Terms};
use gauge::Gauge;
use marks::Marks;
pub(crate) use marks::{Arrival, Sighting, Way, have_one_source};
use plan::Plan;
pub(crate) use stages::Progress;
use stages::Stages;

use crate::limits::Limits;
use crate::link::Peer;
use crate::memory::{Block, Size, Table, Worklist, grow_to, mix};
use crate::notification::BrokerId;
use crate::time::{Duration, Instant};
use crate::wire::{Fault, Feature, Frames, Role};

/// What the tree needs to know of its broker.
pub(crate) struct Setup {
    pub(crate) id: BrokerId,
    pub(crate) role: Role,
    pub(crate) seed: u64,
    pub(crate) ack_timeout: Duration,
    /// It would rather keep a worse tree than drop a notification.
    pub(crate) is_lossless: bool,
    /// How often links are measured, if they are.
    pub(crate) probe_period: Option<Duration>,
}

/// After any `handle_` call, [`advance`](Self::advance) does what has become possible. Then
/// [`poll_changed`](Self::poll_changed) names the links to look at.
pub(crate) struct Topology<'m> {
    id: u64,
    role: Role,
    /// Tells this broker from any other, even one with its id.
    mark: u64,
    ack_timeout: Duration,
    is_lossless: bool,
    links_so_far: u32,
    edges: Table<'m, Edge>,
    /// The links to transit brokers.
    peers: Worklist<'m>,
    /// The links to leaves that have a choice, and so want to know the label.
    watchers: Worklist<'m>,
    changed: Worklist<'m>,
    /// The links that may have become or ceased to be standby.
    untold: Worklist<'m>,
    /// Something has happened that `advance` has not seen.
    is_stale: bool,
    forest: Forest,
    plan: Plan,
    stages: Stages,
    census: Census,
    gauge: Option<Gauge>,
    pub(crate) marks: Marks<'m>,
}

impl<'m> Topology<'m> {
    pub(crate) fn size(limits: &Limits) -> Size {
        Size::table::<Edge>(limits.links)
            + Worklist::size(limits.links).times(4)
            + Marks::size(limits.origins)
    }

    pub(crate) fn new(block: &mut Block<'m>, limits: &Limits, setup: &Setup, now: Instant) -> Self {
        let period = setup.probe_period.filter(|_| setup.role == Role::Transit);
        Self {
            id: setup.id.0,
            role: setup.role,
            mark: mix(mix(setup.seed, 0), setup.id.0),
            ack_timeout: setup.ack_timeout,
            is_lossless: setup.is_lossless,
            links_so_far: 0,
            edges: block.table(limits.links),
            peers: Worklist::new(block, limits.links),
            watchers: Worklist::new(block, limits.links),
            changed: Worklist::new(block, limits.links),
            untold: Worklist::new(block, limits.links),
            is_stale: false,
            forest: Forest::default(),
            plan: Plan::default(),
            stages: Stages::default(),
            census: Census::default(),
            gauge: period.map(|period| Gauge::new(period, now)),
            marks: Marks::new(block, limits.origins, setup.seed),
        }
    }

    fn peers(&self) -> impl Iterator<Item = (usize, &Edge)> {
        self.peers.iter().map(|slot| (slot, &self.edges[slot]))
    }

    fn for_each_peer(&mut self, mut act: impl FnMut(&mut Self, usize)) {
        let mut next = self.peers.first();
        while let Some(slot) = next {
            next = self.peers.after(slot);
            act(self, slot);
        }
    }

    /// Takes a link that has been greeted. `cost` is 0 if none is configured here.
    pub(crate) fn add(&mut self, slot: usize, peer: &Peer, cost: u32) {
        if self.links_so_far == 0 {
            // Two brokers that were set up alike still differ in whom they meet, and when.
            let words = [peer.id.0, peer.incarnation.into(), peer.clock_offset as u64];
            self.mark = words.into_iter().fold(self.mark, mix);
            self.mint(0);
        }
        self.links_so_far = self.links_so_far.saturating_add(1);
        grow_to(self.edges, slot);
        let edge = &mut self.edges[slot];
        *edge = Edge::new(peer.id.0, Terms { cost, factor: 0, ordinal: self.links_so_far - 1 });
        if peer.role == Role::Leaf {
            (edge.is_to_leaf, edge.gate) = (true, Gate::Open);
            return;
        }
        if self.role == Role::Transit {
            edge.is_talking = true;
            if self.gauge.is_some() {
                (edge.gauge.owes_probe, edge.terms.factor) = (true, gauge::UNMEASURED);
            }
        } else if self.peers.is_empty() {
            edge.gate = Gate::Open;
        } else {
            // The broker has opened it at once, as it does for every leaf.
            edge.is_talking = true;
            self.close(slot);
        }
        self.peers.insert(slot);
        self.is_stale = true;
    }

    /// Forgets a link that has ended.
    pub(crate) fn remove(&mut self, slot: usize) {
        self.set_gate(slot, Gate::Closed);
        if self.edges[slot].plan.is_member {
            self.plan.note_change();
        }
        self.is_stale |= self.peers.contains(slot);
        for list in [&mut self.peers, &mut self.watchers, &mut self.changed, &mut self.untold] {
            list.remove(slot);
        }
        self.plan.leader.take_if(|leader| *leader == slot);
    }

    pub(crate) fn handle_frame(
        &mut self,
        slot: usize,
        frame: Frame,
        now: Instant,
        is_own_leaf: impl Fn(u64) -> bool,
    ) -> Result<(), Fault> {
        let edge = &mut self.edges[slot];
        edge.is_talking = true;
        self.is_stale |= !edge.is_to_leaf;
        match frame {
            Frame::Terms(terms) => {
                edge.heard_terms = Some(terms);
                match edge.is_to_leaf {
                    true => self.watchers.insert(slot),
                    false => self.plan.note_change(),
                }
            }
            _ if edge.heard_terms.is_none() => return Err(Fault::Malformed),
            Frame::Stance(stance) => self.handle_stance(slot, stance),
            Frame::Join(label) => self.handle_join(slot, label)?,
            Frame::Close => self.handle_close(slot)?,
            _ if edge.is_to_leaf || self.role == Role::Leaf => return Err(Fault::Malformed),
            Frame::Accept | Frame::Refuse => self.handle_answer(slot, frame == Frame::Accept)?,
            Frame::Root => self.handle_root(slot),
            Frame::Say(say) => self.handle_say(slot, say),
            Frame::Probe(busiest) => self.handle_probe(slot, &busiest, is_own_leaf),
            Frame::Reply => self.handle_reply(slot, now),
            Frame::Recount
            | Frame::Count { .. }
            | Frame::Ids { .. }
            | Frame::More
            | Frame::Conflict { .. } => self.handle_census(slot, frame),
        }
        Ok(())
    }

    /// The neighbor's table has come over an open link.
    pub(crate) fn handle_sync(&mut self, slot: usize) {
        if core::mem::take(&mut self.edges[slot].is_standby) {
            self.untold.insert(slot);
        }
    }

    /// The neighbor has confirmed our table.
    pub(crate) fn handle_synced(&mut self, slot: usize) {
        let edge = &mut self.edges[slot];
        self.is_stale |= !core::mem::replace(&mut edge.is_confirmed, true) && !edge.is_to_leaf;
    }

    /// A notification has come from a transit neighbor.
    #[inline]
    pub(crate) fn handle_notification(&mut self, origin: BrokerId) {
        if let Some(gauge) = &mut self.gauge {
            gauge.note(origin.0);
        }
    }

    pub(crate) fn handle_timeout(&mut self, now: Instant) {
        self.is_stale |= self.deadline() <= now;
    }

    fn note_standby(&mut self, slot: usize) {
        let edge = &mut self.edges[slot];
        if !core::mem::replace(&mut edge.is_standby, true) {
            self.untold.insert(slot);
            self.changed.insert(slot);
        }
    }

    #[inline]
    pub(crate) fn needs_advancing(&self) -> bool {
        self.is_stale || self.needs_progress()
    }

    /// Does what has become possible. A stage that [needs progress](Self::needs_progress) cannot
    /// end without it.
    pub(crate) fn advance(&mut self, progress: Option<Progress>, now: Instant) {
        if !self.is_stale {
            self.carry_out(progress, now);
        }
        let has_news = self.is_stale;
        while core::mem::take(&mut self.is_stale) {
            if self.role == Role::Leaf {
                self.choose_uplinks(now);
                continue;
            }
            self.search(now);
            self.carry_out(None, now);
            self.grow();
            self.is_stale |= self.suspects_cycle();
            self.count(now);
            self.probe(now);
        }
        if has_news {
            let is_relabeled = self.forest.take_relabeling();
            for slot in self.peers.iter().chain(self.watchers.iter().take_while(|_| is_relabeled)) {
                self.changed.insert(slot);
            }
        }
    }

    pub(crate) fn deadline(&self) -> Instant {
        let own = [
            self.stages.deadline,
            self.stages.paused_until,
            self.stages.retries_at,
            self.census.starts_at,
            self.gauge.as_ref().map(|gauge| gauge.next_probe),
        ];
        let all = own.into_iter().chain(self.peers().map(|(_, edge)| edge.opens_at));
        all.flatten().min().unwrap_or(Instant::NEVER)
    }

    /// A link that may have been opened or closed, or have something to transmit.
    pub(crate) fn poll_changed(&mut self) -> Option<usize> {
        self.changed.pop()
    }

    /// A link that has become standby, or active again.
    pub(crate) fn poll_standby(&mut self) -> Option<(usize, bool)> {
        loop {
            let slot = self.untold.pop()?;
            let edge = &mut self.edges[slot];
            if core::mem::replace(&mut edge.told_standby, edge.is_standby) != edge.is_standby {
                return Some((slot, edge.is_standby));
            }
        }
    }

    pub(crate) fn has_news(&self) -> bool {
        !self.untold.is_empty() || self.census.is_untold
    }

    pub(crate) fn is_open(&self, slot: usize) -> bool {
        self.edges[slot].is_open()
    }

    pub(crate) fn is_standby(&self, slot: usize) -> bool {
        self.edges[slot].is_standby
    }

    pub(crate) fn cost(&self, slot: usize) -> u32 {
        self.edges[slot].cost()
    }

    /// Whether no plan is being made or carried out.
    #[inline]
    pub(crate) fn is_settled(&self) -> bool {
        self.plan.is_settled()
    }

    /// Writes what the neighbor has to know. False if there was no room for all of it.
    pub(crate) fn write(&mut self, slot: usize, frames: &mut Frames<'_, '_>, now: Instant) -> bool {
        self.offer(slot, now, &mut |frame| frames.send_for(Feature::Tree, &frame).then_some(()))
            .is_some()
    }

    /// Whether `write` has anything.
    pub(crate) fn has_frames(&mut self, slot: usize, now: Instant) -> bool {
        self.offer(slot, now, &mut |_| None).is_none()
    }

    fn offer(&mut self, slot: usize, now: Instant, out: Out<'_>) -> Option<()> {
        if !self.edges[slot].is_talking {
            return Some(());
        }
        let (stance, is_to_parent) = (self.stance(slot), self.forest.parent == Some(slot));
        self.edges[slot].write(stance, is_to_parent, out)?;
        self.write_say(slot, out)?;
        self.write_census(slot, out)?;
        self.write_gauge(slot, now, out)
    }
}
