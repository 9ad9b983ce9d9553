use serde_json::json;
use tailrace_control::Reason::{self, *};
use tailrace_e2e::*;

use super::subject::{Subject, TABLE, assert_nothing_is_left, members};

const TABLES: &str = r#"
    CREATE TABLE keyless (id int, v text);
    CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE, v text);
    CREATE TABLE nothing (id int PRIMARY KEY, v text); ALTER TABLE nothing REPLICA IDENTITY NOTHING;
    CREATE TABLE parted (id int, v text) PARTITION BY LIST (id);
    CREATE TABLE parted_1 PARTITION OF parted (PRIMARY KEY (id)) FOR VALUES IN (1);
    CREATE TABLE parted_2 PARTITION OF parted FOR VALUES IN (2);
    CREATE UNLOGGED TABLE fast (id int PRIMARY KEY);
    CREATE VIEW seen AS SELECT 1;
    CREATE TABLE "a b" (id int PRIMARY KEY); CREATE TABLE a_b (id int PRIMARY KEY);
    INSERT INTO keyless VALUES (1); INSERT INTO parted VALUES (1), (2)"#;

#[tokio::test]
async fn refuses_before_any_ddl_what_would_break_writes_or_halt_the_worker() {
    let server = Postgres::start().await;
    let db = server.db();
    db.execute(&format!("{TABLE}; {TABLES}")).await;
    let from_15 =
        |reason: Reason, words| if server.version() < 15 { (UnsupportedVersion, "lacks") } else { (reason, words) };
    let cases = [
        (json!({"name": "keyless"}), (WouldBreakWrites, "replicaIdentity: Full")),
        (json!({"name": "deferred"}), (WouldBreakWrites, "deferrable")),
        (json!({"name": "nothing"}), (WouldBreakWrites, "no replica identity")),
        (json!({"name": "parted"}), (WouldBreakWrites, "public.parted_2 (a partition of public.parted)")),
        (json!({"name": "t", "where": "v = 'a'"}), from_15(WouldBreakWrites, "row filter uses v")),
        (json!({"name": "t", "columns": ["v"]}), from_15(WouldBreakWrites, "leaves out id")),
        (
            json!({"name": "t", "columns": ["id"], "replicaIdentity": "Full"}),
            from_15(WouldBreakWrites, "excludeColumns"),
        ),
        (json!({"name": "t", "columns": ["id", "w"]}), from_15(ColumnMissing, "Column w of public.t")),
        (json!({"name": "t", "where": "w = 1"}), from_15(InvalidRowFilter, "column \"w\" does not exist")),
        (json!({"name": "t", "where": "id > random()"}), from_15(InvalidRowFilter, "random() is not a built-in")),
        (json!({"name": "t", "where": "current_date > 'epoch'"}), from_15(InvalidRowFilter, "now() is not a built-in")),
        (json!({"name": "t", "where": "id + 1"}), from_15(InvalidRowFilter, "boolean")),
        (json!({"name": "t", "where": "true), TABLE keyless WHERE (true"}), from_15(InvalidRowFilter, "unbalanced")),
        (json!({"name": "missing"}), (TableMissing, "public.missing does not exist")),
        (json!({"name": "fast"}), (TableUnsupported, "SET LOGGED")),
        (json!({"name": "seen"}), (TableUnsupported, "a view")),
        (json!({"name": "t", "key": ["v"]}), (TableRefused, "public.t")),
        (json!({"name": "deferred", "replicaIdentity": "Full"}), (TableRefused, "deferrable")),
        (json!({"name": "t", "mask": {"ssn": {"replace": "x"}}}), (TableRefused, "ssn")),
        (json!({"name": "a*b"}), (TopicCollision, "p.public.a_b")),
    ];
    for (entry, (reason, words)) in cases {
        Subject::new(&db, json!({"tables": [entry]})).refused(reason, &[words]).await;
        assert_nothing_is_left(&db).await;
    }
    assert_eq!(db.value("SELECT relreplident FROM pg_class WHERE relname = 't'").await, "d");

    let mut accepted = Subject::new(&db, json!({"tables": [{"name": "keyless"}], "operations": ["Insert"]}));
    accepted.provision().await;
    let full = ["keyless", "parted"].map(|name| json!({"name": name, "replicaIdentity": "Full"}));
    accepted.edit(json!({"tables": full, "operations": null}));
    accepted.provision().await;
    db.execute("UPDATE t SET v = 'b'; UPDATE keyless SET v = 'b'; UPDATE parted SET v = 'b'").await;
    accepted.delete().await;
    assert_nothing_is_left(&db).await;
}

