//! The guard alone, against servers of every shape.

use std::time::Duration;

use anyhow::{Context as _, ensure};
use serde_json::{Value, json};
use tailrace_control::{
    conditions::{
        self, Context, FAILOVER_READY, LAG_WITHIN_LIMIT, Outcome, READY, WAL_WITHIN_CAP, XMIN_AGE_WITHIN_LIMIT,
    },
    guard::{Guard, GuardedSlot, Policy, SlotKey},
};
use tailrace_e2e::*;
use tailrace_spec::{
    SlotSpec, TlsMode,
    runtime::{PostgresEndpoint, Secret},
};

use super::load::{consumer, create_slot, create_tables, slots, write};

struct Guarded {
    guard: Guard,
    key: SlotKey,
}

impl Guarded {
    /// Every role's password is its name.
    fn by(guard: &Guard, db: &Database, role: &str, slot: &str, mut spec: Value) -> Self {
        spec["source"] = json!({"postgres": {"secretRef": {"name": "unused"}}});
        let spec: SlotSpec = serde_json::from_value(spec).expect("a slot's spec");
        let endpoint = PostgresEndpoint {
            host: stack::host(),
            port: db.port(),
            database: db.name().into(),
            user: role.into(),
            password: Some(Secret::new(role)),
            tls_mode: TlsMode::Disable,
            tls: Default::default(),
        };
        let policy = Policy::new(&spec.wal, &spec.alerts, spec.heartbeat.as_ref(), None);
        let key = SlotKey { namespace: "test".into(), name: slot.into() };
        guard.watch(key.clone(), GuardedSlot { endpoint, slot: slot.into(), policy });
        Self { guard: guard.clone(), key }
    }

    fn new(db: &Database, role: &str, slot: &str, spec: Value) -> Self {
        Self::by(&Guard::new().0, db, role, slot, spec)
    }

    async fn wait_for(&self, kind: &str, reason: &str, words: &str) {
        eventually(&format!("{kind} to be {reason} and say {words:?}"), async || {
            let (outcome, now) = (&Outcome::Provisioned, jiff::Timestamp::now());
            let context = Context { namespace: "test", name: "s", generation: Some(1), previous: &[], outcome, now };
            let all = conditions::slot(&context, self.guard.reading(&self.key).as_ref()).conditions;
            let found = conditions::find(&all, kind).context("no such condition")?;
            ensure!(found.reason == reason && found.message.contains(words), "{all:#?}");
            Ok(())
        })
        .await;
    }
}

/// A cap this small is looked at twice a second.
fn small_cap() -> Value {
    json!({"wal": {"cap": "32Mi"}})
}

