//! What a result holds: the items of `SELECT`.

use super::{Parsed, Parser};
use crate::filter::{Cursor, Symbol, lookup};
use crate::pattern::compiled::{Function, Parts, Piece, items};
use crate::pattern::reserved::is_reserved;

const MOST_ITEMS: usize = 64;
/// An item's function, parts and the length of its argument.
const HEAD: usize = 5;
const FUNCTIONS: [(&str, Function); 6] = [
    ("count", Function::Count),
    ("sum", Function::Sum),
    ("min", Function::Min),
    ("max", Function::Max),
    ("mean", Function::Mean),
    ("avg", Function::Mean),
];

impl<'t> Parser<'t, '_> {
    pub(super) fn select(&mut self) -> Parsed {
        let start = self.length;
        for _ in 0..MOST_ITEMS {
            self.item(self.since(start))?;
            if !self.cursor.take(Symbol::Comma) {
                self.plan.items = self.since(start);
                return Ok(());
            }
        }
        Err(self.cursor.past_limit("expected at most 64 items after SELECT"))
    }

    fn item(&mut self, earlier: Piece) -> Parsed {
        let (start, head) = (self.cursor, self.length);
        self.append(&|_, _, writer| writer.bytes(&[0; HEAD]))?;
        let is_call = start.symbol() == Symbol::Name && start.next_symbol() == Symbol::Open;
        let (function, parts) = if is_call { self.aggregate()? } else { self.expression()? };
        let length = (self.length - head - HEAD) as u16;
        let ([a, b], [c, d]) = (parts.to_le_bytes(), length.to_le_bytes());
        self.code[head..][..HEAD].copy_from_slice(&[function, a, b, c, d]);

        // Without `AS`, a lone name or that of the function serves.
        let mut after_name = start;
        after_name.advance();
        let has_name = start.symbol() == Symbol::Name && after_name.left() == self.cursor.left();
        let is_renamed = self.cursor.take_word("AS");
        let mut after = self.cursor;
        if is_renamed {
            after.advance();
        } else if has_name || is_call {
            self.cursor = start;
        } else {
            return Err(after.error("expected AS and a name"));
        }
        let name = self.name("expected a name after AS")?;
        let name = name.of(self.code);
        self.check_result_name(name)?;
        if items(earlier.of(self.code)).any(|item| item.name == name) {
            return Err(self.cursor.error("expected each name only once: give another with AS"));
        }
        self.cursor = after;
        Ok(())
    }

    fn expression(&mut self) -> Parsed<(u8, Parts)> {
        let (place, start) = (self.cursor, self.length);
        self.length += self.cursor.terms(&mut self.code[start..])?;
        if self.cursor.symbol() == Symbol::Open {
            return Err(self.cursor.error(ALONE));
        }
        lookup::names_in_terms(self.since(start).of(self.code))
            .try_for_each(|name| self.check_taken(name, place))?;
        Ok((u8::MAX, 0))
    }

    /// Leaves the name of the attribute in the code, without that of its part.
    fn aggregate(&mut self) -> Parsed<(u8, Parts)> {
        let known = FUNCTIONS.iter().find(|(name, _)| self.cursor.take_word(name));
        let &(_, function) =
            known.ok_or_else(|| self.cursor.error("expected count, sum, min, max or mean"))?;
        self.cursor.advance();
        let (start, counts, mut parts) = (self.length, function == Function::Count, Parts::MAX);
        if !(counts && (self.cursor.take(Symbol::Star) || self.cursor.symbol() == Symbol::Close)) {
            let piece = self.name("expected the name of an attribute")?;
            let name = piece.of(self.code);
            let whole = self.plan.part_named(self.code, name).filter(|_| counts);
            let part = whole.map(|part| (part, &[][..])).or(self.plan.split(self.code, name));
            let length = part.map_or(name, |(_, rest)| rest).len();
            parts = part.map_or(parts, |(part, _)| 1 << part);
            if parts & !self.plan.negated == 0 {
                return Err(self.cursor.error(NOT_TAKEN));
            }
            self.code.copy_within(self.length - length..self.length, start);
            self.length = start + length;
            self.cursor.advance();
        }
        self.require(Symbol::Close, "expected ) after one name")?;
        if matches!(self.cursor.symbol(), Symbol::Other | Symbol::Star) {
            return Err(self.cursor.error(ALONE));
        }
        self.plan.aggregates += 1;
        Ok((function as u8, parts))
    }

    /// Fails if a name that stands after `place` is of a negated part.
    pub(super) fn check_taken(&self, name: &[u8], place: Cursor<'t>) -> Parsed {
        match self.plan.split(self.code, name) {
            Some((part, _)) if self.plan.negated >> part & 1 == 1 => {
                Err(place.at_name(name).error(NOT_TAKEN))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn check_result_name(&self, name: &[u8]) -> Parsed {
        match is_reserved(name) {
            true => {
                Err(self.cursor.error("expected another name: rules set this attribute themselves"))
            }
            false => Ok(()),
        }
    }
}

pub(super) const NOT_TAKEN: &str =
    "expected a part without NOT: one with NOT takes no notification";
const ALONE: &str = "expected a function to stand alone: max(x) AS top, top - x AS gap";
