//! What is measured in a run.

use std::ops::{Index, IndexMut};

/// How a measure goes on in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Course {
    /// It adds up. A run gives what was added after the warm-up.
    Total,
    /// It has a value at each moment. A run gives the mean after the warm-up.
    Level,
    /// Only the whole run has one.
    Whole,
}

macro_rules! measures {
    ($($measure:ident, $name:literal, $course:ident, $meaning:literal;)*) => {
        /// A figure that each run gives.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Measure {
            $(#[doc = $meaning] $measure,)*
        }

        impl Measure {
            pub(crate) const ALL: [Self; [$($name),*].len()] = [$(Self::$measure),*];

            /// What scenarios, tables and files call it.
            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            pub(crate) fn meaning(self) -> &'static str {
                [$($meaning),*][self as usize]
            }

            pub(crate) fn course(self) -> Course {
                [$(Course::$course),*][self as usize]
            }
        }
    };
}

measures! {
    Published, "published", Total, "Notifications published";
    Refused, "refused", Total, "Notifications that a broker had no room or no link for";
    Delivered, "delivered", Total, "Deliveries to subscriptions";
    Owed, "owed", Whole, "Deliveries that the model demanded";
    Missed, "missed", Total, "Deliveries reported as missed";
    Excused, "excused", Whole, "Deliveries lost to an unstable path or an ending subscription";
    Safe, "safe", Total, "Reliable notifications that became safe";
    OwedToSessions, "owed_to_sessions", Whole, "Deliveries that the model demanded of sessions";
    Redelivered, "redelivered", Total, "Deliveries of sessions that were marked as repeats";
    Forwarded, "forwarded", Total, "Notifications sent over links between brokers";
    Updates, "updates", Total, "Changes of filters sent over links between brokers";
    SubscriptionUpdates, "subscription_updates", Total, "Subscriptions forwarded or withdrawn";
    AdvertisementUpdates, "advertisement_updates", Total, "Advertisements forwarded or withdrawn";
    ScopeMessages, "scope_messages", Total, "Messages about scopes between brokers";
    ScopeMessageShare, "scope_message_percent", Whole, "Scope messages in percent of them and updates";
    Bytes, "bytes", Total, "Bytes sent over links between brokers";
    Subscriptions, "subscriptions", Level, "Subscriptions of clients";
    Entries, "entries", Level, "Subscription entries of the average broker";
    MostEntries, "entries_max", Level, "Subscription entries of the fullest broker";
    AdvertisementEntries, "advertisement_entries", Level, "Advertisement entries of the average broker";
    ScopeEntries, "scope_entries", Level, "Scope entries of the average broker";
    ScopeEntryShare, "scope_entry_percent", Whole, "Scope entries in percent of all entries";
    LinkDowns, "link_downs", Total, "Times that a link between brokers stopped carrying";
    Repairs, "repairs", Total, "Times that a broker found a neighbor's filters wrong";
    Latency, "latency_ms", Whole, "Median milliseconds from publishing to delivery";
    TailLatency, "latency_p99_ms", Whole, "Milliseconds within which 99% of deliveries came";
    Acknowledgement, "ack_ms", Whole, "Median milliseconds until a subscription was in force";
    Violations, "violations", Whole, "Violations that the model found";
}

/// A value for each measure.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Figures([f64; Measure::ALL.len()]);

impl Index<Measure> for Figures {
    type Output = f64;
    fn index(&self, measure: Measure) -> &f64 {
        &self.0[measure as usize]
    }
}

impl IndexMut<Measure> for Figures {
    fn index_mut(&mut self, measure: Measure) -> &mut f64 {
        &mut self.0[measure as usize]
    }
}
