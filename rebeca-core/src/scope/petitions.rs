//! Requests to join that a scope's owner decides on.
//!
//! Each broker between the component and the owner holds a *petition* until the answer has passed it.
//! When the way to the owner changes, it sends that on again. `roster` keeps some for longer.

use super::assignment::Approval;
use super::definition::{Definition, texts};
use super::directory::APPROVED;
use super::frame::{Frame, Pen};
use super::refusal::{self, Refusal, RefusalCause};
use super::{OWN, Scopes};
use crate::encoding::{Reader, Writer};
use crate::memory::Blob;
use crate::notification::{Attributes, Text};
use crate::wire::Fault;

/// The most that a component's attributes and the names on its way may take.
const MOST_BYTES: usize = if cfg!(target_os = "none") { 128 } else { 8192 };

/// Names a request to join while it waits for a decision, and never another one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct JoinRequestId(u64);

impl JoinRequestId {
    /// The id as a number, which is never 0.
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    /// Reads back [`to_bits`](Self::to_bits). Any other number names no request.
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }
}

/// A component that the selector accepts, and that waits for the owner's decision.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct JoinRequest<'a> {
    /// The scope's path.
    pub scope: Text<'a>,
    /// The component's name.
    pub name: Text<'a>,
    /// Its attributes.
    pub attributes: Attributes<'a>,
    brokers: &'a [u8],
}

impl<'a> JoinRequest<'a> {
    /// The names of the brokers that the request has passed, from the component's own on. They all
    /// carry the scope's notifications if it is approved.
    pub fn brokers(&self) -> impl Iterator<Item = Text<'a>> + use<'a> {
        texts(self.brokers)
    }

    pub(super) fn read(scope: Text<'a>, applicant: &'a [u8]) -> Option<Self> {
        let mut reader = Reader(applicant);
        let attributes = Attributes::check(reader.prefixed()?).ok()?;
        let it = Self {
            scope,
            attributes,
            name: Text::from_utf8(reader.prefixed()?)?,
            brokers: reader.0,
        };
        it.brokers().all(|name| Text::from_utf8(name.0).is_some()).then_some(it)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// It is for this party, if the way to the owner is known.
    Unsent(Option<usize>),
    Sent(usize),
    Approved,
    Refused,
    /// It is on a roster, and all that had to be said of it was said.
    #[cfg(feature = "components")]
    Seated,
    /// The party has to be told that the component of `theirs` has left.
    #[cfg(feature = "components")]
    Left,
}

pub(super) struct Petition<'m> {
    pub(super) scope: u32,
    /// Whom it is from, which for a local one is the component.
    pub(super) party: usize,
    pub(super) is_local: bool,
    pub(super) theirs: u64,
    pub(super) ours: u32,
    pub(super) stage: Stage,
    /// The applicant, or once it is refused the refusal.
    pub(super) content: Option<Blob<'m>>,
    /// For a scope that keeps a roster: the party that was asked, and may have approved.
    #[cfg(feature = "components")]
    pub(super) asked: Option<usize>,
}

impl Petition<'_> {
    #[cfg(not(feature = "components"))]
    pub(super) fn is_on_roster(&self) -> bool {
        false
    }

    fn refusal(&self) -> Refusal<'_> {
        let full = Refusal::new(RefusalCause::Full, Text(&[]));
        self.content.as_deref().and_then(Refusal::read).unwrap_or(full)
    }
}

