//! DDL in the middle of a read.

use serde_json::json;

use super::rig::{Rig, table};

#[tokio::test]
async fn each_table_ends_equal_and_no_migration_waits_for_more_than_a_chunk() {
    let migrations = [
        ("added", "ALTER TABLE added ADD w int"),
        ("defaulted", "ALTER TABLE defaulted ADD w int DEFAULT 7"),
        ("dropped", "ALTER TABLE dropped DROP v"),
        ("retyped", "ALTER TABLE retyped ALTER id TYPE int8 USING id + 100"),
        ("truncated", "TRUNCATE truncated; INSERT INTO truncated SELECT generate_series(2000, 2500)"),
        ("vacuumed", "VACUUM FULL vacuumed"),
    ];
    let sql = String::from_iter(migrations.map(|(name, _)| table(name, 3000)));
    let mut rig = Rig::new(&sql, json!({"snapshot": {"parallelism": 6, "maxRowsPerSecond": 300}})).await;
    rig.start();
    for (name, _) in migrations {
        rig.progress(name, |progress| progress.rows > 0).await;
    }
    // The rewrite moves unread rows to pages that have been read.
    rig.db.execute("DELETE FROM vacuumed WHERE id < 1000; SET lock_timeout = '20s'").await;
    for (name, migration) in migrations {
        rig.db.execute(migration).await;
        rig.progress(name, |progress| progress.fraction < 1.0).await;
    }
    rig.notice("BackfillStarted", "public.retyped").await;
    rig.limit_rate(None);
    rig.start();
    rig.settle().await;
    for (name, _) in migrations {
        rig.equals(name).await;
    }
    rig.assert_verified(&migrations.map(|(name, _)| name)).await;
}