/// PostgreSQL is the oracle: a table is refused exactly when publishing it so by hand breaks an UPDATE.
#[tokio::test]
async fn refuses_exactly_what_postgresql_fails_to_write() {
    let server = Postgres::builder().version(18).start().await;
    let db = server.db();
    let definitions = [
        "v int, PRIMARY KEY (id)",
        "v int",
        "v int NOT NULL, PRIMARY KEY (id) INCLUDE (v)",
        "v int GENERATED ALWAYS AS (id) STORED, PRIMARY KEY (v)",
        "v int GENERATED ALWAYS AS (id) VIRTUAL, PRIMARY KEY (id)",
    ];
    let shapes = [
        ("", json!({})),
        ("(id)", json!({"columns": ["id"]})),
        ("WHERE (id > 0)", json!({"where": "id > 0"})),
        ("WHERE (x > 0)", json!({"where": "x > 0"})),
    ];
    let mut subject = Subject::new(&db, json!({}));
    let admin = subject.connect().await.unwrap();
    let mut outcomes = Vec::new();
    for definition in definitions {
        for identity in ["DEFAULT", "FULL", "USING INDEX by_x"] {
            db.execute(&format!(
                "DROP TABLE IF EXISTS t; CREATE TABLE t (id int, x int NOT NULL, {definition});
                CREATE UNIQUE INDEX by_x ON t (x); ALTER TABLE t REPLICA IDENTITY {identity}"
            ))
            .await;
            for (clause, entry) in &shapes {
                let by_hand = format!(
                    "CREATE PUBLICATION p FOR TABLE t {clause} WITH (publish_generated_columns = stored);
                    UPDATE t SET id = id; DROP PUBLICATION p"
                );
                let breaks = db.try_rows(&by_hand).await.is_err();
                let mut entry = entry.clone();
                entry["name"] = "t".into();
                let spec = &subject.tables(json!([entry])).spec.publication_spec().unwrap();
                let task = tailrace_control::Publication { owner: &subject.owner, name: "p", spec };
                let problems = tailrace_control::Task::plan(&task, &admin).await.unwrap().problems;
                assert_eq!(!problems.is_empty(), breaks, "{definition} / {identity} / {clause}: {problems:?}");
                outcomes.push(breaks);
            }
        }
    }
    assert!(outcomes.contains(&true) && outcomes.contains(&false));
}

#[tokio::test]
async fn names_each_fault_of_the_server_and_recovers_once_it_is_fixed() {
    let mut server =
        Postgres::builder().setting("wal_level", "replica").setting("max_replication_slots", "1").start().await;
    let db = server.db();
    let wrong = |url: &str| Subject::new(&db, json!({})).logging_in(url);
    let problem = wrong(&db.url_as("postgres", "hunter2")).refused(AuthenticationFailed, &["password", "Secret"]).await;
    assert!(!problem.message.contains("hunter2"));
    let proxy = db.proxy();
    proxy.cut();
    wrong(&db.url_through(&proxy)).refused(SourceUnreachable, &[&proxy.address(), "host and port"]).await;
    wrong(&server.database("nowhere").url()).refused(DatabaseMissing, &["nowhere"]).await;

    let mut subject = Subject::new(&db, json!({}));
    subject.refused(WalLevelNotLogical, &["replica", "ALTER SYSTEM SET wal_level = logical"]).await;
    server.set("wal_level", "logical").await;
    server.restart().await;
    subject.refused(TableMissing, &["public.t"]).await;
    db.execute("CREATE TABLE t (id int)").await;
    subject.refused(WouldBreakWrites, &["no primary key"]).await;
    db.execute("ALTER TABLE t ADD PRIMARY KEY (id)").await;
    db.execute("SELECT pg_create_physical_replication_slot('other')").await;
    subject.refused(NoFreeSlot, &["max_replication_slots"]).await;
    db.execute("SELECT pg_drop_replication_slot('other')").await;
    let standby = server.standby().await;
    wrong(&standby.db().url()).refused(SourceIsStandby, &["primary"]).await;
    subject.provision().await;

    let failover = db.value("SELECT to_jsonb(s) ->> 'failover' FROM pg_replication_slots s").await;
    assert_eq!(failover, if server.version() >= 17 { "true" } else { "" });
    subject.edit(json!({"slot": {"failover": false}}));
    assert_eq!(subject.provision().await.len(), usize::from(server.version() >= 17));
    server.set("synchronous_standby_names", "*").await;
    db.wait_until("SELECT current_setting('synchronous_standby_names') = '*'").await;
    subject.refused(AnyStandbyIsSynchronous, &["by name"]).await;
}

#[tokio::test]
async fn the_queries_of_a_pass_do_not_grow_with_the_tables() {
    let server = Postgres::builder().version(18).setting("log_statement", "all").start().await;
    let db = server.db();
    let mut subject = Subject::new(&db, json!({"tables": [{"name": "t*", "where": "id > 0"}]}));
    let mut counts = Vec::new();
    for tables in [0..10, 10..size(1100, 5000)] {
        for batch in Vec::from_iter(tables.clone()).chunks(200) {
            db.execute(&String::from_iter(batch.iter().map(|n| format!("CREATE TABLE t{n} (id int PRIMARY KEY);"))))
                .await;
        }
        subject.provision().await;
        assert_eq!(members(&db).await.len(), tables.end);
        let statements =
            || server.log().lines().filter(|it| it.contains("statement:") || it.contains("execute <")).count();
        let before = statements();
        subject.pass().await;
        counts.push(statements() - before);
    }
    assert!(counts[0] > 0 && counts[0] == counts[1], "{counts:?}");
    subject.delete().await;
    assert_nothing_is_left(&db).await;
}
