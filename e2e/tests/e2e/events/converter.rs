//! Kafka's own `JsonConverter` as a consumer.

use anyhow::ensure;
use serde_json::json;
use tailrace_e2e::{Debezium, eventually, stack, unique};

/// Runs a sink connector over `topics` until it has converted `count` records, keys included.
pub async fn assert_json_converter_reads(connect: &Debezium, topics: &[String], count: usize) {
    let (name, folder) = (unique("sink"), stack::scratch());
    let file = folder.path().join("records");
    let config = json!({
        "connector.class": "org.apache.kafka.connect.file.FileStreamSinkConnector",
        "topics": topics.join(","),
        "file": file,
    });
    connect.add(&name, &config).await;
    eventually("the sink connector to read every record", async || {
        assert_eq!(connect.failure(&name).await, None);
        let written = String::from_utf8_lossy(&std::fs::read(&file)?).into_owned();
        let read = written.lines().filter(|line| line.starts_with("Struct{") || *line == "null").count();
        ensure!(read == count, "it has read {read} of {count}");
        Ok(())
    })
    .await;
    connect.remove(&name).await;
}
