//! For each neighbor, which entries were sent to it, and which of them stands for each other entry.
//!
//! A relay is an entry's place in one neighbor's forest. Sent relays are roots, and every relay
//! covers those below it. When a root goes, only its children need a new place.

use super::COVERS;
use super::lensing::Form;
use crate::limits::Limits;
use crate::memory::{Block, Buckets, Chains, Hook, Keyed, NIL, Size, Slab, mix};

/// A neighbor's lists of roots.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum List {
    /// Neither sent nor covered yet.
    Unplaced,
    Sent,
    /// The entry is gone, and the neighbor has yet to be told.
    Leaving,
    /// The neighbor's summary covers it.
    #[cfg(feature = "merging")]
    Merged,
    /// It is to be merged, and the neighbor still knows it.
    #[cfg(feature = "merging")]
    Evicted,
    /// Nothing covers it, and it waits for others to be merged with.
    #[cfg(feature = "strategies")]
    Forming,
    /// Its entry is nothing to the neighbor, whose scopes and advertisements are others.
    #[cfg(feature = "scopes")]
    Hidden,
}

impl List {
    pub(super) const ALL: &[Self] = &[
        Self::Unplaced,
        Self::Sent,
        Self::Leaving,
        #[cfg(feature = "merging")]
        Self::Merged,
        #[cfg(feature = "merging")]
        Self::Evicted,
        #[cfg(feature = "strategies")]
        Self::Forming,
        #[cfg(feature = "scopes")]
        Self::Hidden,
    ];
}

const LISTS: u32 = List::ALL.len() as u32;

/// An id on the wire is a slot and this many bits that tell it from the slot's last uses, so that
/// a late `Missed` does not land on a newer subscription.
const GENERATION_BITS: u32 = 4;
/// No relay has this generation. It marks the ids of a summary's filters.
const SUMMARY: u8 = (1 << GENERATION_BITS) - 1;

pub(super) struct Relay {
    /// `NIL` once it is leaving, and in a group whose filter has yet to be made.
    pub(super) entry: u32,
    next_in_bucket: u32,
    link: u16,
    generation: u8,
    /// The list that it was last moved to. Below another relay it counts as unplaced.
    list: List,
    /// The bytes that it takes at the neighbor, or would take. Only roots have it.
    #[cfg(feature = "merging")]
    pub(super) cost: u32,
    /// Of the filter that the neighbor has under its id.
    #[cfg(feature = "leases")]
    pub(super) digest: u32,
    pub(super) form: Form,
}

/// Entries often come and go in the order of their slots, so a run of 64 gets a run of buckets.
fn hash_of(link: u16, entry: u32) -> u32 {
    (mix(0, u64::from(link) << 32 | u64::from(entry >> 6)) as u32).wrapping_add(entry)
}

impl Keyed for Slab<'_, Relay> {
    fn hash(&self, slot: u32) -> u32 {
        hash_of(self[slot].link, self[slot].entry)
    }
    fn next(&self, slot: u32) -> u32 {
        self[slot].next_in_bucket
    }
    fn set_next(&mut self, slot: u32, next: u32) {
        self[slot].next_in_bucket = next;
    }
}

pub(super) struct Forest<'m> {
    pub(super) relays: Slab<'m, Relay>,
    by_entry: Buckets<'m>,
    /// The heads of every link's lists; then for each relay its own hook and its children's head.
    chains: Chains<'m>,
    first_relay_hook: Hook,
    generation: u8,
}

impl<'m> Forest<'m> {
    const fn hooks(limits: &Limits) -> u32 {
        limits.links * LISTS + limits.relays * 2
    }

    pub(super) fn size(limits: &Limits) -> Size {
        Slab::<Relay>::size(limits.relays)
            + Buckets::size(limits.relays)
            + Chains::size(Self::hooks(limits))
    }

    pub(super) fn new(block: &mut Block<'m>, limits: &Limits) -> Self {
        let first_relay_hook = limits.links * LISTS;
        let mut chains = Chains::new(block, Self::hooks(limits));
        (0..first_relay_hook).for_each(|head| chains.grow(head));
        Self {
            relays: Slab::new(block, limits.relays),
            by_entry: Buckets::new(block, limits.relays),
            chains,
            first_relay_hook,
            generation: 0,
        }
    }

