//! The order of a pipeline's provisioning.
//!
//! A fault stops the first provisioning where it occurs. Later it is reported while the rest goes on, so that a broken
//! admin login holds up neither a higher cap nor the rotation of Kafka's password.

use tailrace_crds::{CdcPipeline, Publication, ReplicationSlot};
use tailrace_spec::{
    PipelineSpec, SnapshotMode,
    secrets::{Provisioned, Secrets},
};

use super::{Memory, children, conflicts, database, deletion};
use crate::{
    reason::Reason,
    reconcile::{Declared, Pass, Stop},
    reference, worker,
};

pub async fn converge(pass: &mut Pass<CdcPipeline>, memory: &mut Memory) -> Result<(), Stop> {
    let object = pass.object.clone();
    if object.is_suspended() {
        memory.rollout.stop(pass).await?;
    }
    let spec = object.spec.as_ref().map_err(Stop::invalid)?;
    pass.status.completed &= spec.snapshot.mode == SnapshotMode::InitialOnly;
    if pass.status.completed {
        *memory = Memory::default();
        return deletion::release(pass).await;
    }

    let established = pass.status.slot.is_some();
    if established || memory.database.found_slot {
        children::apply_slot(pass, spec).await?;
    }
    let credentials = pass.credentials(Vec::from_iter(spec.secret_names())).await?;
    let inputs = database::inputs(pass, &credentials.versions).await?;
    if memory.recheck.is_due(&inputs) {
        let result = check(pass, spec, &credentials.secrets, memory).await;
        memory.recheck.record(inputs, result);
    }
    pass.again_within(memory.recheck.due_in());

    match memory.recheck.result() {
        Ok(()) => deploy(pass, memory, spec, &credentials.secrets).await,
        Err(stop) if established && is_survivable(&stop) => {
            deploy(pass, memory, spec, &credentials.secrets).await.ok();
            Err(stop)
        }
        Err(stop) => Err(stop),
    }
}

/// Whether a worker may be given this spec all the same.
fn is_survivable(stop: &Stop) -> bool {
    let fatal = [Reason::InvalidSpec, Reason::PipelineConflict, Reason::SourceChanged, Reason::NameTaken];
    stop.cause().is_some() && !fatal.into_iter().any(|reason| stop.is_for(reason))
}

async fn check(
    pass: &mut Pass<CdcPipeline>,
    spec: &PipelineSpec,
    secrets: &Secrets,
    memory: &mut Memory,
) -> Result<(), Stop> {
    memory.database.passed_preflight = false;
    spec.validate().map_err(Stop::invalid)?;
    conflicts::check(&pass.context, &pass.object, &mut memory.clearance)?;
    children::check_names(pass)?;
    database::check(pass, spec, secrets, &mut memory.database).await
}

/// The children, and then the worker.
async fn deploy(
    pass: &mut Pass<CdcPipeline>,
    memory: &mut Memory,
    spec: &PipelineSpec,
    secrets: &Secrets,
) -> Result<(), Stop> {
    // A slot is not made for a worker that could not start.
    secrets.worker_secrets(spec).map_err(|error| Stop::from(error).apart_from_source())?;

    // A worker takes a publication that changes under it for a gap, and would make a new slot in a database that the
    // pipeline is leaving.
    let published = children::published(spec);
    let republishing = worker::published(pass).is_some_and(|running| running != published);
    if republishing && !memory.database.passed_preflight {
        return Ok(());
    }
    let moving = children::are_elsewhere(pass);
    if (republishing || moving) && !memory.rollout.stop(pass).await? {
        return Err(Stop::waiting(Reason::Provisioning, "The worker is stopping, so that its source can be changed."));
    }

    let publication = children::publication(pass, spec, moving, republishing).await?;
    pass.status.publication = publication.status.name.clone();
    pass.status.tables = publication.status.tables;
    let slot = children::slot(pass, spec, moving).await?;
    pass.status.slot = slot.status.name.clone();

    let postgres = match memory.database.worker_login.clone() {
        Some(login) => Some(login),
        None => worker::file(pass).await?.map(|(_, file)| file.config.postgres),
    };
    let Some(provisioned) = postgres.and_then(|postgres| provisioned(postgres, &publication, &slot)) else {
        return Err(reference::pending::<ReplicationSlot>(slot.name()));
    };
    let config = secrets.worker_config(spec, &pass.owner, provisioned)?;
    pass.status.topic_prefix = Some(config.topic_prefix.clone());
    pass.status.checkpoint_topic = Some(config.checkpoint_topic.clone());
    if pass.object.is_suspended() {
        return Ok(());
    }
    memory.rollout.run(pass, &spec.worker, config, &published).await
}

fn provisioned(
    postgres: tailrace_spec::runtime::PostgresEndpoint,
    publication: &Declared<Publication>,
    slot: &Declared<ReplicationSlot>,
) -> Option<Provisioned> {
    Some(Provisioned {
        postgres,
        publication: publication.status.name.clone()?,
        slot: slot.status.name.clone()?,
        slot_created_at: slot.status.created_at_lsn,
        slot_failover: slot.spec.as_ref().ok()?.failover.unwrap_or(true),
    })
}
