//! A first snapshot under constant writes, through SIGKILLs.

use rand::RngExt;
use serde_json::json;
use tailrace_e2e::*;

use super::{replay, rig::Rig, writer::Writer};

/// `key` has the key's columns, and `key_of` their values for the number `#`.
async fn survives_kills(definition: &str, key: &'static str, key_of: &'static str) {
    let (rows, kills) = size((20_000, 3), (5_000_000, 10));
    let of = move |n: &str| key_of.replace('#', &format!("({n})"));
    let fill = format!("INSERT INTO t ({key}, n, v) SELECT {}, n, 0 FROM generate_series(1, {rows}) n", of("n"));
    let mut rig =
        Rig::new(&format!("{definition}; {fill}"), json!({"sink": {"kafka": {"topics": {"partitions": 1}}}})).await;
    let writer = Writer::start(&rig.db, move |random| {
        let mut some = || {
            let n = random.random_range(1..=rows as i64);
            format!("({key}) IN (({}), ({}))", of(&n.to_string()), of(&(-n).to_string()))
        };
        let update = |condition| format!("UPDATE t SET v = v + 1 WHERE {condition};");
        format!(
            "{}{} DELETE FROM t WHERE {}; UPDATE t SET ({key}, n, v) = ({}, -n, v + 1) WHERE {}",
            update(some()),
            update(some()),
            some(),
            of("-n"),
            some()
        )
    })
    .await;

    rig.limit_rate(Some(size(1500, 150_000)));
    let mut reached = 0;
    for _ in 0..kills {
        rig.start();
        assert!(rig.progress("t", |_| true).await.rows >= reached, "the read started again");
        let lsn = rig.db.value("SELECT pg_current_wal_lsn()").await;
        rig.wait_for_slot(&format!("confirmed_flush_lsn > '{lsn}'")).await;
        reached = rig.progress("t", |progress| progress.rows > reached + rows / 20).await.rows;
    }
    rig.limit_rate(None);
    rig.start();
    rig.settle().await;
    let writes = writer.stop().await;
    rig.settle().await;
    rig.stop().await;

    let topic = rig.manifest.topic("public.t");
    let replay = replay::replay(&rig.kafka, &topic);
    let session = rig.db.connect().await;
    let table = session.query_one("SELECT array_agg(n), array_agg(v) FROM t", &[]).await.unwrap();
    let mut table = Vec::from_iter(table.get::<_, Vec<i64>>(0).into_iter().zip(table.get::<_, Vec<i64>>(1)));
    table.sort_unstable();
    assert_eq!(table.iter().zip(&replay.rows).find(|(row, event)| row != event), None);
    assert_eq!(table.len(), replay.rows.len());
    // Two chunks are out at a time, and neither has a tenth of the table.
    let aborted = replay::reads_sent(&rig.kafka, &topic) - replay.reads;
    assert!(aborted <= kills * size(2 * rows / 10, 100_000), "{aborted} rows were sent in vain");
    println!("{rows} rows, {kills} kills, {writes} transactions: {} rows read, {aborted} aborted", replay.reads);
    rig.kafka.delete_topic(&topic).await;
}

#[tokio::test]
async fn an_integer_key() {
    survives_kills("CREATE TABLE t (id int PRIMARY KEY, n int8, v int8)", "id", "#").await;
}

#[tokio::test]
async fn a_uuid_key() {
    survives_kills("CREATE TABLE t (id uuid PRIMARY KEY, n int8, v int8)", "id", "md5(#::text)::uuid").await;
}

#[tokio::test]
async fn a_composite_key() {
    let definition = "CREATE TABLE t (b int, a text, n int8, v int8, PRIMARY KEY (a, b))";
    survives_kills(definition, "a, b", "'shop ' || # / 1000, # % 1000").await;
}

#[tokio::test]
async fn a_text_key() {
    survives_kills("CREATE TABLE t (id text PRIMARY KEY, n int8, v int8)", "id", r#"E'é\t"\\\n' || #"#).await;
}

#[tokio::test]
async fn a_partitioned_table() {
    let partition = |n| format!("; CREATE TABLE t{n} PARTITION OF t FOR VALUES WITH (MODULUS 3, REMAINDER {n})");
    let root = "CREATE TABLE t (id int PRIMARY KEY, n int8, v int8) PARTITION BY HASH (id)";
    survives_kills(&format!("{root}{}", String::from_iter((0..3).map(partition))), "id", "#").await;
}
