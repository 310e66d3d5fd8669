//! Datagram links over one half-duplex wire, such as RS-485: a controller polls, and only the
//! polled station answers.
//!
//! Nobody takes silence for a free wire, because noise and DMA both hide bytes. A poll bounds when
//! its answer may start and how long it may be, and the controller goes on only when it has read
//! the answer's end or that time is over.

mod config;
mod controller;
mod frame;
mod station;

use core::mem::MaybeUninit;
use core::ops::Range;

use config::Timing;
pub use config::{BusConfig, BusError};
use controller::{Controller, Member};
use frame::{Frame, Poll, TURN_PACKETS, turn_bytes};
use station::Station;

use crate::broker::Broker;
use crate::error::{LimitReached, UnknownId};
use crate::limits::Limit;
use crate::link::LinkId;
use crate::memory::{Block, Bytes, Size, push_with};
use crate::port::Incoming;
use crate::time::Instant;

/// An address on a bus, as the controller or the station itself sees it. The counts wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StationInfo {
    /// The link between the controller and this address.
    pub link: LinkId,
    /// It answers its polls.
    pub is_present: bool,
    /// How often it was polled.
    pub polls: u32,
    /// Polls that nothing followed. At a station: those for which it was too late.
    pub unanswered: u32,
    /// Answers whose end was damaged, by noise or by two stations with this address. Only the
    /// controller counts them.
    pub garbled: u32,
    /// How often another broker has had this address. The controller counts changes of the id, and
    /// a station the frames that somebody else has sent in its name.
    pub conflicts: u32,
}

impl StationInfo {
    fn new(link: LinkId) -> Self {
        Self { link, is_present: false, polls: 0, unanswered: 0, garbled: 0, conflicts: 0 }
    }
}

fn count(counter: &mut u32) {
    *counter = counter.wrapping_add(1);
}

enum Side<'m> {
    Controller(Controller<'m>),
    Station(Station),
}

/// A broker's place on a bus, in a block of the caller's memory. It moves the bytes of its links,
/// and every call must be given the broker that it was made with.
///
/// One turn of the caller's loop, beside the broker's own:
///
/// 1. [`handle_receive`](Self::handle_receive) for all that has arrived.
/// 2. [`poll_transmit`](Self::poll_transmit). If that gives bytes, enable the driver and send them
///    without a pause.
/// 3. When their last bit has left, [`complete_transmit`](Self::complete_transmit), and disable the
///    driver.
/// 4. Sleep until something arrives, or until [`poll_timeout`](Self::poll_timeout).
///
/// Its clock need not be the broker's, and may count whole milliseconds.
pub struct Bus<'m> {
    timing: Timing,
    side: Side<'m>,
    incoming: Incoming<'m>,
    /// The last arrival of any byte.
    heard: Instant,
    /// A whole turn, so that a busy program cannot leave a gap in it.
    outgoing: Bytes<'m>,
    unsent: Range<usize>,
    /// A packet, while its link is asked whether another one follows.
    held: Bytes<'m>,
}

impl core::fmt::Debug for Bus<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Bus").finish_non_exhaustive()
    }
}

impl<'m> Bus<'m> {
    /// The length of the block that a bus with these settings needs.
    pub fn bytes_needed(config: &BusConfig) -> Result<usize, BusError> {
        config.check()?;
        let members = if config.address == 0 { config.stations } else { 0 };
        let size = Size::bytes(turn_bytes(1, config.mtu) as usize)
            + Size::bytes(turn_bytes(TURN_PACKETS, config.mtu) as usize)
            + Size::bytes(config.mtu as usize)
            + Size::table::<Member>(members.into());
        size.with_alignment().ok_or(BusError::BlockTooSmall(usize::MAX))
    }

    /// Starts in `memory`, which may hold anything and lie at any address. It opens a link in the
    /// broker: the controller one for each address.
    pub fn new(
        memory: &'m mut [MaybeUninit<u8>],
        broker: &mut Broker<'_>,
        config: &BusConfig,
        now: Instant,
    ) -> Result<Self, BusError> {
        let needed = Self::bytes_needed(config)?;
        let too_small = BusError::BlockTooSmall(needed);
        let block = &mut Block::new(memory.get_mut(..needed).ok_or(too_small)?);
        let incoming = Incoming::new(block, turn_bytes(1, config.mtu) as usize);
        let outgoing = Bytes::new(block, turn_bytes(TURN_PACKETS, config.mtu) as usize);
        let held = Bytes::new(block, config.mtu as usize);
        let options = config.link_options();
        let side = if config.address == 0 {
            let members = block.table(config.stations.into());
            if broker.links().count() + members.capacity() > broker.limits().links as usize {
                return Err(BusError::Limit(Limit::Links));
            }
            while !members.is_full() {
                let link =
                    broker.open_link(options).map_err(|LimitReached(it)| BusError::Limit(it))?;
                push_with(members, || Member::new(link));
            }
            Side::Controller(Controller::new(members, now))
        } else {
            let link = broker.open_link(options).map_err(|LimitReached(it)| BusError::Limit(it))?;
            Side::Station(Station::new(config.address, link))
        };
        let timing = Timing::new(config);
        Ok(Self { timing, side, incoming, heard: now, outgoing, unsent: 0..0, held })
    }

