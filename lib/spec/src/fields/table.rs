use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Outbox, SecretKeyRef, TableName, TablePattern, limits, rules::admission};

/// A table, or a pattern of tables, and what to do with its rows. Column names are spelled as in the catalog, without
/// quotes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = admission::table()))]
pub struct Table {
    /// `schema.table`, by SQL's rules for case and quotes. No schema means `public`. An unquoted `*` matches any
    /// characters, and new tables that match are added. An exact name wins over patterns, and an earlier pattern over
    /// a later one.
    pub name: TablePattern,
    /// Names or patterns that `name` leaves out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = limits::EXCEPTIONS))]
    pub except: Vec<TablePattern>,
    /// The only columns that leave the database. They must cover the replica identity. Needs PostgreSQL 15.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = limits::COLUMNS), inner(length(min = 1, max = limits::IDENTIFIER)))]
    pub columns: Vec<String>,
    /// One SQL expression: only rows that meet it leave the database. It may use only columns of the replica
    /// identity. Needs PostgreSQL 15.
    #[schemars(length(min = 1, max = limits::EXPRESSION))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r#where: Option<String>,
    /// The replica identity to set on the table. `Full` lets a table without a key be captured, and gives whole
    /// `before` images. Unset leaves it alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replica_identity: Option<ReplicaIdentity>,
    /// The columns of the record's key. They must be unique together, and inside the replica identity. Unset takes
    /// the primary key.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), inner(length(min = 1, max = limits::IDENTIFIER)))]
    pub key: Vec<String>,
    /// The topic, with `{schema}` and `{table}` filled in. Unset means `topicPrefix.schema.table`.
    #[schemars(length(max = limits::TOPIC), regex(pattern = r"^([A-Za-z0-9._-]|\{schema\}|\{table\})+$"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic: Option<String>,
    /// Columns that the worker leaves out. If one is missing from the table, the pipeline halts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = limits::COLUMNS), inner(length(min = 1, max = limits::IDENTIFIER)))]
    pub exclude_columns: Vec<String>,
    /// New names for columns, by their names in the table.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = limits::COLUMNS))]
    pub rename: BTreeMap<String, String>,
    /// Masks, by the column's name in the table. Each is one of `replace`, `hash` and `truncate`, makes the column a
    /// string, and covers `before`, `after`, keys, headers and dead letters.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = limits::MASKS))]
    pub mask: BTreeMap<String, Mask>,
    /// A CEL expression over `op`, `before`, `after` and `source`. Only events for which it is true are published.
    #[schemars(length(min = 1, max = limits::EXPRESSION))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filter: Option<String>,
    /// A CEL expression over `op`, `before`, `after` and `source` that gives the topic of each event.
    #[schemars(length(min = 1, max = limits::EXPRESSION))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route: Option<String>,
    /// Treats the table as an outbox, as Debezium's EventRouter does: each insert is one business event.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outbox: Option<Outbox>,
}

impl Table {
    /// An entry with nothing but a name.
    pub fn new(name: impl Into<TablePattern>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn matches(&self, table: &TableName) -> bool {
        self.name.matches(table) && !self.except.iter().any(|pattern| pattern.matches(table))
    }

    /// The one table that this entry names, unless it is a pattern.
    pub fn exact(&self) -> Option<TableName> {
        self.name.exact()
    }

    /// The part of this entry that a `Publication` holds.
    pub fn published(&self) -> Self {
        Self {
            except: self.except.clone(),
            columns: self.columns.clone(),
            r#where: self.r#where.clone(),
            replica_identity: self.replica_identity,
            ..Self::new(self.name.clone())
        }
    }
}

/// The entry that governs a table: the one that names it, else the first pattern that matches.
pub fn table_for<'a>(tables: &'a [Table], table: &TableName) -> Option<&'a Table> {
    tables.iter().filter(|entry| entry.matches(table)).min_by_key(|entry| !entry.name.is_exact())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ReplicaIdentity {
    Default,
    Full,
}

/// Exactly one of `replace`, `hash` and `truncate`. The column becomes a string.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = admission::mask()))]
pub struct Mask {
    /// Text that stands in for every value.
    #[schemars(length(max = 1024))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replace: Option<String>,
    /// Replaces each value with its HMAC-SHA-256 in hex, so that equal values stay equal.
    /// It is the only mask that a key column may have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<HashMask>,
    /// Keeps this many characters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub truncate: Option<u32>,
    /// Lets a table lack the column. Otherwise a missing or renamed column halts the pipeline.
    #[serde(default)]
    pub optional: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HashMask {
    /// The secret key of the hash.
    pub secret_key_ref: SecretKeyRef,
}
