//! Turns a Connect schema into an Avro one, with the `connect.*` properties from which Confluent's converter restores it.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{Kind, Schema};

const DECIMAL: &str = "org.apache.kafka.connect.data.Decimal";

/// The nearest name that Avro allows, as Debezium's `avro` adjustment mode gives it.
pub(crate) fn avro_name(name: &str) -> String {
    let valid = |unit: u16| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('_', char::from);
    let adjusted: String = name.encode_utf16().map(valid).collect();
    if adjusted.starts_with(|first: char| !first.is_ascii_digit()) { adjusted } else { format!("_{adjusted}") }
}

impl Schema {
    pub(super) fn to_avro(&self) -> Value {
        self.avro_type(&mut HashSet::new())
    }

    pub(super) fn avro_full_name(&self) -> String {
        let name = self.name.as_deref().unwrap_or("io.confluent.connect.avro.ConnectDefault");
        name.split('.').map(avro_name).collect::<Vec<_>>().join(".")
    }

    /// `defined` has the records so far, which Avro only lets us name from then on.
    fn avro_union(&self, defined: &mut HashSet<String>) -> Value {
        match (self.avro_type(defined), self.optional) {
            (avro, false) => avro,
            (avro, true) if self.default.is_some() => json!([avro, "null"]),
            (avro, true) => json!(["null", avro]),
        }
    }

    fn avro_field(&self, name: &str, defined: &mut HashSet<String>) -> Value {
        let mut field = json!({"name": avro_name(name), "type": self.avro_union(defined)});
        if let Some(default) = self.avro_default().or(self.optional.then_some(Value::Null)) {
            field["default"] = default;
        }
        field
    }

    /// Avro spells bytes in its own way, and no reader needs the default of a key.
    fn avro_default(&self) -> Option<Value> {
        self.default.clone().filter(|_| self.kind != Kind::Bytes)
    }

    fn avro_type(&self, defined: &mut HashSet<String>) -> Value {
        let mut avro = match &self.kind {
            Kind::Int16 | Kind::Int32 => json!({"type": "int"}),
            Kind::Int64 => json!({"type": "long"}),
            Kind::Array(items) => json!({"type": "array", "items": items.avro_union(defined)}),
            Kind::Map(keys, values) if keys.kind == Kind::String => {
                json!({"type": "map", "values": values.avro_union(defined)})
            }
            Kind::Map(keys, values) => {
                let entry = Kind::record([("key", (**keys).clone()), ("value", (**values).clone())]).required();
                json!({"type": "array", "items": entry.named("io.confluent.connect.avro.MapEntry").avro_type(defined)})
            }
            Kind::Struct(fields) => {
                let full_name = self.avro_full_name();
                if !defined.insert(full_name.clone()) {
                    return full_name.into();
                }
                let (namespace, name) = full_name.rsplit_once('.').unwrap_or(("", &full_name));
                let fields: Value = fields.iter().map(|(name, field)| field.avro_field(name, defined)).collect();
                json!({"type": "record", "name": name, "namespace": namespace, "fields": fields})
            }
            primitive => json!({"type": primitive.connect_name()}),
        };
        let number = |name| self.parameters.iter().find(|(key, _)| *key == name)?.1.parse::<u32>().ok();
        let scale = number("scale").filter(|_| self.name.as_deref() == Some(DECIMAL));
        let logical_type = match self.name.as_deref() {
            Some(DECIMAL) => Some("decimal"),
            Some("org.apache.kafka.connect.data.Date") => Some("date"),
            Some("org.apache.kafka.connect.data.Time") => Some("time-millis"),
            Some("org.apache.kafka.connect.data.Timestamp") => Some("timestamp-millis"),
            _ => None,
        };
        let name = if matches!(self.kind, Kind::Struct(_)) {
            self.name.as_ref().map(|_| self.avro_full_name())
        } else {
            self.name.clone()
        };
        let properties = [
            ("scale", scale.map(Value::from)),
            ("precision", scale.map(|scale| number("connect.decimal.precision").unwrap_or(64).max(scale).into())),
            ("connect.doc", self.doc.map(Value::from)),
            ("connect.version", self.version.map(Value::from)),
            ("connect.parameters", self.parameters_json()),
            ("connect.default", self.avro_default()),
            ("connect.name", name.map(Value::from)),
            ("connect.type", (self.kind == Kind::Int16).then(|| "int16".into())),
            ("logicalType", logical_type.map(Value::from)),
        ];
        for (property, value) in properties {
            if let Some(value) = value {
                avro[property] = value;
            }
        }
        if avro.as_object().is_some_and(|object| object.len() == 1) { avro["type"].take() } else { avro }
    }
}
