//! The operator dies after each thing that it does.
//!
//! It runs as a process of the test's, since a kubelet would back off from restarting it, and reaches both servers
//! through slow proxies, so that a kill falls between two steps.

use std::{fs, time::Duration};

use anyhow::Context;
use serde_json::{Value, json};
use tailrace_e2e::*;

use super::{fixture::*, release::wiped_namespace};

const LATENCY: Duration = Duration::from_millis(5);

struct Operator {
    folder: tempfile::TempDir,
    port: Port,
    _api: Proxy,
}

impl Operator {
    async fn new(ns: &Namespace) -> Self {
        let config = kubectl(&["config", "view", "--flatten", "-o", "json"]).await.success();
        let mut config: Value = serde_json::from_str(&config).unwrap();
        let server = &mut config["clusters"][0]["cluster"]["server"];
        let api = Proxy::to(server.as_str().unwrap().trim_start_matches("https://"));
        api.delay(LATENCY * 2);
        *server = json!(format!("https://{}", api.address()));
        config["contexts"][0]["context"]["namespace"] = json!(ns.name());
        let folder = stack::scratch();
        fs::write(folder.path().join("config"), config.to_string()).unwrap();
        Self { folder, port: Port::reserve(), _api: api }
    }

    fn start(&self, ns: &Namespace) -> Process {
        let (repository, tag) = operator_image();
        let mut command = tailrace_command(&["operator", "--cluster-name=own", "--identity=one"]);
        command
            .args(["--watch-namespace", ns.name(), "--port", &self.port.number().to_string()])
            .args(["--worker-pull-policy=Never", &format!("--worker-image={repository}:{tag}")])
            .env("KUBECONFIG", self.folder.path().join("config"))
            .env("TAILRACE_LOG", "warn,tailrace_operator=debug");
        Process::spawn(command)
    }

    /// Kills it after each step that no earlier life took, until `done`. Gives the number of lives.
    async fn kill_at_each_step(&self, ns: &Namespace, done: impl AsyncFn() -> bool) -> usize {
        let mut taken = Vec::new();
        for lives in 1..100 {
            let mut process = self.start(ns);
            let is_new = |step: &String| !taken.contains(step);
            let stepped = async {
                while !steps(&process.log()).any(|step| is_new(&step)) {
                    tokio::time::sleep(LATENCY).await;
                }
            };
            let finished = eventually("the next step", async || done().await.then_some(()).context("none came"));
            tokio::select! {
                () = stepped => {}
                () = finished => return lives,
            }
            process.kill();
            taken.extend(steps(&process.log()));
        }
        panic!("the operator got nowhere in a hundred lives");
    }
}

/// The log's lines about a change in PostgreSQL or of a Kubernetes object, without their time.
fn steps(log: &str) -> impl Iterator<Item = String> {
    let is_write =
        |line: &str| line.contains("the API server answered") && !line.contains("\"read\"") && !line.contains("Event");
    let lines = log.lines().filter(move |line| is_write(line) || line.contains("\"Applied\""));
    lines.filter_map(|line| line.split_once("INFO").or(line.split_once("DEBUG")).map(|(_, step)| step.to_owned()))
}

#[tokio::test]
async fn killing_the_operator_at_each_step_leaves_no_orphan_and_no_duplicate() {
    let f = Fixture::within(wiped_namespace("private-c").await).await;
    let (operator, database) = (Operator::new(&f.ns).await, f.db.proxy());
    database.delay(LATENCY);
    let m = f.manifest().database_url(&f.db.url_through(&database));
    f.ns.apply(&m.yaml()).await;

    let ready = r#"jsonpath={.status.conditions[?(@.type=="Ready")].status}"#;
    let is_ready = async || f.ns.kubectl(&["get", &cdc(&m), "-o", ready]).await.success() == "True";
    let lives = operator.kill_at_each_step(&f.ns, is_ready).await;
    assert!(lives > 10, "only {lives} lives");
    assert_eq!(provisioned(&f.db).await, ONE_PIPELINE);
    f.assert_flowing(&m, 1).await;

    f.begin_deleting(&cdc(&m)).await;
    let lives = operator.kill_at_each_step(&f.ns, async || f.list("tailrace,secrets").await.len() == 1).await;
    assert!(lives > 5, "only {lives} lives");
    f.finish().await;
}
