//! A serial cable between two pseudo-terminals. It stays while what is at its ends restarts.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex};
use std::thread;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags};
use rustix::io::retry_on_intr;
use rustix::{pty, termios};

/// Sees each chunk that is sent, with the number of the end that sent it, and may change it.
type Tap = Box<dyn FnMut(usize, &mut Vec<u8>) + Send>;

pub struct Wire {
    /// The devices, for a board's UART or for a `serial://` URL.
    pub ends: [String; 2],
    tap: Arc<Mutex<Tap>>,
    /// Closing it ends the thread.
    _stop: PipeWriter,
}

struct Terminal {
    master: OwnedFd,
    /// While this is open, the terminal keeps its modes and the master sees no hang-up.
    _slave: OwnedFd,
}

fn terminal() -> io::Result<(Terminal, String)> {
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let master = rustix::fs::open("/dev/ptmx", flags | OFlags::NONBLOCK, Mode::empty())?;
    pty::unlockpt(&master)?;
    let path = pty::ptsname(&master, [])?.into_string().unwrap();
    let slave = rustix::fs::open(&path, flags, Mode::empty())?;
    let mut modes = termios::tcgetattr(&slave)?;
    modes.make_raw();
    termios::tcsetattr(&slave, termios::OptionalActions::Now, &modes)?;
    Ok((Terminal { master, _slave: slave }, path))
}

fn carry(terminals: &[Terminal; 2], tap: &Mutex<Tap>, stop: &PipeReader) {
    loop {
        let [one, other] = terminals.each_ref().map(|end| PollFd::new(&end.master, PollFlags::IN));
        let mut watched = [one, other, PollFd::new(stop, PollFlags::IN)];
        retry_on_intr(|| poll(&mut watched, None)).unwrap();
        if !watched[2].revents().is_empty() {
            return;
        }
        for from in 0..2 {
            let mut bytes = vec![0; 4096];
            if let Ok(length) = rustix::io::read(&terminals[from].master, &mut bytes) {
                bytes.truncate(length);
                tap.lock().unwrap()(from, &mut bytes);
                // As on a real line, what nobody reads is lost.
                let _ = rustix::io::write(&terminals[1 - from].master, &bytes);
            }
        }
    }
}

impl Wire {
    pub fn new() -> Self {
        let ((one, first), (other, second)) = (terminal().unwrap(), terminal().unwrap());
        let (stopped, stop) = io::pipe().unwrap();
        let tap = Arc::new(Mutex::new(Box::new(|_, _: &mut Vec<u8>| {}) as Tap));
        let shared = Arc::clone(&tap);
        thread::spawn(move || carry(&[one, other], &shared, &stopped));
        Self { ends: [first, second], tap, _stop: stop }
    }

    /// Replaces the tap.
    pub fn tap(&self, tap: impl FnMut(usize, &mut Vec<u8>) + Send + 'static) {
        *self.tap.lock().unwrap() = Box::new(tap);
    }
}
