//! Real brokers, joined by pipes in virtual time and driven only through the public interface.

#![cfg(all(feature = "parser", feature = "printer", feature = "merging", feature = "plugins"))]

mod faulty_line;
mod net;
mod node;
mod script;
mod seeds;
#[cfg(feature = "bus")]
mod shared_wire;

#[cfg(all(feature = "access", feature = "qos", feature = "topology", feature = "advertisements"))]
mod access;
mod acknowledgement;
#[cfg(feature = "advertisements")]
mod advertisements;
mod aliases;
mod bad_input;
#[cfg(feature = "bus")]
mod bus;
#[cfg(all(feature = "concepts", feature = "scopes"))]
mod concepts;
mod covering;
mod demand;
mod format;
mod framing;
mod functions;
mod later_versions;
#[cfg(feature = "tampering")]
mod leases;
mod links;
mod lossy;
#[cfg(all(feature = "management", feature = "access", feature = "qos"))]
#[cfg(all(feature = "topology", feature = "advertisements", feature = "names"))]
mod management;
mod merging;
mod model;
mod overload;
#[cfg(feature = "patterns")]
mod patterns;
mod plugins;
mod pools;
#[cfg(feature = "psk")]
mod psk;
#[cfg(feature = "qos")]
mod qos;
#[cfg(feature = "scopes")]
mod scopes;
#[cfg(all(feature = "sessions", feature = "topology", feature = "scopes"))]
mod sessions;
mod sleep;
mod slow_readers;
#[cfg(feature = "strategies")]
mod strategies;
#[cfg(all(feature = "streaks", feature = "qos"))]
mod streaks;
mod time;
#[cfg(all(feature = "topology", feature = "strategies", feature = "advertisements"))]
mod topology;
mod types;
