//! What the predicates of one `AND` say of a notification that matches it.
//!
//! Whatever does not fit is left out and counted. That is always safe: it only adds candidates, and
//! has them evaluated.

use heapless::Vec;

use super::cost::Cost;
use super::form::{Demand, Ends, Scale};
use super::groups::Groups;
use super::key::{Class, Digest, Interval, Rank};
use super::place::{Anchor, Place, range_of, rank_of};
use crate::encoding::Reader;
use crate::filter::code::{self, Comparison, Literals, Node, Shape, Term, Test};
use crate::notification::{Attributes, Text, Value};

/// A longer predicate or `OR` is not tried as a clause of columns.
const MAX_CLAUSE_BYTES: usize = 512;
/// Ranges of text skip a multiple of this many bytes, so that more of them have one form.
const SKIP_STEP: usize = 2;

/// The children of an `AND` or an `OR`, with those of the same kind replaced by their own.
#[derive(Clone, Copy)]
pub(super) struct Members<'a, const OPCODE: u8>(pub(super) &'a [u8]);

impl<'a, const OPCODE: u8> Iterator for Members<'a, OPCODE> {
    type Item = Node<'a>;

    fn next(&mut self) -> Option<Node<'a>> {
        loop {
            let mut reader = Reader(self.0);
            let node = Node::read(&mut reader)?;
            if node.opcode != OPCODE {
                self.0 = reader.0;
                return Some(node);
            }
            self.0 = &self.0[self.0.len() - reader.0.len() - node.content.len()..];
        }
    }
}

/// The members of an `AND`. Any other node has none.
pub(super) fn conjuncts(node: Node<'_>) -> Members<'_, { code::AND }> {
    Members(if node.opcode == code::AND { node.content } else { &[] })
}

/// Whether a filter may take several postings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    Fine,
    Coarse,
}

#[derive(Clone, Copy)]
struct Equality<'a> {
    anchor: Anchor<'a>,
    rank: Rank,
    /// Of its group.
    population: u32,
}

/// The attribute is present, with a key in the interval. Mere presence has `Scale::NONE`.
#[derive(Clone, Copy)]
struct Range<'a> {
    name: Text<'a>,
    scale: Scale,
    interval: Interval,
}

/// A condition that can be an anchor, but not an axis.
#[derive(Clone)]
pub(super) enum Spread<'a> {
    Prefix(Anchor<'a>),
    Set(Text<'a>, Literals<'a>),
    Alternatives(Members<'a, { code::OR }>),
}

#[derive(Clone, Default)]
pub(super) struct Conjunction<'a> {
    /// The least populated ones.
    equalities: Vec<Equality<'a>, 4>,
    /// Those with the fewest open ends, and these first. Mere presence has two.
    ranges: Vec<Range<'a>, 6>,
    /// Other members that columns may test.
    clauses: Vec<Node<'a>, 4>,
    /// How many members none of those three stands for in full.
    pub(super) left_out: u32,
    /// The cheapest one, and the member that it stands for in full, if it does.
    spread: Option<(Cost, Spread<'a>, Option<Node<'a>>)>,
    /// The latest name and literal of a comparison with text: from below, and from above.
    text_bounds: [Option<(Text<'a>, Text<'a>)>; 2],
    pub(super) is_false: bool,
}

impl<'a> Conjunction<'a> {
    /// Adds a predicate, or the members of an `AND`. Offering its `OR`s is left to the caller.
    pub(super) fn add(&mut self, groups: &Groups<'_>, node: Node<'a>, detail: Detail) {
        for node in conjuncts(node).chain([node]) {
            match node.shape() {
                Shape::Test { name, test, negated } => {
                    self.test(groups, node, (name, test, negated), detail);
                }
                Shape::Compute { terms, .. } => {
                    let mut is_constant = true;
                    for term in terms {
                        if let Term::Attribute(name) = term {
                            self.require(name);
                            is_constant = false;
                        }
                    }
                    self.is_false |= is_constant && !node.is_true(Attributes::default());
                    self.left_out += 1;
                }
                Shape::Or => self.clause(node),
                Shape::Later => self.left_out += 1,
                Shape::And => {}
            }
        }
    }

