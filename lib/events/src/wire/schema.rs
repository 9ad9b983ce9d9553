//! Kafka Connect's schemas, from which both the JSON and the Avro schemas are made.

use serde_json::{Map, Value, json};

use super::push_base64;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Schema {
    pub kind: Kind,
    pub optional: bool,
    pub name: Option<String>,
    pub version: Option<u32>,
    pub doc: Option<&'static str>,
    pub parameters: Vec<(&'static str, String)>,
    /// As `JsonConverter` writes the value.
    pub default: Option<Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    Boolean,
    Int16,
    Int32,
    Int64,
    Float,
    Double,
    String,
    Bytes,
    Array(Box<Schema>),
    Map(Box<Schema>, Box<Schema>),
    Struct(Vec<(String, Schema)>),
}

impl Kind {
    pub fn required(self) -> Schema {
        Schema { kind: self, optional: false, name: None, version: None, doc: None, parameters: vec![], default: None }
    }

    pub fn optional(self) -> Schema {
        self.required().optional()
    }

    /// A logical type, in its first version.
    pub fn logical(self, name: &str) -> Schema {
        Schema { version: Some(1), ..self.required().named(name) }
    }

    pub fn array(items: Schema) -> Self {
        Self::Array(Box::new(items))
    }

    pub fn record<N: Into<String>>(fields: impl IntoIterator<Item = (N, Schema)>) -> Self {
        Self::Struct(fields.into_iter().map(|(name, schema)| (name.into(), schema)).collect())
    }

    pub fn connect_name(&self) -> &'static str {
        match self {
            Self::Boolean => "boolean",
            Self::Int16 => "int16",
            Self::Int32 => "int32",
            Self::Int64 => "int64",
            Self::Float => "float",
            Self::Double => "double",
            Self::String => "string",
            Self::Bytes => "bytes",
            Self::Array(_) => "array",
            Self::Map(..) => "map",
            Self::Struct(_) => "struct",
        }
    }
}

impl Schema {
    pub fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    pub fn documented(self, doc: &'static str) -> Self {
        Self { doc: Some(doc), ..self }
    }

    pub fn parameter(mut self, name: &'static str, value: impl ToString) -> Self {
        self.parameters.push((name, value.to_string()));
        self
    }

    pub fn parameters_json(&self) -> Option<Value> {
        (!self.parameters.is_empty()).then(|| self.parameters.iter().cloned().collect())
    }

    /// What `JsonConverter` puts under `schema`, in its order, since a key's bytes choose its partition.
    pub fn to_connect(&self) -> Value {
        let mut object = Map::new();
        let mut put = |name: &str, value: Option<Value>| object.extend(value.map(|value| (name.to_owned(), value)));
        put("type", Some(self.kind.connect_name().into()));
        match &self.kind {
            Kind::Array(items) => put("items", Some(items.to_connect())),
            Kind::Map(keys, values) => {
                put("keys", Some(keys.to_connect()));
                put("values", Some(values.to_connect()));
            }
            Kind::Struct(fields) => {
                let fields = fields.iter().map(|(name, schema)| {
                    let mut field = schema.to_connect();
                    field["field"] = name.as_str().into();
                    field
                });
                put("fields", Some(fields.collect()));
            }
            _ => {}
        }
        put("optional", Some(self.optional.into()));
        put("name", self.name.as_deref().map(Value::from));
        put("version", self.version.map(Value::from));
        put("doc", self.doc.map(Value::from));
        put("parameters", self.parameters_json());
        put("default", self.default.clone());
        object.into()
    }

    /// The least value that fits, for a required field that has none.
    pub fn zero(&self) -> Value {
        match &self.kind {
            _ if self.optional => Value::Null,
            Kind::Boolean => false.into(),
            Kind::Int16 | Kind::Int32 | Kind::Int64 | Kind::Float | Kind::Double => 0.into(),
            Kind::String => "".into(),
            // One zero byte, since a decimal cannot be empty.
            Kind::Bytes => "AA==".into(),
            Kind::Array(_) => json!([]),
            Kind::Map(..) => json!({}),
            Kind::Struct(fields) => fields.iter().map(|(name, schema)| (name.as_str(), schema.zero())).collect(),
        }
    }

    /// What stands for a TOAST value that PostgreSQL did not send: `text`, as nearly as the type can spell it.
    pub fn placeholder(&self, text: &str) -> Value {
        match &self.kind {
            Kind::String => text.into(),
            Kind::Bytes => base64_value(text.as_bytes()),
            Kind::Float | Kind::Double => "NaN".into(),
            Kind::Boolean | Kind::Int16 | Kind::Int32 | Kind::Int64 => self.kind.clone().required().zero(),
            Kind::Array(items) => match items.kind {
                Kind::Int16 | Kind::Int32 | Kind::Int64 | Kind::Float | Kind::Double => text.bytes().collect(),
                Kind::Boolean => text.bytes().flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1 == 1)).collect(),
                _ if items.name.as_deref() == Some("io.debezium.data.Uuid") => json!([name_based_uuid(text)]),
                _ => json!([items.placeholder(text)]),
            },
            Kind::Map(keys, _) if keys.kind == Kind::String => json!({ text: text }),
            Kind::Map(..) => text.bytes().enumerate().map(|(index, byte)| json!([index, byte])).collect(),
            Kind::Struct(fields) => {
                fields.iter().map(|(name, field)| (name.as_str(), field.placeholder(text))).collect()
            }
        }
    }
}

pub(super) fn base64_value(bytes: &[u8]) -> Value {
    let mut text = Vec::new();
    push_base64(&mut text, bytes, false);
    String::from_utf8_lossy(&text).into()
}

/// Java's `UUID.nameUUIDFromBytes`.
fn name_based_uuid(name: &str) -> String {
    let digest = openssl::hash::hash(openssl::hash::MessageDigest::md5(), name.as_bytes());
    let bits = digest.ok().and_then(|digest| digest.first_chunk().copied()).map_or(0, u128::from_be_bytes);
    let hex = format!("{:032x}", bits & !(0xf << 76 | 0x3 << 62) | 0x3 << 76 | 0x2 << 62);
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}
