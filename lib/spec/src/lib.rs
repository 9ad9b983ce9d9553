//! What users declare, and every rule about it. No Kubernetes client and no I/O.
//!
//! Field comments are the users' reference: they become the descriptions in the CRDs and in `docs/api.md`.

mod condition;
mod fields;
pub mod limits;
mod names;
pub mod runtime;
mod units;

pub use condition::{Condition, ConditionStatus};
pub use fields::*;
pub use names::*;
pub use units::*;