    fn test(
        &mut self,
        groups: &Groups<'_>,
        node: Node<'a>,
        (name, test, negated): (Text<'a>, Test<'a>, bool),
        detail: Detail,
    ) {
        match (test, negated) {
            (Test::Present, false) => self.require(name),
            (Test::Present, true) => self.clause(node),
            (Test::Compare(Comparison::Equal, _) | Test::In(_), true) => {
                self.require(name);
                self.clause(node);
            }
            (Test::Compare(Comparison::Equal, literal), false) => {
                self.equality(groups, name, literal)
            }
            (Test::Compare(comparison, literal), _) => {
                let Some(rank) = rank_of(literal, comparison, groups.seed) else {
                    return self.give_up(name);
                };
                let (scale, interval) = range_of(comparison, rank, negated);
                self.narrow(Range { name, scale, interval });
                if let (Value::Text(text), false) = (literal, negated) {
                    self.text_bound(groups, name, comparison, text);
                }
            }
            (Test::In(members), false) => self.set(groups, node, name, members, detail),
            (Test::Like(like), false) => {
                match like.iter().position(|&it| it >= code::ANY_CHARACTER) {
                    None => self.equality(groups, name, Value::Text(Text(like))),
                    Some(at) => {
                        let whole = Some(node).filter(|_| like[at..] == [code::ANY_RUN]);
                        self.prefix(groups, name, &like[..at], false, whole);
                    }
                }
            }
            (Test::Matches(topic), false) => match topic.iter().position(|it| b"+#".contains(it)) {
                None => self.equality(groups, name, Value::Text(Text(topic))),
                Some(at) => {
                    let whole = Some(node).filter(|_| topic[..=at].ends_with(b"/#"));
                    self.prefix(groups, name, &topic[..at.saturating_sub(1)], true, whole);
                }
            },
            (Test::Like(_) | Test::Matches(_), true) => self.give_up(name),
        }
    }

    fn clause(&mut self, node: Node<'a>) {
        if node.content.len() > MAX_CLAUSE_BYTES || self.clauses.push(node).is_err() {
            self.left_out += 1;
        }
    }

    fn require(&mut self, name: Text<'a>) {
        self.narrow(Range { name, scale: Scale::NONE, interval: Interval::ALL });
    }

    /// For a test of which nothing can be said but that it needs its attribute.
    fn give_up(&mut self, name: Text<'a>) {
        self.require(name);
        self.left_out += 1;
    }

    fn equality(&mut self, groups: &Groups<'_>, name: Text<'a>, literal: Value<'_>) {
        let Some(rank) = rank_of(literal, Comparison::Equal, groups.seed) else {
            return self.give_up(name);
        };
        let anchor = Anchor { name, digest: Digest::of(literal, groups.seed) };
        if let Some(earlier) = self.equalities.iter().find(|earlier| earlier.anchor.name == name) {
            self.is_false |= earlier.anchor != anchor;
            self.left_out += u32::from(!anchor.digest.is_exact());
            return;
        }
        let population = groups.population(anchor);
        if let Err(new) = self.equalities.push(Equality { anchor, rank, population }) {
            self.left_out += 1;
            if let Some(worst) = self.equalities.iter_mut().max_by_key(|it| it.population)
                && worst.population > population
            {
                *worst = new;
            }
        }
    }

    fn narrow(&mut self, mut new: Range<'a>) {
        if let Some(at) =
            self.ranges.iter().position(|it| (it.name, it.scale) == (new.name, new.scale))
        {
            new.interval = new.interval.intersection(self.ranges.remove(at).interval);
        }
        self.is_false |= new.interval.is_empty() && !new.scale.admits_others;
        // A new range gets in even if it is the widest, since its other end may follow.
        if self.ranges.is_full() {
            self.ranges.pop();
            self.left_out += 1;
        }
        let order = |it: &Range<'a>| (it.interval.open_ends(), it.name);
        let at = self.ranges.partition_point(|old| order(old) <= order(&new));
        _ = self.ranges.insert(at, new);
    }

    /// Text between two bounds starts as both do. That start becomes an anchor, and leaves the
    /// bytes of a rank to what follows it.
    fn text_bound(&mut self, groups: &Groups<'_>, name: Text<'a>, how: Comparison, text: Text<'a>) {
        let from_above = matches!(how, Comparison::Less | Comparison::LessOrEqual);
        self.text_bounds[usize::from(from_above)] = Some((name, text));
        let [Some((one, Text(low))), Some((other, Text(high)))] = self.text_bounds else { return };
        let shared = low.iter().zip(high).take(u8::MAX.into()).take_while(|(a, b)| a == b).count();
        let skipped = shared / SKIP_STEP * SKIP_STEP;
        let is_exact = [low, high].iter().all(|end| Rank::bytes(Class::Text, end).is_exact);
        if one == other && skipped > 0 && !is_exact {
            self.prefix(groups, name, &low[..skipped], false, None);
            let [low, high] = [low, high].map(|end| Rank::bytes(Class::Text, &end[skipped..]).key);
            self.ranges.retain(|range| range.name != name);
            let scale = Scale { skipped: skipped as u8, ..Scale::of(Class::Text) };
            self.narrow(Range { name, scale, interval: Interval { low, high } });
        }
    }

    /// `whole` is the member, if it says no more than the prefix.
    fn prefix(
        &mut self,
        groups: &Groups<'_>,
        name: Text<'a>,
        prefix: &[u8],
        ends_level: bool,
        whole: Option<Node<'a>>,
    ) {
        if prefix.is_empty() {
            return self.give_up(name);
        }
        self.left_out += 1;
        let anchor = Anchor { name, digest: Digest::prefix(prefix, ends_level, groups.seed) };
        self.offer(Cost::among(groups.population(anchor)), Spread::Prefix(anchor), whole);
    }

