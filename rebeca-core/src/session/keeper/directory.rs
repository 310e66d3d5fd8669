//! The routes to sessions. The store has the latest of each name, and every transit neighbor is sent
//! them in the order in which they changed.

use core::mem;
use core::ops::{ControlFlow, Range};

use super::Keeper;
use super::feed::Feed;
use super::holder::Holder;
use super::queue::Ledger;
use crate::encoding::{Reader, Writer, encoded_size};
use crate::filter::Filter;
use crate::memory::{Blob, Keyed, NIL, Slab, grow_to, mix};
use crate::session::letter::{Edition, Frame, Route};
use crate::session::terms::{Bounds, Kind};
use crate::session::{Roads, Terms};
use crate::store::Shelf;
use crate::wire::{Feature, Frames, Passport};

pub(super) struct Session<'m> {
    pub(super) id: u64,
    pub(super) edition: Edition,
    pub(super) replaces: u64,
    pub(super) terms: Blob<'m>,
    pub(super) scopes: Blob<'m>,
    /// Where the filter is among the terms, if this build can evaluate it.
    filter: Option<Range<usize>>,
    /// Its subscriber has to look again at what passes that filter here.
    pub(super) is_unsure: bool,
    pub(super) bounds: Bounds,
    pub(super) is_history: bool,
    is_reader: bool,
    entry: u32,
    pub(super) ledger: Ledger,
    pub(super) feed: Feed,
    pub(super) holder: Holder,
    hash: u32,
    next: u32,
}

impl Keyed for Slab<'_, Session<'_>> {
    fn hash(&self, slot: u32) -> u32 {
        self[slot].hash
    }
    fn next(&self, slot: u32) -> u32 {
        self[slot].next
    }
    fn set_next(&mut self, slot: u32, next: u32) {
        self[slot].next = next;
    }
}

/// A session as one transit broker knows it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SessionInfo<'a> {
    /// Its name.
    pub name: &'a str,
    /// What it collects here. That is `TRUE` where its own filter cannot be applied.
    pub filter: Filter<'a>,
    /// It is a history, which keeps what waits here.
    pub is_history: bool,
    /// Its backward dependency gives it a say in transactions, which wait for its subscriber.
    #[cfg(feature = "transactions")]
    pub has_vote: bool,
    /// This broker's store is its home. Otherwise what waits here is on its way there.
    pub is_home: bool,
    /// At its home: a subscriber has been heard within the last seconds.
    pub is_held: bool,
    /// Elsewhere: notifications wait, and the home does not answer.
    pub is_unreachable: bool,
    /// The notifications that wait for it here.
    pub waiting: u64,
    /// The bytes that they take.
    pub waiting_bytes: u64,
    /// The notifications that were dropped for it here or, at its home, anywhere.
    pub missed: u64,
    /// The cursor for the sessions after this one.
    #[doc(hidden)]
    pub rest: u32,
}

/// What the store has of a name's latest route, removed or not.
#[derive(Clone, Copy)]
pub(super) struct Known {
    position: u64,
    pub(super) edition: Edition,
    pub(super) replaces: u64,
}

/// Reads a value of `Shelf::Routes`: the store's clock when it was written, and the route.
pub(super) fn read_route(value: &[u8]) -> Option<(u64, Route<'_>)> {
    Reader(value).take()
}

impl Session<'_> {
    pub(super) fn filter(&self) -> Filter<'_> {
        self.filter.clone().map_or(Filter::TRUE, |range| Filter(&self.terms[range]))
    }
}

impl<'m> Keeper<'m> {
    pub(super) fn find(&self, id: u64) -> Option<u32> {
        let hash = mix(self.seed, id) as u32;
        self.buckets.find(&self.sessions, hash, |slot| self.sessions[slot].id == id)
    }

    pub(super) fn is_home(&self, slot: u32) -> bool {
        self.sessions[slot].edition.home == self.book.address
    }

    #[inline]
    pub(crate) fn has_sessions(&self) -> bool {
        self.sessions.len() > 0
    }

    /// Makes every session a hit.
    pub(crate) fn hit_all(&mut self) {
        self.hits.extend((0..self.sessions.end()).filter(|&it| self.sessions.get(it).is_some()));
    }

    /// What a session wants, and the scopes that its subscriber is in.
    pub(crate) fn interest(&self, slot: u32) -> (Filter<'_>, Passport<'_>) {
        let session = &self.sessions[slot];
        (
            if session.is_reader { Filter::FALSE } else { session.filter() },
            Passport(&session.scopes),
        )
    }

