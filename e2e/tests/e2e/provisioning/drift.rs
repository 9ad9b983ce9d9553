use serde_json::json;
use tailrace_control::{Reason::*, new_password};
use tailrace_e2e::*;

use super::subject::{Subject, TABLE, members};

#[tokio::test]
async fn drift_is_repaired_and_reported() {
    let server = Postgres::start().await;
    let db = server.db();
    db.execute(&format!("{TABLE}; CREATE TABLE secret (id int PRIMARY KEY)")).await;
    let mut subject = Subject::new(&db, json!({"tables": [{"name": "t", "replicaIdentity": "Full"}]}));
    subject.provision().await;
    let name = subject.role();
    let mut cases = vec![
        ("ALTER PUBLICATION {} DROP TABLE t", "Add public.t"),
        ("ALTER PUBLICATION {} ADD TABLE secret", "Remove public.secret"),
        ("ALTER PUBLICATION {} SET (publish = 'insert')", "Set publish = 'insert, update, delete, truncate'"),
        ("ALTER PUBLICATION {} SET (publish_via_partition_root = false)", "Set publish_via_partition_root = true"),
        ("ALTER TABLE t REPLICA IDENTITY DEFAULT", "Set the replica identity of public.t to FULL"),
        ("REVOKE SELECT ON t FROM {}", "Grant role"),
        ("GRANT SELECT ON secret TO {}", "Revoke the access"),
        ("ALTER ROLE {} NOLOGIN", "Restore the login"),
        ("ALTER ROLE {} VALID UNTIL '2001-01-01'", "Restore the login"),
        ("ALTER ROLE {} NOREPLICATION", "Restore replication"),
        ("ALTER ROLE {} PASSWORD 'other'", "Set the password"),
    ];
    if server.version() >= 15 {
        cases.push(("ALTER PUBLICATION {} SET TABLE t WHERE (id > 5)", "Set the columns and row filter"));
        cases.push(("ALTER PUBLICATION {} ADD TABLES IN SCHEMA public", "Remove schema public"));
    }
    for (drift, repair) in cases {
        db.execute(&drift.replace("{}", &name)).await;
        let (changes, problem) = subject.settle().await;
        let as_expected = matches!(&changes[..], [change] if change.repair && change.summary.starts_with(repair));
        assert!(as_expected && problem.is_none(), "{drift}: {changes:?} {problem:?}");
    }
    db.execute(&format!("DROP PUBLICATION {name}; DROP OWNED BY {name}; DROP ROLE {name}")).await;
    assert_eq!(subject.provision().await.len(), 3);

    subject.password = new_password();
    subject.provision().await;
    let worker = Subject::new(&db, json!({})).logging_in(&db.url_as(&name, subject.password.expose()));
    worker.connect().await.unwrap();
}

#[tokio::test]
async fn follows_tables_as_they_change_and_never_keeps_writes_failing() {
    let server = Postgres::start().await;
    let db = server.db();
    db.execute(&format!(
        "{TABLE}; CREATE TABLE child () INHERITS (t); CREATE SCHEMA billing;
        CREATE TABLE billing.parted (id int) PARTITION BY LIST (id);
        CREATE TABLE billing.parted_1 PARTITION OF billing.parted (PRIMARY KEY (id)) FOR VALUES IN (1)"
    ))
    .await;
    let tables = json!([{"name": "t"}, {"name": "billing.*", "except": ["billing.tmp_*"]}]);
    let mut subject = Subject::new(&db, json!({"tables": tables}));
    subject.provision().await;
    assert_eq!(members(&db).await, ["parted", "t"]);
    let membership = "SELECT oid, xmin FROM pg_publication_rel ORDER BY oid LIMIT 2";
    let before = db.rows(membership).await;

    db.execute(
        "CREATE TABLE billing.new (id int PRIMARY KEY); CREATE TABLE billing.tmp_1 (id int);
        CREATE TABLE billing.keyless (id int); CREATE UNLOGGED TABLE billing.fast (id int)",
    )
    .await;
    subject.refused(WouldBreakWrites, &["billing.keyless"]).await;
    assert_eq!(members(&db).await, ["new", "parted", "t"]);
    db.execute("DROP TABLE billing.keyless; ALTER TABLE t RENAME TO renamed").await;
    subject.refused(TableMissing, &["public.t"]).await;
    assert_eq!(db.value(&format!("SELECT has_table_privilege('{}', 'renamed', 'SELECT')", subject.role())).await, "t");
    db.execute("ALTER TABLE renamed RENAME TO t").await;
    assert_eq!(subject.provision().await, [""; 0]);
    assert_eq!(db.rows(membership).await, before);

    db.execute(
        "ALTER TABLE t DROP CONSTRAINT t_pkey; CREATE TABLE billing.parted_2 PARTITION OF billing.parted DEFAULT",
    )
    .await;
    let writes = "UPDATE t SET v = 'b'; DELETE FROM billing.parted";
    assert!(db.try_rows(writes).await.is_err());
    subject.refused(WouldBreakWrites, &["public.t", "billing.parted_2"]).await;
    db.execute(writes).await;
    assert_eq!(members(&db).await, ["new"]);
}

#[tokio::test]
async fn a_row_filter_is_replaced_only_when_its_meaning_changes() {
    let server = Postgres::builder().version(18).start().await;
    let db = server.db();
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, v varchar(9), c char(2), n numeric, at timestamptz, j jsonb, a int[])",
    )
    .await;
    let mut subject = Subject::new(&db, json!({}));
    subject.provision().await;
    let filters = [
        "true",
        "id between 1 and 9 and n > 1.50 and n <> -3",
        "v::text in ('a', 'b') or c = 'x' or v like 'a%'",
        "t.id % 2 = 0 and not (v is null)",
        r#"at >= '2020-01-01 00:00+02' and j ->> 'k' = E'a\\b' and v collate "C" < 'z'"#,
        "case when id > 1 then coalesce(v, 'x') else lower(c) end is distinct from 'y'",
        "id = any (a) and (id, n) > (1, 2) and n not in (1, id) and substring(v from 1 for 2) similar to 'a|b'",
    ];
    for filter in filters {
        let changes =
            subject.tables(json!([{"name": "t", "where": filter, "replicaIdentity": "Full"}])).provision().await;
        assert_eq!(changes.len(), 1, "{filter}: {changes:?}");
        let respelled = json!([{"name": "t", "where": format!(" ( {filter} ) "), "replicaIdentity": "Full"}]);
        assert_eq!(subject.tables(respelled).provision().await, [""; 0], "{filter}");
        db.execute("UPDATE t SET v = v").await;
    }
    subject.tables(json!([{"name": "t", "where": "at > now()"}])).refused(InvalidRowFilter, &["immutable"]).await;
    subject.tables(json!([{"name": "t", "where": "at > 'today'"}])).refused(InvalidRowFilter, &["frozen"]).await;
    subject.tables(json!([{"name": "t", "columns": ["id"], "replicaIdentity": "Default"}])).provision().await;
    db.execute("UPDATE t SET v = v").await;

    let mut neighbour = Subject::new(&db, json!({"tables": [{"name": "t", "replicaIdentity": "Full"}]}));
    neighbour.refused(WouldBreakWrites, &[&subject.publication()]).await;
}
