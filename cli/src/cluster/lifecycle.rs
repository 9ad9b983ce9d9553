//! `suspend`, `drain` and `resume`.

use std::time::{Duration, Instant};

use anyhow::{bail, ensure};
use serde_json::json;
use tailrace_crds::CdcPipeline;
use tailrace_spec::{
    annotations::{DRAIN, SUSPEND},
    runtime::{Action, GapAnswer, Reason},
};

use super::{
    condition,
    follow::{self, Followed, Progress, carried_out, ensure_running},
    holds,
};

/// How long after a resume the status may still show the halt that it answers.
const SETTLING: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct ResumeOptions {
    /// Answer a gap by reading the tables again, and publishing deletes for rows that vanished
    #[arg(long)]
    resnapshot: bool,
    /// Answer a gap by going on without the changes in it
    #[arg(long, conflicts_with = "resnapshot")]
    accept_gap: bool,
    #[command(flatten)]
    follow: follow::Options,
}

fn done_if(done: bool) -> Progress {
    if done { Progress::Done } else { Progress::Waiting }
}

fn is_drained(pipeline: &CdcPipeline) -> bool {
    pipeline.status.as_ref().is_some_and(|status| status.drained)
}

pub async fn suspend(options: follow::Options) -> anyhow::Result<()> {
    let mut followed = Followed::open(options).await?;
    followed.annotate(json!({ SUSPEND: "true" })).await?;
    let stopped = |pipeline: &CdcPipeline| {
        ensure!(pipeline.suspended(), "someone has resumed it");
        Ok(done_if(condition(pipeline, "Streaming").is_some_and(|streaming| streaming.reason == "Suspended")))
    };
    followed.until("is suspended. Its slot retains WAL until it is resumed or reaches its cap.", stopped).await
}

pub async fn drain(options: follow::Options) -> anyhow::Result<()> {
    let mut followed = Followed::open(options).await?;
    let mut id = None;
    if !is_drained(&followed.pipeline) {
        ensure_running(&followed.pipeline)?;
        id = Some(followed.request(&Action::Drain, json!({})).await?);
    }
    let drained = |pipeline: &CdcPipeline| {
        let taken_up = id.as_ref().map_or(Ok(true), |id| carried_out(pipeline, id))?;
        Ok(done_if(taken_up && is_drained(pipeline)))
    };
    followed.until("has delivered everything, and stopped.", drained).await
}

pub async fn resume(options: ResumeOptions) -> anyhow::Result<()> {
    let gap = options.resnapshot.then_some(GapAnswer::Resnapshot).or(options.accept_gap.then_some(GapAnswer::Accept));
    let mut followed = Followed::open(options.follow).await?;
    let name = followed.name();
    ensure!(!followed.pipeline.spec.suspend, "{name} has spec.suspend set; change that in its manifest");
    let halt = condition(&followed.pipeline, "Streaming").filter(|it| it.reason == Reason::GapDetected.as_str());
    if let (Some(halt), None) = (halt, gap) {
        bail!("{name} has a gap, so it needs --resnapshot or --accept-gap. {}", halt.message);
    }
    let id = followed.request(&Action::Resume { gap }, json!({ SUSPEND: null, DRAIN: null })).await?;
    let mut last_hopeful = Instant::now();
    let streaming = |pipeline: &CdcPipeline| {
        let taken_up = carried_out(pipeline, &id)?;
        match holds(pipeline, "Stalled") {
            Some(stalled) if last_hopeful.elapsed() > SETTLING => bail!("{}: {}", stalled.reason, stalled.message),
            Some(_) => {}
            None => last_hopeful = Instant::now(),
        }
        Ok(done_if(taken_up && holds(pipeline, "Streaming").is_some()))
    };
    followed.until("is streaming.", streaming).await
}
