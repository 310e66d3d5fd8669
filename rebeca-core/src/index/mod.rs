//! Which of many filters may match a notification.
//!
//! An `Index` knows filters by their slots and does not keep them. It names candidates, a superset
//! of the matches, and the caller evaluates those. So it can work with hashes and lossy keys: a
//! collision only adds a candidate.
//!
//! With the feature `index`, a filter is filed under *anchors*, of which one holds whenever it
//! matches: an attribute equals a value, starts with a prefix, or is present. `AND` needs the anchor
//! of one child, `OR` those of all, and `IN` one for each member. Each anchor is a *group* in a hash
//! table, and the filter has a *posting* in it. A group keeps its postings in trees, each with up
//! to three *axes*: further attributes, on which a posting holds the interval that the rest of its
//! `AND` allows. The first axis takes an equality and the second a range; these two order the tree,
//! so a search costs a logarithm for each posting that passes them. The third is checked on the way.
//! A filter without anchors is on the scan list, and always a candidate.
//!
//! Nothing is known of the notifications to come, so the filters already in place stand in for
//! them: a new one goes where it has the least company. Filters never move afterwards.
//!
//! Without the feature, every filter is on the scan list.

#[cfg(feature = "index")]
mod anchored;
#[cfg(any(test, not(feature = "index")))]
mod scan;

#[cfg(feature = "index")]
pub(crate) use anchored::Index;
#[cfg(all(feature = "advertisements", feature = "index"))]
pub(crate) use anchored::{Pivots, Sieve};
#[cfg(not(feature = "index"))]
pub(crate) use scan::Index;
