//! Who owns a scope, and so which definition is in force.
//!
//! A broker holds at most one *claim* on a scope from each party. The oldest wins, and every neighbor
//! is told of the oldest that is not its own. So all of a tree agree, however many declare a scope.

use core::mem;

use super::definition::{Definition, lineage};
use super::directory::{APPROVED, NEWS, TOLD};
use super::refusal::{self, Refusal, RefusalCause};
use super::{Kind, Mapper, OWN, ScopeId, Scopes};
use crate::memory::{Blob, NIL};
use crate::notification::{BrokerId, Text};
use crate::time::Instant;
use crate::wire::Name;

/// What has come of opening a scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ScopeStanding<'a> {
    /// Nothing yet.
    Pending,
    /// Its definition is in force.
    Open,
    /// It is not. It opens by itself once the cause has gone.
    Refused(Refusal<'a>),
}

pub(super) struct Claim<'m> {
    pub(super) scope: u32,
    pub(super) party: usize,
    next: u32,
    /// When it was made, in microseconds.
    pub(super) since: i64,
    pub(super) owner: BrokerId,
    /// Another one each time that it changes.
    version: u32,
    pub(super) definition: Blob<'m>,
    /// From a peer: why the scope cannot be joined that way. Otherwise: why it is refused.
    pub(super) refusal: Option<Blob<'m>>,
    /// It was made here, or by a component of this broker's.
    pub(super) is_local: bool,
    /// An administrator made it, who need not be in its parent.
    is_declared: bool,
    made: Instant,
    /// Nothing keeps it from winning but older ones.
    runs: bool,
    pub(super) is_judged: bool,
    /// Its owner has yet to hear what has come of it.
    pub(super) is_untold: bool,
}

/// A claim as it arrives.
pub(super) struct Offer<'a> {
    pub(super) since: i64,
    pub(super) owner: BrokerId,
    pub(super) definition: &'a [u8],
    pub(super) bar: &'a [u8],
    pub(super) is_declared: bool,
}

impl Claim<'_> {
    fn is(&self, offer: &Offer<'_>) -> bool {
        (self.since, self.owner) == (offer.since, offer.owner)
            && *self.definition == *offer.definition
            && self.refusal.as_deref().unwrap_or_default() == offer.bar
    }
}

impl<'m> Scopes<'m> {
    fn claims_on(&self, slot: u32) -> impl Iterator<Item = u32> {
        let some = |claim| (claim != NIL).then_some(claim);
        core::iter::successors(some(self.directory.scopes[slot].first_claim), move |&claim| {
            some(self.claims[claim].next)
        })
    }

    pub(super) fn claim_of(&self, slot: u32, party: usize) -> Option<u32> {
        self.claims_on(slot).find(|&claim| self.claims[claim].party == party)
    }

    /// Opens a scope of this broker's, or changes it. `None` if there is no room.
    pub(crate) fn open_own(
        &mut self,
        definition: &[u8],
        since: i64,
        is_declared: bool,
    ) -> Option<()> {
        self.claim(OWN, &Offer { since, owner: self.setup.id, definition, bar: &[], is_declared })
            .map(drop)
    }

    pub(crate) fn close_own(&mut self, id: ScopeId) -> Option<()> {
        let slot = self.directory.find(id)?;
        #[cfg(feature = "components")]
        self.forget_leavers(slot);
        self.disclaim(slot, OWN, true)
    }

    /// Takes a party's claim, in the place of its earlier one. Without room, nothing changes.
    pub(super) fn claim(&mut self, party: usize, offer: &Offer<'_>) -> Option<u32> {
        self.is_at_work = true;
        let slot = self.directory.intern_path(Definition::read(offer.definition).path)?;
        let (old, is_local) = (self.claim_of(slot, party), self.kind(party) != Kind::Peer);
        match old.map(|old| &self.claims[old]) {
            None if self.claims.is_full() => return None,
            Some(old) if !is_local && old.is(offer) => return Some(slot),
            _ => {}
        }
        let definition = self.heap.store(offer.definition)?;
        let refusal = (!offer.bar.is_empty()).then(|| self.heap.store(offer.bar));
        if let Some(None) = refusal {
            self.heap.free(definition);
            return None;
        }
        // Whatever the clocks say, it is younger than those that were known when it was made.
        let known = self.claims_on(slot).map(|claim| self.claims[claim].since.saturating_add(1));
        let youngest = known.fold(offer.since, i64::max);
        let since = match old {
            Some(old) if is_local => self.claims[old].since,
            _ if is_local => youngest,
            _ => offer.since,
        };
        old.into_iter().for_each(|old| self.remove_claim(old));
        self.directory.versions = self.directory.versions % u32::MAX + 1;
        let claim = Claim {
            scope: slot,
            party,
            next: self.directory.scopes[slot].first_claim,
            since,
            owner: offer.owner,
            version: self.directory.versions,
            definition,
            refusal: refusal.flatten(),
            is_local,
            is_declared: offer.is_declared,
            made: self.now,
            runs: !is_local || !self.is_transit(),
            is_judged: false,
            is_untold: false,
        };
        self.directory.scopes[slot].first_claim = self.claims.insert(claim).ok()?;
        self.note_claim(slot, is_local.then_some(1));
        Some(slot)
    }

