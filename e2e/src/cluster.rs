//! The stack's Kubernetes, through kubectl and helm.

use std::fs;
use std::process::Command;

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use crate::{Output, Signal, eventually, output, stack, unique};

async fn run(program: &str, arguments: &[&str]) -> Output {
    let mut command = Command::new(program);
    command.args(arguments).current_dir(stack::repo_root());
    output(command).await
}

/// Runs kubectl in the root of the checkout.
pub async fn kubectl(arguments: &[&str]) -> Output {
    run("kubectl", arguments).await
}

/// Runs helm in the root of the checkout.
pub async fn helm(arguments: &[&str]) -> Output {
    run("helm", arguments).await
}

/// The repository and tag of the image that the stack last built.
pub fn operator_image() -> (String, String) {
    let image = fs::read_to_string(stack::cached(stack::OPERATOR_IMAGE)).expect("an image; run `e2e/stack up`");
    let (repository, tag) = image.trim().rsplit_once(':').expect("repository:tag");
    (repository.to_owned(), tag.to_owned())
}

/// The id, on this machine, of the process in a pod's first container.
pub async fn pod_pid(namespace: &str, pod: &str) -> u32 {
    eventually(&format!("the process of {pod}"), async || {
        let pod = kubectl(&["-n", namespace, "get", "pod", pod, "-o", "json"]).await.ok()?;
        let pod: Value = serde_json::from_str(&pod)?;
        let id = pod["status"]["containerStatuses"][0]["containerID"].as_str().context("no container")?;
        let id = id.trim_start_matches("containerd://");
        ensure!(!id.is_empty(), "no container");
        let pids = fs::read_dir("/proc")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse::<u32>().ok());
        let inside = |pid: &u32| fs::read_to_string(format!("/proc/{pid}/cgroup")).is_ok_and(|c| c.contains(id));
        pids.filter(inside).min().context("the container has no process")
    })
    .await
}

/// A namespace that enforces the `restricted` Pod Security level. Dropping it deletes it, without waiting.
pub struct Namespace {
    name: String,
}

impl Namespace {
    pub async fn create() -> Self {
        Self::named(&unique("test-")).await
    }

    /// Waits first until an earlier namespace of this name is gone.
    pub async fn named(name: &str) -> Self {
        let namespace = Self { name: name.to_owned() };
        let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
        let object = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}});
        kubectl(&["delete", "namespace", name, "--ignore-not-found"]).await.success();
        namespace.apply(&object.to_string()).await;
        namespace
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub async fn kubectl(&self, arguments: &[&str]) -> Output {
        kubectl(&[&["-n", &self.name], arguments].concat()).await
    }

    pub async fn helm(&self, arguments: &[&str]) -> Output {
        helm(&[&["-n", &self.name], arguments].concat()).await
    }

    /// `kubectl ARGUMENTS -f`, with this YAML or JSON as the file.
    pub async fn kubectl_with(&self, arguments: &[&str], manifest: &str) -> Output {
        let folder = stack::scratch();
        let file = folder.path().join("manifest.yaml");
        fs::write(&file, manifest).expect("a manifest file");
        self.kubectl(&[arguments, &["-f", &file.to_string_lossy()]].concat()).await
    }

    pub async fn apply(&self, manifest: &str) {
        self.kubectl_with(&["apply"], manifest).await.success();
    }

    /// An object, as in `cdcpipeline/orders`, or a list, as in `pods`.
    pub async fn try_get(&self, resource: &str) -> anyhow::Result<Value> {
        Ok(serde_json::from_str(&self.kubectl(&["get", resource, "-o", "json"]).await.ok()?)?)
    }

    pub async fn get(&self, resource: &str) -> Value {
        self.try_get(resource).await.unwrap_or_else(|error| panic!("getting {resource}: {error:#}"))
    }

    /// Waits until a condition has this status for the current spec, and this reason if one is given.
    pub async fn wait_for_condition(&self, resource: &str, kind: &str, status: &str, reason: Option<&str>) -> Value {
        eventually(&format!("{resource} to have {kind}={status} {}", reason.unwrap_or_default()), async || {
            let object = self.try_get(resource).await?;
            let conditions = &object["status"]["conditions"];
            let found = conditions.as_array().into_iter().flatten().find(|condition| {
                condition["type"] == kind
                    && condition["status"] == status
                    && reason.is_none_or(|reason| condition["reason"] == reason)
                    && condition.get("observedGeneration").is_none_or(|seen| *seen == object["metadata"]["generation"])
            });
            found.cloned().with_context(|| format!("its conditions are {conditions:#}"))
        })
        .await
    }

    /// The running pods that are not being deleted.
    pub async fn running_pods(&self) -> Vec<Value> {
        let mut pods = self.get("pods").await["items"].as_array().cloned().unwrap_or_default();
        pods.retain(|pod| pod["status"]["phase"] == "Running" && pod["metadata"]["deletionTimestamp"].is_null());
        pods
    }

    /// See [`pod_pid`].
    pub async fn pod_pid(&self, pod: &str) -> u32 {
        pod_pid(&self.name, pod).await
    }

    /// Signals a pod's process from outside, since the image has no shell.
    pub async fn signal_pod(&self, pod: &str, signal: Signal) {
        signal.send(self.pod_pid(pod).await);
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        let kubectl = |arguments: &[&str]| Command::new("kubectl").args(["-n", &self.name]).args(arguments).output();
        if std::thread::panicking()
            && let Ok(events) = kubectl(&["get", "pods,events"])
        {
            eprintln!("--- namespace {} ---\n{}", self.name, String::from_utf8_lossy(&events.stdout));
        }
        if let Err(error) = kubectl(&["delete", "namespace", &self.name, "--wait=false"]) {
            eprintln!("could not delete the namespace {}: {error}", self.name);
        }
    }
}
