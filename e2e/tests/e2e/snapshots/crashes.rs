//! A first snapshot under constant writes, through SIGKILLs.

use rand::RngExt;
use serde_json::json;
use tailrace_e2e::*;

use super::{replay, rig::Rig, writer::Writer};

/// The rows of the table, and the kills.
fn sizes() -> (u64, u64) {
    size((20_000, 3), (5_000_000, 10))
}

/// Fills the table `t` and keeps changing it. `key` has the key's columns, and `key_of` their values for the number `#`.
async fn under_writes(definition: &str, key: &'static str, key_of: &'static str) -> (Rig, Writer) {
    let (rows, _) = sizes();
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
    (rig, writer)
}

/// Lets the read end, and gives each `n` of the table with its `v`, sorted.
async fn finish(rig: &mut Rig, writer: Writer) -> Vec<(i64, i64)> {
    rig.limit_rate(None);
    rig.start();
    rig.settle().await;
    assert!(writer.stop().await > 0);
    rig.settle().await;
    rig.stop().await;
    let session = rig.db.connect().await;
    let table = session.query_one("SELECT array_agg(n), array_agg(v) FROM t", &[]).await.unwrap();
    let mut table = Vec::from_iter(table.get::<_, Vec<i64>>(0).into_iter().zip(table.get::<_, Vec<i64>>(1)));
    table.sort_unstable();
    table
}

#[track_caller]
fn assert_equal(table: &[(i64, i64)], topic: &[(i64, i64)]) {
    assert_eq!(table.iter().zip(topic).find(|(row, event)| row != event), None);
    assert_eq!(table.len(), topic.len());
}

async fn wait_for_the_slot_to_advance(rig: &Rig) {
    let lsn = rig.db.value("SELECT pg_current_wal_lsn()").await;
    rig.wait_for_slot(&format!("confirmed_flush_lsn > '{lsn}'")).await;
}

async fn survives_kills(definition: &str, key: &'static str, key_of: &'static str) {
    let ((rows, kills), (mut rig, writer)) = (sizes(), under_writes(definition, key, key_of).await);
    let mut reached = 0;
    for _ in 0..kills {
        rig.start();
        assert!(rig.progress("t", |_| true).await.rows >= reached, "the read started again");
        wait_for_the_slot_to_advance(&rig).await;
        reached = rig.progress("t", |progress| progress.rows > reached + rows / 20).await.rows;
    }
    let table = finish(&mut rig, writer).await;

    let topic = rig.manifest.topic("public.t");
    let replay = replay::replay(&rig.kafka, &topic);
    assert_equal(&table, &replay.rows);
    // Two chunks are out at a time, and neither has a tenth of the table.
    let aborted = replay::reads_sent(&rig.kafka, &topic) - replay.reads;
    assert!(aborted <= kills * size(2 * rows / 10, 100_000), "{aborted} rows were sent in vain");
    println!("{rows} rows, {kills} kills: {} rows read, {aborted} aborted", replay.reads);
    rig.kafka.delete_topic(&topic).await;
}

/// `midway` runs in the middle of the kills.
async fn may_start_again(keyed: bool, midway: &str) {
    let key = if keyed { "ALTER TABLE t ADD PRIMARY KEY (id)" } else { "CREATE INDEX ON t (id)" };
    let definition = format!("CREATE TABLE t (id int, n int8, v int8); ALTER TABLE t REPLICA IDENTITY FULL; {key}");
    let ((rows, kills), (mut rig, writer)) = (sizes(), under_writes(&definition, "id", "#").await);
    for kill in 0..kills {
        rig.start();
        wait_for_the_slot_to_advance(&rig).await;
        rig.progress("t", |progress| progress.rows > rows / 20).await;
        if kill == kills / 2 {
            rig.db.execute(midway).await;
        }
    }
    let table = finish(&mut rig, writer).await;

    let topic = rig.manifest.topic("public.t");
    assert_equal(&table, &replay::rows(&rig.kafka, &topic, keyed));
    rig.kafka.delete_topic(&topic).await;
}

#[tokio::test]
async fn a_keyless_table() {
    may_start_again(false, "DELETE FROM t WHERE id BETWEEN 1 AND 100").await;
}

#[tokio::test]
async fn a_table_that_is_rewritten() {
    may_start_again(true, "VACUUM FULL t").await;
}

#[tokio::test]
async fn a_table_that_is_truncated_and_filled_again() {
    let refill = format!("TRUNCATE t; INSERT INTO t SELECT n, n, 0 FROM generate_series(1, {}, 3) n", sizes().0);
    may_start_again(true, &refill).await;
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
