use std::{collections::HashMap, time::Duration};

use anyhow::bail;
use futures::future::{join_all, select_all};
use jiff::Timestamp;
use tailrace_control::{
    conditions::{self, Cause, Context, Evaluation, Outcome, PipelineFacts},
    guard::{Guard, SlotKey},
    new_password,
};
use tailrace_spec::{
    Condition, Owner,
    runtime::{Directives, Report, Request, State, WorkerFile},
};
use tailrace_worker::Worker;
use tokio::{
    net::TcpListener,
    sync::{mpsc, watch},
    time::sleep,
};

use super::provisioner::{Progress, Standing};
use crate::local::project::Project;

const TICK: Duration = Duration::from_secs(1);

/// Starts the workers, logs the conditions as they change, and decides when the run is over.
pub struct Supervisor<'a> {
    project: &'a Project,
    guard: &'a Guard,
    request: Option<Request>,
    listener: Option<TcpListener>,
    /// By the pipeline's place in the project.
    workers: HashMap<usize, (Worker, Directives)>,
    conditions: HashMap<(&'static str, &'a Owner), Vec<Condition>>,
}

impl<'a> Supervisor<'a> {
    pub fn new(
        project: &'a Project,
        guard: &'a Guard,
        request: Option<Request>,
        listener: Option<TcpListener>,
    ) -> Self {
        Self { project, guard, request, listener, workers: HashMap::new(), conditions: HashMap::new() }
    }

    /// Returns once nothing is left to do, and fails when a worker halts.
    pub async fn watch(
        &mut self,
        mut progressed: watch::Receiver<Progress>,
        mut readings: mpsc::UnboundedReceiver<SlotKey>,
        complete: watch::Sender<Vec<usize>>,
    ) -> anyhow::Result<()> {
        let project = self.project;
        progressed.changed().await?;
        loop {
            let progress = progressed.borrow_and_update().clone();
            self.start_workers(&progress)?;
            let reports = self.collect_reports();
            self.log_conditions(&progress, &reports);

            let mut finished = 0;
            for (place, report) in &reports {
                let pipeline = &project.pipelines[*place];
                match &report.state {
                    State::Halted(problem) => bail!("{} has halted. {problem}", pipeline.owner),
                    State::Completed if pipeline.spec.slot_ref.is_none() => {
                        let slot = pipeline.slot;
                        if !complete.borrow().contains(&slot) {
                            complete.send_modify(|slots| slots.push(slot));
                        }
                        finished += usize::from(progress.released.contains(&slot));
                    }
                    State::Completed | State::Drained => finished += 1,
                    _ => {}
                }
            }
            // A slot that no pipeline of the file consumes is guarded for as long as the process lives.
            if finished > 0 && finished == project.slots.len() {
                return Ok(());
            }

            let changes = self.workers.values().map(|(worker, _)| Box::pin(worker.changed()));
            tokio::select! {
                _ = async { select_all(changes).await }, if !self.workers.is_empty() => {}
                changed = progressed.changed() => changed?,
                Some(_) = readings.recv() => {}
                () = sleep(TICK) => {}
            }
        }
    }

    pub async fn stop(&self) {
        join_all(self.workers.values().map(|(worker, _)| worker.stop())).await;
    }

    fn start_workers(&mut self, progress: &Progress) -> anyhow::Result<()> {
        for (place, pipeline) in self.project.pipelines.iter().enumerate() {
            let due = !pipeline.commands.suspend && !self.workers.contains_key(&place);
            let published = progress.publications[pipeline.publication].state.is_some();
            let Some(slot) = progress.slots[pipeline.slot].state.filter(|_| due && published) else { continue };
            let requests = pipeline.commands.requests.iter().chain(&self.request).cloned().collect();
            let directives = Directives { requests, checkpoint_expected: false };
            let config = self.project.worker_config(pipeline, slot)?;
            let worker = Worker::start(WorkerFile { config, directives: directives.clone(), token: new_password() });
            if let Some(listener) = self.listener.take() {
                let worker = worker.clone();
                tokio::spawn(async move {
                    worker.serve(listener).await.unwrap_or_else(|error| tracing::error!("--listen failed: {error}"));
                });
            }
            self.workers.insert(place, (worker, directives));
        }
        Ok(())
    }

