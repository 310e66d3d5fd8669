//! A broker with its sockets, and one turn of the event loop over them.

use std::io::{self, ErrorKind};
use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::{Events, Registry, Token, Waker};
use rebeca_core::{Event, Fault, LinkId, LinkOptions, LinkState, SubscriptionId};
use slab::Slab;

use crate::connection::{self, Connection};
use crate::dial::{Dial, Step};
use crate::listener::Listener;
use crate::mapped::MappedBroker;
use crate::notice::{Notices, printable};
use crate::{Notice, status};

/// A connection's token is its key. The others count down from the top.
pub(crate) const WAKER: Token = Token(usize::MAX);
const FIRST_LISTENER: usize = usize::MAX / 2;

const READ_BYTES: usize = 256 << 10;
const ACCEPTS_PER_TURN: usize = 64;
/// How long a listener rests when, for example, the process has no descriptor left.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub(crate) struct Network {
    pub(crate) broker: MappedBroker,
    pub(crate) notices: Notices,
    pub(crate) dials: Vec<Dial>,
    listeners: Vec<Listener>,
    connections: Slab<Connection>,
    /// The key of each link's connection, by the link's slot.
    keys: Vec<usize>,
    /// The connections that may have something to read or write.
    listed: Vec<usize>,
    registry: Registry,
    waker: Arc<Waker>,
    buffer: Vec<u8>,
}

impl Network {
    pub(crate) fn new(broker: MappedBroker, registry: Registry, waker: Arc<Waker>) -> Self {
        Self {
            notices: Notices::new(broker.get().limits().subscriptions),
            broker,
            dials: Vec::new(),
            listeners: Vec::new(),
            connections: Slab::new(),
            keys: Vec::new(),
            listed: Vec::new(),
            registry,
            waker,
            buffer: vec![0; READ_BYTES],
        }
    }

    pub(crate) fn add_listener(&mut self, listener: Listener) -> io::Result<()> {
        let token = Token(FIRST_LISTENER + self.listeners.len());
        connection::register(&self.registry, &listener.socket, token)?;
        self.listeners.push(listener);
        Ok(())
    }

    /// Whether a turn would have something to do right now, apart from deadlines.
    #[inline]
    pub(crate) fn is_busy(&self) -> bool {
        !self.listed.is_empty()
    }

    pub(crate) fn deadline(&mut self) -> Option<Instant> {
        let dials = self.dials.iter().filter_map(Dial::deadline);
        let listeners = self.listeners.iter().filter_map(|listener| listener.due);
        dials.chain(listeners).chain(self.broker.deadline()).min()
    }

    /// Gives a time that the broker's clock is not past.
    pub(crate) fn read_clocks(&mut self) -> Instant {
        self.broker.read_wall_clock();
        Instant::now()
    }

    /// Notes what the poller reports, for the next turn.
    pub(crate) fn note(&mut self, events: &Events, now: Instant) {
        for event in events {
            let Token(token) = event.token();
            if let Some(connection) = self.connections.get_mut(token) {
                connection.readiness.add(event);
                self.list(token);
            } else if let Some(listener) =
                self.listeners.get_mut(token.wrapping_sub(FIRST_LISTENER))
            {
                listener.due.get_or_insert(now);
            }
        }
    }

    /// All reads come before all writes, so that a write carries what every source has brought.
    /// They also come before the timers, so that our own pause is not taken for a neighbor's.
    pub(crate) fn turn(&mut self, now: Instant) {
        (0..self.listeners.len()).for_each(|listener| self.accept(listener, now));
        for position in 0..self.listed.len() {
            self.read(self.listed[position]);
        }
        self.broker.get_mut().handle_timeout();
        self.collect();
        for key in mem::take(&mut self.listed) {
            self.write(key);
        }
        (0..self.dials.len()).for_each(|dial| self.dial(dial, now));
        self.collect();
    }

