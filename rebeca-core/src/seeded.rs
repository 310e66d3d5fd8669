//! Settings under which property tests try the same cases on every run.

use proptest::test_runner::{Config, RngSeed};

/// `PROPTEST_RNG_SEED` picks another seed.
pub(crate) fn config(cases: u32) -> Config {
    let default = Config::default();
    let rng_seed = match default.rng_seed {
        RngSeed::Random => RngSeed::Fixed(0x5eed),
        chosen => chosen,
    };
    Config { cases, rng_seed, failure_persistence: None, ..default }
}