    /// Reads each worker's report, and takes back the requests that it has dealt with.
    fn collect_reports(&mut self) -> HashMap<usize, Report> {
        let collect = |(place, (worker, directives)): (&usize, &mut (Worker, Directives))| {
            let (report, before) = (worker.report(), directives.clone());
            directives.requests.retain(|request| {
                let outcome = report.done_requests.iter().find(|done| done.id == request.id);
                outcome.iter().filter_map(|it| it.refused.as_ref()).for_each(|why| tracing::warn!("{why}"));
                outcome.is_none()
            });
            directives.checkpoint_expected |= report.confirmed.is_some();
            if *directives != before {
                worker.direct(directives.clone());
            }
            (*place, report)
        };
        self.workers.iter_mut().map(collect).collect()
    }

    /// A pipeline's conditions repeat its children's, so only those of the other resources are logged beside them.
    fn log_conditions(&mut self, progress: &Progress, reports: &HashMap<usize, Report>) {
        let (project, guard) = (self.project, self.guard);
        for (place, publication) in project.publications.iter().enumerate() {
            let shown = project.pipelines.iter().all(|pipeline| pipeline.publication != place);
            let outcome = outcome(&progress.publications[place]);
            self.evaluate("Publication", &publication.owner, outcome, shown, conditions::publication);
        }
        for (place, slot) in project.slots.iter().enumerate() {
            let shown = project.pipelines.iter().all(|pipeline| pipeline.slot != place);
            let (outcome, reading) = (outcome(&progress.slots[place]), guard.reading(&slot.key()));
            self.evaluate("ReplicationSlot", &slot.owner, outcome, shown, |it| conditions::slot(it, reading.as_ref()));
        }
        for (place, pipeline) in project.pipelines.iter().enumerate() {
            let slot = self.conditions[&("ReplicationSlot", &project.slots[pipeline.slot].owner)].clone();
            let publication =
                self.conditions[&("Publication", &project.publications[pipeline.publication].owner)].clone();
            let facts = PipelineFacts {
                suspended: pipeline.commands.suspend,
                heartbeat_interval: pipeline.spec.heartbeat.interval.get(),
                slot: Some(&slot),
                owns_slot: pipeline.spec.slot_ref.is_none(),
                publication: Some(&publication),
                report: reports.get(&place).map(|report| (report, Timestamp::now())),
                worker_trouble: None,
            };
            let outcome = outcome(&progress.pipelines[place]);
            self.evaluate("CdcPipeline", &pipeline.owner, outcome, true, |it| conditions::pipeline(it, &facts));
        }
    }

    fn evaluate(
        &mut self,
        kind: &'static str,
        owner: &'a Owner,
        outcome: Outcome,
        shown: bool,
        judge: impl FnOnce(&Context) -> Evaluation,
    ) {
        let previous = self.conditions.entry((kind, owner)).or_default();
        let Owner { namespace, name, .. } = owner;
        let evaluation =
            judge(&Context { namespace, name, generation: None, previous, outcome: &outcome, now: Timestamp::now() });
        for transition in evaluation.transitions.iter().filter(|_| shown) {
            let (reason, message) = (transition.reason.as_str(), &transition.message);
            if transition.warning {
                tracing::warn!(kind, resource = %owner, reason, "{message}");
            } else {
                tracing::info!(kind, resource = %owner, reason, "{message}");
            }
        }
        *previous = evaluation.conditions;
    }
}

fn outcome<T>(standing: &Standing<T>) -> Outcome {
    match standing {
        Standing { problem: Some(problem), .. } => problem.into(),
        Standing { state: Some(_), .. } => Outcome::Provisioned,
        Standing { state: None, .. } => Outcome::Waiting(Cause {
            reason: "Provisioning".into(),
            message: "The slot is created once its publication exists.".into(),
            needs_action: false,
        }),
    }
}
