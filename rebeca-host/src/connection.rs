//! A stream socket that carries one link.

use std::io::{self, ErrorKind, IoSlice, Read};
use std::net::Shutdown;
use std::os::fd::AsRawFd;

use mio::unix::SourceFd;
use mio::{Interest, Registry, Token};
use rebeca_core::{Broker, LinkId};
use socket2::{Domain, SockAddr, Socket, Type};

/// Writes to one socket before the others get their turn.
const WRITES_PER_TURN: usize = 8;

/// A socket that does not block and closes on exec.
pub(crate) fn socket_for(address: &SockAddr) -> io::Result<Socket> {
    let socket = Socket::new(address.domain(), Type::STREAM, None)?;
    socket.set_nonblocking(true)?;
    if address.domain() != Domain::UNIX {
        // Writes are batched here already. Accepted sockets inherit this.
        socket.set_tcp_nodelay(true)?;
    }
    Ok(socket)
}

pub(crate) fn register(registry: &Registry, socket: &Socket, token: Token) -> io::Result<()> {
    registry.register(
        &mut SourceFd(&socket.as_raw_fd()),
        token,
        Interest::READABLE | Interest::WRITABLE,
    )
}

/// Ends a socket for good. Closing alone would not, if a forked child still has it.
pub(crate) fn end(registry: &Registry, socket: &Socket) {
    let _ = registry.deregister(&mut SourceFd(&socket.as_raw_fd()));
    let _ = socket.shutdown(Shutdown::Both);
}

pub(crate) struct Connection {
    pub(crate) socket: Socket,
    /// `None` while it is being connected.
    pub(crate) link: Option<LinkId>,
    pub(crate) address: String,
    pub(crate) dial: Option<usize>,
    pub(crate) was_up: bool,
    /// It is in the list of those to attend to.
    pub(crate) is_listed: bool,
    pub(crate) readiness: Readiness,
}

/// What is known of the socket. The poller reports only changes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Readiness {
    pub(crate) readable: bool,
    pub(crate) writable: bool,
    /// The end of the stream has come, behind whatever is still to be read.
    pub(crate) ending: bool,
}

impl Readiness {
    pub(crate) fn add(&mut self, event: &mio::event::Event) {
        self.ending |= event.is_read_closed() || event.is_error();
        self.readable |= event.is_readable() || self.ending;
        self.writable |= event.is_writable() || event.is_write_closed();
    }
}

impl Connection {
    pub(crate) fn new(socket: Socket, address: String, dial: Option<usize>) -> Self {
        let readiness = Readiness::default();
        Self { socket, link: None, address, dial, was_up: false, is_listed: false, readiness }
    }

    /// Reads once. The end of the stream is an error.
    pub(crate) fn read(
        &mut self,
        broker: &mut Broker<'_>,
        link: LinkId,
        buffer: &mut [u8],
    ) -> io::Result<()> {
        match (&self.socket).read(buffer) {
            Ok(0) => {
                return Err(io::Error::new(ErrorKind::UnexpectedEof, "closed by the other end"));
            }
            Ok(length) => {
                // A short read has emptied the socket, which saves the call that would say so.
                self.readiness.readable = length == buffer.len() || self.readiness.ending;
                broker.handle_receive(link, &buffer[..length]).map_err(io::Error::other)?;
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => self.readiness.readable = false,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Writes what the link has. True if its turn ended before that or the socket's room did.
    pub(crate) fn write(&mut self, broker: &mut Broker<'_>, link: LinkId) -> bool {
        for _ in 0..WRITES_PER_TURN {
            if !self.readiness.writable {
                return false;
            }
            let Ok(Some(transmit)) = broker.poll_transmit(link) else { return false };
            let slices = [IoSlice::new(transmit.head), IoSlice::new(transmit.body)];
            // `writev` would raise SIGPIPE, which ends a C program.
            match self.socket.send_vectored_with_flags(&slices, libc::MSG_NOSIGNAL) {
                Ok(length) => drop(broker.complete_transmit(link, length)),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.readiness.writable = false
                }
                // What the other end sent before it went may say why, so reading finds the end.
                Err(_) => {
                    let _ = self.socket.shutdown(Shutdown::Both);
                    self.readiness = Readiness { readable: true, writable: false, ending: true };
                }
            }
        }
        true
    }
}
