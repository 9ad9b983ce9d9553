//! Random faults under concurrent writers. The seed fixes the faults and the statements, though not their timing.

mod checker;
mod injector;
mod writers;

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use rand::prelude::*;
use serde_json::json;
use tailrace_e2e::*;

use self::{
    checker::History,
    injector::{FAULTS, Injector},
    writers::{FIRST_ROWS, KINDS, SCHEMA, TABLES, write},
};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

#[tokio::test]
async fn nothing_is_lost_repeated_reordered_or_invented() {
    let (seed, count) = (setting("TAILRACE_FAULT_SEED", 1), setting("TAILRACE_FAULTS", size(24, 1000)));
    let (server, kafka) = tokio::join!(Postgres::builder().setting("wal_sender_timeout", "5s").start(), Kafka::start());
    let db = server.db();
    db.execute(SCHEMA).await;
    db.execute("SELECT pg_create_logical_replication_slot('witness', 'test_decoding')").await;
    let spec = json!({"heartbeat": {"interval": "1s"}, "sink": {"kafka": {"topics": {"partitions": 3}}}});
    let manifest = Manifest::new(&db, &kafka, &TABLES).spec(spec);
    let mut injector = Injector::start(server, kafka, manifest).await;
    db.execute(FIRST_ROWS).await;

    let (stop, started) = (AtomicBool::new(false), Instant::now());
    let faults = async {
        let injected = inject(&mut injector, seed, count).await;
        stop.store(true, Ordering::Relaxed);
        injected
    };
    let writer = |number| write(&db, number, seed, &stop);
    let (injected, a, b, c) = tokio::join!(faults, writer(0), writer(1), writer(2));
    let written = KINDS.map(|(kind, _)| (kind, [&a, &b, &c].iter().filter_map(|done| done.get(kind)).sum::<u64>()));
    for name in db.column("SELECT gid FROM pg_prepared_xacts").await {
        db.execute(&format!("COMMIT PREPARED '{name}'")).await;
    }
    // A commit's markers reach the partitions after it has returned, but before the next one can begin.
    for _ in 0..2 {
        db.execute("CREATE TABLE flushed (); DROP TABLE flushed").await;
        injector.recover().await;
    }
    let seconds = started.elapsed().as_secs();

    let (mut committed, mut delivered) = (History::default(), History::default());
    for row in db.rows("SELECT xid, data FROM pg_logical_slot_get_changes('witness', NULL, NULL)").await {
        let [xid, line] = [0, 1].map(|column| row[column].as_deref().unwrap());
        if !line.starts_with("table public.uncaptured") {
            committed.add_decoded(xid.parse().unwrap(), line);
        }
    }
    let mut topics = TABLES.map(|table| injector.kafka.topic(&injector.manifest.topic(&format!("public.{table}"))));
    for (table, topic) in TABLES.iter().zip(&mut topics) {
        topic.read().await.iter().for_each(|record| delivered.add_delivered(table, record));
    }
    println!("seed {seed}: {count} faults in {seconds} s: {injected:?}\ntransactions: {written:?}");
    println!("{} changes committed, {} delivered", committed.len(), delivered.len());
    let (flaws, exits) = (checker::check(&committed, &delivered), &injector.exits);
    assert!(flaws.is_empty() && exits.is_empty(), "seed {seed}: {flaws:#?}\nworkers exited: {exits:#?}");
    assert!(written.iter().all(|(_, count)| *count > 0), "{written:?}");
    for (table, topic) in TABLES.iter().zip(&mut topics) {
        topic.wait_until_equals(&db, table).await;
        topic.assert_exactly_once();
    }
}

/// Every fault once, and then by weight. Half of them strike while the pipeline still recovers from the last.
async fn inject(injector: &mut Injector, seed: u64, count: u64) -> BTreeMap<injector::Fault, u64> {
    let (mut random, mut injected) = (StdRng::seed_from_u64(seed), BTreeMap::new());
    let mut unused = FAULTS.to_vec();
    unused.shuffle(&mut random);
    for number in 1..=count {
        let (fault, _) = unused.pop().unwrap_or_else(|| *FAULTS.choose_weighted(&mut random, |it| it.1).unwrap());
        if random.random_bool(0.5) {
            injector.recover().await;
        }
        tokio::time::sleep(Duration::from_millis(random.random_range(0..300))).await;
        println!("{:.1} fault {number}: {fault:?}", jiff::Timestamp::now());
        injector.inject(fault, &mut random).await;
        *injected.entry(fault).or_default() += 1;
    }
    injected
}
