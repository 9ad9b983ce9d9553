//! Preflight, provisioning, drift and cleanup.

mod drift;
mod ownership;
mod preflight;
mod privileges;
mod subject;
mod waiting;
