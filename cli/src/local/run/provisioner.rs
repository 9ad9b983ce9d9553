use std::{collections::HashSet, convert::Infallible, time::Duration};

use anyhow::bail;
use tailrace_control::{Applied, Problem, Reason, SlotState, guard::Guard};
use tailrace_spec::Owner;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};

use crate::local::{databases::Databases, plan::Outlook, project::Project};

/// How long a database that is starting beside this process gets to come up.
const STARTUP_PATIENCE: Duration = Duration::from_secs(15);
const RETRY: Duration = Duration::from_secs(1);
/// The pause between checks grows with their cost, within these bounds.
const SHORTEST_PAUSE: Duration = Duration::from_secs(3);
const LONGEST_PAUSE: Duration = Duration::from_secs(45);

/// How far each of the project's resources has got, in the project's order.
#[derive(Clone, PartialEq)]
pub struct Progress {
    pub publications: Vec<Standing<()>>,
    pub slots: Vec<Standing<SlotState>>,
    pub pipelines: Vec<Standing<()>>,
    /// The slots of completed pipelines that have been dropped.
    pub released: HashSet<usize>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Standing<T> {
    /// The last that was known, which outlasts an outage.
    pub state: Option<T>,
    pub problem: Option<Problem>,
}

impl Progress {
    pub fn new(project: &Project) -> Self {
        Self {
            publications: vec![Standing::default(); project.publications.len()],
            slots: vec![Standing::default(); project.slots.len()],
            pipelines: vec![Standing::default(); project.pipelines.len()],
            released: HashSet::new(),
        }
    }

    /// The problems of the objects that have not been made yet.
    fn obstacles(&self) -> Vec<Problem> {
        let publications = self.publications.iter().filter(|it| it.state.is_none()).map(|it| &it.problem);
        let slots = self.slots.iter().filter(|it| it.state.is_none()).map(|it| &it.problem);
        publications.chain(slots).flatten().cloned().collect()
    }
}

pub struct Provisioner<'a> {
    project: &'a Project,
    guard: &'a Guard,
    databases: Databases,
    started: Instant,
    progress: Progress,
    published: watch::Sender<Progress>,
    warned: HashSet<String>,
}

impl<'a> Provisioner<'a> {
    pub fn new(project: &'a Project, guard: &'a Guard, published: watch::Sender<Progress>) -> Self {
        let (databases, progress) = (Databases::default(), Progress::new(project));
        Self { project, guard, databases, started: Instant::now(), progress, published, warned: HashSet::new() }
    }

    /// Provisions and keeps checking. Once everything exists, no problem ends it. `completed` lists the slots to drop.
    pub async fn keep_up(mut self, mut completed: watch::Receiver<Vec<usize>>) -> anyhow::Error {
        let Err(failure): anyhow::Result<Infallible> = async {
            self.check_before_any_change().await?;
            loop {
                let (begun, finished) = (Instant::now(), completed.borrow_and_update().clone());
                self.pass(&finished).await;
                let obstacles = self.progress.obstacles();
                self.bear(&obstacles)?;
                self.published.send_replace(self.progress.clone());
                let usual = (begun.elapsed() * 50).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
                timeout(if obstacles.is_empty() { usual } else { RETRY }, completed.changed()).await.ok();
            }
        }
        .await;
        failure
    }

    /// Guards the slots that exist. If there is anything to create, the whole file has to pass first.
    async fn check_before_any_change(&mut self) -> anyhow::Result<()> {
        loop {
            let mut resumed = !self.project.slots.is_empty();
            for slot in &self.project.slots {
                match self.databases.plan(&slot.admin, slot.task(None)).await.state {
                    Some(_) => self.guard.watch(slot.key(), slot.guarded()),
                    None => resumed = false,
                }
            }
            if resumed {
                return Ok(());
            }
            let mut problems = Outlook::of(self.project, &mut self.databases, true).await.problems;
            problems.retain(|problem| problem.reason != Reason::SlotCreationBlocked);
            self.bear(&problems)?;
            let Some(problem) = Problem::sum(&problems) else { return Ok(()) };
            self.warn([problem.to_string()]);
            sleep(RETRY).await;
        }
    }

    /// Fails with the problems that waiting will not solve.
    fn bear(&self, problems: &[Problem]) -> anyhow::Result<()> {
        let starting = self.started.elapsed() < STARTUP_PATIENCE;
        let passes = |it: &&Problem| it.reason.is_waiting() || (starting && it.reason == Reason::SourceUnreachable);
        let lasting = Vec::from_iter(problems.iter().filter(|it| !passes(it)).map(Problem::to_string));
        if !lasting.is_empty() {
            bail!(lasting.join("\n"));
        }
        Ok(())
    }

    async fn pass(&mut self, completed: &[usize]) {
        let project = self.project;
        for (place, publication) in project.publications.iter().enumerate() {
            let applied = self.databases.apply(&publication.admin, publication.task()).await;
            let known = self.progress.publications[place].state;
            let Standing { state, problem } = self.note(&publication.owner, applied, known.is_some());
            self.progress.publications[place] = Standing { state: state.map(drop).or(known), problem };
        }
        for (place, slot) in project.slots.iter().enumerate() {
            let known = self.progress.slots[place].state;
            if completed.contains(&place) {
                let applied = self.databases.apply(&slot.admin, slot.removal()).await;
                self.progress.slots[place].problem = self.note(&slot.owner, applied, false).problem;
                if self.progress.slots[place].problem.is_none() {
                    self.guard.remove(&slot.key());
                    self.progress.released.insert(place);
                }
            } else if slot.publication.is_none_or(|it| self.progress.publications[it].state.is_some()) {
                let applied = self.databases.apply(&slot.admin, slot.task(known)).await;
                let Standing { state, problem } = self.note(&slot.owner, applied, known.is_some());
                if state.is_some() {
                    self.guard.watch(slot.key(), slot.guarded());
                }
                self.progress.slots[place] = Standing { state: state.or(known), problem };
            }
        }
        for (place, pipeline) in project.pipelines.iter().enumerate() {
            let preflight = self.databases.preflight(project, pipeline).await;
            let reader = self.databases.check_reader(project, pipeline).await;
            self.warn(preflight.warnings.into_iter().chain(reader.warnings));
            let problem = Problem::sum(&preflight.problems).or(Problem::sum(&reader.problems));
            self.progress.pipelines[place] = Standing { state: Some(()), problem };
        }
    }

    /// Logs what was done. The file cannot change meanwhile, so any repair after the first pass is drift.
    fn note<T>(&mut self, owner: &Owner, applied: Applied<T>, settled: bool) -> Standing<T> {
        for change in applied.changes {
            if change.repair && settled {
                tracing::warn!(resource = %owner, reason = "DriftRepaired", "{}", change.summary);
            } else {
                tracing::info!(resource = %owner, "{}", change.summary);
            }
        }
        self.warn(applied.warnings);
        Standing { state: applied.state, problem: applied.problem }
    }

    fn warn(&mut self, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings.into_iter().filter(|warning| self.warned.insert(warning.clone())) {
            tracing::warn!("{warning}");
        }
    }
}
