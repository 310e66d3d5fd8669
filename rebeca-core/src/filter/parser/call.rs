//! A call of a function, and the comparison of its result with a value.

use super::Parser;
use super::error::{Fault, Parsed};
use super::expression::Operand;
use super::output::{Children, Condition};
use super::predicate::opcode;
use super::tokens::{Token, Tokens};
use crate::filter::MAX_ARGUMENTS;
use crate::filter::code::{self, Comparison};
use crate::filter::words::Keyword;
use crate::notification::Value;

/// A function's name, and the place of the `(` after it.
type Head<'t> = (Operand<'t>, Tokens<'t>);

impl<'t> Parser<'t, '_> {
    /// Reads on from the `(` after a function's name.
    pub(super) fn call(&mut self, name: Operand<'t>, negated: bool) -> Parsed<Condition> {
        let (start, head) = (self.output.length(), (name, self.tokens));
        self.arguments(name)?;
        let (comparison, negated) = match self.tokens.current {
            Token::Comparison(comparison) => (comparison, negated),
            Token::Unequal => (Comparison::Equal, !negated),
            Token::End | Token::Close | Token::Keyword(Keyword::And | Keyword::Or) => {
                let truth = Operand::Value(Value::Boolean(true));
                return self.end_call(start, Comparison::Equal, truth, negated);
            }
            _ => return self.call_between(start, head, negated),
        };
        self.tokens.advance();
        self.compare_call(start, comparison, negated)
    }

    /// Two calls. The second reads the arguments again.
    fn call_between(&mut self, start: usize, head: Head<'t>, negated: bool) -> Parsed<Condition> {
        use Comparison::*;
        let outside = self.tokens.take(Keyword::Not);
        self.tokens.require(Keyword::Between, "expected a comparison or BETWEEN after a call")?;
        let (low, high) = if outside { (Less, Greater) } else { (GreaterOrEqual, LessOrEqual) };
        let group = if outside == negated { code::AND } else { code::OR };
        let mut children = Children::at(start);
        let first = self.compare_call(start, low, negated)?;
        self.output.add(group, &mut children, first)?;
        self.tokens.require(Keyword::And, "expected AND and the upper bound of BETWEEN")?;

        let start = self.output.length();
        let bound = core::mem::replace(&mut self.tokens, head.1);
        self.arguments(head.0)?;
        self.tokens = bound;
        let second = self.compare_call(start, high, negated)?;
        self.output.close(group, children, second)
    }

    /// Writes the name and the arguments, and passes their parentheses.
    fn arguments(&mut self, name: Operand<'t>) -> Parsed<()> {
        self.output.append(|writer| name.write(writer))?;
        self.tokens.advance();
        let mut count = 0;
        while !matches!(self.tokens.current, Token::Close) {
            if count > 0 && !matches!(self.tokens.current, Token::Comma) {
                return Err(Fault::syntax("expected , or )"));
            } else if count == MAX_ARGUMENTS {
                return Err(Fault::syntax("expected at most 8 arguments"));
            } else if count > 0 {
                self.tokens.advance();
            }
            let argument = self.plain_operand(true, "expected a name or a value as an argument")?;
            self.output.append(|writer| argument.write_term(writer))?;
            count += 1;
        }
        self.tokens.advance();
        Ok(())
    }

    fn compare_call(
        &mut self,
        start: usize,
        comparison: Comparison,
        negated: bool,
    ) -> Parsed<Condition> {
        let value = self.plain_operand(false, "expected a value to compare the call with")?;
        self.end_call(start, comparison, value, negated)
    }

    fn end_call(
        &mut self,
        start: usize,
        comparison: Comparison,
        value: Operand<'t>,
        negated: bool,
    ) -> Parsed<Condition> {
        self.output.append(|writer| value.write_term(writer))?;
        self.output.insert(start, &[comparison as u8])?;
        self.output.wrap(start, opcode(code::CALL, negated))?;
        Ok(Condition::predicate(start))
    }

    /// A value, which constant arithmetic may give, or if that is allowed a name.
    fn plain_operand(&mut self, may_be_name: bool, message: &'static str) -> Parsed<Operand<'t>> {
        let place = self.tokens;
        self.operands.clear();
        self.expression(0)?;
        let is_call = matches!(self.tokens.current, Token::Open);
        match self.operands.plain() {
            Some(&[operand]) if !is_call && (may_be_name || !operand.is_name()) => Ok(operand),
            _ => {
                self.tokens = place;
                Err(Fault::syntax(message))
            }
        }
    }
}
