//! What the fuzz targets share: reading an input as choices, and brokers that act on those.

mod choices;
mod durable;
mod node;
mod program;
pub mod vocabulary;

pub use choices::{Choices, varint};
pub use durable::Durable;
#[cfg(feature = "engine")]
pub use libfuzzer_sys::fuzz_target;
pub use node::{Arena, Node, Received, limits};
pub use program::{Program, with_roster};

/// Stands in for libFuzzer's, so that a target can be checked.
#[cfg(not(feature = "engine"))]
#[macro_export]
macro_rules! fuzz_target {
    ($(init: $init:expr,)? |$input:ident: &[u8]| $body:block) => {
        #[unsafe(no_mangle)]
        fn run($input: &[u8]) {
            $($init;)?
            $body
        }
    };
}

/// A value with some fields changed, for structs that cannot be written out.
pub fn with<T>(mut value: T, change: impl FnOnce(&mut T)) -> T {
    change(&mut value);
    value
}

/// Whether `part` occurs in `bytes`.
pub fn contains(bytes: &[u8], part: &[u8]) -> bool {
    memchr::memmem::find(bytes, part).is_some()
}
