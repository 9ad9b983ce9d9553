//! Secrets that change under a running pipeline.

use serde_json::json;
use tailrace_e2e::*;

use super::fixture::*;

#[tokio::test]
async fn every_secret_rotates_with_no_lost_event() {
    let mut f = Fixture::new().await;
    f.kafka = Kafka::builder().secure().start().await;
    f.db.execute("CREATE ROLE admin SUPERUSER LOGIN PASSWORD 'one'").await;
    let sasl = json!({"mechanism": "ScramSha512", "secretRef": {"name": "login"}});
    let m = f
        .manifest()
        .database_url(&f.db.url_as("admin", "one"))
        .bootstrap(&f.kafka.address(Listener::SaslTls))
        .secret("ca", json!({"ca.crt": certificates::ca()}))
        .secret("login", json!({"username": "app", "password": "app-secret"}))
        .spec(json!({"sink": {"kafka": {"tls": {"caSecretRef": {"name": "ca"}}, "sasl": sasl}}}));
    f.start(&m).await;
    f.assert_flowing(&m, 1).await;
    let mut worker = f.next_worker("").await;

    // The worker never sees the admin's login, so it has no cause to restart.
    f.db.execute("CREATE ROLE successor SUPERUSER LOGIN PASSWORD 'two'; ALTER ROLE admin PASSWORD 'revoked'").await;
    let m = m.database_url(&f.db.url_as("successor", "two"));
    f.ns.apply(&m.yaml()).await;
    f.db.wait_until("SELECT bool_or(usename = 'successor') AND NOT bool_or(usename = 'admin') FROM pg_stat_activity")
        .await;
    assert_eq!(f.workers().await, [worker.as_str()]);

    let verifier = "SELECT rolpassword FROM pg_authid WHERE rolname LIKE 'tailrace%'";
    let old = f.db.value(verifier).await;
    f.delete(&format!("secret/{}-tailrace-role", m.name())).await;
    f.write().await;
    worker = f.next_worker(&worker).await;
    assert_ne!(f.db.value(verifier).await, old);
    f.assert_flowing(&m, 1).await;

    let scram =
        ["--alter", "--entity-type", "users", "--entity-name", "app", "--add-config", "SCRAM-SHA-512=[password=next]"];
    output(f.kafka.tool("ConfigCommand", &scram)).await.success();
    let both = format!("{}\n{}", certificates::other_ca(), certificates::ca());
    for (secret, data) in [("login", json!({"username": "app", "password": "next"})), ("ca", json!({"ca.crt": both}))] {
        f.patch(&format!("secret/{secret}"), json!({"stringData": data})).await;
        f.write().await;
        worker = f.next_worker(&worker).await;
        f.assert_flowing(&m, 1).await;
    }
    f.ready(&m).await;
    f.finish().await;
}

#[tokio::test]
async fn a_dbas_role_and_publication_need_no_admin_and_their_secrets_rotate() {
    let f = Fixture::new().await;
    f.db.execute(
        "CREATE ROLE cdc LOGIN REPLICATION PASSWORD 'one'; GRANT SELECT ON t TO cdc;
         CREATE PUBLICATION theirs FOR TABLE t WITH (publish_via_partition_root)",
    )
    .await;
    let m = f.manifest().database_url(&f.db.url_as("cdc", "one")).secret("ca", json!({"ca.crt": certificates::ca()}));
    let login = format!("{}-db", m.name());
    let tls = json!({"caSecretRef": {"name": "ca"}});
    let source = json!({"secretRef": null, "replicationSecretRef": {"name": login}, "tls": tls});
    let m = m.spec(json!({"source": {"postgres": source}, "publication": {"name": "theirs", "adopt": true}}));
    f.start(&m).await;
    f.assert_flowing(&m, 1).await;
    let mut worker = f.next_worker("").await;

    f.db.execute("ALTER ROLE cdc PASSWORD 'two'").await;
    let both = format!("{}\n{}", certificates::other_ca(), certificates::ca());
    for (secret, data) in [(login.as_str(), json!({"uri": f.db.url_as("cdc", "two")})), ("ca", json!({"ca.crt": both}))]
    {
        f.patch(&format!("secret/{secret}"), json!({"stringData": data})).await;
        f.write().await;
        worker = f.next_worker(&worker).await;
        f.assert_flowing(&m, 1).await;
    }
    f.ready(&m).await;
    let unmeasured = f.events("NotMeasured").await;
    f.delete(&cdc(&m)).await;
    assert_eq!(f.events("NotMeasured").await, unmeasured);
    assert_eq!(provisioned(&f.db).await, ["publication"]);
}

#[tokio::test]
async fn a_secret_that_leads_to_another_database_is_followed_only_on_request() {
    let f = Fixture::new().await;
    let elsewhere = Postgres::start().await;
    let target = elsewhere.create_database("moved").await;
    target.execute(TABLE).await;
    let m = f.manifest();
    f.start(&m).await;

    f.ns.apply(&m.clone().database_url(&target.url()).yaml()).await;
    let annotation = format!("tailrace.dev/move-to={}/moved", target.address());
    assert_mentions(&f.not_ready(&cdc(&m), "SourceChanged").await.replace('\'', ""), &[&annotation]);
    f.assert_flowing(&m, 1).await;
    assert_eq!(provisioned(&target).await, [""; 0]);

    f.annotate(&cdc(&m), &annotation).await;
    f.ns.wait_for_condition(&cdc(&m), "Streaming", "False", Some("GapDetected")).await;
    assert_eq!(f.db.value("SELECT count(*) FROM pg_replication_slots").await, "0");

    f.annotate(&cdc(&m), "tailrace.dev/resume=1 resnapshot").await;
    f.ready(&m).await;
    f.kafka.topic(&m.topic("public.t")).wait_until_equals(&target, "t").await;
    f.delete(&cdc(&m)).await;
    assert_eq!(provisioned(&target).await, [""; 0]);
}

#[tokio::test]
async fn a_secret_that_leads_to_a_restored_copy_is_a_gap_and_the_original_stays_guarded() {
    let f = Fixture::new().await;
    let (capped, deleted) = (f.manifest().spec(json!({"wal": {"cap": "128Mi"}})), f.manifest());
    tokio::join!(f.start(&capped), f.start(&deleted));
    let mut copy = f.server.backup().await;
    copy.resume().await;
    f.assert_flowing(&capped, 1).await;

    for m in [&capped, &deleted] {
        f.ns.apply(&m.clone().database_url(&copy.db().url()).yaml()).await;
    }
    for m in [&capped, &deleted] {
        f.ns.wait_for_condition(&cdc(m), "Streaming", "False", Some("GapDetected")).await;
    }
    for _ in 0..10 {
        f.db.execute("INSERT INTO t (v) VALUES ('unread'); SELECT pg_switch_wal()").await;
    }
    f.db.wait_until("SELECT count(*) = 1 FROM pg_replication_slots WHERE NOT temporary").await;
    f.finish().await;
    assert_eq!(provisioned(&copy.db()).await, [""; 0]);
}
