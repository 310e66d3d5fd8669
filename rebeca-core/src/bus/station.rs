//! When a station may speak.

use super::config::Timing;
use super::frame::{Frame, Poll};
use super::{StationInfo, count};
use crate::link::LinkId;
use crate::time::Instant;

/// A driver that goes off may leave a stray byte. More shows that somebody else is speaking.
const STRAY_BYTES: usize = 1;

#[derive(Clone, Copy)]
enum Turn {
    /// It has not spoken since it was last polled.
    Passed,
    Offered {
        poll: Poll,
        arrived: Instant,
        bytes_since: usize,
    },
    /// Frames from its own address are its echo.
    Taken,
}

pub(super) struct Station {
    pub(super) address: u8,
    pub(super) info: StationInfo,
    turn: Turn,
}

impl Station {
    pub(super) fn new(address: u8, link: LinkId) -> Self {
        Self { address, info: StationInfo::new(link), turn: Turn::Passed }
    }

    pub(super) fn is_polled(&self) -> bool {
        matches!(self.turn, Turn::Offered { .. })
    }

    pub(super) fn handle_bytes(&mut self, length: usize) {
        if let Turn::Offered { bytes_since, .. } = &mut self.turn {
            *bytes_since += length;
            if *bytes_since > STRAY_BYTES {
                self.pass();
            }
        }
    }

    /// Takes a frame with its address. Gives the link that the packet is for.
    pub(super) fn handle_frame(&mut self, frame: &Frame<'_>, arrived: Instant) -> Option<LinkId> {
        if frame.is_from_controller && frame.is_last {
            count(&mut self.info.polls);
            self.turn = Turn::Offered { poll: frame.poll, arrived, bytes_since: 0 };
        } else if !frame.is_from_controller && !matches!(self.turn, Turn::Taken) {
            count(&mut self.info.conflicts);
        }
        frame.is_from_controller.then_some(self.info.link)
    }

    /// Takes the turn that it was offered, unless the controller may be about to go on without it.
    pub(super) fn take_turn(&mut self, timing: &Timing, now: Instant) -> Option<(Poll, LinkId)> {
        let Turn::Offered { poll, arrived, .. } = self.turn else { return None };
        if now > arrived + timing.last_start() {
            self.pass();
            return None;
        }
        (self.turn, self.info.is_present) = (Turn::Taken, true);
        Some((poll, self.info.link))
    }

    fn pass(&mut self) {
        (self.turn, self.info.is_present) = (Turn::Passed, false);
        count(&mut self.info.unanswered);
    }
}
