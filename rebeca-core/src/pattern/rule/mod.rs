//! A detector at a broker: it subscribes, follows the broker's clock, and acts on its results.

mod outgoing;
#[cfg(feature = "transactions")]
mod reactions;
#[cfg(feature = "transactions")]
mod session;

use core::mem::MaybeUninit;

pub use self::outgoing::MAX_CHAIN;
use self::outgoing::Outgoing;
#[cfg(feature = "transactions")]
pub use self::session::RuleSession;
use super::clock::{Clock, Latest};
use super::config::{RuleConfig, RuleError};
use super::detector::{Detector, copy_into, place};
use super::interest::{self, Interest};
use super::report::{Concern, Report};
use super::reserved::{AGE, HEARTBEAT};
use crate::broker::{Broker, Handover, PublishOptions, QueueId, SubscribeOptions};
use crate::delivery::SubscriptionId;
use crate::encoding::Writer;
use crate::filter::Filter;
use crate::memory::{Block, Size, mix};
use crate::notification::{Attribute, Text, Value};
use crate::time::{Duration, Instant};

/// Reports collect for this long after the last ones.
const REPORT_PAUSE: Duration = Duration::from_secs(1);

/// What the result at hand waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Wait {
    Nothing,
    Queue,
    /// It has been delivered, and the publisher's inlet is full.
    Inlet,
    /// It has been delivered. A link, a scope or room in the outbox has to come from a neighbor.
    Neighbor,
    /// It has not been made yet, since there is no room for its transaction.
    #[cfg(feature = "transactions")]
    Transaction,
}

/// An event, a condition and an action, in a block of the caller's memory. Every call must be given
/// the broker that it was made with.
///
/// It has one subscription, with a queue of its own that nobody else may read. In each turn of the
/// broker's loop, once what has arrived is handled, call [`process`](Self::process) and then
/// [`poll_report`](Self::poll_report). Wake for [`poll_timeout`](Self::poll_timeout) too.
pub struct Rule<'m> {
    detector: &'m mut Detector<'m>,
    name: Text<'m>,
    subscription: SubscriptionId,
    #[cfg(feature = "advertisements")]
    advertisement: Option<crate::AdvertisementId>,
    publish: Option<PublishOptions>,
    delivers: bool,
    #[cfg(feature = "transactions")]
    manner: Option<session::Manner>,
    #[cfg(feature = "transactions")]
    reactions: reactions::Reactions<'m>,
    wait: Wait,
    clock: Clock,
    latest: Latest<'m>,
    /// The time between heartbeats, and that of the next.
    heartbeat: Option<(Duration, Instant)>,
    next_report: Instant,
}

impl core::fmt::Debug for Rule<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Rule").finish_non_exhaustive()
    }
}

impl<'m> Rule<'m> {
    /// Its filters are written in the buffer for results.
    fn spare(config: &RuleConfig<'_>) -> usize {
        interest::length(interest::needed, config).max(interest::length(interest::offered, config))
    }

    /// The length of the block that a rule with these settings needs.
    pub fn bytes_needed(config: &RuleConfig<'_>) -> Result<usize, RuleError> {
        config.check().and(config.check_actions())?;
        let own = Size::table::<Detector<'_>>(1) + Size::table::<u8>(config.name.len() as u32);
        #[cfg(feature = "transactions")]
        let own = own + reactions::Reactions::size(config);
        Detector::length(Detector::size(config, Self::spare(config)) + own + Latest::SIZE)
    }

    /// Starts in `memory`, which may hold anything and lie at any address, and subscribes. At a broker
    /// that uses advertisements, it also advertises what it publishes.
    pub fn new(
        memory: &'m mut [MaybeUninit<u8>],
        broker: &mut Broker<'_>,
        config: &RuleConfig<'_>,
    ) -> Result<Self, RuleError> {
        let needed = Self::bytes_needed(config)?;
        let block =
            &mut Block::new(memory.get_mut(..needed).ok_or(RuleError::BlockTooSmall(needed))?);
        let clock = Clock::of(broker);
        let tables = &mut block.split(Detector::size(config, Self::spare(config)));
        let mut rule = Self {
            detector: place(block, || {
                Detector::lay_out(tables, config, Self::spare(config), clock.now())
            }),
            name: Text(copy_into(block, config.name.as_bytes())),
            subscription: SubscriptionId::from_bits(0),
            #[cfg(feature = "advertisements")]
            advertisement: None,
            publish: config.publish,
            delivers: config.deliver.is_some(),
            #[cfg(feature = "transactions")]
            manner: None,
            #[cfg(feature = "transactions")]
            reactions: reactions::Reactions::new(block, config),
            wait: Wait::Nothing,
            clock,
            latest: Latest::new(block),
            heartbeat: config.heartbeat.map(|period| (period, clock.instant)),
            next_report: clock.instant,
        };
        let started = rule.subscribe(broker, config);
        #[cfg(feature = "advertisements")]
        let started = started.and_then(|()| rule.advertise(broker, config));
        started.inspect_err(|_| rule.leave(broker))?;
        Ok(rule)
    }

