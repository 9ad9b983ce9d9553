//! The rules that need a parser, or compare entries with each other at a cost that the API server does not allow.

use std::{
    collections::{BTreeSet, HashSet},
    thread,
};

use super::{FieldPath, InvalidSpec, Violation};
use crate::{PipelineSpec, PublicationSpec, SlotSpec, Table, limits, row_filter};

impl PipelineSpec {
    pub fn validate(&self) -> Result<(), InvalidSpec> {
        let spec = FieldPath::default().field("spec");
        let mut found = tables(&spec, &self.tables);
        let name = self.publication.as_ref().and_then(|publication| publication.name.as_deref());
        found.extend(name.and_then(|name| identifier(&spec.field("publication").field("name"), name)));
        verdict(found)
    }
}

impl PublicationSpec {
    pub fn validate(&self) -> Result<(), InvalidSpec> {
        let spec = FieldPath::default().field("spec");
        let mut found = tables(&spec, &self.tables);
        found.extend(self.name.as_deref().and_then(|name| identifier(&spec.field("name"), name)));
        verdict(found)
    }
}

impl SlotSpec {
    pub fn validate(&self) -> Result<(), InvalidSpec> {
        let path = FieldPath::default().field("spec").field("heartbeat").field("table");
        let names = self.heartbeat.iter().flat_map(|heartbeat| [&heartbeat.table.schema, &heartbeat.table.name]);
        verdict(names.filter_map(|name| identifier(&path, name)).collect())
    }
}

fn verdict(found: Vec<Violation>) -> Result<(), InvalidSpec> {
    if found.is_empty() { Ok(()) } else { Err(InvalidSpec(found)) }
}

fn tables(spec: &FieldPath, tables: &[Table]) -> Vec<Violation> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for (index, table) in tables.iter().enumerate() {
        let path = spec.field("tables").index(index);
        if !seen.insert(&table.name) {
            found.push(path.field("name").violation(format!("{} is listed twice; merge the entries", table.name)));
        }
        if let Some(exact) = table.exact() {
            found.extend([exact.schema, exact.name].iter().filter_map(|part| identifier(&path.field("name"), part)));
            if !table.except.is_empty() {
                found.push(path.field("except").violation("applies only where name is a pattern"));
            }
        }
        if let Some(Err(cause)) = table.r#where.as_deref().map(row_filter::check) {
            found.push(path.field("where").violation(cause.to_string()));
        }
        for (field, expression) in [("filter", &table.filter), ("route", &table.route)] {
            if let Some(cause) = expression.as_deref().and_then(cel_error) {
                found.push(path.field(field).violation(format!("is not valid CEL: {cause}")));
            }
        }
        columns(&path, table, &mut found);
    }
    found
}

/// The parser takes much stack for each level, and one tenant's expression must not bring the operator down.
fn cel_error(expression: &str) -> Option<String> {
    let parse = || {
        let parser = cel::Env::stdlib().parser().max_recursion_depth(limits::EXPRESSION_DEPTH);
        let errors = parser.parse(expression).err()?.errors;
        Some(errors.first().map(|error| format!("column {}: {}", error.pos.1, error.msg)).unwrap_or_default())
    };
    thread::scope(|scope| match thread::Builder::new().stack_size(32 << 20).spawn_scoped(scope, parse) {
        Ok(parsing) => parsing.join().unwrap_or_else(|_| Some("it cannot be parsed".into())),
        Err(error) => Some(format!("no thread to parse it on: {error}")),
    })
}

fn columns(path: &FieldPath, table: &Table, found: &mut Vec<Violation>) {
    let published: BTreeSet<_> = table.columns.iter().collect();
    let required_masks = table.mask.iter().filter(|(_, mask)| !mask.optional).map(|(column, _)| column);
    // Each list, and whether it names columns that the worker has to receive.
    let lists: [(&str, Vec<&String>, bool); 6] = [
        ("columns", table.columns.iter().collect(), false),
        ("key", table.key.iter().collect(), true),
        ("excludeColumns", table.exclude_columns.iter().collect(), true),
        ("mask", required_masks.collect(), true),
        ("rename", table.rename.keys().collect(), true),
        ("rename", table.rename.values().collect(), false),
    ];
    for (field, names, needed) in lists {
        let (path, mut seen) = (path.field(field), BTreeSet::new());
        for name in names {
            found.extend(identifier(&path, name));
            if !seen.insert(name) {
                found.push(path.violation(format!("has {name:?} twice")));
            } else if needed && !published.is_empty() && !published.contains(name) {
                found.push(path.violation(format!("names {name:?}, which is not in columns")));
            }
        }
    }
}

/// PostgreSQL would cut a longer name short without an error. A schema counts characters, not bytes.
fn identifier(path: &FieldPath, name: &str) -> Option<Violation> {
    (name.is_empty() || name.len() > limits::IDENTIFIER || name.contains('\0'))
        .then(|| path.violation(format!("{name:?} is not a name of 1 to {} bytes", limits::IDENTIFIER)))
}
