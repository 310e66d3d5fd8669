//! Follows a reliable publisher's notifications until they are safe, and says what holds them up.

use std::time::{Duration, Instant};

use rebeca_core::{Broker, Hindrance, Membership};

use crate::client::{self, LASTING};
use crate::message::{Error, Result};

/// The options for reliable publishing.
#[derive(clap::Args)]
pub(crate) struct ReliableOptions {
    /// Keep each notification until it is in a store for every session that wants it, across restarts of brokers
    #[arg(long)]
    pub(crate) reliable: bool,
    /// With --reliable: give up when none has become safe for this long [default: forever]
    #[arg(long, value_name = "TIME", value_parser = client::time, requires = "reliable")]
    timeout: Option<Duration>,
}

pub(crate) struct CustodyWatch {
    timeout: Duration,
    /// How long a network may seem to have no store at all.
    store_wait: Duration,
    warn: Box<dyn Fn(Error) + Send>,
    safe: u64,
    /// Since when some have waited, and none has become safe.
    stuck_since: Option<Instant>,
    /// What is in the way, and since when.
    obstacle: (String, Instant),
    /// The last that the user was told of.
    told: Option<String>,
}

impl CustodyWatch {
    pub(crate) fn new(
        options: &ReliableOptions,
        store_wait: Duration,
        warn: Box<dyn Fn(Error) + Send>,
    ) -> Option<Self> {
        options.reliable.then(|| Self {
            timeout: options.timeout.unwrap_or(Duration::MAX),
            store_wait,
            warn,
            safe: 0,
            stuck_since: None,
            obstacle: (String::new(), Instant::now()),
            told: None,
        })
    }

    /// How many are safe. Without a store of its own, a publisher counts from 1.
    pub(crate) fn safe(&self) -> u64 {
        self.safe
    }

    /// Fails once it is no use waiting any longer.
    pub(crate) fn look(&mut self, broker: &Broker<'_>) -> Result<()> {
        let (custody, now) = (broker.custody(), Instant::now());
        let obstacle = match (broker.membership(), custody.hindrance) {
            (Membership::Refused(refusal), _) => Some(refusal.to_string()),
            (_, Some(hindrance)) => Some(hindrance.to_string()),
            _ if custody.safe < custody.published => Some("the broker has not answered".to_owned()),
            _ => None,
        };
        let has_advanced = std::mem::replace(&mut self.safe, custody.safe) < custody.safe;
        let Some(obstacle) = obstacle.filter(|_| !has_advanced) else {
            self.stuck_since = None;
            self.told.take().inspect(|_| (self.warn)(Error::new("publishing goes on")));
            return Ok(());
        };
        if self.stuck_since.is_none() || self.obstacle.0 != obstacle {
            self.obstacle = (obstacle, now);
        }
        let (stuck, (obstacle, since)) =
            (now - *self.stuck_since.get_or_insert(now), &self.obstacle);
        let lacks_store = custody.hindrance == Some(Hindrance::NoStore) && self.safe == 0;
        if stuck >= self.timeout {
            return Err(Error::new(format_args!("the time ran out: {obstacle}")));
        } else if lacks_store && now - *since >= self.store_wait {
            return Err(Error::new(format_args!("{obstacle}; {}", client::STORE_ADVICE)));
        }
        // One that only flickers is not worth a line.
        if stuck >= LASTING && now - *since >= LASTING / 4 && self.told.as_ref() != Some(obstacle) {
            (self.warn)(Error::new(format_args!("waiting: {obstacle}")));
            self.told = Some(obstacle.clone());
        }
        Ok(())
    }
}
