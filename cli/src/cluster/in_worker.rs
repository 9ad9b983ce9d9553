//! Runs `tailrace` in a pipeline's worker pod, which has the network path and the logins that a laptop lacks.

use std::process::{ExitCode, Stdio};

use anyhow::{Context, ensure};
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, ResourceExt, api::ListParams};
use tailrace_operator::label_value;

use super::{Target, target};

/// Where the operator mounts the worker's file.
const CONFIG: &str = "/etc/tailrace/worker.json";

/// `arguments` get `--worker-config` added. Output and failure pass through.
pub async fn in_worker(target: &Target, name: &str, arguments: &[String]) -> anyhow::Result<ExitCode> {
    let client = target.client().await?;
    let pipeline = target::pipeline(&client, name).await?;
    ensure!(!pipeline.suspended(), "{name} is suspended, and has no worker to run this in");
    let selector = format!("app.kubernetes.io/component=worker,tailrace.dev/pipeline={}", label_value(name));
    let running = ListParams::default().labels(&selector).fields("status.phase=Running");
    let pods = target::answer(Api::<Pod>::default_namespaced(client.clone()).list_metadata(&running)).await?;
    let pod =
        pods.iter().filter(|pod| pod.metadata.deletion_timestamp.is_none()).max_by_key(|it| it.creation_timestamp());
    let pod = pod.with_context(|| {
        format!("{name} has no running worker; `tailrace status {}` says why", super::address(&pipeline))
    })?;

    let mut kubectl = tokio::process::Command::new("kubectl");
    if let Some(file) = &target.kubeconfig {
        kubectl.arg("--kubeconfig").arg(file);
    }
    kubectl.args(target.context.iter().map(|context| format!("--context={context}")));
    kubectl.args(["--namespace", client.default_namespace(), "exec", &pod.name_any(), "--container=worker", "--"]);
    kubectl.arg("/usr/local/bin/tailrace").args(arguments).args(["--worker-config", CONFIG, "--log-format=text"]);
    let status = kubectl.stdin(Stdio::null()).status().await.context("cannot run kubectl, which this needs")?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
