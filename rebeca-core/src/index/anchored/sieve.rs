//! Rules out, at a glance, most filters that overlap none of a set of others.
//!
//! It goes by the first few attributes that the first of the set bounds, and keeps for each the hull
//! of the set's intervals and a Bloom filter of its single values.

use super::key::Interval;
use super::pivots::bounds;
use crate::filter::Filter;
use crate::memory::mix;

const MESHES: usize = 3;

#[derive(Clone, Copy)]
struct Mesh {
    name: u64,
    hull: Interval,
    values: u64,
}

/// The default is that of no filter.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sieve(Option<[Option<Mesh>; MESHES]>);

fn bits(interval: Interval) -> Option<u64> {
    let hash = mix(0, interval.low);
    (interval.low == interval.high).then(|| 1 << (hash & 63) | 1 << (hash >> 58))
}

impl Sieve {
    pub(crate) fn add(&mut self, filter: Filter<'_>) {
        let meshes = self.0.get_or_insert_with(|| {
            let mut names = bounds(0, filter).map(|(name, _)| name);
            [(); MESHES]
                .map(|()| Some(Mesh { name: names.next()?, hull: Interval::EMPTY, values: 0 }))
        });
        for place in meshes {
            *place = place.and_then(|Mesh { name, hull, values }| {
                let own = bounds(0, filter).filter(|it| it.0 == name).map(|it| it.1);
                let own = own.reduce(Interval::intersection)?;
                let hull = hull.including(own.low).including(own.high);
                Some(Mesh { name, hull, values: values | bits(own).unwrap_or(u64::MAX) })
            });
        }
    }

    /// False only if the filter overlaps none that was added.
    pub(crate) fn may_overlap(&self, filter: Filter<'_>) -> bool {
        let Some(meshes) = &self.0 else { return false };
        bounds(0, filter).all(|(name, interval)| {
            meshes.iter().flatten().filter(|mesh| mesh.name == name).all(|mesh| {
                !mesh.hull.intersection(interval).is_empty()
                    && bits(interval).is_none_or(|bits| mesh.values & bits == bits)
            })
        })
    }
}

#[cfg(all(test, feature = "parser"))]
mod tests {
    use proptest::prelude::*;

    use super::super::pivots::tests::{compile, filter};
    use super::*;

    fn sieve(texts: &[impl AsRef<str>]) -> Sieve {
        let mut sieve = Sieve::default();
        texts.iter().for_each(|text| sieve.add(compile(text.as_ref())));
        sieve
    }

    proptest! {
        #![proptest_config(crate::seeded::config(2048))]

        #[test]
        fn no_filter_that_overlaps_is_ruled_out(
            set in prop::collection::vec(filter(), 0..4),
            other in filter(),
        ) {
            let other = compile(&other);
            let overlaps = set.iter().any(|it| compile(it).overlaps(other));
            prop_assert!(sieve(&set).may_overlap(other) || !overlaps);
        }
    }

    #[test]
    fn other_values_and_ranges_are_ruled_out() {
        let sieve = sieve(&["kind = 1 AND x > 5 AND y = 0", "kind = 200 AND x > 9"]);
        let passes = |text: &str| sieve.may_overlap(compile(text));
        assert!(passes("kind = 1.0") && passes("x > 100 AND y = 1") && passes("TRUE"));
        assert!(!passes("kind = 1 AND x < 5") && !passes("kind > 200"));
        assert!((2..200).filter(|kind| passes(&format!("kind = {kind}"))).count() < 5);
        assert!(!Sieve::default().may_overlap(Filter::TRUE));
    }
}
