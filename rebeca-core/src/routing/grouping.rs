//! Perfect merging: roots that differ in one attribute go to the neighbor as one filter.
//!
//! A *group* is a relay whose children are its members, and whose entry is their *merger*. Roots
//! find each other by a key for each attribute, which is a hash of all the rest. A merger is exact
//! whatever its members are, so a stale key or a collision does no harm. A group never changes: a
//! new one takes its members, and has no merger until it is about to be sent. Only in a
//! rush does a merger outlast some of its members, until the `Backlog` comes to it.

use super::backlog::Backlog;
use super::forest::List;
use super::lensing::cast;
use super::table::RoutingTable;
use super::{Method, Pause, Routing, Setup, Turn};
use crate::filter::{Filter, MOST_KEYS};
use crate::limits::Limits;
use crate::memory::{Block, Buckets, Keyed, NIL, Size, Table, grow_to, mix};

/// The most members of a group, and of their bytes. They bound the work when one comes or goes.
const MOST_MEMBERS: usize = 32;
const MOST_BYTES: usize = if cfg!(target_os = "none") { 128 } else { 1024 };
/// A merger is at most this much longer than its members.
const OVERHEAD: usize = 8;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Standing {
    #[default]
    Alone,
    /// Of this group.
    Member(u32),
    /// Its members have this key in common.
    Group(u32),
}

#[derive(Clone, Copy)]
struct Key {
    hash: u32,
    next: u32,
}

/// What merging keeps for a relay.
#[derive(Clone, Copy, Default)]
struct Place {
    standing: Standing,
    /// The members that a group's merger was made from, and how many of them have left.
    merged: u8,
    departed: u8,
    /// Those under which it is filed.
    keys: [Option<Key>; MOST_KEYS],
}

/// Up to the last relay that was ever offered.
struct Places<'m>(Table<'m, Place>);

impl Places<'_> {
    fn key(&self, number: u32) -> Option<Key> {
        self.0[number as usize / MOST_KEYS].keys[number as usize % MOST_KEYS]
    }

    fn key_mut(&mut self, number: u32) -> &mut Option<Key> {
        &mut self.0[number as usize / MOST_KEYS].keys[number as usize % MOST_KEYS]
    }

    fn of(&mut self, relay: u32) -> &mut Place {
        grow_to(self.0, relay as usize);
        &mut self.0[relay as usize]
    }
}

impl Keyed for Places<'_> {
    fn hash(&self, number: u32) -> u32 {
        self.key(number).map_or(0, |key| key.hash)
    }
    fn next(&self, number: u32) -> u32 {
        self.key(number).map_or(NIL, |key| key.next)
    }
    fn set_next(&mut self, number: u32, next: u32) {
        self.key_mut(number).iter_mut().for_each(|key| key.next = next);
    }
}

pub(super) struct Groups<'m> {
    places: Places<'m>,
    /// For each key, the one root that the next with that key is to join.
    by_key: Buckets<'m>,
    backlog: Backlog<'m>,
    seed: u64,
    /// What is left for mergers. They must not take the room of real filters.
    spare_entries: u32,
    spare_bytes: usize,
}

impl<'m> Groups<'m> {
    pub(super) fn size(limits: &Limits) -> Size {
        Size::table::<Place>(limits.relays) + Buckets::size(limits.relays) + Backlog::size(limits)
    }

    pub(super) fn new(block: &mut Block<'m>, limits: &Limits, setup: &Setup) -> Self {
        Self {
            places: Places(block.table(limits.relays)),
            by_key: Buckets::new(block, limits.relays),
            backlog: Backlog::new(block, limits),
            seed: setup.seed,
            spare_entries: RoutingTable::most_mergers(limits),
            spare_bytes: limits.filter_bytes as usize / 8,
        }
    }

    fn standing(&self, relay: u32) -> Standing {
        self.places.0.get(relay as usize).map_or(Standing::Alone, |place| place.standing)
    }

    pub(super) fn is_group(&self, relay: u32) -> bool {
        matches!(self.standing(relay), Standing::Group(_))
    }

    pub(super) fn group_of(&self, relay: u32) -> Option<u32> {
        if let Standing::Member(group) = self.standing(relay) { Some(group) } else { None }
    }

    /// Clears a slot for a new relay.
    pub(super) fn forget(&mut self, relay: u32) {
        if let Some(place) = self.places.0.get_mut(relay as usize) {
            (place.standing, place.merged, place.departed) = (Standing::Alone, 0, 0);
            self.backlog.remove(relay);
            Self::numbers(relay).for_each(|number| self.unfile(number));
        }
    }

    /// Whether `work_off_backlog` has work.
    pub(super) fn needs_tick(&self) -> bool {
        self.backlog.needs_tick()
    }

    fn numbers(relay: u32) -> core::ops::Range<u32> {
        relay * MOST_KEYS as u32..(relay + 1) * MOST_KEYS as u32
    }

    fn unfile(&mut self, number: u32) {
        if self.places.key(number).is_some() {
            self.by_key.remove(&mut self.places, number);
            *self.places.key_mut(number) = None;
        }
    }

