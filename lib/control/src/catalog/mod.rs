//! Observation. Each function takes a fixed number of queries, however many tables there are.

mod blockers;
mod filters;
mod publications;
mod relations;
mod server;

pub(crate) use blockers::{Blocker, blocker_of, lock_holder};
pub(crate) use filters::{FilterCheck, check_filters, filter_columns};
pub(crate) use publications::{Published, Shape, publications};
pub(crate) use relations::{Column, Detail, Relation, relations};
pub use server::Server;
pub(crate) use server::server;

#[cfg(test)]
pub(crate) mod fixtures;
