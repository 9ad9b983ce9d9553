//! Debezium and Tailrace capture the same SQL, under each pair of matching settings.

use serde_json::{Value, json};
use tailrace_e2e::*;

use super::{
    Run,
    comparison::{Both, moved_aside, without_schemas},
    scenarios,
};

struct Setup {
    /// Entries of `spec.tables`, in the schema `public`.
    tables: Value,
    format: Value,
    connector: Value,
    /// Each topic after the prefix, and its number of records.
    topics: &'static [(&'static str, usize)],
}

fn tables(names: &[&str]) -> Value {
    names.iter().map(|name| json!({"name": name})).collect()
}

fn setups() -> Vec<Setup> {
    let types =
        |format, connector| Setup { tables: tables(&["types"]), format, connector, topics: &[("public.types", 16)] };
    let outbox = |options: Value| json!([{"name": "outbox", "outbox": options}]);
    let router = "io.debezium.transforms.outbox.EventRouter";
    let strings = "org.apache.kafka.connect.storage.StringConverter";
    vec![
        Setup {
            tables: tables(&[
                "types",
                "plain",
                "whole",
                "composite",
                "keyless",
                "indexed",
                "\"Odd name😀\"",
                "parts",
                "altered",
            ]),
            format: json!({"encoding": "JsonWithSchema", "logicalMessages": {}}),
            connector: json!({}),
            topics: &[
                ("public.types", 16),
                ("public.plain", 32),
                ("public.whole", 7),
                ("public.composite", 8),
                ("public.keyless", 6),
                ("public.indexed", 7),
                ("public.Odd_name__", 2),
                ("public.parts", 4),
                ("public.altered", 3),
                ("message", 2),
            ],
        },
        Setup {
            tables: tables(&["plain", "whole"]),
            format: json!({"encoding": "JsonWithSchema", "transactionMetadata": true, "tombstones": false}),
            connector: json!({"provide.transaction.metadata": "true", "tombstones.on.delete": "false", "message.prefix.include.list": "none"}),
            topics: &[("public.plain", 28), ("public.whole", 5), ("transaction", 6)],
        },
        types(
            json!({"encoding": "JsonWithSchema", "decimals": "String", "times": "IsoString", "intervals": "String", "binary": "Hex", "hstore": "Map"}),
            json!({
                "decimal.handling.mode": "string", "time.precision.mode": "isostring", "interval.handling.mode": "string",
                "binary.handling.mode": "hex", "hstore.handling.mode": "map",
            }),
        ),
        types(
            json!({"encoding": "JsonWithSchema", "decimals": "Double", "times": "Connect", "binary": "Base64UrlSafe"}),
            json!({"decimal.handling.mode": "double", "time.precision.mode": "connect", "binary.handling.mode": "base64-url-safe"}),
        ),
        types(
            json!({"encoding": "JsonWithSchema", "times": "Nanoseconds", "binary": "Base64"}),
            json!({"time.precision.mode": "nanoseconds", "binary.handling.mode": "base64"}),
        ),
        types(
            json!({"encoding": "JsonWithSchema", "times": "Microseconds"}),
            json!({"time.precision.mode": "microseconds"}),
        ),
        types(
            json!({"decimals": "Precise", "times": "AdaptiveTimeMicroseconds", "intervals": "Numeric"}),
            without_schemas(json!({"time.precision.mode": "adaptive_time_microseconds"})),
        ),
        Setup {
            tables: tables(&["plain", "whole"]),
            format: json!({
                "encoding": "JsonWithSchema", "keyEncoding": "String", "envelope": "Flat",
                "flat": {"deletes": "Rewrite", "addFields": ["op", "table:from", "source.db"], "addHeaders": ["op", "source.schema"]},
            }),
            connector: json!({
                "key.converter": strings, "transforms": "t", "transforms.t.type": "io.debezium.transforms.ExtractNewRecordState",
                "transforms.t.delete.tombstone.handling.mode": "rewrite-with-tombstone",
                "transforms.t.add.fields": "op,table:from,source.db", "transforms.t.add.headers": "op,source.schema",
            }),
            topics: &[("public.plain", 32), ("public.whole", 7)],
        },
        Setup {
            tables: tables(&["plain"]),
            format: json!({"envelope": "Flat"}),
            connector: without_schemas(
                json!({"transforms": "t", "transforms.t.type": "io.debezium.transforms.ExtractNewRecordState"}),
            ),
            topics: &[("public.plain", 28)],
        },
        Setup {
            tables: outbox(json!({})),
            format: json!({"encoding": "JsonWithSchema"}),
            connector: json!({"transforms": "t", "transforms.t.type": router}),
            topics: &[("order", 2)],
        },
        Setup {
            tables: outbox(
                json!({"expandJson": true, "additionalFields": [{"column": "type", "placement": "Header", "alias": "kind"}]}),
            ),
            format: json!({"encoding": "JsonWithSchema", "keyEncoding": "String"}),
            connector: json!({
                "key.converter": strings, "transforms": "t", "transforms.t.type": router, "transforms.t.table.expand.json.payload": "true",
                "transforms.t.table.fields.additional.placement": "type:header:kind",
            }),
            topics: &[("order", 2)],
        },
    ]
}

