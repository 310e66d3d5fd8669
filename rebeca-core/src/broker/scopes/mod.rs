//! Joins the scope engine to links and routing.

mod dispatch;
mod explain;
mod manage;
#[cfg(feature = "sessions")]
mod sessions;
#[cfg(feature = "management")]
mod trace;

pub use explain::Explanation;
pub use manage::{Component, ScopeError};

use super::{Broker, Config, Event};
use crate::limits::Limits;
use crate::link::Wait;
use crate::memory::{Block, Bytes, Size, Worklist, push_with};
use crate::routing::Revision;
use crate::scope::{Kind, Lens, OWN, Scopes, Setup, Workbench};
use crate::time::{Duration, Timestamp};
use crate::wire::{
    Fault, Feature, Frames, Message, Role, SCOPE_EXTENSION, find_extension, max_record,
};

struct State<'m> {
    scopes: Scopes<'m>,
    benches: [Workbench<'m>; 2],
    /// For what is being encoded: a definition, a request or a tag.
    scratch: Bytes<'m>,
    /// A notification as one outlet gets it.
    record: Bytes<'m>,
    /// The links whose notifications wait until their component is assigned.
    held: Worklist<'m>,
    /// What the broker's own subscriptions may be told once its program is active.
    withheld: Option<Revision>,
}

/// There is none if `limits.scopes` is 0.
#[derive(Default)]
pub(super) struct Scoping<'m>(Option<&'m mut State<'m>>);

impl<'m> Scoping<'m> {
    fn scratch_bytes(limits: &Limits) -> usize {
        2 * limits.frame_bytes as usize
    }

    pub(super) fn size(limits: &Limits) -> Size {
        if limits.scopes == 0 {
            return Size::bytes(0);
        }
        Size::table::<State<'_>>(1)
            + Scopes::size(limits)
            + Workbench::size(limits).times(2)
            + Size::bytes(Self::scratch_bytes(limits))
            + Size::bytes(max_record(limits))
            + Worklist::size(limits.links)
    }

    #[inline]
    pub(super) fn get(&self) -> Option<&Scopes<'m>> {
        self.0.as_ref().map(|state| &state.scopes)
    }

    pub(super) fn is_offered(&self) -> bool {
        self.0.is_some()
    }

    #[inline]
    pub(super) fn is_at_work(&self) -> bool {
        self.get().is_some_and(|scopes| scopes.is_at_work)
    }

    /// Whether the broker's own program may publish.
    #[inline]
    pub(super) fn is_active(&self) -> bool {
        self.get().is_none_or(|scopes| !scopes.is_at_work || scopes.is_active(OWN))
    }

    pub(super) fn has_mappings(&self) -> bool {
        self.get().is_some_and(Scopes::has_mappings)
    }

    pub(super) fn has_news(&self) -> bool {
        let news = self.get().map(|scopes| &scopes.news);
        news.is_some_and(|it| it.membership || it.may_have_more || it.overflow.is_some())
    }

    pub(super) fn usage(&self) -> (u32, u32) {
        self.get().map_or((0, 0), Scopes::usage)
    }

    pub(super) fn lens(&self) -> Option<Lens<'_, 'm>> {
        self.get().map(|scopes| Lens { scopes, is_for_advertisements: false })
    }

    /// A subscription is not in force before its component is active.
    pub(super) fn withholds_answers(&self, slot: usize) -> bool {
        self.get().is_some_and(|scopes| !scopes.is_active(slot + 1))
    }

    pub(super) fn note_up_to_date(&mut self, slot: usize) {
        self.0.iter_mut().for_each(|state| state.scopes.note_recast(slot + 1));
    }

    pub(super) fn poll_event(&mut self) -> Option<Event> {
        let scopes = &mut self.0.as_mut()?.scopes;
        if core::mem::take(&mut scopes.news.membership) {
            return Some(Event::MembershipChanged);
        } else if scopes.news.may_have_more {
            #[cfg(feature = "components")]
            if core::mem::take(&mut scopes.news.has_left) {
                return Some(Event::MemberLeft);
            }
            let event = scopes.poll_standing().map(Event::ScopeStanding);
            let event = event.or_else(|| scopes.poll_request().map(Event::JoinAsked));
            scopes.news.may_have_more = event.is_some();
            return event.or_else(|| self.poll_event());
        }
        scopes.news.overflow.take().map(Event::ScopeOverflow)
    }
}

