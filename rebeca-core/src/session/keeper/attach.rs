//! A subscriber's request for a session: finds the home, or makes one.

use core::mem;

use super::Keeper;
use crate::session::letter::{ANYONE, Address, Attach, Frame, Letter, Standing, Verdict};
use crate::session::terms::Kind;
use crate::session::{Intent, Roads, Terms};

impl Keeper<'_> {
    pub(super) fn handle_attach(
        &mut self,
        address: Address,
        attach: &Attach<'_>,
        roads: &mut Roads<'_, '_>,
    ) {
        if let Err(Some(verdict)) = self.place(address, attach, roads) {
            let standing = Standing { round: attach.round, verdict, ..Standing::default() };
            roads.send(address.from, Letter::Standing(standing));
        }
    }

    /// Fails with what the subscriber is told, if anything.
    fn place(
        &mut self,
        address: Address,
        attach: &Attach<'_>,
        roads: &mut Roads<'_, '_>,
    ) -> Result<(), Option<Verdict>> {
        let terms = Terms::read(attach.terms).ok_or(Verdict::Unsupported)?;
        let (id, known) = (terms.session(), self.known(terms.session()));
        let live = known.filter(|it| it.edition.version != u32::MAX);
        if attach.created != 0 && known.is_some_and(|it| attach.created <= it.replaces) {
            return Err(Some(Verdict::Removed));
        }
        self.check_owner(&terms, attach)?;
        let home = match (live, attach.intent) {
            (Some(live), Intent::Remove) => {
                self.remove_session(id, live.edition, roads);
                return Err(None);
            }
            (Some(live), _) => live.edition.home,
            (None, _) if self.starts_at.is_some() => return Err(Some(Verdict::Pending)),
            (None, _) if !self.knows_routes() => {
                roads.seek(ANYONE);
                return Err(Some(if attach.is_repeat {
                    Verdict::NoStore
                } else {
                    Verdict::Pending
                }));
            }
            // The route of the session that it holds has yet to come.
            (None, _) if attach.created != 0 => return Err(None),
            (None, Intent::Remove) if known.is_some() && attach.is_repeat => {
                return Err((!self.withholds_answers()).then_some(Verdict::Removed));
            }
            (None, Intent::Remove | Intent::Resume) => return Err(Some(Verdict::Unknown)),
            (None, Intent::Open) if matches!(terms.kind, Kind::Reader { .. }) => {
                let history = self.find_history(&terms, attach.scopes).ok_or(Verdict::NoHistory)?;
                self.sessions[history].edition.home
            }
            (None, Intent::Open) => {
                if !self.is_durable && attach.is_repeat {
                    self.is_choosing_store = true;
                    roads.seek(ANYONE);
                }
                self.nearest_store.ok_or(None)?
            }
        };
        if home == self.book.address {
            return self.admit(&terms, address.from, attach, roads);
        }
        let (address, letter) = (Address { to: home, ..address }, Letter::Attach(*attach));
        if roads.is_too_long(&Frame::Letter { address, floods: true, letter }) {
            return Err(Some(Verdict::TooLarge));
        }
        roads.pass(address, true, letter, None);
        Ok(())
    }

    /// At the home.
    fn admit(
        &mut self,
        asked: &Terms<'_>,
        from: u64,
        attach: &Attach<'_>,
        roads: &mut Roads<'_, '_>,
    ) -> Result<(), Option<Verdict>> {
        let (id, slot) = (asked.session(), self.find(asked.session()));
        let is_history = matches!(asked.kind, Kind::History { .. });
        if let Some(terms) = slot.and_then(|slot| Terms::read(&self.sessions[slot].terms)) {
            let is_opened = attach.intent == Intent::Open;
            if !terms.kind.is_like(&asked.kind)
                && (is_opened || matches!(terms.kind, Kind::History { .. }))
            {
                return Err(Some(Verdict::OtherKind));
            }
            #[cfg(feature = "transactions")]
            if is_opened && !super::ballots::keeps_coupling(terms.filter, asked.filter) {
                return Err(Some(Verdict::OtherCoupling));
            }
        }
        let mut scratch = mem::take(&mut self.scratch);
        let mut terms = attach.terms;
        let is_changed = slot.is_none_or(|slot| {
            let session = &self.sessions[slot];
            if attach.intent != Intent::Open {
                scratch.get_mut(0..session.terms.len()).copy_from_slice(&session.terms);
                terms = scratch.get(0..session.terms.len());
            }
            *session.terms != *terms || *session.scopes != *attach.scopes
        });
        let placed = match slot.and_then(|slot| self.objection(slot, attach)) {
            Some(objection) => Err(objection),
            None if !is_changed => slot.ok_or(None),
            None if self.journal.room() == 0 && slot.is_none() => Err(Some(Verdict::Pending)),
            None => {
                self.author(id, (terms, attach.scopes), roads).ok_or(Some(Verdict::TooManySessions))
            }
        };
        self.scratch = scratch;
        let placed = placed?;
        if is_history {
            if is_changed {
                self.forget_keys(id);
            }
            let is_safe = self.sessions[placed].holder.since <= self.stable;
            let is_in_force = is_safe && !self.spreading.contains(placed as usize);
            return Err(Some(if is_in_force { Verdict::Keeping } else { Verdict::Pending }));
        } else if let Some(history) =
            self.find_history(asked, attach.scopes).filter(|_| slot.is_none())
        {
            self.start_reader(placed, history);
        }
        self.seat_holder(placed, from, attach, roads);
        Ok(())
    }

    /// Why a request is not for a session's holder to make, or is outdated.
    fn objection(&self, slot: u32, attach: &Attach<'_>) -> Option<Option<Verdict>> {
        let session = &self.sessions[slot];
        match session.ledger.holder == attach.holder {
            true => {
                (attach.round < session.holder.asked || session.ledger.has_left).then_some(None)
            }
            false => {
                (attach.created == session.edition.created).then_some(Some(Verdict::TakenOver))
            }
        }
    }
}