impl Scopes<'_> {
    pub(super) fn petitions(&self) -> impl Iterator<Item = (u32, &Petition<'_>)> {
        (0..self.petitions.end()).filter_map(|at| Some((at, self.petitions.get(at)?)))
    }

    fn local_petition(&self, slot: u32, party: usize) -> Option<&Petition<'_>> {
        self.petitions()
            .map(|it| it.1)
            .find(|it| it.is_local && (it.scope, it.party) == (slot, party))
    }

    pub(super) fn approval(&self, slot: u32, party: usize) -> Approval<'_> {
        if self.directory.has(slot, party, APPROVED) {
            return Approval::Given;
        }
        match self.local_petition(slot, party) {
            Some(it) if it.stage == Stage::Refused => Approval::Refused(it.refusal()),
            _ => Approval::Open,
        }
    }

    /// Asks the owner about a component of this broker's, unless that has been done.
    #[inline(never)]
    pub(super) fn petition(&mut self, slot: u32, party: usize) {
        if self.local_petition(slot, party).is_none() {
            let buffer = &mut [0; MOST_BYTES];
            let mut writer = Writer::new(buffer);
            writer.prefixed(self.request_of(party).attributes.0);
            writer.prefixed(self.parties[party].name.text().0);
            writer.prefixed(self.setup.name.text().0);
            self.file(slot, party, None, writer.finish().map(|it| &*it));
        }
    }

    #[inline(never)]
    pub(super) fn handle_ask(
        &mut self,
        party: usize,
        ticket: u64,
        slot: Option<u32>,
        applicant: &[u8],
    ) -> Result<(), Fault> {
        JoinRequest::read(Text(&[]), applicant).ok_or(Fault::Malformed)?;
        let buffer = &mut [0; MOST_BYTES];
        let mut writer = Writer::new(buffer);
        writer.bytes(applicant);
        if self.is_transit() {
            writer.prefixed(self.setup.name.text().0);
        }
        // The asker will hear that the scope has gone.
        if let Some(slot) = slot {
            self.file(slot, party, Some(ticket), writer.finish().map(|it| &*it));
        }
        Ok(())
    }

    fn file(&mut self, scope: u32, party: usize, ticket: Option<u64>, applicant: Option<&[u8]>) {
        self.tickets = self.tickets % u32::MAX + 1;
        let (is_local, theirs) = (ticket.is_none(), ticket.unwrap_or(0));
        let stage = Stage::Unsent(None);
        let petition = Petition {
            scope,
            party,
            is_local,
            theirs,
            ours: self.tickets,
            stage,
            content: None,
            #[cfg(feature = "components")]
            asked: None,
        };
        let Ok(at) = self.petitions.insert(petition) else { return };
        self.directory.scopes[scope].petitions += 1;
        self.petitions[at].content = applicant.and_then(|bytes| self.heap.store(bytes));
        match self.petitions[at].content {
            Some(_) => self.direct(at),
            None => self.refuse_here(
                at,
                if applicant.is_some() { RefusalCause::Full } else { RefusalCause::Unsupported },
            ),
        }
    }

    fn refuse_here(&mut self, at: u32, cause: RefusalCause) {
        let refusal = Refusal { broker: self.setup.name.text(), ..Refusal::new(cause, Text(&[])) };
        let buffer = &mut [0; 64];
        let refusal = refusal.encode(buffer);
        self.answer(at, refusal);
    }

    fn direct(&mut self, at: u32) {
        let Petition { scope, party, is_local, .. } = self.petitions[at];
        let owner =
            self.leader(scope, if is_local { usize::MAX } else { party }).map(|it| it.party);
        #[cfg(feature = "components")]
        if !self.reseat(at, owner) {
            return;
        }
        let stage = self.petitions[at].stage;
        if matches!(stage, Stage::Unsent(_))
            || matches!(stage, Stage::Sent(to) if Some(to) != owner)
        {
            self.petitions[at].stage = Stage::Unsent(owner);
            self.news.may_have_more |= owner == Some(OWN);
            owner.into_iter().for_each(|owner| self.tell(owner));
        }
    }

    pub(super) fn redirect_petitions(&mut self, slot: u32) {
        for at in 0..self.petitions.end() {
            if self.petitions.get(at).is_some_and(|it| it.scope == slot) {
                self.direct(at);
            }
        }
    }

    pub(super) fn drop_petitions(&mut self, is_dropped: impl Fn(&Petition<'_>) -> bool) {
        for at in 0..self.petitions.end() {
            if self.petitions.get(at).is_some_and(&is_dropped) {
                self.drop_petition(at);
            }
        }
    }

    pub(super) fn drop_petition(&mut self, at: u32) {
        if let Some(petition) = self.petitions.remove(at) {
            self.directory.scopes[petition.scope].petitions -= 1;
            self.directory.changed.insert(petition.scope as usize);
            self.free(petition.content);
        }
    }

    pub(super) fn ticket(&self, at: u32) -> u64 {
        u64::from(self.petitions[at].ours) << 32 | u64::from(at)
    }

    fn sent_to(&self, party: usize, ticket: u64) -> Option<u32> {
        let at = ticket as u32;
        self.petitions
            .get(at)
            .filter(|it| it.stage == Stage::Sent(party) && self.ticket(at) == ticket)
            .map(|_| at)
    }

    pub(super) fn handle_answer(&mut self, party: usize, ticket: u64, refusal: &[u8]) {
        #[cfg(feature = "components")]
        self.reopen(party, ticket);
        self.sent_to(party, ticket).into_iter().for_each(|at| self.answer(at, refusal));
    }

    fn answer(&mut self, at: u32, refusal: &[u8]) {
        #[cfg(feature = "components")]
        if self.seat(at, refusal.is_empty()) {
            return;
        }
        let old = self.petitions[at].content.take();
        self.free(old);
        let petition = &mut self.petitions[at];
        petition.stage = if refusal.is_empty() { Stage::Approved } else { Stage::Refused };
        petition.content = (!refusal.is_empty()).then(|| self.heap.store(refusal)).flatten();
        let Petition { scope, party, is_local, .. } = *petition;
        if !is_local {
            return self.tell(party);
        }
        self.unassessed.insert(party);
        if refusal.is_empty() {
            self.mark(scope, party, APPROVED, true);
            self.drop_petition(at);
        }
    }

    pub(super) fn write_petitions(
        &mut self,
        party: usize,
        pen: &mut Pen<'_, '_, '_>,
    ) -> Option<()> {
        let buffer = &mut [0; refusal::MOST_BYTES];
        for at in 0..self.petitions.end() {
            let Some(petition) = self.petitions.get(at) else { continue };
            match petition.stage {
                Stage::Unsent(Some(to)) if to == party => {
                    let scope = self.directory.scopes[petition.scope].id.bytes();
                    let applicant = petition.content.as_deref().unwrap_or_default();
                    let frame = Frame::Ask { ticket: self.ticket(at), scope, applicant };
                    if pen.fits(&frame) {
                        pen.send(&frame)?;
                        self.note_sent(at, party);
                    } else {
                        self.refuse_here(at, RefusalCause::Unsupported);
                    }
                }
                stage @ (Stage::Approved | Stage::Refused)
                    if petition.party == party && !petition.is_local =>
                {
                    let refusal = match stage {
                        Stage::Refused => petition.refusal().encode(pen.room(buffer)),
                        _ => &[],
                    };
                    pen.send(&Frame::Answer { ticket: petition.theirs, refusal })?;
                    match self.petitions[at].is_on_roster() {
                        #[cfg(feature = "components")]
                        true => self.petitions[at].stage = Stage::Seated,
                        _ => self.drop_petition(at),
                    }
                }
                #[cfg(feature = "components")]
                Stage::Left if petition.party == party => {
                    pen.send(&Frame::Left { ticket: petition.theirs })?;
                    self.drop_petition(at);
                }
                _ => {}
            }
        }
        Some(())
    }

    pub(super) fn note_sent(&mut self, at: u32, to: usize) {
        self.petitions[at].stage = Stage::Sent(to);
        #[cfg(feature = "components")]
        self.enroll(at, to);
    }

    /// A request that this broker's program has yet to hear of.
    pub(crate) fn poll_request(&mut self) -> Option<JoinRequestId> {
        let (at, _) = self.petitions().find(|it| it.1.stage == Stage::Unsent(Some(OWN)))?;
        self.note_sent(at, OWN);
        Some(JoinRequestId(self.ticket(at)))
    }

    pub(crate) fn request(&self, id: JoinRequestId) -> Option<JoinRequest<'_>> {
        let petition = &self.petitions[self.sent_to(OWN, id.0)?];
        let claim = &self.claims[self.claim_of(petition.scope, OWN)?];
        JoinRequest::read(Definition::read(&claim.definition).path, petition.content.as_deref()?)
    }

    /// With a reason, it is denied.
    pub(crate) fn decide(&mut self, id: JoinRequestId, reason: Option<Text<'_>>) -> Option<()> {
        let buffer = &mut [0; refusal::MOST_BYTES];
        let denial = reason
            .map(|detail| Refusal { detail, ..Refusal::new(RefusalCause::Denied, Text(&[])) });
        self.answer(self.sent_to(OWN, id.0)?, denial.map_or(&[], |it| it.encode(buffer)));
        Some(())
    }
}
