//! What a client's passport keeps it from: sessions that have collected in scopes which it is not in.

use super::Keeper;
use crate::session::letter::{Attach, Verdict};
use crate::session::{Intent, Terms};
use crate::wire::Passport;

impl Keeper<'_> {
    /// A session's name and home, if all its scopes are in this passport.
    #[cfg(feature = "access")]
    pub(crate) fn within(&self, id: u64, passport: Passport<'_>) -> Option<(&str, u64)> {
        let session = &self.sessions[self.find(id)?];
        let name = Terms::read(&session.terms)?.name;
        Passport(&session.scopes).is_within(passport).then_some((name, session.edition.home))
    }

    #[cfg(all(feature = "access", feature = "transactions"))]
    pub(crate) fn name_of(&self, id: u64) -> Option<&str> {
        Some(Terms::read(&self.sessions[self.find(id)?].terms)?.name)
    }

    pub(crate) fn check_owner(
        &mut self,
        terms: &Terms<'_>,
        attach: &Attach<'_>,
    ) -> Result<(), Verdict> {
        let (id, passport) = (terms.session(), Passport(attach.scopes));
        let Some(owner) = passport.owner() else { return Ok(()) };
        let Some(session) = self.find(id).map(|slot| &self.sessions[slot]) else {
            return match self.known(id) {
                // There was no room to load it, so its scopes are not known.
                Some(it) if it.edition.version != u32::MAX => Err(Verdict::TooManySessions),
                _ if attach.intent == Intent::Open && self.is_at_quota(passport) => {
                    Err(Verdict::PastQuota)
                }
                _ => Ok(()),
            };
        };
        let is_its_own =
            Passport(&session.scopes).owner().is_some_and(|it| it.prefix == owner.prefix);
        let is_inside = Passport(&session.scopes).is_within(passport);
        let may = match attach.intent {
            Intent::Remove => !session.is_history && (is_inside || is_its_own),
            _ => is_inside,
        };
        // Two names can be made to have one id.
        let is_named = Terms::read(&session.terms).is_some_and(|it| it.name == terms.name);
        if may && is_named { Ok(()) } else { Err(Verdict::Forbidden) }
    }

    /// Whether a passport's owner has all the sessions that it may have.
    pub(super) fn is_at_quota(&self, passport: Passport<'_>) -> bool {
        passport.owner().is_some_and(|owner| {
            let all = (0..self.sessions.end()).filter_map(|slot| self.sessions.get(slot));
            let owners = all.filter_map(|it| Passport(&it.scopes).owner());
            owners.filter(|it| it.prefix == owner.prefix).count() >= owner.sessions as usize
        })
    }

    /// Whether a session's dead letters may go to that one, which has this name. Where clients are
    /// concerned, they neither leave nor enter a scope that way, nor get round `max_bytes`.
    pub(super) fn may_bury(&self, slot: u32, grave: u32, name: &str) -> bool {
        let [from, to] = [slot, grave].map(|it| Passport(&self.sessions[it].scopes));
        let is_named = Terms::read(&self.sessions[grave].terms).is_some_and(|it| it.name == name);
        let (most, grave) = (self.sessions[slot].bounds.max_bytes, &self.sessions[grave]);
        let has_room = most == 0 || grave.ledger.bytes < most;
        let is_beside = from.is_within(to) && to.is_within(from);
        from.owner().or(to.owner()).is_none()
            || is_named && is_beside && has_room && !grave.is_history
    }
}
