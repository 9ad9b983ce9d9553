//! PostgreSQL connections, the replication protocol and the catalog.

mod client;
mod error;
pub mod quote;
pub mod replication;
pub mod slots;
mod tls;
mod transport;
mod visibility;
pub mod wire;

pub use client::connect;
pub use error::{Error, ErrorKind};
pub use tokio_postgres::{Client, error::SqlState};
pub use visibility::Visibility;
