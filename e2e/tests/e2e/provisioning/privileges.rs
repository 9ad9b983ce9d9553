use serde_json::json;
use tailrace_control::{Reader, Reason::*, Task};
use tailrace_e2e::*;

use super::subject::{Subject, TABLE, assert_nothing_is_left};

/// Runs the SQL that a message asks for.
async fn follow(db: &Database, message: &str) {
    let (_, advice) = message.split_once("Run: ").unwrap_or_else(|| panic!("no SQL in {message}"));
    db.execute(&advice[..advice.find(';').unwrap()]).await;
}

#[tokio::test]
async fn an_admin_that_is_no_superuser_is_told_each_grant_that_it_lacks() {
    let server = Postgres::builder().version(18).start().await;
    let db = server.db();
    db.execute(
        "CREATE ROLE app; CREATE ROLE admin LOGIN PASSWORD 'admin'; REVOKE CONNECT ON DATABASE postgres FROM PUBLIC;
        GRANT CONNECT ON DATABASE postgres TO admin WITH GRANT OPTION;
        CREATE SCHEMA shop AUTHORIZATION app; CREATE TABLE shop.t (id int PRIMARY KEY); ALTER TABLE shop.t OWNER TO app",
    )
    .await;
    let mut subject =
        Subject::new(&db, json!({"tables": [{"name": "shop.t"}]})).logging_in(&db.url_as("admin", "admin"));
    for advice in [r#"GRANT "app" TO "admin""#, "CREATEROLE REPLICATION", "GRANT CREATE ON DATABASE"] {
        follow(&db, &subject.refused(MissingPrivilege, &[advice]).await.message).await;
    }
    subject.provision().await;

    let role = subject.role();
    let rights = format!(
        "SELECT rolreplication AND NOT rolsuper AND has_table_privilege(oid, 'shop.t', 'SELECT')
            AND has_schema_privilege(oid, 'shop', 'USAGE') AND has_database_privilege(oid, 'postgres', 'CONNECT')
            AND NOT has_table_privilege(oid, 'shop.t', 'INSERT, UPDATE, DELETE') AND pg_has_role('admin', oid, 'USAGE')
        FROM pg_roles WHERE rolname = '{role}'"
    );
    assert_eq!(db.value(&rights).await, "t");
    db.execute("ALTER TABLE shop.t ENABLE ROW LEVEL SECURITY").await;
    follow(&db, &subject.refused(RowSecurity, &["shop.t", "BYPASSRLS"]).await.message).await;
    subject.provision().await;
    subject.delete().await;
    assert_nothing_is_left(&db).await;
}

#[tokio::test]
async fn grants_rds_replication_where_the_attribute_is_refused() {
    let server = Postgres::builder().setting("log_statement", "all").start().await;
    let db = server.db();
    db.execute(&format!(
        "{TABLE}; CREATE ROLE admin LOGIN CREATEROLE PASSWORD 'admin'; ALTER TABLE t OWNER TO admin;
        GRANT CREATE ON DATABASE postgres TO admin"
    ))
    .await;
    let mut subject = Subject::new(&db, json!({})).logging_in(&db.url_as("admin", "admin"));
    subject.refused(MissingPrivilege, &["Create role", "replicationSecretRef"]).await;
    assert_nothing_is_left(&db).await;

    db.execute("CREATE ROLE rds_replication; GRANT rds_replication TO admin WITH ADMIN OPTION").await;
    // Outside Amazon RDS that role lets nobody make a slot.
    follow(&db, &subject.refused(MissingPrivilege, &["Create slot"]).await.message).await;
    subject.provision().await;
    let granted = format!(
        "SELECT pg_has_role(oid, 'rds_replication', 'USAGE') AND NOT rolreplication AND rolpassword LIKE 'SCRAM-SHA-256$%'
        FROM pg_authid WHERE rolname = '{}'",
        subject.role()
    );
    assert_eq!(db.value(&granted).await, "t");
    assert!(server.log().contains("SCRAM-SHA-256$") && !server.log().contains(subject.password.expose()));
    subject.delete().await;
    assert_nothing_is_left(&db).await;
}

#[tokio::test]
async fn a_role_that_a_dba_made_is_told_what_it_lacks() {
    let server = Postgres::start().await;
    let db = server.db();
    db.execute(&format!("{TABLE}; CREATE ROLE cdc LOGIN PASSWORD 'cdc'; CREATE PUBLICATION theirs FOR TABLE t")).await;
    let subject = Subject::new(&db, json!({"publication": {"name": "theirs", "adopt": true}}));
    let subject = subject.logging_in(&db.url_as("cdc", "cdc"));
    let (reader, session) = (Reader { spec: &subject.spec, publication: "theirs" }, subject.connect().await.unwrap());
    let problems = reader.plan(&session).await.unwrap().problems;
    assert_eq!(problems.len(), 2, "{problems:?}");
    for problem in problems {
        follow(&db, &problem.message).await;
    }
    assert_eq!(reader.plan(&session).await.unwrap().problems, []);
}

#[tokio::test]
async fn the_role_reads_the_partitions_that_are_streamed_and_no_others() {
    let server = Postgres::start().await;
    let db = server.db();
    db.execute(
        "CREATE TABLE log (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE PUBLICATION theirs FOR ALL TABLES;
        CREATE TABLE log_1 PARTITION OF log FOR VALUES IN (1); CREATE TABLE other PARTITION OF log DEFAULT",
    )
    .await;
    let adopted = json!({"name": "theirs", "adopt": true});
    let cases = [
        (json!({"tables": [{"name": "log"}]}), &["log", "log_1", "other"][..]),
        (json!({"tables": [{"name": "*", "except": ["log"]}]}), &[]),
        (json!({"tables": [{"name": "log_*"}], "format": {"partitions": "Leaf"}, "publication": adopted}), &["log_1"]),
    ];
    for (patch, expected) in cases {
        let mut subject = Subject::new(&db, patch);
        subject.provision().await;
        let readable = format!(
            "SELECT tablename FROM pg_tables, format('%I.%I', schemaname, tablename) name
            WHERE schemaname = 'public' AND has_table_privilege('{}', name, 'SELECT') ORDER BY 1",
            subject.role()
        );
        assert_eq!(db.column(&readable).await, expected);
        subject.delete().await;
    }
}
