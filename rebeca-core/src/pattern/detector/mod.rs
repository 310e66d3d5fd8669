//! Finds a pattern among notifications, in the order of their times.
//!
//! A notification first *waits* until its time is stable. Then it is *staged* at its key, where those
//! just before it can see whether their order is in doubt. Then it is *evaluated*. Matches and windows
//! end by the same clock, so the results do not depend on when anything has arrived.

mod list;
mod rows;
mod sources;
mod state;
mod tally;
mod vagueness;
mod waiting;

#[cfg(feature = "index")]
mod ahead;
mod intake;
mod matching;
mod order;
mod result;
mod window;

use core::mem::MaybeUninit;

use self::list::List;
pub use self::result::Detection;
use self::result::Finished;
use self::sources::Sources;
use self::state::{IN_KEY, IN_TIME, State};
use self::vagueness::Vagueness;
use self::waiting::Waiting;
use super::compiled::{Consumption, Operator, Parts, Pattern};
use super::config::{Feedback, Late, RuleConfig, RuleError, RuleLimits, Uncertain};
use super::report::{Concern, Counts, Report};
use super::reserved::LONGEST;
use crate::filter::Filter;
use crate::memory::{Block, Bytes, Size, push_with};
use crate::notification::Attributes;
use crate::time::Duration;

/// Times are kept within this much of 0, which is 18,000 years.
const FARTHEST: i64 = 1 << 59;
pub(super) const NEVER: i64 = 1 << 62;
const EARLIEST: i64 = -NEVER;

/// Where `FOREVER` still is beyond every time.
fn micros(span: Duration) -> i64 {
    span.as_micros().min(4 * FARTHEST as u64) as i64
}

#[inline]
pub(super) fn bounded(time: i64) -> i64 {
    time.clamp(-FARTHEST, FARTHEST)
}

/// A rule's mark in [`RULES`](super::RULES).
pub(super) type Mark = [u8; 8];

/// Takes `Size::table::<u8>` of its length.
pub(super) fn copy_into<'m>(block: &mut Block<'m>, bytes: &[u8]) -> &'m [u8] {
    let table = block.table(bytes.len() as u32);
    let _ = table.extend_from_slice(bytes);
    table
}

/// Takes `Size::table::<T>(1)`. What is large lies in the block, so that no small stack has to copy it.
#[inline(never)]
pub(super) fn place<'m, T>(block: &mut Block<'m>, make: impl FnOnce() -> T) -> &'m mut T {
    let table = block.table(1);
    push_with(table, make);
    &mut table[0]
}

/// What follows from a pattern, and is asked for every notification.
#[derive(Clone, Copy)]
struct Traits {
    /// The parts that can start a match.
    initial: Parts,
    /// Each notification is a match by itself, so order does not matter.
    is_immediate: bool,
    /// Notifications for different parts give the same matches in either order.
    is_commutative: bool,
    /// A match that ends in vain may hold notifications that another can use.
    keeps_history: bool,
}

impl Traits {
    fn of(pattern: &Pattern<'_>) -> Self {
        let plan = &pattern.plan;
        let all: u32 = plan.parts.iter().map(|part| u32::from(part.times)).sum();
        let is_chronicle = plan.consumption == Consumption::Chronicle;
        Self {
            initial: plan.progress(0).0,
            is_immediate: plan.is_immediate(),
            is_commutative: is_chronicle
                && plan.bound == 0
                && plan.window.is_none()
                && plan.has_only(Operator::And),
            keeps_history: plan.within.is_some()
                && (plan.consumption == Consumption::Cumulative
                    || is_chronicle && all - plan.negated.count_ones() > 2),
        }
    }
}

