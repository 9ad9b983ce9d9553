//! Gives a pipeline a command through its annotations, and follows its status until that is carried out.

use std::{pin::pin, time::Duration};

use anyhow::{Context, bail};
use futures::StreamExt;
use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;
use kube::{
    Api, ResourceExt,
    api::Patch,
    runtime::{WatchStreamExt, watcher::watch_object},
};
use serde_json::{Value, json};
use tailrace_crds::CdcPipeline;
use tailrace_spec::{Interval, annotations, runtime::Action};

use super::{Target, address, describe, target};
use crate::output;

#[derive(clap::Args)]
#[group(id = "follow")]
pub struct Options {
    /// The pipeline
    name: String,
    /// Return as soon as the command is recorded
    #[arg(long)]
    no_wait: bool,
    /// Stop waiting after this long, such as 5m; the command stays in force
    #[arg(long, value_name = "TIME", conflicts_with = "no_wait")]
    timeout: Option<Interval>,
    #[command(flatten)]
    target: Target,
}

pub struct Followed {
    /// As last read or written.
    pub pipeline: CdcPipeline,
    api: Api<CdcPipeline>,
    options: Options,
}

pub enum Progress {
    /// For whatever the `Ready` condition says.
    Waiting,
    Working {
        percent: u64,
        message: String,
    },
    Done,
}

impl Followed {
    pub async fn open(options: Options) -> anyhow::Result<Self> {
        let client = options.target.client().await?;
        let pipeline = target::pipeline(&client, &options.name).await?;
        Ok(Self { pipeline, api: Api::default_namespaced(client), options })
    }

    pub fn name(&self) -> &str {
        &self.options.name
    }

    /// A null removes an annotation.
    pub async fn annotate(&mut self, annotations: Value) -> anyhow::Result<()> {
        let patch = Patch::Merge(json!({ "metadata": { "annotations": annotations } }));
        self.pipeline = target::answer(self.api.patch(self.name(), &Default::default(), &patch)).await?;
        Ok(())
    }

    /// Writes a request, along with other annotations, and returns its id.
    pub async fn request(&mut self, action: &Action, mut along: Value) -> anyhow::Result<String> {
        let (annotation, value) = annotations::spell(action, Timestamp::now());
        let id = annotations::request_id(annotation, &value);
        along[annotation] = value.into();
        self.annotate(along).await?;
        Ok(id)
    }

    /// Asks `judge` on every change and once a second, and prints `done` when it is satisfied.
    pub async fn until(
        &self,
        done: &str,
        mut judge: impl FnMut(&CdcPipeline) -> anyhow::Result<Progress>,
    ) -> anyhow::Result<()> {
        let name = self.name();
        if self.options.no_wait {
            return output::print(format!(
                "Asked for. Follow it with `tailrace status {} --watch`.",
                address(&self.pipeline)
            ));
        }
        let bar = ProgressBar::new(100).with_finish(indicatif::ProgressFinish::AndClear);
        let follow = async {
            let mut changes = pin!(watch_object(self.api.clone(), name).default_backoff());
            let mut pipeline = self.pipeline.clone();
            loop {
                match judge(&pipeline)? {
                    Progress::Done => return anyhow::Ok(()),
                    Progress::Waiting => show(&bar, None, describe::readiness(&pipeline).2),
                    Progress::Working { percent, message } => show(&bar, Some(percent), &message),
                }
                match tokio::time::timeout(Duration::from_secs(1), changes.next()).await {
                    Ok(Some(Ok(Some(changed)))) if changed.uid() == pipeline.uid() => pipeline = changed,
                    Ok(Some(Err(error))) => bar.suspend(|| eprintln!("Cannot watch {name}; trying again: {error}")),
                    Ok(_) => bail!("{name} has been deleted"),
                    Err(_) => {}
                }
            }
        };
        let limit = self.options.timeout.map_or(Duration::MAX, Interval::get);
        let outcome = tokio::time::timeout(limit, follow).await;
        bar.finish_and_clear();
        outcome.ok().with_context(|| format!("timed out, and the command stays in force. {}", bar.message()))??;
        output::print(format!("{name} {done}"))
    }
}

/// Away from a terminal, each new message is a line.
fn show(bar: &ProgressBar, percent: Option<u64>, message: &str) {
    if bar.is_hidden() && bar.message() != message {
        eprintln!("{message}");
    }
    let template = if percent.is_some() { "{bar:30.green} {percent:>3}% {msg}" } else { "{spinner} {msg}" };
    bar.set_message(message.to_owned());
    bar.set_style(ProgressStyle::with_template(template).expect("a fixed template"));
    bar.set_position(percent.unwrap_or(0));
}

/// Whether the worker has taken a request up.
pub fn carried_out(pipeline: &CdcPipeline, id: &str) -> anyhow::Result<bool> {
    let mut outcomes = pipeline.status.iter().flat_map(|status| &status.done_requests);
    match outcomes.find(|done| done.id == id) {
        Some(done) => done.refused.as_ref().map_or(Ok(true), |why| bail!("refused: {why}")),
        None if pipeline.commands().requests.iter().any(|request| request.id == id) => Ok(false),
        None => bail!("another command has replaced this one"),
    }
}

/// A request that no worker will see should fail now, and not surprise someone later.
pub fn ensure_running(pipeline: &CdcPipeline) -> anyhow::Result<()> {
    let (name, address) = (pipeline.name_any(), address(pipeline));
    match &pipeline.status {
        _ if pipeline.suspended() => bail!("{name} is suspended; run `tailrace resume {address}` first"),
        Some(status) if status.drained => bail!("{name} is drained; run `tailrace resume {address}` first"),
        Some(status) if status.completed => bail!("{name} has completed its snapshot, and has no worker"),
        _ => Ok(()),
    }
}
