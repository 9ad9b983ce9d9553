use anyhow::{anyhow, ensure};
use serde_json::json;
use tailrace_crds::{CdcPipeline, SnapshotStatus};
use tailrace_spec::{TablePattern, row_filter, runtime::Action};

use super::{
    follow::{self, Followed, Progress, carried_out, ensure_running},
    holds,
};
use crate::output::short_time;

#[derive(clap::Args)]
pub struct Options {
    /// A table or pattern to read; may be repeated [default: all but outboxes]
    #[arg(long = "table", value_name = "TABLE")]
    tables: Vec<TablePattern>,
    /// Read only the rows that meet this SQL expression
    #[arg(long = "where", value_name = "SQL")]
    filter: Option<String>,
    #[command(flatten)]
    follow: follow::Options,
}

pub async fn request(Options { tables, filter, follow }: Options) -> anyhow::Result<()> {
    filter.as_deref().map_or(Ok(()), row_filter::check).map_err(|cause| anyhow!("--where {cause}"))?;
    let mut followed = Followed::open(follow).await?;
    ensure_running(&followed.pipeline)?;
    // There is one annotation, so a second request would replace the first.
    for earlier in followed.pipeline.commands().requests {
        let waiting = matches!(carried_out(&followed.pipeline, &earlier.id), Ok(false));
        ensure!(
            !(waiting && matches!(earlier.action, Action::Backfill { .. })),
            "an earlier backfill has not started yet. Wait for it, or withdraw it with \
             `kubectl annotate cdc {} tailrace.dev/backfill-`",
            super::address(&followed.pipeline)
        );
    }
    let action = Action::Backfill { tables: tables.iter().map(ToString::to_string).collect(), filter };
    let id = followed.request(&action, json!({})).await?;
    let (mut queued, mut most) = (false, 0);
    let read = |pipeline: &CdcPipeline| {
        queued = queued || carried_out(pipeline, &id)?;
        Ok(match pipeline.status.as_ref().and_then(|status| status.snapshot.as_ref()) {
            _ if !queued || holds(pipeline, "Streaming").is_none() => Progress::Waiting,
            None => Progress::Done,
            Some(snapshot) => {
                most = most.max(snapshot.tables_left);
                progress(snapshot, most)
            }
        })
    };
    followed.until("has finished the backfill.", read).await
}

/// Each of the `total` tables counts the same.
fn progress(snapshot: &SnapshotStatus, total: u32) -> Progress {
    let under_way: u64 = snapshot.tables.iter().map(|table| u64::from(table.percent)).sum();
    let percent = (u64::from(total - snapshot.tables_left) * 100 + under_way) / u64::from(total.max(1));
    let mut message = format!("{} of {total} tables left", snapshot.tables_left);
    if let Some(table) = snapshot.tables.first() {
        message += &format!("; {}: {} rows", table.table, table.rows);
        message.extend(table.seconds_left.map(|seconds| format!(", about {} left", short_time(seconds))));
        message.extend(table.waiting_for.as_ref().map(|what| format!(", waiting for {what}")));
    }
    Progress::Working { percent, message }
}
