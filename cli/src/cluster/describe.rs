//! A pipeline's status, for people and as JSON.

use console::style;
use jiff::Timestamp;
use kube::ResourceExt;
use serde_json::{Value, json};
use tailrace_crds::{CdcPipeline, PipelineStatus, SnapshotStatus, WalFigures};
use tailrace_spec::{ByteSize, Condition, ConditionStatus};

use super::condition;
use crate::output::{short_time, table};

/// The `Ready` condition, which is unknown until the operator has judged the current spec.
pub fn readiness(pipeline: &CdcPipeline) -> (ConditionStatus, &str, &str) {
    match condition(pipeline, "Ready") {
        Some(ready) => (ready.status, &ready.reason, &ready.message),
        None => (
            ConditionStatus::Unknown,
            "-",
            "The operator has not seen this spec yet. If this lasts, check that it runs.",
        ),
    }
}

pub fn json(pipeline: &CdcPipeline) -> Value {
    let (ready, reason, message) = readiness(pipeline);
    json!({
        "namespace": pipeline.namespace(),
        "name": pipeline.name_any(),
        "ready": ready == ConditionStatus::True,
        "reason": reason,
        "message": message,
        "status": pipeline.status,
    })
}

/// A row for each pipeline, and then every distinct trouble.
pub fn at_a_glance(pipelines: &[&CdcPipeline], with_namespace: bool, now: Timestamp) -> String {
    let skipped = usize::from(!with_namespace);
    let row = |pipeline: &&CdcPipeline| {
        let status = pipeline.status.clone().unwrap_or_default();
        let (ready, reason, _) = readiness(pipeline);
        let cells = [
            pipeline.namespace(),
            Some(pipeline.name_any()),
            Some(coloured(ready)),
            Some(reason.into()),
            status.tables.map(|count| count.to_string()),
            status.lag,
            status.wal.map(|wal| wal.retained),
            pipeline.spec.wal.as_ref().map(|wal| wal.cap.to_string()),
            pipeline.creation_timestamp().map(|created| age(created.0, now)),
        ];
        cells.into_iter().skip(skipped).map(|cell| cell.unwrap_or_else(|| "-".into())).collect()
    };
    let header = ["NAMESPACE", "NAME", "READY", "REASON", "TABLES", "LAG", "RETAINED", "CAP", "AGE"];
    let mut text = table(&header[skipped..], pipelines.iter().map(row));
    for pipeline in pipelines {
        let namespace = pipeline.namespace().filter(|_| with_namespace).map(|name| name + "/").unwrap_or_default();
        for message in troubles(pipeline) {
            text += &format!("\n{}: {message}", style(format!("{namespace}{}", pipeline.name_any())).bold());
        }
    }
    text
}

fn troubles(pipeline: &CdcPipeline) -> Vec<&str> {
    let (ready, _, message) = readiness(pipeline);
    let mut messages = Vec::from_iter((ready != ConditionStatus::True).then_some(message));
    for condition in health(pipeline).filter(|condition| condition.status == ConditionStatus::False) {
        if !messages.iter().any(|shown| shown.contains(&condition.message)) {
            messages.push(&condition.message);
        }
    }
    messages
}

/// The conditions for which `True` is healthy, but for `Ready`, which sums them up.
fn health(pipeline: &CdcPipeline) -> impl Iterator<Item = &Condition> {
    pipeline.conditions().iter().filter(|it| !["Ready", "Reconciling", "Stalled"].contains(&it.type_.as_str()))
}

pub fn in_depth(pipeline: &CdcPipeline, now: Timestamp) -> String {
    let status = pipeline.status.clone().unwrap_or_default();
    let (ready, reason, message) = readiness(pipeline);
    let name = format!("{}/{}", pipeline.namespace().unwrap_or_default(), pipeline.name_any());
    let mut text = format!("{}   Ready: {} ({reason})\n{message}\n\n", style(name).bold(), coloured(ready));
    for (label, value) in facts(pipeline, &status, now) {
        text += &format!("{label:<13}{value}\n");
    }
    let row = |condition: &Condition| {
        let Condition { type_, status, reason, message, last_transition_time: since, .. } = condition.clone();
        vec![type_, coloured(status), reason, age(since, now), message]
    };
    if health(pipeline).next().is_some() {
        text +=
            &format!("\n{}", table(&["CONDITION", "STATUS", "REASON", "FOR", "MESSAGE"], health(pipeline).map(row)));
    }
    text + &status.snapshot.as_ref().map(snapshot).unwrap_or_default()
}

