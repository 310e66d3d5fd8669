//! Brings each component into the scopes that it is assigned, and keeps it there.
//!
//! The broker first makes itself present in them. Once every transit broker has acknowledged that,
//! the scopes' filters and the announcements of their subscopes are here. When those bring nothing
//! new, the component's filters move into the scopes. It is told once that is acknowledged too.

use core::mem;

use super::assignment::Assignment;
use super::component::Request;
use super::definition::Definition;
use super::directory::{APPROVED, NEWS, TOLD};
use super::frame::{Frame, Pen};
use super::refusal::{self, Refusal, RefusalCause};
use super::shortage::Shortage;
use super::{Kind, OWN, Party, ScopeSet, Scopes};
use crate::memory::Blob;
use crate::notification::Text;
use crate::time::Instant;

/// Where a component stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Membership<'a> {
    /// Its scopes are being joined. It cannot publish yet.
    Pending,
    /// It is in all its mandatory scopes, and in each optional one that accepts it.
    Active,
    /// It misses a mandatory scope, and neither publishes nor gets anything. It becomes active by
    /// itself once the cause has gone.
    Refused(Refusal<'a>),
}

pub(super) struct Member<'m> {
    pub(super) request: Option<Blob<'m>>,
    pub(super) serial: u32,
    /// The scopes that the broker is present in for it.
    wanted: ScopeSet,
    /// Those that it is in. They count only while it takes part.
    pub(super) set: ScopeSet,
    pub(super) takes_part: bool,
    /// The revision that has to be acknowledged before the next step.
    awaited: Option<u64>,
    /// Until when it waits for announcements and decisions.
    patient_until: Instant,
    /// It has been told, or is about to be, that it is active under its last request.
    pub(super) is_active: bool,
    pub(super) is_refused: bool,
    pub(super) refusal: Option<Blob<'m>>,
    /// There was no room for its last request.
    is_unheard: bool,
    pub(super) is_untold: bool,
    /// It is held to a role, and this is what `hold_to` has noted of that.
    #[cfg(feature = "access")]
    pub(super) is_client: bool,
    #[cfg(feature = "access")]
    pub(super) warrant: Option<Blob<'m>>,
}

/// One that is in the root alone.
impl Default for Member<'_> {
    fn default() -> Self {
        Self {
            request: None,
            serial: 0,
            wanted: ScopeSet::new(),
            set: ScopeSet::new(),
            takes_part: true,
            awaited: None,
            patient_until: Instant::ZERO,
            is_active: true,
            is_refused: false,
            refusal: None,
            is_unheard: false,
            is_untold: false,
            #[cfg(feature = "access")]
            is_client: false,
            #[cfg(feature = "access")]
            warrant: None,
        }
    }
}

impl Member<'_> {
    pub(super) fn is_unsettled(&self) -> bool {
        !self.is_active && !self.is_refused
    }

    pub(super) fn membership(&self) -> Membership<'_> {
        let full = Refusal::new(RefusalCause::Full, Text(&[]));
        match (self.is_active, self.is_refused) {
            (true, _) => Membership::Active,
            (_, true) => {
                Membership::Refused(self.refusal.as_deref().and_then(Refusal::read).unwrap_or(full))
            }
            _ => Membership::Pending,
        }
    }
}

