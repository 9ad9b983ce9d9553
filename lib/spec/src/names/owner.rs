use std::fmt;

use serde::{Deserialize, Serialize};

use super::SlotName;
use crate::limits;

/// Leaves room in a topic's 249 characters for a schema and a table of the longest names.
const LONGEST_TOPIC_PREFIX: usize = limits::TOPIC - 2 * (limits::IDENTIFIER + 1);

/// The resource that something belongs to. It has no UID, so a cluster rebuilt from git is the same owner.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Owner {
    /// The chart's `clusterName`, which may be empty.
    pub cluster: String,
    pub namespace: String,
    pub name: String,
}

impl Owner {
    pub fn new(cluster: impl Into<String>, namespace: impl Into<String>, name: impl Into<String>) -> Self {
        Self { cluster: cluster.into(), namespace: namespace.into(), name: name.into() }
    }

    pub fn slot_name(&self) -> SlotName {
        SlotName(self.identifier())
    }

    pub fn publication_name(&self) -> String {
        self.identifier()
    }

    pub fn role_name(&self) -> String {
        self.identifier()
    }

    /// `namespace.name`. [`KafkaSink`](crate::KafkaSink) has the names in use, which a spec can override.
    pub fn topic_prefix(&self) -> String {
        let plain = format!("{}.{}", self.namespace, self.name);
        if plain.len() <= LONGEST_TOPIC_PREFIX { plain } else { with_digest(&plain, &plain, LONGEST_TOPIC_PREFIX) }
    }

    /// `tailrace_[cluster_]namespace_name`. Where that would be ambiguous or too long, it ends in a digest.
    fn identifier(&self) -> String {
        let parts = ["tailrace", &self.cluster, &self.namespace, &self.name];
        let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        let joined = parts.join("_").to_ascii_lowercase().replace(|c| !is_plain(c), "_");
        if joined.len() <= limits::IDENTIFIER && parts.iter().all(|part| part.chars().all(is_plain)) {
            joined
        } else {
            with_digest(&joined, &self.to_string(), limits::IDENTIFIER)
        }
    }
}

/// No plain name holds two underscores in a row, so these never collide with one.
fn with_digest(readable: &str, identity: &str, length: usize) -> String {
    let digest = digest(identity);
    let readable: String = readable.chars().take(length - digest.len() - 2).collect();
    format!("{readable}__{digest}")
}

pub(crate) fn digest(text: &str) -> String {
    openssl::sha::sha256(text.as_bytes())[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// `cluster/namespace/name`, or `namespace/name` where the cluster has no name.
impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.cluster.is_empty() {
            write!(f, "{}/", self.cluster)?;
        }
        write!(f, "{}/{}", self.namespace, self.name)
    }
}
