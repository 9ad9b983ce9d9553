//! Every way in which changes can become undeliverable halts the pipeline until somebody answers.

use serde_json::json;
use tailrace_e2e::*;
use tailrace_spec::runtime::Reason;

use super::rig::{Rig, Run};

impl Rig {
    /// A running pipeline that has delivered row 1.
    pub async fn deliver_first_row(&mut self) -> Run {
        let mut run = self.run().await;
        self.insert(1, 1).await;
        run.catch_up(&self.db).await;
        run
    }

    /// Checks that `run` halts and that a restart does too. Then accepts the gap, and gives the ids up to a new row.
    pub async fn halts_until_accepted(&mut self, run: Run, words: &[&str]) -> Vec<u64> {
        run.halts(Reason::GapDetected, &[words, &["--accept-gap"]].concat()).await;
        self.start().halts(Reason::GapDetected, words).await;
        let accepted = Run::streaming(&self.manifest, &["--accept-gap"]).await;
        assert!(accepted.report().await.unwrap().notices.iter().any(|notice| notice.reason == "GapAccepted"));
        accepted.stop().await;

        self.insert(9999, 9999).await;
        let _run = self.run().await;
        let ids = self.ids_up_to(9999).await;
        self.topic.assert_exactly_once();
        ids
    }

    async fn after_first_row() -> Self {
        let mut rig = Self::new().await;
        rig.deliver_first_row().await.stop().await;
        rig
    }

    async fn drop_slot(&self) {
        self.db.execute(&format!("SELECT pg_drop_replication_slot('{}')", self.name)).await;
    }

    async fn slots(&self) -> Vec<String> {
        self.db.column("SELECT slot_name FROM pg_replication_slots").await
    }
}

#[tokio::test]
async fn a_slot_that_was_created_again_or_advanced() {
    for again in [true, false] {
        let mut rig = Rig::after_first_row().await;
        let (from, slot) = (rig.slot_position().await, rig.name.clone());
        rig.insert(2, 2).await;
        if again {
            rig.drop_slot().await;
            rig.db.execute(&format!("SELECT pg_create_logical_replication_slot('{slot}', 'pgoutput')")).await;
        } else {
            rig.db.execute(&format!("SELECT pg_replication_slot_advance('{slot}', pg_current_wal_lsn())")).await;
        }
        let range = [format!("from {from} "), format!("to {} ", rig.slot_position().await)];
        assert_eq!(rig.halts_until_accepted(rig.start(), &[&range[0], &range[1]]).await, [1, 9999]);
    }
}

#[tokio::test]
async fn a_dropped_slot_is_made_again_only_after_an_answer_and_with_kafka_up() {
    let mut rig = Rig::after_first_row().await;
    let link = rig.kafka_link();
    let from = format!("from {} ", rig.slot_position().await);
    rig.drop_slot().await;
    rig.insert(2, 2).await;
    rig.start().halts(Reason::GapDetected, &["no longer exists", &from]).await;
    assert_eq!(rig.slots().await, [""; 0]);

    link.cut();
    let mut run = Run::start(&rig.manifest, &["--accept-gap"]);
    run.wait_for_problem(Reason::SinkUnavailable, "").await;
    assert_eq!(rig.slots().await, [""; 0]);
    link.restore();
    run.wait_for_streaming().await;
    rig.insert(3, 3).await;
    assert_eq!(rig.ids_up_to(3).await, [1, 3]);

    // The flag answered one gap, and not the next.
    run.process.signal(Signal::Stop);
    rig.db.execute("SELECT pg_terminate_backend(active_pid, 60000) FROM pg_replication_slots").await;
    rig.drop_slot().await;
    run.process.signal(Signal::Cont);
    run.halts(Reason::GapDetected, &["no longer exists"]).await;
}

#[tokio::test]
async fn an_annotation_answers_one_gap() {
    let mut rig = Rig::after_first_row().await;
    rig.drop_slot().await;
    rig.manifest.pipeline["metadata"]["annotations"] = json!({"tailrace.dev/resume": "1 accept-gap"});
    rig.run().await.stop().await;
    rig.drop_slot().await;
    rig.start().halts(Reason::GapDetected, &["no longer exists"]).await;
}

#[tokio::test]
async fn a_slot_that_the_server_gave_up() {
    let server = Postgres::builder().setting("max_slot_wal_keep_size", "32MB").start().await;
    let mut rig = Rig::on(server, Kafka::shared()).await;
    rig.deliver_first_row().await.stop().await;
    rig.insert(2, 2).await;
    for _ in 0..size(5, 32) {
        rig.db
            .execute("SELECT pg_current_xact_id(); CREATE TABLE wal (); DROP TABLE wal; SELECT pg_switch_wal()")
            .await;
    }
    rig.db.wait_until("CHECKPOINT; SELECT wal_status = 'lost' FROM pg_replication_slots").await;
    assert_eq!(rig.halts_until_accepted(rig.start(), &["invalidated", "--resnapshot"]).await, [1, 9999]);
}