#[tokio::test]
async fn an_admin_without_superuser_is_told_what_it_lacks_and_then_evicts_a_stuck_consumer() {
    let server = Postgres::start().await;
    let db = server.db();
    create_tables(&db).await;
    db.execute("CREATE ROLE admin LOGIN PASSWORD 'admin'; CREATE ROLE tool LOGIN REPLICATION PASSWORD 'tool'").await;
    create_slot(&db, "s").await;
    let slot = Guarded::new(&db, "admin", "s", small_cap());
    slot.wait_for(WAL_WITHIN_CAP, "CapUnenforceable", r#"ALTER ROLE "admin" REPLICATION"#).await;
    db.execute("ALTER ROLE admin REPLICATION").await;
    slot.wait_for(WAL_WITHIN_CAP, "WithinCap", "32 MiB").await;

    let superuser = consumer(&db, &db.url(), "s").await;
    slot.wait_for(WAL_WITHIN_CAP, "CapUnenforceable", "logs in as the superuser").await;
    drop(superuser);
    db.wait_until("SELECT NOT active FROM pg_replication_slots").await;

    let mut stuck = consumer(&db, &db.url_as("tool", "tool"), "s").await;
    stuck.signal(Signal::Stop);
    slot.wait_for(WAL_WITHIN_CAP, "CapUnenforceable", r#"GRANT pg_signal_backend TO "admin""#).await;
    write(&db, 36).await;
    slot.wait_for(WAL_WITHIN_CAP, "CapUnenforceable", "It retains").await;
    assert_eq!(slots(&db).await, ["s"]);

    db.execute("GRANT pg_signal_backend TO admin").await;
    slot.wait_for(WAL_WITHIN_CAP, "CapExceeded", "past its 32 MiB cap").await;
    assert!(slots(&db).await.is_empty());
}

#[tokio::test]
async fn a_consumer_that_takes_the_slot_again_at_once_cannot_save_it() {
    let server = Postgres::start().await;
    let db = server.db();
    create_tables(&db).await;
    create_slot(&db, "s").await;
    write(&db, 5).await;
    // Peeking confirms nothing. Every session tries without a pause, and one that is ended is replaced.
    let greedy = "DO $$ BEGIN LOOP BEGIN PERFORM count(*) FROM pg_logical_slot_peek_changes('s', NULL, NULL);
        EXCEPTION WHEN object_in_use THEN PERFORM pg_sleep(0.01); END; END LOOP; END $$";
    let consume = async || {
        let gone = Some(&tokio_postgres::error::SqlState::UNDEFINED_OBJECT);
        while db.connect().await.batch_execute(greedy).await.unwrap_err().code() != gone {}
    };
    let enforce = async {
        db.wait_until("SELECT active FROM pg_replication_slots").await;
        Guarded::new(&db, "postgres", "s", json!({"wal": {"cap": "4Mi"}})).wait_for(READY, "CapExceeded", "").await;
    };
    tokio::join!(consume(), consume(), enforce);
    assert!(slots(&db).await.is_empty());
}

#[tokio::test]
async fn an_open_transaction_in_another_database_is_named_and_left_alone() {
    let server = Postgres::start().await;
    let (db, other) = (server.db(), server.create_database("other").await);
    create_tables(&other).await;
    create_slot(&db, "s").await;
    let _consumer = consumer(&db, &db.url(), "s").await;
    let slot = Guarded::new(&db, "postgres", "s", json!({"wal": {"cap": "32Mi"}, "alerts": {"xminAge": 50}}));
    let open = other.connect().await;
    open.batch_execute("BEGIN; INSERT INTO t VALUES (1)").await.unwrap();
    let pid: i32 = open.query_one("SELECT pg_backend_pid()", &[]).await.unwrap().get(0);

    write(&other, 20).await;
    slot.wait_for(WAL_WITHIN_CAP, "ApproachingCap", &format!("pg_terminate_backend({pid})")).await;
    slot.wait_for(XMIN_AGE_WITHIN_LIMIT, "XminTooOld", "in database other").await;
    open.batch_execute("COMMIT").await.unwrap();
    slot.wait_for(WAL_WITHIN_CAP, "WithinCap", "").await;
    assert_eq!(slots(&db).await, ["s"]);
}

#[tokio::test]
async fn the_server_cap_goes_above_every_cap_and_heartbeats_reach_their_table() {
    let server = Postgres::start().await;
    let (db, other) = (server.db(), server.create_database("other").await);
    db.execute("CREATE ROLE admin LOGIN REPLICATION PASSWORD 'admin'; CREATE SCHEMA \"O'dd\"").await;
    create_slot(&db, "a").await;
    create_slot(&other, "b").await;
    let (guard, _) = Guard::new();
    Guarded::by(&guard, &other, "postgres", "b", json!({"wal": {"cap": "400Mi"}}))
        .wait_for(READY, "Provisioned", "")
        .await;

    let heartbeat = json!({"table": "\"O'dd\".\"Beat s\"", "interval": "1s"});
    let spec = json!({"wal": {"cap": "32Mi", "setServerCap": true}, "heartbeat": heartbeat});
    let slot = Guarded::by(&guard, &db, "admin", "a", spec.clone());
    slot.wait_for(WAL_WITHIN_CAP, "ServerCapNotSet", "").await;
    slot.wait_for(LAG_WITHIN_LIMIT, "HeartbeatFailed", "permission denied").await;

    let slot = Guarded::by(&guard, &db, "postgres", "a", spec);
    db.wait_until("SELECT current_setting('max_slot_wal_keep_size') = '500MB'").await;
    slot.wait_for(WAL_WITHIN_CAP, "WithinCap", "").await;
    db.wait_until("SELECT count(*) > 1 FROM pg_logical_slot_peek_changes('a', NULL, NULL) WHERE data LIKE '%UPDATE%'")
        .await;
    assert_eq!(db.column("SELECT slot_name FROM \"O'dd\".\"Beat s\"").await, ["a"]);

    guard.clear();
    db.wait_until("SELECT count(*) = 0 FROM pg_stat_activity WHERE application_name = 'tailrace-guard'").await;
}

#[tokio::test]
async fn an_idle_slot_is_warned_about_before_the_server_gives_it_up() {
    let server = Postgres::builder().version(18).setting("idle_replication_slot_timeout", "2s").start().await;
    let db = server.db();
    create_slot(&db, "s").await;
    let slot = Guarded::new(&db, "postgres", "s", small_cap());
    slot.wait_for(WAL_WITHIN_CAP, "ApproachingCap", "idle_replication_slot_timeout is 2s").await;
    db.wait_until("CHECKPOINT; SELECT wal_status = 'lost' FROM pg_replication_slots").await;
    slot.wait_for(READY, "SlotLost", "invalidation_reason idle_timeout").await;
}

#[tokio::test]
async fn failover_is_ready_only_once_a_promoted_standby_would_have_the_slot() {
    let server = Postgres::builder().version(17).start().await;
    let db = server.db();
    db.execute("CREATE ROLE admin LOGIN REPLICATION PASSWORD 'admin'").await;
    db.execute("SELECT pg_create_physical_replication_slot('replica')").await;
    create_slot(&db, "plain").await;
    let plain = Guarded::new(&db, "admin", "plain", small_cap());
    plain.wait_for(FAILOVER_READY, "NoStandbys", "").await;

    let settings = [("hot_standby_feedback", "on"), ("wal_receiver_status_interval", "1s")];
    let standby = server.standby_with(&server.address(), &settings).await;
    plain.wait_for(FAILOVER_READY, "NotFailoverSlot", "").await;
    db.execute("SELECT pg_create_logical_replication_slot('s', 'test_decoding', failover => true)").await;
    let slot = Guarded::new(&db, "admin", "s", json!({"wal": {"cap": "64Mi"}}));
    slot.wait_for(FAILOVER_READY, "SlotNotSynchronized", "Set primary_slot_name").await;
    standby.set("primary_slot_name", "replica").await;
    slot.wait_for(FAILOVER_READY, "SlotNotSynchronized", "turn on sync_replication_slots").await;

    let _consumer = consumer(&db, &db.url(), "s").await;
    standby.set("sync_replication_slots", "on").await;
    let keep_moving = async {
        loop {
            db.execute("SELECT pg_log_standby_snapshot()").await;
            tokio::time::sleep(Duration::from_millis(300)).await;
        }
    };
    tokio::select! {
        () = slot.wait_for(FAILOVER_READY, "StandbyNotAwaited", "Add replica to") => {}
        () = keep_moving => {}
    }
    server.set("synchronized_standby_slots", "replica").await;
    slot.wait_for(FAILOVER_READY, "SlotSynchronized", "").await;

    standby.promote().await;
    assert_eq!(slots(&standby.db()).await, ["s"]);
    slot.wait_for(FAILOVER_READY, "SlotNotSynchronized", "nothing is connected").await;
}

#[tokio::test]
async fn every_supported_version_is_measured_and_capped() {
    for version in 14..=18 {
        let server = Postgres::builder().version(version).start().await;
        let db = server.db();
        create_tables(&db).await;
        create_slot(&db, "s").await;
        db.execute("SELECT pg_create_physical_replication_slot('replica', true)").await;
        let slot = Guarded::new(&db, "postgres", "s", json!({"wal": {"cap": "4Mi"}}));
        slot.wait_for(FAILOVER_READY, if version < 17 { "FailoverUnsupported" } else { "NotFailoverSlot" }, "").await;
        write(&db, 5).await;
        slot.wait_for(WAL_WITHIN_CAP, "CapExceeded", "").await;
        assert_eq!(slots(&db).await, ["replica"]);
    }
}
