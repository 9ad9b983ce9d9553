//! What `e2e/stack` provides, and the settings of this run.

use std::env;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

fn provided(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run this through `e2e/stack test`"))
}

/// The address on which servers listen. Pods reach it too.
pub fn host() -> String {
    provided("TAILRACE_STACK_HOST")
}

/// The major version of PostgreSQL under test.
pub fn postgres_version() -> u32 {
    provided("TAILRACE_PG_VERSION").parse().expect("TAILRACE_PG_VERSION is a major version")
}

pub(crate) fn database_url() -> String {
    provided("DATABASE_URL")
}

pub(crate) fn kafka_bootstrap() -> String {
    provided("KAFKA_BOOTSTRAP")
}

/// A path in the stack's cache of downloads.
pub fn cached(path: &str) -> PathBuf {
    Path::new(&provided("TAILRACE_CACHE")).join(path)
}

/// The file in the cache that names the operator's image.
pub(crate) const OPERATOR_IMAGE: &str = "state/node/image";

/// Whether the cluster is up, with the operator installed.
pub fn has_operator() -> bool {
    cached(OPERATOR_IMAGE).exists()
}

/// The root of the checkout.
pub fn repo_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("e2e has a parent")
}

/// A folder that goes when it is dropped, or at the latest with the stack.
pub fn scratch() -> TempDir {
    TempDir::new_in(cached("state/tmp")).expect("a scratch folder")
}

/// Whether this is `make test-full`.
pub fn full_size() -> bool {
    env::var("TAILRACE_FULL").is_ok_and(|value| value == "1")
}

/// Chooses between the quick and the full size of a test.
pub fn size<T>(quick: T, full: T) -> T {
    if full_size() { full } else { quick }
}

/// A name that no other test uses. It is valid in SQL, Kafka and Kubernetes if the prefix is.
pub fn unique(prefix: &str) -> String {
    format!("{prefix}{:08x}", rand::random::<u32>())
}
