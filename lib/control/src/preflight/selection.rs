use std::collections::{HashMap, HashSet};

use tailrace_spec::{ReplicaIdentity, Table, TableName};

use crate::{
    Problem, Reason,
    catalog::{Relation, Shape, filter_columns},
};

/// The spec's `tables`, resolved against the catalog.
#[derive(Default)]
pub(crate) struct Selection<'a> {
    pub captured: Vec<Captured<'a>>,
    /// Relations that were read along, such as members of the publication that no entry matches.
    pub others: Vec<Relation>,
    /// A table that is declared by name is not there, so one of `others` may be it under a new name.
    pub any_missing: bool,
    pub problems: Vec<Problem>,
    pub warnings: Vec<String>,
}

pub(crate) struct Captured<'a> {
    pub table: Relation,
    pub entry: &'a Table,
}

impl Captured<'_> {
    pub fn declared_shape(&self) -> Shape {
        let filter = self.entry.r#where.clone();
        let filter_columns = filter.iter().flat_map(|filter| filter_columns(filter, &self.table)).collect();
        Shape { columns: self.entry.columns.clone(), filter, filter_columns }
    }

    /// The `relreplident` that the table or one of its partitions has once the spec is applied.
    pub fn identity_of(&self, relation: &Relation) -> char {
        match self.entry.replica_identity {
            Some(ReplicaIdentity::Full) => 'f',
            Some(ReplicaIdentity::Default) => 'd',
            None => relation.identity,
        }
    }

    /// The table and partitions whose replica identity is not yet the declared one.
    pub fn identity_changes(&self) -> impl Iterator<Item = &Relation> {
        self.table.tree().filter(|relation| self.identity_of(relation) != relation.identity)
    }
}

impl<'a> Selection<'a> {
    pub fn new(tables: &'a [Table], relations: Vec<Relation>) -> Self {
        let mut selection = Self::default();
        let mut named: HashMap<TableName, &Table> = tables.iter().filter_map(|t| Some((t.exact()?, t))).collect();
        let patterns = Vec::from_iter(tables.iter().filter(|entry| !entry.name.is_exact()));
        let mut unused = patterns.clone();
        for table in relations {
            let name = table.table_name();
            unused.retain(|entry| !entry.matches(&name));
            let pattern = || patterns.iter().copied().find(|entry| table.ancestors.is_empty() && entry.matches(&name));
            let Some(entry) = named.remove(&name).or_else(pattern) else {
                selection.others.push(table);
                continue;
            };
            match unpublishable(&table) {
                None => selection.captured.push(Captured { table, entry }),
                Some(what) if entry.name.is_exact() => {
                    selection.problems.push(Problem::new(Reason::TableUnsupported, format!("{name} is {what}")));
                }
                Some(what) => selection.warnings.push(format!("{name} is left out, since it is {what}")),
            }
        }

        for name in tables.iter().filter_map(Table::exact).filter(|name| named.contains_key(name)) {
            let message = format!(
                "Table {name} does not exist. Create it, or correct its name in `tables`; a name with capitals needs \
                 double quotes."
            );
            selection.problems.push(Problem::new(Reason::TableMissing, message));
            selection.any_missing = true;
        }
        selection.warnings.extend(unused.iter().map(|entry| format!("No table matches {} yet.", entry.name)));
        selection.refuse_partitions_of_captured_tables();
        selection
    }

    fn refuse_partitions_of_captured_tables(&mut self) {
        let oids: HashSet<_> = self.captured.iter().map(|captured| captured.table.oid).collect();
        for twice in self.captured.extract_if(.., |it| it.table.ancestors.iter().any(|oid| oids.contains(oid))) {
            let name = twice.table.table_name();
            let message = format!("{name} is a partition of a table that is captured too. Remove it from `tables`.");
            self.problems.push(Problem::new(Reason::TableUnsupported, message));
        }
    }
}

fn unpublishable(relation: &Relation) -> Option<&'static str> {
    match relation.kind {
        'r' | 'p' if relation.logged => None,
        'r' | 'p' => Some("unlogged, so its changes are not in the WAL. Run ALTER TABLE ... SET LOGGED to capture it."),
        'v' | 'm' => Some("a view, which has no changes of its own. Capture the tables under it."),
        'f' => Some("a foreign table. Capture it in the database that holds its rows."),
        _ => Some("not a table. Remove it from `tables`."),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::fixtures::{entries, table};

    #[test]
    fn names_win_over_patterns_and_what_cannot_be_published_is_named() {
        let tables = entries(
            r#"[{"name": "*", "except": ["tmp_*"]}, {"name": "b", "columns": ["id"]},
            {"name": "seen"}, {"name": "gone"}, {"name": "part"}, {"name": "later.*"}]"#,
        );
        let relations = vec![
            table(1, "a"),
            table(2, "b"),
            table(3, "tmp_1"),
            Relation { kind: 'v', ..table(4, "seen") },
            Relation { logged: false, ..table(5, "fast") },
            Relation { ancestors: vec![1], ..table(6, "part") },
        ];
        let selection = Selection::new(&tables, relations);
        let captured = selection.captured.iter().map(|it| (it.table.oid, it.entry.columns.len()));
        assert_eq!(Vec::from_iter(captured), [(1, 0), (2, 1)]);
        assert_eq!(Vec::from_iter(selection.others.iter().map(|other| other.oid)), [3]);
        let reasons = Vec::from_iter(selection.problems.iter().map(|problem| problem.reason));
        assert_eq!(reasons, [Reason::TableUnsupported, Reason::TableMissing, Reason::TableUnsupported]);
        assert!(selection.warnings[0].starts_with("public.fast is left out"));
        assert_eq!(selection.warnings[1], "No table matches later.* yet.");
    }
}
