//! The worker meets a server that is not the one that it read from.

use serde_json::json;
use tailrace_e2e::*;
use tailrace_spec::runtime::Reason;

use super::rig::{Rig, Run};

#[tokio::test]
async fn another_cluster_halts_whatever_the_policy() {
    let mut rig = Rig::new().await;
    rig.spec(json!({"onGap": "Resnapshot"}));
    let link = rig.database_link();
    rig.deliver_first_row().await.stop().await;
    // Servers of one version share their system identifier.
    let other = Postgres::builder().version(if rig.server.version() == 17 { 18 } else { 17 }).start().await;
    link.retarget(&other.address());
    rig.move_to(other);
    rig.db.execute("CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (2)").await;
    assert_eq!(rig.halts_until_accepted(rig.start(), &["another PostgreSQL cluster"]).await, [1, 9999]);
}

#[tokio::test]
async fn a_restored_copy_is_told_from_a_crash_even_with_its_slot_and_more_wal() {
    let mut rig = Rig::new().await;
    let link = rig.database_link();
    rig.deliver_first_row().await.stop().await;
    // Before PostgreSQL 17 the slot on disk may be further back, and the copy would send the first row again.
    let save = "SELECT pg_replication_slot_advance(slot_name, confirmed_flush_lsn) FROM pg_replication_slots";
    rig.db.wait_until("SELECT NOT active FROM pg_replication_slots").await;
    rig.db.execute(&format!("{save}; CHECKPOINT")).await;
    let mut copy = rig.server.disk_snapshot().await;

    let mut run = rig.run().await;
    rig.insert(2, 100).await;
    run.catch_up(&rig.db).await;
    rig.server.crash().await;
    rig.server.resume().await;
    rig.insert(101, 101).await;
    rig.assert_delivered(101).await;
    run.stop().await;

    copy.resume().await;
    link.retarget(&copy.address());
    rig.move_to(copy);
    rig.insert(1001, 3000).await;
    let ids = rig.halts_until_accepted(rig.start(), &["restored backup"]).await;
    assert_eq!(ids, Vec::from_iter((1..=101).chain(1001..=3000).chain([9999])));
}

#[tokio::test]
async fn a_staging_clone_does_not_disturb_production() {
    let mut rig = Rig::new().await;
    rig.spec(json!({"onGap": "Resnapshot"}));
    rig.deliver_first_row().await.stop().await;
    let without_slot = rig.server.backup().await;
    // The first has the slot, and all that production has delivered.
    let mut clones = [rig.server.disk_snapshot().await, without_slot];
    let mut production = rig.run().await;
    let mut staging = Vec::new();
    for clone in &mut clones {
        clone.resume().await;
        clone.db().execute("CREATE TABLE wal AS SELECT generate_series(1, 20000); INSERT INTO t VALUES (666)").await;
        staging.push(rig.manifest.clone().database_url(&clone.db().url()));
    }

    let advice = ["topicPrefix of its own"];
    Run::start(&staging[0], &[]).halts(Reason::CheckpointConflict, &advice).await;
    Run::start(&staging[1], &[]).halts(Reason::GapDetected, &advice).await;
    Run::start(&staging[1], &["--accept-gap"]).halts(Reason::CheckpointConflict, &advice).await;
    rig.insert(2, 2).await;
    production.catch_up(&rig.db).await;
    Run::start(&staging[0], &[]).halts(Reason::GapDetected, &advice).await;

    rig.assert_delivered(2).await;
    assert_eq!(production.restarts().await, 0);
    assert_eq!(clones[1].db().value("SELECT count(*) FROM pg_replication_slots").await, "0");
}

#[tokio::test]
async fn the_same_data_at_another_address_is_no_gap() {
    let mut rig = Rig::new().await;
    rig.deliver_first_row().await.stop().await;
    rig.insert(2, 2).await;
    let mut moved = rig.server.disk_snapshot().await;
    moved.resume().await;
    rig.move_to(moved);
    rig.manifest = rig.manifest.clone().database_url(&rig.db.url());
    let _run = rig.run().await;
    rig.assert_delivered(2).await;
}
