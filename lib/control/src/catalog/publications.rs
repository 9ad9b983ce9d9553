use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use tailrace_spec::Operation;
use tokio_postgres::types::Type;

use super::{Relation, Server};
use crate::{Database, Problem};

/// A publication as it is.
#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Published {
    pub name: String,
    pub comment: Option<String>,
    pub operations: BTreeSet<Operation>,
    pub via_root: bool,
    /// It publishes stored generated columns, as PostgreSQL 18 can.
    pub generated: bool,
    pub all_tables: bool,
    pub schemas: Vec<String>,
    pub members: BTreeMap<u32, Shape>,
}

/// The part of a table that is published.
#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Shape {
    /// Empty means all.
    pub columns: Vec<String>,
    pub filter: Option<String>,
    pub filter_columns: Vec<String>,
}

static WHOLE: Shape = Shape { columns: Vec::new(), filter: None, filter_columns: Vec::new() };

impl Published {
    /// How it publishes a relation, by name or through a schema or a partitioned table.
    pub fn shape_of(&self, relation: &Relation) -> Option<&Shape> {
        if self.all_tables || self.schemas.contains(&relation.schema) {
            return Some(&WHOLE);
        }
        relation.ancestors.iter().rev().chain([&relation.oid]).find_map(|oid| self.members.get(oid))
    }
}

/// The publication called `name`, and with `all` the database's others too.
pub(crate) async fn publications(
    db: &Database,
    server: &Server,
    name: &str,
    all: bool,
) -> Result<(Option<Published>, Vec<Published>), Problem> {
    let (columns, filter, schemas) = match server.version {
        ..15 => ("NULL::int2[]", "NULL::pg_node_tree", "'{}'::text[]"),
        _ => (
            "prattrs::int2[]",
            "prqual",
            "ARRAY(SELECT nspname FROM pg_publication_namespace JOIN pg_namespace n ON n.oid = pnnspid
                WHERE pnpubid = p.oid)",
        ),
    };
    let query = format!(
        r"SELECT pubname AS name, obj_description(p.oid, 'pg_publication') AS comment, pubviaroot AS via_root,
            array_remove(ARRAY[CASE WHEN pubinsert THEN 'Insert' END, CASE WHEN pubupdate THEN 'Update' END,
                CASE WHEN pubdelete THEN 'Delete' END, CASE WHEN pubtruncate THEN 'Truncate' END], NULL) AS operations,
            (to_jsonb(p) ->> 'pubgencols' = 's') IS TRUE AS generated, puballtables AS all_tables, {schemas} AS schemas,
            (SELECT coalesce(json_object_agg(prrelid::bigint, json_build_object(
                'columns', ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = prrelid AND attnum = ANY ({columns})),
                'filter', pg_get_expr({filter}, prrelid),
                'filter_columns', ARRAY(
                    SELECT DISTINCT attname FROM regexp_matches({filter}::text, ':varattno (\d+)', 'g') used
                    JOIN pg_attribute ON attrelid = prrelid AND attnum = used[1]::int2)
            )), '{{}}') FROM pg_publication_rel WHERE prpubid = p.oid) AS members
        FROM pg_publication p WHERE pubname::text = $1 OR $2"
    );
    let found: Vec<Published> = db.select(&query, &[(&name, Type::TEXT), (&all, Type::BOOL)]).await?;
    let (mut named, others): (Vec<_>, Vec<_>) = found.into_iter().partition(|found| found.name == name);
    Ok((named.pop(), others))
}
