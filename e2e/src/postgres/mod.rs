//! PostgreSQL: private servers, and databases on them or on the shared one.

mod compare;
mod database;
mod server;

use std::process::Command;

pub use database::Database;
pub use server::{Postgres, PostgresBuilder};

fn program(version: u32, name: &str) -> Command {
    Command::new(crate::stack::cached(&format!("postgres-{version}/bin/{name}")))
}
