//! An application that writes WAL, and a consumer that does not read it.

use std::{process::Command, time::Duration};

use tailrace_e2e::*;

pub const MIB: u64 = 1 << 20;
const TRANSACTIONS_PER_MIB: u64 = 4;

/// `t` is there to be captured, and `ballast` to make WAL.
pub async fn create_tables(db: &Database) {
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (0, 'first');
         CREATE TABLE ballast (v text); ALTER TABLE ballast ALTER v SET STORAGE EXTERNAL",
    )
    .await;
}

/// Writes this much WAL in short transactions, at 20 MB/s at most. Each also runs `extra`, and none may fail.
pub async fn write_with(db: &Database, mib: u64, extra: &str) {
    let client = db.connect().await;
    let mut pace = tokio::time::interval(Duration::from_micros(MIB / TRANSACTIONS_PER_MIB / 20));
    pace.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    for n in 1..=mib * TRANSACTIONS_PER_MIB {
        pace.tick().await;
        // With the headers and index of its TOAST chunks, this row is a quarter MiB of WAL.
        let sql = format!("INSERT INTO ballast VALUES (repeat('x', 245000)); {extra}");
        client.batch_execute(&sql).await.expect("the application's write");
        if n % 400 == 0 {
            client.batch_execute("TRUNCATE ballast").await.expect("the application's write");
        }
    }
}

pub async fn write(db: &Database, mib: u64) {
    write_with(db, mib, "").await;
}

/// Another tool's consumer, which reconnects whenever it is ended.
pub async fn consumer(db: &Database, url: &str, slot: &str) -> Process {
    let mut command = Command::new("pg_recvlogical");
    command.args([
        "--dbname",
        url,
        "--slot",
        slot,
        "--start",
        "--file=/dev/null",
        "--status-interval=1",
        "--fsync-interval=1",
    ]);
    let process = Process::spawn(command);
    db.wait_until(&format!("SELECT active FROM pg_replication_slots WHERE slot_name = '{slot}'")).await;
    process
}

pub async fn create_slot(db: &Database, slot: &str) {
    db.execute(&format!("SELECT pg_create_logical_replication_slot('{slot}', 'test_decoding')")).await;
}

/// The permanent slots of the server.
pub async fn slots(db: &Database) -> Vec<String> {
    db.column("SELECT slot_name FROM pg_replication_slots WHERE NOT temporary ORDER BY 1").await
}
