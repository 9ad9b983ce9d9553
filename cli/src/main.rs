//! `tailrace`: the commands for people, and the operator's and the worker's processes.

mod cluster;
mod import;
mod local;
mod logging;
mod output;
mod signals;
mod verify;

use std::{path::PathBuf, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};

/// Change data capture from PostgreSQL to Kafka
#[derive(Parser)]
#[command(name = "tailrace", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    logging: logging::Options,
    // As in kubectl, these may also stand before the command, which reads them as its own.
    #[arg(short, long, global = true, hide = true)]
    namespace: Option<String>,
    #[arg(long, global = true, hide = true)]
    context: Option<String>,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Local(local::Command),
    #[command(flatten)]
    Cluster(cluster::Command),
    /// Compare topics with their tables, and list the keys that differ
    Verify(verify::Options),
    /// Print the manifest of a pipeline that replaces a Debezium connector
    Import(import::Options),
    /// Run the Kubernetes operator, as the Helm chart does
    Operator(tailrace_operator::Options),
    /// Run one pipeline's capture worker, as the operator's pods do
    Worker {
        /// The file that the operator rendered
        #[arg(long)]
        config: PathBuf,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    async fn execute(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Local(command) => return command.execute().await,
            Self::Cluster(command) => command.execute().await?,
            Self::Verify(options) => return verify::execute(options).await,
            Self::Import(options) => return import::execute(&options),
            Self::Operator(options) => tailrace_operator::run(options).await?,
            Self::Worker { config } => tailrace_worker::serve(&config, signals::stop()?).await?,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "tailrace", &mut script);
                output::print(String::from_utf8(script)?)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    let cli = Cli::parse();
    cli.logging.install();
    match cli.command.execute().await {
        Ok(code) => code,
        Err(error) if error.is::<output::Closed>() => ExitCode::SUCCESS,
        Err(error) => {
            cli.logging.report(&error);
            ExitCode::FAILURE
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_arguments_do_not_conflict() {
        Cli::command().debug_assert();
    }
}
