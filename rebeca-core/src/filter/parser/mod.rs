//! Text to compiled form in one pass, with no recursion and no memory but the caller's buffer.
//!
//! This file reads `AND`, `OR`, `NOT` and their parentheses. A `NOT` is known before what it
//! negates, so De Morgan's laws apply as the text is read.

mod call;
#[cfg(feature = "patterns")]
mod cursor;
mod error;
mod expression;
mod number;
mod output;
mod predicate;
mod tokens;

use heapless::Vec;

#[cfg(feature = "patterns")]
pub(crate) use self::cursor::{Cursor, Symbol};
use self::error::{Fault, Parsed};
pub use self::error::{ParseError, ParseErrorKind};
use self::expression::Operands;
use self::output::{Children, Condition, Output};
use self::tokens::{Token, Tokens};
use super::code::{AND, OR};
use super::words::Keyword;
use super::{Filter, MAX_NESTING, MAX_TEXT};
use crate::notification::Value;

impl<'a> Filter<'a> {
    /// Compiles a filter into the start of `buffer`. Blank text matches everything.
    ///
    /// [`MAX_CODE`](super::MAX_CODE) bytes are enough for any filter. Time is linear in the text,
    /// and the stack is bounded whatever the text.
    ///
    /// ```
    /// use rebeca_core::Filter;
    ///
    /// let mut buffer = [0; 64];
    /// assert!(Filter::parse("room = 'lab' AND temp > 25", &mut buffer).is_ok());
    /// let error = Filter::parse("temp >", &mut buffer).unwrap_err();
    /// assert_eq!(error.to_string(), "column 7: expected a name or a value");
    /// ```
    pub fn parse(text: &str, buffer: &'a mut [u8]) -> Result<Self, ParseError> {
        Self::parse_with(text, &[], buffer)
    }

    /// Like [`parse`](Self::parse), with values for `%0`, `%1` and so on. They are never read as
    /// filter text, so they need no quoting.
    pub fn parse_with(
        text: &str,
        parameters: &[Value<'_>],
        buffer: &'a mut [u8],
    ) -> Result<Self, ParseError> {
        Self::parse_bound(text, &|number| parameters.get(number).copied(), buffer)
    }

    /// Like [`parse_with`](Self::parse_with), for values that do not lie in a slice.
    #[doc(hidden)]
    pub fn parse_bound<'t>(
        text: &'t str,
        parameters: &'t dyn Fn(usize) -> Option<Value<'t>>,
        buffer: &'a mut [u8],
    ) -> Result<Self, ParseError> {
        if text.len() > MAX_TEXT {
            return Err(ParseError::new(Fault::LONG_TEXT, text, text));
        }
        let mut parser = Parser {
            tokens: Tokens::new(text),
            parameters,
            operands: Operands::default(),
            output: Output::new(buffer),
        };
        match parser.filter().and_then(|whole| parser.output.seal(whole)) {
            Ok(_) => Ok(Self(parser.output.finish())),
            Err(fault) => {
                let fault = parser.tokens.look_alike().unwrap_or(fault);
                Err(ParseError::new(fault, text, parser.tokens.rest))
            }
        }
    }
}

struct Parser<'t, 'a> {
    tokens: Tokens<'t>,
    parameters: &'t dyn Fn(usize) -> Option<Value<'t>>,
    /// Those of the predicate being read.
    operands: Operands<'t>,
    output: Output<'a>,
}

/// The whole text, or what is in one pair of parentheses: an `OR` of `AND`s.
#[derive(Clone, Copy)]
struct Level {
    negated: bool,
    or: Children,
    and: Children,
}

impl Level {
    fn at(start: usize, negated: bool) -> Self {
        Self { negated, or: Children::at(start), and: Children::at(start) }
    }

    /// The opcodes for what the text calls `AND` and `OR`.
    fn opcodes(self) -> (u8, u8) {
        if self.negated { (OR, AND) } else { (AND, OR) }
    }
}

/// The levels around the one being read.
type Outer = Vec<Level, MAX_NESTING>;

impl Parser<'_, '_> {
    fn filter(&mut self) -> Parsed<Condition> {
        if matches!(self.tokens.current, Token::End) {
            return Ok(Condition::constant(0, true));
        }
        let mut outer = Outer::new();
        let mut level = Level::at(0, false);
        let mut condition = self.descend(&mut level, &mut outer)?;
        loop {
            let (and, or) = level.opcodes();
            if self.tokens.is(Keyword::And) {
                self.output.add(and, &mut level.and, condition)?;
            } else if self.tokens.is(Keyword::Or) {
                condition = self.output.close(and, level.and, condition)?;
                self.output.add(or, &mut level.or, condition)?;
                level.and = Children::at(self.output.length());
            } else {
                condition = self.output.close(and, level.and, condition)?;
                condition = self.output.close(or, level.or, condition)?;
                level = match (self.tokens.current, outer.pop()) {
                    (Token::Close, Some(around)) => around,
                    (Token::End, None) => return Ok(condition),
                    (_, Some(_)) => return Err(Fault::syntax("expected AND, OR or )")),
                    (_, None) => return Err(Fault::syntax("expected AND, OR or the end")),
                };
                self.tokens.advance();
                continue;
            }
            self.tokens.advance();
            condition = self.descend(&mut level, &mut outer)?;
        }
    }

    /// Reads the next predicate, and opens a level for each parenthesis around it.
    fn descend(&mut self, level: &mut Level, outer: &mut Outer) -> Parsed<Condition> {
        let start = self.output.length();
        let mut negated = level.negated;
        loop {
            while self.tokens.take(Keyword::Not) {
                negated = !negated;
            }
            let parentheses = self.tokens;
            let mut opened = 0;
            while matches!(self.tokens.current, Token::Open) {
                opened += 1;
                self.tokens.advance();
            }
            let mut condition = None;
            if !self.tokens.is(Keyword::Not) {
                let (predicate, still_open) = self.predicate(negated, opened)?;
                (condition, opened) = (Some(predicate), still_open);
            }
            for fitted in 0..opened {
                if outer.push(core::mem::replace(level, Level::at(start, negated))).is_err() {
                    self.tokens = parentheses;
                    (0..fitted).for_each(|_| self.tokens.advance());
                    return Err(Fault::DEEP_PARENTHESES);
                }
            }
            if let Some(condition) = condition {
                return Ok(condition);
            }
        }
    }
}
