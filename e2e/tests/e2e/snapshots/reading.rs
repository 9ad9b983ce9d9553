//! Which rows and columns a read gives, and how fast.

use rand::RngExt;
use serde_json::json;
use tailrace_e2e::*;

use super::{
    rig::{Rig, count, table},
    writer::Writer,
};

#[tokio::test]
async fn the_rate_is_limited_and_progress_shows_in_status_and_metrics() {
    let mut rig = Rig::new(&table("t", 20_000), json!({"snapshot": {"maxRowsPerSecond": 1000}})).await;
    let started = std::time::Instant::now();
    rig.start();
    let progress = rig.progress("t", |progress| progress.rows > 1500 && progress.seconds_left.is_some()).await;
    assert!(progress.rows as f64 <= 1000.0 * (started.elapsed().as_secs_f64() + 0.1), "{progress:?}");
    assert!((progress.fraction - progress.rows as f64 / 20_000.0).abs() < 0.02, "{progress:?}");
    assert!(progress.seconds_left > Some(0));
    let metrics = rig.get("metrics").await.unwrap();
    for name in ["rows", "progress_ratio", "remaining_seconds"] {
        let name = format!("tailrace_worker_snapshot_{name}{{");
        assert!(metrics.lines().any(|line| line.starts_with(&name) && line.contains("public.t")), "{metrics}");
    }
    rig.run().wait_for_log("Snapshotting").await;
    // The stream does not wait for the read.
    rig.db.execute("INSERT INTO t VALUES (0, 'new')").await;
    assert!(count(rig.topic("t").wait_until("the insert", |it| count(it, "c") == 1).await, "r") < 20_000);
}

#[tokio::test]
async fn never_reads_only_on_request_and_initial_only_ends_whole() {
    let mut rig = Rig::new(&table("t", 3000), json!({"snapshot": {"mode": "Never"}})).await;
    let once = Manifest::new(&rig.db, &rig.kafka, &["t"]).spec(json!({"snapshot": {"mode": "InitialOnly"}}));
    once.tailrace(&["run"]).await.success();
    rig.kafka.topic(&once.topic("public.t")).wait_until_equals(&rig.db, "t").await;
    assert_eq!(
        rig.db.value("SELECT count(*) FROM pg_replication_slots WHERE database = current_database()").await,
        "0"
    );

    rig.start();
    rig.settle().await;
    rig.db.execute("UPDATE t SET v = 'new' WHERE id = 1").await;
    rig.settle().await;
    assert_eq!(rig.records("t").await.len(), 1);
    rig.request("t");
    rig.equals("t").await;
}

#[tokio::test]
async fn a_read_has_the_rows_and_columns_of_the_stream_and_follows_a_new_filter() {
    let sql = "CREATE TABLE t (id int PRIMARY KEY, v text, secret text DEFAULT 's');
        INSERT INTO t SELECT n, 'old' FROM generate_series(1, 100) n;
        CREATE VIEW even AS SELECT id, v FROM t WHERE id % 2 = 0;
        CREATE VIEW high AS SELECT id, v FROM t WHERE id > 50";
    let spec = |filter| json!({"tables": [{"name": "t", "columns": ["id", "v"], "where": filter}]});
    let mut rig = Rig::new(sql, spec("id % 2 = 0")).await;
    rig.start();
    if stack::postgres_version() < 15 {
        return assert!(rig.run().wait().await.failure().contains("which PostgreSQL 14 lacks"));
    }
    rig.settle().await;
    rig.db.execute("UPDATE t SET v = 'new' WHERE id < 5; UPDATE t SET id = id + 1001 WHERE id IN (7, 8)").await;
    let records = rig.gives("t", "even").await;
    assert!(records.iter().all(|record| !record.json().to_string().contains("secret")));
    rig.edit(spec("id > 50"));
    rig.start();
    rig.notice("BackfillStarted", "row filter").await;
    rig.gives("t", "high").await;
    rig.assert_verified(&["t"]).await;
}

