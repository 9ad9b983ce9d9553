//! The commands that act on pipelines in Kubernetes.

mod backfill;
mod describe;
mod follow;
mod in_worker;
mod lifecycle;
mod status;
mod target;

use kube::ResourceExt;
use tailrace_crds::CdcPipeline;
use tailrace_spec::{Condition, ConditionStatus};

pub use in_worker::in_worker;
pub use target::Target;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show every pipeline at a glance, or one in depth
    Status(status::Options),
    /// Read tables again, beside the stream
    Backfill(backfill::Options),
    /// Stop a pipeline's worker at once; its slot goes on retaining WAL
    Suspend(follow::Options),
    /// Stop a pipeline after it has delivered everything
    Drain(follow::Options),
    /// Go on after a suspend, a drain or a gap
    Resume(lifecycle::ResumeOptions),
}

impl Command {
    pub async fn execute(self) -> anyhow::Result<()> {
        match self {
            Self::Status(options) => status::show(options).await,
            Self::Backfill(options) => backfill::request(options).await,
            Self::Suspend(options) => lifecycle::suspend(options).await,
            Self::Drain(options) => lifecycle::drain(options).await,
            Self::Resume(options) => lifecycle::resume(options).await,
        }
    }
}

/// `-n NAMESPACE NAME`, for a command that a message suggests.
fn address(pipeline: &CdcPipeline) -> String {
    format!("-n {} {}", pipeline.namespace().unwrap_or_default(), pipeline.name_any())
}

/// A condition that was judged on the current spec.
fn condition<'a>(pipeline: &'a CdcPipeline, type_: &str) -> Option<&'a Condition> {
    let found = pipeline.conditions().iter().find(|condition| condition.type_ == type_);
    found.filter(|condition| condition.observed_generation == pipeline.metadata.generation)
}

fn holds<'a>(pipeline: &'a CdcPipeline, type_: &str) -> Option<&'a Condition> {
    condition(pipeline, type_).filter(|condition| condition.status == ConditionStatus::True)
}
