//! Tables that change while the worker is behind, and the cases where Debezium's events are not the truth.

use serde_json::{Value, json};
use tailrace_e2e::*;

/// The key and row of each streamed event.
fn streamed(records: &[Record]) -> Value {
    let events = records.iter().filter(|record| !matches!(record.op().as_str(), "r" | ""));
    events
        .map(|event| {
            json!([event.op(), event.key_json(), event.json()[if event.op() == "d" { "before" } else { "after" }]])
        })
        .collect()
}

async fn expect_streamed(kafka: &Kafka, topic: &str, expected: Value) {
    let count = |events: &Value| events.as_array().map_or(0, Vec::len);
    let mut topic = kafka.topic(topic);
    assert_eq!(
        streamed(topic.wait_until("every change", |records| count(&streamed(records)) >= count(&expected)).await),
        expected
    );
}

#[tokio::test]
async fn rows_keep_the_shape_and_key_that_they_had() {
    let (db, kafka) = (Database::shared().await, Kafka::shared());
    db.execute(
        "CREATE TYPE mood AS ENUM ('sad');
         CREATE TABLE t (id int PRIMARY KEY, a int NOT NULL DEFAULT 7, b int DEFAULT 8, m mood);
         CREATE TABLE rekeyed (id int PRIMARY KEY, k int NOT NULL);
         CREATE TABLE renamed (id int PRIMARY KEY, v text);
         ALTER TABLE renamed REPLICA IDENTITY FULL;
         INSERT INTO t VALUES (0); INSERT INTO rekeyed VALUES (0, 0); INSERT INTO renamed VALUES (0)",
    )
    .await;
    let manifest = Manifest::new(&db, &kafka, &["t", "rekeyed", "renamed"]);
    let mut run = manifest.run();
    for table in ["public.t", "public.rekeyed", "public.renamed"] {
        kafka.topic(&manifest.topic(table)).wait_for(1).await;
    }
    run.terminate().await.success();
    for sql in [
        "INSERT INTO t VALUES (1, 1, NULL, 'sad'); DELETE FROM t WHERE id = 1",
        "ALTER TYPE mood ADD VALUE 'new'",
        "ALTER TABLE t RENAME a TO aa; ALTER TABLE t DROP b, ADD c numeric; INSERT INTO t VALUES (2, 2, 'new', 'NaN')",
        "ALTER TABLE t DROP m; DROP TYPE mood; INSERT INTO t VALUES (3, 3, 1.50)",
        "INSERT INTO rekeyed VALUES (1, 100)",
        "ALTER TABLE rekeyed DROP CONSTRAINT rekeyed_pkey, ADD PRIMARY KEY (k); INSERT INTO rekeyed VALUES (2, 200)",
        "INSERT INTO renamed VALUES (1, 'a'); ALTER TABLE renamed RENAME id TO code; INSERT INTO renamed VALUES (2, 'b')",
    ] {
        db.execute(sql).await;
    }
    let _run = manifest.run();

    let expected = json!([
        ["c", {"id": 1}, {"id": 1, "a": 1, "b": null, "m": "sad"}],
        ["d", {"id": 1}, {"id": 1, "a": null, "b": null, "m": null}],
        ["c", {"id": 2}, {"id": 2, "aa": 2, "m": "new", "c": "NaN"}],
        ["c", {"id": 3}, {"id": 3, "aa": 3, "c": "1.50"}],
    ]);
    expect_streamed(&kafka, &manifest.topic("public.t"), expected).await;
    for (table, first, second) in [
        ("rekeyed", json!(["c", {"id": 1}, {"id": 1, "k": 100}]), json!(["c", {"k": 200}, {"id": 2, "k": 200}])),
        ("renamed", json!(["c", {"id": 1}, {"id": 1, "v": "a"}]), json!(["c", {"code": 2}, {"code": 2, "v": "b"}])),
    ] {
        let mut topic = kafka.topic(&manifest.topic(&format!("public.{table}")));
        let events = streamed(
            topic
                .wait_until("both inserts", |records| records.iter().filter(|record| record.op() == "c").count() == 2)
                .await,
        );
        assert_eq!([&events[0], &events[1]], [&first, &second]);
    }
}