impl Scopes<'_> {
    pub(crate) fn membership(&self, party: usize) -> Membership<'_> {
        self.parties.get(party).map_or(Membership::Active, |party| party.member.membership())
    }

    /// Whether what a component publishes has to wait until it is assigned.
    #[inline]
    pub(crate) fn is_held(&self, party: usize) -> bool {
        self.parties.get(party).is_some_and(|it| !it.member.takes_part && !it.member.is_refused)
    }

    /// Whether its subscriptions can be acknowledged.
    #[inline]
    pub(crate) fn is_active(&self, party: usize) -> bool {
        self.parties.get(party).is_none_or(|party| party.member.is_active)
    }

    /// The scopes of a component, or `None` while it takes no part.
    pub(crate) fn set_of(&self, party: usize) -> Option<&ScopeSet> {
        Some(&self.parties[party].member).filter(|it| it.takes_part).map(|it| &it.set)
    }

    pub(crate) fn request_of(&self, party: usize) -> Request<'_> {
        let request = Request::read(self.parties[party].member.request.as_deref());
        #[cfg(feature = "access")]
        let request = self.warranted(party, request);
        request
    }

    pub(crate) fn defaults(&self) -> Request<'_> {
        Request::read(self.defaults.as_deref())
    }

    /// Imposes scopes on every component. `None` if there is no room.
    pub(crate) fn set_defaults(&mut self, request: &[u8]) -> Option<()> {
        let is_any = Request::read(Some(request)).paths().next().is_some();
        let stored = if is_any { Some(self.heap.store(request)?) } else { None };
        let old = mem::replace(&mut self.defaults, stored);
        self.free(old);
        for party in 0..self.parties.len() {
            if matches!(self.kind(party), Kind::Component { .. }) && self.parties[party].is_open {
                self.reconsider(party, party == OWN);
            }
        }
        Some(())
    }

    pub(super) fn welcome(&mut self, party: usize) {
        if self.defaults.is_some() {
            self.reconsider(party, true);
        }
    }

    /// A component that is not new goes on in its old scopes meanwhile.
    pub(super) fn reconsider(&mut self, party: usize, is_new: bool) {
        self.is_at_work = true;
        self.note_membership(party, false, None);
        let member = &mut self.parties[party].member;
        (member.patient_until, member.is_untold) = (self.now + self.setup.patience, true);
        if is_new && mem::take(&mut member.takes_part) {
            self.note_move(party);
        }
        self.unassessed.insert(party);
        self.tell(party);
    }

    /// Sets what the broker's own program is. `None` if there is no room, and nothing has changed.
    pub(crate) fn set_own_request(&mut self, request: &[u8]) -> Option<()> {
        let (serial, is_first) =
            (self.parties[OWN].member.serial, self.parties[OWN].member.request.is_none());
        self.store_request(OWN, serial % u32::MAX + 1, request)?;
        match self.is_transit() {
            true => self.reconsider(OWN, is_first),
            false => self.ask_hosts(),
        }
        Some(())
    }

    pub(super) fn handle_request(
        &mut self,
        party: usize,
        serial: u32,
        is_first: bool,
        request: &[u8],
    ) {
        let is_unheard = self.store_request(party, serial, request).is_none();
        let member = &mut self.parties[party].member;
        (member.serial, member.is_unheard) = (serial, is_unheard);
        if is_unheard {
            self.note_shortage(party);
        }
        self.reconsider(party, is_first);
    }

    /// An approval is for the attributes that it was given to. A denial is asked about again.
    fn store_request(&mut self, party: usize, serial: u32, request: &[u8]) -> Option<()> {
        let stored = self.heap.store(request)?;
        let before = Request::read(self.parties[party].member.request.as_deref());
        if before.attributes != Request::read(Some(request)).attributes {
            self.clear_column(party, APPROVED);
        }
        #[cfg(feature = "components")]
        self.release_unapproved(party);
        self.drop_petitions(|it| it.party == party && it.is_local && !it.is_on_roster());
        let member = &mut self.parties[party].member;
        member.serial = serial;
        let old = member.request.replace(stored);
        self.free(old);
        Some(())
    }

    /// Takes a component that has gone out of its scopes.
    pub(super) fn evict(&mut self, party: usize) {
        let member = mem::take(&mut self.parties[party].member);
        member.wanted.iter().for_each(|&slot| self.pin(slot.into(), -1));
        // What still comes over its link must not pass for the root's.
        if !member.takes_part || !member.set.is_empty() {
            let gone = &mut self.parties[party].member;
            (gone.takes_part, gone.is_active, gone.is_refused) = (false, false, true);
        }
        #[cfg(feature = "access")]
        self.free(member.warrant);
        [member.request, member.refusal].into_iter().for_each(|blob| self.free(blob));
    }

    /// The definition of a scope has come, changed or gone.
    pub(super) fn note_definition(&mut self, party: usize, is_member: bool) {
        let asks = self.defaults.is_some() || self.parties[party].member.request.is_some();
        let is_component = matches!(self.kind(party), Kind::Component { .. });
        if self.is_transit() && is_component && self.parties[party].is_open && asks {
            self.unassessed.insert(party);
        }
        if is_member {
            self.news.membership |= party == OWN;
            self.outdate_all(party);
        }
    }

    pub(super) fn outdate_all(&mut self, party: usize) {
        if party != OWN && self.parties[party].is_open {
            self.parties[party].stale = Some(true);
            self.outdated.insert(party);
        }
    }

    /// The scopes in which a component's filters count have changed.
    fn note_move(&mut self, party: usize) {
        self.moved.insert(party);
        self.outdate_all(party);
        self.news.membership |= party == OWN;
        self.tell(party);
        for claim in 0..self.claims.end() {
            if let Some(claim) = self.claims.get(claim).filter(|claim| claim.party == party) {
                self.directory.changed.insert(claim.scope as usize);
            }
        }
    }

    pub(super) fn note_membership(
        &mut self,
        party: usize,
        is_active: bool,
        refusal: Option<&[u8]>,
    ) {
        let member = &mut self.parties[party].member;
        if (member.is_active, member.is_refused, member.refusal.as_deref())
            == (is_active, refusal.is_some(), refusal)
        {
            return;
        }
        (member.is_active, member.is_refused, member.is_untold) =
            (is_active, refusal.is_some(), true);
        let old =
            mem::replace(&mut member.refusal, refusal.and_then(|bytes| self.heap.store(bytes)));
        self.free(old);
        if is_active && party != OWN {
            self.parties[party].stale.get_or_insert(false);
        }
        self.news.membership |= party == OWN;
        self.tell(party);
    }

    /// Every transit broker has acknowledged this revision.
    pub(crate) fn note_confirmed(&mut self, confirmed: u64) {
        let mut next = self.awaiting.first();
        while let Some(party) = next {
            next = self.awaiting.after(party);
            if self.parties[party].member.awaited.take_if(|it| *it <= confirmed).is_some() {
                self.awaiting.remove(party);
                self.unassessed.insert(party);
            }
        }
    }

    /// Whether a component's scopes may be out of date.
    #[cfg(feature = "sessions")]
    pub(crate) fn is_due(&self, party: usize) -> bool {
        party < self.parties.len() && self.unassessed.contains(party)
    }

    /// Takes a step for each component that is due, unless notifications of its own still wait: those
    /// belong to the scopes that it had. `raise` gives a new revision. True if it took any.
    pub(crate) fn assess_all(
        &mut self,
        is_busy: &dyn Fn(usize, bool) -> bool,
        raise: &mut dyn FnMut() -> u64,
    ) -> bool {
        let (mut next, mut has_stepped) = (self.unassessed.first(), false);
        while let Some(party) = next {
            next = self.unassessed.after(party);
            if is_busy(party, self.is_held(party)) {
                continue;
            }
            self.unassessed.remove(party);
            has_stepped = true;
            if !self.parties[party].is_open && !self.is_held(party) {
                self.dismiss(party);
            } else if self.assess(party) {
                self.parties[party].member.awaited = Some(raise());
                self.awaiting.insert(party);
            } else if !self.parties[party].is_open && !self.is_held(party) {
                self.unassessed.insert(party);
            }
        }
        has_stepped
    }

    /// True if there is something to be acknowledged.
    #[inline(never)]
    fn assess(&mut self, party: usize) -> bool {
        let buffer = &mut [0; refusal::MOST_BYTES];
        let Assignment { set: wanted, mut refusal, undecided } =
            self.assign(self.request_of(party), &|slot| self.approval(slot, party));
        if self.parties[party].member.is_unheard {
            refusal = Some(Refusal {
                broker: self.setup.name.text(),
                ..Refusal::new(RefusalCause::Full, Text(&[]))
            });
        } else if let Some(refusal) = &mut refusal
            && refusal.cause == RefusalCause::NotAnnounced
            && self.shortage != Shortage::None
        {
            refusal.broker = self.setup.name.text();
        }
        let refusal = refusal.map(|it| (it.cause.is_passing(), it.encode(buffer)));
        undecided.iter().for_each(|&slot| self.petition(slot.into(), party));

        let old = mem::replace(&mut self.parties[party].member.wanted, wanted.clone());
        wanted.iter().filter(|it| !old.contains(it)).for_each(|&slot| self.pin(slot.into(), 1));
        old.iter().filter(|it| !wanted.contains(it)).for_each(|&slot| self.pin(slot.into(), -1));
        #[cfg(feature = "components")]
        self.release_petitions(&|it| {
            let is_wanted = wanted.contains(&(it.scope as u16));
            it.party == party && it.is_local && it.is_seated() && !is_wanted
        });
        let has_grown = wanted.iter().any(|it| !old.contains(it));

        let member = &self.parties[party].member;
        let (may_wait, until) = (member.is_unsettled(), member.patient_until);
        let is_open = refusal.map_or(!undecided.is_empty(), |it| it.0);
        let waits = may_wait && is_open && !self.has_come(until);
        let member = &mut self.parties[party].member;
        let before = (member.set.clone(), member.takes_part);
        let is_confirmed = !has_grown && member.awaited.is_none();
        // What is missing may be among what the acknowledgement brings.
        let is_final =
            refusal.is_some_and(|it| !it.0) || !waits && (is_confirmed || member.is_active);
        let is_ready = refusal.is_none() && is_confirmed && !waits;
        member.set.retain(|it| wanted.contains(it));
        if is_ready {
            (member.set, member.takes_part) = (wanted, true);
        } else if refusal.is_some() && (is_final || member.set != before.0) {
            member.takes_part = false;
        }
        let has_moved = (&member.set, member.takes_part) != (&before.0, before.1);
        if has_moved {
            self.note_move(party);
        }
        match refusal {
            Some((_, refusal)) if is_final => self.note_membership(party, false, Some(refusal)),
            None if is_ready && !has_moved => self.note_membership(party, true, None),
            _ => {}
        }
        has_grown || has_moved
    }

    pub(super) fn write_to_component(
        &mut self,
        party: usize,
        pen: &mut Pen<'_, '_, '_>,
    ) -> Option<()> {
        let buffer = &mut [0; refusal::MOST_BYTES];
        for slot in 0..self.directory.scopes.end() {
            let Some(scope) = self.directory.scopes.get(slot) else { continue };
            let (id, was_member) = (scope.id.bytes(), self.directory.has(slot, party, TOLD));
            let is_member = self.set_of(party).is_some_and(|set| set.contains(&(slot as u16)));
            match scope.definition.as_deref().filter(|_| is_member) {
                Some(definition) if !was_member || self.directory.has(slot, party, NEWS) => {
                    let forms = [definition, Definition::stub(definition)];
                    let frames = forms.map(|definition| Frame::Member { definition });
                    frames
                        .iter()
                        .find(|frame| pen.fits(frame))
                        .map_or(Some(()), |frame| pen.send(frame))?;
                    self.mark(slot, party, TOLD, true);
                    self.mark(slot, party, NEWS, false);
                }
                None if was_member => {
                    pen.send(&Frame::Presence { scope: id, is_present: false })?;
                    self.mark(slot, party, TOLD, false);
                }
                _ => {}
            }
            if let Some(claim) = self.claim_of(slot, party).filter(|&it| self.claims[it].is_untold)
            {
                let refusal = self.claims[claim].refusal.as_deref().and_then(Refusal::read);
                let refusal = refusal.map_or(&[][..], |it| it.encode(pen.room(buffer)));
                pen.send(&Frame::Standing { scope: id, refusal })?;
                self.claims[claim].is_untold = false;
            }
        }
        if let Some((scope, cause)) = self.parties[party].overflowed {
            let refusal =
                Refusal { broker: self.setup.name.text(), ..Refusal::new(cause, Text(&[])) };
            pen.send(&Frame::Standing {
                scope: scope.bytes(),
                refusal: refusal.encode(pen.room(buffer)),
            })?;
            self.parties[party].overflowed = None;
        }
        // One that wants demand has its filters first, or it would discard what is wanted.
        let Party { member, stale, .. } = &mut self.parties[party];
        if member.is_untold && (stale.is_none() || !member.is_active) {
            let refusal = match member.membership() {
                Membership::Refused(refusal) => refusal.encode(pen.room(buffer)),
                _ => &[],
            };
            pen.send(&Frame::Verdict {
                serial: member.serial,
                is_active: member.is_active,
                refusal,
            })?;
            member.is_untold = false;
        }
        Some(())
    }
}
