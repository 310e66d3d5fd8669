//! What a rule has to tell beside its results. Reports are made from counters, so none is lost.

use core::fmt;

use crate::notification::Text;

macro_rules! concerns {
    ($($variant:ident = $number:literal, $name:literal, $message:literal;)*) => {
        /// What a report is about. The numbers never change.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Concern {
            $(#[doc = $message] $variant = $number,)*
        }

        impl Concern {
            /// In the order of their numbers, from 1.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// A word for it, such as `late`.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What has happened, for a log.
            pub const fn message(self) -> &'static str {
                match self { $(Self::$variant => $message,)* }
            }
        }
    };
}

concerns! {
    Late = 1, "late", "a notification came after later ones had been evaluated: raise the delay";
    Early = 2, "early", "a notification's time is more than a minute ahead: check the clocks";
    Undecided = 3, "undecided", "the order of a notification is not decided by its time and accuracy";
    Withheld = 4, "withheld", "an uncertain result was dropped";
    Silent = 5, "silent", "a source is silent, so results are uncertain";
    Heard = 6, "heard", "a source that was silent is heard again";
    Keyless = 7, "keyless", "a notification lacks an attribute of the key, and was left out";
    Untimed = 8, "untimed", "this broker has no wall time, so it takes the time of arrival";
    Missed = 9, "missed", "a notification was lost on its way to the rule";
    Feedback = 10, "feedback", "the rule feeds itself: what it had caused was left out, which stops the loop";
    Stopped = 11, "stopped", "the rule feeds itself, and is stopped";
    LongChain = 12, "long_chain", "a result was not published, since 16 rules have led to it";
    Unpublished = 13, "unpublished", "a result was not published: it is too large, or finds no outbox or no room in a transaction";
    Undelivered = 14, "undelivered", "a result was not delivered: it is too large, or its reader too slow";
    Keys = 15, "keys", "the rule's limits.keys is reached: the oldest made way";
    Notifications = 16, "notifications", "the rule's limits.notifications is reached: the oldest made way";
    Matches = 17, "matches", "the rule's limits.matches is reached: the oldest made way";
    Bytes = 18, "bytes", "the rule's limits.bytes is reached: the oldest made way";
    ResultBytes = 19, "result_bytes", "a result is past limits.result_bytes or 1,024 attributes, and was dropped";
    Crowded = 20, "crowded", "a key holds too much to be dealt again, so a whole match was given up";
    Vetoed = 21, "vetoed", "the rule has vetoed a transaction: a notification gave no result, or that was not published";
    RolledBack = 22, "rolled_back", "a transaction of the rule's has rolled back, with its result";
}

/// News from a rule. It displays as a line for a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report<'a> {
    /// What has happened.
    pub concern: Concern,
    /// How often, since it was last reported.
    pub count: u64,
    /// The name of the source that is silent or heard again, or the cause of the latest rollback in
    /// words. Otherwise it is empty.
    pub source: Text<'a>,
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.concern.message())?;
        if !self.source.0.is_empty() {
            write!(f, ": {}", self.source)?;
        }
        match self.count {
            1 => Ok(()),
            count => write!(f, " ({count} times)"),
        }
    }
}

#[derive(Default)]
pub(super) struct Counts {
    totals: [u64; Concern::ALL.len()],
    told: [u64; Concern::ALL.len()],
    /// A bit for each concern with news.
    news: u32,
}

impl Counts {
    #[cold]
    pub(super) fn add(&mut self, concern: Concern, count: u64) {
        self.totals[concern as usize - 1] += count;
        self.news |=
            u32::from(!matches!(concern, Concern::Silent | Concern::Heard)) << (concern as u32 - 1);
    }

    pub(super) fn note(&mut self, concern: Concern) {
        self.add(concern, 1);
    }

    pub(super) fn total(&self, concern: Concern) -> u64 {
        self.totals[concern as usize - 1]
    }

    #[inline]
    pub(super) fn has_news(&self) -> bool {
        self.news != 0
    }

    /// Sources are not among these, since each is told by its name.
    pub(super) fn poll(&mut self) -> Option<Report<'static>> {
        let at = self.has_news().then(|| self.news.trailing_zeros() as usize)?;
        self.news &= self.news - 1;
        let count = self.totals[at] - core::mem::replace(&mut self.told[at], self.totals[at]);
        Some(Report { concern: Concern::ALL[at], count, source: Text(&[]) })
    }
}
