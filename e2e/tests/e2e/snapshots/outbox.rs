//! An outbox's rows are events, and none may come twice unasked.

use serde_json::json;
use tailrace_e2e::*;

use super::{rig::Rig, writer::Writer};

#[tokio::test]
async fn its_first_snapshot_sends_each_row_once_through_writes_a_kill_and_a_rewrite() {
    let aggregate = unique("order");
    let sql = format!(
        "CREATE TABLE outbox (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), aggregatetype text DEFAULT '{aggregate}',
            aggregateid text DEFAULT 'a', payload jsonb DEFAULT '1', seen int DEFAULT 0);
        INSERT INTO outbox SELECT FROM generate_series(1, 3000)"
    );
    let mut rig = Rig::new(&sql, json!({"tables": [{"name": "outbox", "outbox": {}}]})).await;
    let writer = Writer::start(&rig.db, |_| {
        "INSERT INTO outbox DEFAULT VALUES; UPDATE outbox SET seen = seen + 1
        WHERE id = (SELECT id FROM outbox WHERE id > (SELECT gen_random_uuid()) ORDER BY id LIMIT 1)"
            .into()
    })
    .await;
    rig.limit_rate(Some(500));
    rig.start();
    let reached = rig.progress("outbox", |progress| progress.rows > 300).await.rows;
    rig.db.execute("VACUUM FULL outbox").await;
    rig.progress("outbox", |progress| progress.rows > reached + 200).await;
    rig.limit_rate(None);
    rig.start();
    rig.settle().await;
    writer.stop().await;

    // Neither a request for all tables nor DDL reads it again.
    rig.db.execute("ALTER TABLE outbox ADD w int DEFAULT 1").await;
    rig.request("all");
    rig.notice("BackfillRefused", "an outbox must be named").await;
    rig.settle().await;
    let mut topic = rig.kafka.topic(&format!("outbox.event.{aggregate}"));
    let mut sent = Vec::from_iter(topic.read().await.iter().map(|event| event.header("id").unwrap().to_owned()));
    sent.sort();
    let rows = rig.db.column("SELECT id FROM outbox ORDER BY id").await;
    assert!(sent == rows, "{} events for {} rows", sent.len(), rows.len());
    let verdict = &rig.verify().await["outbox"];
    assert!(verdict["topic"].is_null() && verdict["notes"][0].as_str().unwrap().contains("outbox"), "{verdict}");
}