    /// Leaves the bus, and closes its links.
    pub fn close(self, broker: &mut Broker<'_>) {
        for station in (1..=u8::MAX).filter_map(|address| self.station(address)) {
            // The caller may have closed it already.
            let _ = broker.close_link(station.link);
        }
    }

    /// An address that the controller polls, or a station's own.
    pub fn station(&self, address: u8) -> Option<StationInfo> {
        match &self.side {
            Side::Controller(controller) => {
                Some(controller.members.get(usize::from(address.checked_sub(1)?))?.info)
            }
            Side::Station(station) => (station.address == address).then_some(station.info),
        }
    }

    /// Takes bytes from the wire in chunks of any size, with or without the node's own echo.
    /// `arrived` is when the last of them came, which tells a station that it is too late to answer.
    pub fn handle_receive(&mut self, broker: &mut Broker<'_>, mut bytes: &[u8], arrived: Instant) {
        while !bytes.is_empty() {
            self.heard = self.heard.max(arrived);
            let before = bytes.len();
            let decoded = self.incoming.next(&mut bytes).unwrap_or_default();
            let (frame, link);
            match &mut self.side {
                Side::Controller(controller) => {
                    frame = Frame::read(decoded);
                    link = frame.and_then(|frame| controller.handle_frame(&frame));
                }
                Side::Station(station) => {
                    station.handle_bytes(before - bytes.len());
                    // Most frames are for others, and not worth a CRC.
                    let is_own = decoded.first() == Some(&station.address);
                    frame = is_own.then(|| Frame::read(decoded)).flatten();
                    link = frame.and_then(|frame| station.handle_frame(&frame, arrived));
                }
            }
            if let Some((frame, link)) = frame.filter(|frame| !frame.packet.is_empty()).zip(link) {
                // A link that the caller has closed takes nothing.
                let _ = broker.handle_receive(link, frame.packet);
            }
        }
    }

    /// When to call [`poll_transmit`](Self::poll_transmit) next, unless something arrives or a
    /// transmit is completed. It may have passed.
    pub fn poll_timeout(&self) -> Option<Instant> {
        let quiet = self.heard + self.timing.quiet();
        match &self.side {
            _ if self.is_driving() => None,
            Side::Controller(controller) => Some(quiet.max(controller.free_at(&self.timing))),
            Side::Station(station) => station.is_polled().then_some(quiet),
        }
    }

    /// The bytes to send at once, if it is this node's turn. They stay where they are, and are given
    /// again, until [`complete_transmit`](Self::complete_transmit) has covered them.
    pub fn poll_transmit(&mut self, broker: &mut Broker<'_>, now: Instant) -> Option<&[u8]> {
        if self.poll_timeout().is_some_and(|due| due <= now) {
            let (poll, link) = match &mut self.side {
                Side::Controller(controller) => {
                    controller.end_poll(broker, &self.timing, self.heard);
                    controller.start_poll(&self.timing, now)
                }
                Side::Station(station) => station.take_turn(&self.timing, now),
            }?;
            self.write_turn(broker, poll, link);
            // A caller with a buffered port completes before the bytes have left.
            self.note_poll_end(now + self.timing.sending(self.unsent.len()));
        }
        self.is_driving().then(|| self.outgoing.get(self.unsent.clone()))
    }

    /// Says that the first `bytes` of what `poll_transmit` gave have left the wire's driver. More
    /// than it gave is an error.
    pub fn complete_transmit(&mut self, bytes: usize, now: Instant) -> Result<(), UnknownId> {
        if bytes > self.unsent.len() {
            return Err(UnknownId);
        }
        if bytes > 0 {
            self.unsent.start += bytes;
            self.note_poll_end(now);
        }
        Ok(())
    }

    /// Whether the driver is to be enabled: from `poll_transmit` until all is completed.
    pub fn is_driving(&self) -> bool {
        !self.unsent.is_empty()
    }

    fn note_poll_end(&mut self, end: Instant) {
        if let Side::Controller(controller) = &mut self.side {
            controller.asked_at = controller.asked_at.max(end);
        }
    }

    fn write_turn(&mut self, broker: &mut Broker<'_>, poll: Poll, link: LinkId) {
        let space = self.outgoing.get_mut(0..self.outgoing.capacity());
        space.fill(0);
        let is_from_controller = matches!(self.side, Side::Controller(_));
        // The first zero ends whatever noise the others have collected.
        let (mut length, mut left, mut is_last) = (1, poll.allowance, false);
        while !is_last {
            let mut packet: &[u8] = &[];
            if left > 0
                && let Ok(Some(transmit)) = broker.poll_transmit(link)
            {
                let held = self.held.get_mut(0..transmit.head.len());
                held.copy_from_slice(transmit.head);
                let is_taken = broker.complete_transmit(link, held.len()).is_ok();
                debug_assert!(is_taken);
                (packet, left) = (held, left - 1);
            }
            is_last = left == 0
                || packet.is_empty()
                || !matches!(broker.poll_transmit(link), Ok(Some(_)));
            let frame = Frame { poll, is_from_controller, is_last, packet };
            length += frame.write(&mut space[length..]);
        }
        self.unsent = 0..length;
    }
}
