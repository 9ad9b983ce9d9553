//! Reads Avro records back from a topic, into the trees that their JSON spelling would give.

use std::collections::HashMap;

use serde_json::{Map, Value};

use super::schema::base64_value;

/// Deeper than any schema of ours, and shallow enough for the stack when a topic holds someone else's.
const MAX_DEPTH: usize = 48;

/// The schemas that a topic's records may have been written with, by registry id.
#[derive(Debug, Default)]
pub(crate) struct AvroSchemas(HashMap<u32, Parsed>);

#[derive(Debug)]
struct Parsed {
    root: Value,
    /// By unqualified and by full name.
    records: HashMap<String, Value>,
}

impl AvroSchemas {
    pub fn learn(&mut self, id: u32, schema: &str) {
        if let Ok(root) = serde_json::from_str(schema) {
            let mut records = HashMap::new();
            collect_records(&root, "", &mut records);
            self.0.insert(id, Parsed { root, records });
        }
    }

    /// Reads a record in the Confluent wire format.
    pub fn read(&self, record: &[u8]) -> Option<Value> {
        let (id, bytes) = record.strip_prefix(&[0])?.split_first_chunk()?;
        let parsed = self.0.get(&u32::from_be_bytes(*id))?;
        let mut reader = Reader { bytes, records: &parsed.records };
        reader.value(&parsed.root, 0).filter(|_| reader.bytes.is_empty())
    }
}

fn collect_records(schema: &Value, namespace: &str, records: &mut HashMap<String, Value>) {
    let namespace = schema["namespace"].as_str().unwrap_or(namespace);
    if let (Some("record"), Some(name)) = (schema["type"].as_str(), schema["name"].as_str()) {
        records.insert(format!("{namespace}.{name}"), schema.clone());
        records.insert(name.to_owned(), schema.clone());
    }
    match schema {
        Value::Array(members) => members.iter().for_each(|member| collect_records(member, namespace, records)),
        Value::Object(members) => members.values().for_each(|member| collect_records(member, namespace, records)),
        _ => {}
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    records: &'a HashMap<String, Value>,
}

impl<'a> Reader<'a> {
    fn long(&mut self) -> Option<i64> {
        let mut zigzag = 0u64;
        for shift in (0..64).step_by(7) {
            let byte = *self.bytes.split_off_first()?;
            zigzag |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed());
            }
        }
        None
    }

    fn counted(&mut self) -> Option<&'a [u8]> {
        let length = usize::try_from(self.long()?).ok()?;
        self.bytes.split_off(..length)
    }

    fn string(&mut self) -> Option<String> {
        String::from_utf8(self.counted()?.to_vec()).ok()
    }

    fn members<T>(&mut self, mut read: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut members = Vec::new();
        loop {
            let count = self.long()?;
            if count == 0 {
                return Some(members);
            }
            if count < 0 {
                let _block_size = self.long()?;
            }
            if count.unsigned_abs() > self.bytes.len() as u64 {
                return None;
            }
            for _ in 0..count.unsigned_abs() {
                members.push(read(self)?);
            }
        }
    }

    fn value(&mut self, schema: &Value, depth: usize) -> Option<Value> {
        let depth = (depth < MAX_DEPTH).then_some(depth + 1)?;
        if let Value::Array(union) = schema {
            let branch = union.get(usize::try_from(self.long()?).ok()?)?;
            return self.value(branch, depth);
        }
        Some(match schema.as_str().or_else(|| schema["type"].as_str())? {
            "null" => Value::Null,
            "boolean" => (*self.bytes.split_off_first()? != 0).into(),
            "int" | "long" => self.long()?.into(),
            "float" => float(f32::from_le_bytes(self.bytes.split_off(..4)?.try_into().ok()?).into()),
            "double" => float(f64::from_le_bytes(self.bytes.split_off(..8)?.try_into().ok()?)),
            "string" => self.string()?.into(),
            "bytes" => base64_value(self.counted()?),
            "array" => self.members(|reader| reader.value(&schema["items"], depth))?.into(),
            "map" => {
                let entries =
                    self.members(|reader| Some((reader.string()?, reader.value(&schema["values"], depth)?)))?;
                entries.into_iter().collect()
            }
            "record" => {
                let fields = schema["fields"].as_array()?.iter();
                let read =
                    |field: &Value| Some((field["name"].as_str()?.to_owned(), self.value(&field["type"], depth)?));
                fields.map(read).collect::<Option<Map<_, _>>>()?.into()
            }
            name => self.value(self.records.get(name)?, depth)?,
        })
    }
}

fn float(value: f64) -> Value {
    match value {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ if value.is_nan() => "NaN".into(),
        _ => value.into(),
    }
}
