//! Connections that this node makes.

use std::io::{self, ErrorKind};
use std::time::Instant;

use rebeca_core::{LinkId, LinkOptions, LinkState};

use super::Network;
use crate::connection::Connection;
use crate::dial::Step;
use crate::transport::Transport;
use crate::{Url, gate};

impl Network {
    /// A dial's link, while it is up.
    pub(crate) fn link_of(&self, dial: usize) -> Option<LinkId> {
        self.dials.get(dial)?.link()
    }

    pub(super) fn dial(&mut self, index: usize, now: Instant) {
        match self.dials[index].poll(now, &self.waker).map(|step| self.protect(index, step)) {
            None => {}
            Some(Step::Connect(transport)) => {
                let (address, is_stream) =
                    (self.dials[index].url().to_string(), transport.is_stream());
                let Some(key) = self.add(Connection::new(transport, address, Some(index))) else {
                    return;
                };
                self.dials[index].connecting(key, now);
                if !is_stream {
                    let url = self.dials[index].url().clone();
                    self.open_link(key, url.options);
                    self.give_key(key, &url);
                }
            }
            Some(Step::Overdue(key)) => self.handle_overdue(index, key, now),
            Some(Step::Fail(error)) => {
                self.dials[index].judge(false);
                let notice = self.dials[index].failed(&error.to_string(), now);
                self.notices.extend(notice);
            }
        }
    }

    /// Puts TLS on a new connection, if its URL says so.
    fn protect(&mut self, index: usize, step: Step) -> Step {
        if matches!(step, Step::Connect(_)) && self.dials[index].url().is_tls() {
            self.refresh_tls();
        }
        match (step, self.dials[index].url().server_name()) {
            (Step::Connect(Transport::Stream(socket)), Some(name)) => {
                let tls = self.gate.tls.connect(socket, name);
                tls.map_or_else(Step::Fail, |tls| Step::Connect(Transport::Tls(Box::new(tls))))
            }
            (step, _) => step,
        }
    }

    /// Opens a stream's link once it is connected, and past its TLS handshake.
    pub(super) fn finish_connecting(&mut self, key: usize) -> io::Result<()> {
        let connection = &mut self.connections[key];
        if let (Some(socket), Some(dial)) = (connection.transport.socket(), connection.dial) {
            if !connection.readiness.writable && !connection.readiness.ending {
                return Ok(());
            }
            // A reset comes after what the other end had to say.
            socket.take_error()?.filter(|it| !is_reset(it)).map_or(Ok(()), Err)?;
            self.dials[dial].connected();
        }
        if let Transport::Tls(tls) = &mut connection.transport {
            match tls.shake_hands() {
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
                ended => ended?,
            }
            // The handshake may have begun under earlier lists.
            self.gate.tls.check_peer(tls)?;
            connection.readiness.readable = true;
        }
        let of_dial = connection.dial.map(|dial| self.dials[dial].url().options);
        if let Some(options) = of_dial.or_else(|| self.handshakes.remove(key)) {
            self.open_link(key, options);
        }
        Ok(())
    }

    pub(super) fn open_link(&mut self, key: usize, mut options: LinkOptions) {
        // On a serial port, to connect is no more than to listen.
        let connection = &self.connections[key];
        let is_dialed = connection.dial.is_some();
        options.is_trusted = is_dialed && !matches!(connection.transport, Transport::Serial(_));
        let opened = self.open_link_making_room(options);
        let broker = self.broker.get_mut();
        if let (Ok(link), Transport::Tls(tls)) = (opened, &self.connections[key].transport) {
            tls.names().iter().any(|name| broker.identify_link(link, name) == Ok(true));
        }
        match opened {
            Ok(link) if is_dialed => self.broker.give_token(link),
            Ok(link) => self.note_accepted(link),
            Err(_) => {}
        }
        self.attach(key, opened);
    }

    /// Protects a connection's new link as its URL says. False if it has ended instead.
    pub(super) fn give_key(&mut self, key: usize, url: &Url) -> bool {
        let Some(link) = self.connections.get(key).and_then(|it| it.link) else { return false };
        let protected = gate::protect(self.broker.get_mut(), link, url);
        protected.map_err(|reason| self.end(key, &reason)).is_ok()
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

fn is_reset(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::ConnectionReset | ErrorKind::BrokenPipe)
}
