use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use crate::{DeletionPolicy, Owner, Partitions, Source, Table, limits, rules::admission};

/// The publication that should exist.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = admission::publication()))]
pub struct PublicationSpec {
    /// The database that holds it.
    pub source: Source,
    /// Its name in PostgreSQL. Unset derives one from the cluster, namespace and name. Cannot be changed.
    #[schemars(length(min = 1, max = limits::IDENTIFIER))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Uses a publication that Tailrace did not create. It is checked, and never altered or dropped.
    #[serde(default)]
    pub adopt: bool,
    /// The tables to publish.
    #[schemars(schema_with = "published_tables", length(min = 1, max = limits::TABLES))]
    pub tables: Vec<Table>,
    /// The kinds of change to publish. Unset means all four.
    #[serde(default = "Operation::all")]
    #[schemars(length(min = 1, max = 4))]
    pub operations: Vec<Operation>,
    /// Whether rows of a partitioned table are published under the `Root` table's name or under each `Leaf`'s.
    #[serde(default)]
    pub partitions: Partitions,
    /// Whether deleting this resource drops the publication.
    #[serde(default)]
    pub deletion_policy: DeletionPolicy,
}

impl PublicationSpec {
    /// The name in PostgreSQL: the spec's, or the default.
    pub fn name(&self, owner: &Owner) -> String {
        self.name.clone().unwrap_or_else(|| owner.publication_name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Operation {
    Insert,
    Update,
    Delete,
    Truncate,
}

impl Operation {
    pub fn all() -> Vec<Self> {
        vec![Self::Insert, Self::Update, Self::Delete, Self::Truncate]
    }
}

/// A pipeline's table entries, cut down to what [`Table::published`] keeps.
fn published_tables(generator: &mut SchemaGenerator) -> Schema {
    let mut table = Table::json_schema(generator);
    if let Some(fields) = table.get_mut("properties").and_then(|fields| fields.as_object_mut()) {
        fields.retain(|name, _| ["name", "except", "columns", "where", "replicaIdentity"].contains(&name.as_str()));
    }
    table.remove("x-kubernetes-validations");
    schemars::json_schema!({ "type": "array", "items": table })
}
