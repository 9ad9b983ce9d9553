//! The default that Debezium writes into the schema of a key column. It is part of the key's bytes, and so of the
//! choice of partition.

use serde_json::Value;

use super::{
    choose::{JSON_NAME, UUID_NAME},
    decimal::Decimal,
    form::{Form, Scratch},
    temporal::Temporal,
};
use crate::wire::Json;

/// `expression` is the column's default as `pg_get_expr` gives it.
pub(crate) fn schema_default(form: &Form, expression: &str) -> Option<Value> {
    let stand_in = stand_in(form)?;
    let text = match expression.find('\'').zip(expression.rfind('\'')) {
        _ if is_call(expression) => stand_in.to_owned(),
        _ if expression.starts_with("NULL::") => return None,
        Some((open, close)) if open < close => expression[open + 1..close].replace("''", "'"),
        _ if *form == Form::Boolean => expression.chars().take(1).collect(),
        _ => expression.to_owned(),
    };
    let mut json = Vec::new();
    form.write::<Json>(&mut json, text.as_bytes(), &mut Scratch::default()).ok()?;
    serde_json::from_slice(&json).ok()
}

fn is_call(expression: &str) -> bool {
    let call = expression.strip_prefix('(').unwrap_or(expression);
    let rest = call.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.');
    rest.len() < call.len() && rest.starts_with('(') || call.starts_with("CURRENT_") || call.starts_with("LOCALTIME")
}

/// The value that stands for a function's result, for the types whose defaults Debezium reads.
fn stand_in(form: &Form) -> Option<&'static str> {
    Some(match form {
        Form::Numeric(Decimal::Variable) => return None,
        Form::Int16 | Form::Int32 | Form::Int64 | Form::Float { .. } | Form::Numeric(_) | Form::Bit { .. } => "0",
        Form::Boolean => "f",
        Form::Text(Some(UUID_NAME)) => "00000000-0000-0000-0000-000000000000",
        Form::Text(Some(JSON_NAME)) => "{}",
        Form::Text(None) | Form::Enum(_) => "",
        Form::Temporal(Temporal::Time(_)) => "00:00:00",
        Form::Temporal(Temporal::IntervalText | Temporal::IntervalMicros) => "PT0S",
        Form::Temporal(Temporal::ZonedTime) => return None,
        Form::Temporal(_) => "1970-01-01 00:00:00",
        _ => return None,
    })
}