    pub(super) fn disclaim(&mut self, slot: u32, party: usize, is_closed: bool) -> Option<()> {
        self.remove_claim(self.claim_of(slot, party)?);
        self.directory.scopes[slot].is_closed |= is_closed;
        Some(())
    }

    fn remove_claim(&mut self, claim: u32) {
        let Claim { scope: slot, next, is_local, .. } = self.claims[claim];
        let before = self.claims_on(slot).find(|&it| self.claims[it].next == claim);
        match before {
            Some(before) => self.claims[before].next = next,
            None => self.directory.scopes[slot].first_claim = next,
        }
        if let Some(Claim { definition, refusal, .. }) = self.claims.remove(claim) {
            self.heap.free(definition);
            self.free(refusal);
        }
        self.note_claim(slot, is_local.then_some(-1));
    }

    /// An owner is present in the superscopes too, so that its claim gets to their members.
    fn note_claim(&mut self, mut slot: u32, pins: Option<i32>) {
        self.directory.changed.insert(slot as usize);
        let Some(pins) = pins else { return };
        self.doubt_children(slot);
        while slot != NIL {
            self.pin(slot, pins);
            slot = self.directory.scopes[slot].parent;
        }
    }

    pub(super) fn doubt_children(&mut self, slot: u32) {
        let mut child = self.directory.scopes[slot].first_child;
        while child != NIL {
            self.directory.changed.insert(child as usize);
            child = self.directory.scopes[child].next_sibling;
        }
    }

    /// What keeps a claim from here out of the running.
    fn obstacle(&self, claim: &Claim<'_>) -> Option<RefusalCause> {
        let parent = self.directory.scopes[claim.scope].parent;
        if !claim.is_local || parent == NIL || !self.is_transit() {
            None
        } else if self.directory.scopes[parent].definition.is_none() {
            Some(RefusalCause::MissingParent)
        } else {
            let is_inside = claim.is_declared
                || self.parties[claim.party].member.set.contains(&(parent as u16))
                || self.leader(parent, usize::MAX).is_some_and(|it| it.party == claim.party);
            (!is_inside).then_some(RefusalCause::NotInParent)
        }
    }

