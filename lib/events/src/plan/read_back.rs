//! Reads a table's records back from its topic, to compare them with the table.

use serde::Deserialize;
use serde_json::Value;
use tailrace_spec::{Encoding, KeyEncoding};

use super::{FlatLayout, Layout, TablePlan};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReadBack {
    Row {
        before: Option<RowDigest>,
        after: RowDigest,
    },
    /// A delete, or its tombstone.
    Delete {
        before: Option<RowDigest>,
    },
    Truncate,
    Unreadable,
}

/// The hash of each field's name and of its value, sorted, without the null fields.
pub type RowDigest = Vec<(u32, u64)>;

impl TablePlan {
    pub fn read_back(&self, key: Option<&[u8]>, value: Option<&[u8]>) -> ReadBack {
        if key.is_some_and(|key| self.key.is_truncate(key)) {
            return ReadBack::Truncate;
        }
        let Some(value) = value else { return ReadBack::Delete { before: None } };
        let Some(value) = self.decode(value, self.encoding) else { return ReadBack::Unreadable };
        let (op, before, after) = match &self.layout {
            Layout::Debezium => {
                (value["op"].as_str(), digest(&value["before"], |_| true), digest(&value["after"], |_| true))
            }
            Layout::Flat(flat) => {
                let is_added = |name: &str| {
                    flat.rewrite && name == FlatLayout::DELETED || flat.fields.iter().any(|added| added.name == name)
                };
                let row = digest(&value, |name| !is_added(name));
                if flat.rewrite && value[FlatLayout::DELETED] == "true" {
                    (Some("d"), row, None)
                } else {
                    (Some("c"), None, row)
                }
            }
            Layout::Outbox(_) => return ReadBack::Unreadable,
        };
        match (op, after) {
            (Some("t"), _) => ReadBack::Truncate,
            (Some("d"), _) => ReadBack::Delete { before },
            (Some("c" | "r" | "u"), Some(after)) => ReadBack::Row { before, after },
            _ => ReadBack::Unreadable,
        }
    }

    /// The hashes of the names that a [`RowDigest`] of this table can hold today.
    pub fn field_hashes(&self) -> Vec<u32> {
        self.fields.iter().map(|field| hash_name(&field.name)).collect()
    }

    /// A key as people read it.
    pub fn describe_key(&self, key: &[u8]) -> String {
        match self.decode_key(key) {
            Some(fields) => fields.to_string(),
            None => str::from_utf8(key)
                .map_or_else(|_| key.escape_ascii().to_string(), |text| text.replace(char::is_control, "?")),
        }
    }

    pub(crate) fn decode_key(&self, key: &[u8]) -> Option<Value> {
        let encoding = match self.key.encoding {
            KeyEncoding::Json => Encoding::Json,
            KeyEncoding::JsonWithSchema => Encoding::JsonWithSchema,
            KeyEncoding::Avro => Encoding::Avro,
            KeyEncoding::String => return None,
        };
        self.decode(key, encoding)
    }

    fn decode(&self, bytes: &[u8], encoding: Encoding) -> Option<Value> {
        #[derive(Deserialize)]
        struct WithSchema {
            payload: Value,
        }
        match encoding {
            Encoding::Json => serde_json::from_slice(bytes).ok(),
            Encoding::JsonWithSchema => serde_json::from_slice(bytes).ok().map(|WithSchema { payload }| payload),
            Encoding::Avro => self.avro_schemas.read(bytes),
        }
    }
}

fn digest(row: &Value, keep: impl Fn(&str) -> bool) -> Option<RowDigest> {
    let fields = row.as_object()?.iter().filter(|(name, value)| !value.is_null() && keep(name));
    let mut digest: RowDigest = fields.map(|(name, value)| (hash_name(name), hash_value(value))).collect();
    digest.sort_unstable();
    Some(digest)
}

fn hash_name(name: &str) -> u32 {
    hash(b'n', name.as_bytes()) as u32
}

/// The order of an object's fields does not count.
fn hash_value(value: &Value) -> u64 {
    let pair = |first: u64, second: u64| hash(b'p', [first.to_le_bytes(), second.to_le_bytes()].as_flattened());
    match value {
        Value::Null => 0,
        Value::Bool(value) => hash(b'b', &[u8::from(*value)]),
        Value::Number(number) => match number.as_i64() {
            Some(integer) => hash(b'i', &integer.to_le_bytes()),
            None => hash(b'f', &number.as_f64().unwrap_or_default().to_le_bytes()),
        },
        Value::String(text) => hash(b's', text.as_bytes()),
        Value::Array(members) => members.iter().map(hash_value).fold(1, pair),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, value)| pair(hash(b'n', name.as_bytes()), hash_value(value)))
            .fold(2, u64::wrapping_add),
    }
}

/// FNV-1a, with the high bits folded down.
fn hash(tag: u8, bytes: &[u8]) -> u64 {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    let hash = bytes.iter().fold(step(0xcbf2_9ce4_8422_2325, &tag), step);
    hash ^ hash >> 32
}