#[tokio::test]
async fn under_a_full_identity_rows_keep_the_primary_key_that_they_had() {
    let (db, kafka) = (Database::shared().await, Kafka::shared());
    db.execute("CREATE TABLE t (id int PRIMARY KEY, k int); ALTER TABLE t REPLICA IDENTITY FULL").await;
    db.execute("INSERT INTO t VALUES (0, 0)").await;
    let manifest = Manifest::new(&db, &kafka, &["t"]);
    let (mut run, name) = (manifest.run(), manifest.topic("public.t"));
    kafka.topic(&name).wait_for(1).await;
    run.terminate().await.success();
    for sql in [
        "INSERT INTO t VALUES (1, 10), (2, NULL)",
        "ANALYZE t",
        "UPDATE t SET k = 11 WHERE id = 1",
        "UPDATE t SET k = 20 WHERE k IS NULL; ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (k);
         INSERT INTO t VALUES (2, 30)",
        "UPDATE t SET id = 3 WHERE k = 30",
    ] {
        db.execute(sql).await;
    }
    let _run = manifest.run();

    let expected = [
        json!(["c", {"id": 1}, {"id": 1, "k": 10}]),
        json!(["c", {"id": 2}, {"id": 2, "k": null}]),
        json!(["u", {"id": 1}, {"id": 1, "k": 11}]),
        json!(["u", {"id": 2}, {"id": 2, "k": 20}]),
        json!(["c", {"k": 30}, {"id": 2, "k": 30}]),
        json!(["u", {"k": 30}, {"id": 3, "k": 30}]),
    ];
    let mut topic = kafka.topic(&name);
    let events = streamed(topic.wait_until_equals(&db, "t").await);
    assert_eq!(events.as_array().unwrap()[..expected.len()], expected);
}

#[tokio::test]
async fn transforms_apply_on_both_paths_and_a_renamed_masked_column_halts() {
    let (db, kafka) = (Database::shared().await, Kafka::shared());
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, region text, email text, ssn text, password text, bio text);
         ALTER TABLE t REPLICA IDENTITY FULL, ALTER bio SET STORAGE EXTERNAL;
         INSERT INTO t VALUES (1, 'eu', 'secret@a', 'secret', 'secret', 'ab' || repeat('secret', 999)), (2, 'test', '', '', '', '')",
    )
    .await;
    let manifest = Manifest::new(&db, &kafka, &[]).secret("pii", json!({"salt": "pepper"}));
    let table = json!({
        "name": "t", "key": ["region", "id"], "excludeColumns": ["password"], "rename": {"bio": "about"},
        "mask": {"email": {"hash": {"secretKeyRef": {"name": "pii", "key": "salt"}}}, "ssn": {"replace": "***"}, "bio": {"truncate": 2}},
        "filter": "after.region != 'test'", "route": format!("'{}' + after.region", manifest.topic("to-")),
    });
    let manifest = manifest.spec(json!({"tables": [table]}));
    let (mut run, mut topic) = (manifest.run(), kafka.topic(&manifest.topic("to-eu")));
    let row = topic.wait_for(1).await[0].json()["after"].take();
    // From `printf secret@a | openssl dgst -sha256 -hmac pepper`.
    let email = "480021e018d3cc574f2f1927729e0790b005592a49429ed4cba879f4f6e0ac79";
    assert_eq!(row, json!({"id": 1, "region": "eu", "email": email, "ssn": "***", "about": "ab"}));
    db.execute("UPDATE t SET ssn = 'secret too'; DELETE FROM t").await;
    let key = json!({"region": "eu", "id": 1});
    assert_eq!(streamed(topic.wait_for(4).await), json!([["u", key, row], ["d", key, row]]));

    db.execute("ALTER TABLE t RENAME ssn TO social; INSERT INTO t VALUES (3, 'eu', '', 'secret')").await;
    let log = run.wait().await.failure();
    assert!(
        log.contains("TableRefused") && log.contains("ssn") && !log.contains("secret@") && !log.contains("pepper"),
        "{log}"
    );
    let records = topic.read().await;
    assert!(records.len() == 4 && !format!("{records:?}").contains("secret"), "{records:?}");
    assert_eq!(kafka.topics(&manifest.topic("to-")).await, [manifest.topic("to-eu")]);
}
