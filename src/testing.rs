//! What the unit tests of every layer share.

/// The same cases on every run. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` turn a property into a fuzzer.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    let is_set = |name| std::env::var_os(name).is_some();
    let from_environment = Config::default();
    Config {
        cases: if is_set("PROPTEST_CASES") { from_environment.cases } else { cases },
        rng_seed: if is_set("PROPTEST_RNG_SEED") { from_environment.rng_seed } else { RngSeed::Fixed(1) },
        failure_persistence: None,
        ..from_environment
    }
}
