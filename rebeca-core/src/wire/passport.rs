//! The scopes of a session's subscriber, as they go with its route. A broker outside a scope may not
//! know it, so each comes with the way into it.

use crate::encoding::Reader;
use crate::filter::Filter;

#[derive(Clone, Copy)]
pub(crate) struct Passport<'a>(pub(crate) &'a [u8]);

pub(crate) struct Entrance<'a> {
    pub(crate) scope: [u8; 8],
    pub(crate) input: Filter<'a>,
    pub(crate) mappings: &'a [u8],
}

impl<'a> Iterator for Passport<'a> {
    type Item = Entrance<'a>;

    fn next(&mut self) -> Option<Entrance<'a>> {
        let mut reader = Reader(self.0);
        let (scope, input, mappings) = (reader.array()?, reader.prefixed()?, reader.prefixed()?);
        self.0 = reader.0;
        Some(Entrance { scope, input: Filter(input), mappings })
    }
}

impl<'a> Passport<'a> {
    /// `None` if it is malformed, or this build cannot evaluate one of its filters.
    pub(crate) fn check(bytes: &'a [u8]) -> Option<Self> {
        let mut rest = Self(bytes);
        let is_valid = rest.all(|it| Filter::from_code(it.input.code()).is_ok());
        (is_valid && rest.0.is_empty()).then_some(Self(bytes))
    }

    pub(crate) fn has_mappings(mut self) -> bool {
        self.any(|it| !it.mappings.is_empty())
    }
}
