//! A broker with its connections, and one turn of the event loop over them.

mod accepting;
mod access;
mod certificates;
mod dialing;
mod handshakes;
mod leaving;
mod metrics;

use std::collections::{BTreeMap, HashMap};
use std::io::ErrorKind;
use std::mem;
use std::sync::Arc;
use std::time::Instant;

use mio::{Events, Registry, Token, Waker};
use rebeca_core::{
    Breakage, Event, Fault, LimitReached, LinkId, LinkState, Priority, Role, SubscriptionId,
};
use slab::Slab;

use self::handshakes::Handshakes;
use crate::connection::{Connection, Next};
use crate::dial::Dial;
use crate::gate::Gate;
use crate::listener::Listener;
use crate::mapped::MappedBroker;
use crate::metrics::Endpoint;
use crate::notice::{Notices, printable};
use crate::pace::{Pace, Writer};
use crate::rules::Rules;
use crate::spare::Sweep;
use crate::store::StoreWatch;
use crate::transport::Transport;
use crate::transport::datagram::Route;
use crate::{Error, Notice, Settings, Url, status};

/// A connection's token is its key. The others count down from the top.
pub(crate) const WAKER: Token = Token(usize::MAX);
const FIRST_LISTENER: usize = usize::MAX / 2;

const READ_BYTES: usize = 256 << 10;

/// Whether a link was refused for who it is, which dialing again does not change.
fn is_lasting(breakage: Breakage) -> bool {
    matches!(
        breakage.fault,
        Fault::Anonymous | Fault::UnknownToken | Fault::UnknownName | Fault::NoBroker
    )
}

pub(crate) struct Network {
    pub(crate) broker: MappedBroker,
    store: Option<StoreWatch>,
    pub(crate) notices: Notices,
    pub(crate) rules: Rules,
    pub(crate) dials: Vec<Dial>,
    pub(crate) gate: Gate,
    pub(crate) access: access::Access,
    listeners: Vec<Listener>,
    handshakes: Handshakes,
    endpoint: Endpoint,
    /// What it was told to listen on. A serial port among them has a dial, and no listener.
    listening: Vec<Url>,
    connections: Slab<Connection>,
    /// The key of each link's connection, by the link's slot.
    keys: Vec<usize>,
    /// The keys of those that share a listener's UDP socket.
    peers: HashMap<Route, usize>,
    /// The connections that may have something to read or write.
    listed: Vec<usize>,
    /// Those that wait for a slow line, and until when.
    resting: BTreeMap<usize, Instant>,
    pub(crate) pace: Pace,
    /// When the handler wants to be called.
    pub(crate) alarm: Option<Instant>,
    has_told_of_cycle: bool,
    sweep: Sweep,
    registry: Registry,
    waker: Arc<Waker>,
    buffer: Vec<u8>,
}

impl Network {
    pub(crate) fn new(
        broker: MappedBroker,
        gate: Gate,
        registry: Registry,
        waker: Arc<Waker>,
    ) -> Self {
        Self {
            handshakes: Handshakes::new(broker.get().limits().links, gate.timeout),
            gate,
            notices: Notices::new(broker.get().limits().subscriptions),
            broker,
            access: access::Access::default(),
            rules: Rules::default(),
            store: None,
            dials: Vec::new(),
            listeners: Vec::new(),
            endpoint: Endpoint::default(),
            listening: Vec::new(),
            connections: Slab::new(),
            keys: Vec::new(),
            peers: HashMap::new(),
            listed: Vec::new(),
            resting: BTreeMap::new(),
            pace: Pace::default(),
            alarm: None,
            has_told_of_cycle: false,
            sweep: Sweep::default(),
            registry,
            waker,
            buffer: vec![0; READ_BYTES],
        }
    }

