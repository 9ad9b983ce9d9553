use std::process::ExitCode;

use tailrace_control::SlotState;

use super::project::Input;
use crate::output::{self, Output};

#[derive(clap::Args)]
pub struct Arguments {
    /// The pipeline, where the file holds several
    name: Option<String>,
    #[command(flatten)]
    input: Input,
    /// Only this table or pattern; may be repeated
    #[arg(short, long = "table", value_name = "TABLE")]
    tables: Vec<String>,
    #[command(flatten)]
    output: Output,
}

pub async fn verify(Arguments { name, input, tables, output }: Arguments) -> anyhow::Result<ExitCode> {
    let project = input.load()?;
    let config = project.worker_config(project.pipeline(name.as_deref())?, SlotState::default())?;
    let verification = tailrace_worker::verify(&config, &tables).await?;
    output::print(if output.is_json() {
        serde_json::to_string_pretty(&verification)?
    } else {
        verification.to_string()
    })?;
    Ok(if verification.passed() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
