//! Transactions that the stream and a snapshot do not see at the same time.

use serde_json::json;
use tailrace_e2e::*;

use super::rig::{Rig, count, table};

#[tokio::test]
async fn a_row_arrives_whose_transaction_was_open_when_its_table_was_added() {
    let mut rig = Rig::new(&(table("t", 10) + &table("u", 10)), json!({"tables": [{"name": "t"}]})).await;
    rig.start();
    rig.settle().await;
    let writer = rig.db.connect().await;
    writer.batch_execute("BEGIN; INSERT INTO u VALUES (0, 'open')").await.unwrap();
    rig.edit(json!({"tables": [{"name": "t"}, {"name": "u"}]}));
    rig.start();
    rig.progress("u", |progress| progress.waiting_for.as_ref().is_some_and(|it| it.contains("open transaction"))).await;
    rig.db.execute("INSERT INTO t VALUES (0, 'meanwhile')").await;
    rig.equals("t").await;
    writer.batch_execute("COMMIT").await.unwrap();
    rig.equals("u").await;
}

#[tokio::test]
async fn a_commit_that_is_streamed_before_it_is_visible_is_not_undone() {
    const HANGING: &str = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
    for epoch in ["0", "1"] {
        let builder = Postgres::builder().setting("synchronous_standby_names", "absent");
        let mut server = builder.setting("synchronous_commit", "local").create().await;
        let mut reset = server.program("pg_resetwal");
        reset.args(["-e", epoch]).arg(server.data_dir());
        output(reset).await.success();
        server.resume().await;
        let mut rig = Rig::on(server.db(), &table("t", 2000), json!({"snapshot": {"mode": "Never"}})).await;
        let hang = async |rig: &Rig, id: i32, updates: usize| {
            let (session, update) = (rig.db.connect().await, format!("UPDATE t SET v = 'new' WHERE id = {id}"));
            session.batch_execute("SET synchronous_commit = on").await.unwrap();
            tokio::spawn(async move { session.batch_execute(&update).await });
            rig.db.wait_until(&format!("SELECT count(*) = 1 {HANGING}")).await;
            rig.topic("t").wait_until("the update", |records| count(records, "u") == updates).await;
        };
        rig.start();
        rig.settle().await;

        // It was streamed before the read began, by another process.
        hang(&rig, 1, 1).await;
        rig.limit_rate(Some(300));
        rig.request("t");
        rig.progress("t", |progress| progress.waiting_for.is_some()).await;
        rig.db.execute(&format!("SELECT pg_cancel_backend(pid) {HANGING}")).await;

        // It is streamed during the read, and hangs beyond its end.
        rig.progress("t", |progress| progress.rows > 0).await;
        hang(&rig, 2000, 2).await;
        rig.settle().await;
        rig.db.execute(&format!("SELECT pg_cancel_backend(pid) {HANGING}")).await;
        rig.db.wait_until("SELECT count(*) = 2 FROM t WHERE v = 'new'").await;
        assert_eq!(count(&rig.equals("t").await, "r"), 1999);
    }
}
