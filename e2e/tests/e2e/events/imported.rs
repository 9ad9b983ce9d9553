//! A connector and the pipeline that `tailrace import` makes of it give the same topics and records.

use std::fs;

use serde::Deserialize;
use serde_json::{Value, json};
use tailrace_e2e::*;

use super::{
    Run,
    comparison::{Both, THEIRS, moved_aside, without_schemas},
};

const TABLES: &str = "
    CREATE TABLE people (id int PRIMARY KEY, region text, name text, ssn text, bio text, password text);
    CREATE TABLE visits (id int PRIMARY KEY, page text);
    ALTER TABLE people REPLICA IDENTITY FULL;
    INSERT INTO people VALUES (1, 'eu', 'one', '123', 'a long text', 'hidden'), (2, 'us', NULL, '456', NULL, NULL);
    INSERT INTO visits VALUES (1, '/')";

const CHANGES: &str = "
    INSERT INTO people VALUES (3, 'eu', 'three', '', 'é', ''), (4, 'us', NULL, '789', NULL, NULL);
    UPDATE people SET name = 'uno' WHERE id = 1;
    DELETE FROM people WHERE id = 3;
    INSERT INTO visits VALUES (2, '/about');
    DELETE FROM visits WHERE id = 1";

/// The manifest that `tailrace import` prints, with the Secret that it leaves to the user.
pub async fn import(connector: &Value, kafka: &Kafka, flags: &[&str]) -> Manifest {
    let folder = stack::scratch();
    let file = folder.path().join("connector.json");
    fs::write(&file, connector.to_string()).unwrap();
    let command = ["import", "--bootstrap-servers", kafka.bootstrap(), file.to_str().unwrap()];
    let yaml = tailrace(&[&command, flags].concat()).await.success();
    let mut documents = serde_yaml::Deserializer::from_str(&yaml).map(|document| Value::deserialize(document).unwrap());
    let pipeline = documents.find(|document| document["kind"] == "CdcPipeline").expect("a pipeline");
    let source = &pipeline["spec"]["source"]["postgres"];
    let secret =
        source.get("replicationSecretRef").unwrap_or(&source["secretRef"])["name"].as_str().unwrap().to_owned();
    let login = json!({"username": "postgres", "password": "postgres"});
    Manifest { pipeline, others: Vec::new() }.secret(&secret, login)
}

/// Each connector's properties, and its topics after the prefix with their numbers of records.
fn connectors() -> [(Value, &'static [(&'static str, usize)]); 4] {
    let kafkas = |class: &str| format!("org.apache.kafka.connect.transforms.{class}");
    let flatten = "io.debezium.transforms.ExtractNewRecordState";
    let columns = json!({
        "column.exclude.list": "public.people.password", "message.key.columns": "public.people:region,id",
        "column.mask.with.4.chars": "public.people.ssn", "column.truncate.to.3.chars": "public.people.bio",
        "heartbeat.interval.ms": "500",
    });
    let routes = json!({
        "transforms": "route,drop", "predicates": "gone",
        "transforms.route.type": kafkas("RegexRouter"),
        "transforms.route.regex": r"([^.]+)\.public\.(.*)", "transforms.route.replacement": "$1.cdc_$2_v1",
        "transforms.drop.type": kafkas("Filter"), "transforms.drop.predicate": "gone",
        "predicates.gone.type": kafkas("predicates.RecordIsTombstone"),
    });
    let fields = json!({
        "transforms": "flat,fields,mask", "predicates": "people", "transforms.flat.type": flatten,
        "transforms.flat.delete.tombstone.handling.mode": "rewrite", "transforms.flat.add.fields": "op",
        "transforms.fields.type": kafkas("ReplaceField$Value"), "transforms.fields.predicate": "people",
        "transforms.fields.exclude": "password", "transforms.fields.renames": "name:full_name",
        "transforms.mask.type": kafkas("MaskField$Value"), "transforms.mask.predicate": "people",
        "transforms.mask.fields": "ssn", "transforms.mask.replacement": "xxx",
        "predicates.people.type": kafkas("predicates.TopicNameMatches"), "predicates.people.pattern": ".*people",
    });
    let merged = json!({
        "skipped.operations": "u,t", "transforms": "merge",
        "transforms.merge.type": "io.debezium.transforms.ByLogicalTableRouter",
        "transforms.merge.topic.regex": r"(.*)\.public\.people", "transforms.merge.topic.replacement": "$1.everybody",
        "transforms.merge.key.enforce.uniqueness": "false",
    });
    [
        (columns, &[("public.people", 7), ("public.visits", 4)]),
        (routes, &[("cdc_people_v1", 6), ("cdc_visits_v1", 3)]),
        (without_schemas(fields), &[("public.people", 6)]),
        (without_schemas(merged), &[("everybody", 6)]),
    ]
}

#[tokio::test]
async fn transforms_and_column_settings_give_the_connectors_records() {
    let (server, kafka) = (Postgres::start().await, Kafka::shared());
    let (db, debezium) = (server.db(), Debezium::start(&kafka).await);
    db.execute(TABLES).await;
    let mut pairs = Vec::new();
    for (properties, topics) in connectors() {
        let name = unique("shop").replace('-', "_");
        let mut config = Debezium::config(&name, &db, properties);
        config["table.include.list"] = "public.people,public.visits".into();
        let manifest = import(&json!({"name": name, "config": config}), &kafka, &[]).await;
        let run = Run::start(&manifest.spec(json!({"sink": {"kafka": {"topics": {"partitions": 3}}}})));
        debezium.add(&name, &moved_aside(config)).await;
        pairs.push((name, run, topics));
    }
    for (name, run, _) in &mut pairs {
        run.wait_for_snapshot().await;
        debezium.wait_until_streaming(name, &db).await;
    }
    db.execute(CHANGES).await;

    for (name, run, topics) in &mut pairs {
        for (topic, count) in *topics {
            let both = Both { debezium: &debezium, connector: name, run, kafka: &kafka };
            both.agree_on(&format!("{name}.{topic}"), *count).await;
        }
    }
    let first_heartbeat = async |prefix: &str| {
        let mut topic = kafka.topic(&format!("{prefix}__debezium-heartbeat.{}", pairs[0].0));
        let beat = &topic.wait_for(1).await[0];
        (beat.key_json(), beat.json()["schema"].take(), beat.payload()["ts_ms"].is_i64())
    };
    assert_eq!(first_heartbeat("").await, first_heartbeat(THEIRS).await);
}
