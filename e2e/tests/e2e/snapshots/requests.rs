//! Reads after the first: new tables, and requests.

use serde_json::json;

use super::rig::{Rig, count, table};

#[tokio::test]
async fn a_new_table_is_announced_and_read_without_disturbing_the_others() {
    let sql = format!("CREATE SCHEMA more; {}{}", table("first", 100), table("second", 100));
    let mut rig = Rig::new(&sql, json!({"tables": [{"name": "first"}]})).await;
    rig.start();
    rig.settle().await;
    rig.edit(json!({"tables": [{"name": "first"}, {"name": "second"}, {"name": "public.new_*"}]}));
    rig.start();
    rig.notice("TableAdded", "public.second").await;
    rig.db.execute(&table("new_one", 100)).await;
    rig.notice("TableAdded", "public.new_one").await;
    rig.settle().await;
    for name in ["first", "second", "new_one"] {
        assert_eq!(rig.equals(name).await.len(), 100);
    }
}

#[tokio::test]
async fn a_request_is_carried_out_once_for_its_rows_or_refused_with_the_cause() {
    let sql = format!(
        "{}{} CREATE TABLE bare (v int); ALTER TABLE bare REPLICA IDENTITY FULL",
        table("a", 100),
        table("b", 100)
    );
    let mut rig = Rig::new(&sql, json!({})).await;
    rig.start();
    rig.settle().await;
    rig.request("a where id <= 10");
    rig.notice("BackfillStarted", "public.a").await;
    rig.settle().await;
    rig.start();
    rig.settle().await;
    for (words, cause) in [
        ("c", "No captured table matches"),
        ("a where missing = 1", "does not fit"),
        ("bare where v = 1", "has no key"),
        ("a where 1 / (id - 1) > 0", "22012"),
    ] {
        rig.request(words);
        rig.notice("BackfillRefused", cause).await;
        rig.settle().await;
    }
    assert_eq!((rig.equals("a").await.len(), rig.equals("b").await.len()), (110, 100));

    rig.request("all");
    rig.settle().await;
    let (a, b) = (rig.equals("a").await, rig.equals("b").await);
    assert_eq!((count(&a, "r"), count(&b, "r"), a.len() + b.len()), (210, 200, 410));
}