    /// The store wakes the loop when it has committed or made room, and every turn tells the broker.
    pub(crate) fn open_store(&mut self, settings: &Settings) -> Result<(), Error> {
        self.store = StoreWatch::open(settings, &mut self.broker, self.waker.clone())?;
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
        dials
            .chain(listeners)
            .chain(self.resting.values().copied())
            .chain(self.handshakes.deadline())
            .chain(self.broker.deadline(self.rules.deadline(self.broker.get())))
            .chain(self.sweep.deadline())
            .chain(self.alarm)
            .chain(self.endpoint.due)
            .min()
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
            } else if event.token() == Endpoint::TOKEN {
                self.endpoint.due = Some(now);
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
        self.end_late_handshakes(now);
        self.notices.is_alarmed |= self.alarm.take_if(|due| *due <= now).is_some();
        self.broker.get_mut().handle_timeout();
        self.rules.process(self.broker.get_mut(), &mut self.notices);
        self.collect();
        self.tell_of_cycle();
        self.broker.keys().take_news().into_iter().for_each(|news| self.notices.push(news));
        self.notices.extend(self.store.as_mut().and_then(StoreWatch::news));
        self.wake_rested(now);
        self.write_listed();
        (0..self.dials.len()).for_each(|dial| self.dial(dial, now));
        self.collect();
        let down = Dial::down(&self.dials).count();
        self.broker.get_mut().set_dials_down(down as u32);
        self.sweep.turn(&mut self.broker, self.keys.len(), now);
        self.serve_scrapes(now);
    }

    /// Those that have more to do are listed again.
    fn write_listed(&mut self) {
        let count = self.listed.len();
        (0..count).for_each(|position| self.write(self.listed[position]));
        self.listed.drain(..count);
    }

    /// Follows the program's publishing. True if the loop need not be woken for it.
    #[inline]
    pub(crate) fn follow_publishing(&mut self, priority: Priority) -> bool {
        let writer = match self.pace.choose(self.broker.last_read()) {
            Writer::Later if priority == Priority::Urgent => Writer::Loop,
            writer => writer,
        };
        if writer == Writer::Publisher {
            self.collect();
            if self.is_busy() {
                self.write_listed();
                self.broker.read_clock();
            }
            self.pace.note_written(self.broker.last_read());
        }
        writer == Writer::Later
    }

    fn tell_of_cycle(&mut self) {
        if !self.has_told_of_cycle && self.broker.get().counters().circled > 0 {
            self.has_told_of_cycle = true;
            self.notices.push(Notice::Cycle);
        }
    }

    fn wake_rested(&mut self, now: Instant) {
        while let Some((&key, _)) = self.resting.iter().find(|&(_, &due)| due <= now) {
            self.resting.remove(&key);
            self.list(key);
        }
    }

