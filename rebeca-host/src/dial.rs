//! Keeps one link to one of a list of addresses: resolves, connects, and tries again with backoff.

use std::collections::VecDeque;
use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use mio::Waker;
use rebeca_core::LinkId;
use socket2::SockAddr;

use crate::transport::datagram::Dialed;
use crate::transport::serial::SerialPort;
use crate::transport::{Transport, stream};
use crate::url::Place;
use crate::{Notice, Url, guest};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// The time to connect and be greeted. It starts short, so that a silent address soon gives way to
/// the next, and grows with the pause, so that a slow path gets its chance.
const FIRST_ATTEMPT: Duration = Duration::from_secs(2);

enum Stage {
    Pausing {
        until: Instant,
    },
    /// A thread looks up the host, because that can take long.
    Resolving {
        answer: Receiver<io::Result<Vec<SocketAddr>>>,
        thread: JoinHandle<()>,
    },
    /// Until the neighbor's greeting. A frozen broker's kernel still accepts connections.
    Connecting {
        connection: usize,
        until: Instant,
    },
    Syncing,
    Up {
        link: LinkId,
        since: Instant,
    },
}

/// What a dial needs done.
pub(crate) enum Step {
    /// Watch this, and call `connecting`.
    Connect(Transport),
    /// Call `greeted` if this connection has been, and `failed` or `stays` if not.
    Overdue(usize),
    /// Call `failed`.
    Fail(io::Error),
}

pub(crate) struct Dial {
    /// Each with the reason that was last reported for it.
    urls: Vec<(Url, Option<String>)>,
    current: usize,
    /// The current URL's addresses that have not been tried.
    addresses: VecDeque<SockAddr>,
    stage: Stage,
    pause: Duration,
    /// How many URLs in a row have failed because one end did not accept the other.
    distrusted: usize,
}

impl Dial {
    pub(crate) fn new(urls: &[Url]) -> Self {
        let urls = urls.iter().map(|url| (url.clone(), None)).collect();
        let stage = Stage::Pausing { until: Instant::now() };
        Self {
            urls,
            current: 0,
            addresses: VecDeque::new(),
            stage,
            pause: FIRST_PAUSE,
            distrusted: 0,
        }
    }

    pub(crate) fn url(&self) -> &Url {
        &self.urls[self.current].0
    }

    pub(crate) fn urls(&self) -> impl Iterator<Item = &Url> {
        self.urls.iter().map(|it| &it.0)
    }

    pub(crate) fn has_one_url(&self) -> bool {
        self.urls.len() == 1
    }

    /// Its link, while that is up.
    pub(crate) fn link(&self) -> Option<LinkId> {
        match self.stage {
            Stage::Up { link, .. } => Some(link),
            _ => None,
        }
    }

    pub(crate) fn is_up(&self) -> bool {
        self.link().is_some()
    }

    /// Those that lack their link.
    pub(crate) fn down(dials: &[Self]) -> impl Iterator<Item = &Self> {
        dials.iter().filter(|dial| !dial.is_up())
    }

    /// Whether dialing is of no use until somebody changes a setting or a file.
    pub(crate) fn is_distrusted(&self) -> bool {
        self.distrusted >= self.urls.len()
    }

    /// Says whether the attempt that is about to fail does so because of credentials.
    pub(crate) fn judge(&mut self, is_distrust: bool) {
        self.distrusted = if is_distrust { self.distrusted.saturating_add(1) } else { 0 };
    }

    /// Each URL, and why it gave no link.
    pub(crate) fn failures(&self) -> String {
        let line = |(url, reason): &(Url, Option<String>)| {
            format!("{url}: {}", reason.as_deref().unwrap_or("no answer"))
        };
        self.urls.iter().map(line).collect::<Vec<_>>().join("; ")
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        match self.stage {
            Stage::Pausing { until } | Stage::Connecting { until, .. } => Some(until),
            _ => None,
        }
    }

    pub(crate) fn poll(&mut self, now: Instant, waker: &Arc<Waker>) -> Option<Step> {
        let step = match &self.stage {
            &Stage::Connecting { connection, until } if now >= until => {
                return Some(Step::Overdue(connection));
            }
            &Stage::Pausing { until } if now >= until => self.start(waker).transpose()?,
            Stage::Resolving { answer, .. } => {
                let found = answer.try_recv().ok()?;
                self.stop();
                found.and_then(|found| {
                    self.addresses = found.into_iter().map(SockAddr::from).collect();
                    self.connect()
                })
            }
            _ => return None,
        };
        Some(step.map_or_else(Step::Fail, Step::Connect))
    }

