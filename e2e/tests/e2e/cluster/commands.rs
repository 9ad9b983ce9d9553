//! Annotations, and edits of the spec.

use anyhow::ensure;
use serde_json::json;
use tailrace_e2e::*;

use super::fixture::*;

#[tokio::test]
async fn annotations_suspend_backfill_drain_and_resume() {
    let f = Fixture::new().await;
    let m = f.manifest();
    let (pipeline, slot) = (cdc(&m), format!("cdcslot/{}", m.name()));
    f.start(&m).await;
    f.assert_flowing(&m, 1).await;

    f.annotate(&pipeline, "tailrace.dev/suspend=true").await;
    f.not_ready(&pipeline, "Suspended").await;
    f.db.wait_until("SELECT NOT active FROM pg_replication_slots").await;
    f.write().await;
    f.annotate(&pipeline, "tailrace.dev/raise-cap=20Gi until 2999-01-01T00:00:00Z").await;
    f.ns.wait_for_condition(&slot, "WalWithinCap", "True", Some("CapRaised")).await;
    f.annotate(&pipeline, "tailrace.dev/raise-cap-").await;
    f.ns.wait_for_condition(&slot, "WalWithinCap", "True", Some("WithinCap")).await;
    f.annotate(&pipeline, "tailrace.dev/suspend-").await;
    f.ready(&m).await;
    f.assert_flowing(&m, 1).await;
    let worker = f.next_worker("").await;

    f.annotate(&pipeline, "tailrace.dev/backfill=1 public.t where id <= 2").await;
    let mut topic = f.kafka.topic(&m.topic("public.t"));
    topic.wait_until("the re-read", |records| records.iter().filter(|record| record.op() == "r").count() == 3).await;
    f.annotate(&pipeline, "tailrace.dev/resume=whenever").await;
    f.wait_for_event("InvalidAnnotation", "tailrace.dev/resume").await;

    f.write().await;
    f.annotate(&pipeline, "tailrace.dev/drain=2").await;
    f.not_ready(&pipeline, "Drained").await;
    f.db.compare("t", &fold(topic.read().await)).await.unwrap();
    assert_eq!(f.workers().await, [worker.as_str()]);
    f.annotate(&pipeline, "tailrace.dev/resume=3").await;
    f.ready(&m).await;

    // The annotations are still there, and a new pod carries none of them out again.
    f.delete(&format!("pod/{worker}")).await;
    f.assert_flowing(&m, 3).await;
    f.ready(&m).await;
    assert_eq!(f.ns.get(&pipeline).await["status"]["doneRequests"].as_array().unwrap().len(), 3);
    assert_eq!(f.events("InvalidAnnotation").await.len(), 1);
    f.finish().await;
}

#[tokio::test]
async fn tables_are_added_and_removed_without_a_gap_and_a_bad_edit_disturbs_nothing() {
    let f = Fixture::new().await;
    f.db.execute("CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1), (2)").await;
    let m = f.manifest();
    f.start(&m).await;
    f.assert_flowing(&m, 1).await;
    let worker = f.next_worker("").await;

    f.patch(&cdc(&m), json!({"spec": {"tables": [{"name": "t"}, {"name": "typo"}], "wal": {"cap": "11Gi"}}})).await;
    f.not_ready(&cdc(&m), "TableMissing").await;
    f.assert_flowing(&m, 1).await;
    assert_eq!(f.workers().await, [worker.as_str()]);
    assert_eq!(f.ns.get(&format!("cdcslot/{}", m.name())).await["spec"]["wal"]["cap"], "11Gi");

    f.patch(&cdc(&m), json!({"spec": {"tables": [{"name": "t"}, {"name": "u"}]}})).await;
    f.kafka.topic(&m.topic("public.u")).wait_until_equals(&f.db, "u").await;
    f.ready(&m).await;
    f.patch(&cdc(&m), json!({"spec": {"tables": [{"name": "t"}]}})).await;
    f.write().await;
    f.ready(&m).await;
    assert_eq!(f.db.column("SELECT tablename FROM pg_publication_tables").await, ["t"]);
    f.assert_flowing(&m, 1).await;
    assert_eq!(f.events("GapDetected").await, [""; 0]);
    assert_eq!(f.events("DriftRepaired").await, [""; 0]);
    f.finish().await;
}

#[tokio::test]
async fn a_snapshot_alone_ends_ready_and_releases_all_that_it_held() {
    let f = Fixture::new().await;
    let m = f.manifest().spec(json!({"snapshot": {"mode": "InitialOnly"}}));
    f.ns.apply(&m.yaml()).await;
    eventually("the release", async || {
        ensure!(f.ns.try_get(&cdc(&m)).await?["status"]["completed"] == true);
        ensure!(provisioned(&f.db).await.is_empty());
        Ok(())
    })
    .await;
    f.ns.wait_for_condition(&cdc(&m), "Ready", "True", Some("Completed")).await;
    f.kafka.topic(&m.topic("public.t")).wait_until_equals(&f.db, "t").await;
    assert_eq!(f.list("cdcslot,cdcpub,deployments").await, [""; 0]);
    f.finish().await;
}
