//! A namespace with a server of its own, so that whatever is left in that server is the test's.

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use tailrace_e2e::*;

pub const TABLE: &str = "CREATE TABLE t (id serial PRIMARY KEY, v text); INSERT INTO t (v) VALUES ('first')";

pub struct Fixture {
    pub ns: Namespace,
    pub db: Database,
    pub kafka: Kafka,
    pub server: Postgres,
}

impl Fixture {
    /// With the table `t`.
    pub async fn new() -> Self {
        Self::within(Namespace::create().await).await
    }

    pub async fn within(ns: Namespace) -> Self {
        let server = Postgres::start().await;
        let db = server.db();
        db.execute(TABLE).await;
        Self { ns, db, kafka: Kafka::shared(), server }
    }

    pub fn manifest(&self) -> Manifest {
        Manifest::new(&self.db, &self.kafka, &["public.t"])
    }

    /// Applies it, and waits until it is ready.
    pub async fn start(&self, manifest: &Manifest) {
        self.ns.apply(&manifest.yaml()).await;
        self.ready(manifest).await;
    }

    pub async fn ready(&self, manifest: &Manifest) {
        self.ns.wait_for_condition(&cdc(manifest), "Ready", "True", None).await;
    }

    /// Waits until it is not ready for this reason, and gives the message.
    pub async fn not_ready(&self, resource: &str, reason: &str) -> String {
        let condition = self.ns.wait_for_condition(resource, "Ready", "False", Some(reason)).await;
        condition["message"].as_str().unwrap().to_owned()
    }

    pub async fn write(&self) {
        self.db.execute("INSERT INTO t (v) VALUES ('more')").await;
    }

    /// Writes a row, and checks that `t` has arrived whole, with no repeat and only the first snapshot's `reads`.
    pub async fn assert_flowing(&self, manifest: &Manifest, reads: usize) {
        self.write().await;
        let mut topic = self.kafka.topic(&manifest.topic("public.t"));
        let records = topic.wait_until_equals(&self.db, "t").await;
        assert_eq!(records.iter().filter(|record| record.op() == "r").count(), reads, "snapshot rows");
        topic.assert_exactly_once();
    }

    pub async fn annotate(&self, resource: &str, annotation: &str) {
        self.ns.kubectl(&["annotate", "--overwrite", resource, annotation]).await.success();
    }

    pub async fn patch(&self, resource: &str, patch: Value) {
        self.ns.kubectl(&["patch", resource, "--type=merge", "-p", &patch.to_string()]).await.success();
    }

    pub async fn delete(&self, resource: &str) {
        self.ns.kubectl(&["delete", resource, "--timeout=120s"]).await.success();
    }

    pub async fn begin_deleting(&self, resource: &str) {
        self.ns.kubectl(&["delete", resource, "--wait=false"]).await.success();
    }

    /// The names of what `kinds` lists, as `kind/name`.
    pub async fn list(&self, kinds: &str) -> Vec<String> {
        self.ns.kubectl(&["get", kinds, "-o", "name"]).await.success().lines().map(Into::into).collect()
    }

    /// The names of the running worker pods, sorted.
    pub async fn workers(&self) -> Vec<String> {
        let pods = self.ns.running_pods().await.into_iter().map(|pod| pod["metadata"].clone());
        let workers = pods.filter(|metadata| metadata["labels"]["app.kubernetes.io/component"] == "worker");
        workers.map(|metadata| metadata["name"].as_str().unwrap().to_owned()).collect()
    }

    /// Waits until one worker runs and it is not `old`.
    pub async fn next_worker(&self, old: &str) -> String {
        eventually("another worker", async || {
            let workers = self.workers().await;
            ensure!(workers.len() == 1 && workers[0] != old, "there are {workers:?}");
            Ok(workers[0].clone())
        })
        .await
    }

    /// The messages of the Events that have this reason.
    pub async fn events(&self, reason: &str) -> Vec<String> {
        let events = self.ns.get("events").await;
        let events = events["items"].as_array().unwrap().iter().filter(|event| event["reason"] == reason);
        events.map(|event| event["message"].as_str().unwrap().to_owned()).collect()
    }

    pub async fn wait_for_event(&self, reason: &str, words: &str) {
        eventually(&format!("an Event {reason} with {words:?}"), async || {
            let messages = self.events(reason).await;
            messages.iter().find(|message| message.contains(words)).map(drop).with_context(|| format!("{messages:?}"))
        })
        .await;
    }

    /// Deletes every resource of ours, and checks that nothing of them is left in the server or the namespace.
    pub async fn finish(&self) {
        self.ns.kubectl(&["delete", "tailrace", "--all", "--timeout=120s"]).await.success();
        assert_eq!(provisioned(&self.db).await, [""; 0]);
        eventually("the operator's objects to go", async || {
            let ours = "--selector=app.kubernetes.io/managed-by=tailrace";
            let left = self.ns.kubectl(&["get", "secrets,deployments,pods", ours, "-o", "name"]).await.ok()?;
            ensure!(left.is_empty(), "{left}");
            Ok(())
        })
        .await;
    }
}

pub fn cdc(manifest: &Manifest) -> String {
    format!("cdc/{}", manifest.name())
}

/// A line for each slot, publication, role and ownership mark in a server.
pub async fn provisioned(db: &Database) -> Vec<String> {
    db.column(
        "SELECT 'slot' FROM pg_replication_slots WHERE NOT temporary
         UNION ALL SELECT 'publication' FROM pg_publication
         UNION ALL SELECT 'role' FROM pg_roles WHERE rolname LIKE 'tailrace%'
         UNION ALL SELECT 'mark' FROM pg_largeobject_metadata
         ORDER BY 1",
    )
    .await
}

pub const ONE_PIPELINE: [&str; 4] = ["mark", "publication", "role", "slot"];

/// A Publication or ReplicationSlot with the source of a pipeline.
pub fn standalone(kind: &str, name: &str, beside: &Manifest, mut spec: Value) -> String {
    spec["source"] = beside.pipeline["spec"]["source"].clone();
    json!({"apiVersion": "tailrace.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}).to_string()
}

#[track_caller]
pub fn assert_mentions(message: &str, words: &[&str]) {
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} should mention {words:?}");
}
