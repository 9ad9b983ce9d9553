//! The CdcPipeline controller: preflight, role and Secret, Publication, ReplicationSlot, worker.

mod children;
mod conflicts;
mod converge;
mod database;
mod deletion;
mod status;

pub use conflicts::Claims;
pub use deletion::{Claim, claim};
use tailrace_control::conditions::{self, Evaluation};
use tailrace_crds::{CdcPipeline, PipelineStatus};
use tailrace_spec::{PipelineSpec, annotations::Commands};

use crate::{
    cluster::names::Role,
    context::Context,
    reconcile::{Controller, Declared, Pass, Recheck, Resources, Stop},
    worker,
};

#[derive(Default)]
pub struct Memory {
    recheck: Recheck,
    clearance: conflicts::Clearance,
    database: database::Findings,
    rollout: worker::Rollout,
    observer: worker::Observer,
}

impl Controller for CdcPipeline {
    type Spec = PipelineSpec;
    type Status = PipelineStatus;
    type Memory = Memory;
    const ROLE: Role = Role::Pipeline;

    fn resources(context: &Context) -> &Resources<Self> {
        &context.pipelines
    }

    async fn converge(pass: &mut Pass<Self>, memory: &mut Memory) -> Result<(), Stop> {
        converge::converge(pass, memory).await
    }

    async fn clean_up(pass: &mut Pass<Self>, _: &mut Memory) -> Result<(), Stop> {
        deletion::clean_up(pass).await
    }

    async fn judge(pass: &mut Pass<Self>, memory: &mut Memory, basis: &conditions::Context<'_>) -> Evaluation {
        status::judge(pass, memory, basis).await
    }
}

impl Declared<CdcPipeline> {
    pub fn commands(&self) -> Commands {
        self.metadata.annotations.as_ref().map(Commands::parse).unwrap_or_default()
    }

    fn is_suspended(&self) -> bool {
        self.spec.as_ref().is_ok_and(|spec| spec.suspend) || self.commands().suspend
    }
}
