//! A pipeline and its Secrets, for `tailrace -f` and for `kubectl apply`.

use serde_json::{Value, json};

use crate::{Database, Kafka, unique};

#[derive(Clone, Debug)]
pub struct Manifest {
    /// The `CdcPipeline`.
    pub pipeline: Value,
    /// The documents before it, such as Secrets.
    pub others: Vec<Value>,
}

impl Manifest {
    /// The smallest pipeline, under a new name that is also its topic prefix. Its Secret is `NAME-db`.
    pub fn new(db: &Database, kafka: &Kafka, tables: &[&str]) -> Self {
        let name = unique("p");
        let tables: Vec<_> = tables.iter().map(|table| json!({"name": table})).collect();
        let pipeline = json!({
            "apiVersion": "tailrace.dev/v1alpha1",
            "kind": "CdcPipeline",
            "metadata": {"name": name},
            "spec": {
                "source": {"postgres": {"secretRef": {"name": format!("{name}-db")}}},
                "tables": tables,
                "wal": {"cap": "10Gi"},
                "sink": {"kafka": {"topicPrefix": name}},
            },
        });
        Self { pipeline, others: Vec::new() }.database_url(&db.url()).bootstrap(kafka.bootstrap())
    }

    /// Merges into the spec. Lists are replaced, and null removes a field.
    pub fn spec(mut self, patch: Value) -> Self {
        merge(&mut self.pipeline["spec"], patch);
        self
    }

    pub fn database_url(self, url: &str) -> Self {
        let secret = format!("{}-db", self.name());
        self.secret(&secret, json!({"uri": url}))
    }

    /// Takes `host:port`, with commas between several.
    pub fn bootstrap(self, servers: &str) -> Self {
        self.spec(json!({"sink": {"kafka": {"bootstrapServers": servers.split(',').collect::<Vec<_>>()}}}))
    }

    /// Adds a Secret, or replaces the one of this name.
    pub fn secret(mut self, name: &str, data: Value) -> Self {
        self.others.retain(|other| other["kind"] != "Secret" || other["metadata"]["name"] != name);
        self.others.push(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data}));
        self
    }

    pub fn name(&self) -> &str {
        self.pipeline["metadata"]["name"].as_str().expect("a name")
    }

    /// The topic of `schema.table`.
    pub fn topic(&self, table: &str) -> String {
        format!("{}.{table}", self.pipeline["spec"]["sink"]["kafka"]["topicPrefix"].as_str().expect("a topicPrefix"))
    }

    pub fn yaml(&self) -> String {
        let documents = self.others.iter().chain([&self.pipeline]);
        documents.map(|document| serde_yaml::to_string(document).expect("YAML")).collect::<Vec<_>>().join("---\n")
    }
}

/// A JSON merge patch.
pub(crate) fn merge(target: &mut Value, patch: Value) {
    let Value::Object(fields) = patch else {
        *target = patch;
        return;
    };
    if !target.is_object() {
        *target = json!({});
    }
    for (name, value) in fields {
        if value.is_null() {
            target.as_object_mut().expect("an object").shift_remove(&name);
        } else {
            merge(&mut target[name], value);
        }
    }
}
