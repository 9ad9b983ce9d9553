//! `tailrace verify`, for a pipeline in a file or on a cluster.

use std::{fs, path::PathBuf, process::ExitCode};

use anyhow::Context;
use tailrace_control::SlotState;
use tailrace_spec::runtime::WorkerFile;

use crate::{
    cluster::{self, Target},
    local::Input,
    output::{self, Output},
};

#[derive(clap::Args)]
pub struct Options {
    /// The pipeline on the cluster, or in a file that holds several
    #[arg(required_unless_present_any = ["file", "worker_config"])]
    name: Option<String>,
    /// Take the pipeline from this manifest, and need no cluster
    #[arg(short, long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// With -f: the chart's clusterName, to work on what an operator provisioned
    #[arg(long, value_name = "NAME", env = "TAILRACE_CLUSTER_NAME", default_value = "", hide_default_value = true)]
    cluster_name: String,
    /// Only this table or pattern; may be repeated
    #[arg(short, long = "table", value_name = "TABLE")]
    tables: Vec<String>,
    /// How `verify NAME` runs inside the worker's pod
    #[arg(long, hide = true, conflicts_with_all = ["name", "file"])]
    worker_config: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    target: Target,
}

pub async fn execute(options: Options) -> anyhow::Result<ExitCode> {
    let Options { name, file, cluster_name, tables, worker_config, output, target } = options;
    let config = if let Some(file) = file {
        let project = Input { file, cluster_name, namespace: target.namespace }.load()?;
        project.worker_config(project.pipeline(name.as_deref())?, SlotState::default())?
    } else if let Some(path) = worker_config {
        let file = fs::read(&path).with_context(|| path.display().to_string())?;
        serde_json::from_slice::<WorkerFile>(&file).ok().context("the worker's file is from another release")?.config
    } else {
        let mut arguments = vec!["verify".to_owned()];
        arguments.extend(tables.iter().map(|table| format!("--table={table}")));
        arguments.extend(output.is_json().then(|| "--output=json".into()));
        return cluster::in_worker(&target, &name.unwrap_or_default(), &arguments).await;
    };
    let verification = tailrace_worker::verify(&config, &tables).await?;
    let text = if output.is_json() { serde_json::to_string_pretty(&verification)? } else { verification.to_string() };
    output::print(text)?;
    Ok(if verification.passed() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
