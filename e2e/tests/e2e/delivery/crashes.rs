//! The worker stops, dies or freezes, and another goes on.

use std::collections::HashSet;

use serde_json::json;
use tailrace_e2e::*;
use tailrace_spec::runtime::Reason;

use super::rig::{Rig, flushed};

#[tokio::test]
async fn a_worker_killed_inside_a_copy_resumes_at_the_next_row() {
    const ROWS: usize = 100_000;
    let mut rig = Rig::new().await;
    let link = rig.kafka_link();
    let mut run = rig.run().await;
    // Slow enough for the transaction to be split.
    link.delay(std::time::Duration::from_millis(400));
    rig.db.execute(&format!("COPY t (id) FROM PROGRAM 'seq {ROWS}'")).await;
    run.wait_until("a part of the rows", |report| report.events > 0).await;
    run.process.kill();
    link.disconnect();
    link.restore();
    assert!(rig.topic.wait_for(1).await.len() < ROWS);

    let mut run = rig.run().await;
    run.catch_up(&rig.db).await;
    let records = rig.topic.wait_for(ROWS).await;
    assert_eq!((records.len(), HashSet::<_>::from_iter(records.iter().map(|it| &it.key)).len()), (ROWS, ROWS));
    rig.topic.assert_exactly_once();
}

#[tokio::test]
async fn no_row_is_skipped_at_a_restart_even_if_it_was_written_before_the_checkpoint() {
    let (mut rig, rounds) = (Rig::new().await, size(5, 50));
    for round in 0..rounds {
        let mut run = rig.run().await;
        rig.insert(2 * round, 2 * round).await;
        run.catch_up(&rig.db).await;
        run.stop().await;
        rig.insert(2 * round + 1, 2 * round + 1).await;
    }

    let (mut run, early) = (rig.run().await, rig.db.connect().await);
    early.batch_execute("BEGIN; INSERT INTO t VALUES (1000)").await.unwrap();
    rig.insert(1001, 1001).await;
    run.catch_up(&rig.db).await;
    run.stop().await;
    early.batch_execute("COMMIT").await.unwrap();
    let _run = rig.run().await;
    rig.assert_delivered(2 * rounds as usize + 2).await;
}

#[tokio::test]
async fn a_clean_stop_under_load_confirms_what_it_delivered_and_aborts_nothing() {
    for delivery in ["ExactlyOnce", "AtLeastOnce"] {
        let mut rig = Rig::new().await;
        rig.spec(json!({"sink": {"kafka": {"delivery": delivery}}}));
        let mut run = rig.run().await;
        for round in 0..3 {
            let load = format!(
                "DO $$ BEGIN FOR n IN {round}000..{round}999 LOOP INSERT INTO t VALUES (n); COMMIT; END LOOP; END $$"
            );
            let stop = async {
                let delivered = run.wait_until("some rows", |report| report.events > 0).await.confirmed;
                run.stop().await;
                delivered
            };
            let ((), delivered) = tokio::join!(rig.db.execute(&load), stop);
            assert!(Some(rig.slot_position().await) >= delivered);
            run = rig.run().await;
        }
        rig.assert_delivered(3000).await;
        assert_eq!(rig.kafka.uncommitted_topic(&rig.manifest.topic("public.t")).read().await.len(), 3000);
    }
}

#[tokio::test]
async fn at_least_once_repeats_events_under_the_same_positions_and_loses_none() {
    let mut rig = Rig::new().await;
    rig.spec(json!({"sink": {"kafka": {"delivery": "AtLeastOnce"}}}));
    let pair = rig.manifest.clone().spec(json!({"worker": {"replicas": 2}}));
    assert!(pair.tailrace(&["run"]).await.failure().contains("AtLeastOnce"));

    let link = rig.kafka_link();
    let mut run = rig.run().await;
    // The rows reach the broker, and the checkpoint waits for an acknowledgement that comes too late.
    rig.insert(1, 1).await;
    run.catch_up(&rig.db).await;
    link.delay(std::time::Duration::from_secs(2));
    rig.insert(2, 100).await;
    rig.topic.wait_for(2).await;
    run.process.kill();
    link.disconnect();
    link.restore();

    rig.run().await.catch_up(&rig.db).await;
    let records = rig.topic.wait_until_equals(&rig.db, "t").await;
    let distinct = HashSet::<_>::from_iter(records.iter().map(|record| (&record.key, record.position())));
    assert!(records.len() > 100 && distinct.len() == 100, "{} records, {} distinct", records.len(), distinct.len());
}

#[tokio::test]
async fn the_standby_takes_over_and_a_thawed_worker_writes_nothing() {
    let server = Postgres::builder().setting("wal_sender_timeout", "5s").start().await;
    let mut rig = Rig::on(server, Kafka::shared()).await;
    let mut killed = rig.run().await;
    let mut frozen = rig.start();
    frozen.wait_for_problem(Reason::SlotInUse, &rig.name).await;
    rig.insert(1, 10).await;
    killed.catch_up(&rig.db).await;
    assert_eq!(frozen.report().await.unwrap().events, 0);
    killed.process.kill();
    rig.insert(11, 20).await;
    frozen.catch_up(&rig.db).await;

    let mut standby = rig.start();
    standby.wait_for_problem(Reason::SlotInUse, &rig.name).await;
    frozen.process.signal(Signal::Stop);
    // These wait in the frozen worker's socket, for it to send when it thaws.
    rig.insert(21, 30).await;
    let sent = format!("SELECT bool_or(sent_lsn >= '{}') FROM pg_stat_replication", flushed(&rig.db).await);
    rig.db.wait_until(&sent).await;
    standby.catch_up(&rig.db).await;

    frozen.process.signal(Signal::Cont);
    frozen.wait_for_problem(Reason::SlotInUse, &rig.name).await;
    rig.insert(31, 40).await;
    rig.assert_delivered(40).await;
    assert_eq!(rig.kafka.uncommitted_topic(&rig.manifest.topic("public.t")).read().await.len(), 40);
    assert_eq!((frozen.report().await.unwrap().events, standby.restarts().await), (10, 0));
}
