//! The operator's command line, which the Helm chart fills in.

use std::{num::NonZeroUsize, str::FromStr};

/// Options of `tailrace operator`.
#[derive(clap::Args, Clone, Debug)]
pub struct Options {
    /// Tells this cluster's slots, roles and checkpoints from those of any other cluster
    #[arg(long)]
    pub cluster_name: String,
    /// Serve only this namespace; may be repeated [default: all]
    #[arg(long = "watch-namespace", value_name = "NAMESPACE")]
    pub watch_namespaces: Vec<String>,
    /// Leave this namespace to another operator; may be repeated
    #[arg(long = "exclude-namespace", value_name = "NAMESPACE", conflicts_with = "watch_namespaces")]
    pub exclude_namespaces: Vec<String>,
    /// The Lease, in the operator's own namespace, that elects the leader
    #[arg(long, default_value = "tailrace")]
    pub lease_name: String,
    /// This replica's name in the Lease and in Events
    #[arg(long, env = "POD_NAME")]
    pub identity: String,
    /// The port of /healthz, /readyz and /metrics
    #[arg(long, default_value_t = 8080)]
    pub port: u16,
    /// The most connections that provisioning holds to one database at a time
    #[arg(long, default_value = "4")]
    pub connections_per_database: NonZeroUsize,
    /// The image that workers run
    #[arg(long)]
    pub worker_image: String,
    /// The pull policy of that image
    #[arg(long, default_value = "IfNotPresent", value_parser = ["Always", "IfNotPresent", "Never"])]
    pub worker_pull_policy: String,
    /// A pull Secret in each worker's own namespace; may be repeated
    #[arg(long = "worker-pull-secret", value_name = "NAME")]
    pub worker_pull_secrets: Vec<String>,
    /// Requests and limits, as JSON, for workers whose pipeline sets none
    #[arg(long, default_value = "{}", value_parser = serde_json::Value::from_str)]
    pub worker_resources: serde_json::Value,
    /// How many workers restart at once when the operator's version or settings change
    #[arg(long, default_value = "3")]
    pub max_concurrent_upgrades: NonZeroUsize,
}
