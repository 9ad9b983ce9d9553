//! Starting, updating and stopping a worker.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::apps::v1::Deployment;
use kube::{ResourceExt, api::DeleteParams};
use serde_json::json;
use tailrace_control::new_password;
use tailrace_spec::{
    WorkerSpec,
    runtime::{State, WorkerConfig, WorkerFile},
};
use tokio::{sync::OwnedSemaphorePermit, time::Instant};

use super::{
    Pipeline, deployment,
    manifest::{self, GENERATION, PUBLISHED, RELEASE},
    pods, replicas,
};
use crate::{
    cluster::{
        api::{Address, Metadata},
        names,
    },
    reconcile::Stop,
};

/// How long a worker that does not come back holds up the upgrade of others.
const LONGEST_TURN: Duration = Duration::from_secs(600);
/// How long deletion waits for a pod, whose node may be dead.
const LONGEST_STOP: SignedDuration = SignedDuration::from_secs(90);

#[derive(Default)]
pub struct Rollout {
    /// The digest of the Deployment as last applied, and the generation that it became.
    applied: Option<(String, Option<i64>)>,
    /// This worker's place among those that an upgrade is restarting.
    turn: Option<(OwnedSemaphorePermit, Instant)>,
    /// The old pods are gone.
    replaced: bool,
}

impl Rollout {
    pub async fn run(
        &mut self,
        pass: &mut Pipeline,
        worker: &WorkerSpec,
        config: WorkerConfig,
        published: &str,
    ) -> Result<(), Stop> {
        let (context, current) = (pass.context.clone(), deployment(pass));
        let (release, generation) =
            (manifest::release(&context.options), json!(pass.object.metadata.generation).to_string());
        if let Some(current) = &current {
            let has = |key, value: &String| current.annotations().get(key) == Some(value);
            // A worker that is down, or whose spec has changed, restarts anyway.
            let undisturbed = has(GENERATION, &generation) && is_available(current);
            if !has(RELEASE, &release) && undisturbed && !self.take_turn(pass) {
                pass.again_within(Duration::from_secs(2));
                return Ok(());
            }
            self.replaced =
                has(RELEASE, &release) && is_rolled_out(current) && pods::of(pass).len() <= replicas(current) as usize;
        } else if pass
            .context
            .api
            .get(&address(pass))
            .await?
            .is_some_and(|it: Metadata| !names::is_managed(&it.metadata))
        {
            return Err(Stop::name_taken(&address(pass)));
        }

        let token = super::token(pass).await?.map_or_else(new_password, |(_, token)| token);
        let file = WorkerFile { config, directives: super::directives(pass), token };
        let secret = names::worker_secret_name(pass.object.name());
        pass.keep_secret(&secret, &[(&file.config.hash(), &json!(file).to_string())], false).await?;

        let mut metadata = pass.dependent_metadata();
        metadata["annotations"] = json!({RELEASE: release, PUBLISHED: published, GENERATION: generation});
        let wanted = manifest::deployment(&context.options, metadata, worker, &file);
        let digest = names::digest(&wanted.to_string());
        let untouched = |(applied, generation): &(String, Option<i64>)| {
            *applied == digest && current.as_ref().is_some_and(|current| current.metadata.generation <= *generation)
        };
        if !self.applied.as_ref().is_some_and(untouched) {
            self.applied = Some((digest, context.api.apply(&address(pass), wanted).await?.generation));
        }
        Ok(())
    }

    /// Scales the worker to nothing, and returns whether its pods are gone.
    pub async fn stop(&mut self, pass: &Pipeline) -> Result<bool, Stop> {
        let Some(current) = deployment(pass) else { return Ok(true) };
        let cache_is_behind = self.applied.as_ref().is_some_and(|(_, applied)| *applied > current.metadata.generation);
        if replicas(&current) > 0 || cache_is_behind {
            pass.context.api.merge(&address(pass), json!({"spec": {"replicas": 0}})).await?;
            *self = Self::default();
            return Ok(false);
        }
        Ok(pods::of(pass).iter().all(|pod| pods::is_overdue(pod)))
    }

    /// Ends this worker's turn once its successor has got as far as it will.
    pub fn note(&mut self, state: Option<&State>) {
        let back = self.replaced && state.is_some_and(|state| !matches!(state, State::Starting | State::Standby(_)));
        self.turn.take_if(|(_, since)| back || since.elapsed() > LONGEST_TURN);
    }

    fn take_turn(&mut self, pass: &Pipeline) -> bool {
        let free = || Some((pass.context.upgrades.clone().try_acquire_owned().ok()?, Instant::now()));
        self.turn = self.turn.take().or_else(free);
        self.turn.is_some()
    }
}

/// Deletes the worker, and returns whether its pods are gone.
pub async fn remove(pass: &Pipeline) -> Result<bool, Stop> {
    let (api, address) = (&pass.context.api, address(pass));
    let current = api.get::<Metadata>(&address).await?.filter(|current| names::is_managed(&current.metadata));
    let Some(Metadata { metadata }) = current else {
        return Ok(pods::of(pass).iter().all(|pod| pods::is_overdue(pod)));
    };
    match metadata.deletion_timestamp {
        Some(since) => Ok(Timestamp::now().duration_since(since.0) > LONGEST_STOP),
        None => Ok(api.delete(&address, &DeleteParams::foreground()).await?),
    }
}

fn address(pass: &Pipeline) -> Address {
    Address::of::<Deployment>(pass.object.namespace(), &names::deployment(pass.object.name()))
}

fn is_available(deployment: &Deployment) -> bool {
    replicas(deployment) > 0 && deployment.status.as_ref().is_some_and(|status| status.available_replicas > Some(0))
}

fn is_rolled_out(deployment: &Deployment) -> bool {
    let wanted = Some(replicas(deployment));
    deployment.status.as_ref().is_some_and(|status| {
        status.observed_generation == deployment.metadata.generation
            && [status.replicas, status.updated_replicas, status.available_replicas] == [wanted; 3]
    })
}
