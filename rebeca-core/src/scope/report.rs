//! What a broker tells management of its scopes. A scope's number is 1 more than its slot.

use super::refusal::{MOST_BYTES, Refusal};
use super::{Kind, Membership, Scopes};
use crate::management::{Field, Page, Section, Tag};

impl<'a> Field<'a> {
    /// Its bytes as those of [`Tag::Refusal`].
    pub fn refusal(&self) -> Option<Refusal<'a>> {
        Refusal::read(self.bytes)
    }
}

impl Scopes<'_> {
    /// No scope has this number, or a higher one.
    pub(crate) fn end(&self) -> u32 {
        self.directory.scopes.end() + 1
    }

    pub(crate) fn report(&self, number: u32, page: &mut Page<'_>) {
        let scope = number.checked_sub(1).and_then(|slot| self.directory.scopes.get(slot));
        if let Some(definition) = scope.and_then(|it| it.definition()) {
            page.item(Section::Scopes, number);
            page.bytes(Tag::Path, definition.path.0);
            page.flag(Tag::IsOneOfN, definition.is_one_of_n);
        }
    }

    /// Adds where a component stands and, if `has_scopes`, those that it is in or a link's overlays.
    pub(crate) fn report_party(&self, party: usize, has_scopes: bool, page: &mut Page<'_>) {
        let is_component = matches!(self.kind(party), Kind::Component { .. });
        let (membership, buffer) = (self.membership(party), &mut [0; MOST_BYTES]);
        let counts = is_component && self.is_at_work;
        page.flag(Tag::IsInactive, counts && membership != Membership::Active);
        let refusal = match membership {
            Membership::Refused(refusal) if counts => refusal.encode(buffer),
            _ => &[],
        };
        page.bytes(Tag::Refusal, refusal);
        if has_scopes && is_component {
            for &slot in self.set_of(party).into_iter().flatten() {
                page.count(Tag::Scope, u32::from(slot) + 1);
            }
        } else if has_scopes && self.kind(party) == Kind::Peer {
            for slot in self.directory.slots().filter(|&it| self.directory.is_in_overlay(it, party))
            {
                page.count(Tag::Scope, slot + 1);
            }
        }
    }
}
