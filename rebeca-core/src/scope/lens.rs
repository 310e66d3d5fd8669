//! How a filter looks from across a link: the upward transformation (Definition 26 of the thesis).

use super::definition::{Definition, write_prefixed};
use super::directory::STALE;
use super::tag::{self, BLURRED, Tag};
use super::{Kind, OWN, ScopeSet, Scopes};
use crate::encoding::Writer;
use crate::filter::{Conjunction, Filter};
use crate::link::Destination;
use crate::wire::{Message, SCOPE_EXTENSION};

/// For a tag and a narrowed filter. One that needs more is narrowed less.
const CAST_BYTES: usize = if cfg!(target_os = "none") { 128 } else { 2048 };

pub(crate) type CastBuffer = Option<[u8; CAST_BYTES]>;

/// An entry of a routing table.
#[derive(Clone, Copy)]
pub(crate) struct Seen<'a> {
    pub(crate) from: Destination,
    pub(crate) filter: Filter<'a>,
    pub(crate) extensions: &'a [u8],
    /// It is a neighbor's summary, or its request for everything.
    pub(crate) stands_for_others: bool,
}

impl Seen<'_> {
    pub(crate) fn party(&self) -> usize {
        if let Destination::Link(link) = self.from { usize::from(link) + 1 } else { OWN }
    }
}

/// An entry as a neighbor gets it.
#[derive(Clone, Copy)]
pub(crate) struct Cast<'a> {
    pub(crate) filter: Filter<'a>,
    pub(crate) extensions: &'a [u8],
    /// The start of `extensions` that must stay with the filter. Only casts with equal tags compare.
    pub(crate) tag: &'a [u8],
    /// What a summary, which has no tag, must cover in its place.
    #[cfg(feature = "merging")]
    blurred: Filter<'a>,
    /// It is of a one-of-n scope, so flooding is no substitute for it.
    pub(crate) is_queued: bool,
}

impl<'a> Cast<'a> {
    #[cfg(feature = "merging")]
    pub(crate) fn blurred(&self) -> Filter<'a> {
        self.blurred
    }

    pub(crate) fn tag(&self) -> &'a [u8] {
        self.tag
    }

    pub(crate) fn plain(filter: Filter<'a>, extensions: &'a [u8]) -> Self {
        Self {
            filter,
            extensions,
            tag: &[],
            #[cfg(feature = "merging")]
            blurred: filter,
            is_queued: false,
        }
    }
}

/// Whether what an advertisement promises can reach a subscription.
#[cfg(feature = "advertisements")]
pub(crate) enum Relation {
    Never,
    Maybe,
    IfTheyOverlap,
}

#[derive(Clone, Copy)]
pub(crate) struct Lens<'l, 'm> {
    pub(crate) scopes: &'l Scopes<'m>,
    pub(crate) is_for_advertisements: bool,
}

impl Scopes<'_> {
    /// The scopes of an entry, or `Some(None)` for any. `None` if it counts for nothing.
    #[inline]
    pub(crate) fn set_of_entry(&self, entry: &Seen<'_>) -> Option<Option<ScopeSet>> {
        let party = &self.parties[entry.party()];
        match party.kind {
            _ if entry.from.is_route() => Some(None),
            Kind::Component { .. } => self.set_of(entry.party()).cloned().map(Some),
            Kind::Peer => match Tag::among(entry.extensions)? {
                tag if tag.is_blurred || entry.stands_for_others => {
                    Some((party.overlays == 0).then(ScopeSet::new))
                }
                tag => self.set_in(&tag).map(Some),
            },
            // A link that has ended may have left entries with tags.
            _ => self.set_in(&Tag::among(entry.extensions)?).filter(|it| it.is_empty()).map(Some),
        }
    }

    pub(crate) fn is_blurred(extensions: &[u8]) -> bool {
        Tag::among(extensions).is_some_and(|tag| tag.is_blurred)
    }

    /// A filter that matches, before any mapping on the way in, whatever the entry's does after.
    /// `None` if that is the entry's own.
    pub(crate) fn index_key<'b>(
        &self,
        entry: &Seen<'_>,
        buffer: &'b mut CastBuffer,
    ) -> Option<Filter<'b>> {
        let set = self.set_of_entry(entry)??;
        set.iter().any(|&slot| self.scope(slot).maps_in).then(|| {
            let mut key = Conjunction::new(buffer.insert([0; CAST_BYTES]));
            key.add(entry.filter, &|name| {
                set.iter().any(|&it| self.definition(it).entering.touch(name))
            });
            key.finish()
        })
    }

    pub(crate) fn maps_in(&self) -> bool {
        self.directory.mapping[0] > 0
    }
}