impl<'m> Broker<'m> {
    #[inline(never)]
    pub(super) fn start_scopes(&mut self, block: &mut Block<'m>, config: &Config<'_>) {
        let limits = &config.limits;
        if limits.scopes == 0 {
            return;
        }
        let times =
            |span: Duration, count| Duration::from_micros(span.as_micros().saturating_mul(count));
        let (name, grace) = (self.name.clone(), times(config.timeout, 3));
        let setup =
            Setup { id: self.id, name, role: self.role, patience: config.ack_timeout, grace };
        let place = block.table(1);
        push_with(place, || State {
            scopes: Scopes::new(block, limits, setup, self.now),
            benches: [(); 2].map(|()| Workbench::new(block, limits)),
            scratch: Bytes::new(block, Scoping::scratch_bytes(limits)),
            record: Bytes::new(block, max_record(limits)),
            held: Worklist::new(block, limits.links),
            withheld: None,
        });
        self.scoping.0 = place.first_mut();
    }

    fn scopes_mut(&mut self) -> Option<&mut Scopes<'m>> {
        let scopes = &mut self.scoping.0.as_mut()?.scopes;
        scopes.now = self.now;
        Some(scopes)
    }

    /// The time of a claim that is made now. One without wall time counts as younger than any with.
    fn claim_time(&self) -> i64 {
        match self.stamp_of_now() {
            Timestamp::Wall(micros) => micros,
            Timestamp::Monotonic(_) => i64::MAX / 2,
        }
    }

    pub(super) fn open_for_scopes(&mut self, slot: usize) {
        let Some(state) = &mut self.scoping.0 else { return };
        let peer = &self.links[slot].peer;
        let is_aware = peer.features.has(Feature::Scopes);
        let kind = match (self.role, peer.role) {
            (Role::Leaf, role) => Kind::Host { is_aware: is_aware && role == Role::Transit },
            (_, Role::Leaf) => Kind::Component { is_aware },
            _ if is_aware => Kind::Peer,
            _ => Kind::Outside,
        };
        let max_frame = peer.max_frame.min(self.limits.frame_bytes as usize);
        state.scopes.now = self.now;
        state.scopes.open(slot + 1, kind, peer.name.text(), max_frame);
        #[cfg(feature = "access")]
        if let Some(warrant) = self.access.warrant(&self.links[slot].guard) {
            state.scopes.hold_to(slot + 1, warrant);
        }
    }

    pub(super) fn close_for_scopes(&mut self, slot: usize) {
        self.scopes_mut().into_iter().for_each(|scopes| scopes.close(slot + 1));
    }

    #[cfg_attr(target_os = "none", inline(never))]
    pub(super) fn handle_scope_frame(&mut self, slot: usize, content: &[u8]) -> Result<(), Fault> {
        let sender = (self.links[slot].peer.id, self.claim_time());
        let scopes = self.scopes_mut().ok_or(Fault::Unsupported)?;
        scopes.handle_frame(slot + 1, content, sender)?;
        // What follows in the same bytes may rest on it.
        scopes.resolve();
        Ok(())
    }

    #[cfg(feature = "access")]
    pub(super) fn handle_client_scope_frame(
        &mut self,
        slot: usize,
        content: &[u8],
    ) -> Result<(), Fault> {
        let (state, warrant) =
            (self.scoping.0.as_mut(), self.access.warrant(&self.links[slot].guard));
        let (state, warrant) = state.zip(warrant).ok_or(Fault::Forbidden)?;
        let (goes_on, is_denied) = state.scopes.screen_frame(slot + 1, content, warrant)?;
        if is_denied {
            self.deny(slot, crate::access::Denial::Scope);
        }
        if goes_on { self.handle_scope_frame(slot, content) } else { Ok(()) }
    }

    pub(super) fn handle_scope_deadlines(&mut self) {
        if let Some(scopes) = self.scopes_mut().filter(|scopes| scopes.is_at_work) {
            scopes.handle_deadlines();
            let deadline = scopes.deadline;
            self.timers.schedule(deadline);
        }
    }

    /// Only transit brokers with scopes give each other tags.
    #[inline]
    pub(super) fn is_mistagged(&self, slot: usize, extensions: &[u8]) -> bool {
        let peer = &self.links[slot].peer;
        !extensions.is_empty()
            && find_extension(extensions, SCOPE_EXTENSION).is_some()
            && !(peer.features.has(Feature::Scopes)
                && (self.role, peer.role) == (Role::Transit, Role::Transit))
    }

    /// A neighbor's filters have changed.
    #[inline]
    pub(super) fn note_update_in_scopes(
        &mut self,
        slot: usize,
        message: &Message<'_>,
        extensions: &[u8],
    ) {
        let (Some(state), &(Message::Subscribe { id, .. } | Message::Merged { id, .. })) =
            (&mut self.scoping.0, message)
        else {
            return;
        };
        if matches!(message, Message::Merged { .. }) || Scopes::is_blurred(extensions) {
            state.scopes.note_blurred(slot + 1);
        }
        if state.scopes.maps_in() {
            self.routing
                .table
                .find(slot, id)
                .into_iter()
                .for_each(|it| self.note_entry_in_scopes(it));
        }
    }

    #[inline]
    pub(super) fn note_entry_in_scopes(&mut self, entry: u32) {
        if let Some(scopes) =
            self.scoping.get().filter(|it| it.maps_in() && self.role == Role::Transit)
        {
            self.routing.file_anew(scopes, Some(entry));
        }
    }

    /// Keeps a component's notifications in its inlet until it has its scopes.
    #[inline]
    pub(super) fn pause_for_admission(&mut self, slot: usize) {
        if let Some(state) = self.scoping.0.as_mut().filter(|it| it.scopes.is_held(slot + 1)) {
            self.links[slot].inlet.wait.get_or_insert(Wait::Admission);
            state.held.insert(slot);
        }
    }

    /// Takes what every link has confirmed, if that is news. Gives what the broker's own
    /// subscriptions may be told.
    #[inline]
    pub(super) fn settle_scopes(&mut self, confirmed: Option<Revision>) -> Option<Revision> {
        match self.scoping.get() {
            Some(it)
                if it.is_at_work
                    && (confirmed.is_some() || it.is_unsettled() || it.news.membership) =>
            {
                self.follow_scopes(confirmed)
            }
            _ => confirmed,
        }
    }

    #[inline(never)]
    fn follow_scopes(&mut self, mut confirmed: Option<Revision>) -> Option<Revision> {
        if self.role == Role::Transit && !self.routing.is_lensed() {
            self.routing.start_lensing();
        }
        loop {
            let state = self.scoping.0.as_mut()?;
            let (scopes, routing) = (&mut state.scopes, &mut self.routing);
            scopes.now = self.now;
            state.withheld = confirmed.or(state.withheld);
            let complete = confirmed.filter(|_| !routing.advertising.withholds_answers());
            complete.into_iter().for_each(|revision| scopes.note_confirmed(revision.number()));
            scopes.resolve();
            let is_busy = |party: usize, is_held: bool| {
                let inlet =
                    party.checked_sub(1).map_or(&self.publisher.inlet, |it| &self.links[it].inlet);
                inlet.wait.is_some_and(|wait| wait != Wait::Admission || !is_held)
                    || self.qos.holds(party)
            };
            let has_stepped = scopes.assess_all(&is_busy, &mut || routing.raise(None).number());
            scopes.resolve();
            if core::mem::take(&mut scopes.is_index_outdated) && self.role == Role::Transit {
                routing.file_anew(scopes, None);
            }
            while let Some(party) = scopes.moved.pop() {
                routing.recast_from(party.checked_sub(1), scopes);
                #[cfg(feature = "access")]
                party.checked_sub(1).into_iter().for_each(|it| self.links[it].guard.readdress());
            }
            while let Some(party) = scopes.outdated.pop() {
                routing.recast_for(party - 1, scopes);
            }
            while let Some(party) = scopes.ready.pop() {
                routing.ready.insert(party - 1);
            }
            self.timers.schedule(scopes.deadline);
            let has_resumed = self.resume_admitted();
            confirmed = self.routing.settle();
            confirmed = self.vouch(confirmed);
            if confirmed.is_none() && !has_stepped && !has_resumed {
                let state = self.scoping.0.as_mut()?;
                return state.withheld.take_if(|_| state.scopes.is_active(OWN));
            }
        }
    }

    fn resume_admitted(&mut self) -> bool {
        let mut has_resumed = false;
        while let Some(state) = &mut self.scoping.0
            && let Some(slot) = { state.held.iter().find(|&slot| !state.scopes.is_held(slot + 1)) }
        {
            state.held.remove(slot);
            has_resumed = true;
            if self.links[slot].inlet.wait.take_if(|wait| *wait == Wait::Admission).is_some() {
                self.read_backlog(slot);
            }
        }
        has_resumed
    }

    /// False if no filter may follow yet.
    pub(super) fn write_scopes(&mut self, slot: usize) -> bool {
        let is_drained =
            self.links[slot].unsent() == 0 && self.stalled.is_empty() && !self.qos.holds_any();
        let (Some(state), link) = (&mut self.scoping.0, &mut self.links[slot]) else { return true };
        let (count, is_done) =
            state.scopes.write(slot + 1, &mut Frames(&mut link.head), is_drained);
        link.counters.scope_messages += u64::from(count);
        if count > 0 {
            self.routing.barriers.note_change(slot);
        }
        // A leaf that wants demand would take an empty table for the whole of it.
        let is_early = link.peer.wants_demand && state.scopes.is_held(slot + 1);
        while let Some(party) = state.scopes.outdated.pop() {
            self.routing.recast_for(party - 1, &state.scopes);
        }
        is_done && !is_early
    }
}
