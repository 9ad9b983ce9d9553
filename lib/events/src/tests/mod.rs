//! Tests through the crate's public interface, and what they share.

use proptest::test_runner::{Config, RngSeed};
use tailrace_spec::TableName;

use crate::pgoutput::{Column, Relation};

pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// `public.t`, whose first column is its primary key.
pub(crate) fn relation(columns: &[(&str, u32)]) -> Relation {
    let columns = columns.iter().enumerate().map(|(index, (name, type_oid))| Column {
        name: (*name).to_owned(),
        type_oid: *type_oid,
        type_modifier: -1,
        in_identity: index == 0,
    });
    Relation { oid: 1, name: TableName::new("public", "t"), identity: b'd', columns: columns.collect() }
}
