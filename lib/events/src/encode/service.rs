//! The topics that belong to no table: transactions, logical messages and heartbeats.

use tailrace_spec::{Binary, TableName};

use super::{
    Change, Encoder, Event, Records, SourceBlock, block_schema,
    transaction::{boundary_schema, write_block},
};
use crate::{
    EncodeError, Settings, Value,
    plan::{Field, KeyPlan},
    types::{Form, Scratch, write_binary},
    wire::{Codec, Kind, Part, Registry, Schema, Wire},
};

#[derive(Debug)]
pub(super) struct ServiceTopics {
    pub transaction: Option<ServiceTopic>,
    pub dead_letters: String,
    message: Option<(ServiceTopic, Vec<String>)>,
    heartbeat: Option<ServiceTopic>,
    /// With an empty schema and table.
    source: SourceBlock,
    binary: Binary,
}

/// A topic whose key is one string.
#[derive(Debug)]
pub(super) struct ServiceTopic {
    name: String,
    key: KeyPlan,
    codec: Codec,
}

impl ServiceTopics {
    pub fn new(settings: &Settings) -> Self {
        let (format, prefix, keys) = (&settings.format, &settings.topic_prefix, settings.format.key_encoding());
        let topic = |name: String, key, value: Schema| ServiceTopic {
            name,
            key,
            codec: Codec::new(format.encoding, Part::Value, &value),
        };
        let transaction = format.transaction_metadata.then(|| {
            let key = KeyPlan::one_string(keys, "id", "io.debezium.connector.common.TransactionMetadataKey");
            topic(format!("{prefix}.transaction"), key, boundary_schema())
        });
        let message = format.logical_messages.as_ref().map(|messages| {
            let mut field = Field::new(0, "prefix", Form::Text(None));
            field.schema.optional = true;
            let key = KeyPlan::record(keys, vec![field], "io.debezium.connector.postgresql.MessageKey", Some(1));
            (topic(format!("{prefix}.message"), key, message_schema(format.binary)), messages.prefixes.clone())
        });
        let heartbeat = settings.heartbeat_topic.clone().map(|name| {
            let key = KeyPlan::one_string(keys, "serverName", "io.debezium.connector.common.ServerNameKey");
            topic(
                name,
                key,
                Kind::record([("ts_ms", Kind::Int64.required())]).logical("io.debezium.connector.common.Heartbeat"),
            )
        });
        Self {
            transaction,
            dead_letters: format!("{prefix}.dead-letters"),
            message,
            heartbeat,
            source: SourceBlock::new(settings, &TableName::new("", "")),
            binary: format.binary,
        }
    }
}

fn message_schema(binary: Binary) -> Schema {
    let message =
        Kind::record([("prefix", Kind::String.optional()), ("content", Form::Bytea(binary).schema().optional())]);
    Kind::record([
        ("op", Kind::String.required()),
        ("ts_ms", Kind::Int64.optional()),
        ("source", SourceBlock::schema()),
        ("transaction", block_schema()),
        ("message", message.logical("io.debezium.connector.postgresql.Message")),
    ])
    .logical("io.debezium.connector.postgresql.MessageValue")
}

impl ServiceTopic {
    pub fn push(
        &self,
        out: &mut Records,
        key: &[u8],
        registry: &mut Registry,
        scratch: &mut Scratch,
        write_value: impl FnOnce(&mut Vec<u8>, &mut Vec<u8>),
    ) -> Result<(), EncodeError> {
        let mut entry = out.start(&self.name);
        entry.key = out.write(|out| self.key.write(out, &[Value::Text(key)], &self.name, registry, scratch))?;
        entry.value = out.write(|out| {
            self.codec.open(out, &self.name, registry);
            write_value(out, &mut scratch.text);
            self.codec.close(out);
            Ok(())
        })?;
        out.push(entry);
        Ok(())
    }
}

impl Encoder {
    pub(super) fn write_message<W: Wire>(
        &mut self,
        prefix: &str,
        content: &[u8],
        change: &Change<'_>,
        out: &mut Records,
    ) -> Result<(), EncodeError> {
        let wanted =
            |(_, prefixes): &(_, Vec<String>)| prefixes.is_empty() || prefixes.iter().any(|wanted| wanted == prefix);
        if !self.topics.message.as_ref().is_some_and(wanted) {
            return Ok(());
        }
        let block = self.count::<W>(change, "message", out)?;
        let ServiceTopics { message: Some((topic, _)), source, binary, .. } = &self.topics else { return Ok(()) };
        topic.push(out, prefix.as_bytes(), &mut self.registry, &mut self.scratch, |out, scratch| {
            W::syntax(out, b"{\"op\":");
            W::string(out, b"m");
            W::syntax(out, b",\"ts_ms\":");
            W::optional_integer(out, Some(change.now_us / 1000));
            W::syntax(out, b",\"source\":");
            source.write::<W>(out, &Event { op: "m", change, source, block }, scratch);
            write_block::<W>(out, block, scratch);
            W::syntax(out, b",\"message\":{\"prefix\":");
            W::present(out);
            W::string(out, prefix.as_bytes());
            W::syntax(out, b",\"content\":");
            W::present(out);
            write_binary::<W>(out, content, *binary, scratch);
            W::syntax(out, b"}}");
        })
    }

    pub(super) fn write_heartbeat<W: Wire>(&mut self, now_us: i64, out: &mut Records) -> Result<(), EncodeError> {
        let ServiceTopics { heartbeat: Some(topic), source, .. } = &self.topics else { return Ok(()) };
        topic.push(out, source.name.as_bytes(), &mut self.registry, &mut self.scratch, |out, _| {
            W::syntax(out, b"{\"ts_ms\":");
            W::integer(out, now_us / 1000);
            W::syntax(out, b"}");
        })
    }
}
