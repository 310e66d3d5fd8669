//! A leaf's side: it tells its broker what it is and which scopes it owns, and keeps what it is told.

use super::definition::Definition;
use super::directory::HEARD;
use super::frame::{Frame, Pen};
use super::refusal::{Refusal, RefusalCause};
use super::{Kind, OWN, ScopeId, ScopeSet, Scopes};
use crate::notification::Text;
use crate::wire::{Fault, Name};

impl Scopes<'_> {
    pub(super) fn greet_host(&mut self, party: usize) {
        if self.parties[OWN].member.request.is_some() {
            self.ask_hosts();
        }
        if self.kind(party) == (Kind::Host { is_aware: false }) {
            let buffer = &mut [0; 8];
            let refusal = Refusal::new(RefusalCause::NoScopes, Text(&[])).encode(buffer);
            for claim in 0..self.claims.end() {
                if self.claims.get(claim).is_some() {
                    self.note_standing(claim, Some(refusal));
                }
            }
        }
    }

    /// The request is new, or a broker is.
    pub(super) fn ask_hosts(&mut self) {
        self.is_at_work = true;
        self.note_membership(OWN, false, None);
        for party in 1..self.parties.len() {
            let path = self.request_of(OWN).paths().next();
            match (self.kind(party), path) {
                (Kind::Host { is_aware: true }, _) => {
                    self.parties[party].member.is_untold = true;
                    self.tell(party);
                }
                (Kind::Host { .. }, None) => self.note_membership(OWN, true, None),
                (Kind::Host { .. }, Some(path)) => {
                    let buffer = &mut [0; super::refusal::MOST_BYTES];
                    let refusal = Refusal::new(RefusalCause::NoScopes, path).encode(buffer);
                    self.note_membership(OWN, false, Some(refusal));
                }
                _ => {}
            }
        }
    }

    pub(super) fn lose_host(&mut self, party: usize) {
        self.dismiss(party);
        self.note_scopes();
        match self.parties[OWN].member.request {
            Some(_) => self.ask_hosts(),
            None => self.note_membership(OWN, true, None),
        }
    }

    /// A request does not overtake what was published under the one before it.
    pub(super) fn write_request(
        &mut self,
        party: usize,
        pen: &mut Pen<'_, '_, '_>,
        is_drained: bool,
    ) -> Option<()> {
        let (own, host) = (&self.parties[OWN].member, &self.parties[party].member);
        let (Some(request), true) = (own.request.as_deref(), host.is_untold) else {
            return Some(());
        };
        let is_first = !self.parties[party].has_written;
        if !is_drained && !is_first {
            self.untold.insert(party);
            return Some(());
        }
        let frame = Frame::Request { serial: own.serial, is_first, request };
        if pen.fits(&frame) {
            pen.send(&frame)?;
        } else {
            let path = self.request_of(OWN).paths().next().unwrap_or(Text(&[]));
            let refusal = Refusal {
                broker: self.parties[party].name.text(),
                ..Refusal::new(RefusalCause::Unsupported, path)
            };
            let buffer = &mut [0; super::refusal::MOST_BYTES];
            let refusal = refusal.encode(buffer);
            self.note_membership(OWN, false, Some(refusal));
        }
        self.parties[party].member.is_untold = false;
        Some(())
    }

    pub(super) fn handle_host_frame(
        &mut self,
        party: usize,
        frame: Frame<'_>,
    ) -> Result<(), Fault> {
        match frame {
            Frame::Member { definition } => {
                let can_read = Definition::check(definition).ok_or(Fault::Malformed)?;
                let definition = if can_read { definition } else { Definition::stub(definition) };
                let path = Definition::read(definition).path;
                match self
                    .directory
                    .intern_path(path)
                    .and_then(|it| Some((it, self.heap.store(definition)?)))
                {
                    Some((slot, stored)) => {
                        self.adopt(slot, Some(stored), None);
                        self.mark(slot, party, HEARD, true);
                    }
                    None => self.note_overflow(party, ScopeId::of_text(path), Name::new(path)),
                }
                self.note_scopes();
            }
            Frame::Presence { scope, is_present: false } => {
                if let Some(slot) = self.directory.find(ScopeId::from_bytes(scope)) {
                    self.mark(slot, party, HEARD, false);
                }
                self.note_scopes();
            }
            Frame::Verdict { serial, is_active, refusal }
                if serial == self.parties[OWN].member.serial =>
            {
                let refusal = Some(refusal).filter(|it| !it.is_empty() && !is_active);
                self.note_membership(OWN, is_active, refusal);
            }
            Frame::Verdict { .. } => {}
            Frame::Standing { scope, refusal } => {
                let slot = self.directory.find(ScopeId::from_bytes(scope));
                if let Some(claim) = slot.and_then(|slot| self.claim_of(slot, OWN)) {
                    self.note_standing(claim, Some(refusal).filter(|it| !it.is_empty()));
                }
            }
            _ => return Err(Fault::Malformed),
        }
        Ok(())
    }

    fn note_scopes(&mut self) {
        let slots = self.directory.slots().filter(|&slot| self.directory.scopes[slot].heard > 0);
        let mut set = ScopeSet::new();
        for slot in slots.map(|slot| slot as u16) {
            let path = self.definition(slot).path;
            _ = set.insert(
                set.iter().take_while(|&&it| self.definition(it).path < path).count(),
                slot,
            );
        }
        self.news.membership |= set != self.parties[OWN].member.set;
        self.parties[OWN].member.set = set;
    }
}