/// Finds a pattern among the notifications that it is given, in a block of the caller's memory. It
/// needs no broker, and reads no clock. Times are microseconds on any one clock.
///
/// One turn of the caller's loop:
///
/// 1. [`push`](Self::push) for all that has arrived.
/// 2. [`set_time`](Self::set_time).
/// 3. [`poll_result`](Self::poll_result) and [`complete_result`](Self::complete_result), and
///    [`poll_report`](Self::poll_report).
/// 4. Sleep until something arrives, or until [`poll_timeout`](Self::poll_timeout).
pub struct Detector<'m> {
    pattern: &'m Pattern<'m>,
    traits: Traits,
    condition: Filter<'m>,
    attributes: Attributes<'m>,
    delay: i64,
    accuracy: i64,
    late: Late,
    uncertain: Uncertain,
    feedback: Feedback,
    seed: u64,
    pub(super) mark: Option<Mark>,
    /// The time at which the users' clock showed 0. It moves when that is set.
    pub(super) epoch: i64,

    now: i64,
    /// All that is earlier should have arrived.
    stable: i64,
    /// All that is earlier has been staged, so it would be late now.
    frontier: i64,
    /// The time of what was evaluated last, and the clock of the last notification.
    evaluated: (i64, u64),
    /// The worst accuracy among the notifications whose times still matter, or a worse one.
    reach: i64,
    vagueness: Vagueness,
    /// Something may have been lost up to then, so what has started by then is uncertain.
    gap: i64,
    is_stopped: bool,

    sources: Sources<'m>,
    waiting: Waiting<'m>,
    /// For how many of those the cache has been filled.
    #[cfg(feature = "index")]
    fetched: u8,
    staged: List<IN_TIME>,
    state: State<'m>,
    /// Whole matches, of which no result has been made yet. Nothing is evaluated meanwhile.
    ready: List<IN_KEY>,
    pub(super) buffer: Bytes<'m>,
    limits: RuleLimits,
    finished: Option<Finished>,
    results: u64,
    pub(super) counts: &'m mut Counts,
}

impl core::fmt::Debug for Detector<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Detector").finish_non_exhaustive()
    }
}

impl<'m> Detector<'m> {
    /// `spare` is the least that its buffer has to hold.
    pub(super) fn size(config: &RuleConfig<'_>, spare: usize) -> Size {
        let copy = |bytes: &[u8]| Size::table::<u8>(bytes.len() as u32);
        Size::table::<Pattern<'_>>(1)
            + Size::table::<Counts>(1)
            + copy(config.pattern.code)
            + copy(config.condition.0)
            + copy(config.attributes.0)
            + copy(config.sources.as_bytes())
            + Sources::size(config.sources.as_bytes())
            + Waiting::size(config.limits.notifications)
            + State::size(config.pattern, &config.limits)
            + Size::bytes(spare.max(config.limits.result_bytes as usize))
    }

    pub(super) fn length(size: Size) -> Result<usize, RuleError> {
        let too_large =
            RuleError::Invalid("the rule's limits add up to more than the address space");
        size.with_alignment().ok_or(too_large)
    }

    /// The length of the block that a detector with these settings needs.
    pub fn bytes_needed(config: &RuleConfig<'_>) -> Result<usize, RuleError> {
        config.check()?;
        Self::length(Self::size(config, 0))
    }

    /// Starts in `memory`, which may hold anything and lie at any address. Only as much of it is
    /// touched as the tables have ever held.
    pub fn new(
        memory: &'m mut [MaybeUninit<u8>],
        config: &RuleConfig<'_>,
        now: i64,
    ) -> Result<Self, RuleError> {
        let needed = Self::bytes_needed(config)?;
        let memory = memory.get_mut(..needed).ok_or(RuleError::BlockTooSmall(needed))?;
        Ok(Self::lay_out(&mut Block::new(memory), config, 0, now))
    }

