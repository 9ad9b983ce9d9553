//! Makes text safe to splice into SQL, where a parameter cannot stand.

pub use postgres_protocol::escape::{escape_identifier as identifier, escape_literal as literal};

/// A string for a replication command, whose grammar has no `E'...'` and gives backslashes no meaning.
pub(crate) fn command_string(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}
