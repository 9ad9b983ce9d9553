//! Which resources get a pass when something changes.

use std::{sync::Arc, time::Duration};

use futures::StreamExt;
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::{ResourceExt, core::PartialObjectMeta};
use kube_runtime::watcher::Event;
use tailrace_control::guard::SlotKey;
use tailrace_crds::{CdcPipeline, Publication, ReplicationSlot};
use tokio::sync::mpsc::UnboundedReceiver;

use crate::{
    cluster::{
        names::{self, Role},
        secrets::User,
        watch::{Namespaced, Scope},
    },
    context::Context,
    reconcile::{Controller, Declared},
    source,
};

pub fn pipeline(context: &Arc<Context>, old: Option<&Declared<CdcPipeline>>, new: Option<&Declared<CdcPipeline>>) {
    if let Some(new) = new {
        context.claims.changed(old, new);
    }
    own_change(context, old, new);
    // What it used may be waiting to be deleted.
    if let (Some(gone), None) = (old, new) {
        context.slots.wake(gone.namespace(), gone.slot_resource());
        context.publications.wake(gone.namespace(), gone.publication_resource());
    }
}

pub fn publication(context: &Arc<Context>, old: Option<&Declared<Publication>>, new: Option<&Declared<Publication>>) {
    own_change(context, old, new);
    let Some(changed) = new.or(old) else { return };
    let (namespace, name) = (changed.namespace(), changed.name());
    context.pipelines.wake_where(namespace, |pipeline| pipeline.publication_resource() == name);
    context.slots.wake_where(namespace, |slot| slot.publication_ref() == Some(name));
}

pub fn slot(context: &Arc<Context>, old: Option<&Declared<ReplicationSlot>>, new: Option<&Declared<ReplicationSlot>>) {
    own_change(context, old, new);
    let Some(changed) = new.or(old) else { return };
    context.pipelines.wake_where(changed.namespace(), |pipeline| pipeline.slot_resource() == changed.name());
    if let (Some(publication), None) = (changed.publication_ref(), new) {
        context.publications.wake(changed.namespace(), publication);
    }
}

/// A write of status, which is the operator's own, asks for no pass.
fn own_change<K: Controller>(context: &Arc<Context>, old: Option<&Declared<K>>, new: Option<&Declared<K>>) {
    if let Some(gone) = old.filter(|old| new.is_none_or(|new| new.metadata.uid != old.metadata.uid)) {
        K::resources(context).forget(gone);
        K::forget(context, gone);
        context.metrics.conditions.remove(K::KIND, gone.namespace(), gone.name());
        let access = names::access_secret(gone.name(), K::ROLE);
        tokio::spawn(source::discard_access(context.clone(), gone.namespace().to_owned(), access));
    }
    if let Some(new) = new.filter(|new| old.is_none_or(|old| !new.asks_the_same_as(old))) {
        K::resources(context).wake(new.namespace(), new.name());
    }
}

pub fn pod(context: &Arc<Context>, old: Option<&Pod>, new: Option<&Pod>) {
    context.pods.changed(old, new);
    worker(context, old, new);
}

pub fn worker<K: Namespaced>(context: &Arc<Context>, old: Option<&K>, new: Option<&K>) {
    let Some(changed) = new.or(old) else { return };
    if let (Some(namespace), Some(pipeline)) = (changed.namespace(), changed.annotations().get(names::PIPELINE)) {
        context.pipelines.wake(&namespace, pipeline);
    }
}

/// Secrets are watched by their metadata, and nothing of the watch is kept.
pub async fn secrets(context: Arc<Context>, scope: Scope) {
    let mut events = scope.watch::<PartialObjectMeta<Secret>>(None);
    while let Some((_, event)) = events.next().await {
        let users = match event {
            Event::Init => continue,
            // A list does not say what was deleted since the last watch.
            Event::InitDone => context.secrets.expire_all(),
            Event::Delete(secret) => context.secrets.changed(&secret.metadata, None),
            Event::Apply(secret) | Event::InitApply(secret) => {
                if secret.metadata.deletion_timestamp.is_some() && names::has_finalizer(&secret.metadata) {
                    let namespace = secret.namespace().unwrap_or_default();
                    tokio::spawn(source::discard_access(context.clone(), namespace, secret.name_any()));
                }
                context.secrets.changed(&secret.metadata, secret.metadata.resource_version.as_deref())
            }
        };
        for User { role, namespace, name } in users {
            match role {
                Role::Pipeline => context.pipelines.wake(&namespace, &name),
                Role::Publication => context.publications.wake(&namespace, &name),
                Role::Slot => context.slots.wake(&namespace, &name),
            }
        }
    }
}

pub async fn readings(context: Arc<Context>, mut changed: UnboundedReceiver<SlotKey>) {
    while let Some(key) = changed.recv().await {
        context.slots.wake(&key.namespace, &key.name);
    }
}

pub async fn housekeeping(context: Arc<Context>) {
    loop {
        tokio::time::sleep(Duration::from_secs(2)).await;
        context.databases.close_idle();
        context.secrets.evict_unused();
    }
}
