//! Every random choice of a run. Each client, wire and fault draws from a stream of its own, so
//! that variants of a scenario meet the same load and the same faults. Nothing here depends on the
//! machine's word size or its mathematical library.

use std::ops::RangeInclusive;

use crate::time::{Micros, NEVER};

pub(crate) struct Random(fastrand::Rng);

impl Random {
    /// The stream that `seed` has for the purpose of this name.
    pub(crate) fn new(seed: u64, purpose: &str) -> Self {
        let stir = |state: u64, byte| fastrand::Rng::with_seed(state).u64(..) ^ u64::from(byte);
        Self(fastrand::Rng::with_seed(purpose.bytes().fold(seed, stir)))
    }

    pub(crate) fn fork(&mut self) -> Self {
        Self(self.0.fork())
    }

    pub(crate) fn within(&mut self, range: RangeInclusive<u64>) -> u64 {
        self.0.u64(range)
    }

    pub(crate) fn below(&mut self, count: usize) -> usize {
        self.0.u64(..count as u64) as usize
    }

    /// It draws one number, however many items there are.
    pub(crate) fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[(self.0.u64(..) % items.len() as u64) as usize]
    }

    /// From 0 up to 1, without it.
    pub(crate) fn fraction(&mut self) -> f64 {
        (self.0.u64(..) >> 11) as f64 / (1u64 << 53) as f64
    }

    pub(crate) fn chance(&mut self, probability: f64) -> bool {
        self.fraction() < probability
    }

    /// The wait for the next event of a Poisson process, of which `mean` is the average.
    pub(crate) fn wait(&mut self, mean: f64) -> Micros {
        let wait = -libm::log(1.0 - self.fraction()) * mean;
        if mean < NEVER as f64 { (wait.round() as Micros).min(NEVER) } else { NEVER }
    }
}

/// A Zipf distribution over ranks from 0.
pub(crate) struct Zipf {
    cumulative: Vec<f64>,
}

impl Zipf {
    /// The one whose Gini coefficient is nearest to `gini`. 0 is uniform, and 1 is rank 0 alone.
    pub(crate) fn new(ranks: usize, gini: f64) -> Self {
        let (mut low, mut high) = (0.0, if gini > 0.0 { 64.0 } else { 0.0 });
        while high - low > 1e-6 {
            let middle = f64::midpoint(low, high);
            *(if Self::shaped(ranks, middle).gini() < gini { &mut low } else { &mut high }) =
                middle;
        }
        Self::shaped(ranks, high)
    }

    fn shaped(ranks: usize, exponent: f64) -> Self {
        let sums = (1..=ranks).scan(0.0, |sum, rank| {
            *sum += libm::pow(rank as f64, -exponent);
            Some(*sum)
        });
        Self { cumulative: sums.collect() }
    }

    fn total(&self) -> f64 {
        self.cumulative[self.cumulative.len() - 1]
    }

    fn gini(&self) -> f64 {
        let ranks = self.cumulative.len() as f64;
        (2.0 * self.cumulative.iter().sum::<f64>() / self.total() - 1.0) / ranks - 1.0
    }

    pub(crate) fn draw(&self, random: &mut Random) -> usize {
        let point = random.fraction() * self.total();
        self.cumulative.partition_point(|&sum| sum < point)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn draws_have_the_gini_coefficient_that_was_asked_for() {
        for (asked, expected) in [(0.0, 0.0), (0.3, 0.3), (0.8, 0.8), (1.0, 0.98)] {
            let (zipf, mut random) = (Zipf::new(50, asked), Random::new(1, "test"));
            let mut counts = [0.0_f64; 50];
            (0..500_000).for_each(|_| counts[zipf.draw(&mut random)] += 1.0);
            let differences = counts.iter().flat_map(|a| counts.map(|b| (a - b).abs()));
            let gini = differences.sum::<f64>() / (2.0 * 50.0 * 500_000.0);
            assert!((gini - expected).abs() < 0.01, "{gini} for {asked}");
        }
    }

    #[test]
    fn waits_have_their_mean() {
        let mut random = Random::new(1, "test");
        let total: Micros = (0..100_000).map(|_| random.wait(500.0)).sum();
        assert!(total.abs_diff(50_000_000) < 500_000, "{total}");
        assert_eq!(random.wait(f64::INFINITY), NEVER);
    }
}
