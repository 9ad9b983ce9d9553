//! Every encoding, read back by this crate and by an independent Avro reader.

use super::*;
use crate::ReadBack;

fn table() -> Relation {
    relation(&[("id", INT4), ("the v", TEXT)])
}

fn formats() -> impl Iterator<Item = Json> {
    let envelopes = [
        json!({}),
        json!({"envelope": "Flat"}),
        json!({"envelope": "Flat", "flat": {"deletes": "Rewrite", "addFields": ["op", "lsn"]}}),
    ];
    let encodings = ["Json", "JsonWithSchema", "Avro"];
    let pairs = encodings
        .into_iter()
        .flat_map(move |value| encodings.into_iter().chain(["String"]).map(move |key| (key, value)));
    pairs.flat_map(move |(key, value)| {
        envelopes.clone().map(|mut format| {
            (format["keyEncoding"], format["encoding"]) = (key.into(), value.into());
            format
        })
    })
}

#[test]
fn records_read_back_in_every_encoding_and_envelope() {
    for format in formats() {
        let mut pipeline = Pipeline::new(format.clone(), json!({}), &table());
        let key = pipeline.send(Op::Insert(&row(["1", "a"])))[0].key.clone().unwrap();
        let mut read_back = |op| {
            let sent = pipeline.send(op);
            sent.iter()
                .map(|sent| pipeline.plan.read_back(sent.key.as_deref(), sent.value.as_deref()))
                .collect::<Vec<_>>()
        };
        let rows = [row(["1", "a"]), row(["1", "b"]), row(["1", "~"])];
        let inserted = read_back(Op::Insert(&rows[0]));
        assert!(matches!(&inserted[0], ReadBack::Row { before: None, after } if after.len() == 2), "{format}");
        assert_eq!(read_back(Op::Read(&rows[0])), inserted, "{format}");
        assert_ne!(read_back(Op::Insert(&rows[1])), inserted, "{format}");
        assert_eq!(read_back(Op::Truncate), [ReadBack::Truncate], "{format}");

        let deleted = read_back(Op::Delete(&rows[2]));
        assert!(deleted.iter().all(|record| matches!(record, ReadBack::Delete { .. })), "{format}");
        let tombstone = [ReadBack::Delete { before: None }];
        let readable = format["keyEncoding"] != "String";
        assert_eq!(read_back(Op::Vanished { key: &key }), if readable { &deleted[..] } else { &tombstone }, "{format}");
        assert_eq!(read_back(Op::Vanished { key: br#"{"id":"other"}"# }), tombstone, "{format}");
        assert_eq!(pipeline.plan.describe_key(&key), if readable { r#"{"id":1}"# } else { "Struct{id=1}" });
        assert_eq!(pipeline.plan.read_back(Some(&key), Some(b"\0forged")), ReadBack::Unreadable);
    }
}

#[test]
fn avro_says_what_json_says() {
    let [json, avro] = ["Json", "Avro"].map(|encoding| {
        let format = json!({"encoding": encoding, "transactionMetadata": true, "logicalMessages": {}, "binary": "Hex"});
        let mut pipeline = Pipeline::new(format, json!({"rename": {"the v": "v"}}), &table());
        let mut sent = pipeline.send(Op::Read(&row(["1", "é"])));
        sent.extend(pipeline.send(Op::Update { old: Some(&row(["-300", "~"])), new: &row(["2", "?"]) }));
        sent.extend(
            pipeline.call(|encoder, _, out| encoder.message("app", b"m", 1, Some(TRANSACTION), 0, out)).unwrap(),
        );
        sent.extend(pipeline.call(|encoder, _, out| encoder.commit(&TRANSACTION, 0, out)).unwrap());
        sent.extend(pipeline.call(|encoder, _, out| encoder.heartbeat(5000, out)).unwrap());
        let read = |bytes: &Option<Vec<u8>>| match bytes {
            None => Json::Null,
            Some(bytes) if encoding == "Json" => serde_json::from_slice(bytes).unwrap(),
            Some(_) => pipeline.avro(bytes),
        };
        sent.iter().map(|sent| (sent.topic.clone(), read(&sent.key), read(&sent.value))).collect::<Vec<_>>()
    });
    assert_eq!(json.len(), 8);
    assert_eq!(avro, json);
}

#[test]
fn an_avro_truncate_has_a_key_that_reads_and_is_no_rows() {
    let mut pipeline = Pipeline::new(json!({"encoding": "Avro"}), json!({}), &table());
    let (truncate, zero) = (pipeline.send(Op::Truncate), pipeline.send(Op::Insert(&row(["0", "a"]))));
    assert_ne!(truncate[0].key, zero[0].key);
    assert_eq!(pipeline.avro_prefix(truncate[0].key.as_deref().unwrap()).0, json!({"id": 0}));
    assert_eq!(pipeline.avro(&zero[0].value)["after"], json!({"id": 0, "the_v": "a"}));
}

#[test]
fn subjects_follow_the_strategy() {
    for (strategy, expected) in [
        ("TopicName", ["x-key", "x-value"]),
        ("RecordName", ["lab.public.t.Key", "lab.public.t.Envelope"]),
        ("TopicRecordName", ["x-lab.public.t.Key", "x-lab.public.t.Envelope"]),
    ] {
        let format =
            json!({"encoding": "Avro", "schemaRegistry": {"url": "http://r", "subjectNameStrategy": strategy}});
        let mut pipeline = Pipeline::new(format, json!({"topic": "x"}), &table());
        pipeline.send(Op::Update { old: Some(&row(["1", "~"])), new: &row(["2", "a"]) });
        assert_eq!(pipeline.schemas.iter().map(|(subject, _)| subject).collect::<Vec<_>>(), expected);
        assert_eq!(pipeline.plan.subjects(), expected);
    }
}