    /// Takes the broker's news, and notes which connections it has something for.
    #[inline]
    pub(crate) fn collect(&mut self) {
        while let Some(event) = self.broker.get_mut().poll_event() {
            let notice = self.handle_event(event);
            notice.into_iter().for_each(|notice| self.notices.push(notice));
        }
        while let Some(link) = self.broker.get_mut().poll_ready() {
            self.key_of(link).into_iter().for_each(|key| self.list(key));
        }
    }

    /// A program may have opened links of its own, which have no connection.
    fn key_of(&self, link: LinkId) -> Option<usize> {
        let key = *self.keys.get(link.slot())?;
        (self.connections.get(key)?.link == Some(link)).then_some(key)
    }

    fn name_of(&self, link: LinkId) -> String {
        self.broker.get().link_info(link).map(|info| printable(info.name)).unwrap_or_default()
    }

    pub(crate) fn laggards(&self, id: SubscriptionId) -> Vec<String> {
        self.broker.get().laggards(id).into_iter().flatten().map(printable).collect()
    }

    fn handle_event(&mut self, event: Event) -> Option<Notice> {
        Some(match event {
            Event::LinkUp(link) => {
                let key = self.key_of(link)?;
                let connection = &mut self.connections[key];
                connection.was_up = true;
                connection.dial.into_iter().for_each(|dial| self.dials[dial].link_up());
                Notice::LinkUp {
                    link,
                    address: connection.address.clone(),
                    name: self.name_of(link),
                }
            }
            Event::StatusAsked(link) => {
                self.answer_status(link);
                return None;
            }
            Event::Widened(link, cause) => {
                Notice::Widened { link, name: self.name_of(link), cause }
            }
            Event::InForce(id) => Notice::InForce(id),
            Event::Partial(id) => Notice::Partial(id, self.laggards(id)),
            Event::Missed(id, count) => Notice::Missed(id, count),
            Event::DemandChanged => Notice::DemandChanged,
            Event::Writable => Notice::Writable,
            // A broken link is also ready, and is ended when its connection has its turn.
            _ => return None,
        })
    }

    /// Lists fewer and fewer links until the answer fits what the neighbor takes.
    fn answer_status(&mut self, link: LinkId) {
        let mut most_links = self.connections.len();
        loop {
            let status = self.status(most_links);
            let answered = self.broker.get_mut().answer_status(link, status.as_bytes());
            if answered != Ok(false) || most_links == 0 {
                return;
            }
            most_links /= 2;
        }
    }

    pub(crate) fn status(&self, most_links: usize) -> String {
        let links = self.connections.iter().filter_map(|(_, connection)| {
            Some((self.broker.get().link_info(connection.link?).ok()?, connection.address.as_str()))
        });
        let listening = self.listeners.iter().map(|listener| listener.url.to_string());
        status::status(&self.broker, listening.collect(), links, most_links)
    }

    /// The link that a dial has made.
    pub(crate) fn link_of(&self, dial: usize) -> Option<LinkId> {
        self.connections.iter().find(|(_, connection)| connection.dial == Some(dial))?.1.link
    }

    #[inline]
    fn list(&mut self, key: usize) {
        if !mem::replace(&mut self.connections[key].is_listed, true) {
            self.listed.push(key);
        }
    }

