//! Writes a value that exists as a JSON tree. Only rare values do: placeholders, keys read back from a topic, and
//! records that belong to no table.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;

use super::{Kind, Schema, Wire};

/// `None` if `value`, which is spelled as `JsonConverter` would, does not fit `schema`.
pub(crate) fn write_tree<W: Wire>(out: &mut Vec<u8>, schema: &Schema, value: &Value) -> Option<()> {
    if W::IS_JSON {
        return serde_json::to_writer(out, value).ok();
    }
    if schema.optional {
        // Avro wants the type of a default first in its union.
        W::integer(out, i64::from(value.is_null() == schema.default.is_some()));
        if value.is_null() {
            return Some(());
        }
    }
    match (&schema.kind, value) {
        (Kind::Boolean, Value::Bool(value)) => W::boolean(out, *value),
        (Kind::Int16 | Kind::Int32 | Kind::Int64, _) => W::integer(out, value.as_i64()?),
        (Kind::Float | Kind::Double, _) => {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            W::float(out, text.as_bytes(), schema.kind == Kind::Float)?;
        }
        (Kind::String, Value::String(text)) => W::string(out, text.as_bytes()),
        (Kind::Bytes, Value::String(text)) => W::bytes(out, &STANDARD.decode(text).ok()?),
        (Kind::Array(items), Value::Array(members)) => {
            write_members::<W, _>(out, members, |out, member| write_tree::<W>(out, items, member))?;
        }
        (Kind::Map(_, values), Value::Object(entries)) => write_members::<W, _>(out, entries, |out, (key, value)| {
            W::string(out, key.as_bytes());
            write_tree::<W>(out, values, value)
        })?,
        (Kind::Map(keys, values), Value::Array(pairs)) => write_members::<W, _>(out, pairs, |out, pair| {
            write_tree::<W>(out, keys, &pair[0])?;
            write_tree::<W>(out, values, &pair[1])
        })?,
        (Kind::Struct(fields), Value::Object(_)) => {
            fields.iter().try_for_each(|(name, field)| write_tree::<W>(out, field, &value[name]))?;
        }
        _ => return None,
    }
    Some(())
}

fn write_members<W: Wire, T>(
    out: &mut Vec<u8>,
    members: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut Vec<u8>, T) -> Option<()>,
) -> Option<()> {
    for (index, member) in members.into_iter().enumerate() {
        W::member(out, index == 0);
        write(out, member)?;
    }
    W::close(out, b']');
    Some(())
}
