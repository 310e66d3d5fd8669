//! The clauses after the parts, which may come in any order, and how they go together.

use super::span::span;
use super::{Parsed, Parser};
use crate::filter::{Filter, Symbol, lookup};
use crate::pattern::compiled::{Consumption, MAX_PARTS, Operator, Window, items, names};
use crate::pattern::reserved::BOUNDS;

const MOST_KEY_NAMES: usize = 8;
/// Each notification is in so many windows at most.
const MOST_STEPS: i64 = 10_000;
/// `CONSUME RECENT` keeps a match for each state, and compares them all for each notification.
const MOST_STATES: u32 = 64;

#[derive(Clone, Copy)]
enum Clause {
    By,
    Within,
    Over,
    Every,
    Select,
    Having,
    Consume,
}

const CLAUSES: [(&str, Clause); 7] = [
    ("BY", Clause::By),
    ("WITHIN", Clause::Within),
    ("OVER", Clause::Over),
    ("EVERY", Clause::Every),
    ("SELECT", Clause::Select),
    ("HAVING", Clause::Having),
    ("CONSUME", Clause::Consume),
];

/// Where each clause starts, as the bytes of text that are left there.
type Places = [Option<u32>; CLAUSES.len()];

impl Parser<'_, '_> {
    #[inline(never)]
    pub(super) fn clauses(&mut self) -> Parsed {
        let (mut places, mut step) = (Places::default(), None);
        while self.cursor.symbol() != Symbol::End {
            let found = CLAUSES.iter().find(|(word, _)| self.cursor.is_word(word));
            let &(_, clause) = found.ok_or_else(|| self.cursor.error(self.expected(&places)))?;
            if places[clause as usize].replace(self.cursor.left()).is_some() {
                return Err(self.cursor.error("expected each clause only once"));
            }
            self.cursor.advance();
            match clause {
                Clause::By => self.key()?,
                Clause::Within => self.plan.within = Some(span(&mut self.cursor)?),
                Clause::Over => self.plan.window = Some(self.extent()?),
                Clause::Every => step = Some(span(&mut self.cursor)?),
                Clause::Select => self.select()?,
                Clause::Having => self.having()?,
                Clause::Consume => self.consumption()?,
            }
        }
        self.check(&places, step).and_then(|()| self.check_names()).map_err(|(clause, expected)| {
            self.cursor.back_to(places[clause as usize].unwrap_or(0)).error(expected)
        })
    }

