//! The sockets of the metrics, which the node's event loop serves without ever waiting for one.
//!
//! A crate's server would bring threads or a runtime of its own, which a node that runs in the
//! program's `poll` loop must not have.

use std::io::{self, ErrorKind, Read};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};

use mio::unix::SourceFd;
use mio::{Interest, Registry, Token};
use socket2::Socket;

use super::http::{self, Asked, MAX_REQUEST_BYTES};
use crate::listener::{ACCEPT_PAUSE, Listener};
use crate::transport::stream;

const MAX_SCRAPES: usize = 16;
/// From accepting a connection to ending it, whatever it has come to.
const SCRAPE_TIME: Duration = Duration::from_secs(10);
/// A socket that is closed with bytes unread is reset, which can take the response with it. So this
/// much is read and dropped after a request.
const MAX_EXCESS_BYTES: usize = 64 << 10;
/// After making the text, it rests for this many times as long, up to `LONGEST_REST`.
const REST_FACTOR: u32 = 50;
const LONGEST_REST: Duration = Duration::from_secs(1);

enum Stage {
    Reading(Vec<u8>),
    /// For the text to be made.
    Waiting {
        wants_body: bool,
    },
    /// The response, and how much of it has gone.
    Writing(Vec<u8>, usize),
    /// For the other end to close, with the bytes that it has sent meanwhile.
    Closing(usize),
}

struct Scrape {
    socket: Socket,
    stage: Stage,
    ends_at: Instant,
}

#[derive(Default)]
pub(crate) struct Endpoint {
    listeners: Vec<Listener>,
    /// The oldest first.
    scrapes: Vec<Scrape>,
    rests_until: Option<Instant>,
    /// When it needs a turn.
    pub(crate) due: Option<Instant>,
}

impl Endpoint {
    /// That of all its sockets. They are few, so a turn tries each.
    pub(crate) const TOKEN: Token = Token(usize::MAX - 1);

    pub(crate) fn add(&mut self, listener: Listener, registry: &Registry) -> io::Result<()> {
        listener.register(registry, Self::TOKEN)?;
        self.listeners.push(listener);
        Ok(())
    }

    /// `text` is called at most once, for all who wait.
    #[cold]
    pub(crate) fn turn(
        &mut self,
        registry: &Registry,
        now: Instant,
        text: impl FnOnce() -> String,
    ) {
        let accept_at = (0..self.listeners.len()).filter_map(|it| self.accept(it, registry, now));
        let accept_at = accept_at.min();
        self.advance(registry, now);
        self.rests_until.take_if(|until| *until <= now);
        if self.rests_until.is_none() && self.scrapes.iter().any(Scrape::is_waiting) {
            self.answer(text);
            self.advance(registry, now);
        }
        let answer_at = self.rests_until.filter(|_| self.scrapes.iter().any(Scrape::is_waiting));
        let end_at = self.scrapes.first().map(|oldest| oldest.ends_at);
        self.due = [accept_at, answer_at, end_at].into_iter().flatten().min();
    }

    /// Gives when to go on, unless nobody is left waiting.
    fn accept(&mut self, listener: usize, registry: &Registry, now: Instant) -> Option<Instant> {
        for _ in 0..MAX_SCRAPES {
            match self.listeners[listener].accept() {
                Ok((socket, _)) => self.admit(socket, registry, now),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return None,
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                Err(_) => return Some(now + ACCEPT_PAUSE),
            }
        }
        Some(now)
    }

    /// Those that ask nothing make room first, so that they cannot keep Prometheus out.
    fn admit(&mut self, socket: Socket, registry: &Registry, now: Instant) {
        if self.scrapes.len() == MAX_SCRAPES {
            self.advance(registry, now);
        }
        if self.scrapes.len() == MAX_SCRAPES {
            let idle = self.scrapes.iter().position(|it| !it.is_waiting());
            self.scrapes.remove(idle.unwrap_or(0)).end(registry);
        }
        let interest = Interest::READABLE | Interest::WRITABLE;
        if registry.register(&mut SourceFd(&socket.as_raw_fd()), Self::TOKEN, interest).is_ok() {
            let (stage, ends_at) = (Stage::Reading(Vec::new()), now + SCRAPE_TIME);
            self.scrapes.push(Scrape { socket, stage, ends_at });
        }
    }

    fn advance(&mut self, registry: &Registry, now: Instant) {
        let has_ended = |scrape: &mut Scrape| scrape.ends_at <= now || !scrape.advance();
        self.scrapes.extract_if(.., has_ended).for_each(|scrape| scrape.end(registry));
    }

    fn answer(&mut self, text: impl FnOnce() -> String) {
        let started = Instant::now();
        let text = text();
        for scrape in &mut self.scrapes {
            if let Stage::Waiting { wants_body } = scrape.stage {
                scrape.stage = Stage::Writing(http::metrics(&text, wants_body), 0);
            }
        }
        let rest = (started.elapsed() * REST_FACTOR).min(LONGEST_REST);
        self.rests_until = Some(Instant::now() + rest);
    }

    /// Ends every socket, also for a forked child.
    pub(crate) fn end(self, registry: &Registry) {
        self.listeners.iter().for_each(|listener| listener.end(registry));
        self.scrapes.into_iter().for_each(|scrape| scrape.end(registry));
    }
}

impl Scrape {
    fn is_waiting(&self) -> bool {
        matches!(self.stage, Stage::Waiting { .. })
    }

    /// Goes as far as the socket lets it. False if it has ended.
    fn advance(&mut self) -> bool {
        while !self.is_waiting() {
            match self.step().map_err(|error| error.kind()) {
                Ok(true) | Err(ErrorKind::Interrupted) => {}
                Err(ErrorKind::WouldBlock) => break,
                Ok(false) | Err(_) => return false,
            }
        }
        true
    }

    /// One read or write. False if it has ended.
    fn step(&mut self) -> io::Result<bool> {
        let mut chunk = [0; MAX_REQUEST_BYTES];
        match &mut self.stage {
            Stage::Reading(request) => {
                let length = self.socket.read(&mut chunk)?;
                request.extend_from_slice(&chunk[..length]);
                match http::read(request) {
                    Asked::Unfinished => return Ok(length > 0),
                    Asked::Metrics { wants_body } => self.stage = Stage::Waiting { wants_body },
                    Asked::Other(response) => self.stage = Stage::Writing(response, 0),
                }
            }
            Stage::Waiting { .. } => {}
            Stage::Writing(response, sent) => {
                *sent += self.socket.send_with_flags(&response[*sent..], libc::MSG_NOSIGNAL)?;
                if *sent == response.len() {
                    self.socket.shutdown(Shutdown::Write)?;
                    self.stage = Stage::Closing(0);
                }
            }
            Stage::Closing(excess) => {
                let length = self.socket.read(&mut chunk)?;
                *excess += length;
                return Ok(length > 0 && *excess <= MAX_EXCESS_BYTES);
            }
        }
        Ok(true)
    }

    fn end(self, registry: &Registry) {
        let _ = registry.deregister(&mut SourceFd(&self.socket.as_raw_fd()));
        stream::end(&self.socket);
    }
}
