//! Tailrace takes over a live connector's slot, publication and topics.

use std::{collections::HashMap, fs};

use serde_json::json;
use tailrace_e2e::*;

use super::{converter::assert_json_converter_reads, imported::import};

const TABLES: [&str; 3] = ["accounts", "branches", "history"];

const SCHEMA: &str = "
    CREATE TABLE accounts (id serial PRIMARY KEY, balance int NOT NULL);
    CREATE TABLE branches (region text, id int, balance bigint NOT NULL, PRIMARY KEY (region, id));
    CREATE TABLE history (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), account int, delta int);
    INSERT INTO accounts (balance) SELECT 0 FROM generate_series(1, 200);
    INSERT INTO branches SELECT 'é😀', n, 0 FROM generate_series(0, 9) n";

const TRANSFER: &str = r"
    \set account random(1, 200)
    \set delta random(-500, 500)
    BEGIN;
    UPDATE accounts SET balance = balance + :delta WHERE id = :account;
    UPDATE branches SET balance = balance + :delta WHERE id = :account % 10;
    DELETE FROM history WHERE account = :account;
    INSERT INTO history (account, delta) VALUES (:account, :delta);
    COMMIT;
";

#[tokio::test]
async fn under_load_every_key_keeps_its_partition_and_nothing_is_lost() {
    let (db, kafka, name) = (Database::shared().await, Kafka::shared(), unique("shop").replace('-', "_"));
    db.execute(SCHEMA).await;
    let debezium = Debezium::start(&kafka).await;
    let topics = json!({"topic.creation.default.partitions": "6", "topic.creation.default.replication.factor": "1"});
    let config = Debezium::config(&name, &db, topics);
    debezium.add(&name, &config).await;
    debezium.wait_until_streaming(&name, &db).await;

    let folder = stack::scratch();
    let script = folder.path().join("transfer.sql");
    fs::write(&script, TRANSFER).unwrap();
    let arguments = [
        "--no-vacuum",
        "--client=2",
        size("--rate=60", "--rate=1000"),
        "--time=3600",
        "--file",
        script.to_str().unwrap(),
    ];
    let mut load = Process::spawn(db.pgbench(&arguments));
    let names = TABLES.map(|table| format!("{name}.public.{table}"));
    let mut topics = names.each_ref().map(|name| kafka.topic(name));
    topics[0].wait_for(300).await;

    let publication = "SELECT xmin, oid, puballtables FROM pg_publication";
    let consumer = format!("SELECT active_pid FROM pg_replication_slots WHERE slot_name = '{name}'");
    let (publication_before, connector_pid) = (db.rows(publication).await, db.value(&consumer).await);
    let manifest = import(&json!({"name": name, "config": config}), &kafka, &["--take-over"]).await;
    let mut run = manifest.run();
    run.wait_for_log("SlotInUse").await;
    let so_far = topics[0].read().await.len();
    assert!(topics[0].wait_for(so_far + 50).await.iter().all(|record| record.position().is_none()));
    assert_eq!(db.value(&consumer).await, connector_pid);

    debezium.remove(&name).await;
    let ours = |records: &[Record]| records.iter().filter(|record| record.position().is_some()).count();
    topics[0].wait_until("Tailrace's first record", |records| ours(records) > 0).await;
    let now = db.value("SELECT pg_current_wal_insert_lsn() - '0/0'").await.parse::<u64>().ok();
    let is_later = |record: &&Record| record.payload()["source"]["lsn"].as_u64() > now;
    topics[0].wait_until("changes made since", |records| records.iter().filter(is_later).count() >= 30).await;
    assert!(load.is_running(), "{}", load.log());
    load.kill();

    for (table, topic) in TABLES.iter().zip(&mut topics) {
        topic.wait_until_equals(&db, table).await;
    }
    run.terminate().await.success();
    let mut total = 0;
    for topic in &mut topics {
        let records = topic.read().await;
        let mut places = HashMap::new();
        for record in records {
            let place = (record.partition, &record.key);
            assert_eq!(*places.entry(record.key_json()["payload"].to_string()).or_insert(place), place);
            assert!(record.position().is_none() || record.op() != "r", "a snapshot was taken: {record:?}");
        }
        assert!(ours(records) > 0);
        total += records.len();
    }
    assert_eq!(db.rows(publication).await, publication_before);
    assert_json_converter_reads(&debezium, &names, total).await;

    // The way back: what was adopted outlives the pipeline, and the connector carries on from the slot.
    manifest.tailrace(&["cleanup"]).await.success();
    db.execute("UPDATE accounts SET balance = balance + 1 WHERE id < 20").await;
    let mut config = config;
    config["snapshot.mode"] = "no_data".into();
    debezium.add(&format!("{name}_again"), &config).await;
    topics[0].wait_until_equals(&db, "accounts").await;
}
