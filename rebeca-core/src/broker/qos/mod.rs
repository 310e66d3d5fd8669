//! Quality of service in the broker. A notification that has none, at a broker where nobody has
//! requested any, comes nowhere near this.

mod enqueue;
mod follow;
mod offer;
mod request;
mod send;
#[cfg(feature = "sessions")]
mod sessions;
mod subscribe;
mod urgent;

use core::mem;

use super::publish::Publisher;
use super::targets::Target;
use super::{Broker, Config, Event};
use crate::delivery::{Standing, SubscriptionId};
use crate::limits::Limits;
use crate::link::{Admission, Destination, Source};
use crate::memory::{Block, Bytes, Size, Worklist};
use crate::qos::{Arrival, News, Watches};
use crate::time::{Instant, Timestamp};
use crate::wire::{Carried, Envelope, URGENT_LANE};

#[cfg(feature = "access")]
pub(super) use request::is_reply_to_other;
pub use request::{REPLY_ID, REPLY_TO, RequestError};

pub(super) struct Qos<'m> {
    /// Where this broker's urgent notifications enter.
    publisher: Publisher<'m>,
    /// The inlets of urgent notifications that wait for room or for a plugin, longest first.
    stalled: Worklist<'m>,
    /// The links whose urgent notifications wait for a switch of the tree, or for their scopes.
    paused: Worklist<'m>,
    /// No batch is due earlier.
    batches_end: Instant,
    watches: Watches<'m>,
    /// Counts the times that a notification was offered to a queue.
    offers: u64,
    /// Where a filter gets its separation.
    scratch: Bytes<'m>,
    /// The subscription that draws the replies to this broker.
    inbox: Option<SubscriptionId>,
    /// The id that it draws them for.
    inbox_id: crate::notification::BrokerId,
    /// A request was refused, because that was not in force yet.
    awaits_inbox: bool,
}

impl<'m> Qos<'m> {
    fn scratch_bytes(limits: &Limits) -> usize {
        if limits.keys == 0 { 0 } else { limits.frame_bytes as usize }
    }

    pub(super) fn size(limits: &Limits) -> Size {
        Publisher::size(limits)
            + Worklist::size(limits.links + 1)
            + Worklist::size(limits.links)
            + Watches::size(limits)
            + Size::bytes(Self::scratch_bytes(limits))
    }

    #[inline(never)]
    pub(super) fn new(block: &mut Block<'m>, config: &Config<'_>) -> Self {
        let limits = &config.limits;
        let mut publisher = Publisher::new(block, limits);
        publisher.lane = URGENT_LANE;
        Self {
            publisher,
            stalled: Worklist::new(block, limits.links + 1),
            paused: Worklist::new(block, limits.links),
            batches_end: Instant::NEVER,
            watches: Watches::new(block, limits, config.seed),
            offers: 0,
            scratch: Bytes::new(block, Self::scratch_bytes(limits)),
            inbox: None,
            inbox_id: config.id,
            awaits_inbox: false,
        }
    }

    pub(super) fn keys_used(&self) -> u32 {
        self.watches.keys_used()
    }

    /// When `wake_qos` has work. It is exact, since a budget may be shorter than a tick.
    #[inline]
    pub(super) fn alarm(&self) -> Instant {
        self.batches_end.min(self.watches.next_alarm())
    }

    /// Whether an urgent notification waits in the inlet at this position.
    #[inline]
    pub(super) fn holds(&self, position: usize) -> bool {
        self.stalled.contains(position)
    }

    #[inline]
    pub(super) fn holds_any(&self) -> bool {
        !self.stalled.is_empty()
    }
}

impl Broker<'_> {
    /// Whether a notification's time to live is over.
    pub(super) fn has_expired(&self, envelope: &Envelope<'_>) -> bool {
        envelope.has_expired(self.now_like(envelope.time))
    }

    /// The present, on the same clock as `time` if this broker has that.
    fn now_like(&self, time: Timestamp) -> Timestamp {
        let now = self.now.as_micros() as i64;
        if matches!(time, Timestamp::Wall(_)) {
            self.timestamp(now)
        } else {
            Timestamp::Monotonic(now)
        }
    }

    #[inline(always)]
    pub(super) fn needs_qos(&self, target: Target, carried: &Carried<'_>) -> bool {
        carried.envelope.may_have_qos()
            || match target.destination {
                Destination::Link(slot) => self.links[usize::from(slot)].express.is_thinned,
                Destination::Queue(_) => self.has_watches(),
            }
    }

    /// Whether a subscription here requests a quality of service.
    #[inline(always)]
    pub(super) fn has_watches(&self) -> bool {
        self.qos.watches.slab.len() > 0
    }

    #[inline(never)]
    pub(super) fn serve_with_qos(
        &mut self,
        source: Source,
        target: Target,
        carried: &Carried<'_>,
        length: usize,
    ) -> Admission {
        if self.has_expired(&carried.envelope) {
            self.counters.expired += 1;
            return Admission::Miss;
        }
        let (offer, purpose) = carried.envelope.offer();
        let arrival = &Arrival { carried, offer, purpose, now: self.now };
        match target.destination {
            Destination::Link(slot) => {
                self.send_with_qos(source, slot.into(), target, arrival, length)
            }
            Destination::Queue(slot) => {
                self.enqueue_with_qos(source, slot, target, arrival, length)
            }
        }
    }

    #[inline]
    pub(super) fn settle_qos(&mut self) {
        if !self.qos.paused.is_empty() {
            self.resume_paused_urgent();
        }
        if self.qos.watches.slab.len() > 0 {
            self.finish_moves();
            self.counters.keys_forgotten += self.qos.watches.take_forgotten();
        }
    }

    #[inline]
    pub(super) fn wake_qos(&mut self) {
        self.qos.watches.handle_timeout(self.now);
        if self.qos.batches_end <= self.now {
            // A link that still waits says so again when it is asked to transmit.
            self.qos.batches_end = Instant::NEVER;
            for slot in self.greeted.iter().filter(|&slot| self.links[slot].unsent() > 0) {
                self.routing.ready.insert(slot);
            }
        }
    }

    fn is_inbox_ready(&self) -> bool {
        self.qos.inbox.is_some_and(|id| self.standing(id) != Ok(Standing::Pending))
    }

    #[inline]
    pub(super) fn has_qos_events(&self) -> bool {
        self.qos.watches.has_news()
            || (self.qos.publisher.was_refused && self.takes_urgent())
            || (self.qos.awaits_inbox && self.is_inbox_ready())
    }

    #[inline]
    pub(super) fn poll_qos_event(&mut self) -> Option<Event> {
        if !self.has_qos_events() {
            return None;
        }
        if let Some((id, news)) = self.qos.watches.poll_news() {
            return Some(match news {
                News::DeadlineMissed(key) => Event::DeadlineMissed(id, key),
                News::Alive(publisher) => Event::PublisherAlive(id, publisher),
                News::Lost(publisher) => Event::PublisherLost(id, publisher),
                News::Mismatch(publisher, policies) => Event::QosMismatch(id, publisher, policies),
            });
        }
        let is_writable = (self.takes_urgent() && mem::take(&mut self.qos.publisher.was_refused))
            || (self.is_inbox_ready() && mem::take(&mut self.qos.awaits_inbox));
        is_writable.then_some(Event::Writable)
    }
}