    /// Takes the broker's news, and notes which connections it has something for.
    #[inline]
    pub(crate) fn collect(&mut self) {
        while let Some(event) = self.broker.get_mut().poll_event() {
            let notice = self.handle_event(event);
            self.notices.extend(notice);
        }
        while let Some(link) = self.broker.get_mut().poll_ready() {
            match self.key_of(link) {
                Some(key) => self.list(key),
                None => self.notices.is_alarmed = true,
            }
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
                let (key, name) = (self.key_of(link)?, self.name_of(link));
                let connection = &mut self.connections[key];
                (connection.neighbor, connection.breakage) = (Some(name.clone()), None);
                connection.was_ever_up = true;
                connection.is_client = connection.dial.is_none()
                    && self.broker.get().link_info(link).is_ok_and(|it| it.role == Role::Leaf);
                connection.dial.into_iter().for_each(|dial| self.dials[dial].link_up());
                Notice::LinkUp { link, address: connection.address.clone(), name }
            }
            Event::LinkStandby(link) => {
                let address = self.connections[self.key_of(link)?].address.clone();
                Notice::LinkStandby { link, name: self.name_of(link), address }
            }
            Event::LinkActive(link) => {
                let address = self.connections[self.key_of(link)?].address.clone();
                Notice::LinkActive { link, name: self.name_of(link), address }
            }
            Event::IdConflict(id) => Notice::IdConflict(id),
            Event::LinkBroken(link, breakage) => {
                self.handle_breakage(self.key_of(link)?, breakage)?
            }
            Event::StatusAsked(link) => {
                self.answer_status(link);
                return None;
            }
            Event::Widened(link, cause) => {
                Notice::Widened { link, name: self.name_of(link), cause }
            }
            Event::Denied(link, denied) => {
                if denied.by_neighbor {
                    self.access.denial = Some(denied.denial);
                    self.access.loss =
                        Some(denied.denial).filter(|it| it.is_loss()).or(self.access.loss);
                }
                let identity = self.broker.get().identity_of(link).ok().flatten().map(printable);
                Notice::Denied { link, name: self.name_of(link), identity, denied }
            }
            Event::InForce(id) => Notice::InForce(id),
            Event::Partial(id) => Notice::Partial(id, self.laggards(id)),
            Event::Missed(id, count) => Notice::Missed(id, count),
            Event::DeadlineMissed(id, key) => Notice::DeadlineMissed(id, key),
            Event::PublisherAlive(id, publisher) => Notice::PublisherAlive(id, publisher),
            Event::PublisherLost(id, publisher) => Notice::PublisherLost(id, publisher),
            Event::QosMismatch(id, publisher, unmet) => Notice::QosMismatch(id, publisher, unmet),
            Event::MembershipChanged => Notice::of_membership(self.broker.get()),
            Event::ScopeStanding(id) => Notice::of_standing(self.broker.get(), id)?,
            Event::JoinAsked(request) => Notice::of_request(self.broker.get(), request)?,
            Event::ScopeOverflow(id) => {
                Notice::ScopeOverflow(id, printable(self.broker.get().overflowed_scope()))
            }
            Event::ConceptTrouble => {
                let broker = self.broker.get();
                let (error, unconverted) = (broker.concept_trouble()?, broker.unconverted());
                Notice::ConceptTrouble { fault: error.fault, words: error.to_string(), unconverted }
            }
            Event::DemandChanged => Notice::DemandChanged,
            Event::CustodyChanged => Notice::Custody(self.broker.get().custody()),
            Event::SessionChanged(id) => {
                Notice::Session(id, self.broker.get().session_state(id).ok()?)
            }
            Event::Acknowledged(id) => Notice::Acknowledged(id),
            Event::Transaction(id, state) => Notice::Transaction(id, state),
            Event::TransactionLimit(limit) => Notice::TransactionLimit(limit),
            Event::Writable => Notice::Writable,
            Event::MemberLeft => {
                self.notices.is_alarmed = true;
                return None;
            }
            _ => return None,
        })
    }

    /// Lists fewer and fewer links, scopes and sessions until the answer fits what the neighbor takes.
    fn answer_status(&mut self, link: LinkId) {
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

    #[inline]
    fn list(&mut self, key: usize) {
        if !mem::replace(&mut self.connections[key].is_listed, true) {
            self.listed.push(key);
        }
    }

    /// Watches a connection.
    fn add(&mut self, connection: Connection) -> Option<usize> {
        let key = self.connections.insert(connection);
        let registered = self.connections[key].transport.register(&self.registry, Token(key));
        registered.map(|()| key).map_err(|error| self.end(key, &error.to_string())).ok()
    }

    /// Gives a connection the link that was opened for it, or ends it.
    fn attach(&mut self, key: usize, opened: Result<LinkId, LimitReached>) {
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

    fn read(&mut self, key: usize) {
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

    fn write(&mut self, key: usize) {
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
    fn handle_breakage(&mut self, key: usize, breakage: Breakage) -> Option<Notice> {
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
    fn end(&mut self, key: usize, reason: &str) {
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
