//! A pipeline's Publication and ReplicationSlot: its own, which have its name, or those that it refers to.

use std::sync::Arc;

use serde_json::json;
use tailrace_control::conditions::{READY, find};
use tailrace_crds::{CdcPipeline, Publication, ReplicationSlot};
use tailrace_spec::{ConditionStatus, PipelineSpec, annotations::RAISE_CAP};

use crate::{
    cluster::{api::Address, names},
    reconcile::{Controller, Declared, Pass, Stop},
    reference::{self, Located},
    source::MOVE_TO,
};

type Pipeline = Pass<CdcPipeline>;

/// The pipeline's own child of a kind, if it has one. Anything else of that name is an error.
pub fn own<K: Controller>(pass: &Pipeline) -> Result<Option<Arc<Declared<K>>>, Stop> {
    if !pass.object.makes_own(K::ROLE) {
        return Ok(None);
    }
    match K::resources(&pass.context).get(pass.object.namespace(), pass.object.name()) {
        Some(other) if !other.is_child() => Err(Stop::name_taken(&other.address())),
        child => Ok(child),
    }
}

pub fn check_names(pass: &Pipeline) -> Result<(), Stop> {
    own::<Publication>(pass).and(own::<ReplicationSlot>(pass)).map(drop)
}

/// Whether the pipeline has moved to another database, and its children have yet to follow.
pub fn are_elsewhere(pass: &Pipeline) -> bool {
    fn is_elsewhere<K: Controller<Status: Located>>(pass: &Pipeline) -> bool {
        let child = own::<K>(pass).ok().flatten();
        child
            .zip(pass.status.server.as_ref())
            .is_some_and(|(child, ours)| reference::same_database(&child, ours).is_err())
    }
    is_elsewhere::<Publication>(pass) || is_elsewhere::<ReplicationSlot>(pass)
}

/// A digest of what the pipeline's own publication holds.
pub fn published(spec: &PipelineSpec) -> String {
    names::digest(&json!(spec.publication_spec().map(|it| (it.tables, it.operations, it.partitions))).to_string())
}

/// The publication, once it exists. After a change of its tables it has to be `altered` without a fault too.
pub async fn publication(
    pass: &Pipeline,
    spec: &PipelineSpec,
    moving: bool,
    altered: bool,
) -> Result<Arc<Declared<Publication>>, Stop> {
    let destination = destination(pass, moving).await?;
    let current = match spec.publication_spec() {
        Some(own) => apply::<Publication>(pass, own, &[(MOVE_TO, destination.as_deref())]).await?,
        None => true,
    };
    let publication = settled::<Publication>(pass, pass.object.publication_resource(), current, moving)?;
    let ready = find(&publication.status.conditions, READY).is_some_and(|ready| ready.status == ConditionStatus::True);
    if altered && !ready {
        return Err(reference::pending::<Publication>(publication.name()));
    }
    Ok(publication)
}

pub async fn slot(pass: &Pipeline, spec: &PipelineSpec, moving: bool) -> Result<Arc<Declared<ReplicationSlot>>, Stop> {
    let destination = destination(pass, moving).await?;
    let current = apply_slot_to(pass, spec, destination.as_deref()).await?;
    settled(pass, pass.object.slot_resource(), current, moving)
}

/// Hands the limits on, whatever else is wrong with the pipeline.
pub async fn apply_slot(pass: &Pipeline, spec: &PipelineSpec) -> Result<(), Stop> {
    let slot = own::<ReplicationSlot>(pass)?;
    apply_slot_to(pass, spec, slot.as_ref().and_then(|slot| slot.annotation(MOVE_TO))).await.map(drop)
}

async fn apply_slot_to(pass: &Pipeline, spec: &PipelineSpec, destination: Option<&str>) -> Result<bool, Stop> {
    let Some(own) = spec.slot_spec(pass.object.name()) else { return Ok(true) };
    apply::<ReplicationSlot>(pass, own, &[(RAISE_CAP, pass.object.annotation(RAISE_CAP)), (MOVE_TO, destination)]).await
}

async fn destination(pass: &Pipeline, moving: bool) -> Result<Option<String>, Stop> {
    Ok(if moving { pass.access().await?.map(|access| access.endpoint.to_string()) } else { None })
}

/// Returns whether the cache already holds the child with this spec.
async fn apply<K: Controller>(
    pass: &Pipeline,
    spec: K::Spec,
    annotations: &[(&str, Option<&str>)],
) -> Result<bool, Stop> {
    let (object, child) = (&pass.object, own::<K>(pass)?);
    // Under `Retain` there is no owner reference, or the garbage collector would take the child with the pipeline.
    let as_wanted = |child: &Declared<K>| {
        child.spec.as_ref() == Ok(&spec)
            && pass.owns(&child.metadata) != object.retain
            && annotations.iter().all(|(key, value)| value.is_none() || child.annotation(key) == *value)
            && child.annotation(HANDED_ON) == Some(&handed_on(annotations))
    };
    if child.as_deref().is_some_and(as_wanted) {
        return Ok(true);
    }
    let mut metadata = pass.dependent_metadata();
    if object.retain {
        metadata["ownerReferences"] = json!([]);
    }
    metadata["labels"][names::PIPELINE] = json!(names::label_value(object.name()));
    metadata["annotations"][HANDED_ON] = json!(handed_on(annotations));
    for (key, value) in annotations.iter().filter(|(_, value)| value.is_some()) {
        metadata["annotations"][key] = json!(value);
    }
    let address = Address::of::<K>(object.namespace(), object.name());
    let written = pass.context.api.apply(&address, json!({"metadata": metadata, "spec": spec})).await?;
    Ok(child.is_some_and(|child| child.metadata.generation == written.generation))
}

/// Lists the annotations that came from the pipeline, to tell them from those that someone put on the child itself.
const HANDED_ON: &str = "tailrace.dev/inherited";

fn handed_on(annotations: &[(&str, Option<&str>)]) -> String {
    Vec::from_iter(annotations.iter().filter(|(_, value)| value.is_some()).map(|(key, _)| *key)).join(",")
}

fn settled<K: Controller<Status: Located>>(
    pass: &Pipeline,
    name: &str,
    current: bool,
    moving: bool,
) -> Result<Arc<Declared<K>>, Stop> {
    if !current {
        return Err(reference::pending::<K>(name));
    }
    let child = reference::provisioned(K::resources(&pass.context), pass.object.namespace(), name)?;
    let placed = pass.status.server.as_ref().map_or(Ok(()), |server| reference::same_database(&child, server));
    if !child.is_observed() || moving && placed.is_err() {
        return Err(reference::pending::<K>(name));
    }
    placed.map(|()| child)
}
