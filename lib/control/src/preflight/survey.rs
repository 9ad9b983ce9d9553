use std::collections::{BTreeSet, HashMap};

use tailrace_spec::{Operation, Partitions, Table};

use super::{Captured, Rules, Selection};
use crate::{
    Database, Problem, Server,
    catalog::{self, Detail, FilterCheck, Published, Shape},
};

/// All that there is to know about a publication and its tables: what is declared, and what the catalog holds.
pub(crate) struct Survey<'a> {
    pub server: Server,
    pub operations: BTreeSet<Operation>,
    pub partitions: Partitions,
    pub selection: Selection<'a>,
    pub published: Option<Published>,
    /// The database's other publications, read only if a replica identity is declared, since that affects them too.
    pub neighbours: Vec<Published>,
    pub filters: HashMap<u32, FilterCheck>,
}

impl<'a> Survey<'a> {
    pub async fn take(
        db: &Database,
        publication: &str,
        tables: &'a [Table],
        operations: &[Operation],
        partitions: Partitions,
    ) -> Result<Self, Problem> {
        let server = db.server().await?;
        super::server::check(&server)?;
        let sets_identity = tables.iter().any(|entry| entry.replica_identity.is_some());
        let (published, neighbours) = catalog::publications(db, &server, publication, sets_identity).await?;
        let members = Vec::from_iter(published.iter().flat_map(|published| published.members.keys().copied()));
        let selection = Selection::new(tables, catalog::relations(db, tables, members, Detail::ColumnsAndKeys).await?);
        let filtered = Vec::from_iter(selection.captured.iter().filter_map(|Captured { table, entry }| {
            Some((table, entry.r#where.as_deref()?, published.as_ref().and_then(|it| it.shape_of(table))))
        }));
        let filters = catalog::check_filters(db, &filtered).await?;
        let operations = operations.iter().copied().collect();
        Ok(Self { server, operations, partitions, selection, published, neighbours, filters })
    }

    /// The rules of the publication that the spec declares. One made before PostgreSQL 18 keeps leaving generated
    /// columns out, since changing that would be a gap.
    pub fn declared_rules(&self) -> Rules {
        let generated = self.published.as_ref().map_or(self.server.version >= 18, |published| published.generated);
        Rules::new(&self.server, &self.operations, generated)
    }

    pub fn rules_of(&self, published: &Published) -> Rules {
        Rules::new(&self.server, &published.operations, published.generated)
    }

    pub fn has_declared_columns(captured: &Captured, shape: &Shape) -> bool {
        BTreeSet::from_iter(&captured.entry.columns) == BTreeSet::from_iter(&shape.columns)
    }

    pub fn has_declared_filter(&self, captured: &Captured, shape: &Shape) -> bool {
        match self.filters.get(&captured.table.oid) {
            Some(check) => *check == FilterCheck::SameAsPublished,
            None => shape.filter.is_none(),
        }
    }
}