    pub(crate) fn infos(&self, first: u32) -> impl Iterator<Item = SessionInfo<'_>> {
        (first..self.sessions.end()).filter_map(|slot| {
            let (session, is_home) = (self.sessions.get(slot)?, self.is_home(slot));
            Some(SessionInfo {
                name: Terms::read(&session.terms)?.name,
                filter: session.filter(),
                is_history: session.is_history,
                #[cfg(feature = "transactions")]
                has_vote: self.phases(slot).voting != 0,
                is_home,
                is_held: is_home && session.ledger.is_held,
                is_unreachable: session.feed.is_silent && session.ledger.count > 0,
                waiting: session.ledger.count,
                waiting_bytes: session.ledger.bytes,
                missed: session.ledger.missed,
                rest: slot + 1,
            })
        })
    }

    pub(super) fn known(&mut self, id: u64) -> Option<Known> {
        let (position, mut known) = (self.journal.get(Shelf::Names.key(id, 0))?, None);
        self.journal.scan(Shelf::Routes.range(0, position, position), &mut |_, value| {
            known = read_route(value).map(|(_, it)| Known {
                position,
                edition: it.edition,
                replaces: it.replaces,
            });
            ControlFlow::Break(())
        });
        known
    }

    /// Puts every stored route in force that is not.
    pub(super) fn load_routes(&mut self, roads: &mut Roads<'_, '_>) {
        let (mut scratch, mut position) = (mem::take(&mut self.scratch), 0);
        (self.has_overflowed, self.has_made_room) = (false, true);
        while let Some(key) = self.journal.first(Shelf::Routes.range(0, position + 1, u64::MAX)) {
            position = key.position;
            let stored = self.journal.copy(key, &mut scratch);
            let route = stored.and_then(|length| read_route(scratch.get(0..length)));
            self.has_overflowed |= !route.is_some_and(|(_, route)| {
                let slot = self.find(route.session);
                route.terms.is_empty()
                    || slot.is_some_and(|slot| self.sessions[slot].edition == route.edition)
                    || self.install(&route, roads).is_some()
            });
        }
        (self.scratch, self.last_route) = (scratch, self.last_route.max(position));
    }

    /// Puts a route in force. If there is no room, nothing changes.
    fn install(&mut self, route: &Route<'_>, roads: &mut Roads<'_, '_>) -> Option<u32> {
        let (terms, passport) = (Terms::read(route.terms)?, Passport::check(route.scopes)?);
        let slot = match self.find(route.session) {
            Some(slot) => slot,
            None => self.add_session(route)?,
        };
        let filter = Filter::from_code(terms.filter).ok();
        let key = filter.filter(|_| !passport.has_mappings()).unwrap_or(Filter::TRUE);
        let is_reader = matches!(terms.kind, Kind::Reader { .. });
        let key = if is_reader { Filter::FALSE } else { key };
        let blobs = [route.terms, route.scopes].map(|bytes| self.heap.store(bytes));
        let entry = blobs.iter().all(Option::is_some).then(|| roads.routing.add_route(slot, key));
        let (entry, new_terms, new_scopes) = match (entry.flatten(), blobs) {
            (Some(entry), [Some(terms), Some(scopes)]) => (entry, terms, scopes),
            (_, blobs) => {
                blobs.into_iter().flatten().for_each(|blob| self.heap.free(blob));
                if self.sessions[slot].entry == NIL {
                    self.unload(slot, roads);
                }
                return None;
            }
        };
        let session = &mut self.sessions[slot];
        self.heap.free(mem::replace(&mut session.terms, new_terms));
        self.heap.free(mem::replace(&mut session.scopes, new_scopes));
        match mem::replace(&mut session.entry, entry) {
            NIL => {}
            old => roads.routing.remove(old),
        }
        let start = terms.filter.as_ptr().addr() - route.terms.as_ptr().addr();
        session.filter = filter.map(|_| start..start + terms.filter.len());
        session.is_unsure = route.is_blurred || filter.is_none_or(|it| it.calls().next().is_some());
        (session.bounds, session.replaces) = (terms.bounds, route.replaces);
        if mem::replace(&mut session.edition, route.edition).created != route.edition.created {
            // Two were made under one name, and this one goes on as the other.
            (session.feed, session.holder) = (Feed::new(route.edition.created), Holder::default());
        }
        (session.is_history, session.is_reader) =
            (matches!(terms.kind, Kind::History { .. }), is_reader);
        match terms.kind {
            Kind::Plain => self.historical.remove(slot as usize),
            _ => self.historical.insert(slot as usize),
        }
        self.has_history_steps |= !self.historical.is_empty();
        self.active.insert(slot as usize);
        self.upkeep.schedule(roads.now);
        self.has_made_room = true;
        Some(slot)
    }

    fn add_session(&mut self, route: &Route<'_>) -> Option<u32> {
        let mut ledger: Ledger =
            self.journal.get(Shelf::Ledgers.key(route.session, 0)).unwrap_or_default();
        ledger.heard = if ledger.is_held { self.book.clock } else { ledger.heard };
        let [terms, scopes] = match [(); 2].map(|()| self.heap.store(&[])) {
            [Some(terms), Some(scopes)] if !self.sessions.is_full() => [terms, scopes],
            blobs => {
                blobs.into_iter().flatten().for_each(|blob| self.heap.free(blob));
                return None;
            }
        };
        let session = Session {
            id: route.session,
            edition: route.edition,
            replaces: route.replaces,
            terms,
            scopes,
            filter: None,
            is_unsure: false,
            bounds: Bounds::default(),
            is_history: false,
            is_reader: false,
            entry: NIL,
            holder: Holder::after_restart(&ledger),
            ledger,
            feed: Feed::new(route.edition.created),
            hash: mix(self.seed, route.session) as u32,
            next: NIL,
        };
        let slot = self.sessions.insert(session).ok()?;
        self.buckets.insert(&mut self.sessions, slot);
        self.lists().into_iter().for_each(|list| list.grow(slot as usize));
        Some(slot)
    }

    fn lists(&mut self) -> [&mut crate::memory::Worklist<'m>; 7] {
        let Self { dirty, sealing, active, blocked, waiting, spreading, historical, .. } = self;
        [dirty, sealing, active, blocked, waiting, spreading, historical]
    }

    fn unload(&mut self, slot: u32, roads: &mut Roads<'_, '_>) {
        self.lists().into_iter().for_each(|list| list.remove(slot as usize));
        self.buckets.remove(&mut self.sessions, slot);
        if let Some(Session { terms, scopes, entry, .. }) = self.sessions.remove(slot) {
            [terms, scopes].into_iter().for_each(|blob| self.heap.free(blob));
            if entry != NIL {
                roads.routing.remove(entry);
            }
        }
    }

    /// Forgets all that was kept for a session.
    fn purge(&mut self, id: u64, roads: &mut Roads<'_, '_>) {
        if let Some(slot) = self.find(id) {
            self.dismiss_holder(slot, crate::session::letter::Verdict::Removed, roads);
            self.remove_through(slot, u64::MAX);
            self.unload(slot, roads);
        }
        self.journal.remove(Shelf::Queues.range(id, 0, u64::MAX));
        self.journal.remove(Shelf::Ledgers.range(id, 0, 0));
        self.forget_keys(id);
        self.has_history_steps |= !self.historical.is_empty();
        self.cursors.purge(&mut self.journal, id);
        self.marks.purge(&mut self.journal, id);
    }

    fn store_route(&mut self, route: &Route<'_>, old: Option<Known>, roads: &mut Roads<'_, '_>) {
        self.follow_clock(roads.now);
        let (position, mut head) = (self.tick(), [0; 80]);
        let mut writer = Writer::new(&mut head);
        let Route { session, edition, replaces, is_blurred, terms, scopes } = *route;
        writer.put(&self.book.clock);
        writer.bytes(&session.to_le_bytes());
        writer.put(&(edition, replaces, is_blurred, terms.len()));
        let split = writer.length();
        writer.put(&scopes.len());
        let (start, middle) = writer.finish().unwrap_or_default().split_at(split);
        self.journal.put(Shelf::Routes.key(0, position), &[start, terms, middle, scopes]);
        self.journal.set(Shelf::Names.key(session, 0), &position);
        if let Some(old) = old {
            self.journal.remove(Shelf::Routes.range(0, old.position, old.position));
        }
        self.last_route = position;
        roads.wake_for_routes();
    }

    /// Takes a neighbor's route.
    pub(crate) fn handle_route(&mut self, route: &Route<'_>, roads: &mut Roads<'_, '_>) {
        let old = self.known(route.session);
        if old.is_some_and(|old| old.edition >= route.edition) {
            return;
        }
        let is_forgotten = route.edition.home == self.book.address
            && old.is_none_or(|old| old.edition.created != route.edition.created);
        if is_forgotten && !route.terms.is_empty() {
            return self.remove_session(route.session, route.edition, roads);
        }
        if old.is_some_and(|old| old.edition.created <= route.replaces) {
            self.purge(route.session, roads);
        }
        self.store_route(route, old, roads);
        if route.terms.is_empty() && self.has_overflowed {
            self.load_routes(roads);
        } else if !route.terms.is_empty() && self.install(route, roads).is_none() {
            self.has_overflowed = true;
        }
    }

    /// Removes a session everywhere. Any broker may, so that one whose home is lost can go too.
    pub(super) fn remove_session(&mut self, id: u64, edition: Edition, roads: &mut Roads<'_, '_>) {
        let (edition, replaces) = (Edition { version: u32::MAX, ..edition }, edition.created);
        let route =
            Route { session: id, edition, replaces, is_blurred: false, terms: &[], scopes: &[] };
        self.handle_route(&route, roads);
    }

    /// Makes a session at home here, or gives one that is new terms.
    pub(super) fn author(
        &mut self,
        id: u64,
        (terms, scopes): (&[u8], &[u8]),
        roads: &mut Roads<'_, '_>,
    ) -> Option<u32> {
        let (old, home) = (self.known(id), self.book.address);
        let (edition, replaces) = match (self.find(id), old) {
            (Some(_), Some(Known { edition, replaces, .. })) => {
                (Edition { version: edition.version.saturating_add(1), ..edition }, replaces)
            }
            // It is in the store, but there was no room to load it.
            (_, Some(old)) if old.edition.version != u32::MAX => return None,
            _ => {
                let replaces = old.map_or(0, |old| old.edition.created);
                (
                    Edition {
                        created: self.tick().max(replaces.saturating_add(1)),
                        home,
                        version: 0,
                    },
                    replaces,
                )
            }
        };
        let route = Route { session: id, edition, replaces, is_blurred: false, terms, scopes };
        let slot = self.install(&route, roads)?;
        self.store_route(&route, old, roads);
        self.unstable_route.get_or_insert(self.last_route);
        let session = &mut self.sessions[slot];
        (session.holder.revision, session.holder.since) =
            (roads.routing.raise(None), self.last_route);
        session.ledger.heard = self.book.clock;
        self.spreading.remove(slot as usize);
        self.spreading.insert(slot as usize);
        self.dirty.insert(slot as usize);
        Some(slot)
    }

    /// A link has been opened in routing.
    pub(crate) fn open_link(&mut self, link: usize, roads: &Roads<'_, '_>) {
        grow_to(self.routes_sent, link);
        self.routes_sent[link] = 0;
        if roads.is_trunk(link) {
            self.hurry_feeds(roads.now);
        }
    }

    /// An acknowledgement says that the routes before it are safe.
    pub(crate) fn withholds_answers(&self) -> bool {
        self.last_route > self.stable
    }

    /// Whether a link has had all routes up to one that was made here and is not safe yet.
    pub(crate) fn awaits_own_route(&self, link: usize) -> bool {
        self.unstable_route.is_some_and(|first| self.routes_sent[link] + 1 >= first)
    }

    /// Writes the routes that a transit neighbor lacks. False if no `Sync` may follow yet.
    pub(crate) fn write_routes(&mut self, link: usize, roads: &mut Roads<'_, '_>) -> bool {
        let (most, sent) = (roads.most_content(link), &mut self.routes_sent[link]);
        if *sent >= self.last_route {
            return true;
        }
        let last = self.unstable_route.map_or(self.last_route, |first| first - 1);
        let (frames, mut has_room) = (&mut Frames(&mut roads.links[link].head), true);
        self.journal.scan(Shelf::Routes.range(0, *sent + 1, last), &mut |key, value| {
            has_room = read_route(value).is_none_or(|(_, route)| send_route(route, most, frames));
            if !has_room {
                return ControlFlow::Break(());
            }
            *sent = key.position;
            roads.routing.barriers.note_change(link);
            ControlFlow::Continue(())
        });
        *sent = if has_room { last.max(*sent) } else { *sent };
        *sent >= self.last_route
    }
}

