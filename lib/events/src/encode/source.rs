//! The `source` block of an event.

use tailrace_spec::{Encoding, TableName};

use super::{Event, Metadata};
use crate::{
    Settings,
    wire::{Avro, Json, Kind, Schema, Wire},
};

pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug)]
pub(crate) struct SourceBlock {
    pub(super) name: String,
    pub(super) database: String,
    pub(super) table: TableName,
    fragments: Fragments,
}

/// The stretches between the fields that change, in the encoding of record values.
#[derive(Debug, Default)]
struct Fragments {
    to_time: Vec<u8>,
    /// For the stream, and for a snapshot.
    to_sequence: [Vec<u8>; 2],
    to_xid: Vec<u8>,
    to_end: Vec<u8>,
}

impl SourceBlock {
    pub fn new(settings: &Settings, table: &TableName) -> Self {
        let render =
            if settings.format.encoding == Encoding::Avro { Fragments::new::<Avro> } else { Fragments::new::<Json> };
        Self {
            name: settings.topic_prefix.clone(),
            database: settings.database.clone(),
            table: table.clone(),
            fragments: render(settings, table),
        }
    }

    pub fn schema() -> Schema {
        let fields = Metadata::SOURCE.iter().map(|&(name, metadata)| {
            let schema = match name {
                "version" | "connector" | "name" | "ts_ms" | "db" | "schema" | "table" => metadata.kind().required(),
                "snapshot" => Schema { default: Some("false".into()), ..Kind::String.logical("io.debezium.data.Enum") }
                    .parameter(
                        "allowed",
                        "true,first,first_in_data_collection,last_in_data_collection,last,false,incremental",
                    )
                    .optional(),
                _ => metadata.kind().optional(),
            };
            (name, schema)
        });
        Kind::record(fields).logical("io.debezium.connector.postgresql.Source")
    }

    #[inline]
    pub(super) fn write<W: Wire>(&self, out: &mut Vec<u8>, event: &Event<'_>, scratch: &mut Vec<u8>) {
        let time_us = event.source_time_us();
        out.extend_from_slice(&self.fragments.to_time);
        W::integer(out, time_us / 1000);
        out.extend_from_slice(&self.fragments.to_sequence[usize::from(event.is_snapshot())]);
        if W::IS_JSON {
            out.push(b'"');
            event.push_sequence(out, b"\\\"");
            out.push(b'"');
        } else {
            Metadata::Sequence.read(event, scratch).write_optional::<W>(out);
        }
        write_fine_times::<W>(out, time_us);
        out.extend_from_slice(&self.fragments.to_xid);
        W::optional_integer(out, event.change.transaction.map(|transaction| transaction.xid.into()));
        W::syntax(out, b",\"lsn\":");
        W::optional_integer(out, Some(event.change.lsn.cast_signed()));
        out.extend_from_slice(&self.fragments.to_end);
    }
}

/// `ts_us` and `ts_ns`.
#[inline]
pub(super) fn write_fine_times<W: Wire>(out: &mut Vec<u8>, time_us: i64) {
    W::syntax(out, b",\"ts_us\":");
    W::optional_integer(out, Some(time_us));
    W::syntax(out, b",\"ts_ns\":");
    W::optional_integer(out, Some(time_us.saturating_mul(1000)));
}

impl Fragments {
    fn new<W: Wire>(settings: &Settings, table: &TableName) -> Self {
        let strings = |out: &mut Vec<u8>, fields: &[(&str, &str)], then: &str| {
            for (label, text) in fields {
                W::syntax(out, label.as_bytes());
                W::string(out, text.as_bytes());
            }
            W::syntax(out, then.as_bytes());
        };
        let mut fragments = Self::default();
        let origin =
            [(r#"{"version":"#, VERSION), (r#","connector":"#, "postgresql"), (r#","name":"#, &settings.topic_prefix)];
        strings(&mut fragments.to_time, &origin, r#","ts_ms":"#);
        for (out, snapshot) in fragments.to_sequence.iter_mut().zip(["false", "true"]) {
            if !W::IS_JSON {
                // This field has a default, so its union has the string first.
                W::integer(out, 0);
            }
            strings(out, &[(r#","snapshot":"#, snapshot), (r#","db":"#, &settings.database)], r#","sequence":"#);
        }
        strings(
            &mut fragments.to_xid,
            &[(r#","schema":"#, &table.schema), (r#","table":"#, &table.name)],
            r#","txId":"#,
        );
        for label in [r#","xmin":"#, r#","origin":"#, r#","origin_lsn":"#] {
            W::syntax(&mut fragments.to_end, label.as_bytes());
            W::null(&mut fragments.to_end);
        }
        W::syntax(&mut fragments.to_end, b"}");
        fragments
    }
}
