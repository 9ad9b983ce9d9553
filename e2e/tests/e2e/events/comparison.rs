//! Compares a topic of Debezium's with one of Tailrace's, setting aside only what `docs/events.md` lists.

use std::collections::BTreeMap;

use anyhow::ensure;
use serde_json::{Value, json};
use tailrace_e2e::{Debezium, Kafka, Record, eventually};

use super::Run;

/// Debezium's records are moved under this prefix, which leaves the names in their schemas alone.
pub const THEIRS: &str = "debezium.";

/// The connector, writing to topics of three partitions under [`THEIRS`].
pub fn moved_aside(mut connector: Value) -> Value {
    let transforms = connector["transforms"].as_str().map_or("move".to_owned(), |first| format!("{first},move"));
    for (property, value) in [
        ("transforms", transforms.as_str()),
        ("transforms.move.type", "org.apache.kafka.connect.transforms.RegexRouter"),
        ("transforms.move.regex", "^.+$"),
        ("transforms.move.replacement", &format!("{THEIRS}$0")),
        ("topic.creation.default.partitions", "3"),
        ("topic.creation.default.replication.factor", "1"),
    ] {
        connector[property] = value.into();
    }
    connector
}

pub fn without_schemas(mut connector: Value) -> Value {
    for side in ["key", "value"] {
        connector[format!("{side}.converter")] = "org.apache.kafka.connect.json.JsonConverter".into();
        connector[format!("{side}.converter.schemas.enable")] = "false".into();
    }
    connector
}

/// A connector and a pipeline that capture the same changes.
pub struct Both<'a> {
    pub debezium: &'a Debezium,
    pub connector: &'a str,
    pub run: &'a mut Run,
    pub kafka: &'a Kafka,
}

impl Both<'_> {
    pub async fn agree_on(self, topic: &str, count: usize) {
        let (mut ours, mut theirs) = (self.kafka.topic(topic), self.kafka.topic(&format!("{THEIRS}{topic}")));
        eventually(&format!("{topic} to equal Debezium's"), async || {
            assert!(self.run.process.is_running(), "{}", self.run.process.log());
            assert_eq!(self.debezium.failure(self.connector).await, None);
            let (theirs, ours) = (theirs.try_read().await?, ours.try_read().await?);
            let differences = differences(theirs, ours);
            ensure!(differences.is_empty(), "{}", differences.join("\n"));
            ensure!(ours.len() == count, "both have {} records of {count}", ours.len());
            Ok(())
        })
        .await;
    }
}

/// Where the topics differ. Keys are compared as bytes, with their partitions, and each key's records in order.
fn differences(debezium: &[Record], tailrace: &[Record]) -> Vec<String> {
    let mut found = Vec::new();
    compare("", &by_key(debezium), &by_key(tailrace), &mut found);
    found
}

fn by_key(records: &[Record]) -> Value {
    let mut keys = BTreeMap::<String, Vec<Value>>::new();
    for record in records {
        let mut value = record.json();
        let key = match (&record.key, &record.payload()["id"]) {
            // The id of a transaction ends in another LSN.
            (Some(_), Value::String(id)) if record.payload().get("status").is_some() => xid(id),
            (Some(key), _) => format!("{} in partition {}", String::from_utf8_lossy(key), record.partition),
            (None, _) => String::new(),
        };
        match value.get_mut("schema") {
            Some(schema) => {
                relax(schema, false);
                normalize(&mut value["payload"]);
            }
            None => normalize(&mut value),
        }
        let headers = record.headers.iter().map(|(name, _)| name);
        let headers = headers.filter(|name| !name.starts_with("tailrace.") && !name.starts_with("__debezium.context."));
        let headers: BTreeMap<_, _> = headers.map(|name| (name, record.header(name))).collect();
        keys.entry(key).or_default().push(json!({"value": value, "headers": headers}));
    }
    // Tailrace announces no transaction that has no events.
    keys.retain(|_, records| records.iter().all(|record| record["value"]["payload"]["event_count"] != 0));
    // Debezium spreads records without a key over the partitions, so they have no order. Nor has a BEGIN or END.
    for (key, records) in &mut keys {
        if !key.contains(" in partition ") {
            records.sort_by_key(|record| {
                ["op", "status", "before", "after"].map(|name| record["value"]["payload"][name].to_string())
            });
        }
    }
    json!(keys)
}

fn xid(id: &str) -> String {
    id.split(':').next().unwrap_or_default().to_owned()
}

/// An array's members may be null.
fn relax(schema: &mut Value, is_member: bool) {
    if is_member && schema["name"] == "io.debezium.data.Enum" {
        schema["optional"] = true.into();
    }
    schema.get_mut("items").into_iter().for_each(|items| relax(items, true));
    schema.get_mut("fields").and_then(Value::as_array_mut).into_iter().flatten().for_each(|field| relax(field, false));
}

fn normalize(event: &mut Value) {
    fn blank(object: &mut Value, names: &[&str]) {
        for name in names {
            object.get_mut(name).into_iter().for_each(|value| *value = value.is_null().into());
        }
    }
    if event.get("source").is_some() {
        blank(event, &["ts_ms", "ts_us", "ts_ns"]);
        blank(&mut event["source"], &["version", "sequence", "lsn"]);
        let in_transaction = event["op"] != "r" && !event["source"]["txId"].is_null();
        if !in_transaction {
            blank(&mut event["source"], &["ts_ms", "ts_us", "ts_ns"]);
        }
        if event["op"] == "r" {
            event["source"]["txId"] = Value::Null;
            event["source"]["snapshot"] = (event["source"]["snapshot"] != "false").into();
        }
    }
    let transaction = if event.get("status").is_some() { Some(event) } else { event.get_mut("transaction") };
    if let Some(transaction) = transaction.filter(|transaction| transaction["id"].is_string()) {
        transaction["id"] = xid(transaction["id"].as_str().unwrap_or_default()).into();
    }
}

fn compare(path: &str, debezium: &Value, tailrace: &Value, found: &mut Vec<String>) {
    match (debezium, tailrace) {
        (Value::Object(theirs), Value::Object(ours)) => {
            for name in theirs.keys().chain(ours.keys().filter(|name| !theirs.contains_key(*name))) {
                let [theirs, ours] =
                    [theirs, ours].map(|object| object.get(name).cloned().unwrap_or(json!("(absent)")));
                compare(&format!("{path}/{name}"), &theirs, &ours, found);
            }
        }
        (Value::Array(theirs), Value::Array(ours)) if theirs.len() == ours.len() => {
            for (index, (theirs, ours)) in theirs.iter().zip(ours).enumerate() {
                let name = theirs["field"].as_str().map_or_else(|| index.to_string(), str::to_owned);
                compare(&format!("{path}/{name}"), theirs, ours, found);
            }
        }
        _ if debezium == tailrace => {}
        _ => found.push(format!(
            "{path}\n  Debezium: {:.400}\n  Tailrace: {:.400}",
            debezium.to_string(),
            tailrace.to_string()
        )),
    }
}
