//! Keeps every registered slot within its cap, and measures what the conditions and metrics report.
//!
//! Each database and login gets a task of its own with one connection, so a database that hangs delays no other and
//! reconciling delays none. A round is one survey of all its slots, then whatever the survey calls for.

mod database;
mod enforce;
mod failover;
mod heartbeat;
mod history;
mod metrics;
mod policy;
mod reading;
mod registry;
mod server_cap;
mod survey;
mod tracker;

pub(crate) use enforce::drop_slot;
pub use failover::Failover;
pub use policy::{HeartbeatTable, Policy};
pub use reading::{Enforcement, Finding, OpenTransaction, Reading, SlotMeasure};
pub use registry::{Guard, GuardedSlot, SlotKey};
