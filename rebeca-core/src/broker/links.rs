//! The life of a link: opening, greeting, breaking and closing.

use super::routes::CLEARING_STEPS;
use super::{Broker, LimitReached, UnknownId};
use crate::limits::Limit;
use crate::link::{Breakage, Link, LinkId, LinkOptions, LinkState, Outflow, Peer, Source, Wait};
use crate::memory::{mix, push_with};
use crate::port::Medium;
use crate::time::Duration;
use crate::wire::{ALIAS_EXTENSION, Fault, Feature, Features, Hello, Role, find_extension};

impl Broker<'_> {
    /// Starts a link. Its first bytes are ready to transmit.
    pub fn open_link(&mut self, options: LinkOptions) -> Result<LinkId, LimitReached> {
        if options.line.medium != Medium::Stream && self.limits.packet_bytes == 0 {
            return Err(LimitReached(Limit::PacketBytes));
        }
        let slot = self.free_link().ok_or(LimitReached(Limit::Links))?;
        self.slots.note_opening(slot, self.links);
        let nonce = self.fresh_number(slot);
        self.links[slot].port.open(&options.line, self.limits.packet_bytes, nonce);
        #[cfg(any(feature = "management", not(target_os = "none")))]
        {
            self.earlier_traffic = self.earlier_traffic.with(&self.links[slot].counters);
        }
        self.links[slot].open(&options, self.timeout, self.now);
        self.post_guard(slot);
        #[cfg(feature = "strategies")]
        self.routing.choose_for(slot, options.routing);
        self.timers.schedule(self.links[slot].silence_deadline());
        self.routing.ready.insert(slot);
        self.expect_link();
        self.settle();
        Ok(self.link_id(slot))
    }

    /// Starts a link to the leaf of one of the program's components.
    #[cfg(all(feature = "components", feature = "scopes"))]
    pub(crate) fn open_inner_link(&mut self) -> Result<LinkId, LimitReached> {
        let link = self.open_link(LinkOptions {
            #[cfg(feature = "access")]
            is_trusted: true,
            ..LinkOptions::default()
        })?;
        self.links[link.slot()].is_inner = true;
        Ok(link)
    }

    /// Counts what such a leaf has published since the last call as the program's own.
    #[cfg(all(feature = "components", feature = "scopes"))]
    pub(crate) fn count_published_by(&mut self, leaf: &mut Broker<'_>) {
        self.counters.published += core::mem::take(&mut leaf.counters.published);
    }

    /// Ends a link, broken or not, and its id with it. What it has received is still delivered.
    pub fn close_link(&mut self, link: LinkId) -> Result<(), UnknownId> {
        let slot = self.link_slot(link)?;
        self.end_link(slot, None);
        self.slots.note_closed(slot);
        self.seals.close(slot);
        if self.links[slot].inlet.wait == Some(Wait::Reader) {
            self.discard_backlog(slot);
        }
        for list in [&mut self.routing.ready, &mut self.paused, &mut self.noted] {
            list.remove(slot);
        }
        self.clear_links(CLEARING_STEPS);
        self.settle();
        Ok(())
    }

    /// Breaks a link, and tells the neighbor that this broker is stopping. Over a serial line or
    /// datagrams, which have no end of their own, that spares the neighbor its timeout.
    pub fn leave_link(&mut self, link: LinkId) -> Result<(), UnknownId> {
        let slot = self.link_slot(link)?;
        self.break_link(slot, Breakage { fault: Fault::Stopping, by_neighbor: false });
        self.settle();
        Ok(())
    }

    /// Tells a leaf that it is going to have a link, as opening one does. From then on, while it has
    /// none, publishing fails and subscriptions stay pending.
    pub fn expect_link(&mut self) {
        let knew_demand = self.knows_demand();
        self.expects_link = true;
        self.routing.changed |= knew_demand != self.knows_demand();
    }

    pub(super) fn is_cut_off(&self) -> bool {
        self.role == Role::Leaf && self.expects_link && self.has_no_routes()
    }

    #[inline]
    pub(super) fn link_id(&self, slot: usize) -> LinkId {
        LinkId { slot: slot as u32, serial: self.links[slot].serial }
    }

    #[inline]
    pub(super) fn link_slot(&self, id: LinkId) -> Result<usize, UnknownId> {
        let link = self.links.get(id.slot()).filter(|link| link.serial == id.serial);
        link.and_then(|link| link.state).map(|_| id.slot()).ok_or(UnknownId)
    }

    /// A slot that was cleared, else a new one, else one that is still being cleared.
    fn free_link(&mut self) -> Option<usize> {
        let closed = || self.slots.closed(self.links);
        let is_clear = |&slot: &usize| {
            self.links[slot].inlet.wait.is_none()
                && !self.qos.holds(slot + 1)
                && !self.clearing.contains(slot)
        };
        if let Some(slot) = closed().find(is_clear) {
            return Some(slot);
        }
        if !self.links.is_full() {
            self.add_slot();
            return Some(self.links.len() - 1);
        }
        let slot = closed().next()?;
        self.clear_at_once(slot);
        Some(slot)
    }

    #[inline(never)]
    fn add_slot(&mut self) {
        push_with(self.links, || Link::new(&mut self.reserve, &self.limits));
    }

    fn clear_at_once(&mut self, slot: usize) {
        self.discard_backlog(slot);
        self.clear_routes(slot);
    }

    /// Starts a link that has ended, or has not been greeted, over again under the same id.
    pub(super) fn restart_link(&mut self, slot: usize) {
        self.clear_at_once(slot);
        self.seals.restart(slot);
        self.links[slot].restart(self.timeout, self.now);
        self.post_guard(slot);
        self.timers.schedule(self.links[slot].silence_deadline());
    }

    /// A number that is unlikely to have been given before, as far as that goes without randomness.
    pub(super) fn fresh_number(&self, slot: usize) -> u32 {
        let words = [
            self.id.0,
            self.incarnation.into(),
            self.now.as_micros(),
            self.link_id(slot).to_bits(),
        ];
        (words.into_iter().fold(self.seed, mix) as u32).max(1)
    }

    /// The features that greetings offer.
    pub(super) fn offered(&self) -> Features {
        let (is_leaf, has_keeper) = (self.role == Role::Leaf, self.sessions.has_keeper());
        let offered = self.routing.offered();
        #[cfg(feature = "qos")]
        let offered = offered.with(Feature::Urgent, self.limits.urgent_bytes > 0);
        #[cfg(feature = "management")]
        let offered = offered.with(Feature::Management, true);
        offered
            .with(Feature::Tree, cfg!(feature = "topology"))
            .with(Feature::Scopes, self.scoping.is_offered())
            .with(Feature::Custody, has_keeper || (is_leaf && self.custodian.is_offered()))
            .with(Feature::Sessions, has_keeper || (is_leaf && self.sessions.is_on()))
    }

    #[cfg_attr(target_os = "none", inline(never))]
    pub(super) fn handle_hello(
        &mut self,
        slot: usize,
        hello: &Hello<'_>,
        extensions: &[u8],
    ) -> Result<(), Fault> {
        let mut peer = Peer::from_hello(hello, self.offered(), self.now)?;
        if peer.id == self.id {
            return Err(Fault::SameId);
        }
        self.replace_earlier_links(slot, &peer)?;
        self.slots.note_greeting(slot, peer.id);
        if self.incarnation == 0 {
            self.incarnation = hello.spare_incarnation;
        }
        let link = &mut self.links[slot];
        let offered = find_extension(extensions, ALIAS_EXTENSION)
            .and_then(|mut content| content.take::<u32>());
        let alias_bytes = offered.filter(|_| link.is_narrow()).unwrap_or(0) as usize;
        link.aliases_in.reset(alias_bytes);
        link.aliases_out.reset(alias_bytes);
        // Acknowledgements answer every heartbeat here, so the more patient side sets the pace.
        if link.port.is_in_use() {
            link.timeout = link.timeout.max(peer.timeout);
            peer.timeout = link.timeout;
        }
        link.outflow = Outflow::new(hello.window);
        #[cfg(feature = "qos")]
        {
            link.express.outflow = Outflow::new(hello.window);
        }
        (link.state, link.heard) = (Some(LinkState::Syncing), self.now);
        link.peer = peer;
        self.timers.schedule(link.silence_deadline());
        let patience = self.patience_of(slot);
        self.links[slot].outlet.set_patience(patience, self.now);
        self.schedule_heartbeat(slot);
        self.greeted.insert(slot);
        self.sessions.greet(slot);
        self.join_tree(slot);
        self.routing.ready.insert(slot);
        self.tell_plugins(slot, true);
        Ok(())
    }

    /// Only a last hop gives up on its reader.
    pub(super) fn patience_of(&self, slot: usize) -> Duration {
        let link = &self.links[slot];
        if link.peer.role == Role::Leaf || link.is_slow { self.patience } else { Duration::FOREVER }
    }

    /// A new run of a neighbor replaces its old links. The same run is refused a second one, unless
    /// the tree decides between them.
    fn replace_earlier_links(&mut self, slot: usize, peer: &Peer) -> Result<(), Fault> {
        let mut last = None;
        while let Some(other) = self.slots.near(peer.id, last, self.links) {
            last = Some(other);
            let link = &mut self.links[other];
            if other == slot || link.peer.id != peer.id {
                continue;
            }
            if link.is_greeted()
                && link.peer.incarnation == peer.incarnation
                && peer.incarnation != 0
            {
                // If only the neighbor has seen the old link die, sending on it will show that.
                link.owed.heartbeat = true;
                self.routing.ready.insert(other);
                if self.is_in_tree(other) {
                    continue;
                }
                return Err(Fault::Doubled);
            }
            if link.is_greeted() {
                self.break_link(other, Breakage { fault: Fault::Replaced, by_neighbor: false });
            }
            // The new link would overtake it.
            self.discard_backlog(other);
        }
        Ok(())
    }

    pub(super) fn note_up(&mut self, slot: usize) {
        if self.links[slot].state == Some(LinkState::Syncing) {
            (self.links[slot].state, self.links[slot].untold.up) = (Some(LinkState::Up), true);
            self.noted.insert(slot);
        }
    }

    /// The neighbor's table is complete, as of its last `Sync`.
    pub(super) fn note_in_sync(&mut self, slot: usize) {
        self.note_up(slot);
        self.note_sync_in_tree(slot);
        if self.wants_demand && self.flooded.contains(slot) {
            self.flooded.remove(slot);
            self.routing.changed = true;
        }
    }

    pub(super) fn break_link(&mut self, slot: usize, breakage: Breakage) {
        if self.links[slot].is_live() {
            self.end_link(slot, Some(LinkState::Broken(breakage)));
            self.links[slot].owed.bye = !breakage.by_neighbor;
            self.links[slot].untold.broken = Some(breakage);
            self.noted.insert(slot);
            self.routing.ready.insert(slot);
        }
    }

    fn end_link(&mut self, slot: usize, state: Option<LinkState>) {
        let link = &mut self.links[slot];
        let was_greeted = link.is_greeted();
        link.state = state;
        if !was_greeted {
            return;
        }
        // A subscriber that leaves has lost nothing.
        if link.peer.role == Role::Transit || self.role == Role::Leaf {
            self.counters.unconfirmed_bytes += link.untaken() as u64;
        }
        link.outlet.set_patience(Duration::ZERO, self.now);
        self.is_relieved = true;
        self.greeted.remove(slot);
        self.close_for_management(slot);
        self.leave_tree(slot);
        self.tell_plugins(slot, false);
    }

    /// Gives up what a link has received and could not pass on yet.
    pub(super) fn discard_backlog(&mut self, slot: usize) {
        let inlet = &mut self.links[slot].inlet;
        let held = if inlet.wait.is_some() { inlet.records.held().len() } else { 0 };
        self.counters.discarded_bytes += (held + inlet.backlog.len()) as u64;
        inlet.clear();
        self.stalled.remove(Source::Link(slot).position());
        self.discard_urgent(slot);
    }
}