    pub(super) fn lay_out(
        block: &mut Block<'m>,
        config: &RuleConfig<'_>,
        spare: usize,
        now: i64,
    ) -> Self {
        let RuleConfig { pattern, timing, limits, .. } = config;
        let (now, accuracy) = (bounded(now), micros(timing.accuracy).min(LONGEST));
        let (code, sources) =
            (copy_into(block, pattern.code), copy_into(block, config.sources.as_bytes()));
        Self {
            pattern: place(block, || Pattern { code, plan: pattern.plan.clone() }),
            traits: Traits::of(pattern),
            condition: Filter(copy_into(block, config.condition.0)),
            attributes: Attributes(copy_into(block, config.attributes.0)),
            delay: micros(timing.delay),
            accuracy,
            late: timing.late,
            uncertain: timing.uncertain,
            feedback: config.feedback,
            seed: config.seed,
            mark: None,
            epoch: 0,
            now,
            stable: EARLIEST,
            frontier: EARLIEST,
            evaluated: (EARLIEST, 0),
            reach: accuracy,
            vagueness: Vagueness::NONE,
            gap: EARLIEST,
            is_stopped: false,
            sources: Sources::new(block, sources, micros(timing.silence), now),
            waiting: Waiting::new(block, limits.notifications),
            #[cfg(feature = "index")]
            fetched: 0,
            staged: List::EMPTY,
            state: State::new(block, pattern, limits),
            ready: List::EMPTY,
            buffer: Bytes::new(block, spare.max(limits.result_bytes as usize)),
            limits: *limits,
            finished: None,
            results: 0,
            counts: place(block, Counts::default),
        }
    }

    /// Tells it the time, without a word on what has arrived by then.
    #[inline]
    pub(super) fn look_at_clock(&mut self, now: i64) {
        self.now = self.now.max(bounded(now));
    }

    /// Tells it the time, and that it has been given all that has arrived. An earlier time than the
    /// last counts as that.
    #[inline]
    pub fn set_time(&mut self, now: i64) {
        self.look_at_clock(now);
        if self.sources.find_silent(self.now, self.counts) {
            self.note_gap();
        }
        self.stable = self.stable.max((self.now - self.delay).min(self.sources.mark()));
    }

    /// Says that nothing more will come. Time then runs on until every window and absence is over.
    pub fn finish(&mut self) {
        self.stable = NEVER;
    }

    /// Something that has happened by now may be missing.
    pub(super) fn note_gap(&mut self) {
        self.gap = self.gap.max(self.now);
    }

    /// The next result. It is given again until it is completed.
    #[inline]
    pub fn poll_result(&mut self) -> Option<Detection<'_>> {
        while self.finished.is_none() && !self.is_stopped {
            match self.ready.first() {
                Some(slot) => self.finish_match(slot),
                None if self.step(self.stable) => {}
                None => break,
            }
        }
        self.finished.as_ref().map(|finished| finished.read(&self.buffer))
    }

    /// Removes the result that `poll_result` gave.
    #[inline]
    pub fn complete_result(&mut self) {
        self.results += u64::from(self.finished.take().is_some());
    }

    /// Removes all the results that there are, and does not count them.
    #[cfg(feature = "transactions")]
    pub(super) fn drop_results(&mut self) {
        while self.poll_result().is_some() {
            self.finished = None;
        }
    }

    #[inline]
    fn has_results(&self) -> bool {
        self.finished.is_some() || !self.ready.is_empty()
    }

    /// When `set_time` has something to do, if nothing arrives. Ask when there is no result.
    #[inline]
    pub fn poll_timeout(&self) -> Option<i64> {
        let needed = self.next_time() + 2 * self.reach + 1;
        let is_awaited = !self.has_results() && needed <= self.sources.mark().max(self.stable);
        let due = if is_awaited { needed + self.delay } else { NEVER };
        Some(due.min(self.sources.next_silence()))
            .filter(|&due| due < 2 * FARTHEST && !self.is_stopped)
    }

    /// No result that is still to come has an earlier time, unless a notification is late.
    pub(super) fn promise(&self) -> i64 {
        self.stable.min(self.next_time() - 1)
    }

    /// The next report.
    pub fn poll_report(&mut self) -> Option<Report<'m>> {
        self.sources.poll().or_else(|| self.counts.poll())
    }

    #[inline]
    pub(super) fn has_reports(&self) -> bool {
        self.counts.has_news() || self.sources.has_news()
    }

    /// How often something has happened in all.
    pub fn count(&self, concern: Concern) -> u64 {
        self.counts.total(concern)
    }

    /// How many results have been completed.
    pub fn results(&self) -> u64 {
        self.results
    }

    /// How many keys have an unfinished match or a window.
    pub fn keys(&self) -> u32 {
        self.state.keys.len()
    }

    /// How many notifications it holds.
    pub fn notifications(&self) -> u32 {
        self.state.held.len()
    }
}
