//! Preflight, provisioning, drift and cleanup.

mod commands;
mod drift;
mod ownership;
mod preflight;
mod privileges;
mod run;
mod subject;
mod waiting;
