//! Recovery from a gap, which deletes the keys that vanished in it.

use std::time::Duration;

use serde_json::json;
use tailrace_e2e::*;

use super::{
    rig::{Rig, count, table},
    writer::Writer,
};

const MEMORY_BOUND_MIB: u64 = 64;

/// Zero once it has exited.
fn peak_mib(process: &Process) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.pid())).unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    peak.map_or(0, |kib| kib.trim().parse::<u64>().unwrap().div_ceil(1024))
}

async fn lose_slot(rig: &mut Rig) {
    rig.stop().await;
    let slot = format!("tailrace_default_{}", rig.manifest.name());
    rig.wait_for_slot(&format!("slot_name = '{slot}' AND NOT active")).await;
    rig.db.execute(&format!("SELECT pg_drop_replication_slot('{slot}')")).await;
}

#[tokio::test]
async fn past_the_cap_a_resnapshot_makes_verify_pass_until_a_record_is_forged() {
    let (server, rows) = (Postgres::start().await, size(20_000, 5_000_000));
    let mut rig = Rig::on(server.db(), &table("t", rows), json!({"tables": [{"name": "t"}]})).await;
    rig.start();
    rig.settle().await;

    let proxy = rig.kafka.proxy();
    let healthy = rig.manifest.clone();
    rig.manifest = healthy.clone().bootstrap(&proxy.address()).spec(json!({"wal": {"cap": "64Mi"}}));
    proxy.cut();
    rig.start();
    for _ in 0..6 {
        rig.db.execute("UPDATE t SET v = v || '.' WHERE id = 1;  SELECT pg_switch_wal()").await;
    }
    rig.db.wait_until("SELECT count(*) = 0 FROM pg_replication_slots").await;
    let lost =
        "INSERT INTO t VALUES (0, 'new'); UPDATE t SET v = 'new' WHERE id % 100 = 2; DELETE FROM t WHERE id % 10 = 3";
    rig.db.execute(lost).await;
    rig.manifest = healthy;
    rig.start();
    assert!(rig.run().wait().await.failure().contains("GapDetected"));

    rig.start_with(&["--resnapshot"]);
    rig.notice("VanishedKeysDeleted", &format!("for {} keys", rows / 10)).await;
    rig.settle().await;
    let (mut verify, mut verify_mib) = (rig.manifest.spawn(tailrace_command(&["verify"])), 0);
    while verify.is_running() {
        verify_mib = verify_mib.max(peak_mib(&verify));
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    assert!(verify.wait().await.success().contains(&format!("{} rows, equal", rows - rows / 10 + 1)));
    let recovery_mib = peak_mib(rig.run());
    println!("{rows} rows: at most {recovery_mib} MiB in recovery, {verify_mib} MiB in verify");
    // A debug build's code alone takes much of the bound.
    assert!(!full_size() || recovery_mib.max(verify_mib) <= MEMORY_BOUND_MIB);

    let topic = rig.manifest.topic("public.t");
    rig.kafka.produce(&topic, Some(br#"{"id":7}"#), Some(br#"{"op":"u","after":{"id":7,"v":"forged"}}"#)).await;
    let report = rig.manifest.tailrace(&["verify"]).await.failure();
    assert!(report.contains("1 different") && report.contains(r#"{"id":7}"#), "{report}");
    rig.kafka.delete_topic(&topic).await;
}

#[tokio::test]
async fn on_a_shared_topic_only_a_tables_own_keys_are_deleted() {
    let sql = format!(
        "{} CREATE TABLE b (LIKE a INCLUDING ALL); CREATE TABLE c (LIKE a INCLUDING ALL);
        INSERT INTO b VALUES (11), (12); INSERT INTO c VALUES (21), (22);
        CREATE VIEW everything AS TABLE a UNION ALL TABLE b UNION ALL TABLE c",
        table("a", 5)
    );
    let mut rig =
        Rig::new(&sql, json!({"onGap": "Resnapshot", "sink": {"kafka": {"topics": {"partitions": 3}}}})).await;
    let topic = rig.manifest.topic("public.a");
    rig.edit(json!({"tables": [{"name": "a", "topic": topic}, {"name": "b", "topic": topic}]}));
    rig.start();
    rig.settle().await;
    let other = Manifest::new(&rig.db, &rig.kafka, &[]).spec(json!({"tables": [{"name": "c", "topic": topic}]}));
    let _other = other.run();
    rig.gives("a", "everything").await;

    // One row moves to the other pipeline's table.
    lose_slot(&mut rig).await;
    rig.db.execute("DELETE FROM a WHERE id <= 2; INSERT INTO c VALUES (2, 'moved'); DELETE FROM b WHERE id = 11").await;
    rig.topic("a").wait_until("the move", |records| count(records, "c") == 1).await;
    rig.start();
    rig.notice("GapResnapshot", "").await;
    rig.settle().await;
    let mut shared = rig.topic("a");
    assert_eq!(count(shared.wait_until_equals(&rig.db, "everything").await, "d"), 2);
    rig.assert_verified(&["a", "b"]).await;

    // The topic is `a`'s by default too, and still not its alone.
    rig.edit(json!({"tables": [{"name": "a"}]}));
    rig.request("a");
    rig.settle().await;
    assert_eq!(count(shared.wait_until_equals(&rig.db, "everything").await, "d"), 2);
}

#[tokio::test]
async fn keys_that_come_back_during_recovery_stay_and_a_keyless_table_starts_afresh() {
    let sql = table("t", 20_000)
        + "CREATE TABLE bare AS SELECT generate_series(1, 5) n; ALTER TABLE bare REPLICA IDENTITY FULL";
    let mut rig = Rig::new(&sql, json!({"onGap": "Resnapshot"})).await;
    rig.start();
    rig.settle().await;
    lose_slot(&mut rig).await;
    rig.db.execute("DELETE FROM t WHERE id <= 2000; DELETE FROM bare WHERE n = 1").await;
    let mut id = 0;
    let writer = Writer::start(&rig.db, move |_| {
        id += 1;
        format!("INSERT INTO t VALUES ({}, 'back') ON CONFLICT DO NOTHING", id % 1500)
    })
    .await;
    rig.limit_rate(Some(300));
    rig.start();
    rig.progress("t", |progress| progress.rows > 0).await;
    rig.limit_rate(None);
    rig.start();
    rig.settle().await;
    writer.stop().await;
    rig.equals("t").await;
    rig.equals("bare").await;
}
