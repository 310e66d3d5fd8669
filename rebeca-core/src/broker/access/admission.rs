//! From a link's opening to the greetings: finds out who is there, and tells it its terms.

use crate::access::{ANONYMOUS, Quotas, Trust, Warrant};
use crate::broker::Broker;
use crate::memory::{NIL, mix};
use crate::notification::BrokerId;
use crate::wire::{Fault, Feature, Features, Hello, IdPrefix, Role, Room};

/// Leases would compare the filters that a client has sent with the narrower ones that are stored.
const FOR_CLIENTS: Features = {
    let features = Features(0)
        .with(Feature::Advertisements, true)
        .with(Feature::Tree, true)
        .with(Feature::Scopes, true)
        .with(Feature::Custody, true)
        .with(Feature::Sessions, true);
    #[cfg(feature = "qos")]
    let features = features.with(Feature::Urgent, true);
    #[cfg(feature = "management")]
    let features = features.with(Feature::Management, true);
    features
};

/// A rate is kept by withholding credit, so the window must not hold much more than a second's worth.
fn window(quotas: &Quotas, whole: u32) -> u32 {
    let worth = [quotas.rate.saturating_mul(32), quotas.byte_rate / 2];
    worth.into_iter().filter(|&bytes| bytes > 0).fold(whole, |it, bytes| it.min(bytes.max(1024)))
}

fn room(quotas: &Quotas, whole: Room) -> Room {
    let filters = whole.filters.min(quotas.subscriptions);
    Room { filters, bytes: whole.bytes.min(quotas.filter_bytes), ..whole }
}

impl Broker<'_> {
    pub(super) fn warrant(&self, slot: usize) -> Option<Warrant<'_>> {
        self.access.warrant(&self.links[slot].guard)
    }

    /// Judges a link that starts, by what its transport has proved.
    pub(in crate::broker) fn post_guard(&mut self, slot: usize) {
        let guard = &mut self.links[slot].guard;
        guard.restart();
        let Some(rules) = self.access.rules.as_deref().filter(|_| self.access.is_on) else {
            return;
        };
        match rules.find_identity(&guard.proved) {
            Some(identity) => self.seat(slot, identity, rules.role_of(identity)),
            None if guard.is_trusted_by_default => {}
            None => guard.trust = Trust::None,
        }
        self.routing.ready.insert(slot);
    }

    fn seat(&mut self, slot: usize, identity: u32, role: u32) {
        let fresh = mix(self.seed, self.fresh_number(slot).into());
        let Some(rules) = self.access.rules.as_deref() else { return };
        let guard = &mut self.links[slot].guard;
        (guard.identity, guard.role) = (identity, role);
        guard.trust = if rules.is_broker(role) { Trust::Full } else { Trust::Client };
        if let Some(warrant) = self.access.warrant(guard) {
            (guard.prefix, guard.owes_prefix) = (IdPrefix::of(warrant.identity()), true);
            guard.is_rationed = warrant.quotas().queued_bytes > 0;
            guard.address = mix(fresh, self.id.0);
        }
    }

    /// What the transport has proved goes first.
    pub(super) fn handle_token(&mut self, slot: usize, token: &[u8]) -> Result<(), Fault> {
        if self.links[slot].guard.trust == Trust::None {
            let rules = self.access.rules.as_deref().ok_or(Fault::UnknownToken)?;
            let identity = rules.find_token(token).ok_or(Fault::UnknownToken)?;
            self.seat(slot, identity, rules.role_of(identity));
        }
        Ok(())
    }

    pub(super) fn screen_hello(
        &mut self,
        slot: usize,
        hello: &Hello<'_>,
        extensions: &[u8],
    ) -> Result<(), Fault> {
        let guard = &self.links[slot].guard;
        if guard.trust == Trust::None {
            let role = self.access.rules.as_deref().and_then(|it| it.find_role(ANONYMOUS));
            let fault = if guard.proved.is_empty() { Fault::Anonymous } else { Fault::UnknownName };
            self.seat(slot, NIL, role.ok_or(fault)?);
        }
        let Some(warrant) = self.warrant(slot) else {
            return self.handle_hello(slot, hello, extensions);
        };
        let guard = &self.links[slot].guard;
        let id = BrokerId(guard.prefix.apply(u64::from_le_bytes(hello.id)));
        // A link that this one replaces does not count.
        let others = self.greeted.iter().map(|other| &self.links[other]).filter(|it| {
            (it.guard.trust, it.guard.identity) == (Trust::Client, guard.identity)
                && (it.peer.id != id || it.peer.incarnation == hello.incarnation)
        });
        if hello.role != Role::Leaf {
            return Err(Fault::NoBroker);
        } else if others.count() >= warrant.quotas().links as usize {
            return Err(Fault::TooManyLinks);
        }
        let is_blind = hello.wants_demand && !warrant.sees_demand();
        self.links[slot].guard.is_blind = is_blind;
        let hello = Hello {
            id: id.0.to_le_bytes(),
            offered: hello.offered & u32::from(FOR_CLIENTS.0),
            wants_demand: hello.wants_demand && !is_blind,
            spare_incarnation: self.fresh_number(slot),
            ..*hello
        };
        self.handle_hello(slot, &hello, extensions)
    }

    /// This broker's greeting, as a link's neighbor gets it.
    pub(in crate::broker) fn tailor_hello(&mut self, slot: usize, hello: &mut Hello<'_>) {
        let Some(&quotas) = self.warrant(slot).map(Warrant::quotas) else { return };
        let (window, link) = (window(&quotas, hello.window), &mut self.links[slot]);
        link.inflow.narrow(window);
        #[cfg(feature = "qos")]
        link.express.inflow.narrow(window);
        let offered = hello.offered & u32::from(FOR_CLIENTS.0);
        *hello = Hello { window, offered, room: room(&quotas, hello.room), ..*hello };
    }

    /// A link has been opened in routing.
    pub(in crate::broker) fn open_for_access(&mut self, slot: usize) {
        let Some(warrant) = self.access.warrant(&self.links[slot].guard) else { return };
        let room = room(warrant.quotas(), self.routing.room);
        // The client does not reckon with what narrowing adds.
        let added = room.cost(warrant.receive().code().len() + 4).saturating_mul(room.filters);
        self.routing.set_room(slot, Room { bytes: room.bytes.saturating_add(added), ..room });
        let guard = &mut self.links[slot].guard;
        guard.owes_widen = guard.is_blind;
    }
}
