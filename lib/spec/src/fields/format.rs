use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ClientTls, LocalRef, limits, rules::admission};

const ENVELOPE_FIELD: &str = concat!(
    r"^(op|(source\.)?(version|connector|name|ts_ms|ts_us|ts_ns|snapshot|db|sequence|schema|table|txId|lsn|xmin|origin",
    r"|origin_lsn)|(transaction\.)?(id|total_order|data_collection_order))(:[^:]+)?$",
);

/// What records look like.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = admission::format()))]
pub struct Format {
    /// How values are written. `JsonWithSchema` is what Kafka Connect's `JsonConverter` writes with schemas enabled.
    /// `Avro` needs `schemaRegistry`.
    pub encoding: Encoding,
    /// How keys are written. `String` is what Kafka Connect's `StringConverter` writes. Unset follows `encoding`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_encoding: Option<KeyEncoding>,
    /// `Debezium` has `before`, `after`, `source` and `op`. `Flat` is the row alone, as ExtractNewRecordState gives it.
    pub envelope: Envelope,
    /// Options of the `Flat` envelope.
    pub flat: Flat,
    /// Debezium's `decimal.handling.mode`. Unset means `Precise` where the encoding has a schema, else `String`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decimals: Option<Decimals>,
    /// `Iso` is ISO 8601 text as PostgreSQL's `to_json` spells it, and the others are Debezium's
    /// `time.precision.mode`. Unset means `Adaptive` where the encoding has a schema, else `Iso`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub times: Option<Times>,
    /// Debezium's `interval.handling.mode`: microseconds, or ISO 8601 text. Unset means `Numeric` where the encoding
    /// has a schema, else `String`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intervals: Option<Intervals>,
    /// Debezium's `binary.handling.mode`.
    pub binary: Binary,
    /// Debezium's `hstore.handling.mode`.
    pub hstore: Hstore,
    /// An update omits large values that it did not change. `Reselect` reads them from the table, and `Placeholder`
    /// writes `toastPlaceholder`.
    pub unchanged_toast: UnchangedToast,
    /// The text that stands for a large value that is not available.
    #[schemars(length(min = 1, max = 255))]
    pub toast_placeholder: String,
    /// Follows each delete with a record without a value, so that compaction removes the key.
    pub tombstones: bool,
    /// Publishes BEGIN and END records to `topicPrefix.transaction`, and fills in each event's `transaction`.
    pub transaction_metadata: bool,
    /// Publishes what `pg_logical_emit_message` writes to `topicPrefix.message`. Unset publishes none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub logical_messages: Option<LogicalMessages>,
    /// Whether rows of a partitioned table are published under the `Root` table's name or under each `Leaf`'s.
    pub partitions: Partitions,
    /// The registry for Avro schemas, which speaks Confluent's API.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema_registry: Option<SchemaRegistry>,
}

impl Default for Format {
    fn default() -> Self {
        Self {
            encoding: Encoding::Json,
            key_encoding: None,
            envelope: Envelope::Debezium,
            flat: Flat::default(),
            decimals: None,
            times: None,
            intervals: None,
            binary: Binary::Bytes,
            hstore: Hstore::Json,
            unchanged_toast: UnchangedToast::Reselect,
            toast_placeholder: "__debezium_unavailable_value".into(),
            tombstones: true,
            transaction_metadata: false,
            logical_messages: None,
            partitions: Partitions::Root,
            schema_registry: None,
        }
    }
}

/// The settings whose defaults depend on the encoding.
impl Format {
    pub fn key_encoding(&self) -> KeyEncoding {
        self.key_encoding.unwrap_or(self.encoding.into())
    }

    pub fn decimals(&self) -> Decimals {
        self.decimals.unwrap_or(if self.encoding.has_schema() { Decimals::Precise } else { Decimals::String })
    }

    pub fn times(&self) -> Times {
        self.times.unwrap_or(if self.encoding.has_schema() { Times::Adaptive } else { Times::Iso })
    }

    pub fn intervals(&self) -> Intervals {
        self.intervals.unwrap_or(if self.encoding.has_schema() { Intervals::Numeric } else { Intervals::String })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Encoding {
    #[default]
    Json,
    JsonWithSchema,
    Avro,
}

impl Encoding {
    pub fn has_schema(self) -> bool {
        self != Self::Json
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum KeyEncoding {
    Json,
    JsonWithSchema,
    Avro,
    String,
}

impl From<Encoding> for KeyEncoding {
    fn from(encoding: Encoding) -> Self {
        match encoding {
            Encoding::Json => Self::Json,
            Encoding::JsonWithSchema => Self::JsonWithSchema,
            Encoding::Avro => Self::Avro,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Envelope {
    #[default]
    Debezium,
    Flat,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Flat {
    /// `Drop` leaves only the tombstone of a delete. `Rewrite` publishes the old row with `__deleted` set to true.
    pub deletes: FlatDeletes,
    /// Fields of the envelope to add to the row, as in Debezium's `add.fields`: `op`, `table`, `source.ts_ms`, or
    /// `lsn:position` to choose the name.
    #[schemars(length(max = limits::ENTRIES), inner(length(max = 255), regex(pattern = ENVELOPE_FIELD)))]
    pub add_fields: Vec<String>,
    /// Goes before the names of added fields.
    #[schemars(length(max = 63))]
    pub add_fields_prefix: String,
    /// Fields of the envelope to add as headers, spelled as in `addFields`.
    #[schemars(length(max = limits::ENTRIES), inner(length(max = 255), regex(pattern = ENVELOPE_FIELD)))]
    pub add_headers: Vec<String>,
    /// Goes before the names of added headers.
    #[schemars(length(max = 63))]
    pub add_headers_prefix: String,
}

impl Default for Flat {
    fn default() -> Self {
        Self {
            deletes: FlatDeletes::Drop,
            add_fields: Vec::new(),
            add_fields_prefix: "__".into(),
            add_headers: Vec::new(),
            add_headers_prefix: "__".into(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum FlatDeletes {
    #[default]
    Drop,
    Rewrite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Decimals {
    String,
    Precise,
    Double,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Times {
    Iso,
    Adaptive,
    AdaptiveTimeMicroseconds,
    Connect,
    IsoString,
    Microseconds,
    Nanoseconds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Intervals {
    Numeric,
    String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Binary {
    #[default]
    Bytes,
    Base64,
    Base64UrlSafe,
    Hex,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Hstore {
    #[default]
    Json,
    Map,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum UnchangedToast {
    #[default]
    Reselect,
    Placeholder,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Partitions {
    #[default]
    Root,
    Leaf,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LogicalMessages {
    /// The prefixes of the messages to publish, each matched whole. Unset publishes every message.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = limits::ENTRIES), inner(length(min = 1, max = 255)))]
    pub prefixes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = admission::schema_registry()))]
pub struct SchemaRegistry {
    /// Its address, without credentials.
    #[schemars(length(max = 2048), regex(pattern = r"^https?://[^/@?# ]+(/[^?# ]*)?$"))]
    pub url: String,
    /// A Secret with `username` and `password`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<LocalRef>,
    /// Certificates for an `https` address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tls: Option<ClientTls>,
    /// Registers new schemas. Otherwise each must be there already.
    #[serde(default = "enabled")]
    pub auto_register: bool,
    /// What a subject is named after, as in Confluent's serializers.
    #[serde(default)]
    pub subject_name_strategy: SubjectNameStrategy,
}

fn enabled() -> bool {
    true
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum SubjectNameStrategy {
    #[default]
    TopicName,
    RecordName,
    TopicRecordName,
}
