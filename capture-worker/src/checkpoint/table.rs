use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tailrace_spec::{TableName, runtime::Lsn};

use crate::position::Position;

/// A captured table, as it was last seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TableRecord {
    pub name: TableName,
    /// The name that the spec matches: its own, or that of the partitioned table that it belongs to.
    pub declared_as: TableName,
    pub membership: Membership,
    /// A digest of the row filter and column list that the spec had when `membership` was recorded.
    pub published: u32,
    /// A digest of everything else in the spec that shapes the table's records.
    pub output: u32,
    pub shape: Shape,
    /// The number and name of each masked or excluded column, so that a rename cannot expose it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub protected: Vec<(i16, String)>,
    /// The primary keys that changes still to be decoded may have been made under, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub former_keys: Vec<FormerKey>,
    /// Set once the table is gone. The record stays until the stream is past this, for rows still to be decoded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dropped_by: Option<Lsn>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backfill: Option<Backfill>,
}

/// Under `REPLICA IDENTITY FULL` the WAL does not say which columns were the key, so it has to be remembered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FormerKey {
    /// Empty if the table had none.
    pub columns: Vec<String>,
    /// The transaction that made the next one, if there is one.
    pub replaced_by: Option<u32>,
    /// A position past that change.
    pub until: Lsn,
}

/// The catalog rows that put a table in the publication. Leaving and joining again gives other oids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Membership {
    /// Its own row in `pg_publication_rel`, or zero.
    pub entry: u32,
    /// The row that covers it through its schema or a partitioned table, or zero.
    pub via: u32,
}

/// Enough of a table's definition to tell DDL that changed rows from DDL that did not.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Shape {
    /// The primary key's columns, in order.
    pub primary_key: Vec<String>,
    /// The numbers of the columns that identify a row.
    pub identity: Vec<i16>,
    /// A digest of their names, which are part of each record's key.
    pub identity_names: u32,
    pub partitioned: bool,
    pub columns: u16,
    pub last_column: i16,
    /// The last column that was added with a default and no rewrite.
    pub last_defaulted: i16,
    /// A digest of the columns' types.
    pub types: u32,
    /// A digest that changes with any DDL on a column.
    pub definitions: u32,
    /// The oid and file of the table, or of each partition, by oid.
    pub files: Vec<(u32, u32)>,
    /// For each partition, a digest that changes when it is detached and attached again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<(u32, u32)>,
    /// The oid and a digest of each enum label that a column can hold, by oid.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<(u32, u32)>,
}

/// A read of a table that is under way or waits for its turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Backfill {
    /// Rises each time that the read has to start again.
    pub round: u32,
    /// An SQL condition on the rows to read.
    pub filter: Option<String>,
    /// Only users' conditions asked for it, so it is given up if they fail.
    #[serde(default)]
    pub optional: bool,
    /// Whether to delete, afterwards, the keys that the topic has and the read did not restate.
    pub sweep: bool,
    /// Nothing of the table is in its topic yet, so a keyless read needs no truncate before it.
    pub pristine: bool,
    /// Every row that exists has a record after this position by the time that the read ends.
    pub began: Position,
    pub step: Step,
    pub rows: u64,
    /// Digests of the keys of an outbox's rows that the stream has sent meanwhile.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub sent: BTreeSet<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Step {
    #[default]
    Start,
    /// The half-open ranges of tuple slots that are left, out of `0..end`.
    Pages {
        left: Vec<(u64, u64)>,
        end: u64,
    },
    /// The last key that was read.
    Keys {
        after: Option<Vec<String>>,
    },
    Sweep,
}

impl TableRecord {
    /// Asks for a read. One that is under way starts again, and covers both.
    pub fn request(&mut self, filter: Option<String>, sweep: bool) {
        let Some(earlier) = self.backfill.take() else {
            self.backfill = Some(Backfill { filter, sweep, ..Backfill::default() });
            return;
        };
        self.backfill = Some(Backfill {
            round: earlier.round + 1,
            filter: earlier.filter.zip(filter).map(|(a, b)| if a == b { a } else { format!("({a}\n) OR ({b}\n)") }),
            sweep: sweep || earlier.sweep,
            ..Backfill::default()
        });
    }

    /// Asks for the rows that meet a user's condition.
    pub fn request_where(&mut self, condition: &str) {
        let optional = self.backfill.as_ref().is_none_or(|earlier| earlier.optional);
        self.request(Some(condition.into()), false);
        self.backfill.iter_mut().for_each(|backfill| backfill.optional = optional);
    }

    /// Starts a read by pages again, once addresses have changed or moves of rows were missed.
    pub fn forget_pages(&mut self) {
        if let Some(backfill) = self.backfill.as_mut().filter(|backfill| matches!(backfill.step, Step::Pages { .. })) {
            (backfill.round, backfill.step) = (backfill.round + 1, Step::Start);
        }
    }

    pub fn is_live(&self) -> bool {
        self.dropped_by.is_none()
    }
}

impl Shape {
    pub fn file_of(&self, leaf: u32) -> Option<u32> {
        lookup(&self.files, leaf)
    }

    pub fn new_leaves(&self, earlier: &Self) -> impl Iterator<Item = u32> {
        self.files.iter().map(|(leaf, _)| *leaf).filter(|leaf| earlier.file_of(*leaf).is_none())
    }

    /// Whether the primary key is on other columns, and not only under other names.
    pub fn moves_the_key_of(&self, earlier: &Self) -> bool {
        self.primary_key != earlier.primary_key && self.identity != earlier.identity
    }

    pub fn was_attached_again(&self, earlier: &Self) -> bool {
        any_differs(&self.links, &earlier.links)
    }

    pub fn renames_a_label_of(&self, earlier: &Self) -> bool {
        any_differs(&self.labels, &earlier.labels)
    }

    /// Whether each file of `earlier` is still in place, so that a tuple's address still means what it meant.
    pub fn keeps_files_of(&self, earlier: &Self) -> bool {
        earlier.files.iter().all(|&(leaf, file)| self.file_of(leaf) == Some(file))
    }
}

fn lookup(pairs: &[(u32, u32)], oid: u32) -> Option<u32> {
    pairs.binary_search_by_key(&oid, |(oid, _)| *oid).ok().map(|at| pairs[at].1)
}

/// Whether an oid that both have has two values.
fn any_differs(now: &[(u32, u32)], earlier: &[(u32, u32)]) -> bool {
    earlier.iter().any(|&(oid, then)| lookup(now, oid).is_some_and(|value| value != then))
}
