//! Records that Kafka would refuse, or that cannot be encoded.

use serde_json::json;
use tailrace_e2e::*;
use tailrace_spec::runtime::Reason;

use super::rig::Rig;

/// One transaction: 25 small rows, row 126 of about `bytes` that do not compress, and 25 more.
async fn insert_with_one_large(db: &Database, bytes: usize) {
    db.execute(&format!(
        "INSERT INTO t SELECT id, CASE id WHEN 126 THEN 'secret' ||
            (SELECT string_agg(encode(sha256(n::text::bytea), 'base64'), '') FROM generate_series(1, {bytes} / 44) n)
            ELSE 'v' END
        FROM generate_series(101, 151) id"
    ))
    .await;
}

async fn limited_to(bytes: &str) -> Rig {
    let mut rig = Rig::new().await;
    rig.spec(json!({"sink": {"kafka": {"topics": {"config": {"max.message.bytes": bytes}}}}}));
    rig
}

#[tokio::test]
async fn a_record_past_the_topics_limit_halts_until_that_is_raised() {
    let mut rig = limited_to("1000000").await;
    let run = rig.deliver_first_row().await;
    let before = super::rig::flushed(&rig.db).await;
    insert_with_one_large(&rig.db, 2_000_000).await;
    let cause = run.halts(Reason::BadRecord, &["public.t", "(position ", "it has 2000", "takes 1000000"]).await;
    assert!(!cause.contains("secret"));
    rig.start().halts(Reason::BadRecord, &["public.t"]).await;
    assert_eq!(rig.topic.read().await.len(), 1);
    assert!(rig.slot_position().await.since(before) < 1_000_000);

    rig.kafka.set_topic_config(&rig.manifest.topic("public.t"), &[("max.message.bytes", "3000000")]).await;
    let _run = rig.run().await;
    rig.assert_delivered(52).await;
}

#[tokio::test]
async fn dead_letters_name_what_is_too_large_or_cannot_be_encoded() {
    let mut rig = limited_to("1000000").await;
    rig.spec(json!({"tables": [{"name": "t", "filter": "100 / after.id >= 0"}]}));
    let run = rig.deliver_first_row().await;
    rig.insert(0, 0).await;
    run.halts(Reason::BadRecord, &["public.t", "DeadLetter"]).await;

    rig.spec(json!({"onBadRecord": "DeadLetter"}));
    let mut run = rig.run().await;
    insert_with_one_large(&rig.db, 2_000_000).await;
    assert_eq!(rig.ids_up_to(151).await, Vec::from_iter([1].into_iter().chain(101..=151).filter(|id| *id != 126)));
    let mut letters = rig.kafka.topic(&rig.manifest.topic("dead-letters"));
    let letters = Vec::from_iter(letters.wait_for(2).await.iter().map(Record::json));
    let named = Vec::from_iter(letters.iter().map(|letter| json!([letter["table"], letter["key"]["id"]])));
    assert_eq!(named, [json!(["t", "0"]), json!(["t", "126"])]);
    assert!(
        letters[1]["cause"].as_str().unwrap().contains("takes 1000000")
            && !json!(letters).to_string().contains("secret")
    );
    run.wait_until("both to be counted", |report| report.dead_letters == 2).await;
}

#[tokio::test]
async fn a_topic_with_a_small_limit_takes_small_rows_and_names_a_larger_one() {
    let mut rig = limited_to("10000").await;
    let run = rig.run().await;
    rig.db.execute("INSERT INTO t SELECT n, md5(n::text) FROM generate_series(1001, 4000) n").await;
    rig.assert_delivered(3000).await;
    insert_with_one_large(&rig.db, 20_000).await;
    run.halts(Reason::BadRecord, &["public.t", "takes 10000"]).await;
    rig.start().halts(Reason::BadRecord, &["public.t", "takes 10000"]).await;
}
