//! `plan`, `preview` and `cleanup`.

use serde_json::{Value, json};
use tailrace_e2e::*;

use super::subject::{TABLE, assert_nothing_is_left, objects};

#[tokio::test]
async fn plan_prints_sql_that_works_and_changes_nothing() {
    let server = Postgres::start().await;
    let db = server.db();
    db.execute(&format!("{TABLE}; CREATE TABLE keyless (id int)")).await;
    let refused = Manifest::new(&db, &Kafka::shared(), &["t", "keyless", "missing"]);
    let text = refused.tailrace(&["plan"]).await.failure();
    assert!(text.contains("WouldBreakWrites") && text.matches("TableMissing").count() == 1, "{text}");
    let text = refused.tailrace(&["run"]).await.failure();
    assert!(text.contains("public.keyless") && text.contains("public.missing"), "{text}");

    let manifest = refused.spec(json!({"tables": [{"name": "t"}, {"name": "keyless", "replicaIdentity": "Full"}]}));
    let text = manifest.tailrace(&["plan"]).await.success();
    let order =
        ["CREATE ROLE", "GRANT SELECT ON TABLE", "REPLICA IDENTITY FULL", "CREATE PUBLICATION", "_slot(", "ACLs"];
    assert!(order.map(|words| text.find(words).expect(words)).is_sorted(), "{text}");
    assert_nothing_is_left(&db).await;

    let plan = async || -> Value {
        serde_json::from_str(&manifest.tailrace(&["plan", "--for-run", "-o", "json"]).await.success()).unwrap()
    };
    let planned = plan().await;
    assert!(planned["acls"].to_string().contains(manifest.name()), "{planned}");
    for step in planned["steps"].as_array().unwrap() {
        db.execute(step["sql"].as_str().unwrap()).await;
    }
    let steps = plan().await["steps"].take();
    assert!(steps[0]["summary"].as_str().unwrap().starts_with("Record that slot") && steps[1].is_null(), "{steps}");
    manifest.tailrace(&["cleanup"]).await.success();
    assert_nothing_is_left(&db).await;
}

#[tokio::test]
async fn preview_shows_events_breaks_no_write_and_leaves_nothing() {
    let server = Postgres::start().await;
    let db = server.db();
    db.execute(&format!("{TABLE}; CREATE TABLE keyless (id int); INSERT INTO keyless VALUES (7)")).await;
    let manifest = Manifest::new(&db, &Kafka::shared(), &["t"]);
    let nowhere = Port::reserve();
    let manifest = manifest.bootstrap(&format!("127.0.0.1:{}", nowhere.number()));
    let shown = manifest.tailrace(&["preview", "--limit", "1"]).await.success();
    let event: Value = serde_json::from_str(&shown).unwrap();
    assert_eq!(event["value"]["after"], json!({"id": 1, "v": "a"}), "{shown}");
    db.wait_until("SELECT count(*) = 0 FROM pg_replication_slots").await;
    assert_nothing_is_left(&db).await;

    let manifest = manifest.spec(json!({"tables": [{"name": "t"}, {"name": "keyless", "replicaIdentity": "Full"}]}));
    let mut killed = manifest.spawn(tailrace_command(&["preview"]));
    killed.wait_for_log(r#"{"id":7}"#).await;
    db.execute("UPDATE keyless SET id = 8; INSERT INTO t VALUES (2, 'live')").await;
    killed.wait_for_log("live").await;
    assert!(killed.stderr().contains("updates and deletes are not shown"));
    killed.kill();
    db.wait_until("SELECT count(*) = 0 FROM pg_stat_activity WHERE application_name LIKE 'tailrace%'").await;

    let mut stopped = manifest.spawn(tailrace_command(&["preview"]));
    stopped.wait_for_log("live").await;
    stopped.terminate().await.success();
    db.wait_until("SELECT count(*) = 0 FROM pg_replication_slots").await;
    assert_nothing_is_left(&db).await;
    assert_eq!(db.value("SELECT relreplident FROM pg_class WHERE relname = 'keyless'").await, "d");
}

#[tokio::test]
async fn cleanup_spares_a_running_pipeline_and_a_retained_one() {
    let (server, kafka) = (Postgres::start().await, Kafka::shared());
    let db = server.db();
    db.execute(TABLE).await;
    let manifest = Manifest::new(&db, &kafka, &["t"]);
    let mut run = manifest.run();
    let mut topic = kafka.topic(&manifest.topic("public.t"));
    topic.wait_for(1).await;
    let made = objects(&db).await;
    assert!(manifest.tailrace(&["cleanup"]).await.failure().contains("Stop its consumer"));
    run.terminate().await.success();
    let retained = manifest.clone().spec(json!({"deletionPolicy": "Retain"}));
    assert!(retained.tailrace(&["cleanup"]).await.success().contains("Retain"));
    assert_eq!(objects(&db).await, made);

    assert!(manifest.tailrace(&["cleanup"]).await.success().contains("Drop slot"));
    assert_nothing_is_left(&db).await;
    assert_eq!(manifest.tailrace(&["cleanup"]).await.success(), "Nothing to drop.\n");

    db.execute("DELETE FROM t; INSERT INTO t VALUES (2)").await;
    assert!(manifest.tailrace(&["run"]).await.failure().contains("GapDetected"));
    let _run = manifest.run_with(&["--resnapshot"]);
    topic.wait_until_equals(&db, "t").await;
}
