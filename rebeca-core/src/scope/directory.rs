//! The scopes that a broker has heard of, and a cell of flags for each scope and party.

use super::Scopes;
use super::definition::{Definition, ScopeId, lineage};
use super::queues::Contest;
use crate::limits::Limits;
use crate::memory::{Blob, Block, Buckets, Keyed, NIL, Size, Slab, Table, Worklist};
use crate::notification::Text;
use crate::time::Instant;

/// The party has said that its side is present. At a leaf: that the leaf is a member.
pub(super) const HEARD: u8 = 1;
/// It was told the same.
pub(super) const TOLD: u8 = 2;
/// It has a claim from here.
pub(super) const CLAIMED: u8 = 4;
/// The claim or the definition that it has is out of date.
pub(super) const NEWS: u8 = 8;
/// Filters in this scope have to be cast anew for it.
pub(super) const STALE: u8 = 16;
/// The owner has approved of this component.
pub(super) const APPROVED: u8 = 32;
/// The notification that waits in its inlet has gone to a member of this one-of-n scope.
pub(super) const TOKEN: u8 = 64;
/// It may have lost what it was told of presence.
pub(super) const OWED: u8 = 128;

const OVERLAY: u8 = HEARD | TOLD;
const TIES: u8 = OVERLAY | CLAIMED;

pub(super) struct Scope<'m> {
    pub(super) id: ScopeId,
    next_in_bucket: u32,
    /// `NIL` at the top, and until its path is known.
    pub(super) parent: u32,
    pub(super) first_child: u32,
    pub(super) next_sibling: u32,
    /// The one in force.
    pub(super) definition: Option<Blob<'m>>,
    /// Why it cannot be joined here.
    pub(super) bar: Option<Blob<'m>>,
    pub(super) maps_in: bool,
    pub(super) maps_out: bool,
    pub(super) is_one_of_n: bool,
    pub(super) first_claim: u32,
    /// The versions of the claim in force and of the next best, or 0.
    pub(super) leaders: [u32; 2],
    /// Members here, and claims from here on it or on a subscope.
    pub(super) pins: u32,
    pub(super) petitions: u32,
    /// The parties with `HEARD`, and those with any of `TIES`.
    pub(super) heard: u32,
    ties: u32,
    /// Its last owner has ended it.
    pub(super) is_closed: bool,
    /// A claim on it waits for its parent.
    pub(super) waits: bool,
    /// When it ends for want of an owner.
    pub(super) deadline: Instant,
    pub(super) contest: Contest,
}

impl Scope<'_> {
    pub(super) fn definition(&self) -> Option<Definition<'_>> {
        self.definition.as_deref().map(Definition::read)
    }

    /// Whether this broker can apply it.
    pub(super) fn is_usable(&self) -> bool {
        self.definition.is_some() && self.bar.is_none()
    }
}

impl Keyed for Slab<'_, Scope<'_>> {
    fn hash(&self, slot: u32) -> u32 {
        self[slot].id.0 as u32
    }
    fn next(&self, slot: u32) -> u32 {
        self[slot].next_in_bucket
    }
    fn set_next(&mut self, slot: u32, next: u32) {
        self[slot].next_in_bucket = next;
    }
}

pub(super) struct Directory<'m> {
    pub(super) scopes: Slab<'m, Scope<'m>>,
    by_id: Buckets<'m>,
    /// A row for each scope.
    cells: Table<'m, u8>,
    columns: usize,
    /// The scopes that are to be resolved.
    pub(super) changed: Worklist<'m>,
    /// How many map what enters, and what leaves.
    pub(super) mapping: [u32; 2],
    pub(super) versions: u32,
}

impl<'m> Directory<'m> {
    const fn cells(limits: &Limits) -> u32 {
        limits.scopes.saturating_mul(limits.links + 1)
    }

    pub(super) fn size(limits: &Limits) -> Size {
        Slab::<Scope<'_>>::size(limits.scopes)
            + Buckets::size(limits.scopes)
            + Size::table::<u8>(Self::cells(limits))
            + Worklist::size(limits.scopes)
    }

    pub(super) fn new(block: &mut Block<'m>, limits: &Limits) -> Self {
        Self {
            scopes: Slab::new(block, limits.scopes),
            by_id: Buckets::new(block, limits.scopes),
            cells: block.table(Self::cells(limits)),
            columns: limits.links as usize + 1,
            changed: Worklist::new(block, limits.scopes),
            mapping: [0; 2],
            versions: 0,
        }
    }

    pub(super) fn find(&self, id: ScopeId) -> Option<u32> {
        self.by_id.find(&self.scopes, id.0 as u32, |slot| self.scopes[slot].id == id)
    }

    pub(super) fn slots(&self) -> impl Iterator<Item = u32> {
        (0..self.scopes.end()).filter(|&slot| self.scopes.get(slot).is_some())
    }

    pub(super) fn children(&self, slot: u32) -> impl Iterator<Item = u32> {
        let some = |slot| (slot != NIL).then_some(slot);
        core::iter::successors(some(self.scopes[slot].first_child), move |&child| {
            some(self.scopes[child].next_sibling)
        })
    }

    /// A scope that ends up without a use is freed when it is resolved.
    pub(super) fn intern(&mut self, id: ScopeId) -> Option<u32> {
        if let Some(slot) = self.find(id) {
            return Some(slot);
        }
        let scope = Scope {
            id,
            next_in_bucket: NIL,
            parent: NIL,
            first_child: NIL,
            next_sibling: NIL,
            definition: None,
            bar: None,
            maps_in: false,
            maps_out: false,
            is_one_of_n: false,
            first_claim: NIL,
            leaders: [0; 2],
            pins: 0,
            petitions: 0,
            heard: 0,
            ties: 0,
            is_closed: false,
            waits: false,
            deadline: Instant::NEVER,
            contest: Contest::default(),
        };
        let slot = self.scopes.insert(scope).ok()?;
        self.by_id.insert(&mut self.scopes, slot);
        let row = slot as usize * self.columns..(slot as usize + 1) * self.columns;
        while self.cells.len() < row.end && self.cells.push(0).is_ok() {}
        self.cells[row].fill(0);
        self.changed.insert(slot as usize);
        Some(slot)
    }

