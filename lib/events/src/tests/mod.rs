//! Tests through the crate's public interface, and what they share.

mod allocation;
mod encodings;
mod envelopes;
mod masks;
mod outbox;
mod parsers;
mod routing;
mod values;

use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value as Json, json};
use tailrace_spec::{
    Table, TableName,
    runtime::{Lsn, Secret},
};

use crate::{
    Catalog, Change, EncodeError, Encoder, Keys, Op, Records, Settings, TablePlan, Value,
    pgoutput::{Column, Relation, Transaction},
};

const INT4: u32 = 23;
const TEXT: u32 = 25;
const NUMERIC: u32 = 1700;

const TRANSACTION: Transaction = Transaction { commit_lsn: Lsn(900), xid: 7, time_us: 1_700_000_000_123_456 };

pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// `public.t`, whose first column is its primary key.
pub(crate) fn relation(columns: &[(&str, u32)]) -> Relation {
    let columns = columns.iter().enumerate().map(|(index, (name, type_oid))| Column {
        name: (*name).to_owned(),
        type_oid: *type_oid,
        type_modifier: -1,
        in_identity: index == 0,
    });
    Relation { oid: 1, name: TableName::new("public", "t"), identity: b'd', columns: columns.collect() }
}

fn with_full_identity(mut relation: Relation) -> Relation {
    relation.columns.iter_mut().for_each(|column| column.in_identity = true);
    Relation { identity: b'f', ..relation }
}

fn catalog(relation: &Relation) -> Catalog {
    Catalog::bare(relation, Some(Keys { primary: vec![relation.columns[0].name.clone()], ..Keys::default() }))
}

/// `~` is null, and `?` is an unchanged TOAST value.
fn row<'a, const N: usize>(texts: [&'a str; N]) -> [Value<'a>; N] {
    texts.map(|text| match text {
        "~" => Value::Null,
        "?" => Value::Unchanged,
        text => Value::Text(text.as_bytes()),
    })
}

fn change(op: Op<'_>) -> Change<'_> {
    let transaction = (!matches!(op, Op::Read(_) | Op::Vanished { .. })).then_some(TRANSACTION);
    Change {
        op,
        lsn: 800,
        previous_commit: Some(Lsn(700)),
        transaction,
        now_us: 1_700_000_001_000_000,
        reselected: &[],
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Sent {
    topic: String,
    key: Option<Vec<u8>>,
    value: Option<Vec<u8>>,
    headers: Vec<(String, Option<String>)>,
}

impl Sent {
    fn key(&self) -> &str {
        str::from_utf8(self.key.as_deref().unwrap()).unwrap()
    }

    fn json(&self) -> Json {
        self.value.as_deref().map_or(Json::Null, |value| serde_json::from_slice(value).unwrap())
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name)?.1.as_deref()
    }
}

/// One table's pipeline, with a registry that accepts every schema. A schema's id is its index.
struct Pipeline {
    encoder: Encoder,
    plan: TablePlan,
    out: Records,
    schemas: Vec<(String, String)>,
}

impl Pipeline {
    /// `format` and `table` are parts of a manifest.
    fn new(format: Json, table: Json, relation: &Relation) -> Self {
        Self::with_catalog(format, table, relation, &catalog(relation)).unwrap()
    }

    fn refusal(table: Json, relation: &Relation) -> String {
        Self::with_catalog(json!({}), table, relation, &catalog(relation)).err().expect("a refusal")
    }

    fn with_catalog(format: Json, mut table: Json, relation: &Relation, catalog: &Catalog) -> Result<Self, String> {
        let settings = Settings {
            format: serde_json::from_value(format).unwrap(),
            topic_prefix: "lab".into(),
            database: "shop".into(),
            heartbeat_topic: Some("beats".into()),
            salts: [("pii/salt".to_owned(), Secret::new("pepper"))].into(),
        };
        table["name"] = "t".into();
        let table: Table = serde_json::from_value(table).unwrap();
        let plan = TablePlan::new(&settings, &table, relation, catalog, &[])?;
        Ok(Self { encoder: Encoder::new(&settings), plan, out: Records::default(), schemas: Vec::new() })
    }

    fn call(
        &mut self,
        call: impl Fn(&mut Encoder, &mut TablePlan, &mut Records) -> Result<(), EncodeError>,
    ) -> Result<Vec<Sent>, String> {
        while let Err(error) = call(&mut self.encoder, &mut self.plan, &mut self.out) {
            assert!(self.out.is_empty());
            if let EncodeError::BadRecord(cause) = error {
                return Err(cause);
            }
            for registration in self.encoder.take_unregistered() {
                let id = self.schemas.len() as u32;
                self.plan.learn_schema(id, registration.schema());
                self.schemas.push((registration.subject.clone(), registration.schema().to_owned()));
                self.encoder.registered(registration, id);
            }
        }
        let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).unwrap();
        let sent = self.out.iter().map(|record| Sent {
            topic: record.topic.to_owned(),
            key: record.key.map(<[u8]>::to_vec),
            value: record.value.map(<[u8]>::to_vec),
            headers: record.headers().map(|(name, value)| (name.to_owned(), value.map(text))).collect(),
        });
        Ok(sent.collect())
    }

    fn try_send(&mut self, op: Op<'_>) -> Result<Vec<Sent>, String> {
        self.call(|encoder, plan, out| encoder.change(plan, &change(op), out))
    }

    fn send(&mut self, op: Op<'_>) -> Vec<Sent> {
        self.try_send(op).unwrap()
    }

    /// Reads a record with the `apache-avro` crate, which must use it up.
    fn avro(&self, record: &Option<Vec<u8>>) -> Json {
        let (value, rest) = self.avro_prefix(record.as_deref().unwrap());
        assert_eq!(rest, b"");
        value
    }

    fn avro_prefix<'a>(&self, record: &'a [u8]) -> (Json, &'a [u8]) {
        let (id, mut datum) = record.strip_prefix(&[0]).unwrap().split_first_chunk().unwrap();
        let schema = apache_avro::Schema::parse_str(&self.schemas[u32::from_be_bytes(*id) as usize].1).unwrap();
        let reader = apache_avro::reader::datum::GenericDatumReader::builder(&schema).build().unwrap();
        // JSON has no NaN.
        (reader.read_value(&mut datum).unwrap().try_into().unwrap_or_default(), datum)
    }
}
