//! Makes up scopes: one for each kind, in a forest of equal trees.

use std::fmt;

use super::{FilterShape, Selector};
use crate::random::Random;

/// That of its kind.
pub(crate) type ScopeNumber = u32;

#[derive(Debug)]
pub(crate) struct Hierarchy {
    /// With 0 there are no scopes.
    pub(crate) levels: u32,
    pub(crate) branching: u32,
    /// Each scope draws one of each. `None` lets nothing pass.
    pub(crate) inputs: Vec<Option<FilterShape>>,
    pub(crate) outputs: Vec<Option<FilterShape>>,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub(crate) struct Scope {
    pub(crate) number: ScopeNumber,
    pub(crate) parent: Option<ScopeNumber>,
    pub(crate) input: Option<Selector>,
    pub(crate) output: Option<Selector>,
}

impl Hierarchy {
    /// The numbers fill one tree level by level, and then the next.
    fn parent(&self, number: ScopeNumber) -> Option<ScopeNumber> {
        let widths = (0..self.levels).map(|level| self.branching.saturating_pow(level));
        let place = number % widths.fold(0, u32::saturating_add);
        Some(number - place + place.checked_sub(1)? / self.branching)
    }

    pub(crate) fn draw(&self, random: &mut Random, kinds: u32) -> Vec<Scope> {
        let mut filter = |shapes: &[Option<FilterShape>]| {
            let kind = random.below(kinds as usize) as u32;
            random.pick(shapes).map(|shape| shape.draw(random, kind, kinds, 0))
        };
        let scope = |number| Scope {
            number,
            parent: self.parent(number),
            input: filter(&self.inputs),
            output: filter(&self.outputs),
        };
        (0..if self.levels == 0 { 0 } else { kinds }).map(scope).collect()
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "scope {}", self.number)?;
        self.parent.map_or(Ok(()), |parent| write!(f, " in scope {parent}"))?;
        let [input, output] = [&self.input, &self.output]
            .map(|filter| filter.as_ref().map_or("FALSE".into(), Selector::to_string));
        write!(f, " lets in {input} and lets out {output}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_fill_one_tree_after_the_other() {
        let it = Hierarchy { levels: 3, branching: 2, inputs: Vec::new(), outputs: Vec::new() };
        let parents = Vec::from_iter((0..11).map(|number| it.parent(number).map_or(-1, i64::from)));
        assert_eq!(parents, [-1, 0, 0, 1, 1, 2, 2, -1, 7, 7, 8]);
    }
}
