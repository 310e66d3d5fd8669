//! A broker with its connections, and one turn of the event loop over them.

mod accepting;
mod access;
mod certificates;
mod connections;
mod dialing;
mod events;
mod handshakes;
mod leaving;
mod metrics;
mod status;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Instant;

use mio::{Events, Registry, Token, Waker};
use rebeca_core::Priority;
use slab::Slab;

use self::handshakes::Handshakes;
use crate::connection::Connection;
use crate::dial::Dial;
use crate::gate::Gate;
use crate::listener::Listener;
use crate::mapped::MappedBroker;
use crate::metrics::Endpoint;
use crate::notice::Notices;
use crate::pace::{Pace, Writer};
use crate::rules::Rules;
use crate::spare::Sweep;
use crate::store::StoreWatch;
use crate::transport::datagram::Route;
use crate::{Error, Settings, Url};

/// A connection's token is its key. The others count down from the top.
pub(crate) const WAKER: Token = Token(usize::MAX);
const FIRST_LISTENER: usize = usize::MAX / 2;

const READ_BYTES: usize = 256 << 10;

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

    fn wake_rested(&mut self, now: Instant) {
        while let Some((&key, _)) = self.resting.iter().find(|&(_, &due)| due <= now) {
            self.resting.remove(&key);
            self.list(key);
        }
    }
}
