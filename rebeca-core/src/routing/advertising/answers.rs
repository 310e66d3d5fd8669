//! What waits until the neighbors have answered the advertisements that they were sent.

use super::{Advertising, State};
use crate::limits::Limit;
use crate::memory::Worklist;
use crate::routing::{Routing, Widening};

impl Advertising<'_> {
    /// The links that get every notification for now.
    #[inline]
    pub(crate) fn unanswered(&self) -> impl Iterator<Item = usize> {
        let list = self.0.as_ref().map(|state| &state.unanswered);
        core::iter::successors(list.and_then(Worklist::first), move |&link| list?.after(link))
    }

    /// Whether notifications for this link have to wait for an advertisement.
    pub(crate) fn holds_back(&self, link: usize) -> bool {
        self.engine().is_some_and(|it| it.informed.contains(link) && it.barriers.owes_sync(link))
    }

    pub(crate) fn withholds_answers(&self) -> bool {
        cfg!(feature = "scopes") && self.0.as_ref().is_some_and(|state| state.moving.is_some())
    }

    pub(in crate::routing) fn may_sync(&self, link: usize) -> bool {
        self.0.as_ref().is_none_or(|state| !state.waiting.contains(link))
    }
}

impl State<'_> {
    /// Brings `unanswered` up to date. True if that changed it.
    pub(super) fn note_arrears(&mut self) -> bool {
        let mut has_changed = false;
        for (link, is_behind) in self.engine.barriers.arrears() {
            has_changed |= is_behind != self.unanswered.contains(link);
            if is_behind { self.unanswered.insert(link) } else { self.unanswered.remove(link) }
        }
        has_changed
    }
}

impl Routing<'_> {
    #[inline]
    pub(in crate::routing) fn settle_advertising(&mut self) {
        if self.advertising.0.is_some() {
            self.pass_on_news();
        }
    }

    /// Hands to this engine what the other has to do or to tell.
    #[inline(never)]
    fn pass_on_news(&mut self) {
        let Some(state) = &mut self.advertising.0 else { return };
        if let Some(confirmed) = state.engine.barriers.settle(&mut state.engine.ready) {
            self.changed |= state.note_arrears();
            if cfg!(feature = "scopes") && state.moving.take_if(|it| *it <= confirmed).is_some() {
                self.barriers.raise(None, &mut self.ready);
                (0..self.neighbors.len()).for_each(|link| self.ready.insert(link));
            }
            let mut next = state.waiting.first();
            while let Some(link) = next {
                next = state.waiting.after(link);
                if state.gates[link].awaited <= confirmed {
                    state.waiting.remove(link);
                    self.ready.insert(link);
                }
            }
        }
        while let Some(link) = state.engine.ready.pop() {
            self.ready.insert(link);
        }
        while let Some((link, _)) = self.advertising.engine_mut().and_then(Self::poll_widening) {
            self.report_widening(link, Widening::Limit(Limit::Advertisements));
        }
    }

    /// Has the links get every notification until they have answered the advertisements as they are.
    #[cfg(feature = "scopes")]
    pub(in crate::routing) fn ask_about_advertisements(&mut self) {
        if let Some(state) = &mut self.advertising.0 {
            let revision = state.engine.raise(None);
            state.moving = state.gates.iter().any(|gate| gate.is_assumed()).then_some(revision);
            self.changed |= state.note_arrears();
        }
    }
}
