//! A pipeline that is well is left alone, and one that is not stops saying so.

use serde_json::json;
use tailrace_e2e::*;

use super::load::{MIB, create_tables, write, write_with};

#[tokio::test]
async fn a_healthy_pipeline_outlasts_many_times_its_cap_and_status_follows_every_fault() {
    // Unless it is nudged, the slot moves every 15 s, in which even the quick size passes its cap.
    let (cap, busy, idle) = size((192, 384, 16), (1024, 10_000, 1024));
    let server = Postgres::start().await;
    let (db, other, kafka) = (server.db(), server.create_database("other").await, Kafka::shared());
    let (source, ns) = (db.proxy(), Namespace::create().await);
    create_tables(&db).await;
    create_tables(&other).await;
    let manifest = Manifest::new(&db, &kafka, &["public.t"]).database_url(&db.url_through(&source));
    let manifest = manifest.spec(json!({"wal": {"cap": format!("{cap}Mi")}, "heartbeat": {"interval": "2s"}}));
    let name = format!("cdc/{}", manifest.name());
    ns.apply(&manifest.yaml()).await;
    ns.wait_for_condition(&name, "Ready", "True", None).await;
    let mut topic = kafka.topic(&manifest.topic("public.t"));

    // The quick cap is ten seconds of WAL, which a busy test machine can take from the worker, so the writer waits for it.
    let lag_under = |bytes: u64| {
        format!(
            "SELECT pg_current_wal_lsn() - confirmed_flush_lsn < {bytes} FROM pg_replication_slots WHERE NOT temporary"
        )
    };
    for _ in 0..busy / 8 {
        write_with(&db, 8, "INSERT INTO t SELECT max(id) + 1 FROM t").await;
        db.execute("TRUNCATE ballast").await;
        if !full_size() {
            db.wait_until(&lag_under(24 * MIB)).await;
        }
    }
    topic.wait_until_equals(&db, "t").await;

    // The captured table is idle while its own database, and then another, is busy.
    for busy in [&db, &other] {
        write(busy, idle).await;
        db.wait_until(&lag_under(MIB)).await;
    }
    db.wait_until(
        "CHECKPOINT; SELECT pg_current_wal_lsn() - restart_lsn < 1e6 FROM pg_replication_slots WHERE NOT temporary",
    )
    .await;

    let pod = ns.running_pods().await[0]["metadata"]["name"].as_str().unwrap().to_owned();
    ns.signal_pod(&pod, Signal::Stop).await;
    let frozen = std::time::Instant::now();
    ns.wait_for_condition(&name, "Ready", "False", None).await;
    println!("Ready turned false {:.1?} after the freeze, with heartbeats 2 s apart", frozen.elapsed());
    ns.wait_for_condition(&name, "HeartbeatFresh", "False", Some("HeartbeatStale")).await;
    ns.signal_pod(&pod, Signal::Kill).await;
    ns.wait_for_condition(&name, "Ready", "True", None).await;

    source.cut();
    ns.wait_for_condition(&name, "SourceReady", "False", None).await;
    for measured in ["WalWithinCap", "LagWithinLimit", "XminAgeWithinLimit", "FailoverReady"] {
        ns.wait_for_condition(&name, measured, "Unknown", Some("NotMeasured")).await;
    }
    source.restore();
    ns.wait_for_condition(&name, "Ready", "True", None).await;
    db.execute("INSERT INTO t VALUES (-1, 'last')").await;
    topic.wait_until_equals(&db, "t").await;
    topic.assert_exactly_once();
    ns.kubectl(&["delete", &name, "--timeout=120s"]).await.success();
}
