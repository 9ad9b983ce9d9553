//! Streams changes from a replication slot to Kafka.
//!
//! Data moves one way: WAL bytes, pgoutput messages, row changes, records. One sequencer owns the position, and only
//! what a committed checkpoint covers flows back to the slot. Any fault ends the session, and the next one is built
//! from the checkpoint.

mod backfill;
mod catalog;
mod checkpoint;
mod continuity;
mod fault;
#[cfg(test)]
mod fixtures;
mod http;
mod kafka;
mod memory;
mod metrics;
mod planner;
mod position;
mod preview;
mod reason;
mod sequencer;
mod session;
mod spill;
mod status;
mod verify;
mod worker;

pub use fault::Fault;
pub use http::serve;
pub use kafka::{Acl, acls};
pub use preview::preview;
pub use verify::{TableVerdict, Verification, verify};
pub use worker::Worker;