    /// `None` while the host is looked up.
    fn start(&mut self, waker: &Arc<Waker>) -> io::Result<Option<Transport>> {
        if self.addresses.is_empty() {
            let address = match self.url().place.clone() {
                Place::Serial(path) => {
                    let port = SerialPort::open(&path, self.url().options.line.bits_per_second)?;
                    return Ok(Some(Transport::Serial(port)));
                }
                Place::Unix(path) => SockAddr::unix(path)?,
                Place::Ip { host, port } => match host.parse::<IpAddr>() {
                    Ok(ip) => SocketAddr::new(ip, port).into(),
                    Err(_) => return self.resolve(host, port, waker.clone()).map(|()| None),
                },
            };
            self.addresses.push_back(address);
        }
        self.connect().map(Some)
    }

    fn resolve(&mut self, host: String, port: u16, waker: Arc<Waker>) -> io::Result<()> {
        let (sender, answer) = mpsc::channel();
        let thread = guest::spawn("rebeca-resolve", move || {
            let _ = sender.send((host, port).to_socket_addrs().map(Vec::from_iter));
            let _ = waker.wake();
        })?;
        self.stage = Stage::Resolving { answer, thread };
        Ok(())
    }

    fn connect(&mut self) -> io::Result<Transport> {
        let address = self.addresses.pop_front().ok_or(io::ErrorKind::AddrNotAvailable)?;
        if self.url().is_udp() {
            Dialed::connect(&address).map(Transport::Dialed)
        } else {
            stream::connect(&address).map(Transport::Stream)
        }
    }

    pub(crate) fn connecting(&mut self, connection: usize, now: Instant) {
        let line = self.url().options.line;
        // A few calls and answers, of 200 bits each at most.
        let sending = Duration::from_secs(400).checked_div(line.bits_per_second);
        let calls =
            (Duration::from_millis(line.latency_millis.into()) + sending.unwrap_or_default()) * 4;
        let until = now + FIRST_ATTEMPT + self.pause * 4 + calls;
        self.stage = Stage::Connecting { connection, until };
    }

    pub(crate) fn connected(&mut self) {
        self.addresses.clear();
    }

    pub(crate) fn greeted(&mut self) {
        self.stage = Stage::Syncing;
    }

    pub(crate) fn link_up(&mut self, link: LinkId) {
        self.connected();
        (self.urls[self.current].1, self.distrusted) = (None, 0);
        self.stage = Stage::Up { link, since: Instant::now() };
    }

    /// Goes on waiting on a connection whose link starts over by itself. Gives a notice if an
    /// attempt has failed for a new reason.
    pub(crate) fn stays(
        &mut self,
        connection: usize,
        reason: &str,
        now: Instant,
    ) -> Option<Notice> {
        let notice = self.note(reason, now);
        self.connecting(connection, now);
        notice
    }

    fn note(&mut self, reason: &str, now: Instant) -> Option<Notice> {
        // A link that breaks again and again as soon as it is up backs off like one that never is.
        if matches!(self.stage, Stage::Up { since, .. } if now - since > Duration::from_secs(1)) {
            self.pause = FIRST_PAUSE;
        }
        let was_up = self.is_up();
        let (url, reported) = &mut self.urls[self.current];
        let is_news = reported.replace(reason.to_owned()).as_deref() != Some(reason);
        (is_news && !was_up)
            .then(|| Notice::LinkFailed { address: url.to_string(), reason: reason.to_owned() })
    }

    /// Moves on to the next address or URL, with a pause after the last. Gives a notice if an
    /// attempt has failed for a new reason.
    pub(crate) fn failed(&mut self, reason: &str, now: Instant) -> Option<Notice> {
        let is_last = self.addresses.is_empty();
        let notice = if is_last { self.note(reason, now) } else { None };
        self.stage = Stage::Pausing { until: now };
        if !is_last {
            return None;
        }
        self.current = (self.current + 1) % self.urls.len();
        if self.current == 0 {
            // The jitter spreads the clients of a restarted broker, and two that dial each other.
            let jitter = f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX);
            self.stage = Stage::Pausing { until: now + self.pause.mul_f64(0.5 + jitter / 2.0) };
            self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        }
        notice
    }

    /// Waits for a lookup to end, so that no thread outlives the node.
    pub(crate) fn stop(&mut self) {
        if let Stage::Resolving { thread, .. } = std::mem::replace(&mut self.stage, Stage::Syncing)
        {
            let _ = thread.join();
        }
    }
}
