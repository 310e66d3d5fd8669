//! Makes the attributes of a result from a whole match or a window.

use super::Detector;
use super::tally::Tally;
use crate::encoding::{Writer, are_same, varint_size};
use crate::filter::{Filter, lookup};
use crate::memory::Bytes;
use crate::notification::{Attributes, MAX_ATTRIBUTES, Value};
use crate::pattern::config::Uncertain;
use crate::pattern::report::Concern;
use crate::pattern::reserved::{BOUNDS, Remarks, UNCERTAIN, is_reserved, pieces};
use crate::time::Duration;

/// A result of a pattern.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Detection<'a> {
    /// What it holds.
    pub attributes: Attributes<'a>,
    /// When it came about: the time of its last notification, or the end of its absence or window.
    pub time: i64,
    /// How far off that may be.
    pub accuracy: Duration,
    /// The marks of the rules that have led to its last notification.
    pub(in crate::pattern) rules: &'a [u8],
}

/// A result in the buffer: its attributes, and behind them its rules.
pub(super) struct Finished {
    attributes: usize,
    end: usize,
    time: i64,
    accuracy: i64,
}

impl Finished {
    #[inline]
    pub(super) fn read<'b>(&self, buffer: &'b Bytes<'_>) -> Detection<'b> {
        let (attributes, rules) = buffer.get(0..self.end).split_at(self.attributes);
        let accuracy = Duration::from_micros(self.accuracy as u64);
        Detection { attributes: Attributes(attributes), time: self.time, accuracy, rules }
    }
}

/// What a result is made of.
struct Origin {
    slot: u32,
    /// The pane whose tallies come before those of `slot`.
    front: Option<u32>,
    /// The start and the end of a window that steps.
    bounds: Option<[i64; 2]>,
    time: i64,
    accuracy: i64,
    is_uncertain: bool,
}

/// Attributes that are being written. A method that gives `None` has found no room.
struct Draft<'b> {
    buffer: &'b mut [u8],
    length: usize,
}

impl Draft<'_> {
    /// `write` is shown the attributes so far.
    #[inline]
    fn append(&mut self, write: impl FnOnce(Attributes<'_>, &mut Writer<'_>)) -> Option<()> {
        let (written, rest) = self.buffer.split_at_mut(self.length);
        let mut writer = Writer::new(rest);
        write(Attributes(written), &mut writer);
        self.length += writer.finish()?.len();
        Some(())
    }

    fn add(&mut self, name: &[u8], value: Value<'_>) -> Option<()> {
        self.append(|_, writer| write(name, Some(value), writer))
    }

    fn attributes(&self) -> Attributes<'_> {
        Attributes(&self.buffer[..self.length])
    }

    /// Removes the attribute of this name among those from byte `start` on.
    fn remove(&mut self, name: &[u8], mut start: usize) {
        let found =
            pieces(Attributes(&self.buffer[start..self.length])).find_map(|(other, bytes)| {
                let length = varint_size(other.len() as u64) + bytes.len();
                start += length;
                (other == name).then_some(start - length..start)
            });
        if let Some(range) = found {
            self.buffer.copy_within(range.end..self.length, range.start);
            self.length -= range.len();
        }
    }
}

fn write(name: &[u8], value: Option<Value<'_>>, writer: &mut Writer<'_>) {
    if let Some(value) = value {
        writer.prefixed(name);
        value.write(writer);
    }
}

