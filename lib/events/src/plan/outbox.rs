//! Which columns of an outbox table go where.

use tailrace_spec::{Encoding, Outbox, Placement};

use super::{
    Field, Inputs, KeyPlan,
    field::{check_distinct, published_name},
};
use crate::wire::{Kind, Schema};

#[derive(Debug)]
pub(crate) struct OutboxPlan {
    pub options: Outbox,
    pub encoding: Encoding,
    pub key: KeyPlan,
    pub route_by: Field,
    pub payload: Field,
    pub timestamp: Option<Field>,
    pub partition: Option<Field>,
    pub headers: Vec<Field>,
    /// With any of these, the value is a struct of `payload` and them.
    pub envelope: Vec<Field>,
    envelope_name: String,
}

impl OutboxPlan {
    pub(super) fn new(inputs: Inputs<'_>, options: &Outbox, fields: &[Field]) -> Result<Self, String> {
        let format = &inputs.settings.format;
        let field = |name: &str, setting: &str| {
            let column = inputs.column(name, &format!("outbox.{setting}"))?;
            let field = fields.iter().find(|field| field.column == column).cloned();
            field.ok_or_else(|| {
                format!("`outbox.{setting}` names the column {name:?}, which is excluded. Remove it from one of them.")
            })
        };
        let mut plan = Self {
            options: options.clone(),
            encoding: format.encoding,
            key: KeyPlan::bare(format.key_encoding(), field(&options.key_column, "keyColumn")?),
            route_by: field(&options.route_by_column, "routeByColumn")?,
            payload: field(&options.payload_column, "payloadColumn")?,
            timestamp: options.timestamp_column.as_deref().map(|name| field(name, "timestampColumn")).transpose()?,
            partition: None,
            headers: vec![field(&options.id_column, "idColumn")?.renamed("id")],
            envelope: Vec::new(),
            envelope_name: inputs.schema_name("Value"),
        };
        for additional in &options.additional_fields {
            let field = field(&additional.column, "additionalFields")?;
            let name = additional.alias.as_ref().unwrap_or(&field.name);
            match additional.placement {
                Placement::Header => plan.headers.push(field.renamed(name)),
                Placement::Envelope => plan.envelope.push(field.renamed(&published_name(inputs, name))),
                Placement::Partition => plan.partition = Some(field),
            }
        }
        check_distinct(plan.envelope.iter().map(|field| field.name.as_str()).chain(["payload"]))?;
        plan.payload.schema.optional &= !plan.is_bare_avro();
        Ok(plan)
    }

    /// Such a value has no union around it: a null payload is a record without a value.
    pub fn is_bare_avro(&self) -> bool {
        self.encoding == Encoding::Avro && self.envelope.is_empty()
    }

    /// The value's schema, given the payload's.
    pub fn schema(&self, payload: Schema) -> Schema {
        if self.envelope.is_empty() {
            return payload;
        }
        let fields = [("payload".to_owned(), payload)].into_iter().chain(self.envelope.iter().map(Field::named_schema));
        Kind::record(fields).required().named(&self.envelope_name)
    }
}
