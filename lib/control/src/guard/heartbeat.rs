//! The heartbeat table, for consumers that confirm only when a captured table changes.

use std::time::Instant;

use tailrace_postgres::{Client, Error, SqlState, quote};

use super::{HeartbeatTable, database::execute};

#[derive(Default)]
pub struct Heartbeat {
    pub due: Option<Instant>,
    pub error: Option<String>,
}

impl Heartbeat {
    pub async fn beat(&mut self, client: &Client, table: Option<&HeartbeatTable>, slot: &str) {
        let Some(table) = table else { return *self = Self::default() };
        let now = Instant::now();
        // The second test notices a shortened interval.
        if self.due.is_none_or(|due| due <= now || due > now + table.interval) {
            self.due = Some(now + table.interval);
            self.error = upsert(client, &table.quoted_name, slot).await.err().map(|error| error.to_string());
        }
    }
}

async fn upsert(client: &Client, table: &str, slot: &str) -> Result<(), Error> {
    let upsert = format!(
        "INSERT INTO {table} (slot_name, beat_at) VALUES ({}, now())
         ON CONFLICT (slot_name) DO UPDATE SET beat_at = excluded.beat_at",
        quote::literal(slot)
    );
    match execute(client, &upsert).await {
        Err(error) if error.is(&SqlState::UNDEFINED_TABLE) => {
            let create = format!("CREATE TABLE {table} (slot_name text PRIMARY KEY, beat_at timestamptz NOT NULL)");
            execute(client, &format!("{create}; {upsert}")).await
        }
        other => other,
    }
}
