//! Runs the example images in QEMU against `rebeca run`. `make test-firmware` builds them first.

mod board;
mod capacity;
mod examples;
mod faults;
mod flash;
mod host;
mod management;
#[expect(dead_code, reason = "the command's tests use the rest")]
#[path = "../command/process.rs"]
mod process;
mod psk;
mod recovery;
mod rules;
mod scopes;
mod traffic;
mod transactions;
mod wire;
