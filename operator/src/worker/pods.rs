//! A worker's pods, and what Kubernetes says is wrong with them.

use std::{
    collections::HashMap,
    net::IpAddr,
    sync::{Arc, Mutex},
};

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{ContainerStatus, Pod, PodStatus},
};
use kube::ResourceExt;
use kube_runtime::reflector::{ObjectRef, Store};

use super::Pipeline;
use crate::cluster::names;

/// Keeps what the operator reads, which is little of a pod.
pub fn trim_pod(pod: &mut Pod) {
    let PodStatus { phase, pod_ip, mut conditions, mut container_statuses, .. } = pod.status.take().unwrap_or_default();
    conditions.iter_mut().for_each(|conditions| conditions.retain(|condition| condition.type_ == "PodScheduled"));
    for status in container_statuses.iter_mut().flatten() {
        let ContainerStatus { name, state, last_state, restart_count, .. } = std::mem::take(status);
        *status = ContainerStatus { name, state, last_state, restart_count, ..Default::default() };
    }
    pod.status = Some(PodStatus { phase, pod_ip, conditions, container_statuses, ..Default::default() });
    (pod.spec, pod.metadata.managed_fields, pod.metadata.labels) = (None, None, None);
}

/// The cache of pods, with an index: every poll of a worker looks for its own.
pub struct Pods {
    pub store: Store<Pod>,
    /// By namespace and pipeline.
    names: Mutex<HashMap<(String, String), Vec<String>>>,
}

impl Pods {
    pub fn new(store: Store<Pod>) -> Self {
        Self { store, names: Mutex::default() }
    }

    pub fn changed(&self, old: Option<&Pod>, new: Option<&Pod>) {
        let place =
            |pod: &Pod| Some(((pod.namespace()?, pod.annotations().get(names::PIPELINE)?.clone()), pod.name_any()));
        let mut index = self.names.lock().unwrap();
        if let Some((pipeline, name)) = old.and_then(place)
            && let Some(names) = index.get_mut(&pipeline)
        {
            names.retain(|other| *other != name);
            if names.is_empty() {
                index.remove(&pipeline);
            }
        }
        if let Some((pipeline, name)) = new.and_then(place) {
            index.entry(pipeline).or_default().push(name);
        }
    }
}

/// Those that run or may yet, terminating ones included.
pub fn of(pass: &Pipeline) -> Vec<Arc<Pod>> {
    let (pods, namespace) = (&pass.context.pods, pass.object.namespace());
    let index = pods.names.lock().unwrap();
    let names = index.get(&(namespace.to_owned(), pass.object.name().to_owned())).into_iter().flatten();
    let cached = names.filter_map(|name| pods.store.get(&ObjectRef::new(name).within(namespace)));
    let phase = |pod: &Pod| pod.status.as_ref()?.phase.clone();
    cached.filter(|pod| !matches!(phase(pod).as_deref(), Some("Failed" | "Succeeded"))).collect()
}

/// Its grace period is long over, so its node is probably dead.
pub fn is_overdue(pod: &Pod) -> bool {
    let deadline = pod.metadata.deletion_timestamp.as_ref();
    deadline.is_some_and(|deadline| Timestamp::now().duration_since(deadline.0) > SignedDuration::from_secs(60))
}

pub fn address(pod: &Pod) -> Option<IpAddr> {
    pod.status.as_ref()?.pod_ip.as_ref()?.parse().ok()
}

/// Changes when the worker's process is another.
pub fn incarnation(pod: &Pod) -> String {
    format!("{}/{}", pod.uid().unwrap_or_default(), container(pod).map_or(0, |status| status.restart_count))
}

pub fn trouble(pod: &Pod) -> Option<String> {
    let name = pod.name_any();
    let mut conditions = pod.status.as_ref()?.conditions.iter().flatten();
    if let Some(unscheduled) = conditions.find(|condition| condition.status == "False") {
        return Some(format!("pod {name} cannot be scheduled: {}", unscheduled.message.as_deref().unwrap_or_default()));
    }
    let container = container(pod)?;
    let state = container.state.as_ref().filter(|state| state.running.is_none())?;
    if let Some(ended) =
        state.terminated.as_ref().or(container.last_state.as_ref().and_then(|last| last.terminated.as_ref()))
    {
        let reason = ended.reason.as_deref().unwrap_or("Error");
        let step = if reason == "OOMKilled" { "; raise spec.worker.resources.limits.memory" } else { "" };
        return Some(format!("pod {name} ended with exit code {} ({reason}){step}", ended.exit_code));
    }
    let waiting = state.waiting.as_ref()?;
    let reason =
        waiting.reason.as_deref().filter(|reason| !["ContainerCreating", "PodInitializing"].contains(reason))?;
    Some(format!("pod {name} cannot start ({reason}): {}", waiting.message.as_deref().unwrap_or_default()))
}

/// Why pods cannot even be created, as under a quota.
pub fn refusal(deployment: &Deployment) -> Option<String> {
    let mut conditions = deployment.status.as_ref()?.conditions.iter().flatten();
    conditions.find(|condition| condition.type_ == "ReplicaFailure" && condition.status == "True")?.message.clone()
}

fn container(pod: &Pod) -> Option<&ContainerStatus> {
    pod.status.as_ref()?.container_statuses.iter().flatten().find(|status| status.name == "worker")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pod_in_trouble_says_why_and_one_that_is_starting_does_not() {
        let worker = |state, last| {
            let status = json!({"name": "worker", "state": state, "lastState": last});
            json!({"containerStatuses": [status], "conditions": [{"type": "Ready", "status": "False"}]})
        };
        let killed = json!({"terminated": {"exitCode": 137, "reason": "OOMKilled"}});
        for (status, expected) in [
            (json!({}), None),
            (worker(json!({"waiting": {"reason": "ContainerCreating"}}), json!({})), None),
            (worker(json!({"running": {}}), killed.clone()), None),
            (
                json!({"conditions": [{"type": "PodScheduled", "status": "False", "message": "no nodes"}]}),
                Some("pod w cannot be scheduled: no nodes"),
            ),
            (
                worker(json!({"waiting": {"reason": "ErrImagePull", "message": "denied"}}), json!({})),
                Some("pod w cannot start (ErrImagePull): denied"),
            ),
            (
                worker(json!({"waiting": {"reason": "CrashLoopBackOff"}}), killed),
                Some("pod w ended with exit code 137 (OOMKilled); raise spec.worker.resources.limits.memory"),
            ),
        ] {
            let mut pod = serde_json::from_value(json!({"metadata": {"name": "w"}, "status": status})).unwrap();
            trim_pod(&mut pod);
            assert_eq!(trouble(&pod).as_deref(), expected);
        }
    }
}
