//! The main job: one manifest in, every change in Kafka once.

use serde_json::json;
use tailrace_e2e::*;

use super::fixture::*;

#[tokio::test]
async fn pgbench_arrives_exactly_once_through_two_kills_and_deletion_leaves_nothing() {
    let f = Fixture::new().await;

    output(f.db.pgbench(&["-i", "-I", if full_size() { "dtgp" } else { "dtp" }])).await.success();
    f.db.execute(
        "INSERT INTO pgbench_branches VALUES (1, 0) ON CONFLICT DO NOTHING;
         INSERT INTO pgbench_tellers SELECT n, 1, 0 FROM generate_series(1, 10) n ON CONFLICT DO NOTHING;
         INSERT INTO pgbench_accounts SELECT n, 1, 0 FROM generate_series(1, 100000, 20) n ON CONFLICT DO NOTHING",
    )
    .await;
    let tables = ["pgbench_accounts", "pgbench_branches", "pgbench_tellers", "pgbench_history"];
    let mut declared = tables.map(|table| json!({"name": table}));
    declared[3]["replicaIdentity"] = json!("Full");
    let m = f.manifest().spec(json!({"tables": declared}));

    let mut pgbench = Process::spawn(f.db.pgbench(&["-n", "-c", "2", "-R", "100", "-T", "600"]));
    f.ns.apply(&m.yaml()).await;
    f.ns.kubectl(&["wait", &cdc(&m), "--for=condition=Ready", "--timeout=120s"]).await.success();
    let mut history = f.kafka.topic(&m.topic("public.pgbench_history"));
    let mut worker = f.next_worker("").await;
    for _ in 0..2 {
        let seen = history.read().await.len();
        history.wait_for(seen + 50).await;
        f.ns.signal_pod(&worker, Signal::Kill).await;
        f.ns.kubectl(&["delete", "pod", &worker, "--force"]).await.success();
        worker = f.next_worker(&worker).await;
    }
    let seen = history.read().await.len();
    history.wait_for(seen + 50).await;
    assert!(pgbench.is_running(), "{}", pgbench.log());
    pgbench.kill();

    for table in tables {
        let mut topic = f.kafka.topic(&m.topic(&format!("public.{table}")));
        topic.wait_until_equals(&f.db, table).await;
        topic.assert_exactly_once();
    }
    f.ready(&m).await;
    assert_eq!(provisioned(&f.db).await, ONE_PIPELINE);
    f.delete(&cdc(&m)).await;
    assert_eq!(f.list("tailrace").await, [""; 0]);
    f.finish().await;
}

#[tokio::test]
async fn a_hot_standby_takes_over_and_the_spec_stays_as_applied() {
    let f = Fixture::new().await;
    let labels = json!({"team": "shop", "tailrace.dev/pipeline": "another"});
    let m = f.manifest().spec(json!({"tables": [{"name": "t"}], "worker": {"replicas": 2, "labels": labels}}));
    f.start(&m).await;
    f.assert_flowing(&m, 1).await;

    let stored = f.ns.get(&cdc(&m)).await;
    assert_eq!(stored["spec"]["tables"], json!([{"name": "t"}]));
    assert_eq!(stored["metadata"]["generation"], 1);
    assert_eq!(f.ns.kubectl_with(&["diff"], &m.yaml()).await.success(), "");

    let pods = eventually("two workers", async || {
        let pods = f.ns.running_pods().await;
        anyhow::ensure!(pods.len() == 2);
        Ok(pods)
    })
    .await;
    let consumer = "SELECT host(client_addr) FROM pg_stat_replication JOIN pg_replication_slots ON pid = active_pid";
    let address = f.db.value(consumer).await;
    let (active, standby): (Vec<_>, Vec<_>) = pods.iter().partition(|pod| pod["status"]["podIP"] == address);
    assert_eq!(active[0]["spec"]["automountServiceAccountToken"], false);
    assert_eq!(active[0]["metadata"]["labels"]["team"], "shop");
    assert_eq!(active[0]["metadata"]["labels"]["tailrace.dev/pipeline"], m.name());

    // So that neither the kubelet nor the ReplicaSet can offer a successor before the standby.
    let quota = json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "full"}, "spec": {"hard": {"pods": 1}}});
    f.ns.apply(&quota.to_string()).await;
    f.ns.kubectl(&["delete", "pod", active[0]["metadata"]["name"].as_str().unwrap(), "--now"]).await.success();
    f.assert_flowing(&m, 1).await;
    assert_eq!(f.db.value(consumer).await, standby[0]["status"]["podIP"]);
    f.ready(&m).await;
    f.finish().await;
}
