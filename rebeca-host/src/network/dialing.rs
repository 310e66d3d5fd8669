//! Connections that this node makes.

use std::io;
use std::time::Instant;

use rebeca_core::{LinkId, LinkState};

use super::Network;
use crate::connection::Connection;
use crate::dial::Step;
use crate::transport::Transport;

impl Network {
    /// A dial's link, while it is up.
    pub(crate) fn link_of(&self, dial: usize) -> Option<LinkId> {
        let (_, connection) =
            self.connections.iter().find(|(_, other)| other.dial == Some(dial))?;
        connection.link.filter(|_| connection.neighbor.is_some())
    }

    pub(super) fn dial(&mut self, index: usize, now: Instant) {
        match self.dials[index].poll(now, &self.waker) {
            None => {}
            Some(Step::Connect(transport)) => {
                let (address, is_stream) =
                    (self.dials[index].url().to_string(), transport.is_stream());
                let Some(key) = self.add(Connection::new(transport, address, Some(index))) else {
                    return;
                };
                self.dials[index].connecting(key, now);
                if !is_stream {
                    self.open_link(index, key);
                }
            }
            Some(Step::Overdue(key)) => self.handle_overdue(index, key, now),
            Some(Step::Fail(error)) => {
                let notice = self.dials[index].failed(&error.to_string(), now);
                self.notices.extend(notice);
            }
        }
    }

    /// Opens a stream's link once it is connected.
    pub(super) fn finish_connecting(&mut self, key: usize) -> io::Result<()> {
        let connection = &self.connections[key];
        if let (Transport::Stream(socket), Some(dial)) = (&connection.transport, connection.dial)
            && (connection.readiness.writable || connection.readiness.ending)
        {
            socket.take_error()?.map_or(Ok(()), Err)?;
            self.dials[dial].connected();
            self.open_link(dial, key);
        }
        Ok(())
    }

    fn open_link(&mut self, dial: usize, key: usize) {
        let opened = self.broker.get_mut().open_link(self.dials[dial].url().options);
        self.attach(key, opened);
    }

    fn handle_overdue(&mut self, index: usize, key: usize, now: Instant) {
        let (dial, connection) = (&mut self.dials[index], &self.connections[key]);
        let info = connection.link.and_then(|link| self.broker.get().link_info(link).ok());
        // From here on the broker's own timeout watches the link.
        let is_answered = info.is_some_and(|info| match info.state {
            LinkState::Greeting => !connection.transport.is_stream() && !info.is_calling,
            state => !matches!(state, LinkState::Broken(_)),
        });
        let reason = connection.trouble(self.broker.get());
        match &connection.transport {
            _ if is_answered => dial.greeted(),
            // Opening a port resets many boards, and a board that starts calls by itself.
            Transport::Serial(port) if dial.has_one_url() && port.is_at_its_path() => {
                self.notices.extend(dial.stays(key, &reason, now));
            }
            _ => self.end(key, &reason),
        }
    }
}
