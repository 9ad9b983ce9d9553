//! `tailrace verify`.

use rand::RngExt;
use rdkafka::admin::AdminOptions;
use rdkafka::{Offset, TopicPartitionList};
use serde_json::json;
use tailrace_e2e::Port;

use super::{
    rig::{Rig, differences, table},
    writer::Writer,
};

const KEYLESS: &str = "CREATE TABLE bare AS SELECT n / 2 AS id, 'old' AS v FROM generate_series(1, 200) n;
    ALTER TABLE bare REPLICA IDENTITY FULL;";

#[tokio::test]
async fn names_why_kafka_cannot_be_reached() {
    let (rig, closed) = (Rig::new(&table("t", 1), json!({})).await, Port::reserve());
    let report = rig.manifest.bootstrap(&format!("127.0.0.1:{closed}")).tailrace(&["verify"]).await.failure();
    assert!(report.contains("Connection refused"), "{report}");
}

#[tokio::test]
async fn passes_under_writes_and_names_each_forged_key() {
    let mut rig =
        Rig::new(&(table("t", 200) + KEYLESS), json!({"sink": {"kafka": {"topics": {"partitions": 3}}}})).await;
    rig.start();
    rig.settle().await;
    let writer = Writer::start(&rig.db, |random| {
        let [a, b, c] = [0; 3].map(|_| random.random_range(10..100));
        let writes = format!(
            "UPDATE # SET v = md5(v) WHERE id = {a}; DELETE FROM # WHERE id = {b};
            INSERT INTO # VALUES ({c}, 'new') ON CONFLICT DO NOTHING;"
        );
        writes.replace('#', "t") + &writes.replace('#', "bare")
    })
    .await;
    rig.assert_verified(&["t", "bare"]).await;

    let (topic, row) = (rig.manifest.topic("public.t"), |id: i32| json!({"op": "c", "after": {"id": id}}).to_string());
    rig.kafka.produce(&topic, Some(br#"{"id":1}"#), None).await;
    rig.kafka.produce(&topic, Some(br#"{"id":-1}"#), Some(row(-1).as_bytes())).await;
    rig.kafka.produce(&topic, Some(br#"{"id":2}"#), Some(row(2).as_bytes())).await;
    rig.kafka.produce(&rig.manifest.topic("public.bare"), None, Some(row(-1).as_bytes())).await;
    let verdicts = rig.verify().await;
    for (kind, key) in [("missing", r#"{"id":1}"#), ("extra", r#"{"id":-1}"#), ("different", r#"{"id":2}"#)] {
        assert_eq!(verdicts["t"][kind], json!({"count": 1, "keys": [key]}));
    }
    assert_eq!(differences(&verdicts["bare"]), [0, 1, 0]);

    rig.request("all");
    rig.settle().await;
    rig.assert_verified(&["t", "bare"]).await;
    writer.stop().await;
}

#[tokio::test]
async fn allows_for_changed_columns_and_says_what_it_cannot_judge() {
    let tables = String::from_iter(["dropped", "renamed", "expired", "filtered"].map(|name| table(name, 10)));
    let spec = json!({
        "tables": [{"name": "filtered", "filter": "op != 'd'"}, {"name": "public.*"}],
        "sink": {"kafka": {"topics": {"partitions": 1, "config": {"cleanup.policy": "delete"}}}},
    });
    let mut rig = Rig::new(&(tables + KEYLESS + &KEYLESS.replace("bare", "bare_renamed")), spec).await;
    rig.start();
    rig.settle().await;
    let migration = "ALTER TABLE dropped DROP v; ALTER TABLE bare DROP v; ALTER TABLE renamed RENAME v TO w;
        ALTER TABLE bare_renamed RENAME v TO w; UPDATE renamed SET w = 'new' WHERE id = 1; DELETE FROM bare WHERE id = 1";
    rig.db.execute(migration).await;
    let mut oldest = TopicPartitionList::new();
    oldest.add_partition_offset(&rig.manifest.topic("public.expired"), 0, Offset::Offset(4)).unwrap();
    rig.kafka.admin().delete_records(&oldest, &AdminOptions::new()).await.unwrap();
    let verdicts = rig.verify().await;
    for (name, note) in [
        ("dropped", None),
        ("renamed", None),
        ("bare", None),
        ("bare_renamed", Some("older than a column's name")),
        ("expired", Some("4 rows are not in the topic and cannot be judged")),
        ("filtered", Some("its filter")),
    ] {
        let said = verdicts[name]["notes"][0].as_str();
        assert!(note.map_or(said.is_none(), |note| said.is_some_and(|said| said.contains(note))), "{verdicts:#}");
        assert_eq!(differences(&verdicts[name]), [0, 0, 0], "{name}");
    }

    rig.stop().await;
    rig.db.execute("DELETE FROM dropped WHERE id = 1").await;
    let verdicts = rig.verify().await;
    assert_eq!(differences(&verdicts["dropped"]), [0, 1, 0]);
    assert!(verdicts["note"].as_str().unwrap().contains("not delivering"));
}
