//! Whether a subscription overlaps any of a neighbor's advertisements.

use core::ops::ControlFlow;

use crate::encoding::Reader;
use crate::filter::code::{AND, Comparison, Nodes, Shape, Test};
use crate::filter::{Allowance, Filter, Witness};
use crate::link::Destination;
use crate::routing::table::{Entry, RoutingTable};

/// Among more advertisements than this, the index is asked first.
const FEW: usize = 8;
const MOST_VISITS: u32 = 64;
/// Advertisements that are ruled out in one step.
const GLANCES: u32 = 8;

/// Goes by at least the `newest` so many advertisements. Also gives the steps that it took.
pub(super) fn overlaps(
    table: &mut RoutingTable<'_>,
    link: usize,
    filter: Filter<'_>,
    newest: u32,
) -> (bool, u32) {
    let work = &Allowance::ample();
    let are_many = newest as usize > FEW && table.newest_of(link).nth(FEW).is_some();
    if cfg!(feature = "index")
        && are_many
        && has_witness_among(table, link, (filter, work), &|_| true)
    {
        return (true, 1 + work.turn_steps());
    }
    let mut glances = 0;
    let overlaps = |entry: &Entry<'_>| {
        let advertisement = entry.filter();
        let is_apart = cfg!(feature = "index") && are_apart(filter, advertisement);
        glances += if is_apart { 1 } else { GLANCES };
        !is_apart && advertisement.overlaps_within(filter, work)
    };
    let (is_found, steps) = any(table, link, are_many.then_some(filter), newest, overlaps);
    (is_found, steps + glances / GLANCES + work.turn_steps())
}

/// Whether one of the `newest` passes a test. It may leave out those that do not overlap `near`, and
/// then try older ones too, which takes a step.
fn any(
    table: &RoutingTable<'_>,
    link: usize,
    near: Option<Filter<'_>>,
    newest: u32,
    mut passes: impl FnMut(&Entry<'_>) -> bool,
) -> (bool, u32) {
    match near.and_then(|filter| table.any_near(link, filter, &mut passes)) {
        Some(is_found) => (is_found, 1),
        None => (table.newest_of(link).take(newest as usize).any(passes), 0),
    }
}

/// Whether what one of them promises can also get through the boundaries to the subscription.
#[cfg(feature = "scopes")]
pub(super) fn reaches(
    table: &mut RoutingTable<'_>,
    link: usize,
    (lens, cast): (crate::scope::Lens<'_, '_>, &crate::scope::Cast<'_>),
    newest: u32,
) -> (bool, u32) {
    use crate::scope::Relation;
    // Unless something is mapped, boundaries only take away.
    let may_be_mapped = !lens.is_plain(link) && lens.scopes.has_mappings();
    let (may_overlap, steps) =
        if may_be_mapped { (true, 0) } else { overlaps(table, link, cast.filter, newest) };
    if !may_overlap || lens.is_plain(link) {
        return (may_overlap, steps);
    }
    let work = &Allowance::ample();
    let counts = |entry: &Entry<'_>| !matches!(lens.relate(cast, &entry.seen()), Relation::Never);
    if cfg!(feature = "index") && has_witness_among(table, link, (cast.filter, work), &counts) {
        return (true, steps + 1 + work.turn_steps());
    }
    let mut glances = 0;
    let near = Some(cast.filter).filter(|_| !may_be_mapped && newest as usize > FEW);
    let (is_found, more) = any(table, link, near, newest, |entry| {
        let is_apart = are_apart(cast.filter, entry.filter());
        glances += if is_apart { 1 } else { GLANCES };
        (may_be_mapped || !is_apart)
            && match lens.relate(cast, &entry.seen()) {
                Relation::Never => false,
                Relation::Maybe => true,
                Relation::IfTheyOverlap => {
                    !is_apart && entry.filter().overlaps_within(cast.filter, work)
                }
            }
    });
    (is_found, steps + more + glances / GLANCES + work.turn_steps())
}

/// Whether one notification that the filter matches is advertised, by an entry that `counts`.
#[inline(never)]
fn has_witness_among(
    table: &mut RoutingTable<'_>,
    link: usize,
    (filter, work): (Filter<'_>, &Allowance),
    counts: &dyn Fn(&Entry<'_>) -> bool,
) -> bool {
    let mut buffer = [0; if cfg!(target_os = "none") { 128 } else { 512 }];
    let Witness::Found(witness) = filter.witness(&mut buffer, work) else { return false };
    let (mut visits, mut is_found) = (0, false);
    table.candidates(witness, |_, entry| {
        visits += 1;
        is_found = entry.destination == Destination::Link(link as u16)
            && entry.filter().matches(witness)
            && counts(entry);
        match is_found || visits == MOST_VISITS {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    });
    is_found
}

/// Whether a value that the advertisement fixes fails the subscription. That is how most differ.
fn are_apart(subscription: Filter<'_>, advertisement: Filter<'_>) -> bool {
    first_conjuncts(advertisement).any(|fixed| {
        let Shape::Test { name, test: Test::Compare(Comparison::Equal, value), negated: false } =
            fixed
        else {
            return false;
        };
        first_conjuncts(subscription).any(|shape| {
            matches!(shape, Shape::Test { name: tested, test, negated }
                if tested == name && test.truth(Some(value)) != Some(!negated))
        })
    })
}

fn first_conjuncts(filter: Filter<'_>) -> impl Iterator<Item = Shape<'_>> {
    let root = filter.root();
    let nodes = if root.opcode == AND { root.content } else { filter.code() };
    Nodes(Reader(nodes)).take(4).map(|node| node.shape())
}
