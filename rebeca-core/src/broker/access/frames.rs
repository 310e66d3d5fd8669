//! The frames that a client may send.

use core::mem;

use crate::access::{Denial, Meter, Trust};
use crate::broker::Broker;
use crate::encoding::{IGNORABLE, Writer};
use crate::filter::{Conjunction, Filter};
use crate::link::Breakage;
use crate::wire::{DENIED, Fault, Feature, Message, Role, TOKEN};

/// A client's requests may be so many seconds ahead of their rate.
const REQUEST_BURST: u64 = 10;

impl Broker<'_> {
    /// Takes any frame but a data frame.
    #[inline]
    pub(in crate::broker) fn screen_frame(
        &mut self,
        slot: usize,
        frame: &[u8],
    ) -> Result<(), Fault> {
        if self.links[slot].guard.is_on() {
            let result = self.handle_client_frame(slot, frame);
            self.counters.refused_links += u64::from(result.is_err_and(Fault::is_refusal));
            return result;
        } else if let [DENIED, content @ ..] = frame {
            return self.handle_denied(slot, content);
        }
        self.handle_trusted_frame(slot, frame)
    }

    #[inline(never)]
    fn handle_client_frame(&mut self, slot: usize, frame: &[u8]) -> Result<(), Fault> {
        let link = &self.links[slot];
        match *frame {
            [TOKEN, ref token @ ..] if !link.is_greeted() => return self.handle_token(slot, token),
            // Even those that this broker knows mean nothing from a client.
            [kind, ..] if kind & IGNORABLE != 0 => return Ok(()),
            // It was greeted before it was known to be a client.
            [kind, ..] if kind == Feature::Leases.kind() => return Ok(()),
            _ => {}
        }
        if let Some((feature, content)) = link.peer.features.claim(frame) {
            return self.handle_client_feature(slot, feature, (frame, content));
        }
        let Some((message, extensions)) = Message::read(frame)? else { return Ok(()) };
        match message {
            Message::Hello(hello) if !link.is_greeted() => {
                self.screen_hello(slot, &hello, extensions)
            }
            // No reason that it gives is acted on.
            Message::Bye { fault } => {
                self.break_link(
                    slot,
                    Breakage { fault: Fault::from_byte(fault), by_neighbor: true },
                );
                Ok(())
            }
            _ if link.guard.trust != Trust::Client => Err(Fault::Forbidden),
            Message::Hello(_) | Message::Data => Err(Fault::Malformed),
            // These concern its own link alone.
            Message::Heartbeat { .. }
            | Message::Credit { .. }
            | Message::AskCredit
            | Message::Synced { .. }
            | Message::Sleep { .. }
            | Message::Rest => self.handle_frame(slot, frame),
            // They would tell other clients of misses and of brokers that lag.
            Message::Missed { .. } | Message::Lagging { .. } => Ok(()),
            Message::Sync { .. } | Message::Unsubscribe { .. } => {
                self.count_request(slot)?;
                self.handle_frame(slot, frame)
            }
            Message::Subscribe { .. } | Message::Merged { .. } | Message::Widen { .. } => {
                self.count_request(slot)?;
                match self.is_mistagged(slot, extensions) {
                    true => Err(Fault::Forbidden),
                    false => self.subscribe_client(slot, message),
                }
            }
            Message::AskStatus => self.handle_manager_frame(slot, frame),
        }
    }

    /// Takes a question that only a role with `manage` may ask.
    fn handle_manager_frame(&mut self, slot: usize, frame: &[u8]) -> Result<(), Fault> {
        self.count_request(slot)?;
        if self.may_see_answers(slot) {
            return self.handle_frame(slot, frame);
        }
        self.deny(slot, Denial::Status);
        Ok(())
    }

    pub(in crate::broker) fn may_see_answers(&self, slot: usize) -> bool {
        !self.links[slot].guard.is_on() || self.warrant(slot).is_some_and(|it| it.may_manage())
    }

    fn handle_client_feature(
        &mut self,
        slot: usize,
        feature: Feature,
        (frame, content): (&[u8], &[u8]),
    ) -> Result<(), Fault> {
        self.routing.ready.insert(slot);
        let is_routed = self.links[slot].is_routed();
        match feature {
            // Its records are screened like those of the first stream.
            #[cfg(feature = "qos")]
            Feature::Urgent => self.handle_frame(slot, frame),
            Feature::Advertisements => self.advertise_for_client(slot, frame, content),
            // It is taken only if one is owed, and then counts as the client's own.
            #[cfg(feature = "management")]
            Feature::Management if crate::management::Letter::is_answer(content) => {
                self.handle_frame(slot, frame)
            }
            #[cfg(feature = "management")]
            Feature::Management => self.handle_manager_frame(slot, frame),
            _ if self.role == Role::Leaf => Err(Fault::Forbidden),
            // Terms, Stance, Join and Close, which from a leaf open and close its own link alone.
            Feature::Tree if matches!(content, [0 | 1 | 2 | 6, ..]) => {
                self.count_request(slot)?;
                self.handle_frame(slot, frame)
            }
            Feature::Scopes | Feature::Sessions if !is_routed => Ok(()),
            Feature::Scopes => {
                self.count_request(slot)?;
                self.handle_client_scope_frame(slot, content)
            }
            #[cfg(feature = "sessions")]
            Feature::Sessions => self.handle_client_letter(slot, content),
            _ => Err(Fault::Forbidden),
        }
    }

    /// Credit cannot hold these back, so a client that sends too many has to go.
    pub(in crate::broker) fn count_request(&mut self, slot: usize) -> Result<(), Fault> {
        let quotas = *self.warrant(slot).ok_or(Fault::Forbidden)?.quotas();
        // A table is its filters, and as many advertisements, each with a question.
        let table = Meter::cost(u64::from(quotas.subscriptions) * 4, quotas.request_rate);
        let burst = table.saturating_add(REQUEST_BURST * Meter::SECOND);
        let meter = &mut self.links[slot].guard.changes;
        match meter.charge(Meter::cost(1, quotas.request_rate), burst, self.now) > self.now {
            true => Err(Fault::TooManyRequests),
            false => Ok(()),
        }
    }

    /// Stores a filter narrowed to what the client may receive, so that it draws nothing else through
    /// the network. Its extensions, which other brokers might act on, are left out.
    fn subscribe_client(&mut self, slot: usize, message: Message<'_>) -> Result<(), Fault> {
        let rules = self.access.rules.as_deref_mut().ok_or(Fault::Forbidden)?;
        let mut scratch = mem::take(&mut rules.scratch);
        let half = scratch.capacity() / 2;
        let (narrowed, frame) = scratch.get_mut(0..2 * half).split_at_mut(half);
        let receive = self.warrant(slot).map_or(Filter::FALSE, |it| it.receive());
        let mut is_denied = message == Message::Widen { wide: true } && receive == Filter::FALSE;
        let mut message: Message<'_> = message;
        if let Message::Subscribe { code, .. } | Message::Merged { code, .. } = &mut message
            && receive != Filter::TRUE
            && let Ok(filter) = Filter::from_code(code)
        {
            is_denied = filter != Filter::FALSE && !filter.may_overlap(receive);
            let mut both =
                Conjunction::new(&mut narrowed[..half - 2 * Message::SUBSCRIBE_OVERHEAD]);
            if [filter, receive].into_iter().all(|it| both.add(it, &|_| false)) {
                *code = both.finish().code();
            }
        }
        let mut writer = Writer::new(frame);
        writer.put(&message);
        let result = self.handle_frame(slot, writer.finish().unwrap_or_default());
        self.access.rules.iter_mut().for_each(|rules| rules.scratch = mem::take(&mut scratch));
        if is_denied && self.links[slot].is_routed() {
            self.deny(slot, Denial::Receive);
        }
        result
    }

    /// An advertisement is believed, since all that it does is to draw filters toward this broker.
    fn advertise_for_client(
        &mut self,
        slot: usize,
        frame: &[u8],
        inner: &[u8],
    ) -> Result<(), Fault> {
        self.count_request(slot)?;
        if inner.first() == Some(&Feature::Leases.kind()) {
            return Ok(());
        }
        match Message::read(inner)? {
            Some((
                Message::Subscribe { .. }
                | Message::Merged { .. }
                | Message::Unsubscribe { .. }
                | Message::Widen { .. }
                | Message::Sync { .. }
                | Message::Synced { .. },
                extensions,
            )) => self.handle_frame(slot, &frame[..frame.len() - extensions.len()]),
            Some(_) => Err(Fault::Forbidden),
            None => Ok(()),
        }
    }
}
