//! A record's key.

use tailrace_spec::{Encoding, KeyEncoding, TableName};

use super::{Field, Inputs, Row};
use crate::{
    EncodeError, Value,
    types::{Form, Scratch},
    wire::{Avro, Codec, Json, KeyJson, Kind, Part, Registry, Schema, Wire, write_tree},
};

#[derive(Debug)]
pub(crate) struct KeyPlan {
    pub fields: Vec<Field>,
    pub codec: Codec,
    pub encoding: KeyEncoding,
    /// The key of a truncate, or for Avro what follows the schema id. Empty in other keys than a table's.
    truncate: Vec<u8>,
    /// Whether the only field is the key, with no struct around it.
    bare: bool,
}

impl KeyPlan {
    pub fn record(encoding: KeyEncoding, fields: Vec<Field>, name: &str, version: Option<u32>) -> Self {
        let schema = Schema { version, ..Kind::record(fields.iter().map(Field::named_schema)).required().named(name) };
        Self { codec: codec(encoding, &schema), fields, encoding, truncate: Vec::new(), bare: false }
    }

    /// One required string in a struct.
    pub fn one_string(encoding: KeyEncoding, field: &str, name: &str) -> Self {
        Self::record(encoding, vec![Field::new(0, field, Form::Text(None))], name, Some(1))
    }

    pub(super) fn bare(encoding: KeyEncoding, mut field: Field) -> Self {
        // A null is written as no key at all, so Avro needs no union.
        field.schema.optional &= encoding != KeyEncoding::Avro;
        Self { codec: codec(encoding, &field.schema), fields: vec![field], encoding, truncate: Vec::new(), bare: true }
    }

    pub(super) fn for_table(inputs: Inputs<'_>, fields: &[Field], key_columns: &[usize]) -> Result<Self, String> {
        let mut key_fields = Vec::new();
        for &column in key_columns {
            match fields.iter().find(|field| field.column == column) {
                Some(field) if field.is_injective() => key_fields.push(field.clone()),
                // An outbox's records have another key, and this one only identifies its dead letters.
                _ if inputs.table.outbox.is_some() => {}
                _ => {
                    return Err(format!(
                        "the column {:?} is part of the key, so excluding, replacing or truncating it would merge rows. \
                         Mask it with `hash`, or choose another `key`.",
                        inputs.relation.columns[column].name
                    ));
                }
            }
        }
        let mut plan =
            Self::record(inputs.settings.format.key_encoding(), key_fields, &inputs.schema_name("Key"), None);
        plan.truncate = plan.truncate_key(&inputs.relation.name);
        Ok(plan)
    }

    /// Compacted topics refuse a record without a key, and a row's key would let that row's next event erase it.
    fn truncate_key(&self, table: &TableName) -> Vec<u8> {
        let (mut key, table) = (Vec::new(), table.to_string());
        if self.encoding == KeyEncoding::Avro {
            // The subject holds the key's schema alone, so this is a key of zeros, and a tail that readers ignore.
            for field in &self.fields {
                write_tree::<Avro>(&mut key, &field.schema, &field.schema.zero()).expect("a schema's zero fits it");
            }
            key.extend_from_slice(format!("__truncate {table}").as_bytes());
        } else {
            let plan = Self::one_string(self.encoding, "__truncate", "tailrace.TruncateKey");
            plan.write(
                &mut key,
                &[Value::Text(table.as_bytes())],
                "",
                &mut Registry::default(),
                &mut Scratch::default(),
            )
            .expect("any text is a string");
        }
        key
    }

    pub fn write_truncate(&self, out: &mut Vec<u8>, topic: &str, registry: &mut Registry) {
        if self.encoding == KeyEncoding::Avro {
            self.codec.open(out, topic, registry);
        }
        out.extend_from_slice(&self.truncate);
    }

    pub fn is_truncate(&self, key: &[u8]) -> bool {
        let schema_id = if self.encoding == KeyEncoding::Avro { 5 } else { 0 };
        key.get(schema_id..) == Some(&self.truncate)
    }

    #[inline]
    pub fn write(
        &self,
        out: &mut Vec<u8>,
        row: &[Value<'_>],
        topic: &str,
        registry: &mut Registry,
        scratch: &mut Scratch,
    ) -> Result<(), EncodeError> {
        self.codec.open(out, topic, registry);
        match self.encoding {
            KeyEncoding::Json | KeyEncoding::JsonWithSchema => self.write_payload::<KeyJson>(out, row, scratch)?,
            KeyEncoding::Avro => self.write_payload::<Avro>(out, row, scratch)?,
            KeyEncoding::String => self.write_string(out, row, scratch)?,
        }
        self.codec.close(out);
        Ok(())
    }

    /// As plain JSON, whatever the encoding.
    pub fn write_header(&self, out: &mut Vec<u8>, row: &[Value<'_>], scratch: &mut Scratch) -> Result<(), EncodeError> {
        self.write_payload::<Json>(out, row, scratch)
    }

    fn write_payload<W: Wire>(
        &self,
        out: &mut Vec<u8>,
        row: &[Value<'_>],
        scratch: &mut Scratch,
    ) -> Result<(), EncodeError> {
        if self.bare {
            return self.fields[0].write::<W>(out, row[self.fields[0].column], scratch);
        }
        W::syntax(out, b"{");
        Field::write_all::<W>(&self.fields, out, Row::Values(row), scratch)?;
        W::syntax(out, b"}");
        Ok(())
    }

    /// As `StringConverter` does: `Struct{a=1,b=x}`, without the nulls.
    fn write_string(&self, out: &mut Vec<u8>, row: &[Value<'_>], scratch: &mut Scratch) -> Result<(), EncodeError> {
        if self.bare {
            return self.fields[0].write_bare(out, row[self.fields[0].column], scratch).map(drop);
        }
        out.extend_from_slice(b"Struct{");
        let first = out.len();
        for field in &self.fields {
            let start = out.len();
            Json::member(out, start == first);
            out.extend_from_slice(field.name.as_bytes());
            out.push(b'=');
            if !field.write_bare(out, row[field.column], scratch)? {
                out.truncate(start);
            }
        }
        out.push(b'}');
        Ok(())
    }
}

fn codec(encoding: KeyEncoding, schema: &Schema) -> Codec {
    let encoding = match encoding {
        KeyEncoding::Json | KeyEncoding::String => Encoding::Json,
        KeyEncoding::JsonWithSchema => Encoding::JsonWithSchema,
        KeyEncoding::Avro => Encoding::Avro,
    };
    Codec::new(encoding, Part::Key, schema)
}