    fn head(link: usize, list: List) -> Hook {
        link as u32 * LISTS + list as u32
    }

    fn hook(&self, relay: u32) -> Hook {
        self.first_relay_hook + relay * 2
    }

    fn children(&self, relay: u32) -> Hook {
        self.hook(relay) + 1
    }

    fn relay_of(&self, hook: Hook) -> u32 {
        (hook - self.first_relay_hook) / 2
    }

    pub(super) fn first(&self, link: usize, list: List) -> Option<u32> {
        self.chains.first(Self::head(link, list)).map(|hook| self.relay_of(hook))
    }

    pub(super) fn first_child(&self, relay: u32) -> Option<u32> {
        COVERS.then(|| self.chains.first(self.children(relay)))?.map(|hook| self.relay_of(hook))
    }

    pub(super) fn find(&self, link: usize, entry: u32) -> Option<u32> {
        self.by_entry.find(&self.relays, hash_of(link as u16, entry), |slot| {
            (self.relays[slot].link, self.relays[slot].entry) == (link as u16, entry)
        })
    }

    /// Starts to fetch into the processor's cache what `find` will read.
    #[cfg(all(feature = "covering", feature = "index"))]
    pub(super) fn prefetch(&self, link: usize, entry: u32) {
        self.relays.prefetch(self.by_entry.first(hash_of(link as u16, entry)));
    }

    /// Whether this slot holds a root that stands for its entry at this neighbor, merged or not.
    pub(super) fn is_sent(&self, link: usize, slot: u32) -> bool {
        self.relays.get(slot).is_some_and(|relay| {
            let is_root = match relay.list {
                List::Sent => true,
                #[cfg(feature = "merging")]
                List::Merged | List::Evicted => true,
                _ => false,
            };
            is_root && usize::from(relay.link) == link
        })
    }

    /// Whether this slot holds a root of this neighbor's that can join a group.
    #[cfg(feature = "strategies")]
    pub(super) fn can_merge(&self, link: usize, slot: u32) -> bool {
        self.relays.get(slot).is_some_and(|relay| {
            matches!(relay.list, List::Sent | List::Forming) && usize::from(relay.link) == link
        })
    }

    /// `None` for a free slot.
    #[cfg(feature = "strategies")]
    pub(super) fn link_of(&self, slot: u32) -> Option<usize> {
        self.relays.get(slot).map(|relay| relay.link.into())
    }

    #[cfg(feature = "strategies")]
    pub(super) fn children_of(&self, relay: u32) -> impl Iterator<Item = u32> + Clone {
        self.chains.iter(self.children(relay)).map(|hook| self.relay_of(hook))
    }

    /// Passes a relay's entry, and all that is below it, to one that has none.
    #[cfg(feature = "strategies")]
    pub(super) fn hand_over(&mut self, relay: u32, heir: u32) {
        self.chains.splice(self.children(heir), self.children(relay));
        let entry = self.relays[relay].entry;
        self.set_entry(relay, NIL);
        self.set_entry(heir, entry);
        self.relays[heir].form = self.relays[relay].form;
    }

    pub(super) fn is_in(&self, relay: u32, list: List) -> bool {
        self.relays[relay].list == list
    }

    #[cfg(feature = "merging")]
    pub(super) fn summary_id(slot: usize) -> u32 {
        (slot as u32) << GENERATION_BITS | u32::from(SUMMARY)
    }

    /// Whether an id on the wire, ours or a neighbor's, is that of a filter in a summary.
    pub(super) fn is_summary_id(id: u32) -> bool {
        id as u8 & SUMMARY == SUMMARY
    }

    /// Puts an unplaced relay aside. Its children need a new place.
    #[cfg(feature = "scopes")]
    pub(super) fn hide(&mut self, relay: u32) {
        let link = self.relays[relay].link.into();
        self.chains.splice(Self::head(link, List::Unplaced), self.children(relay));
        self.move_to(relay, List::Hidden);
    }

    /// Whether others may be put below a relay.
    #[cfg(feature = "covering")]
    pub(super) fn can_cover(&self, relay: u32, other: u32) -> bool {
        #[cfg(feature = "scopes")]
        if self.is_in(relay, List::Hidden) {
            return false;
        }
        relay != other && self.relays[relay].form.may_compare_with(self.relays[other].form)
    }

