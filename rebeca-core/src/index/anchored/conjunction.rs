//! What the predicates of one `AND` say of a notification that matches it.
//!
//! Whatever does not fit is left out, which is always safe: it only adds candidates.

use heapless::Vec;

use super::cost::Cost;
use super::groups::{Groups, Place};
use super::key::{Anchor, Axis, Interval, Name, Scale, is_number, rank};
use crate::encoding::Reader;
use crate::filter::code::{self, Comparison, Literals, Node, Shape, Term, Test};
use crate::notification::{Attributes, Text, Value};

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

/// The attribute is present, with a key in the interval.
#[derive(Clone, Copy)]
pub(super) struct Bound<'a> {
    name: Text<'a>,
    axis: Axis,
    interval: Interval,
    /// Of an equality's group.
    population: u32,
}

impl Bound<'_> {
    fn as_equality(&self) -> Anchor {
        Anchor::equal(self.axis.name(), self.interval.low)
    }
}

/// A condition that can be an anchor, but not an axis.
#[derive(Clone)]
pub(super) enum Spread<'a> {
    Prefix(Anchor),
    Set(Name, Literals<'a>),
    Alternatives(Members<'a, { code::OR }>),
}

#[derive(Clone, Default)]
pub(super) struct Conjunction<'a> {
    /// The least populated ones.
    equalities: Vec<Bound<'a>, 4>,
    /// Those with the fewest open ends, and these first. Mere presence has two.
    ranges: Vec<Bound<'a>, 6>,
    /// The cheapest one.
    pub(super) spread: Option<(Cost, Spread<'a>)>,
    /// The latest name and literal of a comparison with text: from below, and from above.
    text_bounds: [Option<(Text<'a>, Text<'a>)>; 2],
    pub(super) is_false: bool,
}

impl<'a> Conjunction<'a> {
    /// Adds a predicate, or those of an `AND`. The `OR`s in it are left to the caller.
    pub(super) fn add(&mut self, groups: &Groups<'_>, node: Node<'a>, detail: Detail) {
        for node in conjuncts(node).chain([node]) {
            match node.shape() {
                Shape::Test { name, test, negated: false } => self.test(groups, name, test, detail),
                Shape::Test { name, test, negated: true } => self.negation(groups, name, test),
                Shape::Compute { terms, .. } => {
                    let mut is_constant = true;
                    for term in terms {
                        if let Term::Attribute(name) = term {
                            self.range(groups, name, Scale::Rank, Interval::ALL);
                            is_constant = false;
                        }
                    }
                    self.is_false |= is_constant && !node.is_true(Attributes::default());
                }
                Shape::And(_) | Shape::Or(_) | Shape::Later => {}
            }
        }
    }

    fn test(&mut self, groups: &Groups<'_>, name: Text<'a>, test: Test<'a>, detail: Detail) {
        match test {
            Test::Compare(Comparison::Equal, literal) => self.equality(groups, name, literal),
            Test::Compare(comparison, literal) => {
                self.range(groups, name, Scale::Rank, Interval::of(comparison, literal));
                if let Value::Text(text) = literal {
                    self.text_bound(groups, name, comparison, text);
                }
            }
            Test::In(members) => self.set(groups, name, members, detail),
            Test::Like(like) => match like.iter().position(|&byte| byte >= code::ANY_CHARACTER) {
                None => self.equality(groups, name, Value::Text(Text(like))),
                Some(wildcard) => self.prefix(groups, name, &like[..wildcard], false),
            },
            Test::Matches(topic) => match topic.iter().position(|byte| b"+#".contains(byte)) {
                None => self.equality(groups, name, Value::Text(Text(topic))),
                Some(wildcard) => {
                    self.prefix(groups, name, &topic[..wildcard.saturating_sub(1)], true)
                }
            },
            Test::Present => self.range(groups, name, Scale::Rank, Interval::ALL),
        }
    }

    fn negation(&mut self, groups: &Groups<'_>, name: Text<'a>, test: Test<'a>) {
        let opposite = |comparison| match comparison {
            Comparison::Equal => None,
            Comparison::Less => Some(Comparison::GreaterOrEqual),
            Comparison::LessOrEqual => Some(Comparison::Greater),
            Comparison::Greater => Some(Comparison::LessOrEqual),
            Comparison::GreaterOrEqual => Some(Comparison::Less),
        };
        if let Test::Compare(comparison, literal) = test
            && let Some(comparison) = opposite(comparison).filter(|_| is_number(literal))
        {
            self.range(groups, name, Scale::RankOfNumber, Interval::of(comparison, literal));
        } else if !matches!(test, Test::Present) {
            self.range(groups, name, Scale::Rank, Interval::ALL);
        }
    }

    fn equality(&mut self, groups: &Groups<'_>, name: Text<'a>, literal: Value<'_>) {
        let hashed = Name::new(groups.seed, name);
        let identity = hashed.identity(literal);
        if let Some(earlier) = self.equalities.iter().find(|earlier| earlier.name == name) {
            self.is_false |= earlier.interval.low != identity;
            return;
        }
        let (axis, interval) = (Axis::new(hashed, Scale::Identity), Interval::point(identity));
        let population = groups.population(Anchor::equal(hashed, identity));
        if let Err(new) = self.equalities.push(Bound { name, axis, interval, population })
            && let Some(worst) = self.equalities.iter_mut().max_by_key(|bound| bound.population)
            && worst.population > population
        {
            *worst = new;
        }
    }

    fn range(&mut self, groups: &Groups<'_>, name: Text<'a>, scale: Scale, interval: Interval) {
        self.narrow(name, Axis::new(Name::new(groups.seed, name), scale), interval);
    }

    fn narrow(&mut self, name: Text<'a>, axis: Axis, mut interval: Interval) {
        if let Some(at) = self.ranges.iter().position(|old| old.axis == axis && old.name == name) {
            interval = interval.intersection(self.ranges.remove(at).interval);
        }
        self.is_false |= interval.is_empty() && axis.has(Scale::Rank);
        // A new range gets in even if it is the widest, since its other end may follow.
        self.ranges.truncate(self.ranges.capacity() - 1);
        let at =
            self.ranges.partition_point(|old| old.interval.open_ends() <= interval.open_ends());
        let _ = self.ranges.insert(at, Bound { name, axis, interval, population: 0 });
    }

    /// Text between two bounds starts as both do. That start becomes an anchor, and leaves the
    /// eight bytes of a rank to what follows it.
    fn text_bound(&mut self, groups: &Groups<'_>, name: Text<'a>, how: Comparison, text: Text<'a>) {
        let from_above = matches!(how, Comparison::Less | Comparison::LessOrEqual);
        self.text_bounds[usize::from(from_above)] = Some((name, text));
        let [Some((one, Text(low))), Some((other, Text(high)))] = self.text_bounds else { return };
        let shared = low.iter().zip(high).take_while(|(a, b)| a == b).count();
        let axis = Axis::past(Name::new(groups.seed, name), shared);
        if one == other && axis.skipped() > 0 {
            self.prefix(groups, name, &low[..axis.skipped()], false);
            let [low, high] = [low, high].map(|end| rank(Value::Bytes(&end[axis.skipped()..])));
            self.ranges.retain(|bound| bound.name != name);
            self.narrow(name, axis, Interval { low, high });
        }
    }

    fn prefix(&mut self, groups: &Groups<'_>, name: Text<'a>, prefix: &[u8], ends_level: bool) {
        if prefix.is_empty() {
            return self.range(groups, name, Scale::Rank, Interval::ALL);
        }
        let anchor = Anchor::prefix(Name::new(groups.seed, name), prefix, ends_level);
        self.offer(Cost::among(groups.population(anchor)), Spread::Prefix(anchor));
    }

    fn set(&mut self, groups: &Groups<'_>, name: Text<'a>, members: Literals<'a>, detail: Detail) {
        let mut first = members.clone();
        if let (Some(only), None) = (first.next(), first.next()) {
            self.equality(groups, name, only);
        } else if detail == Detail::Coarse {
            let hull = members.map(rank).fold(Interval::EMPTY, Interval::including);
            self.range(groups, name, Scale::Rank, hull);
        } else {
            let name = Name::new(groups.seed, name);
            let anchors = members.clone().map(|member| Anchor::equal(name, name.identity(member)));
            let costs = anchors.map(|anchor| Cost::among(groups.population(anchor)));
            self.offer(costs.fold(Cost::NOTHING, Cost::plus), Spread::Set(name, members));
        }
    }

    pub(super) fn offer(&mut self, cost: Cost, spread: Spread<'a>) {
        if cost.is_below(self.spread.as_ref().map_or(Cost::SCAN, |best| best.0)) {
            self.spread = Some((cost, spread));
        }
    }

    /// The equality with the least populated group, and that population.
    pub(super) fn best_equality(&self) -> Option<(Anchor, u32)> {
        let best = self.equalities.iter().min_by_key(|bound| bound.population)?;
        Some((best.as_equality(), best.population))
    }

    pub(super) fn equalities(&self) -> usize {
        self.equalities.len()
    }

    /// How many ranges are worth a try as the one that orders the tree.
    pub(super) fn leaders(&self) -> usize {
        let bounded = self.ranges.iter().filter(|bound| bound.interval.open_ends() < 2).count();
        if bounded > 0 { bounded } else { self.ranges.len() }
    }

    /// The place under `anchor`, or else under the presence of the range `leader`, with as many
    /// of the other conditions as there are axes.
    pub(super) fn place(&self, anchor: Option<Anchor>, leader: usize) -> Option<Place> {
        let leading = self.ranges.get(leader);
        let anchor = anchor.or_else(|| Some(Anchor::present(leading?.axis.name())))?;
        let others = self.ranges.iter().enumerate().filter(|&(at, _)| at != leader);
        let ranges = leading.into_iter().chain(others.map(|(_, bound)| bound));
        let is_bounded = |bound: &&Bound| bound.interval.open_ends() < 2;
        let presences = ranges
            .clone()
            .filter(|bound| !is_bounded(bound) && Anchor::present(bound.axis.name()) != anchor);
        let mut equalities = self.equalities.iter().filter(|bound| bound.as_equality() != anchor);
        let first = equalities.next();
        let mut rest = ranges.filter(is_bounded).chain(equalities).chain(presences);
        Some(Self::arrange(anchor, [first, rest.next(), rest.next()]))
    }

    /// The place under `anchor` with no axis, or else under the presence of the range `leader`
    /// with that range alone. A group has so few trees of this sort that it need never refuse one.
    pub(super) fn plain_place(&self, anchor: Option<Anchor>, leader: usize) -> Option<Place> {
        let leading = self.ranges.get(leader).filter(|_| anchor.is_none());
        let anchor = anchor.or_else(|| Some(Anchor::present(leading?.axis.name())))?;
        Some(Self::arrange(anchor, [None, leading, None]))
    }

    fn arrange(anchor: Anchor, bounds: [Option<&Bound<'_>>; 3]) -> Place {
        let axes = bounds.map(|bound| bound.map_or(Axis::UNUSED, |bound| bound.axis));
        let extent = bounds.map(|bound| bound.map_or(Interval::ALL, |bound| bound.interval));
        Place { anchor, axes, extent }
    }
}
