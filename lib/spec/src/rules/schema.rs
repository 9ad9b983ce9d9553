//! The OpenAPI schema of a type, in the structural form that a CRD needs.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Map, Value, json};

/// It declares no defaults, so a spec is read back exactly as it was applied. The descriptions state them.
pub fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    make_structural(&mut schema);
    schema
}

fn make_structural(schema: &mut Value) {
    let Value::Object(node) = schema else { return };
    node.shift_remove("$schema");
    node.shift_remove("title");
    forbid_null(node);
    bound_integer(node);
    describe(node);
    for (keyword, child) in node {
        match (keyword.as_str(), child) {
            ("properties", Value::Object(fields)) => fields.values_mut().for_each(make_structural),
            ("items" | "additionalProperties", child) => make_structural(child),
            _ => {}
        }
    }
}

/// The API server drops a null field before it validates, so an `Option` is just a field that is not required.
fn forbid_null(node: &mut Map<String, Value>) {
    if let Some(Value::Array(mut choices)) = node.shift_remove("anyOf")
        && let Value::Object(present) = choices.swap_remove(0)
    {
        for (keyword, value) in present {
            node.entry(keyword).or_insert(value);
        }
    }
    if let Some(Value::Array(types)) = node.get("type") {
        node["type"] = types[0].clone();
    }
    if let Some(Value::Array(values)) = node.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
}

/// Kubernetes knows two integer formats. Whatever it admits has to fit the Rust type.
fn bound_integer(node: &mut Map<String, Value>) {
    let (least, most) = match node.get("format").and_then(Value::as_str) {
        Some("uint8" | "uint16" | "uint32") => (0, i32::MAX),
        Some("int32") => (i32::MIN, i32::MAX),
        Some("uint64") => return node["format"] = json!("int64"),
        _ => return,
    };
    node["format"] = json!("int32");
    node.entry("minimum").or_insert(least.into());
    node.entry("maximum").or_insert(most.into());
}

fn describe(node: &mut Map<String, Value>) {
    let default = match node.shift_remove("default") {
        Some(Value::String(text)) => format!(" Default: `{text}`."),
        Some(value @ (Value::Bool(_) | Value::Number(_))) => format!(" Default: `{value}`."),
        _ => String::new(),
    };
    if let Some(Value::String(description)) = node.get_mut("description") {
        *description = description.replace('\n', " ") + &default;
    }
}
