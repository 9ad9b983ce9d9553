//! A resource as the operator holds it: one that it cannot read in full is still reported on, guarded and deleted.

use k8s_openapi::NamespaceResourceScope;
use kube::api::ObjectMeta;
use serde::{Deserialize, Deserializer, de::DeserializeOwned};
use serde_json::Value;
use tailrace_spec::{DeletionPolicy, LocalRef, Wal};

use super::{Controller, Status};
use crate::cluster::{api::Address, names};

#[derive(Clone, Debug)]
pub struct Declared<K: Controller> {
    pub metadata: ObjectMeta,
    pub spec: Result<K::Spec, String>,
    pub status: K::Status,
    pub wal: Option<Wal>,
    pub retain: bool,
    publication_ref: Option<LocalRef>,
    slot_ref: Option<LocalRef>,
}

impl<K: Controller> Declared<K> {
    pub fn namespace(&self) -> &str {
        self.metadata.namespace.as_deref().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn uid(&self) -> &str {
        self.metadata.uid.as_deref().unwrap_or_default()
    }

    pub fn address(&self) -> Address {
        Address::of::<K>(self.namespace(), self.name())
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.as_ref()?.get(key).map(String::as_str)
    }

    pub fn is_deleting(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    /// Whether a pipeline made it. That pipeline has the same name, and may be gone.
    pub fn is_child(&self) -> bool {
        names::is_managed(&self.metadata)
    }

    /// Whether the status describes the spec as it is now.
    pub fn is_observed(&self) -> bool {
        self.status.observed_generation() == self.metadata.generation
    }

    pub fn asks_the_same_as(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.metadata, &other.metadata);
        (&ours.uid, ours.generation, &ours.annotations, &ours.deletion_timestamp)
            == (&theirs.uid, theirs.generation, &theirs.annotations, &theirs.deletion_timestamp)
    }

    pub fn publication_ref(&self) -> Option<&str> {
        self.publication_ref.as_ref().map(|reference| reference.name.as_str())
    }

    pub fn slot_ref(&self) -> Option<&str> {
        self.slot_ref.as_ref().map(|reference| reference.name.as_str())
    }

    /// The Publication that a pipeline reads: the one that it refers to, or its own.
    pub fn publication_resource(&self) -> &str {
        self.publication_ref().unwrap_or(self.name())
    }

    /// Likewise its ReplicationSlot.
    pub fn slot_resource(&self) -> &str {
        self.slot_ref().unwrap_or(self.name())
    }
}

impl<'de, K: Controller> Deserialize<'de> for Declared<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Raw {
            metadata: ObjectMeta,
            #[serde(default)]
            spec: Value,
            #[serde(default)]
            status: Value,
        }
        fn lenient<T: DeserializeOwned>(value: &Value) -> Option<T> {
            T::deserialize(value).ok()
        }

        let Raw { mut metadata, spec, status } = Raw::deserialize(deserializer)?;
        metadata.managed_fields = None;
        metadata.annotations.get_or_insert_default().retain(|key, _| key.starts_with("tailrace.dev/"));
        Ok(Self {
            metadata,
            status: lenient(&status).unwrap_or_default(),
            wal: lenient(&spec["wal"]),
            retain: lenient(&spec["deletionPolicy"]) == Some(DeletionPolicy::Retain),
            publication_ref: lenient(&spec["publicationRef"]),
            slot_ref: lenient(&spec["slotRef"]),
            spec: serde_path_to_error::deserialize(&spec).map_err(|error| format!("spec.{error}")),
        })
    }
}

impl<K: Controller> k8s_openapi::Resource for Declared<K> {
    const API_VERSION: &str = K::API_VERSION;
    const GROUP: &str = K::GROUP;
    const KIND: &str = K::KIND;
    const VERSION: &str = K::VERSION;
    const URL_PATH_SEGMENT: &str = K::URL_PATH_SEGMENT;
    type Scope = NamespaceResourceScope;
}

impl<K: Controller> k8s_openapi::Metadata for Declared<K> {
    type Ty = ObjectMeta;

    fn metadata(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn metadata_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tailrace_crds::ReplicationSlot;

    use super::*;

    #[test]
    fn an_unreadable_spec_names_its_field_and_still_has_its_cap_and_policy() {
        let slot: Declared<ReplicationSlot> = serde_json::from_value(json!({
            "metadata": {"name": "orders"},
            "spec": {
                "source": {"postgres": {}},
                "alerts": {"lagTime": "soon"},
                "wal": {"cap": "1Ki"},
                "deletionPolicy": "Retain",
            },
            "status": {"name": "orders_slot"},
        }))
        .unwrap();
        assert!(slot.spec.unwrap_err().starts_with("spec.alerts.lagTime: "));
        assert_eq!(slot.wal.unwrap().cap.bytes(), Some(1024));
        assert_eq!(slot.status.name.unwrap().as_str(), "orders_slot");
        assert!(slot.retain);
    }
}
