//! What the operator reports. Field comments are the users' reference.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tailrace_spec::{
    ByteSize, Condition, SlotName,
    runtime::{Lsn, RequestOutcome, TableProgress},
};

/// What the operator last saw.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PipelineStatus {
    /// The generation of the spec that this describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The pipeline's health, its children's trouble included.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The server that the pipeline was provisioned on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<Server>,
    /// The replication role that Tailrace created.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// The publication's name in PostgreSQL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub publication: Option<String>,
    /// The slot's name in PostgreSQL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slot: Option<SlotName>,
    /// What the names of topics start with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic_prefix: Option<String>,
    /// The topic that holds the pipeline's position.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint_topic: Option<String>,
    /// How many tables are captured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tables: Option<u32>,
    /// The slot's figures.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wal: Option<WalFigures>,
    /// A position that the checkpoint in Kafka has reached. Once this is set, a missing checkpoint is a gap.
    #[schemars(with = "Option<String>")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirmed_lsn: Option<Lsn>,
    /// How far the topics are behind the database, for people to read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lag: Option<String>,
    /// The same in seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lag_seconds: Option<u64>,
    /// Records that the current worker has delivered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub events: Option<u64>,
    /// The dead letters among them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dead_letters: Option<u64>,
    /// The tables that are being read or wait for their turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<SnapshotStatus>,
    /// The requests in the annotations that have been carried out or refused.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub done_requests: Vec<DoneRequest>,
    /// The time of the worker's latest notice that became an Event.
    #[schemars(with = "Option<String>")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_notice: Option<Timestamp>,
    /// A drain has delivered everything, and only a resume goes on.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub drained: bool,
    /// An `InitialOnly` snapshot is whole, and the slot has been released.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub completed: bool,
}

/// What the operator last saw.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PublicationStatus {
    /// The generation of the spec that this describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The publication's health.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The name in use in PostgreSQL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Whether Tailrace created or adopted it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// The server that holds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<Server>,
    /// How many tables it publishes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tables: Option<u32>,
}

/// What the operator last saw.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SlotStatus {
    /// The generation of the spec that this describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The slot's health.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The name in use in PostgreSQL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<SlotName>,
    /// Whether Tailrace created or adopted it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// The server that holds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<Server>,
    /// Where the slot stood when Tailrace created it.
    #[schemars(with = "Option<String>")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at_lsn: Option<Lsn>,
    /// The slot's figures, while they can be measured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wal: Option<WalFigures>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Origin {
    Created,
    Adopted,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Server {
    /// The identifier that `initdb` gave the cluster.
    pub system_identifier: String,
    /// The database.
    pub database: String,
    /// Where it was reached, as `host:port`.
    pub address: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WalFigures {
    /// Whether a consumer is attached.
    pub active: bool,
    /// The WAL that the slot keeps on disk, for people to read.
    pub retained: String,
    /// The same in bytes.
    pub retained_bytes: u64,
    /// The WAL that the consumer has not confirmed, in bytes.
    pub lag_bytes: u64,
    /// The age of the oldest WAL that the consumer has not confirmed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lag_seconds: Option<u64>,
    /// The forecast of the time until the cap is reached.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds_to_cap: Option<u64>,
    /// PostgreSQL's `wal_status`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wal_status: Option<String>,
    /// PostgreSQL's `restart_lsn`.
    #[schemars(with = "Option<String>")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restart_lsn: Option<Lsn>,
    /// PostgreSQL's `confirmed_flush_lsn`.
    #[schemars(with = "Option<String>")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirmed_lsn: Option<Lsn>,
    /// By how many transactions the slot holds back vacuum.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub xmin_age: Option<u64>,
}

impl Server {
    /// Whether both are the same database, under whatever address.
    pub fn is(&self, other: &Self) -> bool {
        (&self.system_identifier, &self.database) == (&other.system_identifier, &other.database)
    }
}

impl WalFigures {
    pub fn new(retained_bytes: u64, lag_bytes: u64) -> Self {
        Self { retained: ByteSize(retained_bytes).readable(), retained_bytes, lag_bytes, ..Self::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SnapshotStatus {
    /// How many tables are not finished.
    pub tables_left: u32,
    /// The 20 of them that are furthest along.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tables: Vec<TableSnapshot>,
}

impl SnapshotStatus {
    /// Nothing, when no table is left.
    pub fn new(progress: &[TableProgress]) -> Option<Self> {
        let mut furthest: Vec<_> = progress.iter().collect();
        furthest.sort_by(|a, b| b.fraction.total_cmp(&a.fraction));
        let tables = furthest.into_iter().take(20).map(|table| TableSnapshot {
            table: table.table.clone(),
            rows: table.rows,
            percent: (table.fraction * 100.0) as u8,
            seconds_left: table.seconds_left,
            waiting_for: table.waiting_for.clone(),
        });
        (!progress.is_empty()).then(|| Self { tables_left: progress.len() as u32, tables: tables.collect() })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TableSnapshot {
    /// The table.
    pub table: String,
    /// Rows read so far.
    pub rows: u64,
    /// How much of the table that is.
    pub percent: u8,
    /// The forecast of the time left.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds_left: Option<u64>,
    /// What the read waits for, such as an open transaction.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waiting_for: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DoneRequest {
    /// The kind of request, and a digest of its annotation's value.
    pub id: String,
    /// Why it was not carried out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<String>,
}

impl From<&RequestOutcome> for DoneRequest {
    fn from(outcome: &RequestOutcome) -> Self {
        Self { id: outcome.id.clone(), refused: outcome.refused.clone() }
    }
}
