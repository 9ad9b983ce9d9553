//! A pipeline's worker: its Deployment and Secret, and what its pods report.

mod client;
mod manifest;
mod observer;
mod pods;
mod rollout;

use std::sync::Arc;

pub use client::Client;
use k8s_openapi::api::apps::v1::Deployment;
use kube::ResourceExt;
use kube_runtime::reflector::ObjectRef;
pub use observer::Observer;
pub use pods::{Pods, trim_pod};
pub use rollout::{Rollout, remove};
use serde::{Deserialize, de::DeserializeOwned};
use tailrace_crds::CdcPipeline;
use tailrace_spec::runtime::{Directives, Secret, WorkerFile};

use crate::{
    cluster::names,
    reconcile::{Pass, Stop},
};

type Pipeline = Pass<CdcPipeline>;

/// What the worker still has to do.
pub fn directives(pass: &Pipeline) -> Directives {
    let mut requests = pass.object.commands().requests;
    requests.retain(|request| pass.status.done_requests.iter().all(|done| done.id != request.id));
    Directives { requests, checkpoint_expected: pass.status.confirmed_lsn.is_some() }
}

/// The file that the worker was last given, after its config's hash as the release that wrote it had it.
pub async fn file(pass: &Pipeline) -> Result<Option<(String, WorkerFile)>, Stop> {
    read_file(pass).await
}

/// The same, but only the file's token.
async fn token(pass: &Pipeline) -> Result<Option<(String, Secret)>, Stop> {
    #[derive(Deserialize)]
    struct Part {
        token: Secret,
    }
    Ok(read_file(pass).await?.map(|(hash, Part { token })| (hash, token)))
}

async fn read_file<T: DeserializeOwned>(pass: &Pipeline) -> Result<Option<(String, T)>, Stop> {
    let secret = pass.own_secret(&names::worker_secret_name(pass.object.name())).await?;
    let entry = secret.as_ref().and_then(|secret| secret.data.first_key_value());
    Ok(entry.and_then(|(hash, file)| Some((hash.clone(), serde_json::from_slice(&file.0).ok()?))))
}

/// The digest of the publication that the worker was last started for.
pub fn published(pass: &Pipeline) -> Option<String> {
    deployment(pass)?.annotations().get(manifest::PUBLISHED).cloned()
}

fn deployment(pass: &Pipeline) -> Option<Arc<Deployment>> {
    let name = names::deployment(pass.object.name());
    pass.context.deployments.get(&ObjectRef::new(&name).within(pass.object.namespace()))
}

fn replicas(deployment: &Deployment) -> i32 {
    deployment.spec.as_ref().and_then(|spec| spec.replicas).unwrap_or(1)
}

/// Keeps what the operator reads, which is little of a Deployment.
pub fn trim_deployment(deployment: &mut Deployment) {
    deployment.metadata.managed_fields = None;
    if let Some(spec) = &mut deployment.spec {
        spec.template = Default::default();
    }
}
