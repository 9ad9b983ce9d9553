//! What a new user gets wrong, and what others break later.

use serde_json::json;
use tailrace_e2e::*;

use super::fixture::*;

#[tokio::test]
async fn each_fault_names_its_cause_and_fix_and_the_pipeline_recovers_by_itself() {
    let mut f = Fixture::new().await;
    f.server.set("wal_level", "replica").await;
    f.server.restart().await;
    let proxy = f.db.proxy();
    proxy.cut();
    f.db.execute("DROP TABLE t; CREATE ROLE admin SUPERUSER LOGIN PASSWORD 'right-password'").await;
    let url = |password| format!("postgres://admin:{password}@{}/postgres", proxy.address());
    let m = f.manifest();
    let pipeline = cdc(&m);

    f.ns.apply(&m.pipeline.to_string()).await;
    assert_mentions(&f.not_ready(&pipeline, "SecretMissing").await, &[&format!("{}-db", m.name()), "Create it"]);

    f.ns.apply(&m.clone().database_url(&url("wrong-password")).yaml()).await;
    assert_mentions(&f.not_ready(&pipeline, "SourceUnreachable").await, &[&proxy.address(), "host and port"]);

    proxy.restore();
    assert_mentions(&f.not_ready(&pipeline, "AuthenticationFailed").await, &["admin", "Correct the user and password"]);

    f.ns.apply(&m.clone().database_url(&url("right-password")).yaml()).await;
    assert_mentions(&f.not_ready(&pipeline, "WalLevelNotLogical").await, &["wal_level", "logical", "restart"]);

    f.server.set("wal_level", "logical").await;
    f.server.restart().await;
    assert_mentions(&f.not_ready(&pipeline, "TableMissing").await, &["public.t"]);

    f.db.execute("CREATE TABLE t (id serial, v text); INSERT INTO t (v) VALUES ('first')").await;
    assert_mentions(&f.not_ready(&pipeline, "WouldBreakWrites").await, &["public.t", "primary key", "replicaIdentity"]);
    f.ns.wait_for_condition(&pipeline, "SourceReady", "False", None).await;
    assert_eq!(provisioned(&f.db).await, [""; 0]);
    f.db.execute("UPDATE t SET v = 'still writable'").await;

    f.db.execute("ALTER TABLE t ADD PRIMARY KEY (id)").await;
    f.ready(&m).await;
    f.assert_flowing(&m, 1).await;
    for reason in ["SecretMissing", "AuthenticationFailed", "WalLevelNotLogical", "TableMissing", "WouldBreakWrites"] {
        assert_eq!(f.events(reason).await.len(), 1, "Events for {reason}");
    }
    let visible = f.ns.kubectl(&["get", "tailrace,events,deployments,pods", "-o", "json"]).await.success();
    assert!(!visible.contains("-password"), "a password is in {visible}");
    f.finish().await;
}

#[tokio::test]
async fn drift_is_repaired_and_reported_while_a_settled_pipeline_restarts_nothing() {
    let f = Fixture::new().await;
    let m = f.manifest();
    f.start(&m).await;
    f.assert_flowing(&m, 1).await;
    let worker = f.next_worker("").await;
    let (role, deployment) =
        (f.ns.get(&cdc(&m)).await["status"]["role"].clone(), format!("deploy/{}-tailrace", m.name()));
    let (role, generation) = (role.as_str().unwrap(), f.ns.get(&deployment).await["metadata"]["generation"].clone());

    f.db.execute(&format!("REVOKE SELECT ON t FROM {role}")).await;
    f.wait_for_event("DriftRepaired", "public.t").await;
    assert_eq!(f.db.value(&format!("SELECT has_table_privilege('{role}', 't', 'SELECT')")).await, "t");

    // A child that is deleted by mistake comes back, and finds its object.
    let slot = format!("cdcslot/{}", m.name());
    let before = f.ns.get(&slot).await;
    f.begin_deleting(&slot).await;
    eventually("the slot's resource to come back", async || {
        let after = f.ns.try_get(&slot).await?;
        anyhow::ensure!(after["metadata"]["uid"] != before["metadata"]["uid"]);
        anyhow::ensure!(after["status"]["createdAtLsn"] == before["status"]["createdAtLsn"], "{after}");
        Ok(())
    })
    .await;

    f.ready(&m).await;
    f.assert_flowing(&m, 1).await;
    assert_eq!(f.workers().await, [worker.as_str()]);
    assert_eq!(f.ns.get(&deployment).await["metadata"]["generation"], generation);

    f.patch(&deployment, json!({"spec": {"replicas": 0}})).await;
    f.assert_flowing(&m, 1).await;
    eventually("the Deployment to be restored", async || {
        anyhow::ensure!(f.ns.try_get(&deployment).await?["spec"]["replicas"] == 1);
        Ok(())
    })
    .await;
    f.finish().await;
}