/// Sends as much of a route as fits a frame. One without its scopes is in force nowhere, so the
/// brokers behind the link know that they cannot take reliable notifications.
fn send_route(route: Route<'_>, most: usize, frames: &mut Frames<'_, '_>) -> bool {
    let (mut frame, mut buffer) = (route, [0; 192]);
    if encoded_size(&Frame::Route(frame)) > most {
        let mut writer = Writer::new(&mut buffer);
        if let Some(mut terms) = Terms::read(route.terms) {
            terms.kind.text().into_iter().for_each(|text| *text = "");
            let filter = Filter::TRUE;
            #[cfg(feature = "transactions")]
            let phases = &mut [0; crate::filter::PHASES_OVERHEAD];
            #[cfg(feature = "transactions")]
            let filter = (crate::filter::Phases::of(terms.filter)
                .and_then(|it| it.join(filter, phases)))
            .unwrap_or(filter);
            writer.put(&Terms { filter: filter.code(), ..terms });
        }
        (frame.terms, frame.is_blurred) = (writer.finish().unwrap_or_default(), true);
        if frame.terms.is_empty() {
            frame.terms = &[0];
        }
    }
    if encoded_size(&Frame::Route(frame)) > most {
        frame.scopes = &[0];
    }
    frames.send_for(Feature::Sessions, &Frame::Route(frame))
}
