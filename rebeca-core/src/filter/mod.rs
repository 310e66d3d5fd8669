//! Filters: their text, their compiled form, evaluation, and the relations between two of them.

#[cfg(test)]
pub(crate) mod arbitrary;
mod arithmetic;
mod call;
mod check;
pub(crate) mod code;
#[cfg(feature = "components")]
mod composition;
#[cfg(feature = "scopes")]
mod conjunction;
mod evaluate;
#[cfg(feature = "printer")]
mod failures;
#[cfg(feature = "patterns")]
pub(crate) mod lookup;
mod operators;
#[cfg(any(feature = "merging", feature = "scopes", feature = "components", feature = "concepts"))]
mod output;
#[cfg(any(test, feature = "parser"))]
mod parser;
mod pattern;
#[cfg(feature = "transactions")]
mod phases;
#[cfg(any(test, feature = "printer"))]
mod printer;
#[cfg(feature = "covering")]
mod relation;
#[cfg(test)]
mod tests;
#[cfg(any(test, feature = "wildcards"))]
mod types;
#[cfg(any(test, feature = "parser", feature = "printer"))]
mod words;

pub use call::Call;
pub use check::CodeError;
#[cfg(feature = "components")]
pub(crate) use composition::Composition;
#[cfg(feature = "scopes")]
pub(crate) use conjunction::Conjunction;
pub use operators::Operators;
#[cfg(feature = "patterns")]
pub(crate) use parser::{Cursor, Symbol};
#[cfg(any(test, feature = "parser"))]
pub use parser::{ParseError, ParseErrorKind};
#[cfg(feature = "transactions")]
pub(crate) use phases::{PHASES_OVERHEAD, Phases};
#[cfg(feature = "merging")]
pub(crate) use relation::Loss;
#[cfg(feature = "strategies")]
pub(crate) use relation::MOST_KEYS;
#[cfg(feature = "covering")]
pub(crate) use relation::{Allowance, Witness};
#[cfg(any(test, feature = "wildcards"))]
pub use types::{TYPE, TypeError};
#[cfg(feature = "concepts")]
pub(crate) use {output::Output, types::is_type};

/// The most bytes that a filter's text may have. Every compiled filter prints within it.
pub const MAX_TEXT: usize = 512 * 1024;
/// The most bytes that a filter's compiled form may have.
pub const MAX_CODE: usize = 60 * 1024;
/// The most levels of `AND` and `OR`, of parentheses around conditions, and of parentheses and
/// signs in arithmetic.
pub const MAX_NESTING: usize = 64;
/// The most operands that may wait for their operators in one comparison.
pub const MAX_OPERANDS: usize = 16;
/// The most bytes in a pattern of `LIKE` or `MATCHES`.
pub const MAX_PATTERN: usize = 1024;
/// The most arguments in a call of a function.
pub const MAX_ARGUMENTS: usize = 8;

// A constant that ends in zero would share its section with all C strings, and have those linked.
static TRUE_CODE: [u8; 2] = [code::AND, 0];

/// A compiled filter that is known to be well formed, borrowed from the bytes that hold it.
///
/// `==` compares the code, byte by byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Filter<'a>(pub(crate) &'a [u8]);

impl<'a> Filter<'a> {
    /// Matches every notification.
    pub const TRUE: Filter<'static> = Filter(&TRUE_CODE);

    /// Matches no notification.
    pub const FALSE: Filter<'static> = Filter(&[code::OR, 0]);

    /// The compiled form, as it travels. [`from_code`](Self::from_code) reads it back, in this
    /// version and every later one.
    pub fn code(self) -> &'a [u8] {
        self.0
    }
}