    fn find(&self, hash: u32) -> Option<u32> {
        self.by_key.find(&self.places, hash, |number| self.places.hash(number) == hash)
    }

    /// Makes a relay the one to join for its `nth` key.
    fn file(&mut self, relay: u32, nth: usize, hash: u32) {
        self.places.of(relay);
        let number = Self::numbers(relay).start + nth as u32;
        self.find(hash).into_iter().chain([number]).for_each(|old| self.unfile(old));
        *self.places.key_mut(number) = Some(Key { hash, next: NIL });
        self.by_key.insert(&mut self.places, number);
    }
}

impl Routing<'_> {
    fn filter_of(&self, relay: u32) -> Filter<'_> {
        self.table.entries()[self.forest.relays[relay].entry].filter()
    }

    /// The members that a root would bring to a group, and their bytes.
    fn weight(&self, relay: u32) -> (usize, usize) {
        let length = |relay| self.filter_of(relay).code().len();
        match self.groups.is_group(relay) {
            true => self
                .forest
                .children_of(relay)
                .fold((0, 0), |(count, bytes), member| (count + 1, bytes + length(member))),
            false => (1, length(relay)),
        }
    }

    /// Takes a relay that nothing covers. False if it is to be sent at once.
    pub(super) fn hold_for_merging(&mut self, link: usize, relay: u32) -> bool {
        let is_held = self.neighbors[link].method == Method::Merging || self.groups.is_group(relay);
        if is_held {
            self.forest.move_to(relay, List::Forming);
            self.offer(link, relay);
        }
        is_held
    }

    /// Puts a root into a group with another, or else lets later ones find it.
    pub(super) fn offer(&mut self, link: usize, relay: u32) {
        let may_wait = self.groups.backlog.is_rush() && self.merging.has_room_to_spare(link);
        self.join(link, relay, may_wait);
    }

    /// If it `may_wait`, it leaves a merger that is much larger than itself as it is for now.
    fn join(&mut self, link: usize, relay: u32, may_wait: bool) {
        if self.neighbors[link].method != Method::Merging || !self.forest.can_merge(link, relay) {
            return;
        }
        let keys = match self.groups.standing(relay) {
            Standing::Group(key) => [key].into_iter().collect(),
            _ => {
                let entry = &self.table.entries()[self.forest.relays[relay].entry];
                let Some(class) = self.forest.relays[relay].form.merge_class(entry) else { return };
                entry
                    .filter()
                    .merge_keys(mix(self.groups.seed, u64::from(class) << 32 | link as u64))
            }
        };
        let (members, bytes) = self.weight(relay);
        let longest = self.merging.longest(link).min(MOST_BYTES);
        // Real entries need relays more.
        let relays = &self.forest.relays;
        let has_room = relays.capacity() - relays.len() > 3 + relays.capacity() / 8
            && self.groups.spare_entries > 0
            && self.groups.spare_bytes >= bytes;
        for (nth, key) in keys.into_iter().enumerate() {
            let other = self.groups.find(key).map(|number| number / MOST_KEYS as u32);
            let other = other.filter(|&it| it != relay && self.forest.can_merge(link, it));
            let is_large =
                |&it: &u32| usize::from(self.groups.places.0[it as usize].merged) > 2 * members;
            if let Some(other) = other.filter(|it| may_wait && is_large(it)) {
                self.groups.backlog.push_beside(other, relay);
            } else if let Some(other) = other {
                let (more, more_bytes) = self.weight(other);
                let fits =
                    members + more <= MOST_MEMBERS && bytes + more_bytes + OVERHEAD <= longest;
                if fits && has_room {
                    if let Some(group) = self.regroup(link, key, &[other, relay]) {
                        self.forest.move_to(group, List::Forming);
                        self.groups.file(group, 0, key);
                    }
                    return;
                } else if more_bytes <= bytes {
                    continue;
                }
            }
            self.groups.file(relay, nth, key);
        }
    }

    /// Makes an unplaced group of these roots, or of their members. Without a relay for it, the
    /// members are unplaced instead.
    fn regroup(&mut self, link: usize, key: u32, roots: &[u32]) -> Option<u32> {
        let group = self.add_relay(link, NIL);
        if let Some(group) = group {
            self.groups.places.of(group).standing = Standing::Group(key);
        }
        for &root in roots {
            if let Some(group) = group.filter(|_| self.groups.backlog.contains(root)) {
                self.groups.backlog.push_beside(root, group);
            }
            if self.groups.is_group(root) {
                self.disband(link, root, group, List::Unplaced);
            } else if let Some(member) = self.unsend(link, root) {
                self.enroll(member, group, List::Unplaced);
            }
        }
        group
    }

    /// A relay for a root's entry that the neighbor does not know.
    fn unsend(&mut self, link: usize, root: u32) -> Option<u32> {
        if !self.forest.is_sent(link, root) {
            return Some(root);
        }
        let heir = self.add_relay(link, NIL)?;
        self.forest.hand_over(root, heir);
        self.retire(link, root);
        Some(heir)
    }

    /// Moves a relay into a group, or else into a list.
    fn enroll(&mut self, relay: u32, group: Option<u32>, list: List) {
        self.groups.backlog.remove(relay);
        self.groups.places.of(relay).standing = group.map_or(Standing::Alone, Standing::Member);
        match group {
            Some(group) => self.forest.attach(relay, group, false),
            None => self.forest.move_to(relay, list),
        }
    }

    /// Ends a group. Its members go into another, or else into a list.
    fn disband(&mut self, link: usize, group: u32, heir: Option<u32>, list: List) {
        while let Some(member) = self.forest.first_child(group) {
            self.enroll(member, heir, list);
        }
        self.groups.backlog.spend(self.groups.places.0[group as usize].merged.into());
        self.drop_merger(group);
        self.groups.forget(group);
        self.retire(link, group);
    }

    /// Makes a member an unplaced relay.
    pub(super) fn leave_group(&mut self, link: usize, relay: u32) {
        let Standing::Member(group) = self.groups.standing(relay) else { return };
        self.enroll(relay, None, List::Unplaced);
        let place = self.groups.places.of(group);
        if let (Standing::Group(key), 1..) = (place.standing, place.merged) {
            place.departed += 1;
            // Waiting for half of them to leave makes the cost of each departure constant.
            if 2 * place.departed < place.merged && self.groups.backlog.is_rush() {
                self.groups.backlog.push(group);
            } else {
                self.regroup(link, key, &[group]);
            }
        }
    }

    /// Makes some of the changes to mergers that were put off.
    pub(super) fn work_off_backlog(&mut self) {
        self.groups.backlog.renew_allowance();
        while let Some(mut relay) = self.groups.backlog.pop() {
            let link = self.forest.link_of(relay);
            let Some(link) = link.filter(|&link| self.informed.contains(link)) else { continue };
            let place = *self.groups.places.of(relay);
            if let (Standing::Group(key), 1..) = (place.standing, place.departed)
                && let Some(group) = self.regroup(link, key, &[relay])
            {
                self.forest.move_to(group, List::Forming);
                relay = group;
            }
            self.join(link, relay, false);
            self.ready.insert(link);
        }
    }

    /// Frees the merger of a relay, if it has one.
    pub(super) fn drop_merger(&mut self, relay: u32) {
        let entry = self.forest.relays[relay].entry;
        if self.groups.is_group(relay) && entry != NIL {
            self.groups.spare_entries += 1;
            self.groups.spare_bytes +=
                self.room.cost(self.table.entries()[entry].length()) as usize;
            self.forest.set_entry(relay, NIL);
            self.table.remove(entry);
        }
    }

    /// The next root to send, of those that have waited. Nothing may be unplaced.
    pub(super) fn next_formed(
        &mut self,
        turn: &mut Turn<'_, '_, '_>,
    ) -> Result<Option<u32>, Pause> {
        let link = turn.link;
        while let Some(relay) = self.forest.first(link, List::Forming) {
            if self.forest.relays[relay].entry != NIL {
                return turn.spend(1).map(|()| Some(relay));
            }
            let members = self.weight(relay).0;
            turn.spend(1 + members as u32 / 4)?;
            match (members > 1).then(|| self.make_merger(turn, relay)).flatten() {
                Some(()) => {
                    self.groups.places.of(relay).merged = members as u8;
                    self.cover(turn, relay);
                }
                None => {
                    // Members that could not be merged go singly. One that is left over looks for others.
                    let last = self.forest.first_child(relay).filter(|_| members == 1);
                    self.disband(link, relay, None, List::Forming);
                    if let Some(last) = last.filter(|&last| !self.cover(turn, last)) {
                        self.offer(link, last);
                    }
                }
            }
        }
        Ok(None)
    }

    #[inline(never)]
    fn make_merger(&mut self, turn: &Turn<'_, '_, '_>, group: u32) -> Option<()> {
        let buffer = &mut [0; MOST_BYTES];
        let members = self.forest.children_of(group).map(|member| self.filter_of(member));
        let length = Filter::union(members, buffer)?.code().len();
        let first = self.forest.first_child(group)?;
        let entry_of = |member: u32| &self.table.entries()[self.forest.relays[member].entry];
        let (one, other) = (&mut None, &mut None);
        let tag = cast(turn.lens, turn.link, entry_of(first), one)?.tag();
        for member in self.forest.children_of(group).filter(|_| turn.lens.is_some()) {
            let it = cast(turn.lens, turn.link, entry_of(member), other)?;
            (it.extensions == tag && it.filter == entry_of(member).filter()).then_some(())?;
        }
        let bytes = buffer.get_mut(..length + tag.len())?;
        bytes[length..].copy_from_slice(tag);
        let (merger, cost) = (Filter(&bytes[..length]), self.room.cost(bytes.len()) as usize);
        let spare_entries = self.groups.spare_entries.checked_sub(1)?;
        let spare_bytes = self.groups.spare_bytes.checked_sub(cost)?;
        let entry = self.table.insert_merger(merger, bytes)?;
        (self.groups.spare_entries, self.groups.spare_bytes) = (spare_entries, spare_bytes);
        self.forest.set_entry(group, entry);
        self.forest.relays[group].form = self.forest.relays[first].form;
        Some(())
    }
}
