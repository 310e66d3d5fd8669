//! One side of a comparison: names, literals and arithmetic, turned into postfix terms.

use heapless::Vec;

use super::error::{Fault, Parsed};
use super::output::Output;
use super::tokens::{Spelling, Token};
use super::{Parser, number};
use crate::encoding::Writer;
use crate::filter::arithmetic::{self, Binding};
use crate::filter::code::{Operator, TERM_ATTRIBUTE, TERM_LITERAL, TERM_NEGATE};
use crate::filter::words::Keyword;
use crate::filter::{MAX_NESTING, MAX_OPERANDS};
use crate::notification::Value;

#[derive(Clone, Copy)]
pub(super) enum Operand<'t> {
    Name(Spelling<'t>),
    Text(Spelling<'t>),
    Hex(&'t str),
    /// Anything but text.
    Value(Value<'t>),
}

impl Operand<'_> {
    pub(super) fn is_name(self) -> bool {
        matches!(self, Self::Name(_))
    }

    #[inline(always)]
    pub(super) fn write_term(self, writer: &mut Writer<'_>) {
        writer.byte(if self.is_name() { TERM_ATTRIBUTE } else { TERM_LITERAL });
        self.write(writer);
    }

    pub(super) fn write(self, writer: &mut Writer<'_>) {
        match self {
            Self::Name(spelling) | Self::Text(spelling) => {
                if !self.is_name() {
                    writer.byte(Value::TEXT_TAG);
                }
                writer.varint(spelling.characters().map(char::len_utf8).sum::<usize>() as u64);
                spelling.characters().for_each(|character| write_character(character, writer));
            }
            Self::Hex(digits) => {
                writer.byte(Value::BYTES_TAG);
                writer.varint(digits.len() as u64 / 2);
                for pair in digits.as_bytes().chunks_exact(2) {
                    writer.byte(number::magnitude(pair, 16).unwrap_or_default() as u8);
                }
            }
            Self::Value(value) => value.write(writer),
        }
    }
}

#[inline(always)]
pub(super) fn write_character(character: char, writer: &mut Writer<'_>) {
    writer.bytes(character.encode_utf8(&mut [0; 4]).as_bytes());
}

/// The stack of operands. They are written as late as possible, so that constants can be folded
/// and a name and a literal can become a `COMPARE`.
#[derive(Default)]
pub(super) struct Operands<'t> {
    /// How many, at the bottom of the stack, are in the output as terms.
    written: usize,
    held: Vec<Operand<'t>, MAX_OPERANDS>,
}

impl<'t> Operands<'t> {
    /// All of them, unless some are in the output.
    pub(super) fn plain(&self) -> Option<&[Operand<'t>]> {
        (self.written == 0).then_some(&self.held)
    }

    pub(super) fn clear(&mut self) {
        self.written = 0;
        self.held.clear();
    }

    pub(super) fn push(&mut self, operand: Operand<'t>) -> Parsed<()> {
        if self.written + self.held.len() == MAX_OPERANDS {
            return Err(Fault::MANY_OPERANDS);
        }
        self.held.push(operand).map_err(|_| Fault::MANY_OPERANDS)
    }

    #[inline(always)]
    pub(super) fn flush(&mut self, output: &mut Output<'_>) -> Parsed<()> {
        for operand in &self.held {
            output.append(|writer| operand.write_term(writer))?;
        }
        self.written += self.held.len();
        self.held.clear();
        Ok(())
    }

    fn require_number_on_top(&self) -> Parsed<()> {
        match self.held.last() {
            None | Some(Operand::Name(_)) => Ok(()),
            Some(Operand::Value(Value::Integer(_) | Value::Double(_))) => Ok(()),
            Some(_) => Err(Fault::syntax("expected numbers or names around + - * /")),
        }
    }

    /// Applies an operator, or for `None` a minus sign. Constants whose result is unknown stay.
    fn apply(&mut self, operator: Option<Operator>, output: &mut Output<'_>) -> Parsed<()> {
        let taken = if operator.is_some() { 2 } else { 1 };
        let folded = match (operator, self.held.as_slice()) {
            (None, &[.., Operand::Value(value)]) => arithmetic::negate(value),
            (Some(operator), &[.., Operand::Value(left), Operand::Value(right)]) => {
                arithmetic::apply(operator, left, right)
            }
            _ => None,
        };
        if let Some(value) = folded {
            self.held.truncate(self.held.len() - taken);
            return self.push(Operand::Value(value));
        }
        self.flush(output)?;
        self.written -= taken - 1;
        output.append(|writer| writer.byte(operator.map_or(TERM_NEGATE, |operator| operator as u8)))
    }
}

/// What waits for the end of the operand after it.
#[derive(Clone, Copy, PartialEq)]
enum Waiting {
    Parenthesis,
    Sign,
    Operator(Operator),
}

type WaitingStack = Vec<Waiting, { MAX_NESTING + MAX_OPERANDS }>;

impl<'t> Parser<'t, '_> {
    /// Adds one operand to `self.operands`. The `opened` parentheses just before it may be its own,
    /// as in `(a + 1) > 2`. Gives how many of them it left open.
    pub(super) fn expression(&mut self, mut opened: usize) -> Parsed<usize> {
        let waiting = &mut WaitingStack::new();
        loop {
            self.signed_operand(waiting)?;
            while matches!(self.tokens.current, Token::Close) {
                self.reduce(waiting, Binding::Sum)?;
                if waiting.pop().is_none() {
                    let Some(fewer) = opened.checked_sub(1) else { return Ok(0) };
                    opened = fewer;
                }
                self.tokens.advance();
            }
            let Token::Operator(operator) = self.tokens.current else { break };
            self.operands.require_number_on_top()?;
            self.reduce(waiting, operator.binding())?;
            waiting.push(Waiting::Operator(operator)).map_err(|_| Fault::DEEP_ARITHMETIC)?;
            self.tokens.advance();
        }
        self.reduce(waiting, Binding::Sum)?;
        if waiting.is_empty() { Ok(opened) } else { Err(Fault::syntax("expected + - * / or )")) }
    }

    /// Applies what binds at least this tightly, back to the last parenthesis.
    fn reduce(&mut self, waiting: &mut WaitingStack, loosest: Binding) -> Parsed<()> {
        loop {
            let operator = match waiting.last() {
                Some(Waiting::Sign) => None,
                Some(&Waiting::Operator(last)) if last.binding() >= loosest => Some(last),
                _ => return Ok(()),
            };
            waiting.pop();
            self.operands.apply(operator, &mut self.output)?;
        }
    }

    /// A name or a literal, with the signs and parentheses before it.
    fn signed_operand(&mut self, waiting: &mut WaitingStack) -> Parsed<()> {
        let mut has_plus = false;
        loop {
            let prefix = match self.tokens.current {
                Token::Open => Some(Waiting::Parenthesis),
                Token::Operator(Operator::Subtract) => Some(Waiting::Sign),
                Token::Operator(Operator::Add) => None,
                _ => break,
            };
            match prefix {
                Some(prefix) => waiting.push(prefix).map_err(|_| Fault::DEEP_ARITHMETIC)?,
                None => has_plus = true,
            }
            self.tokens.advance();
        }
        let negative = matches!(
            (self.tokens.current, waiting.last()),
            (Token::Number(_), Some(Waiting::Sign))
        );
        if negative {
            waiting.pop();
        }
        let operand = self.operand(negative)?;
        self.operands.push(operand)?;
        if has_plus || waiting.iter().any(|&waiting| waiting != Waiting::Parenthesis) {
            self.operands.require_number_on_top()?;
        }
        self.tokens.advance();
        Ok(())
    }

    /// What the current token stands for. Only a number can be `negative`.
    pub(super) fn operand(&self, negative: bool) -> Parsed<Operand<'t>> {
        Ok(match self.tokens.current {
            Token::Name(name) => Operand::Name(name),
            Token::Text(text) => Operand::Text(text),
            Token::Bytes(digits) => Operand::Hex(digits),
            Token::Number(text) => Operand::Value(number::value(text, negative)?),
            Token::Keyword(Keyword::True) => Operand::Value(Value::Boolean(true)),
            Token::Keyword(Keyword::False) => Operand::Value(Value::Boolean(false)),
            Token::Parameter(digits) => self.parameter(digits)?,
            Token::Keyword(Keyword::Null) => {
                return Err(Fault::syntax(
                    "expected a value; test for NULL with IS NULL or IS NOT NULL",
                ));
            }
            Token::Keyword(_) => {
                return Err(Fault::syntax(
                    "expected a name or a value; a name that is a keyword needs double quotes",
                ));
            }
            Token::Broken(message) => return Err(Fault::syntax(message)),
            _ => return Err(Fault::syntax("expected a name or a value")),
        })
    }

    fn parameter(&self, digits: &str) -> Parsed<Operand<'t>> {
        let position = number::magnitude(digits.as_bytes(), 10).and_then(|n| n.try_into().ok());
        match position.and_then(self.parameters) {
            None => Err(Fault::parameter("expected a value for this parameter; the first is %0")),
            Some(Value::Text(text)) => Ok(Operand::Text(Spelling::plain(text.as_str()))),
            Some(Value::Double(double)) if double.is_finite() => Ok(Operand::Value(double.into())),
            Some(value @ (Value::Boolean(_) | Value::Integer(_) | Value::Bytes(_))) => {
                Ok(Operand::Value(value))
            }
            Some(_) => Err(Fault::parameter(
                "expected this parameter to be a finite number, a boolean, text or bytes",
            )),
        }
    }
}
