//! A rule that reads a coupled session, and reacts to each notification in a transaction of its own.
//!
//! Its pattern holds nothing from one notification to the next. So a result that cannot be published yet
//! is dropped, and made anew when its notification is given again.

use super::outgoing::{MARKS_BYTES, Outgoing};
use super::{Rule, Wait};
use crate::broker::{Broker, PublishOptions, QueueId, SessionError, SubscribeOptions, Usage};
use crate::delivery::Receipt;
use crate::error::SubscribeError;
use crate::limits::Limit;
use crate::memory::mix_bytes;
use crate::pattern::config::{Feedback, RuleConfig, RuleError};
use crate::pattern::interest;
use crate::pattern::report::Concern;
use crate::session::{MAX_SESSION_NAME, SessionOptions};
use crate::transaction::{
    Backward, Consumption, Context, Coupling, Error, Production, TransactionId,
};

/// After so many notifications the broker's loop gets a turn.
const MOST_IN_A_TURN: usize = 64;

/// The durable session that a rule reads in the place of a plain subscription. The rule needs a leaf,
/// and a pattern in which each notification is a match by itself.
///
/// With a backward dependency, a notification that gives no result is a veto.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RuleSession<'a> {
    /// Its name. It collects on when the rule has ended, until it is removed.
    pub name: &'a str,
    /// How the rule is coupled to the transactions of those who publish.
    pub coupling: Coupling,
    /// How it publishes in its own.
    pub production: Production,
}

impl<'a> RuleSession<'a> {
    /// With no dependency. Consumption is atomic where it can be, and else on return.
    pub fn new(name: &'a str, context: Context, production: Production) -> Self {
        let consumption = match (context, production) {
            (Context::None, _) | (_, Production::Independent) => Consumption::OnReturn,
            _ => Consumption::Atomic,
        };
        Self {
            name,
            coupling: Coupling { context, consumption, ..Coupling::default() },
            production,
        }
    }

    /// Whether the rule has a say in its triggers, which is an action by itself.
    pub fn votes(&self) -> bool {
        self.coupling.spelled_out().backward != Backward::None
    }

    pub(in crate::pattern) fn check(&self, config: &RuleConfig<'_>) -> Result<(), RuleError> {
        let refused = |reason| RuleError::Session(SessionError::Coupling(reason));
        if !(1..=MAX_SESSION_NAME).contains(&self.name.len()) {
            return Err(RuleError::Session(SessionError::Name));
        }
        self.coupling.check().map_err(refused)?;
        #[cfg(feature = "qos")]
        if config.publish.is_some_and(|it| it.qos != crate::OfferedQos::default()) {
            return Err(refused("a rule with a session publishes with no quality of service"));
        }
        let is_independent = self.production == Production::Independent;
        let Coupling { context, consumption, .. } = self.coupling;
        Err(refused(if !config.pattern.plan.is_immediate() {
            "with a session, each notification has to be a match by itself, since a crash loses what a \
             rule holds: give the pattern to another rule, and feed it this one's results"
        } else if config.deliver.is_some() {
            "a function cannot be a part of a rule's transaction: open the session in the program"
        } else if config.heartbeat.is_some() || !config.sources.is_empty() {
            "a rule with a session has no heartbeat and no sources"
        } else if config.feedback == Feedback::Stop {
            "a rule with a session cannot stop on feedback, since its session would go on collecting"
        } else if consumption == Consumption::Explicit {
            "explicit consumption needs a program that acknowledges, and a rule has none"
        } else if is_independent && (context == Context::None || config.publish.is_none()) {
            "independent production needs a rule that publishes, and has a context"
        } else if is_independent && consumption == Consumption::Atomic {
            "with independent production and atomic consumption, a result that is vetoed would be \
             published again and again"
        } else {
            return Ok(());
        }))
    }
}

/// How a running rule reacts.
#[derive(Clone, Copy)]
pub(super) struct Manner {
    coupling: Coupling,
    production: Production,
}

/// Why a reaction has to roll back.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Setback {
    /// Its trigger has ended against the forward dependency, or its notification is gone.
    Ended,
    /// Other transactions hold the room that its result needs.
    Crowded,
}

