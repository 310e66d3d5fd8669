//! Deals a key's notifications to its matches, as the consumption mode says.

use core::iter::successors;

use super::{Detector, NEVER};
use crate::filter::lookup;
use crate::memory::NIL;
use crate::pattern::compiled::{Consumption, Parts, each};
use crate::pattern::report::Concern;

/// Dealing again offers each notification of a key to each of its matches, and may be due as often as
/// notifications come. This bounds the product of the two.
const MOST_OFFERS: usize = 100_000;

impl Detector<'_> {
    /// The first moment at which a match that this notification starts is over.
    #[inline]
    fn due(&self, held: u32) -> i64 {
        self.pattern.plan.within.map_or(NEVER, |within| self.state.held[held].time + within + 1)
    }

    #[inline]
    pub(super) fn add_to_matches(&mut self, key: u32, held: u32) {
        if self.reach > 0
            && let Some(oldest) = self.state.keys[key].matches.first()
        {
            let it = &self.state.held[held];
            if it.time + it.accuracy + self.reach >= self.due(self.state.matches[oldest].first) {
                self.doubt(held);
            }
        }
        if self.traits.keeps_history {
            self.state.retain(held);
            self.state.keys[key].history.push(&mut self.state.held, held);
            self.state.start_timer(held, self.due(held));
        }
        self.deal(key, held);
    }

    /// Calls `visit` for the matches that a key has now, until it says true. It may remove the one
    /// that it is given, or add one behind that.
    #[inline]
    fn any_match(&mut self, key: u32, mut visit: impl FnMut(&mut Self, u32) -> bool) -> bool {
        let mut next = self.state.keys[key].matches.first();
        while let Some(slot) = next {
            next = self.state.matches[slot].link.next();
            if visit(self, slot) {
                return true;
            }
        }
        false
    }

    fn each_match(&mut self, key: u32, mut visit: impl FnMut(&mut Self, u32)) {
        self.any_match(key, |it, slot| {
            visit(it, slot);
            false
        });
    }

    #[inline]
    fn deal(&mut self, key: u32, held: u32) {
        let (parts, negated) = (self.state.held[held].parts, self.pattern.plan.negated);
        let wanted = parts & self.state.keys[key].wanted;
        if self.state.held[held].is_doubtful {
            self.each_match(key, |it, slot| it.state.matches[slot].is_uncertain = true);
        }
        if wanted & negated != 0 {
            self.each_match(key, |it, slot| {
                if it.part_for(slot, it.state.matches[slot].open & negated, held).is_some() {
                    it.consume(key, slot);
                    it.state.remove_match(key, slot);
                }
            });
        }
        let offer = |it: &mut Self, slot: u32, parts: Parts| {
            let part = it.part_for(slot, parts & !negated, held);
            part.map(|part| it.take_and_conclude(key, slot, part, held)).is_some()
        };
        let offer_open = |it: &mut Self, slot: u32| offer(it, slot, it.state.matches[slot].open);
        let is_wanted = wanted & !negated != 0;
        let starts = match self.pattern.plan.consumption {
            Consumption::Chronicle => !(is_wanted && self.any_match(key, offer_open)),
            Consumption::Continuous if is_wanted => {
                self.each_match(key, |it, slot| _ = offer_open(it, slot));
                true
            }
            Consumption::Continuous => true,
            Consumption::Cumulative => !self.any_match(key, |it, slot| {
                _ = offer_open(it, slot) || offer(it, slot, it.state.matches[slot].reached);
                true
            }),
            Consumption::Recent => return self.deal_to_recent(key, held),
        };
        if starts && let Some(slot) = self.start(key, held) {
            self.conclude(key, slot);
        }
    }

    /// The first of `parts` that can take a notification in a match, or for `NIL` in a new one.
    #[inline]
    fn part_for(&self, slot: u32, parts: Parts, held: u32) -> Option<usize> {
        let mut parts = each(parts & self.state.held[held].parts);
        match self.pattern.plan.bound {
            0 => parts.next(),
            _ => parts.find(|&part| self.fits(slot, part, held)),
        }
    }

    /// Whether the conditions between parts hold that can be judged once `part` has a notification.
    fn fits(&self, slot: u32, part: usize, held: u32) -> bool {
        let (plan, state) = (&self.pattern.plan, &self.state);
        let takes = if slot == NIL { &[] } else { state.takes.row(slot) };
        let taken = |part: usize| takes.get(part).filter(|it| it.count > 0).map(|it| it.held);
        let is_met = |judged: usize, own: u32| {
            let of =
                |other| if other == part && judged != part { Some(held) } else { taken(other) };
            each(plan.parts[judged].awaits).any(|other| of(other).is_none())
                || lookup::holds(self.pattern.filter(plan.parts[judged].filter), &|name| match plan
                    .split(self.pattern.code, name)
                {
                    Some((other, name)) => state.attributes(of(other)?).find(name),
                    None => state.attributes(own).find(name),
                })
        };
        let mut awaiting = each(plan.awaiting).filter(|&it| plan.parts[it].awaits >> part & 1 == 1);
        (plan.bound >> part & 1 == 0 || is_met(part, held))
            && awaiting.all(|other| taken(other).is_none_or(|own| is_met(other, own)))
    }

    #[inline]
    fn start(&mut self, key: u32, held: u32) -> Option<u32> {
        let (initial, time) = (self.traits.initial, self.state.held[held].time);
        let part = self.part_for(NIL, initial, held)?;
        let Some(slot) = self.state.add_match(time, held, initial) else {
            self.counts.note(Concern::Matches);
            return None;
        };
        self.state.keys[key].matches.push(&mut self.state.matches, slot);
        // What came during an earlier match has gone with that.
        while self.pattern.plan.consumption == Consumption::Cumulative
            && let Some(earlier) = self.state.keys[key].history.first().filter(|&it| it != held)
        {
            self.state.forget(key, earlier);
        }
        self.state.start_timer(held, self.due(held));
        self.take(key, slot, part, held);
        Some(slot)
    }

    #[inline]
    fn take(&mut self, key: u32, slot: u32, part: usize, held: u32) {
        let count = self.state.put(slot, part, held);
        self.state.count_in(self.pattern, slot, 1 << part, held);
        let (it, taken) = (&mut self.state.matches[slot], &mut self.state.held[held]);
        (it.last, it.taken, taken.owner) = (held, it.taken.saturating_add(1), slot);
        it.is_uncertain |= taken.is_doubtful;
        if count == u32::from(self.pattern.plan.parts[part].times) {
            it.done |= 1 << part;
            (it.open, it.is_whole) = self.pattern.plan.progress(it.done);
            it.reached |= it.open;
        }
        self.state.keys[key].wanted |= it.open;
    }

    #[inline]
    fn take_and_conclude(&mut self, key: u32, slot: u32, part: usize, held: u32) {
        self.take(key, slot, part, held);
        self.conclude(key, slot);
    }

    /// A whole match that is still open waits for its absences.
    #[inline]
    fn conclude(&mut self, key: u32, slot: u32) {
        if self.state.matches[slot].open == 0 {
            self.make_ready(key, slot);
        }
    }

    #[inline]
    fn make_ready(&mut self, key: u32, slot: u32) {
        self.consume(key, slot);
        self.state.keys[key].matches.remove(&mut self.state.matches, slot);
        self.ready.push(&mut self.state.matches, slot);
    }

    /// Takes the notifications of a match out of the history.
    #[inline]
    fn consume(&mut self, key: u32, slot: u32) {
        let it = &self.state.matches[slot];
        let (mut next, mut left) = (Some(it.first).filter(|_| self.traits.keeps_history), it.taken);
        while let Some(held) = next.filter(|_| left > 0) {
            next = self.state.held[held].in_key.next();
            if self.state.held[held].owner == slot {
                self.state.forget(key, held);
                left -= 1;
            }
        }
    }

    /// Matches stay as they are, and copies of them take the notification. Of all that are open to
    /// the same, only the one stays that has moved last or, of those, has started last.
    fn deal_to_recent(&mut self, key: u32, held: u32) {
        self.each_match(key, |it, slot| {
            let open = it.state.matches[slot].open & !it.pattern.plan.negated;
            let Some(part) = it.part_for(slot, open, held) else { return };
            let Some(copy) = it.state.copy_match(key, slot) else { return };
            it.take(key, copy, part, held);
            it.state.matches[copy].is_fresh = true;
        });
        if let Some(slot) = self.start(key, held) {
            self.state.matches[slot].is_fresh = true;
        }
        self.each_match(key, |it, slot| {
            if it.is_superseded(key, slot) {
                it.state.remove_match(key, slot);
            }
        });
        self.each_match(key, |it, slot| {
            it.state.matches[slot].is_fresh = false;
            it.conclude(key, slot);
        });
    }

    fn is_superseded(&self, key: u32, slot: u32) -> bool {
        let (matches, takes, it) =
            (&self.state.matches, &self.state.takes, &self.state.matches[slot]);
        let first = if it.is_fresh { it.link.next() } else { self.state.keys[key].matches.first() };
        successors(first, |&other| matches[other].link.next()).any(|other| {
            matches[other].is_fresh
                && matches[other].open == it.open
                && each(it.open)
                    .all(|part| takes.row(other)[part].count == takes.row(slot)[part].count)
        })
    }

    /// Ends the matches that a notification has started.
    pub(super) fn end_matches(&mut self, key: u32, held: u32, is_evicted: bool) {
        let mut deals_anew = false;
        while let Some(slot) = self.state.keys[key].matches.first()
            && self.state.matches[slot].first == held
        {
            if !is_evicted
                && let Some(next) = self.state.keys[key].staged.first()
                && self.state.held[next].time - 2 * self.reach < self.state.held[held].due
            {
                self.doubt(next);
                self.state.matches[slot].is_uncertain = true;
            }
            let it = &self.state.matches[slot];
            if is_evicted {
                self.consume(key, slot);
            } else if it.is_whole {
                self.make_ready(key, slot);
                continue;
            } else if self.traits.keeps_history
                && (it.taken > 1 || self.pattern.plan.consumption == Consumption::Cumulative)
            {
                deals_anew = !self.is_crowded(key);
                if !deals_anew {
                    self.counts.note(Concern::Crowded);
                    self.consume(key, slot);
                }
            }
            self.state.remove_match(key, slot);
        }
        if self.state.keys[key].history.first() == Some(held) {
            self.state.forget(key, held);
            if deals_anew {
                self.deal_anew(key);
            }
        }
    }

    /// Each match holds a notification at least, so neither list has to be walked far.
    fn is_crowded(&self, key: u32) -> bool {
        let (it, state) = (&self.state.keys[key], &self.state);
        let matches = successors(it.matches.first(), |&slot| state.matches[slot].link.next());
        let count = matches.take(const { MOST_OFFERS.isqrt() + 1 }).count().max(1);
        let mut history = successors(it.history.first(), |&held| state.held[held].in_key.next());
        history.nth(MOST_OFFERS / count).is_some()
    }

    /// The rest of a match that has run out of time may yet belong to another.
    fn deal_anew(&mut self, key: u32) {
        self.each_match(key, |it, slot| it.state.remove_match(key, slot));
        let mut next = self.state.keys[key].history.first();
        while let Some(held) = next {
            next = self.state.held[held].in_key.next();
            self.state.held[held].owner = NIL;
            self.state.retain(held);
            self.deal(key, held);
            self.state.release(held);
        }
    }
}
