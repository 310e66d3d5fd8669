//! What a container needs of the program around it.

use super::class::Trigger;
use super::problem::Problem;
use crate::broker::Broker;
use crate::delivery::Cookie;
use crate::error::PublishError;
use crate::notification::{Attributes, Notification, Text};

const REASON_BYTES: usize = 96;

/// A component that joins a scope, or has left it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Member<'a> {
    /// It is the same for the two, and for no other member.
    pub id: u64,
    /// Its name.
    pub name: Text<'a>,
    /// Its attributes.
    pub attributes: Attributes<'a>,
}

/// Why a handler is called, and for whom.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Occasion<'a> {
    /// Why.
    pub trigger: Trigger,
    /// The component's struct, which is the handler's until it returns.
    pub state: *mut u8,
    /// The component's name.
    pub component: &'a str,
    /// The path of the scope that it owns, or empty.
    pub scope: &'a str,
    /// The port that has received or published, or empty.
    pub port: &'a str,
    /// What an in-port has received.
    pub notification: Option<&'a Notification<'a>>,
    /// Who joins, or has left.
    pub member: Option<&'a Member<'a>>,
    /// An out-port has values that the broker has not taken yet.
    pub is_behind: bool,
}

/// Whether a handler has aborted, and why.
#[derive(Default)]
pub struct Abort {
    pub(super) is_set: bool,
    reason: heapless::String<REASON_BYTES>,
}

impl Abort {
    /// Aborts. A long reason is cut.
    pub fn set(&mut self, reason: &str) {
        self.is_set = true;
        self.reason.clear();
        let _ = reason.chars().try_for_each(|character| self.reason.push(character));
    }

    /// The reason of the last abort.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

/// Lends a container its broker, and calls the program for it.
pub trait Runtime {
    /// Gives `body` the broker, unless that cannot be used now.
    fn with_broker(&mut self, body: &mut dyn FnMut(&mut Broker<'_>));

    /// The same for publishing. It may wait a while, and try again, if `attempt` finds the broker full.
    fn publishing(&mut self, attempt: &mut dyn FnMut(&mut Broker<'_>) -> Result<(), PublishError>) {
        self.with_broker(&mut |broker| _ = attempt(broker));
    }

    /// Calls a handler, which may use the broker but not the container.
    fn call(&mut self, callee: Cookie, occasion: &Occasion<'_>, abort: &mut Abort);

    /// Tells the program of a problem that no call of the container returns.
    fn report(&mut self, problem: &Problem<'_>);
}

/// Gives what `body` makes of the broker, unless that cannot be used now.
pub(super) fn with_broker<T>(
    runtime: &mut dyn Runtime,
    body: impl FnOnce(&mut Broker<'_>) -> T,
) -> Option<T> {
    let (mut body, mut result) = (Some(body), None);
    runtime.with_broker(&mut |broker| result = body.take().map(|body| body(broker)));
    result
}
