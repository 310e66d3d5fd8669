//! One TLS connection: its handshake, and then records in batches.

use std::io::{self, ErrorKind, IoSlice, Read, Write};

use rebeca_core::Transmit;
use rustls::Connection;
use rustls::pki_types::CertificateDer;
use socket2::Socket;

use super::{cause, name};
use crate::transport::stream::closed;

/// More than any record. Ciphertext is read this far into the buffer, and plaintext goes to its
/// start, so that a record which began in the last read has room in front of what is still to do.
const HEADROOM: usize = 20 << 10;

pub(crate) struct TlsStream {
    pub(crate) socket: Socket,
    connection: Connection,
    /// The last `receive` has left nothing behind, here or in the socket.
    is_drained: bool,
    /// The end that has come behind what the last `receive` gave.
    end: Option<io::Error>,
}

/// Writes without raising SIGPIPE.
struct Quiet<'a>(&'a Socket);

impl Write for Quiet<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_vectored(&[IoSlice::new(bytes)])
    }

    fn write_vectored(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        self.0.send_vectored_with_flags(slices, libc::MSG_NOSIGNAL)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl TlsStream {
    pub(super) fn new(socket: Socket, connection: Connection) -> Self {
        Self { socket, connection, is_drained: false, end: None }
    }

    /// Takes the handshake as far as it goes now. `WouldBlock` until it is over.
    pub(crate) fn shake_hands(&mut self) -> io::Result<()> {
        while self.connection.is_handshaking() {
            // If the other end has gone, what it sent before may say why.
            let _ = self.flush();
            match self.connection.read_tls(&mut &self.socket) {
                Ok(0) => return Err(closed_in_handshake()),
                Ok(_) => self.process()?,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::ConnectionReset => {
                    return Err(closed_in_handshake());
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// The names in the other end's certificate, once the handshake is over.
    pub(crate) fn names(&self) -> Vec<String> {
        self.chain().first().map(name::of).unwrap_or_default()
    }

    /// The certificates that the other end has shown, from its own on.
    pub(super) fn chain(&self) -> &[CertificateDer<'static>] {
        self.connection.peer_certificates().unwrap_or_default()
    }

    fn process(&mut self) -> io::Result<()> {
        self.connection.process_new_packets().map(drop).map_err(|error| cause::as_error(&error))
    }

    /// Reads the socket once, and gives what that completes, which may be nothing.
    pub(crate) fn receive(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.is_drained = false;
        // Records may have come with the end of the handshake.
        let mut length = self.take_plaintext(buffer);
        if length > 0 {
            return Ok(length);
        }
        self.end.take().map_or(Ok(()), Err)?;
        let (mut start, end) = (HEADROOM, HEADROOM + self.socket.read(&mut buffer[HEADROOM..])?);
        if start == end {
            return Err(closed());
        }
        while start < end && self.end.is_none() {
            let taken = self.connection.read_tls(&mut &buffer[start..end]);
            start += taken.as_ref().unwrap_or(&0);
            self.end = taken.and_then(|_| self.process()).err();
            length += self.take_plaintext(&mut buffer[length..start]);
        }
        self.is_drained = end < buffer.len() && self.end.is_none();
        Ok(length)
    }

    fn take_plaintext(&mut self, room: &mut [u8]) -> usize {
        let mut length = 0;
        while length < room.len() {
            match self.connection.reader().read(&mut room[length..]) {
                Ok(0) => self.end = self.end.take().or_else(|| Some(closed())),
                Ok(more) => {
                    length += more;
                    continue;
                }
                Err(_) => {}
            }
            break;
        }
        length
    }

    pub(crate) fn is_drained(&self) -> bool {
        self.is_drained
    }

    /// Takes the start of `transmit`, up to four records, which go out in one call. What the socket
    /// has no room for waits for `flush`.
    pub(crate) fn send(&mut self, transmit: Transmit<'_>) -> io::Result<usize> {
        let slices = [IoSlice::new(transmit.head), IoSlice::new(transmit.body)];
        let taken = self.connection.writer().write_vectored(&slices)?;
        match self.flush() {
            Err(error) if taken == 0 => Err(error),
            _ => Ok(taken),
        }
    }

    /// Queues a few bytes for `close` to send.
    pub(crate) fn say(&mut self, bytes: &[u8]) {
        let _ = self.connection.writer().write(bytes);
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        while self.connection.wants_write() {
            self.connection.write_tls(&mut Quiet(&self.socket))?;
        }
        Ok(())
    }

    /// Sends the alert that says why it has failed, or else that it ends, if there is room now.
    pub(crate) fn close(&mut self) {
        if !self.connection.is_handshaking() {
            self.connection.send_close_notify();
        }
        let _ = self.flush();
    }
}

fn closed_in_handshake() -> io::Error {
    io::Error::new(ErrorKind::UnexpectedEof, "closed by the other end in the TLS handshake")
}
