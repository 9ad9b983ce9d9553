//! What the three controllers have in common: a pass converges or cleans up, judges, and writes status once.

mod declared;
mod metrics;
mod pass;
mod recheck;
mod resources;
mod stop;

use std::{convert::Infallible, fmt::Debug, sync::Arc, time::Duration};

pub use declared::Declared;
use futures::{StreamExt, channel::mpsc::UnboundedReceiver, future};
use jiff::Timestamp;
use kube_runtime::{applier, controller::Action, reflector::ObjectRef};
pub use metrics::Metrics;
pub use pass::Pass;
pub use recheck::Recheck;
pub use resources::Resources;
use resources::{Remembered, Turn};
use serde::{Serialize, de::DeserializeOwned};
pub use stop::Stop;
use tailrace_control::conditions::{self, Evaluation, Outcome};
use tailrace_spec::Condition;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;
use tracing::{debug, warn};

use crate::{
    cluster::{
        api::ApiError,
        events,
        names::{self, Role},
    },
    context::Context,
};

/// How often figures reach the status while nothing else changes.
const REFRESH: Duration = Duration::from_secs(60);
const AFTER_STALE_CACHE: Duration = Duration::from_millis(250);
const AFTER_FAILURE: Duration = Duration::from_secs(5);

pub trait Controller: k8s_openapi::Resource + Clone + Debug + Send + Sync + 'static {
    type Spec: Clone + Debug + PartialEq + Serialize + DeserializeOwned + Send + Sync;
    type Status: Status;
    /// What passes hand on to each other. It is lost with the process, so it only ever saves work.
    type Memory: Default + Send;
    const ROLE: Role;

    fn resources(context: &Context) -> &Resources<Self>;

    fn converge(pass: &mut Pass<Self>, memory: &mut Self::Memory) -> impl Future<Output = Result<(), Stop>> + Send;

    /// Succeeds once nothing is left to do before the resource goes.
    fn clean_up(pass: &mut Pass<Self>, memory: &mut Self::Memory) -> impl Future<Output = Result<(), Stop>> + Send;

    /// Puts the latest figures in the status, and returns the conditions.
    fn judge(
        pass: &mut Pass<Self>,
        memory: &mut Self::Memory,
        basis: &conditions::Context,
    ) -> impl Future<Output = Evaluation> + Send;

    /// The resource is gone.
    fn forget(_: &Context, _: &Declared<Self>) {}
}

pub trait Status: Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned + Send + Sync {
    fn conditions(&self) -> &[Condition];

    fn observed_generation(&self) -> Option<i64>;

    fn conclude(&mut self, generation: Option<i64>, conditions: Vec<Condition>);

    /// Without what moves all the time, and so may wait for the next refresh.
    fn without_figures(self) -> Self;
}

/// Gives each resource in the queue a pass. Passes have no common limit, so a slow database holds up only its own.
pub async fn control<K: Controller>(context: Arc<Context>, queue: UnboundedReceiver<ObjectRef<Declared<K>>>) {
    context.listed().await;
    let store = K::resources(&context).store.clone();
    let spawn = |object, context| AbortOnDropHandle::new(tokio::spawn(reconcile::<K>(object, context)));
    let after_panic = |_, _: &_, _| Action::requeue(AFTER_FAILURE);
    applier(spawn, after_panic, context, store, queue.map(Ok::<_, Infallible>), Default::default())
        .for_each(|_| future::ready(()))
        .await;
}

async fn reconcile<K: Controller>(object: Arc<Declared<K>>, context: Arc<Context>) -> Action {
    if !context.standing.is_leader() {
        return Action::requeue(Duration::from_secs(1));
    }
    let Some(Turn { object, remembered, woken }) = K::resources(&context).turn(&object) else {
        return Action::await_change();
    };
    let mut remembered = remembered.lock().await;
    let started = Instant::now();
    remembered.settled_until.take_if(|until| woken || *until <= started);
    let mut pass = Pass::new(context.clone(), object.clone(), remembered.status.clone());
    let result = run(&mut pass, &mut remembered).await;
    context.metrics.passed(K::KIND, started.elapsed(), result.as_ref().is_err_and(|error| !error.is_stale()));

    let (kind, namespace, name) = (K::KIND, object.namespace(), object.name());
    Action::requeue(match result {
        Ok(()) => pass.next,
        Err(error) if error.is_stale() => {
            debug!(%error, kind, namespace, name, "a pass is repeated");
            AFTER_STALE_CACHE
        }
        Err(error) => {
            warn!(%error, kind, namespace, name, "a pass failed");
            AFTER_FAILURE
        }
    })
}

