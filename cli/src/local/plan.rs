use std::{fmt, process::ExitCode};

use serde_json::{Value, json};
use tailrace_control::{Plan, Problem, Role, SlotState, Step, Task, new_password};

use super::{
    databases::Databases,
    project::{Input, Pipeline, Project},
};
use crate::output::{self, Output};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Plan for `tailrace run`, which uses the given role and creates none
    #[arg(long)]
    for_run: bool,
    #[command(flatten)]
    output: Output,
}

/// All that applying a file would do and meet, in order, each thing once.
#[derive(Default)]
pub struct Outlook {
    steps: Vec<Step>,
    pub problems: Vec<Problem>,
    warnings: Vec<String>,
    acls: Vec<tailrace_worker::Acl>,
}

pub async fn plan(Arguments { input, for_run, output }: Arguments) -> anyhow::Result<ExitCode> {
    let project = input.load()?;
    let configs = project.pipelines.iter().map(|pipeline| project.worker_config(pipeline, SlotState::default()));
    let acls = configs.collect::<anyhow::Result<Vec<_>>>()?.iter().flat_map(tailrace_worker::acls).collect();
    let outlook = Outlook { acls, ..Outlook::of(&project, &mut Databases::default(), for_run).await };
    output::print(if output.is_json() { format!("{:#}", outlook.json()) } else { outlook.to_string() })?;
    Ok(if outlook.problems.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Outlook {
    pub async fn of(project: &Project, databases: &mut Databases, for_run: bool) -> Self {
        let mut outlook = Self::default();
        for pipeline in &project.pipelines {
            outlook.add(databases.preflight(project, pipeline).await);
            if for_run || pipeline.spec.source.postgres.replication_secret_ref.is_some() {
                outlook.add(databases.check_reader(project, pipeline).await);
            } else {
                outlook.add(role(project, databases, pipeline).await.unwrap_or_else(Plan::refused));
            }
        }
        for publication in &project.publications {
            outlook.add(databases.plan(&publication.admin, publication.task()).await);
        }
        for slot in &project.slots {
            outlook.add(databases.plan(&slot.admin, slot.task(None)).await);
        }
        outlook
    }

    fn add<T>(&mut self, plan: Plan<T>) {
        fn add_new<T: PartialEq>(all: &mut Vec<T>, more: Vec<T>) {
            let new = Vec::from_iter(more.into_iter().filter(|item| !all.contains(item)));
            all.extend(new);
        }
        self.steps.extend(plan.steps);
        add_new(&mut self.problems, plan.problems);
        add_new(&mut self.warnings, plan.warnings);
    }

    fn json(&self) -> Value {
        let steps = self.steps.iter().map(|step| json!({"summary": step.summary, "sql": step.sql()}));
        let problems = self.problems.iter().map(|it| json!({"reason": it.reason.to_string(), "message": it.message}));
        json!({
            "steps": Value::from_iter(steps),
            "problems": Value::from_iter(problems),
            "warnings": self.warnings,
            "acls": self.acls,
        })
    }
}

async fn role(project: &Project, databases: &mut Databases, pipeline: &Pipeline) -> Result<Plan<()>, Problem> {
    let Pipeline { owner, spec, admin, .. } = pipeline;
    let publication = &project.publications[pipeline.publication].name;
    let role = Role { owner, name: &owner.role_name(), password: &new_password(), check: None, spec, publication };
    role.plan(databases.get(admin).await?).await
}

/// SQL, with everything else as comments.
impl fmt::Display for Outlook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A name may hold a line break, which would end the comment.
        let comment = |text: String| format!("-- {}", text.replace(['\n', '\r'], " "));
        for step in &self.steps {
            writeln!(f, "{}\n{}\n", comment(step.summary.clone()), step.sql())?;
        }
        if !self.acls.is_empty() {
            writeln!(f, "-- Where Kafka has ACLs, the worker needs:")?;
            self.acls.iter().try_for_each(|acl| writeln!(f, "{}", comment(format!("  {acl}"))))?;
            writeln!(f)?;
        }
        self.warnings.iter().try_for_each(|warning| writeln!(f, "{}", comment(format!("Warning: {warning}"))))?;
        self.problems.iter().try_for_each(|problem| writeln!(f, "{}", comment(problem.to_string())))?;
        match (self.problems.len(), self.steps.len()) {
            (0, 0) => write!(f, "-- The preflight passed, and there is nothing to change."),
            (0, _) => write!(f, "-- The preflight passed. Nothing was changed."),
            _ => write!(f, "-- The preflight failed. Nothing was changed."),
        }
    }
}