/// Starts both, and gives Tailrace's manifest and process.
async fn start(setup: &Setup, debezium: &Debezium, db: &Database, kafka: &Kafka) -> (Manifest, Run) {
    let manifest = Manifest::new(db, kafka, &[]);
    let (name, mut tables) = (manifest.name().to_owned(), setup.tables.clone());
    let slot = name.replace('-', "_");
    let mut connector = Debezium::config(&slot, db, setup.connector.clone());
    if let Some(outbox) = tables[0].get_mut("outbox") {
        outbox["topic"] = format!("{name}.{{value}}").into();
        connector["transforms.t.route.topic.replacement"] = format!("{name}.${{routedByValue}}").into();
    }
    let names: Vec<_> = tables.as_array().unwrap().iter().map(|table| table["name"].as_str().unwrap()).collect();
    let options = "publish = 'insert, update, delete', publish_via_partition_root";
    db.execute(&format!("CREATE PUBLICATION {slot} FOR TABLE {} WITH ({options})", names.join(", "))).await;
    for (property, value) in [
        ("topic.prefix", name.as_str()),
        (
            "table.include.list",
            &names.iter().map(|name| format!("public.{}", name.trim_matches('"'))).collect::<Vec<_>>().join(","),
        ),
        ("publication.autocreate.mode", "disabled"),
    ] {
        connector[property] = value.into();
    }
    debezium.add(&name, &moved_aside(connector)).await;

    let sink = json!({"kafka": {"topics": {"partitions": 3}}});
    let manifest = manifest.spec(json!({"tables": tables, "format": setup.format, "sink": sink}));
    let manifest =
        manifest.spec(json!({"format": {"unchangedToast": "Placeholder"}, "slot": {"name": format!("ours_{slot}")}}));
    let run = Run::start(&manifest);
    (manifest, run)
}

#[tokio::test]
async fn records_equal_debeziums() {
    let (server, kafka) = (Postgres::start().await, Kafka::shared());
    let (db, debezium, setups) = (server.db(), Debezium::start(&kafka).await, setups());
    db.execute(&scenarios::types_table()).await;
    db.execute(scenarios::TABLES).await;
    let mut pipelines = Vec::new();
    for setup in &setups {
        pipelines.push(start(setup, &debezium, &db, &kafka).await);
    }
    for (manifest, run) in &mut pipelines {
        run.wait_for_snapshot().await;
        debezium.wait_until_streaming(manifest.name(), &db).await;
    }
    for change in scenarios::CHANGES {
        db.execute(change).await;
    }

    for (setup, (manifest, run)) in setups.iter().zip(&mut pipelines) {
        for (topic, count) in setup.topics {
            let both = Both { debezium: &debezium, connector: manifest.name(), run, kafka: &kafka };
            both.agree_on(&manifest.topic(topic), *count).await;
        }
    }
}
