//! The commands that act on a cluster, against the operator and a real worker.

use serde_json::{Value, json};
use tailrace_e2e::*;

#[tokio::test]
async fn a_pipeline_is_operated_from_the_command_line() {
    let (db, kafka, namespace) = (Database::shared().await, Kafka::shared(), Namespace::create().await);
    db.execute("CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t SELECT generate_series(1, 10)").await;
    let manifest = Manifest::new(&db, &kafka, &["public.t"]).spec(json!({"heartbeat": {"interval": "1s"}}));
    let (name, resource) = (manifest.name(), format!("cdc/{}", manifest.name()));
    let cli = async |arguments: &[&str]| tailrace(&[arguments, &["-n", namespace.name()]].concat()).await;
    let command = async |arguments: &[&str]| cli(&[arguments, &[name, "--timeout=2m"]].concat()).await;
    let mut watch = Process::spawn(tailrace_command(&["-n", namespace.name(), "status", "--watch"]));
    namespace.apply(&manifest.yaml()).await;
    namespace.wait_for_condition(&resource, "Ready", "True", None).await;
    let mut topic = kafka.topic(&manifest.topic("public.t"));
    topic.wait_until_equals(&db, "t").await;

    watch.wait_for_log("True").await;
    assert!(cli(&["status", "-A"]).await.success().contains(namespace.name()));
    assert!(cli(&["status", name]).await.success().contains("WalWithinCap"));
    let status: Value = serde_json::from_str(&cli(&["status", "-o", "json"]).await.success()).unwrap();
    assert_eq!((&status[0]["name"], &status[0]["ready"]), (&json!(name), &json!(true)));
    assert!(cli(&["status", &format!("{name}x")]).await.failure().contains(&format!("did you mean {name}?")));

    let elsewhere = json!({"spec": {"source": {"postgres": {"database": "postgres"}}}}).to_string();
    let refusal = namespace.kubectl(&["patch", &resource, "--dry-run=server", "--type=merge", "-p", &elsewhere]).await;
    assert!(refusal.failure().contains("cannot be changed"));

    command(&["backfill", "--table=t", "--where=id <= 3"]).await.success();
    assert_eq!(topic.read().await.len(), 13);
    assert!(command(&["backfill", "--table=other"]).await.failure().contains("refused"));
    assert!(command(&["backfill", "--where=true) OR (true"]).await.failure().contains("unbalanced"));

    db.execute("INSERT INTO t VALUES (11)").await;
    command(&["drain"]).await.success();
    assert_eq!(topic.read().await.len(), 14);
    command(&["resume"]).await.success();
    assert!(cli(&["verify", name]).await.success().contains("public.t"));

    command(&["suspend"]).await.success();
    assert!(command(&["backfill"]).await.failure().contains("is suspended"));
    assert!(cli(&["verify", name]).await.failure().contains("is suspended"));

    // Someone moves the slot past a delete.
    let slot = "FROM pg_replication_slots WHERE database = current_database()";
    db.wait_until(&format!("SELECT NOT active {slot}")).await;
    db.execute("DELETE FROM t WHERE id = 7").await;
    db.execute(&format!("SELECT pg_replication_slot_advance(slot_name, pg_current_wal_lsn()) {slot}")).await;
    assert!(command(&["resume"]).await.failure().contains("--accept-gap"));
    command(&["resume", "--accept-gap"]).await.success();
    let verified = cli(&["verify", name, "-o", "json"]).await;
    assert!(!verified.status.success() && verified.stdout.contains('7'), "{}", verified.stderr);
    serde_json::from_str::<Value>(&verified.stdout).expect("nothing but JSON");

    namespace.kubectl(&["delete", &resource]).await.success();
}

#[tokio::test]
async fn an_imported_takeover_needs_no_more_than_the_connectors_own_role() {
    let (db, kafka, name) = (Database::shared().await, Kafka::shared(), unique("dbz").replace('-', "_"));
    db.execute(&format!(
        "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'published earlier');
         CREATE ROLE {name} LOGIN REPLICATION PASSWORD 'secret'; GRANT SELECT ON t TO {name};
         CREATE PUBLICATION dbz_publication FOR ALL TABLES"
    ))
    .await;
    db.execute(&format!("SELECT pg_create_logical_replication_slot('{name}', 'pgoutput')")).await;
    db.execute("INSERT INTO t VALUES (2, 'still in the slot')").await;

    let folder = stack::scratch();
    let (connector, pipeline) = (folder.path().join("connector.json"), folder.path().join("pipeline.yaml"));
    std::fs::write(&connector, Debezium::config(&name, &db, json!({"publication.name": null})).to_string()).unwrap();
    let arguments = ["import", connector.to_str().unwrap(), "--take-over", "--bootstrap-servers", kafka.bootstrap()];
    std::fs::write(&pipeline, tailrace(&arguments).await.success()).unwrap();
    let with_file = |command: &str| {
        let mut command = tailrace_command(&[command, "-f", pipeline.to_str().unwrap()]);
        command.env("DATABASE_URL", db.url_as(&name, "secret"));
        command
    };
    output(with_file("plan")).await.success();
    let mut run = Process::spawn(with_file("run"));
    let mut topic = kafka.topic(&format!("{name}.public.t"));
    let first = &topic.wait_for(1).await[0];
    assert_eq!((first.op(), &first.payload()["after"]["id"]), ("c".into(), &json!(2)));
    run.terminate().await.success();

    output(with_file("cleanup")).await.success();
    assert_eq!(
        db.column("SELECT slot_name FROM pg_replication_slots WHERE database = current_database()").await,
        [name]
    );
}
