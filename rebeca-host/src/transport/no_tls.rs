//! Stands in for `tls` in a build without it, and refuses whatever would need it.

use std::convert::Infallible;
use std::io;

use rebeca_core::Transmit;
use socket2::Socket;

use crate::{Notice, TlsSettings};

const MISSING: &str = "this build has no TLS";

pub(crate) struct Tls {
    pub(crate) settings: TlsSettings,
}

impl Tls {
    pub(crate) fn load(settings: &TlsSettings) -> Result<Self, String> {
        let settings = settings.checked()?;
        if settings == TlsSettings::default() { Ok(Self { settings }) } else { Err(MISSING.into()) }
    }

    pub(crate) fn refresh(&mut self) -> Option<Notice> {
        None
    }

    pub(crate) fn check(&self, _: bool) -> Result<(), &'static str> {
        Err(MISSING)
    }

    pub(crate) fn check_peer(&self, stream: &TlsStream) -> io::Result<()> {
        match stream.never {}
    }

    pub(crate) fn accept(&self, _: Socket) -> io::Result<TlsStream> {
        Err(io::Error::other(MISSING))
    }

    pub(crate) fn connect(&mut self, socket: Socket, _: &str) -> io::Result<TlsStream> {
        self.accept(socket)
    }
}

pub(crate) struct TlsStream {
    pub(crate) socket: Socket,
    never: Infallible,
}

impl TlsStream {
    pub(crate) fn shake_hands(&mut self) -> io::Result<()> {
        match self.never {}
    }

    pub(crate) fn names(&self) -> Vec<String> {
        match self.never {}
    }

    pub(crate) fn receive(&mut self, _: &mut [u8]) -> io::Result<usize> {
        match self.never {}
    }

    pub(crate) fn is_drained(&self) -> bool {
        match self.never {}
    }

    pub(crate) fn send(&mut self, _: Transmit<'_>) -> io::Result<usize> {
        match self.never {}
    }

    pub(crate) fn say(&mut self, _: &[u8]) {
        match self.never {}
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        match self.never {}
    }

    pub(crate) fn close(&mut self) {
        match self.never {}
    }
}
