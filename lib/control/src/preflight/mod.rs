//! The checks that come before any DDL, and again on every pass. All but the [`Preflight`] task itself are pure.

mod events;
mod foreign;
mod pipeline;
mod selection;
pub(crate) mod server;
mod survey;
mod tables;
mod writes;

pub(crate) use foreign::check_foreign;
pub use pipeline::Preflight;
pub(crate) use selection::{Captured, Selection};
pub(crate) use survey::Survey;
pub(crate) use tables::{check_identity_change, check_table};
pub(crate) use writes::{Rules, hazard};
