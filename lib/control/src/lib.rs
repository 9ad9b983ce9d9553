//! Preflight, provisioning, the WAL guard and conditions. Nothing here knows Kubernetes.
//!
//! Every object in PostgreSQL is a [`Task`]: it observes the catalog, derives [`Step`]s in a pure function, and applies
//! them until none is left.

mod catalog;
pub mod conditions;
mod database;
pub mod guard;
mod preflight;
mod problem;
mod provision;
mod reason;
mod step;
mod task;

pub use catalog::Server;
pub use database::Database;
pub use preflight::Preflight;
pub use problem::Problem;
pub use provision::{
    DropPublication, DropRole, DropScratchPublications, DropSlot, PasswordCheck, Publication, PublicationState, Reader,
    Role, ScratchPublication, Slot, SlotState, new_password,
};
pub use reason::Reason;
pub use step::Step;
pub use tailrace_spec::Owner;
pub use task::{Applied, Change, Plan, Task};
