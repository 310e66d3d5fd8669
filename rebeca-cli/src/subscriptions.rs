//! A command's plain subscriptions, and what the user is told of them, for `sub` and `record`.

use std::mem;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use rebeca_core::pattern::Concern;
use rebeca_core::{
    Broker, Filter, RequestedQos, Standing, SubscribeError, SubscribeOptions, SubscriptionId,
};
use rebeca_host::{Handle, Notice};

use crate::filters::Filters;
use crate::log::Log;
use crate::message::{Error, Result, counted};

/// Misses are told at most this often.
const MISSED_PAUSE: Duration = Duration::from_secs(1);

pub(crate) enum Event {
    Notice(Notice),
    /// There is nothing more to print, or no way to.
    Done(Result<()>),
    Interrupt,
}

pub(crate) fn subscribe(
    node: &Handle,
    filters: &Filters,
    qos: &RequestedQos<'_>,
) -> Result<Vec<SubscriptionId>> {
    let subscribed = node.with(|broker| {
        broker.expect_link();
        let each = filters
            .iter()
            .map(|filter| broker.subscribe_with(filter, SubscribeOptions::default(), qos));
        each.collect::<std::result::Result<_, _>>()
    });
    subscribed?.map_err(|error| {
        let SubscribeError::Limit(limit) = error else { return Error::new(error) };
        if limit == rebeca_core::Limit::FrameBytes {
            return Error::new(
                "a filter is too long or too deep once it has every synonym and unit; \
                 simplify it, or list the `expected` units in a vocabulary",
            );
        }
        Error::new(format_args!("the filters are past {limit}; share them among several commands"))
    })
}

/// Tells the user how the subscriptions stand.
pub(crate) struct Watch {
    node: Handle,
    log: Log,
    subscriptions: Vec<SubscriptionId>,
    /// Matches nothing. It is made after all the others on each new link, so they are in force
    /// there when it is.
    marker: Option<SubscriptionId>,
    was_in_force: bool,
    ends_in_force: bool,
    pub(crate) tells_moves: bool,
    was_down: bool,
    is_linked: bool,
    /// The last `Active` or `Inactive` while there was a link.
    membership: Notice,
    missed: u64,
    /// When to tell of new misses.
    missed_due: Option<Instant>,
}

impl Watch {
    pub(crate) fn new(
        node: &Handle,
        subscriptions: Vec<SubscriptionId>,
        ends_in_force: bool,
    ) -> Self {
        Self {
            node: node.clone(),
            log: Log::start(),
            marker: None,
            was_in_force: false,
            subscriptions,
            ends_in_force,
            tells_moves: false,
            was_down: false,
            is_linked: false,
            membership: Notice::Active(Vec::new()),
            missed: 0,
            missed_due: None,
        }
    }

    pub(crate) fn follow(&mut self, events: &Receiver<Event>) -> Result<()> {
        while !(self.ends_in_force && self.was_in_force) {
            let now = Instant::now();
            if self.missed_due.take_if(|due| *due <= now).is_some() {
                self.tell_missed();
            }
            match events.recv_timeout(self.missed_due.map_or(Duration::MAX, |due| due - now)) {
                Ok(Event::Notice(notice)) => self.notice(notice)?,
                Ok(Event::Done(result)) => return result,
                Ok(Event::Interrupt) => break,
                Err(_) => {}
            }
        }
        Ok(())
    }

    fn notice(&mut self, notice: Notice) -> Result<()> {
        match notice {
            Notice::LinkUp { .. } => {
                self.is_linked = true;
                if self.was_down {
                    self.log.line(notice);
                }
                self.set_marker()?;
            }
            Notice::InForce(id) if self.marker == Some(id) => {
                self.remove_marker()?;
                // The context of its scopes has come since, and has moved the filters.
                if !self.tells_moves && self.is_moving()? {
                    return self.set_marker();
                }
                self.was_in_force = true;
                self.log.line("subscribed");
            }
            Notice::InForce(id)
                if self.tells_moves
                    && self.was_in_force
                    && self.marker.is_none()
                    && self.subscriptions == [id] =>
            {
                self.log.line("moved")
            }
            Notice::Partial(id, _) if self.marker == Some(id) => self.log.line(notice),
            Notice::LinkDown { .. } => {
                self.remove_marker()?;
                (self.was_down, self.is_linked) = (true, false);
                self.log.line(format_args!("{notice}; dialing again, and there may be a gap"));
            }
            Notice::Denied { .. } => return Err(Error::new(notice)),
            Notice::LinkFailed { .. } if self.was_down => self.log.line(notice),
            Notice::Active(_) | Notice::Inactive(_) if self.is_linked => self.membership(notice)?,
            Notice::Rule { concern: Concern::Missed, .. } => {}
            Notice::Widened { .. }
            | Notice::Rule { .. }
            | Notice::ConceptTrouble { .. }
            | Notice::DeadlineMissed(..)
            | Notice::PublisherAlive(..)
            | Notice::PublisherLost(..)
            | Notice::QosMismatch(..) => self.log.line(notice),
            Notice::Missed(..) => {
                self.missed_due.get_or_insert_with(|| Instant::now() + MISSED_PAUSE);
            }
            _ => {}
        }
        Ok(())
    }

    fn membership(&mut self, notice: Notice) -> Result<()> {
        let before = mem::replace(&mut self.membership, notice.clone());
        match (before, &notice) {
            // It may be a refusal that has passed since.
            (_, Notice::Inactive(_)) if !self.was_in_force => {
                if let Err(error @ rebeca_host::Error::Refused(_)) =
                    self.node.wait_active(Some(Duration::ZERO))
                {
                    return Err(error.into());
                }
            }
            (before, _) if before == notice || !self.was_in_force => {}
            (_, Notice::Inactive(_)) => {
                self.log.line(format_args!("{notice}; nothing arrives meanwhile"))
            }
            _ => self.log.line(notice),
        }
        Ok(())
    }

    fn is_moving(&self) -> Result<bool> {
        let is_pending = |broker: &Broker, id| broker.standing(id) == Ok(Standing::Pending);
        Ok(self.node.with(|broker| self.subscriptions.iter().any(|&id| is_pending(broker, id)))?)
    }

    fn set_marker(&mut self) -> Result<()> {
        self.marker = Some(self.node.subscribe(Filter::FALSE, SubscribeOptions::default())?);
        Ok(())
    }

    fn remove_marker(&mut self) -> Result<()> {
        Ok(self.marker.take().map_or(Ok(()), |marker| self.node.unsubscribe(marker))?)
    }

    fn tell_missed(&mut self) {
        let total = self.node.with(|broker| {
            self.subscriptions.iter().filter_map(|&id| broker.missed(id).ok()).sum::<u64>()
        });
        let Ok(total) = total else { return };
        if let new @ 1.. = total - mem::replace(&mut self.missed, total) {
            // Each filter counts its own, and one notification can match several.
            let bound = if self.subscriptions.len() > 1 { "up to " } else { "" };
            let new = counted(new, "notification");
            self.log.line(format_args!("missed {bound}{new} ({total} in all)"));
        }
    }

    /// Gives the misses that it has told of.
    pub(crate) fn finish(mut self) -> u64 {
        self.tell_missed();
        self.log.flush();
        self.missed
    }
}
