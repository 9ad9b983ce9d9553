//! The conditions that rest on the worker's report.

use std::time::Duration;

use tailrace_spec::runtime::{Report, State};

use super::{
    Context, Outcome, PipelineFacts, SNAPSHOT_COMPLETE, STREAMING,
    reason::Reason,
    verdict::{Readiness, Verdict},
    words::{elapsed, sentence, span, time},
};

/// How long a report outlives failed polls, so that one lost answer is no outage. Two heartbeats if that is less,
/// which leaves the third for the poll to time out in.
const PATIENCE: Duration = Duration::from_secs(15);
/// How long it outlives no polls at all.
const STALE_AFTER: Duration = Duration::from_secs(150);
const TABLES_NAMED: usize = 3;
const FIRST_HEARTBEAT: &str = "The first heartbeat is on its way.";

/// The report, if it can still be believed.
pub fn current<'a>(context: &Context, facts: &PipelineFacts<'a>) -> Option<&'a Report> {
    let (report, received) = facts.report.filter(|_| !facts.suspended)?;
    let life = if facts.worker_trouble.is_some() { PATIENCE.min(facts.heartbeat_interval * 2) } else { STALE_AFTER };
    (elapsed(received, context.now) <= life).then_some(report)
}

/// `Streaming`, inside what it means for `Ready`.
pub fn streaming(context: &Context, facts: &PipelineFacts) -> Readiness {
    let resume = format!("To go on: tailrace resume -n {} {}", context.namespace, context.name);
    let completed =
        || Readiness::Ready(Verdict::no(Reason::Completed, "The snapshot is whole, and nothing more is captured."));
    let starting = || Readiness::Reconciling(Verdict::no(Reason::WorkerStarting, "The worker is starting."));
    let Some(report) = current(context, facts) else {
        return match facts.worker_trouble {
            _ if context.was(STREAMING).is_some_and(|was| Reason::Completed.is(&was.reason)) => completed(),
            _ if facts.suspended => Readiness::Paused(Verdict::no(
                Reason::Suspended,
                format!("The pipeline is suspended, and its slot retains WAL meanwhile. {resume}"),
            )),
            None if facts.report.is_none() => match context.outcome {
                Outcome::Provisioned => starting(),
                Outcome::Waiting(cause) | Outcome::SourceFailed(cause) | Outcome::Refused(cause) => {
                    Readiness::Reconciling(cause.into())
                }
            },
            trouble => {
                let since = facts.report.map_or(String::new(), |(_, at)| format!(" since {}", time(at)));
                let message = format!(
                    "The worker has not answered{since}: {} Look at its pod's events and log; deleting the pod is safe.",
                    sentence(trouble.unwrap_or("it was not polled"))
                );
                Readiness::Reconciling(Verdict::no(Reason::WorkerUnavailable, message))
            }
        };
    };
    match &report.state {
        State::Starting => starting(),
        State::Streaming => Readiness::Ready(Verdict::yes(Reason::Streaming, "Changes are reaching Kafka.")),
        State::Standby(problem) | State::Retrying(problem) => {
            let message = format!("Not delivering since {}. {}", time(report.since), problem.message);
            Readiness::Reconciling(Verdict::no(problem.reason, message))
        }
        State::Halted(problem) => Readiness::Stalled(Verdict::no(problem.reason, &problem.message)),
        State::Drained => {
            let message =
                format!("Everything up to {} was delivered, and the worker has stopped. {resume}", time(report.since));
            Readiness::Paused(Verdict::no(Reason::Drained, message))
        }
        State::Completed => completed(),
    }
}

pub fn heartbeat(context: &Context, facts: &PipelineFacts, streaming: &Verdict) -> Verdict {
    if [Reason::Suspended, Reason::Drained].iter().any(|paused| paused.is(&streaming.reason)) {
        return Verdict::no(&streaming.reason, "No heartbeats are sent until the pipeline is resumed.");
    }
    if Reason::WorkerStarting.is(&streaming.reason) {
        return Verdict::unknown(FIRST_HEARTBEAT);
    }
    let polled =
        |&(_, received): &(_, _)| facts.worker_trouble.is_some() || elapsed(received, context.now) <= STALE_AFTER;
    let Some((report, received)) = facts.report.filter(polled) else {
        return Verdict::unknown("The worker has not reported lately.");
    };
    let reported = report.heartbeat_age_seconds.and_then(|age| Duration::try_from_secs_f64(age).ok());
    // Silence counts only once a poll has failed; until then the next report may bring a newer heartbeat.
    let silence = facts.worker_trouble.map_or(Duration::ZERO, |_| elapsed(received, context.now));
    let age = reported.unwrap_or_else(|| elapsed(report.since, received)).saturating_add(silence);
    let limit = facts.heartbeat_interval * 3;
    if age > limit {
        let step = "Look for a long transaction that the server is still decoding, then at the worker's log.";
        Verdict::no(Reason::HeartbeatStale, format!("No heartbeat has reached Kafka for {}.", span(age)))
            .followed_by(if streaming.is_false() { &streaming.message } else { step })
    } else if reported.is_some() {
        Verdict::yes(Reason::HeartbeatFresh, format!("A heartbeat reached Kafka within the last {}.", span(limit)))
    } else {
        Verdict::unknown(FIRST_HEARTBEAT)
    }
}

pub fn snapshot(context: &Context, facts: &PipelineFacts) -> Verdict {
    let report = current(context, facts);
    let tables = report.map_or(&[][..], |report| &report.snapshots);
    if tables.is_empty() {
        return match report.map(|report| &report.state) {
            Some(State::Streaming | State::Completed) => {
                Verdict::yes(Reason::SnapshotComplete, "No table is left to read.")
            }
            // Progress is in the checkpoint, and does not change while no worker runs.
            _ => context
                .was(SNAPSHOT_COMPLETE)
                .map_or(Verdict::unknown("The worker has not got that far."), Verdict::from),
        };
    }
    let mut furthest = Vec::from_iter(tables);
    furthest.sort_by_key(|table| (table.waiting_for.is_none(), table.rows == 0));
    let mut parts = Vec::from_iter(furthest.iter().take(TABLES_NAMED).map(|table| {
        match (&table.waiting_for, table.seconds_left) {
            (Some(blocker), _) => format!("{} waits for {}", table.table, blocker.trim_end_matches('.')),
            (None, left) => {
                let left =
                    left.map_or(String::new(), |left| format!(", about {} left", span(Duration::from_secs(left))));
                format!("{} is at {:.0}% ({} rows{left})", table.table, (table.fraction * 100.0).floor(), table.rows)
            }
        }
    }));
    parts.extend((tables.len() > TABLES_NAMED).then(|| format!("{} more to go", tables.len() - TABLES_NAMED)));
    let reason = if furthest[0].waiting_for.is_some() { Reason::SnapshotWaiting } else { Reason::Snapshotting };
    Verdict::no(reason, format!("Tables are being read: {}.", parts.join("; ")))
}