impl Detector<'_> {
    /// Makes a result of the first match that is ready.
    #[inline]
    pub(super) fn finish_match(&mut self, slot: u32) {
        self.ready.remove(&mut self.state.matches, slot);
        let it = &self.state.matches[slot];
        let timed_by = if self.pattern.plan.trailing() == 0 { it.last } else { it.first };
        let has_gap = it.start <= self.gap && !self.traits.is_immediate;
        self.compose(&Origin {
            slot,
            front: None,
            bounds: None,
            time: self.evaluated.0,
            accuracy: self.state.held[timed_by].accuracy,
            is_uncertain: it.is_uncertain || has_gap,
        });
        self.state.free_match(slot);
    }

    /// Without an `end` of its own, the window ends with its last notification.
    pub(super) fn finish_window(&mut self, key: u32, start: i64, end: Option<i64>) {
        let it = &self.state.keys[key];
        let last = &self.state.held[self.state.matches[it.window.total].last];
        self.compose(&Origin {
            slot: it.window.total,
            front: it.matches.first().filter(|_| it.window.front > 0),
            bounds: end.map(|end| [start, end]),
            time: end.unwrap_or(last.time),
            accuracy: end.map_or(last.accuracy, |_| 0),
            is_uncertain: start <= it.window.doubt.max(self.gap),
        });
    }

    #[inline]
    fn compose(&mut self, origin: &Origin) {
        let mut buffer = core::mem::take(&mut self.buffer);
        let draft =
            &mut Draft { buffer: buffer.get_mut(0..self.limits.result_bytes as usize), length: 0 };
        match self.write_content(origin, draft) {
            Some(()) if !self.meets_conditions(origin.slot, draft.attributes()) => {}
            Some(()) if origin.is_uncertain && self.uncertain == Uncertain::Drop => {
                self.counts.note(Concern::Withheld);
            }
            written => {
                self.finished = written.and_then(|()| self.write_rest(origin, draft));
                if self.finished.is_none() {
                    self.counts.note(Concern::ResultBytes);
                }
            }
        }
        self.buffer = buffer;
    }

    /// A name stands for what the result has so far, or else for an attribute of the part that it
    /// starts with, or else for one of the last notification.
    fn find<'a>(&'a self, slot: u32, result: Attributes<'a>, name: &[u8]) -> Option<Value<'a>> {
        result.find(name).or_else(|| match self.pattern.plan.split(self.pattern.code, name) {
            Some((part, name)) => {
                let take = Some(self.state.takes.row(slot)[part]).filter(|take| take.count > 0)?;
                self.state.attributes(take.held).find(name)
            }
            // A function that had nothing to go by has no value, whatever else has its name.
            None if self.pattern.items().any(|it| it.function.is_some() && it.name == name) => None,
            None => self.state.attributes(self.state.matches[slot].last).find(name),
        })
    }

    #[inline]
    fn meets_conditions(&self, slot: u32, result: Attributes<'_>) -> bool {
        let having = self.pattern.plan.having;
        let holds = |filter| lookup::holds(filter, &|name| self.find(slot, result, name));
        (having.is_empty() || holds(self.pattern.filter(having)))
            && (matches!(self.condition.0, [a, b] if [*a, *b] == Filter::TRUE.0)
                || holds(self.condition))
    }

    #[inline]
    fn write_content(&self, origin: &Origin, draft: &mut Draft<'_>) -> Option<()> {
        let last = self.state.attributes(self.state.matches[origin.slot].last);
        draft.append(|_, writer| {
            self.pattern.key().for_each(|it| write(it, last.find(it), writer))
        })?;
        if let Some([start, end]) = origin.bounds {
            draft.add(BOUNDS[0], Value::Integer(start - self.epoch))?;
            draft.add(BOUNDS[1], Value::Integer(end - self.epoch))?;
        }
        if !self.pattern.plan.items.is_empty() {
            return self.write_items(origin, draft);
        }
        let parts = draft.length;
        draft.append(|_, writer| self.write_parts(origin.slot, writer))?;
        // The last notification may be the result of another window.
        if origin.bounds.is_some() {
            BOUNDS.into_iter().for_each(|name| draft.remove(name, parts));
        }
        Some(())
    }

    #[inline]
    fn write_parts(&self, slot: u32, writer: &mut Writer<'_>) {
        let takes = self.pattern.plan.parts.iter().zip(self.state.takes.row(slot));
        for (part, take) in takes.filter(|(_, take)| take.count > 0) {
            let prefix = part.name.of(self.pattern.code);
            for (name, bytes) in pieces(self.state.attributes(take.held)) {
                if is_reserved(name) || self.pattern.key().any(|it| are_same(it, name)) {
                    continue;
                } else if prefix.is_empty() {
                    writer.varint(name.len() as u64);
                } else {
                    writer.varint((prefix.len() + 1 + name.len()) as u64);
                    prefix.iter().for_each(|&byte| writer.byte(byte));
                    writer.byte(b'.');
                }
                writer.bytes(bytes);
            }
        }
    }

    fn write_items(&self, origin: &Origin, draft: &mut Draft<'_>) -> Option<()> {
        let Origin { slot, front, .. } = *origin;
        let mut column = 0;
        self.pattern.items().try_for_each(|item| {
            let tally = item.function.map(|function| {
                let of = |slot| self.state.tallies.row(slot)[column];
                front.map_or(Tally::EMPTY, of).join(of(slot), function).value(function)
            });
            column += usize::from(tally.is_some());
            if self.pattern.key().any(|name| name == item.name) {
                return Some(());
            }
            draft.append(|result, writer| {
                let computed =
                    || lookup::value(item.argument, &|name| self.find(slot, result, name));
                write(item.name, tally.unwrap_or_else(computed), writer);
            })
        })
    }

    #[inline]
    fn write_rest(&self, origin: &Origin, draft: &mut Draft<'_>) -> Option<Finished> {
        if !self.attributes.0.is_empty() {
            pieces(self.attributes).for_each(|(name, _)| draft.remove(name, 0));
            draft.append(|_, writer| writer.bytes(self.attributes.0))?;
        }
        if origin.is_uncertain {
            draft.add(UNCERTAIN.as_bytes(), Value::Boolean(true))?;
        }
        // Each takes two bytes at least.
        if draft.length > 2 * MAX_ATTRIBUTES && pieces(draft.attributes()).count() > MAX_ATTRIBUTES
        {
            return None;
        }
        let (attributes, last) = (draft.length, self.state.matches[origin.slot].last);
        if self.state.held[last].is_derived {
            draft
                .append(|_, writer| writer.bytes(Remarks::of(self.state.attributes(last)).rules))?;
        }
        Some(Finished {
            attributes,
            end: draft.length,
            time: origin.time,
            accuracy: origin.accuracy,
        })
    }
}
