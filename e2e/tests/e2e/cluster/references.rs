//! Resources that refer to each other, applied and deleted in the worst order.

use serde_json::json;

use super::fixture::*;

#[tokio::test]
async fn references_converge_in_any_order_and_serve_one_pipeline() {
    let f = Fixture::new().await;
    let references = json!({"publicationRef": {"name": "tables"}, "slotRef": {"name": "position"}, "wal": null});
    let m = f.manifest().spec(references.clone());
    f.ns.apply(&m.yaml()).await;
    assert_mentions(&f.not_ready(&cdc(&m), "ReferenceMissing").await, &["Publication tables"]);

    let slot = json!({"publicationRef": {"name": "tables"}, "wal": {"cap": "1Gi"}});
    f.ns.apply(&standalone("ReplicationSlot", "position", &m, slot)).await;
    f.not_ready("cdcslot/position", "ReferenceMissing").await;
    assert_eq!(provisioned(&f.db).await, [""; 0]);

    f.ns.apply(&standalone("Publication", "tables", &m, json!({"tables": [{"name": "t"}]}))).await;
    f.ready(&m).await;
    f.assert_flowing(&m, 1).await;

    let second = f.manifest().spec(references);
    f.ns.apply(&second.yaml()).await;
    assert_mentions(&f.not_ready(&cdc(&second), "PipelineConflict").await, &[m.name(), "position"]);
    f.delete(&cdc(&second)).await;

    for resource in ["cdcpub/tables", "cdcslot/position"] {
        f.begin_deleting(resource).await;
        assert_mentions(&f.not_ready(resource, "InUse").await, &[m.name()]);
    }
    f.assert_flowing(&m, 1).await;
    f.finish().await;
}

#[tokio::test]
async fn objects_that_are_not_the_pipelines_are_left_alone() {
    let f = Fixture::new().await;
    let m = f.manifest();
    let (secret, slot) = (format!("{}-tailrace-role", m.name()), format!("cdcslot/{}", m.name()));
    f.ns.kubectl(&["create", "secret", "generic", &secret, "--from-literal=password=mine"]).await.success();
    f.ns.apply(&m.yaml()).await;
    assert_mentions(&f.not_ready(&cdc(&m), "NameTaken").await, &[&secret]);

    f.ns.apply(&standalone("ReplicationSlot", m.name(), &m, json!({"wal": {"cap": "1Gi"}}))).await;
    f.ns.wait_for_condition(&slot, "Ready", "True", None).await;
    f.delete(&cdc(&m)).await;
    assert_eq!(provisioned(&f.db).await, ["mark", "slot"]);
    assert_eq!(f.ns.get(&format!("secret/{secret}")).await["data"], json!({"password": "bWluZQ=="}));
    f.finish().await;
}
