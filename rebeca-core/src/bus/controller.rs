//! Whom the controller polls next, and how long it waits for the answer.

use super::config::Timing;
use super::frame::{Frame, Poll, TURN_PACKETS};
use super::{StationInfo, count};
use crate::broker::Broker;
use crate::link::LinkId;
use crate::memory::Table;
use crate::notification::BrokerId;
use crate::time::{Duration, Instant};

/// A station counts as absent after this many polls in a row without a sound frame.
const MISSES: u8 = 3;
/// After asking an absent address in vain, the present ones get this many times as long.
const PRESENT_SHARE: u64 = 7;
/// The least pause between two sweeps over the absent addresses.
const SWEEP_PAUSE: Duration = Duration::from_secs(1);

pub(super) struct Member {
    pub(super) info: StationInfo,
    misses: u8,
    /// The last broker that has greeted from this address.
    neighbor: Option<BrokerId>,
}

impl Member {
    pub(super) fn new(link: LinkId) -> Self {
        Self { info: StationInfo::new(link), misses: MISSES, neighbor: None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Answer {
    Nothing,
    Part,
    Whole,
}

pub(super) struct Controller<'m> {
    /// By address, from 1.
    pub(super) members: Table<'m, Member>,
    /// The last poll, and what has come of it.
    asked: Option<(Poll, Answer)>,
    /// When that poll had gone out, or else when the controller started.
    pub(super) asked_at: Instant,
    polls: u8,
    /// Where the cycle over the present goes on, and the sweep over the absent.
    cycle: usize,
    sweep: usize,
    next_probe: Instant,
    is_first_sweep: bool,
}

impl<'m> Controller<'m> {
    pub(super) fn new(members: Table<'m, Member>, now: Instant) -> Self {
        Self {
            members,
            asked: None,
            asked_at: now,
            polls: 0,
            cycle: 0,
            sweep: 0,
            next_probe: now,
            is_first_sweep: true,
        }
    }

    /// From when no station has the right to speak.
    pub(super) fn free_at(&self, timing: &Timing) -> Instant {
        match self.asked {
            Some((_, Answer::Whole)) => Instant::ZERO,
            Some((poll, _)) => self.asked_at + timing.answer(poll.allowance),
            // A station may still be answering the run before this one.
            None => self.asked_at + timing.answer(TURN_PACKETS),
        }
    }

    /// Gives the link that the frame's packet is for.
    pub(super) fn handle_frame(&mut self, frame: &Frame<'_>) -> Option<LinkId> {
        let index = frame.poll.address.checked_sub(1).filter(|_| !frame.is_from_controller)?;
        if let Some((poll, answer)) = &mut self.asked
            && *poll == frame.poll
        {
            *answer = if frame.is_last { Answer::Whole } else { Answer::Part };
        }
        self.members.get(usize::from(index)).map(|member| member.info.link)
    }

    /// Takes stock of the last poll, after which bytes came until `heard`.
    pub(super) fn end_poll(&mut self, broker: &Broker<'_>, timing: &Timing, heard: Instant) {
        let Some((poll, answer)) = self.asked else { return };
        let Some(member) = self.members.get_mut(usize::from(poll.address) - 1) else { return };
        member.misses = if answer == Answer::Nothing { MISSES.min(member.misses + 1) } else { 0 };
        let info = &mut member.info;
        info.is_present = member.misses < MISSES;
        count(&mut info.polls);
        // Earlier bytes are the poll's own echo.
        let was_silent = answer == Answer::Nothing && heard <= self.asked_at + timing.quiet();
        if answer != Answer::Whole {
            count(if was_silent { &mut info.unanswered } else { &mut info.garbled });
        }
        let neighbor = broker.link_info(info.link).map(|link| link.neighbor);
        if let Some(neighbor) = neighbor.ok().filter(|id| id.0 != 0)
            && member.neighbor.replace(neighbor).is_some_and(|last| last != neighbor)
        {
            count(&mut info.conflicts);
        }
        if poll.allowance == 0 && !info.is_present && !self.is_first_sweep {
            let pause = u64::from(timing.exchange_micros(0)) * PRESENT_SHARE;
            self.next_probe = self.free_at(timing) + Duration::from_micros(pause);
        }
    }

    /// An absent address is allowed no packets, so that the wait for its answer is short.
    pub(super) fn start_poll(&mut self, timing: &Timing, now: Instant) -> Option<(Poll, LinkId)> {
        let present = self.find(self.cycle, true).or_else(|| self.find(0, true));
        let absent = if now >= self.next_probe || present.is_none() {
            self.continue_sweep(timing, now).or_else(|| present.is_none().then_some(0))
        } else {
            None
        };
        let index = absent.or(present)?;
        *(if absent.is_some() { &mut self.sweep } else { &mut self.cycle }) = index + 1;
        self.polls = self.polls.wrapping_add(1);
        let allowance = if absent.is_some() { 0 } else { TURN_PACKETS };
        let poll = Poll::new(index as u8 + 1, allowance, self.polls);
        self.asked = Some((poll, Answer::Nothing));
        Some((poll, self.members.get(index)?.info.link))
    }

    fn continue_sweep(&mut self, timing: &Timing, now: Instant) -> Option<usize> {
        let next = self.find(self.sweep, false);
        if next.is_none() {
            // On a slow wire, that is about three idle cycles.
            let micros = u64::from(timing.exchange_micros(0)) * 2 * self.members.len() as u64;
            self.next_probe = now + SWEEP_PAUSE.max(Duration::from_micros(micros));
            (self.sweep, self.is_first_sweep) = (0, false);
        }
        next
    }

    fn find(&self, from: usize, is_present: bool) -> Option<usize> {
        let rest = self.members.get(from..)?;
        rest.iter().position(|member| member.info.is_present == is_present).map(|at| from + at)
    }
}
