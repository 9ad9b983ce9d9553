use tailrace_control::{Applied, Database, Plan, Preflight, Problem, Reader, Reason, Task};
use tailrace_spec::runtime::PostgresEndpoint;

use super::project::{Pipeline, Project};

/// One connection for each login, opened when it is first needed and again after it broke.
#[derive(Default)]
pub struct Databases(Vec<Database>);

impl Databases {
    pub async fn get(&mut self, endpoint: &PostgresEndpoint) -> Result<&Database, Problem> {
        self.0.retain(|db| !db.is_closed());
        if let Some(place) = self.0.iter().position(|db| db.endpoint() == endpoint) {
            return Ok(&self.0[place]);
        }
        self.0.push(Database::connect(endpoint).await?);
        Ok(&self.0[self.0.len() - 1])
    }

    pub async fn plan<T: Task>(&mut self, endpoint: &PostgresEndpoint, task: T) -> Plan<T::State> {
        let plan = async { task.plan(self.get(endpoint).await?).await }.await.unwrap_or_else(Plan::refused);
        self.forget_if_silent(endpoint, plan.problems.first());
        plan
    }

    pub async fn apply<T: Task>(&mut self, endpoint: &PostgresEndpoint, task: T) -> Applied<T::State> {
        let applied = match self.get(endpoint).await {
            Ok(db) => task.apply(db).await,
            Err(problem) => Applied { changes: Vec::new(), warnings: Vec::new(), state: None, problem: Some(problem) },
        };
        self.forget_if_silent(endpoint, applied.problem.as_ref());
        applied
    }

    fn forget_if_silent(&mut self, endpoint: &PostgresEndpoint, problem: Option<&Problem>) {
        if problem.is_some_and(|problem| problem.reason == Reason::SourceUnreachable) {
            self.0.retain(|db| db.endpoint() != endpoint);
        }
    }

    pub async fn preflight(&mut self, project: &Project, pipeline: &Pipeline) -> Plan<()> {
        let Pipeline { owner, spec, admin, .. } = pipeline;
        let publication = &project.publications[pipeline.publication].name;
        let topic_prefix = &spec.sink.kafka.topic_prefix(owner);
        self.plan(admin, Preflight { spec, topic_prefix, publication }).await.without_state()
    }

    /// Whether the login that the worker is given is enough for it.
    pub async fn check_reader(&mut self, project: &Project, pipeline: &Pipeline) -> Plan<()> {
        let publication = &project.publications[pipeline.publication].name;
        self.plan(&pipeline.reader, Reader { spec: &pipeline.spec, publication }).await
    }
}