    fn expected(&self, places: &Places) -> &'static str {
        if self.cursor.is_word("WHERE") {
            "expected HAVING, or the condition inside the later part, as in b(price > a.price)"
        } else if places.iter().all(Option::is_none) {
            "expected THEN, AND, OR, BY, WITHIN, OVER, EVERY, SELECT, HAVING, CONSUME or the end"
        } else {
            "expected BY, WITHIN, OVER, EVERY, SELECT, HAVING, CONSUME or the end"
        }
    }

    fn key(&mut self) -> Parsed {
        let start = self.length;
        for _ in 0..MOST_KEY_NAMES {
            let earlier = self.since(start);
            let name = self.name("expected the name of an attribute")?;
            let name = name.of(self.code);
            if self.plan.split(self.code, name).is_some() {
                return Err(self
                    .cursor
                    .error("expected an attribute of all parts, without a part's name"));
            } else if names(earlier.of(self.code)).any(|it| it == name) {
                return Err(self.cursor.error("expected each name only once"));
            }
            self.check_result_name(name)?;
            self.cursor.advance();
            if !self.cursor.take(Symbol::Comma) {
                self.plan.key = self.since(start);
                return Ok(());
            }
        }
        Err(self.cursor.past_limit("expected at most 8 names after BY"))
    }

    fn extent(&mut self) -> Parsed<Window> {
        Ok(match self.cursor.take_word("LAST") {
            true => {
                Window::Last { count: self.count(1 << 24, "expected a number from 1 to 16777216")? }
            }
            false => Window::Sliding { span: span(&mut self.cursor)? },
        })
    }

    fn having(&mut self) -> Parsed {
        let start = self.cursor;
        if start.symbol() == Symbol::End {
            return Err(start.error("expected a filter"));
        }
        self.plan.having =
            self.filter("expected no call, but a name: SELECT max(x) AS top HAVING top > 1")?;
        lookup::names(Filter(self.plan.having.of(self.code)))
            .try_for_each(|name| self.check_taken(name, start))
    }

    fn consumption(&mut self) -> Parsed {
        use Consumption::*;
        const MODES: [(&str, Consumption); 4] = [
            ("RECENT", Recent),
            ("CHRONICLE", Chronicle),
            ("CONTINUOUS", Continuous),
            ("CUMULATIVE", Cumulative),
        ];
        let expected = "expected RECENT, CHRONICLE, CONTINUOUS or CUMULATIVE";
        let mode = MODES.iter().find(|(word, _)| self.cursor.take_word(word));
        self.plan.consumption = mode.ok_or_else(|| self.cursor.error(expected))?.1;
        Ok(())
    }

    /// Joins `OVER` and `EVERY`. A clause that is to blame and missing stands for the end.
    fn check(&mut self, places: &Places, step: Option<i64>) -> Result<(), (Clause, &'static str)> {
        let require =
            |holds: bool, clause, expected| if holds { Ok(()) } else { Err((clause, expected)) };
        let (plan, has) = (&mut self.plan, |clause: Clause| places[clause as usize].is_some());
        if let Some(step) = step {
            let span = match plan.window {
                None => step,
                Some(Window::Sliding { span }) => span,
                _ => return Err((Clause::Every, "expected no EVERY with OVER LAST")),
            };
            let divides = span % step == 0 && span / step <= MOST_STEPS;
            require(
                divides,
                Clause::Every,
                "expected a time that goes into that of OVER 1 to 10000 times",
            )?;
            plan.window = Some(Window::Stepping { span, step });
        }
        if plan.window.is_some() {
            let clause = if has(Clause::Over) { Clause::Over } else { Clause::Every };
            let is_plain = plan.has_only(Operator::Or) && plan.parts.iter().all(|it| it.times == 1);
            require(is_plain, clause, "expected a window only over one part, or several with OR")?;
            require(!has(Clause::Within), Clause::Within, "expected no WITHIN with a window")?;
            return require(
                !has(Clause::Consume),
                Clause::Consume,
                "expected no CONSUME with a window",
            );
        }
        let ends = plan.trailing() == 0 || has(Clause::Within);
        require(
            ends,
            Clause::Within,
            "expected WITHIN, for how long the part with NOT must stay away",
        )?;
        if plan.consumption == Consumption::Recent {
            self.plan.copies = self.states() as u8;
        }
        require(
            u32::from(self.plan.copies) <= MOST_STATES,
            Clause::Consume,
            "expected fewer parts or TIMES: RECENT keeps at most 64 matches of a key",
        )
    }

    /// No two attributes of a result may have one name. An item that only repeats the key is left out.
    fn check_names(&self) -> Result<(), (Clause, &'static str)> {
        const TAKEN: &str =
            "expected other names than window.start and window.end, which EVERY sets";
        let has_bounds = matches!(self.plan.window, Some(Window::Stepping { .. }));
        let key = || names(self.plan.key.of(self.code));
        if has_bounds && key().any(|name| BOUNDS.contains(&name)) {
            return Err((Clause::By, TAKEN));
        }
        items(self.plan.items.of(self.code)).try_for_each(|item| {
            let is_copy =
                item.lone_name().map(|it| self.plan.without_part(self.code, it)) == Some(item.name);
            match key().any(|name| name == item.name) {
                _ if has_bounds && BOUNDS.contains(&item.name) => Err((Clause::Select, TAKEN)),
                true if !is_copy => Err((Clause::Select, "expected no name of the key after AS")),
                _ => Ok(()),
            }
        })
    }

    /// In how many ways a match can be unfinished, before its first notification included.
    fn states(&self) -> u32 {
        let mut states = [0u32; 2 * MAX_PARTS];
        for (at, node) in self.plan.nodes.iter().enumerate() {
            let (left, right) = (states[usize::from(node.left)], states[at.saturating_sub(1)]);
            let count = match node.operator {
                Operator::Part => self.plan.parts[node.parts.ilog2() as usize].times.into(),
                Operator::Then => left + right,
                Operator::Or => left * right,
                Operator::And => (left + 1) * (right + 1) - 1,
            };
            states[at] = count.min(MOST_STATES + 1);
        }
        states[self.plan.nodes.len() - 1]
    }
}
