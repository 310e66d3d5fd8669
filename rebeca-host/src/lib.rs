//! Runs a Rebeca broker on a Unix host: sockets, TLS, serial ports, an event loop, redialing, a store,
//! and a configuration file.
//!
//! ```
//! use std::time::Duration;
//!
//! use rebeca_core::{Attribute, Filter, Role, SubscribeOptions};
//! use rebeca_host::{Driver, Node, Settings};
//!
//! let wait = Some(Duration::from_secs(10));
//! let broker = Node::start(&Settings::new(Role::Transit), Driver::Threads, ())?;
//! let url = broker.listen(&"tcp://127.0.0.1:0".parse()?)?;
//!
//! let mut options = SubscribeOptions::default();
//! options.own_queue = true;
//! let hot = broker.subscribe(Filter::parse("temp > 30", &mut [0; 64])?, options)?;
//!
//! let sensor = Node::start(&Settings::new(Role::Leaf), Driver::Threads, ())?;
//! sensor.wait_connected(sensor.connect(&[url])?, wait)?;
//! sensor.publish([Attribute::new("temp", 31)], b"hot", wait)?;
//!
//! let payload = broker.receive(hot, wait, |delivery| Some(delivery.notification.payload.to_vec()))?;
//! assert_eq!(payload.unwrap(), b"hot");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! It is a guest in the process: it installs no signal handler and raises no signal, its threads
//! block all signals, its descriptors close on exec, and after `fork` an inherited node only fails.
//!
//! A call that waits takes its timeout last, or before its closure.
//!
//! # What is promised
//!
//! A later version keeps all that these pages show, and the feature `tls`. It may add items, fields,
//! variants, and methods of traits that have a default. Not promised are whatever is `#[doc(hidden)]`,
//! which serves Rebeca's own crates, and the words of errors and notices.

#![warn(missing_debug_implementations, unnameable_types, unreachable_pub)]
#![warn(clippy::exhaustive_enums, clippy::exhaustive_structs)]

mod error;
mod guest;
mod mapped;
mod url;

mod config_file;
mod notice;
mod settings;
mod tls_settings;
mod watched;

mod key_file;

mod strangers;
mod transport;

mod connection;
mod dial;
mod gate;
mod listener;
mod metrics;
mod pace;
mod rules;
mod spare;
mod status;
mod store;

mod network;

mod dispatch;
mod flush;
mod handle;
mod logbook;
mod node;
mod session;
mod shared;
mod wall_offset;

#[doc(hidden)]
#[allow(missing_debug_implementations)]
pub mod survey;

pub use dispatch::Handler;
pub use error::{Error, Refused};
pub use handle::{DialId, Handle};
pub use logbook::{LogLevel, Logbook};
pub use metrics::MetricsUrl;
pub use node::{Driver, Node};
pub use notice::Notice;
#[doc(hidden)]
pub use notice::{is_printable, printable};
#[doc(inline)]
pub use rebeca_store::{Error as StoreError, ErrorKind as StoreErrorKind};
#[doc(hidden)]
pub use rebeca_toml::DeploymentFile;
#[doc(inline)]
pub use rebeca_toml::{
    AccessSettings, ConfigError, OwnedComponent, RuleSettings, ScopeSettings, Secret, Vocabulary,
};
pub use settings::Settings;
pub use tls_settings::TlsSettings;
pub use url::{DEFAULT_PORT, Url, UrlError};
