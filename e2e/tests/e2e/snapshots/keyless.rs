//! Tables without a key, which are read under one snapshot.

use rand::RngExt;
use serde_json::json;

use super::{
    rig::{Rig, count},
    writer::Writer,
};

#[tokio::test]
async fn a_read_yields_to_a_migration_starts_again_after_a_kill_and_ends_equal() {
    // More than the sockets hold, so that the read keeps its lock.
    let sql = "CREATE TABLE t (n int, v int, pad text); CREATE INDEX ON t (n);
        INSERT INTO t SELECT n / 2, 0, repeat('x', 1900) FROM generate_series(1, 8000) n";
    let mut rig = Rig::new(sql, json!({"tables": [{"name": "t", "replicaIdentity": "Full"}]})).await;
    rig.limit_rate(Some(20));
    rig.start();
    rig.progress("t", |progress| progress.rows > 0).await;
    let writer = Writer::start(&rig.db, |random| {
        let [a, b, c] = [0; 3].map(|_| random.random_range(0..4000));
        format!("UPDATE t SET v = v + 1 WHERE n = {a}; DELETE FROM t WHERE n = {b}; INSERT INTO t VALUES ({c}, 0)")
    })
    .await;
    let reading = "SELECT count(*) = 1 FROM pg_locks JOIN pg_stat_activity USING (pid)
        WHERE relation = 't'::regclass AND datname = current_database() AND application_name = 'tailrace-reader'";
    rig.db.wait_until(reading).await;
    // At this rate the read would take minutes.
    rig.db.execute("SET lock_timeout = '60s'; ALTER TABLE t ALTER v SET DEFAULT 7").await;
    rig.topic("t").wait_until("the read to start again", |records| count(records, "t") == 1).await;

    rig.limit_rate(None);
    rig.start();
    rig.settle().await;
    rig.assert_verified(&["t"]).await;
    writer.stop().await;
    rig.settle().await;
    assert_eq!(count(&rig.equals("t").await, "t"), 2);
}
