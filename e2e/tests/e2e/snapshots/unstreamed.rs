//! DDL that changes rows and streams nothing, and DDL that only looks as if it did.

use serde_json::json;

use super::rig::{Rig, count, table};

/// In the statements, `#` is the table.
type Case = (&'static str, &'static str);

const NEXT: &str = "FOR VALUES FROM (20) TO (30)";

/// A table with ten rows. One whose name starts with `p_` has them in two partitions.
fn create(name: &str) -> String {
    let partitioned = "CREATE TABLE # (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
        CREATE TABLE aside.#_0 PARTITION OF # FOR VALUES FROM (0) TO (5);
        CREATE TABLE aside.#_1 PARTITION OF # FOR VALUES FROM (5) TO (20);
        INSERT INTO # SELECT n, 'old' FROM generate_series(1, 10) n;";
    let with_enum = "CREATE TYPE aside.# AS ENUM ('old'); ALTER TABLE # ALTER v TYPE aside.# USING v::aside.#;";
    match &name[..2] {
        "p_" => partitioned.replace('#', name),
        "e_" => table(name, 10) + &with_enum.replace('#', name),
        _ => table(name, 10),
    }
}

async fn started(cases: &[Case]) -> Rig {
    let tables = String::from_iter(cases.iter().map(|(name, _)| create(name)));
    let mut rig = Rig::new(&format!("CREATE SCHEMA aside; {tables}"), json!({})).await;
    rig.start();
    rig.settle().await;
    rig
}

/// Statements between two `;;` are one transaction.
async fn migrate(rig: &Rig, cases: &[Case]) {
    for (name, ddl) in cases {
        for transaction in ddl.replace('#', name).replace("NEXT", NEXT).split(";;") {
            rig.db.execute(transaction).await;
        }
    }
}

#[tokio::test]
async fn ddl_that_changes_rows_is_reported_and_brings_the_topic_back_in_line() {
    let cases = [
        ("converted", "ALTER TABLE # ALTER v TYPE text USING upper(v)"),
        ("renumbered", "ALTER TABLE # ALTER id TYPE int8 USING id + 5"),
        ("defaulted", "ALTER TABLE # ADD w int DEFAULT 7"),
        ("volatile", "ALTER TABLE # ADD w serial"),
        ("rekeyed", "ALTER TABLE # DROP CONSTRAINT #_pkey, ADD PRIMARY KEY (v, id)"),
        ("key_renamed", "ALTER TABLE # RENAME id TO code;; DELETE FROM # WHERE code = 1"),
        ("e_renamed", "ALTER TYPE aside.# RENAME VALUE 'old' TO 'new'"),
        ("p_defaulted", "ALTER TABLE # ADD w int DEFAULT 7; ALTER TABLE # ALTER w DROP DEFAULT"),
        ("p_detached", "ALTER TABLE # DETACH PARTITION aside.#_0"),
        ("p_dropped", "DROP TABLE aside.#_0"),
        ("p_truncated", "TRUNCATE aside.#_0"),
        (
            "p_attached",
            "CREATE TABLE aside.#_2 (LIKE #); INSERT INTO aside.#_2 VALUES (21);
            ALTER TABLE # ATTACH PARTITION aside.#_2 NEXT",
        ),
        (
            "p_nested",
            "CREATE TABLE aside.#_2 (LIKE #) PARTITION BY RANGE (id); CREATE TABLE aside.#_3 PARTITION OF aside.#_2 NEXT;
            INSERT INTO aside.#_2 VALUES (21);; ALTER TABLE # ATTACH PARTITION aside.#_2 NEXT",
        ),
        (
            "p_away",
            "ALTER TABLE # DETACH PARTITION aside.#_0; DELETE FROM aside.#_0 WHERE id = 1; UPDATE aside.#_0 SET v = 'new';
            ALTER TABLE # ATTACH PARTITION aside.#_0 FOR VALUES FROM (0) TO (5)",
        ),
    ];
    let mut rig = started(&cases).await;
    let (running, stopped): (Vec<_>, Vec<_>) = cases.iter().partition(|(name, _)| name.len() % 2 == 0);
    for (cases, stop) in [(running, false), (stopped, true)] {
        if stop {
            rig.stop().await;
        }
        migrate(&rig, &cases).await;
        if stop {
            rig.start();
        }
        for (name, _) in &cases {
            rig.notice("BackfillStarted", &format!("public.{name}")).await;
        }
        rig.settle().await;
    }
    for (name, _) in cases {
        rig.equals(name).await;
    }
    assert_eq!(rig.records("p_attached").await.len(), 11);
    rig.assert_verified(&cases.map(|(name, _)| name)).await;
}

#[tokio::test]
async fn ddl_that_changes_no_row_reads_nothing() {
    let cases = [
        ("vacuumed", "VACUUM FULL #"),
        ("clustered", "CLUSTER # USING #_pkey"),
        ("emptied", "TRUNCATE #;; INSERT INTO # VALUES (1)"),
        ("widened", "ALTER TABLE # ADD w int; ALTER TABLE # ALTER w SET DEFAULT 1, ALTER v TYPE varchar"),
        ("narrowed", "ALTER TABLE # DROP v"),
        ("indexed", "CREATE UNIQUE INDEX ON # (id, v);; REINDEX TABLE #;; ALTER TABLE # REPLICA IDENTITY FULL"),
        ("e_extended", "ALTER TYPE aside.# ADD VALUE 'first' BEFORE 'old'"),
        ("p_widened", "ALTER TABLE # ADD w int; ALTER TABLE # ALTER w SET DEFAULT 1"),
        ("p_created", "CREATE TABLE aside.#_2 PARTITION OF # NEXT; INSERT INTO # VALUES (21)"),
        (
            "p_checked",
            "CREATE TABLE aside.#_2 PARTITION OF # (v DEFAULT 'x', CHECK (id > 0)) NEXT;; INSERT INTO # VALUES (21)",
        ),
        (
            "p_nested",
            "CREATE TABLE aside.#_2 PARTITION OF # NEXT PARTITION BY RANGE (id);;
            CREATE TABLE aside.#_3 PARTITION OF aside.#_2 NEXT; INSERT INTO # VALUES (21)",
        ),
        ("p_empty", "CREATE TABLE aside.#_2 (LIKE #); ALTER TABLE # ATTACH PARTITION aside.#_2 NEXT"),
        // Its notice shows that the worker has seen all the others.
        ("last", "ALTER TABLE # ADD w int DEFAULT 1"),
    ];
    let rig = started(&cases).await;
    migrate(&rig, &cases).await;
    rig.notice("BackfillStarted", "public.last").await;
    rig.settle().await;
    for (name, _) in cases {
        assert_eq!(count(&rig.equals(name).await, "r"), if name == "last" { 20 } else { 10 }, "{name}");
    }
}
