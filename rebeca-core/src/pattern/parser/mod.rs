//! A pattern's text to its compiled form, with no recursion and no memory but the caller's buffer.
//! The filters and the arithmetic in it are left to the parser of filters.

mod clauses;
mod parts;
mod select;
mod span;

use super::compiled::{Pattern, Piece, Plan};
use crate::encoding::Writer;
use crate::filter::{Cursor, MAX_CODE, ParseError, Symbol};
use crate::notification::Value;

type Parsed<T = ()> = Result<T, ParseError>;

/// The words that end a filter. None is reserved: each can also name an attribute.
const WORDS: [&str; 10] =
    ["THEN", "TIMES", "WITHIN", "BY", "OVER", "EVERY", "SELECT", "HAVING", "CONSUME", "WHERE"];

impl<'a> Pattern<'a> {
    /// Compiles a pattern into the start of `buffer`, for which [`MAX_CODE`] bytes always suffice.
    pub fn parse(text: &str, buffer: &'a mut [u8]) -> Result<Self, ParseError> {
        Self::parse_bound(text, &|_| None, buffer)
    }

    /// The same with values for `%0`, `%1` and so on, as for [`Filter::parse_bound`](crate::Filter::parse_bound).
    #[inline(never)]
    #[doc(hidden)]
    pub fn parse_bound<'t>(
        text: &'t str,
        parameters: &'t dyn Fn(usize) -> Option<Value<'t>>,
        buffer: &'a mut [u8],
    ) -> Result<Self, ParseError> {
        let room = buffer.len().min(MAX_CODE);
        let cursor = Cursor::new(text, parameters)?;
        let mut plan = Plan::default();
        let mut parser = Parser { cursor, plan: &mut plan, code: &mut buffer[..room], length: 0 };
        match parser.parts().and_then(|()| parser.clauses()).map(|()| parser.length) {
            Ok(length) => Ok(Self { code: &buffer[..length], plan }),
            Err(error) if error.kind() != crate::filter::ParseErrorKind::BufferTooSmall => {
                Err(error)
            }
            Err(error) if room < MAX_CODE => Err(error),
            Err(_) => {
                Err(parser.cursor.past_limit("expected a pattern that compiles to at most 60 KiB"))
            }
        }
    }
}

struct Parser<'t, 'a> {
    cursor: Cursor<'t>,
    plan: &'a mut Plan,
    code: &'a mut [u8],
    length: usize,
}

impl Parser<'_, '_> {
    fn since(&self, start: usize) -> Piece {
        Piece { start: start as u16, end: self.length as u16 }
    }

    /// Appends to the code. `write` is shown what is there.
    fn append(&mut self, write: &dyn Fn(&Self, &[u8], &mut Writer<'_>)) -> Parsed<Piece> {
        let (start, code) = (self.length, core::mem::take(&mut self.code));
        let (written, rest) = code.split_at_mut(start);
        let mut writer = Writer::new(rest);
        write(self, written, &mut writer);
        let added = writer.finish().map(|bytes| bytes.len());
        self.code = code;
        self.length += added.ok_or_else(|| self.cursor.small_buffer())?;
        Ok(self.since(start))
    }

    /// `no_call` is the error for a call in it.
    fn filter(&mut self, no_call: &'static str) -> Parsed<Piece> {
        let start = self.length;
        self.length += self.cursor.filter(&WORDS, no_call, &mut self.code[start..])?;
        Ok(self.since(start))
    }

    /// Appends the name that is next behind its length, and gives it without that. It stays next.
    fn name(&mut self, expected: &'static str) -> Parsed<Piece> {
        if self.cursor.symbol() != Symbol::Name {
            return Err(self.cursor.error(expected));
        }
        let whole = self.append(&|it, _, writer| it.cursor.write_name(writer))?;
        let name = crate::encoding::Reader(whole.of(self.code)).prefixed().unwrap_or_default();
        Ok(self.since(self.length - name.len()))
    }

    fn require(&mut self, symbol: Symbol, expected: &'static str) -> Parsed {
        if self.cursor.take(symbol) { Ok(()) } else { Err(self.cursor.error(expected)) }
    }

    /// A whole number from 1 to `most`.
    fn count(&mut self, most: u32, expected: &'static str) -> Parsed<u32> {
        let count = span::number(self.cursor.word().as_bytes());
        let count = count.filter(|count| (1..=most.into()).contains(count));
        let count = count.ok_or_else(|| self.cursor.error(expected))?;
        self.cursor.advance();
        Ok(count as u32)
    }
}
