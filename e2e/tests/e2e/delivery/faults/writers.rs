//! The application: transactions of every kind, from sessions that outlive crashes of the server.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use rand::prelude::*;
use tailrace_e2e::Database;
use tokio::time::sleep;

pub const TABLES: [&str; 3] = ["accounts", "items", "transfers"];

pub const SCHEMA: &str = "
    CREATE TABLE accounts (id int PRIMARY KEY, balance bigint NOT NULL);
    CREATE TABLE items (id bigint PRIMARY KEY, v bigint);
    CREATE TABLE transfers (debtor int, creditor int, amount int);
    ALTER TABLE transfers REPLICA IDENTITY FULL;
    CREATE TABLE uncaptured (n int)";

pub const FIRST_ROWS: &str = "INSERT INTO accounts SELECT generate_series(1, 50), 1000";

/// Each kind of transaction, and its weight.
pub const KINDS: [(&str, u32); 11] = [
    ("transfer", 60),
    ("upsert", 20),
    ("copy", 3),
    ("key change", 12),
    ("delete", 12),
    ("rollback", 8),
    ("savepoint", 12),
    ("prepared", 8),
    ("slow", 4),
    ("ddl", 2),
    ("uncaptured", 4),
];

/// Writes until `stop`, and counts the transactions of each kind that went through.
pub async fn write(db: &Database, writer: u64, seed: u64, stop: &AtomicBool) -> BTreeMap<&'static str, u64> {
    let (mut random, mut done) = (StdRng::seed_from_u64(seed ^ (writer + 1) << 32), BTreeMap::new());
    // Ids above those that the writers contend for, which no other writer uses.
    let mut fresh = (writer + 1) << 40;
    let mut kinds = KINDS.iter().map(|(kind, _)| *kind);
    while !stop.load(Ordering::Relaxed) {
        let Ok(session) = db.try_connect().await else {
            sleep(Duration::from_millis(50)).await;
            continue;
        };
        // One that a crash left prepared still holds its locks.
        _ = session.batch_execute(&format!("COMMIT PREPARED 'w{writer}'")).await;
        _ = session.batch_execute("SET lock_timeout = '500ms'; SET deadlock_timeout = '50ms'").await;
        while !session.is_closed() && !stop.load(Ordering::Relaxed) {
            let kind = kinds.next().unwrap_or_else(|| KINDS.choose_weighted(&mut random, |it| it.1).unwrap().0);
            let mut whole = true;
            for step in transaction(kind, writer, &mut fresh, &mut random) {
                whole = whole && session.batch_execute(&step).await.is_ok();
                sleep(Duration::from_millis(random.random_range(0..100))).await;
            }
            match whole {
                true => *done.entry(kind).or_default() += 1,
                false => _ = session.batch_execute("ROLLBACK").await,
            }
        }
    }
    done
}

/// The steps of one transaction. Other writers get their turn between them.
fn transaction(kind: &str, writer: u64, fresh: &mut u64, random: &mut StdRng) -> Vec<String> {
    let [debtor, creditor, amount] = [(); 3].map(|()| random.random_range(1..=50));
    let transfer = format!(
        "UPDATE accounts SET balance = balance - {amount} WHERE id = {debtor};
        UPDATE accounts SET balance = balance + {amount} WHERE id = {creditor};
        INSERT INTO transfers VALUES ({debtor}, {creditor}, {amount})"
    );
    let (id, other, v) = (random.random_range(1..=100), random.random_range(1..=100), random.random::<u32>());
    let upsert = format!("INSERT INTO items (id, v) VALUES ({id}, {v}) ON CONFLICT (id) DO UPDATE SET v = {v}");
    match kind {
        "transfer" => vec![transfer],
        "upsert" => vec![upsert],
        "copy" => {
            let first = *fresh;
            *fresh += random.random_range(2..300);
            let last = *fresh - 1;
            // Deleting most of them keeps the table small enough for a backfill to end between two faults.
            vec![
                format!("COPY items (id) FROM PROGRAM 'seq {first} {last}'"),
                format!("DELETE FROM items WHERE id > {first} AND id <= {last}"),
            ]
        }
        "key change" => vec![format!(
            "{upsert}; DELETE FROM items WHERE id = {other} AND id <> {id}; UPDATE items SET id = {other} WHERE id = {id}"
        )],
        "delete" => vec![format!("DELETE FROM items WHERE id BETWEEN {id} AND {id} + 3")],
        "rollback" => vec![format!("BEGIN; {transfer}; {upsert}"), "ROLLBACK".into()],
        "savepoint" => vec![format!(
            "BEGIN; {upsert}; SAVEPOINT a; {transfer}; DELETE FROM items WHERE id = {id}; ROLLBACK TO a;
            SAVEPOINT b; {transfer}; RELEASE b; COMMIT"
        )],
        "prepared" => vec![
            format!("BEGIN; {transfer}; PREPARE TRANSACTION 'w{writer}'"),
            format!("{} PREPARED 'w{writer}'", if random.random_bool(0.7) { "COMMIT" } else { "ROLLBACK" }),
        ],
        "slow" => vec![format!("BEGIN; {upsert}"), transfer.clone(), transfer, "COMMIT".into()],
        // Dropped columns count towards PostgreSQL's limit of 1,600, past which only this kind fails.
        "ddl" => {
            // A default changes rows without streaming them, so it starts a backfill.
            let default = if random.random_bool(0.3) { "DEFAULT 7" } else { "" };
            vec![format!(
                "DO $$ DECLARE name text; BEGIN
                    {upsert};
                    FOR name IN SELECT attname FROM pg_attribute WHERE attrelid = 'items'::regclass AND attname ~ '^x[0-9]'
                    LOOP EXECUTE 'ALTER TABLE items DROP COLUMN ' || name; END LOOP;
                    ALTER TABLE items ADD COLUMN x{v} int {default};
                    UPDATE items SET x{v} = 1 WHERE id = {id};
                END $$"
            )]
        }
        _ => vec!["INSERT INTO uncaptured SELECT generate_series(1, 200); DELETE FROM uncaptured".into()],
    }
}
