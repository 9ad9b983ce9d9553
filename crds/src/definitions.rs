//! The CustomResourceDefinitions, from which `crds/*.yaml` are written.

use k8s_openapi::Resource;
use schemars::JsonSchema;
use serde_json::{Value, json};
use tailrace_spec::{
    PipelineSpec, PublicationSpec, SlotSpec,
    rules::{admission, schema},
};

use crate::{CdcPipeline, GROUP, PipelineStatus, Publication, PublicationStatus, ReplicationSlot, SlotStatus, VERSION};

pub struct Definition {
    pub kind: &'static str,
    pub plural: &'static str,
    pub short_name: &'static str,
    /// Of the whole object.
    pub schema: Value,
    /// Name, type and JSON path; between the columns that all kinds share.
    columns: &'static [(&'static str, &'static str, &'static str)],
}

pub fn all() -> [Definition; 3] {
    [
        define::<CdcPipeline, PipelineSpec, PipelineStatus>(
            "cdc",
            "Streams the rows and changes of PostgreSQL tables to Kafka. It owns a Publication, a ReplicationSlot, a \
             replication role and a worker Deployment.",
            &[
                ("Tables", "integer", ".status.tables"),
                ("Lag", "string", ".status.lag"),
                ("Retained", "string", ".status.wal.retained"),
                ("Cap", "string", ".spec.wal.cap"),
            ],
        ),
        define::<Publication, PublicationSpec, PublicationStatus>(
            "cdcpub",
            "A PostgreSQL publication, kept as declared.",
            &[("Publication", "string", ".status.name"), ("Tables", "integer", ".status.tables")],
        ),
        define::<ReplicationSlot, SlotSpec, SlotStatus>(
            "cdcslot",
            "A logical replication slot with a cap on the WAL that it retains. Any tool may consume it.",
            &[
                ("Slot", "string", ".status.name"),
                ("Active", "boolean", ".status.wal.active"),
                ("Retained", "string", ".status.wal.retained"),
                ("Cap", "string", ".spec.wal.cap"),
            ],
        ),
    ]
}

fn define<K: Resource, Spec: JsonSchema, Status: JsonSchema>(
    short_name: &'static str,
    description: &str,
    columns: &'static [(&'static str, &'static str, &'static str)],
) -> Definition {
    let mut status = schema::of::<Status>();
    // kstatus takes an object without a status for ready.
    status["default"] = json!({ "observedGeneration": -1 });
    status["properties"]["conditions"]["x-kubernetes-list-type"] = json!("map");
    status["properties"]["conditions"]["x-kubernetes-list-map-keys"] = json!(["type"]);
    let schema = json!({
        "description": description,
        "type": "object",
        "required": ["spec"],
        "properties": { "spec": schema::of::<Spec>(), "status": status },
        "x-kubernetes-validations": admission::resource(),
    });
    Definition { kind: K::KIND, plural: K::URL_PATH_SEGMENT, short_name, schema, columns }
}

impl Definition {
    pub fn crd(&self) -> Value {
        let column = |(name, type_, path): (&str, &str, &str)| json!({ "name": name, "type": type_, "jsonPath": path });
        let ready =
            |name, field| column((name, "string", &format!(".status.conditions[?(@.type==\"Ready\")].{field}")));
        let mut message = ready("Message", "message");
        message["priority"] = json!(1);
        let mut columns = vec![ready("Ready", "status"), ready("Reason", "reason")];
        columns.extend(self.columns.iter().copied().map(column));
        columns.extend([column(("Age", "date", ".metadata.creationTimestamp")), message]);
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": { "name": format!("{}.{GROUP}", self.plural) },
            "spec": {
                "group": GROUP,
                "scope": "Namespaced",
                "names": {
                    "kind": self.kind,
                    "listKind": format!("{}List", self.kind),
                    "plural": self.plural,
                    "singular": self.kind.to_lowercase(),
                    "shortNames": [self.short_name],
                    "categories": ["tailrace"],
                },
                "versions": [{
                    "name": VERSION,
                    "served": true,
                    "storage": true,
                    "subresources": { "status": {} },
                    "additionalPrinterColumns": columns,
                    "schema": { "openAPIV3Schema": self.schema },
                }],
            },
        })
    }

    pub fn yaml(&self) -> String {
        serde_yaml::to_string(&self.crd()).expect("JSON is YAML")
    }
}
