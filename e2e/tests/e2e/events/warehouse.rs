//! Runs the recipe of `docs/warehouse.md` as it is written, with PostgreSQL as the warehouse.

use anyhow::ensure;
use serde_json::Value;
use tailrace_e2e::*;

const RECIPE: &str = include_str!("../../../../docs/warehouse.md");

fn blocks(language: &str) -> Vec<&'static str> {
    RECIPE.split("```").filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[tokio::test]
async fn the_recipe_keeps_a_table_equal_through_repeats_key_changes_and_truncates() {
    let (db, kafka) = (Database::shared().await, Kafka::shared());
    // MERGE needs PostgreSQL 15, whichever version the source is.
    let server = Postgres::builder().version(18).start().await;
    let (warehouse, loader) = (server.db(), server.db().connect().await);
    let [tables, merge] = blocks("sql")[..] else { panic!("the recipe has two blocks of SQL") };
    warehouse.execute(tables).await;

    db.execute(
        "CREATE TABLE orders (id bigint PRIMARY KEY, status text, total numeric(12,2));
         INSERT INTO orders SELECT n, 'new', n FROM generate_series(1, 50) n",
    )
    .await;
    let mut recipe: Value = serde_yaml::from_str(blocks("yaml")[0]).unwrap();
    let manifest = Manifest::new(&db, &kafka, &[]).spec(recipe["spec"].take());
    let manifest = manifest.spec(serde_json::json!({"sink": {"kafka": {"topics": {"partitions": 3}}}}));
    let (_run, mut topic) = (manifest.run(), kafka.topic(&manifest.topic("public.orders")));

    let load = async |records: &[Record]| {
        let events: Value = records.iter().filter(|record| record.value.is_some()).map(Record::json).collect();
        let land =
            "INSERT INTO orders_changes SELECT * FROM jsonb_populate_recordset(NULL::orders_changes, $1::text::jsonb)";
        loader.execute(land, &[&events.to_string()]).await.unwrap();
        loader.batch_execute(merge).await.unwrap();
    };
    let mut loaded = 0;
    for change in [
        "",
        "UPDATE orders SET status = 'paid' WHERE id % 2 = 0; UPDATE orders SET total = NULL WHERE id % 4 = 0",
        "DELETE FROM orders WHERE id % 5 = 0; UPDATE orders SET id = id + 100 WHERE id < 9; INSERT INTO orders VALUES (5, 'back')",
        "INSERT INTO orders VALUES (200); TRUNCATE orders; INSERT INTO orders SELECT n, 'after' FROM generate_series(40, 60) n",
        "DELETE FROM orders WHERE id = 41",
    ] {
        db.execute(change).await;
        let expected = db.rows("TABLE orders ORDER BY id").await;
        eventually("the warehouse to equal the table", async || {
            let records = topic.try_read().await?;
            for batch in records[loaded..].chunks(17) {
                load(batch).await;
            }
            loaded = records.len();
            ensure!(warehouse.rows("TABLE orders ORDER BY id").await == expected, "they differ after {change:?}");
            Ok(())
        })
        .await;
    }

    // A loader that starts again delivers old events once more.
    let expected = db.rows("TABLE orders ORDER BY id").await;
    for batch in topic.read().await.chunks(40).rev() {
        load(batch).await;
        assert_eq!(warehouse.rows("TABLE orders ORDER BY id").await, expected);
    }
}
