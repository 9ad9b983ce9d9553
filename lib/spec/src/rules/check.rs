//! Judges a value against a CRD's schema as the API server does on creation, under kubectl's strict validation.

use std::collections::HashMap;

use cel::{Context, ExecutionError, Program, extractors::This};
use regex::Regex;
use serde_json::{Map, Value};

use super::{FieldPath, Violation};
use crate::{ByteSize, Interval};

/// Everything in `value` that `schema` refuses. Null fields must have been dropped.
pub fn check(schema: &Value, value: &Value) -> Vec<Violation> {
    let mut checker = Checker { found: Vec::new(), patterns: HashMap::new(), programs: HashMap::new(), cel: context() };
    checker.value(schema, value, &FieldPath::default());
    checker.found
}

/// The candidate that `typed` is most likely a slip for.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |candidate: &str| strsim::jaro_winkler(&typed.to_lowercase(), &candidate.to_lowercase());
    let scored = candidates.into_iter().map(|candidate| (likeness(candidate), candidate));
    scored.filter(|(score, _)| *score > 0.75).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
}

struct Checker<'s> {
    found: Vec<Violation>,
    patterns: HashMap<&'s str, Regex>,
    programs: HashMap<&'s str, Program>,
    cel: Context<'static, 'static>,
}

impl<'s> Checker<'s> {
    fn value(&mut self, schema: &'s Value, value: &Value, path: &FieldPath) {
        if let Some(problem) = wrong_type(schema, value).or_else(|| out_of_bounds(schema, value)) {
            return self.found.push(path.violation(problem));
        }
        let before = self.found.len();
        match value {
            Value::String(text) => self.text(schema, text, path),
            Value::Object(fields) => self.fields(schema, fields, path),
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.value(&schema["items"], item, &path.index(index));
                }
            }
            _ => {}
        }
        // Rules take the shape of what they read for granted.
        if self.found.len() == before {
            list(&schema["x-kubernetes-validations"]).for_each(|rule| self.rule(rule, value, path));
        }
    }

    fn text(&mut self, schema: &'s Value, text: &str, path: &FieldPath) {
        let choices: Vec<_> = list(&schema["enum"]).filter_map(Value::as_str).collect();
        if !choices.is_empty() && !choices.contains(&text) {
            self.found.push(path.violation(format!("unknown value {text:?}; {}", suggest(text, &choices))));
        }
        let Some(pattern) = schema["pattern"].as_str() else { return };
        let regex = self.patterns.entry(pattern).or_insert_with(|| Regex::new(pattern).expect("a CRD's own pattern"));
        // The text is not repeated: an address may hold a password.
        if !regex.is_match(text) {
            let help = schema["description"].as_str().map_or_else(|| format!("It must match {pattern}"), Into::into);
            self.found.push(path.violation(format!("is not spelled correctly. {help}")));
        }
    }

    fn fields(&mut self, schema: &'s Value, fields: &Map<String, Value>, path: &FieldPath) {
        let Some(known) = schema["properties"].as_object() else {
            return fields
                .iter()
                .for_each(|(key, value)| self.value(&schema["additionalProperties"], value, &path.field(key)));
        };
        let mut meant = Vec::new();
        for (name, value) in fields {
            if let Some(schema) = known.get(name) {
                self.value(schema, value, &path.field(name));
            } else {
                let names: Vec<_> = known.keys().map(String::as_str).collect();
                meant.extend(nearest(name, names.iter().copied()));
                self.found.push(path.field(name).violation(format!("unknown field; {}", suggest(name, &names))));
            }
        }
        let required = list(&schema["required"]).filter_map(Value::as_str);
        for name in required.filter(|name| !fields.contains_key(*name) && !meant.contains(name)) {
            let help = known[name]["description"].as_str().unwrap_or_default();
            self.found.push(path.field(name).violation(format!("is required. {help}").trim_end()));
        }
    }

    fn rule(&mut self, rule: &'s Value, value: &Value, path: &FieldPath) {
        let Some(source) = rule["rule"].as_str().filter(|source| !source.contains("oldSelf")) else { return };
        let program = self
            .programs
            .entry(source)
            .or_insert_with(|| cel::Env::stdlib().compile(source).expect("a CRD's own rule"));
        let mut scope = self.cel.new_inner_scope();
        scope.add_variable_from_value("self", to_cel(value));
        let message = match program.execute(&scope) {
            Ok(cel::Value::Bool(true)) => return,
            Ok(_) => rule["message"].as_str().unwrap_or(source).to_owned(),
            Err(error) => format!("cannot be judged by the rule {source}: {error}"),
        };
        let steps = rule["fieldPath"].as_str().unwrap_or_default().split('.').skip(1);
        self.found.push(steps.fold(path.clone(), |path, name| path.field(name)).violation(message));
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn suggest(typed: &str, valid: &[&str]) -> String {
    match nearest(typed, valid.iter().copied()) {
        Some(name) => format!("did you mean {name}?"),
        None => format!("expected one of {}", valid.join(", ")),
    }
}

fn wrong_type(schema: &Value, value: &Value) -> Option<String> {
    let (fits, expected) = match schema["type"].as_str() {
        Some("object") => (value.is_object(), "a map of fields"),
        Some("array") => (value.is_array(), "a list"),
        Some("string") => (value.is_string(), "a string"),
        Some("integer") => (value.is_i64(), "a whole number"),
        Some("boolean") => (value.is_boolean(), "true or false"),
        _ if schema["x-kubernetes-int-or-string"] == true => {
            (value.is_string() || value.is_i64(), "a string or a whole number")
        }
        _ => return None,
    };
    let hint = match value {
        Value::Bool(_) if expected.contains("string") => {
            "; put it in quotes, since YAML reads y, no or on as a boolean"
        }
        Value::Number(_) if expected.contains("string") => "; put it in quotes",
        _ => "",
    };
    (!fits).then(|| format!("must be {expected}{hint}"))
}

fn out_of_bounds(schema: &Value, value: &Value) -> Option<String> {
    let (size, least, most, verb, unit) = match value {
        Value::Number(number) => (number.as_i64()?, "minimum", "maximum", "be", ""),
        Value::String(text) => (text.chars().count() as i64, "minLength", "maxLength", "have", " characters"),
        Value::Array(items) => (items.len() as i64, "minItems", "maxItems", "have", " entries"),
        Value::Object(fields) => (fields.len() as i64, "minProperties", "maxProperties", "have", " entries"),
        _ => return None,
    };
    match (schema[least].as_i64(), schema[most].as_i64()) {
        (Some(1), _) if size == 0 && !unit.is_empty() => Some("may not be empty".into()),
        (Some(least), _) if size < least => Some(format!("must {verb} at least {least}{unit}")),
        (_, Some(most)) if size > most => Some(format!("may {verb} at most {most}{unit}")),
        _ => None,
    }
}

/// The functions of Kubernetes' CEL library that the rules use, over plain numbers of bytes and milliseconds.
fn context() -> Context<'static, 'static> {
    fn number<T: std::str::FromStr<Err: ToString>>(text: &str, get: fn(T) -> u64) -> Result<i64, ExecutionError> {
        text.parse().map(|value| get(value) as i64).map_err(|error| ExecutionError::function_error("parse", error))
    }
    type Text = std::sync::Arc<String>;
    let mut cel = Context::default();
    let declared = [
        cel.add_function("quantity", |text: Text| number(&text, ByteSize::get)),
        cel.add_function("duration", |text: Text| number(&text, |time: Interval| time.get().as_millis() as u64)),
        cel.add_function("isLessThan", |This(this): This<i64>, other: i64| this < other),
        cel.add_function("add", |This(this): This<i64>, other: i64| this.saturating_add(other)),
    ];
    declared.into_iter().for_each(|result| result.expect("names that CEL's own library leaves free"));
    cel
}

/// Serde's conversion would make every positive number unsigned.
fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => number.as_i64().unwrap_or_default().into(),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Object(fields) => {
            fields.iter().map(|(name, value)| (name.clone(), to_cel(value))).collect::<HashMap<_, _>>().into()
        }
    }
}
