//! The life of a namespace-scoped release: upgrades, outages and a rebuilt cluster.

use std::collections::BTreeSet;

use anyhow::ensure;
use serde_json::{Value, json};
use tailrace_e2e::*;

use super::fixture::*;

/// Takes away every object of a namespace behind its operator's back, as a loss of the API server's data does.
pub async fn wiped_namespace(name: &str) -> Namespace {
    let run = async |arguments: &[&str]| kubectl(&[&["-n", name], arguments].concat()).await.success();
    run(&["delete", "deployments", "--cascade=foreground", "--selector=app.kubernetes.io/component=operator"]).await;
    for object in run(&["get", "tailrace,secrets", "-o", "name"]).await.lines() {
        // The garbage collector may get there first.
        kubectl(&["-n", name, "patch", object, "--type=merge", "-p", r#"{"metadata":{"finalizers":null}}"#]).await;
    }
    Namespace::named(name).await
}

/// Installs or upgrades an operator that serves the namespace that it runs in.
async fn install(ns: &Namespace, values: &str) {
    let (repository, tag) = operator_image();
    let values = format!(
        "crds.install=false,watchNamespaces={{{}}},image.repository={repository},image.tag={tag},image.pullPolicy=Never,{values}",
        ns.name()
    );
    ns.helm(&["upgrade", "--install", "tailrace", "helm/tailrace", "--set", &values]).await.success();
    ns.kubectl(&["rollout", "status", "deployment/tailrace", "--timeout=120s"]).await.success();
}

async fn leader(ns: &Namespace) -> String {
    eventually("a leader", async || {
        let lease = ns.try_get("lease/tailrace").await?;
        ensure!(lease["spec"]["holderIdentity"].is_string());
        Ok(lease["spec"]["holderIdentity"].as_str().unwrap().to_owned())
    })
    .await
}

#[tokio::test]
async fn an_upgrade_restarts_one_worker_at_a_time_and_a_handover_restarts_none() {
    let f = Fixture::within(wiped_namespace("private-a").await).await;
    let values = "clusterName=own,workers.maxConcurrentUpgrades=1";
    install(&f.ns, &format!("{values},replicas=2")).await;
    let pipelines = [(); 3].map(|()| f.manifest());
    for m in &pipelines {
        f.ns.apply(&m.yaml()).await;
    }
    for m in &pipelines {
        f.ready(m).await;
        f.ns.wait_for_condition(&cdc(m), "SnapshotComplete", "True", None).await;
        f.ns.kubectl(&["rollout", "status", &format!("deployment/{}-tailrace", m.name())]).await.success();
    }

    let (workers, first, announced) = (f.workers().await, leader(&f.ns).await, f.events("Streaming").await.len());
    f.delete(&format!("pod/{first}")).await;
    assert_ne!(leader(&f.ns).await, first, "the Lease was not released");
    f.patch(&cdc(&pipelines[0]), json!({"spec": {"alerts": {"lagTime": "6m"}}})).await;
    f.ready(&pipelines[0]).await;
    assert_eq!(f.workers().await, workers);
    assert!(f.events("Streaming").await.len() <= announced + 1, "the new leader announced old news");

    // A leader that hangs loses the Lease, and steps down once it wakes.
    f.ns.kubectl(&["rollout", "status", "deployment/tailrace", "--timeout=120s"]).await.success();
    let hung = leader(&f.ns).await;
    f.ns.signal_pod(&hung, Signal::Stop).await;
    f.patch(&cdc(&pipelines[0]), json!({"spec": {"alerts": {"lagTime": "7m"}}})).await;
    f.ready(&pipelines[0]).await;
    assert_ne!(leader(&f.ns).await, hung);
    f.ns.signal_pod(&hung, Signal::Cont).await;
    eventually("the old leader to end", async || {
        ensure!(f.ns.try_get(&format!("pod/{hung}")).await?["status"]["containerStatuses"][0]["restartCount"] != 0);
        Ok(())
    })
    .await;
    assert_eq!(f.workers().await, workers);

    install(&f.ns, &format!("{values},log.format=Json")).await;
    let mut most_at_once = 0;
    eventually("every worker to be replaced", async || {
        f.write().await;
        let pods = f.ns.try_get("pods").await?;
        let pods = Vec::from_iter(pods["items"].as_array().unwrap().iter().map(|pod| &pod["metadata"]));
        let pipelines_of = |old: bool| {
            let pods = pods.iter().filter(|pod| workers.iter().any(|name| pod["name"] == *name) == old);
            let live = pods.filter(|pod| pod["deletionTimestamp"].is_null());
            BTreeSet::from_iter(live.filter_map(|pod| pod["labels"]["tailrace.dev/pipeline"].as_str()))
        };
        let (old, new) = (pipelines_of(true), pipelines_of(false));
        most_at_once = most_at_once.max(old.intersection(&new).count());
        ensure!(old.is_empty() && new.len() == 3, "{old:?} are left");
        Ok(())
    })
    .await;
    assert!(most_at_once <= 1, "{most_at_once} workers were being replaced at once");
    for m in &pipelines {
        f.assert_flowing(m, 1).await;
        f.ready(m).await;
    }
    for pod in [leader(&f.ns).await, f.workers().await.remove(0)] {
        let log = f.ns.kubectl(&["logs", &pod]).await.success();
        assert!(!log.is_empty() && log.lines().all(|line| serde_json::from_str::<Value>(line).is_ok()), "{log}");
    }

    // Workers need no operator, and a deletion waits for one.
    install(&f.ns, &format!("{values},log.format=Json,replicas=0")).await;
    let operators = "--selector=app.kubernetes.io/component=operator";
    f.ns.kubectl(&["wait", "--for=delete", "pods", operators, "--timeout=120s"]).await.success();
    f.begin_deleting(&cdc(&pipelines[0])).await;
    f.delete(&format!("secret/{}-db", pipelines[0].name())).await;
    f.assert_flowing(&pipelines[1], 1).await;
    assert_eq!(f.db.value("SELECT count(*) FROM pg_replication_slots").await, "3");
    install(&f.ns, &format!("{values},log.format=Json")).await;
    f.finish().await;
}

#[tokio::test]
async fn a_rebuilt_cluster_resumes_and_a_clone_of_it_halts() {
    let mut f = Fixture::within(wiped_namespace("private-b").await).await;
    install(&f.ns, "clusterName=production").await;
    let m = f.manifest();
    f.start(&m).await;
    f.assert_flowing(&m, 1).await;

    // The old handle deletes the namespace when it is dropped, so it goes before the new one is made.
    f.ns.helm(&["uninstall", "tailrace", "--wait"]).await.success();
    f.ns = Namespace::create().await;
    let staging = std::mem::replace(&mut f.ns, wiped_namespace("private-b").await);
    f.write().await;
    install(&f.ns, "clusterName=production").await;
    assert_eq!(f.list("tailrace").await, [""; 0]);
    // Its slot is guarded again even before the pipeline can run.
    f.ns.apply(&m.clone().spec(json!({"tables": [{"name": "public.t"}, {"name": "typo"}]})).yaml()).await;
    f.not_ready(&cdc(&m), "TableMissing").await;
    f.ns.wait_for_condition(&cdc(&m), "WalWithinCap", "True", None).await;
    f.start(&m).await;
    f.assert_flowing(&m, 1).await;
    assert_eq!(provisioned(&f.db).await, ONE_PIPELINE);

    // The stack's own operator is the other cluster: it knows nothing of this release's pipelines.
    let mut copy = f.server.backup().await;
    copy.resume().await;
    let (worker, announced) = (f.next_worker("").await, f.events("Streaming").await);
    staging.apply(&m.clone().database_url(&copy.db().url()).yaml()).await;
    staging.wait_for_condition(&cdc(&m), "Stalled", "True", Some("CheckpointConflict")).await;
    copy.db().execute("INSERT INTO t VALUES (-1, 'staging')").await;
    f.assert_flowing(&m, 1).await;
    assert_eq!((f.workers().await, f.events("Streaming").await), (vec![worker], announced));
    staging.kubectl(&["delete", &cdc(&m), "--timeout=120s"]).await.success();
    f.assert_flowing(&m, 1).await;
    f.finish().await;
}
