//! Chooses a filter's anchors, and posts it under them.

use heapless::Vec;

use super::conjunction::{Conjunction, Detail, Members, Spread, conjuncts};
use super::cost::Cost;
use super::groups::{CROWD, Groups, Place};
use super::key::Anchor;
use crate::filter::MAX_NESTING;
use crate::filter::code::{AND, Node, OR};
use crate::memory::NIL;

/// `Members` joins the levels of one kind, so an `OR` opens at most at every other level.
const MAX_ORS: usize = MAX_NESTING / 2 + 1;
/// A presence group is reached by far more notifications than an equality's, so it counts as if
/// each posting in it were this many, and an empty one as if it had this many.
const PRESENCE_WEIGHT: u32 = 8;

/// One attempt at posting one filter.
pub(super) struct Plan<'g, 'm> {
    groups: &'g mut Groups<'m>,
    detail: Detail,
    slot: u32,
    /// The postings that it may still take.
    allowance: u32,
    latest: u32,
}

impl<'g, 'm> Plan<'g, 'm> {
    /// Gives the first of the filter's postings, which is `NIL` if it is always false. Changes
    /// nothing if the filter has no anchors, or needs more postings than it is allowed.
    pub(super) fn post(
        groups: &'g mut Groups<'m>,
        slot: u32,
        root: Node<'_>,
        detail: Detail,
        allowance: u32,
    ) -> Option<u32> {
        let mut plan = Self { groups, detail, slot, allowance, latest: NIL };
        if plan.post_all(root).is_none() {
            plan.groups.withdraw(plan.latest);
            return None;
        }
        Some(plan.latest)
    }

