//! What the model can find wrong.

use std::fmt;

use crate::time::{Micros, Seconds};

/// How many violations of a run are kept. The rest are counted.
const KEPT: usize = 10;

/// A promise of the brokers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    /// What is delivered was published, just so.
    Published,
    /// It matches a subscription that has not ended.
    Matching,
    /// It may leave each scope that only its publisher is in, and enter each that only its subscriber is in.
    Visible,
    /// It comes at most once.
    Once,
    /// It comes in its publisher's order.
    Ordered,
    /// What is owed arrives, or is reported as missed.
    Complete,
    /// A session delivers what is safe, and again whatever is not acknowledged.
    Durable,
    /// What a session delivers again is marked so.
    Marked,
    /// Reliable notifications and acknowledgements become safe, and leave the queues.
    Safe,
    /// A session opens, and stays with its subscriber.
    Held,
    /// A subscription comes into force.
    Acknowledged,
    /// A component gets into its scopes.
    Admitted,
    /// Brokers that can reach each other are linked, and stay so without a fault.
    Connected,
    /// No notification circles.
    Acyclic,
    /// The links that carry are the cheapest that join the brokers.
    Cheapest,
    /// Tables are empty once every subscription has ended.
    Tidy,
    /// A broker does not panic, get stuck or work without end.
    Running,
}

/// A broken promise.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// Which one.
    pub rule: Rule,
    time: Micros,
    what: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rule = format!("{:?}", self.rule).to_lowercase();
        write!(f, "rule \"{rule}\" at {}: {}", Seconds(self.time), self.what)
    }
}

#[derive(Default)]
pub(crate) struct Violations {
    pub(crate) first: Vec<Violation>,
    pub(crate) count: u64,
}

impl Violations {
    pub(crate) fn add(&mut self, rule: Rule, time: Micros, what: fmt::Arguments<'_>) {
        self.count += 1;
        if self.first.len() < KEPT {
            self.first.push(Violation { rule, time, what: what.to_string() });
        }
    }
}