    fn filter(
        &mut self,
        interest: Interest,
        config: &RuleConfig<'_>,
    ) -> Result<Filter<'_>, RuleError> {
        let code = self.detector.buffer.get_mut(0..interest::length(interest, config));
        interest(config, &mut Writer::new(code));
        Filter::from_code(code).map_err(|_| {
            RuleError::Invalid(
                "the rule's filters are together past 60 KiB, or 64 levels of AND and OR",
            )
        })
    }

    fn subscribe(
        &mut self,
        broker: &mut Broker<'_>,
        config: &RuleConfig<'_>,
    ) -> Result<(), RuleError> {
        #[cfg(feature = "transactions")]
        if let Some(session) = config.session {
            return self.open_session(broker, config, session);
        }
        let options =
            SubscribeOptions { own_queue: true, cookie: config.deliver.unwrap_or_default() };
        let id = broker.subscribe(self.filter(interest::needed, config)?, options);
        self.subscription = id.map_err(RuleError::Subscribe)?;
        self.set_mark(mix(mix(config.seed, broker.id().0), self.subscription.to_bits()));
        Ok(())
    }

    fn set_mark(&mut self, hash: u64) {
        let digit = |at: usize| b"0123456789abcdef"[(hash as u32 >> (4 * at)) as usize & 15];
        self.detector.mark = Some(core::array::from_fn(digit));
    }

    #[cfg(feature = "advertisements")]
    fn advertise(
        &mut self,
        broker: &mut Broker<'_>,
        config: &RuleConfig<'_>,
    ) -> Result<(), RuleError> {
        if self.publish.is_some() && broker.advertising().is_some() {
            let full =
                RuleError::Subscribe(crate::SubscribeError::Limit(crate::Limit::Advertisements));
            let id = broker.advertise(self.filter(interest::offered, config)?);
            self.advertisement = Some(id.map_err(|_| full)?);
        }
        Ok(())
    }

    fn leave(&self, broker: &mut Broker<'_>) {
        let _ = broker.unsubscribe(self.subscription);
        #[cfg(feature = "advertisements")]
        let _ = self.advertisement.map(|id| broker.unadvertise(id));
    }

    /// Ends the rule with its subscription. Unfinished matches and windows give no result.
    pub fn close(self, broker: &mut Broker<'_>) {
        self.leave(broker);
    }

    /// The name that it was given.
    pub fn name(&self) -> Text<'m> {
        self.name
    }

    /// Its subscription, whose events say when the rule is in force.
    pub fn subscription(&self) -> SubscriptionId {
        self.subscription
    }

    /// For its counts.
    pub fn detector(&self) -> &Detector<'m> {
        self.detector
    }

    /// Takes what has come for it, evaluates what has become stable, and acts on the results. One that
    /// the broker cannot take yet waits, and so does all that comes after it.
    pub fn process(&mut self, broker: &mut Broker<'_>) {
        self.clock.follow(broker);
        self.detector.epoch = self.clock.shift;
        self.detector.look_at_clock(self.clock.now());
        #[cfg(feature = "transactions")]
        if let Some(manner) = self.manner {
            return self.follow_session(broker, manner);
        }
        // The time must not pass a notification that is still in the queue.
        while !self.take_deliveries(broker) {
            if !self.act(broker) {
                return;
            }
        }
        self.count_missed(broker);
        self.detector.set_time(self.clock.now());
        if self.act(broker) {
            self.send_heartbeat(broker);
        }
    }

    #[inline]
    fn count_missed(&mut self, broker: &Broker<'_>) {
        let known = self.detector.count(Concern::Missed);
        if let Some(new @ 1..) = broker.missed(self.subscription).ok().map(|all| all - known) {
            self.detector.counts.add(Concern::Missed, new);
            self.detector.note_gap();
        }
    }

    /// False if some are left.
    #[inline]
    fn take_deliveries(&mut self, broker: &mut Broker<'_>) -> bool {
        let (detector, clock, mut has_room) = (&mut *self.detector, self.clock, true);
        let _ = broker.take_deliveries(QueueId::Own(self.subscription), |delivery| {
            let notification = &delivery.notification;
            let (time, publisher) = match clock.time_of(notification.time) {
                Some(time) => {
                    (self.latest.keep_order(&notification.id, time), notification.id.origin.0)
                }
                None => {
                    if detector.count(Concern::Untimed) == 0 {
                        detector.counts.note(Concern::Untimed);
                    }
                    (clock.now(), 0)
                }
            };
            has_room = detector.push(notification.attributes, time, publisher);
            has_room
        });
        has_room
    }

    /// False if a result has to wait.
    #[inline]
    fn act(&mut self, broker: &mut Broker<'_>) -> bool {
        let mark = self.detector.mark.unwrap_or_default();
        while let Some(result) = self.detector.poll_result() {
            let mut lost = [None; 2];
            if self.delivers && matches!(self.wait, Wait::Nothing | Wait::Queue) {
                match broker.deliver(
                    self.subscription,
                    self.clock.stamp_of(result.time),
                    result.attributes,
                ) {
                    Handover::Queued => {}
                    Handover::Missed => lost[0] = Some(Concern::Undelivered),
                    Handover::Full => {
                        self.wait = Wait::Queue;
                        return false;
                    }
                }
            }
            self.wait = Wait::Nothing;
            if let Some(options) = &self.publish {
                match (Outgoing { result, mark, now: self.clock.now() }).publish(broker, options) {
                    Ok(concern) => lost[1] = concern,
                    Err(wait) => self.wait = wait,
                }
            }
            lost.into_iter().flatten().for_each(|concern| self.detector.counts.note(concern));
            if self.wait != Wait::Nothing {
                return false;
            }
            self.detector.complete_result();
        }
        true
    }

    /// One that cannot be published is left out. A rule that has stopped falls silent.
    fn send_heartbeat(&mut self, broker: &mut Broker<'_>) {
        let (Some((period, due)), Some(options)) = (&mut self.heartbeat, &self.publish) else {
            return;
        };
        if self.detector.count(Concern::Stopped) > 0 {
            self.heartbeat = None;
        } else if self.clock.instant >= *due {
            *due = self.clock.instant + *period;
            let age = (self.clock.now() - self.detector.promise()).max(0);
            let attributes =
                [Attribute::new(HEARTBEAT, Value::Text(self.name)), Attribute::new(AGE, age)];
            let _ = broker.publish_with(attributes, &[], options);
        }
    }

    /// When to call [`process`](Self::process) next, by the broker's clock. It may be now.
    #[inline]
    pub fn poll_timeout(&self, broker: &Broker<'_>) -> Option<Instant> {
        let is_due = match self.wait {
            Wait::Nothing => broker.has_deliveries(QueueId::Own(self.subscription)),
            Wait::Queue => !broker.has_deliveries(QueueId::Shared),
            Wait::Inlet => broker.is_writable(),
            Wait::Neighbor => false,
            #[cfg(feature = "transactions")]
            Wait::Transaction => broker.can_react(self.subscription),
        };
        let Clock { instant, .. } = self.clock;
        if is_due {
            return Some(instant);
        }
        let after =
            |time: i64| instant + Duration::from_micros((time - self.clock.now()).max(0) as u64);
        let own = [self.detector.poll_timeout().map(after), self.heartbeat.map(|(_, due)| due)];
        let report = self.detector.has_reports().then_some(self.next_report);
        own.into_iter().filter(|_| self.wait == Wait::Nothing).chain([report]).flatten().min()
    }

    /// The next report. After some have been given, further ones collect for a second.
    pub fn poll_report(&mut self) -> Option<Report<'m>> {
        if self.clock.instant < self.next_report {
            return None;
        }
        let report = self.detector.poll_report()?;
        #[cfg(feature = "transactions")]
        let report = self.reactions.with_cause(report);
        if !self.detector.has_reports() {
            self.next_report = self.clock.instant + REPORT_PAUSE;
        }
        Some(report)
    }
}
