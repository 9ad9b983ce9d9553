use std::fs;

use serde_json::Value;
use tailrace_crds::{definitions, reference};

use crate::in_repository;

fn assert_current(path: &str, expected: &str) {
    if std::env::var_os("UPDATE").is_some() {
        fs::write(in_repository(path), expected).unwrap();
    }
    let current = fs::read_to_string(in_repository(path)).is_ok_and(|found| found == expected);
    assert!(current, "{path} is stale; run `UPDATE=1 cargo test -p tailrace-crds`");
}

#[test]
fn the_crd_files_follow_the_types() {
    for definition in definitions::all() {
        assert_current(&format!("crds/{}.yaml", definition.plural), &definition.yaml());
    }
}

#[test]
fn the_api_reference_follows_the_types() {
    assert_current("docs/api.md", &reference::markdown());
}

fn each_field(schema: &Value, path: &str, visit: &impl Fn(&str, &Value)) {
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let path = format!("{path}.{name}");
        visit(&path, field);
        for inner in [field, &field["items"], &field["additionalProperties"]] {
            each_field(inner, &path, visit);
        }
    }
}

#[test]
fn every_field_is_described_and_no_spec_field_is_defaulted() {
    for definition in definitions::all() {
        each_field(&definition.schema, "", &|path, field| {
            assert!(field["description"].is_string(), "{path}");
            assert!(field.get("default").is_none() || path == ".status", "{path}");
        });
        // The API server drops an empty list, which Argo CD would show as drift.
        assert!(!definition.yaml().contains(": []"), "{}", definition.kind);
    }
}
