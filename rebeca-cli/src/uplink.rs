//! A publisher's one link to a broker, and how much is known to have crossed it.
//!
//! Nothing is published on a later link, because there could be a gap before it.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use rebeca_core::{Broker, Filter, LinkId, LinkState};
use rebeca_host::{Driver, Handle, Handler, Node, Notice, Settings};

use crate::client::{ClientOptions, GLANCE};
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
}

/// Why the link has ended.
#[derive(Clone, Default)]
struct Ending(Arc<OnceLock<String>>);

impl Handler for Ending {
    fn notice(&mut self, _: &Handle, notice: &Notice) {
        if let Notice::LinkDown { name, reason, .. } = notice {
            self.0.get_or_init(|| format!("the link to {name} broke: {reason}"));
        }
    }
}

fn is_up(broker: &Broker, link: LinkId) -> bool {
    broker.link_info(link).is_ok_and(|info| info.state == LinkState::Up)
}

impl Uplink {
    /// `None` if the interrupt came before the link.
    pub(crate) fn connect(
        settings: &Settings,
        advertised: &[Box<[u8]>],
        client: &ClientOptions,
        interrupt: &Interrupt,
    ) -> Result<Option<Self>> {
        let ending = Ending::default();
        let node = Node::start(settings, Driver::Caller, ending.clone())?;
        for code in advertised {
            let filter = Filter::from_code(code).map_err(Error::new)?;
            node.with(|broker| broker.advertise(filter))?.map_err(Error::new)?;
        }
        if client.connect(&node, interrupt)?.is_none() {
            return Ok(None);
        }
        let link = node.with(|broker| broker.links().find(|&link| is_up(broker, link)))?;
        Ok(Some(Self { node, link, ending, published: 0, asked: 0, confirmed: 0 }))
    }

    /// Lets `publish` use the broker, unless the link has ended.
    pub(crate) fn batch<T>(&mut self, publish: impl FnOnce(&mut Broker) -> Result<T>) -> Result<T> {
        let result = self.node.with(|broker| {
            // A serial or UDP link comes back under the same id.
            self.link.filter(|&link| is_up(broker, link) && self.ending.0.get().is_none())?;
            let result = publish(broker);
            self.published = broker.counters().published;
            if broker.is_flushed() {
                self.confirmed = std::mem::replace(&mut self.asked, self.published);
                broker.start_flush();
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
        let queued = |broker: &mut Broker| Some(broker.link_info(self.link?).ok()?.queued_bytes);
        Ok(self.node.with(queued)?.is_some_and(|bytes| bytes > 0))
    }

    /// Waits until the broker has taken everything, or for a moment past the interrupt.
    pub(crate) fn flush(&mut self, interrupt: &Interrupt) -> Result<()> {
        let mut interrupted = None;
        while interrupted.is_none_or(|since: Instant| since.elapsed() < LAST_WAIT) {
            match self.node.flush(Some(GLANCE)) {
                Ok(()) => {
                    self.confirmed = self.published;
                    break;
                }
                Err(rebeca_host::Error::TimedOut) => {}
                Err(rebeca_host::Error::Unconfirmed) => return Err(self.broken()),
                Err(error) => return Err(error.into()),
            }
            interrupted = interrupted.or_else(|| interrupt.requested().then(Instant::now));
        }
        Ok(())
    }

    fn broken(&self) -> Error {
        // The reason comes with a callback.
        let _ = self.turn(Duration::ZERO);
        Error::new(self.ending.0.get().map_or("the link to the broker broke", String::as_str))
    }

    pub(crate) fn published(&self) -> u64 {
        self.published
    }

    /// How many notifications never left, and how many there were in all.
    pub(crate) fn quenched(&self) -> Result<(u64, u64)> {
        Ok((self.node.with(|broker| broker.counters().quenched)?, self.published))
    }

    /// Says how far publishing has got.
    pub(crate) fn extent(&self, noun: &str) -> String {
        let certain = format!("published {}", counted(self.confirmed, noun));
        match self.published - self.confirmed {
            0 => certain,
            open => format!("{certain}; the next {open} may or may not have arrived"),
        }
    }
}