impl Lens<'_, '_> {
    fn maps(&self, slot: u16) -> bool {
        let scope = self.scopes.scope(slot);
        if self.is_for_advertisements { scope.maps_out } else { scope.maps_in }
    }

    fn changes(&self, definition: &Definition<'_>, name: &[u8]) -> bool {
        match self.is_for_advertisements {
            true => definition.changes_on_leaving(name),
            false => definition.entering.touch(name),
        }
    }

    /// Whether what a neighbor was sent for an entry may no longer be its cast.
    pub(crate) fn is_stale(&self, link: usize, entry: &Seen<'_>) -> bool {
        let (scopes, party) = (self.scopes, &self.scopes.parties[link + 1]);
        let Some(is_all) = party.stale else { return false };
        let is_stale = |&slot: &u16| scopes.directory.has(slot.into(), link + 1, STALE);
        let has_stale = |set: Option<&ScopeSet>| set.is_none_or(|set| set.iter().any(is_stale));
        is_all
            || entry.stands_for_others
            || match (scopes.kind(entry.party()), Tag::among(entry.extensions)) {
                (Kind::Component { .. }, _) => has_stale(scopes.set_of(entry.party())),
                (_, Some(tag)) if !tag.is_blurred => {
                    tag.has_any(party.stale_bits) && has_stale(scopes.set_in(&tag).as_ref())
                }
                _ => true,
            }
    }

