use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize};

use crate::{ClientTls, LocalRef, Owner, limits, rules::admission, units::IntOrString};

pub(crate) const TOPIC_NAME: &str = "^[A-Za-z0-9._-]+$";

/// Where events go.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Sink {
    /// A Kafka cluster, version 3 or newer.
    pub kafka: KafkaSink,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = admission::kafka()))]
pub struct KafkaSink {
    /// Brokers to connect to first, each as `host:port`.
    #[schemars(
        length(min = 1, max = limits::ENTRIES),
        inner(length(max = 260), regex(pattern = r"^([A-Za-z0-9_.-]+|\[[0-9A-Fa-f:.]+\]):[0-9]{1,5}$"))
    )]
    pub bootstrap_servers: Vec<String>,
    /// Topics are named `topicPrefix.schema.table`. Unset means `namespace.name`. Cannot be changed.
    #[schemars(length(max = 200), regex(pattern = TOPIC_NAME))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic_prefix: Option<String>,
    /// The topic that holds the pipeline's position. Unset means `topicPrefix.tailrace-checkpoint`. Cannot be changed.
    #[schemars(length(max = limits::TOPIC), regex(pattern = TOPIC_NAME))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkpoint_topic: Option<String>,
    /// The producer's transactional id. Unset means `topicPrefix.tailrace`. Cannot be changed.
    #[schemars(length(max = limits::TOPIC), regex(pattern = TOPIC_NAME))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transactional_id: Option<String>,
    /// `ExactlyOnce` uses Kafka transactions. `AtLeastOnce` serves brokers without them: it may repeat events, and
    /// allows only one worker.
    #[serde(default)]
    pub delivery: Delivery,
    /// How missing topics are created.
    #[serde(default)]
    pub topics: Topics,
    /// Turns TLS on. `{}` trusts the system's roots.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tls: Option<ClientTls>,
    /// Turns SASL authentication on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sasl: Option<Sasl>,
    /// Tuning for librdkafka, such as `batch.size` or `compression.type`. Keys that would weaken a guarantee or name a
    /// file are refused.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "settings")]
    #[schemars(schema_with = "settings_schema")]
    pub producer: BTreeMap<String, String>,
}

/// The names in use: the spec's, or the defaults.
impl KafkaSink {
    pub fn topic_prefix(&self, owner: &Owner) -> String {
        self.topic_prefix.clone().unwrap_or_else(|| owner.topic_prefix())
    }

    pub fn checkpoint_topic(&self, owner: &Owner) -> String {
        self.checkpoint_topic.clone().unwrap_or_else(|| format!("{}.tailrace-checkpoint", self.topic_prefix(owner)))
    }

    pub fn transactional_id(&self, owner: &Owner) -> String {
        self.transactional_id.clone().unwrap_or_else(|| format!("{}.tailrace", self.topic_prefix(owner)))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Delivery {
    #[default]
    ExactlyOnce,
    AtLeastOnce,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Topics {
    /// Creates topics that are missing. Existing topics are never altered.
    pub create: bool,
    /// Partitions of each new topic. Unset takes the broker's default.
    #[schemars(range(min = 1, max = 100_000))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partitions: Option<i32>,
    /// Replicas of each new topic. Unset takes the broker's default.
    #[schemars(range(min = 1, max = 32_767))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replication_factor: Option<i32>,
    /// Settings of each new topic, such as `retention.ms`. They override Tailrace's own.
    #[serde(skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "settings")]
    #[schemars(schema_with = "settings_schema")]
    pub config: BTreeMap<String, String>,
}

impl Default for Topics {
    fn default() -> Self {
        Self { create: true, partitions: None, replication_factor: None, config: BTreeMap::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Sasl {
    /// The mechanism. `Plain` needs `tls`.
    pub mechanism: SaslMechanism,
    /// A Secret with `username` and `password`, or the one that Strimzi writes for a KafkaUser.
    pub secret_ref: LocalRef,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum SaslMechanism {
    Plain,
    ScramSha256,
    ScramSha512,
}

fn settings<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, String>, D::Error> {
    let settings = BTreeMap::<String, IntOrString>::deserialize(deserializer)?;
    Ok(settings.into_iter().map(|(key, value)| (key, value.into())).collect())
}

fn settings_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "object",
        "maxProperties": limits::ENTRIES,
        "additionalProperties": { "x-kubernetes-int-or-string": true, "maxLength": 1024 },
    })
}
