//! Records read from Kafka, and what a consumer makes of them.

use std::collections::{BTreeMap, HashMap, HashSet};

use rdkafka::Message;
use rdkafka::message::{BorrowedMessage, Headers};
use serde_json::Value;

#[derive(Clone, Default, PartialEq)]
pub struct Record {
    pub partition: i32,
    pub offset: i64,
    pub key: Option<Vec<u8>>,
    /// `None` in a tombstone.
    pub value: Option<Vec<u8>>,
    pub headers: Vec<(String, Option<Vec<u8>>)>,
}

impl Record {
    pub(crate) fn from_message(message: &BorrowedMessage<'_>) -> Self {
        let headers = message.headers().into_iter().flat_map(Headers::iter);
        Self {
            partition: message.partition(),
            offset: message.offset(),
            key: message.key().map(<[u8]>::to_vec),
            value: message.payload().map(<[u8]>::to_vec),
            headers: headers.map(|header| (header.key.to_owned(), header.value.map(<[u8]>::to_vec))).collect(),
        }
    }

    /// The key as JSON; null if there is none.
    pub fn key_json(&self) -> Value {
        parse(self.key.as_deref())
    }

    /// The value as JSON; null in a tombstone.
    pub fn json(&self) -> Value {
        parse(self.value.as_deref())
    }

    /// The value, without the schema around it if it has one.
    pub fn payload(&self) -> Value {
        let mut value = self.json();
        if value.get("schema").is_some() && value.get("payload").is_some() { value["payload"].take() } else { value }
    }

    /// `c`, `u`, `d`, `r` or `t`; empty for a tombstone.
    pub fn op(&self) -> String {
        self.payload()["op"].as_str().unwrap_or_default().to_owned()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let (_, value) = self.headers.iter().find(|(key, _)| key == name)?;
        Some(str::from_utf8(value.as_deref()?).expect("a header in UTF-8"))
    }

    pub fn position(&self) -> Option<&str> {
        self.header("tailrace.position")
    }
}

fn parse(bytes: Option<&[u8]>) -> Value {
    bytes.map_or(Value::Null, |bytes| {
        serde_json::from_slice(bytes).unwrap_or_else(|error| panic!("{error}: {}", String::from_utf8_lossy(bytes)))
    })
}

impl std::fmt::Debug for Record {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let text = |bytes: &Option<Vec<u8>>| String::from_utf8_lossy(bytes.as_deref().unwrap_or(b"null")).into_owned();
        write!(f, "{}@{} {} => {}", self.partition, self.offset, text(&self.key), text(&self.value))
    }
}

/// What one partition holds. A truncate is written to every partition, and empties that one.
#[derive(Default)]
struct Partition<'a> {
    keyed: BTreeMap<&'a [u8], Value>,
    /// How often each row was added, less how often it was removed. Its removal may be in another partition.
    keyless: HashMap<String, i64>,
}

/// The rows that Debezium envelopes in JSON leave when applied in order: by key, or by whole row without one.
pub fn fold(records: &[Record]) -> Vec<Value> {
    let mut partitions = BTreeMap::<i32, Partition>::new();
    for record in records {
        let partition = partitions.entry(record.partition).or_default();
        let mut event = record.payload();
        if event["op"] == "t" {
            *partition = Partition::default();
        } else if let Some(key) = &record.key {
            match event.get_mut("after").map(Value::take) {
                None | Some(Value::Null) => partition.keyed.remove(key.as_slice()),
                Some(row) => partition.keyed.insert(key, row),
            };
        } else {
            for (side, change) in [("before", -1), ("after", 1)] {
                if !event[side].is_null() {
                    *partition.keyless.entry(event[side].to_string()).or_default() += change;
                }
            }
        }
    }
    let mut rows = Vec::new();
    let mut keyless = BTreeMap::<String, i64>::new();
    for partition in partitions.into_values() {
        rows.extend(partition.keyed.into_values());
        for (row, count) in partition.keyless {
            *keyless.entry(row).or_default() += count;
        }
    }
    for (row, count) in keyless {
        rows.extend((0..count).map(|_| parse(Some(row.as_bytes()))));
    }
    rows
}

/// The first record that repeats a position, or steps back within its partition.
pub fn repeated_position(records: &[Record]) -> Option<&Record> {
    let mut seen = HashSet::new();
    let mut last = HashMap::new();
    records.iter().find(|record| {
        let position = record.position().unwrap_or_else(|| panic!("no position in {record:?}"));
        !seen.insert(position) || last.insert(record.partition, position).is_some_and(|last| last > position)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn event(partition: i32, key: Option<&str>, op: &str, before: Value, after: Value) -> Record {
        let value = json!({"op": op, "before": before, "after": after}).to_string();
        Record { partition, key: key.map(Into::into), value: Some(value.into()), ..Record::default() }
    }

    #[test]
    fn the_last_event_of_a_key_wins_and_a_truncate_empties_its_partition() {
        let records = [
            event(0, Some("1"), "r", json!(null), json!({"v": 1})),
            event(1, Some("2"), "c", json!(null), json!({"v": 2})),
            event(0, Some("3"), "c", json!(null), json!({"v": 3})),
            event(0, Some("1"), "u", json!(null), json!({"v": 4})),
            event(0, Some("3"), "d", json!({"v": 3}), json!(null)),
            Record { key: Some("3".into()), ..Record::default() },
            event(1, Some("t"), "t", json!(null), json!(null)),
        ];
        assert_eq!(fold(&records), [json!({"v": 4})]);
    }

    #[test]
    fn equal_rows_without_a_key_are_counted() {
        let insert = event(0, None, "c", json!(null), json!({"v": 1}));
        let update = event(1, None, "u", json!({"v": 1}), json!({"v": 2}));
        let records = [update, insert.clone(), insert.clone(), insert];
        assert_eq!(fold(&records), [json!({"v": 1}), json!({"v": 1}), json!({"v": 2})]);
    }

    #[test]
    fn a_repeat_or_a_step_back_is_found() {
        for (positions, faulty) in [
            ([(0, "a"), (1, "c"), (0, "b")], false),
            ([(0, "a"), (0, "b"), (1, "a")], true),
            ([(0, "a"), (0, "c"), (0, "b")], true),
        ] {
            let records = positions.map(|(partition, position)| Record {
                partition,
                headers: vec![("tailrace.position".into(), Some(position.into()))],
                ..Record::default()
            });
            assert_eq!(repeated_position(&records).is_some(), faulty, "{positions:?}");
        }
    }
}
