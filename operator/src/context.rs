//! What the leader's tasks share, and their start.

use std::sync::Arc;

use k8s_openapi::api::apps::v1::Deployment;
use kube_runtime::reflector::{self, Store};
use tailrace_control::guard::{Guard, SlotKey};
use tailrace_crds::{CdcPipeline, Publication, ReplicationSlot};
use tokio::{
    sync::{Semaphore, mpsc::UnboundedReceiver},
    task::JoinSet,
};

use crate::{
    Options,
    cluster::{api::Api, names::WORKER_SELECTOR, secrets::SecretCache, watch::Scope},
    leader::Standing,
    pipeline,
    reconcile::{self, Metrics, Resources},
    source::Pool,
    triggers, worker,
};

pub struct Context {
    pub options: Options,
    pub standing: Standing,
    pub metrics: Metrics,
    pub api: Api,
    pub secrets: SecretCache,
    pub databases: Pool,
    pub guard: Guard,
    pub pipelines: Resources<CdcPipeline>,
    pub publications: Resources<Publication>,
    pub slots: Resources<ReplicationSlot>,
    pub claims: pipeline::Claims,
    pub deployments: Store<Deployment>,
    pub pods: worker::Pods,
    pub workers: worker::Client,
    /// One permit for each worker that an upgrade may be restarting.
    pub upgrades: Arc<Semaphore>,
}

impl Context {
    /// Returns once every cache is whole, so that absence from one means something.
    pub async fn listed(&self) {
        // The writers live as long as the tasks that wait here.
        self.pipelines.store.wait_until_ready().await.ok();
        self.publications.store.wait_until_ready().await.ok();
        self.slots.store.wait_until_ready().await.ok();
        self.deployments.wait_until_ready().await.ok();
        self.pods.store.wait_until_ready().await.ok();
    }
}

/// Starts the watches and controllers. None of them ends until the set is dropped.
pub fn start(
    options: Options,
    client: kube::Client,
    standing: Standing,
    guard: Guard,
    readings: UnboundedReceiver<SlotKey>,
    metrics: Metrics,
) -> anyhow::Result<JoinSet<()>> {
    let (only, excluded) = (options.watch_namespaces.clone(), options.exclude_namespaces.clone());
    let scope = Scope { client: client.clone(), only, excluded };
    let (pipelines, pipeline_writer, pipeline_queue) = Resources::new();
    let (publications, publication_writer, publication_queue) = Resources::new();
    let (slots, slot_writer, slot_queue) = Resources::new();
    let (deployments, deployment_writer) = reflector::store();
    let (pods, pod_writer) = reflector::store();
    let api = Api::new(client, &options.identity);
    let context = Arc::new(Context {
        standing,
        metrics,
        secrets: SecretCache::new(api.clone()),
        api,
        databases: Pool::new(options.connections_per_database.get()),
        guard,
        pipelines,
        publications,
        slots,
        claims: pipeline::Claims::default(),
        deployments,
        pods: worker::Pods::new(pods),
        workers: worker::Client::new()?,
        upgrades: Arc::new(Semaphore::new(options.max_concurrent_upgrades.get())),
        options,
    });

    let mut tasks = JoinSet::new();
    let workers = Some(WORKER_SELECTOR);
    tasks.spawn(scope.clone().mirror(None, pipeline_writer, |_| (), with(&context, triggers::pipeline)));
    tasks.spawn(scope.clone().mirror(None, publication_writer, |_| (), with(&context, triggers::publication)));
    tasks.spawn(scope.clone().mirror(None, slot_writer, |_| (), with(&context, triggers::slot)));
    tasks.spawn(scope.clone().mirror(
        workers,
        deployment_writer,
        worker::trim_deployment,
        with(&context, triggers::worker),
    ));
    tasks.spawn(scope.clone().mirror(workers, pod_writer, worker::trim_pod, with(&context, triggers::pod)));
    tasks.spawn(triggers::secrets(context.clone(), scope));
    tasks.spawn(triggers::readings(context.clone(), readings));
    tasks.spawn(triggers::housekeeping(context.clone()));
    tasks.spawn(reconcile::control::<CdcPipeline>(context.clone(), pipeline_queue));
    tasks.spawn(reconcile::control::<Publication>(context.clone(), publication_queue));
    tasks.spawn(reconcile::control::<ReplicationSlot>(context, slot_queue));
    Ok(tasks)
}

type Trigger<K> = fn(&Arc<Context>, Option<&K>, Option<&K>);

fn with<K>(context: &Arc<Context>, trigger: Trigger<K>) -> impl Fn(Option<&K>, Option<&K>) + use<K> {
    let context = context.clone();
    move |old, new| trigger(&context, old, new)
}
