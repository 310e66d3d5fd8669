//! Taking a notification in: its parts, its key, its time, and room for it.

use super::list::Link;
use super::state::Held;
use super::vagueness::Vagueness;
use super::{Detector, NEVER, bounded};
use crate::memory::{Blob, NIL, mix};
use crate::notification::{Attributes, Value, mix_value};
use crate::pattern::compiled::Parts;
use crate::pattern::config::{Feedback, Late};
use crate::pattern::report::Concern;
use crate::pattern::reserved::Remarks;

/// A notification that is further ahead of the clock would take up room for too long.
const MOST_AHEAD: i64 = 60_000_000;
/// A notification's own accuracy holds the others up by no more than twice this.
const MOST_REACH: i64 = 10_000_000;

impl<'m> Detector<'m> {
    /// Takes a notification that was published at `time`. Those of one `publisher` have the order
    /// of their times, whatever their accuracy.
    ///
    /// False if it has no room until its results are taken. Push the same one again then.
    #[must_use]
    #[inline]
    pub fn push(&mut self, attributes: Attributes<'_>, time: i64, publisher: u64) -> bool {
        let remarks = Remarks::of(attributes);
        let time = bounded(time) - remarks.age;
        if let Some(source) = remarks.heartbeat {
            self.hear(source, time);
            return true;
        }
        let parts = self.parts_of(attributes);
        if parts == 0
            || self.is_stopped
            || !remarks.rules.is_empty() && self.is_own(remarks.rules, parts)
        {
            return true;
        }
        let Some(hash) = self.hash_key(attributes) else {
            self.counts.note(Concern::Keyless);
            return true;
        };
        let attributes = match self.store(attributes) {
            Ok(blob) => blob,
            Err(is_given_up) => return is_given_up,
        };
        let (accuracy, is_derived) =
            (remarks.accuracy.unwrap_or(self.accuracy), !remarks.rules.is_empty());
        let mut held = Held {
            attributes,
            time,
            accuracy,
            due: NEVER,
            // The results of a rule have their times from many clocks.
            clock: if is_derived && accuracy > 0 { mix(publisher, time as u64) } else { publisher },
            key: hash,
            users: 1,
            owner: NIL,
            in_time: Link::NONE,
            in_key: Link::NONE,
            parts,
            is_timed: false,
            is_doubtful: remarks.is_uncertain,
            is_derived,
        };
        if !self.traits.is_immediate && !self.place_in_time(&mut held) {
            self.state.heap.free(held.attributes);
            return true;
        }
        let time = held.time;
        if let Ok(slot) = self.state.held.insert(held) {
            self.waiting.push(&mut self.state.held, slot, time);
        }
        true
    }

    fn hear(&mut self, source: Value<'_>, mark: i64) {
        if let Value::Text(name) = source
            && self.sources.hear(name.0, mark, self.now)
        {
            self.counts.note(Concern::Heard);
            self.note_gap();
        }
    }

    #[inline]
    fn parts_of(&self, attributes: Attributes<'_>) -> Parts {
        let passes = |piece| Parts::from(self.pattern.filter(piece).matches(attributes));
        self.pattern.plan.parts.iter().rfold(0, |parts, part| parts << 1 | passes(part.alone))
    }

    /// Whether this rule has led to a notification. One that could only end matches makes no loop.
    fn is_own(&mut self, rules: &[u8], parts: Parts) -> bool {
        let is_own =
            self.mark.is_some_and(|mark| rules.split(|&byte| byte == b' ').any(|it| it == mark));
        if is_own && parts & !self.pattern.plan.negated != 0 && !self.is_stopped {
            self.is_stopped = self.feedback == Feedback::Stop;
            self.counts.note(if self.is_stopped { Concern::Stopped } else { Concern::Feedback });
        }
        is_own
    }

    #[inline]
    fn hash_key(&self, attributes: Attributes<'_>) -> Option<u32> {
        let hash = self.pattern.key().try_fold(self.seed, |hash, name| {
            let value =
                attributes.find(name).filter(|it| !it.is_nan() && !matches!(it, Value::Opaque))?;
            Some(mix_value(hash, Some(value)))
        });
        hash.map(|hash| hash as u32)
    }

    /// Copies attributes in, and sees to a free slot. The error says whether they never will fit.
    #[inline]
    fn store(&mut self, attributes: Attributes<'_>) -> Result<Blob<'m>, bool> {
        loop {
            let limit = match self.state.held.is_full() {
                true => Concern::Notifications,
                false => match self.state.heap.store(attributes.0) {
                    Some(blob) => return Ok(blob),
                    None => Concern::Bytes,
                },
            };
            self.make_room(limit, attributes.size())?;
        }
    }

    /// Where half of all wait, the oldest of those is evaluated before its time. That loses nothing
    /// unless an earlier one is still to come, which is then late.
    #[cold]
    fn make_room(&mut self, limit: Concern, length: usize) -> Result<(), bool> {
        if self.has_results() {
            return Err(false);
        } else if self.step(self.stable) {
            return Ok(());
        }
        self.counts.note(limit);
        let is_hopeless = length > self.limits.bytes as usize / 2;
        let is_crowded = self.waiting.len() >= self.state.held.len().div_ceil(2);
        if !is_hopeless && (!is_crowded && self.evict() || self.step(NEVER) || self.evict()) {
            return Ok(());
        }
        self.note_gap();
        Err(true)
    }

    /// Applies the policy for what is late or early. False if the notification is dropped.
    #[inline]
    fn place_in_time(&mut self, held: &mut Held<'_>) -> bool {
        let margin = held.accuracy.min(self.accuracy.max(MOST_REACH));
        if held.time < self.frontier || held.time - margin > self.now + MOST_AHEAD {
            let is_late = held.time < self.frontier;
            self.counts.note(if is_late { Concern::Late } else { Concern::Early });
            held.time = if is_late { self.frontier } else { self.now.max(self.frontier) };
            held.is_doubtful = true;
            return self.late == Late::Accept;
        }
        if self.reach > self.accuracy {
            self.narrow_reach();
        }
        // What it overlaps has been evaluated already, or will be without a look at it.
        let (evaluated, clock) = self.evaluated;
        let overlaps = held.time - held.accuracy - self.reach <= evaluated && held.clock != clock;
        if margin > self.accuracy {
            let span = self.pattern.plan.span().unwrap_or(0);
            self.vagueness.add(margin, held.time + span + 2 * margin);
            self.reach = self.reach.max(margin);
        }
        if overlaps || held.accuracy > self.reach {
            held.is_doubtful = true;
            self.counts.note(Concern::Undecided);
        }
        true
    }

    #[inline(never)]
    fn narrow_reach(&mut self) {
        if self.state.held.len() == 0 {
            self.vagueness = Vagueness::NONE;
        }
        self.reach = self.accuracy.max(self.vagueness.worst_from(self.evaluated.0));
    }
}