    fn accept(&mut self, index: usize, now: Instant) {
        for _ in 0..ACCEPTS_PER_TURN {
            let listener = &mut self.listeners[index];
            if listener.due.is_none_or(|due| due > now) {
                return;
            }
            match listener.accept() {
                Ok((socket, address)) => {
                    listener.is_failing = false;
                    let options = listener.url.options;
                    if let Some(key) = self.add(Connection::new(socket, address, None)) {
                        self.open_link(key, options);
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

    fn dial(&mut self, index: usize, now: Instant) {
        match self.dials[index].poll(now, &self.waker) {
            None => {}
            Some(Step::Connect(socket)) => {
                let address = self.dials[index].url().to_string();
                if let Some(key) = self.add(Connection::new(socket, address, Some(index))) {
                    self.dials[index].connecting(key, now);
                }
            }
            Some(Step::Overdue(key)) => {
                let link = self.connections[key].link;
                match link.and_then(|link| self.broker.get().link_info(link).ok()) {
                    Some(info) if info.state != LinkState::Greeting => self.dials[index].greeted(),
                    _ => self.end(key, "no answer"),
                }
            }
            Some(Step::Fail(error)) => {
                let notice = self.dials[index].failed(&error.to_string(), now);
                notice.into_iter().for_each(|notice| self.notices.push(notice));
            }
        }
    }

    fn add(&mut self, connection: Connection) -> Option<usize> {
        let key = self.connections.insert(connection);
        let registered =
            connection::register(&self.registry, &self.connections[key].socket, Token(key));
        registered.map(|()| key).map_err(|error| self.end(key, &error.to_string())).ok()
    }

    fn open_link(&mut self, key: usize, options: LinkOptions) {
        let connection = &mut self.connections[key];
        match self.broker.get_mut().open_link(options) {
            Ok(link) => {
                connection.link = Some(link);
                self.keys.resize(self.keys.len().max(link.slot() + 1), 0);
                self.keys[link.slot()] = key;
            }
            Err(error) => {
                let _ =
                    connection.socket.send_with_flags(&Fault::NoRoom.frame(), libc::MSG_NOSIGNAL);
                self.end(key, &error.to_string());
            }
        }
    }

    fn read(&mut self, key: usize) {
        let Some(connection) = self.connections.get_mut(key) else { return };
        let result = match (connection.link, connection.dial) {
            (Some(link), _) if connection.readiness.readable => {
                connection.read(self.broker.get_mut(), link, &mut self.buffer)
            }
            (None, Some(dial)) if connection.readiness.writable || connection.readiness.ending => {
                connection.socket.take_error().and_then(|error| error.map_or(Ok(()), Err)).map(
                    |()| {
                        self.dials[dial].connected();
                        self.open_link(key, self.dials[dial].url().options);
                    },
                )
            }
            _ => Ok(()),
        };
        if let Err(error) = result {
            self.end(key, &error.to_string());
        }
    }

    fn write(&mut self, key: usize) {
        let Some(connection) = self.connections.get_mut(key) else { return };
        connection.is_listed = false;
        let Some(link) = connection.link else { return };
        let has_more =
            connection.write(self.broker.get_mut(), link) || connection.readiness.readable;
        match self.broker.get().link_info(link).map(|info| info.state) {
            Ok(LinkState::Broken(_)) | Err(_) => self.end(key, "closed here"),
            Ok(_) if has_more => self.list(key),
            Ok(_) => {}
        }
    }

    /// Ends a connection. The broker's reason, if it has one, is the better one.
    fn end(&mut self, key: usize, reason: &str) {
        // The link may have come up in the same read that ended it.
        self.collect();
        let Connection { socket, link, address, dial, was_up, .. } = self.connections.remove(key);
        connection::end(&self.registry, &socket);
        let info = link.and_then(|link| self.broker.get().link_info(link).ok());
        let reason = match info.map(|info| info.state) {
            Some(LinkState::Broken(breakage)) => breakage.to_string(),
            _ => reason.to_owned(),
        };
        let redial = dial.map(|dial| self.dials[dial].failed(&reason, Instant::now()));
        let notice = match link.filter(|_| was_up) {
            Some(link) => Some(Notice::LinkDown { link, name: self.name_of(link), reason }),
            None => redial.unwrap_or(Some(Notice::LinkFailed { address, reason })),
        };
        notice.into_iter().for_each(|notice| self.notices.push(notice));
        let _ = link.map(|link| self.broker.get_mut().close_link(link));
    }

    /// Ends every connection and listener, and hands over the dials to be stopped.
    pub(crate) fn shut_down(&mut self) -> Vec<Dial> {
        for connection in self.connections.drain() {
            connection::end(&self.registry, &connection.socket);
        }
        for listener in self.listeners.drain(..) {
            listener.remove_file();
            connection::end(&self.registry, &listener.socket);
        }
        mem::take(&mut self.dials)
    }

    /// Closes this process's copies of the sockets, and leaves the parent's as they are.
    pub(crate) fn forget_sockets(&mut self) {
        self.connections.clear();
        self.listeners.clear();
    }
}
