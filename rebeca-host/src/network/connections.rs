//! A connection's life in the event loop, from being watched to its end.

use std::io::ErrorKind;
use std::mem;
use std::time::Instant;

use mio::Token;
use rebeca_core::{Breakage, Fault, LimitReached, LinkId, LinkState};

use super::Network;
use crate::Notice;
use crate::connection::{Connection, Next};
use crate::transport::Transport;

/// Whether a link was refused for who it is, which dialing again does not change.
fn is_lasting(breakage: Breakage) -> bool {
    matches!(
        breakage.fault,
        Fault::Anonymous | Fault::UnknownToken | Fault::UnknownName | Fault::NoBroker
    )
}

impl Network {
    /// A program may have opened links of its own, which have no connection.
    pub(super) fn key_of(&self, link: LinkId) -> Option<usize> {
        let key = *self.keys.get(link.slot())?;
        (self.connections.get(key)?.link == Some(link)).then_some(key)
    }

    #[inline]
    pub(super) fn list(&mut self, key: usize) {
        if !mem::replace(&mut self.connections[key].is_listed, true) {
            self.listed.push(key);
        }
    }

    /// Watches a connection.
    pub(super) fn add(&mut self, connection: Connection) -> Option<usize> {
        let key = self.connections.insert(connection);
        let registered = self.connections[key].transport.register(&self.registry, Token(key));
        registered.map(|()| key).map_err(|error| self.end(key, &error.to_string())).ok()
    }

    /// Gives a connection the link that was opened for it, or ends it.
    pub(super) fn attach(&mut self, key: usize, opened: Result<LinkId, LimitReached>) {
        let connection = &mut self.connections[key];
        match opened {
            Ok(link) => {
                connection.link = Some(link);
                self.keys.resize(self.keys.len().max(link.slot() + 1), 0);
                self.keys[link.slot()] = key;
            }
            Err(error) => {
                connection.transport.say(&Fault::NoRoom.frame());
                self.end(key, &error.to_string());
            }
        }
    }

    pub(super) fn read(&mut self, key: usize) {
        let Some(connection) = self.connections.get_mut(key) else { return };
        let result = match connection.link {
            Some(link) if connection.readiness.readable => {
                self.pace.note_read();
                connection.read(self.broker.get_mut(), link, &mut self.buffer)
            }
            Some(_) => Ok(()),
            None => self.finish_connecting(key),
        };
        if let Err(error) = result {
            self.connections[key].is_distrusted = error.kind() == ErrorKind::InvalidData;
            self.end(key, &error.to_string());
        }
    }

    pub(super) fn write(&mut self, key: usize) {
        let Some(connection) = self.connections.get_mut(key) else { return };
        connection.is_listed = false;
        let Some(link) = connection.link else { return };
        let next = connection.write(self.broker.get_mut(), link);
        let persists = connection.dial.is_some_and(|dial| self.dials[dial].has_one_url());
        let has_ended = match self.broker.get().link_info(link) {
            Ok(info) => connection.ends_with(&info, persists),
            Err(_) => true,
        };
        match next {
            Err(error) => self.end(key, &error.to_string()),
            Ok(_) if has_ended => {
                let reason = connection.breakage.map(|breakage| breakage.to_string());
                self.end(key, reason.as_deref().unwrap_or("closed here"));
            }
            Ok(_) if connection.readiness.readable => self.list(key),
            Ok(Next::Soon) => self.list(key),
            Ok(Next::At(due)) => drop(self.resting.insert(key, due)),
            Ok(Next::OnEvent) => {}
        }
    }

    /// Reports a link that has broken and starts over by itself.
    pub(super) fn handle_breakage(&mut self, key: usize, breakage: Breakage) -> Option<Notice> {
        let connection = &mut self.connections[key];
        // A stream's link is also ready, and is ended when its connection has its turn.
        if connection.transport.is_stream() {
            return None;
        }
        let reason = breakage.to_string();
        connection.is_distrusted =
            matches!(breakage.fault, Fault::OneSidedKey | Fault::WrongKey) || is_lasting(breakage);
        let redial = connection.dial.map(|dial| {
            // Of several URLs, this one is judged when its connection ends.
            if self.dials[dial].has_one_url() {
                self.dials[dial].judge(connection.is_distrusted);
            }
            self.dials[dial].stays(key, &reason, Instant::now())
        });
        let notice = connection.loss(reason, Some(breakage), redial);
        connection.breakage = Some(breakage);
        notice
    }

    /// Ends a connection. The broker's reason, if it has one, is the better one.
    pub(super) fn end(&mut self, key: usize, reason: &str) {
        // The link may have come up in the same read that ended it.
        self.collect();
        let mut connection = self.connections.remove(key);
        self.resting.remove(&key);
        if connection.link.is_none() {
            self.handshakes.remove(key);
        }
        if let Transport::Peer(peer) = &connection.transport {
            self.peers.remove(&peer.route);
        }
        connection.transport.end(&self.registry);
        let info = connection.link.and_then(|link| self.broker.get().link_info(link).ok());
        let breakage = match info.map(|info| info.state) {
            Some(LinkState::Broken(breakage)) => Some(breakage),
            _ => None,
        };
        let is_refused = breakage.is_some_and(is_lasting);
        let reason = match breakage {
            // Either end may be the first to find these, and the dialer tries again for good. So
            // it alone reports them, and in the same words each time.
            Some(breakage @ Breakage { fault: Fault::Doubled | Fault::SameId, .. }) => {
                connection.breakage = Some(breakage);
                breakage.fault.to_string()
            }
            Some(breakage) => breakage.to_string(),
            None => reason.to_owned(),
        };
        let redial = connection.dial.map(|dial| {
            self.dials[dial].judge(connection.is_distrusted || is_refused);
            self.dials[dial].failed(&reason, Instant::now())
        });
        self.notices.extend(connection.loss(reason, breakage, redial));
        let _ = connection.link.map(|link| self.broker.get_mut().close_link(link));
    }
}
