//! The outbox router: each inserted row is one business event.

use serde::de::IgnoredAny;
use tailrace_spec::{Encoding, OutboxUpdate};

use super::{Change, Encoder, Event, Op, Records};
use crate::{
    EncodeError, TablePlan, Value,
    plan::{Field, OutboxPlan, Subject, is_valid_topic},
    types::{Unfit, timestamp_millis},
    wire::{Codec, Kind, Part, Schema, Wire, parse, write_tree},
};

/// A payload that is published as the JSON it holds.
enum Expanded<'a> {
    Verbatim(&'a [u8]),
    Typed { text: &'a [u8], tree: serde_json::Value, schema: Box<Schema>, codec: Codec },
}

impl Encoder {
    pub(super) fn write_outbox<W: Wire>(
        &mut self,
        plan: &TablePlan,
        outbox: &OutboxPlan,
        change: &Change<'_>,
        out: &mut Records,
    ) -> Result<(), EncodeError> {
        let row = match change.op {
            Op::Insert(row) | Op::Read(row) => row,
            Op::Update { .. } if outbox.options.on_update == OutboxUpdate::Halt => {
                return Err(EncodeError::BadRecord(
                    "an outbox row was updated; set outbox.onUpdate to Skip to ignore updates".to_owned(),
                ));
            }
            _ => return Ok(()),
        };
        let event = Event { op: change.op.parts().0, change, source: &plan.source, block: None };
        let subject = Subject { event: &event, before: None, after: Some(row) };
        if !plan.passes(subject)? {
            return Ok(());
        }
        let mut buffer = Vec::new();
        let topic = match plan.route.as_ref().map(|route| route.topic(subject)).transpose()?.flatten() {
            Some(routed) => routed.to_string(),
            None => topic(outbox, row, &mut buffer)?,
        };
        self.count::<W>(change, &plan.collection, out)?;

        let Self { registry, scratch, .. } = self;
        let mut entry = out.start(&topic);
        let timestamp = |text: &[u8]| parse(text).or_else(|| timestamp_millis(text)).filter(|millis| *millis >= 0);
        entry.timestamp_ms =
            number(&outbox.timestamp, row, timestamp, "is not a time since 1970, as outbox.timestampColumn needs")?;
        entry.partition = number(
            &outbox.partition,
            row,
            |text| parse(text).filter(|number| *number >= 0),
            "is not a partition's number",
        )?;
        if row[outbox.key.fields[0].column] != Value::Null {
            entry.key = out.write(|out| outbox.key.write(out, row, &topic, registry, scratch))?;
        }
        for field in &outbox.headers {
            out.header(&field.name, |out| field.write_bare(out, row[field.column], scratch))?;
        }

        let payload = row[outbox.payload.column];
        let is_tombstone = outbox.options.tombstone_on_empty_payload
            && matches!(payload, Value::Null | Value::Text(b"" | b"\\x"))
            || outbox.is_bare_avro() && payload == Value::Null;
        if !is_tombstone {
            let text = outbox.payload.text(payload, &mut buffer).filter(|_| outbox.options.expand_json);
            let expanded = text.map(|text| expand(outbox, text)).transpose()?.flatten();
            let codec = if let Some(Expanded::Typed { codec, .. }) = &expanded { codec } else { &plan.codec };
            entry.value = out.write(|out| {
                codec.open(out, &topic, registry);
                let (start, enveloped) = (out.len(), !outbox.envelope.is_empty());
                W::syntax(out, if enveloped { b"{\"payload\":" } else { b"" });
                match &expanded {
                    Some(Expanded::Typed { tree, schema, .. }) if !W::IS_JSON => {
                        write_tree::<W>(out, schema, tree).ok_or_else(|| outbox.payload.unfit(UNTYPED))?;
                    }
                    Some(Expanded::Verbatim(text) | Expanded::Typed { text, .. }) => out.extend_from_slice(text),
                    None => outbox.payload.write::<W>(out, payload, scratch)?,
                }
                if outbox.is_bare_avro() && outbox.payload.schema.kind == Kind::Bytes {
                    // In the Confluent wire format, bytes that stand alone have no length.
                    let length = out[start..].iter().take_while(|byte| **byte >= 0x80).count() + 1;
                    out.drain(start..start + length);
                }
                for field in &outbox.envelope {
                    field.write_label::<W>(out);
                    field.write::<W>(out, row[field.column], scratch)?;
                }
                W::syntax(out, if enveloped { b"}" } else { b"" });
                codec.close(out);
                Ok(())
            })?;
        }
        out.push(entry);
        Ok(())
    }
}

const UNTYPED: Unfit = Unfit(
    "has an array of mixed types, which no schema can describe; turn outbox.expandJson off or use the Json encoding",
);

fn topic(outbox: &OutboxPlan, row: &[Value<'_>], scratch: &mut Vec<u8>) -> Result<String, EncodeError> {
    let value = outbox.route_by.text(row[outbox.route_by.column], scratch).map(String::from_utf8_lossy);
    // A null leaves the braces in, which no topic may have.
    let topic = outbox.options.topic.replace("{value}", value.as_deref().unwrap_or("{}"));
    if is_valid_topic(topic.as_bytes()) {
        Ok(topic)
    } else {
        Err(outbox.route_by.unfit(Unfit(
            "is null or does not give a topic name: 1 to 249 letters, digits, dots, dashes and underscores",
        )))
    }
}

fn number<T>(
    field: &Option<Field>,
    row: &[Value<'_>],
    read: impl Fn(&[u8]) -> Option<T>,
    otherwise: &'static str,
) -> Result<Option<T>, EncodeError> {
    let Some(field) = field else { return Ok(None) };
    field
        .text(row[field.column], &mut Vec::new())
        .map(|text| read(text).ok_or_else(|| field.unfit(Unfit(otherwise))))
        .transpose()
}

/// `None` for text that is not JSON, which stays a string, as in Debezium.
fn expand<'a>(outbox: &OutboxPlan, text: &'a [u8]) -> Result<Option<Expanded<'a>>, EncodeError> {
    if outbox.payload.schema.kind != Kind::String {
        return Ok(None);
    }
    if outbox.encoding == Encoding::Json {
        return Ok(serde_json::from_slice::<IgnoredAny>(text).ok().map(|_| Expanded::Verbatim(text)));
    }
    let Some(tree) = serde_json::from_slice(text).ok().filter(|tree: &serde_json::Value| !tree.is_null()) else {
        return Ok(None);
    };
    let mut schema = Schema::infer("payload", &tree).ok_or_else(|| outbox.payload.unfit(UNTYPED))?;
    schema.optional = !outbox.is_bare_avro();
    let codec = Codec::new(outbox.encoding, Part::Value, &outbox.schema(schema.clone()));
    Ok(Some(Expanded::Typed { text, tree, schema: Box::new(schema), codec }))
}
