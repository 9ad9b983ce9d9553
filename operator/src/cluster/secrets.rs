//! The Secrets that resources use, fetched one by one and kept until they change or fall out of use.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::api::ObjectMeta;
use tokio::sync::OnceCell;

use super::{
    api::{Address, Api, ApiError},
    names::Role,
};

/// Every resource reads its Secrets more often than this.
const UNUSED_AFTER: Duration = Duration::from_secs(120);

/// A resource to tell when a Secret changes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct User {
    pub role: Role,
    pub namespace: String,
    pub name: String,
}

#[derive(serde::Deserialize)]
pub struct Stored {
    pub metadata: ObjectMeta,
    #[serde(default)]
    pub data: BTreeMap<String, ByteString>,
}

pub struct SecretCache {
    api: Api,
    entries: Mutex<HashMap<(String, String), Entry>>,
}

struct Entry {
    /// Replaced to expire it, so that a fetch in flight fills a cell that nobody reads again. Absence is kept too.
    secret: Arc<OnceCell<Option<Arc<Stored>>>>,
    users: HashSet<User>,
    read_at: Instant,
}

impl SecretCache {
    pub fn new(api: Api) -> Self {
        Self { api, entries: Mutex::default() }
    }

    /// A Secret of the user's own namespace; there is no way to ask for another's.
    pub async fn read(&self, user: &User, name: &str) -> Result<Option<Arc<Stored>>, ApiError> {
        let cell = {
            let mut entries = self.entries.lock().unwrap();
            let empty = || Entry { secret: Arc::default(), users: HashSet::new(), read_at: Instant::now() };
            let entry = entries.entry((user.namespace.clone(), name.to_owned())).or_insert_with(empty);
            entry.users.insert(user.clone());
            entry.read_at = Instant::now();
            entry.secret.clone()
        };
        let fetch = async || {
            let secret = self.api.get::<Stored>(&Address::of::<Secret>(&user.namespace, name)).await?;
            Ok(secret.map(|mut secret| {
                (secret.metadata.managed_fields, secret.metadata.annotations) = (None, None);
                Arc::new(secret)
            }))
        };
        cell.get_or_try_init(fetch).await.cloned()
    }

    /// Notes that a Secret has reached `version`, or is gone. Returns those who have yet to see that.
    pub fn changed(&self, secret: &ObjectMeta, version: Option<&str>) -> Vec<User> {
        let key = (secret.namespace.clone().unwrap_or_default(), secret.name.clone().unwrap_or_default());
        let mut entries = self.entries.lock().unwrap();
        let Some(entry) = entries.get_mut(&key) else { return Vec::new() };
        let cached = entry.secret.get().map(|secret| secret.as_ref()?.metadata.resource_version.as_deref());
        if cached == Some(version) { Vec::new() } else { entry.expire() }
    }

    pub fn expire_all(&self) -> Vec<User> {
        self.entries.lock().unwrap().values_mut().flat_map(Entry::expire).collect()
    }

    pub fn evict_unused(&self) {
        self.entries.lock().unwrap().retain(|_, entry| entry.read_at.elapsed() < UNUSED_AFTER);
    }
}

impl Entry {
    fn expire(&mut self) -> Vec<User> {
        self.secret = Arc::default();
        self.users.drain().collect()
    }
}
