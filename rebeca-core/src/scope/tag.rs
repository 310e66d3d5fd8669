//! The extension that says which scopes a notification or a filter is in.
//!
//! It holds a count and so many ids, in the order of their paths. That of a notification goes on with
//! the ids of the one-of-n scopes that it is not for, behind their length, and then the attributes that
//! its scopes may attach.

use super::{ScopeId, ScopeSet, Scopes};
use crate::encoding::{Reader, Writer};
use crate::notification::Attributes;
use crate::wire::{SCOPE_EXTENSION, find_extension};

/// In the place of the count: the filter stands for others, of any scopes.
const ANY: u8 = u8::MAX;
pub(super) const BLURRED: &[u8] = &[SCOPE_EXTENSION, 1, ANY];

#[derive(Clone, Copy, Default)]
pub(super) struct Tag<'a> {
    pub(super) is_blurred: bool,
    scopes: &'a [[u8; 8]],
    pub(super) served: &'a [[u8; 8]],
    pub(super) attached: Attributes<'a>,
}

impl<'a> Tag<'a> {
    /// That of the root if there is none, and `None` if it is malformed.
    #[inline]
    pub(super) fn among(extensions: &'a [u8]) -> Option<Self> {
        let Some(mut reader) = find_extension(extensions, SCOPE_EXTENSION) else {
            return Some(Self::default());
        };
        let count = reader.byte()?;
        if count == ANY {
            return Some(Self { is_blurred: true, ..Self::default() });
        }
        let scopes = reader.bytes(usize::from(count) * 8)?.as_chunks().0;
        if reader.is_empty() {
            return Some(Self { scopes, ..Self::default() });
        }
        let served = reader.prefixed()?.as_chunks().0;
        Some(Self {
            is_blurred: false,
            scopes,
            served,
            attached: Attributes::check(reader.0).ok()?,
        })
    }

    /// Whether one of its scopes has one of these bits.
    #[inline]
    pub(super) fn has_any(&self, bits: u32) -> bool {
        self.scopes.iter().any(|&id| ScopeId::from_bytes(id).bit() & bits != 0)
    }
}

impl Scopes<'_> {
    /// `None` if one of them cannot be applied here, as when it has just been closed.
    pub(super) fn set_in(&self, tag: &Tag<'_>) -> Option<ScopeSet> {
        let mut set = ScopeSet::new();
        for &id in tag.scopes {
            let slot = self.directory.find(ScopeId::from_bytes(id))?;
            self.directory.scopes[slot].is_usable().then(|| set.push(slot as u16).ok())??;
        }
        Some(set)
    }

    pub(super) fn write_ids(&self, set: &ScopeSet, writer: &mut Writer<'_>) {
        writer.byte(set.len() as u8);
        set.iter().for_each(|&slot| writer.bytes(&self.scope(slot).id.bytes()));
    }

    /// The part of a set that stays with what crosses a link.
    pub(super) fn kept(&self, set: &ScopeSet, party: usize) -> ScopeSet {
        set.iter()
            .copied()
            .filter(|&slot| self.directory.is_in_overlay(slot.into(), party))
            .collect()
    }
}

/// Copies every extension but the tag.
pub(super) fn write_others(extensions: &[u8], writer: &mut Writer<'_>) {
    let mut reader = Reader(extensions);
    while let Some((tag, content)) = reader.byte().and_then(|tag| Some((tag, reader.prefixed()?))) {
        if tag != SCOPE_EXTENSION {
            writer.byte(tag);
            writer.prefixed(content);
        }
    }
}
