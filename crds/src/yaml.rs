//! YAML as kubectl reads it: version 1.1, where `no` is false, with merge keys. Every value knows its line.

use std::fmt;

use serde::{
    Deserialize, Deserializer, Serialize,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_json::Value;
use serde_saphyr::Spanned;
use tailrace_spec::rules::{FieldPath, Step};

/// One document, without its null fields.
pub struct Document {
    pub value: Value,
    lines: Lines,
}

#[derive(Default)]
struct Lines {
    own: u64,
    children: Vec<(Step, Lines)>,
}

impl Document {
    /// The line of a field, or of the nearest thing around it that is there.
    pub fn line(&self, path: &FieldPath) -> u64 {
        let mut lines = &self.lines;
        for step in &path.0 {
            let Some((_, child)) = lines.children.iter().find(|(name, _)| name == step) else { break };
            lines = child;
        }
        lines.own
    }
}

/// An error names the line, and quotes nothing of the file, which may hold passwords.
pub fn read(text: &str) -> Result<Vec<Document>, String> {
    let options = serde_saphyr::options! {
        with_snippet: false,
        legacy_octal_numbers: true,
        strict_indentation: false,
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::Error,
        budget: serde_saphyr::budget! { max_documents: 10_000, max_nodes: 1_000_000, max_events: 2_000_000 },
    };
    let documents: Vec<Spanned<Document>> =
        serde_saphyr::from_multiple_with_options(text, options).map_err(|error| error.render())?;
    Ok(documents.into_iter().map(placed).filter(|document| !document.value.is_null()).collect())
}

/// Quotes whatever kubectl would not read as a string.
pub fn write(value: &impl Serialize) -> String {
    serde_saphyr::to_string(value).expect("a manifest is YAML")
}

fn placed(mut node: Spanned<Document>) -> Document {
    node.value.lines.own = node.referenced.line();
    node.value
}

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

fn scalar<E>(value: impl Into<Value>) -> Result<Document, E> {
    Ok(Document { value: value.into(), lines: Lines::default() })
}

impl<'de> Visitor<'de> for AnyValue {
    type Value = Document;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_unit<E>(self) -> Result<Document, E> {
        scalar(())
    }

    fn visit_none<E>(self) -> Result<Document, E> {
        scalar(())
    }

    fn visit_bool<E>(self, value: bool) -> Result<Document, E> {
        scalar(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<Document, E> {
        scalar(value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<Document, E> {
        scalar(value)
    }

    /// On its way through JSON, `5e8` becomes a whole number.
    fn visit_f64<E>(self, value: f64) -> Result<Document, E> {
        if value.fract() == 0.0 && value.abs() < 1e15 { scalar(value as i64) } else { scalar(value) }
    }

    fn visit_str<E>(self, value: &str) -> Result<Document, E> {
        scalar(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Document, A::Error> {
        let (mut items, mut children) = (Vec::new(), Vec::new());
        while let Some(item) = access.next_element()?.map(placed) {
            children.push((Step::Index(items.len()), item.lines));
            items.push(item.value);
        }
        Ok(Document { value: items.into(), lines: Lines { own: 0, children } })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Document, A::Error> {
        let (mut fields, mut children) = (serde_json::Map::new(), Vec::new());
        while let Some((key, field)) = access.next_entry::<Spanned<Document>, Document>()? {
            let key = placed(key);
            let name = key.value.as_str().map_or_else(|| key.value.to_string(), Into::into);
            children.push((Step::Field(name.clone()), Lines { own: key.lines.own, ..field.lines }));
            if !field.value.is_null() {
                fields.insert(name, field.value);
            }
        }
        Ok(Document { value: fields.into(), lines: Lines { own: 0, children } })
    }
}
