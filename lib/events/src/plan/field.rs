//! A published column. Every value that reaches a key, value, header or dead letter passes through here, and so
//! through its mask.

use std::{collections::HashSet, mem::take};

use tailrace_spec::{Encoding, KeyEncoding};

use super::{Inputs, mask::Mask};
use crate::{
    EncodeError, Value,
    types::{Form, Scratch, Unfit, schema_default},
    wire::{Avro, Schema, Wire, avro_name, field_label, write_tree},
};

#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub column: usize,
    /// As published.
    pub name: String,
    pub schema: Schema,
    /// `,"name":`
    label: Box<[u8]>,
    form: Form,
    mask: Option<Mask>,
    placeholder: String,
}

#[derive(Clone, Copy)]
pub(crate) enum Row<'a> {
    Values(&'a [Value<'a>]),
    /// Fields that are already converted and masked, by published name.
    Tree(&'a serde_json::Value),
}

impl Field {
    pub fn new(column: usize, name: &str, form: Form) -> Self {
        let (label, schema) = (field_label(name, false), form.schema());
        Self { column, name: name.to_owned(), schema, label, form, mask: None, placeholder: String::new() }
    }

    /// The table's published columns. A mask or exclusion whose column is missing is an error, since the column may
    /// still be there under another name.
    pub(super) fn all(inputs: Inputs<'_>, key_columns: &[usize]) -> Result<Vec<Self>, String> {
        let Inputs { settings, table, relation, catalog } = inputs;
        let masked = table.mask.iter().filter(|(_, mask)| !mask.optional).map(|(name, _)| (name, "mask"));
        let excluded = table.exclude_columns.iter().map(|name| (name, "excludeColumns"));
        for (name, setting) in masked.chain(excluded).chain(table.rename.keys().map(|name| (name, "rename"))) {
            inputs.column(name, setting)?;
        }
        let format = &settings.format;
        let mut fields = Vec::new();
        for (index, (column, facts)) in relation.columns.iter().zip(&catalog.columns).enumerate() {
            if table.exclude_columns.contains(&column.name) {
                continue;
            }
            let mask = table.mask.get(&column.name).map(|mask| Mask::new(mask, settings)).transpose()?;
            let form = if mask.is_some() { Form::Text(None) } else { Form::choose(&facts.pg_type, format) };
            let name = published_name(inputs, table.rename.get(&column.name).unwrap_or(&column.name));
            let placeholder = form.placeholder(&format.toast_placeholder);
            let mut field = Self { mask, placeholder, ..Self::new(index, &name, form) };
            let is_key = match &table.outbox {
                Some(outbox) => outbox.key_column == column.name && facts.not_null,
                // A `key` may add a nullable column to a unique set.
                None => key_columns.contains(&index) && (table.key.is_empty() || facts.not_null),
            };
            field.schema.optional = !is_key;
            // A key's schema is part of its bytes, which choose its partition.
            field
                .schema
                .parameters
                .extend(field.mask.as_ref().filter(|_| !key_columns.contains(&index) && !is_key).map(Mask::parameter));
            if is_key && field.mask.is_none() {
                field.schema.default =
                    facts.default.as_deref().and_then(|default| schema_default(&field.form, default));
            }
            fields.push(field);
        }
        check_distinct(fields.iter().map(|field| field.name.as_str()))?;
        Ok(fields)
    }

    pub fn renamed(&self, name: &str) -> Self {
        Self { name: name.to_owned(), label: field_label(name, false), ..self.clone() }
    }

    pub fn named_schema(&self) -> (String, Schema) {
        (self.name.clone(), self.schema.clone())
    }

    pub fn reads_value(&self) -> bool {
        !matches!(self.mask, Some(Mask::Replace(_)))
    }

    /// Whether distinct values stay distinct.
    pub fn is_injective(&self) -> bool {
        matches!(self.mask, None | Some(Mask::Hash(_)))
    }

    /// Whether a value read back from a topic can be written under this field's schema.
    pub fn fits(&self, value: Option<&serde_json::Value>) -> bool {
        value.is_some_and(|value| write_tree::<Avro>(&mut Vec::new(), &self.schema, value).is_some())
    }

