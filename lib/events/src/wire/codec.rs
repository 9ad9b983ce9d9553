//! What surrounds a key or value: nothing, its schema, or its schema's id in the registry.

use std::sync::Arc;

use foldhash::HashMap;
use tailrace_spec::{Encoding, SubjectNameStrategy};

use super::{Kind, Schema};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Key,
    Value,
}

#[derive(Debug)]
pub(crate) enum Codec {
    Bare,
    /// Everything before the payload.
    WithSchema(Box<[u8]>),
    Avro(Arc<AvroSchema>),
}

#[derive(Debug)]
pub(crate) struct AvroSchema {
    part: Part,
    record_name: String,
    text: String,
    digest: [u8; 32],
}

impl Codec {
    pub fn new(encoding: Encoding, part: Part, schema: &Schema) -> Self {
        match encoding {
            Encoding::Json => Self::Bare,
            Encoding::JsonWithSchema => {
                let mut head = br#"{"schema":"#.to_vec();
                super::tree::push_json(&mut head, &schema.to_connect());
                head.extend_from_slice(br#","payload":"#);
                Self::WithSchema(head.into())
            }
            Encoding::Avro => {
                let text = schema.to_avro().to_string();
                let record_name = match schema.kind {
                    Kind::Struct(_) => schema.avro_full_name(),
                    _ => schema.kind.connect_name().to_owned(),
                };
                Self::Avro(Arc::new(AvroSchema {
                    part,
                    record_name,
                    digest: openssl::sha::sha256(text.as_bytes()),
                    text,
                }))
            }
        }
    }

    /// An Avro schema without an id is noted in `registry`, and what was written must then be thrown away.
    #[inline]
    pub fn open(&self, out: &mut Vec<u8>, topic: &str, registry: &mut Registry) {
        match self {
            Self::Bare => {}
            Self::WithSchema(head) => out.extend_from_slice(head),
            Self::Avro(schema) => {
                out.push(0);
                out.extend_from_slice(&registry.id(schema, topic).to_be_bytes());
            }
        }
    }

    #[inline]
    pub fn close(&self, out: &mut Vec<u8>) {
        if matches!(self, Self::WithSchema(_)) {
            out.push(b'}');
        }
    }

    pub fn subject(&self, strategy: SubjectNameStrategy, topic: &str) -> Option<String> {
        let Self::Avro(schema) = self else { return None };
        Some(schema.subject(strategy, topic))
    }
}

impl AvroSchema {
    fn subject(&self, strategy: SubjectNameStrategy, topic: &str) -> String {
        match (strategy, self.part) {
            (SubjectNameStrategy::TopicName, Part::Key) => format!("{topic}-key"),
            (SubjectNameStrategy::TopicName, Part::Value) => format!("{topic}-value"),
            (SubjectNameStrategy::RecordName, _) => self.record_name.clone(),
            (SubjectNameStrategy::TopicRecordName, _) => format!("{topic}-{}", self.record_name),
        }
    }
}

/// A schema that needs an id before its records can be written.
#[derive(Clone, Debug)]
pub struct Registration {
    pub subject: String,
    topic: String,
    schema: Arc<AvroSchema>,
}

impl Registration {
    pub fn schema(&self) -> &str {
        &self.schema.text
    }
}

/// The ids that the registry has given, by schema and topic, and those still to ask for.
#[derive(Debug, Default)]
pub(crate) struct Registry {
    pub strategy: SubjectNameStrategy,
    pub pending: Vec<Registration>,
    ids: HashMap<(Part, [u8; 32]), HashMap<String, u32>>,
}

impl Registry {
    pub fn new(strategy: SubjectNameStrategy) -> Self {
        Self { strategy, ..Self::default() }
    }

    fn id(&mut self, schema: &Arc<AvroSchema>, topic: &str) -> u32 {
        if let Some(id) = self.ids.get(&(schema.part, schema.digest)).and_then(|topics| topics.get(topic)) {
            return *id;
        }
        if !self.pending.iter().any(|known| Arc::ptr_eq(&known.schema, schema) && known.topic == topic) {
            let subject = schema.subject(self.strategy, topic);
            self.pending.push(Registration { subject, topic: topic.to_owned(), schema: schema.clone() });
        }
        0
    }

    pub fn insert(&mut self, Registration { topic, schema, .. }: Registration, id: u32) {
        self.ids.entry((schema.part, schema.digest)).or_default().insert(topic, id);
    }
}
