//! Putting other files for TLS in force, and ending the links that those revoke.

use std::mem;

use super::Network;
use crate::transport::Transport;
use crate::transport::tls::Tls;
use crate::{Error, Notice};

impl Network {
    /// Changes nothing if a listener would be left without its certificate, or open to all.
    pub(crate) fn set_tls(&mut self, tls: Tls) -> Result<(), Error> {
        self.set_tls_if(tls, |network| network.check_listeners())
    }

    /// `attempt` runs with the new files in force. If it fails, the earlier ones are put back.
    pub(super) fn set_tls_if(
        &mut self,
        tls: Tls,
        attempt: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let before = mem::replace(&mut self.gate.tls, tls);
        attempt(self).inspect_err(|_| self.gate.tls = before)?;
        self.end_revoked();
        Ok(())
    }

    /// Reads the files again if they have changed.
    pub(super) fn refresh_tls(&mut self) {
        let Some(notice) = self.gate.tls.refresh() else { return };
        let is_reloaded = matches!(notice, Notice::Reloaded(_));
        self.notices.push(notice);
        if is_reloaded {
            self.end_revoked();
        }
    }

    fn end_revoked(&mut self) {
        let revoked = self.connections.iter().filter_map(|(key, it)| match &it.transport {
            Transport::Tls(stream) => Some((key, self.gate.tls.check_peer(stream).err()?)),
            _ => None,
        });
        for (key, cause) in revoked.collect::<Vec<_>>() {
            self.end(key, &cause.to_string());
        }
    }
}
