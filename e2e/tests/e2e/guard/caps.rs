//! Slots that outgrow a limit.

use anyhow::ensure;
use serde_json::{Value, json};
use tailrace_e2e::*;

use super::{
    load::{MIB, consumer, create_slot, create_tables, slots, write, write_with},
    message,
};

/// A Secret and a `ReplicationSlot` that adopts the slot of its own name.
fn adoption(name: &str, url: &str, cap_mib: u64) -> [Value; 2] {
    let source = json!({"postgres": {"secretRef": {"name": name}}});
    let spec = json!({"source": source, "name": name, "adopt": true, "wal": {"cap": format!("{cap_mib}Mi")}});
    [
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": {"uri": url}}),
        json!({"apiVersion": "tailrace.dev/v1alpha1", "kind": "ReplicationSlot", "metadata": {"name": name}, "spec": spec}),
    ]
}

/// How often the pipeline has announced this reason.
async fn events(ns: &Namespace, pipeline: &str, reason: &str) -> u64 {
    let selector = format!("involvedObject.kind=CdcPipeline,involvedObject.name={pipeline},reason={reason}");
    let list = ns.kubectl(&["get", "events", "-o", "json", "--field-selector", &selector]).await.success();
    let list: Value = serde_json::from_str(&list).unwrap();
    list["items"].as_array().unwrap().iter().map(|event| event["series"]["count"].as_u64().unwrap_or(1)).sum()
}

async fn wal_on_disk(db: &Database) -> u64 {
    db.value("SELECT sum(size) FROM pg_ls_waldir()").await.parse::<u64>().unwrap() / MIB
}

async fn delete_all(ns: &Namespace) {
    ns.kubectl(&["delete", "cdc", "--all", "--timeout=120s"]).await.success();
    ns.kubectl(&["delete", "cdcslot", "--all", "--timeout=120s"]).await.success();
}

#[tokio::test]
async fn stalled_slots_are_warned_about_and_dropped_while_ten_other_databases_hang() {
    let cap = size(96, 1024);
    let builder = Postgres::builder().setting("min_wal_size", "32MB").setting("max_wal_size", "48MB");
    let server = builder.setting("wal_sender_timeout", "0").start().await;
    let (db, elsewhere, kafka, ns) =
        (server.db(), Database::shared().await, Kafka::shared(), Namespace::create().await);
    create_tables(&db).await;
    let sink = kafka.proxy();
    let limits = json!({"wal": {"cap": format!("{cap}Mi")}, "alerts": {"lagBytes": format!("{}Mi", cap / 8)}});
    let pipeline = || Manifest::new(&db, &kafka, &["public.t"]).spec(limits.clone());
    let (mut cut_off, suspended) = (pipeline().bootstrap(&sink.address()), pipeline().spec(json!({"suspend": true})));
    let hanging = Vec::from_iter((0..10).map(|_| (unique("hanging"), elsewhere.proxy())));
    for (slot, proxy) in &hanging {
        create_slot(&elsewhere, slot).await;
        cut_off.others.extend(adoption(slot, &elsewhere.url_through(proxy), 100_000));
    }
    for slot in ["foreign", "raised"] {
        create_slot(&db, slot).await;
        cut_off.others.extend(adoption(slot, &db.url(), cap));
    }
    let mut stuck = consumer(&db, &db.url(), "foreign").await;
    ns.apply(&cut_off.yaml()).await;
    ns.apply(&suspended.yaml()).await;
    let [cut_off_name, suspended_name] = [&cut_off, &suspended].map(|it| format!("cdc/{}", it.name()));
    ns.wait_for_condition(&cut_off_name, "Ready", "True", None).await;
    ns.wait_for_condition(&suspended_name, "Ready", "False", Some("Suspended")).await;
    ns.kubectl(&["wait", "cdcslot", "--all", "--for=condition=Ready", "--timeout=120s"]).await.success();
    ns.kubectl(&["annotate", "cdcslot/raised", "tailrace.dev/raise-cap=1Ti until 2999-01-01T00:00:00Z"])
        .await
        .success();
    ns.wait_for_condition("cdcslot/raised", "WalWithinCap", "True", Some("CapRaised")).await;

    hanging.iter().for_each(|(_, proxy)| proxy.black_hole());
    sink.cut();
    stuck.signal(Signal::Stop);
    write_with(&db, cap / 4, "UPDATE t SET v = now()").await;
    ns.wait_for_condition(&cut_off_name, "Ready", "False", Some("SinkUnavailable")).await;
    ns.wait_for_condition(&cut_off_name, "LagWithinLimit", "False", Some("LagTooHigh")).await;

    write(&db, cap / 2).await;
    let stalled = [cut_off_name.as_str(), &suspended_name, "cdcslot/foreign"];
    for (resource, cause) in stalled.into_iter().zip(["Kafka", "suspended", "its consumer"]) {
        let warning = ns.wait_for_condition(resource, "WalWithinCap", "False", Some("ApproachingCap")).await;
        for words in ["reaches it in about", cause, "kubectl annotate"] {
            assert!(message(&warning).contains(words), "{warning:#}");
        }
    }

    write(&db, cap / 2).await;
    for resource in stalled {
        ns.wait_for_condition(resource, "WalWithinCap", "False", Some("CapExceeded")).await;
        let stalled = ns.wait_for_condition(resource, "Stalled", "True", Some("CapExceeded")).await;
        println!("{}", message(&stalled));
    }
    assert_eq!(slots(&db).await, ["raised"]);
    let full = wal_on_disk(&db).await;
    ns.kubectl(&["annotate", "cdcslot/raised", "tailrace.dev/raise-cap-"]).await.success();
    ns.wait_for_condition("cdcslot/raised", "WalWithinCap", "False", Some("CapExceeded")).await;
    db.execute("CHECKPOINT").await;
    let freed = wal_on_disk(&db).await;
    assert!(full > cap && freed <= 64, "pg_wal went from {full} to {freed} MiB");

    for reason in ["SinkUnavailable", "LagTooHigh", "ApproachingCap", "CapExceeded"] {
        assert_eq!(events(&ns, cut_off.name(), reason).await, 1, "{reason}");
    }
    for (slot, proxy) in &hanging {
        ns.wait_for_condition(&format!("cdcslot/{slot}"), "WalWithinCap", "Unknown", None).await;
        proxy.restore();
    }

    // The way back that the message names.
    sink.restore();
    ns.wait_for_condition(&cut_off_name, "Streaming", "False", Some("GapDetected")).await;
    tailrace(&["resume", "-n", ns.name(), cut_off.name(), "--resnapshot"]).await.success();
    ns.wait_for_condition(&cut_off_name, "Ready", "True", None).await;
    kafka.topic(&cut_off.topic("public.t")).wait_until_equals(&db, "t").await;
    delete_all(&ns).await;
}

