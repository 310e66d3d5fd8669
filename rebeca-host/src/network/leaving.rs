//! Ending all connections.

use std::time::{Duration, Instant};
use std::{mem, thread};

use super::Network;
use crate::dial::Dial;

/// How long stopping waits for neighbors to acknowledge that they were told.
const LINGER: Duration = Duration::from_millis(250);

impl Network {
    /// Tells the neighbors that could otherwise only time out.
    fn say_goodbye(&mut self) {
        let lossy =
            self.connections.iter().filter(|(_, connection)| !connection.transport.is_stream());
        let mut leaving: Vec<_> =
            lossy.filter_map(|(key, connection)| Some((key, connection.link?))).collect();
        let until = Instant::now() + LINGER;
        loop {
            let broker = self.broker.get_mut();
            leaving.retain(|&(_, link)| broker.link_info(link).is_ok_and(|info| !info.is_calling));
            if leaving.is_empty() || Instant::now() >= until {
                return;
            }
            for &(key, link) in &leaving {
                let _ = self.broker.get_mut().leave_link(link);
                self.write(key);
            }
            // The poller is at rest, and this takes a round trip or two.
            thread::sleep(Duration::from_millis(1));
            self.read_clocks();
            for index in 0..self.listeners.len() {
                self.receive_datagrams(index, false);
            }
            for &(key, _) in &leaving {
                if let Some(connection) = self.connections.get_mut(key) {
                    connection.readiness.readable = true;
                    self.read(key);
                }
            }
            self.broker.get_mut().handle_timeout();
        }
    }

    /// Ends every connection and listener, closes the store, and hands over the dials to be stopped.
    pub(crate) fn shut_down(&mut self) -> Vec<Dial> {
        self.say_goodbye();
        for mut connection in self.connections.drain() {
            connection.transport.end(&self.registry);
        }
        for listener in self.listeners.drain(..) {
            listener.end(&self.registry);
        }
        mem::take(&mut self.endpoint).end(&self.registry);
        self.store.take().into_iter().for_each(|store| store.close(&mut self.broker));
        mem::take(&mut self.dials)
    }

    /// Closes this process's copies of the sockets, and leaves the parent's as they are.
    pub(crate) fn forget_sockets(&mut self) {
        self.connections.clear();
        self.listeners.clear();
        self.endpoint = Default::default();
    }
}
