//! Runs real brokers in virtual time, over links with faults, and has an independent model check
//! what they deliver. `docs/reference/simulator.md` describes scenarios and the model.
//!
//! ```
//! use rebeca_sim::{Measure, Scenario};
//!
//! let text = "
//!     brokers.count = 5
//!     clients.sensors = { count = 3, rate = 2 }
//!     clients.monitors = { count = 4, subscriptions = 1 }
//! ";
//! for run in Scenario::parse("example", text, &[])?.runs() {
//!     let outcome = run.execute()?;
//!     assert!(outcome.violations().is_empty());
//!     assert!(outcome.figure(Measure::Owed) > 1000.0);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A later version keeps all that these pages show, and may add to it. The figures that a seed gives,
//! and the words of reports and errors, are not promised.

#![deny(unsafe_code)]
#![warn(missing_debug_implementations, unnameable_types, unreachable_pub)]
#![warn(clippy::exhaustive_enums, clippy::exhaustive_structs)]

mod measure;
mod random;
mod time;
mod workload;

mod model;
mod observation;

mod recorder;
mod report;
mod run;
mod scenario;
mod world;

#[cfg(test)]
mod planted;

pub use measure::Measure;
pub use model::{Rule, Violation};
pub use rebeca_toml::ConfigError;
pub use report::Report;
pub use run::{Outcome, Run, RunError};
pub use scenario::Scenario;