    fn post_all<'a>(&mut self, mut node: Node<'a>) -> Option<()> {
        let mut open = Vec::<Members<'a, OR>, MAX_ORS>::new();
        // The outermost `AND` around the open `OR`s lends its conditions to their members.
        let (mut outer, mut outer_depth) = (Conjunction::default(), None);
        loop {
            if node.opcode == OR {
                open.push(Members(node.content)).ok()?;
            } else {
                let mut conjunction = outer.clone();
                if let Some(members) = self.post_conjunction(&mut conjunction, node)? {
                    if outer_depth.is_none() {
                        (outer, outer_depth) = (conjunction, Some(open.len()));
                    }
                    open.push(members).ok()?;
                }
            }
            node = loop {
                let Some(members) = open.last_mut() else { return Some(()) };
                if let Some(member) = members.next() {
                    break member;
                }
                open.pop();
                if outer_depth == Some(open.len()) {
                    (outer, outer_depth) = (Conjunction::default(), None);
                }
            };
        }
    }

    /// Posts `node` along with the conditions given, or else gives the `OR` in it to post instead.
    fn post_conjunction<'a>(
        &mut self,
        conjunction: &mut Conjunction<'a>,
        node: Node<'a>,
    ) -> Option<Option<Members<'a, OR>>> {
        conjunction.add(self.groups, node, self.detail);
        if conjunction.is_false {
            return Some(None);
        }
        if self.detail == Detail::Fine {
            for or in conjuncts(node).filter(|member| member.opcode == OR) {
                let members = Members(or.content);
                let cost = self.estimate(conjunction, members);
                conjunction.offer(cost, Spread::Alternatives(members));
            }
        }
        let equality = conjunction.best_equality();
        let spread = conjunction.spread.take().filter(|(cost, _)| {
            // A lone equality loses nothing as an axis, however populated the spread's groups are.
            let company = if conjunction.equalities() > 1 { cost.mean_company() } else { 0 };
            equality.is_none_or(|(_, population)| population >= cost.worth().max(company))
        });
        match spread.map(|(_, spread)| spread) {
            None => self.post_under(conjunction, equality.map(|(anchor, _)| anchor))?,
            Some(Spread::Prefix(anchor)) => self.post_under(conjunction, Some(anchor))?,
            Some(Spread::Set(name, members)) => {
                for member in members {
                    self.post_under(conjunction, Some(Anchor::equal(name, name.identity(member))))?;
                }
            }
            Some(Spread::Alternatives(members)) => return Some(Some(members)),
        }
        Some(None)
    }

    /// Without an anchor, the presence of an attribute has to do.
    fn post_under(&mut self, conjunction: &Conjunction<'_>, anchor: Option<Anchor>) -> Option<()> {
        self.allowance = self.allowance.checked_sub(1)?;
        let place = self.choose(conjunction, anchor)?;
        self.latest = self.groups.post(&place, self.slot, self.latest)?;
        Some(())
    }

    fn choose(&self, conjunction: &Conjunction<'_>, anchor: Option<Anchor>) -> Option<Place> {
        let leaders = 0..conjunction.leaders().max(1);
        let places = |anchor| {
            let all = leaders.clone().filter_map(move |leader| conjunction.place(anchor, leader));
            all.filter(|place| self.groups.has_room(place))
        };
        let best = match leaders.len() {
            1 => places(anchor).next(),
            _ => self.quietest(&mut places(anchor)),
        };
        best.or_else(|| {
            let plain = leaders.clone().map(|leader| conjunction.plain_place(None, leader));
            let plain = [conjunction.plain_place(anchor, 0)].into_iter().chain(plain).flatten();
            self.quietest(&mut places(None).chain(plain))
        })
    }

    /// The first place without a crowd, or else the one whose tree took the most postings to get one.
    fn quietest(&self, places: &mut dyn Iterator<Item = Place>) -> Option<Place> {
        let mut best = (0, None);
        for place in places {
            match self.groups.company(&place) {
                ..CROWD => return Some(place),
                size if size > best.0 => best = (size, Some(place)),
                _ => {}
            }
        }
        best.1
    }

    /// What an `OR` in `context` would cost: the sum over its members of their cheapest anchors.
    fn estimate<'a>(&self, context: &Conjunction<'a>, members: Members<'a, OR>) -> Cost {
        /// An `OR` being summed, and the member of it that is being looked into.
        struct Level<'a> {
            members: Members<'a, OR>,
            sum: Cost,
            conjuncts: Members<'a, AND>,
            least: Cost,
        }
        let level = |members| Level {
            members,
            sum: Cost::NOTHING,
            conjuncts: Members(&[]),
            least: Cost::NOTHING,
        };
        let (mut current, mut around) = (level(members), Vec::<Level<'a>, MAX_ORS>::new());
        loop {
            if let Some(or) = current.conjuncts.find(|member| member.opcode == OR) {
                if around
                    .push(core::mem::replace(&mut current, level(Members(or.content))))
                    .is_err()
                {
                    return Cost::SCAN;
                }
                continue;
            }
            let sum = current.sum.plus(current.least);
            if let Some(member) = current.members.next() {
                let (conjuncts, least) = (conjuncts(member), self.estimate_member(context, member));
                current = Level { sum, conjuncts, least, ..current };
            } else if let Some(outer) = around.pop() {
                current = Level { least: outer.least.least(sum), ..outer };
            } else {
                return sum;
            }
        }
    }

    /// Leaves out the `OR`s in the member.
    fn estimate_member<'a>(&self, context: &Conjunction<'a>, node: Node<'a>) -> Cost {
        let mut conjunction = Conjunction::default();
        conjunction.add(self.groups, node, self.detail);
        if conjunction.is_false {
            return Cost::NOTHING;
        }
        let equality = conjunction.best_equality().map(|(_, population)| Cost::among(population));
        let spread = conjunction.spread.as_ref().map(|&(cost, _)| cost);
        if let Some(cost) = equality.into_iter().chain(spread).reduce(Cost::least) {
            return cost;
        }
        if conjunction.leaders() == 0 {
            return Cost::SCAN;
        }
        // The tree that ranges end up in depends on the conditions around them.
        conjunction.clone_from(context);
        conjunction.add(self.groups, node, self.detail);
        let anchor = conjunction.best_equality().map(|(anchor, _)| anchor);
        let weight = if anchor.is_some() { 1 } else { PRESENCE_WEIGHT };
        self.choose(&conjunction, anchor).map_or(Cost::SCAN, |place| {
            Cost::among((self.groups.company(&place) + 1).saturating_mul(weight))
        })
    }
}