impl Rule<'_> {
    pub(super) fn open_session(
        &mut self,
        broker: &mut Broker<'_>,
        config: &RuleConfig<'_>,
        RuleSession { name, coupling, production }: RuleSession<'_>,
    ) -> Result<(), RuleError> {
        let holds_results = self.publish.is_some() && coupling.context != Context::None;
        if holds_results && broker.limits().transaction_bytes == 0 {
            return Err(RuleError::Subscribe(SubscribeError::Limit(Limit::TransactionBytes)));
        }
        let session = SessionOptions { coupling: Some(coupling), ..SessionOptions::default() };
        let options = SubscribeOptions { own_queue: true, ..SubscribeOptions::default() };
        let filter = self.filter(interest::needed, config)?;
        let id = broker.open_session(name, Some(filter), &session, options);
        self.subscription = id.map_err(RuleError::Session)?;
        self.publish.iter_mut().for_each(|it| it.is_reliable = true);
        self.manner = Some(Manner { coupling, production });
        // Its results outlast a run, so its mark has to.
        self.set_mark(mix_bytes(0, name.as_bytes()));
        Ok(())
    }

    pub(super) fn follow_session(&mut self, broker: &mut Broker<'_>, manner: Manner) {
        self.count_missed(broker);
        self.reactions.count_rollbacks(broker, self.detector.counts);
        self.wait = Wait::Nothing;
        for _ in 0..MOST_IN_A_TURN {
            let stepped = match manner.coupling.context {
                _ if !broker.has_deliveries(self.queue()) => return,
                Context::None => self.pass_on(broker),
                _ if broker.can_react(self.subscription) => self.react(broker, manner),
                // The broker goes on looking for outcomes by itself.
                _ => Err(Wait::Transaction),
            };
            if let Err(wait) = stepped {
                self.wait = wait;
                return;
            }
        }
    }

    fn queue(&self) -> QueueId {
        QueueId::Own(self.subscription)
    }

    /// Gives the next delivery to the detector.
    fn evaluate(&mut self, broker: &mut Broker<'_>) -> Option<Receipt> {
        let delivery = broker.poll_delivery(self.queue()).ok()??;
        let notification = &delivery.notification;
        let time = self.clock.time_of(notification.time).unwrap_or(self.clock.now());
        // It holds no result, so it has room.
        _ = self.detector.push(notification.attributes, time, notification.id.origin.0);
        delivery.receipt
    }

    /// True if the trigger could still be stopped, and the rule has a say.
    fn veto(&mut self, broker: &mut Broker<'_>, receipt: &Receipt) -> bool {
        let is_vetoed = broker.mark_rollback(self.subscription, receipt).is_ok();
        if is_vetoed {
            self.detector.counts.note(Concern::Vetoed);
        }
        is_vetoed
    }

    /// Gives `publish` the results of one notification, if the rule publishes. True if they have passed.
    fn pass_results<E>(
        &mut self,
        mut publish: impl FnMut(&Outgoing<'_>, &PublishOptions) -> Result<Option<Concern>, E>,
    ) -> Result<bool, E> {
        let (mark, now) = (self.detector.mark.unwrap_or_default(), self.clock.now());
        let mut has_passed = false;
        while let Some(result) = self.detector.poll_result() {
            let result = &Outgoing { result, mark, now };
            let published = self.publish.as_ref().map_or(Ok(None), |it| publish(result, it));
            let lost = published.inspect_err(|_| self.detector.drop_results())?;
            has_passed = lost.inspect(|&it| self.detector.counts.note(it)).is_none();
            self.detector.complete_result();
        }
        Ok(has_passed)
    }

    /// Without a context. No outcome is awaited then, so the notification may wait in its queue.
    fn pass_on(&mut self, broker: &mut Broker<'_>) -> Result<(), Wait> {
        let Some(receipt) = self.evaluate(broker) else { return Ok(()) };
        if !self.pass_results(|result, options| result.publish(broker, options))? {
            self.veto(broker, &receipt);
        }
        _ = broker.complete_delivery(self.queue());
        Ok(())
    }

    /// With a context. Once given, the notification always leaves its queue, since the outcomes that
    /// earlier reactions wait for come behind it.
    fn react(&mut self, broker: &mut Broker<'_>, manner: Manner) -> Result<(), Wait> {
        if !matches!(broker.peek_delivery(self.queue()), Ok(Some(_))) {
            return Ok(());
        }
        let work = broker.begin(None).map_err(|_| Wait::Transaction)?;
        let Some(receipt) = self.evaluate(broker) else {
            _ = broker.roll_back(work);
            return Ok(());
        };
        // When an atomic reaction ends, the broker passes over its delivery if that is still there.
        let is_atomic = manner.coupling.consumption == Consumption::Atomic;
        if is_atomic {
            _ = broker.complete_delivery(self.queue());
        }
        let is_attached = broker.react(work, self.subscription, &receipt).is_ok();
        let passed = self.pass_results(|result, _| match is_attached {
            true => publish_in(broker, work, result, manner.production),
            false => Err(Setback::Ended),
        });
        let is_vetoed = passed != Ok(true) && self.veto(broker, &receipt);
        if passed == Err(Setback::Crowded) && (is_vetoed || !is_atomic) {
            self.detector.counts.note(Concern::Unpublished);
        }
        _ = if is_vetoed || passed.is_err() { broker.roll_back(work) } else { broker.commit(work) };
        self.reactions.add(work);
        if !is_atomic {
            _ = broker.complete_delivery(self.queue());
        }
        Ok(())
    }
}

/// Gives what is to be reported if the result is lost.
fn publish_in(
    broker: &mut Broker<'_>,
    work: TransactionId,
    result: &Outgoing<'_>,
    production: Production,
) -> Result<Option<Concern>, Setback> {
    let holds_results = |it: Usage| it.limit == Limit::TransactionItems && it.used > 0;
    let buffer = &mut [0; MARKS_BYTES];
    let Some(attributes) = result.attributes(buffer) else { return Ok(Some(Concern::LongChain)) };
    match broker.publish_in(work, attributes, &[], production) {
        Ok(()) => Ok(None),
        Err(Error::State(_)) => Err(Setback::Ended),
        Err(Error::Limit(_)) if broker.usage().any(holds_results) => Err(Setback::Crowded),
        Err(_) => Ok(Some(Concern::Unpublished)),
    }
}
