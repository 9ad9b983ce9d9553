use std::{collections::BTreeMap, fmt};

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize, Serializer};

use super::{Directives, Lsn};
use crate::{Format, Heartbeat, KafkaSink, OnBadRecord, OnGap, Operation, Owner, SlotName, Snapshot, Table, TlsMode};

/// The file that a worker starts from. It holds passwords, so it travels in a Secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkerFile {
    pub config: WorkerConfig,
    /// The directives at start-up. Later ones arrive over HTTP and restart nothing.
    pub directives: Directives,
    /// Authorizes `PUT /directives`.
    pub token: Secret,
}

/// Everything that a worker cannot change without a restart, with names and Secrets resolved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkerConfig {
    pub owner: Owner,
    /// The replication role's connection.
    pub postgres: PostgresEndpoint,
    pub publication: String,
    pub slot: SlotName,
    /// Where the slot stood when provisioning created it; unset for an adopted slot. A slot past this point has
    /// been consumed, and another value than the checkpoint's means another slot of the same name.
    pub slot_created_at: Option<Lsn>,
    /// Whether a slot that the worker makes after a gap is a failover slot, where the server has them.
    pub slot_failover: bool,
    pub tables: Vec<Table>,
    pub operations: Vec<Operation>,
    pub snapshot: Snapshot,
    pub on_gap: OnGap,
    pub on_bad_record: OnBadRecord,
    pub heartbeat: Heartbeat,
    pub format: Format,
    /// As declared. The three names below have their defaults filled in, and `secrets` has what it refers to.
    pub kafka: KafkaSink,
    pub topic_prefix: String,
    pub checkpoint_topic: String,
    pub transactional_id: String,
    pub secrets: WorkerSecrets,
}

impl WorkerConfig {
    /// Changes whenever the worker has to restart.
    pub fn hash(&self) -> String {
        let json = serde_json::to_vec(self).expect("a config has only string keys");
        openssl::sha::sha256(&json)[..16].iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkerSecrets {
    /// Set when Kafka is reached over TLS.
    pub kafka_tls: Option<TlsMaterial>,
    pub kafka_sasl: Option<Credentials>,
    pub registry_tls: TlsMaterial,
    pub registry_login: Option<Credentials>,
    /// The salts of hash masks, by `<Secret's name>/<key>`.
    pub salts: BTreeMap<String, Secret>,
}

/// One way into one database.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PostgresEndpoint {
    pub host: String,
    pub port: u16,
    pub database: String,
    pub user: String,
    /// Unset where a client certificate or `trust` logs in.
    pub password: Option<Secret>,
    pub tls_mode: TlsMode,
    pub tls: TlsMaterial,
}

/// `host:port/database`, without the login.
impl fmt::Display for PostgresEndpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}/{}", self.host, self.port, self.database)
    }
}

/// Certificates as PEM text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TlsMaterial {
    /// The only authorities to trust; unset trusts the system's.
    pub ca: Option<String>,
    pub client: Option<ClientCertificate>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClientCertificate {
    pub certificate: String,
    pub key: Secret,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Credentials {
    pub user: String,
    pub password: Secret,
}

/// Text that `Debug` hides. It does serialize, since that is how it reaches the worker.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct Secret(SecretString);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into().into())
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

/// Takes the same time wherever two values of one length differ.
impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.expose().as_bytes(), other.expose().as_bytes());
        ours.len() == theirs.len() && openssl::memcmp::eq(ours, theirs)
    }
}

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.expose())
    }
}
