//! The one query of a round.

use serde::Deserialize;
use tailrace_postgres::{Client, Error, ErrorKind};
use tailrace_spec::runtime::Lsn;
use tokio_postgres::types::Type;

/// Times are in seconds.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Survey {
    pub version: u32,
    /// The same for every database of one running server, by whatever address it is reached.
    pub server_id: String,
    pub position: Lsn,
    pub role: String,
    pub may_drop: bool,
    pub server_cap: Option<u64>,
    pub idle_timeout: Option<f64>,
    /// By any slot of the server, guarded or not.
    pub most_retained: u64,
    pub slots: Vec<Slot>,
    pub oldest_writer: Option<Writer>,
    /// `synchronized_standby_slots`.
    pub awaited_slots: String,
    pub standbys: Vec<Standby>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Slot {
    pub name: String,
    pub restart_lsn: Option<Lsn>,
    pub confirmed_lsn: Option<Lsn>,
    pub active: bool,
    pub wal_status: Option<String>,
    pub invalidation_reason: Option<String>,
    pub failover: bool,
    pub inactive_for: Option<f64>,
    pub xmin_age: Option<i64>,
    pub consumer: Option<Consumer>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Consumer {
    pub role: String,
    pub superuser: bool,
    pub may_end: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Writer {
    pub xid: u32,
    pub pid: Option<i32>,
    pub role: String,
    pub database: String,
    /// Hidden from a role that may not read the session's statistics.
    pub open_for: Option<f64>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Standby {
    pub name: String,
    pub slot: Option<String>,
    pub connected: bool,
    pub catalog_xmin_age: Option<i64>,
    /// The standby has a second session here, as its slot synchronization worker does.
    pub syncing: bool,
}

pub async fn take(client: &Client, slots: &[&str]) -> Result<Survey, Error> {
    let rows = client.query_typed(include_str!("survey.sql"), &[(&slots, Type::TEXT_ARRAY)]).await?;
    let json = rows.first().map_or(Ok(""), |row| row.try_get(0))?;
    serde_json::from_str(json).map_err(|error| Error::new(ErrorKind::Protocol, format!("unexpected answer: {error}")))
}
