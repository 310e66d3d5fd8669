//! Follows a recording's marks, and tells the user what it lacks.

use std::fmt::Display;

use crate::input::feed::Feed;
use crate::json_form::{Mark, RECORDING_VERSION};
use crate::message::{Result, counted};

/// Further losses are only summed up.
const MAX_TOLD: u64 = 10;

#[derive(Default)]
pub(super) struct Marks {
    is_open: bool,
    missed: u64,
    /// The marks of misses and gaps.
    losses: u64,
}

impl Marks {
    /// The mark is at the start of the feed's window.
    pub(super) fn follow(&mut self, mark: Mark, feed: &Feed) -> Result<()> {
        match mark {
            Mark::Start { version, .. } if version > RECORDING_VERSION => {
                return Err(feed.source.place(0).error(format_args!(
                    "the recording has format {version}, and this version reads up to \
                     {RECORDING_VERSION}; use a later rebeca"
                )));
            }
            Mark::Start { .. } => {
                self.expect_closed(feed);
                self.is_open = true;
            }
            Mark::Missed { count } => {
                self.missed = self.missed.saturating_add(count);
                let count = counted(count, "notification");
                self.tell_loss(feed, format_args!("the recorder missed up to {count}"));
            }
            Mark::Gap { reason } => {
                self.tell_loss(feed, format_args!("there may be a gap: {reason}"))
            }
            Mark::End { .. } => self.is_open = false,
            Mark::Unknown => {}
        }
        Ok(())
    }

    pub(super) fn finish(self, feed: &Feed) {
        self.expect_closed(feed);
        if self.losses > MAX_TOLD {
            let (losses, missed) = (self.losses, counted(self.missed, "notification"));
            warn(
                feed,
                format_args!("in all there are {losses} such places, with up to {missed} missed"),
            );
        }
    }

    fn tell_loss(&mut self, feed: &Feed, what: impl Display) {
        self.losses += 1;
        if self.losses <= MAX_TOLD {
            warn(feed, what);
        }
    }

    fn expect_closed(&self, feed: &Feed) {
        if self.is_open {
            warn(feed, "the recording has no end: it is still being written, or was cut short");
        }
    }
}

fn warn(feed: &Feed, what: impl Display) {
    (feed.warn)(feed.source.place(0).error(what));
}
