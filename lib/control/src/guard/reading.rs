use std::time::Duration;

use jiff::Timestamp;
use tailrace_spec::runtime::Lsn;

use super::{Failover, Policy};

/// What the guard knows of one slot.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// The slot's name in PostgreSQL.
    pub name: String,
    pub policy: Policy,
    pub at: Timestamp,
    pub finding: Finding,
}

impl Reading {
    pub fn slot(&self) -> Option<&SlotMeasure> {
        match &self.finding {
            Finding::Measured(measure) => Some(measure),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    /// The first survey is under way.
    Pending,
    /// Names the database and the error.
    Unreachable(String),
    Missing,
    /// The guard dropped the slot.
    Dropped(Enforcement),
    Measured(Box<SlotMeasure>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Enforcement {
    pub at: Timestamp,
    pub cap: u64,
    pub retained_bytes: u64,
    /// The consumer never confirmed the changes from here on.
    pub confirmed_lsn: Option<Lsn>,
    pub open_transaction: Option<OpenTransaction>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SlotMeasure {
    pub restart_lsn: Option<Lsn>,
    pub confirmed_lsn: Option<Lsn>,
    /// WAL that the server keeps for this slot.
    pub retained_bytes: u64,
    /// WAL that the consumer has not confirmed.
    pub lag_bytes: u64,
    /// The age of the oldest WAL that the consumer has not confirmed.
    pub lag_time: Duration,
    /// That WAL is older than the guard's memory, so `lag_time` is a lower bound.
    pub lag_predates_guard: bool,
    pub active: bool,
    /// A lower bound before PostgreSQL 17, and zero while active.
    pub inactive_for: Duration,
    /// Transactions since the oldest one whose catalog rows the slot keeps from vacuum.
    pub xmin_age: Option<u64>,
    pub wal_status: Option<String>,
    pub invalidation_reason: Option<String>,
    /// When the first limit strikes, the cap or the server's, if retention keeps growing as it does now.
    pub time_to_cap: Option<Duration>,
    /// The most WAL that the server wrote in one minute of the last day.
    pub peak_minute_bytes: u64,
    /// Set when a transaction, and not the consumer, is what keeps the WAL.
    pub open_transaction: Option<OpenTransaction>,
    /// `max_slot_wal_keep_size`.
    pub server_cap: Option<u64>,
    /// `idle_replication_slot_timeout`.
    pub server_idle_timeout: Option<Duration>,
    /// Why the guard could not drop the slot, and the remedy.
    pub unenforceable: Option<String>,
    /// Why `setServerCap` has no effect.
    pub server_cap_error: Option<String>,
    pub heartbeat_error: Option<String>,
    pub failover: Failover,
}

impl SlotMeasure {
    /// The server has given the slot up.
    pub fn is_lost(&self) -> bool {
        self.wal_status.as_deref() == Some("lost") || self.invalidation_reason.is_some()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct OpenTransaction {
    pub xid: u32,
    /// Unset for a prepared transaction.
    pub pid: Option<i32>,
    pub role: String,
    pub database: String,
    pub open_for: Duration,
}
