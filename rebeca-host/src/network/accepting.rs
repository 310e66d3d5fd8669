//! Connections that others make.

use std::io::{self, ErrorKind};
use std::mem;
use std::time::{Duration, Instant};

use mio::Token;

use super::{FIRST_LISTENER, Network};
use crate::Notice;
use crate::connection::Connection;
use crate::listener::Listener;
use crate::transport::Transport;

const ACCEPTS_PER_TURN: usize = 64;
/// How long a listener rests when, for example, the process has no descriptor left.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

impl Network {
    pub(crate) fn add_listener(&mut self, listener: Listener) -> io::Result<()> {
        listener.register(&self.registry, Token(FIRST_LISTENER + self.listeners.len()))?;
        self.listening.push(listener.url.clone());
        self.listeners.push(listener);
        Ok(())
    }

    pub(super) fn accept(&mut self, index: usize, now: Instant) {
        for _ in 0..ACCEPTS_PER_TURN {
            let listener = &mut self.listeners[index];
            if listener.due.is_none_or(|due| due > now) {
                return;
            }
            match listener.accept() {
                Ok((socket, address)) => {
                    listener.is_failing = false;
                    let options = listener.url.options;
                    if let Some(key) =
                        self.add(Connection::new(Transport::Stream(socket), address, None))
                    {
                        let opened = self.broker.get_mut().open_link(options);
                        self.attach(key, opened);
                    }
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => listener.due = None,
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    listener.due = Some(now + ACCEPT_PAUSE);
                    if !mem::replace(&mut listener.is_failing, true) {
                        let address = format!("clients of {}", listener.url);
                        self.notices
                            .push(Notice::LinkFailed { address, reason: error.to_string() });
                    }
                }
            }
        }
    }
}
