//! Takes a neighbor's frames about advertisements, and writes ours ahead of the subscriptions.

use super::Advertising;
use super::changes::Changes;
use crate::filter::Filter;
use crate::routing::{Pause, Routing, Turn};
use crate::time::Instant;
use crate::wire::{Fault, Feature, Features, Message, Role};

impl Advertising<'_> {
    /// Has the withdrawals tried again that waited for notifications.
    pub(in crate::routing) fn retry_withdrawals(&mut self) {
        if let Some(state) = &mut self.0 {
            while let Some(link) = state.withholding.pop() {
                state.engine.ready.insert(link);
            }
        }
    }
}

impl Routing<'_> {
    /// Takes the content of a frame about advertisements.
    #[cfg_attr(target_os = "none", inline(never))]
    pub(crate) fn handle_advertising(
        &mut self,
        link: usize,
        features: Features,
        frame: &[u8],
    ) -> Result<(), Fault> {
        let state = self.advertising.0.as_mut().ok_or(Fault::Unsupported)?;
        let (engine, changes) = (&mut state.engine, &mut state.gates[link].unreviewed);
        let was_wide = engine.neighbors[link].match_all.is_some();
        let mut has_gained = false;
        if let Some((Feature::Leases, content)) = features.claim(frame) {
            engine.handle_lease(link, content)?;
        } else if let Some((message, extensions)) = &Message::read(frame)? {
            match *message {
                Message::Sync { token } => engine.handle_sync(link, token, Instant::NEVER),
                Message::Synced { token } => engine.barriers.handle_synced(link, token),
                _ => {
                    engine.note_named(link, message, changes);
                    engine.handle_update(link, message, (frame, extensions.len()))?;
                    engine.note_named(link, message, changes);
                }
            }
            has_gained = matches!(message, Message::Subscribe { .. } | Message::Merged { .. });
            changes.has_lost |=
                matches!(message, Message::Unsubscribe { .. } | Message::Merged { .. });
        }
        let is_wide = engine.neighbors[link].match_all.is_some();
        changes.has_lost |= was_wide && !is_wide;
        if was_wide != is_wide {
            changes.note(Filter::TRUE);
        }
        if has_gained || (is_wide && !was_wide) {
            changes.gained = changes.gained.saturating_add(1);
            if self.role == Role::Transit {
                state.engine.raise(Some(link));
            }
        }
        self.changed |= state.note_arrears();
        Ok(())
    }

    /// Notes the advertisements in the table that a message is about.
    fn note_named(&self, link: usize, message: &Message<'_>, changes: &mut Changes) {
        let ids = match *message {
            _ if cfg!(not(feature = "index")) => return,
            Message::Subscribe { id, .. } | Message::Unsubscribe { id } => [Some(id), None],
            Message::Merged { id, replaces, .. } => [Some(id), replaces],
            _ => return,
        };
        for entry in ids.into_iter().flatten().filter_map(|id| self.table.find(link, id)) {
            changes.note(self.table.entries()[entry].filter());
        }
    }

    /// Writes the advertisements and the subscriptions that the neighbor has to learn of.
    /// `is_drained` says that no notification here has yet to be sent to it.
    pub(crate) fn write(
        &mut self,
        turn: &mut Turn<'_, '_, '_>,
        is_drained: bool,
    ) -> Result<(), Pause> {
        let link = turn.link;
        if let Some(state) = &mut self.advertising.0 {
            let may_withdraw = turn.may_withdraw;
            turn.set_within(Some(Feature::Advertisements));
            turn.may_withdraw &= is_drained;
            if !is_drained {
                state.withholding.insert(link);
            }
            match state.engine.informed.contains(link) {
                true => state.engine.write_updates(turn),
                false => state.engine.write_lease(turn),
            }?;
            turn.set_within(None);
            turn.may_withdraw = may_withdraw;
            self.review_advertised(link);
        }
        self.write_updates(turn)
    }
}