#[tokio::test]
async fn children_partitions_and_generated_columns_come_once_and_alike_on_both_paths() {
    let sql = "CREATE TABLE parent (id int PRIMARY KEY, v text);
        CREATE TABLE child (PRIMARY KEY (id)) INHERITS (parent);
        CREATE VIEW own AS TABLE ONLY parent;
        INSERT INTO parent VALUES (1); INSERT INTO child VALUES (2);
        CREATE TABLE root (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF root FOR VALUES FROM (0) TO (10);
        CREATE TABLE high (v text, id int NOT NULL); ALTER TABLE root ATTACH PARTITION high FOR VALUES FROM (10) TO (20);
        INSERT INTO root VALUES (1, 'a'), (11, 'b');
        CREATE TABLE computed (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (2 * id) STORED);
        INSERT INTO computed VALUES (1)";
    let mut rig = Rig::new(sql, json!({})).await;
    let leaves = Manifest::new(&rig.db, &rig.kafka, &["root"]).spec(json!({"format": {"partitions": "Leaf"}}));
    let _leaves = leaves.run();
    let by_leaf = |name: &str| Kafka::shared().topic(&leaves.topic(&format!("public.{name}")));
    rig.start();
    rig.settle().await;
    by_leaf("low").wait_for(1).await;
    by_leaf("high").wait_for(1).await;
    let writes = "INSERT INTO parent VALUES (3); INSERT INTO child VALUES (4); INSERT INTO computed VALUES (2);
        INSERT INTO root VALUES (2, 'c'), (12, 'd')";
    rig.db.execute(writes).await;
    rig.settle().await;
    assert_eq!(rig.gives("parent", "own").await.len(), 2);
    assert_eq!(rig.equals("child").await.len(), 2);
    assert_eq!(rig.equals("root").await.len(), 4);
    assert_eq!(rig.kafka.topics(&rig.manifest.topic("public")).await.len(), 4);
    let row =
        |id: i32| if stack::postgres_version() < 18 { json!({"id": id}) } else { json!({"id": id, "twice": 2 * id}) };
    assert_eq!(fold(&rig.records("computed").await), [row(1), row(2)]);

    let attach = "CREATE TABLE late (LIKE root); INSERT INTO late VALUES (21);
        ALTER TABLE root ATTACH PARTITION late FOR VALUES FROM (20) TO (30)";
    rig.db.execute(attach).await;
    for (leaf, records) in [("low", 2), ("high", 2), ("late", 1)] {
        assert_eq!(by_leaf(leaf).wait_until_equals(&rig.db, leaf).await.len(), records);
    }
}

#[tokio::test]
async fn without_updates_rows_are_read_by_key_so_that_none_that_moves_is_missed() {
    let sql = "CREATE SCHEMA extra; CREATE EXTENSION citext SCHEMA extra;
        CREATE TABLE t (shop int, name extra.citext, n int UNIQUE, v int, PRIMARY KEY (shop, name));
        CREATE INDEX ON t (v); CREATE VIEW keys AS SELECT shop, name::text FROM t;
        INSERT INTO t SELECT n % 2, CASE n % 3 WHEN 0 THEN upper(md5(n::text)) ELSE md5(n::text) END || E'''\\\\', n, 0
            FROM generate_series(1, 4000) n";
    let mut rig = Rig::new(sql, json!({"operations": ["Insert", "Delete"]})).await;
    let update = |n: i32| format!("UPDATE t SET v = v + 1 WHERE n BETWEEN {n} AND {n} + 10");
    let writer = Writer::start(&rig.db, move |random| update(random.random_range(0..4000))).await;
    rig.limit_rate(Some(1000));
    rig.start();
    rig.progress("t", |progress| progress.rows > 500).await;
    rig.limit_rate(Some(4000));
    rig.start();
    rig.settle().await;
    writer.stop().await;
    assert_eq!(rig.gives("t", "keys").await.len(), 4000);
}

#[tokio::test]
async fn huge_rows_among_small_ones_are_all_read() {
    let sql = "CREATE TABLE t (id int PRIMARY KEY, v text);
        INSERT INTO t SELECT n, repeat('x', CASE WHEN n BETWEEN 3000 AND 3020 THEN 700000 WHEN n = 5000 THEN 7000000 ELSE 1 END)
        FROM generate_series(1, 6000) n";
    let topics = json!({"config": {"max.message.bytes": "10000000"}});
    let mut rig = Rig::new(sql, json!({"sink": {"kafka": {"topics": topics}}})).await;
    for (round, operations) in [(1, json!(null)), (2, json!(["Insert"]))] {
        rig.edit(json!({"operations": operations}));
        rig.request("t");
        rig.settle().await;
        assert_eq!(rig.equals("t").await.len(), round * 6000);
    }
}

#[tokio::test]
async fn large_values_that_updates_leave_out_end_whole() {
    let sql = "CREATE TABLE t (id int PRIMARY KEY, n int, big text); ALTER TABLE t ALTER big SET STORAGE EXTERNAL;
        INSERT INTO t SELECT n, 0, repeat(md5(n::text), 3200) FROM generate_series(1, 40) n";
    let mut rig = Rig::new(sql, json!({"snapshot": {"maxRowsPerSecond": 20}})).await;
    let update = |id: i32| format!("UPDATE t SET n = n + 1 WHERE id = {id}; SELECT pg_sleep(0.04)");
    let writer = Writer::start(&rig.db, move |random| update(random.random_range(1..=40))).await;
    rig.start();
    rig.progress("t", |_| true).await;
    rig.db.execute("UPDATE t SET id = 100 WHERE id = 40").await;
    rig.settle().await;
    writer.stop().await;
    rig.equals("t").await;
}
