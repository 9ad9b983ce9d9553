//! The WAL guard, conditions and monitoring.

mod argocd;
mod caps;
mod dashboard;
mod health;
mod load;
mod rules;
mod runbook;
mod servers;

fn read(path: &str) -> String {
    std::fs::read_to_string(tailrace_e2e::stack::repo_root().join(path))
        .unwrap_or_else(|error| panic!("{path}: {error}"))
}

fn message(condition: &serde_json::Value) -> &str {
    condition["message"].as_str().expect("a message")
}
