//! The ReplicationSlot controller. It tells the guard what to watch; the guard runs on its own.

use std::{sync::Arc, time::Duration};

use tailrace_control::{
    SlotState,
    conditions::{self, Evaluation},
    guard::{Finding, GuardedSlot, Policy, SlotKey, SlotMeasure},
};
use tailrace_crds::{Origin, Publication, ReplicationSlot, SlotStatus, WalFigures};
use tailrace_spec::{SlotSpec, annotations::RAISE_CAP, secrets::Secrets};

use crate::{
    cluster::names::Role,
    context::Context,
    pipeline::{self, Claim},
    reconcile::{Controller, Declared, Pass, Resources, Status, Stop, common_status},
    reference,
    source::{Advice, Leftovers, MOVE_TO, Memory},
};

impl Controller for ReplicationSlot {
    type Spec = SlotSpec;
    type Status = SlotStatus;
    type Memory = Memory;
    const ROLE: Role = Role::Slot;

    fn resources(context: &Context) -> &Resources<Self> {
        &context.slots
    }

    async fn converge(pass: &mut Pass<Self>, memory: &mut Memory) -> Result<(), Stop> {
        // Before anything that can fail or hang.
        guard(pass).await?;
        let object = pass.object.clone();
        let spec = object.spec.as_ref().map_err(Stop::invalid)?;
        spec.validate().map_err(Stop::invalid)?;
        let publication = object.publication_ref().filter(|_| pass.status.name.is_none());
        let publication = publication
            .map(|name| reference::provisioned(&pass.context.publications, object.namespace(), name))
            .transpose();
        let credentials = pass.credentials(Vec::from_iter(spec.source.secret_names())).await?;
        let inputs = (object.metadata.generation, &credentials.versions, object.annotation(MOVE_TO));
        let inputs = format!("{:?}", (inputs, publication.as_ref().err()));
        if memory.recheck.is_due(&inputs) {
            let result = provision(pass, spec, &credentials.secrets, publication, &mut memory.advice).await;
            memory.recheck.record(inputs, result);
            guard(pass).await?;
        }
        pass.again_within(memory.recheck.due_in());
        memory.recheck.result()
    }

    async fn clean_up(pass: &mut Pass<Self>, _: &mut Memory) -> Result<(), Stop> {
        if pass.object.retain {
            if let (Some(slot), Some(Origin::Created)) = (&pass.status.name, pass.status.origin) {
                pass.retain_slot(slot).await;
            }
            return Ok(());
        }
        guard(pass).await?;
        if pipeline::claim(&pass.context, &pass.object)? == Claim::Parent {
            return Ok(());
        }
        let spec = pass.object.spec.as_ref().ok();
        let slot = pass.status.name.clone().or_else(|| spec.map(|spec| spec.name(&pass.owner)));
        pass.remove(spec.map(|spec| &spec.source), &Leftovers { slot, ..Leftovers::default() }).await
    }

    async fn judge(pass: &mut Pass<Self>, _: &mut Memory, basis: &conditions::Context<'_>) -> Evaluation {
        let reading = pass.context.guard.reading(&key(&pass.object));
        if reading.as_ref().is_none_or(|reading| reading.finding != Finding::Pending) {
            pass.status.wal = reading.as_ref().and_then(|reading| reading.slot()).map(figures);
        }
        // The guard paces its readings already.
        pass.refresh = Some(Duration::ZERO);
        conditions::slot(basis, reading.as_ref())
    }

    fn forget(context: &Context, object: &Declared<Self>) {
        context.guard.remove(&key(object));
        context.guard.remove(&former_key(object));
    }
}

fn key(object: &Declared<ReplicationSlot>) -> SlotKey {
    SlotKey { namespace: object.namespace().into(), name: object.name().into() }
}

/// For the slot on a server that the resource has left. No resource can have this name.
fn former_key(object: &Declared<ReplicationSlot>) -> SlotKey {
    SlotKey { name: format!("{} (former server)", object.name()), ..key(object) }
}

/// Registers the slot once it is known to be ours or adopted, with the login that last worked.
async fn guard(pass: &Pass<ReplicationSlot>) -> Result<(), Stop> {
    let object = &pass.object;
    let (Some(slot), Some(wal)) = (&pass.status.name, &object.wal) else { return Ok(()) };
    // After a move, the name means nothing until provisioning has found it to be ours in the new database.
    let Some(access) =
        pass.access().await?.filter(|access| pass.status.server.as_ref().is_some_and(|ours| ours.is(&access.server)))
    else {
        return Ok(());
    };
    let spec = object.spec.as_ref().ok();
    let alerts = spec.map(|spec| spec.alerts.clone()).unwrap_or_default();
    let policy = Policy::new(wal, &alerts, spec.and_then(|spec| spec.heartbeat.as_ref()), object.annotation(RAISE_CAP));
    match access.former {
        Some(endpoint) => {
            let policy = Policy { heartbeat: None, set_server_cap: false, ..policy.clone() };
            pass.context.guard.watch(former_key(object), GuardedSlot { endpoint, slot: slot.to_string(), policy });
        }
        None => pass.context.guard.remove(&former_key(object)),
    }
    pass.context.guard.watch(key(object), GuardedSlot { endpoint: access.endpoint, slot: slot.to_string(), policy });
    Ok(())
}

async fn provision(
    pass: &mut Pass<ReplicationSlot>,
    spec: &SlotSpec,
    secrets: &Secrets,
    publication: Result<Option<Arc<Declared<Publication>>>, Stop>,
    advice: &mut Advice,
) -> Result<(), Stop> {
    let endpoint = secrets.admin(&spec.source, Some(pass.object.namespace()))?;
    let name = spec.name(&pass.owner);
    let mut session = pass.enter(&endpoint, pass.status.name.is_none(), Some(&name)).await?;

    let known =
        pass.status.name.as_ref().map(|_| SlotState { created_at: pass.status.created_at_lsn, vanished: false });
    let task = tailrace_control::Slot { owner: &pass.owner, name: &name, spec, known };
    // A slot that is older than its publication cannot be decoded, but one that exists already needs its guard.
    if let Err(stop) = publication.and_then(|it| it.map_or(Ok(()), |it| reference::same_database(&it, &session.server)))
        && !session.has_created(&task).await
    {
        return Err(stop);
    }
    let (state, result) = pass.provision(&mut session, task, advice).await;
    if let Some(state) = state {
        pass.status.name = Some(name);
        pass.status.origin = Some(if state.created_at.is_some() { Origin::Created } else { Origin::Adopted });
        pass.status.server = Some(session.server.clone());
        pass.status.created_at_lsn = state.created_at;
    }
    result
}

fn figures(slot: &SlotMeasure) -> WalFigures {
    WalFigures {
        active: slot.active,
        lag_seconds: Some(slot.lag_time.as_secs()),
        seconds_to_cap: slot.time_to_cap.map(|left| left.as_secs()),
        wal_status: slot.wal_status.clone(),
        restart_lsn: slot.restart_lsn,
        confirmed_lsn: slot.confirmed_lsn,
        xmin_age: slot.xmin_age,
        ..WalFigures::new(slot.retained_bytes, slot.lag_bytes)
    }
}

impl Status for SlotStatus {
    common_status!();

    fn without_figures(self) -> Self {
        Self { wal: None, ..self }
    }
}
