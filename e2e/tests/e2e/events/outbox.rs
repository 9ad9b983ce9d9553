//! The outbox router, with its defaults.

use serde_json::json;
use tailrace_e2e::*;

use super::Run;

#[tokio::test]
async fn a_row_inserted_and_deleted_in_one_transaction_is_one_event() {
    let (db, kafka, aggregate) = (Database::shared().await, Kafka::shared(), unique("order"));
    db.execute("CREATE TABLE outbox (id int PRIMARY KEY, aggregatetype text, aggregateid text, payload jsonb)").await;
    let tables = json!([{"name": "outbox", "outbox": {"expandJson": true}}]);
    let manifest = Manifest::new(&db, &kafka, &[]).spec(json!({"tables": tables, "format": {"keyEncoding": "String"}}));
    let mut run = Run::start(&manifest);
    run.wait_for_snapshot().await;

    let emit =
        |id| format!(r#"INSERT INTO outbox VALUES ({id}, '{aggregate}', 'o-7', '{{"n": {id}}}'); DELETE FROM outbox"#);
    for sql in [emit(1).as_str(), "TRUNCATE outbox", &emit(2)] {
        db.execute(sql).await;
    }
    let name = format!("outbox.event.{aggregate}");
    let mut topic = kafka.topic(&name);
    let events = topic
        .wait_until("the second event", |records| records.iter().any(|record| record.header("id") == Some("2")))
        .await;
    let seen: Vec<_> = events.iter().map(|event| (event.key.as_deref(), event.header("id"), event.json())).collect();
    assert_eq!(seen, [(Some(&b"o-7"[..]), Some("1"), json!({"n": 1})), (Some(b"o-7"), Some("2"), json!({"n": 2}))]);
    assert_eq!(kafka.topic_config(&name).await["cleanup.policy"], "delete");
    assert_eq!(kafka.topics(&manifest.topic("public")).await, [""; 0]);
}
