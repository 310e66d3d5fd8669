//! The event loop's part in a node's status.

use rebeca_core::LinkId;

use super::Network;
use crate::{Url, status};

impl Network {
    /// Lists fewer and fewer links, scopes and sessions until the answer fits what the neighbor takes.
    pub(super) fn answer_status(&mut self, link: LinkId) {
        let broker = self.broker.get();
        let scopes = broker.scopes().count().max(broker.own_scopes().count());
        let links = self.connections.len().max(self.dials.len());
        let mut most = links.max(scopes).max(broker.sessions().count()).max(self.rules.len());
        loop {
            let status = self.status(most);
            let answered = self.broker.get_mut().answer_status(link, status.as_bytes());
            if answered != Ok(false) || most == 0 {
                return;
            }
            most /= 2;
        }
    }

    pub(crate) fn status(&self, most: usize) -> String {
        let links = self.connections.iter().filter_map(|(_, connection)| {
            Some((self.broker.get().link_info(connection.link?).ok()?, connection))
        });
        let listening = self.listening.iter().map(Url::to_string);
        status::status(
            &self.broker,
            self.store.as_ref(),
            &self.rules,
            listening.collect(),
            &self.dials,
            links,
            most,
        )
    }
}
