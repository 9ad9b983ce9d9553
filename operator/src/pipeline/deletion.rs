//! Taking a pipeline down.
//!
//! While a pipeline exists, it alone drops its slot and publication. A child that is deleted, by hand, by a cascade
//! or with its namespace, just goes: so no order of deletions can pull the slot from under a worker or override
//! `Retain`, and a child that was deleted by mistake comes back and finds its object again.

use std::time::Duration;

use k8s_openapi::api::core::v1::Secret;
use kube::api::DeleteParams;
use serde_json::json;
use tailrace_crds::{CdcPipeline, Publication, ReplicationSlot};

use super::children;
use crate::{
    cluster::{
        api::{Address, Metadata},
        names::{self, Role},
    },
    context::Context,
    reason::Reason,
    reconcile::{Controller, Declared, Pass, Stop},
    source::Leftovers,
    worker,
};

/// `Retain` finishes whatever state the database is in.
const ROLE_DEADLINE: Duration = Duration::from_secs(5);

/// Who answers for the object in PostgreSQL of a Publication or ReplicationSlot that is being deleted.
#[derive(Debug, PartialEq)]
pub enum Claim {
    Itself,
    Parent,
}

impl Declared<CdcPipeline> {
    pub fn makes_own(&self, role: Role) -> bool {
        self.reference(role).is_none()
    }

    fn reference(&self, role: Role) -> Option<&str> {
        if role == Role::Slot { self.slot_ref() } else { self.publication_ref() }
    }
}

/// Fails while a pipeline needs the resource.
pub fn claim<K: Controller>(context: &Context, object: &Declared<K>) -> Result<Claim, Stop> {
    let (namespace, name) = (object.namespace(), object.name());
    let parent = context.pipelines.get(namespace, name).filter(|it| object.is_child() && it.makes_own(K::ROLE));
    let user = match parent {
        // One whose spec cannot be read would not make the child again.
        Some(parent) if parent.is_deleting() || parent.spec.is_ok() => return Ok(Claim::Parent),
        Some(parent) => Some(parent),
        None => context.pipelines.find(namespace, |it| it.reference(K::ROLE) == Some(name) && !it.status.completed),
    };
    user.map_or(Ok(Claim::Itself), |user| {
        let message = format!("Pipeline {} uses this resource, which goes once that has been deleted.", user.name());
        Err(Stop::waiting(Reason::InUse, message))
    })
}

pub async fn clean_up(pass: &mut Pass<CdcPipeline>) -> Result<(), Stop> {
    if !pass.object.retain {
        return release(pass).await;
    }
    stop_worker(pass).await?;
    let slot_stays = keep::<ReplicationSlot>(pass).await?;
    keep::<Publication>(pass).await?;
    let Leftovers { slot, role, .. } = leftovers(pass);
    if let (Some(slot), false) = (slot.filter(|_| pass.status.slot.is_some()), slot_stays) {
        pass.retain_slot(&slot).await;
    }
    // Nothing is lost with the role: the pipeline makes another when it is applied again.
    let (source, role) =
        (pass.object.spec.as_ref().ok().map(|spec| &spec.source), Leftovers { role, ..Default::default() });
    tokio::time::timeout(ROLE_DEADLINE, pass.remove(source, &role)).await.ok();
    Ok(())
}

/// Removes the worker and the children, and drops all that the pipeline created.
pub async fn release(pass: &mut Pass<CdcPipeline>) -> Result<(), Stop> {
    if pass.status.completed && pass.status.slot.is_none() {
        return Ok(());
    }
    stop_worker(pass).await?;
    // Their controllers would make the objects again.
    let gone = (delete::<ReplicationSlot>(pass).await?, delete::<Publication>(pass).await?);
    if gone != (true, true) {
        return Err(Stop::waiting(
            Reason::Deleting,
            "The pipeline's Publication and ReplicationSlot are being deleted.",
        ));
    }
    pass.remove(pass.object.spec.as_ref().ok().map(|spec| &spec.source), &leftovers(pass)).await?;
    (pass.status.slot, pass.status.publication, pass.status.role) = (None, None, None);
    Ok(())
}

async fn stop_worker(pass: &mut Pass<CdcPipeline>) -> Result<(), Stop> {
    pass.again_within(Duration::from_secs(2));
    if worker::remove(pass).await? { Ok(()) } else { Err(Stop::waiting(Reason::Deleting, "The worker is stopping.")) }
}

/// The spec's names count too, since the operator may have died before it wrote the status.
fn leftovers(pass: &Pass<CdcPipeline>) -> Leftovers {
    fn is_own<K: Controller>(pass: &Pass<CdcPipeline>) -> bool {
        pass.object.makes_own(K::ROLE) && children::own::<K>(pass).is_ok()
    }
    let (status, owner, spec) = (&pass.status, &pass.owner, pass.object.spec.as_ref().ok());
    let slot = status.slot.clone().or_else(|| Some(spec?.slot_spec(&owner.name)?.name(owner)));
    let publication = status.publication.clone().or_else(|| Some(spec?.publication_spec()?.name(owner)));
    Leftovers {
        slot: slot.filter(|_| is_own::<ReplicationSlot>(pass)),
        publication: publication.filter(|_| is_own::<Publication>(pass)),
        role: Some(owner.role_name()),
    }
}

/// The child as the API server has it: the cache may not hold one that was made a moment ago.
async fn child<K: Controller>(pass: &Pass<CdcPipeline>) -> Result<Option<(Address, Metadata)>, Stop> {
    let address = Address::of::<K>(pass.object.namespace(), pass.object.name());
    let child = pass.context.api.get::<Metadata>(&address).await?;
    let is_own = |child: &Metadata| pass.object.makes_own(K::ROLE) && names::is_managed(&child.metadata);
    Ok(child.filter(is_own).map(|child| (address, child)))
}

/// Whether the child is gone.
async fn delete<K: Controller>(pass: &Pass<CdcPipeline>) -> Result<bool, Stop> {
    let Some((address, _)) = child::<K>(pass).await? else { return Ok(true) };
    Ok(pass.context.api.delete(&address, &DeleteParams::default()).await?)
}

/// Frees a child to outlive the pipeline, and returns whether it will. One that cannot is seen off first, since
/// without its pipeline it would drop its object.
async fn keep<K: Controller>(pass: &Pass<CdcPipeline>) -> Result<bool, Stop> {
    let Some((address, Metadata { metadata })) = child::<K>(pass).await? else { return Ok(false) };
    if metadata.deletion_timestamp.is_some() || namespace_is_terminating(pass).await {
        return Err(Stop::waiting(Reason::Deleting, format!("{address} is being deleted.")));
    }
    if pass.owns(&metadata) {
        pass.context.api.merge(&address, json!({"metadata": {"ownerReferences": null}})).await?;
    }
    Ok(true)
}

/// Asks by a dry run, as the operator has no right to read namespaces.
async fn namespace_is_terminating(pass: &Pass<CdcPipeline>) -> bool {
    let address = Address::of::<Secret>(pass.object.namespace(), "tailrace-dry-run");
    pass.context.api.create(&address, json!({}), true).await.is_err_and(|error| error.is_namespace_terminating())
}
