//! Routing with scopes: a neighbor is sent not an entry's filter, but its *cast* for that link.
//!
//! A cast needs the scopes, which are at hand only while a neighbor is written to. So every entry gets
//! a relay, and one that turns out to be nothing to the neighbor is *hidden* when it is placed.

use super::forest::{Forest, List};
use super::table::{Entry, RoutingTable};
use super::{Depth, Method, Routing, Turn};
use crate::link::Destination;
use crate::memory::{NIL, mix_bytes};
use crate::scope::{Cast, CastBuffer, Lens, Scopes, Seen};

/// What a relay's cast was when it was placed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Form {
    /// A hash of the tag. 0 if it has not been looked at through the lens.
    class: u32,
    digest: u32,
    /// Its filter is the entry's, and it has no extension but the tag.
    is_plain: bool,
}

impl Form {
    pub(super) fn may_compare_with(self, other: Self) -> bool {
        self.class == other.class || self.class == 0 || other.class == 0
    }

    /// What keeps its mergers apart from those of other scopes. `None` if it cannot be merged.
    #[cfg(feature = "strategies")]
    pub(super) fn merge_class(self, entry: &Entry<'_>) -> Option<u32> {
        let is_plain = if self.class == 0 { entry.extensions().is_empty() } else { self.is_plain };
        is_plain.then_some(self.class)
    }
}

impl Entry<'_> {
    #[inline]
    pub(crate) fn seen(&self) -> Seen<'_> {
        let is_remote = matches!(self.destination, Destination::Link(_));
        Seen {
            from: self.destination,
            filter: self.filter(),
            extensions: self.extensions(),
            stands_for_others: self.is_match_all() || is_remote && Forest::is_summary_id(self.id),
        }
    }
}

/// An entry as a neighbor gets it. `None` if it is nothing to that neighbor.
#[inline]
pub(super) fn cast<'b>(
    lens: Option<Lens<'_, '_>>,
    link: usize,
    entry: &'b Entry<'_>,
    buffer: &'b mut CastBuffer,
) -> Option<Cast<'b>> {
    match lens {
        Some(lens) if entry.is_merger() => {
            Some(lens.ready_made(entry.filter(), entry.extensions()))
        }
        Some(lens) => lens.cast(link, &entry.seen(), buffer),
        None => Some(Cast::plain(entry.filter(), entry.extensions())),
    }
}

/// Whether the scopes are a reason to judge an entry anew, whatever its filter. What a mapping makes
/// of an advertisement may overlap anything.
#[inline]
pub(super) fn is_doubted(turn: &Turn<'_, '_, '_>, entry: &Entry<'_>) -> bool {
    turn.lens.is_some_and(|it| it.scopes.has_mappings() || it.is_stale(turn.link, &entry.seen()))
}

impl RoutingTable<'_> {
    /// Files an entry under what it matches before the mappings on the way into its scopes.
    fn file_anew(&mut self, scopes: &Scopes<'_>, slot: u32) {
        let (index, entries) = self.split();
        let (entry, buffer) = (&entries[slot], &mut None);
        if !entry.is_merger() {
            let key = scopes.index_key(&entry.seen(), buffer);
            index.file(slot, key.unwrap_or(entry.filter()), key.is_none());
        }
    }
}

