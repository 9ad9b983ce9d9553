//! Which records a change gives, and what is in them.

use super::*;

fn table() -> Relation {
    relation(&[("id", INT4), ("v", TEXT)])
}

#[test]
fn an_insert_is_debeziums_envelope() {
    let sent = Pipeline::new(json!({}), json!({}), &table()).send(Op::Insert(&row(["1", "a"])));
    assert_eq!((sent.len(), sent[0].topic.as_str(), sent[0].key()), (1, "lab.public.t", r#"{"id":1}"#));
    let source = json!({
        "version": env!("CARGO_PKG_VERSION"), "connector": "postgresql", "name": "lab", "ts_ms": 1_700_000_000_123i64,
        "snapshot": "false", "db": "shop", "sequence": r#"["700","800"]"#, "ts_us": 1_700_000_000_123_456i64,
        "ts_ns": 1_700_000_000_123_456_000i64, "schema": "public", "table": "t", "txId": 7, "lsn": 800, "xmin": null,
        "origin": null, "origin_lsn": null,
    });
    let expected = json!({
        "before": null, "after": {"id": 1, "v": "a"}, "source": source, "transaction": null, "op": "c",
        "ts_ms": 1_700_000_001_000i64, "ts_us": 1_700_000_001_000_000i64, "ts_ns": 1_700_000_001_000_000_000i64,
    });
    assert_eq!(sent[0].value.as_deref(), Some(expected.to_string().as_bytes()));
}

#[test]
fn a_change_of_key_is_a_delete_a_tombstone_and_a_create() {
    let mut pipeline = Pipeline::new(json!({}), json!({}), &table());
    let (old, new) = (row(["1", "~"]), row(["2", "a"]));
    let moved = Change { reselected: &[1], ..change(Op::Update { old: Some(&old), new: &new }) };
    let sent = pipeline.call(|encoder, plan, out| encoder.change(plan, &moved, out)).unwrap();
    let summary = sent.iter().map(|sent| json!([sent.key(), sent.json()["op"], sent.headers]));
    let (one, two) = (r#"{"id":1}"#, r#"{"id":2}"#);
    let expected = json!([
        [one, "d", [["__debezium.newkey", two]]],
        [one, null, [["__debezium.newkey", two]]],
        [two, "c", [["__debezium.oldkey", one], ["tailrace.reselected", r#"["v"]"#]]],
    ]);
    assert_eq!(summary.collect::<Json>(), expected);
    assert!(pipeline.try_send(Op::Delete(&row(["~", "~"]))).unwrap_err().contains("replica identity"));
    assert!(pipeline.try_send(Op::Insert(&row(["1"]))).is_err());
}

#[test]
fn a_flat_record_is_the_row_with_what_was_added() {
    let flat =
        json!({"deletes": "Rewrite", "addFields": ["op", "source.ts_ms", "lsn:at"], "addHeaders": ["table", "id"]});
    let mut pipeline = Pipeline::new(json!({"envelope": "Flat", "flat": flat}), json!({}), &table());
    let expected = |id: Json, op, deleted| json!({"id": id, "v": null, "__deleted": deleted, "__op": op, "__source_ts_ms": 1_700_000_000_123i64, "__at": 800});
    let sent = pipeline.send(Op::Insert(&row(["1", "~"])));
    assert_eq!(sent[0].json(), expected(json!(1), "c", "false"));
    assert_eq!(json!(sent[0].headers), json!([["__table", "t"], ["__id", null]]));
    let sent = pipeline.send(Op::Delete(&row(["1", "~"])));
    assert_eq!([sent[0].json(), sent[1].json()], [expected(json!(1), "d", "true"), Json::Null]);
    assert_eq!(pipeline.send(Op::Truncate)[0].json(), expected(Json::Null, "t", "true"));

    for (tombstones, count) in [(true, 1), (false, 0)] {
        let mut pipeline = Pipeline::new(json!({"envelope": "Flat", "tombstones": tombstones}), json!({}), &table());
        assert_eq!(
            pipeline.send(Op::Delete(&row(["1", "~"]))).iter().map(Sent::json).collect::<Vec<_>>(),
            vec![Json::Null; count]
        );
    }
}

#[test]
fn a_transaction_counts_only_the_events_that_were_published() {
    let format = json!({"transactionMetadata": true, "decimals": "Precise", "logicalMessages": {"prefixes": ["app"]}});
    let mut pipeline =
        Pipeline::new(format, json!({"filter": "after.id != 9"}), &relation(&[("id", INT4), ("v", NUMERIC)]));
    assert!(pipeline.try_send(Op::Insert(&row(["1", "NaN"]))).is_err());
    assert_eq!(pipeline.send(Op::Insert(&row(["9", "1"]))), []);
    let first = pipeline.send(Op::Insert(&row(["1", "1"])));
    assert_eq!((first[0].topic.as_str(), &first[0].json()["status"]), ("lab.transaction", &json!("BEGIN")));

    let mut message =
        |prefix| pipeline.call(|encoder, _, out| encoder.message(prefix, b"m", 1, Some(TRANSACTION), 0, out)).unwrap();
    assert_eq!(message("other"), []);
    assert_eq!(message("app")[0].json()["message"], json!({"prefix": "app", "content": "bQ=="}));
    let third = pipeline.send(Op::Insert(&row(["2", "1"])));
    assert_eq!(third[0].json()["transaction"], json!({"id": "7:900", "total_order": 3, "data_collection_order": 2}));

    let mut commit = || pipeline.call(|encoder, _, out| encoder.commit(&TRANSACTION, 0, out)).unwrap();
    let counts =
        json!([{"data_collection": "public.t", "event_count": 2}, {"data_collection": "message", "event_count": 1}]);
    let end = json!({"status": "END", "id": "7:900", "event_count": 3, "data_collections": counts, "ts_ms": 1_700_000_000_123i64});
    assert_eq!(commit()[0].json(), end);
    assert_eq!(commit(), []);
}
