use serde_json::json;
use tailrace_control::{Problem, Reason};
use tailrace_e2e::*;

use super::subject::{Subject, TABLE, assert_nothing_is_left};

async fn waits(subject: &mut Subject, reason: Reason, blocker: &str) -> Problem {
    eventually("the blocker to be named", async || match subject.pass().await.1 {
        Some(problem) if problem.reason == reason && problem.message.contains(blocker) => Ok(problem),
        other => anyhow::bail!("{other:?}"),
    })
    .await
}

#[tokio::test]
async fn slot_creation_names_the_open_writer_and_leaves_no_orphan() {
    let server = Postgres::start().await;
    let db = server.db();
    db.execute(TABLE).await;
    let mut running = Subject::new(&db, json!({}));
    running.provision().await;
    let writer = db.connect().await;
    writer.batch_execute("SET application_name = batch; BEGIN; INSERT INTO t VALUES (2, 'private')").await.unwrap();
    let pid: i32 = writer.query_one("SELECT pg_backend_pid()", &[]).await.unwrap().get(0);

    let mut deleted = Subject::new(&db, json!({}));
    let problem = waits(&mut deleted, Reason::SlotCreationBlocked, &format!("pg_terminate_backend({pid})")).await;
    assert!(problem.message.contains("application batch") && !problem.message.contains("private"), "{problem}");
    assert_eq!(running.provision().await, [""; 0]);
    deleted.delete().await;
    running.delete().await;
    assert_nothing_is_left(&db).await;

    writer.batch_execute("PREPARE TRANSACTION 'two phases'").await.unwrap();
    let mut patient = Subject::new(&db, json!({}));
    waits(&mut patient, Reason::SlotCreationBlocked, "ROLLBACK PREPARED 'two phases'").await;
    patient.edit(json!({"wal": {"cap": "16Mi"}}));
    db.execute("SELECT pg_logical_emit_message(true, 'x', repeat('x', 20000000))").await;
    let (changes, _) = patient.pass().await;
    assert!(changes[0].summary.contains("has reached its cap"), "{changes:?}");
    assert_eq!(db.value("SELECT pg_current_wal_lsn() - restart_lsn < 1e6 FROM pg_replication_slots").await, "t");

    db.execute("COMMIT PREPARED 'two phases'").await;
    patient.provision().await;
    patient.delete().await;
    assert_nothing_is_left(&db).await;
}

#[tokio::test]
async fn ddl_gives_way_to_a_lock_and_names_its_holder() {
    let server = Postgres::start().await;
    let db = server.db();
    db.execute(TABLE).await;
    let reader = db.connect().await;
    reader.batch_execute("SET application_name = report; BEGIN; SELECT FROM t").await.unwrap();
    let mut subject = Subject::new(&db, json!({"tables": [{"name": "t", "replicaIdentity": "Full"}]}));
    waits(&mut subject, Reason::DatabaseBusy, "application report").await;
    assert_eq!(db.value("SELECT count(*) FROM pg_locks WHERE NOT granted").await, "0");
    db.execute("UPDATE t SET v = 'b'").await;
    reader.batch_execute("COMMIT").await.unwrap();
    subject.provision().await;
}
