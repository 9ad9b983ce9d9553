//! The three Kubernetes kinds, their status, and files of manifests.

pub mod definitions;
mod kinds;
pub mod manifest;
pub mod reference;
mod status;
pub mod yaml;

pub use kinds::{API_VERSION, CdcPipeline, GROUP, Publication, ReplicationSlot, VERSION};
pub use status::*;
