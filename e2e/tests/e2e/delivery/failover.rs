//! A standby is promoted, or the server is upgraded.

use tailrace_e2e::*;
use tailrace_spec::runtime::{Reason, State};

use super::rig::{Rig, Run};

#[tokio::test]
async fn a_standby_that_forked_before_the_checkpoint_is_a_gap() {
    let mut rig = Rig::new().await;
    let (service, replication) = (rig.database_link(), rig.db.proxy());
    let mut run = rig.deliver_first_row().await;
    let standby = rig.server.standby_with(&replication.address(), &[]).await;
    standby.catch_up_with(&rig.server).await;
    replication.cut();
    rig.insert(2, 101).await;
    run.catch_up(&rig.db).await;

    standby.promote().await;
    standby.db().execute("INSERT INTO t SELECT generate_series(1001, 2000)").await;
    service.retarget(&standby.address());
    rig.move_to(standby);
    let ids = rig.halts_until_accepted(run, &["was promoted or restored at"]).await;
    assert_eq!(ids, Vec::from_iter((1..=101).chain([9999])));
}

#[tokio::test]
async fn a_synchronized_slot_carries_the_stream_over_a_promotion() {
    let primary = Postgres::builder().version(stack::postgres_version().max(17)).start().await;
    primary.db().execute("SELECT pg_create_physical_replication_slot('standby')").await;
    let settings = [
        ("primary_slot_name", "standby"),
        ("hot_standby_feedback", "on"),
        ("sync_replication_slots", "on"),
        ("wal_receiver_status_interval", "1s"),
    ];
    let replication = primary.db().proxy();
    let mut rig = Rig::on(primary, Kafka::shared()).await;
    let service = rig.database_link();
    let mut run = rig.deliver_first_row().await;
    let standby = rig.server.standby_with(&replication.address(), &settings).await;
    rig.server.set("synchronized_standby_slots", "standby").await;
    eventually("the slot to be synchronized", async || {
        rig.db.execute("SELECT pg_current_xact_id(), pg_log_standby_snapshot()").await;
        let ready = standby.db().column("SELECT 1 FROM pg_replication_slots WHERE synced AND NOT temporary").await;
        anyhow::ensure!(!ready.is_empty(), "not yet");
        Ok(())
    })
    .await;
    rig.insert(2, 100).await;
    run.catch_up(&rig.db).await;

    // The standby never gets these, and so neither does Kafka.
    replication.cut();
    rig.db.wait_until("SELECT NOT active FROM pg_replication_slots WHERE slot_name = 'standby'").await;
    rig.insert(101, 200).await;
    rig.server.crash().await;
    // Until its promotion, the server behind the address is a standby.
    service.retarget(&standby.address());
    run.wait_for_problem(Reason::SourceUnavailable, "is a standby").await;
    standby.promote().await;
    rig.move_to(standby);
    rig.insert(201, 300).await;
    rig.assert_delivered(200).await;
}

/// A drained pipeline, whose server has been upgraded to the newest version. The slot survives from 17 on.
async fn upgraded(from: u32) -> (Rig, Proxy) {
    let server = |version| Postgres::builder().version(version).hba("local all all trust");
    let (old, mut new) = tokio::join!(server(from).start(), server(18).create());
    let mut rig = Rig::on(old, Kafka::shared()).await;
    let service = rig.database_link();
    rig.deliver_first_row().await.stop().await;
    rig.insert(2, 2).await;
    rig.manifest.tailrace(&["run", "--drain"]).await.success();
    rig.assert_delivered(2).await;
    rig.server.stop().await;

    let mut upgrade = new.program("pg_upgrade");
    upgrade.arg("--old-bindir").arg(stack::cached(&format!("postgres-{from}/bin")));
    upgrade.arg("--old-datadir").arg(rig.server.data_dir()).arg("--new-datadir").arg(new.data_dir());
    upgrade.args(["--username", "postgres", "--no-sync"]);
    output(upgrade).await.success();
    new.resume().await;
    service.retarget(&new.address());
    rig.move_to(new);
    (rig, service)
}

#[tokio::test]
async fn a_drained_pipeline_resumes_after_pg_upgrade() {
    let (mut rig, _service) = upgraded(stack::postgres_version().min(17)).await;
    // It stays drained until it is told otherwise.
    rig.manifest.tailrace(&["run"]).await.success();
    let mut run = Run::start(&rig.manifest, &["--resume"]);
    let report = run.wait_until("streaming", |report| report.state == State::Streaming).await;
    assert_eq!(Vec::from_iter(report.notices.iter().map(|it| &it.reason)), ["ResumedAfterUpgrade"]);
    rig.insert(3, 3).await;
    rig.assert_delivered(3).await;
    run.stop().await;
    rig.insert(4, 4).await;
    let _run = rig.run().await;
    rig.assert_delivered(4).await;
}

#[tokio::test]
async fn writes_between_an_upgrade_that_lost_the_slot_and_the_resume_are_a_gap() {
    let (rig, _service) = upgraded(stack::postgres_version().min(16)).await;
    rig.insert(3, 3).await;
    Run::start(&rig.manifest, &["--resume"]).halts(Reason::GapDetected, &["another PostgreSQL cluster"]).await;
}