    pub(super) fn wire_id(&self, relay: u32) -> u32 {
        relay << GENERATION_BITS | u32::from(self.relays[relay].generation)
    }

    /// The relay that the neighbor knows or knew by this id, if its entry is still there.
    pub(super) fn by_wire_id(&self, link: usize, id: u32) -> Option<u32> {
        let slot = id >> GENERATION_BITS;
        let relay = self.relays.get(slot)?;
        let is_it = relay.entry != NIL && usize::from(relay.link) == link;
        (is_it && self.wire_id(slot) == id).then_some(slot)
    }

    /// Gives an entry an unplaced relay. `None` if the relays have run out.
    pub(super) fn add(&mut self, link: usize, entry: u32) -> Option<u32> {
        self.generation = if self.generation + 1 == SUMMARY { 0 } else { self.generation + 1 };
        let relay = Relay {
            entry: NIL,
            next_in_bucket: NIL,
            link: link as u16,
            generation: self.generation,
            list: List::Unplaced,
            #[cfg(feature = "merging")]
            cost: 0,
            #[cfg(feature = "leases")]
            digest: 0,
            form: Form::default(),
        };
        let relay = self.relays.insert(relay).ok()?;
        self.set_entry(relay, entry);
        self.chains.grow(self.children(relay));
        self.move_to(relay, List::Unplaced);
        Some(relay)
    }

    /// Makes a relay, with all below it, the last root in one of its neighbor's lists.
    pub(super) fn move_to(&mut self, relay: u32, list: List) {
        self.relays[relay].list = list;
        self.chains.push_back(Self::head(self.relays[relay].link.into(), list), self.hook(relay));
    }

    /// Puts a relay, with all below it, under one that covers it. A twin, whose filter is the
    /// same, goes first, where it is found when its parent needs an heir.
    pub(super) fn attach(&mut self, relay: u32, parent: u32, is_twin: bool) {
        self.relays[relay].list = List::Unplaced;
        match is_twin {
            true => self.chains.push_front(self.children(parent), self.hook(relay)),
            false => self.chains.push_back(self.children(parent), self.hook(relay)),
        }
    }

    /// Frees a relay that the neighbor does not know. What covered it covers its children.
    pub(super) fn remove(&mut self, relay: u32) {
        #[cfg(feature = "strategies")]
        if self.is_in(relay, List::Forming) {
            self.move_to(relay, List::Unplaced);
        }
        self.chains.splice(self.hook(relay), self.children(relay));
        self.chains.unlink(self.hook(relay));
        self.set_entry(relay, NIL);
        self.relays.remove(relay);
    }

    /// Lets a sent relay stand for the entry of its twin from now on. The neighbor need not know.
    pub(super) fn inherit(&mut self, relay: u32, twin: u32) {
        let entry = self.relays[twin].entry;
        self.remove(twin);
        self.set_entry(relay, entry);
    }

    /// Starts to withdraw a sent relay whose entry is gone. Its children resurface.
    pub(super) fn withdraw(&mut self, relay: u32) {
        let link = self.relays[relay].link.into();
        self.chains.splice(Self::head(link, List::Unplaced), self.children(relay));
        #[cfg(feature = "merging")]
        if self.is_in(relay, List::Merged) {
            return self.remove(relay);
        }
        self.set_entry(relay, NIL);
        self.move_to(relay, List::Leaving);
    }

    pub(super) fn set_entry(&mut self, relay: u32, entry: u32) {
        if self.relays[relay].entry != NIL {
            self.by_entry.remove(&mut self.relays, relay);
        }
        self.relays[relay].entry = entry;
        if entry != NIL {
            self.by_entry.insert(&mut self.relays, relay);
        }
    }

    /// The relay after `relay` in a walk over the tree of `root`, parents first.
    pub(super) fn next_below(&self, root: u32, relay: u32) -> Option<u32> {
        let mut hook = COVERS.then(|| self.chains.next(self.children(relay)))?;
        // Coming to a children's head means that its relay's subtree is done.
        while (hook - self.first_relay_hook) % 2 == 1 {
            let done = Some(self.relay_of(hook)).filter(|&done| done != root)?;
            hook = self.chains.next(self.hook(done));
        }
        Some(self.relay_of(hook))
    }
}