    /// Interns a scope with all its superscopes.
    pub(super) fn intern_path(&mut self, path: Text<'_>) -> Option<u32> {
        let mut parent = NIL;
        for path in lineage(path) {
            let slot = self.intern(ScopeId::of_text(path))?;
            // Paths that were made to share an id must not close a cycle.
            let scope = &self.scopes[slot];
            if parent != NIL && parent != slot && scope.parent == NIL && scope.first_child == NIL {
                let sibling = core::mem::replace(&mut self.scopes[parent].first_child, slot);
                (self.scopes[slot].parent, self.scopes[slot].next_sibling) = (parent, sibling);
            }
            parent = slot;
        }
        Some(parent)
    }

    pub(super) fn has(&self, slot: u32, party: usize, flags: u8) -> bool {
        self.cells[slot as usize * self.columns + party] & flags == flags
    }

    pub(super) fn is_in_overlay(&self, slot: u32, party: usize) -> bool {
        self.has(slot, party, OVERLAY)
    }
}

impl Scopes<'_> {
    /// Sets or clears flags of a cell, and notes what follows from that.
    pub(super) fn mark(&mut self, slot: u32, party: usize, flags: u8, is_on: bool) {
        let cell = &mut self.directory.cells[slot as usize * self.directory.columns + party];
        let (old, new) = (*cell, if is_on { *cell | flags } else { *cell & !flags });
        *cell = new;
        if (old ^ new) & TIES == 0 {
            return;
        }
        let scope = &mut self.directory.scopes[slot];
        let change = |test: fn(u8) -> bool| i32::from(test(new)) - i32::from(test(old));
        let heard = change(|cell| cell & HEARD != 0);
        scope.heard = scope.heard.wrapping_add_signed(heard);
        scope.ties = scope.ties.wrapping_add_signed(change(|cell| cell & TIES != 0));
        if heard != 0 || scope.ties == 0 {
            self.directory.changed.insert(slot as usize);
        }
        let growth = change(|cell| cell & OVERLAY == OVERLAY);
        if growth != 0 {
            let overlays = &mut self.parties[party].overlays;
            *overlays = overlays.wrapping_add_signed(growth);
            if *overlays == u32::from(growth > 0) {
                // Its blurred filters have another meaning now, for every other party.
                (1..self.parties.len()).for_each(|other| self.outdate(None, other));
            }
            self.outdate(Some(slot), party);
            self.tell(party);
        }
    }

    /// Has the filters in a scope, and the blurred ones, cast anew for a party.
    pub(super) fn outdate(&mut self, slot: Option<u32>, party: usize) {
        if self.parties[party].is_open && self.is_transit() {
            // Not through `mark`, which calls this: the bound on a firmware's stack allows no cycle.
            if let Some(slot) = slot {
                self.directory.cells[slot as usize * self.directory.columns + party] |= STALE;
                self.parties[party].stale_bits |= self.directory.scopes[slot].id.bit();
            }
            self.parties[party].stale.get_or_insert(false);
            self.outdated.insert(party);
        }
    }

    /// Clears flags of a party for every scope.
    pub(super) fn clear_column(&mut self, party: usize, flags: u8) {
        for slot in 0..self.directory.scopes.end() {
            if self.directory.scopes.get(slot).is_some() {
                self.mark(slot, party, flags, false);
            }
        }
    }

    /// Has every scope resolved anew.
    pub(super) fn doubt_all(&mut self) {
        for slot in 0..self.directory.scopes.end() {
            if self.directory.scopes.get(slot).is_some() {
                self.directory.changed.insert(slot as usize);
            }
        }
    }

    pub(super) fn pin(&mut self, slot: u32, change: i32) {
        let pins = &mut self.directory.scopes[slot].pins;
        *pins = pins.wrapping_add_signed(change);
        if *pins == u32::from(change > 0) {
            self.directory.changed.insert(slot as usize);
        }
    }

    /// Frees a scope if nothing refers to it.
    pub(super) fn collect(&mut self, slot: u32) {
        let scope = &self.directory.scopes[slot];
        let is_used = scope.pins + scope.ties + scope.petitions > 0;
        if is_used || scope.first_claim != NIL || scope.first_child != NIL {
            return;
        }
        self.adopt(slot, None, None);
        let directory = &mut self.directory;
        let Scope { parent, next_sibling, .. } = directory.scopes[slot];
        if parent != NIL {
            let before =
                directory.children(parent).find(|&it| directory.scopes[it].next_sibling == slot);
            match before {
                Some(before) => directory.scopes[before].next_sibling = next_sibling,
                None => directory.scopes[parent].first_child = next_sibling,
            }
            directory.changed.insert(parent as usize);
        }
        directory.changed.remove(slot as usize);
        directory.by_id.remove(&mut directory.scopes, slot);
        directory.scopes.remove(slot);
    }

    /// The definition of a scope in a set. One that has just been closed is closed to everything.
    pub(crate) fn definition(&self, slot: u16) -> Definition<'_> {
        Definition::read(self.scope(slot).definition.as_deref().unwrap_or_default())
    }

    pub(super) fn scope(&self, slot: u16) -> &Scope<'_> {
        &self.directory.scopes[slot.into()]
    }
}
