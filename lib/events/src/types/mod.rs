//! PostgreSQL's types, and the form that each takes in a record.

mod binary;
mod calendar;
mod choose;
mod decimal;
mod default;
mod form;
mod form_schema;
mod spatial;
mod temporal;

pub(crate) use binary::write_binary;
pub use choose::PgType;
pub(crate) use default::schema_default;
pub(crate) use form::{Form, Scratch, Unfit};
pub(crate) use temporal::timestamp_millis;
