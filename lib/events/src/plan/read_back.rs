//! Reads a table's records back from its topic, to compare them with the table.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tailrace_spec::{Encoding, KeyEncoding};

use super::{
    FlatLayout, Layout, TablePlan,
    digest::{Digested, RowDigest, hash_name, hash_text},
};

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

#[derive(Deserialize)]
struct Envelope {
    op: char,
    before: Option<Digested>,
    after: Option<Digested>,
}

impl Envelope {
    fn of_flat(flat: &FlatLayout, Digested(mut row): Digested) -> Self {
        let deleted = flat.rewrite && row.contains(&(hash_name(FlatLayout::DELETED), hash_text("true")));
        let added = flat.fields.iter().map(|added| added.name.as_str());
        for name in added.chain(flat.rewrite.then_some(FlatLayout::DELETED)).map(hash_name) {
            row.retain(|field| field.0 != name);
        }
        match deleted {
            true => Self { op: 'd', before: Some(Digested(row)), after: None },
            false => Self { op: 'c', before: None, after: Some(Digested(row)) },
        }
    }
}

impl TablePlan {
    pub fn read_back(&self, key: Option<&[u8]>, value: Option<&[u8]>) -> ReadBack {
        if key.is_some_and(|key| self.key.is_truncate(key)) {
            return ReadBack::Truncate;
        }
        let Some(value) = value else { return ReadBack::Delete { before: None } };
        let event = match &self.layout {
            Layout::Debezium => self.decode(value, self.encoding),
            Layout::Flat(flat) => self.decode(value, self.encoding).map(|row| Envelope::of_flat(flat, row)),
            Layout::Outbox(_) => None,
        };
        let Some(Envelope { op, before, after }) = event else { return ReadBack::Unreadable };
        let [before, after] = [before, after].map(|row| row.map(|Digested(row)| row));
        match (op, after) {
            ('t', _) => ReadBack::Truncate,
            ('d', _) => ReadBack::Delete { before },
            ('c' | 'r' | 'u', Some(after)) => ReadBack::Row { before, after },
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

    fn decode<T: DeserializeOwned>(&self, bytes: &[u8], encoding: Encoding) -> Option<T> {
        #[derive(Deserialize)]
        struct WithSchema<T> {
            payload: T,
        }
        match encoding {
            Encoding::Json => serde_json::from_slice(bytes).ok(),
            Encoding::JsonWithSchema => serde_json::from_slice(bytes).ok().map(|WithSchema { payload }| payload),
            Encoding::Avro => T::deserialize(&self.avro_schemas.read(bytes)?).ok(),
        }
    }
}
