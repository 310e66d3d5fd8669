//! Cuts a filter's text into tokens, which borrow from it.

use super::error::{Fault, Parsed};
use crate::filter::code::{Comparison, Operator};
use crate::filter::words::{Keyword, is_name_character, leading_word};

/// Characters as they were written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Spelling<'t> {
    written: &'t str,
    /// The quote that was around them, and is doubled among them.
    quote: Option<u8>,
}

impl<'t> Spelling<'t> {
    pub(super) fn plain(written: &'t str) -> Self {
        Self { written, quote: None }
    }

    pub(super) fn characters(self) -> impl Iterator<Item = char> + 't {
        let mut written = self.written.chars();
        core::iter::from_fn(move || {
            let character = written.next()?;
            if Some(character) == self.quote.map(char::from) {
                written.next()
            } else {
                Some(character)
            }
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'t> {
    End,
    Open,
    Close,
    Comma,
    Operator(Operator),
    Comparison(Comparison),
    Unequal,
    Keyword(Keyword),
    Name(Spelling<'t>),
    Text(Spelling<'t>),
    /// Pairs of hex digits.
    Bytes(&'t str),
    /// All that looks like part of a number. Its value, and whether it has one, depend on its sign.
    Number(&'t str),
    /// The digits after `%`.
    Parameter(&'t str),
    /// Says what was expected instead.
    Broken(&'static str),
    /// A character that starts no token.
    Stray,
}

/// A place in the text. Errors are reported there, so a copy serves to go back to their cause.
#[derive(Clone, Copy)]
pub(super) struct Tokens<'t> {
    pub(super) current: Token<'t>,
    /// The text from the current token on.
    pub(super) rest: &'t str,
    length: usize,
}

impl<'t> Tokens<'t> {
    pub(super) fn new(text: &'t str) -> Self {
        let mut tokens = Self { current: Token::End, rest: text, length: 0 };
        tokens.advance();
        tokens
    }

    pub(super) fn advance(&mut self) {
        self.rest = self.rest.get(self.length..).unwrap_or_default().trim_ascii_start();
        (self.current, self.length) = first_token(self.rest);
    }

    /// What is wrong with a character from a word processor, which the eye takes for a proper one.
    pub(super) fn look_alike(&self) -> Option<Fault> {
        match self.rest.chars().next()? {
            '\u{a0}' | '\u{2000}'..='\u{200b}' | '\u{202f}' | '\u{3000}' => {
                Some(Fault::syntax("expected a plain space, not a no-break or typographic one"))
            }
            '‘'..='„' => Some(Fault::syntax("expected a straight quote, not a curly one")),
            _ => None,
        }
    }

    pub(super) fn is(&self, keyword: Keyword) -> bool {
        matches!(self.current, Token::Keyword(current) if current == keyword)
    }

    /// Whether the current token is this word, unquoted. Such words are not reserved.
    pub(super) fn is_word(&self, wanted: &str) -> bool {
        self.rest.get(..self.length).is_some_and(|word| word.eq_ignore_ascii_case(wanted))
    }

    /// Passes the keyword, if it is next.
    pub(super) fn take(&mut self, keyword: Keyword) -> bool {
        let found = self.is(keyword);
        if found {
            self.advance();
        }
        found
    }

    pub(super) fn require(&mut self, keyword: Keyword, message: &'static str) -> Parsed<()> {
        if self.take(keyword) { Ok(()) } else { Err(Fault::syntax(message)) }
    }
}

/// The token and its length.
fn first_token(text: &str) -> (Token<'_>, usize) {
    match text.as_bytes() {
        [] => (Token::End, 0),
        [b'<', b'>', ..] | [b'!', b'=', ..] => (Token::Unequal, 2),
        [b'<', b'=', ..] => (Token::Comparison(Comparison::LessOrEqual), 2),
        [b'>', b'=', ..] => (Token::Comparison(Comparison::GreaterOrEqual), 2),
        [b'=', b'=', ..] => (Token::Comparison(Comparison::Equal), 2),
        [b'&', b'&', ..] => (Token::Keyword(Keyword::And), 2),
        [b'|', b'|', ..] => (Token::Keyword(Keyword::Or), 2),
        [b'<', ..] => (Token::Comparison(Comparison::Less), 1),
        [b'>', ..] => (Token::Comparison(Comparison::Greater), 1),
        [b'=', ..] => (Token::Comparison(Comparison::Equal), 1),
        [b'!', ..] => (Token::Keyword(Keyword::Not), 1),
        [b'(', ..] => (Token::Open, 1),
        [b')', ..] => (Token::Close, 1),
        [b',', ..] => (Token::Comma, 1),
        [b'+', ..] => (Token::Operator(Operator::Add), 1),
        [b'-', ..] => (Token::Operator(Operator::Subtract), 1),
        [b'*', ..] => (Token::Operator(Operator::Multiply), 1),
        [b'/', ..] => (Token::Operator(Operator::Divide), 1),
        [b'\'', ..] => match quoted(text, b'\'') {
            Some(spelling) => (Token::Text(spelling), spelling.written.len() + 2),
            None => (Token::Broken("expected a ' to close this text"), 0),
        },
        [b'"', ..] => match quoted(text, b'"') {
            Some(name) if !name.written.is_empty() => (Token::Name(name), name.written.len() + 2),
            Some(_) => (Token::Broken("expected a name between \"\"; empty text is ''"), 0),
            None => (Token::Broken("expected a \" to close this name"), 0),
        },
        [b'x' | b'X', b'\'', after @ ..] => {
            let digits = after.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
            if digits % 2 == 0 && after.get(digits) == Some(&b'\'') {
                (Token::Bytes(text.get(2..2 + digits).unwrap_or_default()), digits + 3)
            } else {
                (Token::Broken("expected pairs of hex digits, as in X'00ff'"), 0)
            }
        }
        [b'%', after @ ..] => match after.iter().take_while(|byte| byte.is_ascii_digit()).count() {
            0 => (Token::Broken("expected a parameter's number after %, as in %0"), 0),
            digits => (Token::Parameter(text.get(1..=digits).unwrap_or_default()), digits + 1),
        },
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let number = leading_number(text);
            (Token::Number(number), number.len())
        }
        _ => match leading_word(text) {
            "" => (Token::Stray, 0),
            word => {
                let name = Token::Name(Spelling::plain(word));
                (Keyword::find(word).map_or(name, Token::Keyword), word.len())
            }
        },
    }
}

/// What stands between the quote that `text` starts with and the one that closes it.
fn quoted(text: &str, quote: u8) -> Option<Spelling<'_>> {
    let bytes = text.as_bytes();
    let mut at = 1;
    loop {
        if *bytes.get(at)? == quote {
            if bytes.get(at + 1) != Some(&quote) {
                return Some(Spelling { written: text.get(1..at)?, quote: Some(quote) });
            }
            at += 1;
        }
        at += 1;
    }
}

fn leading_number(text: &str) -> &str {
    let is_hex = matches!(text.as_bytes(), [b'0', b'x' | b'X', ..]);
    let mut previous = '0';
    let ends = |character| {
        let in_exponent = matches!(core::mem::replace(&mut previous, character), 'e' | 'E');
        match character {
            '+' | '-' => is_hex || !in_exponent,
            _ => character != '.' && !is_name_character(character),
        }
    };
    text.find(ends).and_then(|end| text.get(..end)).unwrap_or(text)
}
