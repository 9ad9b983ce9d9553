//! The worker's Deployment. A pipeline chooses where it runs and how large it is, never what runs or with what rights.

use serde_json::{Value, json};
use tailrace_spec::{
    Delivery, WorkerSpec,
    runtime::{HTTP_PORT, WorkerFile},
};

use crate::{Options, cluster::names};

/// On pods: the hash of the config that they run.
pub const CONFIG: &str = "tailrace.dev/config";
/// On a Deployment: digests of the operator's settings and of the publication, and the pipeline's generation.
pub const RELEASE: &str = "tailrace.dev/release";
pub const PUBLISHED: &str = "tailrace.dev/published";
pub const GENERATION: &str = "tailrace.dev/generation";

/// What a worker takes from the operator rather than from its pipeline.
fn container(options: &Options) -> Value {
    let inherit = |name| Some(json!({"name": name, "value": std::env::var(name).ok()?}));
    let health = json!({"path": "/healthz", "port": "http"});
    json!({
        "name": "worker",
        "image": options.worker_image,
        "imagePullPolicy": options.worker_pull_policy,
        "args": ["worker", "--config", "/etc/tailrace/worker.json"],
        "env": Vec::from_iter(["TAILRACE_LOG", "TAILRACE_LOG_FORMAT"].into_iter().filter_map(inherit)),
        "ports": [{"name": "http", "containerPort": HTTP_PORT}],
        "startupProbe": {"httpGet": health, "periodSeconds": 1, "failureThreshold": 120},
        "livenessProbe": {"httpGet": health, "timeoutSeconds": 5, "failureThreshold": 6},
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "resources": options.worker_resources,
        "securityContext": {
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": {"drop": ["ALL"]},
        },
        "volumeMounts": [
            {"name": "config", "mountPath": "/etc/tailrace", "readOnly": true},
            {"name": "scratch", "mountPath": "/tmp"},
        ],
    })
}

/// Changes when an upgrade has to restart workers.
pub fn release(options: &Options) -> String {
    names::digest(&json!([env!("CARGO_PKG_VERSION"), container(options), options.worker_pull_secrets]).to_string())
}

/// `metadata` marks the Deployment as the pipeline's.
pub fn deployment(options: &Options, mut metadata: Value, worker: &WorkerSpec, file: &WorkerFile) -> Value {
    let (pipeline, config) = (&file.config.owner.name, file.config.hash());
    let selector = json!({"app.kubernetes.io/component": "worker", names::PIPELINE: names::label_value(pipeline)});
    overlay(&mut metadata["labels"], &selector);
    metadata["annotations"][names::PIPELINE] = json!(pipeline);

    let mut pod = json!({"labels": worker.labels, "annotations": worker.annotations});
    overlay(&mut pod["labels"], &metadata["labels"]);
    let token = names::digest(file.token.expose());
    overlay(&mut pod["annotations"], &json!({names::PIPELINE: pipeline, CONFIG: config, "tailrace.dev/token": token}));

    let mut container = container(options);
    if let Some(resources) = &worker.resources {
        container["resources"] = json!(resources);
    }
    // The successor waits for the slot as a standby does. Without a fence, the two must not overlap.
    let strategy = match file.config.kafka.delivery {
        Delivery::ExactlyOnce => {
            json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}})
        }
        Delivery::AtLeastOnce => json!({"type": "Recreate"}),
    };
    let spread = if worker.topology_spread_constraints.is_empty() {
        json!([{
            "maxSkew": 1,
            "topologyKey": "kubernetes.io/hostname",
            "whenUnsatisfiable": "ScheduleAnyway",
            "labelSelector": {"matchLabels": selector},
        }])
    } else {
        json!(worker.topology_spread_constraints)
    };
    // The key is the hash, so a pod waits for its own config and cannot start from the kubelet's stale copy.
    let secret =
        json!({"secretName": names::worker_secret_name(pipeline), "items": [{"key": config, "path": "worker.json"}]});
    let mut spec = json!({
        "containers": [container],
        "volumes": [{"name": "config", "secret": secret}, {"name": "scratch", "emptyDir": {}}],
        "imagePullSecrets": Vec::from_iter(options.worker_pull_secrets.iter().map(|name| json!({"name": name}))),
        "automountServiceAccountToken": false,
        "enableServiceLinks": false,
        "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
        "nodeSelector": worker.node_selector,
        "tolerations": worker.tolerations,
        "affinity": worker.affinity,
        "priorityClassName": worker.priority_class_name,
        "topologySpreadConstraints": spread,
    });
    spec.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    json!({
        "metadata": metadata,
        "spec": {
            "replicas": worker.replicas,
            "revisionHistoryLimit": 0,
            "strategy": strategy,
            "selector": {"matchLabels": selector},
            "template": {"metadata": pod, "spec": spec},
        },
    })
}

fn overlay(target: &mut Value, fields: &Value) {
    for (key, value) in fields.as_object().into_iter().flatten() {
        target[key] = value.clone();
    }
}
