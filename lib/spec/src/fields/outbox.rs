use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Outbox {
    /// The column with the event's id, which becomes the `id` header.
    #[schemars(length(min = 1, max = limits::IDENTIFIER))]
    pub id_column: String,
    /// The column with the record's key.
    #[schemars(length(min = 1, max = limits::IDENTIFIER))]
    pub key_column: String,
    /// The column with the record's value.
    #[schemars(length(min = 1, max = limits::IDENTIFIER))]
    pub payload_column: String,
    /// The column with the record's timestamp. Unset takes the time of the event.
    #[schemars(length(min = 1, max = limits::IDENTIFIER))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timestamp_column: Option<String>,
    /// The column that chooses the topic.
    #[schemars(length(min = 1, max = limits::IDENTIFIER))]
    pub route_by_column: String,
    /// The topic, with `{value}` filled in from `routeByColumn`.
    #[schemars(length(max = limits::TOPIC), regex(pattern = r"^([A-Za-z0-9._-]|\{value\})+$"))]
    pub topic: String,
    /// Publishes a payload of JSON text as that JSON, not as a string.
    pub expand_json: bool,
    /// Further columns to publish.
    #[schemars(length(max = limits::ENTRIES))]
    pub additional_fields: Vec<OutboxField>,
    /// Publishes a tombstone for a null or empty payload.
    pub tombstone_on_empty_payload: bool,
    /// What an update of an outbox row does: `Skip` it, or `Halt`. Deletes are always skipped.
    pub on_update: OutboxUpdate,
}

impl Default for Outbox {
    fn default() -> Self {
        Self {
            id_column: "id".into(),
            key_column: "aggregateid".into(),
            payload_column: "payload".into(),
            timestamp_column: None,
            route_by_column: "aggregatetype".into(),
            topic: "outbox.event.{value}".into(),
            expand_json: false,
            additional_fields: Vec::new(),
            tombstone_on_empty_payload: false,
            on_update: OutboxUpdate::Skip,
        }
    }
}

/// A column of the outbox, and where it goes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OutboxField {
    /// The column.
    #[schemars(length(min = 1, max = limits::IDENTIFIER))]
    pub column: String,
    /// A `Header`, a field of an `Envelope` around the payload, or the number of the record's `Partition`.
    pub placement: Placement,
    /// The name of the header or field. Unset takes the column's.
    #[schemars(length(min = 1, max = 255))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alias: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Placement {
    Header,
    Envelope,
    Partition,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum OutboxUpdate {
    #[default]
    Skip,
    Halt,
}
