use std::process::ExitCode;

use anyhow::Context;
use tailrace_control::{DropScratchPublications, Problem, Reason, ScratchPublication, SlotState};
use tailrace_spec::runtime::WorkerConfig;

use super::{databases::Databases, project::Input};
use crate::signals;

#[derive(clap::Args)]
pub struct Arguments {
    /// The pipeline, where the file holds several
    name: Option<String>,
    #[command(flatten)]
    input: Input,
    /// Stop after this many events
    #[arg(long, value_name = "COUNT")]
    limit: Option<u64>,
}

pub async fn preview(Arguments { name, input, limit }: Arguments) -> anyhow::Result<ExitCode> {
    let project = input.load()?;
    let pipeline = project.pipeline(name.as_deref())?;
    let (owner, admin, publication) = (&pipeline.owner, &pipeline.admin, &project.publications[pipeline.publication]);
    let config = project.worker_config(pipeline, SlotState::default())?;
    let mut databases = Databases::default();

    let mut problems = databases.preflight(&project, pipeline).await.problems;
    for problem in problems.extract_if(.., |problem| problem.reason == Reason::WouldBreakWrites) {
        tracing::warn!("{problem}");
    }
    Problem::sum(&problems).map_or(Ok(()), Err)?;
    let existing = databases.plan(&publication.admin, publication.task()).await;
    let as_declared = existing.problems.is_empty() && existing.steps.is_empty();

    let stop = signals::stop()?;
    if as_declared {
        tailrace_worker::preview(config, limit, stop).await?;
        return Ok(ExitCode::SUCCESS);
    }
    let shown = async {
        databases.apply(admin, DropScratchPublications { owner }).await.problem.map_or(Ok(()), Err)?;
        let scratch = databases.apply(admin, ScratchPublication { owner, spec: &pipeline.spec }).await;
        scratch.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        scratch.problem.map_or(Ok(()), Err)?;
        let publication = scratch.state.context("The scratch publication has vanished.")?;
        anyhow::Ok(tailrace_worker::preview(WorkerConfig { publication, ..config }, limit, stop).await?)
    }
    .await;
    let left = databases.apply(admin, DropScratchPublications { owner }).await.problem;
    shown?;
    left.map_or(Ok(ExitCode::SUCCESS), Err).context("The scratch publication stays until the next preview or cleanup")
}
