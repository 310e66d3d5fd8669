//! What users plug in at run time: engines, sinks and filter functions.
//!
//! Built-in engines and sinks, such as routing and flow control, are called directly by the broker.

#[cfg_attr(not(feature = "plugins"), path = "no_plugins.rs")]
mod plugins;

pub(crate) use plugins::Pipeline;
#[cfg(feature = "plugins")]
pub use plugins::{
    ContextError, Engine, Function, INSERTED_LANE, Neighbor, Plugin, PluginContext, PluginCounters,
    Sink, SinkState, Verdict,
};
#[cfg(feature = "plugins")]
pub(crate) use plugins::{Deferral, Moment, Outcome, Place};
