//! Writes a value that exists as a JSON tree. Only rare values do: placeholders, keys read back from a topic, and
//! records that belong to no table.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;

use super::{KeyJson, Kind, Schema, Wire, push_double};

/// `None` if `value`, which is spelled as `JsonConverter` would, does not fit `schema`.
pub(crate) fn write_tree<W: Wire>(out: &mut Vec<u8>, schema: &Schema, value: &Value) -> Option<()> {
    if W::IS_JSON {
        push_json(out, value);
        return Some(());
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

/// With Jackson's spelling of numbers and escapes, which `serde_json`'s is not.
pub(super) fn push_json(out: &mut Vec<u8>, value: &Value) {
    match value {
        Value::String(text) => KeyJson::string(out, text.as_bytes()),
        Value::Number(number) if number.is_f64() => push_double::<KeyJson>(out, number.as_f64().unwrap_or_default()),
        Value::Array(members) => {
            out.push(b'[');
            for (index, member) in members.iter().enumerate() {
                KeyJson::member(out, index == 0);
                push_json(out, member);
            }
            out.push(b']');
        }
        Value::Object(fields) => {
            out.push(b'{');
            for (index, (name, field)) in fields.iter().enumerate() {
                out.extend_from_slice(&super::field_label(name, index == 0));
                push_json(out, field);
            }
            out.push(b'}');
        }
        _ => out.extend_from_slice(value.to_string().as_bytes()),
    }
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
