//! Sizes and lengths of time, as manifests spell them.

mod byte_size;
mod interval;

pub use byte_size::{ByteSize, WalCap};
pub use interval::Interval;

/// Text that is not a value of the type asked for. The message says what would be.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not {expected}")]
pub struct ParseError {
    text: String,
    expected: &'static str,
}

impl ParseError {
    pub(crate) fn new(text: &str, expected: &'static str) -> Self {
        Self { text: text.to_owned(), expected }
    }
}

/// Serializes a type through its `Display` and `FromStr`, and gives it a schema.
macro_rules! spelled_as_text {
    ($type:ident, $schema:tt) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text = <$crate::units::IntOrString as serde::Deserialize>::deserialize(deserializer)?;
                String::from(text).parse().map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($schema)
            }
        }
    };
}
pub(crate) use spelled_as_text;

/// Text that YAML lets users write as a bare number.
#[derive(serde::Deserialize)]
#[serde(untagged, expecting = "expected a string or a whole number")]
pub(crate) enum IntOrString {
    Int(i64),
    String(String),
}

impl From<IntOrString> for String {
    fn from(value: IntOrString) -> Self {
        match value {
            IntOrString::Int(number) => number.to_string(),
            IntOrString::String(text) => text,
        }
    }
}
