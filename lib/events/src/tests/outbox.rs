//! The outbox router.

use super::*;

fn outbox(format: Json, options: Json) -> Pipeline {
    let columns =
        [("id", INT4), ("aggregatetype", TEXT), ("aggregateid", TEXT), ("payload", 3802), ("at", 1184), ("blob", 17)];
    Pipeline::new(format, json!({"outbox": options}), &relation(&columns))
}

fn event(payload: &str) -> [Value<'_>; 6] {
    row(["3", "order", "o-1", payload, "1970-01-01 00:00:01.5+00", r"\x0102"])
}

#[test]
fn only_an_insert_is_an_event() {
    let (mut pipeline, event) = (outbox(json!({"keyEncoding": "String"}), json!({})), event(r#"{"a": 1}"#));
    let sent = pipeline.send(Op::Insert(&event));
    assert_eq!((sent[0].topic.as_str(), sent[0].key(), sent[0].header("id")), ("outbox.event.order", "o-1", Some("3")));
    assert_eq!(sent[0].json(), r#"{"a": 1}"#);
    let update = Op::Update { old: None, new: &event };
    assert_eq!([update, Op::Delete(&event), Op::Truncate].map(|op| pipeline.send(op)).concat(), []);
    assert!(outbox(json!({}), json!({"onUpdate": "Halt"})).try_send(update).is_err());
    for unusable in ["~", "two words"] {
        let cause = pipeline.try_send(Op::Insert(&row(["3", unusable, "~", "~", "~", "~"]))).unwrap_err();
        assert!(cause.contains("aggregatetype"), "{cause}");
    }
}

#[test]
fn options_place_further_columns() {
    let fields = json!([
        {"column": "aggregatetype", "placement": "Header", "alias": "type"},
        {"column": "aggregateid", "placement": "Envelope", "alias": "of"},
        {"column": "id", "placement": "Partition"},
    ]);
    let options = json!({"additionalFields": fields, "expandJson": true, "timestampColumn": "at", "tombstoneOnEmptyPayload": true});
    let mut pipeline = outbox(json!({}), options);
    let sent = pipeline.send(Op::Insert(&event("[1]")));
    assert_eq!((sent[0].json(), sent[0].header("type")), (json!({"payload": [1], "of": "o-1"}), Some("order")));
    let record = pipeline.out.iter().next().unwrap();
    assert_eq!((record.partition, record.timestamp_ms, record.compacted), (Some(3), Some(1500), false));
    assert_eq!(pipeline.send(Op::Insert(&event("not JSON")))[0].json()["payload"], "not JSON");
    assert_eq!(pipeline.send(Op::Insert(&event("~")))[0].value, None);
}

#[test]
fn an_avro_payload_takes_the_schema_of_its_json() {
    let mut pipeline = outbox(json!({"encoding": "Avro"}), json!({"expandJson": true}));
    let sent =
        pipeline.send(Op::Insert(&event(r#"{"n": 5000000000, "lines": [{"a": 1}, {"a": 1.5, "b": []}], "no": null}"#)));
    let lines = json!([{"a": 1.0, "b": null}, {"a": 1.5, "b": []}]);
    assert_eq!(pipeline.avro(&sent[0].value), json!({"n": 5_000_000_000i64, "lines": lines, "no": null}));
    assert_eq!(pipeline.avro(&sent[0].key), "o-1");
    assert!(pipeline.try_send(Op::Insert(&event(r#"[1, "a"]"#))).unwrap_err().contains("mixed types"));

    let sent = outbox(json!({"encoding": "Avro"}), json!({"payloadColumn": "blob"})).send(Op::Insert(&event("~")));
    assert_eq!(sent[0].value.as_deref().unwrap()[5..], [1, 2]);
}