    /// The claim that wins among those of all parties but one.
    pub(super) fn leader(&self, slot: u32, except: usize) -> Option<&Claim<'m>> {
        let claims = self.claims_on(slot).map(|claim| &self.claims[claim]);
        let claims = claims.filter(|it| it.party != except && it.runs);
        claims.min_by_key(|it| (!it.is_local && it.refusal.is_some(), it.since, it.owner.0))
    }

    /// False if there is no room, or it has one of that name.
    pub(crate) fn add_mapper(&mut self, mapper: &'m dyn Mapper) -> bool {
        let is_added =
            self.mapper(mapper.name().into()).is_none() && self.mappers.push(mapper).is_ok();
        self.doubt_all();
        is_added
    }

    pub(crate) fn mapper(&self, name: Text<'_>) -> Option<&'m dyn Mapper> {
        self.mappers.iter().copied().find(|mapper| mapper.name().as_bytes() == name.0)
    }

    /// Brings all that follows from claims and presence up to date.
    pub(crate) fn resolve(&mut self) {
        while let Some(slot) = self.directory.changed.pop() {
            let slot = slot as u32;
            if self.is_transit() {
                self.elect(slot);
                self.judge_claims(slot);
            }
            self.note_leaders(slot);
            self.collect(slot);
        }
        self.recover();
    }

    fn elect(&mut self, slot: u32) {
        let mut next = self.directory.scopes[slot].first_claim;
        while let Some(claim) = self.claims.get(next) {
            let (at, obstacle) = (mem::replace(&mut next, claim.next), self.obstacle(claim));
            let was_running = mem::replace(&mut self.claims[at].runs, obstacle.is_none());
            self.directory.scopes[slot].is_closed |= was_running && obstacle.is_some();
        }
        let Some(leader) = self.leader(slot, usize::MAX) else {
            let scope = &mut self.directory.scopes[slot];
            if scope.definition.is_some() {
                scope.deadline = scope.deadline.min(self.now + self.setup.grace);
                let (deadline, is_closed) = (scope.deadline, scope.is_closed);
                if is_closed || self.has_come(deadline) {
                    self.directory.scopes[slot].deadline = Instant::NEVER;
                    self.adopt(slot, None, None);
                }
            }
            return;
        };
        let (definition, buffer) =
            (Definition::read(&leader.definition), &mut [0; refusal::MOST_BYTES]);
        let calls = definition.entering.calls().chain(definition.leaving.calls());
        let missing =
            calls.into_iter().find(|&name| self.mapper(name).is_none()).map(|detail| Refusal {
                broker: self.setup.name.text(),
                detail,
                ..Refusal::new(RefusalCause::MissingFunction, definition.path)
            });
        let bar = leader.refusal.as_deref().filter(|_| !leader.is_local).and_then(Refusal::read);
        let bar = bar.or(missing).map(|bar| bar.encode(buffer));
        let scope = &self.directory.scopes[slot];
        if scope.definition.as_deref() != Some(&leader.definition) || scope.bar.as_deref() != bar {
            let claim = self.claim_of(slot, leader.party).unwrap_or(NIL);
            // Only a neighbor's scope is news to the program: an owner here is told its standing.
            let (id, path) = (scope.id, (!leader.is_local).then(|| Name::new(definition.path)));
            let copy = self.heap.store(&self.claims[claim].definition);
            match (copy, bar.map(|bar| self.heap.store(bar))) {
                (Some(copy), None) => self.adopt(slot, Some(copy), None),
                (Some(copy), Some(Some(bar))) => self.adopt(slot, Some(copy), Some(bar)),
                (copy, bar) => {
                    [copy, bar.flatten()].into_iter().for_each(|blob| self.free(blob));
                    // What the old definition leaves may be room enough.
                    if self.directory.scopes[slot].definition.is_some() {
                        self.directory.changed.insert(slot as usize);
                    } else if let Some(path) = path {
                        self.note_overflow(OWN, id, path);
                    }
                    self.adopt(slot, None, None);
                    self.note_shortage(OWN);
                }
            }
        }
        let scope = &mut self.directory.scopes[slot];
        (scope.is_closed, scope.deadline) = (false, Instant::NEVER);
    }

    /// Puts another definition into force, or none.
    pub(super) fn adopt(&mut self, slot: u32, definition: Option<Blob<'m>>, bar: Option<Blob<'m>>) {
        let scope = &mut self.directory.scopes[slot];
        if definition.is_none() && scope.definition.is_none() {
            return;
        }
        let new =
            Definition::read(definition.as_deref().filter(|_| bar.is_none()).unwrap_or_default());
        let maps =
            [!new.entering.0.is_empty(), !new.leaving.0.is_empty() || !new.attach.is_empty()];
        let mapped = [scope.maps_in, scope.maps_out];
        ([scope.maps_in, scope.maps_out], scope.is_one_of_n) = (maps, new.is_one_of_n);
        for (count, (was, is)) in
            self.directory.mapping.iter_mut().zip(mapped.into_iter().zip(maps))
        {
            *count = *count + u32::from(is) - u32::from(was);
        }
        let is_gone = definition.is_none();
        let old =
            [mem::replace(&mut scope.definition, definition), mem::replace(&mut scope.bar, bar)];
        // A scope that is new here is in no filter yet.
        let was_known = old[0].is_some();
        old.into_iter().for_each(|blob| self.free(blob));
        self.is_index_outdated |= was_known && (maps[0] || mapped[0]);
        self.doubt_children(slot);
        for party in 0..self.parties.len() {
            let is_member = self.parties[party].member.set.contains(&(slot as u16));
            self.mark(slot, party, APPROVED * u8::from(is_gone), false);
            if self.kind(party) == Kind::Peer || self.directory.has(slot, party, TOLD) {
                self.mark(slot, party, NEWS, true);
                self.tell(party);
            }
            if was_known && party != OWN {
                self.outdate(Some(slot), party);
            }
            // Behind its mapping, an advertisement has drawn subscriptions that it does not overlap.
            if mapped != maps && mapped.contains(&true) && self.is_transit() {
                self.outdate_all(party);
            }
            self.note_definition(party, is_member);
        }
        if is_gone {
            self.drop_petitions(|petition| petition.scope == slot);
        }
    }

    /// Notes, for each claim from here, whether it is in force.
    fn judge_claims(&mut self, slot: u32) {
        self.directory.scopes[slot].waits = false;
        let mut next = self.directory.scopes[slot].first_claim;
        while let Some(claim) = self.claims.get(next) {
            let at = mem::replace(&mut next, claim.next);
            if !claim.is_local {
                continue;
            }
            let (scope, path) =
                (&self.directory.scopes[slot], Definition::read(&claim.definition).path);
            let refusal = match (self.obstacle(claim), scope.definition.as_deref()) {
                (Some(cause), _) => {
                    let detail = lineage(path).filter(|&it| it != path).last().unwrap_or(path);
                    Some(Refusal { detail, ..Refusal::new(cause, path) })
                }
                (None, None) => Some(Refusal {
                    broker: self.setup.name.text(),
                    ..Refusal::new(RefusalCause::Full, path)
                }),
                (None, Some(it)) if *it != *claim.definition => {
                    Some(Refusal::new(RefusalCause::Conflict, path))
                }
                (None, Some(_)) => scope.bar.as_deref().and_then(Refusal::read),
            };
            let buffer = &mut [0; refusal::MOST_BYTES];
            let (is_early, made) = (!claim.is_judged && !claim.runs, claim.made);
            let refusal = refusal.map(|refusal| refusal.encode(buffer));
            // The parent may yet be announced, or joined.
            if is_early && !self.has_come(made + self.setup.patience) {
                self.directory.scopes[slot].waits = true;
            } else {
                self.note_standing(at, refusal);
            }
        }
    }

    pub(super) fn note_standing(&mut self, at: u32, refusal: Option<&[u8]>) {
        let claim = &mut self.claims[at];
        if claim.is_judged && claim.refusal.as_deref() == refusal {
            return;
        }
        let stored = refusal
            .and_then(|bytes| self.heap.store(bytes).or_else(|| self.heap.store(&bytes[..1])));
        let old = mem::replace(&mut claim.refusal, stored);
        (claim.is_judged, claim.is_untold) = (claim.refusal.is_some() == refusal.is_some(), true);
        let party = claim.party;
        self.free(old);
        self.news.may_have_more |= party == OWN;
        self.tell(party);
    }

    /// Has those told whose view of the scope may have changed.
    fn note_leaders(&mut self, slot: u32) {
        let first = self.leader(slot, usize::MAX).map(|claim| (claim.party, claim.version));
        let second =
            first.and_then(|(party, _)| self.leader(slot, party)).map(|claim| claim.version);
        let leaders = [first.map_or(0, |it| it.1), second.unwrap_or(0)];
        let old = mem::replace(&mut self.directory.scopes[slot].leaders, leaders);
        for party in 1..self.parties.len() {
            if matches!(self.kind(party), Kind::Peer | Kind::Host { is_aware: true }) {
                let nth = usize::from(first.is_some_and(|it| it.0 == party));
                if !old.contains(&leaders[nth]) || old[0] != leaders[0] {
                    self.mark(slot, party, NEWS, true);
                }
                self.tell(party);
            }
        }
        if old[0] != leaders[0] {
            self.doubt_children(slot);
            self.redirect_petitions(slot);
        }
    }

    /// What has come of a scope that this broker has opened.
    pub(crate) fn standing(&self, id: ScopeId) -> Option<ScopeStanding<'_>> {
        let claim = &self.claims[self.claim_of(self.directory.find(id)?, OWN)?];
        let scope = Definition::read(&claim.definition).path;
        Some(match claim.refusal.as_deref().and_then(Refusal::read) {
            _ if !claim.is_judged => ScopeStanding::Pending,
            Some(refusal) => ScopeStanding::Refused(Refusal { scope, ..refusal }),
            None => ScopeStanding::Open,
        })
    }

    pub(crate) fn own_scopes(&self) -> impl Iterator<Item = (ScopeId, Text<'_>)> {
        let own = (0..self.claims.end()).filter_map(|at| self.claims.get(at));
        own.filter(|it| it.party == OWN)
            .map(|it| (self.directory.scopes[it.scope].id, Definition::read(&it.definition).path))
    }

    /// One of its own scopes whose standing has changed.
    pub(crate) fn poll_standing(&mut self) -> Option<ScopeId> {
        let is_news = |it: &Claim<'_>| it.party == OWN && it.is_untold;
        let at = (0..self.claims.end()).find(|&at| self.claims.get(at).is_some_and(is_news))?;
        self.claims[at].is_untold = false;
        Some(self.directory.scopes[self.claims[at].scope].id)
    }
}
