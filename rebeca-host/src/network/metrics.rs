//! The event loop's part in the metrics.

use std::io;
use std::mem;
use std::time::Instant;

use super::Network;
use crate::connection::Connection;
use crate::listener::Listener;
use crate::metrics::Sources;
use crate::store::StoreWatch;
use crate::{MetricsUrl, Notice};

impl Network {
    pub(crate) fn serve_metrics(&mut self, listener: Listener, url: MetricsUrl) -> io::Result<()> {
        self.endpoint.add(listener, &self.registry)?;
        self.notices.push(Notice::ServingMetrics(url));
        Ok(())
    }

    #[inline]
    pub(super) fn serve_scrapes(&mut self, now: Instant) {
        if self.endpoint.due.is_some_and(|due| due <= now) {
            let mut endpoint = mem::take(&mut self.endpoint);
            endpoint.turn(&self.registry, now, || self.metrics());
            self.endpoint = endpoint;
        }
    }

    pub(crate) fn metrics(&self) -> String {
        let link = |(_, it): (_, &Connection)| {
            Some((self.broker.get().link_info(it.link?).ok()?, it.dial.is_some()))
        };
        let sources = Sources {
            mapped: &self.broker,
            store: self.store.as_ref(),
            rules: &self.rules,
            dials: &self.dials,
            links: self.connections.iter().filter_map(link).collect(),
        };
        sources.text()
    }

    pub(crate) fn store_usage(&self) -> Option<(u64, Option<u64>)> {
        self.store.as_ref().map(StoreWatch::usage)
    }
}
