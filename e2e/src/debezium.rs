//! The reference: Debezium's PostgreSQL connector on a standalone Kafka Connect worker.

use std::fs;
use std::os::unix::fs::symlink;

use anyhow::ensure;
use reqwest::Method;
use serde_json::{Value, json};

use crate::java::kafka_java;
use crate::manifest::merge;
use crate::{Database, Kafka, Port, Process, eventually, stack};

/// A worker, which takes some seconds to start and can run many connectors. Its converters are `JsonConverter`.
/// It also has Kafka's `FileStreamSinkConnector`.
pub struct Debezium {
    process: Process,
    port: Port,
}

impl Debezium {
    pub async fn start(kafka: &Kafka) -> Self {
        Self::launch(kafka, false).await
    }

    /// A worker on a JVM with the options of Kafka's `connect-standalone.sh`.
    pub async fn start_optimized(kafka: &Kafka) -> Self {
        Self::launch(kafka, true).await
    }

    async fn launch(kafka: &Kafka, optimized: bool) -> Self {
        let (folder, port) = (stack::scratch(), Port::reserve());
        let plugins = folder.path().join("plugins");
        fs::create_dir(&plugins).expect("a folder for plugins");
        // One plugin holds both: the file connector needs the older kafka-clients that comes with Debezium.
        let plugin = plugins.join("debezium");
        fs::create_dir(&plugin).expect("a folder for the plugin");
        for source in ["debezium", "file-connector"] {
            for jar in fs::read_dir(stack::cached(source)).expect("a plugin's folder").flatten() {
                symlink(jar.path(), plugin.join(jar.file_name())).expect("a link to a library");
            }
        }
        let properties = [
            format!("bootstrap.servers={}", kafka.bootstrap()),
            format!("listeners=http://127.0.0.1:{port}"),
            format!("offset.storage.file.filename={}", folder.path().join("offsets").display()),
            format!("plugin.path={}", plugins.display()),
            include_str!("../config/connect.properties").to_owned(),
        ];
        let file = folder.path().join("connect.properties");
        fs::write(&file, properties.join("\n")).expect("connect.properties");

        let mut command = kafka_java(optimized);
        command.args(["-Xms256m", "-Xmx2g"]);
        if optimized {
            command.args(["-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "-XX:InitiatingHeapOccupancyPercent=35"]);
        }
        command.arg("org.apache.kafka.connect.cli.ConnectStandalone").arg(file);
        let mut debezium = Self { process: Process::spawn_in(folder, command), port };
        debezium.process.wait_for_log("Kafka Connect started").await;
        eventually("Kafka Connect's API", async || debezium.request(Method::GET, "health", None).await).await;
        debezium
    }

    pub fn pid(&self) -> u32 {
        self.process.pid()
    }

    pub fn process(&mut self) -> &mut Process {
        &mut self.process
    }

    /// A connector's configuration, with `name` as its topic prefix, slot and publication, and `extra` merged in.
    pub fn config(name: &str, db: &Database, extra: Value) -> Value {
        let mut config = json!({
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "plugin.name": "pgoutput",
            "database.hostname": stack::host(),
            "database.port": db.port().to_string(),
            "database.user": "postgres",
            "database.password": "postgres",
            "database.dbname": db.name(),
            "topic.prefix": name,
            "slot.name": name,
            "publication.name": name,
        });
        merge(&mut config, extra);
        config
    }

    /// Calls Connect's REST API.
    pub async fn request(&self, method: Method, path: &str, body: Option<&Value>) -> anyhow::Result<Value> {
        let client = reqwest::Client::builder().no_proxy().build()?;
        let mut request = client.request(method, format!("http://127.0.0.1:{}/{path}", self.port));
        if let Some(body) = body {
            request = request.json(body);
        }
        let response = request.send().await?;
        let (status, text) = (response.status(), response.text().await?);
        ensure!(status.is_success(), "{path}: {status} {text}");
        Ok(if text.is_empty() { Value::Null } else { serde_json::from_str(&text)? })
    }

    async fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Value {
        self.request(method, path, body).await.unwrap_or_else(|error| panic!("{error:#}"))
    }

    /// Creates a connector, or changes it.
    pub async fn add(&self, name: &str, config: &Value) {
        self.call(Method::PUT, &format!("connectors/{name}/config"), Some(config)).await;
    }

    /// Waits until the snapshot is over and the connector reads its slot. Panics if the connector fails.
    pub async fn wait_until_streaming(&self, name: &str, db: &Database) {
        let config = self.call(Method::GET, &format!("connectors/{name}/config"), None).await;
        let streaming = format!(
            "SELECT FROM pg_replication_slots JOIN pg_stat_replication ON pid = active_pid
             WHERE slot_name = '{}' AND state IN ('catchup', 'streaming')",
            config["slot.name"].as_str().unwrap_or("debezium")
        );
        eventually(&format!("connector {name} to stream"), async || {
            if let Some(trace) = self.failure(name).await {
                panic!("connector {name} failed: {trace}");
            }
            ensure!(!db.rows(&streaming).await.is_empty(), "its slot is idle");
            Ok(())
        })
        .await;
    }

    /// The stack trace of the connector's task, if that has failed.
    pub async fn failure(&self, name: &str) -> Option<String> {
        let status = self.request(Method::GET, &format!("connectors/{name}/status"), None).await.ok()?;
        status["tasks"][0]["trace"].as_str().map(str::to_owned)
    }

    /// Stops a connector cleanly. Its offsets, slot and publication stay, and [`Self::add`] resumes it.
    pub async fn remove(&self, name: &str) {
        self.call(Method::DELETE, &format!("connectors/{name}"), None).await;
    }
}
