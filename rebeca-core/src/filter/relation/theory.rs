//! Finds the least value that meets every constraint of a branch on one subject.
//!
//! The constraints take turns to push a candidate upwards, until all accept it or one has nothing
//! left to offer. Those that pushed are then the reason for the conflict.

use super::candidate::Candidate;
use super::constraint::{Subject, Verdict};
use super::search::{Branch, Levels};
use super::wildcard::Wildcard;
use crate::notification::{Text, Value};

pub(super) enum Solution {
    /// The candidate meets every constraint.
    Found,
    /// No value from the first candidate upwards meets the constraints of these levels.
    Conflict(Levels),
    /// Patterns refuse the candidate and the text before it, but may accept a later one.
    Stuck,
    /// The next candidate is too long to build.
    Unsure,
}

impl<'a> Branch<'a> {
    pub(super) fn solve(&self, subject: Subject<'a>, candidate: &mut Candidate<'a>) -> Solution {
        let mut causes: Levels = 0;
        let mut has_crept = false;
        loop {
            let (mut stuck, mut is_first, mut again): (Levels, _, _) = (0, true, false);
            for (level, constraint) in self.constraints(subject) {
                loop {
                    let moved = match constraint.judge(candidate.get(), self.budget) {
                        Verdict::Accepted => break,
                        Verdict::Stuck => {
                            stuck |= level;
                            break;
                        }
                        Verdict::Exhausted => return Solution::Conflict(causes | level),
                        Verdict::Advance => candidate.advance(),
                        Verdict::MoveTo(value) => {
                            candidate.set(Some(value));
                            Some(())
                        }
                        Verdict::MovePast(prefix) => {
                            candidate.set(Some(Value::Text(Text(prefix))));
                            candidate.shift_last_byte(1)
                        }
                    };
                    if moved.is_none() {
                        return Solution::Unsure;
                    }
                    causes |= level;
                    has_crept = false;
                    // Those before this one have not seen the new candidate.
                    again |= !is_first;
                }
                is_first = false;
            }
            if again {
                continue;
            }
            if stuck == 0 {
                return Solution::Found;
            }
            causes |= stuck;
            // One step lets an equality or a list offer its next text. More would never end.
            if !has_crept {
                has_crept = true;
                if candidate.advance().is_none() {
                    return Solution::Unsure;
                }
            } else if let Some(levels) = self.clash_of_patterns(subject) {
                causes |= levels;
                candidate.set(Some(Value::Bytes(&[])));
            } else {
                return Solution::Stuck;
            }
        }
    }

    /// The levels of two patterns that leave no text between them.
    #[inline(never)]
    fn clash_of_patterns(&self, subject: Subject<'a>) -> Option<Levels> {
        // This is the deepest call. `shortcut` still compares the patterns of like filters.
        if usize::BITS < 64 {
            return None;
        }
        for (level, constraint) in self.constraints(subject) {
            let Some(given) = Wildcard::of(&constraint.test).filter(|_| constraint.truth) else {
                continue;
            };
            for (other_level, other) in self.constraints(subject) {
                if let Some(wildcard) = Wildcard::of(&other.test)
                    && wildcard.settles(given, !other.truth, self.budget)
                {
                    return Some(level | other_level);
                }
            }
        }
        None
    }
}
