//! A serial port or a pseudo-terminal: raw, 8N1, and without flow control.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::ops::RangeInclusive;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::{FlockOperation, flock, major};
use rustix::termios::{self, ControlModes, InputModes, OptionalActions, QueueSelector};

/// Linux's major device numbers of pseudo-terminals.
const PSEUDO_TERMINALS: RangeInclusive<u32> = 136..=143;
/// The kernel gets another packet only while it has less than this to send. That keeps the line
/// busy, and neither repeats nor acknowledgements queue up in front of it.
const LEAD: Duration = Duration::from_millis(20);

pub(crate) struct SerialPort {
    file: File,
    path: PathBuf,
    baud: u32,
}

impl SerialPort {
    pub(crate) fn open(path: &Path, baud: u32) -> io::Result<Self> {
        Self::try_open(path, baud).map_err(|error| {
            let cause = match error.raw_os_error() {
                Some(libc::ENOENT | libc::ENODEV | libc::ENXIO) => "there is no such device",
                Some(libc::EBUSY | libc::EWOULDBLOCK) => "the device is busy: it is open elsewhere",
                Some(libc::EACCES) => "permission denied: join the device's group, such as dialout",
                Some(libc::ENOTTY) => "this is not a serial port",
                Some(libc::EINVAL) => "the device does not take this baud rate",
                _ => return error,
            };
            io::Error::new(error.kind(), cause)
        })
    }

    fn try_open(path: &Path, baud: u32) -> io::Result<Self> {
        if !fs::metadata(path)?.file_type().is_char_device() {
            return Err(io::Error::from_raw_os_error(libc::ENOTTY));
        }
        let flags = libc::O_NONBLOCK | libc::O_NOCTTY;
        let file = File::options().read(true).write(true).custom_flags(flags).open(path)?;
        let mut modes = termios::tcgetattr(&file)?;
        flock(&file, FlockOperation::NonBlockingLockExclusive)?;
        modes.make_raw();
        modes.input_modes -= InputModes::IXOFF | InputModes::IXANY;
        modes.control_modes -= ControlModes::CSTOPB | ControlModes::CRTSCTS;
        modes.control_modes |= ControlModes::CLOCAL | ControlModes::CREAD;
        modes.set_speed(baud)?;
        termios::tcsetattr(&file, OptionalActions::Now, &modes)?;
        termios::tcflush(&file, QueueSelector::IOFlush)?;
        // This also keeps out programs that take no lock. On a pseudo-terminal it would outlast a
        // process that is killed, and keep out the next one.
        if !PSEUDO_TERMINALS.contains(&major(file.metadata()?.rdev() as _)) {
            termios::ioctl_tiocexcl(&file)?;
        }
        Ok(Self { file, path: path.to_owned(), baud })
    }

    /// Whether its path still leads to it.
    pub(crate) fn is_at_its_path(&self) -> bool {
        let identity = |file: io::Result<Metadata>| file.ok().map(|file| (file.dev(), file.ino()));
        identity(fs::metadata(&self.path)) == identity(self.file.metadata())
    }

    pub(super) fn receive(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.file.read(buffer).map_err(explain_loss)? {
            0 => Err(gone()),
            length => Ok(length),
        }
    }

    pub(super) fn send(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes).map_err(explain_loss)
    }

    pub(super) fn busy_until(&self) -> Option<Instant> {
        let mut queued: libc::c_int = 0;
        // SAFETY: this request writes one `int`. If it fails, so does the next write.
        unsafe { libc::ioctl(self.as_raw_fd(), libc::TIOCOUTQ, &raw mut queued) };
        // A UART sends ten bits for a byte.
        let backlog = Duration::from_secs(10) * queued.unsigned_abs() / self.baud;
        (backlog > LEAD).then(|| Instant::now() + (backlog - LEAD / 2))
    }

    /// Drops what the kernel has not passed on yet.
    pub(crate) fn discard_unsent(&self) {
        let _ = termios::tcflush(&self.file, QueueSelector::OFlush);
    }

    pub(super) fn release(&self) {
        // Closing would wait for a line that is stuck.
        self.discard_unsent();
        let _ = termios::ioctl_tiocnxcl(&self.file);
        let _ = flock(&self.file, FlockOperation::Unlock);
    }
}

impl AsRawFd for SerialPort {
    fn as_raw_fd(&self) -> RawFd {
        self.file.as_raw_fd()
    }
}

fn gone() -> io::Error {
    io::Error::new(ErrorKind::NotConnected, "the device was unplugged or has hung up")
}

fn explain_loss(error: io::Error) -> io::Error {
    match error.raw_os_error() {
        Some(libc::EIO | libc::ENXIO | libc::ENODEV) => gone(),
        _ => error,
    }
}
