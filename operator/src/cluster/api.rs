//! Requests to the API server, each with a deadline and only a few at a time.

use std::{fmt, sync::Arc, time::Duration};

use kube::{
    api::{DeleteParams, GetParams, ObjectMeta, Patch, PatchParams, PostParams},
    core::Request,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::{sync::Semaphore, time::timeout};

use super::names::{FINALIZER, MANAGER};

const CONCURRENT_REQUESTS: usize = 16;
const DEADLINE: Duration = Duration::from_secs(20);

/// One object.
#[derive(Clone, Debug)]
pub struct Address {
    pub api_version: String,
    pub kind: String,
    plural: String,
    pub namespace: String,
    pub name: String,
}

impl Address {
    pub fn of<K: k8s_openapi::Resource>(namespace: &str, name: &str) -> Self {
        let (api_version, kind, plural) = (K::API_VERSION.into(), K::KIND.into(), K::URL_PATH_SEGMENT.into());
        Self { api_version, kind, plural, namespace: namespace.into(), name: name.into() }
    }

    fn collection(&self) -> Request {
        let root = if self.api_version.contains('/') { "apis" } else { "api" };
        Request::new(format!("/{root}/{}/namespaces/{}/{}", self.api_version, self.namespace, self.plural))
    }

    fn complete(&self, mut object: Value) -> Value {
        object["apiVersion"] = json!(self.api_version);
        object["kind"] = json!(self.kind);
        object["metadata"]["name"] = json!(self.name);
        object
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ApiError {
    /// The HTTP status, if the server answered.
    pub code: Option<u16>,
    pub message: String,
}

impl ApiError {
    /// The request rested on a cache that was a moment behind.
    pub fn is_stale(&self) -> bool {
        matches!(self.code, Some(404 | 409))
    }

    pub fn is_namespace_terminating(&self) -> bool {
        self.code == Some(403) && self.message.contains("is being terminated")
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// An answer of which only the metadata matters.
#[derive(serde::Deserialize)]
pub struct Metadata {
    pub metadata: ObjectMeta,
}

#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    permits: Arc<Semaphore>,
    /// This replica's name.
    pub identity: Arc<str>,
}

impl Api {
    pub fn new(client: kube::Client, identity: &str) -> Self {
        Self { client, permits: Arc::new(Semaphore::new(CONCURRENT_REQUESTS)), identity: identity.into() }
    }

    pub async fn get<T: DeserializeOwned>(&self, address: &Address) -> Result<Option<T>, ApiError> {
        let request = address.collection().get(&address.name, &GetParams::default());
        found(self.send("read", address, request).await)?.map(|body| parse(address, &body)).transpose()
    }

    pub async fn create(&self, address: &Address, object: Value, dry_run: bool) -> Result<(), ApiError> {
        let body = address.complete(object).to_string().into_bytes();
        let request = address.collection().create(&PostParams { dry_run, field_manager: None }, body);
        self.send("create", address, request).await.map(drop)
    }

    /// Server-side apply. The address fills in the object's kind and name.
    pub async fn apply(&self, address: &Address, object: Value) -> Result<ObjectMeta, ApiError> {
        let (params, patch) = (PatchParams::apply(MANAGER).force(), Patch::Apply(address.complete(object)));
        let body = self.send("write", address, address.collection().patch(&address.name, &params, &patch)).await?;
        parse(address, &body).map(|answer: Metadata| answer.metadata)
    }

    pub async fn merge(&self, address: &Address, patch: Value) -> Result<(), ApiError> {
        let request = address.collection().patch(&address.name, &as_manager(), &Patch::Merge(patch));
        self.send("update", address, request).await.map(drop)
    }

    /// Adds or removes our finalizer, unless the object has changed since `metadata` was read.
    pub async fn set_finalizer(&self, address: &Address, metadata: &ObjectMeta, on: bool) -> Result<(), ApiError> {
        let others = metadata.finalizers.iter().flatten().map(String::as_str).filter(|name| *name != FINALIZER);
        let finalizers: Vec<_> = others.chain(on.then_some(FINALIZER)).collect();
        let version = &metadata.resource_version;
        self.merge(address, json!({"metadata": {"finalizers": finalizers, "resourceVersion": version}})).await
    }

    /// Replaces the whole status, unless another object has taken the name.
    pub async fn set_status(&self, address: &Address, uid: &str, status: Value) -> Result<(), ApiError> {
        let operations = json!([
            {"op": "test", "path": "/metadata/uid", "value": uid},
            {"op": "add", "path": "/status", "value": status},
        ]);
        let patch = Patch::Json::<()>(serde_json::from_value(operations).expect("both are JSON Patch operations"));
        let request = address.collection().patch_subresource("status", &address.name, &as_manager(), &patch);
        self.send("write the status of", address, request).await.map(drop)
    }

    /// Whether the object was already gone.
    pub async fn delete(&self, address: &Address, params: &DeleteParams) -> Result<bool, ApiError> {
        let request = address.collection().delete(&address.name, params);
        Ok(found(self.send("delete", address, request).await)?.is_none())
    }

    async fn send(
        &self,
        verb: &str,
        address: &Address,
        request: Result<axum::http::Request<Vec<u8>>, kube::core::request::Error>,
    ) -> Result<String, ApiError> {
        let failed =
            |code, cause: &dyn fmt::Display| ApiError { code, message: format!("Cannot {verb} {address}: {cause}") };
        let request = request.map_err(|error| failed(None, &error))?;
        let _permit = self.permits.acquire().await;
        match timeout(DEADLINE, self.client.request_text(request)).await {
            Ok(Ok(body)) => {
                tracing::debug!(verb, object = %address, namespace = address.namespace, "the API server answered");
                Ok(body)
            }
            Ok(Err(kube::Error::Api(status))) => Err(failed(Some(status.code), &status.message)),
            Ok(Err(error)) => Err(failed(None, &error)),
            Err(_) => Err(failed(None, &"the API server did not answer")),
        }
    }
}

fn as_manager() -> PatchParams {
    PatchParams { field_manager: Some(MANAGER.into()), ..PatchParams::default() }
}

fn found(answer: Result<String, ApiError>) -> Result<Option<String>, ApiError> {
    answer.map(Some).or_else(|error| if error.code == Some(404) { Ok(None) } else { Err(error) })
}

/// The parser's own message may quote a Secret.
fn parse<T: DeserializeOwned>(address: &Address, body: &str) -> Result<T, ApiError> {
    serde_json::from_str(body).map_err(|_| ApiError { code: None, message: format!("Cannot parse {address}") })
}
