//! One look at one resource.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use k8s_openapi::{ByteString, api::core::v1::Secret};
use serde_json::{Value, json};
use tailrace_control::conditions::Transition;
use tailrace_spec::{Owner, secrets::Secrets};

use super::{Controller, Declared, Stop};
use crate::{
    cluster::{
        api::Address,
        events, names,
        secrets::{Stored, User},
    },
    context::Context,
    reason::Reason,
};

pub struct Pass<K: Controller> {
    pub context: Arc<Context>,
    pub object: Arc<Declared<K>>,
    pub owner: Owner,
    /// What will be written.
    pub status: K::Status,
    /// Events that the status records, and that are published once it is written.
    pub news: Vec<Transition>,
    /// When the next pass is due.
    pub next: Duration,
    /// How often figures are written, where that is more often than usual.
    pub refresh: Option<Duration>,
    user: User,
}

/// The Secrets that a spec names, as far as they exist.
pub struct Credentials {
    pub secrets: Secrets,
    /// Changes when any of them does.
    pub versions: String,
}

impl<K: Controller> Pass<K> {
    pub fn new(context: Arc<Context>, object: Arc<Declared<K>>, status: K::Status) -> Self {
        let (namespace, name) = (object.namespace(), object.name());
        let owner = Owner::new(&context.options.cluster_name, namespace, name);
        let user = User { role: K::ROLE, namespace: namespace.into(), name: name.into() };
        Self { context, object, owner, status, news: Vec::new(), next: Duration::from_secs(60), refresh: None, user }
    }

    pub fn again_within(&mut self, delay: Duration) {
        self.next = self.next.min(delay);
    }

    /// Publishes an Event about something that has just been done.
    pub async fn announce(&self, warning: bool, reason: Reason, message: String) {
        let news = Transition { warning, reason: reason.to_string(), message };
        events::publish(&self.context.api, &self.object.address(), self.object.uid(), &news).await;
    }

    pub async fn credentials(&self, names: Vec<&str>) -> Result<Credentials, Stop> {
        let mut credentials = Credentials { secrets: Secrets::default(), versions: String::new() };
        for name in names {
            let Some(secret) = self.context.secrets.read(&self.user, name).await? else { continue };
            let data = secret.data.iter().map(|(key, value)| (key.clone(), value.0.clone()));
            credentials.secrets.insert(name, data);
            credentials.versions.extend(secret.metadata.resource_version.as_deref().into_iter().chain([" "]));
        }
        Ok(credentials)
    }

    /// A Secret that the operator keeps for this resource.
    pub async fn own_secret(&self, name: &str) -> Result<Option<Arc<Stored>>, Stop> {
        match self.context.secrets.read(&self.user, name).await? {
            Some(secret) if !names::is_managed(&secret.metadata) => Err(Stop::name_taken(&self.secret_address(name))),
            secret => Ok(secret),
        }
    }

    /// Writes such a Secret if it differs. One that is `held` outlasts the deletion of its namespace.
    pub async fn keep_secret(&self, name: &str, data: &[(&str, &str)], held: bool) -> Result<(), Stop> {
        let data: BTreeMap<_, _> =
            data.iter().map(|(key, value)| (key.to_string(), ByteString(value.as_bytes().to_vec()))).collect();
        let current = self.own_secret(name).await?;
        if current.is_some_and(|secret| secret.data == data && self.owns(&secret.metadata)) {
            return Ok(());
        }
        let mut secret = json!({"metadata": self.dependent_metadata(), "data": data});
        if held {
            secret["metadata"]["finalizers"] = json!([names::FINALIZER]);
        }
        let written = self.context.api.apply(&self.secret_address(name), secret).await?;
        self.context.secrets.changed(&written, written.resource_version.as_deref());
        // Only a Secret's readers hear of its next change.
        self.own_secret(name).await.map(drop)
    }

    /// The marks of an object that goes when this resource does.
    pub fn dependent_metadata(&self) -> Value {
        let (name, uid) = (self.object.name(), self.object.uid());
        json!({
            "labels": {"app.kubernetes.io/name": "tailrace", names::MANAGED_BY: names::MANAGER},
            "ownerReferences": [
                {"apiVersion": K::API_VERSION, "kind": K::KIND, "name": name, "uid": uid, "controller": true},
            ],
        })
    }

    pub fn owns(&self, dependent: &kube::api::ObjectMeta) -> bool {
        dependent.owner_references.iter().flatten().any(|owner| owner.uid == self.object.uid())
    }

    fn secret_address(&self, name: &str) -> Address {
        Address::of::<Secret>(self.object.namespace(), name)
    }
}
