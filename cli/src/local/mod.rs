//! The commands that take a manifest file and need no cluster.

mod cleanup;
mod databases;
mod plan;
mod preview;
mod project;
mod run;

use std::process::ExitCode;

pub use project::Input;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Provision and run the pipelines of a file, WAL guard included, without Kubernetes
    Run(run::Arguments),
    /// Drop the slots and publications that `run` created
    Cleanup(cleanup::Arguments),
    /// Run the preflight, and print the SQL that applying would run and the Kafka ACLs needed
    Plan(plan::Arguments),
    /// Print a pipeline's events as JSON lines, without Kafka and without touching its slot
    Preview(preview::Arguments),
}

impl Command {
    pub async fn execute(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Run(arguments) => run::run(arguments).await,
            Self::Cleanup(arguments) => cleanup::cleanup(arguments).await,
            Self::Plan(arguments) => plan::plan(arguments).await,
            Self::Preview(arguments) => preview::preview(arguments).await,
        }
    }
}
