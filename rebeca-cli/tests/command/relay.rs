//! Faulty lines between two processes: a cable of two pseudo-terminals, and a path for datagrams.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::AsFd;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread::{self, JoinHandle};

use fastrand::Rng;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::{pty, termios};
use tempfile::TempDir;

/// Drops, damages, doubles and reorders the pieces that go in one direction.
struct Faults {
    random: Rng,
    chance: f64,
    held: Option<Vec<u8>>,
}

impl Faults {
    fn apply(&mut self, piece: &[u8]) -> Vec<Vec<u8>> {
        let mut piece = piece.to_vec();
        let mut pieces = match (self.random.f64() < self.chance).then(|| self.random.u8(..4)) {
            None => vec![piece],
            Some(0) => Vec::new(),
            Some(1) => {
                let place = self.random.usize(..piece.len());
                piece[place] ^= 1 << self.random.u8(..8);
                vec![piece]
            }
            Some(2) => vec![piece.clone(), piece],
            Some(_) => return self.held.replace(piece).into_iter().collect(),
        };
        pieces.extend(self.held.take());
        pieces
    }
}

trait End: AsFd + Send + 'static {
    fn take(&mut self, buffer: &mut [u8]) -> usize;
    fn give(&mut self, piece: &[u8]);
}

#[derive(Default)]
struct Shared {
    is_over: AtomicBool,
    taken: [AtomicU64; 2],
}

/// Passes bytes between two ends until it is dropped, which closes them.
pub struct Relay {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

impl Relay {
    fn start(mut ends: [impl End; 2], chance: f64) -> Self {
        let shared = Arc::new(Shared::default());
        let ours = shared.clone();
        let mut faults =
            [1, 2].map(|seed| Faults { random: Rng::with_seed(seed), chance, held: None });
        let thread = thread::spawn(move || {
            let mut buffer = [0; 2048];
            while !ours.is_over.load(SeqCst) {
                let mut watched = ends.each_ref().map(|end| PollFd::new(end, PollFlags::IN));
                let _ = poll(&mut watched, Some(&Timespec { tv_sec: 0, tv_nsec: 10_000_000 }));
                let ready = watched.map(|end| !end.revents().is_empty());
                for from in (0..2).filter(|&from| ready[from]) {
                    let length @ 1.. = ends[from].take(&mut buffer) else { continue };
                    ours.taken[from].fetch_add(length as u64, SeqCst);
                    let pieces = faults[from].apply(&buffer[..length]);
                    pieces.iter().for_each(|piece| ends[1 - from].give(piece));
                }
            }
        });
        Self { shared, thread: Some(thread) }
    }

    /// The bytes that one side has sent.
    pub fn taken(&self, side: usize) -> u64 {
        self.shared.taken[side].load(SeqCst)
    }

    /// A socket for a dialer, whose URL it gives, and one for `target`. `chance` is that of a fault.
    pub fn datagrams(sockets: [&str; 2], target: &str, chance: f64) -> (Self, String) {
        let [front, back] = sockets.map(|url| UdpSocket::bind(address_of(url)).unwrap());
        let (url, target) = (format!("udp://{}", front.local_addr().unwrap()), address_of(target));
        (Self::start([Datagrams(front, None), Datagrams(back, Some(target))], chance), url)
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.shared.is_over.store(true, SeqCst);
        self.thread.take().unwrap().join().unwrap();
    }
}

pub fn address_of(url: &str) -> SocketAddr {
    url["udp://".len()..].split('?').next().unwrap().parse().unwrap()
}

/// A socket, and whom it has heard last.
struct Datagrams(UdpSocket, Option<SocketAddr>);

impl AsFd for Datagrams {
    fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl End for Datagrams {
    fn take(&mut self, buffer: &mut [u8]) -> usize {
        let (length, sender) = self.0.recv_from(buffer).unwrap();
        self.1 = Some(sender);
        length
    }

    fn give(&mut self, piece: &[u8]) {
        if let Some(peer) = self.1 {
            self.0.send_to(piece, peer).unwrap();
        }
    }
}

pub struct Terminal {
    master: File,
    /// The master cannot be read unless somebody has this side open.
    _slave: std::os::fd::OwnedFd,
}

impl Terminal {
    /// A new one, to which `link` leads from now on.
    pub fn at(link: &Path) -> Self {
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC | OFlags::NONBLOCK;
        let master = rustix::fs::open("/dev/ptmx", flags, Mode::empty()).unwrap();
        pty::unlockpt(&master).unwrap();
        let path = pty::ptsname(&master, Vec::new()).unwrap().into_string().unwrap();
        let slave = rustix::fs::open(&path, flags, Mode::empty()).unwrap();
        // A wire has no echo. All other modes are left for the broker to set.
        let mut modes = termios::tcgetattr(&slave).unwrap();
        modes.local_modes -= termios::LocalModes::ECHO;
        termios::tcsetattr(&slave, termios::OptionalActions::Now, &modes).unwrap();
        let new = link.with_extension("new");
        symlink(path, &new).and_then(|()| fs::rename(new, link)).unwrap();
        Self { master: master.into(), _slave: slave }
    }
}

impl AsFd for Terminal {
    fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
        self.master.as_fd()
    }
}

impl End for Terminal {
    fn take(&mut self, buffer: &mut [u8]) -> usize {
        self.master.read(buffer).unwrap_or(0)
    }

    /// What finds no room is lost, as in a UART.
    fn give(&mut self, piece: &[u8]) {
        let _ = self.master.write(piece);
    }
}

/// Two device names, which lead nowhere until a cable is plugged in.
pub struct Ports(TempDir);

impl Ports {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, side: usize) -> PathBuf {
        self.0.path().join(format!("tty{side}"))
    }

    pub fn url(&self, side: usize, options: &str) -> String {
        format!("serial://{}?{options}", self.path(side).display())
    }

    pub fn plug(&self, chance: f64) -> Relay {
        Relay::start([0, 1].map(|side| Terminal::at(&self.path(side))), chance)
    }

    pub fn unplug(&self, cable: Relay) {
        // Another test may get these terminals' numbers next.
        (0..2).for_each(|side| fs::remove_file(self.path(side)).unwrap());
        drop(cable);
    }
}