    fn set(
        &mut self,
        groups: &Groups<'_>,
        node: Node<'a>,
        name: Text<'a>,
        members: Literals<'a>,
        detail: Detail,
    ) {
        let mut rest = members.clone();
        let Some(first) = rest.next() else { return self.give_up(name) };
        if rest.next().is_none() {
            return self.equality(groups, name, first);
        }
        self.clause(node);
        if detail == Detail::Fine {
            let anchor = |member| Anchor { name, digest: Digest::of(member, groups.seed) };
            let costs =
                members.clone().map(|member| Cost::among(groups.population(anchor(member))));
            self.offer(
                costs.fold(Cost::NOTHING, Cost::plus),
                Spread::Set(name, members),
                Some(node),
            );
        } else if let class @ (Class::Number | Class::Text) = Rank::of(first).class
            && members.clone().all(|member| Rank::of(member).class == class)
        {
            let interval =
                members.map(|it| Rank::of(it).key).fold(Interval::EMPTY, Interval::including);
            self.narrow(Range { name, scale: Scale::of(class), interval });
        } else {
            self.require(name);
        }
    }

    /// `whole` is the member that the spread stands for in full, if it does.
    pub(super) fn offer(&mut self, cost: Cost, spread: Spread<'a>, whole: Option<Node<'a>>) {
        if cost.is_below(self.spread_cost().unwrap_or(Cost::SCAN)) {
            self.spread = Some((cost, spread, whole));
        }
    }

    pub(super) fn spread_cost(&self) -> Option<Cost> {
        self.spread.as_ref().map(|&(cost, ..)| cost)
    }

    /// Takes the cheapest spread out, to post under it, if that `is_worth` its cost.
    pub(super) fn take_spread(&mut self, is_worth: impl Fn(Cost) -> bool) -> Option<Spread<'a>> {
        let (_, spread, whole) = self.spread.take().filter(|&(cost, ..)| is_worth(cost))?;
        whole.into_iter().for_each(|member| self.forget_clause(member));
        Some(spread)
    }

    /// Takes out a member that is a clause or was left out.
    pub(super) fn forget_clause(&mut self, member: Node<'a>) {
        match self.clauses.iter().position(|it| core::ptr::eq(it.content, member.content)) {
            Some(at) => _ = self.clauses.remove(at),
            None => self.left_out -= 1,
        }
    }

    /// The equality with the least populated group, and that population.
    pub(super) fn best_equality(&self) -> Option<(Anchor<'a>, u32)> {
        let best = self.equalities.iter().min_by_key(|it| (it.population, it.anchor.name))?;
        Some((best.anchor, best.population))
    }

    pub(super) fn equalities(&self) -> usize {
        self.equalities.len()
    }

    /// The presence of each attribute that has a range, those with the fewest open ends first.
    pub(super) fn presences(&self) -> impl Iterator<Item = Anchor<'a>> {
        self.ranges.iter().map(|range| Anchor { name: range.name, digest: Digest::PRESENT })
    }

    /// The place under `anchor`, with as many of the other conditions as there are columns.
    pub(super) fn place(&self, anchor: Anchor<'a>, seed: u64) -> Place<'a> {
        let mut place = Place::under(anchor);
        place.is_exact &= self.left_out == 0;
        for &Equality { anchor: own, rank, .. } in
            self.equalities.iter().filter(|it| it.anchor != anchor)
        {
            place.add(own.name, Scale::of(rank.class), Demand::Equal, rank.key);
            place.sort_in(0, place.cells.len() - 1, Ends::Clause);
        }
        self.ranges.iter().for_each(|it| place.add_range(it.name, it.scale, it.interval));
        let first = place.cells.len();
        for &node in &self.clauses {
            let start = place.cells.len();
            place.add_clause(node, seed);
            if place.cells.len() > start {
                place.sort_in(first, start, Ends::Clause);
            }
        }
        for &Range { name, .. } in self.ranges.iter().filter(|it| it.scale == Scale::NONE) {
            if name != anchor.name && !place.requires(name) {
                place.add(name, Scale::NONE, Demand::Present, 0);
            }
        }
        place
    }

    /// The place under `anchor` with no column, or for a presence with one range of its attribute.
    /// A group has so few trees of this sort that it need never refuse one.
    pub(super) fn plain_place(&self, anchor: Anchor<'a>) -> Place<'a> {
        let mut place = Place { is_exact: false, ..Place::under(anchor) };
        if let Some(range) = self.ranges.iter().find(|range| range.name == anchor.name)
            && anchor.digest == Digest::PRESENT
        {
            place.add_range(range.name, range.scale, range.interval);
        }
        place
    }
}
