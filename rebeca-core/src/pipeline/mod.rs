//! The stages that a notification passes: the sinks of the link that it came from, the engines,
//! routing, and the sinks of each link that it goes to.
//!
//! Built-in engines and sinks, such as routing and flow control, are called directly by the broker.
//! This module holds those that are plugged at run time.

#[cfg_attr(not(feature = "plugins"), path = "no_plugins.rs")]
mod plugins;

pub(crate) use plugins::Pipeline;
#[cfg(feature = "plugins")]
pub use plugins::{Context, Engine, Plugin, Sink, Verdict};

use crate::link::LinkId;

/// A stretch of the way that plugins see in one go.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "plugins"), expect(dead_code))]
pub(crate) enum Passage {
    /// The sinks of this link, if it came from one, then the engines.
    Inbound(Option<LinkId>),
    Outbound(LinkId),
}

#[cfg_attr(not(feature = "plugins"), expect(dead_code))]
pub(crate) enum Outcome {
    Unchanged,
    Dropped,
    /// `Pipeline::replacement` goes on in its place.
    Replaced,
}