    /// Writes `fields` one after another, without the braces.
    #[inline]
    pub fn write_all<W: Wire>(
        fields: &[Self],
        out: &mut Vec<u8>,
        row: Row<'_>,
        scratch: &mut Scratch,
    ) -> Result<(), EncodeError> {
        for (index, field) in fields.iter().enumerate() {
            W::syntax(out, &field.label[usize::from(index == 0)..]);
            match row {
                Row::Values(values) => field.write::<W>(out, values[field.column], scratch)?,
                Row::Tree(tree) => field.write_tree::<W>(out, &tree[&field.name])?,
            }
        }
        Ok(())
    }

    pub fn write_label<W: Wire>(&self, out: &mut Vec<u8>) {
        W::syntax(out, &self.label);
    }

    #[inline]
    pub fn write<W: Wire>(
        &self,
        out: &mut Vec<u8>,
        value: Value<'_>,
        scratch: &mut Scratch,
    ) -> Result<(), EncodeError> {
        match value {
            Value::Text(text) => {
                if self.schema.optional {
                    W::present(out);
                }
                self.masked(text, scratch, |text, scratch| self.form.write::<W>(out, text, scratch))
            }
            Value::Null if self.schema.optional => {
                W::null(out);
                Ok(())
            }
            Value::Unchanged if !self.reads_value() => self.write::<W>(out, Value::Text(b""), scratch),
            Value::Unchanged if self.schema.optional => {
                self.write_tree::<W>(out, &self.schema.placeholder(&self.placeholder))
            }
            Value::Null | Value::Unchanged => Err(self.missing()),
        }
    }

    /// As a header or a `String` key has it. Writes nothing and returns false for a null.
    pub fn write_bare(&self, out: &mut Vec<u8>, value: Value<'_>, scratch: &mut Scratch) -> Result<bool, EncodeError> {
        match value {
            Value::Text(text) => {
                self.masked(text, scratch, |text, scratch| self.form.write_bare(out, text, scratch)).map(|()| true)
            }
            Value::Null if self.schema.optional => Ok(false),
            Value::Null | Value::Unchanged => Err(self.missing()),
        }
    }

    /// PostgreSQL's text of the value, masked.
    pub fn text<'a>(&'a self, value: Value<'a>, scratch: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        let Value::Text(text) = value else { return None };
        Some(self.mask.as_ref().map_or(text, |mask| mask.apply(text, scratch)))
    }

    fn write_tree<W: Wire>(&self, out: &mut Vec<u8>, value: &serde_json::Value) -> Result<(), EncodeError> {
        write_tree::<W>(out, &self.schema, value).ok_or_else(|| self.unfit(Unfit("does not fit its schema")))
    }

    #[inline]
    fn masked(
        &self,
        text: &[u8],
        scratch: &mut Scratch,
        write: impl FnOnce(&[u8], &mut Scratch) -> Result<(), Unfit>,
    ) -> Result<(), EncodeError> {
        let written = match &self.mask {
            None => write(text, scratch),
            Some(mask) => {
                let mut buffer = take(&mut scratch.masked);
                let written = write(mask.apply(text, &mut buffer), scratch);
                scratch.masked = buffer;
                written
            }
        };
        written.map_err(|unfit| self.unfit(unfit))
    }

    fn missing(&self) -> EncodeError {
        self.unfit(Unfit(
            "is part of the key but has no value; give the table and each of its partitions a replica identity that covers the key",
        ))
    }

    #[cold]
    pub fn unfit(&self, Unfit(reason): Unfit) -> EncodeError {
        EncodeError::BadRecord(format!("column {:?} {reason}", self.name))
    }
}

/// Avro allows fewer names than JSON, and key and value have to agree.
pub(super) fn published_name(inputs: Inputs<'_>, name: &str) -> String {
    let format = &inputs.settings.format;
    let avro = format.encoding == Encoding::Avro || format.key_encoding() == KeyEncoding::Avro;
    if avro { avro_name(name) } else { name.to_owned() }
}

pub(super) fn check_distinct<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<(), String> {
    let mut seen = HashSet::new();
    match names.into_iter().find(|name| !seen.insert(*name)) {
        Some(name) => Err(format!("two fields would be named {name:?}. Give a column another name with `rename`.")),
        None => Ok(()),
    }
}
