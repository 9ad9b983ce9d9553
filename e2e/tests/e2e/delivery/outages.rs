//! Kafka, PostgreSQL or the network goes away and comes back.

use std::time::Duration;

use serde_json::json;
use tailrace_e2e::*;
use tailrace_spec::runtime::{Lsn, Reason};

use super::rig::{Rig, Run};

/// Inserts a row, and gives a position that the slot passes only with that commit.
async fn insert_undeliverable(db: &Database, table: &str, id: u32) -> Lsn {
    db.value(&format!("INSERT INTO {table} VALUES ({id}); SELECT pg_current_wal_insert_lsn()")).await.parse().unwrap()
}

/// Gives the workers several keepalives and status updates in which to confirm too much.
async fn assert_slots_stay_before(db: &Database, lsn: Lsn) {
    for _ in 0..8 {
        db.execute("SELECT pg_current_xact_id()").await;
        tokio::time::sleep(Duration::from_millis(500)).await;
        let stayed = format!("SELECT bool_and(confirmed_flush_lsn <= '{lsn}') FROM pg_replication_slots");
        assert_eq!(db.value(&stayed).await, "t");
    }
}

#[tokio::test]
async fn the_slot_never_passes_a_commit_whose_broker_is_paused() {
    let (server, mut kafka) = tokio::join!(Postgres::start(), Kafka::builder().brokers(2).start());
    let db = server.db();
    db.execute("CREATE TABLE near (id int PRIMARY KEY); CREATE TABLE far (id int PRIMARY KEY)").await;
    let (mut manifests, mut runs) = (Vec::new(), Vec::new());
    for delivery in ["ExactlyOnce", "AtLeastOnce"] {
        let spec = json!({"heartbeat": {"interval": "1s"}, "sink": {"kafka": {"delivery": delivery}}});
        let manifest = Manifest::new(&db, &kafka, &["near", "far"]).spec(spec);
        for (topic, broker) in [("tailrace-checkpoint", 1), ("public.near", 1), ("public.far", 2)] {
            kafka.create_topic_on(&manifest.topic(topic), &[broker]).await;
        }
        runs.push(Run::streaming(&manifest, &[]).await);
        manifests.push(manifest);
    }

    kafka.pause(2);
    let undelivered = insert_undeliverable(&db, "far", 1).await;
    db.execute("INSERT INTO near VALUES (1)").await;
    db.execute("INSERT INTO near VALUES (2)").await;
    assert_slots_stay_before(&db, undelivered).await;
    drop(runs);
    kafka.unpause(2);
    for (manifest, exactly_once) in manifests.iter().zip([true, false]) {
        let _run = Run::streaming(manifest, &[]).await;
        for table in ["near", "far"] {
            let mut topic = kafka.topic(&manifest.topic(&format!("public.{table}")));
            topic.wait_until_equals(&db, table).await;
            exactly_once.then(|| topic.assert_exactly_once());
        }
    }
}

#[tokio::test]
async fn the_slot_stays_put_while_kafka_is_down() {
    let mut rig = Rig::new().await;
    let link = rig.kafka_link();
    let mut run = rig.run().await;
    link.cut();
    let undelivered = insert_undeliverable(&rig.db, "t", 1).await;
    assert_slots_stay_before(&rig.db, undelivered).await;
    run.wait_for_problem(Reason::SinkUnavailable, &link.address()).await;
    run.process.kill();

    let mut run = rig.start();
    run.wait_for_problem(Reason::SinkUnavailable, &link.address()).await;
    assert!(rig.slot_position().await <= undelivered);
    link.restore();
    rig.assert_delivered(1).await;

    link.cut();
    let undelivered = insert_undeliverable(&rig.db, "t", 2).await;
    run.stop().await;
    assert!(rig.slot_position().await <= undelivered);
    link.restore();
    let _run = rig.run().await;
    rig.assert_delivered(2).await;
}

#[tokio::test]
async fn huge_transactions_pass_in_bounded_memory_and_on_one_connection() {
    let (rows, pause) = size((100_000, 8), (5_000_000, 30));
    let server = Postgres::builder().setting("wal_sender_timeout", "5s").start().await;
    let mut rig = Rig::on(server, Kafka::shared()).await;
    rig.insert(1, rows).await;
    rig.spec(json!({"snapshot": {"mode": "Never"}, "format": {"tombstones": false}}));
    let link = rig.kafka_link();
    let mut run = rig.run().await;

    rig.db.execute(&format!("CREATE TABLE uncaptured AS SELECT generate_series(1, {rows})")).await;
    // Looking a topic up for the first time has less patience than writing to it.
    rig.db.execute("UPDATE t SET v = NULL WHERE id = 1").await;
    run.catch_up(&rig.db).await;
    link.black_hole();
    rig.db.execute("DELETE FROM t").await;
    tokio::time::sleep(Duration::from_secs(pause)).await;
    link.restore();
    run.catch_up(&rig.db).await;
    assert_eq!((run.report().await.unwrap().events, run.restarts().await), (u64::from(rows) + 1, 0));

    let status = std::fs::read_to_string(format!("/proc/{}/status", run.process.pid())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).unwrap();
    assert!(peak.trim().parse::<u32>().unwrap() < 128 << 10, "{peak} kB");
}

#[tokio::test]
async fn a_backlog_of_small_transactions_over_tls_takes_few_commits_to_a_slow_broker() {
    let mut rig = Rig::new().await;
    let link = rig.kafka_link();
    rig.run().await.stop().await;
    rig.db.execute("DO $$ BEGIN FOR n IN 1..5000 LOOP INSERT INTO t VALUES (n); COMMIT; END LOOP; END $$").await;
    link.delay(Duration::from_millis(20));
    let mut run = rig.start();
    run.catch_up(&rig.db).await;
    let commits = run.counter("commits").await;
    assert!(commits < 100, "{commits}");
}

#[tokio::test]
async fn postgresql_shuts_down_under_a_worker_whether_or_not_kafka_is_up() {
    // With no timeout, a server that waited for the worker would never stop.
    let server = Postgres::builder().setting("wal_sender_timeout", "0").start().await;
    let mut rig = Rig::on(server, Kafka::shared()).await;
    let link = rig.kafka_link();
    let mut run = rig.run().await;
    rig.insert(1, 1).await;
    rig.server.stop().await;
    run.wait_for_problem(Reason::SourceUnavailable, "PostgreSQL").await;
    rig.server.resume().await;
    rig.assert_delivered(1).await;

    link.cut();
    let undelivered = insert_undeliverable(&rig.db, "t", 2).await;
    rig.server.stop().await;
    assert!(!rig.server.log().contains("replication timeout"), "{}", rig.server.log());
    rig.server.resume().await;
    assert!(rig.slot_position().await <= undelivered);
    link.restore();
    rig.assert_delivered(2).await;
}

#[tokio::test]
async fn a_connection_that_goes_silent_is_replaced() {
    let mut rig = Rig::new().await;
    let link = rig.database_link();
    let mut run = rig.run().await;
    link.silence_open_connections();
    let silenced = std::time::Instant::now();
    rig.insert(1, 1).await;
    rig.assert_delivered(1).await;
    println!("delivered after {:?}", silenced.elapsed());
    run.wait_for_streaming().await;
    assert!(run.process.log().contains("went silent"), "{}", run.process.log());
}