    /// `None` if nothing that comes over the link can be for the entry.
    #[inline(never)]
    pub(crate) fn cast<'b>(
        &self,
        link: usize,
        entry: &Seen<'b>,
        buffer: &'b mut CastBuffer,
    ) -> Option<Cast<'b>> {
        let (scopes, party) = (self.scopes, &self.scopes.parties[link + 1]);
        let set = scopes.set_of_entry(entry)?;
        if let Kind::Component { .. } = party.kind {
            // It may be from a scope that the client is not in.
            #[cfg(feature = "access")]
            if set.is_none() && scopes.is_client(link + 1) {
                return scopes.set_of(link + 1).map(|_| Cast::plain(Filter::TRUE, &[]));
            }
            return self.cast_for_leaf(set, scopes.set_of(link + 1)?, entry, buffer);
        }
        let Some(set) = set else {
            let tag = if party.overlays > 0 { BLURRED } else { &[] };
            return Some(Cast { tag, ..Cast::plain(entry.filter, tag) });
        };
        if set.is_empty() && entry.extensions.is_empty() {
            return Some(Cast::plain(entry.filter, &[]));
        }
        let (kept, buffer) = (scopes.kept(&set, link + 1), buffer.insert([0; CAST_BYTES]));
        let most = CAST_BYTES.min(party.max_frame - Message::SUBSCRIBE_OVERHEAD - 1);
        let mut writer = Writer::new(&mut buffer[..]);
        if !kept.is_empty() {
            writer.byte(SCOPE_EXTENSION);
            write_prefixed(&mut writer, &|to| scopes.write_ids(&kept, to));
        }
        let tag_length = writer.length();
        tag::write_others(entry.extensions, &mut writer);
        let length = if writer.length() <= most / 2 { writer.length() } else { tag_length };
        let is_mapped = kept.iter().any(|&slot| self.maps(slot));
        let blur = |filter| if is_mapped { Filter::TRUE } else { filter };
        if length + Filter::TRUE.code().len() + 4 > most || self.is_out_of_order(&set, &kept) {
            let filter =
                blur(self.raise(&set, &kept, entry.filter, &mut buffer[..most - BLURRED.len()])?);
            return Some(Cast { tag: BLURRED, ..Cast::plain(filter, BLURRED) });
        }
        let (extensions, rest) = buffer[..most].split_at_mut(length);
        let filter = self.raise(&set, &kept, entry.filter, rest)?;
        let is_queued = scopes.queue_in(&kept).is_some();
        Some(Cast {
            filter,
            extensions,
            tag: &extensions[..tag_length],
            #[cfg(feature = "merging")]
            blurred: blur(filter),
            is_queued,
        })
    }

    /// The cast of a filter that was made for one link, with that link's tag.
    pub(crate) fn ready_made<'b>(&self, filter: Filter<'b>, tag: &'b [u8]) -> Cast<'b> {
        Cast {
            tag,
            #[cfg(feature = "merging")]
            blurred: if !tag.is_empty() && self.scopes.has_mappings() {
                Filter::TRUE
            } else {
                filter
            },
            ..Cast::plain(filter, tag)
        }
    }

    /// Whether a scope that stays would be asked, behind the link, about what an earlier one that is
    /// left has yet to map.
    fn is_out_of_order(&self, set: &ScopeSet, kept: &ScopeSet) -> bool {
        let mapping = set.iter().enumerate().filter(|it| self.maps(*it.1) && !kept.contains(it.1));
        !self.is_for_advertisements
            && mapping.into_iter().any(|(at, &left)| {
                let changes = |name: &[u8]| self.scopes.definition(left).entering.touch(name);
                let later = set[at..].iter().filter(|it| kept.contains(it));
                later.map(|&it| self.scopes.definition(it)).any(|later| {
                    later.input.mentions(&changes) || later.entering.touch_any(&changes)
                })
            })
    }

    /// A leaf compares its filters with what it is about to publish, and knows no tags.
    fn cast_for_leaf<'b>(
        &self,
        set: Option<ScopeSet>,
        own: &ScopeSet,
        entry: &Seen<'b>,
        buffer: &'b mut CastBuffer,
    ) -> Option<Cast<'b>> {
        let scopes = self.scopes;
        let mut left = own.iter().filter(|it| set.as_ref().is_none_or(|set| !set.contains(it)));
        if set.is_some()
            && left.clone().any(|&slot| !scopes.definition(slot).output.is_satisfiable())
        {
            return None;
        }
        #[cfg(feature = "concepts")]
        if let Some(set) = set.as_ref().filter(|_| !self.is_for_advertisements)
            && left.clone().any(|&slot| scopes.scope(slot).maps_out)
        {
            return self.cast_before_leaving(set, own, entry.filter, buffer);
        }
        let filter = match &set {
            Some(set) => {
                let kept = set.iter().copied().filter(|it| own.contains(it)).collect();
                self.raise(set, &kept, entry.filter, buffer.insert([0; CAST_BYTES]))?
            }
            None => entry.filter,
        };
        let is_mapped = left.any(|&slot| scopes.scope(slot).maps_out);
        Some(Cast::plain(if is_mapped { Filter::TRUE } else { filter }, &[]))
    }

    /// For a leaf in scopes that map what leaves them. A test of what they attach is decided here, so the
    /// leaf gets a filter in its own context. A test of what they change in other ways counts as true.
    #[cfg(feature = "concepts")]
    #[inline(never)]
    fn cast_before_leaving<'b>(
        &self,
        set: &ScopeSet,
        own: &ScopeSet,
        filter: Filter<'_>,
        buffer: &'b mut CastBuffer,
    ) -> Option<Cast<'b>> {
        use crate::filter::code::Shape;
        let (scopes, raised) = (self.scopes, &mut [0; CAST_BYTES]);
        let kept = set.iter().copied().filter(|it| own.contains(it)).collect();
        let filter = self.raise(set, &kept, filter, raised)?;
        let left = || own.iter().filter(|it| !set.contains(it)).map(|&it| scopes.definition(it));
        let is_changed = |name: &[u8]| left().any(|it| it.changes_on_leaving(name));
        let folded = filter.fold(buffer.insert([0; CAST_BYTES]), &|output, node, code| {
            let holds = match node.shape() {
                _ if !Filter(code).mentions(&is_changed) => return output.copy(code),
                Shape::Test { name, test, negated }
                    if left().any(|it| it.attach().any(|attached| attached == name))
                        && !left().any(|it| it.leaving.touch(name.0)) =>
                {
                    test.truth(scopes.values(own, name).next()) == Some(!negated)
                }
                _ => true,
            };
            output.copy(if holds { Filter::TRUE.0 } else { Filter::FALSE.0 })
        });
        Some(Cast::plain(folded.unwrap_or(Filter::TRUE), &[]))
            .filter(|it| it.filter != Filter::FALSE)
    }

    /// Narrows a filter by the interfaces of the scopes that it leaves. A test of an attribute that a
    /// mapping may change in between counts as true.
    fn raise<'b>(
        &self,
        set: &ScopeSet,
        kept: &ScopeSet,
        filter: Filter<'b>,
        buffer: &'b mut [u8],
    ) -> Option<Filter<'b>> {
        let scopes = self.scopes;
        let left = set.iter().copied().enumerate().filter(|it| !kept.contains(&it.1));
        if left.clone().next().is_none() {
            return Some(filter);
        }
        let is_mapped = left.clone().any(|it| self.maps(it.1));
        let changed_by = |name: &[u8], counts: &dyn Fn(usize, u16) -> bool| {
            let mut mapping =
                set.iter().enumerate().filter(|&(at, &it)| self.maps(it) && counts(at, it));
            mapping.any(|(_, &slot)| self.changes(&scopes.definition(slot), name))
        };
        let mut narrowed = Conjunction::new(buffer);
        let has_filter = narrowed.add(filter, &|name| is_mapped && changed_by(name, &|_, _| true));
        for (place, slot) in left {
            let definition = scopes.definition(slot);
            let interface =
                if self.is_for_advertisements { definition.output } else { definition.input };
            if !interface.is_satisfiable() {
                return None;
            }
            // On the way in, it is asked before its own mapping and those of later scopes.
            let counts = |at, it| self.is_for_advertisements || at < place || kept.contains(&it);
            narrowed.add(interface, &|name| changed_by(name, &counts));
        }
        let narrowed = Some(narrowed.finish()).filter(|it| it.may_overlap(Filter::TRUE))?;
        Some(if has_filter || is_mapped { narrowed } else { filter })
    }

    /// Whether what is on a link is in the root alone, as far as its filters say.
    #[cfg(feature = "advertisements")]
    pub(crate) fn is_plain(&self, link: usize) -> bool {
        self.scopes.parties[link + 1].overlays == 0
    }

    #[cfg(feature = "advertisements")]
    pub(crate) fn relate(&self, subscription: &Cast<'_>, advertisement: &Seen<'_>) -> Relation {
        let scopes = self.scopes;
        let to = Tag::among(subscription.tag)
            .filter(|it| !it.is_blurred)
            .and_then(|it| scopes.set_in(&it));
        let (Some(to), Some(Some(from))) = (to, scopes.set_of_entry(advertisement)) else {
            return if scopes.has_mappings() { Relation::Maybe } else { Relation::IfTheyOverlap };
        };
        let left =
            from.iter().filter(|it| !to.contains(it)).map(|&it| scopes.definition(it).output);
        let entered =
            to.iter().filter(|it| !from.contains(it)).map(|&it| scopes.definition(it).input);
        let (mut interfaces, both) =
            (left.chain(entered), [subscription.filter, advertisement.filter]);
        match scopes.is_mapped(&from, &to) {
            true if interfaces.all(Filter::is_satisfiable) => Relation::Maybe,
            false if interfaces.all(|gate| both.iter().all(|it| it.may_overlap(gate))) => {
                Relation::IfTheyOverlap
            }
            _ => Relation::Never,
        }
    }
}
