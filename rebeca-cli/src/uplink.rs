//! A publisher's link to a broker, and how much is known to have crossed it.
//!
//! Only what is reliable is published on a later link. Otherwise there could be a gap before it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use rebeca_core::{Broker, Filter, LinkId, LinkState, Membership};
use rebeca_host::{Driver, Handle, Handler, Node, Notice, Settings};

use crate::client::{ClientOptions, GLANCE};
use crate::custody::CustodyWatch;
use crate::interrupt::Interrupt;
use crate::message::{Error, Result, counted};

/// How long the broker has after an interrupt to confirm what it was sent.
const LAST_WAIT: Duration = Duration::from_secs(1);

pub(crate) struct Uplink {
    node: Node,
    link: Option<LinkId>,
    ending: Ending,
    published: u64,
    /// The broker has been asked to confirm this many.
    asked: u64,
    confirmed: u64,
    /// With this, only what is safe counts as confirmed.
    custody: Option<CustodyWatch>,
    /// Notifications may wait for one another, so nothing hurries them before the end.
    pub(crate) is_batching: bool,
}

/// Why publishing has ended.
#[derive(Clone, Default)]
struct Ending {
    reason: Arc<OnceLock<String>>,
    /// Before that, a refusal may yet pass.
    was_active: Arc<AtomicBool>,
}

impl Handler for Ending {
    fn notice(&mut self, _: &Handle, notice: &Notice) {
        let reason = match notice {
            Notice::LinkDown { name, reason, .. } => format!("the link to {name} broke: {reason}"),
            Notice::Inactive(_) if self.was_active.load(Relaxed) => notice.to_string(),
            // It would publish in another unit than its scopes mean.
            Notice::ConceptTrouble { .. } => return crate::message::say(&notice.to_string()),
            _ => return,
        };
        self.reason.get_or_init(|| reason);
    }
}

impl Ending {
    /// Lets the refusals go by that came before the node was active.
    fn skip_to_now(&self, node: &Handle) -> Result<()> {
        node.process(Some(Duration::ZERO))?;
        self.was_active.store(true, Relaxed);
        Ok(())
    }
}

fn is_refused(broker: &Broker) -> bool {
    matches!(broker.membership(), Membership::Refused(_))
}

fn is_up(broker: &Broker, link: LinkId) -> bool {
    broker.link_info(link).is_ok_and(|info| info.state == LinkState::Up)
}

impl Uplink {
    /// `None` if the interrupt came before the link and the scopes.
    pub(crate) fn connect(
        settings: &Settings,
        advertised: &[Box<[u8]>],
        client: &ClientOptions,
        custody: Option<CustodyWatch>,
        interrupt: &Interrupt,
    ) -> Result<Option<Self>> {
        let ending = Ending::default();
        let node = Node::start(settings, Driver::Caller, ending.clone())?;
        for code in advertised {
            let filter = Filter::from_code(code).map_err(Error::new)?;
            node.with(|broker| broker.advertise(filter))?.map_err(Error::new)?;
        }
        if !client.join(&node, interrupt)? {
            return Ok(None);
        }
        ending.skip_to_now(&node)?;
        let link = node.with(|broker| broker.links().find(|&link| is_up(broker, link)))?;
        Ok(Some(Self {
            node,
            link,
            ending,
            published: 0,
            asked: 0,
            confirmed: 0,
            custody,
            is_batching: false,
        }))
    }

    /// Lets `publish` use the broker, unless the link has ended or a scope is lost.
    pub(crate) fn batch<T>(&mut self, publish: impl FnOnce(&mut Broker) -> Result<T>) -> Result<T> {
        let result = self.node.with(|broker| {
            // The broker confirms what it denies, too.
            if broker.counters().denied_by_neighbors > 0 {
                return None;
            } else if let Some(custody) = &mut self.custody {
                let result = publish(broker);
                let patience = custody.look(broker);
                (self.published, self.confirmed) = (broker.counters().published, custody.safe());
                return Some(result.and_then(|done| patience.map(|()| done)));
            }
            // A serial or UDP link comes back under the same id.
            self.link.filter(|&link| {
                is_up(broker, link) && !is_refused(broker) && self.ending.reason.get().is_none()
            })?;
            let result = publish(broker);
            self.published = broker.counters().published;
            if broker.is_flushed() && !self.is_batching {
                self.confirmed = std::mem::replace(&mut self.asked, self.published);
                if self.confirmed < self.published {
                    broker.start_flush();
                }
            }
            Some(result)
        })?;
        result.unwrap_or_else(|| Err(self.broken()))
    }

    /// Does the link's I/O, and waits up to `timeout` if there is none.
    pub(crate) fn turn(&self, timeout: Duration) -> Result<()> {
        Ok(self.node.process(Some(timeout))?)
    }

    pub(crate) fn has_unsent(&self) -> Result<bool> {
        if self.custody.is_some() {
            return Ok(self.confirmed < self.published);
        }
        let queued = |broker: &mut Broker| Some(broker.link_info(self.link?).ok()?.queued_bytes);
        Ok(self.node.with(queued)?.is_some_and(|bytes| bytes > 0) && !self.is_batching)
    }

    /// Waits until the broker has taken everything, or made it safe, or for a moment past the interrupt.
    pub(crate) fn flush(&mut self, interrupt: &Interrupt) -> Result<()> {
        let mut interrupted = None;
        while interrupted.is_none_or(|since: Instant| since.elapsed() < LAST_WAIT) {
            interrupted = interrupted.or_else(|| interrupt.requested().then(Instant::now));
            if self.custody.is_some() {
                self.batch(|_| Ok(()))?;
                if self.confirmed >= self.published {
                    break;
                }
                self.turn(GLANCE)?;
                continue;
            }
            match self.node.flush(Some(GLANCE)) {
                // The broker confirms what it drops, too.
                Ok(())
                    if self.confirmed < self.published
                        && self.node.with(|it| is_refused(it))? =>
                {
                    return Err(self.broken());
                }
                Ok(()) => {
                    self.confirmed = self.published;
                    break;
                }
                Err(rebeca_host::Error::TimedOut) => {}
                Err(rebeca_host::Error::Unconfirmed) => return Err(self.broken()),
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    fn broken(&self) -> Error {
        // The reason comes with a callback.
        let _ = self.turn(Duration::ZERO);
        if let Ok(Some(denial)) = self.node.last_denial() {
            return rebeca_host::Error::Denied(denial).into();
        }
        match (self.ending.reason.get(), self.node.wait_active(Some(Duration::ZERO))) {
            (Some(reason), _) => Error::new(reason),
            (_, Err(refused @ rebeca_host::Error::Refused(_))) => refused.into(),
            _ => Error::new("the link to the broker broke"),
        }
    }

    pub(crate) fn published(&self) -> u64 {
        self.published
    }

    /// How many notifications never left, and how many there were in all.
    pub(crate) fn quenched(&self) -> Result<(u64, u64)> {
        Ok((self.node.with(|broker| broker.counters().quenched)?, self.published))
    }

    /// How many outlived their time to live before they could leave.
    pub(crate) fn expired(&self) -> Result<u64> {
        Ok(self.node.with(|broker| broker.counters().expired)?)
    }

    /// Says how far publishing has got.
    pub(crate) fn extent(&self, noun: &str) -> String {
        let certain = format!("published {}", counted(self.confirmed, noun));
        match self.published - self.confirmed {
            0 => certain,
            open if self.custody.is_some() => {
                format!("{certain}; {open} more not known to be safe")
            }
            open => format!("{certain}; the next {open} may or may not have arrived"),
        }
    }
}