fn facts(pipeline: &CdcPipeline, status: &PipelineStatus, now: Timestamp) -> Vec<(&'static str, String)> {
    let servers = pipeline.spec.sink.kafka.bootstrap_servers.join(",");
    let commands = pipeline.commands();
    let raise = commands.raise_cap.filter(|raise| raise.until > now);
    let dead_letters = status.dead_letters.filter(|count| *count > 0);
    let known = [
        ("Database", status.server.as_ref().map(|server| format!("{}/{}", server.address, server.database))),
        ("Publication", status.publication.clone()),
        ("Slot", status.slot.as_ref().map(ToString::to_string)),
        ("Role", status.role.clone()),
        ("Kafka", Some(servers)),
        ("Topics", status.topic_prefix.as_ref().map(|prefix| format!("{prefix}.*"))),
        ("Tables", status.tables.map(|count| count.to_string())),
        ("Position", status.confirmed_lsn.map(|lsn| lsn.to_string())),
        ("Lag", status.lag.clone()),
        ("Delivered", status.events.map(|count| format!("{count} records since the worker started"))),
        ("Dead letters", dead_letters.map(|count| count.to_string())),
        ("WAL", status.wal.as_ref().map(wal)),
        ("Cap", pipeline.spec.wal.as_ref().map(|wal| wal.cap.to_string())),
        ("Raised to", raise.map(|raise| raise.to_string())),
    ];
    let requests = commands.requests.iter().filter_map(|request| {
        match status.done_requests.iter().find(|done| done.id == request.id) {
            None => Some(("Waiting", request.id.clone())),
            Some(done) => done.refused.as_ref().map(|why| ("Refused", format!("{}: {why}", request.id))),
        }
    });
    let ignored = commands.invalid.iter().map(|invalid| ("Ignored", invalid.to_string()));
    known.into_iter().filter_map(|(label, value)| Some((label, value?))).chain(requests).chain(ignored).collect()
}

fn wal(figures: &WalFigures) -> String {
    let forecast = figures.seconds_to_cap.map(|seconds| format!(", at the cap in about {}", short_time(seconds)));
    let unconfirmed = ByteSize(figures.lag_bytes).readable();
    format!("{} retained, {unconfirmed} not confirmed{}", figures.retained, forecast.unwrap_or_default())
}

fn snapshot(snapshot: &SnapshotStatus) -> String {
    let rows = snapshot.tables.iter().cloned().map(|table| {
        let left = table.seconds_left.map_or_else(|| "-".into(), short_time);
        vec![
            table.table,
            table.rows.to_string(),
            format!("{}%", table.percent),
            left,
            table.waiting_for.unwrap_or_default(),
        ]
    });
    let mut text = format!("\n{}", table(&["READING", "ROWS", "DONE", "LEFT", "WAITING FOR"], rows));
    if let more @ 1.. = (snapshot.tables_left as usize).saturating_sub(snapshot.tables.len()) {
        text += &format!("and {more} more\n");
    }
    text
}

fn coloured(status: ConditionStatus) -> String {
    match status {
        ConditionStatus::True => style("True").green(),
        ConditionStatus::False => style("False").red(),
        ConditionStatus::Unknown => style("Unknown").yellow(),
    }
    .to_string()
}

fn age(since: Timestamp, now: Timestamp) -> String {
    short_time(now.duration_since(since).as_secs().max(0) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pipeline(generation: i64) -> CdcPipeline {
        let condition = |type_: &str, status: &str, reason: &str, message: &str| {
            json!({"type": type_, "status": status, "reason": reason, "message": message,
                   "observedGeneration": 1, "lastTransitionTime": "1970-01-01T00:00:00Z"})
        };
        let pipeline = json!({
            "metadata": {"namespace": "shop", "name": "orders", "generation": generation},
            "spec": {"source": {"postgres": {}}, "tables": [], "wal": {"cap": "50Gi"}, "sink": {"kafka": {"bootstrapServers": []}}},
            "status": {"tables": 2, "wal": {"retained": "31 GiB"}, "conditions": [
                condition("Ready", "True", "Streaming", "Changes are reaching Kafka."),
                condition("Stalled", "False", "Streaming", "Nothing to do."),
                condition("WalWithinCap", "False", "ApproachingCap", "Raise the cap."),
            ]},
        });
        serde_json::from_value(pipeline).unwrap()
    }

    #[test]
    fn a_ready_pipeline_still_shows_its_warnings() {
        let text = at_a_glance(&[&pipeline(1)], true, Timestamp::UNIX_EPOCH);
        let expected = "NAMESPACE   NAME     READY   REASON      TABLES   LAG   RETAINED   CAP    AGE\n\
                        shop        orders   True    Streaming   2        -     31 GiB     50Gi   -\n\n\
                        shop/orders: Raise the cap.";
        assert_eq!(console::strip_ansi_codes(&text), expected);
    }

    #[test]
    fn a_verdict_on_an_older_spec_is_not_ready() {
        assert_eq!(super::json(&pipeline(1))["ready"], true);
        assert_eq!(super::json(&pipeline(2))["ready"], false);
    }
}
