//! What users declare, and every rule about it. No Kubernetes client and no I/O.
//!
//! Field comments are the users' reference: they become the descriptions in the CRDs and in `docs/api.md`.

pub mod annotations;
mod condition;
mod fields;
pub mod limits;
mod names;
pub mod row_filter;
pub mod rules;
pub mod runtime;
pub mod secrets;
mod units;

pub use condition::{Condition, ConditionStatus};
pub use fields::*;
pub use names::*;
pub use units::*;

/// The same cases on every run, and no files left behind.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
