use tailrace_events::{
    TablePlan, Value,
    pgoutput::{Relation, Transaction},
};
use tailrace_postgres::Client;
use tailrace_spec::{Table, runtime::WorkerConfig};

use super::RowChange;
use crate::{
    checkpoint::FormerKey,
    fault::Fault,
    planner::{Planner, PrimaryKey},
    position::{Position, digest},
};

/// A table in one shape, ready to encode.
pub struct Planned {
    pub plan: TablePlan,
    pub relation: Relation,
    /// Its entry in the spec.
    pub entry: Table,
    /// Marks its records; see [`crate::position::Stamp::new`].
    pub origin: u32,
    /// The same table under the primary keys that it had before, oldest first.
    pub former: Vec<(FormerKey, Planned)>,
}

impl Planned {
    pub async fn new(
        planner: &mut Planner,
        sql: &Client,
        config: &WorkerConfig,
        entry: &Table,
        relation: Relation,
        key: PrimaryKey<'_>,
    ) -> Result<Self, Fault> {
        let plan = planner.plan(sql, entry, &relation, key).await?;
        let origin = digest(&format!("{} {}", config.owner, relation.name));
        Ok(Self { plan, relation, entry: entry.clone(), origin, former: Vec::new() })
    }

    /// Any topic may hold other tables' and pipelines' records. An unmarked one counts on the table's own topic.
    pub fn wrote(&self, stamp: Option<(Position, u32)>) -> bool {
        stamp.map_or(self.entry.topic.is_none(), |(_, origin)| origin == self.origin)
    }

    /// The table under the key that `row` had. Transaction ids order all but the transactions that overlap the
    /// migration, and in those a null or missing column shows that the new key was not in force yet.
    #[inline]
    pub fn as_of(&mut self, transaction: &Transaction, row: &RowChange) -> &mut Self {
        let is_null = |&at: &usize| [&row.old, &row.new].iter().any(|values| values.get(at) == Some(&Value::Null));
        let held = self.former.iter().enumerate().position(|(at, (key, _))| {
            let next = self.former.get(at + 1).map_or(&self.plan, |(_, next)| &next.plan).key_columns();
            let earlier = key.replaced_by.is_none_or(|xid| transaction.xid.wrapping_sub(xid).cast_signed() < 0);
            transaction.commit_lsn < key.until && (earlier || next.is_empty() || next.iter().any(is_null))
        });
        match held {
            Some(at) => &mut self.former[at].1,
            None => self,
        }
    }
}
