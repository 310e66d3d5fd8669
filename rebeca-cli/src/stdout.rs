//! Stdout for a command that runs until it is stopped, which may be while it is blocked there.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::thread;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use rustix::pipe::PIPE_BUF;

use crate::message::{Error, Result};

/// Takes whole lines, and has no buffer.
pub(crate) struct Stdout {
    file: File,
    is_pipe: bool,
}

impl Stdout {
    pub(crate) fn open() -> Result<Self> {
        let open = || {
            let file = File::from(io::stdout().as_fd().try_clone_to_owned()?);
            io::Result::Ok(Self { is_pipe: file.metadata()?.file_type().is_fifo(), file })
        };
        open().map_err(|error| Error::new(format_args!("cannot write the output: {error}")))
    }

    /// Calls `closed` when a pipe's reader goes, since the write that would show it may never come.
    pub(crate) fn on_close(&self, closed: impl FnOnce() + Send + 'static) {
        if self.is_pipe {
            thread::spawn(move || {
                let stdout = io::stdout();
                let mut watched = [PollFd::new(&stdout, PollFlags::empty())];
                if retry_on_intr(|| poll(&mut watched, None)).is_ok() {
                    closed();
                }
            });
        }
    }
}

/// Enlarges a pipe that nobody reads, so that a line past `PIPE_BUF` that is half written can end.
pub(crate) fn make_room() {
    // The most that Linux grants by default. It refuses this for anything but a pipe.
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(io::stdout(), 1 << 20);
}

impl Write for Stdout {
    /// A pipe takes up to `PIPE_BUF` bytes whole or not at all, so no exit can cut such a line.
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        let end = lines.get(..PIPE_BUF).filter(|_| self.is_pipe).and_then(|start| {
            memchr::memrchr(b'\n', start).or_else(|| memchr::memchr(b'\n', lines))
        });
        self.file.write(end.map_or(lines, |end| &lines[..=end]))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
