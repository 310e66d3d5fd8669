//! Everything between `AND`, `OR` and `NOT`: comparisons, `BETWEEN`, `IN`, patterns and `IS`.

use super::Parser;
use super::error::{Fault, Parsed};
use super::expression::{Operand, write_character};
use super::output::{Children, Condition};
use super::tokens::{Spelling, Token, Tokens};
use crate::encoding::{Reader, Writer};
use crate::filter::code::{self, Comparison, NEGATED, Term, Terms};
use crate::filter::words::Keyword;
use crate::filter::{MAX_PATTERN, check, pattern, types};
use crate::notification::Value;

/// A build without functions has no use for their calls.
const HAS_CALLS: bool = cfg!(any(test, feature = "plugins"));

pub(super) fn opcode(predicate: u8, negated: bool) -> u8 {
    if negated { predicate | NEGATED } else { predicate }
}

impl<'t> Parser<'t, '_> {
    /// Reads a predicate that follows `opened` parentheses. Also gives how many are still open.
    pub(super) fn predicate(&mut self, negated: bool, opened: usize) -> Parsed<(Condition, usize)> {
        let (start, left) = (self.output.length(), self.tokens);
        self.operands.clear();
        let still_open = self.expression(opened)?;
        let condition = match self.tokens.current {
            Token::Comparison(comparison) => {
                self.tokens.advance();
                self.compare_with_next(start, comparison, negated)?
            }
            Token::Unequal => {
                self.tokens.advance();
                self.compare_with_next(start, Comparison::Equal, !negated)?
            }
            Token::End | Token::Close | Token::Keyword(Keyword::And | Keyword::Or) => {
                let Some([Operand::Name(_) | Operand::Value(Value::Boolean(_))]) =
                    self.operands.plain()
                else {
                    return Err(Fault::syntax("expected a comparison such as = or <"));
                };
                self.operands.push(Operand::Value(Value::Boolean(true)))?;
                self.compare(start, Comparison::Equal, negated)?
            }
            Token::Open if HAS_CALLS => match self.operands.plain() {
                Some(&[name]) if name.is_name() && still_open == opened => {
                    self.call(name, negated)?
                }
                _ => return Err(Fault::MISPLACED_CALL),
            },
            _ => {
                let not = self.tokens.take(Keyword::Not);
                if self.tokens.take(Keyword::Between) {
                    self.between(start, (left, opened), not, negated)?
                } else {
                    let opcode = self.test(not)? ^ opcode(0, negated);
                    self.output.wrap(start, opcode)?;
                    Condition::predicate(start)
                }
            }
        };
        Ok((condition, still_open))
    }

    #[inline(always)]
    fn compare_with_next(
        &mut self,
        start: usize,
        comparison: Comparison,
        negated: bool,
    ) -> Parsed<Condition> {
        self.expression(0)?;
        if HAS_CALLS && matches!(self.tokens.current, Token::Open) {
            return Err(Fault::MISPLACED_CALL);
        }
        self.compare(start, comparison, negated)
    }

    /// Compares the two operands, whose terms, if any are written, begin at `start`.
    fn compare(
        &mut self,
        start: usize,
        comparison: Comparison,
        negated: bool,
    ) -> Parsed<Condition> {
        let (name, comparison, literal) = match self.operands.plain() {
            Some([a, b]) if a.is_name() && !b.is_name() => (a, comparison, b),
            Some([a, b]) if b.is_name() && !a.is_name() => (b, comparison.mirrored(), a),
            _ => return self.compute(start, comparison, negated),
        };
        self.output.append(|writer| {
            name.write(writer);
            writer.byte(comparison as u8);
            literal.write(writer);
        })?;
        self.output.wrap(start, opcode(code::COMPARE, negated))?;
        Ok(Condition::predicate(start))
    }

    fn compute(
        &mut self,
        start: usize,
        comparison: Comparison,
        negated: bool,
    ) -> Parsed<Condition> {
        self.operands.flush(&mut self.output)?;
        let terms = Reader(self.output.since(start));
        // Only here is it known how many of the parentheses in front belonged to the arithmetic.
        check::check_terms(&mut { terms }).map_err(|_| Fault::DEEP_ARITHMETIC)?;
        if let Some(truth) = constant_truth(Terms(terms), comparison) {
            self.output.truncate(start);
            return Ok(Condition::constant(start, truth != negated));
        }
        self.output.insert(start, &[comparison as u8])?;
        self.output.wrap(start, opcode(code::COMPUTE, negated))?;
        Ok(Condition::predicate(start))
    }

    /// Two comparisons. The second reads the left side again, from its place and its parentheses.
    fn between(
        &mut self,
        start: usize,
        (left, opened): (Tokens<'t>, usize),
        outside: bool,
        negated: bool,
    ) -> Parsed<Condition> {
        use Comparison::*;
        let (low, high) = if outside { (Less, Greater) } else { (GreaterOrEqual, LessOrEqual) };
        let group = if outside == negated { code::AND } else { code::OR };
        let mut children = Children::at(start);
        let first = self.compare_with_next(start, low, negated)?;
        self.output.add(group, &mut children, first)?;
        self.tokens.require(Keyword::And, "expected AND and the upper bound of BETWEEN")?;

        let start = self.output.length();
        let bound = core::mem::replace(&mut self.tokens, left);
        self.operands.clear();
        self.expression(opened)?;
        self.tokens = bound;
        let second = self.compare_with_next(start, high, negated)?;
        self.output.close(group, children, second)
    }

    /// Writes the content of a test that only a name can take, and gives its opcode.
    fn test(&mut self, not: bool) -> Parsed<u8> {
        let predicate = match self.tokens.current {
            Token::Keyword(Keyword::Is) if !not => code::PRESENT,
            Token::Keyword(Keyword::In) => code::IN,
            Token::Keyword(Keyword::Like) => code::LIKE,
            _ if self.tokens.is_word("MATCHES") => code::MATCHES,
            _ if not => return Err(Fault::syntax("expected BETWEEN, IN, LIKE or MATCHES")),
            _ => {
                return Err(Fault::syntax(
                    "expected an operator such as =, <, BETWEEN, IN, LIKE, IS, AND or OR",
                ));
            }
        };
        let Some([name @ Operand::Name(_)]) = self.operands.plain() else {
            return Err(Fault::syntax("expected just a name before IN, LIKE, MATCHES or IS"));
        };
        self.output.append(|writer| name.write(writer))?;
        self.tokens.advance();
        match predicate {
            code::PRESENT => {
                let is_null = !self.tokens.take(Keyword::Not);
                if self.tokens.is_word("OF") {
                    self.tokens.advance();
                    self.pattern(code::PRESENT)?;
                    return Ok(opcode(code::MATCHES, !is_null));
                }
                let message =
                    if is_null { "expected NULL, NOT or OF" } else { "expected NULL or OF" };
                self.tokens.require(Keyword::Null, message)?;
                return Ok(opcode(predicate, is_null));
            }
            code::IN => self.members()?,
            _ => self.pattern(predicate)?,
        }
        Ok(opcode(predicate, not))
    }

    fn members(&mut self) -> Parsed<()> {
        if !matches!(self.tokens.current, Token::Open) {
            return Err(Fault::syntax("expected ( and a list of values"));
        }
        loop {
            self.tokens.advance();
            let place = self.tokens;
            self.operands.clear();
            self.expression(0)?;
            match self.operands.plain() {
                Some([member]) if !member.is_name() => {
                    self.output.append(|writer| member.write(writer))?;
                }
                _ => {
                    self.tokens = place;
                    return Err(Fault::syntax("expected a value; text needs single quotes"));
                }
            }
            match self.tokens.current {
                Token::Comma => {}
                Token::Close => break,
                _ => return Err(Fault::syntax("expected , or )")),
            }
        }
        self.tokens.advance();
        Ok(())
    }

    /// The pattern of `LIKE` or `MATCHES`, or for `PRESENT` that for the type after `IS OF`.
    fn pattern(&mut self, predicate: u8) -> Parsed<()> {
        let (start, place) = (self.output.length(), self.tokens);
        let text = self.text(if predicate == code::PRESENT {
            "expected a type in single quotes"
        } else {
            "expected a pattern in single quotes"
        })?;
        self.tokens.advance();
        if predicate == code::LIKE {
            let escape = self.escape()?;
            self.output.append(|writer| write_like(text, escape, writer))?;
        } else {
            self.output
                .append(|writer| text.characters().for_each(|c| write_character(c, writer)))?;
        }
        let is_bad_type = predicate == code::PRESENT && !types::is_type(self.output.since(start));
        if predicate == code::PRESENT {
            self.output.append(|writer| writer.bytes(types::SUBTYPES))?;
        }
        let fault = match self.output.since(start) {
            _ if is_bad_type => Fault::syntax("expected names between slashes, without + or #"),
            long if long.len() > MAX_PATTERN => Fault::LONG_PATTERN,
            topic if predicate == code::MATCHES && !pattern::is_topic(topic) => {
                Fault::syntax("expected each + and # to be a whole level, and # to be the last")
            }
            _ => return Ok(()),
        };
        self.tokens = place;
        Err(fault)
    }

    fn escape(&mut self) -> Parsed<Option<char>> {
        const MESSAGE: &str = "expected one character in single quotes";
        if !self.tokens.take(Keyword::Escape) {
            return Ok(None);
        }
        let mut characters = self.text(MESSAGE)?.characters();
        let (Some(escape), None) = (characters.next(), characters.next()) else {
            return Err(Fault::syntax(MESSAGE));
        };
        self.tokens.advance();
        Ok(Some(escape))
    }

    /// The current token's text, be it a literal or a parameter.
    fn text(&self, message: &'static str) -> Parsed<Spelling<'t>> {
        if let Token::Text(_) | Token::Parameter(_) | Token::Broken(_) = self.tokens.current
            && let Operand::Text(text) = self.operand(false)?
        {
            return Ok(text);
        }
        Err(Fault::syntax(message))
    }
}

/// The comparison's truth if the terms are just two literals, as in `1 = 1`.
fn constant_truth(mut terms: Terms<'_>, comparison: Comparison) -> Option<bool> {
    let (Term::Literal(left), Term::Literal(right)) = (terms.next()?, terms.next()?) else {
        return None;
    };
    terms.0.is_empty().then(|| comparison.holds(left, right))
}

/// An escape character that has nothing to escape counts as if it were none.
fn write_like(pattern: Spelling<'_>, escape: Option<char>, writer: &mut Writer<'_>) {
    let mut characters = pattern.characters().peekable();
    while let Some(character) = characters.next() {
        let escapes =
            |&next: &char| Some(character) == escape && ['%', '_', character].contains(&next);
        match (character, characters.next_if(escapes)) {
            ('%', None) => writer.byte(code::ANY_RUN),
            ('_', None) => writer.byte(code::ANY_CHARACTER),
            (plain, None) | (_, Some(plain)) => write_character(plain, writer),
        }
    }
}
