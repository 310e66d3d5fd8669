//! Gets back what a broker had no room for.
//!
//! It keeps nothing of that but who had said it. Once its tables hold less than they did then, it has
//! those parties say it again.

use super::directory::{NEWS, OWED};
use super::frame::{Frame, Pen};
use super::refusal::{Refusal, RefusalCause};
use super::{Kind, Membership, OWN, ScopeId, Scopes};
use crate::notification::Text;
use crate::wire::Name;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Shortage {
    #[default]
    None,
    /// What was stored in part has yet to be freed, and is no sign of room.
    New,
    /// The most scopes and bytes that were in use since.
    At(u32, u32),
}

/// Whether all that a party has said is stored.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Hearing {
    #[default]
    Whole,
    Partial,
    /// It has yet to be asked to repeat itself.
    Asking,
}

impl Scopes<'_> {
    pub(super) fn note_shortage(&mut self, party: usize) {
        self.shortage = Shortage::New;
        if self.parties[party].hearing == Hearing::Whole {
            self.parties[party].hearing = Hearing::Partial;
        }
    }

    /// There is no room for a scope that a neighbor has told of.
    pub(super) fn note_overflow(&mut self, party: usize, id: ScopeId, path: Name) {
        (self.news.overflow, self.overflowed) = (Some(id), path);
        self.note_shortage(party);
    }

    /// The path of the last such scope, or its start.
    pub(crate) fn overflowed(&self) -> Text<'_> {
        self.overflowed.text()
    }

    /// The room that has come may not be enough, so it tries only once in its `patience`.
    pub(super) fn recover(&mut self) {
        let (scopes, bytes) = self.usage();
        self.shortage = match self.shortage {
            Shortage::None => return,
            Shortage::At(most_scopes, most_bytes) if scopes < most_scopes || bytes < most_bytes => {
                if !self.has_come(self.next_recovery) {
                    return;
                }
                Shortage::None
            }
            _ => Shortage::At(scopes, bytes),
        };
        if self.shortage == Shortage::None {
            self.next_recovery = self.now + self.setup.patience;
            self.doubt_all();
            for party in 1..self.parties.len() {
                if self.parties[party].hearing == Hearing::Partial && self.parties[party].is_open {
                    self.parties[party].hearing = Hearing::Asking;
                    self.tell(party);
                }
            }
        }
    }

    pub(super) fn write_repeat(&mut self, party: usize, pen: &mut Pen<'_, '_, '_>) -> Option<()> {
        if self.parties[party].hearing == Hearing::Asking {
            pen.send(&Frame::Repeat)?;
            self.parties[party].hearing = Hearing::Whole;
        }
        Some(())
    }

    /// A leaf has been told what its broker had no room for, and repeats no more than that.
    pub(super) fn handle_repeat(&mut self, party: usize) {
        let is_leaf = matches!(self.kind(party), Kind::Host { .. });
        let is_full = |refusal: Refusal<'_>| refusal.cause == RefusalCause::Full;
        for slot in 0..self.directory.scopes.end() {
            let is_refused = |claim: u32| {
                self.claims[claim].refusal.as_deref().and_then(Refusal::read).is_some_and(is_full)
            };
            if self.directory.scopes.get(slot).is_some()
                && (!is_leaf || self.claim_of(slot, OWN).is_some_and(is_refused))
            {
                self.mark(slot, party, NEWS | OWED, true);
            }
        }
        if is_leaf && matches!(self.membership(OWN), Membership::Refused(it) if is_full(it)) {
            self.parties[party].member.is_untold = true;
        }
        self.tell(party);
    }
}
