//! Finds, among a neighbor's relays, one that covers a given relay.
//!
//! A filter that covers another matches whatever that one matches. So one such notification, a
//! witness, is looked up in the matching index, and only its few hits are compared.

use core::ops::ControlFlow;

use super::forest::Forest;
use super::table::RoutingTable;
use crate::filter::Witness;
use crate::notification::Attributes;

const WITNESS_BYTES: usize = if cfg!(target_os = "none") { 128 } else { 1024 };

// Giving up is safe: the neighbor gets a filter that it could have done without.
const MOST_VISITS: u32 = 256;
const MOST_COMPARISONS: u32 = 16;

/// A relay under which `relay` may go, and whether that is its twin.
pub(super) fn find_cover(
    table: &mut RoutingTable<'_>,
    forest: &Forest<'_>,
    link: usize,
    relay: u32,
) -> Option<(u32, bool)> {
    let (index, entries) = table.split();
    let own = &entries[forest.relays[relay].entry];
    let mut buffer = [0; WITNESS_BYTES];
    let (witness, is_sure) = match own.filter().witness(&mut buffer) {
        Witness::Found(attributes) => (attributes, true),
        Witness::Guess(attributes) => (attributes, false),
        Witness::Unsatisfiable | Witness::Unknown => (Attributes::default(), false),
    };
    let has_children = forest.first_child(relay).is_some();
    let (mut visits, mut comparisons, mut found) = (0, 0, None);
    index.candidates(witness, |slot| {
        visits += 1;
        let other = &entries[slot];
        if let Some(parent) = forest.find(link, slot).filter(|&parent| parent != relay)
            && (!is_sure || other.filter().matches(witness))
        {
            // A relay must not end up below itself. A sent one is below nothing, and one that
            // matches more cannot be below this one.
            let is_outside = !has_children || forest.relays[parent].is_sent;
            if other.filter() == own.filter() {
                found = is_outside.then_some((parent, other.extensions() == own.extensions()));
            } else {
                comparisons += 1;
                let fits = other.filter().covers(own.filter())
                    && (is_outside || matches_more(other.filter(), own.filter()));
                found = fits.then_some((parent, false));
            }
        }
        match found.is_some() || visits == MOST_VISITS || comparisons == MOST_COMPARISONS {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    });
    found
}

/// Whether there is proof that `wide` matches something that `narrow` does not.
#[inline(never)]
fn matches_more(wide: crate::Filter<'_>, narrow: crate::Filter<'_>) -> bool {
    matches!(wide.witness(&mut [0; WITNESS_BYTES]), Witness::Found(edge) if !narrow.matches(edge))
}
