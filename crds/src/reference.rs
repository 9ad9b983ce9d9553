//! `docs/api.md`, written from the CRDs.

use std::fmt::Write;

use serde_json::Value;

use crate::{API_VERSION, definitions};

/// Kubernetes' own types, whose fields its reference explains.
const BORROWED: [&str; 3] = ["affinity", "tolerations", "topologySpreadConstraints"];

pub fn markdown() -> String {
    let mut page = format!(
        "# API reference\n\n\
         <!-- Written from the Rust types by `UPDATE=1 cargo test -p tailrace-crds`. -->\n\n\
         The three kinds are in `{API_VERSION}`, and `kubectl get tailrace` lists them all. `kubectl explain cdc.spec` \
         shows the same text. References to Secrets and to other resources stay within the namespace.\n\n\
         Defaults are not written into the stored object, so a spec reads back as it was applied. \
         [Limits](limits.md) has the bounds and the rules beyond these, and [the CLI](cli.md#annotations) has the \
         annotations.\n"
    );
    for definition in definitions::all() {
        let (kind, schema) = (definition.kind, &definition.schema);
        let _ =
            write!(page, "\n## {kind}\n\n{} Short name: `{}`.\n", text(&schema["description"]), definition.short_name);
        let mut rules = Vec::new();
        collect_rules(schema, "", &mut rules);
        for part in ["spec", "status"] {
            let _ = write!(page, "\n### {kind} {part}\n\n| Field | Type | Meaning |\n|---|---|---|\n");
            rows(&mut page, &schema["properties"][part], "", part == "spec");
        }
        let _ = write!(page, "\n### {kind} rules\n\n| Field | Rule |\n|---|---|\n{}", rules.concat());
    }
    page
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Each field's path, its schema, and the schema of what it holds if it is a list or a map.
fn fields<'a>(schema: &'a Value, prefix: &'a str) -> impl Iterator<Item = (&'a str, String, &'a Value, &'a Value)> {
    schema["properties"].as_object().into_iter().flatten().map(move |(name, field)| {
        let (inner, suffix) = match (field.get("items"), field.get("additionalProperties")) {
            (Some(item), _) => (item, "[]"),
            (_, Some(value)) => (value, ".*"),
            _ => (field, ""),
        };
        (name.as_str(), format!("{prefix}{name}{suffix}."), field, inner)
    })
}

fn rows(page: &mut String, schema: &Value, prefix: &str, mark_required: bool) {
    for (name, inner_prefix, field, inner) in fields(schema, prefix) {
        let required = mark_required && schema["required"].as_array().is_some_and(|all| all.contains(&name.into()));
        let required = if required { ", required" } else { "" };
        let _ =
            writeln!(page, "| `{prefix}{name}` | {}{required} | {} |", type_name(field), text(&field["description"]));
        if !BORROWED.contains(&name) && !is_reference(inner) {
            rows(page, inner, &inner_prefix, mark_required);
        }
    }
}

fn is_reference(schema: &Value) -> bool {
    schema["properties"].as_object().is_some_and(|fields| fields.keys().eq(["name"]))
}

fn type_name(schema: &Value) -> String {
    if let Some(values) = schema["enum"].as_array() {
        return values.iter().map(|value| format!("`{}`", text(value))).collect::<Vec<_>>().join(", ");
    }
    match (schema.get("items"), schema.get("additionalProperties"), schema["type"].as_str()) {
        (Some(item), ..) => format!("list of {}", type_name(item)),
        (_, Some(value), _) => format!("map of {}", type_name(value)),
        _ if is_reference(schema) => "`{name}`".into(),
        (.., name) => name.unwrap_or("string or integer").into(),
    }
}

fn collect_rules(schema: &Value, prefix: &str, rules: &mut Vec<String>) {
    for rule in schema["x-kubernetes-validations"].as_array().into_iter().flatten() {
        let path = format!("{}{}", prefix.trim_end_matches('.'), text(&rule["fieldPath"]));
        let path = path.trim_start_matches('.').trim_start_matches("spec.");
        rules.push(format!("| `{path}` | {} |\n", text(&rule["message"])));
    }
    for (_, inner_prefix, _, inner) in fields(schema, prefix) {
        collect_rules(inner, &inner_prefix, rules);
    }
}
