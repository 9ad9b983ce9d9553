//! The operator with 500 pipelines over 20 databases.
//!
//! The control plane, the databases, roles, publications and slots are real. The workers are stand-ins: their pods
//! are never scheduled, and are given the address of one HTTP server that reports every one of them as streaming.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::ensure;
use axum::http::HeaderMap;
use axum::routing::put;
use axum::{Json, Router};
use serde_json::json;
use tailrace_e2e::{Database, Manifest, Namespace, eventually, kubectl, pod_pid, stack, tailrace};
use tailrace_spec::runtime::{HTTP_PORT, Report, State, WorkerFile};

use crate::contender::Contender;
use crate::lab::Lab;
use crate::usage;

/// Each pipeline has a Publication and a ReplicationSlot.
const OBJECTS_PER_PIPELINE: usize = 3;

pub async fn run(lab: &Lab) {
    let namespace = Namespace::create().await;
    let mut databases = Vec::new();
    for _ in 0..lab.size(20) {
        databases.push(lab.database().await);
    }
    let pipelines = lab.size(500) as usize;
    let unschedulable = json!({"worker": {"nodeSelector": {"tailrace.dev/stand-in": "true"}}});
    let manifests = databases.iter().cycle().take(pipelines).map(|db| {
        Manifest::new(db, &lab.kafka, &["public.marks"])
            .spec(unschedulable.clone())
            .spec(json!({"alerts": {"inactiveFor": "24h", "lagTime": "24h"}}))
            .yaml()
    });

    let started = Instant::now();
    namespace.apply(&manifests.collect::<Vec<_>>().join("---\n")).await;
    let pods = names_once(&namespace, pipelines, &["get", "pods", "-o", "name"]).await;
    lab.report.add(Contender::Tailrace, &[("seconds to provision", started.elapsed().as_secs_f64())]);

    let server = tokio::spawn(stand_in(worker_files(&namespace).await));
    let address = json!({"status": {"podIP": stack::host(), "podIPs": [{"ip": stack::host()}]}}).to_string();
    for some in pods.chunks(100) {
        let mut patch = vec!["patch", "--subresource=status", "-p", &address];
        patch.extend(some.iter().map(String::as_str));
        namespace.kubectl(&patch).await.success();
    }
    let ready = r#"jsonpath={.items[*].status.conditions[?(@.type=="Ready")].status}"#;
    eventually("every pipeline to be ready", async || {
        let statuses = namespace.kubectl(&["get", "cdcpipelines", "-o", ready]).await.ok()?;
        ensure!(statuses.matches("True").count() == pipelines, "{statuses}");
        Ok(())
    })
    .await;

    tokio::time::sleep(lab.seconds(60)).await;
    for _ in 0..lab.runs() {
        measure(lab, &databases[0], pipelines * OBJECTS_PER_PIPELINE).await;
        let started = Instant::now();
        tailrace(&["status", "-A"]).await.success();
        lab.report.add(Contender::Tailrace, &[("status -A seconds", started.elapsed().as_secs_f64())]);
    }

    namespace.kubectl(&["delete", "cdcpipelines", "--all", "--wait=false"]).await.success();
    names_once(&namespace, 0, &["get", "cdcpipelines", "-o", "name"]).await;
    server.abort();
    for db in databases {
        lab.discard(db).await;
    }
}

/// Waits until kubectl lists this many names.
async fn names_once(namespace: &Namespace, count: usize, arguments: &[&str]) -> Vec<String> {
    eventually(&format!("{count} of {arguments:?}"), async || {
        let names: Vec<_> = namespace.kubectl(arguments).await.ok()?.lines().map(str::to_owned).collect();
        if names.len() != count {
            // Listing this many objects is work for the cluster too.
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
        ensure!(names.len() == count, "there are {}", names.len());
        Ok(names)
    })
    .await
}

async fn worker_files(namespace: &Namespace) -> Vec<WorkerFile> {
    let template = r#"go-template={{range .items}}{{range .data}}{{base64decode .}}{{"\x00"}}{{end}}{{end}}"#;
    let values = namespace.kubectl(&["get", "secrets", "-o", template]).await.success();
    values.split('\0').filter_map(|value| serde_json::from_str(value).ok()).collect()
}

async fn stand_in(files: Vec<WorkerFile>) {
    let hashes: HashMap<_, _> =
        files.iter().map(|file| (format!("Bearer {}", file.token.expose()), file.config.hash())).collect();
    let hashes = Arc::new(hashes);
    let report = async move |headers: HeaderMap| {
        Json(Report {
            config_hash: hashes[headers["authorization"].to_str().expect("a token")].clone(),
            state: State::Streaming,
            heartbeat_age_seconds: Some(1.0),
            lag_seconds: Some(0.0),
            ..Report::default()
        })
    };
    let listener = tokio::net::TcpListener::bind((stack::host(), HTTP_PORT)).await.expect("the workers' port");
    axum::serve(listener, Router::new().route("/directives", put(report))).await.expect("a server");
}

async fn measure(lab: &Lab, db: &Database, objects: usize) {
    let pod = kubectl(&["-n", "tailrace-system", "get", "pods", "-o", "jsonpath={.items[0].metadata.name}"]).await;
    let pid = pod_pid("tailrace-system", &pod.success()).await;
    let busiest = "SELECT count(*) FROM pg_stat_activity WHERE application_name ~ '^tailrace'
                   GROUP BY datname ORDER BY 1 DESC LIMIT 1";

    let writes = status_writes().await;
    let (started, cpu) = (Instant::now(), usage::cpu_seconds(pid));
    let mut connections = 0.0_f64;
    while started.elapsed() < lab.seconds(120) {
        tokio::time::sleep(Duration::from_millis(500)).await;
        connections = db.column(busiest).await.iter().map(|n| n.parse().expect("a count")).fold(connections, f64::max);
    }
    let (seconds, cpu) = (started.elapsed().as_secs_f64(), usage::cpu_seconds(pid) - cpu);
    let writes = status_writes().await - writes;
    lab.report.add(
        Contender::Tailrace,
        &[
            ("% of a core", cpu / seconds * 100.0),
            ("resident MiB", usage::resident_mib(pid)),
            ("peak MiB", usage::peak_mib(pid)),
            ("status writes/object/minute", writes / objects as f64 / (seconds / 60.0)),
            ("most connections/database", connections),
        ],
    );
}

/// As the API server counts them.
async fn status_writes() -> f64 {
    let metrics = kubectl(&["get", "--raw", "/metrics"]).await.success();
    let is_write = |line: &&str| {
        line.starts_with("apiserver_request_total{")
            && line.contains(r#"group="tailrace.dev""#)
            && line.contains(r#"subresource="status""#)
            && !line.contains(r#"verb="GET""#)
    };
    let counts = metrics.lines().filter(is_write).map(|line| line.rsplit(' ').next()?.parse::<f64>().ok());
    counts.sum::<Option<f64>>().expect("the API server's metrics")
}
