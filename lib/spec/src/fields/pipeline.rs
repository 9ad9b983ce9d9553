use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::sink::TOPIC_NAME;
use crate::{
    Alerts, Format, Interval, LocalRef, Operation, PublicationSpec, Sink, SlotName, SlotSpec, Source, Table, Wal,
    WorkerSpec, limits, rules::admission,
};

/// What to capture, and where to deliver it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = admission::pipeline()))]
pub struct PipelineSpec {
    /// Stops the worker. The slot stays, retains WAL and is still guarded.
    #[serde(default)]
    pub suspend: bool,
    /// Where changes come from.
    pub source: Source,
    /// The pipeline's own publication.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub publication: Option<OwnPublication>,
    /// A Publication resource to read, in place of `publication`. Cannot be changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub publication_ref: Option<LocalRef>,
    /// The pipeline's own replication slot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slot: Option<OwnSlot>,
    /// A ReplicationSlot resource to consume, in place of `slot` and `wal`. Cannot be changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slot_ref: Option<LocalRef>,
    /// The tables to capture.
    #[schemars(length(min = 1, max = limits::TABLES))]
    pub tables: Vec<Table>,
    /// The kinds of change to publish. Unset means all four.
    #[serde(default = "Operation::all")]
    #[schemars(length(min = 1, max = 4))]
    pub operations: Vec<Operation>,
    /// How existing rows are read.
    #[serde(default)]
    pub snapshot: Snapshot,
    /// What happens when changes can no longer be delivered: `Halt` until someone answers, or `Resnapshot` the tables.
    #[serde(default)]
    pub on_gap: OnGap,
    /// What happens to a record that is too large or cannot be encoded: `Halt`, or publish what identifies it to a
    /// `DeadLetter` topic and go on.
    #[serde(default)]
    pub on_bad_record: OnBadRecord,
    /// The limit on the WAL that the slot retains. Required unless `slotRef` is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wal: Option<Wal>,
    /// The thresholds past which conditions turn false.
    #[serde(default)]
    pub alerts: Alerts,
    /// Heartbeats prove the whole path and move an idle slot. They write nothing to the database.
    #[serde(default)]
    pub heartbeat: Heartbeat,
    /// What records look like.
    #[serde(default)]
    pub format: Format,
    /// Where events go.
    pub sink: Sink,
    /// The worker's pods. Their image, service account, volumes and security context are the operator's to choose.
    #[serde(default)]
    pub worker: WorkerSpec,
    /// `Delete` drops what the pipeline created when it is deleted. `Retain` leaves its Publication and
    /// ReplicationSlot, still guarded. Topics and adopted objects always stay.
    #[serde(default)]
    pub deletion_policy: DeletionPolicy,
}

impl PipelineSpec {
    /// The spec of the pipeline's own Publication, unless it refers to another.
    pub fn publication_spec(&self) -> Option<PublicationSpec> {
        let own = self.publication.clone().unwrap_or_default();
        self.publication_ref.is_none().then(|| PublicationSpec {
            source: self.source.clone(),
            name: own.name,
            adopt: own.adopt,
            tables: self.tables.iter().map(Table::published).collect(),
            operations: self.operations.clone(),
            partitions: self.format.partitions,
            deletion_policy: DeletionPolicy::Delete,
        })
    }

    /// The spec of the ReplicationSlot of the pipeline called `name`, unless it refers to another.
    pub fn slot_spec(&self, name: &str) -> Option<SlotSpec> {
        let wal = self.wal.clone().filter(|_| self.slot_ref.is_none())?;
        let own = self.slot.clone().unwrap_or_default();
        Some(SlotSpec {
            name: own.name,
            adopt: own.adopt,
            failover: own.failover,
            publication_ref: Some(self.publication_ref.clone().unwrap_or_else(|| LocalRef::new(name))),
            alerts: self.alerts.clone(),
            ..SlotSpec::new(self.source.clone(), wal)
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct OwnPublication {
    /// Its name in PostgreSQL. Unset derives one from the cluster, namespace and name. Cannot be changed.
    #[schemars(length(min = 1, max = limits::IDENTIFIER))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Uses a publication that Tailrace did not create. It is checked, and never altered or dropped.
    pub adopt: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct OwnSlot {
    /// Its name in PostgreSQL, of lower-case letters, digits and underscores. Unset derives one from the cluster,
    /// namespace and name. Cannot be changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<SlotName>,
    /// Carries on from a slot that Tailrace did not create, once its consumer has stopped.
    pub adopt: bool,
    /// Lets standbys keep a copy of the slot. Unset turns it on where the server supports it, from PostgreSQL 17.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failover: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Snapshot {
    /// `Initial` reads existing rows beside the stream. `Never` only streams. `InitialOnly` reads them, ends, and
    /// releases the slot.
    pub mode: SnapshotMode,
    /// How many connections read at once.
    #[schemars(range(min = 1, max = 32))]
    pub parallelism: u32,
    /// A limit over all readers. Unset is unlimited.
    #[schemars(range(min = 1))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_rows_per_second: Option<u32>,
}

impl Default for Snapshot {
    fn default() -> Self {
        Self { mode: SnapshotMode::Initial, parallelism: 2, max_rows_per_second: None }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum SnapshotMode {
    #[default]
    Initial,
    Never,
    InitialOnly,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum OnGap {
    #[default]
    Halt,
    Resnapshot,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum OnBadRecord {
    #[default]
    Halt,
    DeadLetter,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = admission::heartbeat()))]
pub struct Heartbeat {
    /// How often one is sent, such as `500ms` or `1m`. `HeartbeatFresh` is false after three intervals without one.
    pub interval: Interval,
    /// A topic that gets a record for each, as Debezium writes it. Unset publishes none.
    #[schemars(length(max = limits::TOPIC), regex(pattern = TOPIC_NAME))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic: Option<String>,
}

impl Default for Heartbeat {
    fn default() -> Self {
        Self { interval: Interval::from_secs(10), topic: None }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum DeletionPolicy {
    #[default]
    Delete,
    Retain,
}
