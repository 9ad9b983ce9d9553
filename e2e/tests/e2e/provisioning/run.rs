use serde_json::json;
use tailrace_e2e::*;

use super::subject::{TABLE, assert_nothing_is_left, objects};

#[tokio::test]
async fn picks_up_new_tables_reports_conditions_and_hands_over_to_a_standby() {
    let (db, kafka) = (Database::shared().await, Kafka::shared());
    db.execute(TABLE).await;
    let manifest = Manifest::new(&db, &kafka, &["public.*"]);
    let port = Port::reserve();
    let address = format!("127.0.0.1:{}", port.number());
    let mut first = manifest.run_with(&["--listen", &address]);
    let mut topic = kafka.topic(&manifest.topic("public.t"));
    topic.wait_for(1).await;
    for (path, words) in [("report", "configHash"), ("metrics", "tailrace_")] {
        let body = reqwest::get(format!("http://{address}/{path}")).await.unwrap().text().await.unwrap();
        assert!(body.contains(words), "{body}");
    }

    db.execute("CREATE TABLE later (id int); INSERT INTO later VALUES (1)").await;
    first.wait_for_log("WouldBreakWrites").await;
    db.execute("UPDATE later SET id = 2; ALTER TABLE later ADD PRIMARY KEY (id)").await;
    kafka.topic(&manifest.topic("public.later")).wait_until_equals(&db, "later").await;

    let mut second = manifest.run();
    second.wait_for_log("SlotInUse").await;
    first.terminate().await.success();
    db.execute("INSERT INTO t VALUES (2, 'b')").await;
    topic.wait_until_equals(&db, "t").await;
    topic.assert_exactly_once();
    manifest.tailrace(&["verify"]).await.success();

    db.execute(&format!("ALTER PUBLICATION tailrace_default_{} SET (publish = 'insert')", manifest.name())).await;
    assert!(second.wait().await.failure().contains("GapDetected"));
    let _third = manifest.run_with(&["--accept-gap"]);
    db.wait_until("SELECT pubupdate FROM pg_publication").await;
    eventually("a change after the gap", async || {
        db.execute("UPDATE t SET v = 'after' WHERE id = 1").await;
        anyhow::ensure!(topic.try_read().await?.iter().any(|record| record.json()["after"]["v"] == "after"));
        Ok(())
    })
    .await;
}

#[tokio::test]
async fn an_initial_only_pipeline_ends_and_releases_its_slot() {
    let (server, kafka) = (Postgres::start().await, Kafka::shared());
    let db = server.db();
    db.execute(TABLE).await;
    let manifest = Manifest::new(&db, &kafka, &["t"]).spec(json!({"snapshot": {"mode": "InitialOnly"}}));
    for _ in 0..2 {
        manifest.tailrace(&["run"]).await.success();
        assert_eq!(objects(&db).await, [format!("publication tailrace_default_{}", manifest.name())]);
        assert_eq!(kafka.topic(&manifest.topic("public.t")).wait_for(1).await.len(), 1);
    }
}

#[tokio::test]
async fn needs_no_more_than_a_role_and_publication_that_a_dba_made() {
    let (server, kafka) = (Postgres::start().await, Kafka::shared());
    let db = server.db();
    db.execute(&format!(
        "{TABLE}; CREATE ROLE cdc LOGIN REPLICATION PASSWORD 'cdc'; GRANT SELECT ON t TO cdc;
        CREATE PUBLICATION theirs FOR TABLE t"
    ))
    .await;
    let source = json!({"postgres": {"secretRef": null, "replicationSecretRef": {"name": "cdc"}}});
    let manifest = Manifest::new(&db, &kafka, &["t"])
        .secret("cdc", json!({"uri": db.url_as("cdc", "cdc")}))
        .spec(json!({"source": source, "publication": {"name": "theirs", "adopt": true}}));
    let mut run = manifest.run();
    kafka.topic(&manifest.topic("public.t")).wait_until_equals(&db, "t").await;
    run.terminate().await.success();
    manifest.tailrace(&["cleanup"]).await.success();
    assert_eq!(objects(&db).await, ["publication theirs"]);
}

#[tokio::test]
async fn runs_standalone_resources_and_leaves_no_slot_when_stopped_behind_a_writer() {
    let (server, kafka) = (Postgres::start().await, Kafka::shared());
    let db = server.db();
    db.execute(TABLE).await;
    let references = json!({"wal": null, "slotRef": {"name": "s"}, "publicationRef": {"name": "p"}});
    let mut manifest = Manifest::new(&db, &kafka, &["t"]).spec(references);
    assert!(manifest.tailrace(&["run"]).await.failure().contains("Publication p, which is not in the file"));
    let source = manifest.pipeline["spec"]["source"].clone();
    let resource = |kind, name, spec| json!({"apiVersion": "tailrace.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec});
    manifest.others.extend([
        resource(
            "ReplicationSlot",
            "s",
            json!({"source": source, "publicationRef": {"name": "p"}, "wal": {"cap": "1Gi"}}),
        ),
        resource("Publication", "p", json!({"source": source, "tables": [{"name": "t"}]})),
    ]);

    let writer = db.connect().await;
    writer.batch_execute("SET application_name = batch; BEGIN; INSERT INTO t VALUES (2)").await.unwrap();
    let mut run = manifest.run();
    run.wait_for_log("application batch").await;
    run.terminate().await.success();
    db.wait_until("SELECT count(*) = 0 FROM pg_replication_slots").await;
    writer.batch_execute("COMMIT").await.unwrap();

    let mut run = manifest.run();
    kafka.topic(&manifest.topic("public.t")).wait_until_equals(&db, "t").await;
    run.signal(Signal::Stop);
    manifest.tailrace(&["cleanup", "--force"]).await.success();
    assert_nothing_is_left(&db).await;
}

#[tokio::test]
async fn drains_resumes_and_guards_a_suspended_pipeline() {
    let (server, kafka) = (Postgres::start().await, Kafka::shared());
    let db = server.db();
    db.execute(TABLE).await;
    let manifest = Manifest::new(&db, &kafka, &["t"]);
    let mut topic = kafka.topic(&manifest.topic("public.t"));
    manifest.tailrace(&["run", "--drain"]).await.success();
    assert_eq!(topic.wait_for(1).await.len(), 1);
    db.execute("INSERT INTO t VALUES (2)").await;
    let mut resumed = manifest.run_with(&["--resume"]);
    topic.wait_until_equals(&db, "t").await;
    resumed.terminate().await.success();

    let manifest = manifest.spec(json!({"suspend": true, "wal": {"cap": "64Mi"}}));
    let mut suspended = manifest.run();
    suspended.wait_for_log("Suspended").await;
    db.execute("SELECT pg_logical_emit_message(true, 'x', repeat('x', 80000000))").await;
    suspended.wait_for_log("CapExceeded").await;
    suspended.terminate().await.success();
    assert!(manifest.spec(json!({"suspend": false})).tailrace(&["run"]).await.failure().contains("GapDetected"));
    assert_eq!(db.value("SELECT count(*) FROM pg_replication_slots").await, "0");
}
