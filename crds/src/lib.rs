//! The three Kubernetes kinds, their status, and files of manifests.

mod kinds;
mod status;

pub use kinds::{API_VERSION, CdcPipeline, GROUP, Publication, ReplicationSlot, VERSION};
pub use status::*;
