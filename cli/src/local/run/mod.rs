//! `tailrace run`: what the operator and its workers do, in one process.
//!
//! Provisioning and supervision are two loops, so that a slow database delays neither a halt nor a signal.

mod provisioner;
mod supervisor;

use std::{net::SocketAddr, process::ExitCode};

use anyhow::{Context, ensure};
use jiff::Timestamp;
use tailrace_control::{SlotState, guard::Guard};
use tailrace_spec::runtime::{Action, GapAnswer, Request};
use tokio::{net::TcpListener, sync::watch};

use self::{provisioner::Provisioner, supervisor::Supervisor};
use super::project::Input;
use crate::signals;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Answer the open gap by reading the tables again
    #[arg(long, group = "request")]
    resnapshot: bool,
    /// Answer the open gap by going on without the lost changes
    #[arg(long, group = "request")]
    accept_gap: bool,
    /// Deliver everything, record a clean end and exit, as before a major upgrade
    #[arg(long, group = "request")]
    drain: bool,
    /// Go on after a drain
    #[arg(long, group = "request")]
    resume: bool,
    /// Serve the worker's /report and /metrics, such as on 127.0.0.1:9090
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<SocketAddr>,
}

impl Arguments {
    fn request(&self) -> Option<Request> {
        let actions = [
            (self.resnapshot, Action::Resume { gap: Some(GapAnswer::Resnapshot) }),
            (self.accept_gap, Action::Resume { gap: Some(GapAnswer::Accept) }),
            (self.drain, Action::Drain),
            (self.resume, Action::Resume { gap: None }),
        ];
        let (_, action) = actions.into_iter().find(|(asked, _)| *asked)?;
        Some(Request { id: format!("run-{}", Timestamp::now().as_microsecond()), action })
    }
}

pub async fn run(arguments: Arguments) -> anyhow::Result<ExitCode> {
    let project = arguments.input.load()?;
    for pipeline in &project.pipelines {
        // A missing Secret should show before anything is created.
        project.worker_config(pipeline, SlotState::default())?;
        pipeline.commands.invalid.iter().for_each(|invalid| tracing::warn!("{invalid}"));
    }
    let mut listener = None;
    if let Some(address) = arguments.listen {
        ensure!(project.pipelines.len() == 1, "--listen serves one worker, so it needs a file with one pipeline.");
        listener = Some(TcpListener::bind(address).await.with_context(|| format!("Cannot listen on {address}"))?);
    }

    let stop = signals::stop()?;
    let (guard, readings) = Guard::new();
    let (progress, progressed) = watch::channel(provisioner::Progress::new(&project));
    let (complete, completed) = watch::channel(Vec::new());
    let mut supervisor = Supervisor::new(&project, &guard, arguments.request(), listener);
    let ended = tokio::select! {
        failure = Provisioner::new(&project, &guard, progress).keep_up(completed) => Err(failure),
        ended = supervisor.watch(progressed, readings, complete) => ended,
        () = stop.cancelled() => Ok(()),
    };
    supervisor.stop().await;
    ended.map(|()| ExitCode::SUCCESS)
}
