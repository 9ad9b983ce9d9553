//! The shape of a table's record values, and their schema.

use tailrace_spec::{Envelope, FlatDeletes};

use super::{
    Field, Inputs, OutboxPlan,
    field::{check_distinct, published_name},
};
use crate::{
    encode::{Metadata, SourceBlock, block_schema},
    wire::{Codec, Kind, Part, Schema, field_label},
};

#[derive(Debug)]
pub(crate) enum Layout {
    Debezium,
    Flat(FlatLayout),
    Outbox(Box<OutboxPlan>),
}

#[derive(Debug)]
pub(crate) struct FlatLayout {
    pub rewrite: bool,
    pub fields: Vec<Added>,
    pub headers: Vec<Added>,
}

/// A part of the envelope that a flat record keeps.
#[derive(Debug)]
pub(crate) struct Added {
    pub name: String,
    /// `,"name":`
    pub label: Box<[u8]>,
    pub metadata: Metadata,
}

impl FlatLayout {
    pub const DELETED: &str = "__deleted";
}

impl Layout {
    pub(super) fn new(inputs: Inputs<'_>, fields: &[Field]) -> Result<(Self, Codec), String> {
        let format = &inputs.settings.format;
        let row = |fields: Vec<(String, Schema)>| Kind::Struct(fields).required().named(inputs.schema_name("Value"));
        let mut columns: Vec<_> = fields.iter().map(Field::named_schema).collect();
        let (layout, schema) = if let Some(outbox) = &inputs.table.outbox {
            let outbox = OutboxPlan::new(inputs, outbox, fields)?;
            let schema = outbox.schema(outbox.payload.schema.clone());
            (Self::Outbox(Box::new(outbox)), schema)
        } else if format.envelope == Envelope::Flat {
            let flat = FlatLayout {
                rewrite: format.flat.deletes == FlatDeletes::Rewrite,
                fields: added(&format.flat.add_fields, |name| {
                    published_name(inputs, &format!("{}{name}", format.flat.add_fields_prefix))
                })?,
                headers: added(&format.flat.add_headers, |name| format!("{}{name}", format.flat.add_headers_prefix))?,
            };
            columns.extend(flat.rewrite.then(|| (FlatLayout::DELETED.to_owned(), Kind::String.optional())));
            columns.extend(flat.fields.iter().map(|added| (added.name.clone(), added.metadata.kind().optional())));
            check_distinct(columns.iter().map(|(name, _)| name.as_str()))?;
            (Self::Flat(flat), row(columns))
        } else {
            let row = row(columns).optional();
            let envelope = Kind::record([
                ("before", row.clone()),
                ("after", row),
                ("source", SourceBlock::schema()),
                ("transaction", block_schema()),
                ("op", Kind::String.required()),
                ("ts_ms", Kind::Int64.optional()),
                ("ts_us", Kind::Int64.optional()),
                ("ts_ns", Kind::Int64.optional()),
            ]);
            (Self::Debezium, Schema { version: Some(2), ..envelope.required().named(inputs.schema_name("Envelope")) })
        };
        Ok((layout, Codec::new(format.encoding, Part::Value, &schema)))
    }
}

/// Each entry is a path in the envelope, with `:name` after it to choose the name.
fn added(entries: &[String], full_name: impl Fn(&str) -> String) -> Result<Vec<Added>, String> {
    let add = |entry: &String| {
        let (path, name) = entry.split_once(':').map_or((entry.as_str(), None), |(path, name)| (path, Some(name)));
        let metadata = Metadata::at(path).ok_or_else(|| {
            format!("format.flat adds {path:?}, which the envelope does not have. Use a name such as op, table or source.lsn.")
        })?;
        let name = full_name(name.unwrap_or(&path.replace('.', "_")));
        Ok(Added { label: field_label(&name, false), name, metadata })
    };
    entries.iter().map(add).collect()
}
