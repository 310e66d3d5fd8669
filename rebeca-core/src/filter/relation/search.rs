//! Looks for a choice among alternatives under which no subject is in conflict.
//!
//! Where a filter must not match, its `AND`s are the alternatives and its `OR`s the conjunctions.
//! The stack holds one place in the code for each choice, and constraints are read from there
//! whenever they are needed, so a conjunction of any width takes no room. After a conflict the
//! search jumps back to the latest choice that had a part in it.

use heapless::Vec;

use super::budget::Budget;
use super::candidate::Candidate;
use super::constraint::{Constraint, Subject};
use super::operands::Operands;
use super::theory::Solution;
use crate::filter::Filter;
use crate::filter::code::{AND, Node, OR};

/// A set of positions in the stack, one bit each.
pub(super) type Levels = usize;

/// Two of them hold the filters themselves.
pub(super) const MAX_LEVELS: usize = if usize::BITS < 64 { 16 } else { 64 };

#[derive(Clone, Copy)]
struct Choice {
    /// Which of the two filters it is in.
    side: bool,
    /// The level whose choice brought up this one.
    owner: u8,
    /// The chosen alternative is `start..end` of the code, and the untried ones are `end..limit`.
    start: u16,
    end: u16,
    limit: u16,
    /// The earlier levels that had a part in ruling out the alternatives before `start`.
    causes: Levels,
}

/// The choices made so far.
pub(super) struct Branch<'a> {
    /// Each filter's code, and whether it has to match.
    sides: [(&'a [u8], bool); 2],
    choices: Vec<Choice, MAX_LEVELS>,
    pub(super) budget: &'a Budget,
}

impl<'a> Branch<'a> {
    /// For a notification that matches `first`, and gets `wanted` from `second`.
    #[inline]
    pub(super) fn new(
        first: Filter<'a>,
        second: Filter<'a>,
        wanted: bool,
        budget: &'a Budget,
    ) -> Self {
        let mut branch =
            Self { sides: [(second.0, wanted), (first.0, true)], choices: Vec::new(), budget };
        for (side, filter) in [(false, second), (true, first)] {
            let end = filter.0.len() as u16;
            branch.push(Choice { side, owner: 0, start: 0, end, limit: end, causes: 0 });
        }
        branch
    }

    /// Whether there is a complete branch with no known conflict. If so, this is now that branch.
    pub(super) fn search(&mut self) -> bool {
        let mut unchecked = 0;
        while !self.budget.is_spent() {
            let mut conflict = None;
            while conflict.is_none() && unchecked < self.depth() {
                conflict = self.conflict_at(unchecked);
                unchecked += 1;
            }
            let causes = match conflict {
                Some(causes) => causes,
                None => {
                    let Some(open) = self.next_open() else { return true };
                    self.push(open);
                    1 << (self.choices.len() - 1)
                }
            };
            if !self.choose_again(causes) {
                return false;
            }
            unchecked = self.depth() - 1;
        }
        true
    }

    /// Whether no choice is left to make.
    pub(super) fn is_complete(&self) -> bool {
        self.next_open().is_none()
    }

    fn push(&mut self, choice: Choice) {
        if self.choices.push(choice).is_err() {
            self.budget.give_up();
        }
    }

    /// Moves the latest of these choices that has an alternative left, and drops those after it.
    fn choose_again(&mut self, mut causes: Levels) -> bool {
        while let Some(mut choice) = self.choices.pop() {
            let level = 1 << self.choices.len();
            if causes & level == 0 {
                continue;
            }
            choice.causes |= causes & !level;
            let mut untried = self.operands(choice.side, choice.end, choice.limit, OR);
            if let Some(alternative) = untried.next() {
                choice.end = choice.limit - untried.rest.len() as u16;
                choice.start = choice.end - alternative.code.len() as u16;
                self.push(choice);
                return true;
            }
            causes = choice.causes | 1 << choice.owner;
        }
        false
    }

    /// The next group that needs a choice, depth first, with nothing chosen yet.
    fn next_open(&self) -> Option<Choice> {
        let mut level = self.choices.len().checked_sub(1)?;
        let mut at = self.choices.get(level)?.start;
        loop {
            let Choice { side, owner, end, limit, .. } = *self.choices.get(level)?;
            let mut conjuncts = self.operands(side, at, end, AND);
            if let Some(group) = conjuncts.find(|conjunct| conjunct.is_group()) {
                let limit = end - conjuncts.rest.len() as u16;
                let start = limit - group.code.len() as u16;
                return Some(Choice {
                    side,
                    owner: level as u8,
                    start,
                    end: start,
                    limit,
                    causes: 0,
                });
            }
            (level, at) = match level {
                0 => return None,
                1 => (0, 0),
                _ => (owner.into(), limit),
            };
        }
    }

    /// The levels to blame, if a subject of this level can have no value.
    fn conflict_at(&self, level: usize) -> Option<Levels> {
        let mut candidate = Candidate::missing();
        let mut previous: Option<Subject<'_>> = None;
        let mut predicates = self.predicates(level);
        while let Some(node) = predicates.next() {
            for subject in Subject::all_of(node, predicates.wanted, self.budget) {
                if previous.replace(subject).is_some_and(|last| last.is(subject, self.budget)) {
                    continue;
                }
                candidate.set(None);
                if let Solution::Conflict(causes) = self.solve(subject, &mut candidate) {
                    return Some(causes);
                }
            }
        }
        None
    }

    /// `opcode` says what joins the operands where the filter has to match.
    #[inline]
    fn operands(&self, side: bool, start: u16, end: u16, opcode: u8) -> Operands<'a> {
        let (code, wanted) = self.sides[usize::from(side)];
        let opcode = if wanted { opcode } else { AND + OR - opcode };
        Operands::new(opcode, code.get(start.into()..end.into()).unwrap_or_default(), self.budget)
    }

    /// The predicates that the choice at this level commits to. There are none past the stack.
    #[inline]
    pub(super) fn predicates(&self, level: usize) -> Predicates<'a> {
        let (side, start, end) =
            self.choices.get(level).map_or((true, 0, 0), |it| (it.side, it.start, it.end));
        let wanted = self.sides[usize::from(side)].1;
        Predicates { conjuncts: self.operands(side, start, end, AND), wanted }
    }

    pub(super) fn depth(&self) -> usize {
        self.choices.len()
    }

    /// Every constraint on a subject, with its level.
    #[inline]
    pub(super) fn constraints(
        &self,
        subject: Subject<'a>,
    ) -> impl Iterator<Item = (Levels, Constraint<'a>)> {
        let (mut level, mut predicates) = (0, self.predicates(0));
        core::iter::from_fn(move || {
            loop {
                while let Some(node) = predicates.next() {
                    let found = Constraint::on(subject, node, predicates.wanted, self.budget);
                    if let Some(constraint) = found {
                        return Some((1 << level, constraint));
                    }
                }
                level += 1;
                if level >= self.depth() {
                    return None;
                }
                predicates = self.predicates(level);
            }
        })
    }
}

pub(super) struct Predicates<'a> {
    conjuncts: Operands<'a>,
    /// Whether each has to be true, or anything but true.
    wanted: bool,
}

impl<'a> Iterator for Predicates<'a> {
    type Item = Node<'a>;

    #[inline]
    fn next(&mut self) -> Option<Node<'a>> {
        self.conjuncts.find(|conjunct| !conjunct.is_group()).map(|predicate| predicate.node)
    }
}