#[tokio::test]
async fn the_servers_own_limit_gets_a_warning_and_then_a_final_condition() {
    let server = Postgres::builder().setting("max_slot_wal_keep_size", "32MB").start().await;
    let (db, kafka, ns) = (server.db(), Kafka::shared(), Namespace::create().await);
    create_tables(&db).await;
    db.execute("INSERT INTO t SELECT generate_series(1, 200000)").await;
    let slow = Manifest::new(&db, &kafka, &["public.t"]).spec(json!({"snapshot": {"maxRowsPerSecond": 100}}));
    let name = format!("cdc/{}", slow.name());
    ns.apply(&slow.yaml()).await;
    ns.wait_for_condition(&name, "SnapshotComplete", "False", Some("Snapshotting")).await;
    ns.wait_for_condition(&name, "WalWithinCap", "True", Some("ServerLimitFirst")).await;
    ns.kubectl(&["annotate", &name, "tailrace.dev/suspend=true"]).await.success();
    db.wait_until("SELECT NOT bool_or(active) FROM pg_replication_slots").await;

    write(&db, 20).await;
    let warning = ns.wait_for_condition(&name, "WalWithinCap", "False", Some("ApproachingCap")).await;
    assert!(message(&warning).contains("of the server's 32 MiB max_slot_wal_keep_size"), "{warning:#}");
    write(&db, size(40, 480)).await;
    db.execute("CHECKPOINT").await;
    let lost = ns.wait_for_condition(&name, "Stalled", "True", Some("SlotLost")).await;
    assert!(
        ["wal_status lost", "Raise max_slot", "--resnapshot"].iter().all(|it| message(&lost).contains(it)),
        "{lost:#}"
    );

    ns.kubectl(&["annotate", &name, "tailrace.dev/suspend-"]).await.success();
    ns.wait_for_condition(&name, "Streaming", "False", Some("GapDetected")).await;
    assert_eq!(db.column("SELECT wal_status FROM pg_replication_slots").await, ["lost"]);
    assert_eq!(ns.running_pods().await[0]["status"]["containerStatuses"][0]["restartCount"], 0);
    delete_all(&ns).await;
}

#[tokio::test]
async fn run_enforces_the_cap_too() {
    let cap = size(64, 1024);
    let (server, kafka) = (Postgres::start().await, Kafka::shared());
    let (db, sink) = (server.db(), kafka.proxy());
    create_tables(&db).await;
    let manifest = Manifest::new(&db, &kafka, &["public.t"]).bootstrap(&sink.address());
    let manifest = manifest.spec(json!({"wal": {"cap": format!("{cap}Mi")}}));
    let mut run = manifest.run();
    kafka.topic(&manifest.topic("public.t")).wait_for(1).await;

    sink.cut();
    write_with(&db, cap * 3 / 4, "UPDATE t SET v = now()").await;
    run.wait_for_log("ApproachingCap").await;
    let watcher = server.db();
    let overshoot = async {
        let mut most = 0;
        eventually("the slot to go", async || {
            let sql = "SELECT pg_current_wal_lsn() - restart_lsn FROM pg_replication_slots WHERE NOT temporary";
            let retained = watcher.column(sql).await;
            most = retained.iter().filter_map(|bytes| bytes.parse().ok()).fold(most, u64::max);
            ensure!(retained.is_empty(), "it retains {retained:?}");
            Ok(())
        })
        .await;
        println!("the slot was last seen {} MiB past its cap", (most / MIB).saturating_sub(cap));
    };
    tokio::join!(write(&db, cap / 4 + size(8, 200)), overshoot);
    run.wait_for_log("CapExceeded").await;
    assert!(!run.log().contains("kubectl"), "{}", run.log());
}
