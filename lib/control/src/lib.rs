//! Preflight, provisioning, the WAL guard and conditions.

pub mod conditions;
pub mod guard;