#[tokio::test]
async fn a_publication_that_was_dropped_and_created_again() {
    // PostgreSQL 18 only warns, where its predecessors end the stream.
    for version in std::collections::BTreeSet::from([17, stack::postgres_version()]) {
        let mut rig = Rig::on(Postgres::builder().version(version).start().await, Kafka::shared()).await;
        rig.db.execute("CREATE PUBLICATION p FOR TABLE t").await;
        rig.spec(json!({"publication": {"name": "p", "adopt": true}}));
        let run = rig.deliver_first_row().await;
        rig.db.execute("DROP PUBLICATION p").await;
        rig.insert(2, 2).await;
        rig.db.execute("CREATE PUBLICATION p FOR TABLE t").await;
        assert_eq!(rig.halts_until_accepted(run, &["Publication p was dropped"]).await, [1, 9999]);
    }
}

#[tokio::test]
async fn a_publication_that_went_by_another_name_for_a_moment() {
    let mut rig = Rig::after_first_row().await;
    rig.db.execute(&format!("ALTER PUBLICATION {} RENAME TO away", rig.name)).await;
    rig.insert(2, 2).await;
    rig.db.execute(&format!("ALTER PUBLICATION away RENAME TO {}", rig.name)).await;
    assert_eq!(rig.halts_until_accepted(rig.start(), &["altered by somebody else"]).await, [1, 9999]);
}

#[tokio::test]
async fn a_publication_that_was_narrowed_for_a_moment() {
    let mut narrowings = vec![
        ("DROP TABLE t", "ADD TABLE t"),
        ("SET (publish = 'update')", "SET (publish = 'insert, update, delete, truncate')"),
    ];
    narrowings.extend((stack::postgres_version() >= 15).then_some(("SET TABLE t WHERE (id < 0)", "SET TABLE t")));
    for (narrow, widen) in narrowings {
        let mut rig = Rig::new().await;
        let (run, alter) = (rig.deliver_first_row().await, format!("ALTER PUBLICATION {}", rig.name));
        let steps = [&format!("{alter} {narrow}"), "INSERT INTO t VALUES (2)", &format!("{alter} {widen}")];
        rig.db.execute(&steps.map(|step| format!("BEGIN; {step}; COMMIT;")).concat()).await;
        assert_eq!(rig.halts_until_accepted(run, &["may be missing for public.t"]).await, [1, 9999], "{narrow}");
    }
}

#[tokio::test]
async fn a_table_that_was_replaced() {
    let mut rig = Rig::new().await;
    let run = rig.deliver_first_row().await;
    rig.db
        .execute(
            "CREATE TABLE new (LIKE t INCLUDING ALL); INSERT INTO new VALUES (2);
            ALTER TABLE t RENAME TO old; ALTER TABLE new RENAME TO t",
        )
        .await;
    rig.halts_until_accepted(run, &["public.t", "replaced"]).await;
    let _run = rig.run().await;
    rig.topic.wait_until_equals(&rig.db, "t").await;
}

#[tokio::test]
async fn a_checkpoint_that_vanished() {
    let mut rig = Rig::after_first_row().await;
    rig.kafka.delete_topic(&rig.manifest.topic("tailrace-checkpoint")).await;
    rig.insert(2, 2).await;
    assert_eq!(rig.halts_until_accepted(rig.start(), &["has vanished"]).await, [1, 2, 9999]);
}

#[tokio::test]
async fn a_pipeline_that_was_deleted_and_applied_again() {
    let mut rig = Rig::after_first_row().await;
    rig.manifest.tailrace(&["cleanup"]).await.success();
    rig.insert(2, 2).await;
    assert_eq!(rig.halts_until_accepted(rig.start(), &["cannot be delivered"]).await, [1, 9999]);
}

#[tokio::test]
async fn a_checkpoint_of_another_pipeline_or_release_is_left_alone() {
    let mut rig = Rig::new().await;
    let run = rig.deliver_first_row().await;
    let mut other = rig.manifest.clone();
    other.pipeline["metadata"]["name"] = json!("other");
    Run::start(&other, &[]).halts(Reason::CheckpointConflict, &[rig.manifest.name()]).await;
    rig.insert(2, 2).await;
    rig.assert_delivered(2).await;
    assert_eq!(run.restarts().await, 0);

    run.stop().await;
    rig.kafka.produce(&rig.manifest.topic("tailrace-checkpoint"), Some(b"base"), Some(br#"{"format":2}"#)).await;
    Run::start(&rig.manifest, &["--accept-gap"]).halts(Reason::CheckpointUnreadable, &["format 2"]).await;
}
