//! Deleting a pipeline when something is in the way.

use serde_json::json;

use super::fixture::*;

#[tokio::test]
async fn an_open_transaction_is_named_holds_up_no_other_pipeline_and_leaves_no_slot() {
    let (f, other) = tokio::join!(Fixture::new(), Fixture::new());
    let writer = f.db.connect().await;
    writer.batch_execute("BEGIN; INSERT INTO t (v) VALUES ('open')").await.unwrap();
    let pid: i32 = writer.query_one("SELECT pg_backend_pid()", &[]).await.unwrap().get(0);
    let m = f.manifest();
    f.ns.apply(&m.yaml()).await;
    assert_mentions(&f.not_ready(&cdc(&m), "SlotCreationBlocked").await, &[&pid.to_string()]);

    let unhindered = other.manifest();
    other.start(&unhindered).await;
    other.assert_flowing(&unhindered, 1).await;

    tokio::join!(f.finish(), other.finish());
    writer.batch_execute("COMMIT").await.unwrap();
    assert_eq!(f.db.value("SELECT count(*) FROM pg_replication_slots").await, "0");
}

#[tokio::test]
async fn with_the_server_unreachable_delete_waits_and_says_how_to_leave_the_slot_behind() {
    let f = Fixture::new().await;
    let proxy = f.db.proxy();
    let [patient, hasty] = [(); 2].map(|()| f.manifest().database_url(&f.db.url_through(&proxy)));
    tokio::join!(f.start(&patient), f.start(&hasty));
    let abandoned = f.ns.get(&cdc(&hasty)).await["status"]["slot"].as_str().unwrap().to_owned();

    proxy.cut();
    f.begin_deleting(&cdc(&patient)).await;
    f.begin_deleting(&cdc(&hasty)).await;
    let message = f.not_ready(&cdc(&hasty), "DeletionBlocked").await;
    assert_mentions(&message, &[&proxy.address(), &abandoned, r#""deletionPolicy":"Retain""#]);
    f.patch(&cdc(&hasty), json!({"spec": {"deletionPolicy": "Retain"}})).await;
    f.ns.kubectl(&["wait", "--for=delete", &cdc(&hasty), "--timeout=120s"]).await.success();
    f.wait_for_event("SlotLeftBehind", &abandoned).await;
    f.not_ready(&cdc(&patient), "DeletionBlocked").await;

    proxy.restore();
    f.delete(&cdc(&patient)).await;
    assert_eq!(f.db.column("SELECT slot_name FROM pg_replication_slots").await, [abandoned]);
}

#[tokio::test]
async fn deleting_the_namespace_drops_all_but_what_is_retained_although_the_secrets_go_first() {
    let f = Fixture::new().await;
    let (dropped, retained) = (f.manifest(), f.manifest().spec(json!({"deletionPolicy": "Retain"})));
    tokio::join!(f.start(&dropped), f.start(&retained));
    f.ns.apply(&standalone("ReplicationSlot", "alone", &dropped, json!({"wal": {"cap": "1Gi"}}))).await;
    f.ns.wait_for_condition("cdcslot/alone", "Ready", "True", None).await;
    let kept = f.ns.get(&cdc(&retained)).await["status"]["slot"].as_str().unwrap().to_owned();

    f.ns.kubectl(&["delete", "secrets", "--all", "--wait=false"]).await.success();
    f.delete(&format!("namespace/{}", f.ns.name())).await;
    assert_eq!(f.db.column("SELECT slot_name FROM pg_replication_slots").await, [kept]);
    assert_eq!(provisioned(&f.db).await, ["mark", "publication", "slot"]);
}

#[tokio::test]
async fn retain_leaves_guarded_children_that_the_pipeline_picks_up_again() {
    let f = Fixture::new().await;
    let m = f.manifest().spec(json!({"deletionPolicy": "Retain"}));
    f.start(&m).await;
    f.assert_flowing(&m, 1).await;

    // As Argo CD deletes.
    f.ns.kubectl(&["delete", &cdc(&m), "--cascade=foreground", "--timeout=120s"]).await.success();
    f.write().await;
    assert_eq!(f.list("tailrace").await.len(), 2);
    f.ns.wait_for_condition(&format!("cdcslot/{}", m.name()), "WalWithinCap", "True", None).await;

    f.start(&m).await;
    f.assert_flowing(&m, 1).await;
    f.delete(&cdc(&m)).await;
    f.finish().await;
}
