//! Composite events, and rules that act on them. `docs/reference/patterns.md` has the language.
//!
//! A [`Pattern`] says what to look for. A [`Detector`] finds it among the notifications that it is
//! given. A [`Rule`] is a detector at a broker: it subscribes, and publishes or delivers the results.
//!
//! ```
//! use rebeca_core::pattern::{Detector, Pattern, RuleConfig, RuleLimits};
//! use rebeca_core::{Attribute, Attributes};
//!
//! let text = "open(kind = 'door') THEN NOT badge(kind = 'badge') WITHIN 30s BY door";
//! let code = &mut [0; 256];
//! let pattern = Pattern::parse(text, code)?;
//! let config = RuleConfig::new(&pattern, RuleLimits::DEVICE);
//! let mut memory = Box::new_uninit_slice(Detector::bytes_needed(&config)?);
//! let mut detector = Detector::new(&mut memory, &config, 0)?;
//!
//! let opened = [Attribute::new("kind", "door"), Attribute::new("door", 7)];
//! assert!(detector.push(Attributes::encode(opened, &mut [0; 64])?, 0, 1));
//! detector.set_time(31_000_000);
//! assert_eq!(detector.poll_result().unwrap().attributes.get("door"), Some(7.into()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod reserved;

mod compiled;
mod parser;

mod config;
mod report;

mod detector;

mod clock;
mod interest;
mod rule;

pub use compiled::{MAX_PARTS, Pattern};
pub use config::{Feedback, Late, RuleConfig, RuleError, RuleLimits, Timing, Uncertain};
pub use detector::{Detection, Detector};
pub use report::{Concern, Report};
pub use reserved::{ACCURACY, AGE, HEARTBEAT, RULES, UNCERTAIN};
#[cfg(feature = "transactions")]
pub use rule::RuleSession;
pub use rule::{MAX_CHAIN, Rule};
