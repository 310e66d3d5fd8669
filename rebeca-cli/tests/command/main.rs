//! Runs the `rebeca` command as a user does, with real sockets on loopback.

mod access;
mod bench;
mod broker;
mod compile;
mod concepts;
mod durable;
mod explain;
mod matching;
mod network;
mod patterns;
mod process;
mod psk;
mod publish;
mod qos;
mod recording;
mod relay;
mod routing;
mod scopes;
mod serial;
mod sim;
mod store;
mod subscribe;
mod tls;
mod topology;
mod udp;
mod watching;
