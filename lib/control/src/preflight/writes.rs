//! When a publication makes UPDATE and DELETE fail. PostgreSQL accepts such DDL, and objects only when a row is
//! written (`CheckCmdReplicaIdentity`), judging each partition by its own replica identity.

use std::collections::BTreeSet;

use tailrace_spec::Operation;

use crate::{
    Server,
    catalog::{Column, Relation, Shape},
};

/// What matters here about a publication as a whole.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rules {
    needs_identity: bool,
    checks_generated: bool,
    publishes_generated: bool,
}

impl Rules {
    pub fn new(server: &Server, operations: &BTreeSet<Operation>, publishes_generated: bool) -> Self {
        let needs_identity = operations.contains(&Operation::Update) || operations.contains(&Operation::Delete);
        Self { needs_identity, checks_generated: server.version >= 18, publishes_generated }
    }

    pub fn publishes(self, column: &Column, shape: &Shape) -> bool {
        match shape.columns.as_slice() {
            [] => column.generated.is_empty() || (column.generated == "s" && self.publishes_generated),
            listed => listed.contains(&column.name),
        }
    }
}

/// Why writes to `leaf` would fail under this replica identity, and the fix. `columns` are those of its root.
pub(crate) fn hazard(
    leaf: &Relation,
    columns: &[Column],
    identity: char,
    shape: &Shape,
    rules: Rules,
) -> Option<String> {
    if !rules.needs_identity {
        return None;
    }
    let unpublished = |column: &&Column| !rules.publishes(column, shape);
    let generated = |column: &Column| {
        rules.checks_generated.then(|| {
            format!(
                "its replica identity includes the generated column {}, which cannot be published. Give it a replica \
                 identity without that column.",
                column.name
            )
        })
    };
    if identity == 'f' {
        if !shape.columns.is_empty() {
            let why =
                "a column list cannot be used with replica identity Full. Use excludeColumns in place of columns.";
            return Some(why.into());
        }
        return columns.iter().find(unpublished).and_then(generated);
    }

    let Some(key) = leaf.identity_key(identity) else {
        let lack = match (identity, leaf.primary_key()) {
            ('d', None) => "it has no primary key. Add one",
            ('d', Some(_)) => "its primary key is deferrable, and so no replica identity. Make it immediate",
            _ => "it has no replica identity. Set one with ALTER TABLE",
        };
        return Some(format!("{lack}, or set replicaIdentity: Full on its entry in `tables`."));
    };
    if let Some(column) = shape.filter_columns.iter().find(|column| !key.contains(column)) {
        return Some(format!(
            "its row filter uses {column}, which is outside the replica identity ({}). Set replicaIdentity: Full, or \
             use `filter` in place of `where`.",
            key.join(", ")
        ));
    }
    let left_out = columns.iter().filter(unpublished).find(|column| key.contains(&column.name))?;
    if shape.columns.is_empty() {
        return generated(left_out);
    }
    Some(format!(
        "its column list leaves out {}, which is in the replica identity. Add it to `columns`.",
        left_out.name
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::fixtures::{keyless, server, table};

    #[test]
    fn finds_every_way_to_break_writes() {
        let names = |names: &[&str]| Vec::from_iter(names.iter().map(|name| name.to_string()));
        let listing = |columns| Shape { columns: names(columns), ..Shape::default() };
        let filtering = |columns| Shape { filter_columns: names(columns), ..Shape::default() };
        let generating = |position: usize, how: &str| {
            let mut table = table(1, "t");
            table.columns[position].generated = how.into();
            table
        };
        let mut deferrable = table(1, "t");
        deferrable.keys[0].immediate = false;
        let whole = Shape::default;
        let cases = [
            (table(1, "t"), 'd', whole(), None),
            (keyless(1, "t"), 'f', whole(), None),
            (keyless(1, "t"), 'd', whole(), Some("no primary key")),
            (deferrable, 'd', whole(), Some("deferrable")),
            (table(1, "t"), 'n', whole(), Some("no replica identity")),
            (table(1, "t"), 'i', whole(), Some("no replica identity")),
            (table(1, "t"), 'd', filtering(&["id"]), None),
            (table(1, "t"), 'd', filtering(&["v"]), Some("row filter uses v")),
            (table(1, "t"), 'f', filtering(&["v"]), None),
            (table(1, "t"), 'd', listing(&["id"]), None),
            (table(1, "t"), 'd', listing(&["v"]), Some("leaves out id")),
            (table(1, "t"), 'f', listing(&["id", "v"]), Some("column list cannot")),
            (generating(0, "s"), 'd', whole(), None),
            (generating(1, "v"), 'd', whole(), None),
            (generating(1, "v"), 'f', whole(), Some("generated column v")),
        ];
        for (table, identity, shape, expected) in cases {
            let judge = |operations: &[Operation]| {
                let rules = Rules::new(&server(), &operations.iter().copied().collect(), true);
                hazard(&table, &table.columns, identity, &shape, rules)
            };
            match (judge(&Operation::all()), expected) {
                (Some(found), Some(expected)) => assert!(found.contains(expected), "{found}"),
                (found, expected) => assert_eq!(found.as_deref(), expected),
            }
            assert_eq!(judge(&[Operation::Insert, Operation::Truncate]), None);
        }
    }
}
