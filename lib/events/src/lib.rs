//! Turns pgoutput messages and COPY rows into Kafka records, without any I/O.
//!
//! A value goes from PostgreSQL's text straight into the record's bytes. Whatever does not depend on the row is decided
//! once, in a [`TablePlan`], and an [`Encoder`] applies it to each [`Change`].

mod encode;
mod parse;
mod plan;
#[cfg(test)]
mod tests;
mod types;
mod wire;

pub use encode::{Change, EncodeError, Encoder, Op, Record, Records};
pub use parse::{ParseError, Value, copy, pgoutput};
pub use plan::{
    Catalog, ColumnFacts, Keys, ReadBack, RowDigest, Settings, TablePlan, check_expression, check_table, check_topics,
    choose_key, topic_name,
};
pub use types::PgType;
pub use wire::Registration;
