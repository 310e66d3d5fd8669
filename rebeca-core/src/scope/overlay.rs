//! What neighbors tell each other of scopes, from which overlays follow.
//!
//! Within its parent's overlay, each side of a link says whether it has a member or an owner of a
//! scope. Where both do, the link is in that scope's overlay. No broker knows more than its own links,
//! and a tree that has changed finds its overlays as a new one does.

use super::claims::Offer;
use super::definition::Definition;
use super::directory::{CLAIMED, HEARD, NEWS, OWED, STALE, TOLD};
use super::frame::{Frame, Pen};
use super::refusal::{self, Refusal, RefusalCause};
use super::{Kind, OWN, Party, ScopeId, Scopes};
use crate::memory::{NIL, grow_to};
use crate::notification::{BrokerId, Text};
use crate::wire::{Fault, Frames, Name, read_content};

impl Scopes<'_> {
    /// A link is open in routing.
    pub(crate) fn open(&mut self, party: usize, kind: Kind, name: Text<'_>, max_frame: usize) {
        grow_to(self.parties, party);
        self.dismiss(party);
        let name = Name::new(name);
        self.parties[party] = Party { kind, is_open: true, name, max_frame, ..Party::default() };
        match kind {
            Kind::Component { .. } => self.welcome(party),
            Kind::Host { .. } => self.greet_host(party),
            _ => {}
        }
        if self.is_at_work {
            self.tell(party);
        }
    }

    /// It is closed. A component stays in its scopes until what it has published has gone on.
    pub(crate) fn close(&mut self, party: usize) {
        self.parties[party].is_open = false;
        for list in [&mut self.untold, &mut self.ready, &mut self.outdated] {
            list.remove(party);
        }
        match self.kind(party) {
            Kind::Component { .. } if self.is_at_work => self.unassessed.insert(party),
            Kind::Component { .. } => {}
            _ if !self.is_at_work => self.parties[party].kind = Kind::Outside,
            Kind::Host { .. } => self.lose_host(party),
            _ => self.dismiss(party),
        }
    }

    /// Frees all that is held for a party.
    pub(super) fn dismiss(&mut self, party: usize) {
        let is_component = matches!(self.kind(party), Kind::Component { .. });
        for slot in 0..self.directory.scopes.end() {
            if self.directory.scopes.get(slot).is_some() {
                self.disclaim(slot, party, is_component);
            }
        }
        #[cfg(feature = "components")]
        self.release_petitions(&|petition| petition.party == party);
        self.drop_petitions(|petition| petition.party == party);
        self.evict(party);
        self.clear_column(party, u8::MAX);
        for list in [&mut self.untold, &mut self.ready, &mut self.unassessed, &mut self.awaiting] {
            list.remove(party);
        }
        if !is_component {
            self.parties[party].kind = Kind::Outside;
        }
    }

    /// Takes the content of a frame. `sender` is the neighbor, and `wall` the time for its claims.
    pub(crate) fn handle_frame(
        &mut self,
        party: usize,
        content: &[u8],
        (sender, wall): (BrokerId, i64),
    ) -> Result<(), Fault> {
        self.is_at_work = true;
        let find = |this: &Self, scope| this.directory.find(ScopeId::from_bytes(scope));
        match (self.kind(party), read_content(content)?) {
            (Kind::Peer, Frame::Claim { since, owner, bar, definition }) => {
                let owner = BrokerId(u64::from_le_bytes(owner));
                self.handle_claim(
                    party,
                    Offer { since, owner, definition, bar, is_declared: false },
                )?;
            }
            (Kind::Component { .. }, Frame::Claim { definition, .. }) => {
                let offer =
                    Offer { since: wall, owner: sender, definition, bar: &[], is_declared: false };
                self.handle_claim(party, offer)?;
            }
            (
                kind @ (Kind::Peer | Kind::Component { .. }),
                Frame::Disclaim { scope, is_closed },
            ) => {
                let is_closed = is_closed || kind != Kind::Peer;
                find(self, scope).and_then(|slot| self.disclaim(slot, party, is_closed));
            }
            (Kind::Peer, Frame::Presence { scope, is_present }) => {
                match self.directory.intern(ScopeId::from_bytes(scope)) {
                    Some(slot) => self.mark(slot, party, HEARD, is_present),
                    None if is_present => self.note_shortage(party),
                    None => {}
                }
            }
            (Kind::Component { .. }, Frame::Request { serial, is_first, request }) => {
                super::Request::check(request).ok_or(Fault::Malformed)?;
                self.handle_request(party, serial, is_first, request);
            }
            (Kind::Peer | Kind::Host { .. }, Frame::Ask { ticket, scope, applicant }) => {
                self.handle_ask(party, ticket, find(self, scope), applicant)?;
            }
            #[cfg(feature = "components")]
            (Kind::Peer | Kind::Host { .. }, Frame::Left { ticket }) => {
                self.release_petitions(&|it| {
                    !it.is_local && (it.party, it.theirs) == (party, ticket)
                });
            }
            (Kind::Peer | Kind::Component { .. }, Frame::Answer { ticket, refusal }) => {
                self.handle_answer(party, ticket, refusal);
            }
            (Kind::Peer | Kind::Component { .. } | Kind::Host { .. }, Frame::Repeat) => {
                self.handle_repeat(party);
            }
            (Kind::Host { .. }, frame) => self.handle_host_frame(party, frame)?,
            // Two leaves.
            (Kind::Outside, _) => {}
            _ => return Err(Fault::Malformed),
        }
        Ok(())
    }

    fn handle_claim(&mut self, party: usize, offer: Offer<'_>) -> Result<(), Fault> {
        let can_apply = Definition::check(offer.definition).ok_or(Fault::Malformed)?;
        let (path, buffer) =
            (Definition::read(offer.definition).path, &mut [0; refusal::MOST_BYTES]);
        let is_peer = self.kind(party) == Kind::Peer;
        let mut offer = offer;
        if !can_apply {
            let bar = Refusal {
                broker: self.setup.name.text(),
                ..Refusal::new(RefusalCause::Unsupported, path)
            };
            offer.definition = Definition::stub(offer.definition);
            offer.bar = if offer.bar.is_empty() { bar.encode(buffer) } else { offer.bar };
        }
        let id = ScopeId::of_text(path);
        let mut stored = (is_peer || can_apply).then(|| self.claim(party, &offer)).flatten();
        // An earlier definition must not stay in force here alone, and its room may do for this one.
        if let (None, true, Some(slot)) = (stored, is_peer, self.directory.find(id))
            && self.disclaim(slot, party, true).is_some()
        {
            stored = self.claim(party, &offer);
        }
        match stored {
            Some(slot) if is_peer && offer.bar.is_empty() => self.mark(slot, party, HEARD, true),
            Some(_) => {}
            None if is_peer => self.note_overflow(party, id, Name::new(path)),
            None => {
                let cause = if can_apply { RefusalCause::Full } else { RefusalCause::Unsupported };
                self.parties[party].overflowed = Some((id, cause));
                if can_apply {
                    self.note_shortage(party);
                }
                self.tell(party);
            }
        }
        Ok(())
    }

    /// Writes what a party has to be told. `is_drained` says that no notification here has yet to be
    /// sent to it. Gives how many frames that took, and whether there was room for all.
    pub(crate) fn write(
        &mut self,
        party: usize,
        frames: &mut Frames<'_, '_>,
        is_drained: bool,
    ) -> (u32, bool) {
        if !self.untold.contains(party) {
            self.parties[party].has_written = true;
            return (0, true);
        }
        self.untold.remove(party);
        self.ready.remove(party);
        let pen = &mut Pen { frames, max_frame: self.parties[party].max_frame, count: 0 };
        let written = match self.kind(party) {
            Kind::Peer => self.write_to_peer(party, pen, is_drained),
            Kind::Host { is_aware: true } => self
                .write_request(party, pen, is_drained)
                .and_then(|()| self.write_scopes(party, pen, is_drained)),
            Kind::Component { is_aware: true } => self.write_to_component(party, pen),
            _ => return (0, true),
        };
        let written = written.and_then(|()| self.write_petitions(party, pen));
        let is_done = written.and_then(|()| self.write_repeat(party, pen)).is_some();
        if !is_done {
            self.untold.insert(party);
        }
        self.parties[party].has_written |= is_done;
        (pen.count, is_done)
    }

    /// An overlay that has grown makes subscopes visible, which the neighbor may be waiting for.
    fn write_to_peer(
        &mut self,
        party: usize,
        pen: &mut Pen<'_, '_, '_>,
        is_drained: bool,
    ) -> Option<()> {
        self.write_scopes(party, pen, is_drained)?;
        while self.ready.contains(party) {
            self.ready.remove(party);
            self.write_scopes(party, pen, is_drained)?;
        }
        Some(())
    }

    /// Withdrawals wait for the notifications, which need the overlay that they were sent into.
    fn write_scopes(
        &mut self,
        party: usize,
        pen: &mut Pen<'_, '_, '_>,
        is_drained: bool,
    ) -> Option<()> {
        for slot in 0..self.directory.scopes.end() {
            let Some(scope) = self.directory.scopes.get(slot) else { continue };
            let has = |flag| self.directory.has(slot, party, flag);
            let is_visible = !self.is_transit()
                || scope.parent == NIL
                || self.directory.is_in_overlay(scope.parent, party);
            let is_claimed = is_visible && self.leader(slot, party).is_some();
            let is_present = is_visible
                && self.is_transit()
                && scope.is_usable()
                && (scope.pins > 0 || scope.heard > has(HEARD).into());
            let (id, is_closed, was_claimed) =
                (scope.id.bytes(), scope.definition.is_none(), has(CLAIMED));
            if is_claimed && (has(NEWS) || !was_claimed) {
                let says_presence = self.write_claim(slot, party, pen)?;
                self.mark(slot, party, CLAIMED | (TOLD * u8::from(says_presence)), true);
                self.mark(slot, party, NEWS | (OWED * u8::from(says_presence)), false);
            }
            let was_present = self.directory.has(slot, party, TOLD);
            if !is_drained && (was_claimed && !is_claimed || was_present && !is_present) {
                self.untold.insert(party);
                continue;
            }
            if was_claimed && !is_claimed {
                pen.send(&Frame::Disclaim { scope: id, is_closed })?;
                self.mark(slot, party, CLAIMED, false);
            }
            if is_present != was_present || is_present && self.directory.has(slot, party, OWED) {
                pen.send(&Frame::Presence { scope: id, is_present })?;
                self.mark(slot, party, TOLD, is_present);
                self.mark(slot, party, OWED, false);
            }
        }
        Some(())
    }

    /// True if that said that this side is present.
    fn write_claim(&self, slot: u32, party: usize, pen: &mut Pen<'_, '_, '_>) -> Option<bool> {
        let Some(claim) = self.leader(slot, party) else { return Some(false) };
        let (since, owner) = (claim.since, claim.owner.0.to_le_bytes());
        let passed = claim.refusal.as_deref().filter(|_| !claim.is_local);
        let mut bar = passed.or(self.directory.scopes[slot].bar.as_deref()).and_then(Refusal::read);
        let whole = Frame::Claim { since, owner, bar: &[], definition: &claim.definition };
        if bar.is_none() && pen.fits(&whole) {
            return pen.send(&whole).map(|()| self.is_transit());
        }
        let (definition, buffer) =
            (Definition::stub(&claim.definition), &mut [0; refusal::MOST_BYTES]);
        let broker = self.parties[party].name.text();
        let bar = bar.get_or_insert(Refusal {
            broker,
            ..Refusal::new(RefusalCause::Unsupported, Text(&[]))
        });
        let room = pen.max_frame.saturating_sub(definition.len() + 24).min(buffer.len());
        let bar = Refusal { scope: Text(&[]), ..*bar }.encode(&mut buffer[..room]);
        // A neighbor that cannot even take its path does not hear of it.
        match bar.is_empty() {
            true => Some(false),
            false => pen.send(&Frame::Claim { since, owner, bar, definition }).map(|()| false),
        }
    }

    /// The filters that the party has are as they should be.
    pub(crate) fn note_recast(&mut self, party: usize) {
        if party != OWN
            && !self.outdated.contains(party)
            && self.parties[party].stale.take().is_some()
        {
            if core::mem::take(&mut self.parties[party].stale_bits) != 0 {
                self.clear_column(party, STALE);
            }
            if self.parties[party].member.is_untold {
                self.tell(party);
            }
        }
    }

    /// The party has sent a filter that stands for others.
    pub(crate) fn note_blurred(&mut self, party: usize) {
        self.parties[party].has_blurred = true;
    }
}
