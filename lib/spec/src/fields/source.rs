use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{LocalRef, limits, rules::admission};

/// Where changes come from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    /// A PostgreSQL database, version 14 or newer, with `wal_level = logical`.
    pub postgres: PostgresSource,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = admission::postgres()))]
pub struct PostgresSource {
    /// A Secret for the role that provisions: a `uri`, or the separate keys that CloudNativePG, Crunchy and Zalando
    /// write. A pipeline's worker never sees it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<LocalRef>,
    /// A Secret for an existing replication role. The worker uses it, no role is provisioned, and `secretRef` becomes
    /// optional.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replication_secret_ref: Option<LocalRef>,
    /// The server's name or IP address, where the Secret has none. A bare Service name means this namespace.
    #[schemars(length(max = 253), regex(pattern = r"^[A-Za-z0-9_.:-]+$"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    /// The port, where the Secret does not name one. Unset means 5432.
    #[schemars(range(min = 1))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub port: Option<u16>,
    /// The database. Unset takes the Secret's.
    #[schemars(length(min = 1, max = limits::IDENTIFIER))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub database: Option<String>,
    /// How the connection is secured.
    #[serde(default)]
    pub tls: PostgresTls,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = admission::postgres_tls()))]
pub struct PostgresTls {
    /// As libpq's `sslmode`. Unset takes the URI's, else `VerifyFull` given a CA, else `Require` (`Disable` for a
    /// loopback address).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<TlsMode>,
    /// A Secret whose `ca.crt` holds the certificates to trust. Unset trusts the system's roots.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca_secret_ref: Option<LocalRef>,
    /// A Secret with a client certificate in `tls.crt` and `tls.key`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_cert_secret_ref: Option<LocalRef>,
}

// Ordered from weakest to strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub enum TlsMode {
    Disable,
    Require,
    VerifyCa,
    VerifyFull,
}
