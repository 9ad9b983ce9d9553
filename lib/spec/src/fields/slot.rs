use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Alerts, DeletionPolicy, Heartbeat, Interval, LocalRef, Owner, SlotName, Source, TableName, Wal, limits,
    rules::admission,
};

/// The logical replication slot that should exist, and the limits on it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = admission::slot()))]
pub struct SlotSpec {
    /// The database that holds it.
    pub source: Source,
    /// Its name in PostgreSQL, of lower-case letters, digits and underscores. Unset derives one from the cluster,
    /// namespace and name. Cannot be changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<SlotName>,
    /// Guards a slot that Tailrace did not create, such as another tool's. Deleting this resource leaves it in place,
    /// but `wal.cap` is enforced on it.
    #[serde(default)]
    pub adopt: bool,
    /// The output plugin of a slot that Tailrace creates. Cannot be changed.
    #[serde(default = "pgoutput")]
    #[schemars(length(max = limits::IDENTIFIER), regex(pattern = "^[A-Za-z0-9_-]+$"))]
    pub plugin: String,
    /// Lets standbys keep a copy of the slot. Unset turns it on where the server supports it, from PostgreSQL 17.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failover: Option<bool>,
    /// A Publication that must be ready first, since a slot older than its publication cannot be decoded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub publication_ref: Option<LocalRef>,
    /// The limit on the WAL that the slot retains.
    pub wal: Wal,
    /// The thresholds past which conditions turn false.
    #[serde(default)]
    pub alerts: Alerts,
    /// Upserts a row at intervals, for consumers that advance only on captured changes. Unset writes nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heartbeat: Option<SlotHeartbeat>,
    /// Whether deleting this resource drops the slot.
    #[serde(default)]
    pub deletion_policy: DeletionPolicy,
}

impl SlotSpec {
    /// A slot with every default.
    pub fn new(source: Source, wal: Wal) -> Self {
        Self {
            source,
            name: None,
            adopt: false,
            plugin: pgoutput(),
            failover: None,
            publication_ref: None,
            wal,
            alerts: Alerts::default(),
            heartbeat: None,
            deletion_policy: DeletionPolicy::Delete,
        }
    }

    /// The name in PostgreSQL: the spec's, or the default.
    pub fn name(&self, owner: &Owner) -> SlotName {
        self.name.clone().unwrap_or_else(|| owner.slot_name())
    }
}

fn pgoutput() -> String {
    "pgoutput".into()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = admission::heartbeat()))]
pub struct SlotHeartbeat {
    /// How often the row is written, such as `500ms` or `1m`.
    #[serde(default = "default_interval")]
    pub interval: Interval,
    /// The table to write to, as `schema.table`. The slot's consumer must capture it.
    pub table: TableName,
}

fn default_interval() -> Interval {
    Heartbeat::default().interval
}
