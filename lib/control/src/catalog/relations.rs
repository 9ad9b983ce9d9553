use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use tailrace_spec::{Table, TableName};
use tokio_postgres::types::Type;

use crate::{Database, Problem};

/// A table, or something that a user may have taken for one.
#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Relation {
    pub oid: u32,
    pub schema: String,
    pub name: String,
    /// `pg_class.relkind`
    pub kind: char,
    pub logged: bool,
    /// `pg_class.relreplident`
    pub identity: char,
    pub owner: String,
    /// The connected role has its owner's rights.
    pub owned: bool,
    /// The partitioned tables above it.
    pub ancestors: Vec<u32>,
    /// Left empty in `partitions`, which have their root's.
    pub columns: Vec<Column>,
    /// Its whole, valid unique indexes on columns that cannot be null.
    pub keys: Vec<Key>,
    /// Every partition below it, at any depth.
    #[serde(skip)]
    pub partitions: Vec<Relation>,
    /// The relation that this one was read as a part of.
    pub root: u32,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Column {
    pub name: String,
    pub type_oid: u32,
    pub type_modifier: i32,
    /// `pg_attribute.attgenerated`: empty, `s` for stored or `v` for virtual.
    pub generated: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Key {
    pub primary: bool,
    pub identity: bool,
    pub immediate: bool,
    pub columns: Vec<String>,
}

impl Relation {
    pub fn table_name(&self) -> TableName {
        TableName::new(&self.schema, &self.name)
    }

    pub fn is_partitioned(&self) -> bool {
        self.kind == 'p'
    }

    /// Itself and its partitions.
    pub fn tree(&self) -> impl Iterator<Item = &Relation> {
        std::iter::once(self).chain(&self.partitions)
    }

    /// The relations that hold its rows.
    pub fn leaves(&self) -> impl Iterator<Item = &Relation> {
        self.tree().filter(|relation| !relation.is_partitioned())
    }

    pub fn primary_key(&self) -> Option<&Key> {
        self.keys.iter().find(|key| key.primary)
    }

    /// The columns that identify a row under `identity`, unless that is `FULL` or there are none. PostgreSQL does
    /// not use a deferrable key.
    pub fn identity_key(&self, identity: char) -> Option<&[String]> {
        let chosen = |key: &&Key| (identity == 'd' && key.primary) || (identity == 'i' && key.identity);
        self.keys.iter().filter(|key| key.immediate).find(chosen).map(|key| key.columns.as_slice())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    Names,
    /// Also the partitions that a pattern matches. Otherwise a partition comes with its root, and is left out with it.
    NamesWithPartitions,
    ColumnsAndKeys,
}

#[derive(Deserialize)]
struct Candidate {
    oid: u32,
    schema: String,
    name: String,
    named: bool,
}

const CANDIDATES: &str = "
    SELECT * FROM (
        SELECT c.oid::bigint, nspname AS schema, relname AS name, relkind IN ('r', 'p') AS is_table,
            relispartition AS is_partition,
            (nspname::text, relname::text) IN (SELECT * FROM unnest($1, $2)) AS named
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relpersistence <> 't'
    ) relation WHERE named OR (is_table AND $3 AND (NOT is_partition OR $4))";

/// The relations that `tables` name or match, and those in `members`, in the order of their names.
pub(crate) async fn relations(
    db: &Database,
    tables: &[Table],
    members: impl IntoIterator<Item = u32>,
    detail: Detail,
) -> Result<Vec<Relation>, Problem> {
    let mut wanted: HashSet<u32> = members.into_iter().collect();
    let (schemas, names): (Vec<_>, Vec<_>) = tables.iter().filter_map(Table::exact).map(|t| (t.schema, t.name)).unzip();
    let patterns = Vec::from_iter(tables.iter().filter(|entry| !entry.name.is_exact()));
    let (any_pattern, partitions) = (!patterns.is_empty(), detail == Detail::NamesWithPartitions);
    let parameters = [
        (&schemas as _, Type::TEXT_ARRAY),
        (&names as _, Type::TEXT_ARRAY),
        (&any_pattern as _, Type::BOOL),
        (&partitions as _, Type::BOOL),
    ];
    for Candidate { oid, schema, name, named } in db.select(CANDIDATES, &parameters).await? {
        let name = TableName::new(schema, name);
        if named || patterns.iter().any(|entry| entry.matches(&name)) {
            wanted.insert(oid);
        }
    }

    let (wanted, detailed) = (Vec::from_iter(wanted), detail == Detail::ColumnsAndKeys);
    let parameters = [(&wanted as _, Type::OID_ARRAY), (&detailed as _, Type::BOOL)];
    let rows: Vec<Relation> = db.select(include_str!("relations.sql"), &parameters).await?;
    let (mut roots, partitions): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row.oid == row.root);
    let positions: HashMap<_, _> = roots.iter().enumerate().map(|(position, root)| (root.oid, position)).collect();
    for partition in partitions {
        if let Some(&position) = positions.get(&partition.root) {
            roots[position].partitions.push(partition);
        }
    }
    Ok(roots)
}
