//! Finds the schema of a JSON document, for outbox payloads.

use serde_json::Value;

use super::{Kind, Schema};

impl Schema {
    /// `None` if an array's members share no type. Structs are named by their path from `name`.
    pub fn infer(name: &str, document: &Value) -> Option<Self> {
        common_schema(name, &[document])
    }
}

/// The schema that fits all of `values`. Where they are all null, any would.
fn common_schema(name: &str, values: &[&Value]) -> Option<Schema> {
    let values: Vec<&Value> = values.iter().copied().filter(|value| !value.is_null()).collect();
    let all = |fits: fn(&Value) -> bool| values.iter().all(|value| fits(value));
    let kind = if all(Value::is_string) {
        Kind::String
    } else if all(Value::is_boolean) {
        Kind::Boolean
    } else if all(|value| value.as_i64().is_some_and(|number| i32::try_from(number).is_ok())) {
        Kind::Int32
    } else if all(Value::is_i64) {
        Kind::Int64
    } else if all(Value::is_number) {
        Kind::Double
    } else if all(Value::is_array) {
        let members: Vec<_> = values.iter().filter_map(|value| value.as_array()).flatten().collect();
        Kind::array(common_schema(name, &members)?)
    } else if all(Value::is_object) {
        let mut places = foldhash::HashMap::default();
        let mut fields: Vec<(&String, Vec<&Value>)> = Vec::new();
        for (field, value) in values.iter().filter_map(|value| value.as_object()).flatten() {
            let place = *places.entry(field).or_insert_with(|| {
                fields.push((field, Vec::new()));
                fields.len() - 1
            });
            fields[place].1.push(value);
        }
        let typed = |(field, values): (&String, Vec<_>)| {
            Some((field.clone(), common_schema(&format!("{name}.{field}"), &values)?))
        };
        return Some(Kind::Struct(fields.into_iter().map(typed).collect::<Option<_>>()?).optional().named(name));
    } else {
        return None;
    };
    Some(kind.optional())
}
