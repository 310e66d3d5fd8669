//! Connections that others make.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::mem;
use std::net::SocketAddr;
use std::time::Instant;

use mio::Token;
use rebeca_core::Knock;
use socket2::Socket;

use super::{FIRST_LISTENER, Network};
use crate::connection::Connection;
use crate::listener::{ACCEPT_PAUSE, Entrance, Listener};
use crate::transport::Transport;
use crate::transport::datagram::{Peer, Route};
use crate::{Error, Notice, Url};

const ACCEPTS_PER_TURN: usize = 64;
const DATAGRAMS_PER_TURN: usize = 256;
const CROWDED: &str = "too many TLS handshakes are unfinished, and this one makes room";

impl Network {
    pub(crate) fn add_listener(&mut self, listener: Listener) -> io::Result<()> {
        listener.register(&self.registry, Token(FIRST_LISTENER + self.listeners.len()))?;
        self.announce_listening(&listener.url);
        self.listeners.push(listener);
        Ok(())
    }

    pub(crate) fn announce_listening(&mut self, url: &Url) {
        self.listening.push(url.clone());
        self.notices.push(Notice::Listening(url.clone()));
    }

    pub(super) fn check_listeners(&self) -> Result<(), Error> {
        self.listeners.iter().try_for_each(|Listener { url, is_remote, .. }| {
            self.gate.check(url, true, self.broker.keys())?;
            let is_safe = !is_remote || self.gate.may_be_remote(url, self.broker.get());
            is_safe.then_some(()).ok_or_else(|| Error::Exposed(url.to_string()))
        })
    }

    pub(super) fn accept(&mut self, index: usize, now: Instant) {
        let listener = &self.listeners[index];
        match listener.entrance {
            Entrance::Stream(_) => self.accept_streams(index, now),
            Entrance::Datagrams(..) if listener.due.is_some() => {
                self.receive_datagrams(index, true)
            }
            Entrance::Datagrams(..) => {}
        }
    }

    fn accept_streams(&mut self, index: usize, now: Instant) {
        for _ in 0..ACCEPTS_PER_TURN {
            let listener = &mut self.listeners[index];
            if listener.due.is_none_or(|due| due > now) {
                return;
            }
            match listener.accept() {
                Ok((socket, address)) => {
                    listener.is_failing = false;
                    self.admit(index, socket, address, now);
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => listener.due = None,
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                Err(error) => match self.handshakes.least_deserving() {
                    Some(key)
                        if matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE)) =>
                    {
                        self.end(key, CROWDED);
                    }
                    _ => {
                        listener.due = Some(now + ACCEPT_PAUSE);
                        self.report_failing(index, &error);
                    }
                },
            }
        }
    }

    fn admit(&mut self, index: usize, socket: Socket, from: Option<SocketAddr>, now: Instant) {
        let url = &self.listeners[index].url;
        let address = from.map_or_else(|| url.to_string(), |from| url.of_peer(from).to_string());
        let options = url.options;
        let Some(from) = from.filter(|_| url.is_tls()) else {
            if let Some(key) = self.add(Connection::new(Transport::Stream(socket), address, None)) {
                self.open_link(key, options);
            }
            return;
        };
        self.refresh_tls();
        let transport = match self.gate.tls.accept(socket) {
            Ok(tls) => Transport::Tls(Box::new(tls)),
            Err(error) => return self.report_failing(index, &error),
        };
        if let Some(key) = self.add(Connection::new(transport, address, None)) {
            self.handshakes.add(key, from.ip(), options, now);
        }
        if self.handshakes.is_overfull() {
            self.handshakes.least_deserving().into_iter().for_each(|key| self.end(key, CROWDED));
        }
    }

    #[inline]
    pub(super) fn end_late_handshakes(&mut self, now: Instant) {
        while let Some(key) = self.handshakes.overdue(now) {
            self.end(key, "it has not finished the TLS handshake in time");
        }
    }

    fn report_failing(&mut self, index: usize, cause: &dyn Display) {
        let listener = &mut self.listeners[index];
        if !mem::replace(&mut listener.is_failing, true) {
            let address = format!("clients of {}", listener.url);
            self.notices.push(Notice::LinkFailed { address, reason: cause.to_string() });
        }
    }

    /// Hands each datagram at a UDP listener to its sender's link.
    pub(super) fn receive_datagrams(&mut self, index: usize, takes_strangers: bool) {
        for _ in 0..DATAGRAMS_PER_TURN {
            let listener = &mut self.listeners[index];
            let Entrance::Datagrams(socket, _) = &listener.entrance else { return };
            let (length, route) = match socket.receive(&mut self.buffer) {
                Ok(datagram) => datagram,
                Err(error) if error.kind() == ErrorKind::WouldBlock => return listener.due = None,
                // An error is about one datagram.
                Err(_) => continue,
            };
            let key = match self.peers.get(&route) {
                None if takes_strangers => self.screen(index, route, length),
                known => known.copied(),
            };
            if let Some(link) = key.and_then(|key| self.connections.get(key)?.link) {
                let _ = self.broker.get_mut().handle_receive(link, &self.buffer[..length]);
            }
        }
    }

    /// Answers a datagram from an address without a link, or gives its sender a connection.
    fn screen(&mut self, index: usize, route: Route, length: usize) -> Option<usize> {
        let listener = &mut self.listeners[index];
        let Entrance::Datagrams(socket, strangers) = &mut listener.entrance else { return None };
        let (options, nonce) = (listener.url.options, strangers.nonce(&route));
        let screening = self.broker.get().screen(&options.line, nonce, &self.buffer[..length]);
        let peer = Peer { socket: socket.clone(), route };
        match screening.knock {
            Knock::Call => peer.send(screening.reply()),
            Knock::Proof => match self.broker.get_mut().accept_link(options, nonce) {
                Ok(link) => {
                    listener.is_failing = false;
                    let address = listener.url.of_peer(route.remote).to_string();
                    let key = self.add(Connection::new(Transport::Peer(peer), address, None))?;
                    self.peers.insert(route, key);
                    self.attach(key, Ok(link));
                    let url = self.listeners[index].url.clone();
                    return self.give_key(key, &url).then_some(key);
                }
                Err(error) => {
                    peer.send(screening.reply());
                    self.report_failing(index, &error);
                }
            },
            _ if strangers.may_call(&route, length, Instant::now()) => peer.send(screening.reply()),
            _ => {}
        }
        None
    }
}
