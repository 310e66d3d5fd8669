//! One link with its transport, and moving bytes between the two.

use std::io::{self, ErrorKind};
use std::time::Instant;

use rebeca_core::{Breakage, Broker, LinkId, LinkInfo, LinkState};

use crate::Notice;
use crate::transport::{Readiness, Transport, stream};

/// Writes to one transport before the others get their turn.
const WRITES_PER_TURN: usize = 8;

pub(crate) struct Connection {
    pub(crate) transport: Transport,
    /// `None` while a stream is being connected, or is in its TLS handshake.
    pub(crate) link: Option<LinkId>,
    pub(crate) address: String,
    pub(crate) dial: Option<usize>,
    /// The neighbor's name while the link is up. A link that starts over forgets it at once.
    pub(crate) neighbor: Option<String>,
    pub(crate) was_ever_up: bool,
    /// The neighbor is a leaf that has dialed this node.
    pub(crate) is_client: bool,
    /// It is a stream without TLS on which nothing has come yet.
    is_unheard: bool,
    /// It ends because one end does not accept the other's credentials.
    pub(crate) is_distrusted: bool,
    /// Why a link that starts over has broken, until it is up again.
    pub(crate) breakage: Option<Breakage>,
    /// It is in the list of those to attend to.
    pub(crate) is_listed: bool,
    pub(crate) readiness: Readiness,
}

/// When a connection has more to write.
pub(crate) enum Next {
    /// When the poller or the broker says so.
    OnEvent,
    Soon,
    At(Instant),
}

impl Connection {
    pub(crate) fn new(transport: Transport, address: String, dial: Option<usize>) -> Self {
        let readiness = Readiness { writable: !transport.is_stream(), ..Readiness::default() };
        let (link, neighbor, breakage) = (None, None, None);
        Self {
            is_unheard: matches!(transport, Transport::Stream(_)),
            transport,
            link,
            address,
            dial,
            neighbor,
            was_ever_up: false,
            is_client: false,
            is_distrusted: false,
            breakage,
            is_listed: false,
            readiness,
        }
    }

    /// Reads what has come. An error is the transport's end.
    pub(crate) fn read(
        &mut self,
        broker: &mut Broker<'_>,
        link: LinkId,
        buffer: &mut [u8],
    ) -> io::Result<()> {
        for _ in 0..self.transport.reads_per_turn() {
            match self.transport.receive(buffer) {
                Ok(length) => {
                    self.readiness.readable =
                        !self.transport.is_drained(length, buffer.len()) || self.readiness.ending;
                    if std::mem::take(&mut self.is_unheard) {
                        // The greeting, by which the other end would know, may not have gone out.
                        stream::check_start(&buffer[..length])
                            .inspect_err(|_| self.transport.say(b"This is not TLS.\n"))?;
                    }
                    broker.handle_receive(link, &buffer[..length]).map_err(io::Error::other)?;
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.readiness.readable = false;
                    break;
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Writes what the link has. An error is the transport's end.
    pub(crate) fn write(&mut self, broker: &mut Broker<'_>, link: LinkId) -> io::Result<Next> {
        self.discard_stale(broker, link);
        for _ in 0..WRITES_PER_TURN {
            if !self.readiness.writable {
                return Ok(Next::OnEvent);
            }
            if let Some(until) = self.transport.busy_until() {
                return Ok(Next::At(until));
            }
            let sent = match broker.poll_transmit(link) {
                Ok(Some(transmit)) => self.transport.send(transmit).map(Some),
                _ => self.transport.flush().map(|()| None),
            };
            match (sent, self.transport.socket()) {
                (Ok(Some(length)), _) => drop(broker.complete_transmit(link, length)),
                (Ok(None), _) => return Ok(Next::OnEvent),
                (Err(error), _) if error.kind() == ErrorKind::Interrupted => {}
                (Err(error), _) if error.kind() == ErrorKind::WouldBlock => {
                    self.readiness.writable = false
                }
                // What the other end sent before it went may say why, so reading finds the end.
                (Err(_), Some(socket)) => {
                    stream::end(socket);
                    self.readiness = Readiness { readable: true, writable: false, ending: true };
                }
                (Err(error), _) => return Err(error),
            }
        }
        Ok(Next::Soon)
    }

    /// A new call makes all that came before it useless, and nobody may have read the line for hours.
    fn discard_stale(&mut self, broker: &mut Broker<'_>, link: LinkId) {
        if let Transport::Serial(port) = &self.transport
            && broker.link_info(link).is_ok_and(|info| info.is_calling)
            && broker.poll_transmit(link).is_ok_and(|transmit| transmit.is_some())
        {
            port.discard_unsent();
            self.readiness.writable = true;
        }
    }

    /// Whether there is no more use for it, now that it has written what its link had. A link that
    /// starts over calls the same address again only if it `persists`.
    pub(crate) fn ends_with(&self, link: &LinkInfo<'_>, persists: bool) -> bool {
        match self.transport {
            Transport::Stream(_) | Transport::Tls(_) => matches!(link.state, LinkState::Broken(_)),
            _ => link.is_calling && self.breakage.is_some() && !persists,
        }
    }

    /// The notice that its link is lost. If that was not up, a dial decides whether this is news.
    pub(crate) fn loss(
        &mut self,
        reason: String,
        breakage: Option<Breakage>,
        of_dial: Option<Option<Notice>>,
    ) -> Option<Notice> {
        match self.link.zip(self.neighbor.take()) {
            Some((link, name)) => {
                Some(Notice::LinkDown { link, name, reason, breakage, is_client: self.is_client })
            }
            None => of_dial.unwrap_or_else(|| {
                let notice = Notice::LinkFailed { address: self.address.clone(), reason };
                self.breakage.is_none().then_some(notice)
            }),
        }
    }

    /// Why its link is not up.
    pub(crate) fn trouble(&self, broker: &Broker<'_>) -> String {
        let info = self.link.and_then(|link| broker.link_info(link).ok());
        let has_noise = !self.was_ever_up && info.is_some_and(|info| info.counters.damaged > 0);
        match (self.breakage, &self.transport) {
            (Some(breakage), _) => breakage.to_string(),
            (None, Transport::Serial(_)) if has_noise => {
                "no answer but noise: check the baud rate".to_owned()
            }
            (None, Transport::Tls(_)) if self.link.is_none() && self.readiness.writable => {
                "no answer to the TLS handshake".to_owned()
            }
            _ => "no answer".to_owned(),
        }
    }
}
