//! Everything that a worker has to remember. It commits with the events that it covers.

mod log;
mod table;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
pub use log::{CheckpointReader, Journal};
use serde::{Deserialize, Serialize};
pub use table::{Backfill, FormerKey, Membership, Shape, Step, TableRecord};
use tailrace_events::pgoutput::Transaction;
use tailrace_spec::{
    Operation, Owner,
    runtime::{Lsn, RequestOutcome},
};

use crate::position::Position;

const REMEMBERED_REQUESTS: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub head: Head,
    tables: BTreeMap<u32, TableRecord>,
    /// The tables that differ from the log's last base record.
    changed: BTreeSet<u32>,
}

/// The part that every commit writes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Head {
    pub owner: Owner,
    pub server: ServerRecord,
    pub slot: SlotRecord,
    pub publication: PublicationRecord,
    /// The last change that was dealt with.
    pub position: Position,
    /// Every transaction that committed before this is dealt with, and the slot may move up to it.
    pub confirmed: Lsn,
    /// Where the stream began, or went on after a gap.
    pub origin: Lsn,
    /// The last transaction since `origin` that held a row change.
    pub last_transaction: Option<Commit>,
    /// The last `source.lsn` that an event had.
    pub source_lsn: u64,
    pub as_of: Timestamp,
    pub requests: Vec<RequestOutcome>,
    pub end: Option<End>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ServerRecord {
    pub address: String,
    pub system_id: String,
    pub timeline: u32,
    pub started_at: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SlotRecord {
    pub name: String,
    pub created_at: Option<Lsn>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PublicationRecord {
    pub oid: u32,
    /// The `xmin` of its catalog row, which shows an edit even after it was undone.
    pub version: u32,
    pub owner: u32,
    /// What the spec asked for when `version` was recorded.
    pub operations: Vec<Operation>,
    pub by_leaf: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Commit {
    pub lsn: Lsn,
    pub xid: u32,
    pub time_us: i64,
}

impl From<Transaction> for Commit {
    fn from(transaction: Transaction) -> Self {
        Self { lsn: transaction.commit_lsn, xid: transaction.xid, time_us: transaction.time_us }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum End {
    Drained,
    Completed,
}

impl Head {
    pub fn new(owner: Owner) -> Self {
        Self {
            owner,
            server: ServerRecord::default(),
            slot: SlotRecord::default(),
            publication: PublicationRecord::default(),
            position: Position::default(),
            confirmed: Lsn(0),
            origin: Lsn(0),
            last_transaction: None,
            source_lsn: 0,
            as_of: Timestamp::now(),
            requests: Vec::new(),
            end: None,
        }
    }

    /// Begins a new stretch of the stream. The epoch is a clock, so it rises even past a checkpoint that vanished.
    pub fn start_at(&mut self, origin: Lsn) {
        let epoch = (self.position.epoch + 1).max(Timestamp::now().as_second() as u32);
        self.position = Position { epoch, ..Position::default() };
        (self.confirmed, self.origin, self.last_transaction) = (origin, origin, None);
    }

    pub fn has_done(&self, id: &str) -> bool {
        self.requests.iter().any(|done| done.id == id)
    }

    pub fn finish_request(&mut self, id: &str, refused: Option<String>) {
        self.requests.push(RequestOutcome { id: id.into(), refused });
        self.requests.drain(..self.requests.len().saturating_sub(REMEMBERED_REQUESTS));
    }
}

impl Checkpoint {
    pub fn new(head: Head) -> Self {
        Self { head, tables: BTreeMap::new(), changed: BTreeSet::new() }
    }

    /// By oid.
    pub fn tables(&self) -> &BTreeMap<u32, TableRecord> {
        &self.tables
    }

    pub fn table_mut(&mut self, oid: u32) -> Option<&mut TableRecord> {
        self.tables.get_mut(&oid).inspect(|_| _ = self.changed.insert(oid))
    }

    pub fn backfill(&self, oid: u32) -> Option<&Backfill> {
        self.tables.get(&oid)?.backfill.as_ref()
    }

    pub fn backfill_mut(&mut self, oid: u32) -> Option<&mut Backfill> {
        self.table_mut(oid)?.backfill.as_mut()
    }

    pub fn set_tables(&mut self, tables: BTreeMap<u32, TableRecord>) {
        let differs = |oid: &&u32| self.tables.get(oid) != tables.get(oid);
        self.changed.extend(self.tables.keys().chain(tables.keys()).filter(differs));
        self.tables = tables;
    }
}