impl Routing<'_> {
    #[inline]
    pub(crate) fn is_lensed(&self) -> bool {
        self.is_lensed
    }

    /// From now on, every turn has a lens.
    pub(crate) fn start_lensing(&mut self) {
        self.is_lensed = true;
        self.for_each_informed(|this, link| this.start_review(link, Depth::Whole));
        self.advertising.engine_mut().into_iter().for_each(Self::start_lensing);
    }

    /// Has the entries cast anew that the lens finds stale.
    pub(crate) fn recast_for(&mut self, link: usize, scopes: &Scopes<'_>) {
        self.start_recast(link);
        self.advertising.engine_mut().into_iter().for_each(|engine| engine.start_recast(link));
        self.doubt_stale(link, Lens { scopes, is_for_advertisements: true });
        self.ask_about_advertisements();
    }

    fn start_recast(&mut self, link: usize) {
        if self.informed.contains(link) {
            self.start_review(link, Depth::Advertised);
        }
    }

    /// Has the entries of a component cast anew: a leaf's, or for `None` the broker's own.
    pub(crate) fn recast_from(&mut self, source: Option<usize>, scopes: &Scopes<'_>) {
        self.replace_all(source, Some(scopes).filter(|it| it.maps_in()));
        self.advertising
            .engine_mut()
            .into_iter()
            .for_each(|engine| engine.replace_all(source, None));
        self.ask_about_advertisements();
    }

    fn replace_all(&mut self, source: Option<usize>, scopes: Option<&Scopes<'_>>) {
        let mut last = None;
        while let Some(entry) = self.table.next_from(source, last) {
            scopes.into_iter().for_each(|scopes| self.table.file_anew(scopes, entry));
            self.for_each_due(entry, |this, link, entry| {
                this.forest
                    .find(link, entry)
                    .into_iter()
                    .for_each(|relay| this.replace(link, relay));
            });
            last = Some(entry);
        }
    }

    fn replace(&mut self, link: usize, relay: u32) {
        let entry = self.forest.relays[relay].entry;
        self.leave_group(link, relay);
        self.retire(link, relay);
        match entry < self.neighbors[link].walked {
            true => self.relay(link, entry),
            false => self.neighbors[link].depth = self.neighbors[link].depth.max(Depth::Whole),
        }
        self.ready.insert(link);
    }

    /// Call it for an entry that is new, or for `None` when a mapping on the way in has changed.
    pub(crate) fn file_anew(&mut self, scopes: &Scopes<'_>, entry: Option<u32>) {
        for slot in entry.map_or(0..self.table.entries().end(), |slot| slot..slot + 1) {
            if self.table.entries().get(slot).is_some() {
                self.table.file_anew(scopes, slot);
            }
        }
    }

    /// Takes an unplaced relay out of the way if its entry is nothing to the neighbor.
    #[inline]
    pub(super) fn hide(&mut self, turn: &mut Turn<'_, '_, '_>, relay: u32) -> bool {
        let entry = self.forest.relays[relay].entry;
        if turn.lens.is_none() || entry == NIL || self.table.entries()[entry].is_merger() {
            return false;
        }
        let (form, steps) = self.look_at(turn, entry, u32::MAX);
        turn.toil += steps;
        match form {
            Some(form) => self.forest.relays[relay].form = form,
            None => self.forest.hide(relay),
        }
        form.is_none()
    }

    /// The form of an entry that the neighbor is to hear of, going by so many of its newest
    /// advertisements, and the steps that it took to find out.
    #[inline(never)]
    fn look_at(&mut self, turn: &Turn<'_, '_, '_>, entry: u32, newest: u32) -> (Option<Form>, u32) {
        let (link, entry, buffer) = (turn.link, &self.table.entries()[entry], &mut None);
        let floods = self.neighbors[link].method == Method::Flooding;
        let cast = cast(turn.lens, link, entry, buffer).filter(|cast| !floods || cast.is_queued);
        let (Some(cast), Some(lens)) = (cast, turn.lens) else { return (None, 0) };
        let (is_wanted, steps) = self.advertising.reaches(link, (lens, &cast), newest);
        let class = mix_bytes(0, cast.tag) as u32 | 1;
        let digest = mix_bytes(class.into(), cast.filter.code()) as u32;
        let is_plain = cast.filter == entry.filter() && cast.extensions == cast.tag;
        (is_wanted.then_some(Form { class, digest, is_plain }), steps)
    }

    /// Reviews a relay. Gives the steps that it took, or `None` if there is no lens.
    pub(super) fn rejudge(&mut self, turn: &Turn<'_, '_, '_>, relay: u32) -> Option<u32> {
        let (lens, link, entry) = (turn.lens?, turn.link, self.forest.relays[relay].entry);
        let (depth, is_hidden) =
            (self.neighbors[link].depth, self.forest.is_in(relay, List::Hidden));
        let is_stale = lens.is_stale(link, &self.table.entries()[entry].seen());
        let newest = match is_stale || depth > Depth::Advertised {
            true => u32::MAX,
            false => self.advertising.doubted(link, !is_hidden),
        };
        if newest == 0 {
            return Some(0);
        }
        let (form, steps) = self.look_at(turn, entry, newest);
        let old = self.forest.relays[relay].form;
        // One that was placed before there was a lens is in the root alone.
        let is_same =
            |new: Form| new == old || old.class == 0 && new.is_plain && new.class == root_class();
        match form {
            None if is_hidden => {}
            Some(form) if !is_hidden && is_same(form) => {
                self.forest.relays[relay].form = form;
                if depth == Depth::Renewing {
                    self.renew(link, relay);
                }
            }
            _ => self.replace(link, relay),
        }
        Some(1 + steps)
    }

    /// Whether the neighbor may never have heard of a relay, nor of one that covers it.
    pub(super) fn is_unseen(&self, relay: u32) -> bool {
        self.forest.relays[relay].form.class == 0 && !self.forest.is_in(relay, List::Hidden)
    }
}

fn root_class() -> u32 {
    mix_bytes(0, &[]) as u32 | 1
}
