//! The dashboard's and the rules' queries, against Prometheus scraping the real pods.

use std::{collections::BTreeSet, fs, process::Command};

use anyhow::ensure;
use serde_json::{Value, json};
use tailrace_e2e::*;

use super::{
    load::{create_tables, write},
    read, rules,
};

/// The address of each pod that a PodMonitor would select.
async fn targets(component: &str, scope: &[&str]) -> Vec<String> {
    let labels = format!("app.kubernetes.io/name=tailrace,app.kubernetes.io/component={component}");
    let pods = kubectl(&[&["get", "pods", "-o", "json", "-l", &labels], scope].concat()).await.success();
    let pods: Value = serde_json::from_str(&pods).unwrap();
    let address = |pod: &Value| {
        let port = pod["spec"]["containers"][0]["ports"].as_array()?.iter().find(|port| port["name"] == "http")?;
        Some(format!("{}:{}", pod["status"]["podIP"].as_str()?, port["containerPort"]))
    };
    pods["items"].as_array().unwrap().iter().filter_map(address).collect()
}

fn metrics_in(text: &str) -> BTreeSet<&str> {
    text.split(|c: char| !c.is_ascii_lowercase() && c != '_').filter(|word| word.starts_with("tailrace_")).collect()
}

#[tokio::test]
async fn every_panel_and_every_documented_metric_has_data() {
    let server = Postgres::builder().setting("max_slot_wal_keep_size", "1GB").start().await;
    let (db, kafka, ns) = (server.db(), Kafka::shared(), Namespace::create().await);
    create_tables(&db).await;
    db.execute("INSERT INTO t SELECT generate_series(1, 200000); ANALYZE t").await;
    let spec = json!({"snapshot": {"maxRowsPerSecond": 1000}, "wal": {"cap": "128Mi"}});
    let manifest = Manifest::new(&db, &kafka, &["public.t"]).spec(spec);
    let name = format!("cdc/{}", manifest.name());
    ns.apply(&manifest.yaml()).await;
    ns.wait_for_condition(&name, "SnapshotComplete", "False", Some("Snapshotting")).await;

    let pods = [targets("operator", &["-A"]).await, targets("worker", &["-n", ns.name()]).await].concat();
    let job = json!({"job_name": "tailrace", "honor_labels": true, "static_configs": [{"targets": pods}]});
    let (folder, port) = (stack::scratch(), Port::reserve());
    let config = json!({"global": {"scrape_interval": "1s"}, "scrape_configs": [job]});
    fs::write(folder.path().join("prometheus.yml"), config.to_string()).unwrap();
    let mut command = Command::new("prometheus");
    command.arg(format!("--web.listen-address=127.0.0.1:{port}")).current_dir(folder.path());
    let prometheus = Process::spawn(command);
    write(&db, 8).await;

    let dashboard: Value = serde_json::from_str(&read("helm/tailrace/monitoring/dashboard.json")).unwrap();
    let panels = dashboard["panels"].as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    let (docs, rules) = (read("docs/monitoring.md"), Value::from(rules::rules()).to_string());
    assert!(metrics_in(&rules).is_subset(&metrics_in(&docs)));
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    for query in panels.map(|target| target["expr"].as_str().unwrap()).chain(metrics_in(&docs)) {
        // A fallback to zero would hide a metric that is missing.
        let query = query.trim_end_matches(" or vector(0)").replace("$namespace", ns.name()).replace("$name", ".*");
        let query = query.replace("$__rate_interval", "1m");
        let url =
            reqwest::Url::parse_with_params(&format!("http://127.0.0.1:{port}/api/v1/query"), [("query", &query)]);
        let url = url.unwrap();
        eventually(&query, async || {
            let answer: Value = client.get(url.clone()).send().await?.json().await?;
            ensure!(answer["data"]["result"].as_array().is_some_and(|series| !series.is_empty()), "{answer}");
            Ok(())
        })
        .await;
    }
    drop(prometheus);
    ns.kubectl(&["delete", &name, "--timeout=120s"]).await.success();
}