async fn run<K: Controller>(pass: &mut Pass<K>, remembered: &mut Remembered<K>) -> Result<(), ApiError> {
    let (context, object) = (pass.context.clone(), pass.object.clone());
    let (address, metadata) = (object.address(), &object.metadata);
    let held = names::has_finalizer(metadata);
    let result = if let Some(until) = remembered.settled_until.take() {
        pass.again_within(until.saturating_duration_since(Instant::now()));
        Ok(())
    } else if !object.is_deleting() {
        if !held {
            context.api.set_finalizer(&address, metadata, true).await?;
        }
        K::converge(pass, &mut remembered.memory).await
    } else if held {
        match K::clean_up(pass, &mut remembered.memory).await {
            Ok(()) => return context.api.set_finalizer(&address, metadata, false).await,
            stopped => stopped,
        }
    } else {
        K::forget(&context, &object);
        return Ok(());
    };
    let outcome = match result {
        Ok(()) => Outcome::Provisioned,
        Err(Stop::At(outcome)) => outcome,
        Err(Stop::Stale(error)) => return Err(error),
    };
    if outcome != Outcome::Provisioned {
        pass.again_within(AFTER_FAILURE);
    }
    let converge_at = Instant::now() + pass.next;

    let basis = conditions::Context {
        namespace: object.namespace(),
        name: object.name(),
        generation: metadata.generation,
        previous: remembered.status.conditions(),
        outcome: &outcome,
        now: Timestamp::now(),
    };
    let Evaluation { conditions, transitions, urgent } = K::judge(pass, &mut remembered.memory, &basis).await;
    pass.status.conclude(metadata.generation, conditions);
    // What is being taken down stops reporting, which is no news.
    pass.news.extend(transitions.into_iter().filter(|news| !(object.is_deleting() && news.is_unmeasured())));

    let refresh_due = remembered.written_at.is_none_or(|at| at.elapsed() >= pass.refresh.unwrap_or(REFRESH));
    let differs = pass.status != remembered.status;
    let changed = differs && (urgent || differs_in_substance(&pass.status, &remembered.status));
    if changed || refresh_due {
        context.metrics.conditions.set(K::KIND, object.namespace(), object.name(), pass.status.conditions());
    }
    if changed || differs && refresh_due {
        context.api.set_status(&address, object.uid(), serde_json::json!(pass.status)).await?;
        context.metrics.wrote_status(K::KIND);
        (remembered.status, remembered.written_at) = (pass.status.clone(), Some(Instant::now()));
        for news in &pass.news {
            events::publish(&context.api, &address, object.uid(), news).await;
        }
    }
    // Converging reads the status, so it has to see a changed one.
    remembered.settled_until = (outcome == Outcome::Provisioned && !changed).then_some(converge_at);
    Ok(())
}

/// Conditions are left out: their evaluation says whether they are urgent.
fn differs_in_substance<S: Status>(new: &S, old: &S) -> bool {
    let substance = |status: &S| {
        let mut substance = status.clone().without_figures();
        substance.conclude(status.observed_generation(), Vec::new());
        substance
    };
    substance(new) != substance(old)
}

/// The part of [`Status`] that is spelled alike in all three.
macro_rules! common_status {
    () => {
        fn conditions(&self) -> &[tailrace_spec::Condition] {
            &self.conditions
        }

        fn observed_generation(&self) -> Option<i64> {
            self.observed_generation
        }

        fn conclude(&mut self, generation: Option<i64>, conditions: Vec<tailrace_spec::Condition>) {
            (self.observed_generation, self.conditions) = (generation, conditions);
        }
    };
}
pub(crate) use common_status;
